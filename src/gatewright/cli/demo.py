"""The `demo` command: the main job from start to end, on simulated samples."""

from dataclasses import replace
from pathlib import Path
from statistics import median
from typing import Annotated, Literal

from typer import Option

import gatewright as gw
from gatewright.cli.console import progress_bars, say, show_table
from gatewright.cli.summaries import indented, show_findings

# Gated samples to learn from.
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
    """Simulate raw files, clean and check them, learn their gates, and score and report them."""
    for each in ("flow", "mass"):
        if kind in (each, "both"):
            _run(each, output / each)
    say(f"Samples, models and counts are in {output}.")


def _run(kind: Literal["flow", "mass"], folder: Path) -> None:
    truth, raw = _simulate(kind, folder)
    _clean(raw, folder)
    _learn(truth, raw, folder, f"Simulated {kind} cytometry")


def _simulate(kind: Literal["flow", "mass"], folder: Path) -> tuple["gw.Gating", "gw.Cohort"]:
    """The sound samples' true gates, and all of the files."""
    from gatewright.simulate.faults import write_clogged_sample

    size = _EXAMPLES + _NEW_SAMPLES
    ruined = folder / "samples" / f"{kind}{size + 1}.fcs"
    with progress_bars() as progress:
        truth = gw.simulate_cohort(
            kind, samples=size, events=_EVENTS, folder=folder / "samples", progress=progress
        )
    gw.save_run(truth, folder / "truth")
    write_clogged_sample(kind, _EVENTS, ruined)
    say(f"Simulated {kind} cytometry: {size + 1} raw FCS files. {ruined.name} was given a clog.")
    return truth, gw.read_cohort([*filter(None, truth.cohort.paths.values()), ruined])


def _clean(raw: "gw.Cohort", folder: Path) -> None:
    with progress_bars() as progress:
        cleaned = gw.clean(raw, run=folder / "clean", fresh=True, progress=progress)
    last = list(cleaned.strategy)[-1].path
    kept = median(row.percent_of_total or 0 for row in cleaned.rows(paths=[last]))
    say(f"With no example, `clean` gated {last}, which keeps a median {kept:.0f}% of the events.")
    show_findings(cleaned, folder / "clean" / "quality.csv")


def _learn(truth: "gw.Gating", raw: "gw.Cohort", folder: Path, title: str) -> None:
    names = list(truth.cohort)[:_EXAMPLES]
    examples, new = raw.select(names), raw.select(name for name in raw if name not in names)
    sound = new.select(name for name in new if name in truth.samples)
    with progress_bars() as progress:
        model = gw.train(examples, gates=truth, progress=progress)
        model.save(folder / "model")
        gating = model.predict(new, run=folder / "run", fresh=True, progress=progress)
        gw.report(gating, folder / "report.html", manual=truth, title=title, progress=progress)
        static = gw.train(examples, gates=truth, method="static").predict(sound)
    learned = replace(gating, cohort=sound, samples={name: gating.samples[name] for name in sound})
    ours, theirs = (gw.evaluate(g, truth=truth).by_population()["f1"] for g in (learned, static))
    rows = [
        (indented(truth.strategy, p.path), ours[p.path], theirs[p.path]) for p in truth.strategy
    ]
    rows.append(("mean", ours.mean(), theirs.mean()))
    say(f"\nLearned from {_EXAMPLES} gated examples, and scored on {len(sound)} new sound samples:")
    show_table(["population", "F1, learned", "F1, static gate"], rows)
    say(f"The gates and the clog are drawn in {folder / 'report.html'}.")
    say(f"To check and correct them: gatewright review {folder / 'run'}\n")
