"""Comparing a gating with a truth, event by event."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gatewright.data.errors import InputError
from gatewright.data.progress import Progress, silent
from gatewright.data.sample import Sample
from gatewright.formats.output import writing
from gatewright.formats.samples import FilePath
from gatewright.formats.tables.csv_writer import write_csv
from gatewright.gates.gate_set import GateSet
from gatewright.gates.gating import Gating
from gatewright.gates.labels import LabelTree
from gatewright.gates.masks import marks_of
from gatewright.gates.membership import Membership
from gatewright.gates.strategy import Strategy
from gatewright.runs.gate_sources import Gates, read_gates_for

if TYPE_CHECKING:
    import pandas as pd

METRICS = ["accuracy", "precision", "recall", "f1"]

Rows = list[tuple[str | int, ...]]


@dataclass(frozen=True, eq=False, repr=False)
class Scores:
    """How well a gating agrees with the true gates, as `evaluate` returns it.

    Attributes
    ----------
    gating
        The gating that was scored.
    truth
        The file or run that holds the true gates.
    by_sample
        A row for each sample and population: counts, accuracy, precision, recall and F1 over all of
        the sample's events, and both percentages of the parent. A ratio of 0 to 0 is NaN.
    failures
        For each sample that was not scored, the reason.
    unmatched
        The paths of the gating's populations that the truth has in no sample.
    """

    gating: Gating
    truth: Path
    by_sample: "pd.DataFrame"
    failures: dict[str, str]
    unmatched: tuple[str, ...]

    def by_population(self, *, min_events: int = 0) -> "pd.DataFrame":
        """Average each population's scores over the samples.

        Parameters
        ----------
        min_events
            Use only the samples in which the true population has at least this many events.

        Returns
        -------
        pandas.DataFrame
            Accuracy, precision, recall, F1 and the number of samples, indexed by population path.

        Examples
        --------
        >>> gating = gw.simulate_cohort(samples=2, events=500)
        >>> list(gw.evaluate(gating, truth=gating).by_population(min_events=20).columns)
        ['accuracy', 'precision', 'recall', 'f1', 'samples']
        """
        rows = self.by_sample[self.by_sample["true_count"] >= min_events]
        groups = rows.groupby("population", sort=False)
        means = groups[METRICS].mean().assign(samples=groups.size())
        return means.loc[[each.path for each in self.gating.strategy if each.path in means.index]]

    def save(self, path: FilePath) -> None:
        """Write `by_sample` as CSV.

        Parameters
        ----------
        path
            The file to write.

        Examples
        --------
        >>> gating = gw.simulate_cohort(samples=2, events=500)
        >>> gw.evaluate(gating, truth=gating).save("scores.csv")
        """
        header = list(self.by_sample.columns)
        with writing(self.gating, Path(path), "a table of scores", [self.truth]) as output:
            write_csv(output.file(), header, self.by_sample.itertuples(index=False))

    def __repr__(self) -> str:
        return self.by_population().round(3).to_string()

    def _repr_html_(self) -> str:
        return self.by_population().round(3).to_html()


def evaluate(gating: Gating, *, truth: Gates, progress: Progress = silent) -> Scores:
    """Score a gating against true gates, event by event.

    Populations are matched by path, or else by name. Those that only one side has are not scored.

    Parameters
    ----------
    gating
        The gating to score.
    truth
        The true gates: a workspace, Gating-ML, a run or gating, or a `gating_structure.csv`.
    progress
        Called with a task's name, the steps done and the steps in all.

    Returns
    -------
    Scores
        Accuracy, precision, recall and F1 for each sample and population.

    Examples
    --------
    >>> gating = gw.simulate_cohort(samples=2, events=500)
    >>> float(gw.evaluate(gating, truth=gating).by_population().loc["Lymphocytes", "f1"])
    1.0
    """
    source = read_gates_for(truth, gating.cohort)

    def score(sample: Sample) -> Rows:
        return row_counter(source, sample)(gating.strategy, gating.membership(sample))

    results, failures = gating.process(score, "Scoring", progress)
    return tabulate(gating, source.source, results, failures)


def row_counter(
    truth: GateSet | LabelTree, sample: Sample
) -> Callable[[Strategy, Membership], Rows]:
    """A function that compares populations with the sample's true ones, which it gates once."""
    true_tree = cache(lambda: truth.tree_for(sample))

    @cache
    def true_events(*paths: str) -> Membership:
        return true_tree().membership(sample, part=true_tree().strategy.leading_to(paths))

    def count(strategy: Strategy, ours: Membership) -> Rows:
        tree = true_tree().strategy
        pairs = {
            p: other for p, other in _match_populations(strategy, tree).items() if p in ours.events
        }
        theirs = true_events(*pairs.values())
        return [
            (
                sample.name,
                path,
                len(sample),
                theirs.count(other),
                ours.count(path),
                int(np.count_nonzero(marks_of(ours.events[path], theirs.mask(other)))),
                theirs.count(tree[other].parent),
                ours.count(strategy[path].parent),
            )
            for path, other in pairs.items()
        ]

    return count


def tabulate(
    gating: Gating, truth: Path, counted: Mapping[str, Rows], failures: dict[str, str]
) -> Scores:
    """The scores, from each sample's rows of `row_counter`."""
    import pandas as pd

    rows = [row for name in gating.samples for row in counted.get(name, ())]
    if not rows:
        cause = next(iter(failures.values()), "They have no population in common.")
        raise InputError(f"Nothing can be scored against {truth.name}. {cause}")
    columns = ["sample", "population", "events", "true_count", "count", "true_positives"]
    table = pd.DataFrame(rows, columns=[*columns, "true_parent", "parent"])
    true, found, both = table["true_count"], table["count"], table["true_positives"]
    table["accuracy"] = 1 - (true + found - 2 * both) / table["events"]
    table["precision"], table["recall"] = both / found, both / true
    table["f1"] = 2 * both / (true + found)
    table["true_percent"] = 100 * true / table.pop("true_parent")
    table["percent"] = 100 * found / table.pop("parent")
    scored = set(table["population"])
    unmatched = tuple(p.path for p in gating.strategy if p.path not in scored)
    return Scores(gating, truth, table, failures, unmatched)


def _match_populations(ours: Strategy, theirs: Strategy) -> dict[str, str]:
    by_name = {name: path for path, name in theirs.short_names.items()}
    pairs = {
        p: p if p in theirs.by_path else by_name.get(name) for p, name in ours.short_names.items()
    }
    return {
        path: other
        for path, other in pairs.items()
        if other and (other == path or other not in ours.by_path)
    }
