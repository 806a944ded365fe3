"""A 3MF file as a scene: a node for each build item, and below it one for each component."""

from functools import cache, partial
from typing import NamedTuple, get_args
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray

from softcg.errors import FormatError
from softcg.formats.assemblies import check_assembly
from softcg.formats.model_file import ModelFile
from softcg.formats.pieces import LoadedMesh
from softcg.formats.salvage import attempt, blaming, fatal, leaving_out, salvaging
from softcg.formats.text import quoted
from softcg.formats.threemf.meshes import read_mesh, triangles_of
from softcg.formats.threemf.package import ModelPart, Package, part_key
from softcg.formats.threemf.paint import Filaments
from softcg.formats.threemf.properties import Properties
from softcg.formats.threemf.slicers import Booleans, Operation, Project, Role, Tool, own_role
from softcg.geometry.merging import Piece, merge
from softcg.geometry.portable import compose
from softcg.geometry.poses import invert_affine
from softcg.geometry.transforms import scaling
from softcg.scene.node import Node
from softcg.scene.scene import Scene

MAX_BOOLEAN_DEPTH = 64

_METRES = {"micron": 1e-6, "millimeter": 1e-3, "centimeter": 1e-2, "inch": 0.0254, "foot": 0.3048, "meter": 1.0}


class _Object(NamedTuple):
    part: ModelPart
    element: Element


class _Placed(NamedTuple):
    target: _Object
    pose: NDArray[np.float64]
    role: Role
    filament: int  # 0 for that of what it is a component of
    model: LoadedMesh | None = None  # in place of the target's own, once negative parts have been cut from that


@salvaging
def read(file: ModelFile) -> Scene:
    objects = _Objects(Package(file))
    root = objects.root
    links = root.root.findall("build/item")
    if not links:
        raise root.error(root.root, "has no build items, so there is nothing to draw")
    items = [item for link in links if (item := attempt("the item", objects.placed, root, link))]
    items = [item for item in items if item.role == "part"] or items  # a file of helpers alone is there to be seen
    cyclic = check_assembly(
        file,
        [item.target for item in items],
        lambda source: [component.target for component in objects.components(source)],
        objects.model,
        lambda source, message: source.part.error(source.element, message),
    )
    scene = Scene(up="z")

    def add(placed: _Placed, parent: Node | None, filament: int) -> None:
        source, filament = placed.target, placed.filament or filament
        with leaving_out("the object"), blaming(partial(source.part.error, source.element)):
            model = objects.filaments.in_use(placed.model or objects.model(source), filament)
            node = scene.add(*model, placed.pose, source.element.get("name"), parent)
            for component in objects.components(source):
                if (source, component.target) not in cyclic:
                    add(component, node, filament)

    metres_from_file = scaling(_unit(root))
    for item in items:
        add(item._replace(pose=compose(metres_from_file, item.pose)), None, 1)
    return scene


class _Objects:
    """The objects in all the models of a package, which the production extension spreads over several parts."""

    def __init__(self, package: Package) -> None:
        self._package = package
        self._parts: dict[str, ModelPart | FormatError] = {}
        self._properties = cache(Properties)
        self._booleans = Booleans(package.file.path.stat().st_size)
        self._project = Project(package)
        self.filaments = Filaments(package)
        self._unfinished: set[_Object] = set()
        self.components = cache(self._components)
        self.model = cache(self._model)
        self.root = self._part(package.root_model())

    def placed(self, part: ModelPart, link: Element) -> _Placed:
        """What an <item>, a <component> or a <boolean> refers to, and where it puts that."""
        path = next((value for name, value in link.items() if name.rpartition(":")[2] == "path"), None)
        home = self._part(path) if path else part
        element = part.resource(link, part.integer(link, "objectid"), "object", home)
        filament = self._project.filament(element) if home is self.root else 0
        return _Placed(_Object(home, element), _pose(part, link), own_role(element), filament)

    def _part(self, name: str) -> ModelPart:
        key = part_key(name)
        if key not in self._parts:
            try:
                self._parts[key] = ModelPart(self._package, name)
            except FormatError as error:
                self._parts[key] = error
        if isinstance(part := self._parts[key], FormatError):
            raise part.with_traceback(None)
        return part

    def _components(self, source: _Object) -> list[_Placed]:
        """Those that are printed, less the negative ones among them."""
        links = source.element.findall("components/component")
        parts = self._project.parts(source.element, links) if source.part is self.root else [(None, 0)] * len(links)
        found = []
        for link, (role, filament) in zip(links, parts, strict=True):
            if placed := attempt("the component", self.placed, source.part, link):
                found.append(placed._replace(role=role or placed.role, filament=filament or placed.filament))
        tools = self._tools([each for each in found if each.role == "negative"])
        return [self._cut(source, each, tools) if tools else each for each in found if each.role == "part"]

    def _cut(self, source: _Object, placed: _Placed, tools: list[Tool]) -> _Placed:
        if not np.linalg.det(placed.pose):
            return placed
        part_from_object = invert_affine(placed.pose)
        tools = [(mesh, compose(part_from_object, pose)) for mesh, pose in tools]
        return placed._replace(model=self._booleans.apply(*source, "difference", self.model(placed.target), tools))

    def _tools(self, placed: list[_Placed]) -> list[Tool]:
        return [(mesh, each.pose) for each in placed if (mesh := self.model(each.target).mesh)]

    def _model(self, source: _Object) -> LoadedMesh:
        part, element = source
        if (shape := element.find("booleanshape")) is not None:
            return attempt("the object", self._boolean_shape, source, shape) or LoadedMesh()
        vertices, triangles = triangles_of(part, element)
        is_part, is_negative = np.ones(len(triangles), bool), np.zeros(len(triangles), np.intp)
        filaments = np.zeros(len(triangles), np.intp)
        for number, (rows, role, filament) in enumerate(self._project.volumes(element) if part is self.root else (), 1):
            filaments[rows] = filament
            if role != "part":
                is_part[rows], is_negative[rows] = False, number * (role == "negative")
        read = partial(read_mesh, part, self._properties(part), element, vertices)
        negatives = (read(triangles[is_negative == number]).mesh for number in np.unique(is_negative[is_negative > 0]))
        tools = [(mesh, np.eye(4)) for mesh in negatives if mesh]
        model = read(triangles[is_part], partial(self.filaments.apply, part, element, filaments))
        return self._booleans.apply(part, element, "difference", model, tools) if tools else model

    def _boolean_shape(self, source: _Object, shape: Element) -> LoadedMesh:
        part = source.part
        operation = next((each for each in get_args(Operation) if each == shape.get("operation", "union")), None)
        if operation is None:
            raise part.error(shape, f"has the operation {quoted(shape.get('operation', ''))}, which is unknown")
        if source in self._unfinished:
            raise part.error(shape, "is made from itself; objects must not form a cycle")
        if len(self._unfinished) == MAX_BOOLEAN_DEPTH:
            raise fatal(part.error(shape, f"is nested more than {MAX_BOOLEAN_DEPTH} deep"))
        self._unfinished.add(source)
        try:
            base = self.placed(part, shape)
            mesh, materials = self.model(base.target)
            tools = self._tools([self.placed(part, link) for link in shape.iterfind("boolean")])
        finally:
            self._unfinished.remove(source)
        mesh = mesh and merge([Piece(mesh, base.pose, range(mesh.topology.material_count))])
        return self._booleans.apply(part, shape, operation, LoadedMesh(mesh, materials), tools)


def _pose(part: ModelPart, link: Element) -> NDArray[np.float64]:
    values = part.numbers(link, "transform")
    if len(values) not in (0, 12):
        raise part.error(link, f"needs 12 numbers for its transform, not {len(values)}")
    pose = np.eye(4)
    if len(values):
        pose[:3] = values.reshape(4, 3).T  # 3MF's vectors are rows
    return pose


def _unit(part: ModelPart) -> float:
    unit = part.root.get("unit", "millimeter")
    if unit not in _METRES:
        raise part.error(part.root, f"has the unit {quoted(unit)}, which is none of {', '.join(_METRES)}")
    return _METRES[unit]
