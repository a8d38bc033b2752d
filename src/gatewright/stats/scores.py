"""Comparing a gating with a truth, event by event."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gatewright.data.arrays import Mask
from gatewright.data.errors import InputError
from gatewright.data.progress import Progress, silent
from gatewright.data.sample import Sample
from gatewright.formats.output import writing
from gatewright.formats.samples import FilePath, read_cohort
from gatewright.formats.tables.csv_writer import write_csv
from gatewright.formats.tables.pages import TableLike
from gatewright.gates.gating import Gating
from gatewright.gates.masks import marks_of
from gatewright.gates.membership import Membership
from gatewright.gates.strategy import ROOT, Strategy
from gatewright.runs.gate_sources import Gates, read_gates_for
from gatewright.stats.truths import TrueEvents, column_truth, gates_truth

if TYPE_CHECKING:
    import pandas as pd
    from anndata import AnnData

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
        the sample's events, and both percentages of the parent, or against a column, of the
        labelled events. A ratio of 0 to 0 is NaN.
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


def evaluate(
    gating: Gating,
    *,
    truth: Gates,
    labels: "TableLike | AnnData | None" = None,
    population: str | None = None,
    progress: Progress = silent,
) -> Scores:
    """Score a gating against true gates, event by event.

    Populations are matched by path, or else by name. Those that only one side has are not scored.
    If only some events are labelled, the others are left out of every count.

    Parameters
    ----------
    gating
        The gating to score.
    truth
        The true gates: a workspace, Gating-ML, a run or gating, or a `gating_structure.csv`.
        Or `"COLUMN=VALUE"`: the events with that value, which are compared with the population of
        that name, or else with the last of a single series of gates. `"COLUMN=*"` takes each value.
    labels
        Where the columns are, if not in the samples: as in `read_cohort`.
    population
        Score only this population. Against `"COLUMN=VALUE"`, it may have any name.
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
    if labels is not None:
        gating = replace(gating, cohort=read_cohort(gating.cohort, labels=labels))
    wanted = gating.strategy[population].path if population else None
    title = truth if isinstance(truth, str) else ""
    if is_column := "=" in title and not os.path.exists(title):  # noqa: PTH110
        true_events, meant = column_truth(gating.strategy, title, wanted)
        source = Path(labels) if isinstance(labels, str | os.PathLike) else Path(title)
    else:
        gates = read_gates_for(truth, gating.cohort)
        true_events = gates_truth(gating.strategy, gates)
        source, title, meant = gates.source, gates.source.name, list(gating.strategy.by_path)

    def score(sample: Sample) -> Rows:
        ours = gating.membership(sample)
        truths = true_events(sample, [wanted] if wanted else ours.events)
        return count_agreement(gating.strategy, ours, truths)

    results, failures = gating.process(score, "Scoring", progress)
    scores = tabulate(gating, source, title, results, failures, () if wanted else meant)
    if is_column and not scores.by_sample["true_count"].any():
        raise InputError(f"No event has {title}. Check the value.")
    return scores


def rarity_notes(scores: Scores, min_events: int) -> list[str]:
    """A sentence on each population that has a truth, and too few events for `by_population`."""
    most = scores.by_sample.groupby("population", sort=False)["true_count"].max()
    return [
        f"Not scored: '{path}' has under {min_events:,} true events in every sample."
        for path in most.index[most < min_events]
    ]


def count_agreement(strategy: Strategy, ours: Membership, truths: Mapping[str, TrueEvents]) -> Rows:
    """A sample's row of counts for each population that has a truth."""

    def among(path: str, mask: Mask) -> int:
        events = ours.events[path]
        return len(events) if mask.all() else int(np.count_nonzero(marks_of(events, mask)))

    rows: Rows = []
    for path, (members, true_parent, known) in truths.items():
        if path in ours.events:
            parent = ROOT if true_parent is None else strategy[path].parent
            masks = known, members, known if true_parent is None else true_parent
            events, true, in_parent = (int(np.count_nonzero(each)) for each in masks)
            counts = among(path, known), among(path, members), in_parent, among(parent, known)
            rows.append((ours.sample.name, path, events, true, *counts))
    return rows


def tabulate(
    gating: Gating,
    source: Path,
    title: str,
    counted: Mapping[str, Rows],
    failures: dict[str, str],
    meant: Iterable[str],
) -> Scores:
    """Scores from each sample's counts, against a truth that was `meant` for these populations."""
    import pandas as pd

    rows = [row for name in gating.samples for row in counted.get(name, ())]
    if not rows:
        cause = next(iter(failures.values()), "They have no population in common.")
        raise InputError(f"Nothing can be scored against {title}. {cause}")
    columns = ["sample", "population", "events", "true_count", "count", "true_positives"]
    table = pd.DataFrame(rows, columns=[*columns, "true_parent", "parent"])
    true, found, both = table["true_count"], table["count"], table["true_positives"]
    table["accuracy"] = 1 - (true + found - 2 * both) / table["events"]
    table["precision"], table["recall"] = both / found, both / true
    table["f1"] = 2 * both / (true + found)
    table["true_percent"] = 100 * true / table.pop("true_parent")
    table["percent"] = 100 * found / table.pop("parent")
    scored = set(table["population"])
    return Scores(gating, source, table, failures, tuple(p for p in meant if p not in scored))
