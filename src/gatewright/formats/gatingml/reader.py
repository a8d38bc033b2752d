"""Reading Gating-ML: the standard's one tree, or Floreada's and Cytobank's trees per file."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter

from gatewright.data.errors import InputError
from gatewright.data.matching import Identity
from gatewright.formats.gatingml.elements import Definition, custom_text, read_definitions
from gatewright.formats.xml import Element, children
from gatewright.gates.gate import Boolean, Gate
from gatewright.gates.gate_set import GateSet, ListedSample
from gatewright.gates.gate_tree import GateTree
from gatewright.gates.gated_sample import PlacedGate
from gatewright.gates.strategy import MAX_DEPTH, MAX_POPULATIONS, ROOT, Population, child_path

_FLOREADA = "{https://floreada.io/gatingml}"


class _Node(NamedTuple):
    """A population, with its parent and any operands given by key."""

    key: str
    name: str
    parent: str
    gate: Gate | str


def read_gatingml(root: Element, path: Path) -> GateSet:
    definitions = read_definitions(root)
    if not definitions:
        raise InputError("It defines no gates.")
    if (workspace := next(root.iter(f"{_FLOREADA}workspace"), None)) is not None:
        return _floreada(workspace, definitions, path)
    if any(custom_text(each.element, "gate_set_id") for each in definitions.values()):
        return _cytobank(definitions, path)
    nodes = (_Node(key, each.name, each.parent, each.gate) for key, each in definitions.items())
    return GateSet(path, template=_tree(nodes), made_for=_made_for(root))


def _made_for(root: Element) -> Identity | None:
    """The sample that we exported the file for, if we did."""
    if not (text := root.findtext("{*}custom_info/gatewright/sample")):
        return None
    try:
        return TypeAdapter(Identity).validate_json(text)
    except ValueError:
        raise InputError("Its note of the sample that it was made for is damaged.") from None


def _tree(nodes: Iterable[_Node]) -> GateTree:
    by_key = {node.key: node for node in nodes}
    paths = {"": ROOT}

    def path_of(key: str, depth: int = 0) -> str:
        if key not in paths:
            if key not in by_key:
                raise InputError(f"The gate '{key}' is referred to, but not defined.")
            if depth > MAX_DEPTH:
                raise InputError(f"The parents of '{key}' form a cycle or nest too deep.")
            paths[key] = child_path(path_of(by_key[key].parent, depth + 1), by_key[key].name)
        return paths[key]

    entries: list[tuple[Population, PlacedGate | str]] = []
    for _, name, parent, gate in by_key.values():
        if isinstance(gate, Gate) and isinstance(shape := gate.shape, Boolean):
            operands, complements = (
                tuple(map(path_of, k)) for k in (shape.operands, shape.complements)
            )
            gate = replace(gate, shape=Boolean(shape.operator, operands, complements))
        place = Population(name, path_of(parent))
        entries.append((place, PlacedGate(gate) if isinstance(gate, Gate) else gate))
    return GateTree.of(entries)


def _floreada(workspace: Element, definitions: Mapping[str, Definition], path: Path) -> GateSet:
    def nodes(element: Element, parent: str = "") -> Iterator[_Node]:
        for each in children(element, "gate", "pipegate"):
            key = each.get("id", "")
            gate = definitions[key].gate if key in definitions else "It has no standard gate."
            yield _Node(key, each.get("name") or key, parent, gate)
            yield from nodes(each, key)

    files = children(workspace, "fcsfile")
    listed = tuple(
        ListedSample(file.get("name", ""), partial(_tree, list(nodes(file)))) for file in files
    )
    groups = [tree for g in children(workspace, "pipegroup") if (tree := _tree(nodes(g))).gates]
    return GateSet(path, listed, groups[0] if len(groups) == 1 else None)


def _cytobank(definitions: Mapping[str, Definition], path: Path) -> GateSet:
    """Gates are flat, and a population is the set of its own and its ancestors' gates."""
    sets = {k: d for k, d in definitions.items() if custom_text(d.element, "gate_set_id")}
    tailored: dict[tuple[str, int, str, str], Gate | str] = {}
    unclear: dict[str, str] = {}
    for each in definitions.values():
        fields = ("gate_id", "fcs_file_filename", "tailored_per_population_gateset_id")
        number, file, population = (custom_text(each.element, field) for field in fields)
        if custom_text(each.element, "fcs_file_id") and not file:
            unclear[number] = "It is tailored to a file that the export does not name."
        elif number and (file or population):
            first = tailored.setdefault((number, each.part, file, population), each.gate)
            if first != each.gate:
                unclear[number] = f"It is tailored in two ways to {file or 'one population'}."
    members = {key: _members(each, definitions) for key, each in sets.items()}
    if len(sets) > MAX_POPULATIONS:
        raise InputError(f"It has more than {MAX_POPULATIONS:,} populations.")
    by_members = {frozenset(own): key for key, own in members.items() if own}

    def nodes(file: str) -> Iterator[_Node]:
        for key, own in members.items():
            within = (other for other in by_members if other < frozenset(own))
            above = max(within, key=len, default=frozenset())
            parent, steps = by_members.get(above, ""), [m for m in own if m not in above]
            if not steps:
                yield _Node(key, sets[key].name, parent, "It is no intersection of gates.")
            for step, (member, inverted) in enumerate(steps, 1):
                source = definitions[member]
                stem = (custom_text(source.element, "gate_id"), source.part)
                own_ids = [custom_text(sets[key].element, f) for f in ("gate_set_id", "id")]
                versions = ((*stem, f, p) for p in (*own_ids, "") for f in (file, "") if f or p)
                gate = next((tailored[v] for v in versions if v in tailored), source.gate)
                gate = unclear.get(stem[0], gate)
                if isinstance(gate, Gate):
                    gate = replace(gate, inverted=gate.inverted != inverted)
                last = step == len(steps)  # Gates with no population of their own get one.
                node = key if last else f"{parent} {member} {inverted}"
                yield _Node(node, sets[key].name if last else source.name, parent, gate)
                parent = node

    files = dict.fromkeys(file for _, _, file, _ in tailored if file)
    listed = tuple(ListedSample(file, partial(_tree, list(nodes(file)))) for file in files)
    return GateSet(path, listed, _tree(nodes("")), template_is_own=True)


def _members(
    population: Definition, definitions: Mapping[str, Definition]
) -> list[tuple[str, bool]]:
    shape = population.gate.shape if isinstance(population.gate, Gate) else None
    if not isinstance(shape, Boolean) or shape.operator != "and":
        return []
    if unknown := {*shape.operands, *shape.complements} - definitions.keys():
        raise InputError(f"The gate '{min(unknown)}' is referred to, but not defined.")
    members = [
        *((key, False) for key in shape.operands),
        *((key, True) for key in shape.complements),
    ]
    return list(dict.fromkeys(members))
