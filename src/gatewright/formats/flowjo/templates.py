"""The axes of a group that has no samples, as in a template."""

from functools import cached_property

from lxml import etree

from gatewright.data.axis import Axis, Compensation
from gatewright.data.channels import is_time
from gatewright.data.errors import InputError
from gatewright.data.transforms import Transform
from gatewright.formats.flowjo.axes import AXIS_LIMITS, SampleAxes, read_matrix
from gatewright.formats.flowjo.scales import read_scale
from gatewright.formats.xml import Element, attributes, child, children, tag

_USUAL_PREFIX = "Comp-"


class TemplateAxes:
    """Scales come from the workspace's cytometers, and compensation from its list of matrices.

    An axis without a scale is in instrument units.
    """

    def __init__(self, root: Element) -> None:
        self._root = root

    def __getitem__(self, name: str) -> Axis:
        channel, compensation = self._source(name)
        gain = None if is_time(channel) else 1.0
        scales = {read_scale(each) for each in self._scales_of(name)}
        # A time axis's range is that of one acquisition.
        if len(scales) != 1 or (scale := scales.pop()) is None or is_time(channel):
            return Axis(channel, compensation=compensation, gain=gain)
        return Axis(channel, "", scale, compensation, AXIS_LIMITS, gain)

    def drawn_scale(self, name: str) -> Transform | None:
        axis = self[name]
        is_linear = is_time(axis.channel) or set(map(tag, self._scales_of(name))) == {"linear"}
        return axis.transform if is_linear or axis.limits == AXIS_LIMITS else None

    def is_log_amplified(self, name: str) -> bool:
        return False  # Only a file can tell.

    def _scales_of(self, name: str) -> list[Element]:
        """A cytometer has one scale for a channel, compensated or not."""
        return self._scales.get(name) or self._scales.get(self._source(name)[0], [])

    @cached_property
    def _scales(self) -> dict[str, list[Element]]:
        scales: dict[str, list[Element]] = {}
        for store in self._root.iterfind("Cytometers/Cytometer/TransformStore//Transforms"):
            for scale in children(store):
                name = attributes(child(scale, "parameter")).get("name", "")
                scales.setdefault(name, []).append(scale)
        return scales

    @cached_property
    def _matrices(self) -> list[SampleAxes]:
        listed = children(child(self._root, "Matrices"), "spilloverMatrix")
        matrices = (read_matrix(each, {}) for each in listed)
        return [SampleAxes(etree.Element("Sample"), {}, each).for_any_sample() for each in matrices]

    def _source(self, name: str) -> tuple[str, Compensation]:
        found = {each.source(name) for each in self._matrices if each.compensates(name)}
        if len(found) > 1:
            raise InputError(
                f"The template has several matrices for '{name}', and does not say which is meant. "
                "Add a sample to its group in FlowJo, and save it as a workspace."
            )
        if found:
            return found.pop()
        if name.startswith(_USUAL_PREFIX):
            return name.removeprefix(_USUAL_PREFIX), "file"
        return name, None
