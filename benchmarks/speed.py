"""Reading and gating, as ratios to FlowKit and to NumPy. Events are simulated."""

import copy
import shutil
import subprocess
import sys
import tempfile
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path

import flowkit
from lxml import etree

import gatewright as gw
from benchmarks.cohorts import DATA
from benchmarks.study import write_study
from benchmarks.timing import numpy_read, seconds
from gatewright.gates.provenance import Provenance


def in_flowkit(workspace: Path, file: Path) -> None:
    sample = flowkit.Sample(str(file))
    flowkit.Workspace(str(workspace), [sample]).analyze_samples(sample_id=sample.id, use_mp=False)


def command(*arguments: object) -> None:
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)


def gating(folder: Path, events: int, gates: int, samples: int) -> None:
    write_study(folder, samples, events, gates=gates)
    workspace, files = folder / "gates.wsp", sorted(folder.glob("fcs/*"))
    gw.train(files[:3], gates=workspace).save(folder / "model")
    # FlowKit gets a workspace of just the one sample, so that it is not slowed by the others.
    gw.export(
        replace(gw.apply(workspace, files[0]), provenance=Provenance()), "wsp", folder / "one.wsp"
    )
    peers = {
        "FlowKit applying gates": seconds(partial(in_flowkit, folder / "one.wsp", files[0]), 1),
        "flowkit.Sample": seconds(partial(flowkit.Sample, str(files[0])), 2),
        "NumPy reading": seconds(partial(numpy_read, files[0])),
    }

    def run_command(*arguments: object) -> None:
        shutil.rmtree(folder / "run", ignore_errors=True)
        command("-m", "gatewright", *arguments, folder / "fcs", "-o", folder / "run")

    jobs = {
        "apply": partial(gw.apply, workspace, files),
        "apply command": partial(run_command, "apply", workspace),
        "predict": partial(gw.load_model(folder / "model").predict, files),
        "predict command": partial(run_command, "predict", folder / "model"),
    }
    print(f"{samples} samples of {events:,} events x 40 channels, {gates} gates. A sample takes:")
    print("  " + ", ".join(f"{name} {each:.3f} s" for name, each in peers.items()))
    for name, job in jobs.items():
        each = seconds(job, 2) / samples
        ratios = ", ".join(f"{peer / each:.2f}x" for peer in peers.values())
        print(f"  {name}: {each:.3f} s, at {ratios} their speed", flush=True)


def opening(folder: Path) -> None:
    """Gates are read when a sample asks for them, so opening and reading all are both timed."""
    write_study(folder, 200, 200)
    atlas = etree.parse(DATA / "cohorts/atlas/workspace.wsp")
    listed = atlas.find("SampleList")
    for number in range(len(listed), 200):
        listed.append(copy.deepcopy(listed[number % 9]))
        listed[-1].find("SampleNode").set("name", f"copy{number}")
        for element in listed[-1].iter("DataSet", "SampleNode"):
            element.set("sampleID", str(1000 + number))
    atlas.write(folder / "atlas.wsp")
    for path in (folder / "atlas.wsp", folder / "gates.wsp"):
        peer = seconds(partial(flowkit.Workspace, str(path)), 1)
        opened = seconds(partial(gw.read_gates, path))
        whole = seconds(lambda path=path: [each.tree for each in gw.read_gates(path).listed])
        print(
            f"{path.name}, 200 samples: opens in {opened:.2f} s, {peer / opened:.1f}x FlowKit's "
            f"speed; {peer / whole:.1f}x with every gate read"
        )


def main() -> None:
    warnings.filterwarnings("ignore", "WSP references")
    sizes = [(1_000_000, 12, 30), (1_000_000, 60, 10), (20_000, 12, 300)]
    gatings = [partial(gating, events=e, gates=g, samples=s) for e, g, s in sizes]
    for job in (*gatings, *[opening] * DATA.is_dir()):
        with tempfile.TemporaryDirectory() as folder:
            job(Path(folder))
    ours, numpy = (
        seconds(partial(command, *a))
        for a in (["-m", "gatewright", "--help"], ["-c", "import numpy"])
    )
    print(f"--help: {ours:.2f} s, {ours / numpy:.1f}x importing NumPy")


if __name__ == "__main__":
    main()
