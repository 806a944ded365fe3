"""A scene as OBJ: an object for each node, in world space."""

import numpy as np

from softcg.formats import looks
from softcg.formats.export import Export, one_line
from softcg.formats.obj.mtl_writer import MaterialLibrary, leading_map
from softcg.formats.parts import Part, placed_parts, visible_nodes
from softcg.formats.printing import SINGLE, exact_format, printed
from softcg.scene.material import Material
from softcg.scene.scene import Scene

_KEYWORDS = {3: "f", 2: "l", 1: "p"}


def write(scene: Scene, export: Export) -> None:
    nodes = visible_nodes(scene)
    if any(node.light for node in nodes):
        export.lose("lights")
    objects = {node: [part.with_vertex_colors() for part in placed_parts(node, export)] for node in nodes}
    pieces = [(part, part.material(node)) for node, parts in objects.items() for part in parts]

    library = MaterialLibrary(export)
    material_names = {}
    if any(vars(material) != vars(Material()) for material in {material for _, material in pieces}):
        material_names = {part: library.add(material, part) for part, material in pieces}
        export.write(f"mtllib {export.add_beside('.mtl', library.text().encode())}\n".encode())

    statements = _Statements(export, is_colored=any(part.colors is not None for part, _ in pieces))
    for node, parts in objects.items():
        if parts:
            export.write(f"o {one_line(node.name or '') or f'node{node.id}'}\n".encode())
        for part in parts:
            statements.write(part, part.material(node), material_names.get(part))


class _Statements:
    """Writes parts. Indices count through the whole file, and apart for each kind of vertex data."""

    def __init__(self, export: Export, is_colored: bool) -> None:
        self._export = export
        self._is_colored = is_colored
        self._counts = {"v": 0, "vt": 0, "vn": 0}

    def write(self, part: Part, material: Material, material_name: str | None) -> None:
        self._write_positions(part, material, has_material=material_name is not None)
        uvs = looks.bottom_left_uvs(leading_map(material, part), part)
        others = {keyword: rows for keyword, rows in (("vt", uvs), ("vn", part.normals)) if rows is not None}
        for keyword, rows in others.items():
            self._export.write(*printed(keyword + SINGLE * rows.shape[1] + "\n", rows))

        if material_name is not None:
            self._export.write(f"usemtl {material_name}\n".encode())
        keywords = ["v", *others]
        corner = "/".join("%d" if each in keywords else "" for each in self._counts).rstrip("/")
        indices = part.corners[..., None] + [self._counts[each] + 1 for each in keywords]
        size = part.corners.shape[1]
        self._export.write(*printed(_KEYWORDS[size] + f" {corner}" * size + "\n", indices))
        for keyword in keywords:
            self._counts[keyword] += len(part.vertices)

    def _write_positions(self, part: Part, material: Material, has_material: bool) -> None:
        template, rows = "v" + exact_format(part.vertices) * 3, part.vertices
        if self._is_colored:  # some readers drop all colours unless every vertex has one
            colors = part.colors
            if colors is None:
                colors = np.tile(looks.WHITE if has_material else looks.base_color(material, part), (len(rows), 1))
            if colors[:, 3].min() < 1 and material.alpha_mode != "opaque":
                self._export.lose("the alpha of vertex and face colours")
            template, rows = template + " %.6g" * 3, np.column_stack([rows, colors[:, :3]])
        self._export.write(*printed(template + "\n", rows))
