"""What the commands print about trees and gatings."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING

import gatewright as gw
from gatewright.cli.console import say, show_table
from gatewright.data.wording import counted, some_of
from gatewright.gates.results import Cell

if TYPE_CHECKING:
    import pandas as pd

# Lines in a list of samples or messages, so that a large study does not flood the terminal.
_MAX_LISTED = 10


def indented(strategy: "gw.Strategy", path: str) -> str:
    return "  " * strategy.depth(path) + strategy[path].name


def show_gating(gating: "gw.Gating") -> None:
    """Each population over all samples, then how the counts compare with any stored ones."""
    rows = list(gating.rows())
    by_population: dict[str, list[gw.Frequency]] = {each.path: [] for each in gating.strategy}
    for row in rows:
        by_population[row.population].append(row)
    stored = any(row.stored_count is not None for row in rows)
    table: list[list[Cell]] = []
    for path, own in by_population.items():
        shares = [row.percent_of_parent for row in own if row.percent_of_parent is not None]
        table.append([indented(gating.strategy, path), sum(row.count for row in own)])
        if stored:
            counts = [row.stored_count for row in own]
            table[-1].append(None if None in counts else sum(filter(None, counts)))
        table[-1] += [
            median(shares) if shares else None,
            sum(bool(row.flags) for row in own) or None,
        ]
    count_columns = ["events", "stored"] if stored else ["events"]
    show_table(["population", *count_columns, "median % of parent", "flagged"], table)
    if stored:
        _show_agreement([row for row in rows if row.stored_count is not None])
    show_some(_channel_mapping(gating))
    show_some(_matches_by_detector(gating))
    show_some(_compensation_doubts(rows))
    show_skipped({name: each.skipped for name, each in gating.samples.items()})


def show_skipped(by_sample: Mapping[str, Mapping[str, str]]) -> None:
    """Which populations each sample lacks, and why."""
    samples: dict[tuple[str, str], list[str]] = {}
    for name, skipped in by_sample.items():
        for entry in skipped.items():
            samples.setdefault(entry, []).append(name)
    show_some(
        f"Skipped '{path}' in {some_of(names)}. {why}" for (path, why), names in samples.items()
    )


def show_findings(gating: "gw.Gating", table: Path) -> None:
    """The samples that fail a check, each with its reasons."""
    if not gating.findings:
        say("Every sample passes its checks.")
        return
    say(f"\nFlagged {counted(len(gating.findings), 'sample')}. All checks are in {table}.")
    show_some(
        f"  {name}: {' '.join(each.reason for each in findings)}"
        for name, findings in gating.findings.items()
    )


def show_doubts(gating: "gw.Gating") -> None:
    """Of the samples that pass their checks, those to look at first, with their worst gates."""
    scores = gating.confidence()
    worst = [row for row in gating.to_check() if row.sample not in gating.findings]
    if scores and not worst and not gating.findings:
        say("No gate is doubtful.")
    if worst:
        say(f"\nCheck first ({counted(len(worst), 'sample')} with a doubtful gate):")
        rows = [
            (
                r.sample,
                scores[r.sample],
                gating.strategy.short_names[r.population],
                r.confidence,
                r.flags,
            )
            for r in worst[:_MAX_LISTED]
        ]
        show_table(["sample", "confidence", "worst gate", "its confidence", "why"], rows)


def _channel_mapping(gating: "gw.Gating") -> Iterable[str]:
    """Where samples have a marker under another name or on another detector than the tree."""
    from gatewright.data.channels import counterpart

    found: dict[tuple[str, str], dict[str, None]] = {}
    for name, gated in gating.samples.items():
        for path, placed in gated.gates.items():
            if placed.origin == "found":  # Its axes were chosen for the sample, not matched.
                continue
            usual, own = gating.strategy[path].axes, placed.gate.axes
            exchanged = len(usual) == len(own) == 2 and counterpart(usual[0], own) is own[1]
            for a, b in zip(usual, own[::-1] if exchanged else own, strict=False):
                if a.channel != b.channel or (a.marker and b.marker and a.marker != b.marker):
                    found.setdefault((_describe_axis(a), _describe_axis(b)), {})[name] = None
    for (usual_name, own_name), names in found.items():
        others = f" and {counted(len(names) - 1, 'other')}" if len(names) > 1 else ""
        yield f"Matched {usual_name} to {own_name} in {next(iter(names))}{others}."


def _matches_by_detector(gating: "gw.Gating") -> Iterable[str]:
    samples: dict[tuple[str, ...], list[str]] = {}
    for name, gated in gating.samples.items():
        if gated.by_detector:
            samples.setdefault(gated.by_detector, []).append(name)
    for markers, names in samples.items():
        yield (
            f"Matched {some_of(markers)} by detector alone in {some_of(names)}, for lack of marker "
            "names. If the panel differs, pass --rename DETECTOR=MARKER."
        )


def _compensation_doubts(rows: Iterable["gw.Frequency"]) -> Iterable[str]:
    from gatewright.data.matrices import NO_MATRIX, UNKNOWN_COMPENSATION

    remedies = {
        NO_MATRIX: "Give one with --compensation.",
        UNKNOWN_COMPENSATION: "If it is, make the gates again with --transformed.",
    }
    flagged = [row for row in rows if row.flags]
    for doubt, remedy in remedies.items():
        if names := dict.fromkeys(row.sample for row in flagged if doubt in row.flags):
            yield f"Check {some_of(names)}: gates were {doubt}. {remedy}"


def _describe_axis(axis: "gw.Axis") -> str:
    return f"{axis.marker} ({axis.channel})" if axis.marker else axis.channel


def show_some(lines: Iterable[str]) -> None:
    lines = list(lines)
    for line in lines[:_MAX_LISTED]:
        say(line)
    if len(lines) > _MAX_LISTED:
        say(f"... and {len(lines) - _MAX_LISTED:,} more.")


def _show_agreement(rows: list["gw.Frequency"]) -> None:
    apart = [row for row in rows if not row.matches_stored]
    exact = sum(row.count == row.stored_count for row in rows)
    say(
        f"Of {counted(len(rows), 'stored count')}, {exact:,} are matched exactly and "
        f"{len(rows) - len(apart):,} to within 2 events or 1%."
    )
    show_some(
        f"  {r.sample}, {r.population}: {r.count:,}, stored {r.stored_count:,}" for r in apart
    )


def show_by_population(table: "pd.DataFrame", gating: "gw.Gating") -> None:
    rows = [(indented(gating.strategy, path), *rest) for path, *rest in table.itertuples()]
    show_table(["population", *(str(column).replace("_", " ") for column in table)], rows)


def show_not_gated(gating: "gw.Gating") -> None:
    """The samples of a run that have no current gates, and so are missing from its results."""
    unfinished = set(gating.unfinished)
    reasons = (why for name, why in gating.failures.items() if name not in unfinished)
    show_some(f"Not gated: {reason}" for reason in dict.fromkeys(reasons))
