"""Choosing the writer for a file."""

import importlib
from pathlib import Path

from softcg import arguments
from softcg.errors import ArgumentError
from softcg.formats.export import Export
from softcg.keywords import suggests_keywords
from softcg.saving import PathLike, as_path
from softcg.scene.environment import STUDIO
from softcg.scene.scene import Unit, as_scene

# Each module has `write(scene: Scene, export: Export) -> None`, and is imported when it is first needed.
WRITERS = {
    ".glb": "softcg.formats.gltf.writing.writer",
    ".obj": "softcg.formats.obj.writer",
    ".ply": "softcg.formats.ply.writer",
    ".stl": "softcg.formats.stl_writer",
    ".3mf": "softcg.formats.threemf.writer",
}
FOR_PRINTING = (".stl", ".3mf")

MILLIMETRES = {"mm": 1.0, "cm": 10.0, "m": 1000.0, "in": 25.4}


@suggests_keywords
def save(scene: object, path: PathLike, *, unit: Unit | None = None) -> Path:
    """Write what is visible of a Scene, a Mesh or a trimesh object to a .glb, .obj, .ply, .stl or .3mf file.

    Nothing is turned, and only `unit` scales. Materials and textures go beside an OBJ or a PLY. One warning names
    whatever the format cannot hold. A failed save leaves existing files whole.

    unit: what a length of 1 in the scene is. An STL or a 3MF file is then in millimetres, as slicers expect.
        The default is `scene.unit`, which is set by loading STEP or 3MF. To write 3MF, one of the two is needed.
    """
    export = prepare(scene, path, unit)
    export.commit()
    return export.path


def prepare(scene: object, path: PathLike, unit: Unit | None = None) -> Export:
    """The files that `save` would write, in memory."""
    world = as_scene("scene", scene)
    target = as_path("path", path)
    suffix = arguments.choice(f"the suffix of {target}", target.suffix.lower(), WRITERS)
    export = Export(target, _scale_for(suffix, unit, world.unit))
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


def _scale_for(suffix: str, given: Unit | None, known: Unit | None) -> float:
    unit = arguments.choice("unit", given, MILLIMETRES) if given is not None else known
    if suffix not in FOR_PRINTING:
        if given is not None:
            raise ArgumentError(f"unit is for STL and 3MF, which are written in millimetres; {suffix} is not scaled")
        return 1.0
    if known not in (None, unit):
        raise ArgumentError(f"the model's own unit is {known}, not {unit}; leave unit out, and get its true size in mm")
    if unit is None and suffix == ".3mf":
        raise ArgumentError("unit is needed for 3MF, to say what a length of 1 in the model is: mm, cm, m or in")
    return MILLIMETRES[unit] if unit else 1.0
