"""How a run was made, in the detail that a paper's methods need."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from statistics import median

from gatewright.data.axis import Axis
from gatewright.data.compensation import Spillover
from gatewright.data.errors import InputError
from gatewright.data.wording import counted, some_of
from gatewright.gates.gating import Gating
from gatewright.gates.share import DEFAULT_PERCENTILE, EVERY_POPULATION, Share
from gatewright.gates.strategy import ROOT
from gatewright.learn.corrections import run_model
from gatewright.learn.plot_model import HELD_STILL
from gatewright.present.marker_names import named_axes
from gatewright.present.sections.comparisons import StoredComparison
from gatewright.present.sections.method_names import method_details, method_name
from gatewright.present.sections.page import BLANK, Column, PageTable
from gatewright.present.sections.roster import Roster
from gatewright.present.sections.sample_plots import DrawnSample
from gatewright.present.ticks import scale_name
from gatewright.runs.folder import checksum
from gatewright.stats.learning_curve import OTHER_FOLDS

_LIBRARIES = {"gatewright": "Gatewright", "numpy": "NumPy", "scipy": "SciPy", "numba": "Numba"}
_ORIGINS = {
    "predicted": "placed by the model",
    "drawn": "taken as they were drawn",
    "traced": "traced around labelled events",
    "found": "found from the events alone",
    "edited": "drawn or corrected in review",
    "accepted": "accepted unchanged in review",
}


def how_gated(gating: Gating) -> str:
    """One sentence on where the gates came from."""
    provenance = gating.provenance
    if provenance.method == "clean":
        return "The clean-up gates were placed automatically, without examples."
    if provenance.method == "search":
        return "The gates were found by a search for those that best isolate each target."
    if provenance.examples == OTHER_FOLDS:
        return "Each sample's gates were placed by a model that had not seen it."
    if provenance.examples:
        examples = counted(len(provenance.examples), "gated example")
        return f"The gates were placed automatically, by a model that learned from {examples}."
    origins = {placed.origin for own in gating.samples.values() for placed in own.gates.values()}
    source = f" from {provenance.gates.name}" if provenance.gates else ""
    if "traced" in origins:
        return f"The gates were traced around labelled events, with the tree{source or ' given'}."
    return f"The gates were taken as they were drawn{source}."


class Methods:
    """The methods as paragraphs, and the tables and lists that go with them."""

    def __init__(
        self,
        roster: Roster,
        drawn: Mapping[str, DrawnSample],
        comparisons: Sequence[StoredComparison],
    ) -> None:
        self._roster, self._gating, self._provenance = (
            roster,
            roster.gating,
            roster.gating.provenance,
        )
        self._drawn, self._comparisons = drawn, comparisons

    def paragraphs(self) -> dict[str, str]:
        parts = {
            "Samples": self._samples(),
            "Gating": self._gates(),
            "Locked and shared gates": self._fixed_gates(),
            "Origin and review": self._review(),
            "Statistics": self._statistics(),
            "Software": self._software(),
        }
        texts = {title: " ".join(filter(None, sentences)) for title, sentences in parts.items()}
        return {title: text for title, text in texts.items() if text}

    def channels(self) -> PageTable:
        """Each way in which a gate shows a channel. Samples may differ in it."""
        samples: dict[tuple[str, ...], set[str]] = {}
        for name, gated in self._gating.samples.items():
            axes = [axis for placed in gated.gates.values() for axis in placed.gate.axes]
            for axis in named_axes(self._gating, axes):
                samples.setdefault(_describe_axis(axis), set()).add(name)
        rows = sorted(samples)
        headings = ("Channel", "Marker", "Scale", "Compensation")
        columns = [Column.of(h, (row[n] for row in rows)) for n, h in enumerate(headings)]
        columns.append(Column.of("Samples", (len(samples[row]) for row in rows)))
        return PageTable(columns, len(columns))

    def edits(self) -> Iterator[str]:
        times = {(c.sample, c.path): s.time for s in self._gating.history for c in s.changes}
        for name in self._roster.names:
            for path, placed in self._gating.samples[name].gates.items():
                if placed.origin == "edited":
                    time = times.get((name, path), "")[:16].replace("T", " ")
                    copied = placed.copied_from and f"copied from {placed.copied_from}"
                    facts = [self._roster.titles[path], time and f"{time} UTC", copied]
                    yield f"{name}: {', '.join(filter(None, facts))}"

    def checksums(self) -> list[tuple[str, str]]:
        sources = [(each.name, checksum(each) or "not found") for each in self._provenance.sources]
        drawn = (self._drawn[name] for name in self._roster.names if name in self._drawn)
        return sources + [(each.file, each.checksum or "in memory") for each in drawn]

    def _samples(self) -> Iterator[str]:
        gating = self._gating
        if events := [gated.counts[ROOT] for gated in gating.samples.values()]:
            simulated = "simulated sample" if self._provenance.simulated else "sample"
            sizes = f"a median of {median(events):,.0f} events ({min(events):,} to {max(events):,})"
            sizes = f"{events[0]:,} events a sample" if len(set(events)) == 1 else sizes
            yield f"The analysis covers {counted(len(events), simulated)}, with {sizes}."
        if instruments := sorted({each.instrument for each in self._drawn.values()} - {""}):
            yield f"The files name their cytometer as {some_of(instruments)}."
        measured = [each.measurements for each in gating.samples.values() if each.measurements]
        if dates := sorted({each.date for each in measured} - {""}):
            span = f"on {dates[0]}" if len(dates) == 1 else f"from {dates[0]} to {dates[-1]}"
            yield f"They were acquired {span}."
        if excluded := len(gating.failures) + len(gating.removed):
            yield f"{counted(excluded, 'other sample')} {_was(excluded)} excluded."
        if measured:
            flagged = len(gating.findings)
            outcome = (
                f"{flagged:,} {_was(flagged)} flagged and kept" if flagged else "none was flagged"
            )
            yield (
                f"{counted(len(measured), 'sample')} {_was(len(measured))} checked automatically "
                f"for faults of acquisition, compensation, staining and viability; {outcome}."
            )

    def _gates(self) -> Iterator[str]:
        provenance = self._provenance
        yield how_gated(self._gating)
        if provenance.examples:
            if provenance.examples != OTHER_FOLDS:
                label = "example was" if len(provenance.examples) == 1 else "examples were"
                yield f"The {label} {', '.join(provenance.examples)}."
            if provenance.sources:
                yield f"The manual gates are from {some_of([s.name for s in provenance.sources])}."
            seed = "" if provenance.seed is None else f", with random seed {provenance.seed}"
            yield f"Gates were placed by {method_name(provenance.method)}{seed}."
            yield method_details(provenance.method)
        elif provenance.workspace and provenance.workspace != provenance.gates:
            yield f"They were first drawn in {provenance.workspace.name}."
        if provenance.viability:
            yield f"Dead cells were found on {provenance.viability}."
        yield "Counts are of all events inside each gate, with no subsampling."

    def _fixed_gates(self) -> Iterator[str]:
        provenance = self._provenance
        locked, still = list(provenance.lock), list[str]()
        with suppress(InputError):  # A damaged model is no reason to have no report.
            if model := run_model(provenance.current_model):
                locked += model.locked
                kinds = (each for plot in model.plots for each in plot.gate_kinds.items())
                still = [path for path, kind in kinds if kind == HELD_STILL and path not in locked]
        if locked:
            yield f"Locked, and so the same in every sample unless edited: {self._listed(locked)}."
        yield from map(self._shared, provenance.share)
        if provenance.examples and not locked and not provenance.share:
            yield "No gate was locked, or shared between samples."
        shared = {self._title(each.population) for each in provenance.share}
        still = [path for path in still if self._title(path) not in shared]
        if still and EVERY_POPULATION not in shared:
            yield (
                "The same in all examples, and so moved only where a whole sample had shifted: "
                f"{self._listed(still)}."
            )

    def _shared(self, share: Share) -> str:
        is_all = share.population == EVERY_POPULATION
        what = "Each gate" if is_all else f"The gate of {self._title(share.population)}"
        what += "" if is_all else ", with any siblings on its plot,"
        group = f"each {share.by}" if share.by else "the whole study"
        where = f"its controls ({' = '.join(share.on)})" if share.on else "its pooled events"
        text = f"{what} was placed once for {group}, on {where}, and given to all of its samples."
        if share.percentile is not None:
            text += f" A threshold is at percentile {share.percentile:g} of the controls."
        elif share.on and not is_all:
            text += (
                " A threshold is at the percentile of the controls at which the examples' controls "
                f"have it, or at {DEFAULT_PERCENTILE:g} if no example is a control."
            )
        return text

    def _review(self) -> Iterator[str]:
        samples = self._gating.samples.values()
        origins = Counter(placed.origin for own in samples for placed in own.gates.values())
        counts = [f"{n:,} {_was(n)} {_ORIGINS[origin]}" for origin, n in origins.most_common()]
        if len(origins) == 1 and origins.total() > 2:
            yield f"All {origins.total():,} gates were {_ORIGINS[next(iter(origins))]}."
        elif counts:
            yield f"Of {counted(origins.total(), 'gate')}, {'; '.join(counts)}."
        if not origins.keys() & {"edited", "accepted"}:
            yield "None was corrected or accepted in review."
        if corrections := self._provenance.corrections:
            yield f"The model then learned from {counted(corrections, 'corrected sample')}."

    def _statistics(self) -> Iterator[str]:
        current = [each for each in self._comparisons if each.has_contrasts]
        yield from (note for each in current for note in each.notes[:1])
        if current:
            yield (
                "Tests are two-sided, and q values are adjusted by the Benjamini-Hochberg method "
                "over all rows of each comparison."
            )

    def _software(self) -> Iterator[str]:
        names = _LIBRARIES | (
            {"torch": "PyTorch"} if self._provenance.method in ("unet", "unito") else {}
        )
        versions = []
        for package, name in names.items():
            with suppress(PackageNotFoundError):
                versions.append(f"{name} {version(package)}")
        yield f"This report was written with {', '.join(versions)}."
        if model := self._provenance.current_model:
            yield f"The model's fingerprint is {model.digest}."

    def _title(self, population: str) -> str:
        return self._roster.titles.get(population, population)

    def _listed(self, paths: Iterable[str]) -> str:
        return ", ".join(dict.fromkeys(map(self._title, paths)))


def _was(number: int) -> str:
    return "was" if number == 1 else "were"


def _describe_axis(axis: Axis) -> tuple[str, ...]:
    channel = f"{axis.channel} / {axis.ratio.denominator}" if axis.ratio else axis.channel
    compensation = "each file's own matrix" if axis.compensation else "values as stored"
    if isinstance(axis.compensation, Spillover):
        compensation = "a matrix kept with the gates"
    scale = "as in the table" if axis.table_range else scale_name(axis.transform)
    return channel, axis.marker or BLANK, scale, compensation
