"""Adding corrected samples to a model's examples, without the files that it first learned from."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gatewright.data.arrays import Floats
from gatewright.data.cohort import Cohort
from gatewright.data.errors import InputError
from gatewright.data.progress import Progress
from gatewright.gates.frame import Frame
from gatewright.gates.gate_set import GateSet
from gatewright.gates.histograms import BINS, hellinger_distance
from gatewright.gates.strategy import Plot, whole_plots
from gatewright.learn.examples.collection import collect
from gatewright.learn.examples.example import Example
from gatewright.learn.examples.mixtures import with_mixture
from gatewright.learn.examples.time_plots import span_runs
from gatewright.learn.methods.registry import METHODS
from gatewright.learn.model import Model
from gatewright.learn.plot_model import PlotModel
from gatewright.learn.train import is_fixed, learn_from

# Events drawn from a stored histogram: enough to reproduce it, and few enough to stay quick.
_MAX_REBUILT_EVENTS = 20_000
# Hellinger distance between whole samples. Below it, two of one name are the same acquisition.
_SAME_SAMPLE_DISTANCE = 0.08


def relearn(base: Model | None, corrected: Cohort, gates: GateSet, progress: Progress) -> Model:
    """Train again with the corrected samples' checked plots added to the examples of `base`.

    Without a `base`, they are the only examples.
    """
    seed = (base.provenance.seed or 0) if base else 0
    mixtures = METHODS[base.method if base else "auto"].uses_mixtures
    earlier = base.strategy if base else None
    found = collect(corrected, gates, (), seed, progress, earlier, mixtures=mixtures)
    if found.failures:
        raise InputError("\n".join(found.failures.values()))
    if base is None:
        return learn_from(span_runs(found, ()), "auto", (), None, seed, progress)
    # A plot that kept its times goes on keeping them, and one that spans each run goes on too.
    as_drawn = base.strategy.by_path.keys() - base.time_gates.keys()
    found = span_runs(found, whole_plots(found.strategy, as_drawn), base.time_gates)
    old = {path: plot for plot in base.plots for path in plot.populations}

    def previous_model(plot: Plot) -> PlotModel | None:
        return next((old[path] for path in plot.populations if path in old), None)

    # A plot that has lost a population is learned again from the examples that it has.
    shrunk = {
        plot: list[Example]()
        for plot in found.strategy.plots
        if (known := previous_model(plot)) and not set(known.populations) <= set(plot.populations)
    }
    spanning = base.time_gates.keys() & {path for plot in shrunk for path in plot.populations}
    found = replace(
        found, time_gates={**found.time_gates, **{p: base.time_gates[p] for p in spanning}}
    )
    examples = {}
    for plot, new in (shrunk | dict(found.examples)).items():
        fixed = is_fixed(plot, base.locked, found.time_gates)
        if not (known := previous_model(plot)):
            examples[plot] = new
        elif plot in shrunk or not (fixed and set(plot.populations) <= set(known.populations)):
            rebuilt = _rebuild_examples(known, plot, new)
            if mixtures:
                # Other markers were not kept, so one that has none is described on the plot alone.
                rebuilt = [each if each.mixture else with_mixture(each, {}) for each in rebuilt]
            examples[plot] = [*rebuilt, *new]
    found = replace(found, examples=examples, gates={**found.gates, **base.gates})
    model = learn_from(found, base.method, base.locked, None, seed, progress)
    replaced = set(map(previous_model, examples))
    names = tuple(dict.fromkeys([*base.examples, *model.examples]))
    return replace(
        model,
        gates={**model.gates, **{path: base.gates[path] for path in base.locked}},
        plots=(*(plot for plot in base.plots if plot not in replaced), *model.plots),
        spreads={**model.spreads, **base.spreads},
        matrices=base.matrices,
        examples=names,
        notes=base.notes,
        provenance=replace(base.provenance, examples=names),
        time_gates={**model.time_gates, **base.time_gates},
        # Rebuilt examples have lost their tails, so what was measured in training counts.
        edge_shares={
            path: {**model.edge_shares.get(path, {}), **base.edge_shares.get(path, {})}
            for path in {**base.edge_shares, **model.edge_shares}
        },
    )


def _rebuild_examples(model: PlotModel, plot: Plot, new: Sequence[Example]) -> list[Example]:
    """Rebuild a model's examples from their histograms, except those that `new` replaces."""
    corrected = {each.sample: each.histograms(model.frame).ungated.density for each in new}
    stored, frame, rng = model.examples, model.frame, np.random.default_rng(0)
    examples = []
    for name, histograms, row in zip(stored.names, stored.histograms, stored.outlines, strict=True):
        # The name alone does not decide, since another plate's well can have the same one.
        is_replaced = name in corrected and (
            hellinger_distance(histograms.ungated.density, corrected[name]) <= _SAME_SAMPLE_DISTANCE
        )
        if is_replaced:
            continue
        outlines = dict(zip(model.populations, row, strict=True))
        shapes = [o.source_shape if (o := outlines.get(p)) else None for p in plot.populations]
        points = _draw_events(histograms.counts, frame, rng)
        count = points.shape[1]
        labels = np.array([s.contains(points) if s else np.zeros(count, bool) for s in shapes])
        weights = np.full(count, histograms.events / max(count, 1), np.float32)
        ungated = _draw_events(histograms.ungated_counts, frame, rng) if plot.parent else None
        known = tuple(shape is not None for shape in shapes)
        title = f"{name} (from training)" if name in corrected else name
        mixture = model.mixtures.get(name) if model.populations == plot.populations else None
        example = Example(title, points, weights, labels, tuple(shapes), known, ungated)
        examples.append(replace(example, mixture=mixture))
    return examples


def _draw_events(counts: Floats, frame: Frame, rng: np.random.Generator) -> Floats:
    """Draw shuffled events that reproduce a histogram, in display units."""
    cumulative = np.cumsum(counts, dtype=float)
    total = min(round(cumulative[-1]), _MAX_REBUILT_EVENTS)
    cells = np.searchsorted(
        cumulative, (rng.permutation(total) + 0.5) * cumulative[-1] / max(total, 1)
    )
    unit = (np.array(np.divmod(cells, BINS)[::-1]) + rng.random((2, total))) / BINS
    return (frame.origin[:, None] + unit * frame.size[:, None])[: len(frame.low)]
