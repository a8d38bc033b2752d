"""Exporting standard Gating-ML, which has no gates per sample: so a file for each."""

from pathlib import Path

from pydantic import TypeAdapter

from gatewright.data.errors import InputError
from gatewright.data.matching import Identity
from gatewright.data.progress import Progress
from gatewright.data.sample import Sample
from gatewright.formats.gate_conversion import convert_gate
from gatewright.formats.gatingml.document import Document, Heading, add_custom, standard_axis
from gatewright.formats.isac import write_xml
from gatewright.formats.output import Output
from gatewright.gates.gate import Boolean
from gatewright.gates.gating import Gating

_IDENTITY = TypeAdapter(Identity)


def export_gatingml(gating: Gating, output: Output, progress: Progress) -> dict[str, str]:
    """Write `path/<sample>.xml`, or a lone sample's gates to a `path` that ends in `.xml`."""
    path = output.path
    if path.suffix.lower() != ".xml":
        files = output.sample_files(gating.samples, ".xml")
    elif len(gating.samples) == 1:
        files = dict.fromkeys(gating.samples, output.file())
    else:
        raise InputError(f"Gating-ML holds one sample's gates. Give a folder, not {path.name}.")
    return gating.process(
        lambda s: write_gatingml(gating, s, files[s.name]), "Exporting", progress
    )[1]


def write_gatingml(gating: Gating, sample: Sample, path: Path) -> None:
    document, gated = Document(), gating.samples[sample.name]
    gates, strategy = gated.gates, gating.strategy.as_gated_by(gated.plain_gates)
    ids = {each.path: document.new_id(each.name) for each in strategy if each.path in gates}
    for population in (strategy[each] for each in strategy.gating_order if each in gates):
        gate, own = gates[population.path].gate, ids[population.path]
        parent = ids.get(population.parent)
        # The standard cannot invert a gate, so the population is the complement of another.
        name = f"inside {population.name}" if gate.inverted else population.name
        identifier = document.new_id(name) if gate.inverted else own
        markers = {f"marker{n}": axis.marker for n, axis in enumerate(gate.axes, 1) if axis.marker}
        heading = Heading(identifier, parent, "gatewright", {"name": name, **markers})
        if isinstance(shape := gate.shape, Boolean):
            members = [(ids[each], each in shape.complements) for each in gate.operands]
            document.add_boolean(shape.operator, members, heading)
        else:
            axes = [standard_axis(axis, sample) for axis in gate.axes]
            document.add_gate(convert_gate(gate, axes, sample, keep_ellipse=True), axes, heading)
        if gate.inverted:
            heading = Heading(own, parent, "gatewright", {"name": population.name})
            document.add_boolean("and", [(identifier, True)], heading)
    # So that a folder of these files can be matched to its samples again.
    made_for = Identity(sample.path.name if sample.path else "", (sample.name,), sample.acquisition)
    add_custom(document.root, "gatewright", {"sample": _IDENTITY.dump_json(made_for).decode()})
    document.root.insert(0, document.root[-1])
    write_xml(document.root, path)
