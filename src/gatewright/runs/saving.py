"""The public functions that save, open and change runs."""

from collections.abc import Iterable, Mapping

from gatewright.data.errors import InputError
from gatewright.formats.samples import FilePath
from gatewright.gates.gating import Gating
from gatewright.gates.results import Table
from gatewright.runs.history import reviewed_gates
from gatewright.runs.run import Run


def check_run_folder(folder: FilePath, *, keeps_edits: bool = True) -> None:
    """Refuse a folder that a run cannot be saved in. Call this before the work, not after.

    Parameters
    ----------
    folder
        Where the run is to go.
    keeps_edits
        Pass False for work that ignores reviewed gates. A run that has any is then refused.

    Examples
    --------
    >>> gw.check_run_folder("run")
    """
    run = Run(folder)
    run.folder.refuse_foreign_files()
    run.folder.format_version()
    if not keeps_edits and reviewed_gates(run.study.history):
        raise InputError(f"{folder} holds gates that were reviewed. Write to another folder.")


def save_run(gating: Gating, folder: FilePath) -> None:
    """Write a gating as a run, with the model that made it.

    It takes the place of any run there, whose sample sheet and reviewed gates stay. To add samples
    to a run, give `run=` to `apply` or `Model.predict`.

    Parameters
    ----------
    gating
        What to save. Samples that are in memory keep their gates and counts, but not their events.
    folder
        The run's folder, which is made if need be.

    Examples
    --------
    >>> gw.save_run(gw.simulate_cohort(samples=2, events=500, folder="fcs"), "run")
    """
    Run(folder).save(gating)


def load_run(folder: FilePath) -> Gating:
    """Open a run of any format, without changing it.

    Parameters
    ----------
    folder
        The run's folder.

    Returns
    -------
    Gating
        Its samples, gates, sheet, results and history. A sample's file is read only when its
        events are asked for.

    Examples
    --------
    >>> gw.save_run(gw.simulate_cohort(samples=2, events=500, folder="fcs"), "run")
    >>> gw.load_run("run")
    <Gating: 7 populations, 2 samples>
    """
    return Run(folder).require().gating


def keep_results(folder: FilePath, results: Mapping[str, Table]) -> None:
    """Add results to a run, for its report. The run drops them when its gates or sheet change.

    Parameters
    ----------
    folder
        The run's folder.
    results
        Tables by title, such as `Comparison.results`. They replace any with the same titles.

    Examples
    --------
    >>> gw.save_run(gw.simulate_cohort(samples=2, events=500, folder="fcs"), "run")
    >>> gw.keep_results("run", {"Beads": gw.Table.of(["lot", "count"], [["A", 5000]])})
    """
    Run(folder).keep_results(results)


def remove_samples(
    folder: FilePath, names: str | Iterable[str], *, undo: bool = False
) -> list[str]:
    """Take samples out of a run. Their gates, edits and names are kept, so this can be undone.

    Parameters
    ----------
    folder
        The run's folder.
    names
        The samples' names, or their files' names.
    undo
        Bring back these samples, which were removed.

    Returns
    -------
    list of str
        The samples' names in the run.

    Examples
    --------
    >>> gw.save_run(gw.simulate_cohort(samples=2, events=500, folder="fcs"), "run")
    >>> gw.remove_samples("run", "flow02.fcs")
    ['flow02']
    >>> list(gw.load_run("run").samples)
    ['flow01']
    """
    return Run(folder).set_removed([names] if isinstance(names, str) else names, removed=not undo)
