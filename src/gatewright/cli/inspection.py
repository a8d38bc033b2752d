"""The `inspect` command: what is in a file."""

from pathlib import Path
from typing import Annotated

from typer import Argument

import gatewright as gw
from gatewright.cli.console import finish, say, show_table
from gatewright.cli.summaries import indented, show_gating, show_skipped, show_some
from gatewright.data.names import FCS
from gatewright.data.wording import counted


def inspect(
    files: Annotated[
        list[str], Argument(metavar="FILE...", help="Samples, gate files, models or runs.")
    ],
) -> None:
    """Describe samples, gate files, models and runs."""
    failures: dict[str, str] = {}
    given = [Path(file) for file in files if FCS.search(file)]
    for file in files:
        try:
            failures |= _describe(Path(file), given)
        except (gw.InputError, OSError) as error:
            failures[file] = str(error)
    finish(failures)


def _describe(path: Path, samples: list[Path]) -> dict[str, str]:
    if (path / "model.json").exists():
        model = gw.load_model(path)
        say(f"{path}: a model by the {model.method} method, from {', '.join(model.examples)}")
        _show_model_tree(model)
        show_some(model.notes)
    elif (path / "run.json").exists():
        gating = gw.load_run(path)
        say(f"{path}: a run of {counted(len(gating.samples), 'sample')}")
        show_gating(gating)
        show_some(f"Not gated: {reason}" for reason in dict.fromkeys(gating.failures.values()))
    elif gw.is_gate_file(path):
        _show_gates(path, samples)
    else:
        cohort, failures = gw.read_cohort(path), {}
        for name in cohort:
            try:
                _show_sample(cohort[name])
            except gw.InputError as error:
                failures[name] = str(error)
        return failures
    say("")
    return {}


def _show_sample(sample: "gw.Sample") -> None:
    facts = [counted(len(sample), "event"), counted(len(sample.channels), "channel")]
    facts += filter(None, [sample.keywords.get("$CYT"), sample.keywords.get("$DATE")])
    if sample.spillover:
        facts.append(f"spillover on {counted(len(sample.spillover.detectors), 'detector')}")
    say(f"{sample.title}: {', '.join(facts)}")
    if sample.spillover_fault:
        say(f"It cannot be compensated. {sample.spillover_fault}")
    rows = [(c.name, c.marker, c.scale.kind, _units(c)) for c in sample.channels]
    labels = [(name, "", "labels", "") for name in sample.annotations]
    show_table(["channel", "marker", "scale", "values"], [*rows, *labels])
    say("")


def _units(channel: "gw.Channel") -> str:
    if channel.transform == gw.Linear():
        return "compensated" if channel.compensated else "raw"
    done = f"{channel.transform.kind} applied" if channel.transform else "undeclared"
    return f"compensated, {done}" if channel.compensated else done


def _show_model_tree(model: "gw.Model") -> None:
    kinds = {path: kind for plot in model.plots for path, kind in plot.gate_kinds.items()}
    for path, gate in model.time_gates.items():
        time = "marks one sample's fault" if gate.marks_fault else "spans each run"
        kinds[path] = ", ".join(filter(None, [time, kinds.get(path)]))
    _show_tree(model.strategy, kinds | dict.fromkeys(model.locked, "locked"))


def _show_tree(strategy: "gw.Strategy", kinds: dict[str, str] | None = None) -> None:
    rows = [
        (indented(strategy, each.path), " x ".join(axis.label for axis in each.axes) or "Boolean")
        for each in strategy
    ]
    if kinds:
        described = [
            (*row, kinds.get(each.path, "")) for row, each in zip(rows, strategy, strict=True)
        ]
        show_table(["population", "gated on", "gate"], described)
    else:
        show_table(["population", "gated on"], rows)


def _show_gates(path: Path, samples: list[Path]) -> None:
    gates = gw.read_gates(path)
    if not isinstance(gates, gw.GateSet):
        say(f"{path.name}: a tree of {counted(len(gates.strategy), 'label column')}")
        _show_tree(gates.strategy)
        return
    trees = [each.tree for each in gates.listed] + ([gates.template] if gates.template else [])
    whose = counted(len(gates.listed), "sample") if gates.listed else "any sample"
    say(f"{path.name}: gates for {whose}")
    files = samples or gw.locate_samples(gates)
    gating = gw.apply(gates, files) if files else None
    strategy = gw.Strategy.union(tree.strategy for tree in trees)
    # Only the samples know the markers' names.
    _show_tree(gating.strategy if gating and len(gating.strategy) == len(strategy) else strategy)
    show_skipped(
        {each.identity.title: each.tree.skipped for each in gates.listed}
        | {"the template": gates.template.skipped if gates.template else {}}
    )
    if gates.listed:
        say("")
        rows = [
            (each.identity.title, each.acquisition.events, len(each.tree.gates))
            for each in gates.listed
        ]
        show_table(["sample", "events", "gates"], rows)
    if gating:
        say(f"\nRecomputed on {counted(len(gating.samples), 'sample')} whose files are at hand:")
        show_gating(gating)
        show_some(gating.failures.values())
