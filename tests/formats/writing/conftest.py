import numpy as np
import pytest

import softcg as cg


@pytest.fixture
def drum():
    """A closed, lopsided prism of 16 sides: smooth around, and creased at its rims. It has no normals."""

    def make(offset=(0, 0, 0), **arrays):
        angles = np.arange(16) * np.pi / 8
        ring = np.column_stack([np.cos(angles), np.zeros(16), -0.7 * np.sin(angles)])
        vertices = np.vstack([ring, ring + np.array([0.3, 1, 0]), [(0, 0, 0), (0.3, 1, 0)]])
        a = np.arange(16)
        b = (a + 1) % 16
        faces = [(a, b, b + 16), (a, b + 16, a + 16), (b, a, a * 0 + 32), (a + 16, b + 16, a * 0 + 33)]
        arrays.setdefault("uvs", vertices[:, :2] / 2 + 0.5)
        return cg.Mesh(vertices + offset, np.vstack([np.column_stack(each) for each in faces]), **arrays)

    return make


@pytest.fixture
def noise():
    return lambda *shape: np.random.default_rng(sum(shape)).integers(0, 256, shape, np.uint8)


@pytest.fixture
def round_trip(tmp_path):
    """Saves and loads a scene, checks that it looks the same, and returns what was loaded."""

    def check(scene, suffix, **options):
        loaded = cg.load(cg.save(scene, tmp_path / f"model{suffix}"))
        if suffix == ".stl":  # which is always read with z up, and the studio stands by that
            loaded.up = "y"
        before = cg.render(scene, size=96, **options)
        after = cg.render(loaded, before.camera, **options)
        assert before.color[..., 3].any()
        differing = np.count_nonzero(np.abs(before.color.astype(int) - after.color).max(axis=2) > 2)
        assert differing <= 2
        return loaded

    return check
