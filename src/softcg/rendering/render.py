"""The one call that makes a picture."""

import inspect
from collections.abc import Iterable
from typing import Any

from softcg.fragments import Shader
from softcg.images.colors import Color
from softcg.keywords import suggests_keywords
from softcg.rendering.frame import Frame
from softcg.rendering.framing import shot_for
from softcg.scene.camera import Camera
from softcg.scene.posing import Pose
from softcg.scene.rig import ClipChoice
from softcg.scene.scene import as_scene
from softcg.settings import Cull, Method, Shading, SortBy, ToneMapping, Wireframe


@suggests_keywords
def render(
    scene: object,
    camera: Camera | str | int | None = None,
    size: int | tuple[int, int] | None = None,
    *,
    outputs: str | Iterable[str] = "color",
    method: Method = "zbuffer",
    shading: Shading | Shader = "pbr",
    samples: int | None = None,
    anisotropy: int | None = None,
    exposure: float = 1.0,
    tone_mapping: ToneMapping | None = "neutral",
    shadows: bool = False,
    ground: bool = False,
    ambient_occlusion: bool | float = False,
    cull: Cull | None = None,
    wireframe: Wireframe | bool | None = None,
    edges: bool = False,
    wire_color: Color | None = None,
    wire_width: float = 1.0,
    background: object = None,
    sort_by: SortBy = "center",
    bounces: int | None = None,
    regularize: bool = True,
    denoise: bool = False,
    aperture: float = 0.0,
    focus_distance: float | None = None,
    seed: int = 0,
    time: float | None = None,
    clip: ClipChoice = None,
    progress: bool | None = None,
    threads: int | None = None,
) -> Frame:
    """Draw a Scene, a Mesh or a trimesh object.

    camera: a Camera, or the name or index of one in the scene. Without it, the scene is framed from three quarters.
    size: (width, height), or one number for a square. The default is the camera's, or else 800x600.
    outputs: any of "color", "radiance", "depth", "normal", "position", "instance", "triangle", "barycentric",
        "uv", "albedo" and "object_coordinates", and the names of the meshes' own attributes.
    method: "zbuffer"; "raytrace", which adds mirrors and refraction, and has exact shadows; or "painter".
    shading: physically based ("pbr"); Phong's model at each pixel ("phong"), vertex ("gouraud") or face ("flat");
        "unlit"; or your own function from Fragments to sRGB colours.
    samples: for each pixel of "color" and "radiance": 1, 4 (the default), 8 or 16. The ray tracer takes any number,
        and by default 16, or 64 with `bounces`. The other outputs always sample the pixel's centre.
    anisotropy: the most texture lookups for a surface seen aslant, up to 16. The default is 8 for "pbr", or else 1.
    exposure: multiplies the light that lit surfaces reflect.
    tone_mapping: Khronos PBR "neutral", or "none" to cut light off at 1. Only lit "pbr" surfaces have it.
    shadows: lamps cast soft shadows.
    ground: an invisible floor under the scene catches its shadow. This turns shadows on.
    ambient_occlusion: hollows get less ambient light. A number is the distance that counts as near.
    cull: hide all "back" or all "front" faces, or "none". By default each material decides.
    wireframe: the triangles' edges, "only" or "over" the surface.
    edges: feature edges over the surface, as CAD programs draw them: outlines, creases, steps and where nodes meet.
    wire_color, wire_width: of both kinds of line. The width is in pixels.
    background: a colour; a photo, as a path, an array or a Pillow image; or "environment". The default is transparent.
        Without "color" and "radiance" among the outputs, a colour lies behind the pictures of the others.
    sort_by: the depth by which the painter orders triangles: that of their "center", "nearest" or "farthest" point.
    bounces: trace paths, in which light bounces up to this many times before the surface that is seen.
    regularize: paths blur a lamp's glints where those light other surfaces. False is unbiased, and has fireflies.
    denoise: filter the ray tracer's noise out of "color" and "radiance", by Open Image Denoise (the denoise extra).
    aperture, focus_distance: the ray tracer's depth of field: the lens's diameter, and the depth that is sharp,
        in scene units. The default focus is the middle of the scene.
    seed: another gives the ray tracer other noise.
    time, clip: seconds into an animation clip, and its name or index: the first unless given. See `Scene.at`.
    progress: whether the ray tracer shows a bar. By default it does on a terminal, for a long render.
    threads: the default is all the CPUs that the process may use. Any number gives the same bytes.
    """
    options = dict(locals())
    del options["scene"], options["camera"], options["time"], options["clip"]
    source = as_scene("scene", scene)
    pose = Pose.at(source.tree, time, clip)
    shot = shot_for(pose, camera, options)
    from softcg.rendering import engines  # The engines are imported only when there is something to draw

    with engines.staged(source, pose, [shot]) as arrays:
        return engines.draw_frame(arrays, source, pose, shot)


# The options that follow `size`, and their defaults.
OPTIONS: dict[str, Any] = dict(inspect.unwrap(render).__kwdefaults__)
