"""Blood mononuclear cells on a flow cytometer, with the seven gates of UNITO's flow tree.

The paper names the populations; the markers and levels here are usual ones for such a panel.
"""

import numpy as np

from gatewright.data.arrays import Floats
from gatewright.data.axis import Axis
from gatewright.data.compensation import Spillover
from gatewright.data.sample import Channel
from gatewright.data.transforms import Linear, Logicle
from gatewright.gates.gate import Gate
from gatewright.gates.shapes import Rectangle
from gatewright.simulate.design import (
    Assay,
    Random,
    SimulatedSample,
    draw_types,
    heavy_tailed_noise,
    jittered_polygon,
    own_moves,
)

# The top of an 18-bit instrument's range.
_TOP = 262_144
_DETECTORS = {
    "CD3": "FITC-A",
    "CD4": "PE-A",
    "CD8": "PE-Cy7-A",
    "CD45RA": "APC-A",
    "CCR7": "BV421-A",
}
# The spillover from each dye (row) into each detector (column).
_SPILLOVER = np.array(
    [
        [1, 0.18, 0.01, 0, 0.005],
        [0.015, 1, 0.04, 0.005, 0.005],
        [0.003, 0.03, 1, 0.02, 0],
        [0, 0.002, 0.05, 1, 0],
        [0.01, 0.004, 0, 0, 1],
    ]
)
# For each type of event: its share, the log-normal sigma of that among donors, its forward and side
# scatter, and its brightness for each marker of `_DETECTORS`.
_EVENT_TYPES = {
    "debris": (0.28, 0.5, (17_000, 7_000), (60, 40, 40, 80, 40)),
    "monocyte": (0.11, 0.4, (128_000, 72_000), (200, 2200, 100, 700, 150)),
    "granulocyte": (0.03, 0.9, (100_000, 150_000), (250, 150, 120, 300, 150)),
    "B": (0.06, 0.45, (72_000, 21_000), (30, 20, 20, 22_000, 2200)),
    "NK": (0.07, 0.5, (80_000, 27_000), (40, 20, 700, 14_000, 40)),
    "CD4 naive": (0.13, 0.45, (74_000, 21_000), (9000, 13_000, 20, 12_000, 3000)),
    "CD4 central memory": (0.1, 0.3, (76_000, 23_000), (8000, 13_500, 20, 600, 2300)),
    "CD4 effector memory": (0.06, 0.4, (77_000, 24_000), (7000, 12_500, 20, 300, 170)),
    "CD8 naive": (0.04, 0.8, (74_000, 22_000), (8000, 20, 24_000, 16_000, 2800)),
    "CD8 memory": (0.05, 0.4, (78_000, 25_000), (6500, 20, 16_000, 700, 260)),
    "CD8 effector": (0.04, 0.7, (79_000, 27_000), (6000, 20, 13_000, 11_000, 170)),
    "double negative T": (0.015, 0.6, (78_000, 25_000), (9000, 20, 350, 4000, 150)),
}
_AXES = {name: Axis(name, transform=Linear(0, _TOP)) for name in ("FSC-A", "FSC-H", "SSC-A")}
_AXES |= {m: Axis(name, m, Logicle(width=0.8), "file") for m, name in _DETECTORS.items()}


def _acquire(rng: Random, events: int, wander: float) -> SimulatedSample:
    forward, side = rng.lognormal(0, [0.09, 0.13])
    height = 0.82 * rng.lognormal(0, 0.07)
    stains = rng.lognormal(0, 0.3) * rng.lognormal(0, 0.45, len(_DETECTORS))
    spill = np.where(_SPILLOVER < 1, _SPILLOVER * rng.lognormal(0, 0.15, _SPILLOVER.shape), 1)

    types = draw_types(
        rng, events, [(share, spread) for share, spread, _, _ in _EVENT_TYPES.values()]
    )
    is_debris = types == 0
    size = heavy_tailed_noise(rng, events)[:, None] * [0.1, 0.11] + heavy_tailed_noise(
        rng, (events, 2)
    ) * [
        0.03,
        0.14,
    ]
    # The lymphocytes' scatter moves as one, and varies less than staining does.
    sizes = own_moves(rng, wander / 3, (4, 2))
    centres = np.array([row[2] for row in _EVENT_TYPES.values()])
    scatter = (centres * sizes[np.minimum(range(len(centres)), 3)])[types] * [forward, side]
    scatter *= np.exp(size * np.where(is_debris, 4.2, 1)[:, None])
    levels = np.array([row[3] for row in _EVENT_TYPES.values()]) * stains
    levels *= rng.lognormal(0, 0.08, levels.shape)
    # The CD4 and the CD8 T cells each move as one, and their gates go with them.
    cd4_cells, cd8_cells = own_moves(rng, wander, (2, len(stains)))
    for row, name in zip(levels, _EVENT_TYPES, strict=True):
        row *= {"CD4": cd4_cells, "CD8": cd8_cells}.get(name[:3], 1)
    spreads = np.array([0.42, 0.25, 0.42, 0.65, 0.5])
    light = levels[types] * np.exp(spreads * heavy_tailed_noise(rng, (events, len(stains))))
    peak = scatter[:, 0] * height * np.exp(0.028 * heavy_tailed_noise(rng, events))

    doublets = np.flatnonzero(rng.random(events) < 0.06 * rng.lognormal(0, 0.5))
    partners = rng.integers(events, size=len(doublets))
    peak[doublets] = np.maximum(peak[doublets], peak[partners]) * rng.uniform(
        1, 1.15, len(doublets)
    )
    scatter[doublets] += scatter[partners]
    light[doublets] += light[partners]

    detected = light @ spill
    # Photon noise grows with the light that spills in, which compensation then spreads.
    detected += rng.normal(size=detected.shape) * np.sqrt(55**2 + 9 * detected)
    values = np.minimum(np.column_stack([scatter[:, 0], peak, scatter[:, 1], detected]), _TOP - 1)
    detectors = tuple(_DETECTORS.values())
    return SimulatedSample(
        np.column_stack([np.sort(rng.uniform(0, 120, events)), values]),
        _gates(
            rng,
            forward * sizes[3, 0],
            side * sizes[3, 1],
            height,
            stains * cd4_cells,
            stains * cd8_cells,
        ),
        Spillover(detectors, detectors, tuple(map(tuple, spill.round(6).tolist()))),
    )


def _gates(
    rng: Random, forward: float, side: float, height: float, on_cd4: Floats, on_cd8: Floats
) -> dict[str, Gate]:
    """Place the gates to suit this sample's scatter, and its staining of CD4 and CD8 T cells."""
    cd3, cd4, cd8 = min(on_cd4[0], on_cd8[0]), on_cd4[1], on_cd8[2]

    def polygon(x: str, y: str, *vertices: tuple[float, float], jitter: float) -> Gate:
        return jittered_polygon(rng, (_AXES[x], _AXES[y]), vertices, jitter)

    def box(x: str, y: str, low: tuple[float, float], high: tuple[float, float]) -> Gate:
        corners = polygon(x, y, low, high, high, jitter=0.004)
        start, end, _ = corners.geometry.outline(0, 1).tolist()
        return Gate(Rectangle(tuple(start), tuple(end)), corners.axes)

    outline = [(52, 9), (80, 9), (104, 20), (108, 36), (92, 46), (66, 41), (50, 24)]
    return {
        "Lymphocytes": polygon(
            "FSC-A", "SSC-A",
            *((1e3 * x * forward, 1e3 * y * side) for x, y in outline), jitter=0.003,
        ),
        "Single cells": polygon(
            "FSC-A", "FSC-H",
            (30e3, 25e3 * height), (150e3, 135e3 * height), (150e3, 172e3 * height),
            (30e3, 38e3 * height), jitter=0.002,
        ),
        "CD3": box("CD3", "SSC-A", (1700 * cd3, 0), (60_000 * cd3, 70_000 * side)),
        "CD4": box("CD4", "CD8", (4200 * cd4, -900), (60_000 * cd4, 500 + 900 * cd8)),
        "CD4 naive": box("CD45RA", "CCR7", (3100 * on_cd4[3], 850 * on_cd4[4]), (2e5, 6e4)),
        "CD8": box("CD4", "CD8", (-900, 3600 * cd8 + 300), (500 + 900 * cd4, 140_000 * cd8)),
        "CD8 naive": box("CD45RA", "CCR7", (3600 * on_cd8[3], 900 * on_cd8[4]), (2e5, 6e4)),
    }  # fmt: skip


FLOW = Assay(
    (
        Channel("Time"),
        *(Channel(name, scale=Linear(0, _TOP)) for name in ("FSC-A", "FSC-H", "SSC-A")),
        *(
            Channel(detector, marker, scale=_AXES[marker].transform)
            for marker, detector in _DETECTORS.items()
        ),
    ),
    {
        "Lymphocytes": "",
        "Single cells": "Lymphocytes",
        "CD3": "Single cells",
        "CD4": "CD3",
        "CD4 naive": "CD4",
        "CD8": "CD3",
        "CD8 naive": "CD8",
    },
    _acquire,
)
