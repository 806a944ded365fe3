"""Real files, beside trimesh's reading of them where that is right."""

import json

import numpy as np
import pytest
import trimesh

from softcg.formats.loading import load
from softcg.geometry.portable import transform_points

pytestmark = pytest.mark.filterwarnings("ignore:.*which softcg ignores:softcg.errors.SoftcgWarning")


def model(corpus, name):
    return next((corpus / "gltf").rglob(name))


def centres(triangles):
    """Each axis sorted, because the two readers list objects in different orders."""
    return np.sort(triangles.mean(axis=1), axis=0)


def test_every_model_loads_and_plays(corpus):
    paths = [*(corpus / "gltf").rglob("*.gltf"), *(corpus / "gltf").rglob("*.glb")]
    assert len(paths) > 50
    for path in paths:
        scene = load(path)
        assert np.ptp(scene.bounds, axis=0).max() > 0, path
        for clip in scene.clips:
            assert not np.allclose(scene.points(0, clip), scene.points(0.37 * clip.duration, clip)), (path, clip)


@pytest.mark.parametrize(
    ("packed", "plain"),
    [
        ("Box/glTF-Draco/Box.gltf", "Box.glb"),
        ("BoxMeshopt/BoxMeshopt.glb", "Box.glb"),
        ("BoxMeshopt/BoxMeshopt.gltf", "Box.glb"),
        ("RiggedFigure/glTF-Draco/RiggedFigure.gltf", "RiggedFigure.glb"),
        ("MorphPrimitivesTest/glTF-Draco/MorphPrimitivesTest.gltf", "MorphPrimitivesTest.glb"),
        ("AnimatedMorphCube/glTF-Quantized/AnimatedMorphCube.gltf", "AnimatedMorphCube.glb"),
    ],
)
def test_compressed_model_moves_like_its_original(corpus, packed, plain):
    ours, original = (load(path).triangles(time=0.7) for path in (corpus / "gltf" / packed, model(corpus, plain)))
    np.testing.assert_allclose(centres(ours), centres(original), atol=1 / 255)  # the weights have eight bits


def test_simple_skin_bends_by_a_quarter_turn_about_its_middle(corpus):
    points = load(model(corpus, "SimpleSkin.gltf")).points(time=1)
    np.testing.assert_allclose(points[[0, 1, 8, 9], :2], [(-0.5, 0), (0.5, 0), (-1, 0.5), (-1, 1.5)], atol=1e-6)


def test_fox_has_three_clips_and_the_chair_two_variants(corpus):
    assert [clip.name for clip in load(model(corpus, "Fox.glb")).clips] == ["Survey", "Walk", "Run"]
    chair = load(model(corpus, "SheenChair.gltf"), variant="Peacock Velvet")
    assert chair.variants == ("Mango Velvet", "Peacock Velvet")
    assert "Peacock" in chair["SheenChair_fabric"].material.name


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
    stored = [transform_points(n.world_from_model, n.mesh.vertices[n.mesh.faces]) for n in load(path) if n.mesh]
    np.testing.assert_allclose(centres(np.concatenate(stored)), centres(theirs), atol=1e-5)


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
