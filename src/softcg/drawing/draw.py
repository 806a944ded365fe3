"""The calls that make a line drawing: one view, or a sheet of four."""

from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import ArrayLike

from softcg import arguments
from softcg.drawing.pages import Drawing, DrawingSheet
from softcg.drawing.svg import HIDDEN, LINE_WIDTH, Hidden, SvgLabel, check_crease_angle, check_style
from softcg.errors import ArgumentError, warn
from softcg.geometry.portable import compose, transform_directions
from softcg.geometry.transforms import translation
from softcg.geometry.vectors import FloatArray
from softcg.images.colors import Color
from softcg.keywords import suggests_keywords
from softcg.rendering.framing import given_camera, points_to_frame
from softcg.rendering.sheets import DEFAULT_BACKGROUND, VIEWS
from softcg.scene.camera import Camera, SizeLike
from softcg.scene.rig import ClipChoice
from softcg.scene.scene import Scene, as_scene
from softcg.settings import DEFAULT_SIZE, check_threads

if TYPE_CHECKING:
    from softcg.drawing.linework import Linework


@suggests_keywords
def draw(
    scene: object,
    camera: Camera | str | int | None = None,
    size: SizeLike | None = None,
    *,
    hidden: Hidden = "dropped",
    crease_angle: float | None = None,
    line_color: Color = "black",
    line_width: float = LINE_WIDTH,
    background: Color | None = None,
    title: str | None = None,
    time: float | None = None,
    clip: ClipChoice = None,
    threads: int | None = None,
) -> Drawing:
    """The silhouettes, creases, boundaries and piercing lines of a scene, and its meshes' own lines, as vectors.

    scene, camera, size, time, clip, threads: as for `render`, so that the drawing lies on that picture.
    hidden: lines behind a surface are "dropped" or "dashed".
    crease_angle: edges that bend by more degrees than this are drawn. By default a mesh's normals decide, or
        else its own crease angle.
    line_width: in pixels. Lines that run along each other within a fraction of it are drawn once.
    background: a colour. The default is transparent.
    title: of the SVG document.
    """
    source = as_scene("scene", scene)
    world = source.at(time, clip)
    camera = given_camera(world, camera)
    if camera is not None:
        camera.require_straight_lines("a line drawing")
    page_size = ((camera and camera.size) or DEFAULT_SIZE) if size is None else arguments.picture_size(size)
    is_dashed = arguments.choice("hidden", hidden, HIDDEN) == "dashed"
    style = check_style(line_color, line_width, background, title)

    linework = linework_of(world, crease_angle, threads)
    camera = camera or Camera.fit(points_to_frame(source, time, clip), page_size, up=world.up)
    drawing = Drawing(world, camera, page_size, linework.view(camera, page_size, style.line_width, is_dashed), style)
    warn_if_blank(drawing)
    return drawing


def warn_if_blank(*views: Drawing) -> None:
    if not any(view.visible or view.hidden for view in views):
        warn("the drawing is empty: every line is out of the camera's view, hidden, or shorter than it is wide")


def linework_of(world: Scene, crease_angle: object, threads: object) -> "Linework":
    angle = check_crease_angle("crease_angle", crease_angle)
    count = check_threads(threads)
    # The engines are imported only when there is something to draw.
    from softcg.drawing.linework import Linework

    return Linework(world, angle, count)


# Front, top, side and isometric views, to one scale and in line with each other.

SHEET_SIZE = (1200, 900)
SHEET_MARGIN = 0.06
LEAST_SIDE = 100

# The gap between views, and the height of labels, as shares of the shorter side of the space inside the margin.
GAP = 0.1
TEXT = 0.02

ISOMETRIC_ELEVATION = 35.264389682754654  # along a cube's diagonal: the arctangent of 1 / sqrt(2)
ANGLES = {**VIEWS, "isometric": (45, ISOMETRIC_ELEVATION)}

Layout = Literal["third-angle", "first-angle"]
LAYOUTS = {
    "third-angle": (("top", "isometric"), ("front", "right")),
    "first-angle": (("front", "left"), ("top", "isometric")),
}


@suggests_keywords
def draw_sheet(
    scene: object,
    size: SizeLike | None = None,
    *,
    hidden: Hidden = "dashed",
    layout: Layout = "third-angle",
    up: ArrayLike | str | None = None,
    margin: float = SHEET_MARGIN,
    crease_angle: float | None = None,
    line_color: Color = "black",
    line_width: float = LINE_WIDTH,
    background: Color | None = DEFAULT_BACKGROUND,
    title: str | None = None,
    time: float | None = None,
    clip: ClipChoice = None,
    threads: int | None = None,
) -> DrawingSheet:
    """An engineering drawing: front, top, side and isometric views in parallel projection, to one scale.

    size: of the whole sheet. The default is 1200x900.
    hidden: for the front, top and side. The isometric view has no hidden lines, as is the custom.
    layout: "third-angle" has the top view above the front, and the view from the right on its right.
        "first-angle" has the top view below, and the view from the left on the right.
    up, margin: as for `Camera.fit`.
    title: written at the foot of the sheet.

    The other options are those of `draw`.
    """
    world = as_scene("scene", scene).at(time, clip)
    width, height = page_size = SHEET_SIZE if size is None else arguments.picture_size(size)
    if min(page_size) < LEAST_SIDE:
        raise ArgumentError(f"size must be at least {LEAST_SIDE}x{LEAST_SIDE} for a sheet, not {width}x{height}")
    is_dashed = arguments.choice("hidden", hidden, HIDDEN) == "dashed"
    grid = LAYOUTS[arguments.choice("layout", layout, LAYOUTS)]
    room = np.array(page_size) * (1 - 2 * arguments.number("margin", margin, 0, 0.49))
    style = check_style(line_color, line_width, background, title)
    linework = linework_of(world, crease_angle, threads)

    points, names = points_to_frame(world), [name for row in grid for name in row]
    fitted = [Camera.fit(points, 1, *ANGLES[name], world.up if up is None else up, orthographic=True) for name in names]
    extents = np.array([_extent(points, camera) for camera in fitted]).reshape(2, 2, 2)
    columns, rows = extents[..., 0].max(axis=0), extents[..., 1].max(axis=1)
    gap, text = GAP * room.min(), TEXT * room.min()
    foot = (4 if title else 2) * text  # for the lower labels, and the title
    free = room - (gap, gap + foot)
    scale = 1 / (float(max(columns.sum() / free[0], rows.sum() / free[1])) or 1.0)
    xs = (width - 1) / 2 + _centres(scale * columns, free[0], gap)
    ys = (height - 1 - foot) / 2 + _centres(scale * rows, free[1], gap)

    views, labels = {}, []
    for (row, column), name, camera in zip(np.ndindex(2, 2), names, fitted, strict=True):
        shift = translation(((width - 1) / 2 - xs[column]) / scale, (ys[row] - (height - 1) / 2) / scale, 0)
        placed = Camera.from_pose(compose(camera.world_from_camera, shift), ortho_height=height / scale, size=page_size)
        lines = linework.view(placed, page_size, style.line_width, is_dashed and name != "isometric")
        views[name] = Drawing(world, placed, page_size, lines, style)
        labels.append(
            SvgLabel(name, float(xs[column]), ys[row] + scale * extents[row, column, 1] / 2 + 1.7 * text, text)
        )
    if title:
        labels.append(SvgLabel(title, (width + room[0]) / 2 - text, (height + room[1]) / 2 - text / 2, text, "end"))
    warn_if_blank(*views.values())
    return DrawingSheet(views, scale, labels, style)


def _extent(points: FloatArray, camera: Camera) -> list[float]:
    """The width and height of a view, in the scene's units."""
    local = transform_directions(camera.camera_from_world, points - camera.position)
    return [float(np.ptp(local[:, axis])) for axis in range(2)]


def _centres(sizes: FloatArray, free: float, gap: float) -> FloatArray:
    """Of two cells in a line, from its middle. A third of any spare room goes between them."""
    gap += (free - sizes.sum()) / 3
    return np.array([-(sizes[1] + gap) / 2, (sizes[0] + gap) / 2])
