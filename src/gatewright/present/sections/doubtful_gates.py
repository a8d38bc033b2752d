"""The gates that a person should look at, and why."""

from collections import Counter
from collections.abc import Mapping

from gatewright.data.wording import counted, some_of
from gatewright.gates.gated_sample import PlacedGate
from gatewright.gates.gating import Gating
from gatewright.gates.strategy import ROOT
from gatewright.learn import confidence, plot_model
from gatewright.present.sections.page import BLANK, Column, Entry, PageTable, Section, sentence
from gatewright.present.sections.roster import Roster

Doubtful = Mapping[str, Mapping[str, PlacedGate]]
"""By sample and population. A sample without a doubtful gate is left out."""

# Flags that need the manual, in words that do not. The others are sentences already.
_FLAGS = {
    confidence.UNLIKE: "its plot looks like none of the examples",
    confidence.DISAGREEMENT: "its place is uncertain",
    confidence.DENSE: "its edge cuts through many events",
    confidence.DEPLETED: "the population is far rarer than in any example",
    confidence.FEW_EVENTS: "it holds few events",
    confidence.DOUBTFUL_PARENT: "a gate above it is doubtful",
    plot_model.BORROWED: "no example has this population, so it has a similar one's gate",
    plot_model.NOT_FOUND: "the population was not found, so it has the examples' average gate",
}
_CONFIDENCE = (
    "Confidence, from 0 to 1, is the program's estimate of how closely a gate's events match those "
    "of the gate that a person would have drawn (F1). It was calibrated on simulated data, and is "
    "not a measured accuracy or a probability."
)
# Populations that the summary names.
_MAX_NAMED = 3


def find_doubtful(gating: Gating) -> Doubtful:
    """The flagged gates, except those below an empty population, where the fault lies above."""
    parents = {each.path: each.parent for each in gating.strategy}
    found = {
        name: {
            path: placed
            for path, placed in gated.gates.items()
            if placed.flags and (parents[path] == ROOT or gated.counts[parents[path]])
        }
        for name, gated in gating.samples.items()
    }
    return {name: own for name, own in found.items() if own}


def why_doubtful(placed: PlacedGate) -> str:
    return " ".join(sentence(_FLAGS.get(flag, flag)) for flag in placed.flags)


def gates_to_check(roster: Roster, doubtful: Doubtful) -> Section | None:
    """None if no gate was judged."""
    gating, section = roster.gating, Section("Gates to check", "check")
    if not doubtful and not gating.confidence():
        return None
    if gating.findings:
        section.warnings.append(
            "No gate of a flagged sample is sure, whether or not it is listed here."
        )
    if not doubtful:
        others = " in the other samples" if gating.findings else ""
        section.notes.append(f"There is no doubtful gate{others}.")
        return section

    def score(placed: PlacedGate) -> float:
        return 1.0 if placed.confidence is None else placed.confidence

    worst = {name: min(own, key=lambda path: score(own[path])) for name, own in doubtful.items()}
    names = [name for name in roster.names if name in doubtful]
    names.sort(key=lambda name: score(doubtful[name][worst[name]]))
    gates = [doubtful[name][worst[name]] for name in names]
    columns = [
        *roster.columns(names),
        Column.of("Doubtful gates", (len(doubtful[name]) for name in names)),
        Column.of("The most doubtful", (roster.titles[worst[name]] for name in names)),
    ]
    if any(each.confidence is not None for each in gates):
        scores = [BLANK if each.confidence is None else f"{each.confidence:.2f}" for each in gates]
        columns.append(Column("Its confidence", list(map(Entry, scores)), is_numeric=True))
        section.notes += ["The least confident gate comes first.", _CONFIDENCE]
    columns.append(Column.of("Why", map(why_doubtful, gates)))
    section.table = PageTable(columns, len(columns))
    uses = Counter(path for own in doubtful.values() for path in own)
    total = sum(len(gated.gates) for gated in gating.samples.values())
    commonest = [
        f"{roster.titles[path]} ({counted(number, 'sample')})"
        for path, number in uses.most_common(_MAX_NAMED)
    ]
    section.doubts.append(
        f"{uses.total():,} of {counted(total, 'gate')} {'is' if uses.total() == 1 else 'are'} "
        f"doubtful and not yet reviewed{', most often' if len(uses) > _MAX_NAMED else ':'} "
        f"{some_of(commonest)}."
    )
    return section
