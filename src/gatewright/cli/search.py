"""The `find-gates` command."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

import gatewright as gw
from gatewright.cli.arguments import (
    GATES_HELP,
    Compensation,
    Rename,
    RunOutput,
    SampleArguments,
    Scales,
    Transformed,
    open_cohort,
)
from gatewright.cli.console import finish, progress_bars, say, show_table


def find_gates(
    samples: SampleArguments,
    target: Annotated[
        list[str],
        Option(
            metavar="COLUMN=VALUE|POPULATION",
            help="The events to isolate. Repeat the option for several targets, "
            "or use COLUMN=* for every cluster.",
        ),
    ],
    output: RunOutput,
    gates: Annotated[Path | None, Option("--gates", metavar="GATES", help=GATES_HELP)] = None,
    parent: Annotated[
        str | None, Option(metavar="POPULATION", help="Start from this population of GATES.")
    ] = None,
    max_steps: Annotated[int, Option(help="The most gates for a target.")] = 3,
    max_markers: Annotated[int | None, Option(help="The most markers for a target.")] = None,
    max_vertices: Annotated[
        int, Option(help="The most vertices of a gate; 4 gives rectangles.")
    ] = 10,
    marker: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Use only this marker, or a pattern such as 'CD*'. Repeat it."),
    ] = None,
    forbid: Annotated[
        list[str] | None, Option(metavar="NAME", help="Do not use this marker or pattern.")
    ] = None,
    reuse: Annotated[bool, Option(help="Allow a marker in more than one step.")] = True,
    beta: Annotated[float, Option(help="Above 1 favours yield, and below 1 purity.")] = 1.0,
    purity: Annotated[
        float | None, Option(help="Instead of --beta: maximise yield at this purity, such as 0.95.")
    ] = None,
    method: Annotated[
        Literal["joint", "gatefinder"],
        Option(help="joint fits all gates together. gatefinder follows the GateFinder paper."),
    ] = "joint",
    outliers: Annotated[
        float, Option(help="For gatefinder: the least share of the target that a gate drops.")
    ] = 0.05,
    convex: Annotated[bool, Option(help="For gatefinder: convex polygons only.")] = True,
    restarts: Annotated[
        int,
        Option(
            help="The number of cross-validation folds (at least 2 are used), "
            "and of gatefinder's random starts."
        ),
    ] = 5,
    seed: Annotated[int, Option(help="The same seed gives the same gates.")] = 0,
    rename: Rename = None,
    scale: Scales = None,
    compensation: Compensation = None,
    transformed: Transformed = None,
) -> None:
    """Find the few gates that isolate a target population."""
    gw.check_run_folder(output, keeps_edits=False)
    with progress_bars() as progress:
        found = gw.find_gates(
            open_cohort(samples, rename, scale, compensation, transformed),
            target=target,
            gates=gates,
            parent=parent,
            method=method,
            max_steps=max_steps,
            max_markers=max_markers,
            max_vertices=max_vertices,
            markers=marker or (),
            forbid=forbid or (),
            reuse=reuse,
            beta=beta,
            purity=purity,
            outliers=outliers,
            convex=convex,
            restarts=restarts,
            seed=seed,
            progress=progress,
        )
    for note in found.notes:
        say(note)
    for each in found.targets.values():
        top = found.strategy[found.step_paths[each.name][0]].parent
        _show_target(each, found.strategy.short_names.get(top, "all events"))
    if found.samples:
        gw.save_search(found, output)
        say(f"\nThe gates, their figures and a sort sheet for each target are in {output}.")
    finish({**found.failures, **found.unmet})


def _show_target(target: "gw.Evidence", parent: str) -> None:
    unit = target.held_out_unit
    say(f"\n{target.name}: {target.phenotype}")
    say(f"It is {target.abundance:.3%} of {parent}.")
    rows = [
        (number, " x ".join(target.axes[marker].label for marker in step.pair), *quality)
        for number, (step, quality) in enumerate(zip(target.steps, target.by_step, strict=True), 1)
    ]
    show_table(["step", "markers", "purity", "yield", "F"], rows)
    for line in target.summary:
        say(line)
    losses = sorted(target.contributions.items(), key=lambda entry: -entry[1])
    say(f"F lost without each marker: {', '.join(f'{name} {loss:.3f}' for name, loss in losses)}.")
    again = target.stability
    chosen = ", ".join(f"{name} {share:.0%}" for name, share in again.markers.items())
    say(
        f"In {again.repeats} quick restarts, each without its scored {unit}: "
        f"F {again.quality.f:.3f}, the same markers in {again.same:.0%}. Chosen: {chosen}."
    )
