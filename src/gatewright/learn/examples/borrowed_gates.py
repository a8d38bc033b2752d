"""A gate for a population that the examples label but have no events in.

Unstimulated examples may hold no CD69+ CD4 cells at all. Where the tree has a counterpart, such as
CD69+ CD8 cells on the same axes, its rectangle is borrowed and cut back to clear every event.
"""

import numpy as np

from gatewright.gates.outlines import Outline
from gatewright.gates.strategy import Plot, Strategy
from gatewright.learn.examples.training_set import TrainingSet

# Frames left between a cut edge and the nearest event, so that the event is clearly outside.
_CLEARANCE = 0.005
# Frames. A gate that must be cut by more than this is no longer the same gate.
_MAX_CUT = 0.15


def borrow_gates(training_sets: dict[Plot, TrainingSet], strategy: Strategy) -> dict[str, str]:
    """Add borrowed gates to the training sets, and return each borrower's counterpart."""
    places = {path: (plot, k) for plot in training_sets for k, path in enumerate(plot.populations)}
    seen = {
        path
        for path, (plot, k) in places.items()
        if training_sets[plot].binned.has_gate[:, k].any()
    }
    counterparts = {
        (places[p][0].axes, _name_words(p, strategy)): p for p in sorted(seen, reverse=True)
    }
    borrowed = {}
    for path in sorted(places.keys() - seen):
        plot, k = places[path]
        if counterpart := counterparts.get((plot.axes, _name_words(path, strategy))):
            source, training = training_sets[places[counterpart][0]], training_sets[plot]
            shape = source.average_outlines[places[counterpart][1]].shape(source.frame)
            if outline := _cut_to_exclude_events(Outline.of(shape, training.frame), training):
                training_sets[plot] = training.with_gate(k, outline)
                borrowed[path] = counterpart
    return borrowed


def _name_words(path: str, strategy: Strategy) -> frozenset[str]:
    """The words of a population's name that are not in its parent's."""
    *above, own = (set(name.casefold().split()) for name in strategy.lineage(path))
    return frozenset(own.difference(*above[-1:]))


def _cut_to_exclude_events(box: Outline, training: TrainingSet) -> Outline | None:
    """Empty the box by moving in the edge that must move least. `None` if that is too far."""
    if not box.is_box:
        return None
    points = np.hstack([training.frame.to_unit(example.points) for example in training.examples])
    inside = points[:, box.distances(points) > 0]
    if not inside.size:
        return box
    low, high = box.vertices.min(axis=0), box.vertices.max(axis=0)
    cuts = np.array([inside.max(axis=1) - low, high - inside.min(axis=1)]) + _CLEARANCE
    if cuts.min() > _MAX_CUT:
        return None
    cuts[cuts > cuts.min()] = 0
    return box.with_vertices(np.clip(box.vertices, low + cuts[0], high - cuts[1]))
