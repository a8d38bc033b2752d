"""Cross-validation: scoring each gated sample with a model that was trained without it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from html import escape

import numpy as np
import pandas as pd

from gatewright.data.errors import InputError
from gatewright.data.progress import Progress, silent
from gatewright.data.sample import Sample
from gatewright.formats.samples import Samples, read_cohort
from gatewright.gates.gate_set import GateSet
from gatewright.gates.gating import Gating
from gatewright.gates.labels import LabelTree
from gatewright.gates.membership import Membership
from gatewright.gates.results import Table
from gatewright.gates.strategy import Strategy
from gatewright.learn.examples.readings import Readings, with_small_tables_open
from gatewright.learn.methods.registry import Method
from gatewright.runs.gate_sources import Gates, read_gates_for
from gatewright.stats.held_out import Trial, held_out_splits, hold_out
from gatewright.stats.learning_curve import CURVE_TITLE, SCORES_TITLE, advice
from gatewright.stats.scores import Rows, Scores, count_agreement, rarity_notes, tabulate
from gatewright.stats.truths import TrueEvents, gates_truth

# Numbers of examples on the learning curve. The steps grow, since each example adds less.
_CURVE_SIZES = (1, 2, 3, 5, 8, 13, 21, 34, 55)


@dataclass(frozen=True, eq=False, repr=False)
class Validation:
    """Scores on held-out samples, as `cross_validate` returns them.

    Attributes
    ----------
    scores
        The method's scores.
    static
        The static gate's scores on the same folds, as a baseline.
    curve
        Mean F1 by the number of examples. To be quick, it uses `"align"` for every method except
        `"static"`.
    unit
        What was held out: `"sample"`, or a column of the sheet.
    min_events
        A sample counts towards a population's scores if the true population has this many events.
    notes
        The populations that were not scored, and the samples that could not serve as examples.
    by_population
        Mean scores, the gain over the static gate, and the correlation and bias of the percentages.
    advice
        A sentence on whether gating more samples by hand would help.
    gating
        The held-out gates, with these results for a report.
    """

    scores: Scores
    static: Scores
    curve: pd.DataFrame
    unit: str
    min_events: int
    notes: tuple[str, ...] = ()

    @cached_property
    def by_population(self) -> pd.DataFrame:
        """Scores, the gain over the static gate, and how percentages of the parent agree.

        `bias` is the mean of the automatic minus the manual percentage, in percentage points.
        """
        table = self.scores.by_population(min_events=self.min_events)
        table["static_f1"] = self.static.by_population(min_events=self.min_events)["f1"]
        table["gain"] = table["f1"] - table["static_f1"]
        correlation, bias = {}, {}
        for population, rows in self.scores.by_sample.groupby("population"):
            both = rows[["percent", "true_percent"]].dropna()
            if len(both) > 2 and (both.std() > 0).all():
                correlation[population] = both["percent"].corr(both["true_percent"])
            bias[population] = (both["percent"] - both["true_percent"]).mean()
        table["correlation"] = [correlation.get(each, np.nan) for each in table.index]
        table["bias"] = [bias.get(each, np.nan) for each in table.index]
        return table

    @property
    def advice(self) -> str:
        """Whether gating more samples by hand would help."""
        return advice(self.curve)

    @property
    def gating(self) -> Gating:
        """The held-out gates, carrying these results for a report."""
        basics = f"Held out by {self.unit}. Bias is in points of percent of parent."
        note = " ".join([basics, *self.notes])
        method = self.scores.gating.provenance.method
        scores = self.by_population.reset_index().assign(method=method, held_out=self.unit)
        curve = self.curve.assign(method="static" if method == "static" else "align")
        results = {
            SCORES_TITLE: Table.from_frame(scores, note),
            CURVE_TITLE: Table.from_frame(curve, self.advice, "learning curve"),
        }
        basis = self.scores.gating.basis()
        return replace(
            self.scores.gating, results={k: replace(v, basis=basis) for k, v in results.items()}
        )

    def __repr__(self) -> str:
        return "\n".join([self.by_population.round(3).to_string(), *self.notes, self.advice])

    def _repr_html_(self) -> str:
        text = "".join(f"<p>{escape(each)}</p>" for each in (*self.notes, self.advice))
        return self.by_population.round(3).to_html() + text


def cross_validate(
    samples: Samples,
    *,
    gates: Gates,
    by: str | None = None,
    folds: int = 5,
    method: Method = "auto",
    min_events: int = 20,
    seed: int = 0,
    progress: Progress = silent,
) -> Validation:
    """Estimate how well a method gates new samples, by holding out each fold of gated samples.

    Parameters
    ----------
    samples
        The gated samples, in any form that `read_cohort` takes.
    gates
        The samples' gates: a workspace, a run or gating, or a `gating_structure.csv`.
    by
        A column of the sample sheet, such as donor or site, whose groups are held out whole. The
        sheet is the cohort's: see `read_cohort`. By default, single samples are held out.
    folds
        The number of folds, at least 2. It is reduced if there are fewer samples or groups.
    method
        How gates are placed, as for `train`.
    min_events
        Average a population's scores over the samples in which it truly has this many events.
    seed
        Seeds the split into folds and the training.
    progress
        Called with a task's name, the steps done and the steps in all.

    Returns
    -------
    Validation
        The scores, the learning curve and the held-out gates.

    Examples
    --------
    >>> gating = gw.simulate_cohort(samples=2, events=500)
    >>> validation = gw.cross_validate(gating.cohort, gates=gating, method="static")
    >>> validation.advice
    'Too few samples are gated to tell whether more would help.'
    """
    if seed < 0:
        raise InputError("The seed must be at least 0.")
    cohort = with_small_tables_open(read_cohort(samples), progress)
    source = read_gates_for(gates, cohort)
    splits, failures = held_out_splits(cohort, source, by, folds, seed)

    most = min(len(examples) for examples, _ in splits)
    sizes = [size for size in _CURVE_SIZES if size < 0.8 * most] + [most]
    main, static = Trial(method, checked=True), Trial("static")
    curve = [Trial("static" if method == "static" else "align", size) for size in sizes]
    readings = Readings(sum(len(tests) for _, tests in splits))
    counter, trials = partial(_counter, source, readings), [main, static, *curve]
    held = hold_out(cohort, source, splits, trials, counter, readings, seed, progress)

    def score(trial: Trial) -> Scores:
        gating = held[trial].gating(cohort)
        gating = replace(gating, failures={**gating.failures, **failures})
        counted, unscored, file = held[trial].scores, held[trial].unscored, source.source
        return tabulate(gating, file, file.name, counted, unscored, gating.strategy.by_path)

    scores = score(main)
    if scores.by_population(min_events=min_events).empty:
        raise InputError(
            f"No population has {min_events:,} true events in any sample. Lower `min_events=...`."
        )
    table = pd.DataFrame({"examples": sizes, "f1": _curve(list(map(score, curve)), min_events)})
    notes = [
        *(
            f"Not scored: '{path}' was never both learned and held out."
            for path in scores.unmatched
        ),
        *rarity_notes(scores, min_events),
        *(
            f"Not used as an example: {reason}"
            for name, reason in held[main].unlearned.items()
            if name in held[main].scores
        ),
    ]
    return Validation(scores, score(static), table, by or "sample", min_events, tuple(notes))


def _curve(points: list[Scores], min_events: int) -> list[float]:
    """Mean F1 over the gates that every point has, since a model of few examples may lack some."""
    tables = [each.by_sample.set_index(["sample", "population"]) for each in points]
    scores = [each.loc[each["true_count"] >= min_events, "f1"] for each in tables]
    shared = pd.concat(scores, axis=1, join="inner", ignore_index=True)
    return [float(mean) for mean in shared.groupby(level="population").mean().mean()]


def _counter(
    source: GateSet | LabelTree, readings: Readings, sample: Sample
) -> Callable[[Strategy, Membership], Rows]:
    """Counts each model's agreement with the true gates, which are applied to the sample once."""
    truths: dict[object, dict[str, TrueEvents]] = {}

    def count(tree: Strategy, ours: Membership) -> Rows:
        if (key := (tuple(tree.by_path), frozenset(ours.events))) not in truths:
            truths[key] = gates_truth(tree, source, readings.masks_of)(sample, ours.events)
        return count_agreement(tree, ours, truths[key])

    return count
