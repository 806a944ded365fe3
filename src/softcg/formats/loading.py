"""Choosing the reader for a file."""

import importlib
import os
from collections.abc import Mapping
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from softcg.errors import ArgumentError, ArgumentTypeError, NotFoundError
from softcg.formats import load_cache
from softcg.formats.model_file import ModelFile
from softcg.geometry.mesh import Mesh
from softcg.geometry.space import UNKNOWN
from softcg.scene.posing import join_shells
from softcg.scene.scene import Scene

if TYPE_CHECKING:
    from softcg.modeling import PolygonMesh

# Each module has `read(file: ModelFile) -> Scene`, and is imported when it is first needed.
READERS = {
    ".3ds": "softcg.formats.assimp.reader",
    ".3mf": "softcg.formats.threemf.reader",
    ".dae": "softcg.formats.collada.reader",
    ".fbx": "softcg.formats.fbx.reader",
    ".glb": "softcg.formats.gltf.reader",
    ".gltf": "softcg.formats.gltf.reader",
    ".las": "softcg.formats.las",
    ".laz": "softcg.formats.las",
    ".mjcf": "softcg.formats.mjcf.reader",
    ".obj": "softcg.formats.obj.reader",
    ".off": "softcg.formats.off",
    ".pcd": "softcg.formats.pcd",
    ".ply": "softcg.formats.ply.reader",
    ".splat": "softcg.formats.splats",
    ".spz": "softcg.formats.splats",
    ".step": "softcg.formats.step",
    ".stl": "softcg.formats.stl",
    ".stp": "softcg.formats.step",
    ".urdf": "softcg.formats.urdf.reader",
    ".usd": "softcg.formats.usd.reader",
    ".usda": "softcg.formats.usd.reader",
    ".usdc": "softcg.formats.usd.reader",
    ".usdz": "softcg.formats.usd.reader",
    ".xacro": "softcg.formats.urdf.reader",
    ".xml": "softcg.formats.mjcf.reader",
    ".xyz": "softcg.formats.xyz",
    ".zae": "softcg.formats.collada.reader",
}
FOUND_IN_FOLDERS = READERS.keys() - {".xml"}  # most of those are no models, or only parts of one
WITH_ATTRIBUTES = (".las", ".laz", ".pcd", ".ply", ".xyz")  # which bring outputs of their own
_OF_TRUE_SIZE = (".3mf", ".step", ".stp")
_NOMINALLY_IN_METRES = (".dae", ".glb", ".gltf", ".mjcf", ".urdf", ".xacro", ".xml", ".zae")


def load(
    path: str | os.PathLike[str],
    asset_root: str | os.PathLike[str] | None = None,
    *,
    scene: str | int | None = None,
    variant: str | int | None = None,
    xacro_args: Mapping[str, object] | None = None,
) -> Scene:
    """The scene in a model, a scan, a capture of splats or a robot's description. The file's suffix chooses the reader.

    Coordinates are as the file gives them, except that a unit which it declares becomes metres.

    asset_root: the folder under which the model may refer to other files. By default buffers come
        from under the model's folder, and images and materials from under the folder above that.
    scene, variant: the name or index of one of a glTF file's scenes, and of one of its material variants.
    xacro_args: values for the arguments of a xacro template, as in {"ur_type": "ur5e", "gripper": True}.
    """
    file = _model_file(path, asset_root)
    choices = _gltf_choices(file, scene=scene, variant=variant) | _xacro_choices(file, xacro_args)

    def read() -> Scene:
        loaded = file.read_with(lambda file: read_model(file, **choices))
        _tell_meshes(loaded)
        join_shells(loaded.tree)
        return loaded

    if (cache := load_cache.current()) is None:
        return read()
    return cache.get((file.path.absolute(), file.asset_root, repr(choices)), read)


def load_polygons(path: str | os.PathLike[str], asset_root: str | os.PathLike[str] | None = None) -> "PolygonMesh":
    """All the faces in an OBJ file as one mesh, with its polygons, vertex numbers, seams and materials kept."""
    from softcg.formats.obj.reader import read_polygons

    file = _model_file(path, asset_root)
    file.check_readable()
    if file.path.suffix.lower() != ".obj":
        raise file.error("polygons are read only from OBJ files; use softcg.load, and PolygonMesh.from_mesh(node.mesh)")
    with _any_numbers():
        return file.read_with(read_polygons)


def read_model(file: ModelFile, **choices: object) -> Scene:
    file.check_fetched()
    suffix = file.path.suffix.lower()
    if suffix not in READERS:
        kind = f"files that end in {suffix}" if suffix else "a file with no suffix"
        raise file.error(f"cannot read {kind}; the known suffixes are {', '.join(READERS)}")
    file.images.add_file(file.path)
    try:
        with _any_numbers():
            loaded: Scene = importlib.import_module(READERS[suffix]).read(file, **choices)
    except (ArgumentError, ArgumentTypeError) as error:
        if choices and isinstance(error, NotFoundError):  # the caller's mistake, not the file's
            raise NotFoundError(f"{file.path}: {error}") from None
        raise file.error(str(error)) from error
    # A robot with no shapes still has poses to give, and links to hang meshes on.
    if not (loaded.joints or loaded.tree.with_splats) and all(mesh.is_empty for mesh in loaded.tree.meshes()):
        raise file.error("there is nothing to draw: no faces, lines or points with finite positions")
    if suffix in _OF_TRUE_SIZE + _NOMINALLY_IN_METRES:
        loaded.space = loaded.space._replace(unit="m", is_nominal=suffix in _NOMINALLY_IN_METRES)
    return loaded


def _tell_meshes(scene: Scene) -> None:
    """A mesh that is taken out of the scene keeps the up and the unit that it has in its first place there."""
    known: dict[Mesh, Mesh] = {}
    for entry in scene.tree.entries.values() if scene.space != UNKNOWN else ():
        if isinstance(mesh := entry.content, Mesh):
            if mesh not in known:
                with _any_numbers():
                    known[mesh] = mesh.in_space(scene.space.below(scene.tree.world_from_model(entry)))
            entry.content = known[mesh]


def _any_numbers() -> np.errstate:
    """A file's numbers may be NaN, or overflow. The scene refuses such a pose, and draws no such vertex."""
    return np.errstate(all="ignore")


def _model_file(path: object, asset_root: object) -> ModelFile:
    root = None if asset_root is None else _path("asset_root", asset_root)
    if root is not None and not os.path.isdir(root):  # noqa: PTH112 (Path.is_dir can raise)
        raise ArgumentError(f"asset_root must be a folder, and {root} is not one")
    return ModelFile(_path("path", path), root)


def _gltf_choices(file: ModelFile, **given: object) -> dict[str, object]:
    choices = {name: key for name, key in given.items() if key is not None}
    for name, key in choices.items():
        if isinstance(key, bool) or not isinstance(key, str | Integral):
            raise ArgumentTypeError(f"{name} must be a name or an index, not {key!r}")
        if file.path.suffix.lower() not in (".glb", ".gltf"):
            raise ArgumentError(f"{name} is only for glTF files, and {file.path} is not one")
    return choices


def _xacro_choices(file: ModelFile, args: object) -> dict[str, object]:
    if args is not None and not (isinstance(args, Mapping) and all(isinstance(name, str) for name in args)):
        raise ArgumentTypeError(f"xacro_args must be a dict from names to values, not {args!r}")
    if not args:
        return {}
    if file.path.suffix.lower() not in (".urdf", ".xacro"):
        raise ArgumentError(f"xacro_args is only for xacro templates, and {file.path} is not one")
    return {"xacro_args": {name: str(v).lower() if isinstance(v, bool) else str(v) for name, v in args.items()}}


def _path(name: str, value: object) -> Path:
    if not isinstance(value, str | os.PathLike):
        raise ArgumentTypeError(f"{name} must be text or a Path, not {type(value).__name__}")
    return Path(os.fsdecode(value))
