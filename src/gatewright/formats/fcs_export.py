"""Exporting events as FCS files: one population's, or all with a channel per population."""

from pathlib import Path

import numpy as np

from gatewright.core.gating import Gating
from gatewright.core.progress import Progress
from gatewright.core.sample import Channel, Sample
from gatewright.formats.fcs_writer import write_sample
from gatewright.formats.output import sample_files


def export_fcs(
    gating: Gating, folder: Path, progress: Progress, population: str | None = None
) -> dict[str, str]:
    """Write `folder/<sample>.fcs`, uncompensated and with its matrix. Returns the failures."""
    files = sample_files(gating, folder, ".fcs")
    chosen = gating.strategy[population].path if population else None

    def write(sample: Sample) -> None:
        membership = gating.membership(sample)
        if chosen:
            gating.gate(sample.name, chosen)
            write_sample(files[sample.name], sample, events=membership.events[chosen])
            return
        taken = {channel.name for channel in sample.channels}
        labels = {}
        for path, name in gating.strategy.short_names.items():
            if path in membership.events:
                heading = name.replace(",", ";")  # The standard forbids commas in $PnN.
                while heading in taken:
                    heading += " gate"
                taken.add(heading)
                labels[Channel(heading)] = membership.mask(path).astype(np.float32)
        write_sample(files[sample.name], sample, extra=labels)

    return gating.process(write, "Exporting", progress)[1]
