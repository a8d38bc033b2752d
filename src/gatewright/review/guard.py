"""Access control. The app serves patient data, so it answers only its own page on this machine."""

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Room for a polygon with the most vertices allowed, several times over.
MAX_REQUEST_BYTES = 4 << 20
# Any port is allowed, for SSH tunnels. A DNS rebinding attack still sends its own host name.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?")
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """Serves an app under `/token/`. A cookie would also be sent to every other local server.

    `ticket` is a single-use path that redirects there. The browser is started with the ticket
    and not the token, since other users of the machine can read a program's arguments.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self.token, self.ticket = secrets.token_urlsafe(24), secrets.token_urlsafe(24)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        if answer := self._refusal_or_redirect(scope):
            await answer(scope, receive, send_guarded)
        else:
            await self._app({**scope, "root_path": f"/{self.token}"}, receive, send_guarded)

    def _refusal_or_redirect(self, scope: Scope) -> Response | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if not _LOOPBACK.fullmatch(host) or headers.get("origin") not in (None, f"http://{host}"):
            return _refusal(403, "Gatewright answers only its own page on this machine.")
        given, slash, _ = scope["path"][1:].partition("/")
        if _same(given, self.ticket):
            self.ticket = secrets.token_urlsafe(24)
            return RedirectResponse(f"/{self.token}/")
        if not _same(given, self.token):
            return _refusal(403, "Open the whole address that `gatewright review` last printed.")
        if not slash:
            return RedirectResponse(f"/{self.token}/")
        if (
            "transfer-encoding" in headers
            or int(headers.get("content-length", 0)) > MAX_REQUEST_BYTES
        ):
            return _refusal(
                413, f"A request must state its size, of at most {MAX_REQUEST_BYTES >> 20} MB."
            )
        return None


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


def _refusal(status: int, reason: str) -> Response:
    return JSONResponse({"error": reason}, status)
