"""Where work on many samples runs: in threads, in processes or on a cluster. It is chosen once."""

import multiprocessing
from collections.abc import Callable

from gatewright.data.cohort import Cohort, Outcomes, Result
from gatewright.data.sample import Sample
from gatewright.data.threads import available_cores
from gatewright.runs.cluster import Scheduler, on_cluster
from gatewright.runs.processes import in_processes

# Total seconds of Python time. Processes take about a second to start, so threads finish a shorter
# job sooner.
_MIN_SECONDS_FOR_PROCESSES = 2
# A process with fewer samples would not repay the time that it takes to start.
_MIN_SAMPLES_PER_PROCESS = 4


def execute(
    cohort: Cohort,
    work: Callable[[Sample], Result],
    seconds_a_sample: float = 0.0,
    scheduler: "Scheduler | None" = None,
) -> Outcomes[Result]:
    """Each sample's name and result, or why it has none, in any order.

    Parameters
    ----------
    seconds_a_sample
        Roughly the time that one sample spends in Python, which threads cannot share. Leave it at
        0 for work that cannot be pickled.
    """
    if scheduler:
        return on_cluster(cohort, work, scheduler)
    processes = min(available_cores(), len(cohort) // _MIN_SAMPLES_PER_PROCESS)
    is_long = seconds_a_sample * len(cohort) > _MIN_SECONDS_FOR_PROCESSES
    in_memory = any(isinstance(source, Sample) for source in cohort.sources.values())
    may_have_children = not multiprocessing.current_process().daemon
    if processes > 1 and is_long and may_have_children and not in_memory:
        return in_processes(cohort, work, processes)
    return cohort.outcomes(work)
