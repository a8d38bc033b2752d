"""Our counts beside those that FlowJo stored, in every public workspace whose files are at hand."""

from pathlib import Path

import gatewright as gw
from benchmarks.cohorts import DATA
from gatewright.formats.xml import parse_xml
from gatewright.gates.frequency import Frequency


def compare(path: Path) -> tuple[list[Frequency], int]:
    """The rows that have a stored count, and how many more populations could not be counted."""
    gates = gw.read_gates(path)
    # A workspace may list its file by an older name, so the files beside it are tried too.
    if not (files := gw.locate_samples(gates) or sorted(path.parent.glob("*.fcs"))):
        return [], 0
    gating = gw.apply(gates, files)
    for reason in gating.failures.values():
        print(f"  {reason}")
    skipped = sum(len(gated.skipped) for gated in gating.samples.values())
    return [row for row in gating.rows() if row.stored_count is not None], skipped


def summary(rows: list[Frequency]) -> str:
    near, exact = sum(r.matches_stored for r in rows), sum(r.count == r.stored_count for r in rows)
    return f"of {len(rows)} counts, {near} are within 2 events or 1%, and {exact} exact"


def main() -> None:
    by_age: dict[str, list[Frequency]] = {"FlowJo 10.0": [], "FlowJo 10.1 and later": []}
    for path in sorted(DATA.rglob("*.wsp")):
        try:
            rows, skipped = compare(path)
        except gw.InputError as error:
            print(error)
            continue
        version = parse_xml(path).get("flowJoVersion", "")
        found = (
            f"{summary(rows)}; {skipped} skipped" if rows or skipped else "no events, or no counts"
        )
        print(f"{path.name} ({version}): {found}")
        for row in rows:
            if row.count != row.stored_count:
                print(f"  {row.sample}, {row.population}: {row.count} for {row.stored_count}")
        by_age["FlowJo 10.0" if version.startswith("10.0.") else "FlowJo 10.1 and later"] += rows
    for age, rows in by_age.items():
        print(f"{age}: {summary(rows)}.")


if __name__ == "__main__":
    main()
