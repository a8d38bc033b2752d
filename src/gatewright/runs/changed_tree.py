"""Holding any job to the changes that review made to the tree of a model or gate file.

The model or file still has the tree as it was, and would otherwise bring it back so.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

from gatewright.data.axis import Axis
from gatewright.data.channels import counterpart, split_pulse
from gatewright.data.cohort import Cohort
from gatewright.data.errors import MissingChannelError
from gatewright.data.sample import Sample
from gatewright.data.sample_axes import resolve_axis
from gatewright.gates.gate import Gate
from gatewright.gates.gated_sample import GatedSample, PlacedGate
from gatewright.gates.membership import Membership
from gatewright.gates.strategy import ROOT, Population, Strategy, child_path
from gatewright.runs.axis_edits import rescaled
from gatewright.runs.edits import Gates, as_compensated
from gatewright.runs.job import GateSample, Job, JobResult
from gatewright.runs.kept_gates import KeptGates, plain
from gatewright.runs.study import Study
from gatewright.runs.tree_edits import with_operands_at

STAND_IN = "review changed the tree here, so this is another sample's gate"


@dataclass(frozen=True)
class TreeChanges:
    """How a run's tree differs from the one that it was given.

    Attributes
    ----------
    strategy
        The run's tree.
    moved
        Present paths by given ones.
    replotted
        The present paths of the populations that have other axes.
    deleted
        The given paths of the populations that are gone.
    """

    strategy: Strategy
    moved: Mapping[str, str]
    replotted: frozenset[str]
    deleted: frozenset[str]

    @classmethod
    def of(cls, study: Study) -> "TreeChanges":
        known, provenance = study.strategy.by_path, study.provenance
        moved = {given: present for given, present in provenance.moved if present in known}
        replotted = frozenset(provenance.replotted) & frozenset(known)
        return cls(study.strategy, moved, replotted, frozenset(provenance.deleted))

    def __bool__(self) -> bool:
        return bool(self.moved or self.replotted or self.deleted)

    def paths(self, given: Strategy) -> dict[str, str]:
        """The present path of each population that stays. A new one follows what it depends on."""
        paths = {ROOT: ROOT}
        for each in map(given.by_path.__getitem__, given.gating_order):
            if each.path in self.deleted or not paths.keys() >= set(each.operands):
                continue
            if each.path in self.moved:
                paths[each.path] = self.moved[each.path]
            elif each.parent in paths:
                paths[each.path] = child_path(paths[each.parent], each.name)
        return paths

    def tree(self, given: Strategy) -> Strategy:
        """The changed tree, with any of the run's populations that its own now depend on."""
        paths, known, populations = self.paths(given), self.strategy.by_path, list[Population]()
        for each in (p for p in given if p.path in paths):
            path = paths[each.path]
            is_replotted = path in self.replotted
            populations.append(
                Population(
                    known[path].name if each.path in self.moved else each.name,
                    known[path].parent if each.path in self.moved else paths[each.parent],
                    known[path].axes if is_replotted else each.axes,
                    tuple(paths[operand] for operand in each.operands),
                )
            )
        present = set(paths.values())
        added = self.strategy.needed_by({each.parent for each in populations} - present) - present
        return Strategy([*populations, *(known[path] for path in known if path in added)])

    def is_on_its_channels(self, path: str, axes: tuple[Axis, ...]) -> bool:
        """Whether these axes show the channels that review chose, on whatever scales."""
        if path not in self.replotted:
            return True
        wanted = self.strategy.by_path[path].axes
        return len(axes) == len(wanted) and all(_is_among(each, axes) for each in wanted)

    def on_present_scales(self, gates: Mapping[str, PlacedGate]) -> Gates:
        """The gates, by present paths, without those that are on their plot's former channels."""
        return {
            path: rescaled(placed, self.strategy.by_path[path].axes)
            if path in self.replotted
            else placed
            for path, placed in gates.items()
            if self.is_on_its_channels(path, placed.gate.axes)
        }


def _is_among(axis: Axis, others: tuple[Axis, ...]) -> bool:
    """A detector's area and height may share a marker, and are not the same values."""
    if not (same := counterpart(axis, others)):
        return False
    return len({split_pulse(each.channel)[1] for each in (axis, same)} - {""}) < 2


def with_tree_changes(job: Job, study: Study) -> Job:
    """The job, with its gates in the places and on the axes that the study has for them."""
    if not (changes := TreeChanges.of(study)):
        return job
    if job.provenance.current_model:  # A run's models have the present paths.
        changes = replace(changes, moved={}, deleted=frozenset())

    def prepare(cohort: Cohort, kept: KeptGates) -> GateSample:
        gate, stand_ins = job.prepare(cohort, kept), _stand_ins(changes, study)
        return partial(_gate_in_changed_tree, gate, job.strategy, changes, stand_ins)

    own = study.provenance
    provenance = replace(
        job.provenance, moved=own.moved, replotted=own.replotted, deleted=own.deleted
    )
    return replace(job, prepare=prepare, provenance=provenance, strategy=changes.tree(job.strategy))


def _stand_ins(changes: TreeChanges, study: Study) -> dict[str, Gate]:
    """A gate for each population that a job may lack: an edited one, if there is any."""
    stand_ins = {}
    for path in changes.strategy.needed_by(changes.moved.values()) | changes.replotted:
        gates = [each.gates[path] for each in study.gating.samples.values() if path in each.gates]
        if gates:
            stand_ins[path] = max(gates, key=lambda each: each.origin == "edited").gate
    return stand_ins


def _gate_in_changed_tree(
    gate: GateSample,
    usual: Strategy,
    changes: TreeChanges,
    stand_ins: Mapping[str, Gate],
    sample: Sample,
) -> JobResult:
    gated, own = gate(sample)
    paths, tree = changes.paths(own or usual), changes.tree(own or usual)
    given = {paths[p]: with_operands_at(g, paths) for p, g in gated.gates.items() if p in paths}
    gates, wanted = changes.on_present_scales(given), tree.needed_by(given)
    skipped = {
        paths.get(p, changes.moved.get(p, p)): why
        for p, why in gated.skipped.items()
        if p not in changes.deleted
    }
    for path in wanted - gates.keys() - skipped.keys():
        try:
            gates[path] = _stand_in(stand_ins.get(path), path, sample, gated)
        except MissingChannelError as error:
            skipped[path] = str(error)
    skipped |= tree.with_dependents({p: why for p, why in skipped.items() if p in tree.by_path})
    # A stored count was of the former parent's events.
    recounted = tree.with_dependents({new: "" for old, new in paths.items() if new != old})
    gates = {
        path: replace(gates[path], stored_count=None) if path in recounted else gates[path]
        for path in tree.by_path
        if path in gates and path not in skipped
    }
    tree_of_gates = tree.without(tree.by_path.keys() - gates.keys())
    membership = Membership.under(plain(gates), tree_of_gates, sample)
    counts = {path: membership.count(path) for path in (ROOT, *gates)}
    return JobResult(replace(gated, gates=gates, counts=counts, skipped=skipped), own and tree)


def _stand_in(gate: Gate | None, path: str, sample: Sample, gated: GatedSample) -> PlacedGate:
    if gate is None:
        raise MissingChannelError(f"No sample has a gate for '{path}'. Draw one in review.")
    axes = tuple(resolve_axis(sample, as_compensated(axis, gated)) for axis in gate.axes)
    return PlacedGate(replace(gate, axes=axes), "predicted", 0.0, (STAND_IN,))
