"""How good one target's gates are: on held-out events, marker by marker, and across restarts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gatewright.data.arrays import Floats, Mask
from gatewright.data.axis import Axis
from gatewright.gates.shapes import Polygon
from gatewright.search.phenotype import describe, is_multimodal
from gatewright.search.problem import (
    MIN_TARGET_EVENTS,
    Limits,
    Pool,
    Quality,
    SearchStep,
    Survey,
    markers_of,
)
from gatewright.search.ranges import within
from gatewright.search.refits import Refits, assigned


class Stability(NamedTuple):
    """The result of repeating the whole search without each fold.

    `quality` is on the events that each repeat did not see. `markers` is the share of repeats that
    chose each marker, and `same` the share that chose exactly the reported markers.
    """

    quality: Quality
    markers: dict[str, float]
    same: float
    repeats: int


@dataclass(frozen=True, eq=False, repr=False)
class Evidence:
    """One target's gates and their scores. Each score is computed when it is first read.

    Scores are at the target's true abundance within the parent, and every sample counts the same.
    For held-out scores, the gates are fitted again without each fold, and scored on that fold.

    Attributes
    ----------
    name
        The target's name.
    steps
        The gates in order. Each has a `pair` of indices into `axes`, and a `polygon` whose open
        sides lie far out. `polygons` has them within the instrument's range.
    by_step
        After each step, the `purity`, `yield_` and `f` of these very gates.
    by_step_unmoved
        The same, if the gates do not follow each sample's shift.
    held_out
        As `by_step`, but the last is on held-out data. Only the whole series can be, since a refit
        may make a cut in another step.
    held_out_unit
        What was held out: `"samples"` or `"events"`.
    fitted
        The whole series' scores on the events that it was fitted to, less `claimed` ones.
    by_sample
        Those scores in each sample, by name.
    worst_sample
        Among several samples with 10 events of the target, the name of the one with the lowest F.
    unmoved
        The scores if the gates do not follow each sample's shift. `None` if none was allowed for.
    curve
        Held-out scores on the same markers, by beta.
    contributions
        By marker, the F that is lost without it.
    stability
        How often the same markers are chosen when the search is repeated without each fold.
    phenotype
        The target compared with the other events, such as `"CD34+ CD38- CD90dim"`.
    abundance
        The target's share of the parent, from 0 to 1.
    pool
        The weighted subsample of events that was searched.
    axes
        The axis of each marker in the pool.
    survey
        The samples, their shifts, and the ranges of the axes.
    limits
        The settings of the search.
    shared
        The first steps, which other targets use too. They are not fitted again.
    own
        The remaining steps.
    claimed
        The pool's events that are assigned to a purer target, even if they pass these gates.
    counted
        For each sample, a tally of all its events after each step, and then of the final
        population, as shares of the parent. It is empty until the search has ended.

    Examples
    --------
    >>> truth = gw.simulate_cohort(samples=1, events=1000)
    >>> found = gw.find_gates(truth.cohort, target="CD3", gates=truth, max_steps=1, restarts=2)
    >>> evidence = found.targets["CD3"]
    >>> "CD3+" in evidence.phenotype, evidence.held_out[-1].purity > 0.8
    (True, True)
    """

    name: str
    pool: Pool
    axes: Sequence[Axis]
    survey: Survey
    limits: Limits
    shared: list[SearchStep]
    own: list[SearchStep]
    claimed: Mask | None = None
    counted: Mapping[str, Floats] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<Evidence for '{self.name}': {self.phenotype}, F {self.fitted.f:.3f} as fitted>"

    @property
    def steps(self) -> list[SearchStep]:
        return self.shared + self.own

    @property
    def abundance(self) -> float:
        """The target's share of the parent."""
        return float(self._totals[-1, 2])

    @cached_property
    def polygons(self) -> list[Polygon]:
        """The steps' gates for the average sample, within the instrument's range."""
        return self.polygons_for(None)

    def polygons_for(self, sample: str | None) -> list[Polygon]:
        """The steps' gates, moved by one sample's shift.

        Parameters
        ----------
        sample
            The sample's name, or `None` for the average sample.

        Returns
        -------
        list of Polygon
            In display units, and within the instrument's range.

        Examples
        --------
        >>> truth = gw.simulate_cohort(samples=1, events=1000)
        >>> found = gw.find_gates(truth.cohort, target="CD3", gates=truth, max_steps=1)
        >>> len(found.targets["CD3"].polygons_for("flow01"))
        1
        """
        shift, ranges = self.survey.shift_of(sample), self.survey.ranges
        rows = ((list(pair), polygon) for pair, polygon in self.steps)
        return [within(polygon.vertices + shift[pair], ranges[:, pair]) for pair, polygon in rows]

    @cached_property
    def held_out_unit(self) -> str:
        """`"samples"` if several have the target, and else `"events"`."""
        return "samples" if len(self._samples_with_target) > 1 else "events"

    @cached_property
    def by_step(self) -> list[Quality]:
        return [self._quality(tally) for tally in self._totals[:-1]]

    @cached_property
    def by_step_unmoved(self) -> list[Quality]:
        pool = self.pool.shifted(self.survey.shifts)
        return [self._quality(pool.tally(kept)) for kept in pool.inside(self.steps)]

    @property
    def fitted(self) -> Quality:
        """Scores on the events that the gates were fitted to: optimistic for a small target."""
        return self._quality(self._totals[-1])

    @cached_property
    def by_sample(self) -> dict[str, Quality]:
        return {name: self._quality(tallies[-1]) for name, tallies in self.counted.items()}

    @property
    def worst_sample(self) -> str | None:
        names = [name for name in self._samples_with_target if name in self.counted]
        return min(names, key=lambda name: self.by_sample[name].f) if len(names) > 1 else None

    @cached_property
    def shifted_markers(self) -> list[str]:
        """The gates' markers on which the samples were moved onto their average."""
        shifts = self.survey.shifts
        return [self.axes[m].label for m in markers_of(self.steps) if shifts[:, m].any()]

    @cached_property
    def unmoved(self) -> Quality | None:
        if not self.shifted_markers:
            return None
        pool = self.pool.shifted(self.survey.shifts)
        return self._quality(pool.tally(assigned(pool, self.steps, self.claimed)))

    @property
    def held_out(self) -> list[Quality]:
        return [*self.by_step[:-1], self._cross_validated[self.limits.beta]]

    @property
    def curve(self) -> dict[float, Quality]:
        return dict(sorted(self._cross_validated.items(), reverse=True))

    @cached_property
    def contributions(self) -> dict[str, float]:
        """The F that is lost without each marker, with the gates fitted again."""
        return {self.axes[m].label: lost for m, lost in self._refits.drop_each_marker().items()}

    @cached_property
    def stability(self) -> Stability:
        tally, chosen = self._refits.restart()
        uses = {m: sum(m in each for each in chosen) / len(chosen) for m in set().union(*chosen)}
        markers = {self.axes[m].label: uses[m] for m in sorted(uses, key=lambda m: (-uses[m], m))}
        same = sum(each == set(markers_of(self.steps)) for each in chosen) / len(chosen)
        return Stability(self._quality(tally), markers, same, len(chosen))

    @cached_property
    def phenotype(self) -> str:
        return describe(self.pool, self.axes, self.steps)

    @property
    def summary(self) -> list[str]:
        """What to expect of these gates, in a few sentences."""

        def figures(quality: Quality) -> str:
            return f"{quality.purity:.1%} purity and {quality.yield_:.1%} yield"

        count = len(self.survey.sizes)
        searched = f"the {count} samples, counted equally" if count > 1 else "the events searched"
        lines = [
            f"Expect {figures(self.held_out[-1])}, going by held-out {self.held_out_unit}. Each "
            f"step's figures are a count of its gate on {searched}."
        ]
        if self.fitted != self.by_step[-1]:
            lines.append(
                f"Purer targets then take some events, which leaves {figures(self.fitted)}. The "
                "other figures allow for that."
            )
        if worst := self.worst_sample:
            lines.append(f"The worst sample is {worst}, with {figures(self.by_sample[worst])}.")
        if self.unmoved:
            lines.append(
                f"The gates follow each sample's shift in {', '.join(self.shifted_markers)}, and "
                f"are given for the average sample. Unmoved, they have {figures(self.unmoved)}."
            )
        return lines

    @cached_property
    def split_markers(self) -> list[str]:
        """The markers on which the target has several modes, so that one gate may not suit it."""
        values = self.pool.values[:, np.flatnonzero(self.pool.labels == 0)[:5000]]
        return [
            axis.label for axis, row in zip(self.axes, values, strict=True) if is_multimodal(row)
        ]

    @cached_property
    def _samples_with_target(self) -> list[str]:
        counts = self.pool.by_sample(self.pool.labels == 0)
        names = zip(self.survey.sizes, counts, strict=False)
        return [name for name, count in names if count >= MIN_TARGET_EVENTS]

    @cached_property
    def _refits(self) -> Refits:
        by_samples = self.held_out_unit == "samples"
        return Refits(self.pool, self.limits, self.shared, self.own, self.claimed, by_samples)

    @cached_property
    def _cross_validated(self) -> dict[float, Quality]:
        return {beta: self._quality(tally) for beta, tally in self._refits.cross_validate().items()}

    @cached_property
    def _totals(self) -> Floats:
        if self.counted:
            return np.asarray(np.mean(list(self.counted.values()), axis=0))
        final = assigned(self.pool, self.steps, self.claimed)
        tallies = [self.pool.tally(kept) for kept in (*self.pool.inside(self.steps), final)]
        return np.array(tallies) / self.pool.weights.sum(dtype=float)

    def _quality(self, tally: Floats) -> Quality:
        return Quality.of(tally, self.limits.reported_beta)
