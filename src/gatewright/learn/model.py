"""A learned gate tree, and gating new samples with it."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace

from gatewright.core.axis import Axis
from gatewright.core.channels import as_found_in
from gatewright.core.gate import Gate
from gatewright.core.gating import GatedSample, Gating, PlacedGate
from gatewright.core.membership import Membership
from gatewright.core.progress import Progress, silent
from gatewright.core.sample import Sample
from gatewright.core.strategy import Strategy
from gatewright.formats.samples import FilePath, Samples, read_cohort
from gatewright.learn.matrices import Matrices
from gatewright.learn.plot_model import Method, Placement, PlotModel
from gatewright.learn.scale_check import Spread, refuse_constant, refuse_other_scale


def network_settings(method: Method) -> AbstractContextManager[None]:
    """Loads PyTorch only for a method that needs it."""
    if method == "static":
        return nullcontext()
    from gatewright.learn.networks import repeatable

    return repeatable()


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What was learned from the examples. It holds none of their events.

    Attributes
    ----------
    gates
        Each population's static gate.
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
        self, samples: Samples, *, populations: Sequence[str] = (), progress: Progress = silent
    ) -> Gating:
        """Gate samples from the top of the tree down, each gate on its predicted parent.

        A sample that cannot be gated is named in the result's `failures`.

        Parameters
        ----------
        populations
            Gate only these and what leads to them, so that only their channels are needed.
        """
        cohort = read_cohort(samples)
        strategy = self.strategy.leading_to(populations) if populations else self.strategy
        with network_settings(self.method):
            gated, failures = cohort.process(lambda s: self._gate(s, strategy), "Gating", progress)
        provenance = {"method": self.method, **self.provenance}
        return Gating(strategy, cohort, gated, failures, provenance)

    def save(self, folder: FilePath) -> None:
        """Write the model to a folder, in place of any model that is there."""
        from gatewright.learn.storage import save_model

        save_model(self, folder)

    def _gate(self, sample: Sample, strategy: Strategy) -> GatedSample:
        needed = dict.fromkeys(axis for plot in strategy.plots for axis in plot.axes)
        own = {axis: as_found_in(sample, self.matrices.bind(axis, sample)) for axis in needed}
        membership = Membership(sample, own.values())
        for axis in filter(self.spreads.__contains__, own):
            positions = membership.positions[own[axis]]
            if spread := Spread.of(positions):
                refuse_other_scale(sample.title, axis, spread, self.spreads[axis])
            refuse_constant(sample, axis, positions)
        learned = {path: plot for plot in self.plots for path in plot.populations}
        gates: dict[str, PlacedGate] = {}
        for plot in strategy.plots:
            axes = tuple(own[axis] for axis in plot.axes)
            placements: dict[str, Placement] = {}
            if model := learned.get(plot.populations[0]):
                found = model.place(membership.points(plot.parent, axes))
                placements = dict(zip(model.populations, found, strict=True))
            for path in plot.populations:
                gate, placement = replace(self.gates[path], axes=axes), placements.get(path)
                if placement:
                    gate = replace(gate, shape=placement.shape)
                gates[path] = PlacedGate(
                    gate, "predicted", flags=placement.flags if placement else ()
                )
                membership.add(strategy[path], gate)
        return GatedSample.counted(gates, membership)
