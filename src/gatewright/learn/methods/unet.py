"""`unet`: a small U-Net for each plot, which corrects the static fields."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from gatewright.data.arrays import Floats
from gatewright.gates.histograms import BINS, resize
from gatewright.gates.outlines import MAX_DISTANCE
from gatewright.learn.examples.plot_histograms import PlotHistograms
from gatewright.learn.examples.training_set import TrainingSet
from gatewright.learn.methods.base import FieldMethod
from gatewright.learn.methods.protocol import (
    Arrays,
    NewPlot,
    Proposal,
    Tick,
    TrainingTask,
    with_prefix,
)
from gatewright.learn.methods.static import StaticMethod
from gatewright.learn.nn.architectures import DISTANCE_UNIT, small_unet
from gatewright.learn.nn.numpy_layers import NumpyLayers

# Batches to train on by default. More examples hold more to learn.
_BATCHES_PER_EXAMPLE = 100
# Batches. Even one example needs enough to get well past the learning rate's warm-up.
_MIN_BATCHES = 200
# Batches. This bounds the training time.
_MAX_BATCHES = 1200
# Names in the model's file.
_WEIGHTS_PREFIX = "unet."
_STATIC_FIELD = "static_field"


class UnetMethod(FieldMethod):
    trains_networks = True

    @classmethod
    def training_tasks(
        cls, training: TrainingSet, populations: Sequence[str], epochs: int | None, seed: int
    ) -> list[TrainingTask]:
        # Imported here so that gating does not load PyTorch.
        from gatewright.learn.nn.unet_training import train_small_unet

        wanted = _BATCHES_PER_EXAMPLE * len(training.examples)
        steps = epochs or int(np.clip(wanted, _MIN_BATCHES, _MAX_BATCHES))

        def run(tick: Tick) -> tuple[Arrays, list[str]]:
            weights = train_small_unet(training, steps, seed, tick)
            arrays = {_WEIGHTS_PREFIX + name: values for name, values in weights.items()}
            return {_STATIC_FIELD: training.binned.mean_field} | arrays, []

        return [TrainingTask(steps, run)]

    def propose(self, new: NewPlot) -> Proposal:
        # The network gives no error of its own, so it is credited with half the static gate's.
        static = StaticMethod(self.plot).propose(new)
        return replace(
            static,
            fields=self.predict_fields(new.histograms),
            noise=static.noise / 2,
            disagreement=static.disagreement / 2,
        )

    def predict_fields(self, histograms: PlotHistograms) -> Floats:
        """The static fields plus the network's correction."""
        outputs = len(self.plot.static_shapes)
        (correction,) = self._layers.run(small_unet, histograms.image[None], outputs)
        fields = self.plot.arrays[_STATIC_FIELD] + DISTANCE_UNIT * resize(correction, BINS)
        return np.clip(fields, -MAX_DISTANCE, MAX_DISTANCE)

    @cached_property
    def _layers(self) -> NumpyLayers:
        return NumpyLayers(with_prefix(self.plot.arrays, _WEIGHTS_PREFIX))
