"""What was learned about one plot, and placing its gates on a new sample."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from numpy.typing import NDArray

from gatewright.core.arrays import Floats
from gatewright.core.shapes import Shape
from gatewright.learn.fitting import fit_to_fields
from gatewright.learn.frame import Frame
from gatewright.learn.images import density_image, histogram, smooth_density
from gatewright.learn.outlines import Outline
from gatewright.learn.siblings import contested, separated

if TYPE_CHECKING:
    from gatewright.learn.small_unet import SmallUNet
    from gatewright.learn.unito import Unito

Method = Literal["unet", "unito", "static"]

UNSEEN = "no example has this population"
NOT_FOUND = "population not found, static gate used"
# More events than this do not change a 64 x 64 picture.
_PICTURED_EVENTS = 100_000


@dataclass(frozen=True)
class Placement:
    shape: Shape
    flags: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class PlotModel:
    """Sequences are by population.

    Attributes
    ----------
    shapes
        The static gates, which also give predictions their kind.
    disjoint
        The pairs of populations that must not overlap.
    unseen
        The populations that had no events and no shape in any example.
    arrays
        Network weights and fields, by name.
    """

    populations: tuple[str, ...]
    method: Method
    frame: Frame
    shapes: tuple[Shape, ...]
    disjoint: tuple[tuple[int, int], ...]
    unseen: tuple[int, ...]
    arrays: dict[str, NDArray[Any]] = field(default_factory=dict)

    def place(self, points: Floats) -> list[Placement]:
        """Each population's shape, given the parent's events."""
        placements = self._placements(points)
        for k in self.unseen:
            placements[k] = Placement(self.shapes[k], (UNSEEN,))
        return placements

    def _placements(self, points: Floats) -> list[Placement]:
        if self.method == "static" or not points.size:
            return [Placement(shape) for shape in self.shapes]
        if self.method == "unito":
            found = zip(
                (network.shape(points) for network in self._unitos), self.shapes, strict=True
            )
            return [Placement(a) if a else Placement(b, (NOT_FOUND,)) for a, b in found]
        pictured = self.frame.to_unit(points[:, :: -(-points.shape[1] // _PICTURED_EVENTS)])
        counts, events = histogram(pictured), pictured.shape[1]
        fields = contested(self._unet.fields(density_image(counts, events)), self.disjoint)
        missing = fields.max(axis=(1, 2)) <= 0
        fields[missing] = self.arrays["static_field"][missing]
        outlines = [Outline.of(shape, self.frame) for shape in self.shapes]
        outlines = fit_to_fields(outlines, fields, smooth_density(counts, events))
        return [
            Placement(outline.shape(self.frame), (NOT_FOUND,) * bool(lost))
            for outline, lost in zip(separated(outlines, self.disjoint), missing, strict=True)
        ]

    def _weights(self, prefix: str) -> dict[str, NDArray[Any]]:
        return {n.removeprefix(prefix): v for n, v in self.arrays.items() if n.startswith(prefix)}

    @cached_property
    def _unet(self) -> "SmallUNet":
        from gatewright.learn.small_unet import SmallUNet

        return SmallUNet(self._weights("unet."), self.arrays["static_field"])

    @cached_property
    def _unitos(self) -> list["Unito"]:
        from gatewright.learn.unito import Unito

        return [Unito(self._weights(f"unito{k}.")) for k in range(len(self.populations))]
