"""Gating a whole cohort, whichever way each sample is gated."""

import hashlib
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from importlib.metadata import version

from gatewright.data.cohort import Cohort, Outcomes
from gatewright.data.progress import Progress
from gatewright.gates.gating import GatedSample, Gating
from gatewright.gates.strategy import Strategy
from gatewright.runs.kept_gates import KeptGates

Gated = tuple[Strategy, GatedSample]


@dataclass(frozen=True)
class Job:
    """A way to gate samples.

    Attributes
    ----------
    start
        Gates these samples, given the gates that review has settled.
    identity
        All that a sample's result depends on, beside its file. Without it nothing is resumed.
    strategy
        The populations that come first, even if no sample is gated.
    """

    start: Callable[[Cohort, KeptGates], Outcomes[Gated]]
    provenance: Mapping[str, str]
    identity: Callable[[], object] | None = None
    strategy: Strategy | None = None

    def run(self, cohort: Cohort, progress: Progress, kept: KeptGates | None = None) -> Gating:
        with closing(self.start(cohort, kept or {})) as outcomes:
            return self.gating(cohort, *cohort.gathered(outcomes, "Gating", progress))

    def gating(
        self, cohort: Cohort, results: Mapping[str, Gated], failures: Mapping[str, str]
    ) -> Gating:
        trees = dict.fromkeys(tree for tree, _ in results.values())
        strategy = Strategy.union([self.strategy or Strategy(()), *trees])
        samples = {name: gated for name, (_, gated) in results.items()}
        return Gating(strategy, cohort, samples, failures, self.provenance)

    def stamps(self, cohort: Cohort) -> dict[str, str]:
        """For each sample in a file, a digest that changes whenever its result might."""
        if self.identity is None:
            return {}
        job = _digest((version("gatewright"), self.identity()))
        return {name: _digest((job, state)) for name, state in file_states(cohort).items()}


def file_states(cohort: Cohort) -> dict[str, object]:
    """What the file system knows of each sample's file, and how it is to be read."""
    states: dict[str, object] = {}
    for name in cohort:
        with suppress(OSError):  # Reported when the sample is gated.
            if file := cohort.file(name):
                status, matrix = file.path.stat(), file.adjustments.spillover
                # A copy can be given an old modification time, but not an old change time.
                times = status.st_mtime_ns, status.st_ctime_ns
                states[name] = (
                    file,
                    status.st_size,
                    times,
                    matrix and (matrix.detectors, hash(matrix)),
                )
    return states


def _digest(facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:20]
