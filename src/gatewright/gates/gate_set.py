"""Gates as a file holds them, before they are matched to samples."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path

from gatewright.data.acquisition import Acquisition
from gatewright.data.cohort import Cohort
from gatewright.data.compensation import Spillover
from gatewright.data.errors import InputError
from gatewright.data.matching import Identity, Matcher
from gatewright.data.matrices import refuse_unused_matrix
from gatewright.data.names import are_other_batches
from gatewright.data.sample import Sample
from gatewright.gates.frequency import counts_agree
from gatewright.gates.gate_tree import GateTree
from gatewright.gates.gated_sample import GatedSample
from gatewright.gates.marker_values import agreed_detectors
from gatewright.gates.provenance import Provenance
from gatewright.gates.strategy import Strategy
from gatewright.gates.unit_check import refuse_other_units


@dataclass(frozen=True, eq=False)
class ListedSample:
    """A sample as a gate file describes it.

    Attributes
    ----------
    location
        Its path where the file was saved, which is often stale.
    read_tree
        Reads its gates on demand, since most samples of a large workspace are never used.
    names
        Its other names in the gate file.
    acquisition
        As much as the file states, to tell apart samples of one name.
    counts
        Its counts by path, where those are not stored with its gates.
    """

    location: str
    read_tree: Callable[[], GateTree] = field(repr=False)
    names: tuple[str, ...] = ()
    acquisition: Acquisition = field(default_factory=Acquisition)
    spillover: Spillover | None = None
    counts: Mapping[str, int] | None = None

    @classmethod
    def of(cls, identity: Identity, tree: GateTree) -> "ListedSample":
        return cls(identity.location, lambda: tree, identity.names, identity.acquisition)

    @property
    def tree(self) -> GateTree:
        return _tree_of(self)

    @property
    def identity(self) -> Identity:
        return Identity(self.location, self.names, self.acquisition)

    def has_counts_of(self, sample: Sample) -> bool | None:
        """Whether these gates reproduce most stored counts on the sample. None if unknown."""
        if sample.adjustments.spillover:  # Another matrix gives other counts.
            return None
        try:
            tree = self.tree.resolved_for(sample)
            saved = {path: each.stored_count for path, each in tree.gates.items()}
            stored: Mapping[str, int | None] = self.counts if self.counts is not None else saved
            # Empty and full populations look alike in every sample.
            informative = {p: n for p, n in stored.items() if n and n < len(sample)}
            membership = tree.membership(sample)
        except InputError:
            return None
        agreeing = [counts_agree(membership.count(path), n) for path, n in informative.items()]
        return 2 * sum(agreeing) > len(agreeing) if agreeing else None


@lru_cache(32)
def _tree_of(listed: ListedSample) -> GateTree:
    """Only the latest trees are kept, since each takes tens of kilobytes."""
    return listed.read_tree()


@dataclass(frozen=True, eq=False, repr=False)
class GateSet:
    """Gates as a file holds them, before they are matched to samples.

    Make one with `read_gates`, and pass it wherever `gates` is asked for.

    Attributes
    ----------
    source
        The file or folder that the gates were read from.
    listed
        The samples that the file names, each with its own gates.
    template
        The gates for any sample that is not listed, if the file has such gates.
    template_is_own
        Whether the template counts as an unlisted sample's own gates, to learn from or to score
        against. It always does if no sample is listed.
    workspace
        The FlowJo workspace that the gates came from, if any.
    made_for
        The sample that a Gating-ML file was exported for, if it says.
    cohort
        The samples that are being matched, so that two of them cannot match one listed sample.
    draw
        In place of a template: makes the gates on any sample's own channels and scales.

    Examples
    --------
    >>> _ = gw.export(gw.simulate_cohort(samples=2, events=500, folder="fcs"), "wsp", "study.wsp")
    >>> len(gw.read_gates("study.wsp").listed)
    2
    """

    source: Path
    listed: tuple[ListedSample, ...] = ()
    template: GateTree | None = None
    template_is_own: bool = False
    workspace: Path | None = None
    made_for: Identity | None = None
    cohort: Cohort | None = None
    draw: Callable[[Sample, Callable[[], Mapping[str, str]]], GateTree] | None = None

    def __repr__(self) -> str:
        whose = f"{len(self.listed)} samples" if self.listed else "for any sample"
        return f"<GateSet from {self.source.name}: {whose}>"

    @staticmethod
    def shared_tree(listed: Iterable[ListedSample]) -> GateTree | None:
        """The gates that all gated samples have in common, if none was tailored."""
        trees = (
            replace(tree, gates={path: p.for_any_sample for path, p in tree.gates.items()})
            for each in listed
            if (tree := each.tree).gates
        )
        first = next(trees, None)
        shapes = {path: p.gate for path, p in first.gates.items()} if first else {}
        is_shared = all({path: p.gate for path, p in t.gates.items()} == shapes for t in trees)
        return first if is_shared else None

    @property
    def provenance(self) -> Provenance:
        source = self.source.resolve() if self.source.exists() else None
        return Provenance(gates=source, workspace=self.workspace and self.workspace.resolve())

    @cached_property
    def matcher(self) -> Matcher[ListedSample]:
        entries = ((each, each.identity) for each in self.listed)
        return Matcher(entries, self.source.name, self.cohort)

    @cached_property
    def _detectors(self) -> dict[str, str]:
        return agreed_detectors(self.cohort) if self.cohort else {}

    def listing(self, sample: Sample) -> ListedSample | None:
        """The entry that is this sample, if there is one."""
        if not self.listed:
            return None
        identity = Identity.of(sample)
        found = self.matcher.find(identity, lambda listed: listed.has_counts_of(sample))
        if any(each.tree.gates != found[0].tree.gates for each in found[1:]):
            candidates = ", ".join(each.location or each.identity.title for each in found[:5])
            raise InputError(
                f"{self.source.name} has {len(found)} differently gated samples that could be "
                f"{sample.title}: {candidates}. Remove the ones that are not meant."
            )
        for namesake in () if found else self.matcher.namesakes(identity):
            # The sample may be a subset of the file that was gated. Falling back to the template
            # would hide that, so refuse it.
            events = namesake.acquisition.events
            is_other = sample.acquisition.keyword_conflict(namesake.acquisition)
            is_other_batch = are_other_batches(identity.path, namesake.path)
            if events not in (None, len(sample)) and not (is_other or is_other_batch):
                raise InputError(
                    f"{sample.title} has {len(sample):,} events, but the file of that name in "
                    f"{self.source.name} has {events:,}. Give the file that was gated, or rename "
                    "this one."
                )
        return found[0] if found else None

    def tree_for(self, sample: Sample, *, or_template: bool = False) -> GateTree:
        """The sample's own gates."""
        if self.draw:
            return self.draw(sample, lambda: self._detectors).resolved_for(sample)
        listed = self.listing(sample)
        usable = or_template or self.template_is_own or not self.listed
        try:
            tree = listed.tree if listed else self.template if usable else None
        except InputError as error:
            raise InputError(f"{self.source.name}, sample {sample.title}: {error}") from None
        if tree is None or not (tree.gates or tree.skipped):
            raise InputError(
                f"{self.source.name} has no gates for {sample.title}."
                f"{'' if listed else self._about_namesake(sample)} Gate it there, leave it out, "
                "or use `train` and `predict` to gate new samples."
            )
        tree = tree.resolved_for(sample)
        is_own = bool(listed and listed.acquisition.has_same_events(sample.acquisition))
        refuse_other_units(sample, [each.gate for each in tree.gates.values()], is_own=is_own)
        return tree

    def gate(self, sample: Sample, *, own_only: bool = False) -> tuple[Strategy, GatedSample]:
        """Gate a sample with the gates that the file has for it, where it has their channels."""
        tree = self.tree_for(sample, or_template=not own_only).without_missing_channels(sample)
        refuse_unused_matrix(sample, (axis for each in tree.strategy for axis in each.axes))
        gated = GatedSample.from_membership(tree.gates, tree.membership(sample), tree.skipped)
        return tree.strategy, gated

    def _about_namesake(self, sample: Sample) -> str:
        for namesake in self.matcher.namesakes(Identity.of(sample)):
            conflict = namesake.acquisition.conflict(sample.acquisition)
            reason = f"it has {conflict}" if conflict else f"it is {namesake.location}"
            return f" The file of that name there is another acquisition: {reason}."
        return ""
