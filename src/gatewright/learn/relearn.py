"""Adding corrected samples to a model's examples, without the files that it first learned from."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gatewright.data.arrays import Floats
from gatewright.data.channels import is_time
from gatewright.data.cohort import Cohort
from gatewright.data.errors import InputError
from gatewright.data.progress import Progress
from gatewright.gates.frame import Frame
from gatewright.gates.gate_set import GateSet
from gatewright.gates.histograms import BINS
from gatewright.gates.strategy import Plot
from gatewright.learn.examples.collection import collect
from gatewright.learn.examples.example import Example
from gatewright.learn.methods.align import hellinger_distance
from gatewright.learn.model import Model
from gatewright.learn.plot_model import Method, PlotModel
from gatewright.learn.train import learn_from

_MAX_REBUILT_EVENTS = 20_000
_SAME_SAMPLE_DISTANCE = 0.08


def relearn(base: Model | None, corrected: Cohort, gates: GateSet, progress: Progress) -> Model:
    """The model with these samples' checked plots as further examples, or from those alone.

    A plot gets a U-Net only if it had one, so that this takes seconds.
    """
    seed = int(base.provenance.get("seed", 0)) if base else 0
    found = collect(corrected, gates, (), seed, progress, base.strategy if base else None)
    if found.failures:
        raise InputError("\n".join(found.failures.values()))
    if base is None:
        return learn_from(found, "auto", lambda plot: "align", (), None, seed, progress)
    old = {path: plot for plot in base.plots for path in plot.populations}

    def previous_model(plot: Plot) -> PlotModel | None:
        return next((old[path] for path in plot.populations if path in old), None)

    def method(plot: Plot) -> Method:
        had_unet = (model := previous_model(plot)) and model.method == "auto"
        return base.method if base.method != "auto" or had_unet else "align"

    examples = {}
    for plot, new in found.examples.items():
        # A time gate's correction is about one acquisition, and a lock says not to move.
        fixed = set(plot.populations) <= set(base.locked) or any(
            is_time(a.channel) for a in plot.axes
        )
        if not (known := previous_model(plot)):
            examples[plot] = new
        elif not (fixed and set(plot.populations) <= set(known.populations)):
            examples[plot] = [*_rebuild_examples(known, plot, new), *new]
    found = replace(found, examples=examples, gates={**found.gates, **base.gates})
    model = learn_from(found, base.method, method, base.locked, None, seed, progress)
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
        provenance={**base.provenance, "examples": ", ".join(names)},
    )


def _rebuild_examples(model: PlotModel, plot: Plot, new: Sequence[Example]) -> list[Example]:
    """A model's examples but those corrected since, with events drawn from their histograms."""
    corrected = {each.sample: each.histograms(model.frame).ungated.density for each in new}
    binned, rng, examples = model.examples, np.random.default_rng(0), []
    for name, histograms, row in zip(binned.names, binned.histograms, binned.outlines, strict=True):
        # Another plate's well has the same name, and other events.
        if (
            name not in corrected
            or hellinger_distance(histograms.ungated.density, corrected[name])
            > _SAME_SAMPLE_DISTANCE
        ):
            own = dict(zip(model.populations, row, strict=True))
            shapes = [
                each.source_shape if (each := own.get(path)) else None for path in plot.populations
            ]
            points = _draw_events(histograms.counts, model.frame, rng)
            count = points.shape[1]
            labels = np.array([s.contains(points) if s else np.zeros(count, bool) for s in shapes])
            weights = np.full(count, histograms.events / max(count, 1), np.float32)
            ungated = (
                _draw_events(histograms.ungated_counts, model.frame, rng) if plot.parent else None
            )
            known = tuple(shape is not None for shape in shapes)
            title = f"{name} (from training)" if name in corrected else name
            examples.append(Example(title, points, weights, labels, tuple(shapes), known, ungated))
    return examples


def _draw_events(counts: Floats, frame: Frame, rng: np.random.Generator) -> Floats:
    """Events in display units, in each bin as many as its share allows, shuffled."""
    running = np.cumsum(counts, dtype=float)
    total = min(round(running[-1]), _MAX_REBUILT_EVENTS)
    cells = np.searchsorted(running, (rng.permutation(total) + 0.5) * running[-1] / max(total, 1))
    unit = (np.array(np.divmod(cells, BINS)[::-1]) + rng.random((2, total))) / BINS
    return (frame.origin[:, None] + unit * frame.size[:, None])[: len(frame.low)]
