"""Gating samples with a model, from the top of the tree down."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from gatewright.core.arrays import Floats, thinned
from gatewright.core.axis import Axis
from gatewright.core.channels import as_found_in
from gatewright.core.cohort import Cohort
from gatewright.core.errors import InputError
from gatewright.core.gating import GatedSample, PlacedGate
from gatewright.core.membership import Membership
from gatewright.core.progress import Progress
from gatewright.core.sample import Sample
from gatewright.core.strategy import ROOT, Plot, Strategy
from gatewright.learn.confidence import in_tree
from gatewright.learn.plot_model import Placement, PlotModel
from gatewright.learn.scale_check import Spread, refuse_constant, refuse_other_scale
from gatewright.learn.sharing import EVERY_POPULATION, Share

if TYPE_CHECKING:
    from gatewright.learn.model import Model

_POOLED_EVENTS = 200_000
Clouds = tuple[Floats, Floats]


class Predictor:
    """A model set up for one job: part of its tree, some gates locked and some shared."""

    def __init__(self, model: "Model", strategy: Strategy, locked: Collection[str] = ()) -> None:
        self._model, self._strategy, self._locked = model, strategy, locked
        self._plots = {path: plot for plot in model.plots for path in plot.populations}
        # For each sample, the placements of shared plots, or why it cannot have them.
        self._shared: dict[str, dict[PlotModel, list[Placement] | str]] = {}

    def gate(self, sample: Sample) -> GatedSample:
        gates, membership, _ = self._descend(sample, self._strategy)
        return GatedSample.counted(gates, membership)

    def clouds(self, sample: Sample) -> dict[PlotModel, Clouds]:
        """Each plot's parent and ancestor events, under the sample's predicted gates."""
        _, membership, own = self._descend(sample, self._strategy)
        learned = ((self._plots.get(plot.populations[0]), plot) for plot in self._strategy.plots)
        return {model: _clouds(membership, own, plot) for model, plot in learned if model}

    def share(self, cohort: Cohort, shares: Sequence[Share], progress: Progress) -> None:
        """Place the shared plots, upper ones first, since they decide the lower ones' events."""
        rules: dict[str, Share] = {}
        for share in sorted(shares, key=lambda share: share.population != EVERY_POPULATION):
            every = share.population == EVERY_POPULATION
            chosen = self._strategy if every else [self._strategy[share.population]]
            rules |= dict.fromkeys((population.path for population in chosen), share)
        for plot in self._strategy.plots:
            own = [rules[path] for path in plot.populations if path in rules]
            named = {rule for rule in own if rule.population != EVERY_POPULATION} or set(own)
            if len({(rule.by, rule.on) for rule in named}) > 1:
                raise InputError(f"Gates on the plot of '{plot.populations[0]}' need one rule.")
            if named and (model := self._plots.get(plot.populations[0])):
                self._share_plot(plot, model, named.pop(), cohort, progress)

    def _share_plot(
        self, plot: Plot, model: PlotModel, rule: Share, cohort: Cohort, progress: Progress
    ) -> None:
        groups, looked_at = rule.groups(cohort)
        above = self._strategy.leading_to([plot.parent] if plot.parent else [])

        def read(sample: Sample) -> Clouds:
            _, membership, own = self._descend(sample, above, plot.axes)
            most = _POOLED_EVENTS // len(looked_at[groups[sample.name]]) + 1
            parent, ancestor = _clouds(membership, own, plot)
            return thinned(parent, most).copy(), thinned(ancestor, most).copy()

        placed: dict[str, list[Placement] | str] = {}
        for done, (group, names) in enumerate(looked_at.items(), 1):
            clouds, failures = cohort.select(names).process(read, "")
            if clouds:
                parent, ancestor = (np.hstack(each) for each in zip(*clouds.values(), strict=True))
                placed[group] = model.place(parent, ancestor, self._locked)
            else:
                cause = next(iter(failures.values()), "Add one to the samples and the sheet.")
                placed[group] = f"its group '{group}' has no usable control. {cause}"
            progress(f"Sharing {self._strategy[plot.populations[0]].name}", done, len(looked_at))
        for name in cohort:
            ungrouped = f"the sample sheet gives it no '{rule.by}'. Fill it in."
            self._shared.setdefault(name, {})[model] = (
                placed[groups[name]] if name in groups else ungrouped
            )

    def _descend(
        self, sample: Sample, strategy: Strategy, other_axes: Sequence[Axis] = ()
    ) -> tuple[dict[str, PlacedGate], Membership, dict[Axis, Axis]]:
        needed = [*(axis for plot in strategy.plots for axis in plot.axes), *other_axes]
        own, membership = self._read(sample, needed)
        gates: dict[str, PlacedGate] = {}
        scores = {ROOT: 1.0}
        for plot in strategy.plots:
            placements = self._placements(plot, membership, own)
            for path in plot.populations:
                population, placement = strategy[path], placements.get(path)
                gate = replace(self._model.gates[path], axes=tuple(own[a] for a in plot.axes))
                gate = replace(gate, shape=placement.shape) if placement else gate
                membership.add(population, gate)
                above = min(scores[each] for each in (population.parent, *population.operands))
                score, reasons = (placement.score, placement.reasons) if placement else (1, ())
                scores[path], doubts = in_tree(
                    score, reasons, above, membership.count(path) if placement else None
                )
                flags = (placement.flags if placement else ()) + doubts
                gates[path] = PlacedGate(gate, "predicted", scores[path], flags)
        return gates, membership, own

    def _read(self, sample: Sample, axes: Sequence[Axis]) -> tuple[dict[Axis, Axis], Membership]:
        """The model's axes as this sample has them, and its events on those, checked for scale."""
        model = self._model
        own = {a: as_found_in(sample, model.matrices.bind(a, sample)) for a in dict.fromkeys(axes)}
        membership = Membership(sample, own.values())
        for axis in filter(model.spreads.__contains__, own):
            positions = membership.positions[own[axis]]
            if spread := Spread.of(positions):
                refuse_other_scale(sample.title, axis, spread, model.spreads[axis])
            refuse_constant(sample, axis, positions)
        return own, membership

    def _placements(
        self, plot: Plot, membership: Membership, own: Mapping[Axis, Axis]
    ) -> dict[str, Placement]:
        if (model := self._plots.get(plot.populations[0])) is None:
            return {}
        sample = membership.sample
        found = self._shared.get(sample.name, {}).get(model)
        if isinstance(found, str):
            raise InputError(f"{sample.title} cannot share '{plot.populations[0]}': {found}")
        found = found or model.place(*_clouds(membership, own, plot), self._locked)
        return dict(zip(model.populations, found, strict=True))


def _clouds(membership: Membership, own: Mapping[Axis, Axis], plot: Plot) -> Clouds:
    axes = tuple(own[axis] for axis in plot.axes)
    parent = membership.points(plot.parent, axes)
    return parent, membership.some_points(ROOT, axes) if plot.parent else parent
