"""Opening whatever holds gates: a file, a run, or a gating in memory."""

import os
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, Union

from gatewright.data.cohort import Cohort
from gatewright.data.errors import InputError
from gatewright.data.event_labels import SAMPLE
from gatewright.data.matching import Identity
from gatewright.data.sample import Sample
from gatewright.formats.gate_files import read_gate_file
from gatewright.formats.samples import FilePath
from gatewright.gates.gate_set import GateSet, ListedSample
from gatewright.gates.gate_tree import GateTree
from gatewright.gates.gated_sample import GatedSample, PlacedGate
from gatewright.gates.gating import Gating
from gatewright.gates.labels import LabelTree
from gatewright.gates.strategy import ROOT
from gatewright.gates.typed_tree import Tree
from gatewright.runs.run import Run

if TYPE_CHECKING:
    import pandas as pd

Gates: TypeAlias = Union[FilePath, Tree, GateSet, LabelTree, Gating, "pd.DataFrame"]


def read_gates(gates: Gates) -> GateSet | LabelTree:
    """Open gates without applying them.

    Parameters
    ----------
    gates
        A FlowJo workspace, a Gating-ML file or a folder of them, a run, a `gating_structure.csv`
        or a DataFrame like it, a `Tree`, or a `Gating`.

    Returns
    -------
    GateSet or LabelTree
        A tree file gives a `LabelTree`, since it has no shapes. Either serves as `gates` elsewhere.

    Examples
    --------
    >>> _ = gw.export(gw.simulate_cohort(samples=2, events=500, folder="fcs"), "wsp", "study.wsp")
    >>> gw.read_gates("study.wsp")
    <GateSet from study.wsp: 2 samples>
    """
    if isinstance(gates, GateSet | LabelTree):
        return gates
    if isinstance(gates, Gating):
        return _gate_set(gates, gates.provenance.gates or Path("the gating"))
    if isinstance(gates, Tree):
        return gates.gate_set()
    if hasattr(gates, "columns"):
        from gatewright.formats.tables.tree_file import read_tree_file

        return read_tree_file(gates)
    if not isinstance(gates, str | os.PathLike):
        raise InputError(
            f"This {type(gates).__name__} cannot serve as gates. Give the path of a workspace, "
            "Gating-ML file or run, a Gating, or a `gw.Tree`."
        )
    if not Path(gates).exists():
        raise InputError(f"There is no file or folder {gates}. Check the path.")
    run = Run(gates)
    return (
        _gate_set(run.study.gating, run.path)
        if run.folder.exists()
        else read_gate_file(Path(gates))
    )


def read_gates_for(gates: Gates, cohort: Cohort) -> GateSet | LabelTree:
    """`read_gates`, told of the cohort so that two of its samples cannot match one entry."""
    source = read_gates(gates)
    # Keep a cohort that is already set: `cohort` may be only a part of it, such as a fold.
    if isinstance(source, LabelTree) or source.cohort is not None:
        return source
    return replace(source, cohort=cohort)


def _gate_set(gating: Gating, source: Path) -> GateSet:
    def tree(gated: GatedSample) -> GateTree:
        # Copied gates are not marked as reviewed, so later corrections to the source replace them.
        gates = {path: _as_drawn(placed) for path, placed in gated.gates.items()}
        return GateTree.within(gating.strategy, replace(gated, gates=gates))

    listed = []
    for name, gated in gating.samples.items():
        file = gating.cohort.file(name)
        location = str(file.path.absolute()) if file else ""
        acquisition = replace(gated.acquisition, events=gated.counts[ROOT])
        listed.append(
            ListedSample(location, partial(tree, gated), (name,), acquisition, counts=gated.counts)
        )
        if gating.provenance.method == "search" and (whole := _exported_from(gating.cohort, name)):
            listed.append(ListedSample.of(whole, tree(gated)))
    template = GateSet.shared_tree(listed)
    return GateSet(source, tuple(listed), template, workspace=gating.provenance.workspace)


def _exported_from(cohort: Cohort, name: str) -> Identity | None:
    """For cells of an h5ad export, their whole sample. Gates that were found on them fit it too."""
    source = cohort.sources.get(name)
    if isinstance(source, Sample) or (source and source.path.suffix.lower() == ".h5ad"):
        with suppress(InputError, OSError, LookupError):
            if extract := (cells := cohort[name]).extract:
                from gatewright.formats.tables.export_record import read_record

                return read_record(extract.record).identity(cells.annotations[SAMPLE][0])
    return None


def _as_drawn(placed: PlacedGate) -> PlacedGate:
    return replace(placed, origin="drawn", original=None) if placed.reviewed else placed
