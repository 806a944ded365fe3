import numpy as np
import pytest

import softcg as cg
from softcg.geometry.merging import Piece, merge

CORNERS = [(1, 0, 0), (0, 1, 0), (0, 0, 1)]
RED, BLUE, WHITE = [1, 0, 0, 1], [0, 0, 1, 1], [1, 1, 1, 1]


@pytest.mark.parametrize(("scale", "sign"), [((1, 2, 4), 1), ((-1, 2, 4), -1)])
def test_normals_and_winding_survive_a_stretch_and_a_mirror(scale, sign):
    mesh = cg.Mesh(CORNERS, [(0, 1, 2)], normals=np.ones((3, 3)), tangents=[(1, -1, 0, 1)] * 3)
    merged = merge([Piece(mesh, cg.rotation(30, (1, 2, 3)) @ cg.scaling(scale), [0])])
    a, b, c = merged.vertices[merged.faces[0]]
    facing = np.cross(b - a, c - a)
    assert facing @ a > 0
    assert np.allclose(merged.normals, facing / np.linalg.norm(facing))
    assert merged.tangents[0, :3] @ facing == pytest.approx(0, abs=1e-6)
    assert merged.tangents[0, 3] == sign


def test_faces_lines_and_points_keep_their_materials():
    mixed = cg.Mesh(CORNERS, [(0, 1, 2)], lines=[(0, 1)], points=[2], material_ids=[1, 0, 1])
    merged = merge([Piece(mixed, np.eye(4), [2, 3]), Piece(mixed, cg.translation(5, 0, 0), [0])])
    assert merged.material_ids.tolist() == [3, 0, 2, 0, 3, 0]
    assert merged.vertices[merged.points].tolist() == [[0, 0, 1], [5, 0, 1]]
    assert merged.lines.tolist() == [[0, 1], [3, 4]]


def test_both_kinds_of_color_and_none():
    by_face = cg.Mesh(CORNERS, [(0, 1, 2), (2, 1, 0)], face_colors=[RED, BLUE])
    by_vertex = cg.Mesh(CORNERS, [(0, 1, 2)], colors=[RED, BLUE, RED])
    pieces = [Piece(by_face, np.eye(4), [0]), Piece(by_vertex, np.eye(4), [0]), Piece(by_face, np.eye(4), [0], False)]
    merged = merge(pieces)
    assert merged.colors[merged.faces].tolist() == [[RED] * 3, [BLUE] * 3, [RED, BLUE, RED], [WHITE] * 3, [WHITE] * 3]
    assert np.array_equal(merged.vertices[merged.faces[:2]], by_face.vertices[by_face.faces])
    assert merge(pieces[::2]).face_colors.tolist() == [RED, BLUE, WHITE, WHITE]
