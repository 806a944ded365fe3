"""Keeps out everyone but the person who was shown the address: other users of the machine, and other websites."""

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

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
