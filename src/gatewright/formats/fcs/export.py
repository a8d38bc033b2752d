"""Exporting events as FCS files: one population's, or all with a channel per population."""

import re
from pathlib import Path

from gatewright.data.progress import Progress
from gatewright.data.sample import Channel, Sample
from gatewright.formats.fcs.writer import write_sample
from gatewright.formats.output import sample_files
from gatewright.gates.gating import Gating


def export_fcs(
    gating: Gating, folder: Path, progress: Progress, population: str | None = None
) -> dict[str, str]:
    """Write a file per sample, uncompensated and with its matrix. Returns the failures."""
    chosen = gating.strategy[population].path if population else None
    ending = re.sub(r"[^\w+-]+", "_", f"_{gating.strategy.short_names[chosen]}") if chosen else ""
    files = sample_files(gating, folder, f"{ending}.fcs")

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
                # A bare `CD4` would pass for the marker. The standard forbids commas in $PnN.
                heading = f"{name.replace(',', ';')} gate"
                while heading in taken:
                    heading += " gate"
                taken.add(heading)
                labels[Channel(heading)] = membership.mask(path)
        write_sample(files[sample.name], sample, extra=labels)

    return gating.process(write, "Exporting", progress)[1]
