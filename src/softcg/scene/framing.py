"""Where a camera with a given direction must stand for a subject to fill its picture."""

from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from softcg import arguments
from softcg.errors import ArgumentError, ArgumentTypeError
from softcg.geometry.boxes import box_corners, check_reach
from softcg.geometry.mesh import Mesh
from softcg.geometry.poses import ViewAxes
from softcg.geometry.shape import Shape, as_mesh
from softcg.geometry.splats import Splats
from softcg.geometry.vectors import FloatArray, Vector, add, scale

# A spike that points at the camera, and is narrower than the view, would put the eye on its very tip.
# The eye keeps back by this fraction of the subject's size.
_LEAST_CLEARANCE = 1e-3


@runtime_checkable
class Subject(Protocol):
    """Something that a camera can be fitted to, such as a scene."""

    @property
    def up(self) -> ArrayLike | str: ...

    def points(self) -> FloatArray:
        """(n, 3) finite points in world space that must all be in the picture."""


def subject_points(subject: Subject | Mesh | Shape | Splats | ArrayLike) -> FloatArray:
    """The (n, 3) points to frame. A plain (2, 3) array is a box, and gives its eight corners."""
    if isinstance(subject, Mesh | Shape):
        points = as_mesh("subject", subject).drawn_vertices
    elif isinstance(subject, Splats):
        points = subject.outline
    elif isinstance(subject, Subject):
        points = arguments.array("subject", getattr(subject, "outline", subject.points)(), (None, 3))
    elif isinstance(subject, tuple | list) or hasattr(subject, "__array__"):
        points = arguments.array("subject", subject, (None, 3))
        if len(points) == 2:
            points = box_corners(points)
    else:
        kind = type(subject).__name__
        raise ArgumentTypeError(f"subject must be a scene, a mesh, a shape, (2, 3) bounds or (n, 3) points, not {kind}")
    if len(points) == 0:
        raise ArgumentError("subject is empty, so there is nothing to fit a camera to")
    check_reach([points.min(), points.max()])
    return points


def fit_perspective(points: FloatArray, axes: ViewAxes, slope_x: float, slope_y: float) -> Vector:
    """The nearest eye that centres the points and keeps |x| / depth and |y| / depth within the slopes."""
    view = _View.of(points, axes)
    nearest_allowed = view.z.max() + view.clearance()
    eye_z = max(_wedge_apex(view.x, view.z, slope_x), _wedge_apex(view.y, view.z, slope_y), nearest_allowed)
    depth = eye_z - view.z
    return view.to_world(_centring_offset(view.x, depth), _centring_offset(view.y, depth), eye_z)


def fit_orthographic(points: FloatArray, axes: ViewAxes, aspect: float) -> tuple[Vector, float]:
    """An eye in front of the middle of the points, and the height of the smallest view that holds them."""
    view = _View.of(points, axes)
    height = max(np.ptp(view.x) / aspect, np.ptp(view.y), view.clearance())
    eye_z = view.z.max() + max(height, np.ptp(view.z))
    return view.to_world(_middle(view.x), _middle(view.y), eye_z), float(height)


class _View(NamedTuple):
    """Points along a camera's axes. They are measured from one of them, so a far origin costs no digits."""

    x: FloatArray
    y: FloatArray
    z: FloatArray
    axes: ViewAxes
    origin: Vector

    @staticmethod
    def of(points: FloatArray, axes: ViewAxes) -> "_View":
        dx, dy, dz = (column - column[0] for column in points.T)
        x, y, z = (axis[0] * dx + axis[1] * dy + axis[2] * dz for axis in axes)
        return _View(x, y, z, axes, tuple(points[0].tolist()))

    def to_world(self, x: float, y: float, z: float) -> Vector:
        right, up, back = self.axes
        return add(self.origin, add(add(scale(x, right), scale(y, up)), scale(z, back)))

    def clearance(self) -> float:
        """The least distance to keep. A single point has no size to go by, and gets one unit."""
        extent = max(np.ptp(self.x), np.ptp(self.y), np.ptp(self.z))
        return float(_LEAST_CLEARANCE * extent) or 1.0


def _wedge_apex(across: FloatArray, z: FloatArray, slope: float) -> float:
    """The z at which two opposite sides of the frustum meet, when each is pushed in until it touches a point.

    An eye at (a, e) sees a point if |across - a| <= slope * (e - z). So a + slope * e is at least `high`,
    a - slope * e is at most `low`, and the least e makes both equal.
    """
    high, low = (across + slope * z).max(), (across - slope * z).min()
    return float((high - low) / (2 * slope))


def _centring_offset(across: FloatArray, depth: FloatArray) -> float:
    """The sideways position of the eye from which the outermost points are equally far from the middle.

    That is the apex of the narrowest symmetric wedge that holds the points. Each round opens the wedge just
    enough for the two points that stick out most. This is Newton's method on a convex, piecewise linear
    function, so it ends on the exact answer, and after only a few rounds.
    """
    slope = 0.0
    while True:
        reach = slope * depth
        high, low = (across - reach).argmax(), (across + reach).argmin()
        needed = (across[high] - across[low]) / (depth[high] + depth[low])
        if not needed > slope:
            return float(across[high] - reach[high])
        slope = needed


def _middle(values: FloatArray) -> float:
    return float(values.min() + values.max()) / 2
