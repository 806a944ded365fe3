"""What a node draws: its geometries, with the materials that it binds to them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray

from softcg.formats.collada.document import Document
from softcg.formats.collada.materials import Materials
from softcg.formats.collada.poses import matrix
from softcg.formats.collada.primitives import PRIMITIVES, read_primitive
from softcg.formats.collada.sources import Sources
from softcg.formats.pieces import Model, Piece, join
from softcg.geometry.portable import transform_directions, transform_points
from softcg.scene.material import Material

# What small steps cost, in characters that could be read in the same time.
_LOOKUP_COST = 20
_PIECE_COST = 2000


class _Use(NamedTuple):
    """A primitive, as one node uses it."""

    primitive: Element
    material: Material
    uv_set: str | None
    bind_shape: Element | None


class Models:
    """Nodes that use the same geometries in the same way share a mesh."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._sources = Sources(document)
        self._materials = Materials(document)
        self._models: dict[tuple[_Use, ...], Model] = {}
        self._read: set[Element] = set()

    def of_node(self, node: Element) -> Model:
        instances = [child for child in node if child.tag in ("instance_geometry", "instance_controller")]
        uses = tuple(use for instance in instances for use in self._uses(instance))
        if uses not in self._models:
            self._models[uses] = join([self._piece(use) for use in uses])
        return self._models[uses]

    def _uses(self, instance: Element) -> Iterator[_Use]:
        geometry, bind_shape = self._geometry(instance)
        if geometry is None:
            return
        if geometry.find("mesh") is None:
            self._document.warn(f"the geometry '{geometry.get('id')}' is not a <mesh>, and is left out")
        bindings = {binding.get("symbol"): binding for binding in instance.iter("instance_material")}
        for primitive in geometry.iterfind("mesh/*"):
            self._document.spend(instance, _LOOKUP_COST)
            if primitive.tag in PRIMITIVES:
                symbol = primitive.get("material")
                yield _Use(primitive, *self._materials.bound(symbol, bindings.get(symbol)), bind_shape)

    def _geometry(self, instance: Element) -> tuple[Element | None, Element | None]:
        """The geometry under any skin and morph, and the skin's <bind_shape_matrix>."""
        document = self._document
        target = document.instantiated(instance, instance.tag.removeprefix("instance_"))
        bind_shape = None
        passed = set()
        while target is not None and target.tag == "controller":
            if target in passed:
                raise document.error(target, "is its own source; controllers must not form a cycle")
            passed.add(target)
            document.spend(instance, _LOOKUP_COST)
            document.warn("skins and morphs are left out: their meshes are shown undeformed")
            if bind_shape is None:
                bind_shape = target.find("skin/bind_shape_matrix")
            deformer = document.child(target, "skin" if target.find("morph") is None else "morph")
            target = document.follow(deformer, "source", "geometry", "controller")
        return target, bind_shape

    def _piece(self, use: _Use) -> Piece:
        if use.primitive in self._read:
            self._document.spend(use.primitive, _PIECE_COST)
        self._read.add(use.primitive)
        piece = read_primitive(self._document, self._sources, use.primitive, use.material, use.uv_set)
        return piece if use.bind_shape is None else _moved(piece, matrix(self._document, use.bind_shape))


def _moved(piece: Piece, pose: NDArray[np.float64]) -> Piece:
    # The cofactors turn normals as the inverse transpose does, and exist for every matrix.
    cofactors = np.eye(4)
    cofactors[:3, :3] = np.cross(pose[[1, 2, 0], :3], pose[[2, 0, 1], :3])
    normals = None if piece.normals is None else transform_directions(cofactors, piece.normals)
    return replace(piece, vertices=transform_points(pose, piece.vertices), normals=normals)
