"""Cross-validation: scoring each gated sample with a model that was trained without it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from gatewright.data.cohort import Cohort
from gatewright.data.errors import InputError
from gatewright.data.progress import Progress, silent
from gatewright.formats.samples import Samples, read_cohort
from gatewright.gates.gate_set import GateSet
from gatewright.gates.gating import Gating
from gatewright.gates.labels import LabelTree
from gatewright.gates.results import Table
from gatewright.gates.strategy import Strategy
from gatewright.learn.methods.registry import Method
from gatewright.learn.train import train
from gatewright.runs.gate_sources import Gates, read_gates_for
from gatewright.stats.scores import Scores, evaluate

# Numbers of examples on the learning curve. The steps grow, since each example adds less.
_CURVE_SIZES = (1, 2, 3, 5, 8, 13, 21, 34, 55)
# More examples are advised if the curve's last step removed this share of the error.
_MIN_ERROR_REDUCTION = 0.07
# A table is slow to read, so a cohort whose files are smaller than this stays open for all folds.
_KEPT_OPEN_BYTES = 200 << 20

Split = tuple[list[str], list[str]]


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
        if len(self.curve) < 2:
            return "Too few samples are gated to tell whether more would help."
        (fewer, before), (more, after) = self.curve[["examples", "f1"]].tail(2).to_numpy()
        helps = after - before > max(_MIN_ERROR_REDUCTION * (1 - before), 0.003)
        verdict = "would probably help" if helps else "would add little"
        return (
            f"From {fewer:.0f} to {more:.0f} examples, mean F1 went from {before:.3f} to "
            f"{after:.3f}. Gating more samples {verdict}."
        )

    @property
    def gating(self) -> Gating:
        """The held-out gates, carrying these results for a report."""
        note = f"Held out by {self.unit}. Bias is in points of percent of parent."
        results = {
            "Cross-validation": Table.from_frame(self.by_population.reset_index(), note),
            "Learning curve": Table.from_frame(self.curve, self.advice, "learning curve"),
        }
        basis = self.scores.gating.basis()
        return replace(
            self.scores.gating, results={k: replace(v, basis=basis) for k, v in results.items()}
        )

    def __repr__(self) -> str:
        return f"{self.by_population.round(3).to_string()}\n{self.advice}"

    def _repr_html_(self) -> str:
        return f"{self.by_population.round(3).to_html()}<p>{self.advice}</p>"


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
    cohort = read_cohort(samples)
    source = read_gates_for(gates, cohort)
    files = [cohort.file(name) for name in cohort]
    if sum(f.path.stat().st_size for f in files if f and f.path.is_file()) < _KEPT_OPEN_BYTES:
        cohort = cohort.with_tables_open(
            cohort.process(lambda sample: sample, "Reading", progress)[0]
        )
    splits, failures = held_out_splits(cohort, source, by, folds, seed)

    def score(method: Method, splits: Sequence[Split]) -> Scores:
        gating = gate_held_out(cohort, source, splits, method, seed, progress)
        return evaluate(replace(gating, failures={**gating.failures, **failures}), truth=source)

    scores = score(method, splits)
    curve_method: Method = "static" if method == "static" else "align"
    most = min(len(examples) for examples, _ in splits)
    curve = []
    for size in [size for size in _CURVE_SIZES if size < 0.8 * most] + [most]:
        fewer = score(curve_method, [(examples[:size], tests) for examples, tests in splits])
        curve.append((size, fewer.by_population(min_events=min_events)["f1"].mean()))
    static = scores if method == "static" else score("static", splits)
    table = pd.DataFrame(curve, columns=["examples", "f1"])
    return Validation(scores, static, table, by or "sample", min_events)


def held_out_splits(
    cohort: Cohort, source: GateSet | LabelTree, by: str | None, folds: int, seed: int
) -> tuple[list[Split], dict[str, str]]:
    """Return each fold's shuffled examples and test samples, and why any sample is left out."""
    if folds < 2:
        raise InputError("Cross-validation needs at least 2 folds.")
    gated, failures = cohort.process(source.tree_for, "")
    groups = cohort.column(by) if by else {name: name for name in gated}
    failures |= {
        n: f"{n} has no '{by}' in the sample sheet. Fill it in." for n in gated if n not in groups
    }
    groups = {name: groups[name] for name in gated if name in groups}
    rng = np.random.default_rng(seed)
    distinct = rng.permutation(sorted(set(groups.values()))).tolist()
    if len(distinct) < 2:
        cause = f"Holding out needs at least two gated {f'groups by {by}' if by else 'samples'}."
        raise InputError("\n".join([cause, *failures.values()]))
    fold_of = {group: number % folds for number, group in enumerate(distinct)}

    def splits() -> Iterator[Split]:
        for fold in range(min(folds, len(distinct))):
            names = rng.permutation(list(groups)).tolist()
            tests = [name for name in groups if fold_of[groups[name]] == fold]
            yield [name for name in names if fold_of[groups[name]] != fold], tests

    return list(splits()), failures


def gate_held_out(
    cohort: Cohort,
    gates: Gates,
    splits: Sequence[Split],
    method: Method,
    seed: int,
    progress: Progress,
) -> Gating:
    """Gate each split's test samples with a model of its examples, and merge the results."""
    parts, task = [], f"{method}, {len(splits[0][0])} examples"
    for done, (examples, tests) in enumerate(splits):
        progress(task, done, len(splits))
        model = train(cohort.select(examples), gates=gates, method=method, seed=seed)
        parts.append(model.predict(cohort.select(tests)))
    progress(task, len(splits), len(splits))
    gated = {name: each for part in parts for name, each in part.samples.items()}
    return Gating(
        Strategy.union(part.strategy for part in parts),
        cohort,
        {name: gated[name] for name in cohort if name in gated},
        {name: reason for part in parts for name, reason in part.failures.items()},
        replace(parts[0].provenance, examples=("the other folds",), model=None),
    )
