"""A way of gating samples, such as a model with its settings, or a file of gates."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from gatewright.data.acquisition import Acquisition
from gatewright.data.cohort import Cohort, Failure, Outcomes, Result
from gatewright.data.errors import InputError
from gatewright.data.matching import Identity
from gatewright.data.progress import Progress
from gatewright.data.sample import Sample
from gatewright.gates.gated_sample import GatedSample
from gatewright.gates.gating import Gating
from gatewright.gates.provenance import Provenance
from gatewright.gates.strategy import Strategy
from gatewright.runs.cluster import Scheduler
from gatewright.runs.executor import execute
from gatewright.runs.kept_gates import KeptGates
from gatewright.runs.packed_results import PackedResult, ResultReader

NO_TREE = Strategy(())
# Up to this many results that go into no run are kept as they are, at about 100 kB each.
_MAX_DECODED_SAMPLES = 500


class JobResult(NamedTuple):
    """One sample's gates, and its tree if that may have populations that the job's lacks."""

    gated: GatedSample
    tree: Strategy | None = None


GateSample = Callable[[Sample], JobResult]


@dataclass(frozen=True)
class Job:
    """How to gate samples. It knows nothing of runs.

    Attributes
    ----------
    prepare
        Given the whole cohort and its reviewed gates, gives the function that gates one sample.
    settings
        Given the whole cohort, all that a sample's result depends on beside its file. Without it
        nothing is resumed.
    strategy
        The populations that come first, even if no sample has them.
    lists
        For a file with gates of particular samples: whether it has some for this one. A sample
        that came from another file, and that this one does not list, keeps its gates.
    seconds_a_sample
        Roughly the Python time of one sample, from which threads or processes are chosen.
    scheduler
        The Dask cluster to gate on, if any.
    """

    prepare: Callable[[Cohort, KeptGates], GateSample]
    provenance: Provenance
    settings: Callable[[Cohort], object] | None = None
    strategy: Strategy = field(default=NO_TREE)
    lists: Callable[[Identity], bool] | None = None
    seconds_a_sample: float = 0.0
    scheduler: "Scheduler | None" = None

    def run(self, cohort: Cohort, progress: Progress) -> Gating:
        """Gate a cohort in memory."""
        return self._gather(cohort, self.prepare(cohort, {}), progress)

    def run_on(
        self, gating: Gating, progress: Progress, kept: KeptGates, names: Iterable[str]
    ) -> Gating:
        """Gate some of a gating's cohort again, in memory. One whose file was replaced fails."""
        expected = {name: gated.acquisition for name, gated in gating.samples.items()}
        gate = partial(gate_if_same, self.prepare(gating.cohort, kept), expected)
        return self._gather(
            gating.cohort.select(n for n in names if n in gating.cohort), gate, progress
        )

    def _gather(self, cohort: Cohort, gate: GateSample, progress: Progress) -> Gating:
        start = self.outcomes if len(cohort) > _MAX_DECODED_SAMPLES else self._execute
        with closing(start(cohort, gate)) as outcomes:
            results, failures = cohort.gather(outcomes, "Gating", progress)
        samples = {name: result.gated for name, result in results.items()}
        return Gating(self.whole_tree(results), cohort, samples, failures, self.provenance)

    def outcomes(self, cohort: Cohort, gate: GateSample) -> Outcomes[JobResult]:
        """Each sample's result, as it is finished. Shapes and marker levels stay out of memory."""
        reader = ResultReader()
        with closing(self._execute(cohort, partial(_gate_and_pack, gate))) as outcomes:
            for name, each in outcomes:
                yield name, each if isinstance(each, Failure) else JobResult(*reader.read(each))

    def _execute(self, cohort: Cohort, work: Callable[[Sample], Result]) -> Outcomes[Result]:
        return execute(cohort, work, self.seconds_a_sample, self.scheduler)

    def whole_tree(self, results: Mapping[str, JobResult]) -> Strategy:
        trees = dict.fromkeys(each.tree for each in results.values() if each.tree)
        return Strategy.union([self.strategy, *trees])


def _gate_and_pack(gate: GateSample, sample: Sample) -> PackedResult:
    return PackedResult.of(*gate(sample))


def gate_if_same(
    gate: GateSample, expected: Mapping[str, Acquisition], sample: Sample
) -> JobResult:
    if sample.name in expected and (reason := sample.acquisition.conflict(expected[sample.name])):
        raise InputError(
            f"{sample.path} is no longer the sample {sample.name}: it has {reason}. Give that "
            "sample's own file again, or remove it from the run."
        )
    return gate(sample)
