"""The report on paper. It is here for the browser."""

from dataclasses import replace

import numpy as np
import pandas as pd
from builders import above, template_of

import gatewright as gw

# CSS pixels across an A4 page, within its margins.
A4_WIDTH = 703


def test_a_wide_report_prints_every_plot_and_column_within_a4(browser, tmp_path):
    gates = {f"CD45RA+CCR7+CD27+CD28+_memory_{n}": above(n / 20) for n in range(20)}
    values = pd.DataFrame(np.random.default_rng(0).normal(size=(1500, 2)), columns=["x", "y"])
    names = [f"2026-03-04_TRIAL_SPECIMEN_00{n}_Tube_00{n}_Unmixed_export" for n in range(3)]
    gating = gw.apply(template_of(gates), dict.fromkeys(names, values))
    sheet = {name: {"arm": f"Placebo + chemotherapy {n % 2}"} for n, name in enumerate(names)}
    gw.report(replace(gating, cohort=gating.cohort.with_sheet(sheet)), tmp_path / "a.html")
    with browser.new_page(viewport={"width": A4_WIDTH, "height": 900}) as page:
        page.goto((tmp_path / "a.html").as_uri())
        shown = "[...document.querySelectorAll('.plots')].filter(p => p.checkVisibility()).length"
        assert page.evaluate(shown) == 1
        page.emulate_media(media="print")
        assert page.evaluate(shown) == 3
        assert page.evaluate("document.documentElement.scrollWidth") == A4_WIDTH
        assert page.locator("#frequencies th", has_text="memory").count() == 20
