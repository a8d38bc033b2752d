"""A model with Stable above its tree. A run keeps it so, and review learns on its paths."""

import math
from collections.abc import Sequence
from dataclasses import replace

from gatewright.clean.stable_gate import STABLE
from gatewright.clean.under_stable import path_under_stable, tree_under_stable
from gatewright.data.axis import Axis
from gatewright.gates.gate import Gate
from gatewright.gates.shapes import Rectangle
from gatewright.learn.learned_tree import LearnedTree, Tree, with_paths

# It only holds Stable's place in the tree: each sample's own is found when it is gated.
_ALL_TIMES = Gate(Rectangle((-math.inf,), (math.inf,)), (Axis("Time"),))


def model_under_stable(model: Tree) -> Tree:
    paths = {path: path_under_stable(path) for path in model.strategy.by_path}
    moved = with_paths(model, paths, tree_under_stable(model.strategy, _ALL_TIMES))
    return replace(moved, gates={STABLE: _ALL_TIMES, **moved.gates})


def names_under_stable(model: LearnedTree, names: Sequence[str]) -> list[str]:
    """Paths of the model's own tree as they are below Stable. Other names stay as they are."""
    given = [names] if isinstance(names, str) else names
    return [path_under_stable(each) if each in model.strategy.by_path else each for each in given]
