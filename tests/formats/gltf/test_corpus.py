"""Real files, beside trimesh's reading of them where that is right."""

import json

import numpy as np
import pytest
import trimesh

from softcg.errors import FormatError
from softcg.formats.loading import load

pytestmark = pytest.mark.filterwarnings("ignore:.*which softcg ignores:softcg.errors.SoftcgWarning")


def model(corpus, name):
    return next((corpus / "gltf").rglob(name))


def centres(triangles):
    """Each axis sorted, because the two readers list objects in different orders."""
    return np.sort(triangles.mean(axis=1), axis=0)


def test_every_model_loads_unless_it_is_compressed(corpus):
    paths = [*(corpus / "gltf").rglob("*.gltf"), *(corpus / "gltf").rglob("*.glb")]
    assert len(paths) > 50
    for path in paths:
        if "Draco" in path.parent.name or "Meshopt" in path.name:
            with pytest.raises(FormatError, match=r"requires the extension.*(draco|meshopt)"):
                load(path)
        else:
            assert np.ptp(load(path).bounds, axis=0).max() > 0, path


@pytest.mark.parametrize(
    "name",
    [
        "Box With Spaces.gltf",
        "BoxAnimated.glb",
        "BoxInterleaved.glb",
        "Fox.glb",
        "MetalRoughSpheresNoTextures.glb",
        "MorphPrimitivesTest.glb",
        "NegativeScaleTest.glb",
        "OrientationTest.glb",
        "RiggedFigure.glb",
        "SheenChair.gltf",
        "Unicode❤♻Test.gltf",
    ],
)
def test_triangles_agree_with_trimesh(corpus, name):
    path = model(corpus, name)
    theirs = trimesh.load_scene(path, process=False, skip_materials=True).triangles
    np.testing.assert_allclose(centres(load(path).triangles()), centres(theirs), atol=1e-5)


def test_texture_and_coordinates_agree_with_trimesh(corpus):
    path = model(corpus, "Fox.glb")
    (theirs,) = trimesh.load_scene(path, process=False).geometry.values()
    (node,) = (node for node in load(path) if node.mesh)
    np.testing.assert_allclose(node.mesh.uvs * (1, -1) + (0, 1), theirs.visual.uv, atol=1e-6)
    image = theirs.visual.material.baseColorTexture.convert("RGB")
    np.testing.assert_array_equal(node.material.texture.image[..., :3], image)


def test_triangle_modes_all_make_the_same_square_facing_forward(corpus):
    paths = sorted((corpus / "gltf" / "Mesh_PrimitiveMode").glob("*.gltf"))
    modes = {path: json.loads(path.read_bytes())["meshes"][0]["primitives"][0].get("mode", 4) for path in paths}
    assert set(modes.values()) == set(range(7))
    for path in (path for path, mode in modes.items() if mode >= 4):
        a, b, c = load(path).triangles().transpose(1, 0, 2)
        assert np.cross(b - a, c - a).tolist() == [[0, 0, 1]] * 2, path


def test_sparse_accessor_raises_three_vertices(corpus):
    (node,) = load(model(corpus, "SimpleSparseAccessor.gltf"))
    assert node.mesh.vertices[7:, 1].tolist() == [1, 2, 1, 3, 1, 4, 1]


def test_instances_fill_a_cube(corpus):
    nodes = [node for node in load(model(corpus, "SimpleInstancing.glb")) if node.mesh]
    assert len({tuple(node.transform[:3, 3]) for node in nodes}) == len(nodes) == 125


def test_turned_arrow_points_at_the_correct_mark(corpus):
    """In the image the arrow runs from (0, 0) along the diagonal, so the mark must land on that line."""
    scene = load(model(corpus, "TextureTransformTest.gltf"))
    x, y, _ = scene["Rotation - Correct"].transform[:3, 3]
    u, v = scene["Rotation"].material.texture.transform @ (0.5 + x, 0.5 - y, 1)
    assert u == pytest.approx(v, abs=1e-6)
