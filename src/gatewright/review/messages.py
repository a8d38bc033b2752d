"""What all requests and replies are made from. The page's types are generated from these models."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from gatewright.review.advice import for_the_page

Advice = Annotated[str, AfterValidator(for_the_page)]
Identifier = Annotated[str, Field(min_length=1, max_length=64)]


class Message(BaseModel):
    """Fields are in camel case on the wire."""

    model_config = ConfigDict(extra="forbid", alias_generator=to_camel, validate_by_name=True)


class Action(Message):
    """A request to change something. Sent again with the same `id`, it is done only once.

    `revision` is that of what the user was looking at, which the action is based on.
    """

    id: Identifier
    tab: Identifier
    revision: int


class OnPopulation(Action):
    population: str


class OnPlot(OnPopulation):
    sample: str


class Answer(Message):
    """`notices` tell of side effects, and of what was left out."""

    notices: list[Advice]
