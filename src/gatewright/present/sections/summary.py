"""The report's opening: what was found, and what not to trust."""

from collections.abc import Mapping, Sequence

from gatewright.data.names import natural_sort
from gatewright.data.wording import counted, some_of
from gatewright.present.sections.methods import how_gated
from gatewright.present.sections.page import Entry, Section
from gatewright.present.sections.roster import Roster


def summarise(
    roster: Roster, sections: Sequence[Section], unread: Mapping[str, str], *, has_comparisons: bool
) -> tuple[list[Entry], list[Entry]]:
    """The findings and the doubts, each with a link to its evidence."""
    gating, provenance = roster.gating, roster.gating.provenance
    sizes = counted(len(gating.samples), "sample"), counted(len(gating.strategy), "population")
    opening = f"The run has {' and '.join(sizes)}. {how_gated(gating)}"
    gates = (placed for own in gating.samples.values() for placed in own.gates.values())
    if edited := sum(placed.origin == "edited" for placed in gates):
        opening += f" A person then drew or corrected {counted(edited, 'gate')}."
    found = [Entry(opening, link="provenance")]
    found += [Entry(text, link=each.id) for each in sections for text in each.found]
    if roster.groupings and not has_comparisons:
        found.append(Entry("No groups have been compared, so this report has no tests of them."))
    doubts = [Entry("The samples are simulated.")] if provenance.simulated else []
    doubts += [Entry(text, link=each.id) for each in sections for text in each.doubts]
    if unread:
        text = f"The events of {some_of(natural_sort(unread))} could not be read, so their stored"
        doubts.append(Entry(f"{text} counts have no plots.", link="gates"))
    if provenance.examples and all(each.id != "accuracy" for each in sections):
        doubts.append(
            Entry("This report has no cross-validation, so the gates' accuracy is unknown.")
        )
    return found, doubts or [Entry("No sample fails a check, and no gate is flagged.")]
