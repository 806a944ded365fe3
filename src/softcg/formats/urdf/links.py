"""All the visuals of a link as one mesh, so that the link is one node, with one id in the `instance` output."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np

from softcg import arguments
from softcg.errors import ArgumentError, Error
from softcg.formats.loading import read_model
from softcg.formats.salvage import sparing_the_rest
from softcg.formats.urdf.materials import UrdfMaterials, placeholders
from softcg.formats.urdf.packages import Packages
from softcg.formats.urdf.values import Values
from softcg.geometry import primitives
from softcg.geometry.merging import Piece, merge
from softcg.geometry.mesh import Mesh
from softcg.geometry.portable import compose
from softcg.geometry.vectors import FloatArray
from softcg.scene.material import Material

# What a <geometry> holds: a box, a cylinder, a capsule, a sphere, or the meshes in a file.


class UrdfGeometry(NamedTuple):
    mesh: Mesh
    geometry_from_mesh: FloatArray
    materials: tuple[Material, ...]
    is_placeholder: tuple[bool, ...]  # for each material: whether the URDF's own should replace it


class UrdfGeometries:
    """Each file is read, and each size of primitive is made, only once."""

    def __init__(self, values: Values, packages: Packages) -> None:
        self._values = values
        self._packages = packages
        self._files: dict[Path, list[UrdfGeometry]] = {}
        self._made = cache(_primitive)

    def of(self, geometry: Element) -> list[UrdfGeometry]:
        elements = [element for element in geometry if element.tag != "material"]
        if not elements:
            raise self._values.error(geometry, "<geometry> must hold a shape")
        if len(elements) > 1:
            self._values.warn(geometry, f"<geometry> holds {len(elements)} shapes, and only the first is drawn")
        element, number = elements[0], self._values.number
        try:
            match element.tag:
                case "mesh":
                    return self._mesh(element)
                case "box":
                    return self._made(primitives.box, tuple(self._values.numbers(element, "size", 3)))
                case "cylinder":
                    radius, length = number(element, "radius"), number(element, "length")
                    return self._made(primitives.cylinder, radius, arguments.number("length", length, 0))
                case "capsule" if length := number(element, "length"):  # between the centres of its ends
                    radius = number(element, "radius")
                    return self._made(primitives.capsule, radius, arguments.number("length", length, 0))
                case "sphere" | "capsule":
                    return self._made(primitives.sphere, number(element, "radius"))
        except ArgumentError as error:
            raise self._values.error(element, f"in <{element.tag}>, {error}") from error
        self._values.warn(
            element, f"<{element.tag}> is left out: the shapes are box, cylinder, capsule, sphere and mesh"
        )
        return []

    def _mesh(self, element: Element) -> list[UrdfGeometry]:
        scale = np.diag([*(self._values.numbers(element, "scale", 1, 3, default="1") * 3)[:3], 1.0])
        reference = self._values.text(element, "filename")
        path = self._packages.find("mesh", reference)
        if path is None:
            return []
        if path not in self._files:
            try:
                self._files[path] = self._read(path)
            except Error as error:
                self._values.warn(element, f"the mesh '{reference}' is left out: {error}")
                self._files[path] = []
        return [each._replace(geometry_from_mesh=compose(scale, each.geometry_from_mesh)) for each in self._files[path]]

    def _read(self, path: Path) -> list[UrdfGeometry]:
        file = self._packages.file.part(path)
        if path.suffix.lower() in (".urdf", ".xacro"):  # it could be this very file
            raise file.error("a robot cannot be a mesh")
        tree = read_model(file).at().tree
        if tree.with_splats:
            raise file.error("it holds Gaussian splats, which cannot be a link's mesh; add them to the scene instead")
        # The lamps that modelling programs leave in their exports are no part of a robot.
        shown = [(entry, entry.content) for entry in tree.visible() if isinstance(entry.content, Mesh)]
        stock = placeholders({material for entry, _ in shown for material in entry.materials})
        return [
            UrdfGeometry(
                mesh, tree.world_from_model(entry), entry.materials, tuple(each in stock for each in entry.materials)
            )
            for entry, mesh in shown
        ]


def _primitive(make: Callable[..., Mesh], *sizes: object) -> list[UrdfGeometry]:
    return [UrdfGeometry(make(*sizes, axis="z"), np.eye(4), (Material(),), (True,))]


# A short file can place a large mesh many times. Detailed humanoids come to a few million.
MAX_MERGED_ELEMENTS = 30_000_000
MAX_PIECES = 50_000

Body = tuple[Mesh, list[Material]]


class Bodies:
    """Links that look alike, such as four feet, share one mesh."""

    def __init__(self, values: Values, packages: Packages, robot: Element) -> None:
        self._values = values
        self._shapes = UrdfGeometries(values, packages)
        self._materials = UrdfMaterials(values, packages, robot)
        self._merged: dict[tuple[object, ...], Mesh] = {}
        self._merged_elements = 0
        self._piece_count = 0

    def of(self, link: Element, tag: str) -> Body | None:
        """tag: "visual" or "collision"."""
        pieces = []
        ids: dict[Material, int] = {}
        for visual in link.findall(tag):
            shapes = []
            with sparing_the_rest(f"the <{tag}> is left out"):
                link_from_geometry, paint = self._values.origin(visual), self._materials.of(visual)
                shapes = self._shapes.of(self._values.child(visual, "geometry"))
            self._piece_count += len(shapes)
            if self._piece_count > MAX_PIECES:
                raise self._values.error(visual, f"the links place more than the limit of {MAX_PIECES:,} meshes")
            for mesh, geometry_from_mesh, own, is_placeholder in shapes:
                # A file's own colour or texture wins, since exporters put a stock grey on every visual.
                chosen = [paint if paint and yields else each for each, yields in zip(own, is_placeholder, strict=True)]
                pieces.append(
                    Piece(
                        mesh,
                        compose(link_from_geometry, geometry_from_mesh),
                        tuple(ids.setdefault(each, len(ids)) for each in chosen),
                        keeps_colors=any(each is not paint for each in chosen),
                    )
                )
        if not pieces:
            return None
        mesh = pieces[0].mesh if len(pieces) == 1 and _is_unchanged(pieces[0]) else self._merge(link, pieces)
        return mesh, list(ids)[: mesh.topology.material_count]

    def _merge(self, link: Element, pieces: list[Piece]) -> Mesh:
        key = tuple((mesh, pose.tobytes(), *rest) for mesh, pose, *rest in pieces)
        if key not in self._merged:
            for mesh in (piece.mesh for piece in pieces):
                self._merged_elements += len(mesh.vertices) + len(mesh.faces) + len(mesh.lines) + len(mesh.points)
            if self._merged_elements > MAX_MERGED_ELEMENTS:
                raise self._values.error(
                    link, f"the links come to more than the limit of {MAX_MERGED_ELEMENTS:,} vertices and faces"
                )
            self._merged[key] = merge(pieces)
        return self._merged[key]


def _is_unchanged(piece: Piece) -> bool:
    mesh = piece.mesh
    return (
        np.array_equal(piece.whole_from_piece, np.eye(4))
        and list(piece.materials) == list(range(len(piece.materials)))
        and (piece.keeps_colors or (mesh.colors is None and mesh.face_colors is None))
    )
