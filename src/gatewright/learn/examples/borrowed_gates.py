"""A gate for a population that the examples label but have no events in.

Unstimulated examples may hold no CD69+ CD4 cells at all. Where the tree has a counterpart, such as
CD69+ CD8 cells on the same axes, its rectangle is borrowed and cut back to clear every event.
"""

from collections.abc import Mapping

import numpy as np

from gatewright.gates.strategy import Plot, Strategy
from gatewright.learn.examples.lesson import Lesson
from gatewright.learn.geometry.outlines import Outline

_CLEARANCE = 0.005
# A gate that has to give way by more than this is not the same gate.
_MOST_CUT = 0.15


def lend_gates(lessons: Mapping[Plot, Lesson], strategy: Strategy) -> dict[str, str]:
    """Fill in the lessons. Returns, for each population that borrowed, whom from."""
    places = {path: (plot, k) for plot in lessons for k, path in enumerate(plot.populations)}
    seen = {path for path, (plot, k) in places.items() if lessons[plot].gallery.shown[:, k].any()}
    lenders = {(places[p][0].axes, _own_words(p, strategy)): p for p in sorted(seen, reverse=True)}
    lent = {}
    for path in sorted(places.keys() - seen):
        plot, k = places[path]
        if lender := lenders.get((plot.axes, _own_words(path, strategy))):
            source, lesson = lessons[places[lender][0]], lessons[plot]
            shape = source.average_outlines()[places[lender][1]].shape(source.frame)
            if outline := _cleared(Outline.of(shape, lesson.frame), lesson):
                lesson.adopt(k, outline)
                lent[path] = lender
    return lent


def _own_words(path: str, strategy: Strategy) -> frozenset[str]:
    """The words of a population's name that are not in its parent's."""
    *above, own = (set(name.casefold().split()) for name in strategy.lineage(path))
    return frozenset(own.difference(*above[-1:]))


def _cleared(box: Outline, lesson: Lesson) -> Outline | None:
    """The box with the one edge moved in that leaves it empty soonest."""
    if not box.is_box:
        return None
    points = np.hstack([lesson.frame.to_unit(example.points) for example in lesson.examples])
    inside = points[:, box.distances(points) > 0]
    if not inside.size:
        return box
    low, high = box.vertices.min(axis=0), box.vertices.max(axis=0)
    cuts = np.array([inside.max(axis=1) - low, high - inside.min(axis=1)]) + _CLEARANCE
    if cuts.min() > _MOST_CUT:
        return None
    cuts[cuts > cuts.min()] = 0
    return box.moved(np.clip(box.vertices, low + cuts[0], high - cuts[1]))
