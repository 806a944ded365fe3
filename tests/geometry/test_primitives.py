import math
from collections import Counter
from functools import partial

import numpy as np
import pytest

import softcg as cg
from softcg.geometry.primitives import box, capsule, cone, cylinder, plane, sphere, torus

# How to make it, its volume, and the highest corner of its bounds.
SHAPES = {
    "box": (partial(box, (1, 2, 3)), 6, (0.5, 1, 1.5)),
    "cylinder": (partial(cylinder, 2, 3), math.pi * 12, (2, 1.5, 2)),
    "sphere": (partial(sphere, 2), math.pi * 32 / 3, (2, 2, 2)),
    "cone": (partial(cone, 2, 3), math.pi * 4, (2, 1.5, 2)),
    "frustum": (partial(cone, 2, 3, top_radius=1), math.pi * 7, (2, 1.5, 2)),
    "torus": (partial(torus, 3, 1), 6 * math.pi**2, (4, 1, 4)),
    "capsule": (partial(capsule, 1, 3), math.pi * (3 + 4 / 3), (1, 2.5, 1)),
}
ROUND = [name for name in SHAPES if name != "box"]


def is_closed(mesh):
    """Whether each edge is walked once each way, where only vertices with the same bits are one."""
    names = [vertex.tobytes() for vertex in mesh.vertices]
    edges = Counter((names[face[k - 1]], names[face[k]]) for face in mesh.faces for k in range(3))
    return all(p != q and count == 1 == edges[q, p] for (p, q), count in edges.items())


@pytest.mark.parametrize("name", SHAPES)
def test_a_shape_is_closed_and_has_its_size(name):
    make, volume, corner = SHAPES[name]
    mesh = make()
    a, b, c = mesh.vertices[mesh.faces].swapaxes(0, 1)
    assert np.sum(a * np.cross(b, c)) / 6 == pytest.approx(volume, rel=0.01)
    assert mesh.bounds.tolist() == [[-each for each in corner], list(corner)]
    assert is_closed(mesh)
    assert len(mesh.topology.used_vertices) == len(mesh.vertices)


@pytest.mark.parametrize("name", ROUND)
@pytest.mark.parametrize("segments", [3, 4, 7, 50])
@pytest.mark.parametrize("axis", ["x", "z", (1, -2, 3)])
def test_it_is_closed_at_any_fineness_and_angle(name, segments, axis):
    assert is_closed(SHAPES[name][0](segments=segments, axis=axis))


@pytest.mark.parametrize("make", [*(shape[0] for shape in SHAPES.values()), partial(plane, (2, 3), 4)])
@pytest.mark.parametrize("axis", "xyz")
def test_normals_face_outward_and_the_texture_is_not_mirrored(make, axis):
    mesh = make(axis=axis)
    a, b, c = mesh.vertices[mesh.faces].swapaxes(0, 1)
    facing = np.cross(b - a, c - a)
    facing /= np.linalg.norm(facing, axis=1, keepdims=True)
    assert np.einsum("fcx,fx->fc", mesh.normals[mesh.faces], facing).min() > 0.99
    np.testing.assert_allclose(np.linalg.norm(mesh.normals, axis=1), 1, atol=1e-6)
    p, q, r = mesh.uvs[mesh.faces].swapaxes(0, 1)
    assert (np.linalg.det(np.stack([q - p, r - p], axis=1)) < 0).all()  # because v runs down
    assert (mesh.uvs.min(), mesh.uvs.max()) == (0, 1)


def test_the_axis_is_where_a_cone_points_and_a_plane_faces():
    pointer = cone(0.1, 14, axis=(2, -3, 6))
    np.testing.assert_allclose(pointer.vertices[pointer.uvs[:, 1] == 0][0], (2, -3, 6), atol=1e-14)
    wall = plane((4, 2), axis="z")
    assert wall.bounds.tolist() == [[-2, -1, 0], [2, 1, 0]]
    assert wall.uvs[(wall.vertices == (-2, 1, 0)).all(axis=1)].tolist() == [[0, 0]]


@pytest.mark.parametrize(("axis", "front"), [("y", (0, 0, 1)), ("z", (0, -1, 0))])
def test_the_middle_of_the_texture_faces_the_viewer(axis, front):
    globe = sphere(1, axis=axis)
    assert globe.vertices[(globe.uvs == 0.5).all(axis=1)].tolist() == [list(front)]


def test_the_axis_of_a_box_does_not_change_its_size():
    assert box((2, 4, 6), axis="z").bounds[1].tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: box((1, -1, 1)), "size must be at least 0"),
        (lambda: box((1, 1)), "size must have shape"),
        (lambda: sphere(1, segments=2), "segments must be from 3"),
        (lambda: plane(0), "size must be above 0"),
        (lambda: torus(1, 1), "tube_radius must be less than radius"),
        (lambda: cone(axis="w"), "axis must be one of"),
        (lambda: capsule(axis=(0, 0, 0)), "axis must have a direction"),
    ],
)
def test_bad_sizes(make, message):
    with pytest.raises(cg.ArgumentError, match=message):
        make()


@pytest.mark.parametrize("name", ["radius", "segments"])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_number_too_long_for_a_float_is_refused_by_name(name, sign):
    with pytest.raises(cg.ArgumentError, match=f"{name} is out of range"):
        sphere(**{name: sign * 10**400})
