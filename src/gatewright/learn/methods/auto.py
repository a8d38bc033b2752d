"""`auto`: alignment, blended with the small U-Net on plots that have enough examples."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np

from gatewright.learn.examples.plot_histograms import PlotHistograms
from gatewright.learn.examples.training_set import TrainingSet
from gatewright.learn.methods.align import AlignMethod
from gatewright.learn.methods.base import FieldMethod
from gatewright.learn.methods.protocol import LearnedPlot, Proposal, TrainingTask
from gatewright.learn.methods.unet import UnetMethod

# Examples with events. Fewer give the U-Net too little to learn from, so alignment is used alone.
_MIN_UNET_EXAMPLES = 5
# The U-Net's share of the blend, by number of examples, interpolated in between. It grows because
# only the U-Net is trained on them.
_UNET_SHARE = {8: 0.5, 24: 0.8}


class AutoMethod(FieldMethod):
    # The U-Net knows only the frame that it was trained in.
    wide_frame_method: ClassVar[str | None] = "align"

    def __init__(self, plot: LearnedPlot) -> None:
        super().__init__(plot)
        self._align = AlignMethod(plot)
        self._unet = UnetMethod(plot)

    @classmethod
    def training_fallback(cls, training: TrainingSet) -> str | None:
        too_few = training.examples_with_events < _MIN_UNET_EXAMPLES
        return "align" if too_few or training.binned.held_still.all() else None

    @classmethod
    def relearning_fallback(cls, previous: str | None) -> str | None:
        # A plot gets a U-Net only if it had one, so that learning from corrections stays quick.
        return None if previous == "auto" else "align"

    @classmethod
    def training_tasks(
        cls, training: TrainingSet, populations: Sequence[str], epochs: int | None, seed: int
    ) -> list[TrainingTask]:
        return UnetMethod.training_tasks(training, populations, epochs, seed)

    def propose(self, histograms: PlotHistograms) -> Proposal:
        aligned = self._align.propose(histograms)
        difference = self._unet.predict_fields(histograms) - aligned.fields
        examples = len(self.plot.examples.names)
        share = float(np.interp(examples, list(_UNET_SHARE), list(_UNET_SHARE.values())))
        return replace(
            aligned,
            fields=aligned.fields + share * difference,
            disagreement=(aligned.disagreement + np.abs(difference)) / 2,
        )
