"""Writing one sample's scales, matrix and gates into its element of a workspace."""

import copy
import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np
import shapely

from gatewright.data.arrays import Floats
from gatewright.data.axis import UNLIMITED, Axis
from gatewright.data.channels import is_time
from gatewright.data.errors import InputError
from gatewright.data.matrices import respell_matrix
from gatewright.data.positions import read_positions
from gatewright.data.sample import Sample
from gatewright.data.sample_axes import default_axis
from gatewright.data.transforms import Arcsinh, Biex, Hyperlog, Linear, Log, Logicle, Transform
from gatewright.formats.flowjo.axes import AXIS_LIMITS, SampleAxes
from gatewright.formats.flowjo.gates import EXACT, NODES
from gatewright.formats.flowjo.matrices import set_matrix
from gatewright.formats.flowjo.reader import keywords_of, population_nodes
from gatewright.formats.flowjo.scales import lengthened, multiplied, scale_terms
from gatewright.formats.gate_conversion import convert_gate, gain_of, matrix_for, outer_ring
from gatewright.formats.isac import add, add_geometry, element_name, qualified, update
from gatewright.formats.xml import Element, attributes, child, children, tag
from gatewright.formats.xml_shelf import Shelf
from gatewright.gates.gate import Boolean, Gate
from gatewright.gates.gate_tree import GateTree
from gatewright.gates.gated_sample import GatedSample, PlacedGate
from gatewright.gates.reprojection import shape_from_vertices
from gatewright.gates.shapes import Ellipse, Polygon, Rectangle
from gatewright.gates.strategy import ROOT, Population, Strategy

# The gateResolution for an exact polygon: fine, so that FlowJo's rounding moves it little.
_FINEST_GRID = 1024
_NODE = {"annotation": "", "owningGroup": "", "expanded": 1, "sortPriority": 10}
_GRAPH = {"smoothing": 0, "backColor": "#ffffff", "foreColor": "#000000", "fast": 1}
_GATE_STYLE = {
    "annoOffsetX": 0,
    "annoOffsetY": 0,
    "tint": "#000000",
    "isTinted": 0,
    "lineWeight": "Normal",
}
# An axis is lengthened by at most this share for a vertex that lies beyond all events.
_MAX_OVERHANG = 0.3
# A share of the events at each end. Those of them that lie further out than the rest are wide do
# not lengthen an axis, since one such event would squeeze all cells into a corner of the plot.
_STRAY_SHARE = 0.001


def required(parent: Element, name: str) -> Element:
    """The child of this name, added if there is none."""
    found = child(parent, name)
    return add(parent, name) if found is None else found


def add_node(parent: Element, kind: str, name: str, x: str = "", y: str = "") -> Element:
    node = add(parent, kind, {"name": name, **_NODE, "count": -1})
    graph = add(node, "Graph", {**_GRAPH, "type": "Pseudocolor" if y or not x else "Histogram"})
    for side, channel in (("x", x), ("y", y)):
        add(graph, "Axis", {"dimension": side, "name": channel, "label": "", "auto": "auto"})
    return node


def move_node(node: Element, parent: Element) -> None:
    """Put a population's node below this parent, unless it is there."""
    if (holder := node.getparent()) is None or holder.getparent() is parent:
        return
    required(parent, "Subpopulations").append(node)
    parent.extend(list(children(parent, "Dependents")))  # FlowJo has these last.
    if (gate := child(node, "Gate")) is not None:
        gate.attrib.pop(qualified("gating:parent_id"), "")
        update(gate, {"gating:parent_id": attributes(child(parent, "Gate")).get("id")})


class SampleWriter:
    """Changes a `Sample` element's coordinates and counts, and keeps all else that it holds."""

    def __init__(
        self, element: Element, sample: Sample, gate_ids: Iterator[int], shelf: Shelf
    ) -> None:
        self._shelf = shelf
        self._element, self._sample, self._gate_ids = element, sample, gate_ids
        self._keywords = keywords_of(element)
        self._axes = SampleAxes(element, self._keywords)
        self._has_new_matrix = False

    def write(
        self,
        strategy: Strategy,
        gated: GatedSample,
        before: GateTree | None,
        moved: Mapping[str, str],
        deleted: Iterable[str],
    ) -> dict[str, str]:
        """Write the gates that differ from `before`. Returns why any cannot be written.

        `moved` has the present paths of populations that the workspace has under others, and
        `deleted` the paths there of those that are gone.
        """
        top = required(self._element, "SampleNode")
        nodes = {ROOT: top} | {place.path: node for node, place, _ in population_nodes(top)}
        for node in (nodes.pop(path) for path in deleted if path in nodes):
            if (holder := node.getparent()) is not None:
                holder.remove(node)
        in_place = nodes.keys() - moved.keys()
        nodes = {moved.get(path, path): node for path, node in nodes.items()}
        drawn = {p: g.gate for p, g in before.gates.items() if p in in_place} if before else {}
        gates = {path: placed.gate for path, placed in gated.gates.items()}
        changed = {p: each.gate for p, each in gated.gates.items() if not _same(each, drawn.get(p))}
        left_out = self._unwritable(strategy, gates)
        changed = {path: gate for path, gate in changed.items() if path not in left_out}
        self._add_matrix_and_scales(list(changed.values()))
        for population in strategy:
            if population.path in changed:
                self._write_node(population, changed[population.path], nodes, strategy)
        if changed:
            self._update_dependents(top, set(changed))
        for path, node in nodes.items():
            if path in gated.counts:
                update(node, {"count": gated.counts[path]})
            elif changed:
                update(node, {"count": -1})  # FlowJo's mark for a count that it must redo.
        return left_out

    def _update_dependents(self, top: Element, changed: set[str]) -> None:
        """Refresh each NotNode's copy of a changed gate, and clear statistics that are stale."""
        found = list(population_nodes(top))
        by_name = {flowjo_path: (node, place.path) for node, place, flowjo_path in found}
        needs = {}
        for node, place, _ in found:
            names = (each.get("name", "") for each in children(child(node, "Dependents")))
            operands = [by_name[name] for name in names if name in by_name]
            needs[place.path] = {place.parent, *(path for _, path in operands)}
            is_not = tag(node) == "NotNode" and len(operands) == 1
            if is_not and changed & {place.path, operands[0][1]}:
                self._copy_gate(operands[0][0], node)
        stale = {ROOT, *changed} if self._has_new_matrix else set(changed)
        while more := {path for path, needed in needs.items() if needed & stale} - stale:
            stale |= more
        for node, path in [(top, ROOT), *((node, place.path) for node, place, _ in found)]:
            for statistic in children(child(node, "Subpopulations"), "Statistic"):
                if path in stale:
                    statistic.set("value", "NaN")  # FlowJo's mark for a value that it must redo.

    def _copy_gate(self, operand: Element, node: Element) -> None:
        shape = child(child(operand, "Gate")) if tag(operand) == "Population" else None
        if shape is None:  # A Boolean has no shape to copy.
            _remove(node, "Gate")
        else:
            self._gate_element(node)[:] = [copy.deepcopy(shape)]

    def _gate_element(self, node: Element) -> Element:
        """The node's Gate element, with its ids, and in its place after the Graph."""
        if (holder := child(node, "Gate")) is None:
            holder = add(node, "Gate")
            node.insert(int(child(node, "Graph") is not None), holder)
        if qualified("gating:id") not in holder.attrib:
            parent = next(node.iterancestors(*NODES), None)
            above = attributes(child(parent, "Gate")).get("id")
            update(holder, {"gating:id": f"ID{next(self._gate_ids)}", "gating:parent_id": above})
        return holder

    @staticmethod
    def _unwritable(strategy: Strategy, gates: dict[str, Gate]) -> dict[str, str]:
        def is_unsupported(gate: Gate) -> bool:
            mixed = (
                isinstance(gate.shape, Boolean)
                and gate.shape.complements
                and len(gate.operands) > 1
            )
            return bool(mixed) or len(gate.axes) > 2 or any(axis.ratio for axis in gate.axes)

        unsupported = {
            p: "FlowJo has no such gate." for p, gate in gates.items() if is_unsupported(gate)
        }
        return strategy.with_dependents(unsupported)

    def _add_matrix_and_scales(self, gates: list[Gate]) -> None:
        """Add the matrix and the scales that these gates need and the element lacks."""
        sample, axes = self._sample, [axis for gate in gates for axis in gate.axes]
        matrices = {matrix_for(axis, sample, scaled=False) for axis in axes} - {None}
        if len(matrices) > 1:
            raise InputError(f"{sample.title} has gates on several matrices; FlowJo allows one.")
        held = self._axes.spillover
        for matrix in matrices:
            if matrix and not (held and respell_matrix(sample, held).is_close_to(matrix)):
                own = sample.spillover
                from_file = bool(own and own.is_close_to(matrix))
                set_matrix(self._element, matrix, self._shelf, from_file=from_file)
                self._has_new_matrix = True
                self._axes = SampleAxes(self._element, self._keywords)
        scales = required(self._element, "Transformations")
        present = {attributes(child(each, "parameter")).get("name") for each in children(scales)}
        others = [
            replace(default_axis(sample, i), compensation=None) for i in range(len(sample.channels))
        ]
        if not axes:  # No gate is being written, so no scale is added.
            others = []
        # Each name takes the scale of a gate that uses it, and failing that its channel's.
        named = [(self._name(axis), axis) for axis in axes]
        named += [
            (self._axes.name_of(axis.channel, compensated=compensated), axis)
            for axis in axes + others
            for compensated in (False, True)
        ]
        known, outlines = len(present), None
        for name, axis in named:
            if name not in present:
                outlines = self._outlines(gates) if outlines is None else outlines
                kind, terms = scale_terms(self._displayed(name, axis, outlines.get(name, [])))
                scale = add(
                    scales, f"transforms:{kind}", {f"transforms:{k}": v for k, v in terms.items()}
                )
                update(scale, {"gain": self._gain(axis) if kind == "linear" else None})
                add(scale, "data-type:parameter", {"data-type:name": name})
                present.add(name)
        if len(present) > known:
            self._axes = SampleAxes(self._element, self._keywords, self._axes.matrix)

    def _name(self, axis: Axis) -> str:
        matrix = matrix_for(axis, self._sample, scaled=False)
        return self._axes.name_of(axis.channel, compensated=matrix is not None)

    def _gain(self, axis: Axis) -> float:
        """The gain in FlowJo, where only time has one. Other channels are shown as stored."""
        return gain_of(axis, self._sample) if is_time(axis.channel) else 1

    def _displayed(self, name: str, axis: Axis, edges: list[tuple[Axis, Floats]]) -> Transform:
        """A scale of FlowJo's with the axis's curve, long enough for its gates and events."""
        scale = axis.transform
        if isinstance(scale, Hyperlog):
            scale = Logicle(scale.top, scale.width, scale.decades, scale.negative_decades)
        if isinstance(scale, Log) and self._axes.holds_channel_numbers(name):
            scale = Linear(0, scale.top)
        if axis.limits != AXIS_LIMITS:
            # Linear and arcsinh scales have no standard range, so the events set it.
            shown = (
                self._event_values(axis, strays=False)
                if isinstance(scale, Linear | Arcsinh)
                else []
            )
            shown += (ends := self._edge_values(edges))
            # Events pile up just inside the axis, and must not cross an edge on their way there.
            if any(0 < place <= AXIS_LIMITS[0] for place in scale.forward(ends)):
                shown.append(float(scale.inverse(-AXIS_LIMITS[0])))
            scale = lengthened(scale, min(shown), max(shown)) if shown else scale
        gain = self._gain(axis) if isinstance(scale, Linear) else 1
        return multiplied(scale, gain / gain_of(axis, self._sample))

    def _event_values(self, axis: Axis, *, strays: bool = True) -> list[float]:
        """The lowest and highest event value on an axis, or an empty list if none is finite."""
        places = read_positions(self._sample, [axis], finite=False)[axis]
        places = places[np.isfinite(places)]
        if len(places) and not strays:
            low, high = np.quantile(places, [_STRAY_SHARE, 1 - _STRAY_SHARE])
            places = places.clip(low - (high - low), high + (high - low))
        ends = [places.min(), places.max()] if len(places) else []
        return [float(value) for value in axis.transform.inverse(ends)]

    def _outlines(self, gates: list[Gate]) -> dict[str, list[tuple[Axis, Floats]]]:
        """By an axis's name, the first and the last edge of each gate on it."""
        found: dict[str, list[tuple[Axis, Floats]]] = {}
        for gate in (each for each in gates if each.axes):
            outline = gate.geometry.outline([-math.inf] * 2, [math.inf] * 2)
            for axis, places in zip(gate.axes, outline.T, strict=False):
                if len(finite := places[np.isfinite(places)]):
                    ends = np.array([finite.min(), finite.max()])
                    found.setdefault(self._name(axis), []).append((axis, ends))
        return found

    def _edge_values(self, edges: list[tuple[Axis, Floats]]) -> list[float]:
        """The edges in instrument units. One far beyond all events is brought nearer."""
        values: list[float] = []
        for axis, ends in edges:
            low, high = -math.inf, math.inf
            if (np.abs(ends - 0.5) > 0.5 + _MAX_OVERHANG).any():
                events = axis.transform.forward(self._event_values(axis)).tolist()
                low, high = min([0, *events]), max([1, *events])
            overhang = _MAX_OVERHANG * (high - low)
            values += axis.transform.inverse(ends.clip(low - overhang, high + overhang)).tolist()
        return values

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
            parent.extend(list(children(parent, "Dependents")))  # FlowJo has these last.
            nodes[population.path] = add_node(siblings, "Population", population.name, *names)
        node = nodes[population.path]
        move_node(node, parent)
        node.set("name", population.name)
        node.set("owningGroup", "")  # The gate is now this sample's own, not its group's.
        if isinstance(shape := gate.shape, Boolean):
            node.tag = "NotNode" if shape.complements else f"{shape.operator.title()}Node"
            _remove(node, "Dependents")
            if shape.complements:
                self._gate_element(node)  # It is filled once its operand has been written.
            else:
                _remove(node, "Gate")
            dependents = add(node, "Dependents")
            for path in gate.operands:
                add(dependents, "Dependent", {"name": "/".join(strategy.lineage(path))})
            return
        node.tag = "Population"
        _remove(node, "Dependents")
        self._write_shape(self._gate_element(node), gate, names)

    def _write_shape(self, holder: Element, gate: Gate, names: list[str]) -> None:
        axes = [self._axes[name] for name in names]
        grid = gate.shape.grid if isinstance(gate.shape, Polygon) else 0
        if isinstance(gate.shape, Polygon):  # FlowJo will put the polygon on its grid itself.
            gate = replace(gate, shape=gate.shape.exact)
        if isinstance(gate.shape, Polygon | Ellipse):  # FlowJo applies the axis limits itself.
            own = (
                replace(a, limits=UNLIMITED) if a.limits == AXIS_LIMITS else a for a in gate.axes
            )
            gate = replace(gate, axes=tuple(own))
        shown = [replace(axis, limits=UNLIMITED) for axis in axes]
        scales = [self._axes.drawn_scale(name) for name in names]
        shape = _in_instrument_units(convert_gate(gate, shown, self._sample), scales)
        old = child(holder)
        settings: dict[str, object] = _GATE_STYLE | (
            {} if old is None else {str(k): v for k, v in old.items() if "}" not in str(k)}
        )
        settings |= {"eventsInside": int(not gate.inverted), "userDefined": 1}
        polygon = isinstance(shape, Polygon)
        settings |= {"quadId": -1 if polygon else None, EXACT: 1 if polygon and not grid else None}
        settings["gateResolution"] = (grid or _FINEST_GRID) if polygon else None
        del holder[:]
        element = add(holder, element_name(shape), settings)
        dimensions = [add(element, "gating:dimension") for _ in names]
        is_early = holder.getroottree().getroot().get("version") == "1.7"
        kind = "data-type:parameter" if is_early else "data-type:fcs-dimension"
        for dimension, name in zip(dimensions, names, strict=True):
            add(dimension, kind, {"data-type:name": name})
        add_geometry(element, shape, dimensions)


def _remove(node: Element, name: str) -> None:
    for each in list(children(node, name)):
        node.remove(each)


def _same(placed: PlacedGate, drawn: Gate | None) -> bool:
    """Whether a gate is still as it was drawn. A polygon's grid is ignored: older runs differ."""
    gate, source = placed.gate, placed.unreviewed
    was_drawn = source is not None and source.origin == "drawn"
    if drawn and was_drawn and isinstance(gate.shape, Polygon) and isinstance(drawn.shape, Polygon):
        return replace(gate, shape=gate.shape.exact) == replace(drawn, shape=drawn.shape.exact)
    return gate == drawn


def _in_instrument_units(
    shape: Rectangle | Polygon | Ellipse, scales: list[Transform]
) -> Rectangle | Polygon | Ellipse:
    vertices = shape.outline([-math.inf] * 2, [math.inf] * 2)
    # A biex table ends with its axis, so a vertex beyond it would be moved and bend its edges.
    reach = np.array([1e-6 if isinstance(scale, Biex) else 1e3 for scale in scales])
    if isinstance(shape, Polygon) and (np.abs(vertices - 0.5) > 0.5 + reach).any():
        region = shapely.make_valid(shapely.Polygon(vertices))
        vertices = outer_ring(region.intersection(shapely.box(*-reach, *1 + reach)), vertices)
    for column, scale in zip(vertices.T, scales, strict=False):
        values = np.clip(scale.inverse(np.clip(column, -1e30, 1e30)), -1e30, 1e30)
        column[:] = np.where(np.isinf(column), column, values)
    return shape_from_vertices(shape, vertices)  # type: ignore[return-value]
