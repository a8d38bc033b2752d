"""The report of 300 simulated samples x 12 gates at a million events, beside gating them."""

import os
import tempfile
import time
from pathlib import Path

import gatewright as gw
from benchmarks.speed import wide_cohort
from gatewright.core.gate_tree import GateTree
from gatewright.core.gating import PlacedGate

SAMPLES, DISTINCT, GATES = 300, 3, 12


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        truth = wide_cohort(folder, DISTINCT, 1_000_000)
        model = gw.train(truth.cohort, gates=with_more_gates(truth))
        files = sorted(folder.glob("*.fcs"))
        for number in range(DISTINCT, SAMPLES):  # Links, to spare 48 GB of disk.
            os.link(files[number % DISTINCT], folder / f"link{number}.fcs")
        start = time.perf_counter()
        gating = model.predict(folder)
        gated = time.perf_counter()
        gw.report(gating, folder / "report.html")
        took, size = time.perf_counter() - gated, (folder / "report.html").stat().st_size
        print(
            f"{len(gating.samples)} samples x {len(gating.strategy)} gates: {size / 1e6:.1f} MB, "
            f"{took:.0f} s, {took / (gated - start):.1f}x the time of gating"
        )


def with_more_gates(truth: gw.Gating) -> gw.GateSet:
    """The first sample's gates, with the last drawn again under other parents."""
    gates = {path: placed.gate for path, placed in truth.samples["flow01"].gates.items()}
    entries = [(each, PlacedGate(gates[each.path], "drawn")) for each in truth.strategy]
    last = entries[-1][1]
    for parent, _ in entries[: GATES - len(entries)]:
        entries.append((gw.Population.gated_by(last.gate, "extra", parent.path), last))
    return gw.GateSet(Path("simulated"), template=GateTree.of(entries))


if __name__ == "__main__":
    main()
