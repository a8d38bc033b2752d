"""Whole blood on a mass cytometer, with the nine gates of the UNITO paper's mass tree.

The paper names the populations; the markers and levels here are usual ones for such a panel.
"""

import numpy as np

from gatewright.data.arrays import Floats
from gatewright.data.axis import Axis
from gatewright.data.sample import Channel
from gatewright.data.transforms import Arcsinh, Linear
from gatewright.gates.gate import Gate
from gatewright.simulate.design import (
    Assay,
    Random,
    SimulatedSample,
    draw_types,
    heavy_tailed_noise,
    jittered_polygon,
    own_moves,
)

_METALS = {
    "DNA1": "Ir191Di",
    "DNA2": "Ir193Di",
    "CD45": "Y89Di",
    "CD66b": "Yb172Di",
    "CD16": "Nd148Di",
    "CD294": "Er166Di",
    "CD3": "Er170Di",
    "CD19": "Nd144Di",
}
_ANTIBODIES = tuple(_METALS)[2:]
# Share of cells, its spread among donors, and mean ion counts of the antibodies above.
_CELL_TYPES = {
    "neutrophil": (0.54, 0.3, (45, 210, 520, 1.0, 0.7, 0.6)),
    "immature neutrophil": (0.015, 0.8, (35, 260, 70, 2.0, 0.7, 0.6)),
    "eosinophil": (0.011, 1.0, (95, 290, 22, 16, 1.2, 1.0)),
    "basophil": (0.005, 0.5, (130, 1.5, 2, 45, 0.5, 0.5)),
    "T": (0.25, 0.35, (520, 0.9, 0.8, 0.6, 240, 0.5)),
    "B": (0.04, 0.5, (400, 0.9, 0.8, 0.4, 0.6, 140)),
    "NK": (0.05, 0.5, (380, 0.9, 160, 0.4, 0.8, 0.4)),
    "monocyte": (0.07, 0.35, (300, 4.5, 8, 1.5, 1.6, 1.4)),
}
_GRANULOCYTES = ("neutrophil", "immature neutrophil", "eosinophil")
# The median ion count of DNA1 in a single cell.
_DNA_COUNTS = 800
_SCALE = Arcsinh.with_cofactor(5)
_AXES = {marker: Axis(metal, marker, _SCALE) for marker, metal in _METALS.items()}
_AXES["length"] = Axis("Event_length", transform=Linear(0, 12))


def _acquire(rng: Random, events: int, wander: float) -> SimulatedSample:
    # Intercalator uptake drifts most, from run to run and from donor to donor.
    uptake = _DNA_COUNTS * rng.lognormal(0, 0.38)
    stains = rng.lognormal(0, 0.5) * rng.lognormal(0, 0.55, len(_ANTIBODIES))
    background = rng.lognormal(0, 0.6)
    usual_length = 21 * rng.lognormal(0, 0.24)
    cell_spread = rng.uniform(0.09, 0.13)

    types = draw_types(rng, events, [(share, spread) for share, spread, _ in _CELL_TYPES.values()])
    levels = np.array([counts for _, _, counts in _CELL_TYPES.values()], dtype=float)
    levels *= np.where(levels > 5, stains * rng.lognormal(0, 0.08, levels.shape), background)
    # The granulocytes move as one and the other cells as another, and their gates go with them.
    moves = own_moves(rng, wander, (2, len(stains)))
    levels *= np.where(
        levels > 5, moves[[int(name not in _GRANULOCYTES) for name in _CELL_TYPES]], 1
    )
    size = np.exp(cell_spread * heavy_tailed_noise(rng, events))
    signal = (
        levels[types] * size[:, None] * np.exp(0.4 * heavy_tailed_noise(rng, (events, len(stains))))
    )
    dna = uptake * size
    length = usual_length * np.exp(0.12 * heavy_tailed_noise(rng, events)) * size**0.3

    fate = draw_types(rng, events, [(0.85, 0), (0.2, 0.6), (0.2, 0.5)])
    debris, doublets = np.flatnonzero(fate == 1), np.flatnonzero(fate == 2)
    partners = rng.integers(events, size=len(doublets))
    signal[doublets] += signal[partners]
    dna[doublets] += dna[partners]
    length[doublets] += length[partners] * rng.uniform(0, 1, len(doublets))
    fragment = rng.beta(1.0, 1.8, len(debris))
    signal[debris] *= fragment[:, None]
    dna[debris] *= fragment
    length[debris] *= 0.55 + 0.45 * fragment

    isotopes = dna[:, None] * [1, 1.7] * rng.lognormal(0, 0.025, (events, 2))
    counts = rng.poisson(np.hstack([isotopes, signal]))
    # The instrument spreads each count over the unit below it, and zeros stay a pile.
    values = np.maximum(counts - rng.random(counts.shape), 0)
    columns = [np.sort(rng.uniform(0, 900, events)), np.clip(np.rint(length), 10, 75), values]
    gates = _gates(rng, uptake, cell_spread, usual_length, stains * moves, background)
    return SimulatedSample(np.column_stack(columns), gates)


def _gates(
    rng: Random, dna: float, spread: float, length: float, stains: Floats, background: float
) -> dict[str, Gate]:
    """Place the gates to suit this sample's DNA uptake, event length and staining.

    `stains` has a row for the granulocytes, and one for the other cells.
    """
    cd45, cd66b, cd16, cd294, _, _ = stains[0]
    other_cd45, _, _, _, cd3, cd19 = stains[1]

    def gate(x: str, y: str, *vertices: tuple[float, float], jitter: float = 0.04) -> Gate:
        return jittered_polygon(rng, (_AXES[x], _AXES[y]), vertices, jitter)

    def between(dim: float, bright: float) -> float:
        return float(np.sqrt((dim + 3) * bright) * rng.lognormal(0, 0.06))

    low, high = dna * np.exp(-4.4 * spread), dna * np.exp(3.9 * spread)
    least, most = dna * np.exp(-3.8 * spread), dna * np.exp(3.5 * spread)
    granular = between(4.5 * background, 170 * cd66b)
    mature, eosin = between(40 * cd16, 220 * cd16), between(background, 14 * cd294)
    t_cell, b_cell = between(background, 130 * cd3), between(background, 90 * cd19)
    apart = 1.18  # Neighbours are drawn a little apart, so that jitter cannot make them overlap.
    return {
        "Single cells 1": gate(
            "DNA1", "length",
            (low, 7), (high, 7), (high * 1.06, length * 1.2), (high, length * 1.62),
            (dna * 0.8, length * 1.62), (low, length * 1.3), jitter=0.02,
        ),
        "Single cells 2": gate(
            "DNA1", "DNA2",
            (least * 0.84, least * 2.0), (least * 1.16, least * 1.45),
            (most * 1.14, most * 1.47), (most * 0.86, most * 1.97), jitter=0.012,
        ),
        "Granulocytes": gate(
            "CD45", "CD66b",
            (4 * cd45, granular * apart), (150 * cd45, granular * apart), (330 * cd45, 130 * cd66b),
            (380 * cd45, 1500 * cd66b), (4 * cd45, 1500 * cd66b),
        ),
        "Mononuclear cells": gate(
            "CD45", "CD66b",
            (55 * other_cd45, -2), (2900 * other_cd45, -2), (2900 * other_cd45, granular / apart),
            (130 * other_cd45, granular / apart), (55 * other_cd45, granular / 3),
        ),
        "Neutrophils": gate(
            "CD16", "CD294",
            (mature * apart, -2), (3500 * cd16, -2), (3500 * cd16, eosin * 1.5),
            (mature * apart, eosin),
        ),
        "Eosinophils": gate(
            "CD16", "CD294",
            (-2, eosin), (mature / 2, eosin), (mature / 1.3, eosin * 1.6),
            (mature / 1.3, 190 * cd294), (-2, 190 * cd294),
        ),
        "T cells": gate(
            "CD3", "CD19",
            (t_cell * apart, -2), (1800 * cd3, -2), (1800 * cd3, b_cell / apart),
            (t_cell * apart, b_cell / 1.6),
        ),
        "B cells": gate(
            "CD3", "CD19",
            (-2, b_cell * apart), (t_cell / 1.6, b_cell * apart), (t_cell / apart, 1100 * cd19),
            (-2, 1100 * cd19),
        ),
        "Non-T non-B cells": gate(
            "CD3", "CD19",
            (-2, -2), (t_cell / apart, -2), (t_cell / 1.4, b_cell / 1.4), (-2, b_cell / apart),
        ),
    }  # fmt: skip


MASS = Assay(
    (
        Channel("Time"),
        Channel("Event_length"),
        *(Channel(m, name, scale=_SCALE) for name, m in _METALS.items()),
    ),
    {
        "Single cells 1": "",
        "Single cells 2": "Single cells 1",
        "Granulocytes": "Single cells 2",
        "Mononuclear cells": "Single cells 2",
        "Neutrophils": "Granulocytes",
        "Eosinophils": "Granulocytes",
        "T cells": "Mononuclear cells",
        "B cells": "Mononuclear cells",
        "Non-T non-B cells": "Mononuclear cells",
    },
    _acquire,
)
