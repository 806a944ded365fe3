"""A 3MF file as a scene: a node for each build item, and below it one for each component."""

from functools import cache
from typing import NamedTuple
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray

from softcg.formats.assemblies import check_assembly
from softcg.formats.model_file import ModelFile
from softcg.formats.pieces import Model
from softcg.formats.text import quoted
from softcg.formats.threemf.meshes import read_mesh
from softcg.formats.threemf.package import Package, part_key
from softcg.formats.threemf.part import Part
from softcg.formats.threemf.properties import Properties
from softcg.geometry.portable import compose
from softcg.geometry.transforms import scaling
from softcg.scene.node import Node
from softcg.scene.scene import Scene

_METRES = {"micron": 1e-6, "millimeter": 1e-3, "centimeter": 1e-2, "inch": 0.0254, "foot": 0.3048, "meter": 1.0}


class _Object(NamedTuple):
    part: Part
    element: Element


class _Placed(NamedTuple):
    target: _Object
    pose: NDArray[np.float64]


def read(file: ModelFile) -> Scene:
    package = Package(file)
    objects = _Objects(package)
    root = objects.part(package.root_model())
    items = [objects.placed(root, item) for item in root.root.iterfind("build/item")]
    if not items:
        raise root.error(root.root, "has no build items, so there is nothing to draw")
    components, model = cache(objects.components), cache(objects.model)
    check_assembly(
        file,
        [item.target for item in items],
        lambda source: [component.target for component in components(source)],
        model,
        lambda source, message: source.part.error(source.element, message),
    )
    scene = Scene(up="z")

    def add(source: _Object, pose: NDArray[np.float64], parent: Node | None) -> None:
        node = scene.add(*model(source), pose, source.element.get("name"), parent)
        for component in components(source):
            add(*component, node)

    metres_from_file = scaling(_unit(root))
    for item in items:
        add(item.target, compose(metres_from_file, item.pose), None)
    return scene


class _Objects:
    """The objects in all the models of a package, which the production extension spreads over several parts."""

    def __init__(self, package: Package) -> None:
        self._package = package
        self._parts: dict[str, Part] = {}
        self._properties = cache(Properties)

    def part(self, name: str) -> Part:
        key = part_key(name)
        if key not in self._parts:
            self._parts[key] = Part(self._package, name)
        return self._parts[key]

    def placed(self, part: Part, link: Element) -> _Placed:
        """What an <item> or a <component> refers to, and where it puts that."""
        path = next((value for name, value in link.items() if name.endswith(":path")), None)
        home = self.part(path) if path else part
        element = part.resource(link, part.integer(link, "objectid"), "object", home)
        return _Placed(_Object(home, element), _pose(part, link))

    def components(self, source: _Object) -> list[_Placed]:
        return [self.placed(source.part, link) for link in source.element.iterfind("components/component")]

    def model(self, source: _Object) -> Model:
        return read_mesh(source.part, self._properties(source.part), source.element)


def _pose(part: Part, link: Element) -> NDArray[np.float64]:
    values = part.numbers(link, "transform")
    if len(values) not in (0, 12):
        raise part.error(link, f"needs 12 numbers for its transform, not {len(values)}")
    pose = np.eye(4)
    if len(values):
        pose[:3] = values.reshape(4, 3).T  # 3MF's vectors are rows
    return pose


def _unit(part: Part) -> float:
    unit = part.root.get("unit", "millimeter")
    if unit not in _METRES:
        raise part.error(part.root, f"has the unit {quoted(unit)}, which is none of {', '.join(_METRES)}")
    return _METRES[unit]
