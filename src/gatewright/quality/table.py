"""The sample checks as a table: `quality.csv`."""

from typing import NamedTuple

from gatewright.quality.findings import Finding
from gatewright.quality.measurements import Measurements

NOT_CHECKED = "not checked"
EXCLUDED = "excluded"


class QualityRow(NamedTuple):
    """One sample. `flags` is empty only if it was checked and found sound."""

    sample: str
    events: int
    flags: str
    reasons: str
    date: str = ""
    percent_unsteady: float | None = None
    percent_live: float | None = None

    @classmethod
    def of(
        cls, name: str, events: int, measured: Measurements | None, findings: tuple[Finding, ...]
    ) -> "QualityRow":
        if measured is None:
            return cls(name, events, NOT_CHECKED, "Gate the sample again to check it.")
        live = measured.live_share
        # Where all cells are bright, the gate takes them for the live ones.
        if live and live > 0.5 and any(each.check == "mostly dead cells" for each in findings):
            live = None
        return cls(
            name,
            events,
            "; ".join(each.check for each in findings),
            " ".join(each.reason for each in findings),
            measured.date,
            round(100 * measured.unsteady_share, 2),
            None if live is None else round(100 * live, 2),
        )
