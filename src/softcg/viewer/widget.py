"""The viewer's page as an anywidget. Its calls travel through the notebook's own connection, so there is no server."""

from collections.abc import Sequence
from pathlib import Path

import anywidget
import traitlets

from softcg.errors import ArgumentError
from softcg.scene.camera import Camera
from softcg.scene.scene import Scene
from softcg.viewer.calls import Json, Reply, answer
from softcg.viewer.scene_view import SceneView
from softcg.viewer.session import PAGE, Session

# Jupyter's server drops the connection on a message of more than 10 MiB.
MAX_UPLOAD_BYTES = 9 << 20

_HERE = Path(__file__).parent


class Viewer(anywidget.AnyWidget):
    """Made by `softcg.view`."""

    _esm = (_HERE / "widget.js").read_text("utf-8")
    _sources = traitlets.Dict().tag(sync=True)
    height = traitlets.Int().tag(sync=True)

    def __init__(self, scene_view: SceneView | None, height: int) -> None:
        files = {path.name: path for path in PAGE.iterdir()}
        files |= {f"shared/{path.name}": path for path in (_HERE / "shared").iterdir()}
        sources = {name: path.read_text("utf-8") for name, path in files.items() if path.suffix in (".js", ".css")}
        super().__init__(_sources=sources, height=height)
        self._session = Session(scene_view, MAX_UPLOAD_BYTES)
        self.on_msg(self._respond)

    @property
    def scene(self) -> Scene:
        """The scene on show, which may be one that was dropped on the widget."""
        return self._scene_view().scene

    @property
    def camera(self) -> Camera:
        """The view as it stands, to give to `render`."""
        scene_view = self._scene_view()
        scene_view.apply(scene_view.completed((1, 1)))  # nothing may have been shown yet
        return scene_view.camera()

    def refresh(self) -> None:
        """Show the changes that Python has made to the scene. The camera stays."""
        self._session.stop_refining()
        self._scene_view().read_scene()
        self.send({"refresh": True})

    def _scene_view(self) -> SceneView:
        if self._session.scene_view is None:
            raise ArgumentError("the viewer has no scene yet: drop a model on it")
        return self._session.scene_view

    def _respond(self, _: object, message: Json, buffers: Sequence[bytes]) -> None:
        def work() -> Reply:
            name, request = message["name"], message["request"]
            if name in self._session.uploads:
                return self._session.uploads[name](request, memoryview(b"".join(buffers)))
            return self._session.calls[name](request)

        reply = Reply({"error": "softcg failed; the notebook's log says where"})
        try:
            reply = answer(work)
        finally:  # or the page would wait for ever
            self.send({"id": message["id"], "reply": reply.data}, [reply.picture])
