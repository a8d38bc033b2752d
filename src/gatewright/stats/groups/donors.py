"""Finding the sheet's column of donors, or asking for it where the sheet leaves that open."""

import re
from collections.abc import Sequence

from gatewright.data.channels import name_key
from gatewright.data.errors import InputError, QuestionError
from gatewright.data.names import text_key
from gatewright.data.wording import some_of
from gatewright.stats.tables.conditions import Conditions

_ANIMALS = "animal|mouse|mice|rat|monkey|macaque|nhp|pig|fish"
_PEOPLE = "donor|u?subj(ect)?|patient|pat|pt|participant|volunteer|individual|person|proband"
_SUFFIX = "(id|identifier|no|nr|num|number|code|name|accession)?"
_DONOR = re.compile(rf"(study|unique)?(({_PEOPLE}|{_ANIMALS}){_SUFFIX}|pid|pubid)")
_ANIMAL = re.compile(f"({_ANIMALS}){_SUFFIX}")
# Headings of what tells one donor's tubes apart, and of what describes a donor or a batch.
_OF_TUBES = re.compile(
    r"a?visit|time|day|week|month|hour|stim|antigen|peptide|dose|conc|cond|treat|tissue|organ|panel"
)
_OF_DONORS = re.compile(
    r"^(age|arm|race|lot|lab|bmi)$|sex|gender|group|cohort|site|cent(er|re)|batch|plate|date"
    r"|operator|instrument|genotype|strain|diagnosis|disease|status|respon[sd]|outcome"
)
# Headings by which a person is rarely in two groups.
_TRAIT = re.compile(r"sex|gender|genotype|diagnos|disease|cohort|respon[sd]|outcome")
# What typing or a spreadsheet adds or drops: leading zeros, and a gap between a word and a number.
_PADDING = re.compile(r"(?<![\d.,])0+(?=\d)|(?<=[^\W\d_])[ _-]+(?=\d)")
# Two values are more likely a trait, such as smoker or not, than two donors.
_MIN_DONORS = 3
# A donor rarely gives more than triplicates of one condition.
_MAX_REPLICATES = 3


def find_donors(conditions: Conditions, samples: Sequence[str], by: str, given: str | None) -> str:
    """The heading of the donors' column, or `""` if every sample is independent."""
    heading = _donor_heading(conditions, samples, by, given)
    spellings: dict[str, str] = {}
    for cell in conditions.distinct(samples, heading) if heading else ():
        if (other := spellings.setdefault(_PADDING.sub("", text_key(cell)), cell)) != cell:
            raise InputError(
                f"The sheet's {heading} has both '{other}' and '{cell}'. If they are one donor, "
                "spell them alike. If not, give them names that differ more."
            )
    return heading


def _donor_heading(
    conditions: Conditions, samples: Sequence[str], by: str, given: str | None
) -> str:
    if given is not None:
        heading = "" if name_key(given) == "none" else conditions.heading(given)
        return "" if heading == by else heading
    named = [
        heading
        for heading in conditions.headings
        if _DONOR.fullmatch(name_key(heading)) and _holds_names(conditions, samples, heading)
    ]
    if by in named:
        return ""
    if len({frozenset(map(tuple, conditions.grouped(samples, [h]).values())) for h in named}) > 1:
        raise QuestionError(
            f"Donors could be in {' or '.join(named)}, which group the samples differently.",
            "Choose with `donor=...`.",
            donor_answers(named),
        )
    if named:
        return named[0]
    factors = conditions.factors(samples, [by])
    if alike := [h for h in factors if _repeats_like_donors(conditions, samples, by, h, factors)]:
        raise QuestionError(
            f"The values of {some_of(alike)} repeat as donors' would.",
            f"If samples with the same value are from one donor, pass `donor={alike[0]!r}`. If "
            "not, pass `donor='none'`.",
            donor_answers(alike) | {"Every sample is from another donor": {"donor": "none"}},
        )
    return ""


def donor_answers(headings: Sequence[str]) -> dict[str, dict[str, object]]:
    return {f"Samples with the same {each} are one donor's": {"donor": each} for each in headings}


def may_be_renumbered(conditions: Conditions, samples: Sequence[str], by: str, donor: str) -> bool:
    """Whether donors are numbered from 1 in every group, and are likely not to be the same.

    That is so of animals, and of people in groups such as diagnoses.
    """
    groups = conditions.grouped(samples, [by]).values()
    is_likely = _ANIMAL.fullmatch(name_key(donor)) or _TRAIT.search(name_key(by))
    return bool(is_likely) and all(
        any(re.fullmatch(r"\D*0*1", cell) for cell in conditions.distinct(own, donor))
        for own in groups
    )


def _holds_names(conditions: Conditions, samples: Sequence[str], heading: str) -> bool:
    """False for an empty column, and for one that says whether a sample is a patient's."""
    cells = {cell.casefold() for cell in conditions.distinct(samples, heading)}
    return not cells <= {"yes", "no", "y", "n", "true", "false"}


def _repeats_like_donors(
    conditions: Conditions, samples: Sequence[str], by: str, heading: str, factors: Sequence[str]
) -> bool:
    """Whether a column of unknown meaning has only a tube or a few for each condition."""
    is_known = _OF_TUBES.search(name_key(heading)) or _OF_DONORS.search(name_key(heading))
    is_an_id = re.search(f"{_PEOPLE}|{_ANIMALS}", name_key(heading)) and "id" in name_key(heading)
    if (is_known and not is_an_id) or len(conditions.distinct(samples, heading)) < _MIN_DONORS:
        return False
    columns = [heading, by, *(each for each in factors if _OF_TUBES.search(name_key(each)))]

    def sizes(*more: str) -> list[int]:
        return sorted(map(len, conditions.grouped(samples, [*columns, *more]).values()))

    usual = sizes()
    return usual[len(usual) // 2] <= _MAX_REPLICATES or any(sizes(h)[-1] == 1 for h in factors)
