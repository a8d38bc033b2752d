"""`mixture`: start from the aligned gates, and let each cluster move on its own."""

from dataclasses import replace
from typing import ClassVar

import numpy as np

from gatewright.data.arrays import Floats, Mask
from gatewright.gates.histograms import BINS
from gatewright.learn.clusters.boundaries import signed_distances, vote_in_bins
from gatewright.learn.clusters.example_mixture import to_unit_range
from gatewright.learn.clusters.following import choose_events, follow_clusters
from gatewright.learn.examples.binned_examples import normalize_weights
from gatewright.learn.methods.align import Alignment, align_examples
from gatewright.learn.methods.base import FieldMethod, average_fields
from gatewright.learn.methods.crowding import crowding, disputed
from gatewright.learn.methods.protocol import NewPlot, Proposal

# Examples whose mixtures are followed. Each costs a fit, and distant ones get little weight.
_MAX_FOLLOWED = 3
# A share of the nearest example's weight. A lighter one would not move the boundary.
_MIN_WEIGHT = 0.15
# The share of the gap between the two methods' boundaries that counts as error. The truth is as
# near to one as to the other.
_ERROR_SHARE = 0.5
# Mixtures are weighted by this power of alignment's weights. Each settles on the new sample by
# itself, so a distant example is nearly as good as a near one.
_WEIGHT_POWER = 0.5


class MixtureMethod(FieldMethod):
    uses_mixtures: ClassVar[bool] = True
    wide_frame_method: ClassVar[str | None] = "mixture"
    # A share of a population. If no aligned boundary is more crowded, no mixture is run.
    clear_valley: ClassVar[float] = 0
    # A share of events. If the nearest example's mixture disputes fewer, the others are not run.
    confirmed: ClassVar[float] = 0

    def propose(self, new: NewPlot) -> Proposal:
        alignment = self.align(new)
        aligned = alignment.proposal
        wanted = self.populations_to_follow(alignment) & ~aligned.keeps_static
        in_doubt = wanted & (crowding(aligned.fields, new.histograms.density) > self.clear_valley)
        if not in_doubt.any():
            return aligned
        followed = self._followed_fields(new, alignment, wanted, in_doubt)
        for pair in self.plot.disjoint:
            for own, other in (pair, pair[::-1]):
                # A cluster does not grow into a sibling that stays put, such as its own tail.
                if not wanted[other]:
                    limit = np.maximum(aligned.fields[own], -aligned.fields[other])
                    followed[own] = np.minimum(followed[own], limit)
        shares = self.mixture_shares(alignment, followed, new).astype(np.float32)
        difference = followed - aligned.fields
        return replace(
            aligned,
            fields=aligned.fields + shares[:, None, None] * difference,
            disagreement=np.maximum(aligned.disagreement, _ERROR_SHARE * np.abs(difference)),
        )

    def align(self, new: NewPlot) -> Alignment:
        """Where the gates are before the mixture moves them."""
        return align_examples(self.plot.examples, new.histograms)

    def populations_to_follow(self, alignment: Alignment) -> Mask:
        return np.ones(len(self.plot.static_shapes), dtype=bool)

    def mixture_shares(self, alignment: Alignment, followed: Floats, new: NewPlot) -> Floats:
        """For each population, how far its boundary goes from the aligned to the `followed` one."""
        return np.ones(len(followed))

    def _followed_fields(
        self, new: NewPlot, alignment: Alignment, wanted: Mask, in_doubt: Mask
    ) -> Floats:
        """The mean of the nearest examples' fields. Where none has one, it is the aligned field."""
        aligned, names = alignment.proposal.fields, self.plot.examples.names
        nearest = [
            (mixture, weights**_WEIGHT_POWER * known)
            for example, weights in zip(alignment.examples, alignment.weights, strict=True)
            if (mixture := self.plot.mixtures.get(names[example]))
            and (known := wanted & ~np.isnan(mixture.losses)).any()
        ]
        nearest = sorted(nearest, key=lambda pair: -pair[1].max())[:_MAX_FOLLOWED]
        nearest = [pair for pair in nearest if pair[1].max() >= _MIN_WEIGHT * nearest[0][1].max()]
        if not nearest:
            return aligned.copy()

        unit = self.plot.frame.to_unit(new.parent)
        columns, rows = np.minimum(unit * BINS, BINS - 1).astype(int)
        labels = (aligned > 0)[:, rows, columns]
        chosen, sizes = choose_events(labels)
        points, unit, labels = new.parent[:, chosen], unit[:, chosen], labels[:, chosen]
        axes = dict.fromkeys(axis for mixture, _ in nearest for axis in mixture.markers)
        markers = new.read_markers(list(axes), chosen)
        fields = []
        for mixture, _ in nearest:
            present = np.flatnonzero([True] * len(points) + [a in markers for a in mixture.markers])
            values = np.vstack([points, *(markers[a] for a in mixture.markers if a in markers)])
            events = to_unit_range(values, mixture.ranges[present])
            components = mixture.components.on_axes(present)
            chances = follow_clusters(components, mixture.members, events, sizes, labels)
            fields.append(signed_distances(vote_in_bins(unit, sizes, chances, aligned)))
            agrees = disputed(aligned, fields[0], new.histograms.density) < self.confirmed
            if (agrees & (nearest[0][1] > 0))[in_doubt].all():
                del nearest[1:]
                break
        # A population that has no cluster in this sample keeps its aligned gate.
        is_found = np.max(fields, axis=(2, 3)) > 0
        weights = normalize_weights(np.array([each for _, each in nearest]) * is_found)
        followed, _ = average_fields(weights, np.array(fields))
        return np.where(weights.sum(axis=0)[:, None, None] > 0, followed, aligned)
