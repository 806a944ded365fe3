"""A COLLADA file as a scene."""

import itertools
from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from softcg.formats.assemblies import check_assembly
from softcg.formats.collada.animations import Animations, Morphing, Placement
from softcg.formats.collada.controllers import Binding, Controllers, Deformation, Morph
from softcg.formats.collada.document import ColladaDocument, Sources
from softcg.formats.collada.materials import ColladaMaterials
from softcg.formats.collada.poses import Poses
from softcg.formats.collada.primitives import PRIMITIVES, UvSets, read_primitive
from softcg.formats.model_file import ModelFile
from softcg.formats.pieces import LoadedMesh, MaterialPiece, join
from softcg.formats.ragged import Indices
from softcg.formats.rigging import Pulls, Rigging, Shape
from softcg.formats.salvage import attempt, blaming, leaving_out, salvaging
from softcg.geometry.portable import compose
from softcg.scene.deformation import MorphTargets
from softcg.scene.material import Material
from softcg.scene.node import Node
from softcg.scene.scene import Scene


@salvaging
def read(file: ModelFile) -> Scene:
    document = ColladaDocument(file)
    visual_scene = _visual_scene(document)
    poses = Poses(document, visual_scene)
    sources, rigging = Sources(document), Rigging(file)
    model_of = cache(Models(document, sources, poses, rigging).of_node)
    tops = poses.children(visual_scene)
    cyclic = check_assembly(file, tops, poses.children, lambda node: model_of(node).drawn, document.error)
    scene = Scene(up=poses.up)
    placements: dict[Element, list[Placement]] = {}

    def add(above: Element, element: Element, parent: Node | None) -> None:
        with leaving_out("the node, with all below it,"), blaming(partial(document.error, element)):
            frame, name = poses.frame(above, element), element.get("name") or element.get("id")
            node = scene.add(*model_of(element).drawn, compose(frame, poses.own(element)), name, parent)
            placements.setdefault(element, []).append(Placement(node, frame))
            for child in poses.children(element):
                if (element, child) not in cyclic:
                    add(element, child, node)

    for top in tops:
        add(visual_scene, top, None)
    if document.root.find("library_animations//channel") is not None and document.root.find(".//mesh") is None:
        rigging.refuse_bare_animation()

    morphings: dict[Element, list[Morphing]] = {}
    for element, copies in placements.items():
        model = model_of(element)
        for number, (node, _) in enumerate(copies):
            if model.targets is not None:
                rigging.morph(node, model.targets, np.concatenate([morph.weights for morph in model.morphs]))
                end = 0
                for morph in model.morphs:
                    columns = range(end, end := end + len(morph.weights))
                    morphings.setdefault(morph.element, []).append(Morphing(node, columns))
            # Each copy of a figure has its own copy of the skeleton.
            if (skin := model.skin) and all(joint in placements for joint in skin.joints):
                found = (placements[joint] for joint in skin.joints)
                joints = [each[number if len(each) == len(copies) else 0].node for each in found]
                node.skin = rigging.skin(node, model.sources, joints, skin.joint_from_model, skin.pulls)
    Animations(document, sources, rigging, placements, morphings).add_clips(scene)
    return scene


def _visual_scene(document: ColladaDocument) -> Element:
    """The one that the file shows, else its first, else one of all its geometries."""
    instance = document.root.find("scene/instance_visual_scene")
    chosen = None if instance is None else document.find(instance.get("url", ""), "visual_scene")
    if chosen is None and (chosen := document.root.find("library_visual_scenes/visual_scene")) is None:
        chosen = Element("visual_scene")
        for geometry in document.root.iterfind("library_geometries/geometry[@id]"):
            SubElement(SubElement(chosen, "node", geometry.attrib), "instance_geometry", url=f"#{geometry.get('id')}")
    return chosen


# What a node draws: its geometries, with the materials that it binds to them.

# What small steps cost, in characters that could be read in the same time.
_LOOKUP_COST = 20
_PIECE_COST = 2000

_UNCHANGED = Deformation(np.eye(4))


class _Use(NamedTuple):
    """A primitive, as one node uses it."""

    primitive: Element
    material: Material
    uv_sets: UvSets
    deformer: tuple[Element, Element] | None  # the node and its instance, if they change the geometry


class Model(NamedTuple):
    """All of a node's geometries as one. `sources` counts the positions of those that deform, end to end."""

    drawn: LoadedMesh
    sources: Indices
    morphs: tuple[Morph, ...] = ()
    targets: MorphTargets | None = None
    skin: Binding | None = None


class Models:
    """Nodes that use the same geometries in the same way share a mesh."""

    def __init__(self, document: ColladaDocument, sources: Sources, poses: Poses, rigging: Rigging) -> None:
        self._document = document
        self._poses = poses
        self._sources = sources
        self._rigging = rigging
        self._materials = ColladaMaterials(document)
        self._controllers = Controllers(document, sources, poses)
        self._models: dict[tuple[_Use, ...], Model] = {}
        self._read: set[Element] = set()

    def of_node(self, node: Element) -> Model:
        found: list[_Use] = []
        for instance in node:
            if instance.tag in ("instance_geometry", "instance_controller"):
                with leaving_out("the geometry"):
                    found += self._uses(node, instance)
        if (uses := tuple(found)) not in self._models:
            self._models[uses] = self._model(uses)
        return self._models[uses]

    def _model(self, uses: tuple[_Use, ...]) -> Model:
        pieces, sources, morphs, skins = [], [np.zeros(0, np.intp)], [], []
        start = 1  # the position 0 stands for all that stay as they are
        for deformer, group in itertools.groupby(uses, lambda use: use.deformer):
            how = attempt("the geometry", self._controllers.deformation, *deformer) if deformer else _UNCHANGED
            if how is None:
                continue
            for piece, rows in filter(None, (attempt("the primitive", self._piece, use, how) for use in group)):
                if len(piece.faces) or len(piece.lines):
                    pieces.append(piece)
                    sources.append(np.where(rows < how.positions, start + rows, 0))
            morphs += [
                morph._replace(shapes=[Shape(start + points, offsets) for points, offsets in morph.shapes])
                for morph in how.morphs
            ]
            skins += [(start, how.skin)] if how.skin else []
            start += how.positions
        model = Model(join(pieces), np.concatenate(sources))
        if model.drawn.mesh is None:
            return model
        if shapes := [shape for morph in morphs for shape in morph.shapes]:
            targets = self._rigging.morph_targets(model.drawn.mesh, model.sources, shapes)
            model = model._replace(morphs=tuple(morphs), targets=targets)
        return model._replace(skin=_joined(skins)) if skins else model

    def _uses(self, node: Element, instance: Element) -> Iterator[_Use]:
        geometry, deformers = self._controllers.chain(instance)
        if geometry is None:
            return
        if geometry.find("mesh") is None:
            self._document.warn(f"the geometry '{geometry.get('id')}' is not a <mesh>, and is left out")
        is_changed = deformers or not np.array_equal(self._poses.frame_change(node, geometry), np.eye(4))
        bindings = {binding.get("symbol"): binding for binding in instance.iter("instance_material")}
        # MakeHuman names no symbol where there is no choice.
        is_unnamed = len(bindings) == 1 and geometry.find("mesh/*[@material]") is None
        implied = next(iter(bindings)) if is_unnamed else None
        for primitive in geometry.iterfind("mesh/*"):
            self._document.spend(instance, _LOOKUP_COST)
            if primitive.tag in PRIMITIVES:
                symbol = primitive.get("material", implied)
                binding = bindings.get(symbol)
                yield _Use(primitive, *self._materials.bound(symbol, binding), (node, instance) if is_changed else None)

    def _piece(self, use: _Use, how: Deformation) -> tuple[MaterialPiece, Indices]:
        if use.primitive in self._read:
            self._document.spend(use.primitive, _PIECE_COST)
        self._read.add(use.primitive)
        return read_primitive(self._document, self._sources, use.primitive, use.material, use.uv_sets, how.matrix)


def _joined(skins: list[tuple[int, Binding]]) -> Binding:
    """Each comes with the place of its first position."""
    joints: list[Element] = []
    pulls = []
    for start, (own, _, (points, pullers, weights)) in skins:
        pulls.append((start + points, np.where(pullers < 0, -1, len(joints) + pullers), weights))
        joints += own
    matrices = np.concatenate([skin.joint_from_model for _, skin in skins])
    return Binding(joints, matrices, Pulls(*map(np.concatenate, zip(*pulls, strict=True))))
