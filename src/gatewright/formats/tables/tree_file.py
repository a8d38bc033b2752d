"""UNITO's `gating_structure.csv`: a row per gate, with its parent and two axes."""

from pathlib import Path
from typing import NamedTuple

from gatewright.data.axis import Axis
from gatewright.data.channels import name_key
from gatewright.data.errors import InputError, suggestion
from gatewright.formats.tables.delimited import read_text_table
from gatewright.formats.tables.pages import EXCEL_SUFFIXES, TableLike, read_sheet, table_name
from gatewright.gates.labels import LabelTree, label_key
from gatewright.gates.strategy import MAX_DEPTH, ROOT, Population, Strategy, child_path

_COLUMNS = ("Parent_Gate", "Gate", "X_axis", "Y_axis")
_BLANKS = {"", "none", "na", "n/a", "#n/a", "nan", "null", "-"}
_TOP_NAMES = {"root", "all", "all events", "ungated"}


class _Row(NamedTuple):
    line: int
    parent: str
    name: str
    axes: tuple[Axis, ...]


def _is_header(row: list[str]) -> bool:
    return set(map(name_key, _COLUMNS)) <= set(map(name_key, row))


def has_tree_header(path: Path) -> bool:
    """Whether a file is meant as a tree, judging by its start."""
    if path.suffix.lower() in EXCEL_SUFFIXES:
        return True
    is_text = path.suffix.lower() in (".csv", ".tsv", ".txt")
    return is_text and any(map(_is_header, read_text_table(path, 1 << 14).rows.values()))


def read_tree_file(table: TableLike) -> LabelTree:
    """Read a gate tree whose populations are label columns. One axis makes a range gate."""
    path = table if isinstance(table, Path) else Path(table_name(table))
    header, lines = read_sheet(table, _is_header, ", ".join(_COLUMNS))
    places = [list(map(name_key, header)).index(name_key(column)) for column in _COLUMNS]
    rows: dict[str, _Row] = {}
    for line, cells in lines.items():
        parent, name, *channels = (cells[place] for place in places)
        axes = tuple(Axis(channel) for channel in channels if channel.casefold() not in _BLANKS)
        if sum(map(bool, cells)) == 1 and not name:
            continue  # A heading or a note.
        if not name or not axes or len({name_key(axis.channel) for axis in axes}) < len(axes):
            raise InputError(
                f"{path.name}, line {line}: a gate needs a name, and one axis or two different "
                "ones. Fill in the row, or delete it."
            )
        earlier = rows.setdefault(label_key(name), _Row(line, parent, name, axes))
        if (earlier.parent, earlier.axes) != (parent, axes):
            raise InputError(
                f"{path.name}, lines {earlier.line} and {line}: two gates are called '{name}'. "
                "Each needs its own name and label column."
            )
    if not rows:
        raise InputError(f"{path.name} has no gates under its header. Add a row per gate.")
    populations = (Population(r.name, _parent_path(r, rows, path), r.axes) for r in rows.values())
    return LabelTree(path, Strategy(populations))


def _parent_path(row: _Row, rows: dict[str, _Row], file: Path) -> str:
    line = [row]
    while parent := rows.get(label_key(line[-1].parent)):
        if parent in line:
            cycle = " -> ".join(each.name for each in [*line[line.index(parent) :], parent])
            raise InputError(
                f"{file.name} has a cycle of parents: {cycle}. Leave the top gate's parent empty."
            )
        if len(line) >= MAX_DEPTH:
            raise InputError(f"{file.name} nests gates more than {MAX_DEPTH} deep.")
        line.append(parent)
    top = line[-1]
    if top.parent.casefold() not in _BLANKS | _TOP_NAMES:
        raise InputError(
            f"{file.name}, line {top.line}: the parent '{top.parent}' is not a gate."
            f"{suggestion(top.parent, (each.name for each in rows.values()))} "
            "Add a row for it, or leave the parent empty."
        )
    path = ROOT
    for ancestor in reversed(line[1:]):
        path = child_path(path, ancestor.name)
    return path
