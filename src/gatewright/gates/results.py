"""Tables of results that a gating carries with it, for its report."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    import pandas as pd

Cell = str | int | float | None
Kind = Literal["table", "learning curve", "group values"]


@dataclass(frozen=True)
class Basis:
    """Digests of the counts that a result rests on, and of the sample sheet if it used one."""

    counts: str
    sheet: str = ""


@dataclass(frozen=True)
class Table:
    """A result for a run's report: rows under a header.

    Attributes
    ----------
    header, rows
        The column names, and the cells as text, numbers or None.
    note
        A sentence to show above it.
    kind
        A report draws the kinds other than `"table"` as figures.
    basis
        What it was computed from, if that is known. A run drops it when that changes.
    """

    header: tuple[str, ...]
    rows: tuple[tuple[Cell, ...], ...]
    note: str = ""
    kind: Kind = "table"
    basis: Basis | None = None

    @classmethod
    def of(
        cls,
        header: Sequence[str],
        rows: Iterable[Sequence[Cell]],
        note: str = "",
        kind: Kind = "table",
    ) -> "Table":
        cells = tuple(tuple(cell if cell == cell else None for cell in row) for row in rows)
        return cls(tuple(header), cells, note, kind)

    @classmethod
    def from_frame(cls, frame: "pd.DataFrame", note: str = "", kind: Kind = "table") -> "Table":
        return cls.of(list(map(str, frame.columns)), frame.itertuples(index=False), note, kind)

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(list(self.rows), columns=list(self.header))
