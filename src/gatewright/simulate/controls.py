"""Single-stain controls with a known spillover matrix."""

import os
from pathlib import Path
from typing import Literal

import numpy as np

from gatewright.data.arrays import Floats
from gatewright.data.cohort import Cohort
from gatewright.data.compensation import Spillover
from gatewright.data.errors import InputError
from gatewright.data.sample import ArrayStore, Channel, Sample
from gatewright.data.scales import default_scale
from gatewright.formats.fcs.writer import write_sample
from gatewright.formats.output import Output
from gatewright.formats.samples import read_cohort
from gatewright.simulate.design import Random

Carrier = Literal["beads", "cells"]

# Instrument units: the range of an 18-bit cytometer.
_TOP = 262_144
# Instrument units: the standard deviation of the electronics.
_ELECTRONIC_NOISE = 30
# Variance that a unit of light adds, by the counting of photons.
_PHOTON_NOISE = 6
# Detectors that share a laser.
_DETECTORS_A_LASER = 8
# Share of events, forward and side scatter, their log spread, autofluorescence, share stained.
_PARTICLES = {
    "beads": [(0.95, 60e3, 30e3, 0.04, 80, 0.5), (0.05, 12e3, 5e3, 0.5, 20, 0)],
    "cells": [
        (0.6, 75e3, 22e3, 0.13, 90, 0.3),  # Lymphocytes.
        (0.12, 125e3, 70e3, 0.15, 600, 0.1),  # Monocytes.
        (0.03, 140e3, 130e3, 0.2, 4000, 0.5),  # Macrophages, which can outshine a dye.
        (0.25, 15e3, 7e3, 0.5, 25, 0),  # Debris.
    ],
}
# Log spread of the dye among stained events.
_STAIN_SPREAD = {"beads": 0.15, "cells": 0.5}


def simulate_controls(
    carrier: Carrier = "beads",
    *,
    dyes: int = 6,
    detectors: int | None = None,
    events: int = 5000,
    unstained: bool = True,
    seed: int = 0,
    folder: str | os.PathLike[str] | None = None,
) -> tuple[Cohort, Spillover]:
    """Make single-stain controls whose spillover is known.

    Parameters
    ----------
    carrier
        Beads, or cells of which some are strongly autofluorescent.
    dyes
        The number of stained tubes, called `tube01` and so on.
    detectors
        The number of detectors, called `FL1-A` and so on. By default there is one for each dye.
    events
        Events in each tube.
    unstained
        Whether to add a tube called `unstained`.
    seed
        The same seed gives the same tubes.
    folder
        Where to write the tubes as FCS files. By default they stay in memory.

    Returns
    -------
    Cohort, Spillover
        The tubes, and the true matrix with a row per dye.

    Examples
    --------
    >>> controls, truth = gw.simulate_controls("cells", dyes=2, events=1000)
    >>> list(controls)
    ['tube01', 'tube02', 'unstained']
    """
    detectors = dyes if detectors is None else detectors
    if carrier not in _PARTICLES or not 1 <= dyes <= detectors or events < 1:
        raise InputError("Give 'beads' or 'cells', some events, and at least a detector per dye.")
    rng = np.random.default_rng(seed)
    own = np.linspace(0, detectors - 1, dyes).round().astype(int)
    rows = np.array([_spectrum(rng, peak, detectors) for peak in own])
    tubes = [
        simulate_tube(f"tube{number:02}", [row * rng.uniform(8e3, 4e4)], carrier, events, rng)
        for number, row in enumerate(rows, 1)
    ]
    if unstained:
        tubes.append(simulate_tube("unstained", [np.zeros(detectors)], carrier, events, rng))
    names = _detector_names(detectors)
    truth = Spillover(tuple(names[i] for i in own), names, tuple(map(tuple, rows.tolist())))
    if folder is None:
        return read_cohort(tubes), truth
    output = Output(Path(folder), "a simulated control")
    files = output.sample_files([tube.name for tube in tubes], ".fcs")
    for tube in tubes:
        write_sample(files[tube.name], tube)
    output.record()
    return read_cohort(list(files.values())), truth


def simulate_tube(
    name: str, dyes: list[Floats], carrier: Carrier, events: int, rng: Random
) -> Sample:
    """A tube with these dyes, each given as a typical stained event's light in every detector."""
    particles = np.array(_PARTICLES[carrier])
    drawn = particles[rng.choice(len(particles), events, p=particles[:, 0])]
    _, forward, side, spread, autofluorescence, stained_share = drawn.T
    size = np.exp(spread * rng.normal(size=events))
    scatter = np.array([forward * size, side * size * np.exp(spread * rng.normal(size=events))])
    detectors = len(dyes[0])
    glow = 0.2 + 0.8 * np.exp(-(np.arange(detectors) % _DETECTORS_A_LASER) / 3)
    light = np.outer(autofluorescence * size * rng.lognormal(0, 0.25, events), glow)
    for dye in dyes:
        amounts = size * rng.lognormal(0, _STAIN_SPREAD[carrier], events)
        light += np.outer(amounts * (rng.random(events) < stained_share), dye)
    light += rng.normal(size=light.shape) * np.sqrt(_ELECTRONIC_NOISE**2 + _PHOTON_NOISE * light)
    names = ("FSC-A", "SSC-A", *_detector_names(detectors))
    channels = tuple(Channel(each, scale=default_scale(each, _TOP)) for each in names)
    return Sample(name, channels, ArrayStore(list(np.minimum([*scatter, *light.T], _TOP - 1))))


def _detector_names(count: int) -> tuple[str, ...]:
    return tuple(f"FL{number}-A" for number in range(1, count + 1))


def _spectrum(rng: Random, peak: int, detectors: int) -> Floats:
    """A long tail towards the red, and a weaker copy from the next laser."""
    offsets = np.arange(detectors) - peak

    def emission(steps: Floats) -> Floats:
        return np.where(steps < 0, 0.04, rng.uniform(0.2, 0.55)) ** np.abs(steps)

    row = emission(offsets * 1.0) + rng.uniform(0, 0.3) * emission(
        offsets - 1.0 * _DETECTORS_A_LASER
    )
    return row / row[peak]
