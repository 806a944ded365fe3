"""A page's files and calls, as a guarded web application."""

import asyncio
import json
import mimetypes
import secrets
from collections.abc import AsyncIterator, Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from softcg.viewer.calls import Call, Json, Reply, answer
from softcg.viewer.guard import Guard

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
