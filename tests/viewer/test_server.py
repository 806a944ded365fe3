import http.client
import io
import json
from urllib.parse import urlsplit

import numpy as np
import pytest
from PIL import Image

import softcg as cg
from softcg.errors import warn
from softcg.viewer import server as application
from softcg.viewer.calls import Reply, frame_size, lossless, quick
from softcg.viewer.server import serving


def grey(request):
    width, height = frame_size(request.get("size"))
    warn("it is only grey")
    return Reply({"level": request["level"]}, lossless(np.full((height, width, 4), request["level"], np.uint8)))


@pytest.fixture
def app(tmp_path):
    (tmp_path / "page").mkdir()
    (tmp_path / "page" / "index.html").write_text('<link rel="icon" href="shared/icon.svg"><canvas></canvas>')
    (tmp_path / "beside.txt").write_text("not for the page")
    uploads = {"count": lambda request, payload: Reply({"bytes": len(payload)})}
    return application.create_app(tmp_path / "page", {"grey": grey}, uploads)


@pytest.fixture
def address(serve, app):
    return urlsplit(serve(app))


@pytest.fixture
def ask(address):
    def request(path="", body=None, **headers):
        connection = http.client.HTTPConnection(address.netloc)
        path = path if path.startswith("/") else address.path + path
        connection.request("GET" if body is None else "POST", path, body, headers)
        response = connection.getresponse()
        response.body = response.read()
        connection.close()
        return response

    return request


def test_the_page_and_the_shared_files_are_served_on_loopback(ask, address):
    assert address.hostname == "127.0.0.1"
    assert b"<canvas>" in ask().body
    assert ask("shared/frames.js").headers["content-type"].startswith("text/javascript")
    assert "default-src 'self'" in ask().headers["content-security-policy"]


def test_nothing_is_served_without_the_token(ask, address):
    for path in ("/", "/index.html", "/shared/frames.js", address.path[:-2] + "/", "/%C3%A9/"):
        assert ask(path).status == 403
    assert ask("/call/grey", b"{}\n").status == 403


def test_each_app_has_a_token_of_its_own(app, tmp_path):
    assert len(app.state.token) >= 24
    assert app.state.token != application.create_app(tmp_path, {}).state.token


def test_only_loopback_names_are_hosts(ask):
    assert ask(Host="localhost:9000").status == 200  # the near end of a tunnel
    for host in ("example.test", "localhost.example.test", "127.0.0.1.example.test:80", ""):
        assert ask(Host=host).status == 403


def test_other_origins_are_refused(ask, address):
    assert ask("call/count", b"{}\n", Origin=f"http://{address.netloc}").status == 200
    for origin in ("http://example.test", "null", f"http://127.0.0.1:{address.port + 1}"):
        assert ask("call/count", b"{}\n", Origin=origin).status == 403


def test_files_beside_the_page_are_not_served(ask):
    for path in ("../beside.txt", "%2e%2e/beside.txt", "shared/../app.py", "shared/%2e%2e%2fapp.py"):
        assert ask(path).status == 404


def test_requests_and_uploads_are_capped(ask, monkeypatch):
    monkeypatch.setattr(application, "MAX_UPLOAD_BYTES", 100)
    assert json.loads(ask("call/count", b"{}\n" + b"\n" * 97).body)["data"] == {"bytes": 97}
    assert ask("call/count", b"{}\n" + b"x" * 98).status == 413
    assert ask("call/count", iter([b"{}\n", b"x" * 98])).status == 413  # in chunks, with no length declared
    assert ask("call/grey", b"", **{"Content-Length": str(2 << 20)}).status == 413


@pytest.mark.parametrize("size", [[4097, 1], [4000, 4000], [0, 1], "big", None])
def test_frames_are_capped(ask, size):
    assert "size" in json.loads(ask("call/grey", json.dumps({"size": size}) + "\n").body)["error"]


def test_malformed_requests_are_refused(ask):
    for body in (b"", b"{}", b"[]\n", b"\xff\n", b"[" * 100_000 + b"\n"):
        assert ask("call/grey", body).status == 400
    assert ask("call/other", b"{}\n").status == 404


def test_a_port_in_use_is_named(app, address):
    with pytest.raises(cg.ArgumentError, match=f"port {address.port}"), serving(app, address.port):
        pass


def test_a_quick_picture_keeps_its_colours():
    picture = Image.open(io.BytesIO(quick(np.full((8, 16, 4), (200, 100, 30, 255), np.uint8))))
    assert picture.size == (16, 8)
    assert np.abs(np.asarray(picture, int) - (200, 100, 30)).max() <= 2


@pytest.mark.slow
def test_of_many_requests_only_the_first_and_the_newest_are_drawn(visit, app):
    shown = visit(app).evaluate("""async () => {
        const { call } = await import("./shared/calls.js"), { Frames } = await import("./shared/frames.js");
        const shown = [];
        return new Promise((resolve, fail) => {
            const frames = new Frames({ send: (request) => call("grey", request), fail, show(reply) {
                shown.push([reply.data.level, reply.bitmap.width, reply.warnings]);
                if (!frames.busy) resolve(shown);
            }});
            for (let level = 1; level <= 50; level++) frames.request({ level, size: [level, 2] });
        });
    }""")
    assert shown == [[1, 1, ["it is only grey"]], [50, 50, ["it is only grey"]]]
