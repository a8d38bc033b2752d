"""Exporting events as FCS files: one population's, or all with a channel per population."""

import re
from collections import Counter
from dataclasses import replace

from gatewright.data.compensation import Spillover
from gatewright.data.names import text_key
from gatewright.data.progress import Progress
from gatewright.data.sample import Channel, Sample
from gatewright.formats.fcs.writer import write_sample
from gatewright.formats.output import Output
from gatewright.gates.gating import Gating
from gatewright.gates.strategy import Strategy


def export_fcs(
    gating: Gating, output: Output, progress: Progress, population: str | None = None
) -> dict[str, str]:
    """Write a file per sample, as stored and with its gates' matrix. Returns the failures."""
    chosen = gating.strategy[population].path if population else None
    ending = f"_{_file_names(gating.strategy)[chosen]}" if chosen else ""
    files = output.sample_files(gating.samples, f"{ending}.fcs")

    def write(sample: Sample) -> None:
        membership = gating.membership(sample)
        if isinstance(matrix := gating.samples[sample.name].compensation, Spillover):
            sample = replace(sample, spillover=matrix)
        if chosen:
            gating.gate(sample.name, chosen)
            write_sample(files[sample.name], sample, events=membership.events[chosen])
            return
        taken = {channel.name for channel in sample.channels}
        labels = {}
        for path, name in gating.strategy.short_names.items():
            if path in membership.events:
                # A bare `CD4` would be read as the marker. The standard forbids commas in $PnN.
                heading = f"{name.replace(',', ';')} gate"
                while heading in taken:
                    heading += " gate"
                taken.add(heading)
                labels[Channel(heading)] = membership.mask(path)
        write_sample(files[sample.name], sample, extra=labels)

    return gating.process(write, "Exporting", progress)[1]


def _file_names(strategy: Strategy) -> dict[str, str]:
    """A part of a file name for each population. Those that would be alike are numbered."""
    plain = {p: re.sub(r"[^\w+-]+", "_", name) for p, name in strategy.short_names.items()}
    uses = Counter(map(text_key, plain.values()))
    names, seen = {}, Counter[str]()
    for path, name in plain.items():
        seen[key := text_key(name)] += 1
        names[path] = name if uses[key] == 1 else f"{name}.{seen[key]}"
    return names
