"""The classical 3D graphics pipeline on the CPU.

import softcg as cg

cg.render(cg.load("chair.glb"), size=(800, 600)).save("chair.png")
"""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from softcg import processes as _processes  # noqa: F401 (its fork hook must be there before any late import)
from softcg.errors import (
    ArgumentError,
    ArgumentTypeError,
    Error,
    FormatError,
    MissingExtraError,
    MissingOutputError,
    NotFoundError,
    ReadOnlyError,
    SaveError,
    SoftcgWarning,
)
from softcg.version import __version__ as __version__

if TYPE_CHECKING:
    from softcg import modeling, reference, testing, vision
    from softcg.batch.camera_files import load_cameras
    from softcg.batch.records import ManifestEntry, read_manifest
    from softcg.batch.render_batch import BatchReport, render_batch
    from softcg.batch.render_dataset import render_dataset
    from softcg.drawing.draw import draw, draw_sheet
    from softcg.drawing.pages import Drawing, DrawingSheet
    from softcg.explain.frame import FrameExplanation, explain_frame
    from softcg.explain.pixel import PixelExplanation, explain_pixel
    from softcg.explain.point import PointExplanation, explain_point
    from softcg.formats.loading import load, load_polygons
    from softcg.formats.writing import save
    from softcg.fragments import Fragments
    from softcg.geometry import direct3d
    from softcg.geometry.coordinates import from_cylindrical, from_spherical, to_cylindrical, to_spherical
    from softcg.geometry.euler import from_euler, to_euler
    from softcg.geometry.mesh import Mesh
    from softcg.geometry.portable import transform_directions, transform_points
    from softcg.geometry.poses import look_at, rigid_inverse
    from softcg.geometry.projections import frustum, orthographic, perspective, viewport
    from softcg.geometry.quaternions import from_quaternion, quaternion_product, slerp, to_quaternion
    from softcg.geometry.splats import Splats
    from softcg.geometry.transforms import rotation, rotation_x, rotation_y, rotation_z, scaling, translation
    from softcg.rendering.frame import Frame, Frames
    from softcg.rendering.movies import save_clip, save_turntable
    from softcg.rendering.raycast import Hits, raycast
    from softcg.rendering.render import render
    from softcg.rendering.sheets import contact_sheet
    from softcg.rendering.views import render_views, render_worlds
    from softcg.scene.camera import Camera
    from softcg.scene.clips import Clip, Track
    from softcg.scene.deformation import MorphTargets, Skin
    from softcg.scene.environment import Environment
    from softcg.scene.joints import Joint
    from softcg.scene.lights import AmbientLight, DirectionalLight, Light, PointLight, SpotLight
    from softcg.scene.material import Material
    from softcg.scene.node import Instances, Node
    from softcg.scene.scene import Scene
    from softcg.scene.texture import Texture
    from softcg.viewer.notebook import view
else:
    # A name's module is imported when the name is first used, so that a program waits only for what it needs.
    _NAMES_IN = {
        "batch.camera_files": "load_cameras",
        "batch.records": "ManifestEntry read_manifest",
        "batch.render_batch": "BatchReport render_batch",
        "batch.render_dataset": "render_dataset",
        "drawing.draw": "draw draw_sheet",
        "drawing.pages": "Drawing DrawingSheet",
        "explain.frame": "FrameExplanation explain_frame",
        "explain.pixel": "PixelExplanation explain_pixel",
        "explain.point": "PointExplanation explain_point",
        "formats.loading": "load load_polygons",
        "formats.writing": "save",
        "fragments": "Fragments",
        "geometry.coordinates": "from_cylindrical from_spherical to_cylindrical to_spherical",
        "geometry.euler": "from_euler to_euler",
        "geometry.mesh": "Mesh",
        "geometry.portable": "transform_directions transform_points",
        "geometry.poses": "look_at rigid_inverse",
        "geometry.projections": "frustum orthographic perspective viewport",
        "geometry.quaternions": "from_quaternion quaternion_product slerp to_quaternion",
        "geometry.splats": "Splats",
        "geometry.transforms": "rotation rotation_x rotation_y rotation_z scaling translation",
        "rendering.frame": "Frame Frames",
        "rendering.movies": "save_clip save_turntable",
        "rendering.raycast": "Hits raycast",
        "rendering.render": "render",
        "rendering.sheets": "contact_sheet",
        "rendering.views": "render_views render_worlds",
        "scene.camera": "Camera",
        "scene.clips": "Clip Track",
        "scene.deformation": "MorphTargets Skin",
        "scene.environment": "Environment",
        "scene.joints": "Joint",
        "scene.lights": "AmbientLight DirectionalLight Light PointLight SpotLight",
        "scene.material": "Material",
        "scene.node": "Instances Node",
        "scene.scene": "Scene",
        "scene.texture": "Texture",
        "viewer.notebook": "view",
    }
    _HOMES = {name: module for module, names in _NAMES_IN.items() for name in names.split()}
    _MODULES = {"direct3d": "geometry.direct3d"} | {
        each: each for each in ("modeling", "reference", "testing", "vision")
    }

    def __dir__() -> list[str]:
        """Python draws its suggestions for a misspelt name from this, as shells do their completions."""
        return [*globals().keys() | set(__all__)]

    def __getattr__(name: str) -> object:
        if name in _HOMES:
            return globals().setdefault(name, getattr(import_module(f"softcg.{_HOMES[name]}"), name))
        if name in _MODULES:
            return globals().setdefault(name, import_module(f"softcg.{_MODULES[name]}"))
        # `from softcg import gl` asks here before it imports that package, and should not wait for these.
        is_a_slip = name.isidentifier() and not name.startswith("_") and find_spec(f"softcg.{name}") is None
        homes = [each for each in _MODULES if each != "direct3d" and is_a_slip and hasattr(__getattr__(each), name)]
        hint = f"; it is softcg.{homes[0]}.{name}" if homes else ""
        raise AttributeError(f"module 'softcg' has no attribute {name!r}{hint}")


__all__ = [
    "AmbientLight",
    "ArgumentError",
    "ArgumentTypeError",
    "BatchReport",
    "Camera",
    "Clip",
    "DirectionalLight",
    "Drawing",
    "DrawingSheet",
    "Environment",
    "Error",
    "FormatError",
    "Fragments",
    "Frame",
    "FrameExplanation",
    "Frames",
    "Hits",
    "Instances",
    "Joint",
    "Light",
    "ManifestEntry",
    "Material",
    "Mesh",
    "MissingExtraError",
    "MissingOutputError",
    "MorphTargets",
    "Node",
    "NotFoundError",
    "PixelExplanation",
    "PointExplanation",
    "PointLight",
    "ReadOnlyError",
    "SaveError",
    "Scene",
    "Skin",
    "SoftcgWarning",
    "Splats",
    "SpotLight",
    "Texture",
    "Track",
    "contact_sheet",
    "direct3d",
    "draw",
    "draw_sheet",
    "explain_frame",
    "explain_pixel",
    "explain_point",
    "from_cylindrical",
    "from_euler",
    "from_quaternion",
    "from_spherical",
    "frustum",
    "load",
    "load_cameras",
    "load_polygons",
    "look_at",
    "modeling",
    "orthographic",
    "perspective",
    "quaternion_product",
    "raycast",
    "read_manifest",
    "reference",
    "render",
    "render_batch",
    "render_dataset",
    "render_views",
    "render_worlds",
    "rigid_inverse",
    "rotation",
    "rotation_x",
    "rotation_y",
    "rotation_z",
    "save",
    "save_clip",
    "save_turntable",
    "scaling",
    "slerp",
    "testing",
    "to_cylindrical",
    "to_euler",
    "to_quaternion",
    "to_spherical",
    "transform_directions",
    "transform_points",
    "translation",
    "view",
    "viewport",
    "vision",
]
