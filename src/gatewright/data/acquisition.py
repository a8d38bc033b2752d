"""What tells one acquisition from another, whatever its file is called."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from gatewright.data.arrays import Floats, Indices

# The keyword under which an exported workspace stores the fingerprint of a sample that it adds.
FINGERPRINT_KEYWORD = "GATEWRIGHT_FINGERPRINT"
_IDENTIFYING = ("$DATE", "$BTIM", "$ETIM", "$BEGINDATETIME", "GUID")
# People correct these in FlowJo, so a difference never rejects a match. They only break ties.
_PLATE_POSITION = ("$WELLID", "WELL ID", "$PLATEID")
# A fingerprint reads this many evenly spread blocks of events. Runs store fingerprints, so these
# three numbers must not change.
_PROBES = 16
_EVENTS_PER_PROBE = 128
_DIGEST_BYTES = 5


@dataclass(frozen=True)
class Acquisition:
    """What is known about one run of one tube. Any part may be unknown.

    Attributes
    ----------
    events
        The number of events.
    keywords
        The FCS keywords that say when and where it was acquired.
    fingerprint
        A digest of each channel's values at evenly spread events. It survives copying, editing
        keywords, and renaming, reordering or adding channels.
    """

    events: int | None = None
    keywords: dict[str, str] = field(default_factory=dict)
    fingerprint: str = ""

    @classmethod
    def from_keywords(
        cls, events: int | None, keywords: Mapping[str, str], fingerprint: str = ""
    ) -> "Acquisition":
        kept = {key: keywords[key] for key in _IDENTIFYING + _PLATE_POSITION if keywords.get(key)}
        return cls(events, kept, fingerprint)

    @property
    def channel_digests(self) -> frozenset[str]:
        return frozenset(self.fingerprint.split())

    def keyword_conflict(self, other: "Acquisition") -> str:
        """Describe the keyword in which the two acquisitions differ. Empty if there is none."""
        for key in _IDENTIFYING:
            ours, theirs = self.keywords.get(key), other.keywords.get(key)
            if (
                ours
                and theirs
                and ours != theirs
                and _normalise(key, ours) != _normalise(key, theirs)
            ):
                return f"{key} {ours}, not {theirs}"
        return ""

    def conflict(self, other: "Acquisition") -> str:
        """Describe what shows that these are two acquisitions. Empty if they could be one."""
        if None not in (self.events, other.events) and self.events != other.events:
            return f"{self.events:,} events, not {other.events:,}"
        if reason := self.keyword_conflict(other):
            return reason
        differ = self.fingerprint and other.fingerprint not in ("", self.fingerprint)
        return "other events" if differ and not self.channel_digests & other.channel_digests else ""

    def has_same_events(self, other: "Acquisition") -> bool:
        """Whether the fingerprints agree on every channel of the one that has fewer."""
        if self.fingerprint == other.fingerprint:
            return bool(self.fingerprint) and not self.conflict(other)
        fewer, more = sorted((self.channel_digests, other.channel_digests), key=len)
        return bool(fewer) and fewer <= more and not self.conflict(other)

    def has_same_keywords(self, other: "Acquisition") -> bool:
        """Whether both state the same start time or GUID. A date alone proves nothing."""
        shared = self.keywords.keys() & other.keywords.keys()
        return bool(shared & {"$BTIM", "$BEGINDATETIME", "GUID"}) and not self.conflict(other)


def probed_events(count: int) -> Indices:
    """The events that a fingerprint uses: a few blocks, so that little of a file is read."""
    if count <= _PROBES * _EVENTS_PER_PROBE:
        return np.arange(count)
    starts = np.arange(_PROBES) * (count - _EVENTS_PER_PROBE) // (_PROBES - 1)
    return np.add.outer(starts, np.arange(_EVENTS_PER_PROBE)).ravel()


def fingerprint_of(values: Floats) -> str:
    """Hash each channel of a channels-by-events array. Constant channels are left out."""
    with np.errstate(all="ignore"):
        rows = np.ascontiguousarray(values, "<f4") + np.float32(0)  # Adding turns -0 into 0.
    varying = rows[(rows != rows[:, :1]).any(axis=1)]
    digests = {hashlib.sha256(row.data).hexdigest()[: 2 * _DIGEST_BYTES] for row in varying}
    return " ".join(sorted(digests))


@lru_cache(maxsize=1 << 16)
def _normalise(key: str, value: str) -> list[str]:
    """Drop what programs write differently: letter case, padding and fractions of a second."""
    pieces = [piece.lstrip("0") for piece in re.findall(r"\d+|[^\W\d_]+", value.casefold())]
    return pieces[:3] if key in ("$BTIM", "$ETIM") else pieces
