"""A tree's gates on each sample of a cohort. Import, prediction and search all return this."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from gatewright.data.arguments import explains_arguments
from gatewright.data.arrays import Mask
from gatewright.data.cohort import Cohort, Result
from gatewright.data.errors import InputError, NotFoundError, suggestion
from gatewright.data.matching import Identity
from gatewright.data.names import one_or_many
from gatewright.data.progress import Progress, silent
from gatewright.data.sample import Sample
from gatewright.data.sheet import Sheet
from gatewright.gates.frequency import CountGrid, Frequency
from gatewright.gates.frequency_rows import MAX_FLAGGED_CONFIDENCE, frequency_rows
from gatewright.gates.gate import Gate
from gatewright.gates.gated_sample import GatedSample
from gatewright.gates.mask_cache import MaskCache
from gatewright.gates.membership import Membership
from gatewright.gates.provenance import Provenance, digest
from gatewright.gates.results import Basis, Table
from gatewright.gates.steps import Step
from gatewright.gates.strategy import ROOT, Strategy
from gatewright.quality.findings import Findings
from gatewright.quality.judging import judge
from gatewright.quality.outliers import Peers
from gatewright.quality.table import EXCLUDED, QualityRow

if TYPE_CHECKING:
    import pandas as pd


NOT_YET_GATED = "The run is not finished. Give its command again to go on."


@dataclass(frozen=True, eq=False, repr=False)
class Gating:
    """A tree of populations with each sample's gates. Counts and labels come from those gates.

    Attributes
    ----------
    strategy
        The tree of populations.
    cohort
        The samples, which are opened on demand, and their sample sheet.
    samples
        The gates and counts of each gated sample, by name. A sample may lack some populations.
    failures
        For each sample that was not gated, the reason.
    provenance
        How the gates were made.
    results
        Validation, comparison and search results, by title.
    removed
        The samples that were taken out of the run, each with the reason if one was given.
    removed_identities
        What they are recognised by, so that an export can take them out of a workspace.
    history
        What was done in review, oldest first.
    notes
        Messages from the job that made this gating. They are not saved.

    Examples
    --------
    >>> gw.simulate_cohort(samples=2, events=500)
    <Gating: 7 populations, 2 samples>
    """

    strategy: Strategy
    cohort: Cohort
    samples: Mapping[str, GatedSample]
    failures: Mapping[str, str] = field(default_factory=dict)
    provenance: Provenance = field(default_factory=Provenance)
    results: Mapping[str, Table] = field(default_factory=dict)
    removed: Mapping[str, str] = field(default_factory=dict, kw_only=True)
    removed_identities: Mapping[str, Identity] = field(default_factory=dict, kw_only=True)
    history: tuple[Step, ...] = field(default=(), kw_only=True)
    notes: tuple[str, ...] = field(default=(), kw_only=True)

    def __repr__(self) -> str:
        failed = f", {len(self.failures)} failed" if self.failures else ""
        return f"<Gating: {len(self.strategy)} populations, {len(self.samples)} samples{failed}>"

    def _repr_html_(self) -> str:
        grid = CountGrid(self.strategy, {name: own.counts for name, own in self.samples.items()})
        table = grid.percent_of(grid.parents)
        shown = table.rename(columns=self.strategy.short_names).rename_axis(columns="% of parent")
        return shown.to_html(max_rows=20, max_cols=30, float_format="{:.3g}".format, na_rep="")

    @property
    def peers(self) -> Peers:
        """What the sample checks compare: the samples' measurements, and the examples'."""
        measured = {name: m for name, each in self.samples.items() if (m := each.measurements)}
        return Peers(measured, self.provenance.example_measurements)

    @cached_property
    def findings(self) -> Findings:
        """For each sample that fails a check, what was found. Sound samples are left out."""
        return judge(self.peers)

    @explains_arguments
    def gate(self, sample: str, population: str) -> Gate:
        """Look up a sample's gate for a population.

        Parameters
        ----------
        sample
            The sample's name.
        population
            The population's name, or its path if the name repeats.

        Returns
        -------
        Gate
            Its shape is in display units.

        Examples
        --------
        >>> gating = gw.simulate_cohort(samples=2, events=500)
        >>> [axis.label for axis in gating.gate("flow01", "CD4 naive").axes]
        ['CD45RA', 'CCR7']
        """
        gated, path = self.gated(sample), self.strategy[population].path
        if path not in gated.gates:
            reason = gated.skipped.get(path, "")
            raise InputError(f"Sample '{sample}' has no gate for '{path}'. {reason}".strip())
        return gated.gates[path].gate

    @explains_arguments
    def mask(self, sample: str, population: str) -> Mask:
        """Mark the events of a sample that are in a population.

        A sample is read once for all of its populations. Up to 128 MB of masks are kept.

        Parameters
        ----------
        sample
            The sample's name.
        population
            The population's name, or its path if the name repeats.

        Returns
        -------
        numpy.ndarray
            True or False for each event, in file order.

        Examples
        --------
        >>> gating = gw.simulate_cohort(samples=2, events=500)
        >>> gating.mask("flow01", "CD4").shape
        (500,)
        """
        self.gate(sample, population)
        path = self.strategy[population].path
        return self._masks.mask(sample, path, lambda: self.membership(self.cohort[sample]))

    @cached_property
    def _masks(self) -> MaskCache:
        return MaskCache(self.cohort)

    @explains_arguments
    def events(
        self,
        sample: str | None = None,
        population: str | None = None,
        *,
        values: Literal["raw", "compensated", "transformed"] = "compensated",
        events: int | None = None,
        seed: int = 0,
    ) -> "pd.DataFrame":
        """Tabulate a population's events, under marker names.

        Parameters
        ----------
        sample
            The sample's name. By default, all samples that have the population.
        population
            The population's name, or its path if the name repeats. By default, all events.
        values
            `"raw"` and `"compensated"` are in instrument units, the latter with the gates' matrix.
            `"transformed"` is also put on each marker's scale.
        events, seed
            Take at most this many events of each sample, at random with this seed.

        Returns
        -------
        pandas.DataFrame
            A row for each event, indexed by its position in the file, from 0. Without `sample`,
            the sample's name is the index's first level.

        Examples
        --------
        >>> gating = gw.simulate_cohort(samples=2, events=500)
        >>> gating.events(population="CD4", events=20)[["CD45RA", "CCR7"]].shape
        (40, 2)
        """
        from gatewright.gates.population_events import events_frame

        return events_frame(self, sample, population, values, events, seed)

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
        """Refuse a sample that is not the acquisition that was gated, or whose counts differ."""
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
        """Digest the inputs of a result: the current counts, and the sheet if it uses one."""
        names = sorted(self.samples)
        counts = [(name, sorted(self.samples[name].counts.items())) for name in names]
        rows = [sorted(sheet.get(name, {}).items()) for name in names] if sheet else None
        return Basis(digest(ascii(counts).encode()), digest(ascii(rows).encode()) if rows else "")

    @property
    def unfinished(self) -> list[str]:
        """The samples that were still waiting when a job was stopped."""
        return [name for name, reason in self.failures.items() if reason == NOT_YET_GATED]

    @property
    def removal_notes(self) -> list[str]:
        """Sentences that name every sample which was taken out, for whatever lacks them."""
        by_reason: dict[str, list[str]] = {}
        for name, reason in self.removed.items():
            by_reason.setdefault(reason, []).append(name)
        return [
            f"Left out, as {f'excluded ({reason})' if reason else 'removed from the run'}: "
            f"{', '.join(names)}."
            for reason, names in by_reason.items()
        ]

    def rows(
        self, samples: Iterable[str] | None = None, paths: Iterable[str] | None = None
    ) -> Iterator[Frequency]:
        """Iterate over counts and percentages, without loading pandas.

        Parameters
        ----------
        samples
            The names of the samples to include. By default, all gated samples.
        paths
            The names or paths of the populations to include. By default, all.

        Returns
        -------
        iterator of Frequency
            A row for each sample and population that has a gate.

        Examples
        --------
        >>> gating = gw.simulate_cohort(samples=2, events=500)
        >>> [(row.sample, row.parent_count) for row in gating.rows(paths=["Lymphocytes"])]
        [('flow01', 500), ('flow02', 500)]
        """
        chosen = self.strategy.by_path if paths is None else self.strategy.paths(paths)
        populations = [self.strategy.by_path[path] for path in chosen]
        for name in self.samples if samples is None else one_or_many(samples):
            yield from frequency_rows(
                name, self.gated(name), populations, self.findings.get(name, ())
            )

    def to_check(self) -> list[Frequency]:
        """List the samples that have a doubtful gate, least confident sample first.

        Every gate is doubtful in a sample that fails a check. Gates below an empty population are
        ignored, since the fault lies above them.

        Returns
        -------
        list of Frequency
            For each such sample, the row of its least confident flagged gate.

        Examples
        --------
        Gates that were not predicted have no confidence, and are never listed.

        >>> gw.simulate_cohort(samples=2, events=500).to_check()
        []
        """
        flagged = [
            row
            for row in self.rows()
            if row.confidence is not None
            and (row.parent_count or self.strategy[row.population].parent == ROOT)
            and (
                self.samples[row.sample].gates[row.population].flags or row.sample in self.findings
            )
        ]
        scores = self.confidence()
        worst = {r.sample: r for r in sorted(flagged, key=lambda r: -(r.confidence or 0))}
        return sorted(worst.values(), key=lambda row: scores[row.sample])

    def confidence(self) -> dict[str, float]:
        """Average the confidence of each sample's gates.

        Returns
        -------
        dict
            From 0 to 1, by sample name. Samples whose gates have no confidence are left out.

        Examples
        --------
        >>> gating = gw.simulate_cohort(samples=2, events=500)
        >>> list(gw.train(gating.cohort, gates=gating).predict(gating.cohort).confidence())
        ['flow01', 'flow02']
        """
        scores = {
            name: [each.confidence for each in gated.gates.values() if each.confidence is not None]
            for name, gated in self.samples.items()
        }
        for name in self.findings:
            scores[name] = [min(each, MAX_FLAGGED_CONFIDENCE) for each in scores[name]]
        return {name: sum(own) / len(own) for name, own in scores.items() if own}

    def frequencies(self) -> "pd.DataFrame":
        """Tabulate counts and percentages, as in `populations.csv`.

        Returns
        -------
        pandas.DataFrame
            A row for each sample and population, with the fields of `Frequency` as columns.

        Examples
        --------
        >>> gating = gw.simulate_cohort(samples=2, events=500)
        >>> gating.frequencies()[["sample", "population", "percent_of_parent"]].shape
        (14, 3)
        """
        import pandas as pd

        fractional = dict.fromkeys(["percent_of_parent", "percent_of_total", "confidence"], "float")
        table = pd.DataFrame(self.rows(), columns=list(Frequency._fields))
        return table.astype(fractional | {"stored_count": "Int64"})

    def quality_rows(self) -> Iterator[QualityRow]:
        """Each sample's row of `quality.csv`."""
        for name, gated in self.samples.items():
            findings = self.findings.get(name, ())
            yield QualityRow.of(name, gated.counts[ROOT], gated.measurements, findings)
        for name, reason in self.removed.items():
            if reason:
                events = self.removed_identities.get(name, Identity()).acquisition.events
                yield QualityRow(name, events or 0, EXCLUDED, reason)

    def quality(self) -> "pd.DataFrame":
        """Tabulate the sample checks, as in `quality.csv`.

        Returns
        -------
        pandas.DataFrame
            A row for each sample. Its `flags` and `reasons` are empty if the sample is sound.
            An excluded sample has the flag `excluded`, and the reason that was given.

        Examples
        --------
        >>> truth = gw.simulate_cohort(samples=1, events=300)
        >>> gw.apply(truth, truth.cohort).quality()["reasons"].tolist()
        ['It has only 300 events.']
        """
        import pandas as pd

        return pd.DataFrame(self.quality_rows(), columns=list(QualityRow._fields))

    def gated(self, name: str) -> GatedSample:
        """A sample's gates and counts."""
        if not isinstance(name, str):
            raise InputError("Give a sample by its name, as in `list(gating.samples)`.")
        if name not in self.samples:
            unknown = f"There is no sample '{name}'.{suggestion(name, self.samples)}"
            raise NotFoundError(self.failures.get(name, unknown))
        return self.samples[name]
