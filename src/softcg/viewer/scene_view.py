"""A scene in the viewer: the state of the controls, and how it poses, frames and draws the scene.

The page sends the whole state with each request.
"""

import math
from collections.abc import Collection, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike

from softcg import arguments, settings
from softcg.errors import ArgumentError, ArgumentTypeError
from softcg.geometry.poses import orbit_axes
from softcg.geometry.projections import view_slope
from softcg.geometry.space import Up
from softcg.geometry.vectors import FloatArray, Vector, as_direction, as_vector
from softcg.rendering.frame import Frame
from softcg.rendering.framing import points_to_frame, shot_for
from softcg.rendering.render import OPTIONS, render
from softcg.scene.camera import Camera
from softcg.scene.framing import fit_orthographic, fit_perspective
from softcg.scene.posing import Pose
from softcg.scene.scene import Scene
from softcg.viewer.calls import Json

# A background is never free text, which `render` would take for the name of a file.
CHOICES: dict[str, Collection[object]] = {
    "up": get_args(Up),
    "method": settings.METHODS,
    "shading": settings.SHADINGS,
    "wireframe": (None, *settings.WIREFRAMES),
    "cull": (None, *settings.CULLS),
    "background": (None, "white", "black", "environment"),
    "samples": (1, 4, 16),
}
FLAGS = ("orthographic", "shadows", "ground", "ambient_occlusion", "edges")


class ViewState(NamedTuple):
    target: Vector | None = None  # None, here and in `distance`, until the view is fitted to the model
    distance: float | None = None  # an orthographic view is as high as a perspective one is at this distance
    azimuth: float = 35
    elevation: float = 25
    fov_y: float = 30
    orthographic: bool = False
    camera: int | None = None  # one of the model's own, in place of all of the above

    up: Up = "y"
    hidden: frozenset[int] = frozenset()
    joints: Mapping[int, float] = MappingProxyType({})  # by the ids of their nodes

    output: str = "color"
    method: settings.Method = "zbuffer"
    shading: settings.Shading = "pbr"
    samples: int = 4
    wireframe: settings.Wireframe | None = None
    edges: bool = False
    cull: settings.Cull | None = None
    shadows: bool = False
    ground: bool = False
    ambient_occlusion: bool = False
    background: str | None = None
    clip: int | None = None
    time: float | None = None

    def color_keywords(self) -> dict[str, Any]:
        """What `render` must be told, besides the camera, the size and the output."""
        changed = {
            name: getattr(self, name) for name in _OF_RENDER if getattr(self, name) != getattr(ViewState(), name)
        }
        if self.method == "raytrace":
            changed["samples"] = self.samples  # its own default is another
        return changed

    def render_keywords(self) -> dict[str, Any]:
        return ({} if self.output == "color" else {"outputs": self.output}) | self.color_keywords()

    def for_page(self) -> Json:
        return self._asdict() | {"hidden": sorted(self.hidden), "joints": {str(k): v for k, v in self.joints.items()}}


_OF_RENDER = ViewState._fields[ViewState._fields.index("method") :]


def view_from_page(sent: object) -> ViewState:
    """Checked, and rounded to well under a pixel, so that the numbers in copied code are both short and exact."""
    if not isinstance(sent, dict) or sent.keys() != set(ViewState._fields):
        raise ArgumentError(f"view must have the fields {', '.join(ViewState._fields)}")
    hidden, joints, output = sent["hidden"], sent["joints"], sent["output"]
    if not (isinstance(hidden, list) and isinstance(joints, dict) and isinstance(output, str)):
        raise ArgumentTypeError("in a view, hidden must be a list, joints an object, and output a name")

    checked: dict[str, Any] = {name: arguments.choice(name, sent[name], each) for name, each in CHOICES.items()}
    checked |= {name: arguments.flag(name, sent[name]) for name in FLAGS}
    for name, decimals in {"azimuth": 2, "elevation": 2, "fov_y": 2, "time": 3}.items():
        if sent[name] is not None:
            checked[name] = round(arguments.number(name, sent[name]), decimals)
    for name in ("camera", "clip"):
        if sent[name] is not None:
            checked[name] = arguments.integer(name, sent[name], 0)
    if sent["target"] is not None:
        checked |= _rounded_place(as_vector("target", sent["target"]), arguments.positive("distance", sent["distance"]))
    return ViewState(
        hidden=frozenset(arguments.integer("each of hidden", each, 1) for each in hidden),
        joints={_node_id(key): arguments.number("each joint", value) for key, value in joints.items()},
        output=output,
        **checked,
    )


def _rounded_place(target: ArrayLike, distance: float) -> Json:
    decimals = 4 - math.floor(math.log10(distance))
    rounded = tuple(round(each, decimals) + 0.0 for each in as_vector("target", target))
    return {"target": rounded, "distance": round(distance, decimals)}


def _node_id(key: str) -> int:
    if not key.isdecimal() or len(key) > 18:
        raise ArgumentError(f"joints are listed by the ids of their nodes, not by {key!r}")
    return int(key)


Size = tuple[int, int]

MARGIN = 0.14  # more than for a still, so that the model has room to turn
WIDEST_FOV_Y = 150  # for an orbit that takes over from a fisheye


class SceneView:
    """source: the arguments of `load` that gave the scene, or None if it came from the user's own code."""

    def __init__(self, scene: Scene, source: Mapping[str, Any] | None = None) -> None:
        self.scene = scene
        self.source = source
        self.view = ViewState()  # the last that was applied
        self.read_scene()
        self.as_given = self.view
        self.last_fit: Json | None = None

    def read_scene(self) -> None:
        """Take up changes that were made to the scene itself."""
        self.view = self.view._replace(
            up=self.scene.up,
            hidden=frozenset(node.id for node in self.scene if not node.visible),
            joints={joint.node_id: joint.value for joint in self.scene.joints.values() if joint.is_settable},
        )
        self._sphere: tuple[object, FloatArray, float] | None = None

    def apply(self, view: ViewState) -> None:
        """Edit only what differs from the last view, so that the renderer keeps what it has packed."""
        toggled = [self.scene[node_id] for node_id in view.hidden ^ self.view.hidden]
        if moved := {key: value for key, value in view.joints.items() if value != self.view.joints.get(key)}:
            self.scene.set_joints(moved)
        for node in toggled:
            node.visible = node.id not in view.hidden
        if view.up != self.view.up:
            self.scene.up = view.up
        self.view = view

    def fit(self, size: Size, covered: float = 0.0) -> Json:
        """The target and the distance at which all that is visible is in the picture, throughout its clip.

        covered: the share of the picture's height that controls take up at the bottom.
        """
        view, points = self.view, self._points()
        axes = orbit_axes(view.azimuth, view.elevation, as_direction("up", view.up))
        _, up, back = map(np.array, axes)
        middle, slope = (points.min(axis=0) + points.max(axis=0)) / 2, view_slope(view.fov_y)
        filled = 1 - 2 * MARGIN
        across, upright, raised = filled * slope * size[0] / size[1], filled * slope * (1 - covered), slope * covered
        if view.orthographic:
            eye, height = fit_orthographic(points, axes, across / upright)
            distance = height / 2 / upright
            target = eye - (eye - middle) @ back * back - raised * distance * up
        else:
            # The frustum of the free part is off-centre. A shear along `up` makes it symmetric.
            sheared = np.array(
                fit_perspective(points + np.outer((points - middle) @ back, raised * up), axes, across, upright)
            )
            eye = sheared - (sheared - middle) @ back * raised * up
            # The eye may be very near a thin part, so the middle of the box can lie behind it.
            distance = max(float((eye - middle) @ back), float(((eye - points) @ back).min()))
            target = eye - distance * back
        self.last_fit = _rounded_place(target, distance)
        return self.last_fit

    def completed(self, size: Size) -> ViewState:
        """The view, with the target and the distance that it lacks."""
        view = self.view
        if view.target is not None and view.distance is not None:
            return view
        fit = self.fit(size)
        return view._replace(target=view.target or fit["target"], distance=view.distance or fit["distance"])

    def orbit_keywords(self) -> dict[str, Any]:
        """The arguments of `Camera.orbit` for the view."""
        view = self.view
        if view.target is None or view.distance is None:
            raise ArgumentError("the view has no target yet: fit it to the model first")
        keywords = {name: getattr(view, name) for name in ("target", "distance", "azimuth", "elevation", "up")}
        if not view.orthographic:
            return keywords | {"fov_y": view.fov_y}
        # Zooming in must not take a parallel view's eye inside the model.
        center, radius = self._bounding_sphere()
        outside = max(view.distance, 2 * radius + math.dist(center, view.target))
        height = 2 * view.distance * view_slope(view.fov_y)
        return keywords | {"distance": float(f"{outside:.3g}"), "ortho_height": float(f"{height:.5g}")}

    def camera(self) -> Camera:
        if self.view.camera is None:
            return Camera.orbit(**self.orbit_keywords())
        return self.scene.at(self.view.time, self.view.clip).cameras[self.view.camera]

    def draw(self, size: Size, **overrides: Any) -> Frame:
        return render(self.scene, self.camera(), size, progress=False, **self.view.render_keywords() | overrides)

    def draw_watched(self, size: Size, watcher: settings.Watcher) -> Frame:
        """What `draw` gives, with word of each tile that is traced."""
        from softcg.rendering import engines  # The engines are imported only when there is something to draw

        options: dict[str, Any] = OPTIONS | self.view.render_keywords() | {"size": size, "progress": False}
        pose = Pose.at(self.scene.tree, options.pop("time"), options.pop("clip"))
        shot = shot_for(pose, self.camera(), options)
        shot = shot._replace(settings=shot.settings.changed(watcher=watcher))
        with engines.staged(self.scene, pose, [shot]) as arrays:
            return engines.draw_frame(arrays, self.scene, pose, shot)

    def orbit_like(self, camera: Camera, size: Size) -> Json:
        """The changes to the view by which an orbit takes over from a camera. It has no roll, shift or distortion."""
        right, _, back = camera.world_from_camera[:3, :3].T
        level_right, level_up, level_back = map(np.array, orbit_axes(0, 0, as_direction("up", self.view.up)))
        elevation = math.degrees(math.asin(np.clip(back @ level_up, -1, 1)))
        across = right if abs(elevation) > 89 else np.cross(level_up, back)
        azimuth = math.degrees(math.atan2(-across @ level_back, across @ level_right))

        center, radius = self._bounding_sphere()
        distance = max(float((camera.position - center) @ back), radius / 4) or 1.0
        target, slope = camera.position - distance * back, size[1] / 2 / camera.pixel_map(size)[1]
        if camera.orthographic:  # its slope is half its height
            fov_y, distance = self.view.fov_y, slope / view_slope(self.view.fov_y)
        else:
            fov_y = min(2 * math.degrees(math.atan(slope)), WIDEST_FOV_Y)
        angles = {"azimuth": azimuth, "elevation": elevation, "fov_y": round(fov_y, 2)}
        return _rounded_place(target, distance) | angles | {"orthographic": camera.orthographic, "camera": None}

    def _points(self) -> FloatArray:
        points = points_to_frame(self.scene, self.view.time, self.view.clip, self.view.ground)
        if not len(points):
            raise ArgumentError("the scene is empty: nothing in it is visible")
        return points

    def _bounding_sphere(self) -> tuple[FloatArray, float]:
        pose = self.view.hidden, self.view.joints, self.view.clip, self.view.time is None, self.view.ground
        if self._sphere is None or self._sphere[0] != pose:
            points = self._points()
            low, high = points.min(axis=0), points.max(axis=0)
            self._sphere = pose, (low + high) / 2, float(np.linalg.norm(high - low)) / 2
        return self._sphere[1:]
