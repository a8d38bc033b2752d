"""Changing the tree: drawing, renaming, moving and deleting populations."""

import itertools
import unicodedata
from collections.abc import Container, Mapping
from dataclasses import replace

from gatewright.data.axis import Axis
from gatewright.data.errors import InputError
from gatewright.data.progress import Progress, silent
from gatewright.gates.gate import Gate
from gatewright.gates.gated_sample import GatedSample, PlacedGate
from gatewright.gates.gating import Gating
from gatewright.gates.shapes import Quadrant, Shape
from gatewright.gates.strategy import ROOT, Population, Strategy, child_path
from gatewright.runs.edits import Done, drawn_in_review, edited, on_plot, recounted, with_plots
from gatewright.runs.history import reviewed_gates

MAX_NAME = 200


def drawn_here(gating: Gating, trained: Strategy | None) -> set[str]:
    """The populations that no model or gate file has."""
    own = drawn_in_review(gating.history) - (trained.by_path.keys() if trained else set())
    for gated in gating.samples.values():
        theirs = ((p, gated.gates[p].unreviewed) for p in own & gated.gates.keys())
        own -= {path for path, placed in theirs if placed and placed.origin != "predicted"}
    own -= {*dict(gating.provenance.moved).values(), *gating.provenance.replotted}
    # Deleting a population that another's was moved under would delete that one too.
    return own - gating.strategy.needed_by(gating.strategy.by_path.keys() - own)


def draw(
    gating: Gating, sample: str, parent: str, name: str, shape: Shape, axes: tuple[Axis, ...]
) -> Done:
    """Add a population, with a gate on one sample. A `Quadrant` adds all four quadrants."""
    if parent not in gating.gated(sample).counts:
        raise InputError(f"{sample} has no gate for '{parent}'.")
    shapes: dict[str, Shape] = {}
    if isinstance(shape, Quadrant):
        for above in itertools.product((False, True), repeat=2):
            signs = (a.label + "-+"[side] for a, side in zip(axes, above, strict=True))
            plain = " ".join(signs)
            choices = (plain, *(f"{plain} ({n})" for n in range(2, len(gating.strategy) + 2)))
            free = next(
                each for each in choices if child_path(parent, each) not in gating.strategy.by_path
            )
            shapes[free] = replace(shape, above=(above[0], above[1]))
    gates = {checked_name(n): Gate(s, axes) for n, s in (shapes or {name: shape}).items()}
    added = [Population.gated_by(gate, each, parent) for each, gate in gates.items()]
    wider = replace(gating, strategy=Strategy([*gating.strategy, *added]))
    plot = on_plot(wider, sample, added[0].path)
    plot |= {each.path: edited(None, gates[each.name]) for each in added}
    return with_plots(wider, {sample: plot}), f"Drew {', '.join(gates)} on {sample}"


def rename(gating: Gating, path: str, name: str) -> tuple[Gating, str, dict[str, str]]:
    """Rename a population, which changes the paths of all below it. Returns as `move` does."""
    old, name = gating.strategy[path], checked_name(name)
    strategy, paths = _replace_population(gating.strategy, old, replace(old, name=name))
    renamed = _with_new_paths(gating, strategy, paths)
    return renamed, f"Renamed {old.name} to {name}", {a: b for a, b in paths.items() if a != b}


def move(
    gating: Gating, path: str, parent: str, progress: Progress = silent
) -> tuple[Gating, str, dict[str, str]]:
    """Give a population another parent. Its branch keeps its shapes, and is counted again.

    Returns the gating, what was done in words, and the branch's new paths by its former ones.
    """
    old, parent = gating.strategy[path], parent and gating.strategy[parent].path
    branch = gating.strategy.with_dependents({old.path: ""})
    if parent in branch:
        raise InputError(
            f"'{old.name}' cannot go under itself, or a population that depends on it."
        )
    title = gating.strategy[parent].name if parent else "all events"
    if parent == old.parent:
        raise InputError(f"'{old.name}' is under {title} already.")
    if child_path(parent, old.name) in gating.strategy.by_path:
        raise InputError(f"There is a '{old.name}' under {title} already.")
    strategy, paths = _replace_population(gating.strategy, old, replace(old, parent=parent))
    moved = _with_new_paths(gating, strategy, paths)
    branch_now, gates = {paths[each] for each in branch}, {}
    bare = {name: without_gates(gated, branch_now) for name, gated in moved.samples.items()}
    for name, gated in moved.samples.items():
        if parent in gated.counts and paths[old.path] in gated.gates:
            # A stored count was of the former parent's events.
            gates[name] = {
                p: replace(each, stored_count=None) if p in branch_now else each
                for p, each in gated.gates.items()
            }
        elif any(gated.gates[each].reviewed for each in branch_now & gated.gates.keys()):
            raise InputError(f"{name} has no gate for '{title}', and would lose reviewed gates.")
        elif parent in gated.skipped:
            lost = strategy.with_dependents({parent: gated.skipped[parent]})
            bare[name] = replace(bare[name], skipped={**lost, **gated.skipped})
    counted = recounted(replace(moved, samples=bare), gates, progress)
    return counted, f"Moved {old.name} under {title}", {a: b for a, b in paths.items() if a != b}


def _replace_population(
    strategy: Strategy, old: Population, new: Population
) -> tuple[Strategy, dict[str, str]]:
    """The tree with a population under another name or parent, and each former path's new one."""
    paths = {ROOT: ROOT}
    for each in strategy:
        paths[each.path] = new.path if each is old else child_path(paths[each.parent], each.name)
    populations = (
        replace(
            new if each is old else replace(each, parent=paths[each.parent]),
            operands=tuple(paths[operand] for operand in each.operands),
        )
        for each in strategy
    )
    return Strategy(populations), paths


def without_gates(gated: GatedSample, paths: set[str]) -> GatedSample:
    if not paths & gated.gates.keys():
        return gated
    gates = {path: placed for path, placed in gated.gates.items() if path not in paths}
    return replace(gated, gates=gates, counts={p: gated.counts[p] for p in (ROOT, *gates)})


def delete(gating: Gating, path: str) -> Done:
    """Remove a population from every sample, with all that depend on it."""
    old = gating.strategy[path]
    lost = gating.strategy.with_dependents({old.path: ""})
    strategy = Strategy(each for each in gating.strategy if each.path not in lost)
    paths = {ROOT: ROOT} | {each.path: each.path for each in strategy}
    return _with_new_paths(gating, strategy, paths), f"Deleted {old.name}"


def refuse_hidden_edits(gating: Gating, paths: Container[str]) -> None:
    """A removed sample's reviewed gates cannot follow a change to these populations."""
    for name, kept in reviewed_gates(gating.history).items():
        if name not in gating.samples and any(path in paths for path in kept):
            raise InputError(f"{name} has reviewed gates here. Bring it back into the run first.")


def _with_new_paths(gating: Gating, strategy: Strategy, paths: Mapping[str, str]) -> Gating:
    refuse_hidden_edits(gating, {p for p in gating.strategy.by_path if paths.get(p) != p})

    samples = {
        name: replace(
            gated,
            gates={
                paths[p]: with_operands_at(g, paths) for p, g in gated.gates.items() if p in paths
            },
            counts={paths[p]: count for p, count in gated.counts.items() if p in paths},
            skipped={
                paths.get(p, p): why
                for p, why in gated.skipped.items()
                if p in paths or p not in gating.strategy.by_path
            },
        )
        for name, gated in gating.samples.items()
    }
    changed = {n: gated for n, gated in samples.items() if gated != gating.samples[n]}
    return replace(gating, strategy=strategy, samples={**gating.samples, **changed})


def with_operands_at(placed: PlacedGate, paths: Mapping[str, str]) -> PlacedGate:
    if not placed.gate.operands:
        return placed
    original = placed.original and with_operands_at(placed.original, paths)
    return replace(placed, gate=placed.gate.with_operands_at(paths), original=original)


def checked_name(typed: str, kind: str = "population") -> str:
    name = " ".join(typed.split())
    if not 0 < len(name) <= MAX_NAME:
        raise InputError(f"A {kind} needs a name, of at most {MAX_NAME} characters.")
    # XML cannot hold control characters, and a final backslash would escape a path's next slash.
    if any(unicodedata.category(c) in ("Cc", "Cs", "Cn") for c in name) or name.endswith("\\"):
        raise InputError("A name cannot hold control characters, or end in a backslash.")
    return name
