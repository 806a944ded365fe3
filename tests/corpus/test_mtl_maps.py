"""The corpus has no OBJ with a normal, height or opacity map, so these are written here, beside real geometry."""

import numpy as np
import pytest
from corpus.views import Front, likeness
from PIL import Image

import softcg as cg

SIDE = 32
Y, X = (np.indices((SIDE, SIDE)) + 0.5) / SIDE * 2 - 1
Y = -Y  # up, where rows run down
CORNERS = [(-1, -1), (1, -1), (1, 1), (-1, 1)]


def square(folder, statements, images, turns=0):
    """A square from -1 to 1, whose images stand upright unless it is turned."""
    for name, values in images.items():
        Image.fromarray(np.rint(np.asarray(values) * 255).astype(np.uint8)).save(folder / name)
    (folder / "a.mtl").write_text(f"newmtl m\nKd 0.6 0.6 0.6\n{statements}\n")
    vertices = "".join(f"v {x} {y} 0\n" for x, y in CORNERS[turns:] + CORNERS[:turns])
    uvs = "vt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\n"
    (folder / "a.obj").write_text(f"mtllib a.mtl\n{vertices}{uvs}usemtl m\nf 1/1 2/2 3/3 4/4\n")
    return cg.load(folder / "a.obj")


def dome_normals(x, y):
    normals = np.stack([x * 0.4, y * 0.4, np.ones_like(x)], axis=-1)
    return normals / np.linalg.norm(normals, axis=-1, keepdims=True)


@pytest.mark.parametrize("turns", [0, 1])
@pytest.mark.parametrize("statement", ["norm n.png", "map_Bump n.png", "bump -bm 4 h.png"])
def test_a_mapped_dome_is_lit_like_a_real_one(tmp_path, statement, turns):
    images = {"n.png": dome_normals(X, Y) / 2 + 0.5, "h.png": 1 - (X * X + Y * Y) / 2}
    x, y = np.transpose(CORNERS).astype(float)
    real = cg.Scene()
    real.add(cg.Mesh(np.column_stack([x, y, 0 * x]), [(0, 1, 2), (0, 2, 3)], dome_normals(x, y)))
    views = []
    for scene in (square(tmp_path, statement, images, turns), real):
        scene.environment = None
        scene.add(cg.DirectionalLight(direction=(2, -1, -1.5)))
        views.append(Front(scene, SIDE // 2).tile(0, 0, 1.7))
    assert np.ptp(views[0]) > 30
    assert likeness(*views) > 0.95


@pytest.mark.parametrize("statements", ["map_d grey.png", "map_Kd red.png\nmap_d grey.png", "map_d alpha.png"])
def test_an_opacity_map_is_the_pictures_alpha(tmp_path, statements):
    opacity = np.where(Y > 0, np.where(X < 0, 1, 0.4), 0)
    images = {"grey.png": opacity, "red.png": [[(1, 0, 0)]], "alpha.png": np.stack([0 * X] * 3 + [opacity], axis=-1)}
    view = Front(square(tmp_path, statements, images), SIDE // 2, samples=1)
    assert np.abs(view.alpha[2:-2, 2:-2] - opacity * 255).max() <= 1
    assert view.at(-0.5, 0.5)[0] > 100
    assert (view.at(-0.5, 0.5)[1] < 50) == ("red" in statements)
