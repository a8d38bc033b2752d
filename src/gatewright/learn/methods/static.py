"""`static`: the examples' average gate, never moved."""

import numpy as np

from gatewright.data.arrays import Floats, Mask
from gatewright.gates.histograms import hellinger_distance
from gatewright.gates.shapes import Shape
from gatewright.learn.methods.base import FieldMethod, average_fields
from gatewright.learn.methods.protocol import NewPlot, Proposal


class StaticMethod(FieldMethod):
    """Its proposal serves only to score the gates."""

    def propose(self, new: NewPlot) -> Proposal:
        examples = self.plot.examples
        fields, disagreement = average_fields(examples.example_weights, examples.fields)
        mismatch = float(hellinger_distance(examples.densities, new.histograms.density).min())
        noise = np.full_like(fields, unaligned_error(mismatch))
        return Proposal(fields, noise, disagreement, mismatch, np.zeros(len(fields), dtype=bool))

    def fit_shapes(self, fields: Floats, new: NewPlot, fixed: Mask) -> list[Shape]:
        return list(self.plot.static_shapes)


def unaligned_error(mismatch: float | Floats) -> float:
    """The expected error, in frames, of an unmoved gate on a plot at this Hellinger distance."""
    return float(0.004 + 0.04 * mismatch)
