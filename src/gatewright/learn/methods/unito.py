"""`unito`: the recipe of the UNITO paper (Chen et al.), with a large U-Net for each gate."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import ClassVar

import numpy as np

from gatewright.data.arrays import Floats, Mask
from gatewright.gates.outlines import Outline
from gatewright.gates.shapes import Shape
from gatewright.learn.examples.training_set import TrainingSet
from gatewright.learn.methods.protocol import (
    Arrays,
    NewPlot,
    PlacedShapes,
    Tick,
    TrainingTask,
    with_prefix,
)
from gatewright.learn.methods.static import StaticMethod

# Passes over the examples, at most. Training stops sooner once it has converged.
_DEFAULT_EPOCHS = 200


class UnitoMethod(StaticMethod):
    """Starts from the static gates, and replaces each one that its network finds."""

    trains_networks = True
    # Its images hold absolute counts.
    needs_all_events = True
    # Its networks take gigabytes, and hours to train again.
    method_in_runs: ClassVar[str | None] = "align"

    @classmethod
    def training_fallback(cls, training: TrainingSet) -> str | None:
        # The recipe gives polygons, which need two axes.
        return "static" if len(training.frame.low) < 2 else None

    @classmethod
    def training_tasks(
        cls, training: TrainingSet, populations: Sequence[str], epochs: int | None, seed: int
    ) -> list[TrainingTask]:
        # Imported here so that gating does not load PyTorch.
        from gatewright.learn.nn.unito_training import train_unito

        max_epochs = epochs or _DEFAULT_EPOCHS

        def run(k: int, tick: Tick) -> tuple[Arrays, list[str]]:
            weights, summary = train_unito(training.examples, k, max_epochs, seed, tick)
            arrays = {_weights_prefix(k) + name: values for name, values in weights.items()}
            return arrays, [f"'{populations[k]}': {summary}."]

        steps = max_epochs * 11 // 10  # A tenth more, for the short trials.
        return [TrainingTask(steps, partial(run, k)) for k in range(len(populations))]

    def place(self, new: NewPlot, locked: Mask) -> PlacedShapes:
        placed = super().place(new, locked)
        for k in np.flatnonzero(~locked).tolist():
            shape = self._shape_predictors[k](new.parent)
            placed.shapes[k] = shape or placed.shapes[k]
            placed.not_found[k] = shape is None
            placed.proposal.fields[k] = Outline.of(placed.shapes[k], self.plot.frame).field()
        return placed

    @cached_property
    def _shape_predictors(self) -> list[Callable[[Floats], Shape | None]]:
        # Imported here, since the other methods start faster without its geometry libraries.
        from gatewright.learn.nn.unito_network import UnitoNetwork

        return [
            UnitoNetwork(with_prefix(self.plot.arrays, _weights_prefix(k))).predict_shape
            for k in range(len(self.plot.static_shapes))
        ]


def _weights_prefix(population: int) -> str:
    return f"unito{population}."
