"""The `demo` command: the main job from start to end, on simulated samples."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

import gatewright as gw
from gatewright.cli.console import progress_bars, say, show_table
from gatewright.cli.summaries import indented

# Gated samples to learn from. With fewer than five no U-Net is trained, so the demo is quick.
_EXAMPLES = 3
# Samples that are then gated and scored.
_NEW_SAMPLES = 9
# Events in each sample.
_EVENTS = 50_000


def demo(
    output: Annotated[
        Path, Option("--output", "-o", metavar="DIR", help="The folder to write.")
    ] = Path("gatewright-demo"),
    kind: Annotated[
        Literal["flow", "mass", "both"], Option(help="The assay to simulate.")
    ] = "both",
) -> None:
    """Simulate cohorts, learn their gates, gate new samples, and score and report them."""
    for each in ("flow", "mass"):
        if kind in (each, "both"):
            _run(each, output / each)
    say(f"Samples, models and counts are in {output}.")


def _run(kind: Literal["flow", "mass"], folder: Path) -> None:
    say(f"Simulated {kind} cytometry: {_EXAMPLES} gated examples, {_NEW_SAMPLES} new samples.")
    with progress_bars() as progress:
        size = _EXAMPLES + _NEW_SAMPLES
        truth = gw.simulate_cohort(
            kind, samples=size, events=_EVENTS, folder=folder / "samples", progress=progress
        )
        gw.save_run(truth, folder / "truth")
        names = list(truth.cohort)
        examples, new = (
            truth.cohort.select(names[:_EXAMPLES]),
            truth.cohort.select(names[_EXAMPLES:]),
        )
        model = gw.train(examples, gates=truth, progress=progress)
        model.save(folder / "model")
        gating = model.predict(new, run=folder / "run", fresh=True, progress=progress)
        title = f"Simulated {kind} cytometry"
        gw.report(gating, folder / "report.html", manual=truth, title=title, progress=progress)
        static = gw.train(examples, gates=truth, method="static").predict(new)
    ours, theirs = (gw.evaluate(g, truth=truth).by_population()["f1"] for g in (gating, static))
    rows = [
        (indented(truth.strategy, p.path), ours[p.path], theirs[p.path]) for p in truth.strategy
    ]
    rows.append(("mean", ours.mean(), theirs.mean()))
    show_table(["population", "F1, learned", "F1, static gate"], rows)
    say(f"Its gates are drawn in {folder / 'report.html'}.")
    say(f"To check and correct them: gatewright review {folder / 'run'}\n")
