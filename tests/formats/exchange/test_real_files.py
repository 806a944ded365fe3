"""The corpus and Assimp's test models, with lib3mf and Assimp as oracles for our own readers."""

from pathlib import Path

import assimp_py
import numpy as np
import pytest
from formats.exchange.probes import WHITE, color_at
from formats.samples import area

import softcg as cg

pytestmark = pytest.mark.filterwarnings("ignore::softcg.errors.SoftcgWarning")


@pytest.fixture
def test_models():
    folder = Path("/usr/share/assimp/models")
    if not folder.is_dir():
        pytest.skip("Debian's assimp-testmodels is not installed")
    return folder


def assert_agrees_with_assimp(path):
    scene = cg.load(path)
    oracle = cg.Scene()
    flags = assimp_py.Process_Triangulate | assimp_py.Process_PreTransformVertices
    for mesh in assimp_py.import_file(str(path), flags).meshes:
        # Assimp turns every file to Y-up.
        turn = cg.rotation_x(90 if scene.up == "z" else 0)
        oracle.add(cg.Mesh(np.reshape(mesh.vertices, (-1, 3)), np.reshape(mesh.indices, (-1, 3))), transform=turn)
    assert area(scene) == pytest.approx(area(oracle), rel=1e-3), path.name
    np.testing.assert_allclose(scene.bounds, oracle.bounds, atol=1e-4 * np.ptp(oracle.bounds), err_msg=path.name)


def test_the_corpus_dae_files_agree_with_assimp_and_are_opaque(corpus):
    paths = list(corpus.rglob("*.dae"))
    assert paths
    for path in paths:
        if b"<lines" not in path.read_bytes():  # which assimp-py refuses
            assert_agrees_with_assimp(path)
        assert {material.alpha_mode for node in cg.load(path) for material in node.materials} <= {"opaque", None}


@pytest.mark.parametrize(
    "name",
    [
        "Collada/COLLADA.dae",
        "Collada/cube_tristrips.dae",
        "Collada/duck.dae",
        "Collada/teapot_instancenodes.DAE",
        "Collada/teapots.DAE",
        "3DS/test1.3ds",
        "FBX/cubes_with_mirroring_and_pivot.fbx",
    ],
)
def test_hierarchies_agree_with_assimp(test_models, name):
    assert_agrees_with_assimp(test_models / name)


def test_3mf_files_agree_with_lib3mf(corpus):
    lib3mf = pytest.importorskip("lib3mf")
    paths = list(corpus.rglob("*.3mf"))
    assert paths
    for path in paths:
        model = lib3mf.get_wrapper().CreateModel()
        model.QueryReader("3mf").ReadFromFile(str(path))
        box = model.GetOutbox()
        millimetres = [list(box.MinCoordinate), list(box.MaxCoordinate)]
        np.testing.assert_allclose(cg.load(path).bounds * 1000, millimetres, atol=1e-3, err_msg=path.name)


def test_colours(corpus):
    assert color_at(cg.load(corpus / "mesh/3mf/rhombicuboctahedron_color.3mf"), 0.5, 0.5) == [0, 0, 160]
    assert color_at(cg.load(corpus / "mesh/dae/blue_cube.dae"), 0.4, 0.5) == [0, 64, 166]
    red, green, blue = color_at(cg.load(corpus / "urdf/anymal_c/meshes/bottom_shell.dae"), 0.5, 0.5)
    assert red > 2 * max(green, blue)


def test_the_logo_is_on_a_white_ball(corpus):
    scene = cg.load(corpus / "mesh/3mf/sphere_logo.3mf")
    camera = cg.Camera.look_at(scene.bounds.mean(axis=0) + np.array([-0.1, -0.1, 0.1]), scene.bounds.mean(axis=0))
    pixels = cg.render(scene, camera, size=200, shading="unlit", samples=1).color.reshape(-1, 4)
    ball = pixels[pixels[:, 3] == 255, :3].astype(int)
    assert (ball == WHITE).all(axis=1).mean() > 0.6
    assert (ball[:, 2] - ball[:, 0] > 60).mean() > 0.03


def test_a_step_part_in_inches(corpus):
    scene = cg.load(corpus / "cad/step/featuretype.STEP")
    np.testing.assert_allclose(scene.bounds / 0.0254, [[-2.5, -1.25, 0], [2.5, 1.25, 1.375]], atol=1e-5)
    assert color_at(scene, 0.5, 0.02) == [202, 209, 238]


@pytest.mark.parametrize("name", ["duck.zae", "duck_nomanifest.zae"])
def test_a_zipped_duck_is_the_duck_with_its_texture(test_models, name):
    zipped, plain = (cg.load(test_models / "Collada" / each) for each in (name, "duck.dae"))
    np.testing.assert_allclose(zipped.bounds, plain.bounds)
    red, green, blue = color_at(zipped, 0.5, 0.3)
    assert min(red, green) > 150 > 50 > blue


def test_a_real_dae_skin_bends_in_its_clips(test_models):
    scene = cg.load(test_models / "Collada/library_animation_clips.dae")
    assert [(clip.name, round(clip.duration * 24)) for clip in scene.clips] == [("bend", 14), ("turn", 20)]
    np.testing.assert_allclose(scene.at(0, "turn").bounds, scene.bounds, atol=1e-4)
    assert scene.at(1, "bend").bounds[1, 2] < scene.bounds[1, 2] / 2


def test_transparency_that_counts_backwards(test_models):
    scene = cg.load(test_models / "Collada/teapots.DAE")
    alphas = {material.color[3] for node in scene for material in node.materials if material.color}
    assert alphas == {0.8, 1}
