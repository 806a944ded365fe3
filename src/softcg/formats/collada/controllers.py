"""Morphs and skins, as tables over the rows of a geometry's positions."""

from collections import ChainMap
from collections.abc import Callable
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray

from softcg.formats.collada.document import ColladaDocument, Sources
from softcg.formats.collada.poses import Poses, matrix
from softcg.formats.collada.primitives import padded
from softcg.formats.rigging import Pulls, Shape, turned
from softcg.formats.salvage import attempt, leaving_out, note_fault
from softcg.geometry.portable import compose

Floats = NDArray[np.float64]

_LOOKUP_COST = 20  # in characters that could be read in the same time


class Morph(NamedTuple):
    element: Element
    shapes: list[Shape]
    weights: Floats


class Binding(NamedTuple):
    """A skin. The joint -1 is the bind shape itself."""

    joints: list[Element]
    joint_from_model: Floats
    pulls: Pulls


class Deformation(NamedTuple):
    """matrix: from the geometry's coordinates to those of the node, in which the morphs' offsets are too."""

    matrix: Floats
    positions: int = 0
    morphs: tuple[Morph, ...] = ()
    skin: Binding | None = None


class Controllers:
    def __init__(self, document: ColladaDocument, sources: Sources, poses: Poses) -> None:
        self._document = document
        self._sources = sources
        self._poses = poses
        self._joints: dict[Element, dict[str | None, Element]] = {}  # the nodes under each root, by their names
        # Blender writes a mesh's shape keys as a morph that nothing refers to.
        morphs = document.root.iterfind("library_controllers/controller/morph") if document.is_blenders else ()
        self._shape_keys = {document.find(morph.get("source", ""), "geometry"): morph for morph in morphs}

    def chain(self, instance: Element) -> tuple[Element | None, list[Element]]:
        """The geometry of an <instance_...>, and each <morph> and <skin> on it, the innermost first."""
        document = self._document
        target = document.instantiated(instance, instance.tag.removeprefix("instance_"))
        deformers: dict[Element, Element] = {}
        while target is not None and target.tag == "controller":
            if target in deformers:
                raise document.error(target, "is its own source; controllers must not form a cycle")
            document.spend(instance, _LOOKUP_COST)
            deformer = deformers[target] = document.child(target, "skin" if target.find("morph") is None else "morph")
            # A skin and the geometry under it may have one id, so the geometry comes first.
            target = document.follow(deformer, "source", "geometry", "controller")
        found = list(deformers.values())[::-1]
        keys = self._shape_keys.get(target)
        return target, found if keys is None or keys in found else [keys, *found]

    def deformation(self, node: Element, instance: Element) -> Deformation:
        geometry, deformers = self.chain(instance)
        assert geometry is not None
        change, skin = self._poses.frame_change(node, geometry), None
        if not deformers:
            return Deformation(change)
        positions = self._positions(geometry)
        for deformer in (each for each in deformers if each.tag == "skin"):
            if (bind_shape := deformer.find("bind_shape_matrix")) is not None:
                with leaving_out("it"):
                    change = compose(matrix(self._document, bind_shape), change)
            if skin is not None:
                note_fault(self._document.error(deformer, "lies on another skin"), "the inner one is left out")
            skin = attempt("the skin", self._binding, instance, deformer, len(positions))
        morphs = (
            attempt("the morph", self._morph, each, positions, change) for each in deformers if each.tag == "morph"
        )
        return Deformation(change, len(positions), tuple(filter(None, morphs)), skin)

    def _positions(self, geometry: Element) -> Floats:
        table = self._sources.table(self._document.input(geometry, "mesh/vertices", "POSITION"), 2)
        self._document.spend(geometry, table.size)
        return padded(table, 3)

    def _morph(self, morph: Element, base: Floats, change: Floats) -> Morph:
        document = self._document
        names = self._sources.names(document.input(morph, "targets", "MORPH_TARGET"))
        weights = self._sources.table(document.input(morph, "targets", "MORPH_WEIGHT"), 1)[:, 0]
        if len(names) != len(weights) or not np.isfinite(weights).all():
            raise document.error(morph, f"needs a finite weight for each of its {len(names)} targets")
        shapes = []
        for name in names:
            target = document.find(name, "geometry")
            if target is None or (table := self._positions(target)).shape != base.shape:
                raise document.error(morph, f"has the target '{name}', which is missing or of another size")
            document.spend(morph, _LOOKUP_COST)
            offsets = table if morph.get("method") == "RELATIVE" else table - base
            shapes.append(Shape(np.arange(len(base)), turned(change, offsets)))
        return Morph(morph, shapes, weights)

    def _binding(self, instance: Element, skin: Element, count: int) -> Binding:
        document = self._document
        points, joints, weights = self._influences(skin, count)
        names = self._sources.names(document.input(skin, "joints", "JOINT"))
        binds = self._sources.table(document.input(skin, "joints", "INV_BIND_MATRIX"), 16)[:, :16].reshape(-1, 4, 4)
        if joints.max(initial=-1) >= min(len(names), len(binds)):
            raise document.error(skin, f"has the joint {joints.max()}, of {len(names)} with {len(binds)} matrices")
        used, find, nodes = np.unique(joints[joints >= 0]), self._joint_finder(instance), []
        for index in used:
            document.spend(skin, _LOOKUP_COST * (1 + len(instance)))
            if (joint := find(names[index])) is None or joint not in self._poses.shown:
                raise document.error(skin, f"has the joint '{names[index]}', which is not in the scene")
            nodes.append(joint)
        matrices = binds[used]
        if not np.isfinite(matrices).all():
            raise document.error(skin, "has matrices that are not finite")
        matrices[:, 3] = 0, 0, 0, 1  # but for the exporter's rounding, it is already
        return Binding(nodes, matrices, Pulls(points, np.where(joints < 0, -1, np.searchsorted(used, joints)), weights))

    def _influences(self, skin: Element, count: int) -> tuple[NDArray[np.intp], NDArray[np.int64], Floats]:
        """The vertex, the joint and the weight of each pull."""
        document, table = self._document, self._document.child(skin, "vertex_weights")
        joint, weight = (document.input(skin, "vertex_weights", semantic) for semantic in ("JOINT", "WEIGHT"))
        stride = 1 + max(document.count(link, "offset", 0) for link in table.iterfind("input"))
        sizes, pairs = (document.integers(document.child(table, tag)) for tag in ("vcount", "v"))
        if len(sizes) > count or ((sizes < 0) | (sizes > len(pairs))).any() or int(sizes.sum()) * stride != len(pairs):
            raise document.error(table, f"has a <vcount> that does not fit its <v>, or the mesh's {count} vertices")
        joints, rows = (pairs[document.count(link, "offset", 0) :: stride] for link in (joint, weight))
        weights = self._sources.table(weight, 1)[:, 0]
        if ((rows < 0) | (rows >= len(weights)) | (joints < -1)).any() or not np.isfinite(weights[rows]).all():
            raise document.error(table, "has an index that is out of range, or a weight that is not finite")
        pulls = weights[rows] != 0
        return np.repeat(np.arange(len(sizes)), sizes)[pulls], joints[pulls], weights[rows][pulls]

    def _joint_finder(self, instance: Element) -> Callable[[str], Element | None]:
        """A name is the sid of a node under a <skeleton>. Exporters also give ids and names, or no skeleton."""
        document = self._document
        roots = (document.find(each.text or "", "node") for each in instance.iterfind("skeleton"))
        found: ChainMap[str | None, Element] = ChainMap()
        for root in (*dict.fromkeys(root for root in roots if root is not None), document.root):
            if root not in self._joints:
                nodes = list(root.iter("node"))[::-1]
                document.spend(instance, len(nodes))
                self._joints[root] = {each.get(key): each for key in ("name", "id", "sid") for each in nodes}
            found.maps.append(self._joints[root])
        return lambda name: found.get(name, found.get(name.rpartition("/")[2]))
