"""From single-stain controls to a spillover matrix."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from gatewright.clean.controls.assignment import assign_detectors
from gatewright.clean.controls.findings import Findings
from gatewright.clean.controls.fitting import fit_spillover
from gatewright.clean.controls.populations import choose_populations
from gatewright.clean.controls.result import Compensation, Control
from gatewright.clean.controls.screening import find_stains, single_dyes
from gatewright.clean.controls.tubes import (
    MIN_EVENTS,
    changed_voltages,
    check_size,
    detector_noise,
    read_tube,
    shared_detectors,
)
from gatewright.data.arrays import Floats
from gatewright.data.channels import name_key, pulse_parts
from gatewright.data.compensation import Spillover
from gatewright.data.errors import InputError, suggestion
from gatewright.data.names import sample_name
from gatewright.data.progress import Progress, silent
from gatewright.data.sample import Channel
from gatewright.data.wording import counted, some_of
from gatewright.formats.samples import Samples, read_cohort

_UNSTAINED = "unstained"
# Detectors from which an instrument is spectral, if it also has a quarter more than dyes.
_SPECTRAL_DETECTORS = 32
# Detectors of the smallest spectral instruments, which number them by laser: `B1-A` to `B14-A`.
_MIN_NUMBERED = 14
_NUMBERED = re.compile(r"(UV|V|B|YG|R)1\d")
# Condition number from which compensation multiplies noise beyond use.
_ILL_CONDITIONED = 200
# Decimals of the matrix, so that the file holds just what the result does.
_DECIMALS = 6


def compensate(
    controls: Samples,
    *,
    detectors: Mapping[str, str] | None = None,
    spectral: bool | None = None,
    progress: Progress = silent,
) -> Compensation:
    """Make a spillover matrix from single-stain controls.

    Parameters
    ----------
    controls
        Uncompensated beads or cells with one dye each, and any unstained tubes: files, a folder,
        a pattern or samples.
    detectors
        By control, the dye's own detector, or `"unstained"`. Needed only where neither the
        control's name nor its signal decides.
    spectral
        True gives a row per dye, to unmix by least squares. False gives a square matrix, in which
        a detector without a control spills into no other. By default the detectors decide.
    progress
        Called with a task's name, the steps done and the steps in all.

    Returns
    -------
    Compensation
        The `spillover`, what was found in the `controls`, and `notes` on any that is dim,
        saturated, duplicated or missing.

    Examples
    --------
    >>> controls, truth = gw.simulate_controls(dyes=3, events=2000)
    >>> result = gw.compensate(controls)
    >>> result
    <Compensation: 3 dyes, 3 detectors, 0 flagged controls>
    >>> result.controls["tube01"].detector
    'FL1-A'
    """
    cohort = read_cohort(controls)
    samples, failures = cohort.process(check_size, "Reading", progress)
    if len(samples) < 2:
        problem = f"Found {counted(len(samples), 'control')}. Give a control for each dye."
        raise InputError(" ".join([*failures.values(), problem]))
    channels, notes = shared_detectors(list(samples.values()))
    names = [channel.name for channel in channels]
    given = _given_detectors(detectors or {}, list(cohort), channels)
    tubes = {name: read_tube(sample, channels) for name, sample in samples.items()}
    findings = Findings(tubes, failures)
    findings.notes += notes
    for name in [name for name, tube in tubes.items() if len(tube.values) < MIN_EVENTS / 2]:
        findings.fail_saturated(name, tubes.pop(name), names)
    _require_stained(tubes, findings)
    for name, changes in changed_voltages(tubes).items():
        findings.flag(
            name,
            "other voltages",
            f"was recorded at other voltages than the rest ({some_of(changes)}). Spillover "
            "changes with voltage: record every control as the samples were recorded.",
        )

    noise = detector_noise(list(tubes.values()))
    stains, unstained = find_stains(tubes, noise, channels, given, findings, progress)
    blanks = {n: tubes[n] for n in unstained if "other voltages" not in findings.flags[n]}
    events = {
        name: choose_populations(
            tubes[name], stain, blanks, [tubes[n] for n in stains if n != name], noise
        )
        for name, stain in stains.items()
    }
    dyes = single_dyes(tubes, stains, events, channels, given, findings)
    _require_stained(dyes, findings)
    if spectral is None:
        spectral = _is_spectral(names, len(dyes))
    chosen = assign_detectors(dyes, names, spectral=spectral)
    own = {name: chosen[name][0] for name in sorted(chosen, key=chosen.__getitem__)}
    rows, slopes = fit_spillover([events[n] for n in own], list(own.values()), spectral=spectral)

    fitted = {}
    for (name, index), row, slope in zip(own.items(), rows, slopes.tolist(), strict=True):
        findings.check_events(name, stains[name], events[name], index)
        findings.check_row(name, dict(zip(names, row, strict=True)), slope)
        if not spectral and row.max() > 1:
            findings.note(
                name,
                f"is brighter in {names[row.argmax()]} ({row.max():.0%}) than in {names[index]}, "
                f"which is taken as its own ({chosen[name][1]}).",
            )
        fitted[name] = Control(
            "stained",
            names[index],
            chosen[name][1],
            len(events[name].positives),
            events[name].negatives_from,
            events[name].stain_index(index),
            slope,
            tuple(findings.flags[name]),
        )
    unused = {
        name: Control(
            _UNSTAINED if name in unstained else "left out", flags=tuple(findings.flags[name])
        )
        for name in cohort
        if name not in fitted
    }
    missing = [] if spectral else [c for i, c in enumerate(channels) if i not in own.values()]
    matrix = _as_spillover(rows, list(own.values()), names, spectral=spectral)
    return Compensation(
        matrix,
        fitted | unused,
        tuple(channel.name for channel in missing),
        (*findings.notes, *_matrix_notes(matrix, missing, spectral=spectral)),
        findings.failures,
        {name: events[name] for name in own},
        tuple(filter(None, cohort.paths.values())),
    )


def _given_detectors(
    given: Mapping[str, str], controls: Sequence[str], channels: Sequence[Channel]
) -> dict[str, int | None]:
    """By control, the index of the detector that the user gave, or None for an unstained tube."""
    found: dict[str, int | None] = {}
    for control, detector in given.items():
        name = control if control in controls else sample_name(control)
        if name not in controls:
            raise InputError(f"There is no control '{control}'.{suggestion(name, controls)}")
        matches = [i for i, c in enumerate(channels) if name_key(detector) == name_key(c.name)] or [
            index
            for index, channel in enumerate(channels)
            if name_key(detector) in map(name_key, (pulse_parts(channel.name)[0], channel.label))
        ]
        if detector.casefold() != _UNSTAINED and len(matches) != 1:
            known = ", ".join(channel.name for channel in channels)
            raise InputError(
                f"'{detector}' names no single detector of {control}. Give 'unstained', or one "
                f"of {known}."
            )
        found[name] = matches[0] if matches else None
    return found


def _require_stained(usable: Mapping[str, object], findings: Findings) -> None:
    if not usable:
        problem = "No tube is a usable single stain. Give a control for each dye."
        raise InputError(" ".join([*findings.failures.values(), *findings.notes, problem]))


def _is_spectral(detectors: Sequence[str], dyes: int) -> bool:
    numbered = any(_NUMBERED.fullmatch(pulse_parts(name)[0]) for name in detectors)
    least = _MIN_NUMBERED if numbered else max(_SPECTRAL_DETECTORS, 1.25 * dyes)
    return len(detectors) >= least


def _as_spillover(
    rows: Floats, own: Sequence[int], detectors: Sequence[str], *, spectral: bool
) -> Spillover:
    square = np.eye(len(detectors))
    square[own] = rows
    every = list(range(len(detectors)))
    sources = list(own) if spectral else every
    # FlowKit reads a workspace's spectral matrix only if the dyes' own detectors come first.
    columns = list(dict.fromkeys([*sources, *every]))
    # Adding zero turns -0.0 into 0.0.
    values = square[np.ix_(sources, columns)].round(_DECIMALS) + 0.0
    return Spillover(
        tuple(detectors[i] for i in sources),
        tuple(detectors[i] for i in columns),
        tuple(map(tuple, values.tolist())),
    )


def _matrix_notes(matrix: Spillover, missing: Sequence[Channel], *, spectral: bool) -> list[str]:
    notes = []
    if spectral:
        notes.append(
            f"The matrix is spectral: {counted(len(matrix.sources), 'dye')} unmixed from "
            f"{len(matrix.detectors)} detectors, each named after one of them. A missing control "
            "cannot be seen here, so check that every dye of the panel is listed."
        )
    if missing:
        listed = ", ".join(f"{c.name} ({c.marker})" if c.marker else c.name for c in missing)
        notes.append(
            f"A control is missing for {listed}. Spillover into each is corrected, but not out "
            "of it. Add a control for any that has a dye in the samples."
        )
    if (condition := np.linalg.cond(matrix.rows)) > _ILL_CONDITIONED:
        notes.append(
            f"Some dyes are hard to tell apart (condition number {condition:,.0f}), so "
            "compensation will spread the events widely. Look for two with the same spectrum."
        )
    return notes
