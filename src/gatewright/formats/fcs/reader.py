"""Reading FCS 2.0 to 3.2 and LMD files through a memory map."""

import itertools
import math
import mmap
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gatewright.data.arrays import Indices
from gatewright.data.channels import has_compensated_name, is_time
from gatewright.data.errors import InputError
from gatewright.data.sample import ArrayStore, Channel, EventStore, Sample
from gatewright.data.scales import default_scale, is_transformed_range
from gatewright.data.transforms import MAX_DECADES, UNCHANGED, Log
from gatewright.formats.fcs.packed import MAX_PACKED_BITS, unpack
from gatewright.formats.fcs.spillover import spillover_from_keywords

UNITS_KEYWORD = "GATEWRIGHT_UNITS"
# Limits far beyond any real file, so that a damaged one cannot use up the memory.
MAX_CHANNELS = 10_000
MAX_TEXT_BYTES = 100 << 20
_HEADER_BYTES = 58
# Some writers round the data segment up to a whole word.
_PADDING_BYTES = 7
# Keywords that change how events are read. Two different values for one of them are refused.
_AFFECTS_VALUES = re.compile(
    r"\$(PAR|TOT|DATATYPE|BYTEORD|TIMESTEP|P\d+([BEGNR]|DATATYPE))|\$?SPILL(OVER)?"
)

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
        channels = channels_from_keywords(keywords)
        events = _map_events(content, start, keywords, len(channels))
    except InputError as error:
        raise InputError(f"{path.name} cannot be read: {error}") from None
    spillover, fault = spillover_from_keywords(keywords, tuple(each.name for each in channels))
    if "$COMP" in keywords and not (spillover or fault):  # The instrument has compensated.
        channels = tuple(replace(each, compensated=each.compensated or None) for each in channels)
    return Sample(name, channels, events, keywords, spillover, path, spillover_fault=fault)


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
    """A segment's offsets from the keywords. An unreadable one is 0, so the header's is used."""
    texts = (keywords.get(f"${end}{segment}", "") for end in ("BEGIN", "END"))
    first, last = (int(text) if re.fullmatch(r"\d{1,20}", text) else 0 for text in texts)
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
    if 0 < first < last:
        if last > min(len(content) - start, first + MAX_TEXT_BYTES):  # A matrix may be there.
            raise InputError("its further keywords are cut short or misplaced. Copy it again.")
        extra = content[start + first : start + last + 1]
        if extra.startswith(delimiter):  # Some instruments keep a zip archive here.
            return _parse_text(extra, delimiter) | keywords
    return keywords


def _parse_text(text: bytes, delimiter: bytes) -> dict[str, str]:
    """Parse a TEXT segment.

    A doubled delimiter inside a value is a literal one. Straight after a keyword, it is an empty
    value.
    """
    mark = re.escape(delimiter)
    pair = re.compile(rb"([^%b]++)(?:%b((?:[^%b]++|%b%b)*+))?" % ((mark,) * 5))
    keywords: dict[str, str] = {}
    for raw_key, raw_value in pair.findall(text):
        if raw_key.strip(b" \0"):
            key = _decode(raw_key).upper()
            value = _decode(raw_value.replace(delimiter * 2, delimiter))
            if keywords.get(key, value) != value and _AFFECTS_VALUES.fullmatch(key):
                raise InputError(f"it has two different values of {key}. Export it again.")
            keywords[key] = value
    return keywords


def _decode(text: bytes) -> str:
    if text.isascii():  # Nearly all are, and a file has thousands.
        return text.decode().strip()
    from charset_normalizer import from_bytes

    # A keyword is too short for guessing its encoding from statistics. With a sample of one byte,
    # the library just takes the first encoding in which the whole text is valid.
    encodings = ["utf_8", "cp1252", "latin_1"]
    found = from_bytes(text, 1, 1, 100, cp_isolation=encodings, preemptive_behaviour=False)
    return str(found.best()).strip()


def _as_number(text: str) -> float:
    """NaN for anything but a finite number, which may have a decimal comma."""
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return math.nan
    return number if math.isfinite(number) else math.nan


def _number(keywords: Keywords, key: str, default: float | None = None) -> float:
    """A keyword as a number. The default is for an absent or empty one, never a damaged one."""
    if not keywords.get(key) and default is not None:
        return default
    if math.isnan(number := _as_number(keywords.get(key, ""))):
        raise InputError(f"its keyword {key} is missing or not a number. Export it again.")
    return number


def _data_type(keywords: Keywords, number: int) -> str:
    return keywords.get(f"$P{number}DATATYPE", keywords.get("$DATATYPE", "")).upper()


def channels_from_keywords(keywords: Keywords) -> tuple[Channel, ...]:
    count = int(_number(keywords, "$PAR"))
    if not 1 <= count <= MAX_CHANNELS:
        raise InputError(f"it declares {count:,} channels, not 1 to {MAX_CHANNELS:,}.")
    channels = tuple(_channel(keywords, number) for number in range(1, count + 1))
    if UNITS_KEYWORD not in keywords:
        return channels
    from gatewright.formats.recorded_units import with_recorded_units  # Slow to load.

    return with_recorded_units(channels, keywords[UNITS_KEYWORD])


def _channel(keywords: Keywords, number: int) -> Channel:
    name = keywords.get(f"$P{number}N") or f"P{number}"
    marker = keywords.get(f"$P{number}S", "")
    marker = "" if marker == name else marker
    top = _number(keywords, f"$P{number}R", 1)
    if is_time(name):
        # Some instruments write a placeholder. Time is then in ticks, and gates on it are flagged.
        step = _as_number(keywords.get("$TIMESTEP", ""))
        gain = step if step > 0 else 1
        return Channel(name, marker, gain, scale=default_scale(name, top * gain))
    decades, start = _amplifier(keywords, number)
    compensated = has_compensated_name(name)
    if decades and _data_type(keywords, number) == "I":
        if top <= 1:
            raise InputError(f"its log channel {name} has no range, $P{number}R. Export it again.")
        log = Log(start * 10**decades, decades)
        return Channel(name, marker, 1, decades / top, start, log, compensated=compensated)
    divisor = 1 if decades else _number(keywords, f"$P{number}G", 1) or 1  # Zero means unset.
    if divisor < 0:
        raise InputError(f"its gain $P{number}G is negative. Export it again.")
    scale = default_scale(name, top * (1 / divisor))
    transform = None if is_transformed_range(name, top) else UNCHANGED
    return Channel(
        name, marker, 1 / divisor, scale=scale, transform=transform, compensated=compensated
    )


def _amplifier(keywords: Keywords, number: int) -> tuple[float, float]:
    """A log amplifier's decades and first value. A linear one has no decades."""
    text = keywords.get(f"$P{number}E", "")
    if not text.strip("0., "):
        return 0, 1
    parts = [part.strip() for part in text.split(",")]
    if len(parts) == 4:  # Two numbers with decimal commas.
        parts = [",".join(parts[:2]), ",".join(parts[2:])]
    decades, start = map(_as_number, parts) if len(parts) == 2 else (math.nan, math.nan)
    if 0 <= decades <= MAX_DECADES and start >= 0:
        return decades, start or 1  # The standard reads a start of 0 as 1.
    if _data_type(keywords, number) != "I":  # Floats are linear whatever it says.
        return 0, 1
    raise InputError(f"its $P{number}E, '{text}', is not decades and an offset. Export it again.")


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


def _map_events(content: mmap.mmap, start: int, keywords: Keywords, count: int) -> EventStore:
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
    spans = [(first, last) for first, last in spans if _HEADER_BYTES <= first <= last]
    masks, packed = [mask for _, mask in storage], _packed_widths(keywords, count)
    sizes = [8 * record.itemsize, sum(packed)] if packed else [8 * record.itemsize]
    offset, events, bits = _locate_data(spans, keywords, sizes, len(content) - start)
    if bits == 8 * record.itemsize:
        records = np.frombuffer(content, record, events, start + offset)
        return _MappedEvents(records, masks, big_endian)
    data = content[start + offset : start + offset + _bytes_for(events, bits)]
    columns = zip(unpack(data, packed, events), masks, strict=True)
    return ArrayStore([values if mask is None else values & mask for values, mask in columns])


def _packed_widths(keywords: Keywords, count: int) -> list[int]:
    """Each channel's bits, if the file could be packed. It may also pad them to whole bytes."""
    numbers = range(1, count + 1)
    if any(_data_type(keywords, number) != "I" for number in numbers):
        return []
    widths = [math.ceil(_number(keywords, f"$P{number}B")) for number in numbers]
    return widths if any(width % 8 for width in widths) and max(widths) <= MAX_PACKED_BITS else []


def _bytes_for(events: int, bits: int) -> int:
    return -(-events * bits // 8)


def _locate_data(
    spans: list[Span], keywords: Keywords, sizes: list[int], room: int
) -> tuple[int, int, int]:
    """The data's offset, its events, and which of the `sizes` an event has, in bits.

    HEADER and TEXT may disagree, and either can be right.
    """
    stated = int(_number(keywords, "$TOT")) if keywords.get("$TOT") or not spans else None
    if stated == 0 and all(last - first <= _PADDING_BYTES for first, last in spans):
        return 0, 0, sizes[0]
    fitting: dict[int, set[tuple[int, int, int]]] = {}
    for (first, last), bits in itertools.product(spans, sizes):
        length = last - first + 1
        events = 8 * length // bits if stated is None else stated
        size = _bytes_for(events, bits)
        # Allow for padding, but not for a whole extra event that $TOT leaves out.
        if -1 <= length - size <= max(_PADDING_BYTES, bits // 8 - 1) and 0 < size <= room - first:
            fitting.setdefault(abs(length - size), set()).add((first, events, bits))
    if fitting:
        best, *others = fitting[min(fitting)]
        if others:
            raise InputError("its data can be read in more than one way. Export it as FCS 3.1.")
        return best
    if not any(last <= room for _, last in spans) or (stated or 0) * min(sizes) > 8 * room:
        raise InputError(
            f"it is truncated. Its events need more than the {room:,} bytes that the whole file "
            "has. Copy or export it again."
        )
    raise InputError("its data segment does not fit its number of events, $TOT. Export it again.")
