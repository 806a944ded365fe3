import pytest
from numpy.testing import assert_array_equal

import softcg as cg

VERTICES = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nv 2 0 0\n"


@pytest.fixture
def load(tmp_path):
    def load(text, name="cage.obj"):
        (tmp_path / name).write_text(text)
        return cg.load_polygons(tmp_path / name)

    return load


def rows(mesh):
    return [row.tolist() for row in mesh.polygons]


def test_polygons_and_vertex_numbers_are_kept_across_objects(load):
    mesh = load(VERTICES + "o a\nf 1 2 3 4\no b\nf 2 -1 3\n")
    assert rows(mesh) == [[0, 1, 2, 3], [1, 4, 2]]
    assert mesh.uvs is mesh.material_ids is mesh.colors is None


def test_a_seam_splits_the_uvs_but_no_vertex(load, tmp_path):
    mesh = load(VERTICES + "vt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\nvn 0 0 1\nf 1/1 2/2 3/3 4/4\nf 2/1/1 5/2/1 3/4/1\nf 1 2 5")
    assert len(mesh.vertices) == 5
    assert mesh.uvs[mesh.uv_polygons[1]].tolist() == [[0, 1], [1, 1], [0, 0]]
    ours, plain = mesh.to_mesh(), cg.load(tmp_path / "cage.obj")["cage"].mesh
    assert_array_equal(ours.vertices[ours.faces], plain.vertices[plain.faces])
    assert_array_equal(ours.uvs[ours.faces], plain.uvs[plain.faces])


def test_materials_and_colours_come_along(load, tmp_path):
    (tmp_path / "paints.mtl").write_text("newmtl red\nKd 1 0 0\nnewmtl blue\nKd 0 0 1\n")
    faces = "usemtl blue\nf 1 2 3 4\nusemtl red\nf 2 5 3\n"
    mesh = load("mtllib paints.mtl\n" + VERTICES.replace("\n", " 0 1 0\n") + faces)
    assert [mesh.materials[each].color[:3] for each in mesh.material_ids] == [(0, 0, 1), (1, 0, 0)]
    assert mesh.colors.tolist() == [[0, 1, 0, 1]] * 5


def test_a_corner_that_is_written_twice_counts_once(load):
    assert rows(load(VERTICES + "f 1 2 3 3\nf 2 5 3 2\n")) == [[0, 1, 2], [1, 4, 2]]


@pytest.mark.parametrize(
    ("statement", "warning"),
    [
        ("l 1 2", "lines and points are left out"),
        ("f 1 1 2", "fewer than 3 different corners"),
        ("f 1 2", "fewer than 3 corners"),
        ("f", "fewer than 3 corners"),
    ],
)
def test_what_is_no_polygon_is_left_out_with_a_warning(load, statement, warning):
    with pytest.warns(cg.SoftcgWarning, match=warning):
        assert rows(load(f"{VERTICES}{statement}\nf 1 2 3 4\n")) == [[0, 1, 2, 3]]


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        (VERTICES, "cage.obj", "there are no polygons"),
        (VERTICES + "f 1 1 1", "cage.obj", "no face has 3 different corners"),
        (VERTICES + "f 1 2 6", "cage.obj", "line 6: the vertex index 6 is out of range"),
        (VERTICES + "v 0 nan 0\nf 1 2 3", "cage.obj", "line 6: the numbers must be finite"),
        ("solid", "cage.stl", "only from OBJ files"),
    ],
)
def test_a_bad_file_is_named(load, text, name, message):
    with pytest.raises(cg.FormatError, match=f"{name}.*{message}"):
        load(text, name)
