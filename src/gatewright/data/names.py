"""Comparing and sorting the names of files, samples and sheet cells."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import PurePath, PureWindowsPath

FCS = re.compile(r"\.(fcs|lmd)$", re.IGNORECASE)
TABLE = re.compile(r"\.((csv|tsv|txt|parquet|pq)(\.gz)?|h5ad)$", re.IGNORECASE)
_THOUSANDS = r"[1-9]\d{0,2}(?:,\d{3})+(?:\.\d+)?(?!\d)"
_NUMBER = re.compile(rf"((?:^-)?(?:{_THOUSANDS}|\d+(?:[.,]\d+)?(?:e[-+]\d\d?$)?))")


def sample_name(file_name: str) -> str:
    """A file's name without the extensions of a sample. Other dots stay: `A1.001.fcs`."""
    return FCS.sub("", TABLE.sub("", file_name))


def one_or_many(names: str | Iterable[str]) -> list[str]:
    """Names as a list. A lone name is not taken for its letters."""
    return [names] if isinstance(names, str) else list(names)


def text_key(text: str) -> str:
    """Text without its letter case, its spacing or the way that its accents are encoded.

    Numbers stay text, since mouse 1.1 is not mouse 1.10.
    """
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def natural_key(text: str) -> tuple[list[str | float], str]:
    """Sorts numbers within text by value: `Day 7` before `Day 14`, and `0.05` before `0.5`."""
    pieces = _NUMBER.split(text_key(text))
    return [_value(piece) if n % 2 else piece for n, piece in enumerate(pieces)], text


def natural_sort(texts: Iterable[str]) -> list[str]:
    return sorted(texts, key=natural_key)


def _value(number: str) -> float:
    has_thousands = re.fullmatch(f"-?{_THOUSANDS}", number)
    return float(number.replace(",", "" if has_thousands else "."))


def path_keys(path: str | PurePath) -> tuple[str, ...]:
    """The `text_key` of a file's name and then of each folder above it, on any system."""
    parsed = PureWindowsPath(path)
    parts = parsed.parts[1:] if parsed.anchor else parsed.parts
    return tuple(text_key(part) for part in reversed(parts) if part != "..")


def shared_folders(a: tuple[str, ...], b: tuple[str, ...]) -> int:
    """How many folders above the file two `path_keys` have in common."""
    pairs = list(zip(a[1:], b[1:], strict=False))
    return next((n for n, (ours, theirs) in enumerate(pairs) if ours != theirs), len(pairs))


def are_other_batches(a: tuple[str, ...], b: tuple[str, ...]) -> bool:
    """Whether two `path_keys` diverge at folders that differ only in a number: plate1, plate2."""
    level = 1 + shared_folders(a, b)
    if level >= min(len(a), len(b)):
        return False
    return re.sub(r"\d+", "0", a[level]) == re.sub(r"\d+", "0", b[level])
