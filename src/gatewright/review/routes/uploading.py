"""Receiving a file from the page."""

from pydantic import Base64Bytes, NonNegativeInt

from gatewright.review.messages import Action, Answer, Message
from gatewright.review.routing import App, Routes
from gatewright.review.uploads import MAX_MEGABYTES, UploadKind, Uploads

routes = Routes()


class UploadPart(Action):
    """`upload` is null in a file's first part."""

    kind: UploadKind
    name: str
    size: NonNegativeInt
    upload: NonNegativeInt | None
    offset: NonNegativeInt
    content: Base64Bytes


class Uploaded(Answer):
    upload: int


class UploadLimits(Message):
    """In megabytes a file."""

    control: int
    table: int


@routes.action("/upload")
def upload(request: UploadPart, app: App) -> Uploaded:
    number = Uploads(app.session.run.path).receive(
        request.kind, request.name, request.size, request.upload, request.offset, request.content
    )
    return Uploaded(upload=number, notices=[])


@routes.get("/upload-limits")
def upload_limits() -> UploadLimits:
    return UploadLimits(control=MAX_MEGABYTES["control"], table=MAX_MEGABYTES["table"])
