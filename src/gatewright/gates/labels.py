"""Populations given as a label for each event, without shapes. They are not a `Gating`."""

import contextlib
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gatewright.data.arrays import Mask
from gatewright.data.axis import Axis
from gatewright.data.channels import find_channel
from gatewright.data.errors import InputError, suggestion
from gatewright.data.event_labels import known_events
from gatewright.data.sample import ALL_EVENTS, Sample
from gatewright.data.sample_axes import default_axis
from gatewright.gates.membership import Membership
from gatewright.gates.provenance import Provenance
from gatewright.gates.strategy import Population, Strategy


@dataclass(frozen=True, eq=False, repr=False)
class LabelTree:
    """A tree whose populations the samples themselves label.

    Either each population has a 0/1 column, or one column names each event's deepest population.
    """

    source: Path
    strategy: Strategy

    def __repr__(self) -> str:
        return f"<LabelTree from {self.source.name}: {len(self.strategy)} populations>"

    @property
    def provenance(self) -> Provenance:
        return Provenance(gates=self.source.resolve() if self.source.exists() else None)

    def tree_for(self, sample: Sample) -> "LabelTree":
        """The tree on the sample's own scales and compensation."""

        def own(axis: Axis) -> Axis:
            with contextlib.suppress(InputError):  # Reported later, if the axis is needed.
                return default_axis(sample, find_channel(sample, axis))
            return axis

        strategy = Strategy(replace(p, axes=tuple(map(own, p.axes))) for p in self.strategy)
        return replace(self, strategy=strategy)

    def membership(self, sample: Sample, part: Strategy | None = None) -> Membership:
        """The sample's labels, of all populations or of `part`, each kept within its parent.

        If only some events are labelled, the tree starts from those.
        """
        wanted = [each for each in self.strategy if part is None or each.path in part.by_path]
        labels = {each.path: self._binary_column(sample, each) for each in wanted}
        if any(mask is None for mask in labels.values()):
            labels = self._labels_from_names(sample) or labels
        known = known_events((m for m in labels.values() if m is not None), len(sample))
        membership = Membership(sample, np.flatnonzero(known).astype(np.uint32))
        for population in wanted:
            if (mask := labels[population.path]) is None:
                raise self._missing_labels_error(sample, population)
            parent = membership.events[population.parent]
            membership.events[population.path] = parent[np.asarray(mask)[parent]]
        return membership

    def _columns_for(self, sample: Sample, population: Population) -> list[NDArray[Any]]:
        headings = (self.strategy.short_names[population.path], population.path)
        return [column for heading in headings for column in columns_called(sample, heading)]

    def _binary_column(self, sample: Sample, population: Population) -> Mask | None:
        found = [
            np.not_equal(values, 0)
            for values in self._columns_for(sample, population)
            if values.dtype.kind in "biuf" and ((values == 0) | (values == 1)).all()
        ]
        if any((other != found[0]).any() for other in found[1:]):
            raise InputError(
                f"{sample.title} has two different columns of labels for '{population.path}'. "
                "Keep one."
            )
        return found[0] if found else None

    def _labels_from_names(self, sample: Sample) -> dict[str, Mask | None]:
        """Labels from the text column that names the most populations. Empty if none names any."""
        paths = {label_key(path): path for path in self.strategy.short_names}
        paths |= {label_key(name): path for path, name in self.strategy.short_names.items()}
        columns = {
            heading: categories(values)
            for heading, values in sample.annotations.items()
            if values.dtype.kind not in "biuf"
        }
        named = {h: {paths.get(label_key(n)) for n in c[0]} - {None} for h, c in columns.items()}
        most = max(map(len, named.values()), default=0)
        if not most:
            return {}
        best = [heading for heading in named if len(named[heading]) == most]
        if len(best) > 1:
            raise InputError(
                f"{sample.title} names populations in both '{best[0]}' and '{best[1]}'. Keep one."
            )
        names, codes = columns[best[0]]
        found = [f"{paths.get(label_key(name), '')}/" for name in names]
        return {
            each.path: by_category([path.startswith(f"{each.path}/") for path in found], codes)
            for each in self.strategy
        }

    def _missing_labels_error(self, sample: Sample, population: Population) -> InputError:
        heading = self.strategy.short_names[population.path]
        for values in self._columns_for(sample, population):
            event = int(np.argmax((values != 0) & (values != 1)))
            return InputError(
                f"{sample.title} has '{values[event]}' in the column '{heading}' at event "
                f"{event + 1:,}. Labels must be 0 or 1, in a column not named like a marker."
            )
        known = [*(channel.name for channel in sample.channels), *sample.annotations]
        return InputError(
            f"{sample.title} has no labels for '{heading}' of {self.source.name}."
            f"{suggestion(heading, known)} Add a column of 0 and 1 for each gate, or one column of "
            "population names; for an FCS file, in a table of the same name beside it."
        )


def label_key(name: str) -> str:
    """A population's name without letter case or spacing. CD69+ and CD69- stay different."""
    return " ".join(
        unicodedata.normalize("NFKC", name).removeprefix("'").replace("_", " ").split()
    ).casefold()


def columns_called(sample: Sample, heading: str) -> list[NDArray[Any]]:
    """The channels and annotations with this exact name, or else with the same `label_key`."""
    for key in (str, label_key):
        found = [
            sample.store.column(index, ALL_EVENTS)
            for index, channel in enumerate(sample.channels)
            if key(channel.name) == key(heading)
        ]
        found += [
            sample.annotations[name] for name in sample.annotations if key(name) == key(heading)
        ]
        if found:
            break
    return found


def categories(values: NDArray[Any]) -> tuple[list[str], NDArray[np.intp]]:
    """Return a column's distinct values as text, spellings merged, and each event's index.

    That is -1 for an event that the column does not label.
    """
    import pandas as pd

    codes, distinct = pd.factorize(np.ma.compressed(values), use_na_sentinel=False)
    texts = [f"{v:.15g}" if isinstance(v, float) else str(v).strip() for v in distinct.tolist()]
    keys = np.array(list(map(label_key, texts)), dtype=object)
    _, firsts, merged = np.unique(keys, return_index=True, return_inverse=True)
    indices = np.full(len(values), -1)
    indices[~np.ma.getmaskarray(values)] = merged[codes]
    return [texts[first] for first in firsts], indices


def by_category(holds: Sequence[bool], codes: NDArray[np.intp]) -> Mask:
    """For each event, whether its category `holds`. An event without a label is masked."""
    mask = np.array([*holds, False])[codes]
    return np.ma.MaskedArray(mask, codes < 0) if codes.min(initial=0) < 0 else mask
