"""The few numbers about a sample that its checks need. Runs and models store them."""

from dataclasses import dataclass, field

from gatewright.data.deferred import Deferring

# Shares of the cells. The ends follow a marker's negatives and positives, and the rest its shape.
QUANTILES = (0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99)


@dataclass(frozen=True)
class MarkerLevels:
    """One marker on a sample's cells, compensated as the gates are.

    Attributes
    ----------
    quantiles
        Its values at `QUANTILES`, in instrument units.
    floor
        The smallest brightness that means anything. None for values that are transformed already.
    spillover
        The shares of other detectors that the matrix subtracts from it, summed.
        None where no matrix could apply.
    detector
        Its channel, unless that is the name that it goes by.
    """

    quantiles: tuple[float, ...]
    floor: float | None
    spillover: float | None = None
    detector: str = ""


@dataclass(frozen=True)
class Leak:
    """How a gated `target` marker behaves in the cells that are brightest for a `source` marker.

    Attributes
    ----------
    correlation
        Of the two markers in those cells. Spillover that is left in gives nearly 1.
    depth
        How far the target's median there is below zero, in standard deviations.
    """

    source: str
    target: str
    correlation: float
    depth: float


@dataclass(frozen=True, eq=False)
class Measurements(Deferring):
    """One sample's numbers. Cells are the events that pass the tree's clean-up gates.

    Attributes
    ----------
    date
        The day of acquisition as `YYYY-MM-DD`, or empty if the file does not say.
    unsteady_share, unsteady_channel
        The share of events acquired while the signal was unsteady, and the worst detector.
    odd_rate_share
        The share of events, or of the time if that is more, at a rate far from the usual one.
    voltages
        By detector.
    piled
        By channel, the share at its upper limit: of cells for a marker, of all events for scatter.
    markers
        By name. Empty if there are too few cells.
    leaks
        Only those that are worth judging.
    live_share, dye
        The share of cells that is alive, and the name of the viability marker.
    dye_levels
        That marker before the dead cells are left out.
    """

    events: int
    date: str = ""
    unsteady_share: float = 0.0
    unsteady_channel: str = ""
    odd_rate_share: float = 0.0
    voltages: dict[str, float] = field(default_factory=dict)
    piled: dict[str, float] = field(default_factory=dict)
    markers: dict[str, MarkerLevels] = field(default_factory=dict)
    leaks: tuple[Leak, ...] = ()
    live_share: float | None = None
    dye: str = ""
    dye_levels: MarkerLevels | None = None
