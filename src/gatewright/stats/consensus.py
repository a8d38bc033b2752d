"""Several people's gatings of the same samples, joined by a vote on each event."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from gatewright.data.errors import InputError
from gatewright.data.progress import Progress, silent
from gatewright.data.sample import Sample
from gatewright.formats.output import writing
from gatewright.formats.samples import FilePath, Samples, read_cohort
from gatewright.formats.tables.csv_writer import write_csv
from gatewright.formats.tables.labels import write_labels
from gatewright.gates.gate_set import GateSet
from gatewright.gates.gating import Gating
from gatewright.gates.labels import LabelTree
from gatewright.gates.membership import Membership
from gatewright.gates.results import Table
from gatewright.gates.strategy import Strategy
from gatewright.learn.apply import tracing_job
from gatewright.runs.gate_sources import Gates, read_gates, read_gates_for
from gatewright.runs.run import Run
from gatewright.runs.saving import check_run_folder, save_run
from gatewright.stats.held_out import Trial, held_out_splits, hold_out
from gatewright.stats.votes import Votes, f1_against_others

# The column of the agreement table that holds the model's scores.
MODEL = "model"
# Folds for the model's scores, as many as `cross_validate` uses by default.
_FOLDS = 5


@dataclass(frozen=True, eq=False, repr=False)
class Consensus:
    """The majority vote of several gatings, as `consensus` returns it.

    Attributes
    ----------
    gating
        Gates traced around the voted labels. Each gate's `stored_count` is the number of events
        that were voted in. It can train a model, like any other gating.
    votes
        The vote itself, which labels a sample's events on demand.
    agreement
        By population, each person's F1 against the consensus of the others. The column `model`
        has the mean F1 against the same consensuses of an `"align"` model that did not see the
        sample.
    notes
        Which populations were left out, and why.
    """

    gating: Gating
    votes: Votes
    agreement: pd.DataFrame
    notes: tuple[str, ...]

    def save(self, folder: FilePath) -> None:
        """Write a run, with `agreement.csv` and the voted labels in `labels/`.

        Parameters
        ----------
        folder
            The run's folder, which is made if need be.

        Examples
        --------
        >>> gating = gw.simulate_cohort(samples=1, events=500, folder="fcs")
        >>> gw.consensus(gating.cohort, gates={"Ann": gating, "Bo": gating}).save("consensus")
        """
        folder = Path(folder)
        sources = [voter.source for voter in self.votes.voters.values()]
        Run(folder).refuse_inputs(sources, self.gating.cohort)
        check_run_folder(folder, keeps_edits=False)
        with (
            writing(self.gating, folder / "labels", "the labels of a consensus", sources) as labels,
            writing(
                self.gating, folder / "agreement.csv", "a table of agreement", sources
            ) as table,
        ):
            files, table_file = labels.sample_files(self.gating.samples, ".csv"), table.file()
            save_run(self.gating, folder)
            agreement, strategy = self.gating.results["Agreement"], self.votes.strategy
            write_csv(table_file, agreement.header, agreement.rows)
            self.gating.process(
                lambda s: write_labels(self.votes.membership(s), strategy, files[s.name]), ""
            )

    def __repr__(self) -> str:
        return self.agreement.round(3).to_string()

    def _repr_html_(self) -> str:
        return self.agreement.round(3).to_html()


def consensus(
    samples: Samples, *, gates: Sequence[Gates] | Mapping[str, Gates], progress: Progress = silent
) -> Consensus:
    """Join several people's gatings of the same samples by a majority vote on each event.

    An event is in a population if it is in the parent's consensus, and more than half of the
    gatings put it there. Boolean populations and those that someone lacks are left out.

    Parameters
    ----------
    samples
        The samples, in any form that `read_cohort` takes.
    gates
        Two or more gate files, runs or gatings, one for each person. A mapping names the people.
    progress
        Called with a task's name, the steps done and the steps in all.

    Returns
    -------
    Consensus
        The voted gating, and how well each person agrees with the others.

    Examples
    --------
    >>> gating = gw.simulate_cohort(samples=1, events=500)
    >>> voted = gw.consensus(gating.cohort, gates={"Ann": gating, "Bo": gating})
    >>> list(voted.agreement.columns)
    ['Ann', 'Bo', 'model']
    """
    cohort = read_cohort(samples)
    voters = {name: read_gates_for(each, cohort) for name, each in _read_voters(gates).items()}
    trees = {}
    for name, voter in voters.items():
        found, failures = cohort.process(partial(_strategy, voter), "")
        if not found:
            raise InputError(next(iter(failures.values())))
        trees[name] = Strategy.union(found.values())
    everything, first = Strategy.union(trees.values()), next(iter(voters.values()))
    lacking = {
        p.path: [name for name, tree in trees.items() if p.path not in tree.by_path]
        for p in everything
    }
    left_out = {
        path: f"It is not in {', '.join(names)}." for path, names in lacking.items() if names
    }
    left_out |= {
        p.path: "It is not drawn on one or two axes."
        for p in everything
        if len(p.axes) not in (1, 2)
    }
    left_out = everything.with_dependents(left_out)
    notes = tuple(f"Left out '{path}'. {reason}" for path, reason in left_out.items())
    if len(left_out) == len(everything):
        raise InputError(" ".join(["The gatings have no population in common.", *notes[:5]]))
    votes = Votes(first.source, Strategy(p for p in everything if p.path not in left_out), voters)
    gating = tracing_job(votes).run(cohort, progress)
    if not gating.samples:
        raise InputError("\n".join(gating.failures.values()))
    agreement = _agreement(gating, votes, progress)
    note = " ".join(["F1 against the consensus of the others.", *notes])
    table = replace(Table.from_frame(agreement.reset_index(), note), basis=gating.basis())
    gating = replace(gating, results={"Agreement": table})
    return Consensus(gating, votes, agreement, notes)


def _read_voters(gates: Sequence[Gates] | Mapping[str, Gates]) -> dict[str, GateSet | LabelTree]:
    if isinstance(gates, str) or len(gates) < 2:
        raise InputError("A consensus needs at least two gatings. Repeat --gates.")
    if isinstance(gates, Mapping):
        return {name: read_gates(each) for name, each in gates.items()}
    voters = list(map(read_gates, gates))
    for names in ([v.source.stem for v in voters], [str(v.source) for v in voters]):
        if len(set(names) - {MODEL, "population"}) == len(voters):
            return dict(zip(names, voters, strict=True))
    return {f"gating {number}": voter for number, voter in enumerate(voters, 1)}


def _agreement(gating: Gating, votes: Votes, progress: Progress) -> pd.DataFrame:
    def score(sample: Sample, ours: Membership | None = None) -> list[list[float]]:
        rows = []
        for path, packed in votes.ballots(sample).items():
            predicted = np.packbits(ours.mask(path)) if ours and path in ours.events else None
            people, model = f1_against_others(packed, predicted)
            rows.append([*people, float(np.mean(model))])
        return rows

    cohort, scores = gating.cohort.select(gating.samples), {}
    if len(cohort) > 1:
        source, trial = read_gates_for(gating, cohort), Trial("align")
        splits, _ = held_out_splits(cohort, source, None, _FOLDS, 0)
        scores = hold_out(
            cohort, source, splits, [trial], lambda s: lambda _, ours: score(s, ours), 0, progress
        )[trial].scores
    if rest := [name for name in cohort if name not in scores]:
        scores |= cohort.select(rest).process(score, "Scoring", progress)[0]
    paths = pd.Index([population.path for population in votes.strategy], name="population")
    columns = [*votes.voters, MODEL]
    tables = [pd.DataFrame(scores[name], paths, columns) for name in cohort if name in scores]
    return pd.concat(tables).groupby("population", sort=False).mean()


def _strategy(voter: GateSet | LabelTree, sample: Sample) -> Strategy:
    return voter.tree_for(sample).strategy
