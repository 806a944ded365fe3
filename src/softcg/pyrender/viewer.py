"""`Viewer`: a pyrender scene in softcg's viewer, in the browser."""

import math
import sys
import threading
import webbrowser
from contextlib import ExitStack
from typing import Any

import numpy as np

from softcg.errors import warn
from softcg.extras import import_extra
from softcg.geometry.portable import compose
from softcg.images.colors import srgb_from_linear
from softcg.pyrender.camera import PerspectiveCamera
from softcg.pyrender.material import Material
from softcg.pyrender.packing import mesh_of, texture_of
from softcg.pyrender.scene import Scene
from softcg.scene import material as engine
from softcg.scene.camera import Camera
from softcg.scene.rig import Mount
from softcg.scene.scene import Scene as EngineScene
from softcg.scene.texture import Texture

_IGNORED = ("registered_keys", "record", "rotate")


class Viewer:
    """Serves the scene as it is now, under the viewer's own light, until Ctrl-C.

    run_in_thread: return at once, and serve until `close_external`. The page then shows the scene anew when it is
    reloaded. pyrender's other options are taken and have no effect.
    """

    def __init__(
        self,
        scene: Scene,
        viewport_size: Any = None,
        render_flags: Any = None,
        viewer_flags: Any = None,
        registered_keys: Any = None,
        run_in_thread: bool = False,
        **options: Any,
    ) -> None:
        for module in ("starlette", "uvicorn"):
            import_extra(module, "viewer", "pyrender's Viewer")
        from softcg.viewer.scene_view import SceneView
        from softcg.viewer.server import MAX_UPLOAD_BYTES, create_app, serving
        from softcg.viewer.session import PAGE, Session

        given = (viewer_flags or {}) | options | {"registered_keys": registered_keys}
        if ignored := [name for name in _IGNORED if given.get(name)]:
            warn(f"softcg's viewer runs in the browser, and leaves out {', '.join(ignored)}")
        self.scene, self.render_lock, self._closed = scene, threading.RLock(), threading.Event()
        session = Session(SceneView(converted(scene)), MAX_UPLOAD_BYTES)

        def describe(request: Any) -> Any:
            with self.render_lock:
                session.show(SceneView(converted(self.scene)))
            return session.describe(request)

        self._server = ExitStack()
        self.address = self._server.enter_context(
            serving(create_app(PAGE, session.calls | {"describe": describe}, session.uploads))
        )
        print(f"softcg: serving {self.address}" + ("" if run_in_thread else " (Ctrl-C stops)"), file=sys.stderr)
        webbrowser.open(self.address)
        try:
            while not (run_in_thread or self._closed.wait(1)):  # on Windows, Ctrl-C cannot end a wait that has no limit
                pass
        except KeyboardInterrupt:
            self.close_external()

    @property
    def is_active(self) -> bool:
        return not self._closed.is_set()

    def close_external(self) -> None:
        self._closed.set()
        self._server.close()

    close = close_external


def converted(scene: Scene) -> EngineScene:
    """Its visible meshes, and its perspective cameras."""
    result = EngineScene()
    for node, pose in scene.poses().items():
        for each in node.mesh.primitives if node.mesh and node.mesh.is_visible else ():
            if each.poses is None:
                result.add(mesh_of(each), _material(each.material), pose, node.name)
            else:
                result.add_instances(mesh_of(each), compose(pose, each.poses), _material(each.material), name=node.name)
        if isinstance(node.camera, PerspectiveCamera):
            camera = Camera.from_pose(np.eye(4), fov_y=math.degrees(node.camera.yfov))
            result.tree.rig.mounts.append(
                Mount(result.add(transform=pose, name=node.name).id, camera, node.camera.name)
            )
    return result


def _material(material: Material) -> engine.Material:
    color, normal, emissive, packed, occlusion = (each and texture_of(each) for each in material.maps)
    factor = np.clip(material.baseColorFactor, 0, 1)
    return engine.Material(
        (*srgb_from_linear(factor[:3]), factor[3]),
        color,
        material.doubleSided,
        alpha_mode=None if material.alphaMode == "BLEND" else "opaque",
        metallic=material.metallicFactor,
        roughness=material.roughnessFactor,
        metallic_roughness_texture=packed and Texture(packed.image[..., [2, 0, 1]], packed.wrap),
        normal_texture=normal,
        occlusion_texture=occlusion,
        emissive=tuple(srgb_from_linear(np.clip(material.emissiveFactor, 0, 1))),
        emissive_texture=emissive,
    )
