"""Deciding which detector is each control's own."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gatewright.data.arrays import Floats
from gatewright.data.errors import InputError
from gatewright.data.wording import some_of

# Cosine of two spectra from which they are one dye. Closer dyes could not be told apart.
_SAME_DYE = 0.995
# Share of the brightest detector's signal that a named detector needs: spillover of 500%.
_NAMED_SHARE = 0.2
# Share of the brightest detector's signal that makes a detector a candidate without a name.
_CANDIDATE_SHARE = 0.4
# Share of the best candidate's signal from which the next is as likely: a few volts swap them.
_CLOSE_SHARE = 0.8


@dataclass(frozen=True, eq=False)
class Dye:
    """What is known of a stained control.

    Attributes
    ----------
    title
        What messages call it.
    given, named
        The detector that the user gave, and those that its name mentions.
    """

    title: str
    spectrum: Floats
    stain_index: float
    given: int | None
    named: Sequence[int]

    @property
    def shares(self) -> Floats:
        return self.spectrum / self.spectrum.max()

    @property
    def plausible_names(self) -> list[int]:
        return [index for index in self.named if self.shares[index] >= _NAMED_SHARE]


class DetectorError(InputError):
    """A control's detector is not forced by the input. `problem` is the message without its fix."""

    def __init__(self, problem: str, control: str) -> None:
        fix = f"Leave it out, or say which is its own: detectors={{{control!r}: DETECTOR}}."
        super().__init__(f"{problem} {fix}")
        self.problem, self.control = problem, control


def find_duplicates(dyes: Mapping[str, Dye]) -> dict[str, str]:
    """For each control that repeats a better one's dye, that one's name."""

    def merit(name: str) -> tuple[bool, bool, float]:
        dye = dyes[name]
        return dye.given is not None, bool(dye.plausible_names) or not dye.named, dye.stain_index

    kept: dict[str, Floats] = {}
    duplicates = {}
    for name in sorted(dyes, key=merit, reverse=True):
        dye = dyes[name]
        unit = dye.spectrum / np.linalg.norm(dye.spectrum)
        twins = [
            other
            for other in kept
            if kept[other] @ unit >= _SAME_DYE and dye.given in (None, dyes[other].given)
        ]
        if twins:
            duplicates[name] = twins[0]
        else:
            kept[name] = unit
    return duplicates


def assign_detectors(
    dyes: Mapping[str, Dye], detectors: Sequence[str], *, spectral: bool
) -> dict[str, tuple[int, str]]:
    """Each control's detector, and what decided it. Refuses where that would be a guess."""
    chosen: dict[str, tuple[int, str]] = {}
    owners: dict[int, str] = {}

    def refuse(name: str, problem: str) -> DetectorError:
        shares = dyes[name].shares
        brightest = [i for i in np.argsort(-shares)[:4] if shares[i] >= _NAMED_SHARE]
        listed = some_of([f"{detectors[i]} ({shares[i]:.0%})" for i in brightest])
        return DetectorError(f"{dyes[name].title} {problem}. Its signal is in {listed}.", name)

    def take(name: str, index: int, reason: str) -> None:
        if index in owners:
            rival = dyes[owners[index]].title
            raise refuse(name, f"and {rival} differ in spectrum, yet both claim {detectors[index]}")
        chosen[name], owners[index] = (index, reason), name

    for name, dye in dyes.items():
        if dye.given is not None:
            if dye.shares[dye.given] < _NAMED_SHARE**2:
                raise refuse(name, f"has almost no signal in {detectors[dye.given]}")
            take(name, dye.given, "given")
    for name, dye in dyes.items():
        # A spectral file's `B2` or `R1` is as likely to be a well as a detector.
        if name in chosen or spectral or not dye.named:
            continue
        if not dye.plausible_names:
            raise refuse(name, f"is named for {detectors[dye.named[0]]}, but is hardly seen there")
        if len(dye.plausible_names) == 1:
            take(name, dye.plausible_names[0], "name")

    while left := {n: _candidates(d, owners, spectral) for n, d in dyes.items() if n not in chosen}:
        if not (forced := [name for name in left if _is_forced(name, left, dyes)]):
            name = min(left, key=lambda each: len(left[each]))
            peak = int(dyes[name].shares.argmax())
            rivals = [dyes[n].title for n in dyes if n != name and left.get(n, [])[:1] == [peak]]
            rivals += [dyes[owners[peak]].title] if peak in owners else []
            if rivals:
                raise refuse(name, f"competes with {some_of(rivals)} for {detectors[peak]}")
            raise refuse(name, "could belong to more than one detector")
        name, index = forced[0], left[forced[0]][0]
        take(name, index, "brightest" if dyes[name].shares[index] == 1 else "elimination")
    return chosen


def _candidates(dye: Dye, taken: Collection[int], spectral: bool) -> list[int]:
    """The free detectors that could be the dye's, brightest first."""
    least = 1 if spectral else _CANDIDATE_SHARE
    order = np.argsort(-dye.shares).tolist()
    return [index for index in order if dye.shares[index] >= least and index not in taken]


def _is_forced(name: str, left: Mapping[str, list[int]], dyes: Mapping[str, Dye]) -> bool:
    own, shares = left[name], dyes[name].shares
    if not own or (len(own) > 1 and shares[own[1]] >= _CLOSE_SHARE * shares[own[0]]):
        return False
    others = [theirs for other, theirs in left.items() if other != name]
    if len(own) == 1:
        return own not in others
    return not any(theirs[:1] == own[:1] for theirs in others)
