"""One tree for examples whose own trees differ in their populations, markers or scales."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from gatewright.data.axis import Axis
from gatewright.data.channels import counterpart
from gatewright.gates.strategy import Population, Strategy


def common_tree(
    strategies: Sequence[Strategy], earlier: Strategy, scales: Strategy
) -> tuple[Strategy, bool]:
    """Merge the examples' trees, and say whether their compensation matrices conflict.

    The populations of `earlier` keep their axes, and those of `scales` the scales of theirs.
    """
    union = Strategy(
        earlier.by_path.get(path) or _on_usual_markers(path, strategies)
        for path in Strategy.union([earlier, *strategies]).by_path
    )
    populations, mixed = [], False
    for plot in union.plots:
        seen = [s[p].axes for s in strategies for p in plot.populations if p in s.by_path]
        given = scales.by_path.get(plot.populations[0])
        is_settled = plot.populations[0] in earlier.by_path
        axes = list(plot.axes) if is_settled else []
        for axis in () if is_settled else plot.axes:
            versions = Counter(filter(None, (counterpart(axis, each) for each in seen)))
            marker = next((a.marker for a in versions if a.marker), "")
            mixed |= len({a.compensation for a in versions} - {None}) > 1
            usual = versions.most_common(1)[0][0]
            scale = counterpart(usual, given.axes if given else ()) or usual
            axes.append(
                replace(usual, marker=marker, transform=scale.transform, limits=scale.limits)
            )
        populations += [replace(union[path], axes=tuple(axes)) for path in plot.populations]
    by_path = {population.path: population for population in populations}
    return Strategy(by_path[population.path] for population in union), mixed


def _on_usual_markers(path: str, strategies: Sequence[Strategy]) -> Population:
    """The population as the first of those examples has it that agree on its markers most."""
    versions: dict[tuple[Axis, ...], list[Population]] = {}
    for own in (each.by_path[path] for each in strategies if path in each.by_path):
        versions.setdefault(tuple(Axis(a.channel, a.marker) for a in own.axes), []).append(own)

    def agreeing(axes: tuple[Axis, ...]) -> int:
        return sum(
            len(examples)
            for other, examples in versions.items()
            if len(other) == len(axes) and all(counterpart(axis, other) for axis in axes)
        )

    return versions[max(versions, key=agreeing)][0]
