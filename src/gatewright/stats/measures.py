"""A number for each sample and population, to compare between groups."""

import pandas as pd

from gatewright.data.axis import Axis
from gatewright.data.channels import find_channel
from gatewright.data.errors import InputError, suggestion
from gatewright.data.sample import Sample
from gatewright.gates.gating import Gating
from gatewright.gates.marker_values import marker_axes, medians

COLUMNS = ("percent_of_parent", "percent_of_total", "count")


def measure_populations(gating: Gating, measure: str) -> tuple[pd.DataFrame, dict[str, str]]:
    """Return a table of samples by populations, and why any sample has no values."""
    kind, _, subject = measure.partition(":")
    paths = [population.path for population in gating.strategy]
    if kind == "median" and subject:
        return _medians(gating, subject, paths)
    if measure not in COLUMNS and not (kind == "percent_of" and subject):
        choices = ", ".join([*COLUMNS, "percent_of:ANCESTOR", "median:MARKER"])
        raise InputError(f"There is no measure '{measure}'. Choose {choices}.")
    long = gating.frequencies().set_index(["sample", "population"])
    table = long["count" if subject else measure].unstack().astype(float)
    table = table.reindex(index=list(gating.samples), columns=paths)
    if subject:
        ancestor = gating.strategy[subject].path
        below = [path for path in paths if path.startswith(f"{ancestor}/")]
        if not below:
            raise InputError(f"'{subject}' has no populations below it. Name an ancestor.")
        table = 100 * table[below].div(table[ancestor], axis=0)
    return table, {}


def _medians(gating: Gating, marker: str, paths: list[str]) -> tuple[pd.DataFrame, dict[str, str]]:
    def of_marker(sample: Sample) -> dict[str, float]:
        try:
            channel = sample.channels[find_channel(sample, Axis(marker))]
        except InputError:
            hint = suggestion(marker, (each.label for each in sample.channels))
            raise InputError(f"{sample.title} has no single marker '{marker}'.{hint}") from None
        (axis,) = marker_axes(sample, gating.samples[sample.name], [channel]).values()
        found = medians(gating.membership(sample), {marker: axis})
        return {path: own[marker] for path, own in found.items()}

    found, failures = gating.process(of_marker, "")
    if not found:
        raise InputError(next(iter(failures.values())))
    return pd.DataFrame.from_dict(found, orient="index").reindex(columns=paths), failures
