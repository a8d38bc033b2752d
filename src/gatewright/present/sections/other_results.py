"""A stored result that has no section of its own: a search's, a consensus's or a user's."""

from gatewright.data.wording import some_of
from gatewright.gates.results import Table
from gatewright.present.charts import plot_learning_curve
from gatewright.present.group_plots import plot_comparison
from gatewright.present.sections.page import Column, PageTable, Section, svg_picture
from gatewright.present.sections.roster import Roster

_FIGURES = {"learning curve": plot_learning_curve, "group values": plot_comparison}
_SCORES = {"purity": "Purity", "yield": "Yield", "f": "F score"}
# Other headings may be people's or samples' names, and are shown as they are.
_HEADINGS = {
    "population": "Population",
    "target": "Target",
    "step": "Gate",
    "x": "x axis",
    "y": "y axis",
    "model": "A learned model",
    **_SCORES,
    **{f"held_out_{name}": f"{words}, held out" for name, words in _SCORES.items()},
}


def other_result(title: str, table: Table, number: int, roster: Roster) -> Section:
    section = Section(title, f"result-{number}", notes=table.note.splitlines())
    if table.kind in _FIGURES:
        section.figures.append(svg_picture(_FIGURES[table.kind](table.to_frame()), title))  # type: ignore[operator]
        return section
    columns = []
    for place, heading in enumerate(table.header):
        cells = [row[place] if place < len(row) else None for row in table.rows]
        if heading in ("population", "target"):
            cells = [roster.titles.get(str(cell), cell) for cell in cells]
        columns.append(Column.of(_HEADINGS.get(heading, heading), cells))
    section.table = PageTable(columns)
    if {"target", "held_out_purity", "held_out_yield"} <= set(table.header):
        scored = table.to_frame().dropna(subset=["held_out_purity", "held_out_yield"])
        told = [
            f"{row['target']} (purity {row['held_out_purity']:.1%}, "
            f"yield {row['held_out_yield']:.1%})"
            for row in scored.to_dict("records")
        ]
        section.found += [f"On held-out data, the gates isolate {some_of(told)}."] if told else []
    return section
