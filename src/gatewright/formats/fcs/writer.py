"""Writing FCS 3.1 files of 32-bit floats."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from gatewright.data.arrays import Floats, Indices, Mask
from gatewright.data.channels import respell_matrix
from gatewright.data.sample import ALL_EVENTS, Channel, Sample
from gatewright.formats.atomic import atomic_path
from gatewright.formats.spillover import spillover_keyword

_TEXT_START = 64
# Columns are turned into rows in the processor's cache.
_BLOCK_EVENTS = 1 << 12
_HEADER_MAX_OFFSET = 99_999_999
# Keywords that describe how the source file stored its events would be wrong in this one.
_LAYOUT = re.compile(
    r"\$(P\d+[BDEGNRS]|P\d+DATATYPE|(BEGIN|END)\w+|BYTEORD|DATATYPE|MODE|NEXTDATA|PAR|TOT|TIMESTEP"
    r"|COMP)|\$?SPILL(OVER)?"
)


def write_sample(
    path: Path,
    sample: Sample,
    *,
    events: Indices | slice = ALL_EVENTS,
    extra: Mapping[Channel, Floats | Mask] | None = None,
) -> None:
    """Write some or all of a sample's events, in instrument units, and any `extra` channels."""
    channels = [*sample.channels, *(extra or ())]
    chosen = np.zeros(len(sample), dtype=bool)
    chosen[events] = True
    count, highest = int(np.count_nonzero(chosen)), np.ones(len(channels), np.float32)
    size = 4 * count * len(channels)

    def keywords(highest: Floats) -> dict[str, str]:
        return _keywords(path, sample, list(zip(channels, highest.tolist(), strict=True)), count)

    # Ranges are known only at the end, so the keywords get room for the longest.
    start = len(preamble(keywords(highest * np.finfo(np.float32).max), size))
    with atomic_path(path) as draft, draft.open("wb") as file:
        file.seek(start)
        for first in range(0, len(sample), _BLOCK_EVENTS):
            block = slice(first, first + _BLOCK_EVENTS)
            rows = np.empty((len(chosen[block]), len(channels)), "<f4")
            rows[:, : len(sample.channels)] = _rows(sample, block)
            for place, column in enumerate((extra or {}).values(), len(sample.channels)):
                rows[:, place] = column[block]
            rows = rows if count == len(sample) else rows[chosen[block]]
            top = rows.max(axis=0, initial=1)
            if not np.isfinite(top).all():
                top = rows.max(axis=0, initial=1, where=np.isfinite(rows))
            np.maximum(highest, top, out=highest)
            file.write(rows.data)
        file.write(b"00000000")  # The standard's way of saying that there is no checksum.
        file.seek(0)
        file.write(preamble(keywords(highest), size, start))


def _rows(sample: Sample, block: slice) -> Floats:
    if (stored := sample.store.float_rows) is not None:
        with np.errstate(all="ignore"):
            return stored[block] * np.array([channel.gain for channel in sample.channels])
    return np.array([sample.values(index, block) for index in range(len(sample.channels))]).T


def _keywords(
    path: Path, sample: Sample, highest: Sequence[tuple[Channel, float]], events: int
) -> dict[str, str]:
    text = {key: value for key, value in sample.keywords.items() if not _LAYOUT.fullmatch(key)}
    text |= dict.fromkeys(
        ["$BEGINANALYSIS", "$ENDANALYSIS", "$BEGINSTEXT", "$ENDSTEXT", "$NEXTDATA"], "0"
    )
    text |= {"$BYTEORD": "1,2,3,4", "$DATATYPE": "F", "$MODE": "L", "$TIMESTEP": "1"}
    text |= {"$FIL": path.name, "$PAR": str(len(highest)), "$TOT": str(events)}
    for number, (channel, value) in enumerate(highest, 1):
        top = max(int(value) + 1, round(float(channel.scale.inverse(1))))
        text |= {f"$P{number}N": channel.name, f"$P{number}S": channel.marker}
        text |= {f"$P{number}B": "32", f"$P{number}E": "0,0", f"$P{number}R": str(top)}
    if sample.spillover and sample.spillover.sources == sample.spillover.detectors:
        text["$SPILLOVER"] = spillover_keyword(respell_matrix(sample, sample.spillover))
    return text


def preamble(text: Mapping[str, str], data_bytes: int, start: int = 0) -> bytes:
    """The HEADER and TEXT segments, padded to the data's `start`.

    Offsets too large for the header are in the text alone.
    """
    # Offsets of a fixed width let the text's length be known before their values are.
    text_end = _TEXT_START + len(_text_segment(text, 0, 0))
    start = max(start, text_end)
    end = start + data_bytes - 1
    in_header = (start, end) if end <= _HEADER_MAX_OFFSET else (0, 0)
    offsets = "".join(f"{offset:8d}" for offset in (_TEXT_START, text_end - 1, *in_header, 0, 0))
    header = f"FCS3.1    {offsets}".ljust(_TEXT_START).encode()
    return (header + _text_segment(text, start, end)).ljust(start)


def _text_segment(text: Mapping[str, str], start: int, end: int) -> bytes:
    pairs = {**text, "$BEGINDATA": f"{start:015d}", "$ENDDATA": f"{end:015d}"}
    # Readers disagree about escaped delimiters, so ours is one that no name needs: a form feed.
    fields = (field.replace("\f", " ") for pair in pairs.items() if all(pair) for field in pair)
    return "\f".join(["", *fields, ""]).encode(errors="replace")
