"""A learned gate tree."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gatewright.data.axis import Axis
from gatewright.data.progress import Progress, silent
from gatewright.formats.samples import FilePath, Samples, read_cohort
from gatewright.gates.gate import Gate
from gatewright.gates.gating import Gating
from gatewright.gates.share import Share
from gatewright.gates.strategy import Strategy
from gatewright.learn.matrices import Matrices
from gatewright.learn.methods.registry import Method
from gatewright.learn.plot_model import PlotModel
from gatewright.learn.predict import predict
from gatewright.learn.scale_check import Spread
from gatewright.runs.cluster import Scheduler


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
        run: FilePath | None = None,
        scheduler: "Scheduler | None" = None,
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
        run
            A folder to save in as samples finish. Those that it has from the same model and files
            are not gated again, and gates that were reviewed in it stay.
        scheduler
            A Dask scheduler's address, or a client. Its workers must see the files at these paths.
        """
        cohort = read_cohort(samples)
        return predict(self, cohort, populations, lock, share, run, scheduler, progress)

    def save(self, folder: FilePath) -> None:
        """Write the model to a folder, in place of any model that is there."""
        from gatewright.learn.storage import save_model

        save_model(self, folder)
