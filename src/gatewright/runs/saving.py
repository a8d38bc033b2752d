"""Saving and opening runs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from gatewright.data.errors import InputError
from gatewright.formats.samples import FilePath
from gatewright.gates.gate_set import GateSet, ListedSample
from gatewright.gates.gate_tree import GateTree
from gatewright.gates.gating import GatedSample, Gating, PlacedGate
from gatewright.gates.results import Table
from gatewright.gates.strategy import ROOT
from gatewright.runs.history import reviewed_gates
from gatewright.runs.run_document import Recipe, Run, RunWriter
from gatewright.runs.run_folder import RunFolder


@dataclass(frozen=True, eq=False, repr=False)
class Prediction(Gating):
    """A gating that can put its model into a run's folder, for review to learn on from."""

    recipe_in: Callable[[RunFolder], Recipe] = field(kw_only=True)


def check_run_folder(folder: FilePath, *, keeps_edits: bool = True) -> None:
    """Refuse a folder that a run cannot be saved in. Call this before the work, not after.

    Parameters
    ----------
    keeps_edits
        False for work whose other results would not show gates that were reviewed there.
    """
    place = RunFolder(folder)
    place.claim()
    earlier = None if keeps_edits else place.earlier()
    if earlier and reviewed_gates(earlier.gating.history, earlier.gating.cohort):
        raise InputError(f"{folder} holds gates that were reviewed. Write to another folder.")


def save_run(gating: Gating, folder: FilePath) -> None:
    """Write a gating to a folder, in place of any run there. Gates reviewed in that run stay."""
    place = RunFolder(folder)
    with place.locked():
        earlier = place.earlier(gating.cohort)
        if isinstance(gating, Prediction):
            place.protect(gating)
            recipe = gating.recipe_in(place)
        else:
            same = earlier and earlier.gating.samples == gating.samples
            recipe = earlier.recipe if earlier and same else Recipe()
        place.replace(Run(gating, recipe), earlier)


def load_run(folder: FilePath) -> Gating:
    """Open a saved run. Its sample files are read only when events are asked for."""
    return RunFolder(folder).read().gating


def keep_results(folder: FilePath, results: Mapping[str, Table]) -> None:
    """Add results to a saved run, for its report, in place of any with the same titles."""
    place = RunFolder(folder)
    with place.locked():
        run = place.read()
        gating = replace(run.gating, results={**run.gating.results, **results})
        RunWriter(place.path).write(replace(run, gating=gating), place.file)


def gating_to_gate_set(gating: Gating, source: Path) -> GateSet:
    """A gating's gates, to be matched to samples again."""

    def tree(gated: GatedSample) -> GateTree:
        # A copy is not under review, so that later corrections to its source can replace it.
        gates = {path: _as_given(placed) for path, placed in gated.gates.items()}
        return GateTree.within(gating.strategy, replace(gated, gates=gates))

    listed = []
    for name, gated in gating.samples.items():
        file = gating.cohort.file(name)
        location = str(file.path) if file else ""
        listed.append(ListedSample(location, partial(tree, gated), (name,), gated.counts[ROOT]))
    workspace = gating.provenance.get("workspace")
    return GateSet(
        source,
        tuple(listed),
        GateSet.shared_tree(listed),
        workspace=Path(workspace) if workspace else None,
    )


def _as_given(placed: PlacedGate) -> PlacedGate:
    return replace(placed, origin="drawn", original=None) if placed.reviewed else placed
