"""Placing a plot's gates once for each group of samples: on its controls, or on all of it."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gatewright.data.arrays import Floats, subsample
from gatewright.data.axis import Axis
from gatewright.data.cohort import Cohort
from gatewright.data.errors import InputError
from gatewright.data.progress import Progress
from gatewright.data.sample import Sample
from gatewright.data.scales import is_marker_channel
from gatewright.gates.share import DEFAULT_PERCENTILE, EVERY_POPULATION, Share
from gatewright.gates.strategy import Plot, Strategy
from gatewright.learn.control_tails import EdgeShares, Threshold, move_threshold
from gatewright.learn.plot_model import Placement, PlotModel

POSITIVE_CONTROL = "the control has a population in this gate, so its tail was not used"

# Events read for one group, shared among its samples.
_POOLED_EVENTS = 200_000
# A gate drawn clear of an example's control must not hang on the next control's brightest stray.
_MAX_LEARNED_PERCENTILE = 99.99

Clouds = tuple[Floats, Floats]
"""A plot's parent events, and some of the whole sample's."""


def shared_plots(
    strategy: Strategy, shares: Sequence[Share]
) -> Iterator[tuple[Plot, Share, list[str]]]:
    """Each shared plot from the top down, with its rule and the populations that were named."""
    rules: dict[str, Share] = {}
    for share in sorted(shares, key=lambda share: share.population != EVERY_POPULATION):
        every = share.population == EVERY_POPULATION
        chosen = strategy if every else [strategy[share.population]]
        rules |= dict.fromkeys((population.path for population in chosen), share)
    for plot in strategy.plots:
        shared = [path for path in plot.populations if path in rules]
        named = [path for path in shared if rules[path].population != EVERY_POPULATION]
        own = [rules[path] for path in named or shared]
        if len({(rule.by, rule.on, rule.percentile) for rule in own}) > 1:
            raise InputError(f"Gates on the plot of '{plot.populations[0]}' need one rule.")
        if own:
            yield plot, own[0], named


@dataclass(frozen=True, eq=False)
class SharedPlot:
    """A plot whose gates are placed once for each group.

    Attributes
    ----------
    axes
        The axes that `model` learned on.
    named
        The populations that the user named, which siblings and `"*"` are not.
    edge_shares
        By population and example, the shares of events above the gate's thresholds.
    """

    model: PlotModel
    axes: tuple[Axis, ...]
    rule: Share
    named: Collection[str]
    locked: Collection[str]
    edge_shares: Mapping[str, Mapping[str, EdgeShares]]

    def place(
        self, cohort: Cohort, read: Callable[[Sample, int], Clouds], title: str, progress: Progress
    ) -> dict[str, list[Placement] | str]:
        """Each sample's placements, or why it has none. `read` gives at most so many events."""
        groups, looked_at = self.rule.groups(cohort)
        controls = self._example_controls(cohort, looked_at)

        def read_part(sample: Sample) -> Clouds:
            most = _POOLED_EVENTS // len(looked_at[groups[sample.name]]) + 1
            parent, ancestor = read(sample, most)
            return parent, subsample(ancestor, most).copy()

        placed: dict[str, list[Placement] | str] = {}
        for done, (group, names) in enumerate(looked_at.items(), 1):
            clouds, failures = cohort.select(names).process(read_part, "")
            if clouds:
                parent, ancestor = (np.hstack(each) for each in zip(*clouds.values(), strict=True))
                found = self.model.place(parent, ancestor, self.locked)
                placed[group] = self._by_tails(found, parent, controls) if self.rule.on else found
            else:
                cause = next(iter(failures.values()), "Add one to the samples and the sheet.")
                placed[group] = f"its group '{group}' has no usable control. {cause}"
            progress(f"Sharing {title}", done, len(looked_at))
        ungrouped = f"the sample sheet gives it no '{self.rule.by}'. Fill it in."
        return {name: placed[groups[name]] if name in groups else ungrouped for name in cohort}

    def _example_controls(self, cohort: Cohort, looked_at: Mapping[str, list[str]]) -> list[str]:
        """The examples that are controls: by the sheet, or by their names if they are not in it."""
        if not self.rule.on:
            return []
        column, value = self.rule.on
        listed, controls = cohort.column(column), {n for each in looked_at.values() for n in each}
        # A dose of 0 or a tube 1 is no word to know a file by.
        is_word = any(letter.isalpha() for letter in value) and len(value) > 2
        return [
            name
            for name in self.model.examples.names
            if name in controls or (name not in listed and is_word and _mentions(name, value))
        ]

    def _by_tails(
        self, placements: list[Placement], control: Floats, examples: Sequence[str]
    ) -> list[Placement]:
        """Alignment goes by the bulk of the cells, and leaves a control's tail to chance."""
        paths, shapes = self.model.populations, [each.shape for each in placements]
        fixed = {k for k, path in enumerate(paths) if path in self.locked} | {*self.model.unseen}
        placements, settled = list(placements), set(fixed)
        for k in sorted(range(len(paths)), key=lambda k: paths[k] not in self.named):
            axes = (a for a, axis in enumerate(self.axes) if is_marker_channel(axis.channel))
            found = [each for a in axes if (each := Threshold.of(shapes[k], control, a))]
            if k in settled or not found:
                continue
            threshold, is_named = min(found, key=self._rank), paths[k] in self.named
            if threshold.has_cluster and not (is_named and self.rule.percentile):
                if is_named:
                    flags = (*placements[k].flags, POSITIVE_CONTROL)
                    placements[k] = replace(placements[k], flags=flags)
                continue
            percentile = self.rule.percentile or self._shown(paths[k], threshold.axis, examples)
            # Nothing says that the control lacks the marker of a gate that was not named.
            if percentile or is_named:
                shift = threshold.shift_to(percentile or DEFAULT_PERCENTILE)
                moved = move_threshold(shapes, k, threshold, shift, fixed)
                settled |= {n for n, each in enumerate(moved) if each != shapes[n]}
                shapes = moved
        return [replace(each, shape=shape) for each, shape in zip(placements, shapes, strict=True)]

    def _rank(self, threshold: Threshold) -> tuple[bool, bool, float]:
        """First the axis that the control is named for, as in FMO-CD25, and then the emptiest."""
        is_named = self.rule.on and _mentions(self.rule.on[1], self.axes[threshold.axis].label)
        return not is_named, threshold.has_cluster, threshold.share

    def _shown(self, path: str, axis: int, examples: Sequence[str]) -> float | None:
        """The percentile at which the examples' controls have this threshold."""
        measured = self.edge_shares.get(path, {})
        shares = [s for n in examples if n in measured and (s := measured[n][axis]) is not None]
        return (
            min(100 * (1 - float(np.median(shares))), _MAX_LEARNED_PERCENTILE) if shares else None
        )


def _mentions(text: str, words: str) -> bool:
    """Whether a text has these words, whatever their case and whatever parts them."""
    own, wanted = (" ".join(re.findall(r"[^\W_]+", each.casefold())) for each in (text, words))
    return bool(wanted) and f" {wanted} " in f" {own} "
