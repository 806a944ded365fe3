"""Choosing the writer for a file."""

import importlib
from pathlib import Path

from softcg import arguments
from softcg.errors import ArgumentError
from softcg.formats.export import Export
from softcg.saving import PathLike, as_path
from softcg.scene.environment import STUDIO
from softcg.scene.scene import as_scene

# Each module has `write(scene: Scene, export: Export) -> None`, and is imported when it is first needed.
WRITERS = {
    ".glb": "softcg.formats.gltf.writing.writer",
    ".obj": "softcg.formats.obj.writer",
    ".ply": "softcg.formats.ply.writer",
    ".stl": "softcg.formats.stl_writer",
}


def save(scene: object, path: PathLike) -> Path:
    """Write what is visible of a Scene, a Mesh or a trimesh object to a .glb, .obj, .ply or .stl file.

    Coordinates are not turned or scaled. Materials and textures go beside an OBJ or a PLY. One warning names
    whatever the format cannot hold. A failed save leaves existing files whole.
    """
    export = prepare(scene, path)
    export.commit()
    return export.path


def prepare(scene: object, path: PathLike) -> Export:
    """The files that `save` would write, in memory."""
    world = as_scene("scene", scene)
    export = Export(as_path("path", path))
    suffix = arguments.choice(f"the suffix of {export.path}", export.path.suffix.lower(), WRITERS)
    if not len(world.points()):
        raise ArgumentError("the scene is empty: it has no visible triangles, lines or points to save")
    if world.clips:
        export.lose("animation")
    if world.up != "y" and suffix in (".obj", ".ply"):  # which are read with y up, and then lit from there
        export.lose(f"{world.up} as the up axis")
    if world.environment is None or vars(world.environment) != vars(STUDIO):
        export.lose("the environment setting")
    importlib.import_module(WRITERS[suffix]).write(world.at(), export)  # skins and morph targets, as they stand
    return export
