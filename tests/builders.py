"""Small inputs for tests."""

import os
import re
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import gatewright as gw
from gatewright.gates.gate_set import ListedSample
from gatewright.gates.gate_tree import GateTree
from gatewright.gates.gated_sample import PlacedGate
from gatewright.gates.labels import LabelTree
from gatewright.gates.reprojection import shape_from_vertices
from gatewright.runs import edits
from gatewright.runs.run import Run

XY = (gw.Axis("x"), gw.Axis("y"))


def sample_of(name="s", **columns):
    return gw.read_sample(pd.DataFrame(columns), name=name)


def tree_of(gates):
    """A tree from gates by path, where names hold no slash."""
    populations = [
        gw.Population.gated_by(gate, path.rpartition("/")[2], path.rpartition("/")[0])
        for path, gate in gates.items()
    ]
    return GateTree(gw.Strategy(populations), {p: PlacedGate(g) for p, g in gates.items()})


def template_of(gates):
    return gw.GateSet(Path("template.xml"), template=tree_of(gates))


def tailored(gates_by_sample):
    listed = (
        ListedSample("", partial(tree_of, gates), (name,))
        for name, gates in gates_by_sample.items()
    )
    return gw.GateSet(Path("tailored.wsp"), tuple(listed))


def label_tree(*names, axes=XY):
    return LabelTree(Path("tree.csv"), gw.Strategy(gw.Population(n, "", axes) for n in names))


def blobs(seed, centres, events=4000, spread=0.5, shares=None):
    """A table of round clusters on x and y."""
    rng = np.random.default_rng(seed)
    chosen = rng.choice(len(centres), events, p=shares)
    points = np.array(centres, dtype=float)[chosen] + rng.normal(0, spread, (events, 2))
    return pd.DataFrame(points, columns=["x", "y"])


def mean_f1(gating, truth):
    assert not gating.failures
    return gw.evaluate(gating, truth=truth).by_population(min_events=20)["f1"].mean()


def fcs_bytes(keywords, data, *, delimiter="/", version="3.1", header_span=None, text_span=None):
    """An FCS file with exactly these keywords. Spans shift the true data offsets."""

    def text(start, end):
        pairs = {"$BEGINDATA": f"{start:08d}", "$ENDDATA": f"{end:08d}", **keywords}
        fields = (str(f).replace(delimiter, delimiter * 2) for pair in pairs.items() for f in pair)
        return (delimiter + delimiter.join(fields) + delimiter).encode()

    start = 58 + len(text(0, 0))
    span = np.array([start, start + len(data) - 1])
    in_header = span + header_span if header_span is not None else span
    offsets = "".join(f"{n:8d}" for n in (58, start - 1, *in_header, 0, 0))
    in_text = span + text_span if text_span is not None else span
    return f"FCS{version}    {offsets}".encode() + text(*in_text) + data


def fcs_keywords(names, events, kind="F", bits=32, order="1,2,3,4", top=262144, **extra):
    keywords = {"$PAR": len(names), "$TOT": events, "$DATATYPE": kind, "$BYTEORD": order}
    for number, name in enumerate(names, 1):
        keywords |= {f"$P{number}N": name, f"$P{number}B": bits, f"$P{number}R": top}
    return keywords | {f"${key}": value for key, value in extra.items()}


def also_elsewhere(process, sign, work, sample):
    """Work that `process` holds up until another has begun it. It is here for workers to import."""
    if os.getpid() != process:
        sign.touch()
    while not sign.exists():
        time.sleep(0.02)
    return work(sample)


def dying_elsewhere(process, sign, sample):
    """Work that kills any other process that does it."""
    return also_elsewhere(process, sign, lambda _: os.getpid() == process or os._exit(1), sample)


def kept(gating):
    """How many samples a job says that its run had already."""
    found = re.search(r"Kept ([\d,]+) samples? that", " ".join(gating.notes))
    return int(found[1]) if found else 0


def stored(run):
    """All that a run shows, to compare two runs or two moments."""
    gating, table = gw.load_run(run), Path(run) / "populations.csv"
    shown = gating.samples, list(gating.strategy), gating.failures, gating.provenance
    return (*shown, gating.cohort.sheet, table.read_bytes() if table.exists() else None)


def write_tube(path, share, *, time=None, events=2000, seed=0, **keywords):
    """A simulated FCS file in which `share` of the events are bright on x. All have one `$FIL`."""
    rng = np.random.default_rng([seed, round(1000 * share)])
    values = rng.normal(300, 40, (events, 2))
    values[: round(share * events), 0] += 5000
    own = {"FIL": "Tube_001.fcs", **({"DATE": "03-FEB-2026", "BTIM": time} if time else {})}
    text = fcs_keywords(["x", "y"], events, **own | keywords)
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(fcs_bytes(text, rng.permutation(values).astype("<f4").tobytes()))
    return Path(path)


def above(threshold, axis=XY[0]):
    return gw.Gate(gw.Rectangle((threshold,), (np.inf,)), (axis,))


def as_flowjo_saves(path):
    """Take from an exported workspace what only ours have: the samples' fingerprints."""
    text = re.sub(r'<Keyword name="GATEWRIGHT[^>]*>', "", Path(path).read_text())
    Path(path).write_text(text)


def edit_gate(run, sample, population, by=0.05):
    """Move a rectangle or polygon along x, as the review app does."""

    def move(dimensions, shape):
        corners = shape.outline([-np.inf] * 2, [np.inf] * 2) + np.array([by, 0])
        return shape_from_vertices(shape, corners)

    def edit(study):
        axes = study.gating.gate(sample, population).axes
        gating, action = edits.reshape(study.gating, sample, population, move, axes)
        return study.with_gates_of(gating), action

    Run(run).edit(edit)
    return gw.load_run(run).gate(sample, population)
