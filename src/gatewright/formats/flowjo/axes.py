"""A FlowJo sample's axes: their channels, compensation and scales."""

import copy
import re
from collections.abc import Iterable, Mapping
from functools import cached_property, lru_cache

from gatewright.data.axis import Axis, Compensation
from gatewright.data.channels import is_time, name_key
from gatewright.data.compensation import Spillover
from gatewright.data.errors import InputError
from gatewright.data.transforms import (
    MAX_DECADES,
    Arcsinh,
    Biex,
    Hyperlog,
    Linear,
    Log,
    Logicle,
    Transform,
)
from gatewright.formats.xml import Element, attributes, child, children, number, tag

# Off-scale events pile up just inside the axis, so that a gate touching its end takes them.
AXIS_LIMITS = (1e-4, 1 - 1e-4)
_CHANNEL_NAME = re.compile(r"\$P\d+N")


def flowjo_name(channel: str) -> str:
    return channel.replace("/", "_")


class SampleAxes:
    """The axes of one `Sample` element, by the names that its gates use."""

    def __init__(self, sample: Element, keywords: Mapping[str, str]) -> None:
        self._for_any_sample = False
        self._sample, self._keywords = sample, keywords
        matrix = child(sample, "spilloverMatrix")
        self._matrix = attributes(matrix)
        self._axes: dict[str, Axis] = {}
        self.spillover: Spillover | None = None
        self._compensated: dict[str, str] = {}
        if matrix is not None:
            self._read_matrix(matrix)

    def for_any_sample(self) -> "SampleAxes":
        """A copy in which what is particular to this acquisition gives way to each file's own."""
        general = copy.copy(self)
        general._for_any_sample, general._axes = True, {}
        return general

    @cached_property
    def _channels(self) -> dict[str, str]:
        names = (v for k, v in self._keywords.items() if _CHANNEL_NAME.fullmatch(k))
        return {flowjo_name(name): name for name in names}

    @cached_property
    def _scales(self) -> dict[str | None, Element]:
        scales = children(child(self._sample, "Transformations"))
        return {attributes(child(scale, "parameter")).get("name"): scale for scale in scales}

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

    def _compensation(self) -> Compensation:
        method = self._matrix.get("weightOptAlgorithmType", "OLS")
        if self._matrix.get("spectral") == "1" and method != "OLS":
            raise InputError(f"Unmixing by {method} is not supported. Export the unmixed files.")
        own = self._for_any_sample and self._matrix.get("name") == "Acquisition-defined"
        return "file" if own else self.spillover

    def _axis(self, name: str) -> Axis:
        if name not in self._scales:
            raise InputError(f"The workspace has no scale for '{name}'.")
        if name in self._compensated:
            channel, compensation = self._compensated[name], self._compensation()
        elif name in self._channels or not self._channels:
            channel, compensation = self._channels.get(name, name), None
        else:
            raise InputError(f"'{name}' is not a channel of the file; a plug-in may have made it.")
        scale = self._scales[name]
        settings = attributes(scale)
        # FlowJo ignores $PnG, and times events by a gain of its own in place of $TIMESTEP.
        by_timestep = is_time(channel) and (self._for_any_sample or "gain" not in settings)
        gain = None if by_timestep else number(settings, "gain", 1)
        transform = _transform(tag(scale), tuple(settings.items()))
        return Axis(channel, "", transform, compensation, AXIS_LIMITS, gain)

    def _read_matrix(self, matrix: Element) -> None:
        rows = list(children(matrix, "spillover"))
        if not rows:
            return
        sources = [attributes(row).get("parameter", "") for row in rows]
        cells = [dict(_coefficients(row)) for row in rows]
        detectors = list(cells[0])
        self.spillover = Spillover(
            tuple(self._channels.get(flowjo_name(name), name) for name in sources),
            tuple(self._channels.get(flowjo_name(name), name) for name in detectors),
            tuple(_numbers(map(row.get, detectors)) for row in cells),
        )
        prefix, suffix = self._matrix.get("prefix", "Comp-"), self._matrix.get("suffix", "")
        for row, name, source in zip(rows, sources, self.spillover.sources, strict=True):
            self._compensated[prefix + flowjo_name(name) + suffix] = source
            if infix := row.get("userProvidedCompInfix"):
                self._compensated[prefix + infix.removeprefix(prefix) + suffix] = source


def _coefficients(row: Element) -> list[tuple[str, str]]:
    """Each detector's value. A study has a million, so attributes' full names are found once."""
    cells = list(children(row, "coefficient"))
    names = {str(key).rpartition("}")[2]: key for cell in cells[:1] for key in cell.attrib}
    parameter, value = names.get("parameter", "parameter"), names.get("value", "value")
    return [(cell.get(parameter, ""), cell.get(value, "")) for cell in cells]


def _numbers(texts: Iterable[str | None]) -> tuple[float, ...]:
    try:
        return tuple(float(text or "") for text in texts)
    except ValueError:
        raise InputError("A value of its spillover matrix is missing or not a number.") from None


@lru_cache(maxsize=1024)
def _transform(kind: str, pairs: tuple[tuple[str, str], ...]) -> Transform:
    settings = dict(pairs)

    def numbers(*names: str) -> tuple[float, ...]:
        return tuple(number(settings, name) for name in names)

    match kind:
        case "linear":
            return Linear(number(settings, "minRange"), number(settings, "maxRange"))
        case "log":
            offset, decades = numbers("offset", "decades")
            return Log(offset * 10 ** min(decades, MAX_DECADES), decades)
        case "fasinh":
            top, decades, negative = numbers("T", "M", "A")
            return Arcsinh(top, decades, negative)
        case "logicle" | "hyperlog":
            top, width, decades, negative = numbers("T", "W", "M", "A")
            return (Logicle if kind == "logicle" else Hyperlog)(top, width, decades, negative)
        case "biex":
            top, width, decades, negative = numbers("maxRange", "width", "pos", "neg")
            return Biex(top, width, decades, negative)
    raise InputError(f"The {kind} scale is not supported. Show the axis as biex in FlowJo.")
