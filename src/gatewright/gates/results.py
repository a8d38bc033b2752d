"""Tables of results that a gating carries with it, for its report."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    import pandas as pd

Cell = str | int | float | None
Kind = Literal["table", "learning curve", "group values"]


@dataclass(frozen=True)
class Table:
    """Rows under a header. A report shows the kinds other than `"table"` as figures."""

    header: tuple[str, ...]
    rows: tuple[tuple[Cell, ...], ...]
    note: str = ""
    kind: Kind = "table"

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
