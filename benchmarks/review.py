"""The review app in Chromium, on simulated samples: 300 large ones, and 10 small."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

import psutil
from playwright.sync_api import Page, sync_playwright

from benchmarks.jobs import prepare
from benchmarks.study import write_study
from benchmarks.timing import allocated, numpy_read, seconds

_PICTURES_SHOWN = """() => {
    const wanted = [...document.querySelectorAll(".tile image")];
    const loaded = ({ href }) => performance.getEntriesByName(new URL(href.baseVal, location))[0];
    return wanted.length && wanted.every(loaded) && wanted.length;
}"""
_COUNTS_FETCHED = """() => performance.getEntriesByType("resource")
    .filter((entry) => entry.name.includes("api/sample")).length"""
_LAST_EDIT = """() => performance.getEntriesByType("resource")
    .filter((entry) => entry.name.includes("reshape")).at(-1).duration"""


def review_times(run: Path, *, learn: bool = True) -> str:
    """What a user waits for. The run is changed."""
    if not (chromium := os.environ.get("GATEWRIGHT_CHROMIUM") or shutil.which("chromium")):
        return "not timed, since there is no Chromium"
    command = [sys.executable, "-m", "gatewright", "review", run, "--no-browser"]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page(
            viewport={"width": 1920, "height": 1080}
        )
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            try:
                address = re.search(r"http://\S+", server.stdout.readline())[0]
                facts = [f"starts in {time.perf_counter() - start:.1f} s", *_times(page, address)]
                if learn:
                    facts.append(_learning_time(page))
                facts.append(f"{allocated(psutil.Process(server.pid)) / 1e6:.0f} MB")
            finally:
                server.terminate()
    return "; ".join(facts)


def _times(page: Page, address: str) -> list[str]:
    start = time.perf_counter()
    page.goto(address)
    page.locator(".map .cell").first.wait_for()
    if page.locator(".worst").count():
        page.wait_for_function(_PICTURES_SHOWN)
    facts = [f"the overview in {time.perf_counter() - start:.2f} s", _queue_time(page)]

    page.goto("about:blank")
    start = time.perf_counter()
    page.goto(f"{address}#page=grid&population=Lymphocytes/Single cells/CD3/CD4/CD4 naive")
    tiles = page.wait_for_function(_PICTURES_SHOWN).json_value()
    facts.append(f"a grid's first {tiles} plots in {time.perf_counter() - start:.2f} s")

    # The top gate is the worst case, since every other one is counted again.
    page.goto(f"{address}#page=edit&population=Lymphocytes&sample=s0003")
    page.locator(".handle").first.wait_for()
    answers, waits = [], []
    for _ in range(9):
        page.wait_for_timeout(700)
        page.evaluate("performance.clearResourceTimings()")
        start = time.perf_counter()
        page.keyboard.press("Shift+ArrowRight")
        page.wait_for_function(_COUNTS_FETCHED)
        waits.append(time.perf_counter() - start)
        answers.append(page.evaluate(_LAST_EDIT))
    facts.append(
        f"an edit is counted and saved in {median(answers):.0f} ms "
        f"(the first in {answers[0]:.0f}), and its counts are back in {1000 * median(waits):.0f}"
    )
    return facts


def _queue_time(page: Page) -> str:
    """From pressing A until the next plot is drawn, for as long as the queue lasts."""
    waits = []
    for key in "s" + "a" * 5:
        start, before = time.perf_counter(), page.url
        page.keyboard.press(key)
        page.wait_for_function("before => location.href != before", arg=before)
        if "page=edit" not in page.url:
            break
        page.locator(".workbench .plot[aria-busy=false]").wait_for()
        waits.append(time.perf_counter() - start)
    return f"a step of the queue in {1000 * median(waits):.0f} ms"


def _learning_time(page: Page) -> str:
    start = time.perf_counter()
    page.get_by_role("button", name="Learn from my corrections").click()
    page.get_by_text("Learned from").wait_for(timeout=0)
    return f"learning and gating again in {time.perf_counter() - start:.1f} s"


def main() -> None:
    for samples, events in ((300, 1_000_000), (10, 5000)):
        with tempfile.TemporaryDirectory() as temporary:
            study = Path(temporary)
            write_study(study, samples, events)
            prepare(study)
            read = seconds(partial(numpy_read, study / "fcs/s0000.fcs"))
            print(f"{samples:,} samples of {events:,} events. NumPy reads one in {read:.3f} s")
            print(review_times(study / "run"))


if __name__ == "__main__":
    main()
