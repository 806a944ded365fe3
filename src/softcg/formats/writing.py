"""Choosing the writer for a file."""

import importlib
from pathlib import Path

from softcg import arguments
from softcg.errors import ArgumentError
from softcg.formats.export import Export
from softcg.formats.instancing import for_writing
from softcg.formats.splats import USUAL_UP
from softcg.geometry.space import MILLIMETRES, UNKNOWN, Space, Unit, change_of_up
from softcg.keywords import suggests_keywords
from softcg.saving import PathLike, as_path
from softcg.scene.posing import Pose
from softcg.scene.scene import as_scene

# Each module has `write(scene: Scene, export: Export) -> None`, and is imported when it is first needed.
WRITERS = {
    ".glb": "softcg.formats.gltf.writing.writer",
    ".obj": "softcg.formats.obj.writer",
    ".ply": "softcg.formats.ply.writer",
    ".stl": "softcg.formats.stl",
    ".3mf": "softcg.formats.threemf.writer",
}
# OBJ and PLY have no convention, and get the scene's own numbers.
_SPACES = {".glb": Space("y", "m"), ".stl": Space("z", "mm"), ".3mf": Space("z", "mm")}


@suggests_keywords
def save(scene: object, path: PathLike, *, unit: Unit | None = None) -> Path:
    """Write what is visible of a Scene, a Mesh, Splats or a trimesh object to a .glb, .obj, .ply, .stl or .3mf file.

    Where the scene's up and unit are known, a GLB is +Y up in metres, and an STL or a 3MF is +Z up in millimetres.
    A PLY of splats is -Y up, or stays +Z up. Otherwise nothing is turned or scaled. Materials and textures go beside
    an OBJ or a PLY. One warning names whatever the format cannot hold. A failed save leaves existing files whole.

    unit: what a length of 1 in the scene is. The default is `scene.unit`. To write 3MF, one of the two is needed.
    """
    export = prepare(scene, path, unit)
    export.commit()
    return export.path


def prepare(scene: object, path: PathLike, unit: Unit | None = None) -> Export:
    """The files that `save` would write, in memory."""
    world = as_scene("scene", scene)
    target = as_path("path", path)
    suffix = arguments.choice(f"the suffix of {target}", target.suffix.lower(), WRITERS)
    own, wanted = _with_unit(world.space, unit, suffix), _SPACES.get(suffix, UNKNOWN)
    has_splats = bool(Pose(world.tree, deform=False).placed_splats())
    if has_splats and suffix == ".ply":
        wanted = Space("z" if world.up == "z" else USUAL_UP)  # a comment can state z
    export = Export(target, wanted.scale_from(own), change_of_up(own.up, wanted.up) if own.up and wanted.up else None)
    if not len(world.outline()):
        raise ArgumentError("the scene is empty: it has no visible triangles, lines or points to save")
    if world.clips:
        export.lose("animation")
    # Such a file is read with y up, and then lit from there.
    if not wanted.up and world.up not in (("y", "z") if suffix == ".ply" else ("y",)):
        export.lose(f"{world.up} as the up axis")
    around = world.environment
    if around is None or (around.panorama, around.intensity, around.rotation) != (None, 1, 0):
        export.lose("the environment setting")
    posed = world.at()  # skins and morph targets, as they stand
    if has_splats and suffix != ".ply":
        if not len(Pose(posed.tree).outline(with_splats=False)):
            raise ArgumentError(f"the scene has only Gaussian splats, which {suffix} cannot hold; save it as .ply")
        export.lose("Gaussian splats")
    importlib.import_module(WRITERS[suffix]).write(for_writing(posed, has_instancing=suffix == ".glb"), export)
    return export


def _with_unit(known: Space, given: Unit | None, suffix: str) -> Space:
    if given is None:
        if known.unit is None and suffix == ".3mf":
            raise ArgumentError("unit is needed for 3MF, to say what a length of 1 in the model is: mm, cm, m or in")
        return known
    unit = arguments.choice("unit", given, MILLIMETRES)
    if suffix not in _SPACES:
        raise ArgumentError(f"unit is for GLB, STL and 3MF, which have units of their own; {suffix} is not scaled")
    if known.unit not in (None, unit) and not known.is_nominal:
        raise ArgumentError(f"the model's own unit is {known.unit}, not {unit}; leave unit out, and get its true size")
    return Space(known.up, unit)
