"""A matrix made from controls, with what was found in each."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from gatewright.clean.controls.populations import Populations
from gatewright.data.compensation import Spillover
from gatewright.data.errors import InputError
from gatewright.data.wording import counted
from gatewright.formats.output import Output
from gatewright.formats.tables.csv_writer import write_csv


@dataclass(frozen=True)
class Control:
    """What was found in one tube.

    Attributes
    ----------
    role
        `stained` if it gave a row of the matrix, `unstained`, or `left out`.
    detector
        The dye's own detector, which names its row.
    chosen_by
        What decided the detector: `given`, `name`, `brightest` or `elimination`.
    positives
        The number of stained events that were fitted.
    negatives_from
        The tube that gave the unstained events.
    stain_index
        The positives' height above unstained events, over twice their standard deviation.
    slope
        The steepest slope left after compensation, as a fraction.
    flags
        Such as `dim`, `saturated` or `duplicated`. The result's `notes` explain each.
    """

    role: str
    detector: str | None = None
    chosen_by: str | None = None
    positives: int | None = None
    negatives_from: str | None = None
    stain_index: float | None = None
    slope: float | None = None
    flags: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Compensation:
    """What `compensate` returns.

    Attributes
    ----------
    spillover
        The matrix, for `read_cohort(compensation=)`.
    controls
        What was found in each tube, by name.
    missing
        The detectors of a conventional cytometer that have no control.
    notes
        Every flag and choice, as sentences.
    failures
        Why a tube that was meant as a control could not be used, by name.
    populations
        The events that were fitted, by control.
    inputs
        The controls' files.
    """

    spillover: Spillover
    controls: Mapping[str, Control]
    missing: tuple[str, ...]
    notes: tuple[str, ...]
    failures: Mapping[str, str]
    populations: Mapping[str, Populations] = field(default_factory=dict)
    inputs: tuple[Path, ...] = ()

    def __repr__(self) -> str:
        flagged = sum(bool(control.flags) for control in self.controls.values())
        return (
            f"<Compensation: {counted(len(self.populations), 'dye')}, "
            f"{len(self.spillover.detectors)} detectors, {counted(flagged, 'flagged control')}>"
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the matrix as CSV, in fractions: a row per dye and a column per detector.

        Parameters
        ----------
        path
            The file. An earlier matrix there is replaced, unless someone has edited it.

        Examples
        --------
        >>> controls, _ = gw.simulate_controls(dyes=2, events=1000)
        >>> gw.compensate(controls).save("matrix.csv")
        """
        output, matrix = Output(Path(path), "a spillover matrix", self.inputs), self.spillover
        if output.path.suffix.lower() != ".csv":
            raise InputError(f"The matrix is written as CSV, so end the name {path} in .csv.")
        rows = ([source, *row] for source, row in zip(matrix.sources, matrix.rows, strict=True))
        write_csv(output.file(), ["", *matrix.detectors], rows)
        output.record()
