"""What the report's sections are made of: sentences, tables that fit on A4, and pictures."""

import base64
import io
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from matplotlib.figure import Figure

from gatewright.gates.results import Cell
from gatewright.present.lettering import significant

# Letters across an A4 page, in the font of a printed table.
_PAGE_LETTERS = 132
# Longer text wraps, and so needs no more room than this.
_WRAPPED_LETTERS = 24
_HEADING_LETTERS = 14
_PADDING_LETTERS = 2
_MAX_UNBOXED_ROWS = 100
BLANK = "\N{EN DASH}"


class Entry(NamedTuple):
    """A table's cell, or a sentence. `style` is a CSS class, and `link` an id on the page."""

    text: str
    style: str = ""
    link: str = ""


@dataclass(frozen=True)
class Column:
    """`below` is a second, smaller line of the heading."""

    heading: str
    entries: Sequence[Entry]
    below: str = ""
    is_numeric: bool = False

    @classmethod
    def of(cls, heading: str, cells: Iterable[Cell], below: str = "") -> "Column":
        values = list(cells)
        is_numeric = any(isinstance(each, int | float) and each == each for each in values)
        return cls(heading, [Entry(cell_text(each)) for each in values], below, is_numeric)

    @property
    def letters(self) -> int:
        """The width that it needs. Headings wrap between words."""
        widest = max((len(entry.text) for entry in self.entries), default=0)
        heading = min(self._longest_word, _HEADING_LETTERS)
        return max(min(widest, _WRAPPED_LETTERS), heading) + _PADDING_LETTERS

    @property
    def style(self) -> str:
        """The heading's CSS classes."""
        styles = {"number": self.is_numeric, "long": self._longest_word > _HEADING_LETTERS}
        return " ".join(style for style, applies in styles.items() if applies)

    @property
    def _longest_word(self) -> int:
        return max(map(len, f"{self.heading} {self.below}".split()), default=0)


@dataclass(frozen=True)
class PageTable:
    """Columns, of which the first `repeated` name the rows. A rule is drawn above `starts`."""

    columns: Sequence[Column]
    repeated: int = 1
    starts: frozenset[int] = frozenset()
    style: str = ""

    @property
    def scrolled_rows(self) -> int:
        """The number of rows, if they are so many that a screen shows them in a box. Else 0."""
        rows = max((len(column.entries) for column in self.columns), default=0)
        return rows if rows > _MAX_UNBOXED_ROWS else 0

    def blocks(self) -> Iterator[tuple[list[Column], Iterable[tuple[Entry, ...]]]]:
        """The columns and rows of each part, where the whole is wider than a page."""
        names, others = list(self.columns[: self.repeated]), self.columns[self.repeated :]
        room = max(_PAGE_LETTERS - sum(each.letters for each in names), _PAGE_LETTERS // 3)
        widths = [column.letters for column in others]
        # Parts are of like width, so that the last is not a single column.
        share = sum(widths) / max(math.ceil(sum(widths) / room), 1)
        parts: list[list[Column]] = [[]]
        used = 0
        for column, letters in zip(others, widths, strict=True):
            if used + letters > room or used >= share:
                parts.append([])
                used = 0
            parts[-1].append(column)
            used += letters
        for part in parts:
            shown = [*names, *part]
            yield shown, zip(*(map(_breakable, column.entries) for column in shown), strict=True)


@dataclass
class Section:
    """A heading with notes, a table and figures. `found` and `doubts` go to the summary.

    A table with a `caption` comes after the figures.
    """

    title: str
    id: str
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    caption: str = ""
    table: PageTable | None = None
    footnotes: list[str] = field(default_factory=list)
    figures: list["Picture"] = field(default_factory=list)
    found: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)


class Picture(NamedTuple):
    uri: str
    description: str
    id: str = ""


def _breakable(entry: Entry) -> Entry:
    """Lets a printed cell wrap within a word, if that is too long for its column."""
    if (
        len(entry.text) > _WRAPPED_LETTERS
        and max(map(len, entry.text.split(" "))) > _WRAPPED_LETTERS
    ):
        return entry._replace(style=f"{entry.style} long".strip())
    return entry


def cell_text(value: Cell) -> str:
    if isinstance(value, float):
        return significant(value) if value == value else BLANK
    if value is None:
        return BLANK
    return f"{value:,}" if isinstance(value, int) else value


def first_rows(keys: Iterable[object]) -> frozenset[int]:
    """The rows at which a new key begins."""
    listed = list(keys)
    return frozenset(n for n in range(1, len(listed)) if listed[n] != listed[n - 1])


def sentence(text: str) -> str:
    """The text with a capital and a full stop. Other letters keep their case."""
    return text[:1].upper() + text[1:].removesuffix(".") + "." if text else ""


def data_uri(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def svg_picture(figure: Figure, description: str) -> Picture:
    content = io.BytesIO()
    figure.savefig(content, format="svg")
    return Picture(data_uri("svg+xml", content.getvalue()), description)
