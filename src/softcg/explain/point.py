"""One point, followed from its model's space to the window."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike

from softcg import arguments
from softcg.errors import NotFoundError
from softcg.explain.report import Explanation, Report, Table, matrix, number, vector
from softcg.geometry import direct3d
from softcg.geometry.projections import viewport
from softcg.geometry.vectors import FloatArray
from softcg.keywords import suggests_keywords
from softcg.rendering.framing import given_camera, points_to_frame
from softcg.scene.camera import Camera
from softcg.scene.node import Node
from softcg.scene.rig import ClipChoice
from softcg.scene.scene import Scene, as_scene
from softcg.settings import DEFAULT_SIZE

Convention = Literal["opengl", "direct3d"]
CONVENTIONS = get_args(Convention)

_HABITS = {
    "opengl": "OpenGL: right-handed; column vectors, so each step is matrix times point; normalised z from -1 to 1; "
    "the window's origin at the bottom left.",
    "direct3d": "Direct3D: left-handed, so z changes sign; row vectors, so each step is point times matrix; "
    "normalised z from 0 to 1; the window's origin at the top left.",
}


class Step(NamedTuple):
    space: str
    coordinates: FloatArray  # x, y, z and w
    matrix: FloatArray | None  # from the space before; None for the first, and for the division by w


@dataclass(frozen=True, eq=False)
class PointExplanation(Explanation):
    """`explanation["clip"]` gives the coordinates in one space."""

    steps: tuple[Step, ...]
    convention: Convention
    near: float
    far: float
    range_is_fitted: bool  # the camera lacks near or far, so the projection has one that suits the scene
    pixel: FloatArray  # (x, y) in softcg's pictures, where whole numbers are centres and y runs down
    depth: float
    verdict: str

    def __getitem__(self, space: str) -> FloatArray:
        for step in self.steps:
            if step.space == space:
                return step.coordinates
        raise NotFoundError(f"there is no space {space!r}, only {', '.join(step.space for step in self.steps)}")

    def report(self) -> Report:
        rows = [
            (space, vector(at), "divide by w" if space == "normalised" else "" if by is None else matrix(by))
            for space, at, by in self.steps
        ]
        note = _HABITS[self.convention]
        if self.range_is_fitted:
            note += f" The camera leaves its clip range open, so this uses {self.near:.4g} to {self.far:.4g}."
        place = f", at pixel {vector(self.pixel, 2)} and depth {number(self.depth)}" if self.depth > 0 else ""
        table = Table("From the model to the window", ("space", "x, y, z, w", "reached by"), rows, note)
        return Report(f"Point {vector(self['model'][:3])}", self.verdict + place, [table])


@suggests_keywords
def explain_point(
    scene: object,
    point: ArrayLike,
    camera: Camera | str | int | None = None,
    size: int | tuple[int, int] | None = None,
    *,
    node: Node | str | int | None = None,
    convention: Convention = "opengl",
    time: float | None = None,
    clip: ClipChoice = None,
) -> PointExplanation:
    """A point's model, world, eye, clip, normalised and window coordinates, with the matrix of each step.

    point: in the space of `node`, or else of the world. It is right-handed, whatever the convention.
    convention: "opengl" or "direct3d", for the coordinates and matrices that come back.
    The other arguments are those of `render`.
    """
    given = arguments.array("point", point, (3,))
    convention = arguments.choice("convention", convention, CONVENTIONS)
    source = as_scene("scene", scene)
    world = source.at(time, clip)
    camera = given_camera(world, camera)
    size = arguments.picture_size((camera and camera.size) or DEFAULT_SIZE if size is None else size)
    camera = camera or Camera.fit(points_to_frame(source, time, clip), size, up=world.up)
    world_from_model = np.eye(4) if node is None else world[source[node].id].world_from_model

    x, y, depth = camera.project((world_from_model @ [*given, 1])[:3], size).tolist()
    near, far = _clip_range(world, camera, size, depth)
    matrices = [world_from_model, camera.camera_from_world, camera.projection(size, near, far), viewport(0, 0, *size)]
    if convention == "direct3d":
        given, matrices = direct3d.points_to_direct3d(given), _for_direct3d(matrices, size)

    steps = [Step("model", np.append(given, 1), None)]
    with np.errstate(all="ignore"):  # a point in the eye's own plane has a w of 0
        for space, by in zip(("world", "eye", "clip", "window"), matrices, strict=True):
            at = steps[-1].coordinates
            if space == "window":
                at = at / at[3]
                steps.append(Step("normalised", at, None))
            steps.append(Step(space, by @ at if convention == "opengl" else at @ by, by))
    is_fitted = camera.near is None or camera.far is None
    verdict = _verdict(camera, size, x, y, depth)
    return PointExplanation(tuple(steps), convention, near, far, is_fitted, np.array([x, y]), depth, verdict)


def _clip_range(scene: Scene, camera: Camera, size: tuple[int, int], depth: float) -> tuple[float, float]:
    """A render needs none, but a projection matrix does. This one has room around the scene and the point."""
    depths = np.append(camera.project(scene.points(), size)[:, 2], depth)
    ahead = depths[(depths > 0) & (depths < math.inf)].tolist() or [1.0]
    near = min(*ahead, camera.far or math.inf) / 2 if camera.near is None else camera.near
    return near, camera.far or 2 * max(*ahead, near)


def _for_direct3d(matrices: list[FloatArray], size: tuple[int, int]) -> list[FloatArray]:
    model, view, projection, _ = matrices
    across, down = size[0] / 2, size[1] / 2
    window = np.array([[across, 0, 0, 0], [0, -down, 0, 0], [0, 0, 1, 0], [across, down, 0, 1]])
    return [*map(direct3d.transform_to_direct3d, (model, view)), direct3d.projection_to_direct3d(projection), window]


def _verdict(camera: Camera, size: tuple[int, int], x: float, y: float, depth: float) -> str:
    """The sides come before the clip range, because no change of that would bring in a point that is beside."""
    failures = {
        "behind the camera": depth < 0 or (depth == 0 and not camera.orthographic),
        "left of the picture": x < -0.5,
        "right of the picture": x > size[0] - 0.5,
        "above the picture": y < -0.5,
        "below the picture": y > size[1] - 0.5,
        "nearer than the near plane": depth < (camera.near or 0),
        "beyond the far plane": depth > (camera.far or math.inf),
    }
    return next((failure for failure, holds in failures.items() if holds), "in view")
