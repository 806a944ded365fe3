"""The calls that the viewer's page makes, in a browser tab or in a notebook."""

import secrets
import time
from pathlib import Path

import numpy as np

from softcg import arguments
from softcg.errors import ArgumentError
from softcg.explain.frame import explain_frame
from softcg.explain.pixel import explain_pixel
from softcg.explain.point import explain_point
from softcg.formats.loading import READERS
from softcg.images.writing import encode_image
from softcg.viewer import recipes
from softcg.viewer.calls import MAX_FRAME_PIXELS, MAX_FRAME_SIDE, Call, Json, Reply, frame_size, lossless, quick
from softcg.viewer.contents import contents_of
from softcg.viewer.exhibit import Exhibit, Size
from softcg.viewer.uploads import MAX_FILES, open_upload
from softcg.viewer.view import view_from_page

PAGE = Path(__file__).with_name("page")


class Session:
    """upload_bytes: the most that the transport carries at once."""

    def __init__(self, exhibit: Exhibit | None, upload_bytes: int) -> None:
        self._limits = {"side": MAX_FRAME_SIDE, "pixels": MAX_FRAME_PIXELS, "bytes": upload_bytes, "files": MAX_FILES}
        self.show(exhibit)
        calls = self.describe, self.fit, self.frame, self.pick, self.stages, self.save, self.code
        self.calls: dict[str, Call] = {each.__name__: each for each in calls}
        self.uploads = {"open": self.open}

    def show(self, exhibit: Exhibit | None) -> None:
        self.exhibit = exhibit
        self._exhibit_id = secrets.token_hex(4)

    def describe(self, _: Json) -> Reply:
        model = None if self.exhibit is None else contents_of(self.exhibit) | {"id": self._exhibit_id}
        return Reply({"model": model, "limits": self._limits, "suffixes": list(READERS)})

    def open(self, request: Json, payload: memoryview) -> Reply:
        self.show(open_upload(request.get("files"), payload))
        return self.describe(request)

    def fit(self, request: Json) -> Reply:
        exhibit, size = self._posed(request)
        view = exhibit.fitted(size)
        return Reply({"target": view.target, "distance": view.distance})

    def frame(self, request: Json) -> Reply:
        """With a `matte`, a draft: one sample a pixel, laid over that colour so that it can go as a JPEG."""
        exhibit, size = self._posed(request)
        started = time.perf_counter()
        if request.get("matte") is None:
            frame = exhibit.draw(size)
            picture = lossless(frame.picture())
        else:
            matte = arguments.fractions("matte", arguments.array("matte", request["matte"], (3,)) / 255)
            frame = exhibit.draw(size, samples=1, anisotropy=1, background=exhibit.view.background or tuple(matte))
            rgba = frame.picture()
            if exhibit.view.output != "color":
                rgba[rgba[..., 3] == 0, :3] = np.rint(matte * 255)
            picture = quick(rgba)
        right, up, back = frame.camera.camera_from_world[:3, :3].tolist()
        milliseconds = 1000 * (time.perf_counter() - started)
        return Reply({"right": right, "up": up, "back": back, "milliseconds": milliseconds}, picture)

    def pick(self, request: Json) -> Reply:
        exhibit, size = self._posed(request)
        pixel = [arguments.integer(name, request.get(name), 0) for name in "xy"]
        view, camera = exhibit.view, exhibit.camera()
        found = explain_pixel(exhibit.scene, pixel, camera, size, progress=False, **view.color_keywords())
        reports, hit = {"pixel": found.report().as_json()}, None
        if winner := found.winner:
            hit = {"node": winner.instance, "position": winner.position.tolist()}
        if winner and not camera.optics:  # no matrix describes a lens that bends lines
            world_from_model = exhibit.scene.at(view.time, view.clip)[winner.instance].world_from_model
            # Least squares, because a node that is scaled flat has no inverse.
            local = np.linalg.lstsq(world_from_model[:3, :3], winner.position - world_from_model[:3, 3])[0]
            point = explain_point(
                exhibit.scene, local, camera, size, node=winner.instance, time=view.time, clip=view.clip
            )
            reports["point"] = point.report().as_json()
        return Reply({"hit": hit, "reports": reports})

    def stages(self, request: Json) -> Reply:
        exhibit, size = self._posed(request)
        found = explain_frame(exhibit.scene, exhibit.camera(), size, progress=False, **exhibit.view.color_keywords())
        return Reply(found.report().as_json())

    def save(self, request: Json) -> Reply:
        exhibit, size = self._posed(request)
        return Reply({}, encode_image(exhibit.draw(size).picture(), ".png"))

    def code(self, request: Json) -> Reply:
        exhibit, size = self._posed(request)
        return Reply({"python": recipes.python_for(exhibit, size), "command": recipes.command_for(exhibit, size)})

    def _posed(self, request: Json) -> tuple[Exhibit, Size]:
        if self.exhibit is None or request.get("model") != self._exhibit_id:
            raise ArgumentError("another model has been opened since; reload this page")
        size = frame_size(request.get("size"))
        self.exhibit.apply(view_from_page(request.get("view")))
        return self.exhibit, size
