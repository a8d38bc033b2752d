"""`auto`: alignment, blended with the mixture for the gates that enclose a cluster."""

from dataclasses import replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from gatewright.data.arrays import Floats, Mask
from gatewright.learn.clusters.example_mixture import encloses_cluster
from gatewright.learn.examples.training_set import TrainingSet
from gatewright.learn.methods.align import Alignment
from gatewright.learn.methods.crowding import crowding, disputed
from gatewright.learn.methods.mixture import MixtureMethod
from gatewright.learn.methods.protocol import NewPlot, Proposal
from gatewright.learn.methods.refinement import refine_alignment
from gatewright.learn.methods.unet import UnetMethod

# How many times more crowded the aligned boundary is than the mixture's. At the first, alignment
# is as good and keeps the analyst's margins. At the second, the mixture decides alone.
_CLEARER_VALLEY = (0.9, 1.5)
# Events in the cluster. At the first its place is guesswork, and at the second it is well known.
_CLUSTER_EVENTS = (30, 300)
# The share of events that the two boundaries dispute. At the first they differ only in margin,
# where the analyst's is better. At the second, the aligned gate has missed part of the cluster.
_DISPUTED = (0.04, 0.08)
# Hellinger distance between whole samples. Up to the first, nothing has moved but by chance. It is
# lower than alignment's, since one population's move changes a sample less than a drift does.
_MOVED_DISTANCE = (0.12, 0.24)
# Shares of the population on the examples' boundary, from a loose gate to a tight one. The mixture
# always finds a clearer boundary than a tight gate's, so there that is no reason to move.
_TIGHT_BOUNDARY = (0.15, 0.3)
# Shares of the population on the examples' boundary. Up to the first, the gate holds a whole cloud
# and can follow its centre. From the second, the centre depends on where the gate cuts.
_LOOSE_BOUNDARY = (0.1, 0.2)
# Times the examples' crowding, from a boundary that sits as theirs do to one that has slipped.
_AS_CROWDED = (1.3, 1.7)
# The U-Net's share of the blend in a model of version 0.2, by number of examples.
_UNET_SHARE = {8: 0.5, 24: 0.8}


class AutoMethod(MixtureMethod):
    wide_frame_method: ClassVar[str | None] = "auto"
    # Below these, `mixture_shares` would give the mixture next to no say.
    clear_valley: ClassVar[float] = 0.05
    confirmed: ClassVar[float] = 0.03

    @classmethod
    def training_fallback(cls, training: TrainingSet) -> str | None:
        return "align" if training.binned.held_still.all() else None

    def align(self, new: NewPlot) -> Alignment:
        alignment = super().align(new)
        # A model of version 0.2 has no mixtures, and gates as it did.
        if not self.plot.mixtures:
            return alignment
        moved = np.interp(alignment.ungated_distances, _MOVED_DISTANCE, (0, 1))
        is_loose = np.interp(self._crowding_as_drawn(alignment), _LOOSE_BOUNDARY, (1, 0))
        may_follow = moved * is_loose * self.populations_to_follow(alignment)
        return refine_alignment(alignment, self.plot.examples, new.histograms, may_follow)

    def populations_to_follow(self, alignment: Alignment) -> Mask:
        return self._is_cluster & (alignment.ungated_distances > _MOVED_DISTANCE[0])

    def mixture_shares(self, alignment: Alignment, followed: Floats, new: NewPlot) -> Floats:
        """The mixture counts where it finds a clearer valley, around enough events."""
        aligned, density = alignment.proposal.fields, new.histograms.density
        crowded = crowding(aligned, density)
        clearer = crowded / crowding(followed, density)
        events = np.einsum("kyx,yx->k", followed > 0, new.histograms.counts)
        return np.asarray(
            np.interp(clearer, _CLEARER_VALLEY, (0, 1))
            * np.interp(disputed(aligned, followed, density), _DISPUTED, (0, 1))
            * (1 - self._is_tight_as_drawn(alignment, crowded))
            * np.interp(events, _CLUSTER_EVENTS, (0, 1))
            * np.interp(alignment.ungated_distances, _MOVED_DISTANCE, (0, 1))
        )

    def _is_tight_as_drawn(self, alignment: Alignment, crowded: Floats) -> Floats:
        """From 0 to 1: whether the analyst drew a gate tight, and the aligned one is no tighter."""
        drawn = self._crowding_as_drawn(alignment)
        is_tight = np.interp(drawn, _TIGHT_BOUNDARY, (0, 1))
        return np.asarray(is_tight * np.interp(crowded / drawn, _AS_CROWDED, (1, 0)))

    def _crowding_as_drawn(self, alignment: Alignment) -> Floats:
        """How crowded each boundary is in the examples that were aligned."""
        each = self._example_crowding[alignment.examples]
        return np.asarray((alignment.weights * each).sum(axis=0) + 1e-9)

    @cached_property
    def _example_crowding(self) -> Floats:
        examples = self.plot.examples
        return np.array(list(map(crowding, examples.fields, examples.densities)))

    @cached_property
    def _is_cluster(self) -> Mask:
        return encloses_cluster(self.plot.mixtures.values(), len(self.plot.static_shapes))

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
