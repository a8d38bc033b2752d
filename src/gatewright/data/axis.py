"""What a gate is drawn on."""

import math
from dataclasses import dataclass, field
from typing import Literal

from gatewright.data.compensation import Spillover
from gatewright.data.errors import InputError
from gatewright.data.reprs import short_repr
from gatewright.data.transforms import UNCHANGED, Transform

Compensation = Spillover | Literal["file"] | None
UNLIMITED = (-math.inf, math.inf)


@dataclass(frozen=True)
class Ratio:
    """Makes an axis show its channel divided by another, as Gating-ML's `fratio` does.

    The value is `scale * (channel - numerator_offset) / (denominator - denominator_offset)`.

    Attributes
    ----------
    denominator
        The channel to divide by.
    scale
        Multiplies the quotient.
    numerator_offset, denominator_offset
        Subtracted from the two channels before dividing, in instrument units.

    Examples
    --------
    >>> gw.Axis("FSC-A", ratio=gw.Ratio("FSC-H")).ratio.denominator
    'FSC-H'
    """

    denominator: str
    scale: float = 1.0
    numerator_offset: float = 0.0
    denominator_offset: float = 0.0


@dataclass(frozen=True)
class Axis:
    """One channel as it is displayed.

    Attributes
    ----------
    channel
        The detector or table column.
    marker
        What was stained on it, if known. Other samples are matched by marker first.
    transform
        From instrument units to the display units that gate coordinates are in.
    compensation
        A matrix, `"file"` for each sample's own matrix, or `None`.
    limits
        In display units. Events beyond a limit pile up on it, as they do in FlowJo.
    gain
        Multiplies stored values in place of the file's own `$PnG` or `$TIMESTEP` scaling.
    ratio
        Makes the axis show the channel divided by another.
    table_range
        The range of the values that the gate was drawn on, if their units were not declared. It
        is used to refuse a sample on another scale. `None` for a gate in instrument units.
    """

    channel: str
    marker: str = ""
    transform: Transform = UNCHANGED
    compensation: Compensation = None
    limits: tuple[float, float] = UNLIMITED
    gain: float | None = None
    ratio: Ratio | None = None
    table_range: tuple[float, float] | None = field(default=None, compare=False, repr=False)

    __repr__ = short_repr

    def __post_init__(self) -> None:
        if not hasattr(self.transform, "forward"):
            raise InputError("An Axis takes a scale such as `gw.Arcsinh.with_cofactor(150)`.")

    @property
    def label(self) -> str:
        return self.marker or self.channel
