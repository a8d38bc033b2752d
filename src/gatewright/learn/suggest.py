"""Choosing the samples to gate by hand: those that best represent all the others."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial

import numpy as np

from gatewright.data.arrays import Floats
from gatewright.data.cohort import Cohort
from gatewright.data.errors import InputError
from gatewright.data.progress import Progress, silent
from gatewright.data.reprs import short_repr
from gatewright.data.sample import Sample
from gatewright.formats.samples import Samples, read_cohort
from gatewright.gates.frame import Frame
from gatewright.gates.gate_set import GateSet
from gatewright.gates.histograms import BINS, blur, resize
from gatewright.gates.labels import LabelTree
from gatewright.gates.membership import Membership
from gatewright.learn.examples.plot_histograms import PlotHistograms, bin_events
from gatewright.learn.model import Model
from gatewright.learn.nn.aligner import predict_shifts
from gatewright.learn.plot_model import PlotModel
from gatewright.learn.predict import SECONDS_A_PLOT
from gatewright.learn.predictor import Predictor
from gatewright.learn.train import train
from gatewright.runs.executor import execute
from gatewright.runs.gate_sources import Gates, read_gates_for

# The distances between all pairs of samples are held in memory: 1.6 GB for this many.
MAX_SAMPLES = 20_000
# Bins along each axis. Coarse histograms are enough to compare samples, and save memory.
_BINS = 32
# Events. A plot this sparse shows little of where its gates belong, and costs half the penalty.
_SPARSE_EVENTS = 300
# The penalty for an example's empty plot, equal to the largest Hellinger distance.
_SPARSE_COST = 1.0


@dataclass(frozen=True)
class Suggestions:
    """The samples that `suggest` chose.

    Attributes
    ----------
    samples
        Each suggested sample, with the samples that it would be the nearest example for, itself
        included. The one that covers the most samples comes first.
    failures
        For each sample that could not be compared, the reason.

    Examples
    --------
    >>> import gatewright as gw
    >>> truth = gw.simulate_cohort("flow", samples=3, events=2000)
    >>> model = gw.train(truth.cohort.select(["flow01"]), gates=truth)
    >>> suggestions = gw.suggest(truth.cohort, model=model, n=2)
    >>> sorted(suggestions.samples.items())
    [('flow02', ['flow02']), ('flow03', ['flow03'])]
    >>> suggestions.failures
    {}
    """

    samples: Mapping[str, Sequence[str]]
    failures: Mapping[str, str]

    __repr__ = short_repr


def suggest(
    samples: Samples,
    *,
    gates: Gates | None = None,
    model: Model | None = None,
    n: int = 3,
    progress: Progress = silent,
) -> Suggestions:
    """Choose the samples to gate by hand, so that every sample has an example that looks like it.

    Samples are compared by the Hellinger distance between their plots, and those with sparse plots
    are avoided. Plots are aligned first, unless `gates` is a tree of labels. Give either `gates` or
    `model`.

    Parameters
    ----------
    samples
        The samples to choose among, in any form that `read_cohort` takes. At most 20,000.
    gates
        A gate tree, which says what plots to compare before there is a model. Labels are ignored.
        If only some of the samples have gates, those count as examples already.
    model
        A model, whose plots are compared. Its examples count as chosen already.
    n
        How many samples to suggest. Fewer are returned if fewer are left.
    progress
        Called with a task's name, the steps done and the steps in all.

    Returns
    -------
    The suggested samples, each with those that it would be the nearest example for, and the reason
    for any sample that could not be compared.

    Examples
    --------
    Find the best second example for a model that has one.

    >>> import gatewright as gw
    >>> truth = gw.simulate_cohort("flow", samples=3, events=2000)
    >>> model = gw.train(truth.cohort.select(["flow01"]), gates=truth)
    >>> (best,) = gw.suggest(truth.cohort, model=model, n=1).samples
    >>> best in ("flow02", "flow03")
    True
    """
    if (gates is None) == (model is None):
        raise InputError("Give either gates or a model.")
    if n < 1:
        raise InputError("Ask for at least one sample.")
    cohort = read_cohort(samples)
    if len(cohort) > MAX_SAMPLES:
        raise InputError(f"Choose among at most {MAX_SAMPLES:,} samples. Give a random part.")
    source = None if gates is None else read_gates_for(gates, cohort)
    examples: list[Floats] = []
    done: list[str] = []
    seconds = 0.0
    if isinstance(source, LabelTree):
        describe = _describe_ungated(source, cohort)
    else:
        model, done = (
            (model, list(model.examples)) if model else _train_static_model(source, cohort)
        )
        describe = _describe_predicted_parents(model, cohort)
        seconds = SECONDS_A_PLOT * len(model.plots)
        examples = [_example_features(model, name) for name in done]
    with closing(execute(cohort, describe, seconds)) as outcomes:
        features, failures = cohort.gather(outcomes, "Comparing", progress)
    names = [name for name in features if name not in done]
    if not names:
        raise InputError("\n".join(["No sample is left to suggest.", *failures.values()]))
    covered = _choose_medoids(np.array([features[name] for name in names]), examples, n)
    chosen = {names[i]: [names[j] for j in others] for i, others in covered.items()}
    return Suggestions(chosen, failures)


def _features(histograms: Sequence[Floats]) -> Floats:
    """A row for each plot: the square root of its density, followed by its number of events."""
    rows = []
    for counts in histograms:
        coarse = resize(blur(counts, 1.5), _BINS).ravel()
        rows.append(np.append(np.sqrt(coarse / (coarse.sum() + 1e-9)), counts.sum()))
    return np.array(rows, np.float32)


def _describe_ungated(labels: LabelTree, cohort: Cohort) -> Callable[[Sample], Floats]:
    """Without gates there are no parents, so each pair of axes shows all events."""

    def clouds(sample: Sample) -> list[Floats]:
        pairs = dict.fromkeys(plot.axes for plot in labels.tree_for(sample).strategy.plots)
        membership = Membership(sample)
        if not len(sample):
            raise InputError(f"{sample.title} has no events.")
        return [membership.some_points("", axes) for axes in pairs]

    some, _ = cohort.select(list(cohort)[:: len(cohort) // 5 + 1]).process(clouds, "")
    frames = [Frame.around(each) for each in zip(*some.values(), strict=True)]
    return lambda s: _features([bin_events(f, c) for c, f in zip(clouds(s), frames, strict=True)])


def _train_static_model(source: GateSet | None, cohort: Cohort) -> tuple[Model, list[str]]:
    """Train static gates on some gated samples. Also return those that count as examples."""
    assert source is not None
    gated = list(cohort.process(source.tree_for, "")[0])
    some_only = len(gated) < len(cohort)
    used = gated if some_only else gated[:: len(gated) // 5 + 1]
    model = train(cohort.select(used or cohort), gates=source, method="static")
    return model, list(model.examples) if some_only else []


def _describe_predicted_parents(model: Model, cohort: Cohort) -> Callable[[Sample], Floats]:
    return partial(_describe, model, Predictor(model, cohort, model.strategy, model.locked))


def _describe(model: Model, predictor: Predictor, sample: Sample) -> Floats:
    clouds = predictor.clouds(sample)
    return _features(
        [_align(PlotHistograms.of(plot.frame, *clouds[plot]), plot) for plot in model.plots]
    )


def _example_features(model: Model, name: str) -> Floats:
    return _features(
        [
            _align(plot.examples.histograms[plot.examples.names.index(name)], plot)
            if name in plot.examples.names
            else np.zeros((BINS, BINS))
            for plot in model.plots
        ]
    )


def _align(histograms: PlotHistograms, plot: PlotModel) -> Floats:
    """The counts, moved to match the plot's largest example.

    A drift that alignment undoes needs no example of its own. With one reference for all samples,
    the network runs once for each sample and not for each pair.
    """
    from scipy import ndimage

    reference = max(plot.examples.histograms, key=lambda each: each.events)
    if not histograms.events or not reference.events:
        return histograms.counts
    (shifts,) = resize(
        predict_shifts(histograms.aligner_input[None], reference.aligner_input)[0], BINS
    )
    sources = np.indices((BINS, BINS)) + BINS * shifts[::-1]
    moved = ndimage.map_coordinates(histograms.counts, sources, order=1)
    return np.asarray(moved * histograms.events / (moved.sum() + 1e-9))


def _choose_medoids(samples: Floats, examples: Sequence[Floats], n: int) -> dict[int, list[int]]:
    """Greedy k-medoids with swaps, given the existing examples. Returns each medoid's members."""
    candidates = np.concatenate(
        [samples, np.reshape(examples, (-1, *samples.shape[1:]))], dtype=np.float32
    )
    costs = np.zeros((len(candidates), len(samples)), np.float32)
    for plot in range(samples.shape[1]):
        theirs, ours = candidates[:, plot], samples[:, plot]
        costs += np.sqrt(np.maximum(1 - theirs[:, :-1] @ ours[:, :-1].T, 0))
        costs += _SPARSE_COST * _SPARSE_EVENTS / (_SPARSE_EVENTS + theirs[:, -1:])
    given = list(range(len(samples), len(candidates)))

    def best_addition(others: list[int]) -> int:
        nearest = costs[given + others].min(axis=0, initial=np.inf)
        totals = np.minimum(costs[: len(samples)], nearest).sum(axis=1)
        totals[others] = np.inf
        return int(totals.argmin())

    chosen: list[int] = []
    for _ in range(min(n, len(samples))):
        chosen.append(best_addition(chosen))
    for place in list(range(len(chosen))) * 2:
        chosen[place] = best_addition(chosen[:place] + chosen[place + 1 :])
    nearest = costs[chosen + given].argmin(axis=0)
    nearest[chosen] = range(len(chosen))
    covered = {
        index: np.flatnonzero(nearest == place).tolist() for place, index in enumerate(chosen)
    }
    return dict(sorted(covered.items(), key=lambda entry: -len(entry[1])))
