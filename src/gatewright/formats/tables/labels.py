"""Exporting each sample's populations as 0/1 columns."""

from pathlib import Path

import numpy as np

from gatewright.data.positions import BLOCK_EVENTS
from gatewright.data.progress import Progress
from gatewright.data.sample import Sample
from gatewright.formats.atomic import atomic_path
from gatewright.formats.output import Output
from gatewright.formats.tables.csv_writer import csv_text
from gatewright.gates.gating import Gating
from gatewright.gates.membership import Membership
from gatewright.gates.strategy import Strategy


def export_labels(gating: Gating, output: Output, progress: Progress) -> dict[str, str]:
    """Write `folder/<sample>.csv`, a row per event in file order. Returns the failures."""
    files = output.sample_files(gating.samples, ".csv")

    def write(sample: Sample) -> None:
        write_labels(gating.membership(sample), gating.strategy, files[sample.name])

    return gating.process(write, "Exporting", progress)[1]


def write_labels(membership: Membership, strategy: Strategy, file_path: Path) -> None:
    paths = [each.path for each in strategy if each.path in membership.events]
    header = csv_text([[strategy.short_names[path] for path in paths]])
    # Every cell is one digit, so the rows can be laid out as bytes.
    blank_row = np.frombuffer(f"{','.join('0' * len(paths))}\n".encode(), dtype=np.uint8)
    with atomic_path(file_path) as draft, draft.open("wb") as file:
        file.write(header.encode())
        for start in range(0, len(membership.sample), BLOCK_EVENTS):
            ends = np.array([start, min(start + BLOCK_EVENTS, len(membership.sample))], np.uint32)
            rows = np.tile(blank_row, (ends[1] - start, 1))
            for column, path in enumerate(paths):
                first, last = (events := membership.events[path]).searchsorted(ends)
                rows[:, 2 * column][events[first:last] - np.intp(start)] = ord("1")
            file.write(rows.data)
