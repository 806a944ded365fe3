"""Where it traces no further, the ray tracer must give the z-buffer's picture."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from shapes import (
    DATA_OUTPUTS,
    SHADINGS,
    corner_camera,
    cube,
    front_camera,
    levels_apart,
    noise,
    scene_of,
    soup,
    sphere,
    square,
    still_life,
)

import softcg as cg

NOT_MODELS = {"", ".bin", ".gif", ".hdr", ".jpeg", ".jpg", ".json", ".md", ".mtl", ".png", ".txt"}
CAMERAS = {
    "perspective": corner_camera(),
    "orthographic": corner_camera(ortho_height=4),
    "clipped": corner_camera(near=5.6, far=7),
    "skewed": cg.Camera.from_opencv([[90, 9, 40], [0, 70, 41], [0, 0, 1]], corner_camera().opencv_from_world, (97, 71)),
}


def both(scene, camera=None, **options):
    return [cg.render(scene, camera, method=method, **{"samples": 4, **options}) for method in ("zbuffer", "raytrace")]


def solids():
    scene = still_life()
    scene.remove(scene["marks"])
    return scene


@pytest.mark.parametrize("camera", CAMERAS.values(), ids=CAMERAS)
def test_every_output_agrees(camera):
    drawn, traced = both(solids(), camera, outputs=DATA_OUTPUTS)
    same = (drawn.instance == traced.instance) & (drawn.triangle == traced.triangle)
    assert same[drawn.instance > 0].mean() > 0.99
    for name in ("depth", "position", "normal", "barycentric", "uv"):
        assert_allclose(
            traced[name][same], drawn[name][same], atol=1e-5 if name in ("depth", "position") else 5e-3, err_msg=name
        )
    assert np.abs(traced.albedo - drawn.albedo)[same].mean() < 2e-3


@pytest.mark.parametrize("shading", ["pbr", *SHADINGS])
@pytest.mark.parametrize(
    "options",
    [{}, {"cull": "front", "background": noise(96, 72)}, {"wireframe": "over", "samples": 1}],
    ids=["plain", "culled", "wires"],
)
def test_colours_agree(shading, options):
    drawn, traced = both(solids(), corner_camera(), shading=shading, **options)
    assert np.mean(levels_apart(drawn.color, traced.color) <= 8) > 0.96


def test_a_lone_mirror_ball_shows_the_environment_without_noise():
    drawn, traced = both(scene_of(sphere(40), cg.Material(metallic=1, roughness=0.25)), size=96, samples=1)
    assert np.percentile(levels_apart(drawn.color, traced.color), 97) <= 3


def test_masks_and_blending_agree():
    holes = np.dstack([noise(6, 6), np.indices((6, 6)).sum(axis=0) % 2 * 255]).astype(np.uint8)
    scene = scene_of(square(), cg.Material(texture=cg.Texture(holes, filter="nearest"), alpha_mode="mask"))
    scene.add(soup(3, 30), cg.Material((1, 1, 1, 0.4)))
    scene.add(square(0.5), cg.Material((1, 0, 0, 0), alpha_mode="blend"), cg.translation(0, 0, 2))
    drawn, traced = both(
        scene, front_camera(), shading="unlit", outputs=("color", "instance"), background="gray", samples=1
    )
    assert np.mean(drawn.instance == traced.instance) > 0.995
    assert np.mean(levels_apart(drawn.color, traced.color) <= 3) > 0.98


def test_a_decal_shows_on_the_face_that_it_lies_in():
    face = square()
    scene = scene_of(face, cg.Material("blue"))
    scene.add(face, cg.Material((1, 0, 0, 0.5)))
    drawn, traced = both(scene, front_camera(), shading="unlit")
    assert traced.color[20, 30].tolist() == drawn.color[20, 30].tolist() == [188, 0, 188, 255]


@pytest.mark.parametrize("camera", ["perspective", "orthographic"])
def test_lines_and_points_have_their_width_and_are_hidden_by_surfaces(camera):
    scene = still_life()
    scene["marks"].material = cg.Material(line_width=4, point_size=5)
    scene.add(cg.Mesh([(-3, 0, 0), (3, 0, 0)], lines=[(0, 1)]), cg.Material(line_width=3), name="skewer")
    drawn, traced = both(scene, CAMERAS[camera], outputs=("instance", "triangle", "depth", "color"))
    for name in ("marks", "skewer"):
        ours, theirs = (frame.instance == scene[name].id for frame in (traced, drawn))
        assert (ours & theirs).sum() > 0.85 * (ours | theirs).sum()
        assert (traced.triangle[ours] == -1).all()
        assert_allclose(traced.depth[ours & theirs], drawn.depth[ours & theirs], rtol=0.01)


def test_a_users_attribute_is_interpolated():
    ball = sphere()
    mesh = cg.Mesh(ball.vertices, ball.faces, attributes={"height": ball.vertices[:, 1]})
    frame = cg.render(mesh, size=40, method="raytrace", outputs=("height", "position"))
    assert_allclose(frame["height"], np.nan_to_num(frame.position[..., 1]), atol=1e-5)


@pytest.mark.parametrize(("scale", "offset"), [(1, 5e6), (1e-4, 0), (1e6, 0)])
def test_neither_place_nor_scale_changes_the_picture(scale, offset):
    def traced(pose):
        scene = scene_of(cube(), cg.Material(metallic=1, roughness=0), pose)
        scene.add(sphere(), transform=pose @ cg.translation(2.1, 0, 0))
        return cg.render(scene, size=64, method="raytrace", samples=4, ground=True).color

    assert levels_apart(traced(cg.translation(offset, 0, 0) @ cg.scaling(scale)), traced(np.eye(4))).mean() < 0.2


@pytest.mark.parametrize("folder", ["gltf", "mesh", "cad", "urdf"])
def test_on_the_corpus_both_see_the_same_triangles_at_the_same_depth(corpus, folder):
    compared = 0
    for path in sorted((corpus / folder).rglob("*")):
        if path.suffix.lower() in NOT_MODELS or "meshes" in path.parts:
            continue
        with warnings.catch_warnings(action="ignore"):
            drawn, traced = both(cg.load(path), size=200, outputs=("instance", "triangle", "depth"))
        covered = (drawn.triangle >= 0) | (traced.triangle >= 0)
        if not covered.any() or (covered != (drawn.instance > 0)).sum() > 20:  # it has lines or points
            continue
        same = (drawn.instance == traced.instance) & (drawn.triangle == traced.triangle)
        coincident = np.isclose(drawn.depth, traced.depth, rtol=1e-5, atol=0)
        assert (same | coincident)[covered].mean() > 0.99, path
        assert_allclose(traced.depth[same & covered], drawn.depth[same & covered], rtol=1e-4, err_msg=str(path))
        compared += 1
    assert compared >= 3
