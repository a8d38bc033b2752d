"""Simulated cohorts, in memory or as FCS files."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np

from gatewright.data.errors import InputError
from gatewright.data.progress import Progress, silent
from gatewright.data.sample import ArrayStore, Sample, SampleFile
from gatewright.data.threads import worker_pool
from gatewright.formats.fcs.writer import write_sample
from gatewright.formats.samples import FilePath, open_sample, read_cohort
from gatewright.gates.gate_tree import GateTree
from gatewright.gates.gated_sample import GatedSample, PlacedGate
from gatewright.gates.gating import Gating
from gatewright.gates.provenance import Provenance
from gatewright.gates.strategy import ROOT, Population, Strategy
from gatewright.simulate.flow import FLOW
from gatewright.simulate.mass import MASS

AssayKind = Literal["flow", "mass"]
_ASSAYS = {"flow": FLOW, "mass": MASS}
# The FCS keyword that marks a simulated file, which a later simulation may replace.
SIMULATED = {"$SRC": "Simulated by Gatewright"}


def simulate_cohort(
    kind: AssayKind = "flow",
    *,
    samples: int = 10,
    events: int = 50_000,
    seed: int = 0,
    wander: float = 0.0,
    folder: FilePath | None = None,
    progress: Progress = silent,
) -> Gating:
    """Simulate raw samples that differ as donors and runs do, each with its own true gates.

    Parameters
    ----------
    kind
        `"flow"` for mononuclear cells with 7 populations, or `"mass"` for whole blood with 9.
    samples
        The number of samples. They are called `flow01`, `flow02` and so on, after `kind`.
    events
        The number of events in each sample.
    seed
        The same seed gives the same samples and gates.
    wander
        How far populations move on their own, beside the drift that a sample's cells share: the
        log-normal sigma of their brightness. At 0.4 they often move by half. The gates follow them.
    folder
        Where to write the samples as FCS files. Without one they stay in memory.
    progress
        Called with a task's name, the steps done and the steps in all.

    Returns
    -------
    Gating
        The true gates, to pass as `gates` or `truth`. The samples are its `cohort`.

    Examples
    --------
    >>> truth = gw.simulate_cohort("mass", samples=2, events=500)
    >>> truth
    <Gating: 9 populations, 2 samples>
    >>> list(truth.cohort)
    ['mass01', 'mass02']
    """
    if kind not in _ASSAYS or samples < 1 or events < 1 or seed < 0:
        raise InputError("Simulate 'flow' or 'mass', with at least one sample and one event.")
    if not 0 <= wander <= 1:
        raise InputError(f"`wander` must be from 0 to 1, and is {wander}.")
    assay = _ASSAYS[kind]

    def acquire(number: int) -> tuple[Sample, GatedSample, Strategy]:
        name = f"{kind}{number + 1:0{max(len(str(samples)), 2)}d}"
        acquired = assay.acquire(np.random.default_rng([seed, number]), events, wander)
        values = acquired.events.astype(np.float32)
        sample = Sample(name, assay.channels, ArrayStore(list(values.T)), SIMULATED)
        sample = replace(sample, spillover=acquired.spillover)
        if folder is not None:
            sample = write_and_reopen(sample, Path(folder) / f"{name}.fcs")
        populations: dict[str, Population] = {}
        for each, parent in assay.parents.items():
            above = populations[parent].path if parent else ROOT
            populations[each] = Population.gated_by(acquired.gates[each], each, above)
        gates = {p.path: PlacedGate(acquired.gates[p.name]) for p in populations.values()}
        tree = GateTree(Strategy(populations.values()), gates)
        return sample, GatedSample.from_membership(gates, tree.membership(sample)), tree.strategy

    sources: dict[str, Sample | Path] = {}
    gated = {}
    with worker_pool() as pool:
        for sample, result, strategy in pool.map(acquire, range(samples)):  # noqa: B007
            sources[sample.name], gated[sample.name] = sample.path or sample, result
            progress("Simulating", len(gated), samples)
    return Gating(strategy, read_cohort(sources), gated, provenance=Provenance(simulated=kind))


def write_and_reopen(sample: Sample, path: Path) -> Sample:
    if path.exists() and not _is_simulated(path):
        raise InputError(f"{path} is not a simulated sample, and would be lost. Write elsewhere.")
    write_sample(path, sample)
    return open_sample(sample.name, SampleFile(path))


def _is_simulated(path: Path) -> bool:
    try:
        return SIMULATED.items() <= open_sample("", SampleFile(path)).keywords.items()
    except InputError:
        return False
