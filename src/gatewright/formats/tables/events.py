"""Events from CSV, Parquet and DataFrames: a row per event, a column per channel or label."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv

from gatewright.data.channels import has_compensated_name, name_key
from gatewright.data.errors import InputError
from gatewright.data.sample import ArrayStore, Channel, Sample
from gatewright.formats.tables.delimited import read_text_table

if TYPE_CHECKING:
    import pandas as pd

# The start of a file, from which its header, separator and decimal mark are worked out.
_HEAD_BYTES = 1 << 17
# A column with no more distinct values than this may name clusters, whatever they look like.
_MAX_NAMES = 1000
# Among this many events, a measured channel has more distinct values than there are clusters.
_PROBED = 2000
_MAX_CLUSTERS = 200
_NUMBER = re.compile(r"[-+]?[\d.,]*\d[.,]?([eE][-+]?\d+)?")
# FlowJo heads the columns of its CSV exports "detector :: marker".
_MARKER_SEPARATOR = " :: "


def read_table(path: Path, name: str) -> Sample:
    columns = list(read_columns(path))
    if doubtful := [name_key(heading) for heading, values in columns if _may_hide_tenth(values)]:
        for place, (heading, written) in enumerate(read_columns(path, doubtful)):
            if name_key(heading) in doubtful and _has_both_spellings(written):
                columns[place] = heading, written
    return sample_from_columns(columns, name, path)


def _may_hide_tenth(values: NDArray[Any]) -> bool:
    """Whether a column could have subclusters, of which `1.10` was read as `1.1`."""
    if values.dtype.kind != "f" or len(np.unique(values[:_PROBED])) > _MAX_CLUSTERS:
        return False
    distinct = np.unique(values[np.abs(values) < _MAX_NAMES])
    return bool((distinct == distinct.round(2)).all() and (distinct % 1).any())


def _has_both_spellings(written: NDArray[Any]) -> bool:
    names = {str(each).strip() for each in {*written}}
    return any(f"{name}0" in names for name in names if re.fullmatch(r"\d+\.[1-9]", name))


def read_columns(path: Path, texts: Collection[str] = ()) -> Iterable[tuple[str, NDArray[Any]]]:
    """Read a CSV, TSV or Parquet file. Columns with a `name_key` in `texts` stay text."""
    try:
        parquet = any(suffix.lower() in (".parquet", ".pq") for suffix in path.suffixes[-2:])
        table, mark = (_read_parquet(path), ".") if parquet else _read_csv(path, texts)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        cause = str(error)[:200]
        raise InputError(
            f"{path.name} is truncated or not a table ({cause}). Copy or save it again."
        ) from None
    columns = zip(table.column_names, map(_to_numpy, table.columns), strict=True)
    # In a file with decimal commas a point marks thousands, so text columns are not parsed again.
    return (
        (h, _as_numbers(v) if mark == "." and name_key(h) not in texts else v) for h, v in columns
    )


def read_label_columns(path: Path, texts: Collection[str] = ()) -> list[tuple[str, NDArray[Any]]]:
    """`read_columns`, with subclusters such as `1.1`, `1.10` and `1,0` left as they are written."""
    columns = list(read_columns(path, texts))
    with np.errstate(invalid="ignore"):
        names = [
            name_key(heading)
            for heading, values in columns
            if values.dtype.kind == "f"
            and (values % 1 > 0).any()
            and len(np.unique(values)) <= _MAX_NAMES
        ]
    return list(read_columns(path, [*texts, *names])) if names else columns


def sample_from_frame(frame: "pd.DataFrame", name: str) -> Sample:
    """A sample that shares the DataFrame's memory where it can."""
    columns = ((_heading(key), _as_numbers(each.to_numpy())) for key, each in frame.items())
    return sample_from_columns(columns, name)


def _heading(key: object) -> str:
    """FlowKit heads a column with a detector and a marker."""
    parts = key if isinstance(key, tuple) else (key,)
    return _MARKER_SEPARATOR.join(filter(None, map(str, parts)))


def sample_from_columns(
    columns: Iterable[tuple[str, NDArray[Any]]], name: str, path: Path | None = None
) -> Sample:
    """Numeric columns become channels and the rest annotations. An unnamed index is dropped."""
    channels, arrays, annotations = [], [], {}
    for heading, values in columns:
        if not heading or heading.startswith(("Unnamed: ", "__index_level_")):
            continue
        if values.dtype.kind not in "biuf":
            annotations[heading] = values
        else:
            detector, _, marker = heading.partition(_MARKER_SEPARATOR)
            channels.append(table_channel(detector, marker))
            arrays.append(values)
    if not channels:
        raise InputError(
            f"{path.name if path else name} has no columns of numbers. A table of events needs a "
            "header row, then a row per event."
        )
    return Sample(name, tuple(channels), ArrayStore(arrays), path=path, annotations=annotations)


def table_channel(name: str, marker: str) -> Channel:
    """A table's channel. Its transform is unknown, and so is compensation without a prefix."""
    return Channel(name, marker, transform=None, compensated=has_compensated_name(name) or None)


def _as_numbers(values: NDArray[Any]) -> NDArray[Any]:
    """Convert a column that is mostly numbers. Other cells become NaN, and are refused if read.

    Numbered clusters stay text if some have names, or if two would become the same number.
    """
    if values.dtype.kind in "biufmM":
        return values
    import pandas as pd

    def parse(cells: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(pd.to_numeric(cells.astype(object), errors="coerce"), dtype=float)

    probe = values[:: max(len(values) // 200, 1)]
    if 2 * np.isfinite(parse(probe)).sum() < len(probe):
        return values
    uses = pd.Series(values).value_counts()
    if len(uses) <= _MAX_NAMES:
        numbers = parse(uses[uses > 1].index.to_numpy())
        if np.isnan(numbers).any() or len(np.unique(numbers)) < len(numbers):
            return values
    return parse(values)


def _to_numpy(column: pa.ChunkedArray) -> NDArray[Any]:
    if pa.types.is_boolean(column.type) or pa.types.is_null(column.type):
        column = column.cast(pa.float32())
    # Arrow's own to_numpy imports pandas, which takes longer than reading a small table.
    if not column.null_count and (pa.types.is_floating(column.type) or column.type == pa.int64()):
        return np.from_dlpack(column.combine_chunks())
    return column.to_numpy()


def _open(path: Path) -> pa.NativeFile:
    return pa.input_stream(path, compression="gzip" if path.suffix.lower() == ".gz" else None)


def _read_parquet(path: Path) -> pa.Table:
    from pyarrow import parquet

    with _open(path) as stream:
        return parquet.ParquetFile(pa.BufferReader(stream.read_buffer())).read()


def _read_csv(path: Path, texts: Collection[str]) -> tuple[pa.Table, str]:
    """The table, and its decimal mark."""
    head = read_text_table(path, _HEAD_BYTES)
    line, header = _header(head.rows, path)
    cells = [cell for number, row in head.rows.items() if number > line for cell in row]
    mark = _decimal_mark([cell for cell in cells if _NUMBER.fullmatch(cell)], head.separator, path)
    with _open(path) as stream:
        table = csv.read_csv(
            stream,
            csv.ReadOptions(skip_rows=line, column_names=header, encoding=head.encoding),
            csv.ParseOptions(
                delimiter=head.separator,
                invalid_row_handler=lambda row: "error" if row.text.strip(" \t,;|") else "skip",
            ),
            csv.ConvertOptions(
                decimal_point=mark,
                strings_can_be_null=True,
                column_types={h: pa.string() for h in header if name_key(h) in texts},
            ),
        )
    return _without_blank_rows(table), mark


def _decimal_mark(numbers: list[str], separator: str, path: Path) -> str:
    commas = [number for number in numbers if "," in number]
    if len(commas) <= sum("." in number for number in numbers):
        return "."
    if separator != ";" and all(re.fullmatch(r"-?[1-9]\d{0,2}(,\d{3})+", each) for each in commas):
        raise InputError(
            f"{path.name} has numbers such as '{commas[0]}', whose comma may mark decimals or "
            "thousands. Save it with decimal points and no thousands separators."
        )
    return ","


def _header(rows: dict[int, list[str]], path: Path) -> tuple[int, list[str]]:
    """The fullest row above the first row of numbers. Anything above it is a title."""
    widest = max((sum(map(bool, row)) for row in rows.values()), default=0)
    above: list[tuple[int, list[str]]] = []
    for line, row in rows.items():
        numbers = sum(bool(_NUMBER.fullmatch(cell)) for cell in row)
        if 2 * numbers >= sum(map(bool, row)) >= 0.75 * widest or (numbers and len(above) > 50):
            break
        above.append((line, row))
    if not above:
        raise InputError(f"{path.name} has no header row. Add one that names each column.")
    line, header = max(above, key=lambda entry: sum(map(bool, entry[1])))
    below = next((row for number, row in rows.items() if number > line), header)
    if len(below) == len(header) + 1 and below[-1]:  # R writes no heading for its row names.
        return line, ["", *header]
    return line, header


def _without_blank_rows(table: pa.Table) -> pa.Table:
    if not all(column.null_count for column in table.columns):
        return table
    return table.filter(np.any([column.is_valid().to_numpy() for column in table.columns], axis=0))
