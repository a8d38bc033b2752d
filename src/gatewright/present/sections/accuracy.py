"""A stored cross-validation, read for the run that the report is of."""

from collections.abc import Mapping

import pandas as pd

from gatewright.data.wording import counted, some_of
from gatewright.gates.provenance import Provenance
from gatewright.gates.results import Table
from gatewright.present.charts import plot_learning_curve
from gatewright.present.sections.method_names import method_name
from gatewright.present.sections.page import BLANK, Column, Entry, PageTable, Section, svg_picture
from gatewright.present.sections.roster import Roster
from gatewright.stats.learning_curve import (
    CURVE_TITLE,
    OTHER_FOLDS,
    SCORES_TITLE,
    advice,
    nearest_size,
)

# Under this F1, a fifth or more of a population's events are wrong or missed.
_POOR_F1 = 0.8
# Each stored column's heading, the line below it, and its format.
_COLUMNS = {
    "samples": ("Samples", "scored", ".0f"),
    "f1": ("F1", "", ".3f"),
    "precision": ("Precision", "", ".3f"),
    "recall": ("Recall", "", ".3f"),
    "static_f1": ("F1", "gate never moved", ".3f"),
    "gain": ("Gain", "from moving it", "+.3f"),
    "correlation": ("Correlation", "of percentages", ".2f"),
    "bias": ("Bias", "points", "+.2f"),
}
_KEY = (
    "F1 is 1 where a gate holds exactly the events of the gate drawn by hand. Precision is the "
    "share of its events that are right, and recall the share of the right ones that it holds. "
    "Bias is the automatic minus the manual % of parent. The lowest F1 comes first."
)


def is_validation(results: Mapping[str, Table]) -> bool:
    scores, curve = results.get(SCORES_TITLE), results.get(CURVE_TITLE)
    return bool(scores and curve and curve.rows and {"population", "f1"} <= set(scores.header))


def accuracy(roster: Roster) -> Section:
    """The figure for this run's number of examples comes first, and the advice rests on it."""
    results, provenance = roster.gating.results, roster.gating.provenance
    scores, curve = results[SCORES_TITLE].to_frame(), results[CURVE_TITLE].to_frame()
    scores = scores.astype(dict.fromkeys(scores.columns.intersection(list(_COLUMNS)), float))
    scores = scores.sort_values("f1", kind="stable")
    scores["title"] = [roster.titles.get(path, path) for path in scores["population"]]
    curve = curve.astype({"f1": float})
    section = Section("Accuracy in cross-validation", "accuracy")
    most, own = int(curve["examples"].iloc[-1]), _examples(provenance)
    method, curve_method = _setting(scores, "method"), _setting(curve, "method")
    by = f" and placed gates by {method_name(method)}" if method else ""
    models = f"models that learned from {most} or more examples{by}"
    is_own = own is None or own >= most
    if own is None:
        lead = f"Mean F1 against manual gates is {scores['f1'].mean():.2f}, for {models}."
        if provenance.examples != OTHER_FOLDS:
            section.warnings.append(
                "No model placed this run's gates, so these are not its scores."
            )
    else:
        size = nearest_size(curve, own)
        f1 = curve.set_index("examples")["f1"][size]
        like = "like this run's" if size == own else f"the nearest below this run's {own}"
        lead = (
            f"In cross-validation, models of {counted(size, 'example')}, {like}, score a mean F1 "
            f"of {f1:.2f} against manual gates, where 1 is a perfect match."
        )
    section.found.append(f"{lead} {advice(curve, own)}")
    section.notes = [*section.found]
    if own is not None and method and method != provenance.method:
        section.warnings.append(
            f"This run placed its gates by {method_name(provenance.method)}, and the "
            f"cross-validation by {method_name(method)}. The scores may not hold for this run."
        )
    if not scores["population"].isin(list(roster.titles)).any():
        section.warnings.append("The cross-validation scores none of this run's populations.")
        section.found = []
    section.doubts += section.warnings
    unit = _setting(scores, "held_out")
    section.notes.append(
        f"Each sample was gated by models that had not seen {_unseen(unit)}."
        if unit
        else results[SCORES_TITLE].note
    )
    if curve_method and curve_method != method:
        section.notes.append(
            f"To be quick, scores by the number of examples use {method_name(curve_method)}."
        )
    section.figures.append(svg_picture(plot_learning_curve(curve, own), CURVE_TITLE))
    section.caption = (
        f"The table is of {models}. Their mean F1 is {scores['f1'].mean():.2f}"
        + ("." if is_own else f", which this run, with {own}, may not reach.")
        + f" {_KEY}"
    )
    columns = [Column.of("Population", scores["title"])]
    for name, (heading, below, style) in _COLUMNS.items():
        if name in scores:
            texts = (format(each, style) if each == each else BLANK for each in scores[name])
            columns.append(Column(heading, list(map(Entry, texts)), below, True))
    section.table = PageTable(columns)
    poor = scores[scores["f1"] < _POOR_F1]
    if named := [
        f"{title} ({f1:.2f})" for title, f1 in zip(poor["title"], poor["f1"], strict=True)
    ]:
        section.doubts.append(
            f"{'With' if is_own else 'Even with'} {most} or more examples, F1 against manual gates "
            f"is under {_POOR_F1} for {some_of(named)}."
        )
    return section


def _examples(provenance: Provenance) -> int | None:
    """The number that this run's model learned from, if it has one model."""
    return None if provenance.examples in ((), OTHER_FOLDS) else len(provenance.examples)


def _setting(table: pd.DataFrame, column: str) -> str:
    """Empty in the results of older releases."""
    return str(table[column].iloc[0]) if column in table and len(table) else ""


def _unseen(unit: str) -> str:
    if unit == "sample":
        return "it, though they may have seen others of its donor or batch"
    return f"any sample of its {unit}"
