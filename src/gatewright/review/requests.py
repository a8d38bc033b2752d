"""What the page sends when the user acts."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from gatewright.review.downloads import DownloadKind
from gatewright.review.session import Viewer
from gatewright.review.shape_messages import ShapeMessage


class Action(BaseModel):
    """A request from a browser tab. `revision` is the run's revision that the tab showed."""

    model_config = ConfigDict(extra="forbid")

    tab: Annotated[str, Field(min_length=1, max_length=64)]
    revision: int

    @property
    def viewer(self) -> Viewer:
        return Viewer(self.tab, self.revision)


class OnPopulation(Action):
    population: str


class OnPlot(OnPopulation):
    sample: str


class Reshape(OnPlot):
    window: int
    outline: ShapeMessage


class Accept(OnPopulation):
    samples: list[str]


class Copy(OnPlot):
    samples: list[str]


class Draw(Action):
    sample: str
    parent: str
    name: str
    window: int
    outline: ShapeMessage


class Rename(OnPopulation):
    name: str


class Revert(Action):
    time: str


class Export(Action):
    kind: DownloadKind


class Search(OnPopulation):
    steps: Annotated[int, Field(ge=1, le=6)]
    parent: str
