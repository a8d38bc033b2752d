"""Gates that are placed once for several samples: on a control, or on a whole batch."""

from collections.abc import Mapping
from dataclasses import dataclass

from gatewright.data.cohort import Cohort
from gatewright.data.errors import InputError
from gatewright.data.names import natural_sort, text_key

EVERY_POPULATION = "*"
# Leaves 0.1% of a control positive, the usual rule for an FMO.
DEFAULT_PERCENTILE = 99.9


@dataclass(frozen=True)
class Share:
    """Place a population's gate once for each group of samples, and give it to all of them.

    Siblings on the same plot are shared with it.

    Attributes
    ----------
    population
        Its name or path, or `"*"` for all.
    by
        The sample sheet's column that forms the groups, such as a donor or a batch. Without it
        all samples are one group.
    on
        A column and a value that mark the controls to place the gate on. Without them it is
        placed on all of the group's events together.
    percentile
        With `on`, the percentile of the controls' events at which the gate's threshold is set. By
        default it is where the controls among the examples have it, or else 99.9.

    Examples
    --------
    Place CD69+ on each donor's unstimulated tube.

    >>> share = gw.Share("CD69+", by="donor", on=("stim", "none"))
    """

    population: str
    by: str | None = None
    on: tuple[str, str] | None = None
    percentile: float | None = None

    def __post_init__(self) -> None:
        if self.percentile is not None and not self.on:
            raise InputError(
                "A `percentile` is that of a control. Say which samples are, with `on`."
            )
        if self.percentile is not None and not 50 <= self.percentile <= 100:
            raise InputError(
                f"The percentile must be from 50 to 100, and is {self.percentile:g}. "
                "To leave 0.5% of a control positive, give 99.5."
            )

    def groups(self, cohort: Cohort) -> tuple[dict[str, str], dict[str, list[str]]]:
        """Return each sample's group, if it has one, and each group's samples to place gates on."""
        groups = cohort.column(self.by) if self.by else dict.fromkeys(cohort, "all samples")
        controls = _samples_with_value(cohort, *self.on) if self.on else groups
        placed_on: dict[str, list[str]] = {group: [] for group in groups.values()}
        for name, group in groups.items():
            if name in controls:
                placed_on[group].append(name)
        return groups, placed_on


def _samples_with_value(cohort: Cohort, column: str, wanted: str) -> Mapping[str, str]:
    cells = cohort.column(column)
    if found := {name: cell for name, cell in cells.items() if text_key(cell) == text_key(wanted)}:
        return found
    values = ", ".join(natural_sort(set(cells.values()))[:10])
    raise InputError(f"No sample has {column}={wanted}. The sheet has: {values}.")
