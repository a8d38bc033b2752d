"""Matching the rows of a sample sheet to samples, by a name and perhaps its folders."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from gatewright.data.errors import InputError
from gatewright.data.names import (
    are_other_batches,
    natural_sort,
    path_keys,
    sample_name,
    shared_folders,
    text_key,
)
from gatewright.data.sheet import Row, Sheet

# Scores for how well a cell names a sample, weakest first: a path whose folders do not match, a
# bare file name, and the sample's own name or path. Each matching folder adds 1 to SPECIFIC.
_STALE_PATH = 1
_FILE_NAME = 2
SPECIFIC = 3


class NamedRow(NamedTuple):
    """A row of the sheet, with the text that names its sample, and its place for messages."""

    name: str
    cells: Row
    place: str = "The sample sheet"


class SampleNames:
    """Looks up samples by name, file name or path, in any letter case."""

    def __init__(self, paths: Mapping[str, Path | None]) -> None:
        self._paths = {name: path and path.absolute() for name, path in paths.items()}
        self._keys = {name: path_keys(path or name) for name, path in self._paths.items()}
        self._by_stem: dict[str, list[str]] = {}
        self._by_own_name: dict[str, list[str]] = {}
        for name, keys in self._keys.items():
            stem = sample_name(keys[0]) if keys else ""
            self._by_stem.setdefault(stem, []).append(name)
            with_folder = {f"{keys[1]}_{stem}"} if len(keys) > 1 else set()
            for own in ({text_key(name)} | with_folder) - {stem}:
                self._by_own_name.setdefault(own, []).append(name)

    def folders(self, name: str) -> tuple[str, ...]:
        return self._keys[name][1:]

    def lookup(self, cell: str) -> dict[str, int]:
        """The samples that a cell could name, each with its score."""
        if not (keys := path_keys(cell)):
            return {}
        stem = sample_name(keys[0])
        found = {name: self._fit(cell, keys, name) for name in self._by_stem.get(stem, ())}
        spellings = {text_key(cell), f"{keys[1]}_{stem}" if len(keys) > 1 else stem}
        for name in (each for key in spellings for each in self._by_own_name.get(key, ())):
            found[name] = found.get(name) or SPECIFIC
        return {name: fit for name, fit in found.items() if fit}

    def _fit(self, cell: str, keys: tuple[str, ...], name: str) -> int:
        own, path = self._keys[name], self._paths[name]
        if len(keys) == 1:
            return _FILE_NAME
        if path is None:
            return _STALE_PATH
        shared = shared_folders(keys, own)
        if shared == len(keys) - 1:
            return SPECIFIC + shared
        # An absolute path may be from another machine, so only its last folders need to match.
        written = PureWindowsPath(cell)
        if not written.anchor or are_other_batches(keys, own):
            return 0
        parting = path.parents[min(shared + 1, len(path.parents) - 1)]
        if parting.joinpath(*written.parts[-shared - 2 :]).exists():
            return 0
        return SPECIFIC + shared if shared else _STALE_PATH


def match_rows(
    rows: Sequence[NamedRow],
    paths: Mapping[str, Path | None],
    batch: Collection[str] | None = None,
    earlier: Sheet | None = None,
) -> Sheet:
    """The rows by sample name. A row that fits several samples equally is refused.

    Parameters
    ----------
    batch
        The samples that were given together with the sheet, if the study has others. A file name
        that fits both one of these and an earlier sample is taken to mean the one in the batch.
    earlier
        The study's sheet so far. A row that repeats one of its rows keeps that row's sample.
    """
    names, earlier = SampleNames(paths), earlier or {}
    fits = [names.lookup(row.name) for row in rows]
    owners: dict[int, str] = {}
    is_of_batch = False
    for level in sorted({fit for each in fits for fit in each.values()}, reverse=True):
        taken, found = set(owners.values()), {}
        for number, own in enumerate(fits):
            free = [n for n, fit in own.items() if fit == level and n not in taken]
            if number not in owners and free:
                found[number] = free
        unchanged = {
            number: [n for n in free if rows[number].cells.items() <= earlier.get(n, {}).items()]
            for number, free in found.items()
            if len(free) > 1
        }
        # If every ambiguous row repeats an earlier row, this is probably an earlier batch's sheet.
        is_old = all(unchanged.values())
        for number, free in found.items():
            row = rows[number]
            in_batch = [n for n in free if batch is not None and n in batch]
            stays = is_old and not any(name in earlier for name in in_batch)
            named = [n for n in free if text_key(n) == text_key(row.name)]
            choices = (
                free,
                unchanged.get(number, []) if stays or not in_batch else [],
                in_batch,
                named,
            )
            chosen = next((each for each in choices if len(each) == 1), None)
            if chosen is None:
                raise InputError(
                    f"{row.place}: '{row.name}' could be {' or '.join(natural_sort(free)[:5])}. "
                    "Write one of those names, or the file with its folder."
                )
            is_of_batch |= chosen is in_batch
            owners[number] = chosen[0]
    if is_of_batch and batch is not None:
        # File names repeat between batches, so a bare file name must not match an earlier sample.
        owners = {n: o for n, o in owners.items() if o in batch or fits[n][o] >= SPECIFIC}
    sheet: dict[str, Row] = {}
    for number, row in enumerate(rows):
        key = owners.get(number) or (f"./{row.name}" if row.name in paths else row.name)
        if sheet.setdefault(key, row.cells) != row.cells:
            raise InputError(
                f"{row.place}: '{key}' has another row. Keep one, or if they are two files, "
                "write each with its folder."
            )
    return sheet
