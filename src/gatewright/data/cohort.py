"""Many samples, opened on demand."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import TypeVar

from gatewright.data.arguments import explains_arguments
from gatewright.data.errors import InputError, NotFoundError, suggestion
from gatewright.data.names import one_or_many
from gatewright.data.progress import Progress, silent
from gatewright.data.sample import Sample, SampleFile
from gatewright.data.sheet import Sheet, sheet_column
from gatewright.data.threads import worker_pool

Result = TypeVar("Result")

# Samples that threads may work on or have finished, while an earlier result has not been taken.
_MAX_SAMPLES_AHEAD = 64


@dataclass(frozen=True)
class Failure:
    """Why work on one sample failed."""

    reason: str


Outcomes = Generator[tuple[str, Result | Failure], None, None]


class Cohort(Mapping[str, Sample]):
    """Samples by name. A file is opened each time it is asked for, so memory stays flat.

    Make one with `read_cohort`. It behaves as a read-only dictionary of `Sample`s.

    Attributes
    ----------
    sources
        By name: the sample itself if it is in memory, or else its file.
    open_file
        Opens a sample, given its name and its file.
    sheet
        The sample sheet: for each sample that has a row, its text by column.

    Examples
    --------
    >>> cohort = gw.simulate_cohort(samples=3, events=500).cohort
    >>> list(cohort)
    ['flow01', 'flow02', 'flow03']
    >>> cohort.select(["flow01", "flow03"])
    <Cohort: 2 samples>
    """

    def __init__(
        self,
        sources: Mapping[str, Sample | SampleFile],
        open_file: Callable[[str, SampleFile], Sample],
        sheet: Sheet | None = None,
    ) -> None:
        self.sources = dict(sources)
        self.sheet = sheet or {}
        self.open_file = open_file

    def __getitem__(self, name: str) -> Sample:
        if not isinstance(name, str):
            raise NotFoundError(f"Give one sample's name, not {name!r}. For several, use `select`.")
        if name not in self.sources:
            hint = suggestion(name, self.sources)
            raise NotFoundError(f"There is no sample '{name}'.{hint}")
        source = self.sources[name]
        return source if isinstance(source, Sample) else self.open_file(name, source)

    def __contains__(self, name: object) -> bool:
        return name in self.sources

    def __iter__(self) -> Iterator[str]:
        return iter(self.sources)

    def __len__(self) -> int:
        return len(self.sources)

    def __repr__(self) -> str:
        return f"<Cohort: {len(self)} samples>"

    def file(self, name: str) -> SampleFile | None:
        """A sample's file, or None for a sample that was made in memory."""
        source = self.sources.get(name)
        return source.file if isinstance(source, Sample) else source

    @property
    def paths(self) -> dict[str, Path | None]:
        """Each sample's file, or None for one in memory."""
        return {name: source.path for name, source in self.sources.items()}

    def column(self, heading: str) -> dict[str, str]:
        """One column of the sample sheet, for the samples that have a value in it."""
        return sheet_column(self.sheet, self, heading)

    def with_sources(self, samples: Mapping[str, Sample | SampleFile]) -> "Cohort":
        """The cohort with these samples in place of its own, such as ones that are kept open."""
        return Cohort({**self.sources, **samples}, self.open_file, self.sheet)

    def with_sheet(self, sheet: Sheet) -> "Cohort":
        return Cohort(self.sources, self.open_file, sheet)

    def with_absolute_paths(self) -> "Cohort":
        """The cohort as another process can open it, from any working directory."""
        sources = {
            name: replace(file, path=file.path.absolute()) if (file := self.file(name)) else source
            for name, source in self.sources.items()
        }
        return Cohort(sources, self.open_file, self.sheet)

    def with_tables_open(self, samples: Mapping[str, Sample]) -> "Cohort":
        """The cohort with the tables among these samples kept open, since they are slow to read.

        FCS files are quick to reopen, and Windows cannot move or replace one while it is mapped.
        """
        return self.with_sources({n: each for n, each in samples.items() if not each.is_mapped})

    def in_files(self) -> "Cohort":
        """Only the samples that have files, as unopened files and without the sheet."""
        if set(map(type, self.sources.values())) == {SampleFile}:  # A large run needs no loop.
            return Cohort(self.sources, self.open_file)
        files = {name: file for name in self if (file := self.file(name))}
        return Cohort(files, self.open_file)

    @explains_arguments
    def select(self, names: Iterable[str]) -> "Cohort":
        """The cohort of just these samples."""
        sources = {
            name: self.sources[name] if name in self else self[name] for name in one_or_many(names)
        }
        return Cohort(sources, self.open_file, self.sheet)

    def process(
        self, work: Callable[[Sample], Result], task: str, progress: Progress = silent
    ) -> tuple[dict[str, Result], dict[str, str]]:
        """Run `work` on each sample, in threads. A bad sample does not stop the others.

        Returns the results, and the reasons why samples failed, both by name.
        """
        with closing(self.outcomes(work)) as outcomes:
            return self.gather(outcomes, task, progress)

    def outcomes(self, work: Callable[[Sample], Result]) -> Outcomes[Result]:
        """Run `work` in threads, and yield each sample's name and result or `Failure`, in order."""
        with worker_pool() as pool:
            started = ((name, pool.submit(self.attempt, work, name)) for name in self)
            waiting = deque(islice(started, _MAX_SAMPLES_AHEAD))
            while waiting:
                name, future = waiting.popleft()
                waiting.extend(islice(started, 1))
                yield name, future.result()

    def attempt(self, work: Callable[[Sample], Result], name: str) -> Result | Failure:
        try:
            return work(self[name])
        except (InputError, OSError) as error:
            return Failure(str(error))

    def gather(
        self, outcomes: Iterable[tuple[str, Result | Failure]], task: str, progress: Progress
    ) -> tuple[dict[str, Result], dict[str, str]]:
        """Split outcomes into results and reasons for failure, both in the cohort's order."""
        found: dict[str, Result | Failure] = {}
        progress(task, 0, len(self))
        for name, outcome in outcomes:
            found[name] = outcome
            progress(task, len(found), len(self))
        ordered = [(name, found[name]) for name in self if name in found]
        return (
            {name: each for name, each in ordered if not isinstance(each, Failure)},
            {name: each.reason for name, each in ordered if isinstance(each, Failure)},
        )
