import numpy as np
import pytest
from formats.samples import OBJ_SQUARE, SQUARE

from softcg.errors import FormatError, SoftcgWarning
from softcg.formats.loading import load
from softcg.formats.writing import save

UVS_AND_NORMALS = "vt 0.25 0.25\nvt 0.5 1 0\nvn 0 0 1\nvn 0 1 0\n"


def test_vertices_keep_their_numbers_and_faces_their_order(load_node):
    mesh = load_node("a.obj", f"v 9 9 9\n{OBJ_SQUARE}f 5 4 3\nf 2 3 4 5\nf 3 2 5").mesh
    assert mesh.vertices.tolist() == [[9, 9, 9], *SQUARE]
    assert mesh.faces.tolist() == [[4, 3, 2], [1, 2, 3], [1, 3, 4], [2, 1, 4]]
    assert (mesh.normals, mesh.uvs, mesh.colors, mesh.material_ids) == (None, None, None, None)


def test_every_corner_form(load_node):
    mesh = load_node("a.obj", f"{OBJ_SQUARE}{UVS_AND_NORMALS}f 1/1/2 2//1 3/2 4\nf 4// 3/2/ -3//-2").mesh
    assert mesh.faces.tolist() == [[0, 1, 2], [0, 2, 3], [3, 2, 1]]
    assert mesh.uvs.tolist() == [[0.25, 0.75], [0, 0], [0.5, 0], [0, 0]]
    assert mesh.normals.tolist() == [[0, 1, 0], [0, 0, 1], [0, 0, 0], [0, 0, 0]]


def test_vertices_are_copied_only_where_corners_differ(load_node):
    rng = np.random.default_rng(0)
    positions, uvs, normals = rng.integers(0, 99, (3, 6, 3))
    corners = rng.integers(0, 6, (60, 3, 3))
    tables = {"v": positions, "vt": uvs, "vn": normals}
    text = "".join(f"{key} {x} {y} {z}\n" for key, rows in tables.items() for x, y, z in rows)
    text += "".join("f {}/{}/{} {}/{}/{} {}/{}/{}\n".format(*face.ravel()) for face in corners + 1)
    mesh = load_node("a.obj", text).mesh
    np.testing.assert_array_equal(mesh.vertices[:6], positions)
    np.testing.assert_array_equal(mesh.vertices[mesh.faces], positions[corners[..., 0]])
    np.testing.assert_array_equal(mesh.uvs[mesh.faces, 0], uvs[corners[..., 1], 0])
    np.testing.assert_array_equal(mesh.normals[mesh.faces], normals[corners[..., 2]])
    assert len(mesh.vertices) == len(np.unique(corners.reshape(-1, 3), axis=0))


def test_lines_and_points(load_node, write):
    write("a.mtl", "newmtl a\nnewmtl b\n")
    node = load_node("a.obj", f"mtllib a.mtl\n{OBJ_SQUARE}usemtl a\np 1 -1\nf 1 2 3\nusemtl b\nl 1 2 4\nl 3 4")
    assert node.mesh.lines.tolist() == [[0, 1], [1, 3], [2, 3]]
    assert node.mesh.points.tolist() == [0, 3]
    assert "".join(node.materials[index].name for index in node.mesh.material_ids) == "abbbaa"


def test_vertices_alone_are_a_point_cloud(load_node):
    mesh = load_node("a.obj", "v 0 0 0 255 0 51\nvn 0 0 1\nv 1 2 3 0 255 0\nvn 1 0 0\n").mesh
    assert mesh.points.tolist() == [0, 1]
    assert mesh.normals.tolist() == [[0, 0, 1], [1, 0, 0]]
    np.testing.assert_allclose(mesh.colors, [[1, 0, 0.2, 1], [0, 1, 0, 1]])


def test_colors_belong_to_the_objects_that_have_them(write):
    scene = load(write("a.obj", "o a\nv 0 0 0 1 0.5 0\np 1\no b\nv 1 1 1 1\np 2\n"))
    assert scene["a"].mesh.colors.tolist() == [[1, 0.5, 0, 1]]
    assert scene["b"].mesh.colors is None


def test_each_object_is_a_node_whatever_its_groups(write):
    text = f"{OBJ_SQUARE}f 1 2 3\no left wheel\ng x\nf 4 2 3\ng y\nf 2 3 4\no empty\no Box #2 # note\nf 1 3 4\n"
    scene = load(write("car.obj", text))
    assert [node.name for node in scene] == ["car", "left wheel", "Box #2"]
    assert scene["left wheel"].mesh.vertices.tolist() == SQUARE[1:]
    assert scene["left wheel"].mesh.faces.tolist() == [[2, 0, 1], [0, 1, 2]]


def test_groups_are_nodes_where_there_are_no_objects(write):
    far = "v 5 5 5\n" * 99
    scene = load(write("a.obj", f"{OBJ_SQUARE}{far}g a\nf 1 2 3 4\ng b\nf 1 2 -1\ng a\nf 4 3 2\n"))
    assert scene["a"].mesh.faces.tolist() == [[0, 1, 2], [0, 2, 3], [3, 2, 1]]
    assert scene["b"].mesh.vertices.tolist() == [*SQUARE[:2], [5, 5, 5]]


def test_a_comment_does_not_continue(load_node):
    assert load_node("a.obj", "# from C:\\models\\\nv 1 \\\n2 \\ \n3\n").mesh.vertices.tolist() == [[1, 2, 3]]


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("f 1 2 5", "line 9: the vertex index 5 is out of range"),
        ("f 0 1 2", "line 9: the vertex index 0 is out of range"),
        ("f -5 1 2\nv 0 0 0", "line 9: the vertex index -5 is out of range"),
        ("f 1 2 99999999999999999999", "line 9: the vertex index"),
        ("f 1 2 \\\n3\nf 1", "line 11: the file is cut short"),
        ("f 0 1 2\nf 0 2 3", "line 9: the vertex indices run from 0 to 3"),
        ("f 1 2 2.5", "line 9: a corner must be like .*'1 2 2.5'"),
        ("f 1/1/1/1 2 3", "line 9: a corner must be like"),
        ("f 1 /1 2 3", "line 9: a corner must be like"),
        ("f 1 2 3\nf 1 2", "line 10: the file is cut short"),
        ("v 1 2", "line 9: the file is cut short"),
        ("vn 1", "line 9: the file is cut short"),
        ("f 1 2 3\nf -1 -2 -", "line 10: the file is cut short"),
        ("f 1 2 3\nv 1 2 3e-", "line 10: the file is cut short"),
    ],
)
def test_errors_name_the_line(load_node, statement, message):
    with pytest.raises(FormatError, match=rf"a\.obj, {message}"):
        load_node("a.obj", OBJ_SQUARE + UVS_AND_NORMALS + statement)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("f 1 2", "fewer than 3 corners"),
        ("cstype bspline", "line 5: 'cstype bspline'"),
        ("f 1//1 2//1 3//1", "defines no normal"),
    ],
)
def test_what_is_left_out_is_named(load_node, statement, message):
    with pytest.warns(SoftcgWarning, match=message):
        assert load_node("a.obj", f"{OBJ_SQUARE}{statement}\nf 2 3 4\n").mesh.faces[-1].tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("statement", "message", "count"),
    [
        ("f 1 2", "fewer than 3 corners", 1),
        ("f 1 2 9", "line 10: the vertex index 9 is out of range", 1),
        ("f 0 1 2", "line 10: the vertex index 0 is out of range", 1),
        ("f -9 1 2", "line 10: the vertex index -9 is out of range", 1),
        ("l 1 7", "line 10: the vertex index 7 is out of range", 1),
        ("f 1 2 x", "line 10: a corner must be like", 1),
        ("f 1/1/1/1 2 3", "line 10: a corner must be like", 1),
        ("f 1/3 2/1 3/1", "line 10: the texture coordinate index 3 is out of range", 2),
        ("f 1//-3 2//1 3//1", "line 10: the normal index -3 is out of range", 2),
        ("v 9 9\nv 1 1 0\nf 1 2 5\nf 1 2 6", "line 10: a vertex needs 3 numbers", 2),
        ("v 9 9 x\nf 1 2 -1", "line 10: a vertex needs 3 numbers", 1),
        ("vn 1\nf 1//3 2//3 3//3", "line 10: a normal needs 3 numbers", 2),
        ("vt x\nf 1/3 2/3 3/3", "line 10: a texture coordinate needs a number", 2),
    ],
)
def test_a_damaged_statement_costs_only_itself(write, statement, message, count):
    with pytest.warns(SoftcgWarning, match=message) as caught:
        scene = load(write("a.obj", f"{OBJ_SQUARE}{UVS_AND_NORMALS}f 1 2 3\n{statement}\n"))
    assert [each.category for each in caught].count(SoftcgWarning) == 1
    assert scene.triangles().tolist() == [np.array(SQUARE)[:3].tolist()] * count
    assert scene.bounds.max() == 1


def test_the_faces_among_random_damage_are_those_of_the_sound_lines(load_node):
    random = np.random.default_rng(0)
    faces = random.integers(1, 5, (9000, 3))
    is_damaged = random.random(len(faces)) < 0.01
    junk = random.choice(["x", "1.5", "99", "1/2/3/4", "/1", "--1"], len(faces))
    rows = (f"f {a} {b} {bad if hit else c}\n" for (a, b, c), hit, bad in zip(faces, is_damaged, junk, strict=True))
    with pytest.warns(SoftcgWarning, match="left out"):
        mesh = load_node("a.obj", OBJ_SQUARE + "".join(rows)).mesh
    assert mesh.faces.tolist() == (faces[~is_damaged] - 1).tolist()


@pytest.mark.parametrize("text", [f"# Faces: 2\n{OBJ_SQUARE}f 1 2 3\n", f"{OBJ_SQUARE}vt 0 0\n"])
def test_signs_of_a_cut_between_statements(load_node, text):
    with pytest.warns(SoftcgWarning, match="may be cut short"):
        load_node("a.obj", text)


# A roof with a right angle at its ridge, whose vertices are 1 and 2. Vertex 5 repeats 2.
ROOF = "v 0 0 1\nv 0 1 1\nv -1 0 0\nv 1 0 0\nv 0 1 1\nvt 0 0\nvt 1 1\n"
LEFT, RIGHT, UP = [-(0.5**0.5), 0, 0.5**0.5], [0.5**0.5, 0, 0.5**0.5], [0, 0, 1]


@pytest.mark.parametrize(
    ("faces", "left", "right"),
    [
        ("s 1\nf 1 2 3\nf 2 1 4", UP, UP),
        ("s 7\nf 1/1 2/1 3/1\ns off\nl 1 2\nS 7\nf 5/2 1/2 4/2", UP, UP),
        ("s 1\nf 1 2 3\ns 2\nf 2 1 4", LEFT, RIGHT),
        ("s 1\nf 1 2 3\ns 0\nf 2 1 4", LEFT, [0, 0, 0]),
        ("s 1\nf 1 2 3\nf 2 1 3", [0, 0, 0], [0, 0, 0]),
        ("vn 0 0 1\ns 1\nf 1//1 2//1 3//1\ns 2\nf 2//1 1//1 4//1", UP, UP),
    ],
)
def test_smoothing_groups_give_the_normals_that_a_file_lacks(load_node, faces, left, right):
    mesh = load_node("a.obj", f"{ROOF}{faces}\n").mesh
    assert mesh.normals[mesh.faces[:, :2]] == pytest.approx(np.array([[left] * 2, [right] * 2]), abs=1e-6)


@pytest.mark.parametrize(("statement", "is_faceted"), [("s off", True), ("s OFF", True), ("s 0", True), ("", False)])
def test_smoothing_off_is_faceted_and_copies_no_vertex(load_node, statement, is_faceted):
    mesh = load_node("a.obj", f"{ROOF}{statement}\nf 1 2 3\nf 2 1 4\n").mesh
    assert (mesh.crease_angle == 0, len(mesh.vertices), mesh.normals) == (is_faceted, 5, None)


def test_a_faceted_mesh_is_saved_with_its_faces_joined(load_node, tmp_path):
    mesh = load_node("a.obj", f"{OBJ_SQUARE}s off\nf 1 2 3 4\n").mesh
    again = next(iter(load(save(mesh, tmp_path / "b.obj")))).mesh
    assert (again.crease_angle, again.faces.tolist()) == (0, mesh.faces.tolist())
    with pytest.warns(SoftcgWarning, match="without: flat shading"):
        assert next(iter(load(save(mesh, tmp_path / "b.ply")))).mesh.faces.tolist() == mesh.faces.tolist()
