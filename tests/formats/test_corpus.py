"""Real files, with trimesh as the oracle wherever it is right."""

import warnings

import numpy as np
import pytest
import trimesh
from formats.samples import area

from softcg.formats.loading import load

# trimesh fans out concave polygons, and miscounts negative indices in a file of several objects.
TRIMESH_IS_WRONG = {
    "polygonfaces.obj",
    "issue-319-002.obj",
    "cornell_box.obj",
    "cornell_box_multimaterial.obj",
}


@pytest.mark.filterwarnings("ignore::softcg.errors.SoftcgWarning")
@pytest.mark.parametrize("suffix", [".obj", ".off", ".ply", ".stl"])
def test_area_and_bounds_agree_with_trimesh(corpus, suffix):
    paths = [path for path in corpus.rglob("*") if path.suffix.lower() == suffix]
    assert paths
    for path in paths:
        scene = load(path)
        if path.name not in TRIMESH_IS_WRONG:
            with warnings.catch_warnings(action="ignore"):
                oracle = trimesh.load_scene(path, process=False)
            # The slack is for polygons that are not flat, whose area depends on the diagonal.
            assert area(scene) == pytest.approx(oracle.area, rel=3e-3), path.name
            np.testing.assert_allclose(scene.bounds, oracle.bounds, rtol=1e-5, atol=1e-6, err_msg=path.name)


def test_cornell_box(corpus):
    scene = load(corpus / "mesh/obj-features/cornell_box.obj")
    assert scene["light"].mesh.bounds.tolist() == [[213, 548, 227], [343, 548, 332]]
    assert scene["red_wall"].material.color == (1, 0, 0, 1)


def test_capsule_with_tr_1_is_opaque(corpus):
    (node,) = load(corpus / "mesh/obj/capsule.obj")
    assert node.material.color == (1, 1, 1, 1)
    assert node.material.texture is not None
