"""Clean-up without examples: faults put into real files, the authors' own gates, and speed.

python -m benchmarks.clean [faults] [authors] [mass] [speed]
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import gatewright as gw
from benchmarks.cohorts import DATA
from benchmarks.timing import seconds
from gatewright.clean.stable_gate import stable_gate
from gatewright.data.channels import is_time
from gatewright.data.sample import ArrayStore
from gatewright.data.scales import is_marker_channel
from gatewright.formats.fcs.writer import write_sample
from gatewright.gates.membership import Membership

try:
    import peacoqc
    import polars
except ImportError:
    peacoqc = None

# Whole files, as recorded. What they lose without a fault counts against the method.
STEADY = [
    *(f"raw/activation/samples/Activation_{number}.fcs" for number in (2, 3, 7, 8)),
    "flowjo/FlowSOM/68983.fcs",
    "flowjo/OMIP021/Donor1.fcs",
    "fcs/flowWorkspaceData/124500.fcs",
    "fcs/FlowKit/test_comp_example.fcs",
    "fcs/fcsparser/Cytek_xP5.fcs",
    "fcs/FlowIO/G11.fcs",
]
FAULTS = ["sag", "two fall", "one triples", "settles", "noise", "none"]
REPEATS = 5


def dyes(sample):
    names = enumerate(channel.name for channel in sample.channels)
    return [i for i, name in names if is_marker_channel(name) and not name.endswith(("_ID", "-W"))]


def with_values(sample, values):
    channels = tuple(replace(each, gain=1, log_step=0) for each in sample.channels)
    store = ArrayStore(list(values.astype(np.float32).T))
    return replace(sample, channels=channels, store=store, path=None, keywords={})


def with_fault(sample, fault, rng):
    """The sample with one fault over 5% to 20% of its events, and which those are."""
    values, columns = sample.to_numpy(), dyes(sample)
    size = int(len(sample) * rng.uniform(0.05, 0.2)) * (fault != "none")
    start = 0 if fault == "settles" else rng.integers(len(sample) - size)
    part = values[start : start + size]
    if fault == "sag":
        part[:, columns] *= 0.5 * rng.lognormal(0, 0.4, (size, 1))
    elif fault == "two fall":
        part[:, rng.choice(columns, 2, replace=False)] *= 0.4
    elif fault == "one triples":
        part[:, rng.choice(columns)] *= 3
    elif fault == "settles":
        part[:, columns] *= np.linspace(3, 1, size)[:, None]
    elif fault == "noise":
        noisy = np.flatnonzero(rng.random(size) < 0.5)
        for index, channel in enumerate(sample.channels):
            if not is_time(channel.name):
                low, high = channel.scale.forward(np.quantile(values[:, index], [0.001, 0.999]))
                part[noisy, index] = channel.scale.inverse(rng.uniform(low, high, len(noisy)))
    damaged = np.zeros(len(sample), dtype=bool)
    damaged[start : start + size] = True
    return with_values(sample, values), damaged


def ours(sample):
    """What the gate keeps, and so no finer than the file's clock."""
    membership = Membership(sample)
    membership.add("", {"Stable": stable_gate(sample).gate})
    return membership.mask("Stable")


def peer_input(sample):
    """PeacoQC expects transformed values. Transforming them is not timed."""
    shown = {
        sample.channels[i].name: 4.5 * sample.channels[i].scale.forward(sample.values(i))
        for i in dyes(sample)
    }
    table = polars.DataFrame({name: each.astype(np.float32) for name, each in shown.items()})
    return table, list(shown), dict.fromkeys(shown, (0.0, 4.5))


def peer(sample):
    return np.array(peacoqc.run_qc(*peer_input(sample)).good_cells)


def faults(seed=0):
    methods, rows = {"gatewright": ours} | ({"peacoqc-rs": peer} if peacoqc else {}), []
    for number, name in enumerate(STEADY):
        sample, rng = gw.read_sample(DATA / name), np.random.default_rng([seed, number])
        for fault in FAULTS * REPEATS:
            faulty, damaged = with_fault(sample, fault, rng)
            for method, keep in methods.items():
                kept = keep(faulty)
                removed = 1 - kept[damaged].mean() if damaged.any() else np.nan
                rows.append((method, sample.name, fault, removed, kept[~damaged].mean()))
    return pd.DataFrame(rows, columns=["method", "file", "fault", "damage removed", "rest kept"])


def show_faults():
    table, scores = faults(), ["damage removed", "rest kept"]
    print("Simulated faults in real files, in percent")
    for by in (["method", "fault"], ["method"]):
        print((100 * table.groupby(by)[scores].mean()).round(1), end="\n\n")


def agreement(gating, truth):
    """Pooled over samples. `truth` gives a sample's events that were looked at, and its groups."""
    kept, sizes = {}, {}
    for name, gated in gating.samples.items():
        clean = gating.mask(name, list(gated.gates)[-1])
        events, groups = truth(name)
        for group, members in groups.items():
            kept[group] = kept.get(group, 0) + clean[events][members].sum()
            sizes[group] = sizes.get(group, 0) + members.sum()
    shares = {group: 100 * kept[group] / sizes[group] for group in kept}
    return {
        g if g == "kept" else f"{g} removed": s if g == "kept" else 100 - s
        for g, s in shares.items()
    }


def activation_truth(name):
    table = pd.read_csv(DATA / f"cohorts/activation/samples/{name}.csv.gz") == 1
    cells, single = table["Cells"].to_numpy(), table["Single Cells"].to_numpy()
    live, dead = table["Live Cells"].to_numpy(), table["Dead Cells"].to_numpy()
    groups = {"kept": live, "debris": ~cells, "doublets": cells & ~single, "dead": dead}
    return slice(None, None, 3), groups


def against_gates(gates, samples, groups):
    """`groups` gives each group of events, from the authors' populations by name."""
    theirs = gw.apply(gates, samples)
    return agreement(
        gw.clean(samples), lambda name: (slice(None), groups(lambda p: theirs.mask(name, p)))
    )


def show_authors():
    raw = gw.clean(DATA / "raw/activation/samples", viability="Alexa Fluor 405-A")
    counts, omip, som = (
        DATA / p for p in ("cohorts/cellcounts", "flowjo/OMIP021", "flowjo/FlowSOM")
    )
    rows = {
        "activation": agreement(raw, activation_truth),
        "cellcounts": against_gates(
            counts / "workspace.xml",
            counts / "samples",
            lambda p: {"kept": p("Cells"), "debris": p("Debris"), "doublets": ~p("SingletsFSC")},
        ),
        "OMIP021": against_gates(
            omip / "OMIP021_samples_FlowJo.wsp",
            omip / "*.fcs",
            lambda p: {"kept": p("Cells"), "debris": p("Debris")},
        ),
        "FlowSOM": against_gates(
            som / "gating.wsp",
            som / "*.fcs",
            lambda p: {
                "kept": p("Singlets2"),
                "doublets": p("Lymphocytes") & ~p("Singlets2"),
                "FSC doublets": p("Lymphocytes") & ~p("Singlets"),
            },
        ),
    }
    print("Real files against their authors' gates, in percent")
    print(pd.DataFrame(rows).T.round(1).to_string(na_rep=""), end="\n\n")


def show_mass():
    truth = gw.simulate_cohort("mass", samples=12, events=20_000, seed=7)

    def groups(name):
        single = truth.mask(name, "Single cells 2")
        dna = truth.cohort[name].to_pandas()["Ir191Di"].to_numpy()
        low = dna < np.median(dna[single])
        return slice(None), {"kept": single, "debris": ~single & low, "doublets": ~single & ~low}

    print("Simulated mass cytometry, which has no beads, Gaussian parameters or dead cells")
    print(pd.Series(agreement(gw.clean(truth.cohort), groups)).round(1).to_string(), end="\n\n")


def show_speed(events=1_000_000):
    """A real file's events, drawn again and again, with one fault. Ours includes the reading."""
    source, rng = gw.read_sample(DATA / STEADY[0]), np.random.default_rng(0)
    values = source.to_numpy()[rng.integers(len(source), size=events)]
    values[:, -1] = np.sort(rng.uniform(0, 1000, events))
    sample, _ = with_fault(with_values(source, values), "sag", rng)
    with tempfile.TemporaryDirectory() as folder:
        write_sample(path := Path(folder) / "large.fcs", sample)
        stable = seconds(lambda: stable_gate(gw.read_sample(path)))
        print(f"Stable on {events:,} x {values.shape[1]}: {stable:.3f} s")
        chain = seconds(lambda: gw.clean(path))
        print(f"The whole chain, counted and checked: {chain:.3f} s")
    if peacoqc:
        arguments = peer_input(sample)
        theirs = seconds(lambda: peacoqc.run_qc(*arguments))
        print(f"peacoqc-rs on the {len(arguments[1])} dyes: {theirs:.3f} s")
        print(
            f"That is {theirs / stable:.1f} times Stable, and {theirs / chain:.1f} times the chain"
        )


if __name__ == "__main__":
    parts = {"faults": show_faults, "authors": show_authors, "mass": show_mass, "speed": show_speed}
    for part in sys.argv[1:] or parts:
        parts[part]()
