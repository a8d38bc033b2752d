"""`clean`: raw files to clean cells, as a job."""

from collections.abc import Iterator
from dataclasses import replace

from gatewright.clean.chain import Chain
from gatewright.clean.checks.measuring import with_checks
from gatewright.clean.notes import matrix_notes, with_flag_notes
from gatewright.clean.viability import LIVE, check_named_dye
from gatewright.data.cohort import Cohort
from gatewright.data.progress import Progress, silent
from gatewright.formats.samples import FilePath, Samples, read_cohort
from gatewright.formats.tables.pages import TableLike
from gatewright.gates.gating import Gating
from gatewright.gates.provenance import Provenance
from gatewright.runs.cluster import Scheduler
from gatewright.runs.growing import gate_into
from gatewright.runs.job import GateSample, Job
from gatewright.runs.kept_gates import KeptGates
from gatewright.runs.run import Run

# Roughly the time that cleaning a sample spends in Python, at any number of events.
_SECONDS_A_SAMPLE = 0.015


def clean(
    samples: Samples,
    *,
    viability: str | None = None,
    sheet: TableLike | None = None,
    run: FilePath | None = None,
    fresh: bool = False,
    scheduler: "Scheduler | None" = None,
    progress: Progress = silent,
) -> Gating:
    """Gate raw samples down to clean cells, with no example: `Stable/Cells/Singlets/Live`.

    Mass cytometry files also get gates for beads and the Gaussian parameters.

    Parameters
    ----------
    samples
        Files, folders, patterns, tables in memory, or a `Cohort`.
    viability
        The channel or marker of the dye for dead cells, where its name does not give it away. A
        run remembers it.
    sheet
        A sample sheet. A run merges it into its own.
    run
        A folder to add the samples to. Its earlier samples help to say what is usual, and keep
        their gates.
    fresh
        Make the run hold these samples alone, cleaned anew.
    scheduler
        The address of a Dask scheduler, or a `distributed.Client`, whose workers clean the samples.
    progress
        Called with a task's name, the steps done and the steps in all.

    Returns
    -------
    Gating
        With `run`, all of the run's samples. A step that a file cannot support keeps every event,
        and says so in its flags and in `notes`. Without a viability dye there is no `Live`, and
        the sample's `skipped` says why.

    Examples
    --------
    >>> raw = gw.simulate_cohort(samples=3, events=2000, folder="fcs")
    >>> gw.clean("fcs", run="run").strategy
    Stable
      Cells
        Singlets
    """
    cohort = read_cohort(samples, sheet=sheet if run is None else None)
    if viability:
        check_named_dye(cohort, viability)
    if run is None:
        gating = cleaning_job(viability, progress, scheduler).run(cohort, progress)
    else:
        opened = Run(run)
        with opened.locked() as study:
            earlier = "" if fresh else study.provenance.viability
            job = cleaning_job(viability or earlier, progress, scheduler)
            gating = gate_into(opened, cohort, job, sheet, fresh, progress)
    gating = with_flag_notes(replace(gating, notes=(*gating.notes, *_dye_notes(gating))))
    return replace(gating, notes=(*gating.notes, *matrix_notes(gating)))


def cleaning_job(
    viability: str | None, progress: Progress, scheduler: "Scheduler | None" = None
) -> Job:
    def prepare(cohort: Cohort, kept: KeptGates) -> GateSample:
        return Chain.for_cohort(cohort, viability, kept, progress).gate

    # The cohort is no setting: a new batch must not move counts that have been reported.
    provenance = Provenance("clean", viability=viability or "")
    job = Job(prepare, provenance, lambda _: ("clean", provenance.viability))
    return with_checks(replace(job, seconds_a_sample=_SECONDS_A_SAMPLE, scheduler=scheduler))


def _dye_notes(gating: Gating) -> Iterator[str]:
    paths = [each.path for each in gating.strategy if each.name == LIVE]
    gates = (
        gated.gates[p].gate for gated in gating.samples.values() for p in paths if p in gated.gates
    )
    for label in dict.fromkeys(gate.axes[0].label for gate in gates if gate.axes):
        yield f"Live keeps the cells that are dim for '{label}'."
    if gating.provenance.corrections:
        yield "Cleaning does not use the corrections. For new samples, learn again in review."
