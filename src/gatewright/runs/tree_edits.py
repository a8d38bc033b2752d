"""Changing the tree: drawing, renaming and deleting populations."""

import itertools
import unicodedata
from collections.abc import Mapping
from dataclasses import replace

from gatewright.data.axis import Axis
from gatewright.data.errors import InputError
from gatewright.gates.gate import Boolean, Gate
from gatewright.gates.gating import Gating, PlacedGate
from gatewright.gates.shapes import Quadrant, Shape
from gatewright.gates.strategy import ROOT, Population, Strategy, child_path
from gatewright.runs.edits import Done, edited, on_plot, with_plots
from gatewright.runs.history import reviewed_gates

MAX_NAME = 200


def drawn_here(gating: Gating, trained: Strategy | None) -> set[str]:
    """The populations that can be renamed and deleted, since no model or gate file has them."""
    first = {c.path: c for step in reversed(gating.history) for c in reversed(step.changes)}
    own = {p for p, c in first.items() if not c.before and not (trained and p in trained.by_path)}
    for gated in gating.samples.values():
        theirs = ((p, gated.gates[p].unreviewed) for p in own & gated.gates.keys())
        own -= {path for path, placed in theirs if placed and placed.origin != "predicted"}
    return own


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
    gates = {_checked_name(n): Gate(s, axes) for n, s in (shapes or {name: shape}).items()}
    added = [Population.gated_by(gate, each, parent) for each, gate in gates.items()]
    wider = replace(gating, strategy=Strategy([*gating.strategy, *added]))
    plot = on_plot(wider, sample, added[0].path)
    plot |= {each.path: edited(None, gates[each.name]) for each in added}
    return with_plots(wider, {sample: plot}), f"Drew {', '.join(gates)} on {sample}"


def rename(gating: Gating, path: str, name: str) -> Done:
    """Rename a population, which changes the paths of all below it."""
    old, paths = gating.strategy[path], {ROOT: ROOT}
    for each in gating.strategy:
        paths[each.path] = child_path(
            paths[each.parent], _checked_name(name) if each is old else each.name
        )
    strategy = Strategy(
        Population(
            _checked_name(name) if each is old else each.name,
            paths[each.parent],
            each.axes,
            tuple(paths[operand] for operand in each.operands),
        )
        for each in gating.strategy
    )
    return _with_new_paths(gating, strategy, paths), f"Renamed {old.name} to {_checked_name(name)}"


def delete(gating: Gating, path: str) -> Done:
    """Remove a population from every sample, with all that depend on it."""
    old = gating.strategy[path]
    lost = gating.strategy.with_dependents({old.path: ""})
    strategy = Strategy(each for each in gating.strategy if each.path not in lost)
    paths = {ROOT: ROOT} | {each.path: each.path for each in strategy}
    return _with_new_paths(gating, strategy, paths), f"Deleted {old.name}"


def _with_new_paths(gating: Gating, strategy: Strategy, paths: Mapping[str, str]) -> Gating:
    for name, kept in reviewed_gates(gating.history).items():
        if name not in gating.samples and any(
            paths.get(p) != p for p in kept if p in gating.strategy.by_path
        ):
            raise InputError(f"{name} has reviewed gates here. Bring it back into the run first.")

    def moved(placed: PlacedGate) -> PlacedGate:
        if not isinstance(shape := placed.gate.shape, Boolean):
            return placed
        operands, complements = (
            tuple(paths[p] for p in ps) for ps in (shape.operands, shape.complements)
        )
        gate = replace(placed.gate, shape=Boolean(shape.operator, operands, complements))
        return replace(placed, gate=gate, original=placed.original and moved(placed.original))

    samples = {
        name: replace(
            gated,
            gates={paths[p]: moved(placed) for p, placed in gated.gates.items() if p in paths},
            counts={paths[p]: count for p, count in gated.counts.items() if p in paths},
        )
        for name, gated in gating.samples.items()
    }
    changed = {n: gated for n, gated in samples.items() if gated != gating.samples[n]}
    return replace(gating, strategy=strategy, samples={**gating.samples, **changed})


def _checked_name(typed: str) -> str:
    name = " ".join(typed.split())
    if not 0 < len(name) <= MAX_NAME:
        raise InputError(f"A population needs a name, of at most {MAX_NAME} characters.")
    # XML cannot hold control characters, and a final backslash would escape a path's next slash.
    if any(unicodedata.category(c) in ("Cc", "Cs", "Cn") for c in name) or name.endswith("\\"):
        raise InputError("A name cannot hold control characters, or end in a backslash.")
    return name
