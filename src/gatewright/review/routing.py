"""What a file in `routes/` is written with: the running app, and a router that knows actions."""

from collections.abc import Callable
from concurrent.futures import wait
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar, get_type_hints

from fastapi import APIRouter, Depends, Request

from gatewright.data.progress import Progress
from gatewright.review.downloads import Downloads
from gatewright.review.messages import Action, Message
from gatewright.review.session import Session
from gatewright.review.tasks import Task, Tasks
from gatewright.review.views import Views

# How long the request for a slow task waits for it, before the page is told to ask again.
_PATIENCE_SECONDS = 0.2

Result = TypeVar("Result", bound=Message)
Handler = TypeVar("Handler", bound=Callable[..., Message])


@dataclass(frozen=True)
class Parts:
    session: Session
    views: Views
    tasks: Tasks
    downloads: Downloads


async def _parts(request: Request) -> Parts:
    parts: Parts = request.app.state.parts
    return parts


App = Annotated[Parts, Depends(_parts)]


class Outcome(Message, Generic[Result]):
    """`result` is null while a task runs. `revision` is one that has the action's change."""

    result: Result | None
    revision: int


class Routes(APIRouter):
    """Views are `get` routes that return a `Message`. Anything else is an action or a task."""

    def action(self, path: str) -> Callable[[Handler], Handler]:
        """Register `handler(request, app)`, which must be quick."""

        def register(handler: Handler) -> Handler:
            self._add(path, "", handler, lambda request, app, _: handler(request, app))
            return handler

        return register

    def task(self, path: str, title: str) -> Callable[[Handler], Handler]:
        """Register `handler(request, app, progress)`. Pages show its progress, and can cancel."""

        def register(handler: Handler) -> Handler:
            self._add(path, title, handler, handler)
            return handler

        return register

    def _add(
        self,
        path: str,
        title: str,
        handler: Callable[..., Message],
        work: Callable[[Action, Parts, Progress], Message],
    ) -> None:
        def endpoint(request: Any, app: App) -> object:
            task = app.tasks.submit(Task(request.id, title), lambda p: work(request, app, p))
            is_over = wait([task.outcome], _PATIENCE_SECONDS).done
            result = task.outcome.result() if is_over else None
            return {"result": result, "revision": app.session.state.revision}

        hints = get_type_hints(handler)
        endpoint.__annotations__["request"] = hints["request"]
        reply = Outcome.__class_getitem__(hints["return"])
        self.add_api_route(path, endpoint, methods=["POST"], response_model=reply)
