"""Building a Gating-ML document: ids, scales, matrices and dimensions."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from lxml import etree

from gatewright.data.axis import UNLIMITED, Axis, Compensation
from gatewright.data.channels import find_channel, is_time
from gatewright.data.compensation import Spillover
from gatewright.data.sample import Sample
from gatewright.data.transforms import Arcsinh, Biex, Hyperlog, Linear, Log, Logicle, Transform
from gatewright.formats.gate_conversion import matrix_for
from gatewright.formats.isac import NAMESPACES, add, add_each, add_geometry, element_name, qualified
from gatewright.formats.xml import Element
from gatewright.gates.shapes import Ellipse, Polygon, Rectangle


def standard_axis(axis: Axis, sample: Sample, transform: Transform | None = None) -> Axis:
    """The nearest axis that Gating-ML can express: with the file's gains, and without limits."""
    scale = transform or axis.transform
    if isinstance(scale, Biex):
        scale = scale.nearest_logicle()
    elif isinstance(scale, Arcsinh) and scale.negative_decades > scale.decades:
        scale = replace(scale, negative_decades=scale.decades)  # The standard allows no more.
    elif isinstance(scale, Linear) and (is_time(axis.channel) or not 0 <= -scale.low <= scale.high):
        scale = Linear()
    matrix = matrix_for(axis, sample, scaled=True)
    compensation: Compensation = matrix
    if axis.compensation and not matrix:
        # Values that are already compensated correspond to a raw file with its own matrix.
        is_raw = sample.channels[find_channel(sample, axis)].compensated is False
        compensation = None if is_raw else "file"
    elif axis.compensation == "file":
        compensation = "file"
    return replace(axis, transform=scale, compensation=compensation, limits=UNLIMITED, gain=None)


class Heading(NamedTuple):
    """A gate's ids, and custom `fields` under the name of the `program` that reads them."""

    identifier: str
    parent: str | None
    program: str
    fields: Mapping[str, object]


class Document:
    """A Gating-ML root that defines each scale and matrix once, before the gates."""

    def __init__(self) -> None:
        self.root = etree.Element(qualified("gating:Gating-ML"), nsmap=NAMESPACES)
        self._defined: dict[object, str] = {}
        self._taken = {"FCS", "uncompensated"}

    def new_id(self, name: str) -> str:
        """An XML id as like `name` as the rules allow."""
        stem = re.sub(r"[^A-Za-z\d_.-]", "_", name.replace("+", "_pos"))
        identifier = stem if re.match("[A-Za-z_]", stem) else f"_{stem}"
        while identifier in self._taken:
            identifier = f"{identifier}_{len(self._taken)}"
        self._taken.add(identifier)
        return identifier

    def add_gate(
        self, shape: Rectangle | Polygon | Ellipse, axes: Sequence[Axis], heading: Heading
    ) -> None:
        gate = self._add_headed(element_name(shape), heading)
        add_geometry(gate, shape, [self._add_dimension(gate, axis) for axis in axes])

    def add_boolean(
        self, operator: str, members: Sequence[tuple[str, bool]], heading: Heading
    ) -> None:
        """`members` are gate ids, each with whether its complement is meant."""
        gate = self._add_headed("gating:BooleanGate", heading)
        operation = add(gate, f"gating:{operator}")
        # The standard needs at least two operands, so a single one is repeated.
        for member, complement in members if len(members) > 1 else [*members] * 2:
            settings = {
                "gating:ref": member,
                "gating:use-as-complement": (complement and "true") or None,
            }
            add(operation, "gating:gateReference", settings)

    def describe_matrix(
        self, matrix: Spillover, program: str, fields: Mapping[str, object]
    ) -> None:
        """Give a matrix custom `fields`."""
        identifier = self._matrix(matrix)
        element = next(e for e in self.root if e.get(qualified("transforms:id")) == identifier)
        add_custom(element, program, fields)
        element.insert(0, element[-1])

    def _add_headed(self, kind: str, heading: Heading) -> Element:
        settings = {"gating:id": heading.identifier, "gating:parent_id": heading.parent}
        gate = add(self.root, kind, settings)
        add_custom(gate, heading.program, heading.fields)
        return gate

    def _add_dimension(self, gate: Element, axis: Axis) -> Element:
        compensation = axis.compensation
        if isinstance(compensation, Spillover):
            reference, names = self._matrix(compensation), _fluorochromes(compensation)
        else:
            reference, names = "FCS" if compensation else "uncompensated", {}
        scale = None if axis.transform == Linear() else self._scale(axis.transform)
        settings = {"gating:compensation-ref": reference, "gating:transformation-ref": scale}
        dimension = add(gate, "gating:dimension", settings)
        if not axis.ratio:
            _add_names(dimension, [names.get(axis.channel, axis.channel)])
            return dimension
        identifier = self.new_id("ratio")
        terms = (axis.ratio.scale, axis.ratio.numerator_offset, axis.ratio.denominator_offset)
        ratio = self._define(
            "transformation", identifier, "fratio", dict(zip("ABC", terms, strict=True))
        )
        _add_names(ratio, [names.get(n, n) for n in (axis.channel, axis.ratio.denominator)])
        add(dimension, "data-type:new-dimension", {"data-type:transformation-ref": identifier})
        return dimension

    def _define(self, kind: str, identifier: str, part: str, terms: Mapping[str, float]) -> Element:
        element = add(self.root, f"transforms:{kind}", {"transforms:id": identifier})
        self.root.insert(0, element)
        return add(element, f"transforms:{part}", {f"transforms:{k}": v for k, v in terms.items()})

    def _scale(self, scale: Transform) -> str:
        if scale not in self._defined:
            self._defined[scale] = self.new_id(f"Tr_{scale.kind}")
            self._define("transformation", self._defined[scale], *scale_terms(scale))
        return self._defined[scale]

    def _matrix(self, matrix: Spillover) -> str:
        if matrix not in self._defined:
            self._defined[matrix] = self.new_id("Spill")
            sources = self._define("spectrumMatrix", self._defined[matrix], "fluorochromes", {})
            _add_names(sources, list(_fluorochromes(matrix).values()))
            element = self.root[0]
            _add_names(add(element, "transforms:detectors"), matrix.detectors)
            for row in matrix.rows:
                spectrum = add(element, "transforms:spectrum")
                add_each(spectrum, "transforms:coefficient", "transforms:value", row)
        return self._defined[matrix]


def scale_terms(scale: Transform) -> tuple[str, dict[str, float]]:
    """The standard's name and parameters for a scale."""
    match scale:
        case Linear():
            return "flin", {"T": scale.high, "A": -scale.low + 0.0}
        case Log():
            return "flog", {"T": scale.top, "M": scale.decades}
        case Arcsinh():
            return "fasinh", {"T": scale.top, "M": scale.decades, "A": scale.negative_decades}
        case Logicle() | Hyperlog():
            terms = (scale.top, scale.width, scale.decades, scale.negative_decades)
            return scale.kind, dict(zip("TWMA", terms, strict=True))
    return scale_terms(scale.nearest_logicle())


def add_custom(parent: Element, program: str, fields: Mapping[str, object]) -> None:
    block = add(add(parent, "data-type:custom_info"), program)
    for name, value in fields.items():
        add(block, name, text=value)


def _fluorochromes(matrix: Spillover) -> dict[str, str]:
    """The standard wants a fluorochrome's name to differ from every detector's."""
    return {name: f"Comp_{name}" if name in matrix.detectors else name for name in matrix.sources}


def _add_names(parent: Element, names: Sequence[str]) -> None:
    for name in names:
        add(parent, "data-type:fcs-dimension", {"data-type:name": name})
