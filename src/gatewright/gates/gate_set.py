"""Gates as a file holds them, before they meet the events."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path, PureWindowsPath

from gatewright.data.compensation import Spillover
from gatewright.data.errors import InputError
from gatewright.data.sample import Sample
from gatewright.gates.gate_tree import GateTree
from gatewright.gates.gating import GatedSample, PlacedGate
from gatewright.gates.strategy import Strategy


@dataclass(frozen=True, eq=False)
class ListedSample:
    """A sample as a gate file describes it.

    Attributes
    ----------
    location
        Its path where the file was saved, which is often stale.
    read_tree
        Gives its gates. Most samples of a large workspace are never asked for theirs.
    names
        What else it is called there.
    events
        Its number of events, if stated, to confirm a match.
    keywords
        FCS keywords, if stated, to tell apart samples of one name.
    """

    location: str
    read_tree: Callable[[], GateTree]
    names: tuple[str, ...] = ()
    events: int | None = None
    keywords: Mapping[str, str] = field(default_factory=dict)
    spillover: Spillover | None = None

    @cached_property
    def tree(self) -> GateTree:
        return self.read_tree()

    @property
    def file_name(self) -> str:
        return PureWindowsPath(self.location).name


@dataclass(frozen=True, eq=False, repr=False)
class GateSet:
    """Gates tailored to listed samples, and perhaps a `template` for any other sample.

    The template counts as another sample's own gates, to learn from or score against, only where
    no sample is listed or `template_is_own`. `workspace` is the FlowJo file that they stem from.
    """

    source: Path
    listed: tuple[ListedSample, ...] = ()
    template: GateTree | None = None
    template_is_own: bool = False
    workspace: Path | None = None

    def __repr__(self) -> str:
        return f"<GateSet from {self.source.name}: {len(self.listed)} samples>"

    @staticmethod
    def shared_tree(listed: Iterable[ListedSample]) -> GateTree | None:
        """The gates that all gated samples have in common, if none was tailored."""
        trees = [each.tree for each in listed if each.tree.gates]
        shapes = {frozenset((path, p.gate) for path, p in tree.gates.items()) for tree in trees}
        if len(shapes) != 1:
            return None
        gates = {path: PlacedGate(p.gate, p.origin) for path, p in trees[0].gates.items()}
        return replace(trees[0], gates=gates)

    @property
    def provenance(self) -> dict[str, str]:
        sources = {"gates": self.source, "workspace": self.workspace}
        return {key: str(path.resolve()) for key, path in sources.items() if path}

    def listing(self, sample: Sample) -> ListedSample | None:
        """The entry for this sample: by file name, else by its other names, and by its size."""
        own_names = (sample.title, sample.name, sample.keywords.get("$FIL", ""))
        named = [self._by_file_name.get(sample.title.casefold(), [])]
        named += [self._by_other_name.get(name.casefold(), []) for name in own_names]
        for candidates in named:
            if same_size := [each for each in candidates if each.events in (None, len(sample))]:
                return self._likeliest(same_size, sample)
            if named[0]:
                raise InputError(
                    f"{sample.title} has {len(sample):,} events, but the file of that name in "
                    f"{self.source.name} has {named[0][0].events:,}. Give the file that was gated, "
                    "or rename this one."
                )
        return None

    def tree_for(self, sample: Sample, *, or_template: bool = False) -> GateTree:
        """The sample's own gates."""
        listed = self.listing(sample)
        usable = or_template or self.template_is_own or not self.listed
        try:
            tree = listed.tree if listed else self.template if usable else None
        except InputError as error:
            raise InputError(f"{self.source.name}, sample {sample.title}: {error}") from None
        if tree is None or not (tree.gates or tree.skipped):
            raise InputError(
                f"{self.source.name} has no gates for {sample.title}. Gate it there, leave it "
                "out, or use `train` and `predict` to gate new samples."
            )
        return tree.resolved_for(sample)

    def gate(self, sample: Sample, *, own_only: bool = False) -> tuple[Strategy, GatedSample]:
        """Gate a sample with the gates that the file has for it."""
        tree = self.tree_for(sample, or_template=not own_only)
        return tree.strategy, GatedSample.counted(tree.gates, tree.membership(sample), tree.skipped)

    def _likeliest(self, candidates: list[ListedSample], sample: Sample) -> ListedSample:
        def likeness(listed: ListedSample) -> tuple[int, int]:
            theirs = PureWindowsPath(listed.location).parts[::-1]
            ours = sample.path.resolve().parts[::-1] if sample.path else ()
            folders = sum(a.casefold() == b.casefold() for a, b in zip(theirs, ours, strict=False))
            keywords = sum(sample.keywords.get(k) == v for k, v in listed.keywords.items())
            return keywords, folders

        best = max(candidates, key=likeness)
        rivals = [each for each in candidates if likeness(each) == likeness(best)]
        if any(each.tree.gates != best.tree.gates for each in rivals):
            raise InputError(
                f"{self.source.name} has {len(rivals)} differently gated samples that could be "
                f"{sample.title}. Remove the ones that are not meant."
            )
        return best

    @cached_property
    def _by_file_name(self) -> dict[str, list[ListedSample]]:
        return _index((listed.file_name, listed) for listed in self.listed)

    @cached_property
    def _by_other_name(self) -> dict[str, list[ListedSample]]:
        return _index((name, listed) for listed in self.listed for name in set(listed.names))


def _index(entries: Iterable[tuple[str, ListedSample]]) -> dict[str, list[ListedSample]]:
    index: dict[str, list[ListedSample]] = {}
    for name, listed in entries:
        if name:
            index.setdefault(name.casefold(), []).append(listed)
    return index
