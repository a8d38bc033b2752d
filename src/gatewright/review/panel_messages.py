"""Plots as the page gets them. Coordinates are in display units, and None is an open end."""

from typing import Annotated, Literal

from pydantic import Field

from gatewright.review.messages import Advice, Message
from gatewright.review.tally import Status


class Gate(Message):
    kind: Literal["polygon", "rectangle", "quadrant", "ellipse"]
    points: list[tuple[float | None, float | None]]
    above: tuple[bool, bool] | None = None
    path: str
    name: str
    colour: str
    percent: float | None
    editable: bool = False


class Axis(Message):
    label: str
    channel: str
    low: float
    high: float
    ticks: list[tuple[float, str]]


class PlotWindow(Message):
    id: int
    axes: Annotated[list[Axis], Field(min_length=1, max_length=2)]


class Picture(Message):
    sample: str
    window: PlotWindow
    image: str | None
    gates: list[Gate]


class Panel(Picture):
    plot: str | None
    parent: str
    events: int | None
    state: Status
    confidence: float | None
    flags: list[Advice]
    can_reset: bool


class PanelData(Message):
    revision: int
    panel: Panel
