"""A COLLADA file as a scene."""

from functools import cache, partial
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray

from softcg.formats.assemblies import check_assembly
from softcg.formats.collada import poses
from softcg.formats.collada.document import Document
from softcg.formats.collada.models import Models
from softcg.formats.model_file import ModelFile
from softcg.geometry.portable import compose
from softcg.scene.node import Node
from softcg.scene.scene import Scene


def read(file: ModelFile) -> Scene:
    document = Document(file)
    children = cache(partial(_children, document))
    pose_of = cache(partial(poses.parent_from_node, document))
    model_of = cache(Models(document).of_node)
    tops = children(_visual_scene(document))
    check_assembly(file, tops, children, model_of, document.error)
    if document.root.find("library_animations//channel") is not None:
        file.warn("the animation is left out")

    scene = Scene(up=poses.up_axis(document))

    def add(element: Element, pose: NDArray[np.float64], parent: Node | None) -> None:
        node = scene.add(*model_of(element), pose, element.get("name") or element.get("id"), parent)
        for child in children(element):
            add(child, pose_of(child), node)

    metres_from_file = poses.metres_from_file(document)
    for top in tops:
        add(top, compose(metres_from_file, pose_of(top)), None)
    return scene


def _visual_scene(document: Document) -> Element:
    instance = document.root.find("scene/instance_visual_scene")
    chosen = None if instance is None else document.find(instance.get("url", ""), "visual_scene")
    return document.child(document.root, "library_visual_scenes/visual_scene") if chosen is None else chosen


def _children(document: Document, node: Element) -> list[Element]:
    found = (
        child if child.tag == "node" else document.instantiated(child, "node", "visual_scene")
        for child in node
        if child.tag in ("node", "instance_node")
    )
    return [child for child in found if child is not None]
