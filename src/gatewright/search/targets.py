"""Reading `target` and `parent`, and labelling a sample's events by them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gatewright.data.arrays import Indices, Mask
from gatewright.data.errors import InputError, suggestion
from gatewright.data.event_labels import known_events
from gatewright.data.sample import Sample
from gatewright.gates.gate_set import GateSet
from gatewright.gates.labels import LabelTree, by_category, categories, columns_called, label_key

Target: TypeAlias = str | Sequence[str] | ArrayLike | Mapping[str, ArrayLike]

# Values in one column. With more, it is probably not a column of clusters.
MAX_TARGETS = 200
# The name of a target that is given as a mask.
UNNAMED = "target"
# Values that mean an event is in no cluster.
_NO_CLUSTER = {
    "",
    "other",
    "ungated",
    "unlabeled",
    "unlabelled",
    "unassigned",
    "nan",
    "none",
    "<na>",
    "-1",
}


@dataclass(frozen=True, eq=False)
class LabelledEvents:
    """A sample's events within the parent, each with its target's index in `names`, or -1.

    `totals` counts each target's events in the whole sample.
    """

    events: Indices
    labels: Indices
    names: list[str]
    totals: list[int]


@dataclass(frozen=True, eq=False)
class Targets:
    """`target` and `parent` as `find_gates` takes them."""

    target: Target
    source: GateSet | LabelTree | None
    parent: str | None

    @property
    def columns(self) -> set[str]:
        """The columns that targets are picked from."""
        return {column_and_value(text)[0] for text in as_texts(self.target) if "=" in text}

    @property
    def is_every_cluster(self) -> bool:
        return any(column_and_value(text)[1] == "*" for text in as_texts(self.target))

    def mark(self, sample: Sample) -> LabelledEvents:
        texts = as_texts(self.target)
        masks: dict[str, Mask] = {} if texts else {UNNAMED: given_mask(self.target, sample)}
        tree = self.source.tree_for(sample) if self.source else None
        gated = {*tree.strategy.short_names, *tree.strategy.short_names.values()} if tree else set()
        named = [text for text in texts if text in gated or "=" not in text]
        selections = dict.fromkeys(column_and_value(text) for text in texts if text not in named)
        values = [label_key(value) for _, value in selections] + list(map(label_key, named))
        # A target is named after its value, or COLUMN=VALUE if two would have the same name.
        clashing = len(set(values)) < len(values) or ("*" in values and len(values) > 1)
        for heading, value in selections:
            prefix = f"{heading}=" if clashing else ""
            masks |= {
                prefix + name: mask for name, mask in masks_by_value(sample, heading, value).items()
            }
        events: Indices = np.arange(len(sample), dtype=np.uint32)
        if tree and (wanted := [*named, *filter(None, [self.parent])]):
            membership = tree.membership(sample, part=tree.strategy.leading_to(wanted))
            paths = tree.strategy.paths(named)
            masks |= {tree.strategy.short_names[path]: membership.mask(path) for path in paths}
            events = membership.events[tree.strategy[self.parent].path] if self.parent else events
        elif named or self.parent:
            raise InputError(
                f"'{self.parent or named[0]}' needs `gates=...` to say what it is. For a column of "
                "labels, give the target as COLUMN=VALUE."
            )
        if any(map(np.ma.is_masked, masks.values())):  # An event without a label may be a target.
            events = events[known_events(masks.values(), len(sample))[events]]
        labels = _labels(masks, sample)
        totals = [int(np.count_nonzero(labels == number)) for number in range(len(masks))]
        return LabelledEvents(events, labels[events], list(masks), totals)


def given_mask(target: Target, sample: Sample) -> Mask:
    """A sample's own mask. One over all rows of an h5ad export serves each of its samples."""
    mask = np.asanyarray(target.get(sample.name, ()) if isinstance(target, Mapping) else target)
    if sample.extract and not isinstance(target, Mapping) and mask.shape == (sample.extract.size,):
        mask = mask[sample.extract.rows]
    if mask.dtype == object:  # A missing value becomes 2, which is refused below.
        mask = np.array([x if isinstance(x, bool | np.bool_ | int) else 2 for x in mask.ravel()])
    if mask.shape != (len(sample),) or (mask.dtype != bool and not np.isin(mask, (0, 1)).all()):
        raise InputError(
            f"The target must be True or False for each of the {len(sample):,} events of "
            f"{sample.title}. For several samples, give a mask for each by its name."
        )
    return mask.astype(bool)


def column_and_value(text: str) -> tuple[str, str]:
    heading, _, value = text.partition("=")
    return heading.strip(), value.strip()


def as_texts(target: Target) -> list[str]:
    if isinstance(target, str):
        return [target]
    is_texts = isinstance(target, list | tuple) and all(isinstance(each, str) for each in target)
    return list(target) if is_texts else []  # type: ignore[arg-type]


def masks_by_value(sample: Sample, heading: str, value: str) -> dict[str, Mask]:
    """The events that have a value in a column, by that value. `*` stands for every cluster."""
    found: list[NDArray[Any]] = columns_called(sample, heading)
    if len(found) > 1:
        raise InputError(f"{sample.title} has {len(found)} columns '{heading}'. Rename one.")
    if not found:
        known = [*sample.annotations, *(channel.name for channel in sample.channels)]
        hint = suggestion(heading, known)
        if sample.keywords:
            hint += f" Put the labels in {sample.name}.csv beside it, a row per event."
        raise InputError(f"{sample.title} has no column '{heading}'.{hint}")
    names, codes = categories(found[0])
    if value == "*":
        if len(names) > MAX_TARGETS:
            raise InputError(f"'{heading}' has {len(names):,} values, over {MAX_TARGETS} targets.")
        chosen = [name for name in sorted(names) if name.casefold() not in _NO_CLUSTER]
        return {name: by_category([each == name for each in names], codes) for name in chosen}
    spellings = {"1": "true", "true": "1", "0": "false", "false": "0"}
    alike = {label_key(value), label_key(value).removesuffix(".0"), spellings.get(value.casefold())}
    # There may be none: another sample may have the value.
    return {value: by_category([label_key(name) in alike for name in names], codes)}


def known_values(sample: Sample, headings: Iterable[str]) -> list[str]:
    """What the target columns hold, to suggest in place of a value that no event has."""
    columns = (column for heading in headings for column in columns_called(sample, heading))
    return [name for column in columns for name in categories(column)[0][:1000]]


def _labels(masks: Mapping[str, Mask], sample: Sample) -> Indices:
    labels = np.full(len(sample), -1, np.int16)
    for number, (name, mask) in enumerate(zip(masks, map(np.asarray, masks.values()), strict=True)):
        if (earlier := labels[mask].max(initial=-1)) >= 0:
            raise InputError(
                f"The targets '{list(masks)[earlier]}' and '{name}' share events in "
                f"{sample.title}. An event can be sorted only once, so search for each alone."
            )
        labels[mask] = number
    return labels
