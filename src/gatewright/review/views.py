"""A run's plots as the page shows them: shapes and counts as JSON, and events only as pictures."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any
from urllib.parse import urlencode

import numpy as np

from gatewright.data.axis import Axis
from gatewright.data.cohort import Cohort
from gatewright.data.errors import InputError
from gatewright.data.sheet import Sheet
from gatewright.gates.frequency_rows import SAMPLE_FLAG
from gatewright.gates.gating import Gating
from gatewright.gates.histograms import resize
from gatewright.gates.provenance import PackedModel, Provenance
from gatewright.gates.reprojection import shape_on
from gatewright.gates.strategy import ROOT, Plot, Strategy
from gatewright.learn.model import Model
from gatewright.learn.plot_model import PlotModel
from gatewright.learn.storage import unpack_model
from gatewright.present.density_png import density_png
from gatewright.present.panels import GATE_COLOURS, Density
from gatewright.review.piles import pile_weights
from gatewright.review.shape_messages import shape_message
from gatewright.review.tally import cells_of, plot_standings
from gatewright.review.windows import Window, Windows, fit_window, read_subsample
from gatewright.runs.edits import as_compensated, lies_on, on_plot
from gatewright.runs.tree_edits import drawn_here

Json = dict[str, Any]

# Events read for each bin of a picture, so that the time depends on its size and not the file's.
_EVENTS_PER_BIN = 1.2
# Examples shown beside a sample's plot.
_MAX_EXAMPLES = 6
# Bins along each axis of an example's picture: three for each bin of the model's histogram.
_EXAMPLE_BINS = 192
# Events in a bin. Lower counts come from interpolation, and are drawn as empty.
_MIN_SHOWN_COUNT = 0.2


class Views:
    def __init__(self) -> None:
        self.windows = Windows()
        self._sheets: tuple[Sheet, Sheet] = {}, {}
        self._drawn: tuple[Strategy | None, Provenance | None, set[str]] = None, None, set()
        self._stored_model = lru_cache(2)(lambda packed: unpack_model(packed, Provenance(), Model))

    def model(self, packed: PackedModel | None) -> Model | None:
        """One of the run's own models, if it has that one and it can be read."""
        try:
            return self._stored_model(packed) if packed else None
        except InputError:
            return None

    def drawn_here(self, gating: Gating) -> set[str]:
        """The populations that no model or gate file has. It is worked out once for each tree."""
        strategy, provenance, paths = self._drawn
        if strategy is not gating.strategy or provenance is not gating.provenance:
            model = self.model(gating.provenance.model)
            paths = drawn_here(gating, model.strategy if model else None)
            self._drawn = gating.strategy, gating.provenance, paths
        return paths

    def sheet(self, cohort: Cohort) -> Sheet:
        """The sample sheet, with one spelling for cells that mean the same."""
        if self._sheets[0] is not cohort.sheet:
            tidy: dict[str, dict[str, str]] = {name: {} for name in cohort}
            for heading in dict.fromkeys(each for row in cohort.sheet.values() for each in row):
                for name, cell in cohort.column(heading).items():
                    tidy[name][heading] = cell
            self._sheets = cohort.sheet, tidy
        return self._sheets[1]

    def panel(self, gating: Gating, sample: str, lead: str, window: Window | None = None) -> Json:
        """A population's plot in one sample, on that gate's own scales and compensation."""
        gated, placed = gating.gated(sample), on_plot(gating, sample, lead)
        plot, first = gating.strategy.plot_of(lead), placed.get(lead)
        axes = (
            first.gate.axes[:2] if first else tuple(as_compensated(a, gated) for a in plot.axes[:2])
        )
        shapes = {
            p: shape_on(each.gate, window.axes if window else axes) for p, each in placed.items()
        }
        window = window or self.windows.shared_window(gating, sample, axes, shapes.values())
        rows = {row.population: row for row in gating.rows([sample], placed)}
        gates = [
            shape_message(shapes[path])
            | {
                "path": path,
                "name": f"{'not ' if each.gate.inverted else ''}{gating.strategy[path].name}",
                "colour": _colour(plot, path),
                "percent": rows[path].percent_of_parent,
                "editable": lies_on(each.gate, window.axes),
            }
            for path, each in placed.items()
        ]
        paths, drawn = plot.populations, self.drawn_here(gating)
        (state,), (confidence,) = plot_standings(
            cells_of(gating, [sample], paths), paths, gating.strategy[lead].path, drawn
        )
        flags = {path: ["not placed on this sample yet"] for path in paths if path in drawn}
        flags |= {path: [gated.skipped[path]] for path in paths if path in gated.skipped}
        flags |= {path: row.flags.split("; ") for path, row in rows.items()}
        return self.empty_panel(gating, sample, plot.parent, window) | {
            "plot": plot.populations[0],
            "gates": gates,
            "state": state,
            "confidence": None if np.isnan(confidence) else confidence,
            "flags": _name_reasons(gating.strategy, flags),
            "canReset": any(each.reviewed and each.original for each in placed.values()),
        }

    def empty_panel(self, gating: Gating, sample: str, parent: str, window: Window) -> Json:
        gated, description = gating.gated(sample), self.windows.describe(window)
        # The address changes with the gates above, so that the page fetches the picture again.
        above = hash(
            tuple(gated.gates[p].gate for p in _paths_above(gating, parent) if p in gated.gates)
        )
        query = {"sample": sample, "parent": parent, "window": description["id"], "v": above}
        return {
            "sample": sample,
            "parent": parent,
            "events": gated.counts.get(parent),
            "window": description,
            "image": f"api/density?{urlencode(query)}" if parent in gated.counts else None,
            "plot": None,
            "gates": [],
            "state": "ungated",
            "confidence": None,
            "flags": [],
            "canReset": False,
        }

    def drawing_panel(
        self, gating: Gating, sample: str, parent: str, axes: tuple[Axis, ...]
    ) -> Json:
        """A plot on chosen axes, around the sample's own events."""
        if len({axis.channel for axis in axes}) < len(axes):
            raise InputError("Choose two different channels, or none for y.")
        return self.panel_in(gating, sample, parent, fit_window(gating, sample, ROOT, axes))

    def panel_in(self, gating: Gating, sample: str, parent: str, window: Window) -> Json:
        """Return a plot in this window, with any gates that lie on the window's axes."""
        for path, placed in gating.gated(sample).gates.items():
            if gating.strategy[path].parent == parent and placed.gate.axes[:2] in (
                window.axes,
                window.axes[::-1],
            ):
                return self.panel(gating, sample, path, window)
        return self.empty_panel(gating, sample, parent, window)

    def density(self, gating: Gating, sample: str, parent: str, window: Window, bins: int) -> bytes:
        points = read_subsample(gating, sample, parent, window.axes, int(_EVENTS_PER_BIN * bins**2))
        weights = pile_weights(window.frame, points) if len(window.axes) == 1 else None
        return density_png(Density.of(window.frame, points, bins, weights))

    def examples(self, gating: Gating, plot: Plot, sample_panel: Json) -> list[Json]:
        """The plot in the model's examples, the latest first, through the same window."""
        packed = gating.provenance.current_model
        model, window = self.model(packed), self.windows[sample_panel["window"]["id"]]
        learned = _plot_model(model, plot.populations[0])
        if packed is None or model is None or learned is None:
            return []
        axes = model.learned_axes(learned.populations[0])
        if [a.transform for a in axes] != [a.transform for a in window.axes]:
            window = Window(axes, learned.frame)
        description, panels = self.windows.describe(Window(axes, window.frame)), []
        for number, example in list(enumerate(learned.examples.names))[::-1][:_MAX_EXAMPLES]:
            outlines = zip(learned.populations, learned.examples.outlines[number], strict=True)
            gates = [
                shape_message(outline.source_shape)
                | {"path": path, "name": "", "colour": _colour(plot, path), "percent": None}
                for path, outline in outlines
                if outline and path in plot.populations
            ]
            query = {
                "population": plot.populations[0],
                "number": number,
                "window": description["id"],
            }
            image = f"api/example?{urlencode(query | {'v': packed.digest})}"
            panels.append(
                {"sample": example, "window": description, "image": image, "gates": gates}
            )
        return panels

    def example_density(self, gating: Gating, path: str, number: int, window: Window) -> bytes:
        """Draw an example from the model's histogram, since a model keeps no events."""
        learned = _plot_model(self.model(gating.provenance.current_model), path)
        if learned is None or not 0 <= number < len(learned.examples.histograms):
            raise InputError("The model has no such example.")
        counts = learned.examples.histograms[number].reframe(learned.frame, window.frame).counts
        smooth = resize(counts, _EXAMPLE_BINS)
        if len(window.axes) == 1:
            return density_png(Density.of_columns(smooth))
        return density_png(
            Density(np.where(smooth > max(_MIN_SHOWN_COUNT, smooth.max() / 500), smooth, 0))
        )


def _name_reasons(strategy: Strategy, flags: Mapping[str, Sequence[str]]) -> list[str]:
    """Lines such as `CD4, CD8: doubtful parent`. The sample's own flags are shown elsewhere."""
    gates: dict[str, list[str]] = {}
    for path, own in flags.items():
        for flag in own:
            if flag and not flag.startswith(SAMPLE_FLAG):
                gates.setdefault(flag, []).append(strategy[path].name)
    reasons: dict[str, list[str]] = {}
    for flag, names in gates.items():
        reasons.setdefault(", ".join(names), []).append(flag)
    return [f"{names}: {'; '.join(own)}" for names, own in reasons.items()]


def _plot_model(model: Model | None, path: str) -> PlotModel | None:
    return next((plot for plot in model.plots if path in plot.populations), None) if model else None


def _colour(plot: Plot, path: str) -> str:
    return GATE_COLOURS[plot.populations.index(path) % len(GATE_COLOURS)]


def _paths_above(gating: Gating, parent: str) -> list[str]:
    return sorted(gating.strategy.needed_by([parent] if parent else []))
