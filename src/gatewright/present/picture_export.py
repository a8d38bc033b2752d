"""The picture export: each sample's gates, and the evidence against each flagged sample."""

from collections.abc import Mapping
from contextlib import closing
from functools import partial
from pathlib import Path

import numpy as np

from gatewright.data.progress import Progress
from gatewright.data.sample import Sample
from gatewright.formats.atomic import atomic_path
from gatewright.formats.output import Output
from gatewright.gates.gating import Gating
from gatewright.gates.membership import Membership
from gatewright.present.canvas import DRAWING_LOCK
from gatewright.present.checks import plot_checks
from gatewright.present.overview_png import SIDE, write_overview
from gatewright.present.panels import SHOWN_EVENTS, gated_plots, panels
from gatewright.present.pictures import overview_figure
from gatewright.runs.executor import execute
from gatewright.runs.folder import CHECK_PICTURES

# Roughly the time that it takes to draw and save one panel.
_SECONDS_PER_PNG_PANEL = 0.005
_SECONDS_PER_VECTOR_PANEL = 0.05
# The resolution of the events in an SVG or PDF.
_EVENTS_DPI = 200


def export_pictures(
    gating: Gating, output: Output, progress: Progress, suffix: str = "png"
) -> dict[str, str]:
    """Write `<sample>.png` and `checks/<sample>.png`, or SVG or PDF. Returns the failures."""
    folder = output.path / CHECK_PICTURES
    files = output.sample_files(gating.findings, f".{suffix}", folder)
    failures = _write_gate_pictures(gating, output, progress, suffix)
    # Flags follow the cohort, so a sample that an earlier export drew may be sound by now.
    for file in list(folder.glob(f"*.{suffix}")):
        if output.kind_of(file) == output.kind:
            file.unlink()
    drawn = [name for name in files if name not in failures]
    for done, name in enumerate(drawn, 1):
        with DRAWING_LOCK, atomic_path(files[name]) as draft:
            plot_checks(gating, name).savefig(draft, dpi=100)
        progress("Drawing checks", done, len(drawn))
    return failures


def _write_gate_pictures(
    gating: Gating, output: Output, progress: Progress, suffix: str
) -> dict[str, str]:
    files = output.sample_files(gating.samples, f".{suffix}")
    cohort = gating.cohort.select(gating.samples)
    # Workers get the gates alone, since a model or a search's evidence is large.
    plain = Gating(gating.strategy, cohort, gating.samples)
    per_panel = _SECONDS_PER_PNG_PANEL if suffix == "png" else _SECONDS_PER_VECTOR_PANEL
    seconds = per_panel * len(gating.strategy.plots)
    with closing(execute(cohort, partial(_write_picture, plain, files), seconds)) as outcomes:
        return cohort.gather(outcomes, "Drawing", progress)[1]


def _write_picture(gating: Gating, files: Mapping[str, Path], sample: Sample) -> None:
    shown = panels(gating, _parents_events(gating, sample), SIDE)
    with atomic_path(files[sample.name]) as draft:
        if draft.suffix == ".png":
            write_overview(draft, sample.name, shown)
        else:
            with DRAWING_LOCK:
                overview_figure(sample.name, shown).savefig(draft, dpi=_EVENTS_DPI)


def _parents_events(gating: Gating, sample: Sample) -> Membership:
    """Gate only the parents of plots, and only as many events as the rarest of them shows."""
    gating.check_file(sample)
    gated = gating.gated(sample.name)
    parents = {plot.parent for plot, _ in gated_plots(gating, sample.name)}
    step = max(-(-min((gated.counts[path] for path in parents), default=0) // SHOWN_EVENTS), 1)
    tree = gating.strategy.as_gated_by(gated.plain_gates).leading_to(filter(None, parents))
    events = np.arange(0, len(sample), step, dtype=np.uint32)
    return Membership.under(gated.plain_gates, tree, sample, events)
