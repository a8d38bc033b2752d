"""What a control's name says about its detector."""

import re
from collections.abc import Sequence

from gatewright.data.channels import pulse_parts
from gatewright.data.sample import Channel, Sample

_TUBE_KEYWORDS = ("TUBE NAME", "TUBENAME", "$SMNO", "$FIL")
_UNSTAINED = {"unstained", "unstain", "unlabelled", "unlabeled", "nostain", "blank", "nil"}
# These also occur in stained tubes' names, such as `CD4 PE pos and neg`.
_WEAKLY_UNSTAINED = {"negative", "neg", "us", "uns"}
_SPELLINGS = (
    (r"alexa[\W_]*(fluor)?", "af"),
    (r"brilliant[\W_]*violet", "bv"),
    (r"efluor", "ef"),
    (r"pacific", "pac"),
)
# After `PE` or `APC`, these words name a tandem, which is another dye.
_TANDEM_WORDS = {"cy", "fire", "dazzle", "cf", "texas", "tx", "tr", "vio", "ef", "af", "h", "r"}
_TANDEM_DONORS = {"pe", "apc", "percp"}


def named_detectors(sample: Sample, detectors: Sequence[Channel]) -> list[int]:
    """The detectors whose name or marker is in the file's name, or else in the tube's."""
    for label in _labels(sample):
        words = _words(label)
        spans = [
            (index, span)
            for index, detector in enumerate(detectors)
            for name in (detector.name, detector.marker)
            for span in _spans(words, "".join(_words(pulse_parts(name)[0])))
        ]
        # `PE` within `PE-Cy7` is no mention of its own.
        if found := [i for i, span in spans if not any(span < other for _, other in spans)]:
            return list(dict.fromkeys(found))
    return []


def is_named_unstained(sample: Sample, detectors: Sequence[Channel]) -> bool:
    if _spans(_words(sample.name), *_UNSTAINED):
        return True
    if named_detectors(sample, detectors):
        return False
    return any(_spans(_words(label), *_UNSTAINED, *_WEAKLY_UNSTAINED) for label in _labels(sample))


def _labels(sample: Sample) -> list[str]:
    return [sample.name, *(sample.keywords.get(key, "") for key in _TUBE_KEYWORDS)]


def _words(text: str) -> list[str]:
    text = text.casefold()
    for spelling, short in _SPELLINGS:
        text = re.sub(spelling, short, text)
    return re.findall(r"\d+|[^\W\d_]+", text)


def _spans(words: list[str], *wanted: str) -> list[set[int]]:
    """The runs of words that spell a wanted name, however it is punctuated."""
    return [
        set(range(start, end))
        for start in range(len(words))
        for end in range(start + 1, len(words) + 1)
        if (run := "".join(words[start:end])) in wanted
        and not (run in _TANDEM_DONORS and _TANDEM_WORDS.intersection(words[end : end + 1]))
    ]
