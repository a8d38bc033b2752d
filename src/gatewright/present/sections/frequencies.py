"""The populations: the tree with its usual percentages, and each sample's own."""

from collections import Counter

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.colors import to_hex

from gatewright.data.wording import counted, some_of
from gatewright.gates.gate import Gate
from gatewright.gates.gating import Gating
from gatewright.gates.strategy import ROOT, Population
from gatewright.present.charts import HEAT_COLOURS, standardise
from gatewright.present.marker_names import named_axes
from gatewright.present.panels import combination
from gatewright.present.sections.doubtful_gates import Doubtful
from gatewright.present.sections.page import (
    BLANK,
    Column,
    Entry,
    PageTable,
    Section,
    cell_text,
    first_rows,
)
from gatewright.present.sections.roster import Roster
from gatewright.stats.tables.measures import measure_grid

# Counting fewer events than this is uncertain by over a fifth, by chance alone.
FEW_EVENTS = 20
# Shades on either side of a population's mean.
_SHADES = 10
_INDENT = "\N{EM SPACE}"


def heat_colours() -> list[str]:
    """The colours of the classes `h0`, `h1` and so on. They are pale, to keep text clear."""
    shades = np.linspace(0.2, 0.8, 2 * _SHADES + 1)
    return [to_hex(matplotlib.colormaps[HEAT_COLOURS](shade)) for shade in shades]


def typical_sample(gating: Gating, among: list[str]) -> str:
    """The sound sample whose percentages are nearest to the means."""
    sound = [name for name in among if name not in gating.findings] or among
    distances = standardise(measure_grid(gating)).loc[sound].abs().mean(axis=1)
    return str(distances.fillna(0).idxmin()) if among else ""


def populations(roster: Roster) -> Section:
    gating, strategy = roster.gating, roster.gating.strategy
    percentages, counts = measure_grid(gating), measure_grid(gating, "count")
    ranges = [_range(percentages[each.path]) for each in strategy]
    columns = [
        Column.of("Population", (_INDENT * strategy.depth(p.path) + p.name for p in strategy)),
        Column.of("Gated on", (_gated_on(gating, each) for each in strategy)),
        Column.of("Samples", counts.count().tolist()),
        Column.of("Events", map(_whole, counts.median()), "median"),
        Column.of("% of parent", percentages.median().tolist(), "median"),
        Column("% of parent", list(map(Entry, ranges)), "lowest to highest", True),
    ]
    section = Section("Populations", "populations", table=PageTable(columns, len(columns)))
    if gating.provenance.method == "clean" and len(strategy):
        last = list(strategy)[-1].path
        kept = measure_grid(gating, "percent_of_total")[last].dropna()
        section.found.append(
            f"Clean-up keeps a median of {cell_text(float(kept.median()))}% of a sample's events, "
            f"as {roster.titles[last]}. The least is {cell_text(float(kept.min()))}%, in "
            f"{kept.idxmin()}."
        )
    medians = counts.median()
    if rare := [roster.titles[str(path)] for path in medians.index[medians < FEW_EVENTS]]:
        section.doubts.append(
            f"{some_of(rare)} {'has' if len(rare) == 1 else 'have'} under {FEW_EVENTS} events in "
            "at least half of the samples, which is too few for a precise percentage."
        )
    section.doubts += _import_doubts(roster)
    return section


def frequencies(roster: Roster, doubtful: Doubtful) -> Section:
    gating, names = roster.gating, roster.names
    percentages = measure_grid(gating).loc[names]
    shades = (_SHADES * (standardise(percentages).fillna(0) + 1)).round().astype(int)
    columns = roster.columns(names)
    repeated = len(columns)
    columns.append(Column.of("All events", (gating.samples[n].counts[ROOT] for n in names)))
    marks = set[str]()
    for population in gating.strategy:
        path, entries = population.path, []
        for name, value, shade in zip(names, percentages[path], shades[path], strict=True):
            own = {
                "doubtful": path in doubtful.get(name, ()),
                "few": value == value and gating.samples[name].counts[path] < FEW_EVENTS,
            }
            styles = [style for style, applies in own.items() if applies]
            marks.update(styles, [BLANK] if value != value else [])
            entries.append(Entry(cell_text(value), " ".join([f"h{shade}", *styles])))
        parent = gating.strategy[population.parent].name if population.parent else "all events"
        columns.append(Column(roster.titles[path], entries, f"% of {parent}", True))
    keys = {
        "doubtful": "? marks a doubtful gate.",
        "few": f"Italics mark a population of under {FEW_EVENTS} events.",
        BLANK: "A dash means that there is no gate, or that the parent is empty.",
    }
    legend = [text for mark, text in keys.items() if mark in marks]
    legend += ["\N{BLACK FLAG} marks a sample that fails a check."] if gating.findings else []
    by = f"Samples are in order of {', then '.join(roster.groupings)}. " if roster.groupings else ""
    notes = [
        f"{by}Red is above the column's mean and blue is below it, in standard deviations, so a "
        "strong colour need not be a large difference.",
        *filter(None, [" ".join(legend)]),
    ]
    table = PageTable(columns, repeated, first_rows(map(roster.main_group, names)), "heat")
    return Section("Frequencies", "frequencies", notes=notes, table=table)


def _gated_on(gating: Gating, population: Population) -> str:
    if population.axes:
        labels = (axis.label for axis in named_axes(gating, population.axes))
        return " \N{MULTIPLICATION SIGN} ".join(labels)
    gates = (gated.gates.get(population.path) for gated in gating.samples.values())
    gate: Gate | None = next((placed.gate for placed in gates if placed), None)
    return combination(gating, gate) if gate else BLANK


def _range(values: "pd.Series[float]") -> str:
    ends = (cell_text(float(end)) for end in (values.min(), values.max()))
    return " to ".join(ends) if values.count() else BLANK


def _whole(median: float) -> int | None:
    return round(median) if median == median else None


def _import_doubts(roster: Roster) -> list[str]:
    """What was assumed about the samples' markers, and where counts are missing or disagree."""
    gating, doubts = roster.gating, []
    if assumed := [name for name in roster.names if gating.samples[name].by_detector]:
        doubts.append(
            f"The files of {some_of(assumed)} do not name some markers, which were taken to be on "
            "the same detectors as in the gates."
        )
    if skipped := [name for name in roster.names if gating.samples[name].skipped]:
        doubts.append(f"Some populations could not be gated in {some_of(skipped)}.")
    differing = Counter(
        row.sample
        for row in gating.rows(roster.names)
        if row.origin == "drawn" and row.stored_count is not None and not row.matches_stored
    )
    if differing:
        doubts.append(
            f"{counted(differing.total(), 'count')} in {some_of(differing)} "
            f"{'differs' if differing.total() == 1 else 'differ'} from what the program that drew "
            "the gates saved, by over 1% and 2 events."
        )
    return doubts
