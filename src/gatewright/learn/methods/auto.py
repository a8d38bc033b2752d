"""`auto`: alignment, blended with the mixture for the gates that enclose a cluster."""

from dataclasses import replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from gatewright.data.arrays import Floats, Mask
from gatewright.learn.clusters.example_mixture import encloses_cluster
from gatewright.learn.examples.training_set import TrainingSet
from gatewright.learn.methods.align import Alignment
from gatewright.learn.methods.mixture import MixtureMethod
from gatewright.learn.methods.protocol import NewPlot, Proposal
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
# Times the examples' crowding, from a boundary that sits as theirs do to one that has slipped.
_AS_CROWDED = (1.3, 1.7)
# Frames. Events about this near to a boundary count as lying on it.
_BOUNDARY_WIDTH = 0.012
# A share of the population. Boundaries with fewer events on them are all equally clear.
_CLEAR_BOUNDARY = 0.005
# The U-Net's share of the blend in a model of version 0.2, by number of examples.
_UNET_SHARE = {8: 0.5, 24: 0.8}


class AutoMethod(MixtureMethod):
    wide_frame_method: ClassVar[str | None] = "auto"

    @classmethod
    def training_fallback(cls, training: TrainingSet) -> str | None:
        return "align" if training.binned.held_still.all() else None

    def populations_to_follow(self, alignment: Alignment) -> Mask:
        is_cluster = encloses_cluster(self.plot.mixtures.values(), len(self.plot.static_shapes))
        return is_cluster & (alignment.ungated_distances > _MOVED_DISTANCE[0])

    def mixture_shares(self, alignment: Alignment, followed: Floats, new: NewPlot) -> Floats:
        """The mixture counts where it finds a clearer valley, around enough events."""
        aligned, density = alignment.proposal.fields, new.histograms.density
        crowding = _crowding(aligned, density)
        clearer = crowding / _crowding(followed, density)
        events = np.einsum("kyx,yx->k", followed > 0, new.histograms.counts)
        return np.asarray(
            np.interp(clearer, _CLEARER_VALLEY, (0, 1))
            * np.interp(_disputed(aligned, followed, density), _DISPUTED, (0, 1))
            * (1 - self._is_tight_as_drawn(alignment, crowding))
            * np.interp(events, _CLUSTER_EVENTS, (0, 1))
            * np.interp(alignment.ungated_distances, _MOVED_DISTANCE, (0, 1))
        )

    def _is_tight_as_drawn(self, alignment: Alignment, crowding: Floats) -> Floats:
        """From 0 to 1: whether the analyst drew a gate tight, and the aligned one is no tighter."""
        examples = self.plot.examples
        each = [_crowding(examples.fields[e], examples.densities[e]) for e in alignment.examples]
        drawn = (alignment.weights * each).sum(axis=0) + 1e-9
        is_tight = np.interp(drawn, _TIGHT_BOUNDARY, (0, 1))
        return np.asarray(is_tight * np.interp(crowding / drawn, _AS_CROWDED, (1, 0)))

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


def _crowding(fields: Floats, density: Floats) -> Floats:
    """The events on each population's boundary, as a share of those inside it."""
    near = np.einsum("kyx,yx->k", np.exp(-0.5 * (fields / _BOUNDARY_WIDTH) ** 2), density)
    inside = np.einsum("kyx,yx->k", fields > 0, density)
    return np.asarray((near + 1e-6) / (inside + 1e-5) + _CLEAR_BOUNDARY)


def _disputed(first: Floats, second: Floats, density: Floats) -> Floats:
    """For each population, one minus the F1 between two boundaries."""
    a, b, differ = (
        np.einsum("kyx,yx->k", inside, density)
        for inside in (first > 0, second > 0, (first > 0) != (second > 0))
    )
    return np.asarray(differ / (a + b + 1e-9))
