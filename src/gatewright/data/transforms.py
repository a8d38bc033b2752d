"""Axis scales: increasing maps from instrument units to display units.

Parameters follow Gating-ML 2.0, where an axis runs from 0 to 1.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from numbers import Real
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from gatewright.data.arguments import explains_arguments
from gatewright.data.arrays import Floats, kernel
from gatewright.data.errors import InputError

LN10 = math.log(10)
# Far more than any instrument spans, and few enough that powers of ten do not overflow.
MAX_DECADES = 30

# A float's exponent and top mantissa bits index a table whose knots are evenly spaced in each
# octave. That replaces a root search per event, and errs by about 1e-8 of an axis.
_KNOT_BITS = 10
_OCTAVES = 48
_DROPPED_BITS = 52 - _KNOT_BITS
_BITS_OF_ONE = 1023 << 52


def _floats(values: ArrayLike) -> Floats:
    return np.asarray(values, dtype=np.float64)


def _require(transform: object, holds: Callable[[], bool]) -> None:
    numbers = {name: value for name, value in vars(transform).items() if name != "kind"}
    for name, value in numbers.items():
        if not isinstance(value, Real):
            raise InputError(
                f"`{name}` of `{type(transform).__name__}` takes a number, not {value!r}."
            )
    if not (all(map(math.isfinite, numbers.values())) and holds()):
        raise InputError(f"{transform} is not a valid scale. Check the axis settings.")


@dataclass(frozen=True)
class Linear:
    """A linear scale. The default changes nothing.

    Attributes
    ----------
    low, high
        The values, in instrument units, that map to 0 and to 1.
    kind
        Names the scale in stored runs and models. Leave it as it is.

    Examples
    --------
    >>> gw.Linear(0, 1000).forward([0, 250, 1000]).tolist()
    [0.0, 0.25, 1.0]
    """

    low: float = 0.0
    high: float = 1.0
    kind: Literal["linear"] = "linear"

    def __post_init__(self) -> None:
        _require(self, lambda: self.high > self.low)

    def forward(self, values: ArrayLike) -> Floats:
        return (_floats(values) - self.low) / (self.high - self.low)

    def inverse(self, positions: ArrayLike) -> Floats:
        return _floats(positions) * (self.high - self.low) + self.low


@dataclass(frozen=True)
class Log:
    """A logarithmic scale. Zero and negative values map to minus infinity.

    Attributes
    ----------
    top
        The value, in instrument units, that maps to 1.
    decades
        The powers of ten between positions 0 and 1.
    kind
        Names the scale in stored runs and models. Leave it as it is.

    Examples
    --------
    >>> gw.Log(top=10_000, decades=4).forward([1, 100, 10_000]).tolist()
    [0.0, 0.5, 1.0]
    """

    top: float = 262144.0
    decades: float = 4.5
    kind: Literal["log"] = "log"

    def __post_init__(self) -> None:
        _require(self, lambda: self.top > 0 and 0 < self.decades <= MAX_DECADES)

    def forward(self, values: ArrayLike) -> Floats:
        with np.errstate(divide="ignore"):
            return _floats(np.log10(np.maximum(_floats(values), 0) / self.top) / self.decades + 1)

    def inverse(self, positions: ArrayLike) -> Floats:
        with np.errstate(over="ignore"):
            return _floats(self.top * 10 ** ((_floats(positions) - 1) * self.decades))


class Symmetric(ABC):
    """A scale that is linear near zero, logarithmic far from it, and mirrored about it."""

    @property
    @abstractmethod
    def zero(self) -> float:
        """The position of the value 0."""

    @property
    @abstractmethod
    def rate(self) -> float:
        """Natural-log units per display unit, far from zero."""

    @abstractmethod
    def rise(self, offsets: Floats) -> Floats:
        """The values at positions that are `offsets` above `zero`."""

    def forward(self, values: ArrayLike) -> Floats:
        array = _floats(values)
        unit, table = _lookup_table(self)
        return _look_up(array.ravel(), unit, table, self.zero).reshape(array.shape)

    def inverse(self, positions: ArrayLike) -> Floats:
        offsets = _floats(positions) - self.zero
        with np.errstate(over="ignore"):
            return _floats(np.sign(offsets) * self.rise(np.abs(offsets)))


@dataclass(frozen=True)
class Arcsinh(Symmetric):
    """An inverse hyperbolic sine scale, Gating-ML's `fasinh`.

    `Arcsinh.with_cofactor(5)` is the usual mass cytometry scale.

    Attributes
    ----------
    top
        The value, in instrument units, that maps to 1. Gating-ML's T.
    decades
        About how many powers of ten lie between zero and `top`. Gating-ML's M.
    negative_decades
        How far the axis extends below zero, in decades. Gating-ML's A.
    kind
        Names the scale in stored runs and models. Leave it as it is.

    Examples
    --------
    >>> gw.Arcsinh.with_cofactor(5).forward([0, 5, 500]).round(2).tolist()
    [0.0, 0.88, 5.3]
    """

    top: float = 262144.0
    decades: float = 4.5
    negative_decades: float = 0.0
    kind: Literal["arcsinh"] = "arcsinh"

    def __post_init__(self) -> None:
        _require(self, lambda: self.top > 0 and 0 < self.decades <= MAX_DECADES)
        _require(self, lambda: 0 <= self.negative_decades <= MAX_DECADES)

    @classmethod
    @explains_arguments
    def with_cofactor(cls, cofactor: float) -> "Arcsinh":
        """The scale whose positions are `arcsinh(value / cofactor)`."""
        return cls(top=cofactor * math.sinh(1), decades=1 / LN10)

    @property
    def cofactor(self) -> float:
        return self.top / math.sinh(self.decades * LN10)

    @property
    def zero(self) -> float:
        return self.negative_decades / (self.decades + self.negative_decades)

    @property
    def rate(self) -> float:
        return (self.decades + self.negative_decades) * LN10

    def rise(self, offsets: Floats) -> Floats:
        return _floats(self.cofactor * np.sinh(self.rate * offsets))


@dataclass(frozen=True)
class _ScaleWithWidth(Symmetric):
    """A scale with Gating-ML's T, W, M and A, in that order."""

    top: float = 262144.0
    width: float = 0.5
    decades: float = 4.5
    negative_decades: float = 0.0

    def __post_init__(self) -> None:
        _require(self, lambda: self.top > 0 and 0 <= self.width < self.decades <= MAX_DECADES)
        _require(self, lambda: -self.width <= self.negative_decades <= MAX_DECADES)

    @property
    def zero(self) -> float:
        return (self.width + self.negative_decades) / (self.decades + self.negative_decades)

    @property
    def rate(self) -> float:
        return (self.decades + self.negative_decades) * LN10

    @abstractmethod
    def _curve(self, offsets: Floats, width: float) -> Floats:
        """`rise`, up to a factor. The width is in display units."""

    def rise(self, offsets: Floats) -> Floats:
        width = self.width / (self.decades + self.negative_decades)
        return self.top * self._curve(offsets, width) / self._curve(_floats(1 - self.zero), width)


@dataclass(frozen=True)
class Logicle(_ScaleWithWidth):
    """The logicle scale of Parks, Roederer and Moore: linear near zero, logarithmic beyond.

    Attributes
    ----------
    top
        The value, in instrument units, that maps to 1. Gating-ML's T.
    width
        The width of the nearly linear part on each side of zero, in decades. Gating-ML's W.
    decades
        The length of the axis in decades, not counting `negative_decades`. Gating-ML's M.
    negative_decades
        Further decades of negative values. Gating-ML's A.
    kind
        Names the scale in stored runs and models. Leave it as it is.

    Examples
    --------
    >>> gw.Logicle(top=262_144, width=0.5).forward([0, 262_144]).round(2).tolist()
    [0.11, 1.0]
    """

    kind: Literal["logicle"] = "logicle"

    def _curve(self, offsets: Floats, width: float) -> Floats:
        fall = _fall_rate(self.rate, width)
        return _biexponential(offsets, self.rate, fall, math.exp(width * (self.rate + fall)))


@dataclass(frozen=True)
class Hyperlog(_ScaleWithWidth):
    """Bagwell's hyperlog scale, whose inverse is an exponential plus a straight line.

    Attributes
    ----------
    top, width, decades, negative_decades
        Gating-ML's T, W, M and A, as for `Logicle`. The width must be above 0.
    kind
        Names the scale in stored runs and models. Leave it as it is.

    Examples
    --------
    >>> gw.Hyperlog(top=10_000, width=1, decades=4).forward([0, 10_000]).round(2).tolist()
    [0.25, 1.0]
    """

    kind: Literal["hyperlog"] = "hyperlog"

    def __post_init__(self) -> None:
        super().__post_init__()
        _require(self, lambda: self.width > 0)

    def _curve(self, offsets: Floats, width: float) -> Floats:
        return np.expm1(self.rate * offsets) + math.exp(self.rate * width) / width * offsets


@dataclass(frozen=True)
class Biex(Symmetric):
    """FlowJo's biexponential scale, by the parameters that FlowJo shows.

    Attributes
    ----------
    top
        The value, in instrument units, at the top of the axis.
    width_basis
        FlowJo's "width basis", -1 or less. The more negative, the wider the linear part.
    decades
        FlowJo's "positive decades".
    negative_decades
        FlowJo's "extra negative decades".
    kind
        Names the scale in stored runs and models. Leave it as it is.

    Examples
    --------
    >>> gw.Biex(width_basis=-100).forward([0, 262_144]).round(2).tolist()
    [0.23, 1.0]
    """

    top: float = 262144.0
    width_basis: float = -10.0
    decades: float = 4.418539922
    negative_decades: float = 0.0
    kind: Literal["biex"] = "biex"

    def __post_init__(self) -> None:
        _require(
            self, lambda: self.top > 0 and self.width_basis <= -1 and self.decades <= MAX_DECADES
        )
        _require(
            self,
            lambda: self._half_width < self.decades and abs(self.negative_decades) < MAX_DECADES,
        )

    @property
    def _half_width(self) -> float:
        return math.log10(-self.width_basis) / 2

    @property
    def _decades_below_zero(self) -> float:
        return max(self.negative_decades, 0) + self._half_width

    @property
    def zero(self) -> float:
        # FlowJo divides the axis into 4096 channels, and puts zero on one, at most halfway up.
        share = self._decades_below_zero / (self.decades + max(self.negative_decades, 0))
        return min(int(share * 4096), 2048) / 4096

    @property
    def rate(self) -> float:
        return LN10 * (self._decades_below_zero / self.zero if self.zero else self.decades)

    def rise(self, offsets: Floats) -> Floats:
        width = self._half_width * LN10 / self.rate
        fall = _fall_rate(self.rate, width)
        # FlowJo divides the channel number by the 4097 entries of its table.
        shrink = 4096 / 4097
        zero = self.zero * shrink
        bend = width + self._decades_below_zero * LN10 / self.rate
        weight = math.exp((self.rate + fall) * (bend - zero))
        unit = self.top * math.exp(self.rate * (zero - 1))
        return unit * _biexponential(offsets * shrink, self.rate, fall, weight)

    def nearest_logicle(self) -> Logicle:
        """The logicle scale with nearly the same curve."""
        decades = self.rate / LN10 * (1 - self.zero) + self._half_width
        return Logicle(self.top, min(self._half_width, decades / 2), decades)


Transform = Linear | Log | Arcsinh | Logicle | Hyperlog | Biex
UNCHANGED = Linear()


def _biexponential(offsets: Floats, rate: float, fall: float, weight: float) -> Floats:
    return _floats(np.expm1(rate * offsets) - weight * np.expm1(-fall * offsets))


@lru_cache(maxsize=256)
def _fall_rate(rate: float, width: float) -> float:
    """The negative exponential's rate that makes the scale straightest at zero."""
    log_fall = math.log(rate)
    for _ in range(100):  # Newton's method on a convex, increasing function cannot overshoot.
        fall = math.exp(log_fall)
        log_fall -= (2 * (log_fall - math.log(rate)) + width * (rate + fall)) / (2 + width * fall)
    return math.exp(log_fall)


@lru_cache(maxsize=128)
def _lookup_table(scale: Symmetric) -> tuple[float, Floats]:
    offsets = np.linspace(0, 40 / scale.rate, 1 << 16)
    unit = float(scale.rise(_floats(0.5 / scale.rate)))
    knots = (np.arange((_OCTAVES << _KNOT_BITS) + 1) << _DROPPED_BITS) + _BITS_OF_ONE
    return unit, np.interp((knots.view(np.float64) - 1) * unit, scale.rise(offsets), offsets)


@kernel
def _look_up(values: Floats, unit: float, table: Floats, zero: float) -> Floats:
    positions = np.empty(len(values))
    per_unit = 1 / unit
    for event in range(len(values)):
        value = values[event]
        bits = np.float64(abs(value) * per_unit + 1).view(np.int64) - _BITS_OF_ONE
        knot = bits >> _DROPPED_BITS
        if 0 <= knot < len(table) - 1:
            share = (bits & ((1 << _DROPPED_BITS) - 1)) * 2.0**-_DROPPED_BITS
            offset = table[knot] + share * (table[knot + 1] - table[knot])
            positions[event] = zero + math.copysign(offset, value)
        else:
            positions[event] = value * math.inf  # Far off any axis, or not a number.
    return positions
