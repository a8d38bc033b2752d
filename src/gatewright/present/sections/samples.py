"""The samples that a report leaves out, and those that fail a check."""

from collections import Counter
from functools import partial

from gatewright.data.names import natural_sort
from gatewright.data.options import with_flags
from gatewright.data.progress import Progress
from gatewright.data.wording import counted, some_of
from gatewright.gates.gating import Gating
from gatewright.present.checks import plot_checks
from gatewright.present.levels import plot_levels
from gatewright.present.pictures import png_of
from gatewright.present.sections.page import (
    Column,
    PageTable,
    Picture,
    Section,
    data_uri,
    sentence,
)
from gatewright.present.sections.roster import Roster

# Flagged samples that have a picture. It bounds the size of the page. All have their reasons.
_MAX_PICTURED = 12


def excluded_samples(roster: Roster) -> Section | None:
    gating = roster.gating
    reasons = {name: f"Not gated. {with_flags(why)}" for name, why in gating.failures.items()}
    reasons |= {
        name: f"Taken out of the run. {sentence(why) or 'No reason was recorded.'}"
        for name, why in gating.removed.items()
    }
    if not (names := natural_sort(reasons)):
        return None
    columns = [*roster.columns(names), Column.of("Why", map(reasons.get, names))]
    verb = "is" if len(names) == 1 else "are"
    return Section(
        "Excluded samples",
        "excluded",
        notes=["These are in no table, test or figure of this report."],
        table=PageTable(columns, len(columns)),
        doubts=[f"{counted(len(names), 'sample')} {verb} excluded: {some_of(names)}."],
    )


def levels_picture(gating: Gating) -> Picture | None:
    if not any(each.measurements and each.measurements.markers for each in gating.samples.values()):
        return None
    levels = data_uri("png", png_of(partial(plot_levels, gating)))
    return Picture(levels, "Each marker's negatives and positives in every sample", "levels")


def sample_checks(roster: Roster, levels: Picture | None, progress: Progress) -> Section:
    gating, section = roster.gating, Section("Sample checks", "samples")
    findings, total = gating.findings, len(gating.samples)
    unchecked = [name for name in roster.names if gating.samples[name].measurements is None]
    if findings:
        names = [name for name in roster.names if name in findings]
        reasons = (
            "\n".join(f"{sentence(each.check)} {each.reason}" for each in findings[name])
            for name in names
        )
        columns = [*roster.columns(names), Column.of("Why", reasons)]
        section.table = PageTable(columns, len(columns))
        section.warnings.append(
            f"Flagged: {len(names):,} of {counted(total, 'sample')}. Their counts may be wrong, "
            "however well their gates fit."
        )
        checks = Counter(each.check for name in names for each in findings[name])
        verb, whose = ("fails", "Its") if len(names) == 1 else ("fail", "Their")
        section.doubts.append(
            f"{len(names):,} of {counted(total, 'sample')} {verb} a check "
            f"({some_of([check for check, _ in checks.most_common()])}): {some_of(names)}. "
            f"{whose} counts may be wrong, and are still among the frequencies."
        )
        _add_evidence(section, roster, progress)
    elif len(unchecked) < total:
        section.notes.append(
            "No sample fails a check of its acquisition, compensation, staining or viability."
        )
    if unchecked:
        text = f"Not checked for faults: {len(unchecked):,} of {counted(total, 'sample')}."
        section.notes.append(f"{text} Gate them again to check them.")
        section.doubts.append(text)
    if levels:
        section.figures.append(levels)
    return section


def _add_evidence(section: Section, roster: Roster, progress: Progress) -> None:
    """The samples with the most findings have the pictures."""
    findings = roster.gating.findings
    flagged = [name for name in roster.names if name in findings]
    worst = set(sorted(flagged, key=lambda name: -len(findings[name]))[:_MAX_PICTURED])
    for done, name in enumerate(filter(worst.__contains__, flagged), 1):
        picture = data_uri("png", png_of(partial(plot_checks, roster.gating, name)))
        section.figures.append(Picture(picture, f"The evidence in {name}", f"checks-{name}"))
        progress("Drawing checks", done, len(worst))
    if len(worst) < len(findings):
        section.footnotes.append(
            f"The pictures are of the {len(worst)} with the most findings. The review app has one "
            "of each."
        )
