import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import softcg as cg

VERTICES = [(0, 0, 0), (2, 0, 0), (0, 3, 0), (9, 9, 9)]
FACES = [(0, 1, 2)]


def everything():
    return {
        "vertices": np.array(VERTICES, float),
        "faces": np.array(FACES, np.int32),
        "normals": np.ones((4, 3), np.float32),
        "uvs": np.ones((4, 2), np.float32),
        "colors": np.ones((4, 4), np.float32),
        "lines": np.array([(1, 3)], np.int32),
        "points": np.array([3], np.int32),
        "material_ids": np.array([1, 0, 2], np.int32),
    }


@pytest.mark.parametrize("name", everything())
def test_arrays_are_copied_and_come_back_read_only(name):
    given = everything()
    mesh = cg.Mesh(**given)
    given[name][...] = 0
    for each in (mesh, pickle.loads(pickle.dumps(mesh))):
        assert_array_equal(getattr(each, name), everything()[name], strict=True)
        assert not getattr(each, name).flags.writeable
    with pytest.raises(cg.ReadOnlyError, match="with_vertices"):
        setattr(mesh, name, given[name])


def test_attributes_are_copied_and_come_back_read_only():
    heat = np.ones(4, np.float32)
    mesh = cg.Mesh(VERTICES, FACES, attributes={"heat": heat})
    heat[:] = 0
    assert_array_equal(mesh.attributes["heat"], 1)
    assert not mesh.attributes["heat"].flags.writeable
    with pytest.raises(TypeError):
        mesh.attributes["cold"] = heat


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, ">u4", np.int64, np.uint64])
def test_any_integers_and_any_layout_will_do(dtype):
    mesh = cg.Mesh(np.asfortranarray(VERTICES, ">f4"), np.array([(2, 1, 0)], dtype)[:, ::-1])
    assert_array_equal(mesh.vertices, np.array(VERTICES, np.float64), strict=True)
    assert_array_equal(mesh.faces, np.array(FACES, np.int32), strict=True)
    assert mesh.vertices.flags.c_contiguous


def test_vertices_alone_are_a_cloud_but_no_faces_is_nothing():
    assert cg.Mesh(VERTICES).points.tolist() == [0, 1, 2, 3]
    assert len(cg.Mesh(VERTICES, []).points) == 0


def test_colours_are_fractions_with_alpha():
    mesh = cg.Mesh(VERTICES, FACES, face_colors=np.array([(255, 51, 0)], np.uint8))
    assert_allclose(mesh.face_colors, [(1, 0.2, 0, 1)])


def test_bounds_hold_only_what_is_drawn():
    vertices = [*VERTICES, (np.nan, 0, 0), (-5, -5, -5)]
    assert_array_equal(cg.Mesh(vertices, [*FACES, (0, 4, 5)]).bounds, [(0, 0, 0), (2, 3, 0)])
    assert_array_equal(cg.Mesh(vertices, FACES, points=[3]).bounds, [(0, 0, 0), (9, 9, 9)])
    with pytest.raises(cg.ArgumentError, match="empty"):
        _ = cg.Mesh(vertices, []).bounds


def test_with_vertices_keeps_all_but_the_shape():
    mesh = cg.Mesh(**everything(), attributes={"heat": range(4)}, crease_angle=10)
    before = mesh.bounds
    moved = mesh.with_vertices(mesh.vertices + 1)
    assert_array_equal(moved.bounds, before + 1)
    assert_array_equal(mesh.vertices, VERTICES)
    assert (moved.normals, moved.crease_angle, list(moved.attributes)) == (None, 10, ["heat"])
    for name in ("faces", "lines", "points", "material_ids", "uvs", "colors"):
        assert getattr(moved, name) is getattr(mesh, name)
    with pytest.raises(cg.ArgumentError, match=r"\(4, 3\)"):
        mesh.with_vertices(VERTICES[:3])


@pytest.mark.parametrize("index", [4, -1, 2**32])
def test_an_index_out_of_range_is_named_with_its_place(index):
    with pytest.raises(cg.ArgumentError, match=rf"faces\[1\] holds the index {index}.* 0 to 3"):
        cg.Mesh(VERTICES, [*FACES, (0, 1, index)])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("vertices", np.zeros((4, 2))),
        ("vertices", [(0, 0, 0), (1, 1)]),
        ("vertices", "cube"),
        ("faces", [(0, 1, 2, 3)]),
        ("faces", [(0.0, 1.0, 2.0)]),
        ("lines", [(0, 4)]),
        ("points", [4]),
        ("normals", np.zeros((3, 3))),
        ("uvs", np.zeros((4, 3))),
        ("colors", np.full((4, 3), 255)),
        ("colors", np.full((4, 3), np.nan)),
        ("face_colors", np.zeros((4, 3))),
        ("material_ids", [0, 0]),
        ("material_ids", [-1]),
        ("attributes", [1, 2, 3, 4]),
        ("attributes", {"heat": [1, 2]}),
        ("attributes", {"heat": np.zeros((4, 0))}),
        ("crease_angle", 200),
    ],
)
def test_a_bad_argument_is_named(name, value):
    with pytest.raises(cg.Error, match=name) as caught:
        cg.Mesh(**{"vertices": VERTICES, "faces": FACES, name: value})
    assert isinstance(caught.value, ValueError | TypeError)


def test_vertex_and_face_colours_exclude_each_other():
    with pytest.raises(cg.ArgumentError, match="not both"):
        cg.Mesh(VERTICES, FACES, colors=np.ones((4, 3)), face_colors=np.ones((1, 3)))
