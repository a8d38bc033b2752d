"""Many samples, opened on demand."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from threadpoolctl import threadpool_limits

from gatewright.core.errors import InputError, suggestion
from gatewright.core.progress import Progress, silent
from gatewright.core.sample import Sample, SampleFile

Result = TypeVar("Result")

# Each thread holds a sample, and beyond this many they only wait for the disk or the GIL.
MAX_THREADS = 8


class Cohort(Mapping[str, Sample]):
    """Samples by name. A file is opened each time it is asked for, so memory stays flat.

    Attributes
    ----------
    sheet
        The sample sheet: for each sample that has a row, its text by column.
    """

    def __init__(
        self,
        sources: Mapping[str, Sample | SampleFile],
        open_file: Callable[[str, SampleFile], Sample],
        sheet: Mapping[str, Mapping[str, str]] | None = None,
    ) -> None:
        self.sources = dict(sources)
        self.sheet = dict(sheet or {})
        self._open_file = open_file

    def __getitem__(self, name: str) -> Sample:
        if name not in self.sources:
            raise InputError(f"There is no sample '{name}'.{suggestion(name, self.sources)}")
        source = self.sources[name]
        return source if isinstance(source, Sample) else self._open_file(name, source)

    def __contains__(self, name: object) -> bool:
        return name in self.sources

    def __iter__(self) -> Iterator[str]:
        return iter(self.sources)

    def __len__(self) -> int:
        return len(self.sources)

    def __repr__(self) -> str:
        return f"<Cohort: {len(self)} samples>"

    def file(self, name: str) -> SampleFile | None:
        """Where a sample came from, unless that was memory."""
        source = self.sources.get(name)
        return source.file if isinstance(source, Sample) else source

    def select(self, names: Iterable[str]) -> "Cohort":
        """The cohort of just these samples."""
        sources = {name: self.sources[name] if name in self else self[name] for name in names}
        return Cohort(sources, self._open_file, self.sheet)

    def process(
        self, work: Callable[[Sample], Result], task: str, progress: Progress = silent
    ) -> tuple[dict[str, Result], dict[str, str]]:
        """Run `work` on each sample, in threads. A bad sample does not stop the others.

        Returns the results, and the reasons why samples failed, both by name.
        """
        results: dict[str, Result] = {}
        failures: dict[str, str] = {}
        progress(task, 0, len(self))
        pool = ThreadPoolExecutor(min(available_cores(), MAX_THREADS))
        try:
            with threadpool_limits(1, user_api="blas"):
                jobs = {name: pool.submit(lambda name: work(self[name]), name) for name in self}
                for done, name in enumerate(self, 1):
                    try:
                        results[name] = jobs.pop(name).result()
                    except (InputError, OSError) as error:
                        failures[name] = str(error)
                    progress(task, done, len(self))
        finally:
            pool.shutdown(cancel_futures=True)
        return results, failures


def available_cores() -> int:
    """The cores that this process may use, which a cluster's scheduler often limits."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
