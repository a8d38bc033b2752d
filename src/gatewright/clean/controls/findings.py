"""The flags that controls get, each with its reason and its fix."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from gatewright.clean.controls.populations import Populations
from gatewright.clean.controls.stains import Stain
from gatewright.clean.controls.tubes import Tube
from gatewright.data.wording import some_of

# Below this stain index, backgrounds that differ by half a deviation shift spillover by 0.025.
_DIM_STAIN_INDEX = 10
# Positive events. The median of fewer is unsteady.
_FEW_POSITIVES = 50
# Share of the bright events off scale that is more than a marker's usual tail.
_SATURATED_SHARE = 0.1
# A slope left that shows on a plot: a fifth of a percentage point.
_UNSETTLED_SLOPE = 0.002
# Spillover this far below zero is no noise: the negatives are brighter than the positives there.
_NEGATIVE_SPILLOVER = -0.02


class Findings:
    """Collects flags by control, notes, and the reasons why controls could not be used."""

    def __init__(self, tubes: Mapping[str, Tube], failures: Mapping[str, str]) -> None:
        self._titles = {name: tube.sample.title for name, tube in tubes.items()}
        self.flags: dict[str, list[str]] = defaultdict(list)
        self.notes: list[str] = []
        self.failures = dict(failures)

    def note(self, name: str, text: str) -> None:
        self.notes.append(f"{self._titles[name]} {text}")

    def flag(self, name: str, flag: str, text: str) -> None:
        self.flags[name].append(flag)
        self.note(name, text)

    def fail(self, name: str, flag: str, text: str) -> None:
        self.flags[name].append(flag)
        self.failures[name] = f"{self._titles[name]} {text}"

    def fail_saturated(self, name: str, tube: Tube, detectors: Sequence[str]) -> None:
        where = detectors[int(np.median(tube.off_scale, axis=0).argmax())]
        self.fail(
            name,
            "saturated",
            f"is saturated in {where}, with no stained events on scale, and is left out. "
            "Use less antibody, or lower the voltage for controls and samples alike.",
        )

    def check_events(self, name: str, stain: Stain, events: Populations, own: int) -> None:
        if (index := events.stain_index(own)) < _DIM_STAIN_INDEX:
            self.flag(
                name,
                "dim",
                f"is dim: its stain index is {index:.1f}, under {_DIM_STAIN_INDEX}, so its row is "
                "uncertain. Use beads, or a brighter marker with the same dye.",
            )
        if stain.off_scale_share > _SATURATED_SHARE:
            self.flag(
                name,
                "saturated",
                f"is saturated: {stain.off_scale_share:.0%} of its bright events are off scale, "
                "and only the rest were fitted. Use less antibody.",
            )
        if (count := len(events.positives)) < _FEW_POSITIVES:
            self.flag(name, "few events", f"has only {count} bright events. Record more.")
        if not events.matched:
            self.flag(
                name,
                "no negatives",
                "has no negatives with the scatter of its positives, so autofluorescence may "
                "count as spillover. Add an unstained tube of the same beads or cells.",
            )

    def check_row(self, name: str, row: Mapping[str, float], slope: float) -> None:
        if not slope <= _UNSETTLED_SLOPE:
            self.flag(
                name,
                "unsettled",
                f"keeps a slope of {slope:.3f} after compensation. Look at its plots.",
            )
        if below := [detector for detector, value in row.items() if value < _NEGATIVE_SPILLOVER]:
            self.flag(
                name,
                "negative spillover",
                f"has spillover below zero in {some_of(below)}. Its negatives may be other cells "
                "than its positives, or the instrument may have compensated it already.",
            )
