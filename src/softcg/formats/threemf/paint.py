"""The filaments of a slicer's project, and the triangles that its brush has painted with them.

A painted triangle has an attribute of hexadecimal digits, which are read from the right, and list a tree depth first.
The low two bits of a digit count the sides that are halved. If any are, the high two name a corner, and the children
follow, the last one first. If none is, the high two are the filament: 0 is the part's own, and 3 means more digits.
"""

import re
from array import array
from collections.abc import Callable, Iterator
from functools import partial
from itertools import zip_longest
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray

from softcg.formats.decoding import decode, parse_json
from softcg.formats.pieces import LoadedMesh
from softcg.formats.salvage import fatal, leaving_out, note_fault
from softcg.formats.threemf.package import BAMBU_PAINT, PRUSA_PAINT, ModelPart, Package
from softcg.formats.xml_tree import labels_of
from softcg.geometry.mesh import Mesh
from softcg.geometry.normals import corner_normals
from softcg.geometry.seams import split_vertices
from softcg.scene.material import Material

MAX_FURTHER_TRIANGLES = 2_000_000  # beyond one for each byte of the file

_COLOR = re.compile(r"#[0-9A-Fa-f]{6}")
_PRUSA_COLORS = re.compile(r"(?m)^; *(extruder|filament)_colour *=(.*)")
_STAND_INS = ("#cccccc", "#d9534f", "#3d7edb", "#4caf50", "#f2c12e", "#8e5cc4", "#2bb8b8", "#f08030")

Corners = tuple[int, int, int]


class Filaments:
    """They are numbered from 1. Meshes list `own` for that of their part, since parts that differ may share a mesh."""

    def __init__(self, package: Package) -> None:
        self.own = Material()
        self.colors: list[str] = []
        with leaving_out("what it says of filaments"):
            self.colors = _colors(package)
        self._file = package.file
        self._materials = {0: self.own}
        self._limit = package.file.path.stat().st_size + MAX_FURTHER_TRIANGLES
        self._spent = 0

    def material(self, number: int) -> Material:
        if number not in self._materials:
            found = _COLOR.search("".join(self.colors[number - 1 : number]))
            if found is None:
                note_fault(self._file.error("the project lacks the colours of filaments"), "stand-ins are drawn")
            color = found[0] if found else _STAND_INS[(number - 1) % len(_STAND_INS)]
            self._materials[number] = Material(color=color, name=f"filament {number}")
        return self._materials[number]

    def in_use(self, model: LoadedMesh, number: int) -> LoadedMesh:
        """A model as a part with this filament shows it."""
        if self.own not in (materials := model.materials or []):
            return model
        return LoadedMesh(model.mesh, [self.material(number) if each is self.own else each for each in materials])

    def apply(
        self,
        part: ModelPart,
        element: Element,
        numbers: NDArray[np.intp],
        vertices: NDArray[np.float64],
        faces: NDArray[np.intp],
        rows: NDArray[np.intp],
        has_properties: bool,
    ) -> LoadedMesh | None:
        """An object in its filaments' colours, or None if they have nothing to say of it.

        numbers: the filament of each of the object's triangles where it is not painted.
        rows: which of those triangles the faces are.
        """
        triangles = element.find("*/triangles")
        dialect = BAMBU_PAINT if labels_of(triangles, BAMBU_PAINT) else PRUSA_PAINT
        codes = labels_of(triangles, dialect)
        # With one filament and no paint, a project has only its slicer's stock colour.
        if not (codes or len(self.colors) > 1) or (has_properties and not (codes and self.colors)):
            return None
        filaments, normals = numbers[rows], None
        if codes:
            spend = partial(self._spend, part, element)
            spend(sum(len(code) - 1 for code in codes.values() if len(code) > 2))  # a digit makes a triangle at most
            canvas = _Canvas(vertices, _bambu_filament if dialect == BAMBU_PAINT else _prusa_filament)
            for number, (face, row) in enumerate(zip(faces.tolist(), rows.tolist(), strict=True)):
                if not canvas.paint(number, tuple(face), codes.get(row, "")):
                    note_fault(part.error(element, "has paint that cannot be read"), "such triangles are left bare")
            points, table = canvas.finish(spend)
            pieces, sources, painted = table[:, :3], table[:, 3], table[:, 4]
            filaments = np.where(painted, painted, filaments[sources])
            if len(pieces) > len(faces):
                vertices, faces, normals = _shaded_as_whole(Mesh(vertices, faces), points, pieces, sources)
        used, ids = np.unique(filaments, return_inverse=True)
        mesh = Mesh(vertices, faces, normals, material_ids=ids if len(used) > 1 else None)
        return LoadedMesh(mesh, [self.material(number) for number in used.tolist()])

    def _spend(self, part: ModelPart, element: Element, triangles: int) -> None:
        self._spent += triangles
        if self._spent > self._limit:
            problem = f"is painted in more than {self._limit:,} triangles, which is the limit for a file of this size"
            raise fatal(part.error(element, problem))


def _shaded_as_whole(
    whole: Mesh, points: NDArray[np.float64], pieces: NDArray[np.intp], sources: NDArray[np.intp]
) -> tuple[NDArray[np.float64], NDArray[np.intp], NDArray[np.float32]]:
    """Vertices, faces and normals. Normals derived from the pieces would show facets along every painted line."""
    triangles, known = whole.vertices[whole.faces][sources], corner_normals(whole).reshape(-1, 3, 4)[sources, :, :3]
    normals = np.zeros((len(pieces), 3, 3))
    for corner in range(3):
        arms = triangles - points[pieces[:, corner], None]
        areas = np.linalg.norm(np.cross(arms[:, [1, 2, 0]], arms[:, [2, 0, 1]]), axis=2)  # barycentric weights
        normals[:, corner] = (areas[..., None] * known).sum(axis=1)
    normals = np.nan_to_num(normals / np.linalg.norm(normals, axis=2, keepdims=True)).reshape(-1, 3)
    labels = np.rint(1000 * normals + 1000).astype(np.int64) @ (1 << 22, 1 << 11, 1)  # they differ across a crease
    corners, originals = split_vertices(pieces.ravel(), labels, len(points))
    by_vertex = np.zeros((len(originals), 3), np.float32)
    by_vertex[corners] = normals
    return points[originals], corners.reshape(-1, 3).astype(np.intp), by_vertex


def _colors(package: Package) -> list[str]:
    if (name := "Metadata/project_settings.config") in package:  # Bambu Studio and OrcaSlicer
        match parse_json(package.file, package.read(name)):
            case {"filament_colour": list(colors)}:
                return list(map(str, colors))
    for name in ("Metadata/Slic3r_PE.config", "Metadata/SuperSlicer.config"):
        if name in package:
            lists = {kind: text.split(";") for kind, text in _PRUSA_COLORS.findall(decode(package.read(name)).decode())}
            # An extruder's colour, where it has one, overrules that of its filament.
            pairs = zip_longest(lists.get("extruder", ()), lists.get("filament", ()), fillvalue="")
            return [extruder if _COLOR.search(extruder) else filament for extruder, filament in pairs]
    return []


def _prusa_filament(digits: Iterator[int]) -> int:
    """From 3 on. The digit 14 means that two more follow."""
    digit = next(digits)
    return 3 + digit if digit != 14 else 17 + next(digits) + 16 * next(digits)


def _bambu_filament(digits: Iterator[int]) -> int:
    """From 3 on. The digit 15 means that another is to be added."""
    number = 3
    while (digit := next(digits)) == 15:
        number += 15
    return number + digit


class _Canvas:
    """Triangles that are split at the midpoints of their sides, which neighbours share."""

    def __init__(self, vertices: NDArray[np.float64], high_filament: Callable[[Iterator[int]], int]) -> None:
        self._vertices: list[list[float]] = vertices.tolist()
        self._high_filament = high_filament
        self._midpoints: dict[tuple[int, int], int] = {}
        self._leaves: list[tuple[Corners, int, int]] = []  # each with the number of its face, and its filament

    def paint(self, number: int, face: Corners, code: str) -> bool:
        """False if the code is damaged, and the face is left bare."""
        digits = (int(digit, 16) for digit in reversed(code.strip() or "0"))
        waiting, leaves = [face], []
        try:
            while waiting:
                corners = waiting.pop()
                high, sides = divmod(next(digits), 4)
                if sides:
                    waiting += self._children(corners, sides, high % 3)
                else:
                    leaves.append((corners, number, high if high < 3 else self._high_filament(digits)))
        except (StopIteration, ValueError):
            self._leaves.append((face, number, 0))
            return False
        self._leaves += leaves
        return True

    def finish(self, spend: Callable[[int], None]) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
        """The vertices, and for each piece a row: its corners, its face and its filament.

        A triangle is also split where its neighbour was, so that no crack opens and a solid stays closed.
        """
        table, midpoints = array("q"), self._midpoints
        for leaf, number, filament in self._leaves:
            waiting = [leaf]
            while waiting:
                corners = a, b, c = waiting.pop()
                for first, side in enumerate(((b, c), (c, a), (a, b))):
                    if side in midpoints:
                        spend(1)
                        waiting += self._children(corners, 1, first)
                        break
                else:
                    table.extend((a, b, c, number, filament))
        return np.array(self._vertices), np.asarray(table, np.intp).reshape(-1, 5)

    def _children(self, corners: Corners, sides: int, first: int) -> list[Corners]:
        """One side is halved opposite the first corner, and two beside it."""
        a, b, c = corners[first], corners[first - 2], corners[first - 1]
        if sides == 1:
            bc = self._midpoint(b, c)
            return [(a, b, bc), (bc, c, a)]
        ab, ca = self._midpoint(a, b), self._midpoint(c, a)
        if sides == 2:
            return [(a, ab, ca), (ab, b, ca), (b, c, ca)]
        bc = self._midpoint(b, c)
        return [(a, ab, ca), (ab, b, bc), (bc, c, ca), (ab, bc, ca)]

    def _midpoint(self, a: int, b: int) -> int:
        if (a, b) not in self._midpoints:
            self._midpoints[a, b] = self._midpoints[b, a] = len(self._vertices)
            self._vertices.append([(p + q) / 2 for p, q in zip(self._vertices[a], self._vertices[b], strict=True)])
        return self._midpoints[a, b]
