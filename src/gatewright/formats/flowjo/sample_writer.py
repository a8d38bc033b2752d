"""Writing one sample's scales, matrix and gates into its element of a workspace."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import shapely

from gatewright.data.axis import UNLIMITED, Axis
from gatewright.data.channels import default_axis, is_time, respell_matrix
from gatewright.data.compensation import Spillover
from gatewright.data.errors import InputError
from gatewright.data.positions import read_positions
from gatewright.data.sample import Sample
from gatewright.data.transforms import (
    LN10,
    Arcsinh,
    Biex,
    Hyperlog,
    Linear,
    Log,
    Logicle,
    Transform,
)
from gatewright.formats.flowjo.axes import SampleAxes, flowjo_name
from gatewright.formats.flowjo.gates import EXACT
from gatewright.formats.flowjo.reader import keywords_of, population_nodes
from gatewright.formats.gate_conversion import convert_gate, gain_of, matrix_for, outer_ring
from gatewright.formats.isac import add, add_geometry, element_name, qualified, update
from gatewright.formats.xml import Element, attributes, child, children
from gatewright.gates.gate import Boolean, Gate
from gatewright.gates.gate_tree import GateTree
from gatewright.gates.gating import GatedSample
from gatewright.gates.reprojection import shape_from_vertices
from gatewright.gates.shapes import Ellipse, Polygon, Rectangle
from gatewright.gates.strategy import ROOT, Population, Strategy

_FINEST_GRID = 1024
_NODE = {"annotation": "", "owningGroup": "", "expanded": 1, "sortPriority": 10}


def required(parent: Element, name: str) -> Element:
    """The child of this name, added if there is none."""
    found = child(parent, name)
    return add(parent, name) if found is None else found


def add_node(parent: Element, kind: str, name: str, x: str = "", y: str = "") -> Element:
    node = add(parent, kind, {"name": name, **_NODE, "count": -1})
    graph = add(
        node, "Graph", {"smoothing": 0, "type": "Pseudocolor" if y or not x else "Histogram"}
    )
    for side, channel in (("x", x), ("y", y)):
        add(graph, "Axis", {"dimension": side, "name": channel, "label": "", "auto": "auto"})
    return node


class SampleWriter:
    """Changes a `Sample` element's coordinates and counts, and keeps all else that it holds."""

    def __init__(self, element: Element, sample: Sample, gate_ids: Iterator[int]) -> None:
        self._element, self._sample, self._gate_ids = element, sample, gate_ids
        self._keywords = keywords_of(element)
        self._axes = SampleAxes(element, self._keywords)

    def write(
        self, strategy: Strategy, gated: GatedSample, before: GateTree | None
    ) -> dict[str, str]:
        """Write the gates that differ from `before`. Returns why any cannot be written."""
        top = required(self._element, "SampleNode")
        nodes = {ROOT: top} | {place.path: node for node, place, _ in population_nodes(top)}
        drawn = {path: each.gate for path, each in before.gates.items()} if before else {}
        gates = {path: placed.gate for path, placed in gated.gates.items()}
        changed = {path: gate for path, gate in gates.items() if gate != drawn.get(path)}
        left_out = self._unwritable(strategy, gates)
        changed = {path: gate for path, gate in changed.items() if path not in left_out}
        self._provide([axis for gate in changed.values() for axis in gate.axes])
        for population in strategy:
            if population.path in changed:
                self._write_node(population, changed[population.path], nodes, strategy)
        for path, node in nodes.items():
            if path in gated.counts:
                update(node, {"count": gated.counts[path]})
            elif changed:
                update(node, {"count": -1})  # FlowJo's mark for a count that it must redo.
        return left_out

    @staticmethod
    def _unwritable(strategy: Strategy, gates: dict[str, Gate]) -> dict[str, str]:
        def is_beyond(gate: Gate) -> bool:
            mixed = (
                isinstance(gate.shape, Boolean)
                and gate.shape.complements
                and len(gate.operands) > 1
            )
            return bool(mixed) or len(gate.axes) > 2 or any(axis.ratio for axis in gate.axes)

        beyond = {p: "FlowJo has no such gate." for p, gate in gates.items() if is_beyond(gate)}
        return strategy.with_dependents(beyond)

    def _provide(self, axes: list[Axis]) -> None:
        """Add the matrix and the scales that these axes need and the element lacks."""
        sample = self._sample
        matrices = {matrix_for(axis, sample, scaled=False) for axis in axes} - {None}
        if len(matrices) > 1:
            raise InputError(f"{sample.title} has gates on several matrices; FlowJo allows one.")
        held = self._axes.spillover
        for matrix in matrices:
            if matrix and not (held and respell_matrix(sample, held).is_close_to(matrix)):
                self._set_matrix(matrix)
                self._axes = SampleAxes(self._element, self._keywords)
        scales = required(self._element, "Transformations")
        present = {attributes(child(each, "parameter")).get("name") for each in children(scales)}
        others = [
            replace(default_axis(sample, i), compensation=None) for i in range(len(sample.channels))
        ]
        # Each name takes the scale of a gate that uses it, and failing that its channel's.
        named = [(self._name(axis), axis) for axis in axes]
        named += [
            (self._axes.name_of(axis.channel, compensated=compensated), axis)
            for axis in axes + others * bool(axes)
            for compensated in (False, True)
        ]
        for name, axis in named:
            if name not in present:
                kind, terms = _scale_terms(self._displayed(axis))
                scale = add(
                    scales, f"transforms:{kind}", {f"transforms:{k}": v for k, v in terms.items()}
                )
                update(scale, {"gain": self._gain(axis) if kind == "linear" else None})
                add(scale, "data-type:parameter", {"data-type:name": name})
                present.add(name)
        self._axes = SampleAxes(self._element, self._keywords)

    def _name(self, axis: Axis) -> str:
        matrix = matrix_for(axis, self._sample, scaled=False)
        return self._axes.name_of(axis.channel, compensated=matrix is not None)

    def _gain(self, axis: Axis) -> float:
        if axis.compensation and not is_time(axis.channel):
            return axis.gain or 1
        return gain_of(axis, self._sample)

    def _displayed(self, axis: Axis) -> Transform:
        """A scale of FlowJo's with the axis's curve, long enough to show its events."""
        scale = axis.transform
        if isinstance(scale, Hyperlog):
            return Logicle(scale.top, scale.width, scale.decades, scale.negative_decades)
        if axis.limits != UNLIMITED or not isinstance(scale, Linear | Arcsinh):
            return scale
        places = read_positions(self._sample, [axis], finite=False)[axis]
        places = np.append(places[np.isfinite(places)], [0, 1])
        low, high = scale.inverse([places.min(), places.max()]).tolist()
        if isinstance(scale, Linear):
            margin = 0.02 * (high - low)
            return (
                scale
                if places.min() == 0 and places.max() == 1
                else Linear(low - margin, high + margin)
            )
        decades, below = (math.asinh(2 * abs(end) / scale.cofactor) / LN10 for end in (high, low))
        return Arcsinh(2 * high, decades, min(below + 0.3, decades))

    def _set_matrix(self, matrix: Spillover) -> None:
        for old in list(children(self._element, "spilloverMatrix")):
            self._element.remove(old)
        own = self._sample.spillover
        spectral = len(matrix.sources) != len(matrix.detectors)
        settings = {
            "spectral": int(spectral),
            "weightOptAlgorithmType": "OLS" if spectral else None,
            "prefix": "Comp-",
            "suffix": "",
            "name": "Acquisition-defined" if own and own.is_close_to(matrix) else "Gatewright",
            "editable": 0,
            "status": "FINALIZED",
            "transforms:id": f"matrix-{next(self._gate_ids)}",
        }
        element = add(self._element, "transforms:spilloverMatrix", settings)
        self._element.insert(1, element)
        parameters = add(element, "data-type:parameters")
        for source, values in zip(map(flowjo_name, matrix.sources), matrix.rows, strict=True):
            add(parameters, "data-type:parameter", {"data-type:name": source})
            row = add(element, "transforms:spillover", {"data-type:parameter": source})
            for detector, value in zip(map(flowjo_name, matrix.detectors), values, strict=True):
                add(
                    row,
                    "transforms:coefficient",
                    {"data-type:parameter": detector, "transforms:value": value},
                )

    def _write_node(
        self, population: Population, gate: Gate, nodes: dict[str, Element], strategy: Strategy
    ) -> None:
        names = [self._name(axis) for axis in gate.axes]
        parent = nodes[population.parent]
        if population.path not in nodes:
            # A node's graph shows its own events, so it is the plot of its first child.
            if child(parent, "Subpopulations") is None:
                for axis, name in zip(
                    children(child(parent, "Graph"), "Axis"), names, strict=False
                ):
                    axis.set("name", name)
            siblings = required(parent, "Subpopulations")
            nodes[population.path] = add_node(siblings, "Population", population.name, *names)
        node = nodes[population.path]
        node.set("owningGroup", "")  # The gate is now this sample's own, not its group's.
        if isinstance(shape := gate.shape, Boolean):
            node.tag = "NotNode" if shape.complements else f"{shape.operator.title()}Node"
            dependents = required(node, "Dependents")
            dependents.clear()
            for path in gate.operands:
                add(dependents, "Dependent", {"name": "/".join(strategy.lineage(path))})
            return
        node.tag = "Population"
        holder = required(node, "Gate")
        if qualified("gating:id") not in holder.attrib:
            above = attributes(child(parent, "Gate")).get("id")
            update(holder, {"gating:id": f"ID{next(self._gate_ids)}", "gating:parent_id": above})
        self._write_shape(holder, gate, names)

    def _write_shape(self, holder: Element, gate: Gate, names: list[str]) -> None:
        axes = [self._axes[name] for name in names]
        grid = gate.shape.grid if isinstance(gate.shape, Polygon) else 0
        if isinstance(gate.shape, Polygon):  # FlowJo will put the polygon on its grid itself.
            gate = replace(gate, shape=replace(gate.shape, grid=0))
        shown = [replace(new, limits=old.limits) for old, new in zip(gate.axes, axes, strict=True)]
        gate = (
            replace(gate, axes=tuple(replace(a, limits=UNLIMITED) for a in gate.axes))
            if isinstance(gate.shape, Polygon | Ellipse)
            else gate
        )
        shape = _in_instrument_units(convert_gate(gate, shown, self._sample), axes)
        old = child(holder)
        settings: dict[str, object] = (
            {} if old is None else {str(k): v for k, v in old.items() if "}" not in str(k)}
        )
        settings |= {"eventsInside": int(not gate.inverted), "userDefined": 1}
        polygon = isinstance(shape, Polygon)
        settings |= {"quadId": -1 if polygon else None, EXACT: 1 if polygon and not grid else None}
        settings["gateResolution"] = (grid or _FINEST_GRID) if polygon else None
        for each in list(children(holder)):
            holder.remove(each)
        element = add(holder, element_name(shape), settings)
        dimensions = [add(element, "gating:dimension") for _ in names]
        for dimension, name in zip(dimensions, names, strict=True):
            add(dimension, "data-type:fcs-dimension", {"data-type:name": name})
        add_geometry(element, shape, dimensions)


def _in_instrument_units(
    shape: Rectangle | Polygon | Ellipse, axes: list[Axis]
) -> Rectangle | Polygon | Ellipse:
    vertices = shape.outline([-math.inf] * 2, [math.inf] * 2)
    # A biex table ends with its axis, so a vertex beyond it would be moved and bend its edges.
    reach = np.array([1e-6 if isinstance(axis.transform, Biex) else 1e3 for axis in axes])
    if isinstance(shape, Polygon) and (np.abs(vertices - 0.5) > 0.5 + reach).any():
        region = shapely.make_valid(shapely.Polygon(vertices))
        vertices = outer_ring(region.intersection(shapely.box(*-reach, *1 + reach)), vertices)
    for column, axis in zip(vertices.T, axes, strict=False):
        values = np.clip(axis.transform.inverse(np.clip(column, -1e30, 1e30)), -1e30, 1e30)
        column[:] = np.where(np.isinf(column), column, values)
    return shape_from_vertices(shape, vertices)  # type: ignore[return-value]


def _scale_terms(scale: Transform) -> tuple[str, dict[str, float]]:
    match scale:
        case Linear():
            return "linear", {"minRange": scale.low, "maxRange": scale.high}
        case Log():
            return "log", {"offset": scale.top / 10**scale.decades, "decades": scale.decades}
        case Biex():
            terms = {
                "maxRange": scale.top,
                "neg": scale.negative_decades,
                "width": scale.width_basis,
            }
            return "biex", {"length": 256, **terms, "pos": scale.decades}
    terms = {"length": 256, "T": scale.top, "A": scale.negative_decades, "M": scale.decades}
    if isinstance(scale, Arcsinh):
        return "fasinh", {**terms, "maxRange": scale.top, "W": -10}
    return "logicle", {**terms, "W": scale.width}
