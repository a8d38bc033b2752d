"""Laying the targets' steps out as one tree, in which no event is in two targets."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from gatewright.gates.gate import Boolean, Gate
from gatewright.gates.gated_sample import PlacedGate
from gatewright.gates.strategy import Population, child_path
from gatewright.search.evidence import Evidence
from gatewright.search.planning import may_overlap
from gatewright.search.problem import Pool, SearchStep

Entries = list[tuple[Population, PlacedGate]]


@dataclass(frozen=True, eq=False)
class Layout:
    """The targets, purest first. An event that passes the gates of several goes to the purest.

    `rivals` lists, for each target, the purer ones whose gates may overlap its own.
    """

    targets: list[Evidence]
    rivals: dict[str, list[str]]

    def below(
        self, top: str, drawn: Collection[str], sample: str | None = None
    ) -> tuple[Entries, dict[str, list[str]]]:
        """Return the populations under `top`, and for each target the paths of its steps.

        Paths in `drawn` are avoided, since an export would replace those populations. Gates that
        follow a `sample`'s shift keep the average sample's as their `original`.
        """
        entries: Entries = []
        shared: dict[tuple[str, SearchStep], str] = {}
        step_paths: dict[str, list[str]] = {}

        def add(name: str, parent: str, gate: Gate, average: Gate | None = None) -> str:
            if child_path(parent, name) in drawn:
                name += " (found)"
            original = PlacedGate(average, "found") if average and average != gate else None
            placed = PlacedGate(gate, "found", original=original)
            entries.append((Population.gated_by(gate, name, parent), placed))
            return entries[-1][0].path

        for target in self.targets:
            parent, rivals = top, self.rivals[target.name]
            step_paths[target.name] = []
            own = target.axes if sample is None else target.survey.axes[sample]
            shapes = zip(target.steps, target.polygons_for(sample), target.polygons, strict=True)
            for number, (step, *polygons) in enumerate(shapes, 1):
                axes = tuple(own[marker] for marker in step.pair)
                gates = [Gate(polygon, axes) for polygon in polygons]
                if number <= len(target.shared):
                    if (parent, step) not in shared:
                        shared[parent, step] = add(f"Shared {len(shared) + 1}", parent, *gates)
                    parent = shared[parent, step]
                else:
                    is_final = number == len(target.steps) and not rivals
                    parent = add(
                        target.name if is_final else f"{target.name} step {number}", parent, *gates
                    )
                step_paths[target.name].append(parent)
            if rivals:  # An OR and then a NOT, since FlowJo and sorters have no mixed Booleans.
                taken = tuple(step_paths[name][-1] for name in rivals)
                if len(taken) > 1:
                    taken = (
                        add(f"{target.name} taken by others", parent, Gate(Boolean("or", taken))),
                    )
                add(target.name, parent, Gate(Boolean("and", complements=taken)))
        return entries, step_paths


def lay_out(pool: Pool, found: dict[int, Evidence]) -> Layout:
    if len(found) == 1:
        return Layout(list(found.values()), {each.name: [] for each in found.values()})
    targets: list[Evidence] = []
    rivals, taken = {}, np.zeros(len(pool.labels), dtype=bool)
    for target in sorted(found.values(), key=lambda each: -each.fitted.purity):
        rivals[target.name] = [
            each.name for each in targets if may_overlap(each.steps, target.steps)
        ]
        targets.append(replace(target, claimed=taken))
        taken = taken | pool.inside(target.steps)[-1]
    return Layout(targets, rivals)
