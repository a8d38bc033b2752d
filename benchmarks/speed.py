"""Reading, gating and training, as ratios to FlowKit and to each other. Events are simulated."""

import copy
import subprocess
import sys
import tempfile
import warnings
from dataclasses import replace
from functools import partial
from pathlib import Path

import flowkit
import numpy as np
from lxml import etree

import gatewright as gw
from benchmarks.cohorts import DATA
from benchmarks.timing import seconds
from gatewright.formats.fcs_writer import write_sample

CHANNELS = 40


def wide_cohort(folder: Path, samples: int, events: int) -> gw.Gating:
    """Simulated samples, with channels of noise added to make a modern panel."""
    truth = gw.simulate_cohort("flow", samples=samples, events=events)
    noise = np.random.default_rng(0).normal(500, 200, events)
    for name, sample in truth.cohort.items():
        extra = {gw.Channel(f"V{n}-A"): noise for n in range(CHANNELS - len(sample.channels))}
        write_sample(folder / f"{name}.fcs", sample, extra=extra)
    return replace(truth, cohort=gw.read_cohort(folder))


def in_flowkit(workspace: Path, file: Path) -> None:
    sample = flowkit.Sample(str(file))
    flowkit.Workspace(str(workspace), [sample]).analyze_samples(sample_id=sample.id, use_mp=False)


def command(*arguments: object) -> None:
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)


def gating(folder: Path, events: int) -> None:
    truth = wide_cohort(folder, 10, events)
    workspace, cohort = folder / "gates.wsp", truth.cohort
    gw.export(truth, "wsp", workspace)
    train = partial(gw.train, cohort.select(list(cohort)[:3]), gates=workspace)
    model = train()
    model.save(folder / "model")
    peer = seconds(partial(in_flowkit, workspace, folder / "flow01.fcs"), 1)
    jobs = {
        "apply": partial(gw.apply, workspace, cohort),
        "predict": partial(model.predict, cohort),
        "predict command": partial(
            command, "-m", "gatewright", "predict", folder / "model", folder, "-o", folder / "run"
        ),
    }
    print(f"{events:,} events x {CHANNELS} channels, 7 gates. FlowKit: {peer:.3f} s a sample")
    times = {name: seconds(job, 2) / len(cohort) for name, job in jobs.items()}
    for name, each in times.items():
        print(f"  {name}: {each:.3f} s a sample, {peer / each:.1f}x FlowKit's speed")
    print(f"  training on 3 takes as long as predicting {seconds(train, 2) / times['predict']:.1f}")


def opening(folder: Path) -> None:
    """Gates are read when a sample asks for them, so opening and reading all are both timed."""
    gw.export(wide_cohort(folder, 200, 200), "wsp", folder / "simulated.wsp")
    atlas = etree.parse(DATA / "cohorts/atlas/workspace.wsp")
    listed = atlas.find("SampleList")
    for number in range(len(listed), 200):
        listed.append(copy.deepcopy(listed[number % 9]))
        listed[-1].find("SampleNode").set("name", f"copy{number}")
        for element in listed[-1].iter("DataSet", "SampleNode"):
            element.set("sampleID", str(1000 + number))
    atlas.write(folder / "atlas.wsp")
    for path in (folder / "atlas.wsp", folder / "simulated.wsp"):
        peer = seconds(partial(flowkit.Workspace, str(path)), 1)
        opened = seconds(partial(gw.read_gates, path))
        whole = seconds(lambda path=path: [each.tree for each in gw.read_gates(path).listed])
        print(
            f"{path.name}, 200 samples: opens in {opened:.2f} s, {peer / opened:.1f}x FlowKit's "
            f"speed; {peer / whole:.1f}x with every gate read"
        )


def main() -> None:
    warnings.filterwarnings("ignore", "WSP references")
    for job in (partial(gating, events=20_000), partial(gating, events=1_000_000), opening):
        with tempfile.TemporaryDirectory() as folder:
            job(Path(folder))
    ours, numpy = (
        seconds(partial(command, *a))
        for a in (["-m", "gatewright", "--help"], ["-c", "import numpy"])
    )
    print(f"--help: {ours:.2f} s, {ours / numpy:.1f}x importing NumPy")


if __name__ == "__main__":
    main()
