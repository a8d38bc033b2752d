"""A small gated study whose every number pandas can work out."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
from builders import XY, template_of

import gatewright as gw

GATES = template_of(
    {
        "a": gw.Gate(gw.Rectangle((0,), (99,)), XY[:1]),
        "a/b": gw.Gate(gw.Rectangle((0,), (99,)), XY[1:]),
        "a/b/c": gw.Gate(gw.Rectangle((1,), (99,)), XY[:1]),
        "none": gw.Gate(gw.Rectangle((90,), (99,)), XY[:1]),
        "none/below": gw.Gate(gw.Rectangle((0,), (99,)), XY[1:]),
    }
)
FRAMES = {
    f"s{n:02d}": pd.DataFrame(
        np.random.default_rng(n).normal((0.3 * (n % 2), 0), 1, (400 + n, 2)), columns=["x", "y"]
    )
    for n in range(12)
}
PERCENT = np.array([100 * (frame["x"] >= 0).mean() for frame in FRAMES.values()])


@cache
def _gated():
    return gw.apply(GATES, FRAMES)


def study(**columns):
    """The gated samples, with a sheet of these columns."""
    rows = pd.DataFrame({"sample": list(FRAMES)} | columns).astype(str)
    sheet = {row["sample"]: row for row in rows.to_dict("records")}
    return replace(_gated(), cohort=_gated().cohort.with_sheet(sheet))
