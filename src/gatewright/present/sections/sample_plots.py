"""Every sample's plots. They are small PNGs under SVG, since Matplotlib is too slow."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any

from gatewright.data.arrays import Floats
from gatewright.data.errors import InputError
from gatewright.data.progress import Progress
from gatewright.data.sample import Sample
from gatewright.gates.gate import Gate
from gatewright.gates.gate_set import GateSet
from gatewright.gates.gating import Gating
from gatewright.learn.apply import apply
from gatewright.present.density_png import density_png
from gatewright.present.panels import Panel, backgate, leading_to, panels
from gatewright.present.sections.page import data_uri
from gatewright.present.ticks import minor_ticks, ticks
from gatewright.runs.executor import execute
from gatewright.runs.folder import checksum
from gatewright.runs.gate_sources import Gates, read_gates_for

# Bins along each axis. It is fewer than in a figure, since the page holds every sample's plots.
_BINS = 150
# Populations that are back-gated. It bounds the size of the page.
MAX_BACKGATED = 40
# Samples' plots on the page. This many make about 100 MB, and a browser would not open far more.
_MAX_PLOTS = 10_000
# Roughly the time that it takes to draw one.
_SECONDS_A_PLOT = 0.004


@dataclass(frozen=True)
class Drawing:
    """A panel as the page needs it, in units of a hundredth of the frame, with y downwards."""

    title: str
    image: str
    axes: list[tuple[str, list[tuple[float, str]], list[float]]]
    gates: list[dict[str, Any]]
    manual: list[str]
    remark: str


@dataclass(frozen=True)
class DrawnSample:
    """A sample's plots, and what else the report takes from its file while that is open."""

    drawings: list[Drawing]
    file: str
    checksum: str
    instrument: str


def samples_to_draw(gating: Gating, ranked: Iterable[str]) -> set[str]:
    """The first of these samples, as many as a page can hold."""
    most = max(_MAX_PLOTS // max(len(gating.strategy.plots), 1), 1)
    return set(list(dict.fromkeys(ranked))[:most])


def draw_samples(
    gating: Gating, chosen: Collection[str], manual: Gates | None, progress: Progress
) -> tuple[dict[str, DrawnSample], dict[str, str]]:
    """Read every sample, and draw the `chosen`. Also returns why any could not be read."""
    by_hand = _manual_gates(gating, manual, chosen)
    # Workers get the gates alone, since a model or a search's evidence is large.
    cohort = gating.cohort.select(gating.samples)
    work = partial(_draw_sample, Gating(gating.strategy, cohort, gating.samples), chosen, by_hand)
    seconds = _SECONDS_A_PLOT * len(gating.strategy.plots)
    with closing(execute(cohort, work, seconds)) as outcomes:
        return cohort.gather(outcomes, "Drawing", progress)


def _draw_sample(
    gating: Gating,
    chosen: Collection[str],
    by_hand: Mapping[str, Mapping[str, Gate]],
    sample: Sample,
) -> DrawnSample:
    shown = []
    if sample.name in chosen:
        shown = panels(gating, gating.membership(sample), _BINS, by_hand.get(sample.name))
    else:
        gating.check_file(sample)
    return DrawnSample(
        [_drawing(panel) for panel in shown],
        sample.path.name if sample.path else sample.name,
        checksum(sample.path),
        sample.keywords.get("$CYT", "").strip(),
    )


def back_gating(gating: Gating, sample: str) -> Iterator[tuple[str, list[Drawing]]]:
    """For each leaf of the tree, draw its events on the plots that lead to it."""
    membership = gating.membership(gating.cohort[sample])
    shown, parents = panels(gating, membership, _BINS), {each.parent for each in gating.strategy}
    leaves = [
        p.path for p in gating.strategy if p.path not in parents and p.path in membership.events
    ]
    for path in leaves[:MAX_BACKGATED]:
        yield (
            path,
            [_drawing(p, backgate(p, membership, path)) for p in leading_to(shown, gating, path)],
        )


def _manual_gates(
    gating: Gating, manual: Gates | None, samples: Collection[str]
) -> dict[str, Mapping[str, Gate]]:
    learned_from = gating.provenance.gates if gating.provenance.examples else None
    source = read_gates_for(manual, gating.cohort) if manual is not None else None
    if source is None and learned_from and learned_from.exists():
        found = read_gates_for(learned_from, gating.cohort)
        source = found if isinstance(found, GateSet) else None
    if source is None:
        return {}

    def gates_of(sample: Sample) -> Mapping[str, Gate]:
        try:
            own = (
                source.tree_for(sample)
                if isinstance(source, GateSet)
                else apply(source, sample).samples[sample.name]
            )
        except (InputError, KeyError):  # Most samples were not gated by hand.
            return {}
        return {path: placed.gate for path, placed in own.gates.items()}

    return gating.cohort.select(samples).process(gates_of, "Matching")[0]


def _drawing(panel: Panel, highlighted: Floats | None = None) -> Drawing:
    def points(vertices: Floats) -> str:
        return " ".join(f"{100 * x:.1f},{100 - 100 * y:.1f}" for x, y in vertices.tolist())

    frame = panel.frame
    axes: list[tuple[str, list[tuple[float, str]], list[float]]] = []
    for axis, low, size in zip(
        panel.axes, frame.origin.tolist(), frame.size.tolist(), strict=False
    ):
        labels = ticks(axis.transform, low, low + size, upright=bool(axes))
        minor = 100 * (minor_ticks(axis.transform, low, low + size, labels) - low) / size
        major = [(round(100 * (place - low) / size, 1), text) for place, text in labels.items()]
        axes.append((axis.label, major, minor.round(1).tolist()))
    gates = [
        {
            **vars(gate),
            "points": points(gate.vertices),
            "leader": "" if gate.leader is None else points(gate.leader),
            "x": round(100 * gate.place[0], 1),
            "y": round(100 - 100 * gate.place[1], 1),
        }
        for gate in panel.gates
    ]
    return Drawing(
        panel.title,
        data_uri("png", density_png(panel.density, highlighted, side=2 * _BINS)),
        axes,
        gates,
        list(map(points, panel.manual)),
        panel.remark,
    )
