"""Serving the review app on this machine's loopback address."""

import socket
import threading
import time
import webbrowser
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Self

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles

from gatewright.data.compensation import Spillover
from gatewright.data.errors import BusyError, InputError
from gatewright.data.transforms import Transform
from gatewright.formats.samples import FilePath
from gatewright.formats.tables.pages import TableLike
from gatewright.review.advice import for_the_page
from gatewright.review.downloads import Downloads
from gatewright.review.guard import Guard
from gatewright.review.opening import open_run
from gatewright.review.routes import add_routes
from gatewright.review.routing import Parts
from gatewright.review.session import Session
from gatewright.review.tasks import CancelledError, Tasks
from gatewright.review.views import Views
from gatewright.runs.run import Run

_LOOPBACK = "127.0.0.1"


class ReviewServer:
    """The review app, as `review` returns it. It runs until `stop`, or the end of a `with` block.

    Attributes
    ----------
    address
        The URL to open. Anyone on this machine who has it can see and change the run.
    run
        The run's folder.

    Parameters
    ----------
    run
        The opened run.
    port
        The port to listen on, or 0 for any free port.
    """

    def __init__(self, run: Run, port: int) -> None:
        self._tasks, self._session = Tasks(), Session(run)
        self._guard = Guard(_app(self._session, self._tasks))
        try:
            listening = socket.create_server((_LOOPBACK, port))
        except OSError as error:
            raise InputError(
                f"Port {port} cannot be used ({error.strerror}). Choose another."
            ) from None
        listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._origin = f"http://{_LOOPBACK}:{listening.getsockname()[1]}"
        self.run, self.address = run.path, f"{self._origin}/{self._guard.token}/"
        settings = uvicorn.Config(
            self._guard,
            log_config=None,
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=5,
        )
        self._server = uvicorn.Server(settings)
        self._thread = threading.Thread(target=self._server.run, args=([listening],), daemon=True)
        self._thread.start()

    def __repr__(self) -> str:
        return f"<ReviewServer of {self.run}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    def open_browser(self) -> None:
        address = f"{self._origin}/{self._guard.ticket}"
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()

    def wait(self) -> None:
        """Block until the server has stopped."""
        while self._thread.is_alive():
            time.sleep(0.2)

    def stop(self) -> None:
        """Stop the server, cancel any task, and bring the run's CSV files up to date.

        Examples
        --------
        >>> gw.save_run(gw.simulate_cohort(samples=1, events=500, folder="fcs"), "run")
        >>> server = gw.review("run", browser=False)
        >>> server.stop()
        """
        self._server.should_exit = True
        self._tasks.stop()
        self._thread.join()
        self._session.close()


def review(
    run: FilePath,
    *,
    output: FilePath | None = None,
    port: int = 0,
    browser: bool = True,
    sheet: TableLike | None = None,
    rename: Mapping[str, str] | None = None,
    compensation: Spillover | TableLike | None = None,
    transformed: Mapping[str, Transform | str] | None = None,
) -> ReviewServer:
    """Start the review app in the background, and return at once.

    Parameters
    ----------
    run
        A saved run, or a folder of samples to draw a tree on.
    output
        For a folder of samples: the run's folder. By default, `NAME-run` in the working directory.
    port
        The port on 127.0.0.1. By default, any free port.
    browser
        Whether to open the page in the default browser.
    sheet
        A sample sheet to sort and filter by, which the run keeps.
    rename
        New names for markers or channels, by their old names.
    compensation
        For a folder of samples: a spillover matrix, or its CSV file, to use in place of their own.
    transformed
        For a folder of tables: what was done to their values, as in `read_cohort`.

    Returns
    -------
    ReviewServer
        Open its `address`, and call its `stop` when done.

    Examples
    --------
    >>> gw.save_run(gw.simulate_cohort(samples=1, events=500, folder="fcs"), "run")
    >>> with gw.review("run", browser=False) as server:
    ...     server.address.startswith("http://127.0.0.1:")
    True
    """
    opened = open_run(Path(run), output, sheet, rename, compensation, transformed)
    server = ReviewServer(opened, port)
    if browser:
        server.open_browser()
    return server


def _app(session: Session, tasks: Tasks) -> FastAPI:
    app = FastAPI(openapi_url=None)
    views = Views()
    _warm_up(session, views)
    app.state.parts = Parts(session, views, tasks, Downloads(session.run.path))
    add_routes(app)
    app.mount("/", StaticFiles(packages=[(__package__, "static")], html=True))
    for kind in (InputError, CancelledError, OSError, RequestValidationError):
        app.add_exception_handler(kind, _refusal)
    return app


def _warm_up(session: Session, views: Views) -> None:
    """Load the kernels now, so that the first screen and edit do not wait."""
    gating = session.state.gating
    for name in list(gating.samples)[:1]:
        with suppress(InputError, OSError):  # The page reports the error when it asks for it.
            for plot in [each for each in gating.strategy.plots if each.axes][-1:]:
                window = views.windows[
                    views.panel(gating, name, plot.populations[0])["window"]["id"]
                ]
                views.density(gating, name, plot.parent, window, 32)


def _refusal(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        reason = f"{'.'.join(map(str, first['loc'][1:])) or 'The request'}: {first['msg']}."
    else:
        reason = for_the_page(str(error))
    status = 409 if isinstance(error, BusyError) else 500 if isinstance(error, OSError) else 400
    return JSONResponse({"error": reason.encode(errors="replace").decode()}, status)
