"""Learning from a run's corrections, and gating again whatever nobody has settled."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from gatewright.clean.stable_gate import is_stable
from gatewright.data.axis import Axis
from gatewright.data.channels import same_channel
from gatewright.data.compensation import Spillover
from gatewright.data.errors import InputError
from gatewright.data.progress import Progress
from gatewright.data.wording import counted
from gatewright.gates.gate_set import GateSet, ListedSample
from gatewright.gates.gate_tree import GateTree
from gatewright.gates.gating import GatedSample, Gating, PlacedGate
from gatewright.gates.provenance import Provenance
from gatewright.learn.matrices import Matrices
from gatewright.learn.model import Model
from gatewright.learn.predict import job_for
from gatewright.learn.relearn import relearn
from gatewright.learn.storage import pack_for_run, unpack_model
from gatewright.runs.changes import outdate_removed
from gatewright.runs.kept_gates import KeptGate, restore_kept_gates
from gatewright.runs.plan import job_digest
from gatewright.runs.study import Study

_BY_HAND = ("drawn", "traced")


def corrected_samples(gating: Gating) -> list[str]:
    own = _not_learnable(gating)
    return [
        name
        for name, gated in gating.samples.items()
        if any(each.origin == "edited" and path not in own for path, each in gated.gates.items())
    ]


def _not_learnable(gating: Gating) -> set[str]:
    """One sample's steady stretches say nothing about another's."""
    return {each.path for each in gating.strategy if is_stable(each)}


def learn_from_corrections(study: Study, progress: Progress) -> tuple[Study, str, list[str]]:
    """The study with its unreviewed gates placed again, what was done, and notices."""
    gating, base = study.gating, trained_model(study.provenance)
    settled = _settled(gating)
    model = _relearn(gating, base, settled, progress)
    known = {path for plot in model.plots for path in plot.populations}
    known |= base.strategy.by_path.keys() if base else set()
    wanted = [path for path in gating.strategy.by_path if path in known]
    kept = {
        name: {
            path: KeptGate(gating.strategy[path], gated.gates[path])
            for path in gated.gates.keys()
            - (set(wanted) - settled[name] - _on_own_channels(gated, model))
        }
        for name, gated in gating.samples.items()
    }
    provenance = _with_learned(study.provenance, model)
    job = job_for(model, model.strategy.leading_to(wanted), provenance, progress)
    new = restore_kept_gates(job.run_on(gating, progress, kept), kept, progress)
    if not new.samples:
        raise InputError(next(iter(new.failures.values())))
    digest, records = job_digest(job, gating.cohort), {}
    for name, gated in gating.samples.items():
        record = study.records[name]
        # Without a model, the command that made the run was `apply`, which must still find it done.
        if name in new.samples:
            own = new.samples[name]
            untouched = {
                p: why for p, why in gated.skipped.items() if p not in {*wanted, *own.gates}
            }
            own = replace(own, skipped={**untouched, **own.skipped})
            records[name] = replace(record, gated=own, job=digest if base else record.job)
        else:
            reason = new.failures.get(name, f"{name} has no file.")
            skipped = {**gated.skipped, **dict.fromkeys(set(wanted) - gated.gates.keys(), reason)}
            records[name] = replace(
                record, gated=replace(gated, skipped=skipped), job="" if base else record.job
            )
    action = f"Learned from {counted(model.provenance.corrections, 'corrected sample')}"
    placed = sum(len(gated.gates.keys() - kept[name].keys()) for name, gated in new.samples.items())
    notices = [f"{action}, and placed {counted(placed, 'unreviewed gate')}."]
    notices += [f"Left as it was: {reason}" for reason in new.failures.values()]
    study = replace(study.with_records(records), provenance=job.provenance)
    return outdate_removed(study), action, notices


def _on_own_channels(gated: GatedSample, model: Model) -> set[str]:
    """Clean-up gates on other channels than were learned, such as on another viability dye."""

    def is_as_learned(path: str, axes: tuple[Axis, ...]) -> bool:
        learned = model.strategy.by_path[path].axes
        return len(axes) == len(learned) and all(map(same_channel, axes, learned))

    return {
        path
        for path, each in gated.gates.items()
        if each.origin == "found"
        and path in model.strategy.by_path
        and not is_as_learned(path, each.gate.axes)
    }


def trained_model(provenance: Provenance) -> Model | None:
    """The model that a run was given, without what it has learned since."""
    return unpack_model(provenance.model, provenance, Model) if provenance.model else None


def with_current_tree(study: Study, progress: Progress) -> Study:
    """After a rename or a deletion, a learned model must not bring back the former tree."""
    gating, provenance = study.gating, study.provenance
    if provenance.learned_model and corrected_samples(gating):
        model = _relearn(gating, trained_model(provenance), _settled(gating), progress)
        provenance = _with_learned(provenance, model)
    else:
        provenance = replace(provenance, learned_model=None, corrections=0)
    return outdate_removed(replace(study, provenance=provenance))


def _with_learned(provenance: Provenance, model: Model) -> Provenance:
    return replace(
        provenance,
        learned_model=pack_for_run(model),
        examples=model.examples,
        corrections=model.provenance.corrections,
    )


def _relearn(
    gating: Gating, base: Model | None, settled: dict[str, set[str]], progress: Progress
) -> Model:
    corrected = set(corrected_samples(gating))
    if not corrected and any(
        each.origin == "edited" for own in gating.samples.values() for each in own.gates.values()
    ):
        raise InputError("Only Stable has been corrected, and that is each sample's own.")
    if not corrected:
        raise InputError("No gate has been corrected or drawn yet, so there is nothing to learn.")
    gates = [entry for each in gating.samples.values() for entry in each.gates.items()]
    if any(each.origin == "predicted" for _, each in gates) and not gating.provenance.current_model:
        raise InputError(
            "This run does not hold its model. Give `gatewright predict` this run as its -o "
            "again, which keeps your edits, and then learn."
        )
    # Gates from another program move only on the plots that were corrected here.
    edited = {gating.strategy.plot_of(path) for path, each in gates if each.origin == "edited"}
    learnable = {path for plot in edited for path in plot.populations}
    learnable |= {each.path for each in base.strategy} if base else set()
    learnable -= _not_learnable(gating)
    taught = {
        name: own
        for name, gated in gating.samples.items()
        if (own := settled[name] & learnable)
        and (name in corrected or any(gated.gates[p].origin in _BY_HAND for p in own))
    }
    listed = tuple(_listed(gating, name, own) for name, own in taught.items())
    model = relearn(base, gating.cohort.select(taught), GateSet(Path("the run"), listed), progress)
    model = replace(model, provenance=replace(model.provenance, corrections=len(corrected)))
    if base:
        return model
    # Each sample keeps the matrix that its gates have.
    everyone = (_listed(gating, name, set()) for name in gating.samples)
    return replace(model, matrices=Matrices.listed(everyone, mixed=model.matrices.mixed))


def _settled(gating: Gating) -> dict[str, set[str]]:
    """Each sample's gates on the plots that a person reviewed, or tailored in another program.

    A shape that over half of the samples were given is a template, and any other was tailored.
    """
    gates = [entry for gated in gating.samples.values() for entry in gated.gates.items()]
    totals = Counter(path for path, _ in gates)
    uses = Counter((path, own.gate.shape) for path, each in gates if (own := each.unreviewed))

    def is_settled(path: str, placed: PlacedGate) -> bool:
        is_tailored = uses[path, placed.gate.shape] <= max(totals[path] // 2, 1)
        return placed.reviewed or (placed.origin in _BY_HAND and is_tailored)

    settled: dict[str, set[str]] = {}
    for name, gated in gating.samples.items():
        plots = {
            gating.strategy.plot_of(p).populations
            for p, g in gated.gates.items()
            if is_settled(p, g)
        }
        settled[name] = {path for plot in plots for path in plot if path in gated.gates}
    return settled


def _listed(gating: Gating, name: str, settled: set[str]) -> ListedSample:
    """A sample of the run as an example, of which only the `settled` gates are to be learned."""
    gated, file = gating.samples[name], gating.cohort.file(name)

    def read_tree() -> GateTree:
        tree = GateTree.within(gating.strategy, gated)
        return replace(tree, skipped={}, unchecked=frozenset(tree.gates.keys() - settled))

    matrix = gated.compensation if isinstance(gated.compensation, Spillover) else None
    return ListedSample(
        str(file.path) if file else "", read_tree, (name,), gated.acquisition, matrix
    )
