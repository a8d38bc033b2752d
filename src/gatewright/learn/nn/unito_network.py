"""UNITO's images and network (Chen et al.), written from the paper."""

import numpy as np

from gatewright.data.arrays import Floats, Indices
from gatewright.gates.frame import Frame
from gatewright.gates.shapes import Shape
from gatewright.learn.geometry.contours import trace_field
from gatewright.learn.nn.architectures import Layers, Maps, Weights, unet
from gatewright.learn.nn.numpy_layers import NumpyLayers

# Pixels along each axis, as in the paper.
PIXELS = 101
# Channels at each level of the U-Net, as in the paper.
_WIDTHS = (64, 128, 256, 512, 1024)


def unito_unet(layers: Layers, images: Maps) -> Maps:
    return unet(layers, images, 1, _WIDTHS)


def to_pixels(points: Floats) -> tuple[Frame, Indices]:
    """Each event's column and row, and the frame in which those are bins."""
    span = Frame.spanning(points)
    pixels = np.rint(span.to_unit(points) * (PIXELS - 1)).astype(int)
    half = span.size[: len(points)] / (PIXELS - 1) / 2
    return Frame(tuple(span.low - half), tuple(span.high + half)), pixels


def count_image(pixels: Indices, weights: Floats | None = None) -> Floats:
    counts = np.bincount(pixels[1] * PIXELS + pixels[0], weights, PIXELS**2)
    return counts.reshape(1, PIXELS, PIXELS).astype(np.float32)


class UnitoNetwork:
    """One gate's trained network."""

    def __init__(self, weights: Weights) -> None:
        self._layers = NumpyLayers(weights)

    def predict_shape(self, points: Floats) -> Shape | None:
        """The convex polygon around the predicted mask, or `None` if that holds no events."""
        frame, pixels = to_pixels(points)
        counts = count_image(pixels)
        logits = self._layers.run(unito_unet, counts[None])[0, 0]
        gain = np.sign(logits) * counts[0] / max(counts[0][logits > 0].sum(), 1)
        outline = trace_field(logits, gain, convex=True)
        return outline.shape(frame) if outline else None
