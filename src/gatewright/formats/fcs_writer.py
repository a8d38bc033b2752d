"""Writing FCS 3.1 files of 32-bit floats."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from gatewright.core.arrays import Floats
from gatewright.core.compensation import Spillover
from gatewright.core.sample import Channel
from gatewright.formats.output import atomic_path
from gatewright.formats.spillover import spillover_keyword

_TEXT_START = 64
_HEADER_MAX_OFFSET = 99_999_999
# Keywords that describe how the source file stored its events would be wrong in this one.
_LAYOUT = re.compile(
    r"\$(P\d+[A-Z]+|(BEGIN|END)\w+|BYTEORD|DATATYPE|MODE|NEXTDATA|PAR|TOT|TIMESTEP|COMP)"
    r"|\$?SPILL(OVER)?|P\d+[A-Z]+"
)


def write_fcs(
    path: Path,
    channels: Sequence[Channel],
    events: Floats,
    *,
    keywords: Mapping[str, str] | None = None,
    spillover: Spillover | None = None,
) -> None:
    """Write `events` (by channels, in instrument units, time in seconds) atomically."""
    values = np.ascontiguousarray(events, dtype="<f4")
    text = {key: value for key, value in (keywords or {}).items() if not _LAYOUT.fullmatch(key)}
    text |= dict.fromkeys(
        ["$BEGINANALYSIS", "$ENDANALYSIS", "$BEGINSTEXT", "$ENDSTEXT", "$NEXTDATA"], "0"
    )
    text |= {"$BYTEORD": "1,2,3,4", "$DATATYPE": "F", "$MODE": "L", "$TIMESTEP": "1"}
    text |= {"$PAR": str(len(channels)), "$TOT": str(len(values))}
    tops = np.max(values, axis=0, initial=1, where=np.isfinite(values))
    for number, (channel, top) in enumerate(zip(channels, tops.tolist(), strict=True), 1):
        text |= {f"$P{number}N": channel.name, f"$P{number}S": channel.marker}
        text |= {f"$P{number}B": "32", f"$P{number}E": "0,0"}
        text[f"$P{number}R"] = str(1 << int(top).bit_length())
    if spillover and spillover.sources == spillover.detectors:
        text["$SPILLOVER"] = spillover_keyword(spillover)

    # Offsets of a fixed width let the text's length be known before their values are.
    start = _TEXT_START + len(_text_segment(text, 0, 0))
    end = start + values.nbytes - 1
    in_header = (start, end) if end <= _HEADER_MAX_OFFSET else (0, 0)
    offsets = "".join(f"{offset:8d}" for offset in (_TEXT_START, start - 1, *in_header, 0, 0))
    with atomic_path(path) as draft, draft.open("wb") as file:
        file.write(f"FCS3.1    {offsets}".ljust(_TEXT_START).encode())
        file.write(_text_segment(text, start, end))
        values.tofile(file)
        file.write(b"00000000")  # The standard's way of saying that there is no checksum.


def _text_segment(text: Mapping[str, str], start: int, end: int) -> bytes:
    pairs = {**text, "$BEGINDATA": f"{start:015d}", "$ENDDATA": f"{end:015d}"}
    # Readers disagree about escaped delimiters, so ours is one that no name needs: a form feed.
    fields = (field.replace("\f", " ") for pair in pairs.items() if all(pair) for field in pair)
    return "\f".join(["", *fields, ""]).encode(errors="replace")
