"""Our counts beside those that FlowJo stored, in every public workspace whose files are at hand."""

import gatewright as gw
from benchmarks.cohorts import DATA


def main() -> None:
    rows = []
    for path in sorted(DATA.rglob("*.wsp")):
        gates = gw.read_gates(path)
        if files := gw.locate_samples(gates):
            own = [row for row in gw.apply(gates, files).rows() if row.stored_count is not None]
            print(f"{path.name}: {sum(row.matches_stored for row in own)} of {len(own)}")
            rows += own
    near, exact = sum(r.matches_stored for r in rows), sum(r.count == r.stored_count for r in rows)
    print(f"Of {len(rows)} counts, {near} are within 2 events or 1%, and {exact} exact.")


if __name__ == "__main__":
    main()
