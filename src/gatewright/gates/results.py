"""Tables of results that a gating carries with it, for its report."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from gatewright.data.reprs import short_repr

if TYPE_CHECKING:
    import pandas as pd

Cell = str | int | float | None
Kind = Literal["table", "learning curve", "group values"]


@dataclass(frozen=True)
class Basis:
    """Digests of a result's inputs: the counts, and the sample sheet if it used one."""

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
        Digests of its inputs, if they are known. A run drops the table when they change.
    """

    header: tuple[str, ...]
    rows: tuple[tuple[Cell, ...], ...]
    note: str = ""
    kind: Kind = "table"
    basis: Basis | None = None

    __repr__ = short_repr

    @classmethod
    def of(
        cls,
        header: Sequence[str],
        rows: Iterable[Sequence[Cell]],
        note: str = "",
        kind: Kind = "table",
    ) -> "Table":
        """Make a table from any sequences. NaN becomes None.

        Parameters
        ----------
        header
            The column names.
        rows
            The cells of each row, as text, numbers or None.
        note
            A sentence to show above the table.
        kind
            `"table"`, or `"learning curve"` or `"group values"` for a figure.

        Returns
        -------
        Table

        Examples
        --------
        >>> gw.Table.of(["lot", "count"], [["A", 5000]]).rows
        (('A', 5000),)
        """
        cells = tuple(tuple(cell if cell == cell else None for cell in row) for row in rows)
        return cls(tuple(header), cells, note, kind)

    @classmethod
    def from_frame(cls, frame: "pd.DataFrame", note: str = "", kind: Kind = "table") -> "Table":
        """Make a table from a DataFrame. NaN becomes None.

        Parameters
        ----------
        frame
            Its columns are kept, and its index is not.
        note, kind
            As for `Table.of`.

        Returns
        -------
        Table

        Examples
        --------
        >>> import pandas as pd
        >>> gw.Table.from_frame(pd.DataFrame({"lot": ["A"], "count": [5000]})).header
        ('lot', 'count')
        """
        return cls.of(list(map(str, frame.columns)), frame.itertuples(index=False), note, kind)

    def to_frame(self) -> "pd.DataFrame":
        """Convert the table to a DataFrame.

        Returns
        -------
        pandas.DataFrame

        Examples
        --------
        >>> gw.Table.of(["lot", "count"], [["A", 5000]]).to_frame().shape
        (1, 2)
        """
        import pandas as pd

        return pd.DataFrame(list(self.rows), columns=list(self.header))
