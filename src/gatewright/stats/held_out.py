"""Gating each sample with models that did not see it, reading its file as seldom as possible."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Generic, NamedTuple

import numpy as np

from gatewright.clean.checks.measuring import measure
from gatewright.data.cohort import Cohort, Failure, Result
from gatewright.data.errors import InputError
from gatewright.data.held import holding
from gatewright.data.memo import return_freed_memory
from gatewright.data.progress import Progress, silent
from gatewright.data.sample import Sample
from gatewright.gates.gate_set import GateSet
from gatewright.gates.gated_sample import GatedSample
from gatewright.gates.gating import Gating
from gatewright.gates.labels import LabelTree
from gatewright.gates.membership import Membership
from gatewright.gates.provenance import Provenance
from gatewright.gates.strategy import Strategy
from gatewright.learn.examples.collection import collect
from gatewright.learn.examples.readings import Readings
from gatewright.learn.examples.time_plots import span_runs
from gatewright.learn.methods.registry import METHODS, Method, check_method
from gatewright.learn.predictor import Predictor
from gatewright.learn.train import learn_from
from gatewright.stats.learning_curve import OTHER_FOLDS

# With so few samples all folds' models are small, and are held at once to keep every core busy.
_MAX_SAMPLES_TOGETHER = 24

Split = tuple[list[str], list[str]]
"""A fold's examples, and its test samples."""

Scorer = Callable[[Sample], Callable[[Strategy, Membership], Result]]
"""Given a sample, gives the function that scores each model's tree and populations on it."""


class Trial(NamedTuple):
    """A method that learns from the first `examples` of each fold, or by default from all.

    Only samples that are `checked` get the sample checks.
    """

    method: Method
    examples: int | None = None
    checked: bool = False


@dataclass
class HeldOut(Generic[Result]):
    """A trial's outcome. `failures` were not gated, and `unscored` were gated but not scored.

    `unlearned` says why a model could not use a sample as an example.
    """

    provenance: Provenance
    trees: list[Strategy] = field(default_factory=list)
    samples: dict[str, GatedSample] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)
    scores: dict[str, Result] = field(default_factory=dict)
    unscored: dict[str, str] = field(default_factory=dict)
    unlearned: dict[str, str] = field(default_factory=dict)

    def gating(self, cohort: Cohort) -> Gating:
        samples = {name: self.samples[name] for name in cohort if name in self.samples}
        return Gating(Strategy.union(self.trees), cohort, samples, self.failures, self.provenance)


class _Learned(NamedTuple):
    """One fold's model, ready for its test samples, and the trials that it serves."""

    predictor: Predictor
    tree: Strategy
    trials: list[Trial]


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


def hold_out(
    cohort: Cohort,
    source: GateSet | LabelTree,
    splits: Sequence[Split],
    trials: Sequence[Trial],
    scorer: Scorer[Result],
    readings: Readings,
    seed: int,
    progress: Progress,
) -> dict[Trial, HeldOut[Result]]:
    """Gate and score each split's test samples in every trial.

    A sample is read once as an example, into `readings`, and once more for all of its models.
    """
    origin = replace(source.provenance, examples=OTHER_FOLDS, seed=seed)
    outcomes: dict[Trial, HeldOut[Result]] = {
        each: HeldOut(replace(origin, method=check_method(each.method))) for each in trials
    }
    mixtures = any(METHODS[each.method].uses_mixtures for each in trials)
    unusable = _read_all(cohort, source, splits, mixtures, readings, seed, progress)
    total = sum(len(tests) for _, tests in splits)
    step = len(splits) if total <= _MAX_SAMPLES_TOGETHER else 1
    for first in range(0, len(splits), step):
        models: dict[str, list[_Learned]] = {}
        for fold, (examples, tests) in enumerate(splits[first : first + step], first):
            progress("Learning the folds", fold, len(splits))
            # A model of one or two examples must not rest on those that cannot be used.
            split = sorted(examples, key=unusable.__contains__), tests
            learned = list(_learn(cohort, source, split, outcomes, seed, readings))
            models |= dict.fromkeys(split[1], learned)
            progress("Learning the folds", fold + 1, len(splits))
        return_freed_memory()
        work = partial(_gate_and_score, models, scorer, readings)
        results, unread = cohort.select(models).process(work, "Gating held-out samples", progress)
        for name, own in models.items():
            found = results.get(name) or [(Failure(unread[name]), Failure(unread[name]))] * len(own)
            for model, (gated, score) in zip(own, found, strict=True):
                for outcome in map(outcomes.__getitem__, model.trials):
                    if isinstance(gated, Failure):
                        outcome.failures[name] = gated.reason
                    elif isinstance(score, Failure):
                        outcome.samples[name], outcome.unscored[name] = gated, score.reason
                    else:
                        outcome.samples[name], outcome.scores[name] = gated, score
    return_freed_memory()
    return outcomes


def _read_all(
    cohort: Cohort,
    source: GateSet | LabelTree,
    splits: Sequence[Split],
    mixtures: bool,
    readings: Readings,
    seed: int,
    progress: Progress,
) -> set[str]:
    """Read all samples side by side, and on the same scales. Returns those that cannot be used."""
    tested = {name for _, tests in splits for name in tests}
    gated = cohort.select(name for name in cohort if name in tested)
    return_freed_memory()
    readings.most_examples = max(len(examples) for examples, _ in splits)
    found = collect(gated, source, (), seed, progress, mixtures=mixtures, readings=readings)
    readings.scales = found.strategy
    return set(found.failures)


def _learn(
    cohort: Cohort,
    source: GateSet | LabelTree,
    split: Split,
    outcomes: Mapping[Trial, HeldOut[Result]],
    seed: int,
    readings: Readings,
) -> Iterator[_Learned]:
    """A fold's models. Trials that come to the same method and examples share one."""
    examples, tests = split
    by_size: dict[int, dict[Method, list[Trial]]] = {}
    for trial in outcomes:
        methods = by_size.setdefault(len(examples[: trial.examples]), {})
        methods.setdefault(trial.method, []).append(trial)
    for size, methods in by_size.items():
        mixtures = any(METHODS[method].uses_mixtures for method in methods)
        chosen = cohort.select(examples[:size])
        found = collect(chosen, source, (), seed, silent, mixtures=mixtures, readings=readings)
        found = span_runs(found, ())
        for method, served in methods.items():
            model = learn_from(
                found, method, (), None, seed, silent, may_be_inherited=True, for_sharing=False
            )
            for trial in served:
                outcomes[trial].trees.append(model.strategy)
                outcomes[trial].unlearned |= model.failures
            predictor = Predictor(model, cohort.select(tests), model.strategy)
            yield _Learned(predictor, model.strategy, served)


def _gate_and_score(
    models: dict[str, list[_Learned]], scorer: Scorer[Result], readings: Readings, sample: Sample
) -> list[tuple[GatedSample | Failure, Result | Failure]]:
    if kept := readings.held.get(sample.name):
        sample = kept
    elif len(models[sample.name]) > 2:  # Holding reads every event on every axis.
        sample = holding(sample)
    score = scorer(sample)
    found: list[tuple[GatedSample | Failure, Result | Failure]] = []
    for predictor, tree, trials in models[sample.name]:
        gated = None
        try:
            gated, ours = predictor.gate_with_events(sample)
            if any(trial.checked for trial in trials):
                gated = replace(gated, measurements=measure(sample, gated, tree))
            found.append((gated, score(tree, ours)))
            del ours  # Before the next is made: it can take hundreds of megabytes.
        except (InputError, OSError) as error:
            found.append((gated or Failure(str(error)), Failure(str(error))))
    return found
