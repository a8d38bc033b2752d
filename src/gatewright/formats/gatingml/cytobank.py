"""Exporting Cytobank's dialect: flat gates tailored per file, and populations as sets of them."""

import base64
import json
import math
from collections.abc import Sequence

import numpy as np

from gatewright.data.axis import Axis
from gatewright.data.errors import InputError
from gatewright.data.progress import Progress
from gatewright.data.sample import Sample
from gatewright.data.transforms import Arcsinh, Linear, Symmetric, Transform
from gatewright.formats.gate_conversion import convert_gate
from gatewright.formats.gatingml.document import Document, Heading, add_custom, standard_axis
from gatewright.formats.isac import write_xml
from gatewright.formats.output import Output
from gatewright.gates.gate import Boolean
from gatewright.gates.gating import Gating
from gatewright.gates.shapes import Ellipse, Polygon, Rectangle
from gatewright.gates.strategy import ROOT, Strategy

Drawn = tuple[Rectangle | Polygon | Ellipse, list[Axis]]
Members = list[tuple[str, bool]]
_OPEN_END = 1e9


def export_cytobank(gating: Gating, output: Output, progress: Progress) -> dict[str, str]:
    """Write one file for the experiment. Returns what Cytobank cannot hold, and failed samples."""
    path = output.file()
    members, left_out = _gate_sets(gating)
    drawable = [p for p in gating.strategy if p.path in members and p.axes]

    def draw(sample: Sample) -> tuple[str, dict[str, Drawn]]:
        drawn = {}
        for population in drawable:
            gate = gating.gate(sample.name, population.path)
            axes = [standard_axis(axis, sample, _scale(axis.transform)) for axis in gate.axes]
            drawn[population.path] = _closed(convert_gate(gate, axes, sample), axes), axes
        return sample.title, drawn

    results, failures = gating.process(draw, "Exporting", progress)
    if len({title for title, _ in results.values()}) < len(results):
        raise InputError("Cytobank tells samples apart by file name, and two have the same one.")
    if results:
        write_xml(_document(gating.strategy, members, dict(results.values())).root, path)
    return failures | left_out


def _gate_sets(gating: Gating) -> tuple[dict[str, Members], dict[str, str]]:
    """The gates that each population is the intersection of, and why any is not."""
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
    """Cytobank's nearest: linear, or arcsinh with about the same linear stretch."""
    if isinstance(scale, Linear):
        return Linear()
    if isinstance(scale, Symmetric):
        cofactor = float(scale.inverse(scale.zero + 1 / scale.rate)) / math.sinh(1)
    else:
        cofactor = float(scale.inverse(0)) / 10
    return Arcsinh.with_cofactor(float(f"{cofactor:.3g}"))


def _closed(
    shape: Rectangle | Polygon | Ellipse, axes: Sequence[Axis]
) -> Rectangle | Polygon | Ellipse:
    if not isinstance(shape, Rectangle):
        return shape
    ends = np.transpose([axis.transform.forward([-_OPEN_END, _OPEN_END]) for axis in axes])
    return Rectangle.between(np.clip([shape.low, shape.high], *ends))


def _document(
    strategy: Strategy, members: dict[str, Members], files: dict[str, dict[str, Drawn]]
) -> Document:
    document = Document()
    ids: dict[str, tuple[int, str]] = {}
    serial = 0
    for number, (path, usual) in enumerate(next(iter(files.values())).items(), 1):
        name = strategy.short_names[path]
        versions = {file: drawn[path] for file, drawn in files.items()}
        tailored = any(version != usual for version in versions.values())
        for file, (shape, axes) in {"": usual, **(versions if tailored else {})}.items():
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
                "compensation_id": -2 if any(axis.compensation for axis in axes) else 0,
                "fcs_file_id": None,
                "tailored": str(tailored).lower(),
                "tailored_per_population": "false",
                "tailored_per_population_gateset_id": None,
                "fcs_file_filename": file or None,
                "definition": json.dumps(_definition(kind, shape, axes)),
            }
            document.add_gate(shape, axes, Heading(identifier, None, "cytobank", fields))
    for number, (path, own) in enumerate(members.items(), 1):
        gates, negated = (
            [ids[p][0] for p, inverted in own if inverted == i] for i in (False, True)
        )
        definition = json.dumps({"gates": gates, "negGates": negated, "tailoredPerPopulation": {}})
        fields = {"name": strategy[path].name, "gate_set_id": number, "definition": definition}
        references = [(ids[each][1], inverted) for each, inverted in own]
        heading = Heading(f"GateSet_{number}", None, "cytobank", fields)
        document.add_boolean("and", references, heading)
    add_custom(document.root, "cytobank", {"cytobank_gating_version": "2.0"})
    document.root.insert(0, document.root[-1])
    return document


def _definition(
    kind: str, shape: Rectangle | Polygon | Ellipse, axes: Sequence[Axis]
) -> dict[str, object]:
    scales = {
        side: {"flag": 4, "argument": f"{axis.transform.cofactor:g}"}
        if isinstance(axis.transform, Arcsinh)
        else {"flag": 1, "argument": "1"}
        for side, axis in zip("xy", axes, strict=False)
    }
    vertices = shape.outline(0, 0).tolist()
    (left, bottom), (right, top) = vertices[0], vertices[2]
    geometry = {
        "range": {"x1": left, "x2": right, "y": 0.5},
        "rectangle": {"x1": left, "y1": bottom, "x2": right, "y2": top},
        "polygon": {"vertices": vertices},
    }
    return {
        "scale": scales,
        "positive": False,
        "negative": False,
        "label": vertices[0],
        kind: geometry[kind],
    }
