"""Which parts of a slicer's project are printed. Each family of slicers says so in a place of its own."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Literal
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray

from softcg.errors import ArgumentError
from softcg.formats import xml_tree
from softcg.formats.pieces import LoadedMesh
from softcg.formats.salvage import fatal, leaving_out, note_fault
from softcg.formats.threemf.package import ModelPart, Package
from softcg.geometry.mesh import Mesh
from softcg.geometry.portable import transform_points
from softcg.scene.material import Material

if TYPE_CHECKING:
    from softcg.modeling.solids.solid import Solid


# A helper only steers the slicer: a modifier, a support blocker or enforcer, a seam's position, a patch of brim.
Role = Literal["part", "negative", "helper"]

# Slic3r_PE_model.config of PrusaSlicer and SuperSlicer; model_settings.config of Bambu Studio and OrcaSlicer.
_CONFIGS = ("model.config", "model_settings.config")
_ROLES: dict[str, Role] = {
    **dict.fromkeys(("", "0", "modelpart", "normal_part"), "part"),
    **dict.fromkeys(("negativevolume", "negative_part"), "negative"),
}
_CURA_HELPERS = ("anti_overhang_mesh", "cutting_mesh", "infill_mesh", "support_mesh")


class Project:
    """The slicer's settings for the objects of the root model, by their ids."""

    def __init__(self, package: Package) -> None:
        self._objects: dict[str | None, Element] = {}
        for name in package.names():
            if name.startswith("/metadata/") and name.endswith(_CONFIGS):
                with leaving_out("what it says of modifiers and negative parts"):
                    config = xml_tree.parse(package.file, package.read(name), name)
                    self._objects |= {each.get("id"): each for each in config.iterfind("object")}

    def volumes(self, element: Element) -> Iterator[tuple[slice, Role, int]]:
        """PrusaSlicer keeps all of an object in one mesh. These are the runs of its triangles, with their filaments."""
        for volume in self._settings(element, "volume"):
            settings = {each.get("key"): each.get("value", "") for each in volume.iterfind("metadata")}
            role = _role(settings.get("volume_type") or settings.get("modifier", ""))
            first, last = (volume.get(key, "").strip()[:18] for key in ("firstid", "lastid"))
            if first.isdecimal() and last.isdecimal():
                yield slice(int(first), int(last) + 1), role, _filament(volume)

    def parts(self, element: Element, links: list[Element]) -> list[tuple[Role | None, int]]:
        """Bambu Studio makes a component of each part. Equal shapes share an id, so the order counts if it agrees."""
        parts = self._settings(element, "part")
        ids, found = [part.get("id") for part in parts], [(_role(p.get("subtype", "")), _filament(p)) for p in parts]
        if ids == [link.get("objectid") for link in links]:
            return list(found)
        by_id = dict(zip(ids, found, strict=True))
        return [by_id.get(link.get("objectid"), (None, 0)) for link in links]

    def filament(self, element: Element) -> int:
        settings = self._objects.get(element.get("id"))
        return 0 if settings is None else _filament(settings)

    def _settings(self, element: Element, tag: str) -> list[Element]:
        settings = self._objects.get(element.get("id"))
        return [] if settings is None else settings.findall(tag)


def own_role(element: Element) -> Role:
    """What an <object> itself says: the core's type for what is not built, or Cura's settings."""
    settings = (*element.iterfind("metadatagroup/metadata"), *element.iterfind("settings/setting"))
    is_curas = any(
        (each.get("name") or each.get("key", "")).rpartition(":")[2] in _CURA_HELPERS
        and (each.text or "").strip().lower() in ("true", "1")
        for each in settings
    )
    return "helper" if is_curas or element.get("type") == "other" else "part"


def _filament(settings: Element) -> int:
    """That of an object or of a part, or 0 if it has none of its own."""
    text = next((each.get("value", "").strip() for each in settings.iterfind("metadata[@key='extruder']")), "")
    return int(text) if text.isdecimal() and len(text) < 5 else 0


def _role(kind: str) -> Role:
    return _ROLES.get(kind.strip().lower(), "helper")


# Slicers' negative parts, and the boolean shapes of the extension of that name.

Operation = Literal["union", "difference", "intersection"]
Tool = tuple[Mesh, NDArray[np.float64]]  # and its pose in the frame of what it works on

MAX_REPEATED_TRIANGLES = 2_000_000  # beyond one for each byte of the file
_LEAST_COST = 100  # of an operand, in triangles


class Booleans:
    def __init__(self, file_size: int) -> None:
        self._left = file_size + MAX_REPEATED_TRIANGLES

    def apply(
        self, part: ModelPart, element: Element, operation: Operation, base: LoadedMesh, tools: list[Tool]
    ) -> LoadedMesh:
        """The new faces look like the base. If that is not a closed surface, it is given back after a warning."""
        from softcg.modeling.solids.solid import Solid

        if base.mesh is None or base.mesh.is_empty:
            return base
        self._spend(part, element, _LEAST_COST * len(tools))
        if operation == "difference":
            tools = [tool for tool in tools if _may_meet(base.mesh, tool)]
        if not tools:
            return base
        self._spend(part, element, len(base.mesh.faces) + sum(len(mesh.faces) for mesh, _ in tools))
        materials = base.materials or [Material()]
        try:
            operands = [_like(base.mesh, materials, tool) for tool in tools]
            result: Solid = getattr(Solid(base.mesh, materials), operation)(*operands)
        except ArgumentError as error:
            note_fault(part.error(element, f"needs solids for its {operation}: {error}"), "that step is left out")
            return base
        mesh = result.to_mesh()
        return LoadedMesh(mesh, list(result.materials)) if len(mesh.faces) else LoadedMesh()

    def _spend(self, part: ModelPart, element: Element, triangles: int) -> None:
        self._left -= triangles
        if self._left < 0:
            problem = f"repeats the file's data beyond the limit of {MAX_REPEATED_TRIANGLES:,} triangles in booleans"
            raise fatal(part.error(element, problem))


def _may_meet(base: Mesh, tool: Tool) -> bool:
    mesh, pose = tool
    corners = transform_points(pose, mesh.bounds[np.indices((2, 2, 2)).reshape(3, -1).T, (0, 1, 2)])
    return bool((corners.min(axis=0) < base.bounds[1]).all() and (corners.max(axis=0) > base.bounds[0]).all())


def _like(base: Mesh, materials: list[Material], tool: Tool) -> "Solid":
    """The tool in the base's commonest material, and in its mean colour."""
    from softcg.modeling.solids.solid import Solid

    mesh, pose = tool
    commonest = 0 if base.material_ids is None else int(np.bincount(base.material_ids).argmax())
    colors = None if base.colors is None else np.tile(base.colors.mean(axis=0, dtype=float), (len(mesh.vertices), 1))
    return Solid(Mesh(transform_points(pose, mesh.vertices), mesh.faces, colors=colors), materials[commonest])
