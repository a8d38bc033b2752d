"""Reading FCS 2.0 to 3.2 and LMD files through a memory map."""

import math
import mmap
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gatewright.data.arrays import Indices
from gatewright.data.channels import is_time
from gatewright.data.errors import InputError
from gatewright.data.sample import Channel, Sample
from gatewright.data.scales import default_scale
from gatewright.data.transforms import MAX_DECADES, Log
from gatewright.formats.spillover import spillover_from_keywords

MAX_CHANNELS = 10_000
MAX_TEXT_BYTES = 100 << 20
_HEADER_BYTES = 58

Keywords = Mapping[str, str]
Span = tuple[int, int]


@dataclass(frozen=True)
class _MappedEvents:
    records: NDArray[np.void]
    bit_masks: list[int | None]
    big_endian: bool

    def __len__(self) -> int:
        return len(self.records)

    def column(self, index: int, events: slice | Indices) -> NDArray[Any]:
        values: NDArray[Any] = self.records[str(index)][events]
        if values.ndim == 2:  # NumPy has no 24-bit integer, so those come as bytes.
            places = 256 ** np.arange(values.shape[1], dtype=np.uint64)
            values = values @ (places[::-1] if self.big_endian else places)
        mask = self.bit_masks[index]
        return values if mask is None else values & mask

    @cached_property
    def float_rows(self) -> NDArray[np.float32] | None:
        single, count = np.dtype(">f4" if self.big_endian else "<f4"), len(self.bit_masks)
        if any(self.records.dtype[index] != single for index in range(count)):
            return None
        return self.records.view(single).reshape(-1, count)


def read_fcs(path: Path, name: str, dataset: int = 0) -> Sample:
    """Open one data set of an FCS file. Only its keywords are read now."""
    try:
        with path.open("rb") as file:
            if path.stat().st_size < _HEADER_BYTES:
                raise InputError("it is too short to be an FCS file. Copy it again.")
            content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        start = _dataset_start(content, dataset)
        keywords = _keywords(content, start)
        channels = _channels(keywords)
        events = _map_events(content, start, keywords, len(channels))
    except InputError as error:
        raise InputError(f"{path.name} cannot be read: {error}") from None
    spillover = spillover_from_keywords(keywords, [channel.name for channel in channels])
    return Sample(name, channels, events, keywords, spillover, path)


def _dataset_start(content: mmap.mmap, dataset: int) -> int:
    if dataset < 0:
        raise InputError("data sets are numbered from 0.")
    start = 0
    for earlier in range(dataset):
        step = _number(_keywords(content, start), "$NEXTDATA", 0)
        if not 0 < step < len(content) - start:
            raise InputError(f"it has no data set {dataset}. The last is {earlier}.")
        start += int(step)
    return start


def _header_span(content: mmap.mmap, start: int, place: int) -> Span:
    fields = (content[start + at : start + at + 8].strip() for at in (place, place + 8))
    first, last = (int(field) if field.isdigit() else 0 for field in fields)
    return first, last


def _keyword_span(keywords: Keywords, segment: str) -> Span:
    first, last = (int(_number(keywords, f"${end}{segment}", 0)) for end in ("BEGIN", "END"))
    return first, last


def _keywords(content: mmap.mmap, start: int) -> dict[str, str]:
    if content[start : start + 3] != b"FCS":
        raise InputError("it has no FCS header. Export it as FCS, or as a .csv table.")
    first, last = _header_span(content, start, 10)
    if not 0 < first < last <= len(content) - start:
        raise InputError("its keywords are cut short or misplaced. Copy or export it again.")
    if last - first > MAX_TEXT_BYTES:
        raise InputError(f"it has more than {MAX_TEXT_BYTES >> 20} MB of keywords.")
    delimiter = content[start + first : start + first + 1]
    keywords = _parse_text(content[start + first : start + last + 1], delimiter)
    first, last = _keyword_span(keywords, "STEXT")
    if 0 < first < last < first + MAX_TEXT_BYTES and start + last <= len(content):
        extra = content[start + first : start + last + 1]
        if extra.startswith(delimiter):  # Some instruments keep a zip archive here.
            return _parse_text(extra, delimiter) | keywords
    return keywords


def _parse_text(text: bytes, delimiter: bytes) -> dict[str, str]:
    """A doubled delimiter is itself inside a value, but an empty value straight after a keyword."""
    mark = re.escape(delimiter)
    pair = re.compile(rb"([^%b]++)(?:%b((?:[^%b]++|%b%b)*+))?" % ((mark,) * 5))
    return {
        key.decode(errors="replace").strip().upper(): (
            value.replace(delimiter * 2, delimiter).decode(errors="replace").strip()
        )
        for key, value in pair.findall(text)
        if key.strip(b" \0")
    }


def _number(keywords: Keywords, key: str, default: float | None = None) -> float:
    try:
        number = float(keywords.get(key, "").replace(",", "."))
    except ValueError:
        number = math.nan
    if math.isfinite(number):
        return number
    if default is None:
        raise InputError(f"its keyword {key} is missing or not a number. Export it again.")
    return default


def _data_type(keywords: Keywords, number: int) -> str:
    return keywords.get(f"$P{number}DATATYPE", keywords.get("$DATATYPE", "")).upper()


def _channels(keywords: Keywords) -> tuple[Channel, ...]:
    count = int(_number(keywords, "$PAR"))
    if not 1 <= count <= MAX_CHANNELS:
        raise InputError(f"it declares {count:,} channels, not 1 to {MAX_CHANNELS:,}.")
    return tuple(_channel(keywords, number) for number in range(1, count + 1))


def _channel(keywords: Keywords, number: int) -> Channel:
    name = keywords.get(f"$P{number}N") or f"P{number}"
    marker = keywords.get(f"$P{number}S", "")
    marker = "" if marker == name else marker
    top = _number(keywords, f"$P{number}R", 1)
    parts = keywords.get(f"$P{number}E", "").split(",")
    amplifier = dict(zip(("decades", "start"), parts, strict=False))
    decades = _number(amplifier, "decades", 0)
    if is_time(name):
        gain = _number(keywords, "$TIMESTEP", 1)
    elif decades > 0 and _data_type(keywords, number) == "I":
        start = abs(_number(amplifier, "start", 1)) or 1
        scale = Log(start * 10 ** min(decades, MAX_DECADES), decades)
        return Channel(name, marker, 1, decades / max(top, 1), start, scale)
    else:
        gain = 1 if decades else 1 / (_number(keywords, f"$P{number}G", 1) or 1)
    gain = gain if gain > 0 else 1
    return Channel(name, marker, gain, scale=default_scale(name, top * gain))


def _storage(keywords: Keywords, number: int, order: str) -> tuple[np.dtype[Any], int | None]:
    """A channel's dtype, and the mask that drops an integer's flag bits above `$PnR`."""
    kind = _data_type(keywords, number)
    if kind in ("F", "D"):
        return np.dtype(f"{order}f{4 if kind == 'F' else 8}"), None
    if kind != "I":
        raise InputError(f"its $DATATYPE is '{kind}', not I, F or D. Export it as FCS 3.1.")
    size = math.ceil(_number(keywords, f"$P{number}B") / 8)
    if not 1 <= size <= 8:
        raise InputError(f"its $P{number}B is not 1 to 64 bits. Export it again.")
    dtype = np.dtype(f"{order}u{size}") if size in (1, 2, 4, 8) else np.dtype(("u1", size))
    bits = (int(max(_number(keywords, f"$P{number}R", 0), 1)) - 1).bit_length()
    return dtype, (1 << bits) - 1 if 0 < bits < 8 * size else None


def _map_events(content: mmap.mmap, start: int, keywords: Keywords, count: int) -> _MappedEvents:
    if keywords.get("$MODE", "L").upper() != "L":
        raise InputError("it holds histograms, not events. Export it in list mode.")
    places = re.findall(r"\d", keywords.get("$BYTEORD", ""))
    if not places or places not in (sorted(places), sorted(places, reverse=True)):
        raise InputError("its $BYTEORD is neither 1,2,3,4 nor 4,3,2,1. Export it as FCS 3.1.")
    big_endian = places[0] > places[-1]
    storage = [_storage(keywords, n, ">" if big_endian else "<") for n in range(1, count + 1)]
    record = np.dtype([(str(index), dtype) for index, (dtype, _) in enumerate(storage)])
    text_start, text_end = _header_span(content, start, 10)
    spans = [_header_span(content, start, 26), _keyword_span(keywords, "DATA")]
    spans = [span for span in spans if not text_start <= span[0] < text_end]
    offset, events = _locate_data(spans, keywords, record.itemsize, len(content) - start)
    records = np.frombuffer(content, record, events, start + offset)
    return _MappedEvents(records, [mask for _, mask in storage], big_endian)


def _locate_data(spans: list[Span], keywords: Keywords, width: int, room: int) -> tuple[int, int]:
    """The data's offset and event count. HEADER and TEXT may disagree; either can be right."""
    spans = [(first, last) for first, last in spans if _HEADER_BYTES <= first <= last]
    implied = (spans[0][1] - spans[0][0] + 1) // width if spans else None
    events = int(_number(keywords, "$TOT", implied))
    if events == 0:
        return 0, 0
    size = events * width
    slack = {(first, last): last - first + 1 - size for first, last in spans}
    fitting = [span for span in spans if slack[span] >= -1 and 0 < size <= room - span[0]]
    if fitting:
        return min(fitting, key=lambda span: abs(slack[span]))[0], events
    if not spans or size > room - min(spans)[0]:
        raise InputError(
            f"it is truncated. Its {events:,} events need {size:,} bytes of data, and the whole "
            f"file has {room:,}. Copy or export it again."
        )
    raise InputError(f"its data segment does not fit its {events:,} events. Export it again.")
