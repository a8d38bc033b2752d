"""Putting Stable above a user's own tree."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from gatewright.clean.stable_gate import STABLE, is_stable, stable_gate
from gatewright.data.cohort import Cohort
from gatewright.data.sample import Sample
from gatewright.gates.gate import Gate
from gatewright.gates.gated_sample import GatedSample, PlacedGate
from gatewright.gates.membership import Membership
from gatewright.gates.strategy import ROOT, Population, Strategy
from gatewright.runs.job import NO_TREE, GateSample, Job, JobResult
from gatewright.runs.kept_gates import KeptGates


def has_stable(strategy: Strategy) -> bool:
    return any(map(is_stable, strategy))


def path_under_stable(path: str) -> str:
    return STABLE if path == ROOT else f"{STABLE}/{path}"


def tree_under_stable(strategy: Strategy, stable: Gate) -> Strategy:
    moved = (
        replace(
            each,
            parent=path_under_stable(each.parent),
            operands=tuple(map(path_under_stable, each.operands)),
        )
        for each in strategy
    )
    return Strategy([Population.gated_by(stable, STABLE), *moved])


def job_under_stable(job: Job) -> Job:
    """The job with its gates on each sample's steady events. For gates that are not moved."""

    def prepare(cohort: Cohort, kept: KeptGates) -> GateSample:
        return partial(_gate_steady_events, job.prepare(cohort, kept), job.strategy)

    own = job.settings
    settings = None if own is None else lambda cohort: (own(cohort), STABLE)
    return replace(job, prepare=prepare, settings=settings, strategy=NO_TREE)


def _gate_steady_events(gate: GateSample, usual: Strategy, sample: Sample) -> JobResult:
    gated, own = gate(sample)
    tree, stable = own or usual, stable_gate(sample)
    # The stored counts were of all events.
    gates: Mapping[str, PlacedGate] = {
        p: replace(each, stored_count=None) for p, each in gated.gates.items()
    }
    skipped = gated.skipped
    if has_stable(tree):
        tree = Strategy(
            Population.gated_by(stable.gate, STABLE) if is_stable(each) else each for each in tree
        )
    else:
        paths = {path: path_under_stable(path) for path in tree.by_path}
        tree = tree_under_stable(tree, stable.gate)
        gates = {
            paths[p]: replace(each, gate=each.gate.with_operands_at(paths), original=None)
            for p, each in gates.items()
        }
        skipped = {path_under_stable(path): why for path, why in skipped.items()}
    gates = {STABLE: stable, **{path: each for path, each in gates.items() if path != STABLE}}
    plain = {path: each.gate for path, each in gates.items()}
    membership = Membership.under(plain, tree, sample)
    return JobResult(GatedSample.from_membership(gates, membership, skipped), tree)
