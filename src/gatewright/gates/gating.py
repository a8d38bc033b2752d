"""A tree's gates on each sample of a cohort: what import, prediction and search all yield."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

from gatewright.data.acquisition import Acquisition
from gatewright.data.arrays import Mask
from gatewright.data.axis import Compensation
from gatewright.data.cohort import Cohort, Result
from gatewright.data.compensation import Spillover
from gatewright.data.errors import InputError, NotFoundError, suggestion
from gatewright.data.progress import Progress, silent
from gatewright.data.sample import Sample
from gatewright.data.sample_axes import matched_by_detector
from gatewright.data.sheet import Sheet
from gatewright.gates.gate import Gate
from gatewright.gates.membership import Membership
from gatewright.gates.provenance import Provenance, digest
from gatewright.gates.results import Basis, Table
from gatewright.gates.strategy import ROOT, Strategy, child_path

if TYPE_CHECKING:
    import pandas as pd

Origin = Literal["drawn", "traced", "predicted", "found", "edited", "accepted"]

EMPTY_PARENT = "empty parent"
NO_EVENTS = "no events"
NOT_YET_GATED = "The run is not finished. Give its command again to go on."


@dataclass(frozen=True)
class PlacedGate:
    """A gate on one sample.

    Attributes
    ----------
    origin
        Drawn in another program, traced around labelled events, predicted, found by the gate
        search, or edited or accepted in review.
    confidence
        From 0 to 1, where the method gives one.
    flags
        Plain reasons to look at the gate.
    stored_count
        The count that the program it was drawn in saved with it.
    original
        For a reviewed gate, the one that it stands in place of.
    """

    gate: Gate
    origin: Origin = "drawn"
    confidence: float | None = None
    flags: tuple[str, ...] = ()
    stored_count: int | None = None
    original: "PlacedGate | None" = None

    @property
    def reviewed(self) -> bool:
        """Whether a person has settled the gate, so that no prediction may replace it."""
        return self.origin in ("edited", "accepted")

    @property
    def unreviewed(self) -> "PlacedGate | None":
        """The gate as it would be without review. One that was drawn in review has none."""
        return self.original if self.reviewed else self


@dataclass(frozen=True)
class Change:
    """One gate before and after a step of review."""

    sample: str
    name: str
    parent: str
    before: PlacedGate | None
    after: PlacedGate | None

    @property
    def path(self) -> str:
        return child_path(self.parent, self.name)


@dataclass(frozen=True)
class Step:
    """One action in review. Its `time` identifies it, and `undoes` is an earlier step's."""

    time: str
    action: str
    changes: tuple[Change, ...] = ()
    undoes: str | None = None


@dataclass(frozen=True)
class GatedSample:
    """One sample's gates and counts, by population path. `counts[ROOT]` is all of its events.

    `skipped` says why a population, and so its branch, has no gate. `acquisition` identifies the
    events that were counted. `by_detector` has the markers that the file does not name, and that
    were taken to be on the gates' detectors.
    """

    gates: Mapping[str, PlacedGate]
    counts: Mapping[str, int]
    skipped: Mapping[str, str] = field(default_factory=dict)
    acquisition: Acquisition = field(default_factory=Acquisition, compare=False, repr=False)
    by_detector: tuple[str, ...] = field(default=(), compare=False)

    @property
    def reviewed(self) -> bool:
        return any(placed.reviewed for placed in self.gates.values())

    @property
    def plain_gates(self) -> dict[str, Gate]:
        return {path: placed.gate for path, placed in self.gates.items()}

    @property
    def compensation(self) -> Compensation:
        """The matrix that its gates use, or else the file's own."""
        axes = (axis for placed in self.gates.values() for axis in placed.gate.axes)
        return next((a.compensation for a in axes if isinstance(a.compensation, Spillover)), "file")

    @classmethod
    def from_membership(
        cls,
        gates: Mapping[str, PlacedGate],
        membership: Membership,
        skipped: Mapping[str, str] | None = None,
    ) -> "GatedSample":
        counts = {path: membership.count(path) for path in (ROOT, *gates)}
        sample = membership.sample
        axes = (axis for placed in gates.values() for axis in placed.gate.axes)
        assumed = dict.fromkeys(axis.marker for axis in matched_by_detector(sample, axes))
        return cls(gates, counts, skipped or {}, sample.acquisition, tuple(assumed))


class Frequency(NamedTuple):
    """A row of `populations.csv`."""

    sample: str
    population: str
    count: int  # type: ignore[assignment]
    parent_count: int
    percent_of_parent: float | None
    percent_of_total: float | None
    flags: str
    origin: Origin
    confidence: float | None
    stored_count: int | None

    @property
    def matches_stored(self) -> bool:
        """Whether there is a stored count, and ours is within 2 events or 1% of it."""
        return self.stored_count is not None and counts_agree(self.count, self.stored_count)


@dataclass(frozen=True, eq=False, repr=False)
class Gating:
    """A strategy's gates per sample. Counts and labels always come from those shapes.

    Attributes
    ----------
    samples
        The samples that were gated. One may lack populations that others have.
    failures
        Why each other sample was not.
    provenance
        How the gates were made.
    results
        Validation, comparison and search results, by title.
    history
        What was done in review, oldest first.
    notes
        What the work that made this gating has to tell. They are not saved.
    """

    strategy: Strategy
    cohort: Cohort
    samples: Mapping[str, GatedSample]
    failures: Mapping[str, str] = field(default_factory=dict)
    provenance: Provenance = field(default_factory=Provenance)
    results: Mapping[str, Table] = field(default_factory=dict)
    history: tuple[Step, ...] = field(default=(), kw_only=True)
    notes: tuple[str, ...] = field(default=(), kw_only=True)

    def __repr__(self) -> str:
        failed = f", {len(self.failures)} failed" if self.failures else ""
        return f"<Gating: {len(self.strategy)} populations, {len(self.samples)} samples{failed}>"

    def _repr_html_(self) -> str:
        table = self.frequencies().pivot(
            index="sample", columns="population", values="percent_of_parent"
        )
        table = table.reindex(
            index=list(self.samples), columns=[each.path for each in self.strategy]
        )
        shown = table.rename(columns=self.strategy.short_names).rename_axis(columns="% of parent")
        return shown.to_html(max_rows=20, max_cols=30, float_format="{:.3g}".format, na_rep="")

    def gate(self, sample: str, population: str) -> Gate:
        """A sample's gate for a population, given by name or path."""
        gates, path = self.gated(sample).gates, self.strategy[population].path
        if path not in gates:
            raise InputError(f"Sample '{sample}' has no gate for '{path}'.")
        return gates[path].gate

    def mask(self, sample: str, population: str) -> Mask:
        """For each of the sample's events, in file order, whether it is in the population."""
        self.gate(sample, population)
        path = self.strategy[population].path
        return self.membership(self.cohort[sample], [path]).mask(path)

    def membership(self, sample: Sample, paths: Iterable[str] | None = None) -> Membership:
        """Apply a sample's gates to it: all of them, or those that lead to `paths`."""
        gates = self.gated(sample.name).plain_gates
        self.check_counts(sample, {})
        tree = self.strategy.as_gated_by(gates)
        membership = Membership.under(
            gates, tree if paths is None else tree.leading_to(paths), sample
        )
        self.check_counts(sample, {path: len(each) for path, each in membership.events.items()})
        return membership

    def check_counts(self, sample: Sample, counts: Mapping[str, int]) -> None:
        """Refuse a sample that is another acquisition than was gated, or gives other counts."""
        gated = self.gated(sample.name)
        same_counts = {**counts, ROOT: len(sample)}.items() <= gated.counts.items()
        if not same_counts or sample.acquisition.conflict(gated.acquisition):
            raise InputError(f"{sample.title} has changed since it was gated. Gate it again.")

    def check_file(self, sample: Sample) -> None:
        """Refuse a file that has been replaced. Events are counted only if there is doubt."""
        if not sample.acquisition.has_same_events(self.gated(sample.name).acquisition):
            self.membership(sample)

    def process(
        self, work: Callable[[Sample], Result], task: str, progress: Progress = silent
    ) -> tuple[dict[str, Result], dict[str, str]]:
        """`Cohort.process` over the samples that were gated. One whose file has changed fails."""

        def checked(sample: Sample) -> Result:
            self.check_file(sample)
            return work(sample)

        return self.cohort.select(self.samples).process(checked, task, progress)

    def basis(self, sheet: Sheet | None = None) -> Basis:
        """What a result computed now rests on: these counts, and the sheet if it uses one."""
        names = sorted(self.samples)
        counts = [(name, sorted(self.samples[name].counts.items())) for name in names]
        rows = [sorted(sheet.get(name, {}).items()) for name in names] if sheet else None
        return Basis(digest(ascii(counts).encode()), digest(ascii(rows).encode()) if rows else "")

    @property
    def unfinished(self) -> list[str]:
        """The samples that a job was stopped before."""
        return [name for name, reason in self.failures.items() if reason == NOT_YET_GATED]

    def rows(
        self, samples: Iterable[str] | None = None, paths: Iterable[str] | None = None
    ) -> Iterator[Frequency]:
        """A row per sample and population. An empty parent has no percentage."""
        populations = list(
            self.strategy if paths is None else map(self.strategy.__getitem__, paths)
        )
        for name in self.samples if samples is None else samples:
            gated = self.samples[name]
            for population in populations:
                if placed := gated.gates.get(population.path):
                    count, parent = gated.counts[population.path], gated.counts[population.parent]
                    emptiness = () if count else (NO_EVENTS if parent else EMPTY_PARENT,)
                    yield Frequency(
                        name,
                        population.path,
                        count,
                        parent,
                        _percent(count, parent),
                        _percent(count, gated.counts[ROOT]),
                        "; ".join((*emptiness, *placed.flags)),
                        placed.origin,
                        placed.confidence,
                        placed.stored_count,
                    )

    def to_check(self) -> list[Frequency]:
        """Each sample's least confident flagged gate, worst first. Empty branches count once."""
        doubted = [
            row
            for row in self.rows()
            if row.confidence is not None
            and (row.parent_count or self.strategy[row.population].parent == ROOT)
            and self.samples[row.sample].gates[row.population].flags
        ]
        scores = self.confidence()
        worst = {r.sample: r for r in sorted(doubted, key=lambda r: -(r.confidence or 0))}
        return sorted(worst.values(), key=lambda row: scores[row.sample])

    def confidence(self) -> dict[str, float]:
        """The mean confidence of each sample's gates, for the samples that have any."""
        scores = {
            name: [each.confidence for each in gated.gates.values() if each.confidence is not None]
            for name, gated in self.samples.items()
        }
        return {name: sum(own) / len(own) for name, own in scores.items() if own}

    def frequencies(self) -> "pd.DataFrame":
        """`rows()` as a table."""
        import pandas as pd

        fractional = dict.fromkeys(["percent_of_parent", "percent_of_total", "confidence"], "float")
        table = pd.DataFrame(self.rows(), columns=list(Frequency._fields))
        return table.astype(fractional | {"stored_count": "Int64"})

    def gated(self, name: str) -> GatedSample:
        """A sample's gates and counts."""
        if name not in self.samples:
            unknown = f"There is no sample '{name}'.{suggestion(name, self.samples)}"
            raise NotFoundError(self.failures.get(name, unknown))
        return self.samples[name]


def counts_agree(count: int, stored: int) -> bool:
    """Whether a count is within 2 events or 1% of another program's."""
    return abs(count - stored) <= max(2, stored / 100)


def _percent(part: int, whole: int) -> float | None:
    return 100 * part / whole if whole else None
