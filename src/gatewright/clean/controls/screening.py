"""Sorting tubes into single stains, unstained tubes, and those that must be left out."""

from collections.abc import Mapping, Sequence

from gatewright.clean.controls.assignment import Dye, find_duplicates
from gatewright.clean.controls.findings import Findings
from gatewright.clean.controls.names import is_named_unstained, named_detectors
from gatewright.clean.controls.populations import Populations, choose_populations
from gatewright.clean.controls.stains import Stain, find_stain, is_mixture
from gatewright.clean.controls.tubes import Tube
from gatewright.data.arrays import Floats
from gatewright.data.progress import Progress
from gatewright.data.sample import Channel

# Share of a tube's events off scale that is a lost stain, and not just aggregates.
_LOST_STAIN_SHARE = 0.02
# Share of stained events off their dye's line from which the median may be another dye's.
_SECOND_DYE_SHARE = 1 / 3
# The same share from which a tube has no main dye.
_FULL_STAIN_SHARE = 0.5
# Stain index. Autofluorescence differs between tubes by less, and would pass for such a dye.
_FAINT_INDEX = 5


def find_stains(
    tubes: Mapping[str, Tube],
    noise: Floats,
    channels: Sequence[Channel],
    given: Mapping[str, int | None],
    findings: Findings,
    progress: Progress,
) -> tuple[dict[str, Stain], list[str]]:
    """The stain of each tube that has one, and the names of the unstained tubes."""
    called_unstained = [n for n, tube in tubes.items() if is_named_unstained(tube.sample, channels)]
    called_dye = [n for n, tube in tubes.items() if named_detectors(tube.sample, channels)]
    # A name that says both, such as `PE with unstained cells`, leaves it to the signal.
    declared = [
        name
        for name in tubes
        if (given[name] is None if name in given else name in {*called_unstained} - {*called_dye})
    ]
    rest = [name for name in tubes if name not in declared]
    stains, unstained = {}, list(declared)
    for done, name in enumerate(rest):
        progress("Finding stains", done, len(rest))
        tube, others = tubes[name], [tubes[other] for other in rest if other != name]
        # One other tube may be a duplicate, so it votes only where no unstained tube can.
        others = [] if declared and len(others) < 2 else others
        stain = find_stain(tube, others, [tubes[each] for each in declared], noise)
        has_dye = name in given or (name in called_dye and name not in called_unstained)
        if stain and (has_dye or not _is_faint(tube, stain, others, noise)):
            stains[name] = stain
        elif len(tube.off_scale) > _LOST_STAIN_SHARE * len(tube.values):
            findings.fail_saturated(name, tube, [channel.name for channel in channels])
        elif has_dye:
            findings.fail(
                name,
                "dim",
                "is too dim to tell from the other tubes, or has no stain, and is left out. "
                "Use beads, or a brighter marker with the same dye.",
            )
        elif name in called_unstained:
            unstained.append(name)
        else:
            unstained.append(name)
            if declared:
                findings.flags[name].append("no stain")
            findings.note(
                name,
                "shows no clear stain and is taken as unstained. If it has a dye, that is too dim.",
            )
    progress("Finding stains", len(rest), len(rest))
    return stains, unstained


def _is_faint(tube: Tube, stain: Stain, others: Sequence[Tube], noise: Floats) -> bool:
    events = choose_populations(tube, stain, {}, others, noise)
    return events.stain_index(int((events.spectrum / noise).argmax())) < _FAINT_INDEX


def single_dyes(
    tubes: Mapping[str, Tube],
    stains: Mapping[str, Stain],
    events: Mapping[str, Populations],
    channels: Sequence[Channel],
    given: Mapping[str, int | None],
    findings: Findings,
) -> dict[str, Dye]:
    """The stained tubes, without full stains and duplicates."""
    spectra = {n: each.spectrum for n, each in events.items() if each.spectrum.max() > 0}
    dyes = {}
    for name, each in events.items():
        sample = tubes[name].sample
        if name not in spectra:
            findings.fail(name, "dim", "is no brighter than its negatives, and is left out.")
            continue
        index = each.stain_index(int(each.spectrum.argmax()))
        named = named_detectors(sample, channels)
        dye = Dye(sample.title, each.spectrum, index, given.get(name), named)
        off_line = 1 if is_mixture(name, spectra) else stains[name].off_line_share
        if off_line > _FULL_STAIN_SHARE and dye.given is None and len(dye.plausible_names) != 1:
            findings.flag(
                name,
                "several dyes",
                "holds several dyes, as a full stain does, and is left out. If it is a single "
                "stain, give its detector.",
            )
            continue
        if off_line > _SECOND_DYE_SHARE:
            findings.flag(name, "several dyes", "seems to hold a second dye. Look at its plots.")
        dyes[name] = dye
    for name, twin in find_duplicates(dyes).items():
        findings.flag(
            name,
            "duplicated",
            f"is duplicated: it has the same dye as {dyes[twin].title}, which is used instead.",
        )
        del dyes[name]
    return dyes
