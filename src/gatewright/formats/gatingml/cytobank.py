"""Exporting Cytobank's dialect: flat gates tailored per file, and populations as sets of them."""

import base64
import json
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gatewright.data.arrays import Floats
from gatewright.data.axis import UNLIMITED, Axis
from gatewright.data.compensation import Spillover
from gatewright.data.errors import InputError
from gatewright.data.positions import read_positions
from gatewright.data.progress import Progress
from gatewright.data.sample import Sample
from gatewright.data.transforms import Arcsinh, Linear, Symmetric, Transform
from gatewright.data.wording import some_of
from gatewright.formats.gate_conversion import convert_gate, gain_of
from gatewright.formats.gatingml.cytobank_scales import (
    Span,
    past_the_ends,
    scale_definition,
    span_of,
)
from gatewright.formats.gatingml.document import Document, Heading, add_custom, standard_axis
from gatewright.formats.isac import write_xml
from gatewright.formats.output import Output
from gatewright.gates.gate import Boolean, Gate
from gatewright.gates.gating import Gating
from gatewright.gates.shapes import Ellipse, Polygon, Rectangle
from gatewright.gates.strategy import ROOT, Strategy

Members = list[tuple[str, bool]]
Spans = dict[tuple[str, Transform], Span]
"""By channel and curve. Cytobank has one scale a channel for the whole experiment."""

# Cytobank's reserved compensation ids.
_UNCOMPENSATED = 0
_FILES_OWN_MATRIX = -2


class Drawn(NamedTuple):
    """A gate on Cytobank's axes. `extended` marks those on which it takes off-scale events."""

    shape: Rectangle | Polygon | Ellipse
    axes: list[Axis]
    extended: list[bool]


def export_cytobank(gating: Gating, output: Output, progress: Progress) -> dict[str, str]:
    """Write one file for the experiment. Returns what Cytobank cannot hold, and failed samples."""
    path = output.file()
    members, left_out = _gate_sets(gating)
    drawable = [p for p in gating.strategy if p.path in members and p.axes]

    def draw(sample: Sample) -> tuple[str, tuple[dict[str, Drawn], Spans]]:
        own = gating.samples[sample.name].plain_gates
        gates = {each.path: own[each.path] for each in drawable if each.path in own}
        drawn = {path: _drawn(gate, sample) for path, gate in gates.items()}
        return sample.title, (drawn, _spans(gates, drawn, sample))

    results, failures = gating.process(draw, "Exporting", progress)
    if len({title for title, _ in results.values()}) < len(results):
        raise InputError("Cytobank tells samples apart by file name, and two have the same one.")
    for name, (_, (drawn, _)) in results.items():
        if lacking := [each.name for each in drawable if each.path not in drawn]:
            left_out[f"{name}: gates"] = (
                f"{name} has no gate for {some_of(lacking)}. Cytobank will show another file's."
            )
    if any(drawn for _, (drawn, _) in results.values()):
        write_xml(_document(gating.strategy, members, dict(results.values())).root, path)
    return failures | left_out


def _gate_sets(gating: Gating) -> tuple[dict[str, Members], dict[str, str]]:
    """Each population as an intersection of gates, and messages for those that are not one."""
    gates = {p: each.gate for gated in gating.samples.values() for p, each in gated.gates.items()}
    members: dict[str, Members] = {ROOT: []}
    left_out = {}
    for population in map(gating.strategy.__getitem__, gating.strategy.gating_order):
        gate, own = gates.get(population.path), None
        if gate is None or not members.keys() >= {population.parent, *gate.operands}:
            pass
        elif not isinstance(shape := gate.shape, Boolean):
            plain = len(gate.axes) <= 2 and not any(axis.ratio for axis in gate.axes)
            own = [(population.path, gate.inverted)] if plain else None
        elif shape.operator == "and" and not gate.inverted:
            above = members[population.parent]
            negated = [[m for m in members[path] if m not in above] for path in shape.complements]
            if all(len(each) == 1 for each in negated):
                own = [member for path in shape.operands for member in members[path]]
                own += [(path, not inverted) for ((path, inverted),) in negated]
        if own is None:
            left_out[population.path] = f"Cytobank cannot hold '{population.path}'; it is left out."
        else:
            members[population.path] = list(dict.fromkeys(members[population.parent] + own))
    del members[ROOT]
    return members, left_out


def _scale(scale: Transform) -> Transform:
    """The nearest scale that Cytobank has: linear, or arcsinh with a similar linear part."""
    if isinstance(scale, Linear):
        return Linear()
    if isinstance(scale, Symmetric):
        cofactor = float(scale.inverse(scale.zero + 1 / scale.rate)) / math.sinh(1)
    else:
        cofactor = float(scale.inverse(0)) / 10
    return Arcsinh.with_cofactor(float(f"{cofactor:.3g}"))


def _drawn(gate: Gate, sample: Sample) -> Drawn:
    axes = [standard_axis(axis, sample, _scale(axis.transform)) for axis in gate.axes]
    if len({axis.compensation for axis in axes} - {None}) > 1:
        raise InputError(f"{sample.title} has a gate on two matrices; Cytobank allows one.")
    extended = [axis.limits != UNLIMITED for axis in gate.axes]
    return Drawn(convert_gate(gate, axes, sample), axes, extended)


def _spans(gates: dict[str, Gate], drawn: dict[str, Drawn], sample: Sample) -> Spans:
    """Scales that hold all of a sample's events, and the axes that its gates were drawn on."""
    pairs = (zip(gates[path].axes, drawn[path].axes, strict=True) for path in gates)
    spans: Spans = {}
    for old, new in dict.fromkeys(pair for each in pairs for pair in each):
        plain = replace(new, transform=Linear())
        ends = old.transform.inverse([each for each in old.limits if math.isfinite(each)])
        ends = ends * gain_of(new, sample) / gain_of(old, sample)
        span = span_of(np.append(read_positions(sample, [plain], finite=False)[plain], ends))
        _widen(spans, {(new.channel, new.transform): span})
    return spans


def _widen(spans: Spans, more: Spans) -> None:
    for key, (low, high) in more.items():
        first, last = spans.get(key, (low, high))
        spans[key] = min(first, low), max(last, high)


def _closed(drawn: Drawn, spans: Spans) -> Rectangle | Polygon | Ellipse:
    """The shape with its open or extended edges moved to just past the ends of the scales."""
    ends = [past_the_ends(a.transform, spans[a.channel, a.transform]) for a in drawn.axes]
    starts, stops = np.transpose(ends)
    if isinstance(shape := drawn.shape, Polygon):
        corners: Floats = np.array(shape.vertices)
        return Polygon.through(np.where(drawn.extended, corners.clip(starts, stops), corners))
    if not isinstance(shape, Rectangle):
        return shape
    low, high, room = np.array(shape.low), np.array(shape.high), (stops - starts) / 100
    # The other edge may itself lie past the scale.
    low = np.where(np.isinf(low), np.minimum(starts, high - room), low)
    return Rectangle.between([low, np.where(np.isinf(high), np.maximum(stops, low + room), high)])


def _compensation_id(axes: Sequence[Axis], matrices: dict[Spillover, int]) -> int:
    """A matrix that is not the file's own gets the next number in `matrices`."""
    compensation = next((axis.compensation for axis in axes if axis.compensation), None)
    if isinstance(compensation, Spillover):
        return matrices.setdefault(compensation, len(matrices) + 1)
    return _FILES_OWN_MATRIX if compensation else _UNCOMPENSATED


def _document(
    strategy: Strategy,
    members: dict[str, Members],
    samples: dict[str, tuple[dict[str, Drawn], Spans]],
) -> Document:
    document = Document()
    files = {file: drawn for file, (drawn, _) in samples.items()}
    spans: Spans = {}
    for _, own_spans in samples.values():
        _widen(spans, own_spans)
    matrices: dict[Spillover, int] = {}
    ids: dict[str, tuple[int, str]] = {}
    serial = 0
    paths = (p for p in strategy.by_path if any(p in drawn for drawn in files.values()))
    for number, path in enumerate(paths, 1):
        name = strategy.short_names[path]
        versions = {file: drawn[path] for file, drawn in files.items() if path in drawn}
        usual = next(iter(versions.values()))
        tailored = any(version != usual for version in versions.values())
        for file, version in {"": usual, **(versions if tailored else {})}.items():
            shape, axes = _closed(version, spans), version.axes
            serial += 1
            encoded = (
                base64.b64encode(name.encode(errors="replace"), b"_-").decode().replace("=", ".")
            )
            identifier = document.new_id(f"Gate_{serial}_{encoded}")
            ids.setdefault(path, (number, identifier))
            kind = "range" if len(axes) == 1 else shape.kind
            fields = {
                "name": name,
                "id": serial,
                "gate_id": number,
                "type": f"{kind.title()}Gate",
                "version": -1,
                "compensation_id": _compensation_id(axes, matrices),
                "fcs_file_id": None,
                "tailored": str(tailored).lower(),
                "tailored_per_population": "false",
                "tailored_per_population_gateset_id": None,
                "fcs_file_filename": file or None,
                "definition": json.dumps(_definition(kind, shape, axes, spans)),
            }
            document.add_gate(shape, axes, Heading(identifier, None, "cytobank", fields))
    written = {path: own for path, own in members.items() if all(p in ids for p, _ in own)}
    for number, (path, own) in enumerate(written.items(), 1):
        gates, negated = (
            [ids[p][0] for p, inverted in own if inverted == i] for i in (False, True)
        )
        definition = json.dumps({"gates": gates, "negGates": negated, "tailoredPerPopulation": {}})
        fields = {"name": strategy[path].name, "gate_set_id": number, "definition": definition}
        references = [(ids[each][1], inverted) for each, inverted in own]
        heading = Heading(f"GateSet_{number}", None, "cytobank", fields)
        document.add_boolean("and", references, heading)
    for matrix, number in matrices.items():
        fields = {
            "cytobank_compensation_id": number,
            "cytobank_compensation_name": f"Gatewright {number}",
        }
        document.describe_matrix(matrix, "cytobank", fields)
    add_custom(document.root, "cytobank", {"cytobank_gating_version": "2.0"})
    document.root.insert(0, document.root[-1])
    return document


def _definition(
    kind: str, shape: Rectangle | Polygon | Ellipse, axes: Sequence[Axis], spans: Spans
) -> dict[str, object]:
    scales = [scale_definition(a.transform, spans[a.channel, a.transform]) for a in axes]
    vertices = shape.outline(0, 0).tolist()
    (left, bottom), (right, top) = vertices[0], vertices[2]
    geometry = {
        "range": {"x1": left, "x2": right, "y": 0.5},
        "rectangle": {"x1": left, "y1": bottom, "x2": right, "y2": top},
        "polygon": {"vertices": vertices},
    }
    return {
        "scale": scales[0] if kind == "range" else dict(zip("xy", scales, strict=True)),
        "positive": False,
        "negative": False,
        "label": vertices[0],
        kind: geometry[kind],
    }
