"""A FlowJo sample's axes: their channels, compensation and scales."""

import copy
import math
import re
from collections.abc import Iterable, Mapping
from functools import cached_property, lru_cache
from typing import NamedTuple, Protocol

from lxml import etree

from gatewright.data.axis import Axis, Compensation
from gatewright.data.channels import is_time, name_key
from gatewright.data.compensation import Spillover
from gatewright.data.errors import InputError
from gatewright.data.transforms import Linear, Log, Transform
from gatewright.formats.flowjo.scales import read_scale
from gatewright.formats.xml import Element, attributes, child, children, number

# Off-scale events pile up just inside the axis, so that a gate touching its end takes them.
AXIS_LIMITS = (1e-4, 1 - 1e-4)
ACQUISITION = "Acquisition-defined"
_CHANNEL_NAME = re.compile(r"\$P\d+N")


class Axes(Protocol):
    """What reading a gate needs to know of the names that it uses."""

    def __getitem__(self, name: str) -> Axis:
        """The axis of this name."""

    def drawn_scale(self, name: str) -> Transform | None:
        """From a gate's saved coordinates to positions on the axis, if the curve is known."""

    def is_log_amplified(self, name: str) -> bool:
        """Whether the file holds whole numbers that stand for powers of ten."""


def flowjo_name(channel: str) -> str:
    return channel.replace("/", "_")


class Matrix(NamedTuple):
    """A `spilloverMatrix` element: its attributes, its values, and the channel of each name."""

    settings: Mapping[str, str]
    spillover: Spillover | None
    compensated: Mapping[str, str]


class SampleAxes:
    """The axes of one `Sample` element, by the names that its gates use.

    The `matrix` is by default the one in the element.
    """

    def __init__(
        self, sample: Element, keywords: Mapping[str, str], matrix: Matrix | None = None
    ) -> None:
        self._for_any_sample = False
        self._sample, self._keywords = sample, keywords
        self._axes: dict[str, Axis] = {}
        self._read_scales: dict[str, set[Transform | None]] = {}
        self.matrix = matrix or read_matrix(child(sample, "spilloverMatrix"), self._channels)
        self._matrix, self.spillover, self._compensated = self.matrix

    def for_any_sample(self) -> "SampleAxes":
        """A copy for other samples, which uses each file's own matrix and time step."""
        general = copy.copy(self)
        general._for_any_sample, general._axes = True, {}
        return general

    @cached_property
    def _channels(self) -> dict[str, str]:
        names = (v for k, v in self._keywords.items() if _CHANNEL_NAME.fullmatch(k))
        return {flowjo_name(name): name for name in names}

    @cached_property
    def _prefixes(self) -> dict[str, list[str]]:
        """For each of FlowJo's names, how its channels' keywords start, such as `$P3`."""
        prefixes: dict[str, list[str]] = {}
        for key in filter(_CHANNEL_NAME.fullmatch, self._keywords):
            prefixes.setdefault(flowjo_name(self._keywords[key]), []).append(key[:-1])
        return prefixes

    @cached_property
    def _scales(self) -> dict[str | None, list[Element]]:
        scales: dict[str | None, list[Element]] = {}
        for scale in children(child(self._sample, "Transformations")):
            scales.setdefault(attributes(child(scale, "parameter")).get("name"), []).append(scale)
        return scales

    def __getitem__(self, name: str) -> Axis:
        if name not in self._axes:
            self._axes[name] = self._axis(name)
        return self._axes[name]

    def name_of(self, channel: str, *, compensated: bool) -> str:
        """What gates call a channel."""
        names = (
            name
            for name, source in self._compensated.items()
            if name_key(source) == name_key(channel)
        )
        return next(names, flowjo_name(channel)) if compensated else flowjo_name(channel)

    def compensates(self, name: str) -> bool:
        return name in self._compensated

    def source(self, name: str) -> tuple[str, Compensation]:
        """The channel that a name stands for, and its compensation."""
        if name in self._compensated:
            return self._compensated[name], self._compensation()
        if len({self._keywords[f"{each}N"] for each in self._prefixes.get(name, ())}) > 1:
            raise InputError(f"'{name}' is FlowJo's name for more than one channel of the file.")
        if name in self._channels or not self._channels:
            return self._channels.get(name, name), None
        raise InputError(f"'{name}' is not a channel of the file; a plug-in may have made it.")

    def drawn_scale(self, name: str) -> Transform:
        scale = self._scale(name)
        return scale if isinstance(scale, Log) else self[name].transform

    def is_log_amplified(self, name: str) -> bool:
        is_whole = self._keywords.get("$DATATYPE", "").upper() == "I"
        return is_whole and bool(self._keyword(name, "E").partition(",")[0].strip("0. "))

    def holds_channel_numbers(self, name: str) -> bool:
        """Whether FlowJo spreads the stored values evenly along a log axis, without a logarithm.

        It does so with a linear channel of FCS 2.0. Early workspaces do not state the file's
        version, but only FCS 3 requires the offsets of every segment.
        """
        keywords = self._keywords
        is_third = keywords.keys() & {"$BEGINANALYSIS", "$BEGINSTEXT"}
        return (
            keywords.get("FJ_FCS_VERSION", "3" if is_third else "2").startswith("2")
            and keywords.get("$DATATYPE", "").upper() == "I"
            and name in self._channels
            and not self.is_log_amplified(name)
        )

    def _keyword(self, name: str, letter: str) -> str:
        prefixes = self._prefixes.get(name)
        return self._keywords.get(prefixes[0] + letter, "") if prefixes else ""

    def _range(self, channel: str) -> float | None:
        text = self._keyword(flowjo_name(channel), "R")
        return number({"$PnR": text}, "$PnR") if text else None

    def _compensation(self) -> Compensation:
        method = self._matrix.get("weightOptAlgorithmType", "OLS")
        if self._matrix.get("spectral") == "1" and method != "OLS":
            raise InputError(f"Unmixing by {method} is not supported. Export the unmixed files.")
        own = self._for_any_sample and self._matrix.get("name") == ACQUISITION
        return "file" if own else self.spillover

    def _scale(self, name: str) -> Transform | None:
        if (scales := self._read_scales.get(name)) is None:
            scales = self._read_scales[name] = set(map(read_scale, self._scales.get(name, ())))
        if len(scales) != 1:
            how_many = "more than one" if scales else "no"
            raise InputError(f"The workspace has {how_many} scale for '{name}'.")
        return next(iter(scales))

    def _axis(self, name: str) -> Axis:
        scale, (channel, compensation) = self._scale(name), self.source(name)
        settings = attributes(self._scales[name][0])
        # FlowJo ignores $PnG, and times events by a gain of its own in place of $TIMESTEP.
        by_timestep = is_time(channel) and (self._for_any_sample or "gain" not in settings)
        gain = None if by_timestep else number(settings, "gain", 1)
        if gain is not None and not 0 < gain < math.inf:
            raise InputError(f"The gain of '{name}' is not a positive number.")
        if scale is None:
            # FlowJo then shows the channel's range, or for time the length of the acquisition.
            top = None if is_time(channel) or self.is_log_amplified(name) else self._range(channel)
            if not top:
                return Axis(channel, compensation=compensation, gain=gain)
            scale = Linear(number(settings, "minRange", 0), top * (gain or 1))
        elif isinstance(scale, Log) and self.holds_channel_numbers(name):
            scale = self._channel_number_scale(name, scale)
        return Axis(channel, "", scale, compensation, AXIS_LIMITS, gain)

    def _channel_number_scale(self, name: str, drawn: Log) -> Linear:
        """The linear scale that FlowJo in effect uses, known only for an axis from 1 to `$PnR`."""
        top = self._range(name) or math.nan
        if not all(math.isclose(end, top, rel_tol=1e-6) for end in (drawn.top, 10**drawn.decades)):
            raise InputError(
                f"'{name}' is a linear FCS 2.0 channel on a log axis of another range, and where "
                "FlowJo puts its events is not known. Show the axis as linear in FlowJo."
            )
        return Linear(0, top)


def read_matrix(element: Element | None, channels: Mapping[str, str]) -> Matrix:
    """`channels` has the file's names by FlowJo's. Samples with the same matrix share one copy."""
    if element is None:
        return Matrix({}, None, {})
    return _parse_matrix(etree.tostring(element, with_tail=False), tuple(channels.items()))


@lru_cache(maxsize=32)
def _parse_matrix(text: bytes, names: tuple[tuple[str, str], ...]) -> Matrix:
    matrix, channels = etree.fromstring(text), dict(names)
    settings, rows = attributes(matrix), list(children(matrix, "spillover"))
    if not rows:
        return Matrix(settings, None, {})
    sources = [attributes(row).get("parameter", "") for row in rows]
    pairs = [_coefficients(row) for row in rows]
    cells = [dict(row) for row in pairs]
    detectors = list(cells[0])
    # Least squares would silently accept a missing row or column, so check for one.
    is_square = sorted(sources) == sorted(detectors)
    if not (is_square or settings.get("spectral") == "1") or any(
        len(row) != len(detectors) for row in pairs
    ):
        raise InputError("A row or value of its spillover matrix is missing or repeated.")
    spillover = Spillover(
        tuple(channels.get(flowjo_name(name), name) for name in sources),
        tuple(channels.get(flowjo_name(name), name) for name in detectors),
        tuple(_numbers(map(row.get, detectors)) for row in cells),
    )
    if is_square:
        spillover.check_diagonal()
    prefix, suffix = settings.get("prefix", "Comp-"), settings.get("suffix", "")
    compensated = {}
    for row, name, source in zip(rows, sources, spillover.sources, strict=True):
        compensated[prefix + flowjo_name(name) + suffix] = source
        if infix := row.get("userProvidedCompInfix"):
            compensated[prefix + infix.removeprefix(prefix) + suffix] = source
    return Matrix(settings, spillover, compensated)


def _coefficients(row: Element) -> list[tuple[str, str]]:
    """Each detector's value. A study can have a million, so attribute names are looked up once."""
    cells = list(children(row, "coefficient"))
    names = {str(key).rpartition("}")[2]: key for cell in cells[:1] for key in cell.attrib}
    parameter, value = names.get("parameter", "parameter"), names.get("value", "value")
    return [(cell.get(parameter, ""), cell.get(value, "")) for cell in cells]


def _numbers(texts: Iterable[str | None]) -> tuple[float, ...]:
    try:
        return tuple(float(text or "") for text in texts)
    except ValueError:
        raise InputError("A value of its spillover matrix is missing or not a number.") from None
