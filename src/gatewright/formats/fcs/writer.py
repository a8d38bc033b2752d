"""Writing FCS 3.1 files of 32-bit floats."""

import math
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from gatewright.data.arrays import Floats, Indices, Mask
from gatewright.data.channels import is_time
from gatewright.data.errors import InputError
from gatewright.data.matrices import respell_matrix
from gatewright.data.sample import ALL_EVENTS, Channel, Sample
from gatewright.data.transforms import UNCHANGED
from gatewright.formats.atomic import atomic_path
from gatewright.formats.bulk_file import BulkFile
from gatewright.formats.fcs.reader import UNITS_KEYWORD
from gatewright.formats.fcs.spillover import SPILLOVER_KEYWORDS, spillover_keyword
from gatewright.formats.recorded_units import units_record

_TEXT_START = 64
# Events per block: few enough that columns are turned into rows within the processor's cache.
_BLOCK_EVENTS = 1 << 12
# The header has eight digits for each offset.
_HEADER_MAX_OFFSET = 99_999_999
_DATA_OFFSETS = ("$BEGINDATA", "$ENDDATA")
# Keywords that describe how the source file stored its events would be wrong in this one.
_LAYOUT = re.compile(
    r"\$(P\d+[BDEGNRS]|P\d+DATATYPE|(BEGIN|END)\w+|BYTEORD|DATATYPE|MODE|NEXTDATA|PAR|TOT|COMP)"
)


def write_sample(
    path: Path,
    sample: Sample,
    *,
    events: Indices | slice = ALL_EVENTS,
    extra: Mapping[Channel, Floats | Mask] | None = None,
) -> None:
    """Write some or all of a sample's events, and any `extra` channels.

    Gains stay in the keywords, as in the source, and are not multiplied in: FlowJo ignores `$PnG`.
    """
    if sample.adjustments.spillover and sample.spillover_fault:
        raise InputError(f"{sample.title} cannot be exported. {sample.spillover_fault}")
    channels = [*sample.channels, *(extra or ())]
    chosen = np.zeros(len(sample), dtype=bool)
    chosen[events] = True
    count, highest = int(np.count_nonzero(chosen)), np.ones(len(channels), np.float32)
    size = 4 * count * len(channels)

    text = _keywords(path, sample, channels, count)
    # The ranges ($PnR) are known only after the data is written, so leave room for the longest.
    start = len(preamble(text | _ranges(channels, highest * np.finfo(np.float32).max), size))
    with atomic_path(path) as draft, draft.open("wb") as file:
        bulk, end, own = BulkFile(file), start, len(sample.channels)
        for first in range(0, len(sample), _BLOCK_EVENTS):
            block = slice(first, first + _BLOCK_EVENTS)
            if not (kept := np.count_nonzero(chosen[block])):
                continue
            rows = np.empty((len(chosen[block]), len(channels)), "<f4")
            rows[:, :own] = sample.exported_rows(block)
            if extra:
                rows[:, own:] = np.array([each[block] for each in extra.values()], "<f4").T
            rows = rows if kept == len(rows) else rows.compress(chosen[block], axis=0)
            np.maximum(highest, _highest_finite(rows), out=highest)
            bulk.write(end, rows)
            end += rows.nbytes
        file.seek(end)
        file.write(b"00000000")  # The standard's way of saying that there is no checksum.
        file.seek(0)
        file.write(preamble(text | _ranges(channels, highest), size, start))


def _highest_finite(rows: Floats) -> Floats:
    # NumPy compares a few long rows ten times as fast as many short ones.
    folded = rows.reshape(math.gcd(len(rows), 64), -1).max(axis=0)
    top = folded.reshape(-1, rows.shape[1]).max(axis=0)
    return top if np.isfinite(top).all() else rows.max(axis=0, initial=1, where=np.isfinite(rows))


def _ranges(channels: Sequence[Channel], highest: Floats) -> dict[str, str]:
    pairs = enumerate(zip(channels, highest.tolist(), strict=True), 1)
    return {f"$P{n}R": str(max(int(value) + 1, _range(channel))) for n, (channel, value) in pairs}


def _keywords(
    path: Path, sample: Sample, channels: Sequence[Channel], events: int
) -> dict[str, str]:
    """All but the ranges, whose places are kept."""
    text = {key: value for key, value in sample.keywords.items() if not _LAYOUT.fullmatch(key)}
    text |= dict.fromkeys(
        ["$BEGINANALYSIS", "$ENDANALYSIS", "$BEGINSTEXT", "$ENDSTEXT", "$NEXTDATA"], "0"
    )
    text |= {"$BYTEORD": "1,2,3,4", "$DATATYPE": "F", "$MODE": "L"}
    text.setdefault("$TIMESTEP", "1")
    text |= {"$FIL": path.name, "$PAR": str(len(channels)), "$TOT": str(events)}
    for number, channel in enumerate(channels, 1):
        text |= {f"$P{number}N": channel.name, f"$P{number}S": channel.marker}
        text |= {f"$P{number}B": "32", f"$P{number}E": "0,0", f"$P{number}R": ""}
        if channel.gain != 1 and is_time(channel.name):
            text["$TIMESTEP"] = repr(channel.gain)
        elif channel.gain != 1:
            text[f"$P{number}G"] = f"{1 / channel.gain:.15g}"
    unusual = [c for c in sample.channels if (c.transform, c.compensated) != (UNCHANGED, False)]
    text[UNITS_KEYWORD] = units_record(unusual) if unusual else ""
    # Otherwise the source's keywords stay, so that a damaged matrix is not taken for none.
    if (matrix := sample.spillover) and sorted(matrix.sources) == sorted(matrix.detectors):
        text |= dict.fromkeys(SPILLOVER_KEYWORDS, "")
        text["$SPILLOVER"] = spillover_keyword(respell_matrix(sample, matrix))
    elif sample.spillover_fault and "$COMP" in sample.keywords:
        text["$COMP"] = sample.keywords["$COMP"]
    return text


@lru_cache(maxsize=1024)
def _range(channel: Channel) -> int:
    """The top of the channel's scale, as a stored value."""
    if channel.transform != UNCHANGED:
        return 1
    return round(float(channel.scale.inverse(1)) / channel.gain)


def preamble(text: Mapping[str, str], data_bytes: int, start: int = 0) -> bytes:
    """The HEADER and TEXT segments, padded to the data's `start`.

    Offsets too large for the header are in the text alone.
    """
    # Offsets of a fixed width let the text's length be known before their values are.
    others = _fields({key: value for key, value in text.items() if key not in _DATA_OFFSETS})
    text_end = _TEXT_START + len(_text_segment(others, 0, 0))
    start = max(start, text_end)
    end = start + data_bytes - 1
    in_header = (start, end) if end <= _HEADER_MAX_OFFSET else (0, 0)
    offsets = "".join(f"{offset:8d}" for offset in (_TEXT_START, text_end - 1, *in_header, 0, 0))
    header = f"FCS3.1    {offsets}".ljust(_TEXT_START).encode()
    return (header + _text_segment(others, start, end)).ljust(start)


def _text_segment(others: bytes, start: int, end: int) -> bytes:
    offsets = dict(zip(_DATA_OFFSETS, (f"{start:015d}", f"{end:015d}"), strict=True))
    return b"\f" + others + _fields(offsets)


def _fields(text: Mapping[str, str]) -> bytes:
    # Readers disagree about escaped delimiters, so ours is one that no name needs: a form feed.
    fields = [field.replace("\f", " ") for pair in text.items() if all(pair) for field in pair]
    return "\f".join([*fields, ""]).encode(errors="replace")
