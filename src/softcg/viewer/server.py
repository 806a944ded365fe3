"""The web server of a page: its files and calls, the guard before them, and running it on the loopback address."""

import asyncio
import json
import mimetypes
import re
import secrets
import socket
import threading
import webbrowser
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from softcg.errors import ArgumentError
from softcg.viewer.calls import Call, Json, Reply, answer

SHARED = Path(__file__).with_name("shared")
MAX_REQUEST_BYTES = 1 << 20
MAX_UPLOAD_BYTES = 512 << 20

Upload = Callable[[Json, memoryview], Reply]


def create_app(page: Path, calls: Mapping[str, Call], uploads: Mapping[str, Upload] | None = None) -> Starlette:
    """Serves the folder `page` at /TOKEN/, and the modules that pages share at /TOKEN/shared/.

    `call(name, request)` in shared/calls.js runs `calls[name](request)`. Those in `uploads` also get bytes.
    They run one at a time, on one thread, so they need no locks. The token is `app.state.token`.
    """
    mimetypes.add_type("text/javascript", ".js")  # Windows may have it down as plain text, which browsers refuse
    token = secrets.token_urlsafe(18)
    worker = ThreadPoolExecutor(1, "softcg-page")
    with_bytes = uploads or {}

    async def respond(request: Request) -> Response:
        name = request.path_params["name"]
        if name not in calls and name not in with_bytes:
            raise HTTPException(404, "There is no such call.")
        body = bytearray()
        try:
            async for chunk in _capped(request, MAX_UPLOAD_BYTES if name in with_bytes else MAX_REQUEST_BYTES):
                body += chunk
        except ClientDisconnect:
            return Response(status_code=400)
        asked, payload = _unpacked(body)

        def work() -> Reply:
            return with_bytes[name](asked, payload) if name in with_bytes else calls[name](asked)

        data, picture = await asyncio.get_running_loop().run_in_executor(worker, answer, work)
        packed = json.dumps(data, allow_nan=False).encode() + b"\n" + picture
        return Response(packed, media_type="application/octet-stream")

    routes = [
        Route("/call/{name}", respond, methods=["POST"]),
        Mount("/shared", StaticFiles(directory=SHARED)),
        Mount("/", StaticFiles(directory=page, html=True)),
    ]
    app = Starlette(routes=[Mount(f"/{token}", routes=routes)], middleware=[Middleware(Guard, token)])
    app.state.token = token
    return app


async def _capped(request: Request, most: int) -> AsyncIterator[bytes]:
    """The body. A length that is declared is refused at once, and one that is not, when it has come."""
    too_large = HTTPException(413, f"That is more than the {most >> 20} MB that this page may send.")
    if int(request.headers.get("content-length", 0)) > most:
        raise too_large
    async for chunk in request.stream():
        most -= len(chunk)
        if most < 0:
            raise too_large
        yield chunk


def _unpacked(body: bytearray) -> tuple[Json, memoryview]:
    """A message in either direction is one line of JSON, and then any bytes."""
    end = body.find(b"\n", 0, MAX_REQUEST_BYTES)
    try:
        asked = json.loads(body[: max(end, 0)])
    except (ValueError, RecursionError):
        asked = None
    if not isinstance(asked, dict):
        raise HTTPException(400, "A request starts with a JSON object on one line.")
    return asked, memoryview(body)[end + 1 :]


# Keeps out everyone but the person who was shown the address: other users of the machine, and other websites.

# Any port will do, because an SSH tunnel may have another at its near end. A site that has pointed its own name at
# this machine still sends that name.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' blob: data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",  # the address holds the token
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Guard:
    """Lets through requests for /TOKEN/... that name a loopback host and come from no other origin.

    The token is in the path, and not in a cookie, because browsers send a host's cookies to all of its ports.
    """

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app = app
        self._token = token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(scope)
        app = PlainTextResponse(refusal, 403) if refusal else self._app
        await app(scope, receive, send_with_headers)

    def _refusal(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        if not _LOOPBACK.fullmatch(host):
            return "This server answers only as 127.0.0.1 or localhost."
        if headers.get("origin", f"http://{host}") != f"http://{host}":
            return "This server answers only its own page."
        if not secrets.compare_digest(scope["path"][1:].partition("/")[0].encode(), self._token):
            return "Open the whole address that softcg printed. Each run has a new one."
        return None


@contextmanager
def serving(app: Starlette, port: int = 0) -> Iterator[str]:
    """Serve an application from `create_app` in the background, and give its address. Port 0 is any free one."""
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        raise ArgumentError(f"cannot listen on port {port} ({error.strerror}): choose another") from error
    # Headers and body are written apart, and the second must not wait until the first is acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    config = uvicorn.Config(app, log_config=None, access_log=False, lifespan="off", ws="none", proxy_headers=False)
    server = uvicorn.Server(config)

    def run() -> None:
        with listener:
            server.run([listener])

    thread = threading.Thread(target=run, name="softcg-server", daemon=True)
    thread.start()
    try:
        yield f"http://127.0.0.1:{listener.getsockname()[1]}/{app.state.token}/"
    finally:
        server.should_exit = True
        thread.join(1)  # a picture that is still being drawn is not worth waiting for


def serve(app: Starlette, port: int, browser: bool, announce: Callable[[str], None]) -> None:
    """Serve until Ctrl-C. `announce` gets the address, and so does a browser if one is wanted."""
    with serving(app, port) as address:
        announce(address)
        if browser:
            webbrowser.open(address)
        stopped = threading.Event()
        while not stopped.wait(1):  # on Windows, Ctrl-C cannot end a wait that has no limit
            pass
