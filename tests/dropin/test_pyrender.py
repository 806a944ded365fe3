"""softcg.pyrender against pyrender on llvmpipe, and against arithmetic where pyrender cannot draw."""

import copy
import importlib.util
import pickle
import webbrowser
from urllib.request import urlopen

import numpy as np
import pyrender_scripts
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal
from pyrender_scripts import SCRIPTS, draw, lumpy, pose, run, stage, table

import softcg.pyrender as p
from softcg.geometry.normals import vertex_normals
from softcg.pyrender.viewer import converted

FILES = "Fox/glTF-Binary/Fox.glb", "WaterBottle/glTF/WaterBottle.gltf"
Flags = p.RenderFlags


@pytest.fixture(scope="module")
def expected(peer_results, corpus):
    if not importlib.util.find_spec("pyrender"):
        pytest.skip("pyrender is absent: pip install --no-deps pyrender")
    return peer_results(pyrender_scripts, *(corpus / "gltf" / each for each in FILES))


@pytest.mark.parametrize("name", [*SCRIPTS, *FILES])
def test_the_pictures_are_pyrenders(name, expected, corpus):
    name = name if name in SCRIPTS else str(corpus / "gltf" / name)
    (color, depth), (their_color, their_depth) = run(p, name), expected[name]
    if their_color is not None:
        assert (color.shape, color.dtype) == (their_color.shape, their_color.dtype)
        assert np.abs(color.astype(int) - their_color).mean() < 1
    # Its depth is that of one of its samples, and ours that of the pixel's centre.
    assert depth.dtype == their_depth.dtype
    assert ((depth > 0) == (their_depth > 0)).mean() > 0.97
    assert np.median(np.abs(depth - their_depth)[their_depth > 0] / their_depth[their_depth > 0]) < 0.01


def test_the_centre_of_a_pixel_is_at_a_half():
    scene = p.Scene([p.Node(camera=p.IntrinsicsCamera(100, 120, 30.5, 20.5))])
    corners = np.array([(-9.0, -9, -2 - 4.5), (9, -9, -2 + 4.5), (0, 9, -2)]) * 0.4 - (0, 0, 2.2)
    scene.add(p.Mesh([p.Primitive(corners)]))
    depth = p.OffscreenRenderer(64, 48).render(scene, Flags.DEPTH_ONLY)
    assert_allclose(depth[20], 3 / (1 + 0.5 * (np.arange(64) - 30) / 100), rtol=1e-5)


def test_vertex_normals_are_trimeshs():
    mesh = lumpy()
    assert_allclose(vertex_normals(mesh.vertices, mesh.faces), mesh.vertex_normals, atol=1e-3)
    assert not vertex_normals(np.zeros((4, 3)), np.array([(0, 1, 2)])).any()
    assert vertex_normals(np.zeros((0, 3)), np.zeros((0, 3), int)).shape == (0, 3)


def test_a_point_light_casts_a_shadow():
    scene = table(p, light=False)
    scene.add(p.PointLight(intensity=20.0), pose=pose((0, 2.5, -0.5)))
    lit, shadowed = (draw(p, scene, flags)[0].astype(int) for flags in (Flags.NONE, Flags.SHADOWS_POINT))
    assert (shadowed <= lit + 1).all()
    assert 0.01 < (shadowed < lit - 30).mean() < 0.15


@pytest.mark.parametrize("flag", [Flags.VERTEX_NORMALS, Flags.FACE_NORMALS])
def test_normals_are_blue_lines(flag):
    counts = [(draw(p, table(p), each)[0] @ (-1, -1, 1) > 100).sum() for each in (Flags.NONE, flag)]
    assert counts[0] == 0 < counts[1]


def test_all_solid_overrules_a_wireframe():
    scenes = [stage(p), stage(p)]
    for scene, wireframe in zip(scenes, (False, True), strict=True):
        scene.add(p.Mesh.from_trimesh(lumpy(), wireframe=wireframe))
    assert (draw(p, scenes[1])[0] != draw(p, scenes[0])[0]).any()
    assert_array_equal(draw(p, scenes[1], Flags.ALL_SOLID | Flags.OFFSCREEN)[0], draw(p, scenes[0])[0])


def test_meshes_of_one_topology_keep_their_own_vertices():
    def picture(mesh):
        (scene := stage(p)).add(mesh)
        return draw(p, scene)[0]

    ball, small = lumpy(), lumpy().apply_scale(0.5)
    first = picture(mesh := p.Mesh.from_trimesh(ball))
    mesh.primitives[0].positions *= 0.5
    assert np.abs(picture(mesh).astype(int) - picture(p.Mesh.from_trimesh(small))).max() <= 1
    assert (picture(mesh) != first).any()
    assert_array_equal(picture(p.Mesh.from_trimesh(ball)), first)


@pytest.mark.parametrize("lacking", [0.0, np.nan])
@pytest.mark.parametrize(("mode", "flags"), [(p.GLTF.POINTS, 0), (p.GLTF.TRIANGLES, p.RenderFlags.ALL_WIREFRAME)])
def test_a_normal_with_no_direction_spoils_no_other_point_or_wire(mode, flags, lacking):
    def picture(normals):
        ball = p.Primitive(mesh.vertices, normals, indices=mesh.faces, mode=mode)
        (scene := stage(p)).add(p.Mesh([ball]))
        return p.OffscreenRenderer(96, 96).render(scene, flags)

    mesh = lumpy()
    normals = np.array(mesh.vertex_normals)
    whole, depth = picture(normals)
    normals[0] = lacking
    assert (picture(normals)[0] != whole).any(axis=2).sum() < 0.1 * (depth > 0).sum()


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda scene: pickle.loads(pickle.dumps(scene))])
def test_a_drawn_scene_can_be_copied(duplicate):
    scene = stage(p)
    scene.add(pyrender_scripts.sheet(p, p.MetallicRoughnessMaterial(baseColorTexture=pyrender_scripts.pattern(0))))
    first, scene = draw(p, scene)[0], duplicate(scene)
    assert_array_equal(draw(p, scene)[0], first)


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: draw(p, p.Scene()), "camera"),
        (lambda: p.Scene().add(trimesh.creation.box()), "not Trimesh"),
        (lambda: p.Scene().add(p.PointLight(), pose=np.eye(3)), "matrix"),
        (lambda: p.Mesh.from_trimesh(np.zeros(3).tobytes()), "needs a Trimesh"),
        (lambda: p.Primitive(np.zeros((3, 3)), np.zeros((2, 3))), "normals must have a row for each"),
        (lambda: p.MetallicRoughnessMaterial(metallicFactor=2), "metallicFactor"),
        (lambda: p.Sampler(wrapS="clamp"), "wrapS"),
        (lambda: p.PointLight((1, np.nan, 1)), "color must be finite"),
        (lambda: p.OffscreenRenderer(0, 10), "viewport_width"),
    ],
)
def test_mistakes_are_named(mistake, words):
    with pytest.raises((ValueError, TypeError), match=words):
        mistake()


def test_the_viewer_serves_the_scene(monkeypatch):
    monkeypatch.setattr(webbrowser, "open", (opened := []).append)
    viewer = p.Viewer(scene := table(p), use_raymond_lighting=True, run_in_thread=True)
    with urlopen(opened[0]) as page:
        assert viewer.is_active
        assert b"softcg" in page.read()
    viewer.close_external()
    assert not viewer.is_active
    assert_allclose(converted(scene).bounds, scene.bounds, atol=1e-6)
