"""The population tree."""

from collections import Counter
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from itertools import islice

from gatewright.data.axis import Axis
from gatewright.data.errors import InputError, NotFoundError, suggestion
from gatewright.data.names import one_or_many
from gatewright.gates.gate import Gate

# The path of all events, which is the parent of the top populations.
ROOT = ""
# Far more than any real tree has. It bounds the work that a damaged file can cause.
MAX_POPULATIONS = 10_000
# Levels. Trees are walked by recursion, so this stays well below Python's limit.
MAX_DEPTH = 100
# Populations that a repr shows.
_MAX_LINES = 60


def child_path(parent: str, name: str) -> str:
    """Names from the top joined by `/`, with a slash inside a name written `\\/`."""
    escaped = name.replace("/", "\\/")
    return f"{parent}/{escaped}" if parent else escaped


@dataclass(frozen=True)
class Population:
    """A node of the tree. It has no shape, since each sample has its own gate.

    Attributes
    ----------
    name
        It is unique among its siblings.
    parent
        The parent's path, or `""` for a population at the top.
    axes
        The axes that its gate is drawn on. A Boolean population has none.
    operands
        For a Boolean population, the paths of the populations that it combines.
    path
        The names from the top of the tree down to this one, joined by `/`.

    Examples
    --------
    >>> gw.Population("CD4", parent="Live/CD3").path
    'Live/CD3/CD4'
    """

    name: str
    parent: str = ROOT
    axes: tuple[Axis, ...] = ()
    operands: tuple[str, ...] = ()

    def __repr__(self) -> str:
        on = f" on {' x '.join(axis.label for axis in self.axes)}" if self.axes else ""
        return f"<Population '{self.path}'{on}>"

    @classmethod
    def gated_by(cls, gate: Gate, name: str, parent: str = ROOT) -> "Population":
        return cls(name, parent, gate.axes, gate.operands)

    @cached_property
    def path(self) -> str:
        return child_path(self.parent, self.name)


@dataclass(frozen=True)
class Plot:
    """Siblings on the same channels. A Boolean population is alone on a plot without axes."""

    parent: str
    axes: tuple[Axis, ...]
    populations: tuple[str, ...]


class Strategy:
    """A tree of populations, without shapes.

    Index it by a population's path, or by its name if that is unique. Iterating gives each
    population followed by its descendants.

    Parameters
    ----------
    populations
        The populations, in any order. Every parent and Boolean operand must be among them.

    Examples
    --------
    >>> strategy = gw.Strategy([gw.Population("CD3"), gw.Population("CD4", parent="CD3")])
    >>> strategy
    CD3
      CD4
    >>> strategy["CD4"].path
    'CD3/CD4'
    """

    def __init__(self, populations: Iterable[Population]) -> None:
        given: dict[str, Population] = {}
        children: dict[str, list[Population]] = {}
        for population in populations:
            if not isinstance(population, Population):
                raise InputError("A Strategy is made of Populations. For gates, use `gw.Tree`.")
            if not population.name:
                raise InputError(f"A population under '{population.parent}' has no name.")
            if given.setdefault(population.path, population) is not population:
                raise InputError(f"Two populations are called '{population.path}'. Rename one.")
            if len(given) > MAX_POPULATIONS:
                raise InputError(f"The tree has more than {MAX_POPULATIONS:,} populations.")
            children.setdefault(population.parent, []).append(population)
        needs = {path: {each.parent, *each.operands} - {ROOT} for path, each in given.items()}
        for path, needed in needs.items():
            if unknown := needed - given.keys():
                raise InputError(f"'{path}' needs '{min(unknown)}', which is not in the tree.")
        self.by_path = {each.path: each for each in _depth_first(children, ROOT, 0)}
        try:
            self.gating_order = tuple(TopologicalSorter(needs).static_order())
        except CycleError as error:
            cycle = " -> ".join(error.args[1])
            raise InputError(f"Boolean gates depend on each other in a cycle: {cycle}.") from None

    @classmethod
    def union(cls, strategies: Iterable["Strategy"]) -> "Strategy":
        """Merge trees. Where several have the same path, the first one's population is kept."""
        merged: dict[str, Population] = {}
        for strategy in strategies:
            for population in strategy:
                merged.setdefault(population.path, population)
        return cls(merged.values())

    def __iter__(self) -> Iterator[Population]:
        return iter(self.by_path.values())

    def __len__(self) -> int:
        return len(self.by_path)

    def __contains__(self, item: object) -> bool:
        """True for each population that iterating gives, and for each key that indexing takes."""
        if isinstance(item, Population):
            return self.by_path.get(item.path) == item
        return item in self.by_path or item in self.short_names.values()

    def __getitem__(self, name: str) -> Population:
        """A population by its path, or by its name where that is unique."""
        if not isinstance(name, str):
            raise NotFoundError(f"Give one population, by its name or path as text, not {name!r}.")
        if name in self.by_path:
            return self.by_path[name]
        named = [population for population in self if population.name == name]
        if len(named) == 1:
            return named[0]
        if named:
            paths = ", ".join(f"'{population.path}'" for population in named)
            raise NotFoundError(f"Several populations are called '{name}'. Give a path: {paths}.")
        hint = suggestion(name, self.short_names.values())
        raise NotFoundError(f"There is no population '{name}'.{hint}")

    def __repr__(self) -> str:
        lines = ["  " * self.depth(each.path) + each.name for each in islice(self, _MAX_LINES)]
        more = len(self) - len(lines)
        return "\n".join([*lines, f"and {more:,} more"] if more else lines)

    def paths(self, names: Iterable[str]) -> list[str]:
        """The paths of populations given by name or path."""
        return [self[name].path for name in one_or_many(names)]

    def depth(self, path: str) -> int:
        return len(self.lineage(path)) - 1

    def lineage(self, path: str) -> list[str]:
        """The names from the top of the tree down to a population."""
        return [*self.lineage(self[path].parent), self[path].name] if path else []

    def with_dependents(self, skipped: Mapping[str, str]) -> dict[str, str]:
        """Extend reasons for skipping populations, by path, to all that depend on them."""
        reasons = dict(skipped)
        for population in map(self.__getitem__, self.gating_order if skipped else ()):
            if needed := reasons.keys() & {population.parent, *population.operands}:
                reasons.setdefault(population.path, f"It depends on '{min(needed)}'.")
        return reasons

    @cached_property
    def short_names(self) -> dict[str, str]:
        """For each path, the population's name, or the path where the name is not unique."""
        uses = Counter(population.name for population in self)
        return {each.path: each.name if uses[each.name] == 1 else each.path for each in self}

    @cached_property
    def plots(self) -> tuple[Plot, ...]:
        """The plots, each after those that it depends on."""
        groups: dict[object, list[Population]] = {}
        for population in map(self.by_path.__getitem__, self.gating_order):
            channels = frozenset(
                (axis.channel, bool(axis.compensation), axis.ratio) for axis in population.axes
            )
            key = (population.parent, channels) if channels else population.path
            groups.setdefault(key, []).append(population)
        return tuple(
            Plot(group[0].parent, group[0].axes, tuple(each.path for each in group))
            for group in groups.values()
        )

    @cached_property
    def families(self) -> tuple[tuple[Plot, ...], ...]:
        """`plots`, with those of one parent together, so that its events are read once."""
        groups: dict[object, list[Plot]] = {}
        for plot in self.plots:
            groups.setdefault(plot.parent if plot.axes else plot.populations, []).append(plot)
        return tuple(map(tuple, groups.values()))

    def plot_of(self, name: str) -> Plot:
        return self._plots_by_path[self[name].path]

    @cached_property
    def _plots_by_path(self) -> dict[str, Plot]:
        return {path: plot for plot in self.plots for path in plot.populations}

    def as_gated_by(self, gates: Mapping[str, Gate]) -> "Strategy":
        """The tree for one sample's gates, whose Booleans may have other operands."""
        shared = [each for each in self if each.path in gates]
        if all(each.operands == gates[each.path].operands for each in shared):
            return self
        return Strategy(Population.gated_by(gates[p.path], p.name, p.parent) for p in shared)

    def without(self, paths: Container[str]) -> "Strategy":
        return Strategy(each for each in self if each.path not in paths)

    def needed_by(self, names: Iterable[str]) -> set[str]:
        """The paths that these populations need, their own included."""
        needed, waiting = {ROOT}, self.paths(names)
        while waiting:
            if (path := waiting.pop()) not in needed:
                needed.add(path)
                waiting += (self[path].parent, *self[path].operands)
        return needed - {ROOT}

    def leading_to(self, names: Iterable[str]) -> "Strategy":
        """The part of the tree that these populations need."""
        kept = self.needed_by(names)
        return Strategy(population for population in self if population.path in kept)


def _depth_first(
    children: dict[str, list[Population]], parent: str, depth: int
) -> Iterator[Population]:
    for population in children.get(parent, ()):
        if depth >= MAX_DEPTH:
            raise InputError(f"The tree is nested more than {MAX_DEPTH} deep.")
        yield population
        yield from _depth_first(children, population.path, depth + 1)


def whole_plots(strategy: Strategy, paths: set[str]) -> set[str]:
    """These populations, and their siblings on the same plots."""
    plots = (plot for plot in strategy.plots if not paths.isdisjoint(plot.populations))
    return {path for plot in plots for path in plot.populations}
