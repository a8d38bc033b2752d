"""Writing FCS 3.1 files of 32-bit floats."""

import re
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from gatewright.core.arrays import Floats, Indices
from gatewright.core.channels import as_spelled_in
from gatewright.core.sample import ALL_EVENTS, Channel, Sample
from gatewright.formats.output import atomic_path
from gatewright.formats.spillover import spillover_keyword

_TEXT_START = 64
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
    extra: Mapping[Channel, Floats] | None = None,
) -> None:
    """Write some or all of a sample's events, in instrument units, and any `extra` channels."""
    channels = [*sample.channels, *(extra or ())]
    values = np.empty((len(np.arange(len(sample))[events]), len(channels)), "<f4")
    # A block at a time, so that turning columns into rows happens in the processor's cache.
    chosen = np.zeros(len(sample), dtype=bool)
    chosen[events] = True
    written = 0
    for start in range(0, len(sample), 1 << 14):
        block = slice(start, start + (1 << 14))
        columns = [sample.values(index, block) for index in range(len(sample.channels))]
        rows = np.array([*columns, *(column[block] for column in (extra or {}).values())], "<f4").T
        rows = rows[chosen[block]]
        values[written : written + len(rows)] = rows
        written += len(rows)

    text = {key: value for key, value in sample.keywords.items() if not _LAYOUT.fullmatch(key)}
    text |= dict.fromkeys(
        ["$BEGINANALYSIS", "$ENDANALYSIS", "$BEGINSTEXT", "$ENDSTEXT", "$NEXTDATA"], "0"
    )
    text |= {"$BYTEORD": "1,2,3,4", "$DATATYPE": "F", "$MODE": "L", "$TIMESTEP": "1"}
    text |= {"$FIL": path.name, "$PAR": str(len(channels)), "$TOT": str(len(values))}
    highest = np.max(values, axis=0, initial=1, where=np.isfinite(values))
    for number, (channel, value) in enumerate(zip(channels, highest.tolist(), strict=True), 1):
        top = max(int(value) + 1, round(float(channel.scale.inverse(1))))
        text |= {f"$P{number}N": channel.name, f"$P{number}S": channel.marker}
        text |= {f"$P{number}B": "32", f"$P{number}E": "0,0", f"$P{number}R": str(top)}
    if sample.spillover and sample.spillover.sources == sample.spillover.detectors:
        text["$SPILLOVER"] = spillover_keyword(as_spelled_in(sample, sample.spillover))
    with atomic_path(path) as draft, draft.open("wb") as file:
        file.write(preamble(text, values.nbytes))
        values.tofile(file)
        file.write(b"00000000")  # The standard's way of saying that there is no checksum.


def preamble(text: Mapping[str, str], data_bytes: int) -> bytes:
    """The HEADER and TEXT segments. Offsets too large for the header are in the text alone."""
    # Offsets of a fixed width let the text's length be known before their values are.
    start = _TEXT_START + len(_text_segment(text, 0, 0))
    end = start + data_bytes - 1
    in_header = (start, end) if end <= _HEADER_MAX_OFFSET else (0, 0)
    offsets = "".join(f"{offset:8d}" for offset in (_TEXT_START, start - 1, *in_header, 0, 0))
    return f"FCS3.1    {offsets}".ljust(_TEXT_START).encode() + _text_segment(text, start, end)


def _text_segment(text: Mapping[str, str], start: int, end: int) -> bytes:
    pairs = {**text, "$BEGINDATA": f"{start:015d}", "$ENDDATA": f"{end:015d}"}
    # Readers disagree about escaped delimiters, so ours is one that no name needs: a form feed.
    fields = (field.replace("\f", " ") for pair in pairs.items() if all(pair) for field in pair)
    return "\f".join(["", *fields, ""]).encode(errors="replace")
