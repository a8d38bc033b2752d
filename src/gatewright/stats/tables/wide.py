"""Turning a long table into one with a row per sample, or per specimen of several runs."""

from collections.abc import Sequence

import pandas as pd

from gatewright.data.errors import InputError
from gatewright.data.sheet import find_heading
from gatewright.data.wording import some_of
from gatewright.stats.tables.conditions import describe_group


def widen(
    long: pd.DataFrame, measures: Sequence[str], headings: Sequence[str], join: Sequence[str]
) -> pd.DataFrame:
    """`headings` are the sheet's columns, and `join` those that identify a specimen."""
    if not join:
        return _by_sample(long, measures, headings)
    if "run" not in long or "run" in headings:
        raise InputError("`join=...` puts several runs side by side. Give more than one.")
    keys = [find_heading(each, ["sample", *headings]) for each in join]
    runs = {
        str(run): _by_specimen(_by_sample(rows, measures, headings), keys, str(run))
        for run, rows in long.groupby("run", sort=False)
    }
    # A column such as the file's name differs between a specimen's tubes, and stays with its run.
    specimens = long.groupby(keys, sort=False)
    shared = [h for h in headings if h not in keys and specimens[h].nunique().max() <= 1]
    joined = specimens[shared].first().reset_index() if shared else long[keys].drop_duplicates()
    for run, rows in runs.items():
        own = rows.drop(columns=["run", *shared]).set_index(keys).add_prefix(f"{run}: ")
        joined = joined.join(own, on=keys)
    return joined.reset_index(drop=True)


def _by_sample(
    long: pd.DataFrame, measures: Sequence[str], headings: Sequence[str]
) -> pd.DataFrame:
    identity = list(long.columns[: list(long).index("population")])
    samples = long.drop_duplicates(identity).set_index(identity)
    grid = long.pivot(index=identity, columns="population", values=list(measures))
    order = [(measure, path) for path in long["population"].unique() for measure in measures]
    names = [f"{path} | {measure}" if len(measures) > 1 else path for measure, path in order]
    taken = {*identity, *headings, "flags"}
    names = [f"{name} | {measures[0]}" if name in taken else name for name in names]
    values = grid.reindex(samples.index)[order].set_axis(names, axis=1)
    return pd.concat([samples[list(headings)], values, samples["flags"]], axis=1).reset_index()


def _by_specimen(rows: pd.DataFrame, keys: list[str], run: str) -> pd.DataFrame:
    """Refuse a sample that is of no specimen, and two that are of one."""
    if blank := list(rows.loc[rows[keys].isna().any(axis=1), "sample"]):
        raise InputError(
            f"{run} has no {' or '.join(keys)} for {some_of(blank)}. Fill in the sheet, or leave "
            "them out with `exclude=...`."
        )
    for key, own in rows[rows.duplicated(keys, keep=False)].groupby(keys, sort=False):
        raise InputError(
            f"{run} has several samples for {describe_group(keys, list(map(str, key)))}: "
            f"{some_of(list(own['sample']))}. Add a `join=...` that tells them apart, or choose "
            "with `where=...`."
        )
    return rows
