"""Running an application on this machine's loopback address."""

import socket
import threading
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import uvicorn
from starlette.applications import Starlette

from softcg.errors import ArgumentError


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
    thread = threading.Thread(target=server.run, args=([listener],), name="softcg-server", daemon=True)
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
