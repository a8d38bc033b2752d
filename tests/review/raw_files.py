"""A small simulated folder as a cytometer leaves it: samples and controls, and no matrix."""

import numpy as np

import gatewright as gw
from gatewright.data.sample import ArrayStore, Channel, Sample
from gatewright.data.scales import default_scale
from gatewright.formats.fcs.writer import write_sample

DETECTORS = ("FL1-A", "FL2-A", "FL3-A")
SPILLOVER = np.array([[1, 0.3, 0.02], [0.05, 1, 0.1], [0.01, 0.03, 1]])
MATRIX = gw.Spillover.square(DETECTORS, SPILLOVER)
CONTROLS = ["Comp FL1", "Comp FL2", "Comp FL3", "Unstained"]
# The share of live cells that are positive on FL2-A. Half are positive on FL1-A, and FL3-A has
# the viability dye.
POSITIVE = {"s1": 0.2, "s2": 0.22, "s3": 0.18, "s4": 0.5, "s5": 0.53, "s6": 0.47}
EVENTS = 1500


def write_tube(path, shares, random):
    dyes = (random.random((EVENTS, 3)) < shares) * random.lognormal(9.5, 0.25, (EVENTS, 3))
    light = dyes @ SPILLOVER + random.normal(60, 30, (EVENTS, 3))
    size = random.normal(80_000, 7000, EVENTS)
    columns = {
        "Time": np.linspace(0, 60, EVENTS),
        "FSC-A": size,
        "FSC-H": size * random.normal(0.8, 0.02, EVENTS),
        "SSC-A": random.normal(30_000, 4000, EVENTS),
        **dict(zip(DETECTORS, light.T, strict=True)),
    }
    channels = tuple(Channel(name, scale=default_scale(name, 262_144)) for name in columns)
    write_sample(path, Sample(path.stem, channels, ArrayStore(list(columns.values()))))


def write_raw_folder(folder):
    random = np.random.default_rng(0)
    for name, shares in zip(CONTROLS, np.eye(4, 3) / 2, strict=True):
        write_tube(folder / f"{name}.fcs", shares, random)
    for name, share in POSITIVE.items():
        write_tube(folder / f"{name}.fcs", [0.5, share, 0.2], random)
    return folder
