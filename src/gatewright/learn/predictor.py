"""Gating samples with a model, from the top of the tree down."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from gatewright.clean.stable_gate import STABLE, is_stable, stable_gate
from gatewright.data.arrays import Floats, subsample
from gatewright.data.axis import Axis
from gatewright.data.channels import is_time
from gatewright.data.cohort import Cohort
from gatewright.data.errors import InputError, MissingChannelError
from gatewright.data.held import holding
from gatewright.data.matching import Identity, Matcher
from gatewright.data.matrices import matrix_doubt, refuse_missing_matrix, refuse_unused_matrix
from gatewright.data.positions import missing_channel
from gatewright.data.progress import Progress
from gatewright.data.sample import Sample
from gatewright.data.sample_axes import resolve_axis
from gatewright.gates.gate import Gate
from gatewright.gates.gate_tree import missing_branches
from gatewright.gates.gated_sample import GatedSample, PlacedGate
from gatewright.gates.membership import SOME_EVENTS, Membership
from gatewright.gates.scale_check import Spread, refuse_constant, refuse_other_scale
from gatewright.gates.share import Share
from gatewright.gates.strategy import ROOT, Plot, Strategy
from gatewright.gates.unit_check import refuse_redeclared
from gatewright.learn.clusters.example_mixture import ReadMarkers
from gatewright.learn.confidence import score_in_tree
from gatewright.learn.examples.plot_histograms import MAX_BINNED_EVENTS
from gatewright.learn.exchanged_markers import exchanged_markers
from gatewright.learn.learned_tree import LearnedTree
from gatewright.learn.methods.registry import METHODS
from gatewright.learn.other_markers import OtherMarkers
from gatewright.learn.plot_model import Placement, PlotModel
from gatewright.learn.sharing import Clouds, SharedPlot, shared_plots
from gatewright.runs.job import JobResult
from gatewright.runs.kept_gates import KeptGates


class Predictor:
    """A model set up for one job: part of its tree, some gates locked, shared or kept."""

    def __init__(
        self,
        model: LearnedTree,
        cohort: Cohort,
        strategy: Strategy,
        locked: Collection[str] = (),
        kept: KeptGates | None = None,
    ) -> None:
        self._model, self._strategy, self._locked, self._kept = model, strategy, locked, kept or {}
        # Stable is found on each sample by itself, so the model's axes for it do not matter.
        self._has_stable = any(map(is_stable, strategy))
        if self._has_stable:
            self._strategy = Strategy(replace(p, axes=()) if is_stable(p) else p for p in strategy)
        self._matrices = replace(model.matrices, cohort=cohort.in_files())
        self._plots = {path: plot for plot in model.plots for path in plot.populations}
        self._time_cuts = {
            path: Matcher(each.cuts, "the model", self._matrices.cohort)
            for path, each in model.time_gates.items()
            if each.cuts
        }
        # For each sample, the placements of shared plots, or why it cannot have them.
        self._shared: dict[str, dict[PlotModel, list[Placement] | str]] = {}

    def gate(self, sample: Sample) -> JobResult:
        """Gate the branches that the sample has the channels for."""
        return JobResult(self.gate_with_events(sample)[0])

    def gate_with_events(self, sample: Sample) -> tuple[GatedSample, Membership]:
        strategy = self._around_own_gates(sample, self._strategy)
        bound = self._matrices.bind((a for plot in strategy.plots for a in plot.axes), sample)
        skipped = missing_branches(strategy, sample, lambda a: resolve_axis(sample, bound[a]))
        if self._has_stable and skipped and len(skipped) == len(strategy) - 1:
            raise MissingChannelError(next(iter(skipped.values())))
        strategy = strategy.without(skipped) if skipped else strategy
        gates, view = self._descend(sample, strategy)
        refuse_unused_matrix(sample, (axis for each in gates.values() for axis in each.gate.axes))
        refuse_redeclared(sample, (each.gate for each in gates.values() if each.reviewed))
        doubts = self._doubts(view, strategy)
        for path, placed in gates.items():
            found = filter(None, dict.fromkeys(map(doubts.get, strategy[path].axes)))
            if (flags := tuple(found)) and not placed.reviewed:
                score = round((placed.confidence or 0) / 2, 3)
                gates[path] = replace(placed, confidence=score, flags=flags + placed.flags)
        return GatedSample.from_membership(gates, view.membership, skipped), view.membership

    def _around_own_gates(self, sample: Sample, strategy: Strategy) -> Strategy:
        """Take the axes off plots that the sample cannot show, but keeps gates of its own for.

        Another panel has its own bead channels or viability dye, and is still gated below them.
        """
        kept = self._kept.get(sample.name, {})

        def has(axes: Iterable[Axis]) -> bool:
            try:
                return not missing_channel(sample, [resolve_axis(sample, each) for each in axes])
            except MissingChannelError:
                return False

        own = {
            path
            for plot in strategy.plots
            if kept.keys() >= set(plot.populations)
            and not has(self._matrices.bind(plot.axes, sample).values())
            and has(axis for each in plot.populations for axis in kept[each].placed.gate.axes)
            for path in plot.populations
        }
        if not own:
            return strategy
        return Strategy(replace(p, axes=()) if p.path in own else p for p in strategy)

    def _doubts(self, view: "_View", strategy: Strategy) -> dict[Axis, str]:
        """Why a gated sample's values on any axis may not be what the examples' were."""
        sample = view.membership.sample

        def gate_again(axes: Mapping[Axis, Axis], paths: list[str]) -> Membership:
            markers = OtherMarkers(sample, lambda a: axes.get(a, a), self._model.spreads)
            other = _View(self._model, sample, axes, view.stable, markers)
            self._place(other, strategy.leading_to(paths))
            return other.membership

        found = {axis: matrix_doubt(sample, own) for axis, own in view.axes.items()}
        return found | exchanged_markers(self._model, view.membership, view.axes, gate_again)

    def clouds(self, sample: Sample) -> dict[PlotModel, Clouds]:
        """Each plot's parent and ancestor events, under the sample's predicted gates."""
        _, view = self._descend(sample, self._strategy)
        learned = ((self._learned(plot), plot) for plot in self._strategy.plots)
        return {model: view.clouds([plot])[plot] for model, plot in learned if model}

    def share(self, cohort: Cohort, shares: Sequence[Share], progress: Progress) -> None:
        """Place the shared plots, upper ones first, since they decide the lower ones' events."""
        for plot, rule, named in shared_plots(self._strategy, shares):
            if model := self._learned(plot):
                axes = self._model.learned_axes(plot.populations[0])
                shared = SharedPlot(model, axes, rule, named, self._locked, self._model.edge_shares)
                read, title = (
                    partial(self._read_plot, plot),
                    self._strategy[plot.populations[0]].name,
                )
                for name, placed in shared.place(cohort, read, title, progress).items():
                    self._shared.setdefault(name, {})[model] = placed

    def _read_plot(self, plot: Plot, sample: Sample, most: int) -> Clouds:
        above = self._strategy.leading_to([plot.parent] if plot.parent else [])
        _, view = self._descend(sample, self._around_own_gates(sample, above), plot.axes)
        return view.clouds([plot], most)[plot]

    def _descend(
        self, sample: Sample, strategy: Strategy, other_axes: Sequence[Axis] = ()
    ) -> tuple[dict[str, PlacedGate], "_View"]:
        needed = [*(axis for plot in strategy.plots for axis in plot.axes), *other_axes]
        stable = None
        if self._has_stable:
            stable, kept = stable_gate(sample), self._kept.get(sample.name, {}).get(STABLE)
            stable = kept.in_place_of(stable) if kept else stable
        if len(sample) <= SOME_EVENTS:  # The view reads all of these, and gates need not again.
            sample = holding(sample)
        bind = self._matrices.binder(sample)
        markers = OtherMarkers(sample, bind, self._model.spreads)
        axes = {axis: bind(axis) for axis in dict.fromkeys(needed)}
        view = _View(self._model, sample, axes, stable, markers)
        return self._place(view, strategy), view

    def _place(self, view: "_View", strategy: Strategy) -> dict[str, PlacedGate]:
        kept = self._kept.get(view.membership.sample.name, {})
        gates = {STABLE: view.stable} if view.stable else {}
        scores = dict.fromkeys([ROOT, *gates], 1.0)
        for plots in strategy.families:
            if view.stable and plots[0].populations == (STABLE,):
                continue
            first = plots[0].populations[0]
            if not plots[0].axes and first in kept and kept[first].placed.gate.axes:
                gates[first], scores[first] = kept[first].placed, 1
                view.membership.add(plots[0].parent, {first: gates[first].gate})
                continue
            placements, fresh = self._placements(plots, view), {}
            for plot in plots:
                for path in plot.populations:
                    static = self._model.gates[path]
                    shape = placements[path].shape if path in placements else static.shape
                    if on_time := self._model.time_gates.get(path):
                        shape = placements[path].shape if path in placements else static.geometry
                        shape = on_time.across(view.times(plot), shape, plot.axes)
                    gate = replace(static, shape=shape, axes=view.own(plot.axes))
                    gate = self._own_time_cut(path, view.membership.sample) or gate
                    fresh[path] = PlacedGate(gate, "predicted")
            used = {
                p: kept[p].in_place_of(each) if p in kept else each for p, each in fresh.items()
            }
            view.membership.add(plots[0].parent, {path: each.gate for path, each in used.items()})
            for path, each in fresh.items():
                population, placement = strategy[path], placements.get(path)
                above = min(scores[each] for each in (population.parent, *population.operands))
                score, reasons = (placement.score, placement.reasons) if placement else (1, ())
                count = view.membership.count(path) if placement else None
                score, doubts = score_in_tree(score, reasons, above, count)
                flags = (placement.flags if placement else ()) + doubts
                placed = replace(each, confidence=score, flags=flags)
                gates[path] = kept[path].in_place_of(placed) if path in kept else placed
                own = gates[path].confidence
                scores[path] = 1 if gates[path].reviewed or own is None else own
        return gates

    def _own_time_cut(self, path: str, sample: Sample) -> Gate | None:
        """The gate as it was drawn, if this sample is the example whose run it cuts."""
        found = self._time_cuts[path].find(Identity.of(sample)) if path in self._time_cuts else []
        if len(found) != 1:
            return None
        return replace(found[0], axes=tuple(resolve_axis(sample, a) for a in found[0].axes))

    def _placements(self, plots: Sequence[Plot], view: "_View") -> dict[str, Placement]:
        sample = view.membership.sample
        placements: dict[str, Placement] = {}
        most = (
            len(sample) + 1 if METHODS[self._model.method].needs_all_events else MAX_BINNED_EVENTS
        )
        for plot, clouds in view.clouds([p for p in plots if self._learned(p)], most).items():
            model = self._plots[plot.populations[0]]
            found = self._shared.get(sample.name, {}).get(model)
            if isinstance(found, str):
                raise InputError(f"{sample.title} cannot share '{plot.populations[0]}': {found}")
            found = found or model.place(*clouds, self._locked, view.marker_reader(plot, most))
            placements |= dict(zip(model.populations, found, strict=True))
        return placements

    def _learned(self, plot: Plot) -> PlotModel | None:
        is_found = self._has_stable and plot.populations == (STABLE,)
        return None if is_found else self._plots.get(plot.populations[0])


class _View:
    """A sample on a model's axes, checked for scale. `axes` gives each with the sample's matrix.

    With a `stable` gate, its events stand for the whole sample.
    """

    def __init__(
        self,
        model: LearnedTree,
        sample: Sample,
        axes: Mapping[Axis, Axis],
        stable: PlacedGate | None,
        markers: OtherMarkers,
    ) -> None:
        self._model, self._markers = model, markers
        self._times: dict[Axis, Floats] = {}
        self.membership, self.stable = Membership(sample), stable
        self._top = STABLE if stable else ROOT
        if stable:
            self.membership.add(ROOT, {STABLE: stable.gate})
        self.axes = {axis: resolve_axis(sample, bound) for axis, bound in axes.items()}
        refuse_missing_matrix(sample, self.axes.values())
        some = self.membership.some_points(self._top, list(self.axes.values()))
        self._ancestor = dict(zip(self.axes, some, strict=True))
        for axis in filter(model.spreads.__contains__, self.axes):
            if spread := Spread.of(self._ancestor[axis]):
                refuse_other_scale(sample.title, axis, spread, model.spreads[axis])
            refuse_constant(self.membership, self.axes[axis], self._ancestor[axis])

    def own(self, axes: Iterable[Axis]) -> tuple[Axis, ...]:
        """The model's axes as this sample has them."""
        return tuple(self.axes[axis] for axis in axes)

    def times(self, plot: Plot) -> Floats:
        """The start and the end of the run on a plot's time axis. Empty if there are no events."""
        axis = next(self.axes[each] for each in plot.axes if is_time(each.channel))
        if axis not in self._times:
            times = self.membership.points(ROOT, [axis])[0]
            times = times[np.isfinite(times)]
            self._times[axis] = times[[times.argmin(), times.argmax()]] if len(times) else times
        return self._times[axis]

    def marker_reader(self, plot: Plot, most: int) -> ReadMarkers:
        """Reads other markers of the parent's events that `clouds` gives for the same `most`."""
        return self._markers.reader(subsample(self.membership.events[plot.parent], most))

    def clouds(self, plots: Sequence[Plot], most: int = MAX_BINNED_EVENTS) -> dict[Plot, Clouds]:
        """For plots of one parent, some of its events and some of the whole sample's."""
        learned = {plot: self._model.learned_axes(plot.populations[0]) for plot in plots}
        axes = list(dict.fromkeys(axis for each in learned.values() for axis in each))
        points = self.membership.some_points(plots[0].parent, self.own(axes), most) if axes else ()
        rows, clouds = dict(zip(axes, points, strict=True)), {}
        for plot in plots:
            parent = np.array([rows[axis] for axis in learned[plot]])
            is_top = plot.parent in (ROOT, self._top)
            ancestor = parent if is_top else np.array([self._ancestor[a] for a in learned[plot]])
            clouds[plot] = parent, ancestor
        return clouds
