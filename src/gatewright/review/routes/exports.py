"""Making downloads, and serving them."""

from fastapi import Response
from fastapi.responses import FileResponse

from gatewright.data.progress import Progress
from gatewright.review.downloads import Download, DownloadKind
from gatewright.review.messages import Action
from gatewright.review.routing import App, Routes

routes = Routes()


class Export(Action):
    kind: DownloadKind


@routes.task("/export", "Preparing the download")
def export(request: Export, app: App, progress: Progress) -> Download:
    return app.downloads.make(app.session.state.gating, request.kind, progress)


@routes.get("/files/{number}", response_class=Response)
def file(app: App, number: int) -> Response:
    return FileResponse(app.downloads[number], filename=app.downloads[number].name)


@routes.get("/pictures/{number}", response_class=Response)
def picture(app: App, number: int) -> Response:
    return Response(app.downloads.picture(number), media_type="image/png")
