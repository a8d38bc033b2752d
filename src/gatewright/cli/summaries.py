"""What the commands print about trees and gatings."""

from array import array
from collections.abc import Iterable, Mapping
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING

import gatewright as gw
from gatewright.cli.console import say, show_table
from gatewright.data.names import natural_sort
from gatewright.data.wording import counted, some_of
from gatewright.gates.results import Cell

if TYPE_CHECKING:
    import pandas as pd

# Lines in a list of samples or messages, so that a large study does not flood the terminal.
_MAX_LISTED = 10


def indented(strategy: "gw.Strategy", path: str) -> str:
    return "  " * strategy.depth(path) + strategy[path].name


class _Tally:
    """One population's rows, summed as they pass, so that they need not all be held."""

    def __init__(self) -> None:
        self.samples = self.events = self.flagged = 0
        self.stored_counts = self.stored_events = self.exact = 0
        self.shares = array("d")

    def add(self, row: "gw.Frequency") -> None:
        self.samples += 1
        self.events += row.count
        self.flagged += bool(row.flags)
        if row.percent_of_parent is not None:
            self.shares.append(row.percent_of_parent)
        if row.stored_count is not None:
            self.stored_counts += 1
            self.stored_events += row.stored_count
            self.exact += row.count == row.stored_count


def show_gating(gating: "gw.Gating") -> None:
    """Each population over all samples, then how the counts compare with any stored ones."""
    tallies = {each.path: _Tally() for each in gating.strategy}
    flagged, apart = dict[str, dict[str, None]](), []
    for row in gating.rows():
        tallies[row.population].add(row)
        if row.flags:
            flagged.setdefault(row.flags, {})[row.sample] = None
        if row.stored_count is not None and not row.matches_stored:
            apart.append(row)
    stored = sum(each.stored_counts for each in tallies.values())
    table: list[list[Cell]] = []
    for path, own in tallies.items():
        table.append([indented(gating.strategy, path), own.events])
        if stored:
            table[-1].append(own.stored_events if own.stored_counts == own.samples else None)
        table[-1] += [median(own.shares) if own.shares else None, own.flagged or None]
    count_columns = ["events", "stored"] if stored else ["events"]
    show_table(["population", *count_columns, "median % of parent", "flagged"], table)
    if stored:
        _show_agreement(stored, sum(each.exact for each in tallies.values()), apart)
    show_some(_channel_mapping(gating))
    show_some(_matches_by_detector(gating))
    show_some(_compensation_doubts(flagged))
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
        for path, own in gated.axes.items():
            usual = gating.strategy.by_path[path].axes
            # A found gate's axes were chosen for the sample, not matched.
            if own == usual or gated.gates[path].origin == "found":
                continue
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


def _compensation_doubts(flagged: Mapping[str, Iterable[str]]) -> Iterable[str]:
    """`flagged` has the samples by the flags of any of their rows."""
    from gatewright.data.matrices import NO_MATRIX, UNKNOWN_COMPENSATION

    remedies = {
        NO_MATRIX: "Give one with --compensation.",
        UNKNOWN_COMPENSATION: "If it is, make the gates again with --transformed.",
    }
    for doubt, remedy in remedies.items():
        if names := {name for flags, own in flagged.items() if doubt in flags for name in own}:
            yield f"Check {some_of(natural_sort(names))}: gates were {doubt}. {remedy}"


def _describe_axis(axis: "gw.Axis") -> str:
    return f"{axis.marker} ({axis.channel})" if axis.marker else axis.channel


def show_some(lines: Iterable[str]) -> None:
    lines = list(lines)
    for line in lines[:_MAX_LISTED]:
        say(line)
    if len(lines) > _MAX_LISTED:
        say(f"... and {len(lines) - _MAX_LISTED:,} more.")


def _show_agreement(stored: int, exact: int, apart: list["gw.Frequency"]) -> None:
    say(
        f"Of {counted(stored, 'stored count')}, {exact:,} are matched exactly and "
        f"{stored - len(apart):,} to within 2 events or 1%."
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
