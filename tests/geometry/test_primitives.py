import math
from collections import Counter

import numpy as np
import pytest

import softcg as cg
from softcg.geometry.primitives import box, cylinder, sphere

SHAPES = [
    (box((1, 2, 3)), 6, (0.5, 1, 1.5)),
    (cylinder(2, 3), math.pi * 12, (2, 2, 1.5)),
    (sphere(2), math.pi * 32 / 3, (2, 2, 2)),
]


@pytest.mark.parametrize(("mesh", "volume", "corner"), SHAPES)
def test_a_shape_is_closed_and_has_its_size(mesh, volume, corner):
    a, b, c = mesh.vertices[mesh.faces].swapaxes(0, 1)
    assert np.sum(a * np.cross(b, c)) / 6 == pytest.approx(volume, rel=0.005)
    assert mesh.bounds.tolist() == [[-each for each in corner], list(corner)]
    edges = Counter((tuple(p), tuple(q)) for pair in [(a, b), (b, c), (c, a)] for p, q in zip(*pair, strict=True))
    assert all(count == 1 == edges[q, p] for (p, q), count in edges.items())


@pytest.mark.parametrize("mesh", [shape[0] for shape in SHAPES])
def test_normals_face_outward_and_the_texture_is_not_mirrored(mesh):
    a, b, c = mesh.vertices[mesh.faces].swapaxes(0, 1)
    facing = np.cross(b - a, c - a)
    facing /= np.linalg.norm(facing, axis=1, keepdims=True)
    assert np.einsum("fcx,fx->fc", mesh.normals[mesh.faces], facing).min() > 0.99
    p, q, r = mesh.uvs[mesh.faces].swapaxes(0, 1)
    assert (np.linalg.det(np.stack([q - p, r - p], axis=1)) < 0).all()  # because v runs down
    assert (mesh.uvs.min(), mesh.uvs.max()) == (0, 1)


def test_bad_sizes():
    with pytest.raises(cg.ArgumentError, match="size must be at least 0"):
        box((1, -1, 1))
    with pytest.raises(cg.ArgumentError, match="segments must be from 3"):
        sphere(1, segments=2)
