"""The calls that the viewer's page makes, in a browser tab or in a notebook."""

import math
import secrets
import time
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePath

import numpy as np

from softcg import arguments
from softcg.errors import ArgumentError
from softcg.explain.frame import explain_frame
from softcg.explain.pixel import PixelExplanation, explain_pixel
from softcg.explain.point import explain_point
from softcg.explain.report import Report
from softcg.formats.loading import READERS
from softcg.images.outputs import OUTPUTS
from softcg.images.writing import encode_image
from softcg.rendering.frame import Frame
from softcg.scene.joints import Joint
from softcg.scene.node import Node
from softcg.viewer import code_export
from softcg.viewer.calls import MAX_FRAME_PIXELS, MAX_FRAME_SIDE, Call, Json, Reply, frame_size, lossless, quick
from softcg.viewer.refinement import Refinement
from softcg.viewer.scene_view import SceneView, Size, view_from_page
from softcg.viewer.uploads import MAX_FILES, Upload

PAGE = Path(__file__).with_name("page")
SECONDS_PER_STEP = 0.1  # of a ray-traced picture; a move waits no longer than this and one tile


class Session:
    """upload_bytes: the most that the transport carries at once."""

    def __init__(self, scene_view: SceneView | None, upload_bytes: int) -> None:
        self._limits = {"side": MAX_FRAME_SIDE, "pixels": MAX_FRAME_PIXELS, "bytes": upload_bytes, "files": MAX_FILES}
        self._refinement: Refinement | None = None
        self.show(scene_view)
        calls = (
            self.describe,
            self.choose,
            self.fit,
            self.frame,
            self.refine,
            self.pick,
            self.stages,
            self.save,
            self.code,
        )
        self.calls: dict[str, Call] = {each.__name__: each for each in calls}
        self.uploads = {"open": self.open}

    def show(self, scene_view: SceneView | None, upload: Upload | None = None) -> None:
        self.stop_refining()
        self.scene_view, self._scene_id = scene_view, secrets.token_hex(4)
        self._upload = upload if upload and len(upload.models) > 1 else None

    def describe(self, _: Json) -> Reply:
        model = None if self.scene_view is None else contents_of(self.scene_view) | {"id": self._scene_id}
        others = list(map(str, self._upload.models)) if self._upload else []
        return Reply({"model": model, "models": others, "limits": self._limits, "suffixes": list(READERS)})

    def open(self, request: Json, payload: memoryview) -> Reply:
        upload = Upload(request.get("files"), payload)
        self.show(upload.open_best(), upload)
        return self.describe(request)

    def choose(self, request: Json) -> Reply:
        """Another of the models that were dropped together."""
        if self._upload is None:
            raise ArgumentError("another model has been opened since; reload this page")
        self.show(self._upload.open(request.get("path")), self._upload)
        return self.describe(request)

    def fit(self, request: Json) -> Reply:
        scene_view, size = self._posed(request)
        return Reply(scene_view.fit(size, arguments.number("covered", request.get("covered", 0), 0, 0.5)))

    def frame(self, request: Json) -> Reply:
        """With a `matte`, a draft: one sample a pixel, laid over that colour so that it can go as a JPEG."""
        scene_view, size = self._posed(request)
        self.stop_refining()
        started = time.perf_counter()
        if request.get("matte") is None:
            frame = scene_view.draw(size)
            picture = lossless(frame.picture())
        else:
            matte = arguments.fractions("matte", arguments.array("matte", request["matte"], (3,)) / 255)
            background = scene_view.view.background or tuple(matte)
            frame = scene_view.draw(size, samples=1, anisotropy=1, background=background)
            picture = quick(frame.picture())
        return Reply(_about(frame, scene_view, started), picture)

    def refine(self, request: Json) -> Reply:
        """A step of a ray-traced picture: the rows from `top` to `bottom`. The last step is as `frame` gives it."""
        scene_view, size = self._posed(request)
        top = arguments.integer("top", request.get("top"), 0, size[1])
        if self._refinement is None:
            self._refining_since = time.perf_counter()
            self._refinement = Refinement((scene_view.view, size), size, partial(scene_view.draw_watched, size))
        if frame := self._refinement.frame(SECONDS_PER_STEP):
            return Reply(_about(frame, scene_view, self._refining_since), lossless(frame.picture()))
        bottom, rows = self._refinement.rows_after(top)
        return Reply({"bottom": bottom}, b"" if rows is None else lossless(rows))

    def stop_refining(self) -> None:
        if self._refinement:
            self._refinement.cancel()
        self._refinement = None

    def pick(self, request: Json) -> Reply:
        scene_view, size = self._posed(request)
        pixel = [arguments.integer(name, request.get(name), 0) for name in "xy"]
        view, camera = scene_view.view, scene_view.camera()
        # Tracing the frame again would take as long as it did, and the z-buffer finds the same winner.
        options = view.render_keywords() | ({"method": "zbuffer"} if view.method == "raytrace" else {})
        found = explain_pixel(scene_view.scene, pixel, camera, size, progress=False, **options)
        report = self._as_traced(found) if view.method == "raytrace" else found.report()
        reports, hit = {"pixel": report.as_json()}, None
        if winner := found.winner:
            hit = {"node": winner.instance, "position": winner.position.tolist()}
        if winner and not camera.optics:  # no matrix describes a lens that bends lines
            world_from_model = scene_view.scene.at(view.time, view.clip)[winner.instance].world_from_model
            # Least squares, because a node that is scaled flat has no inverse.
            local = np.linalg.lstsq(world_from_model[:3, :3], winner.position - world_from_model[:3, 3], rcond=None)[0]
            point = explain_point(
                scene_view.scene, local, camera, size, node=winner.instance, time=view.time, clip=view.clip
            )
            reports["point"] = point.report().as_json()
        return Reply({"hit": hit, "reports": reports})

    def _as_traced(self, found: PixelExplanation) -> Report:
        frame, (x, y) = self._refinement.frame(0) if self._refinement else None, found.pixel
        if frame is None:
            report = found.report()
            return report._replace(summary=f"{report.summary}. That is by the z-buffer, until the rays have finished")
        value = np.array(frame[found.output][y, x])
        color = value if found.output == "color" else found.color
        return replace(found, color=color, value=value, is_traced=True).report()

    def stages(self, request: Json) -> Reply:
        scene_view, size = self._posed(request)
        found = explain_frame(
            scene_view.scene, scene_view.camera(), size, progress=False, **scene_view.view.color_keywords()
        )
        return Reply(found.report().as_json())

    def save(self, request: Json) -> Reply:
        scene_view, size = self._posed(request)
        frame = (self._refinement and self._refinement.frame()) or scene_view.draw(size)
        return Reply({}, encode_image(frame.picture(), ".png"))

    def code(self, request: Json) -> Reply:
        scene_view, size = self._posed(request)
        return Reply(
            {
                "python": code_export.python_for(scene_view, size),
                "command": code_export.command_for(scene_view, size),
                "where": code_export.where_to_run(scene_view),
            }
        )

    def _posed(self, request: Json) -> tuple[SceneView, Size]:
        if self.scene_view is None or request.get("model") != self._scene_id:
            raise ArgumentError("another model has been opened since; reload this page")
        size = frame_size(request.get("size"))
        view = view_from_page(request.get("view"))
        if self._refinement and self._refinement.subject != (view, size):
            self.stop_refining()
        self.scene_view.apply(view)
        return self.scene_view, size


def _about(frame: Frame, scene_view: SceneView, started: float) -> Json:
    """What the page needs to move on from a picture."""
    right, up, back = frame.camera.camera_from_world[:3, :3].tolist()
    orbit = None if scene_view.view.camera is None else scene_view.orbit_like(frame.camera, frame.size)
    return {
        "right": right,
        "up": up,
        "back": back,
        "orbit": orbit,
        "milliseconds": 1000 * (time.perf_counter() - started),
    }


# What the page lists of a scene: its nodes, joints, clips, cameras and outputs.

# How far the slider of a joint without limits goes each way: half a turn, or one metre.
_FREE_TURN, _FREE_SLIDE = math.pi, 1.0


def contents_of(scene_view: SceneView) -> Json:
    scene = scene_view.scene
    meshes = [node.mesh for node in scene if node.mesh is not None]
    return {
        "name": "Scene" if scene_view.source is None else PurePath(scene_view.source["path"]).name,
        "path": scene_view.source and scene_view.source["path"],
        "vertices": sum(len(mesh.vertices) for mesh in meshes),
        "nodes": [_node(node) for node in scene],
        "joints": [_joint(joint) for joint in scene.joints.values() if joint.is_settable],
        "clips": [{"name": clip.name, "duration": clip.duration} for clip in scene.clips],
        "cameras": scene.cameras.names,
        "outputs": list(dict.fromkeys([*OUTPUTS, *(name for mesh in meshes for name in mesh.attributes)])),
        "view": scene_view.view.for_page(),
        "rest": {str(key): scene_view.as_given.joints.get(key, 0.0) for key in scene_view.view.joints},
        "fit": scene_view.last_fit,
    }


def _node(node: Node) -> Json:
    return {
        "id": node.id,
        "name": node.name,
        "parent": None if node.parent is None else node.parent.id,
        "kind": next((kind for kind in ("mesh", "splats", "light") if getattr(node, kind) is not None), "node"),
        "triangles": 0 if node.mesh is None else len(node.mesh.faces),
        "splats": 0 if node.splats is None else len(node.splats),
    }


def _joint(joint: Joint) -> Json:
    slides = joint.kind == "prismatic"
    free = _FREE_SLIDE if slides else _FREE_TURN
    low, high = joint.limits or (-free, free)
    # Limits are not enforced, so the value may lie outside them; and either may be infinite.
    low = min(low if math.isfinite(low) else -free, joint.value)
    high = max(high if math.isfinite(high) else free, joint.value)
    return {"node": joint.node_id, "name": joint.name, "slides": slides, "low": low, "high": high}
