"""What a placement method must provide, and the values that pass in and out of one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

from numpy.typing import NDArray

from gatewright.data.arrays import Floats, Mask
from gatewright.gates.frame import Frame
from gatewright.gates.shapes import Shape
from gatewright.learn.clusters.example_mixture import ExampleMixture, ReadMarkers
from gatewright.learn.examples.binned_examples import BinnedExamples
from gatewright.learn.examples.plot_histograms import PlotHistograms
from gatewright.learn.examples.training_set import TrainingSet

Arrays = dict[str, NDArray[Any]]
"""What a method learned about a plot, by the names under which the model's file stores it."""

Tick = Callable[[], None]
"""Called after each step of training. It raises if training has been cancelled."""


@dataclass(frozen=True)
class TrainingTask:
    """One network to train.

    Attributes
    ----------
    steps
        About how often `run` will tick, for the progress bar.
    run
        Trains, and returns the arrays to store and any notes for the user.
    """

    steps: int
    run: Callable[[Tick], tuple[Arrays, list[str]]]


@dataclass(frozen=True, eq=False)
class LearnedPlot:
    """The parts of a `PlotModel` that a method reads."""

    frame: Frame
    static_shapes: tuple[Shape, ...]
    disjoint: tuple[tuple[int, int], ...]
    examples: BinnedExamples
    arrays: Arrays
    mixtures: Mapping[str, ExampleMixture]


@dataclass(frozen=True, eq=False)
class NewPlot:
    """A new sample's plot: the parent's events, their histograms, and their other markers."""

    parent: Floats
    histograms: PlotHistograms
    read_markers: ReadMarkers


@dataclass(frozen=True, eq=False)
class Proposal:
    """Where each population's gate belongs, and how certain that is.

    Attributes
    ----------
    fields
        Signed distances to each population's boundary, in frames. Positive is inside.
    noise
        The expected error of `fields`, judged from the histograms.
    disagreement
        The expected error of `fields`, judged from the spread between examples or methods.
    mismatch
        The Hellinger distance from the plot to the nearest example, from 0 to 1.
    keeps_static
        For each population, whether its static gate is to stay where it is.
    """

    fields: Floats
    noise: Floats
    disagreement: Floats
    mismatch: float
    keeps_static: Mask


@dataclass(frozen=True, eq=False)
class PlacedShapes:
    """A shape for each population, and the proposal that its confidence is scored on.

    A population that is `not_found` has its static shape.
    """

    shapes: list[Shape]
    proposal: Proposal
    not_found: Mask


class PlacementMethod(Protocol):
    """A way of placing gates. The class plans training, and an instance places one plot's gates.

    Methods refer to each other by their names in the registry.

    Attributes
    ----------
    needs_all_events
        Whether `place` must get every event of the parent, and not a subsample.
    trains_networks
        Whether training needs PyTorch. Gating never does.
    uses_mixtures
        Whether training must describe each example's clusters.
    method_in_runs
        If set, a run's copy of the model drops this method's arrays and uses the named method.
    wide_frame_method
        If set, the frame is widened for a sample that lies outside it, and the named method places
        that sample's gates, without any network that was trained in the frame. Otherwise events
        outside the frame count on its edge.
    """

    needs_all_events: ClassVar[bool]
    trains_networks: ClassVar[bool]
    uses_mixtures: ClassVar[bool]
    method_in_runs: ClassVar[str | None]
    wide_frame_method: ClassVar[str | None]

    def __init__(self, plot: LearnedPlot) -> None: ...

    @classmethod
    def training_fallback(cls, training: TrainingSet) -> str | None:
        """The method to use instead, if this one does not suit a plot's examples."""

    @classmethod
    def training_tasks(
        cls, training: TrainingSet, populations: Sequence[str], epochs: int | None, seed: int
    ) -> list[TrainingTask]:
        """The networks to train for a plot."""

    def place(self, new: NewPlot, locked: Mask) -> PlacedShapes:
        """Place the gates on a parent's events. `locked` populations keep their static gates."""


def with_prefix(arrays: Mapping[str, NDArray[Any]], prefix: str) -> Arrays:
    """The arrays whose names start with `prefix`, with the prefix removed."""
    return {name.removeprefix(prefix): v for name, v in arrays.items() if name.startswith(prefix)}
