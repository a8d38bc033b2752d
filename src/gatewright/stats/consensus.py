"""Several people's gatings of the same samples, joined by a vote on each event."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from gatewright.data.errors import InputError
from gatewright.data.progress import Progress, silent
from gatewright.data.sample import Sample
from gatewright.data.wording import some_of
from gatewright.formats.output import writing
from gatewright.formats.samples import FilePath, Samples, read_cohort
from gatewright.formats.tables.csv_writer import write_csv
from gatewright.formats.tables.labels import write_labels
from gatewright.gates.gate_set import GateSet
from gatewright.gates.gated_sample import GatedSample
from gatewright.gates.gating import Gating
from gatewright.gates.labels import LabelTree
from gatewright.gates.membership import Membership
from gatewright.gates.packed_masks import PackedMasks
from gatewright.gates.results import Table
from gatewright.gates.strategy import Strategy
from gatewright.learn.examples.readings import MAX_EXAMPLE_EVENTS, Readings, with_small_tables_open
from gatewright.learn.examples.traced_gates import trace_gates
from gatewright.runs.gate_sources import Gates, read_gates, read_gates_for
from gatewright.runs.run import Run
from gatewright.runs.saving import check_run_folder, save_run
from gatewright.stats.held_out import Trial, held_out_splits, hold_out
from gatewright.stats.votes import Votes, f1_against_others, own_trees

# The column of the agreement table that holds the model's scores.
MODEL = "model"
_HEADINGS = frozenset({MODEL, "population"})
# Folds for the model's scores, as many as `cross_validate` uses by default.
_FOLDS = 5

_Trees = Mapping[str, Mapping[str, Strategy]]
"""By sample, the tree of each person who gated it."""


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
        Which populations were left out and why, and who did not gate which samples.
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
            _, failures = self.gating.process(
                lambda s: write_labels(self.votes.membership(s), strategy, files[s.name]), ""
            )
        if failures:
            raise InputError("\n".join([f"{folder} lacks some labels.", *failures.values()]))

    def __repr__(self) -> str:
        return self.agreement.round(3).to_string()

    def _repr_html_(self) -> str:
        return self.agreement.round(3).to_html()


def consensus(
    samples: Samples, *, gates: Sequence[Gates] | Mapping[str, Gates], progress: Progress = silent
) -> Consensus:
    """Join several people's gatings of the same samples by a majority vote on each event.

    An event is in a population if it is in the parent's consensus, and more than half of the
    gatings put it there. Boolean populations and those that someone lacks are left out. Each
    sample's vote is among the people who gated it, who must be at least two.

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
    cohort = with_small_tables_open(read_cohort(samples), progress)
    voters = {name: read_gates_for(each, cohort) for name, each in _read_voters(gates).items()}
    trees, failures = cohort.process(partial(_strategies, voters), "")
    if not trees:
        raise InputError("\n".join(failures.values()))
    strategy, notes = _common_populations(list(voters), trees)
    notes += _notes_on_absent(list(voters), trees)
    votes = Votes(next(iter(voters.values())).source, strategy, voters)
    readings = Readings(len(trees))
    trace = partial(_trace, votes, readings)
    traced, untraced = cohort.select(trees).process(trace, "Voting", progress)
    failures |= untraced
    if not traced:
        raise InputError("\n".join(failures.values()))
    notes += dict.fromkeys(
        why
        for each in traced.values()
        for path, why in each.skipped.items()
        if strategy[path].parent not in each.skipped
    )
    gating = Gating(strategy, cohort, traced, failures, votes.provenance)
    agreement = _agreement(gating, votes, readings, progress)
    note = " ".join(["F1 against the consensus of the others.", *notes])
    table = replace(Table.from_frame(agreement.reset_index(), note), basis=gating.basis())
    gating = replace(gating, results={"Agreement": table})
    return Consensus(gating, votes, agreement, tuple(notes))


def _strategies(voters: Mapping[str, GateSet | LabelTree], sample: Sample) -> dict[str, Strategy]:
    return {name: tree.strategy for name, tree in own_trees(voters, sample).items()}


def _common_populations(people: Sequence[str], found: _Trees) -> tuple[Strategy, list[str]]:
    """The populations that can be voted on, and a note on each of the others."""
    own = {name: [each[name] for each in found.values() if name in each] for name in people}
    if idle := [name for name, trees in own.items() if not trees]:
        raise InputError(
            f"{idle[0]} gated none of the samples that the others did. Check that it is the right "
            "file, or leave it out."
        )
    trees = {name: Strategy.union(each) for name, each in own.items()}
    everything = Strategy.union(trees.values())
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
    notes = [f"Left out '{path}'. {reason}" for path, reason in left_out.items()]
    if len(left_out) == len(everything):
        raise InputError(" ".join(["The gatings have no population in common.", *notes[:5]]))
    return everything.without(left_out), notes


def _notes_on_absent(people: Sequence[str], found: _Trees) -> list[str]:
    absent = {name: [s for s, trees in found.items() if name not in trees] for name in people}
    return [
        f"{name} did not gate {some_of(samples)}, where the vote is among the others."
        for name, samples in absent.items()
        if samples
    ]


def _trace(votes: Votes, readings: Readings, sample: Sample) -> GatedSample:
    """Gates around the vote. Their populations are kept for the models that learn from them."""
    tree = votes.tree_for(sample)
    sample = readings.hold(sample, tree.strategy)
    masks = votes.masks(sample)
    placed = trace_gates(sample, tree, masks, tree.strategy, MAX_EXAMPLE_EVENTS)
    gates = {path: each.gate for path, each in placed.items()}
    membership = Membership.under(gates, tree.strategy, sample)
    readings.keep_masks(sample.name, PackedMasks.of(membership))
    skipped = votes.lacking(own_trees(votes.voters, sample), sample)
    return GatedSample.from_membership(placed, membership, skipped)


def _read_voters(gates: Sequence[Gates] | Mapping[str, Gates]) -> dict[str, GateSet | LabelTree]:
    if isinstance(gates, str | Path) or len(gates) < 2:
        raise InputError(
            "A consensus needs at least two gatings. Give each of them in `gates=...`."
        )
    if isinstance(gates, Mapping):
        if taken := sorted(_HEADINGS.intersection(gates)):
            raise InputError(f"'{taken[0]}' is a column of the agreement table. Use another name.")
        return {name: read_gates(each) for name, each in gates.items()}
    voters = list(map(read_gates, gates))
    for names in ([v.source.stem for v in voters], [str(v.source) for v in voters]):
        if len(set(names) - _HEADINGS) == len(voters):
            return dict(zip(names, voters, strict=True))
    return {f"gating {number}": voter for number, voter in enumerate(voters, 1)}


def _agreement(
    gating: Gating, votes: Votes, readings: Readings, progress: Progress
) -> pd.DataFrame:
    def score(sample: Sample, ours: Membership | None = None) -> pd.DataFrame:
        ballots, rows = votes.ballots(sample), {}
        for path in gating.samples[sample.name].gates:
            predicted = np.packbits(ours.mask(path)) if ours and path in ours.events else None
            cast = [each.bits[path] for each in ballots.values()]
            people, model = f1_against_others(cast, predicted)
            rows[path] = [*people, float(np.mean(model))]
        return pd.DataFrame.from_dict(rows, "index", columns=[*ballots, MODEL])

    def scorer(sample: Sample) -> Callable[[Strategy, Membership], pd.DataFrame]:
        return lambda _, ours: score(sample, ours)

    cohort, scores = gating.cohort.select(gating.samples), {}
    if len(cohort) > 1:
        source, trial = read_gates_for(gating, cohort), Trial("align")
        splits, _ = held_out_splits(cohort, source, None, _FOLDS, 0)
        with suppress(InputError):  # The vote stands even if no model can be learned from it.
            held = hold_out(cohort, source, splits, [trial], scorer, readings, 0, progress)
            scores = held[trial].scores
    if rest := [name for name in cohort if name not in scores]:
        scores |= cohort.select(rest).process(score, "Scoring", progress)[0]
    tables = pd.concat([scores[name] for name in cohort if name in scores])
    means = tables.groupby(level=0).mean()
    paths = pd.Index(list(votes.strategy.by_path), name="population")
    return means.reindex(index=paths, columns=[*votes.voters, MODEL])
