"""`auto`: alignment, blended with the mixture for the gates that enclose a cluster."""

from dataclasses import replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from gatewright.data.arrays import Floats
from gatewright.learn.clusters.example_mixture import encloses_cluster
from gatewright.learn.examples.training_set import TrainingSet
from gatewright.learn.methods.align import Alignment
from gatewright.learn.methods.mixture import MixtureMethod
from gatewright.learn.methods.protocol import NewPlot, Proposal
from gatewright.learn.methods.unet import UnetMethod

# The mixture's share of the blend. Alignment keeps the rest, as it carries the analyst's margins.
_MIXTURE_SHARE = 0.6
# The U-Net's share of the blend in a model of version 0.2, by number of examples.
_UNET_SHARE = {8: 0.5, 24: 0.8}


class AutoMethod(MixtureMethod):
    wide_frame_method: ClassVar[str | None] = "auto"

    @classmethod
    def training_fallback(cls, training: TrainingSet) -> str | None:
        return "align" if training.binned.held_still.all() else None

    def mixture_shares(self, alignment: Alignment) -> Floats:
        is_cluster = encloses_cluster(self.plot.mixtures.values(), len(self.plot.static_shapes))
        # On the example's own acquisition run, a cluster that has moved is biology.
        return _MIXTURE_SHARE * is_cluster * alignment.freedom

    def propose(self, new: NewPlot) -> Proposal:
        proposal = super().propose(new)
        return self._blend_with_unet(proposal, new) if self.plot.arrays else proposal

    def _blend_with_unet(self, aligned: Proposal, new: NewPlot) -> Proposal:
        """Version 0.2 trained a U-Net and no mixtures, and its models gate as they did."""
        difference = self._unet.predict_fields(new.histograms) - aligned.fields
        examples = len(self.plot.examples.names)
        share = float(np.interp(examples, list(_UNET_SHARE), list(_UNET_SHARE.values())))
        return replace(
            aligned,
            fields=aligned.fields + share * difference,
            disagreement=(aligned.disagreement + np.abs(difference)) / 2,
        )

    @cached_property
    def _unet(self) -> UnetMethod:
        return UnetMethod(self.plot)
