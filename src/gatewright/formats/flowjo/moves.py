"""Making the rest of a workspace follow the populations that were moved, renamed or deleted."""

from collections.abc import Callable, Collection, Container, Iterable

from gatewright.formats.flowjo.reader import population_nodes
from gatewright.formats.flowjo.sample_writer import move_node
from gatewright.formats.xml import Element, attributes, child, children
from gatewright.formats.xml_shelf import Shelf
from gatewright.gates.gating import Gating
from gatewright.gates.strategy import ROOT

# By element, its attributes that hold a population's path.
_REFERENCES = {
    "Dependent": ("name",),
    "Statistic": ("ancestor",),
    "TColumn": ("analysisPath", "popname", "subset"),
    "DataLayer": ("path",),
}


class Moves:
    """The moves of the populations `among` these present paths.

    Attributes
    ----------
    paths
        Their present paths, by those that the workspace has.
    deleted
        The workspace's paths of the populations that are gone.
    """

    def __init__(self, gating: Gating, among: Container[str]) -> None:
        self._strategy = strategy = gating.strategy
        self.paths = {former: now for former, now in gating.provenance.moved if now in among}
        self.deleted = gating.provenance.deleted
        self._changed = {*self.paths, *self.deleted}
        # FlowJo does not mark a slash that is part of a name.
        self._names = {
            former.replace("\\/", "/"): "/".join(strategy.lineage(now))
            for former, now in self.paths.items()
        }

    def rename(self, top: Element, is_meant: Callable[[Element], bool] = lambda _: True) -> None:
        """Put the present paths in the Booleans, statistics, tables and layouts below `top`."""
        for element in filter(is_meant, top.iter(*_REFERENCES) if self._names else ()):
            for key in _REFERENCES[str(element.tag)]:
                name = element.get(key, "")
                above = [each for each in self._names if f"{name}/".startswith(f"{each}/")]
                if former := max(above, key=len, default=""):
                    element.set(key, self._names[former] + name.removeprefix(former))

    def follow(self, root: Element, written: Collection[Element], shelf: Shelf) -> None:
        """Change the groups of the `written` samples, and the tables and layouts.

        Other samples keep their trees, in which the changed gates become their own.
        """
        if not self._changed:
            return
        samples = {
            attributes(child(shelf.copy_of(sample), "DataSet")).get("sampleID"): sample
            for sample in children(child(root, "SampleList"), "Sample")
        }
        others = {number for number, sample in samples.items() if sample not in written}
        for group in children(child(root, "Groups"), "GroupNode"):
            members = {each.get("sampleID") for each in group.iter("SampleRef")} & samples.keys()
            if members - others and self._move_in_group(group):
                for sample in map(samples.__getitem__, members & others):
                    shelf.take(sample)
                    self._disown(sample, group.get("name"))
                    shelf.put(sample)
        for editor in children(root, "TableEditor", "LayoutEditor"):
            self.rename(editor, lambda element: element.get("sampleID", "") not in others)

    def _move_in_group(self, group: Element) -> bool:
        """Returns whether the group had any of the populations."""
        found = {place.path: node for node, place, _ in population_nodes(group)}
        moving = {self.paths[path]: node for path, node in found.items() if path in self.paths}
        if self._changed.isdisjoint(found):
            return False
        self.rename(group)
        nodes = {ROOT: group} | {p: n for p, n in found.items() if p not in self._changed} | moving
        for population in (each for each in self._strategy if each.path in moving):
            if population.parent in nodes:
                move_node(moving[population.path], nodes[population.parent])
                moving[population.path].set("name", population.name)
            else:  # Only the samples have the new parent, so only they can have its branch.
                _remove([moving[population.path]])
        _remove(found[path] for path in self.deleted if path in found)
        while broken := _booleans_without_operands(group):
            _remove(broken)
        return True

    def _disown(self, sample: Element, group: str | None) -> None:
        for node, place, _ in population_nodes(child(sample, "SampleNode")):
            for each in node.iter() if place.path in self._changed else ():
                if each.get("owningGroup") == group:
                    each.set("owningGroup", "")


def _booleans_without_operands(group: Element) -> list[Element]:
    nodes = {name: node for node, _, name in population_nodes(group)}
    return [
        node
        for node in nodes.values()
        if any(each.get("name") not in nodes for each in children(child(node, "Dependents")))
    ]


def _remove(nodes: Iterable[Element]) -> None:
    for node in nodes:
        if (holder := node.getparent()) is not None:
            holder.remove(node)
