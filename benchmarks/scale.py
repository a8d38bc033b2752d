"""Every command and its API on simulated studies of each size, with peak memory.

The peer is NumPy reading the same files and converting them to double precision. Each job has a
process of its own, whose memory is counted with its workers', but without the mapped files.
"""

import argparse
import contextlib
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from benchmarks.jobs import ON_FEW, jobs, prepare
from benchmarks.review import review_times
from benchmarks.study import write_study
from benchmarks.timing import numpy_read, seconds, watched

# Samples, events and channels.
SIZES = {
    "small": (4, 10_000, 40),
    "many": (300, 10_000, 40),
    "large": (20, 1_000_000, 40),
    "huge": (4, 10_000_000, 60),
}


def measure(study: Path, tiny: Path, wanted: list[str]) -> None:
    files = sorted(study.glob("fcs/*"))
    reading = seconds(partial(numpy_read, files[0]))
    print(f"NumPy reads a sample in {reading:.4f} s\n")
    print(
        "| job | command, s | peak MB | API, s | API over NumPy's reading |\n|---|---|---|---|---|"
    )
    for name, (arguments, _) in jobs().items():
        if not wanted or name in wanted:
            shutil.rmtree(study / "out", ignore_errors=True)
            took, peak = watched([sys.executable, "-m", "gatewright", *arguments.split()], study)
            shutil.rmtree(study / "out", ignore_errors=True)
            call = [sys.executable, "-m", "benchmarks.scale", "--call", name, study, tiny]
            api = float(subprocess.run(call, check=True, stdout=subprocess.PIPE).stdout)
            ratio = api / reading / (3 if name in ON_FEW else len(files))
            print(
                f"| {name} | {took:.1f} | {peak / 1e6:.0f} | {api:.2f} | {ratio:.1f} |", flush=True
            )
    if not wanted or "review" in wanted:
        print("\nreview:", review_times(study / "run"))


def time_call(name: str, study: Path, tiny: Path) -> float:
    """The API's time, after the same call on a tiny study has loaded what it needs."""
    for folder in (tiny, study):
        with contextlib.chdir(folder):
            shutil.rmtree("out", ignore_errors=True)
            start = time.perf_counter()
            jobs()[name][1]()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", action="append", choices=SIZES, help="by default all")
    parser.add_argument(
        "--job", action="append", choices=[*jobs(), "review"], help="by default all"
    )
    parser.add_argument("--call", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.call:
        print(time_call(options.call[0], *map(Path, options.call[1:])))
        return
    with tempfile.TemporaryDirectory() as temporary:
        tiny = Path(temporary) / "tiny"
        write_study(tiny, 4, 5000)
        prepare(tiny)
        for size in options.size or SIZES:
            samples, events, channels = SIZES[size]
            study = Path(temporary) / size
            write_study(study, samples, events, channels, distinct=1 if size == "huge" else 8)
            prepare(study)
            print(f"\n{samples:,} samples of {events:,} events x {channels} channels, 12 gates")
            measure(study, tiny, options.job or [])
            shutil.rmtree(study)


if __name__ == "__main__":
    main()
