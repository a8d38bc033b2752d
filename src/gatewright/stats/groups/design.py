"""What a comparison compares: its groups, its independent units, and the test that suits them."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from gatewright.data.errors import InputError, QuestionError
from gatewright.data.names import natural_sort
from gatewright.data.wording import some_of
from gatewright.stats.groups.donors import donor_answers, may_be_renumbered
from gatewright.stats.groups.group_tests import PAIRED_TESTS, Test
from gatewright.stats.tables.conditions import BLANK, Conditions, describe_group

# A column with more values than this is probably an identifier, not a grouping.
MAX_GROUPS = 100
POOLED_NOTE = "Each sample counts as independent, and groups pool all values of"


@dataclass(frozen=True)
class Design:
    """`cells` has each sample's group and unit. A unit is a donor, or else the sample itself."""

    cells: Mapping[str, tuple[str, str]]
    groups: Sequence[str]
    reference: str
    test: Test
    notes: Sequence[str]


def note_naming(what: str, names: Collection[str]) -> list[str]:
    return [f"{what}: {', '.join(natural_sort(names))}."] if len(names) else []


def design_of(
    conditions: Conditions,
    samples: Sequence[str],
    by: str,
    donor: str,
    reference: object,
    test: Test | None,
    average: Collection[str],
) -> Design:
    """`by` and `donor` are headings, and every sample has a value for `by`."""
    groups = conditions.distinct(samples, by)
    if not 2 <= len(groups) <= MAX_GROUPS:
        raise InputError(
            f"'{by}' forms {len(groups)} groups, and a comparison needs 2 to {MAX_GROUPS}."
        )
    group_of = conditions.cells[by].to_dict()
    donors = conditions.cells[donor].to_dict() if donor else {}
    cells = {
        name: (group_of[name], (donors[name] or f"sample {name}") if donor else name)
        for name in samples
    }
    notes = (
        _check_donors(conditions, samples, by, donor, average)
        if donor
        else _pooling_notes(conditions, samples, by, average)
    )
    uses = Counter(unit for _, unit in set(cells.values()))
    repeated = {unit for unit, groups_in in uses.items() if groups_in > 1}
    if test is None and _is_mostly_paired(set(cells.values()), repeated):
        if may_be_renumbered(conditions, samples, by, donor):
            raise QuestionError(
                f"Each {by} has a {donor} 1.",
                "If that is the same one, pass `test='paired'`. If each group is numbered afresh, "
                "pass `test='welch'`.",
                {
                    "It is the same one": {"test": "paired"},
                    "Each group is numbered afresh": {"test": "welch"},
                },
            )
        test = "paired"
        some = f"By {donor}, {len(repeated):,} of {len(uses):,} are"
        who = f"Each {donor} is" if len(repeated) == len(uses) else some
        notes.append(f"{who} in several groups, so the test is paired.")
    elif test is None:
        test = "welch"
        notes += note_naming(
            f"These are in several groups, unlike most by {donor}, and are left out", repeated
        )
        cells = {name: cell for name, cell in cells.items() if cell[1] not in repeated}
    elif test in PAIRED_TESTS and not repeated:
        raise QuestionError(
            "A paired test needs donors that are in several groups.",
            "Name their column with `donor=...`.",
            donor_answers(conditions.factors(samples, [by, donor]))
            | {"Use an unpaired test": {"test": "welch" if test == "paired" else "mann-whitney"}},
        )
    elif test not in PAIRED_TESTS and repeated:
        notes.append(
            f"The test is unpaired, as asked, so a {donor} that is in several groups counts as a "
            f"different one in each: {some_of(natural_sort(repeated))}."
        )
    sizes = Counter(group for group, _ in set(cells.values()))
    if reference is None:
        chosen = next((group for group in groups if sizes[group] > 1), groups[0])
    elif (chosen := conditions.value(by, str(reference))) not in groups:
        raise InputError(
            f"No sample of the reference '{chosen}' is left to compare. Choose from "
            f"{some_of(groups)}."
        )
    return Design(cells, groups, chosen, test, notes)


def _is_mostly_paired(cells: Collection[tuple[str, str]], repeated: Collection[str]) -> bool:
    """Judged without the largest group, which is the first visit where many donors drop out."""
    sizes = Counter(group for group, _ in cells)
    largest = max(sorted(sizes), key=sizes.__getitem__)
    others = [unit in repeated for group, unit in cells if group != largest]
    return 2 * sum(others) >= len(others)


def _check_donors(
    conditions: Conditions, samples: Sequence[str], by: str, donor: str, average: Collection[str]
) -> list[str]:
    """Refuse to average a donor's samples that are of different conditions. Returns notes."""
    tubes = conditions.grouped(samples, [donor, by])
    unknown = [name for key, own in tubes.items() if not key[0] for name in own]
    repeats = {key: own for key, own in tubes.items() if key[0] and len(own) > 1}
    if found := conditions.first_difference(repeats, [donor, by, *average]):
        key, heading, kinds = found
        named = [kind for kind in kinds if kind != BLANK]
        raise QuestionError(
            f"The samples with {describe_group([donor, by], key)} differ in {heading} "
            f"({some_of(kinds)}), and would be averaged.",
            f"Choose one with `where={{{heading!r}: 'VALUE'}}`, or `subtract=...` the control. If "
            f"they are repeats, pass `average={heading!r}`. If they are not of one {donor}, give "
            "each its own name in the sheet.",
            {
                **{f"Use only {heading} {k}": {"where": {heading: [k]}} for k in named},
                **{f"Subtract {heading} {k}": {"subtract": {heading: [k]}} for k in named},
                "They are repeats: average them": {"average": [*average, heading]},
            },
        )
    notes = note_naming(f"These samples have no {donor}, and count as one each", unknown)
    if repeats:
        notes.append(f"Samples of one {donor} in one group are averaged.")
    return notes


def _pooling_notes(
    conditions: Conditions, samples: Sequence[str], by: str, average: Collection[str]
) -> list[str]:
    groups = conditions.grouped(samples, [by]).values()
    pooled = [
        heading
        for heading in conditions.factors(samples, [by, *average])
        if any(len(conditions.distinct(own, heading)) > 1 for own in groups)
    ]
    if not pooled:
        return []
    return [f"{POOLED_NOTE} {some_of(pooled)}."]
