"""What was learned about one plot, and placing its gates on a new sample."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from gatewright.data.arrays import Floats
from gatewright.gates.frame import Frame
from gatewright.gates.histograms import BINS, resize
from gatewright.gates.shapes import Shape
from gatewright.learn.confidence import score_gates
from gatewright.learn.examples.binned_examples import BinnedExamples
from gatewright.learn.examples.plot_histograms import PlotHistograms
from gatewright.learn.geometry.fitting import fit_to_fields
from gatewright.learn.geometry.outlines import MAX_DISTANCE, Outline
from gatewright.learn.geometry.siblings import resolve_overlaps, separate_outlines
from gatewright.learn.methods.align import Proposal, propose_aligned, propose_static
from gatewright.learn.nn.architectures import DISTANCE_UNIT, small_unet
from gatewright.learn.nn.numpy_layers import NumpyLayers

if TYPE_CHECKING:
    from gatewright.learn.methods.unito import UnitoNetwork

Method = Literal["auto", "align", "unet", "unito", "static"]

UNSEEN = "no example has this population"
BORROWED = "no example has this population, gate borrowed"
NOT_FOUND = "population not found, static gate used"
# The U-Net's share of a blend grows with the examples, since only it learns from them.
_EXAMPLES, _UNET_SHARES = (8, 24), (0.5, 0.8)


@dataclass(frozen=True)
class Placement:
    """A shape, with its score apart from the rest of the tree and the reasons for any doubt."""

    shape: Shape
    score: float = 1.0
    reasons: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class PlotModel:
    """Sequences are by population.

    Attributes
    ----------
    method
        For one plot, `"auto"` means alignment and the U-Net together.
    shapes
        The static gates, which also give predictions their kind.
    disjoint
        The pairs of populations that must not overlap.
    borrowed
        The populations that no example had events in, and that have a counterpart's gate.
    arrays
        Network weights, by name.
    """

    populations: tuple[str, ...]
    method: Method
    frame: Frame
    shapes: tuple[Shape, ...]
    disjoint: tuple[tuple[int, int], ...]
    examples: BinnedExamples
    borrowed: tuple[int, ...]
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)

    @property
    def unseen(self) -> list[int]:
        """The populations that had no events and no shape in any example."""
        return np.flatnonzero(~self.examples.has_gate.any(axis=0)).tolist()

    def place(self, parent: Floats, ungated: Floats, locked: Collection[str]) -> list[Placement]:
        """Each population's gate, given the parent's events and some of the whole sample's."""
        aligns = self.method in ("auto", "align") and parent.size
        if aligns and (frame := self.frame.widen_to_hold(parent)) != self.frame:
            # The U-Net knows only the frame that it was trained in.
            examples = self.examples.reframe(self.frame, frame)
            wider = replace(self, method="align", frame=frame, examples=examples)
            return wider._place(parent, ungated, locked)
        return self._place(parent, ungated, locked)

    def _place(self, parent: Floats, ungated: Floats, locked: Collection[str]) -> list[Placement]:
        histograms = PlotHistograms.of(self.frame, parent, ungated)
        pinned = np.array([path in locked for path in self.populations])
        pinned[self.unseen] = True
        method = "static" if pinned.all() or not parent.size else self.method
        proposal = self._proposal(method, histograms)
        lost = (proposal.fields.max(axis=(1, 2)) <= 0) & (
            self.examples.mean_field.max(axis=(1, 2)) > 0
        )
        kept = pinned | proposal.keeps_static | lost
        proposal.fields[kept] = self.examples.mean_field[kept]
        shapes = list(self.shapes)
        if method == "unito":
            for k in np.flatnonzero(~pinned).tolist():
                found = self._unitos[k].shape(parent)
                shapes[k], lost[k] = found or shapes[k], found is None
                proposal.fields[k] = Outline.of(shapes[k], self.frame).field()
        elif method != "static" and not kept.all():
            shapes = self._fitted(proposal.fields, histograms, kept.tolist())
        placements = [
            Placement(shape, *verdict, (NOT_FOUND,) * bool(missing))
            for shape, verdict, missing in zip(
                shapes, score_gates(proposal, histograms), lost, strict=True
            )
        ]
        for k in self.unseen:
            placements[k] = Placement(self.shapes[k], 0, flags=(UNSEEN,))
        for k in self.borrowed:
            placements[k] = replace(placements[k], score=placements[k].score / 2, flags=(BORROWED,))
        return placements

    def _proposal(self, method: Method, histograms: PlotHistograms) -> Proposal:
        proposal = (propose_aligned if method in ("auto", "align") else propose_static)(
            self.examples, histograms
        )
        if method not in ("auto", "unet"):
            return proposal
        (correction,) = self._unet.run(small_unet, histograms.image[None], len(self.populations))
        learned = self.arrays["static_field"] + DISTANCE_UNIT * resize(correction, BINS)
        learned = np.clip(learned, -MAX_DISTANCE, MAX_DISTANCE)
        if method == "unet":
            return replace(
                proposal,
                fields=learned,
                noise=proposal.noise / 2,
                disagreement=proposal.disagreement / 2,
            )
        share = float(np.interp(len(self.examples.names), _EXAMPLES, _UNET_SHARES))
        gap = learned - proposal.fields
        disagreement = (proposal.disagreement + np.abs(gap)) / 2
        return replace(proposal, fields=proposal.fields + share * gap, disagreement=disagreement)

    def _fitted(self, fields: Floats, histograms: PlotHistograms, kept: list[bool]) -> list[Shape]:
        pairs = zip(self.shapes, kept, strict=True)
        outlines = [Outline.of(shape, self.frame).with_fixed(keep) for shape, keep in pairs]
        if not any(each.fixed or each.is_box for each in outlines):
            outlines = self.examples.starting_outlines(outlines, fields)
        outlines = fit_to_fields(
            outlines, resolve_overlaps(fields, self.disjoint), histograms.density
        )
        pairs_apart = zip(separate_outlines(outlines, self.disjoint), self.shapes, strict=True)
        return [static if each.fixed else each.shape(self.frame) for each, static in pairs_apart]

    @cached_property
    def _unet(self) -> NumpyLayers:
        return NumpyLayers(with_prefix(self.arrays, "unet."))

    @cached_property
    def _unitos(self) -> list["UnitoNetwork"]:
        from gatewright.learn.methods.unito import UnitoNetwork

        return [
            UnitoNetwork(with_prefix(self.arrays, f"unito{k}."))
            for k in range(len(self.populations))
        ]


def with_prefix(arrays: Mapping[str, NDArray[Any]], prefix: str) -> dict[str, NDArray[Any]]:
    """The arrays whose names start so, by the rest of their names."""
    return {name.removeprefix(prefix): v for name, v in arrays.items() if name.startswith(prefix)}
