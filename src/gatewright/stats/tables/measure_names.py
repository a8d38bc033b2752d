"""The measures that can be asked for, and what each is called in words."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from gatewright.data.errors import InputError

EVERY_MARKER = "*"
_OF_COUNTS = {
    "count": "events",
    "parent_count": "events in the parent",
    "percent_of_parent": "% of parent",
    "percent_of_grandparent": "% of grandparent",
    "percent_of_total": "% of all events",
}
_OF_POPULATIONS = {"percent_of": "% of {}", "per_volume": "cells per volume"}
_OF_MARKERS = {
    "median": "median {}",
    "mean": "mean {}",
    "geometric_mean": "geometric mean {}",
    "robust_cv": "robust CV of {} (%)",
}
_PERCENTILE = re.compile(r"p(100|\d\d?(\.\d+)?)")
_CHOICES = (
    f"{', '.join(_OF_COUNTS)}, percent_of:ANCESTOR, {', '.join(f'{k}:MARKER' for k in _OF_MARKERS)}"
    ", a percentile such as p95:MARKER, per_volume:VOLUME or per_volume:BEADS:CONCENTRATION"
)


@dataclass(frozen=True)
class Measure:
    """`median:CD69` is the kind `median` with the subject `CD69`."""

    kind: str
    subject: str = ""

    @classmethod
    def parse(cls, text: str) -> "Measure":
        kind, _, subject = text.partition(":")
        measure = cls(kind.strip().lower(), subject.strip())
        takes_subject = measure.needs_events or measure.kind in _OF_POPULATIONS
        if not (takes_subject if measure.subject else measure.kind in _OF_COUNTS):
            raise InputError(f"There is no measure '{text}'. Choose {_CHOICES}.")
        return measure

    @property
    def name(self) -> str:
        return f"{self.kind}:{self.subject}" if self.subject else self.kind

    @property
    def needs_events(self) -> bool:
        return self.kind in _OF_MARKERS or bool(_PERCENTILE.fullmatch(self.kind))

    def label_with(self, control: str) -> str:
        """The measure in words, for an axis. `control` is what was subtracted, if anything."""
        words = _OF_COUNTS | _OF_POPULATIONS | _OF_MARKERS
        label = words.get(self.kind, f"{{}}, percentile {self.kind[1:]}").format(self.subject)
        return f"{label}\nminus control ({control})" if control else label


def parse_measures(given: str | Iterable[str]) -> list[Measure]:
    measures = list(dict.fromkeys(map(Measure.parse, [given] if isinstance(given, str) else given)))
    if not measures:
        raise InputError(f"Give a measure: {_CHOICES}.")
    return measures
