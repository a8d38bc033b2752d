"""Matrices made from controls, against the samples' own on real files and the truth on simulated.

The slopes are measured without the library's own choice of events, and on events that it has not
seen: the matrix is fitted to every second event, and judged on the others.
"""

import numpy as np
import pandas as pd

import gatewright as gw
from benchmarks.cohorts import DATA

FOLDER = DATA / "raw/activation"
SIMULATED = [(6, 6), (6, 11), (24, 24), (20, 48)]
SEEDS = 5


def table(matrix: gw.Spillover) -> pd.DataFrame:
    return pd.DataFrame(matrix.rows, matrix.sources, matrix.detectors)


def differences(result: gw.Compensation, reference: gw.Spillover) -> pd.Series:
    """By dye and detector, for the dyes that have a control."""
    dyes = [control.detector for control in result.controls.values() if control.detector]
    off = (table(result.spillover) - table(reference)).loc[dyes].stack().abs()
    return off[[dye != detector for dye, detector in off.index]]


def slopes(events: pd.DataFrame, matrix: gw.Spillover, own: str) -> pd.Series:
    """From the dimmer half to the brightest 5% of the cells in the middle of the scatter plot."""
    scatter = events[["FSC-A", "SSC-A"]].rank(pct=True)
    cells = events[((scatter > 0.2) & (scatter < 0.8)).all(axis=1)]
    values = cells[list(matrix.detectors)] @ matrix.unmixing.T
    values.columns = matrix.sources
    rank = values[own].rank(pct=True)
    rise = values[rank > 0.95].median() - values[rank < 0.5].median()
    return (rise / rise[own]).drop(own).abs()


def real() -> None:
    controls = gw.read_cohort(FOLDER / "controls")
    reference = gw.read_sample(FOLDER / "samples/Activation_1.fcs").spillover
    stained = controls.select(name for name in controls if "Unstained" not in name)
    for title, tubes in ("with the unstained tube", controls), ("without it", stained):
        off = differences(gw.compensate(tubes), reference)
        print(
            f"Real, {title}: of {len(off)} values, {(off <= 0.03).sum()} are within 0.03 of the "
            f"samples' own; mean {off.mean():.4f}, most {off.max():.4f} {off.idxmax()}."
        )
    frames = {name: sample.to_pandas() for name, sample in controls.items()}
    result = gw.compensate({name: events[::2] for name, events in frames.items()})
    for title, matrix in ("ours", result.spillover), ("the samples' own", reference):
        left = pd.concat(
            {
                control.detector: slopes(frames[name][1::2], matrix, control.detector)
                for name, control in result.controls.items()
                if control.detector
            }
        )
        print(
            f"Slopes left in held-out events, {title}: mean {left.mean():.4f}, "
            f"most {left.max():.4f} {left.idxmax()}."
        )


def simulated() -> None:
    for carrier in "beads", "cells":
        for dyes, detectors in SIMULATED:
            errors, flagged = [], 0
            for seed in range(SEEDS):
                controls, truth = gw.simulate_controls(
                    carrier, dyes=dyes, detectors=detectors, unstained=seed % 2 == 0, seed=seed
                )
                result = gw.compensate(controls)
                errors.append(differences(result, truth).max(skipna=False))
                flagged += sum(bool(control.flags) for control in result.controls.values())
            print(
                f"Simulated {carrier}, {dyes} dyes on {detectors} detectors, {SEEDS} seeds: "
                f"largest error {np.max(errors):.4f}, {flagged} controls flagged."
            )


if __name__ == "__main__":
    real()
    simulated()
