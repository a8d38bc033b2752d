import numpy as np
import pandas as pd
import pytest
from builders import XY, template_of

import gatewright as gw


def dna(seed, intensity, events=30_000):
    """Two isotopes of one stain, with some doublets and debris."""
    rng = np.random.default_rng(seed)
    fates = rng.choice(3, events, p=[0.91, 0.05, 0.04])
    sizes = np.choose(fates, [1, 2, rng.beta(1, 1.8, events)]) * rng.lognormal(0, 0.11, events)
    ions = intensity * sizes[:, None] * [800, 1360] * rng.lognormal(0, 0.025, (events, 2))
    return pd.DataFrame(np.arcsinh(rng.poisson(ions) / 5), columns=["x", "y"])


@pytest.mark.parametrize("intensity", [0.4, 0.6, 0.8, 1.6])
def test_an_ellipse_on_dna_holds_the_same_cells_at_another_intensity(intensity):
    example, new = dna(0, 1), dna(1, intensity)
    points = example.to_numpy()
    centre = np.median(points, axis=0)
    singlets = points[np.abs(points - centre).max(axis=1) < 0.4]
    ellipse = gw.Ellipse(tuple(centre), tuple(map(tuple, 10 * np.cov(singlets.T))))
    model = gw.train(example, gates=template_of({"Cells": gw.Gate(ellipse, XY)}), method="align")
    found = model.predict(new).gate("sample1", "Cells").shape
    held = found.contains(new.to_numpy().T).mean()
    assert held == pytest.approx(ellipse.contains(points.T).mean(), abs=0.03)
