"""A learned gate tree."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass

from gatewright.core.axis import Axis
from gatewright.core.gate import Gate
from gatewright.core.gating import Gating
from gatewright.core.progress import Progress, silent
from gatewright.core.strategy import Strategy
from gatewright.formats.samples import FilePath, Samples, read_cohort
from gatewright.learn.matrices import Matrices
from gatewright.learn.plot_model import Method, PlotModel
from gatewright.learn.prediction import Predictor
from gatewright.learn.scale_check import Spread
from gatewright.learn.sharing import Share


def network_settings(needed: bool) -> AbstractContextManager[None]:
    """Loads PyTorch only where a network will run."""
    if not needed:
        return nullcontext()
    from gatewright.learn.networks import repeatable

    return repeatable()


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What was learned from the examples: their gates and histograms, and none of their events.

    Attributes
    ----------
    gates
        Each population's static gate.
    locked
        The populations whose static gate is never moved.
    examples
        The samples that it learned from.
    failures
        Why any other sample was not.
    notes
        Populations that were left out, and how training went.
    provenance
        Where its gates came from, and its seed.
    """

    strategy: Strategy
    method: Method
    gates: Mapping[str, Gate]
    plots: tuple[PlotModel, ...]
    locked: tuple[str, ...]
    spreads: Mapping[Axis, Spread]
    matrices: Matrices
    examples: tuple[str, ...]
    failures: Mapping[str, str]
    notes: tuple[str, ...]
    provenance: Mapping[str, str]

    def __repr__(self) -> str:
        sizes = f"{len(self.strategy)} populations, {len(self.examples)} examples"
        return f"<Model: {self.method}, {sizes}>"

    def predict(
        self,
        samples: Samples,
        *,
        populations: Sequence[str] = (),
        lock: Sequence[str] = (),
        share: Sequence[Share] = (),
        progress: Progress = silent,
    ) -> Gating:
        """Gate samples from the top of the tree down, each gate on its predicted parent.

        A sample that cannot be gated is named in the result's `failures`.

        Parameters
        ----------
        populations
            Gate only these and what leads to them, so that only their channels are needed.
        lock
            Give these populations their static gate, as well as those locked in training.
        share
            Gates to place once for a group of samples. The cohort needs a sample sheet.
        """
        cohort = read_cohort(samples)
        strategy = self.strategy.leading_to(populations) if populations else self.strategy
        predictor = Predictor(self, strategy, {*self.locked, *self.strategy.paths(lock)})
        with network_settings(self.method != "static"):
            predictor.share(cohort, share, progress)
            gated, failures = cohort.process(predictor.gate, "Gating", progress)
        return Gating(strategy, cohort, gated, failures, {"method": self.method, **self.provenance})

    def save(self, folder: FilePath) -> None:
        """Write the model to a folder, in place of any model that is there."""
        from gatewright.learn.storage import save_model

        save_model(self, folder)
