"""Our own files, damaged at random. The outcome is an answer or an InputError, and nothing else."""

import contextlib
import os
import random
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from builders import XY, blobs, fcs_bytes, fcs_keywords, template_of

import gatewright as gw
from gatewright.formats.spillover import read_spillover

ROUNDS = int(os.environ.get("GATEWRIGHT_FUZZ_ROUNDS", "120"))
ODD_VALUES = [
    b"",
    b"0",
    b"-1",
    b"1e308",
    b"1e-320",
    b"nan",
    b"inf",
    b"9" * 30,
    b"x",
    b"\xff",
    b"3",
    b"/",
]
MATRIX = gw.Spillover(("x", "y"), ("x", "y"), ((1, 0.1), (0.2, 1)))
CURVED = (gw.Axis("x", "", gw.Biex(), MATRIX), gw.Axis("y", "", gw.Logicle(), MATRIX))
GATES = {
    "a": gw.Gate(gw.Rectangle((0.1, 0.1), (0.9, np.inf)), CURVED),
    "a/b": gw.Gate(gw.Polygon(((0, 0), (1, 0), (0.5, 1))), CURVED),
    "c": gw.Gate(gw.Ellipse((0.2, 0.2), ((1, 0), (0, 1))), CURVED),
    "d": gw.Gate(gw.Boolean("and", ("a", "c"))),
}
FRAME = blobs(0, [(0, 0)], 30)


def damaged(content, rng):
    for _ in range(rng.choice([1, 1, 2, 4])):
        tokens = list(re.finditer(rb'(?<=")[^"<>=]*(?=")|[\w.$-]+', content))
        lines, at = content.splitlines(keepends=True), rng.randrange(len(content) + 1)
        kind = rng.random()
        if kind < 0.7 and tokens:
            token = rng.choice(tokens)
            new = rng.choice([*ODD_VALUES, rng.choice(tokens)[0]])
            content = content[: token.start()] + new + content[token.end() :]
        elif kind < 0.85 and lines:
            line = rng.randrange(len(lines))
            content = b"".join(
                lines[:line] + [lines[line]] * rng.choice([0, 2]) + lines[line + 1 :]
            )
        else:
            content = content[:at] + rng.choice([b"", rng.randbytes(1) + content[at + 1 :]])
    return content


def survivors(content, path, use):
    """How many of the damaged files were still usable."""
    rng, used = random.Random(0), 0
    for _ in range(ROUNDS):
        path.unlink(missing_ok=True)
        path.write_bytes(damaged(content, rng))
        with contextlib.suppress(gw.InputError):
            use(path)
            used += 1
    return used


@pytest.mark.parametrize("kind", ["F", "I"])
def test_fcs(tmp_path, kind):
    extra = {"P1E": "4,1", "P2G": 2, "SPILLOVER": "2,x,y,1,0,0,1", "TIMESTEP": 1, "NEXTDATA": 0}
    content = fcs_bytes(fcs_keywords(["x", "y", "Time"], 4, kind, **extra), bytes(range(48)))
    assert (
        0 < survivors(content, tmp_path / "a.fcs", lambda p: gw.read_sample(p).to_numpy()) < ROUNDS
    )


@pytest.mark.parametrize("to", ["wsp", "gatingml", "cytobank"])
def test_gate_files(tmp_path, to):
    gw.export(gw.apply(template_of(GATES), {"s": FRAME}), to, tmp_path / "whole.xml")
    content = (tmp_path / "whole.xml").read_bytes()
    assert 0 < survivors(content, tmp_path / "a.xml", lambda p: gw.apply(p, {"s": FRAME})) < ROUNDS


@pytest.mark.parametrize(
    ("content", "use"),
    [
        (
            FRAME.round(2).assign(label="a").to_csv().encode(),
            lambda p: gw.read_sample(p).to_numpy(),
        ),
        (b"Parent_Gate,Gate,X_axis,Y_axis\n,a,x,y\na,b,x,\nb,c,y,x\n", gw.read_gates),
        (b",x,y\nx,1,0.1\ny,0.2,1\n", read_spillover),
        (b"name,donor\ns,1\nt,2\n", lambda p: gw.read_cohort({"s": FRAME}, sheet=p)),
    ],
    ids=["events", "tree", "matrix", "sheet"],
)
def test_tables(tmp_path, content, use):
    assert 0 < survivors(content, tmp_path / "a.csv", use) < ROUNDS


def test_runs(tmp_path):
    gw.save_run(
        gw.apply(template_of(GATES | {"e": gw.Gate(gw.Rectangle((0,), (1,)), XY[:1])}), FRAME),
        tmp_path,
    )
    rows = {}
    with closing(sqlite3.connect(tmp_path / "run.sqlite", isolation_level=None)) as database:
        for table in ("samples", "shared", "axes", "matrices"):
            for number, text in database.execute(f"SELECT rowid, json FROM {table}"):
                rows[table, number] = text

        def use(path):
            for (table, number), text in zip(rows, path.read_bytes().split(b"\n"), strict=False):
                row = text.decode(errors="replace"), number
                database.execute(f"UPDATE {table} SET json = ? WHERE rowid = ?", row)
            gw.load_run(tmp_path).frequencies()

        database.execute("PRAGMA synchronous = OFF")
        assert 0 < survivors("\n".join(rows.values()).encode(), tmp_path / "rows", use) < ROUNDS


def test_a_runs_bytes(tmp_path):
    gw.save_run(gw.apply(template_of(GATES), FRAME), tmp_path)
    content, path = (tmp_path / "run.sqlite").read_bytes(), tmp_path / "run.sqlite"
    assert survivors(content, path, lambda p: gw.load_run(p.parent).frequencies()) < ROUNDS


def test_older_runs(tmp_path):
    content = (Path(__file__).parents[1] / "stored/2/run/run.json").read_bytes()
    path = tmp_path / "run.json"
    assert 0 < survivors(content, path, lambda p: gw.load_run(p.parent).frequencies()) < ROUNDS
