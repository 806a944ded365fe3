import json

import numpy as np
import pytest

import softcg as cg
from softcg import modeling
from softcg.images.colors import linear_from_srgb, srgb_from_linear

CAMERA = cg.Camera.look_at((0, 0, 5), (0, 0, 0), near=1, far=9, size=(96, 80))
MIDDLE = (50, 42)


def sheet(z, flipped=False):
    corners = [(-3, -3, z), (3, -3, z), (0, 4, z)]
    return cg.Mesh(corners, [(0, 2, 1) if flipped else (0, 1, 2)], uvs=[(0, 1), (1, 1), (0.5, 0)])


def verdicts(scene, **options):
    return [(each.name, each.verdict) for each in cg.explain_pixel(scene, MIDDLE, CAMERA, **options).contenders]


def levels(linear):
    return srgb_from_linear(np.clip(linear, 0, 1)) * 255


@pytest.fixture(scope="module")
def still_life():
    scene = cg.Scene()
    texture = np.random.default_rng(1).random((16, 32, 3))
    scene.add(modeling.sphere(1, 16), cg.Material(texture=texture, emissive=(0.1, 0, 0)), name="ball")
    scene.add(modeling.box((6, 0.2, 4)), cg.Material("tan", specular=0.6, shininess=3), cg.translation(0, -1.1, 0))
    scene.add(cg.AmbientLight(intensity=0.1))
    scene.add(cg.DirectionalLight((1, -2, -1), intensity=0.5), name="sun")
    scene.add(cg.PointLight((1, 1, 3), "#ffcc88", 3))
    return scene


def test_each_loser_gets_its_reason():
    scene = cg.Scene()
    scene.add(sheet(-1), name="second")
    scene.add(sheet(-5), name="too far")
    scene.add(sheet(0), name="first")
    scene.add(sheet(0), name="twin")
    scene.add(sheet(2, flipped=True), cg.Material(double_sided=False), name="turned")
    scene.add(sheet(1), cg.Material((1, 1, 1, 0.2), alpha_mode="mask"), name="holed")
    scene.add(sheet(4.5), name="too near")
    scene.add(sheet(6), name="at the back of the head")
    scene.add(sheet(0.5), transform=cg.translation(9, 0, 0), name="aside")
    found = cg.explain_pixel(scene, MIDDLE, CAMERA)
    assert [(each.name, each.verdict, round(each.depth, 4)) for each in found.contenders] == [
        ("too near", "clipped", 0.5),
        ("turned", "culled", 3),
        ("holed", "cut out", 4),
        ("first", "won", 5),
        ("twin", "tied", 5),
        ("second", "behind", 6),
        ("too far", "clipped", 10),
    ]
    assert all(words in str(found) for words in ("nearer than near=1", "beyond far=9", "1 farther than the winner"))


def test_what_lies_under_glass_shows_through_it():
    scene = cg.Scene()
    scene.add(sheet(1), cg.Material((0, 0, 1, 0.5)), name="glass")
    scene.add(sheet(0), name="wall")
    scene.add(sheet(-1), name="beyond")
    assert verdicts(scene) == [("glass", "won"), ("wall", "shows through"), ("beyond", "behind")]


def test_the_painter_can_paint_over_the_nearest():
    scene = cg.Scene()
    scene.add(sheet(0), name="upright")
    scene.add(cg.Mesh([(-1, -1, 1), (1, -1, 1), (0, 30, -9)], [(0, 1, 2)]), name="long")
    assert verdicts(scene) == [("long", "won"), ("upright", "behind")]
    assert verdicts(scene, method="painter") == [("long", "painted over"), ("upright", "won")]


@pytest.mark.parametrize(
    "options",
    [
        {"shading": "phong", "shadows": True},
        {"shading": "gouraud", "exposure": 1.5},
        {"shading": "flat", "method": "painter"},
        {"shading": "unlit"},
        {"tone_mapping": "none", "ambient_occlusion": True, "ground": True},
        {"shading": "phong", "method": "raytrace"},
    ],
)
def test_the_winner_and_the_sum_of_its_light_are_those_of_the_render(still_life, options):
    camera = cg.Camera.look_at((0, 1.5, 5), (0, -0.3, 0), size=(96, 80))
    frame = cg.render(
        still_life, camera, outputs=("color", "instance", "triangle", "barycentric"), samples=1, **options
    )
    for y, x in np.random.default_rng(2).permutation(np.argwhere(frame.instance))[:8]:
        found = cg.explain_pixel(still_life, (x, y), camera, samples=1, **options)
        winner = found.winner
        assert (winner.instance, winner.triangle) == (frame.instance[y, x], frame.triangle[y, x])
        assert np.array_equal(winner.barycentric, frame.barycentric[y, x])
        assert np.array_equal(found.color, frame.color[y, x])
        assert levels(sum(term.color for term in winner.light_terms)) == pytest.approx(found.color[:3], abs=0.6)
        # Both shapes are closed, so a ray leaves each as often as it enters.
        assert len(found.contenders) in (2, 4)
        assert [each[:3] for each in found.contenders if each.verdict == "won"] == [winner[:3]]


def test_the_terms_follow_lambert_and_phong_even_past_white():
    scene = cg.Scene()
    scene.add(sheet(0), cg.Material((1, 0.5, 0), specular=1.0, shininess=2))
    scene.add(cg.DirectionalLight((0, -3, -4), intensity=5), name="sun")
    camera = cg.Camera.look_at((0, 0, 5), (0, 0, 0), ortho_height=2, size=9)
    diffuse, specular = cg.explain_pixel(scene, (4, 4), camera, shading="phong").winner.light_terms
    assert (diffuse[:2], specular.kind) == (("DirectionalLight 'sun'", "diffuse"), "specular")
    assert diffuse.color == pytest.approx(5 * 0.8 * linear_from_srgb((1, 0.5, 0)), abs=1e-4)
    assert specular.color == pytest.approx([5 * 0.8**2] * 3, rel=1e-3)


def test_the_texel_is_the_one_at_the_transformed_and_wrapped_coordinates():
    image = np.random.default_rng(3).integers(0, 256, (8, 16, 3), np.uint8)
    scene = cg.Scene()
    texture = cg.Texture(image, filter="nearest", transform=[(3, 0, 0.2), (0, 1, 0)])
    scene.add(modeling.plane(2, axis="z"), cg.Material(texture=texture))
    camera = cg.Camera.look_at((0, 0, 5), (0, 0, 0), ortho_height=2, size=32)
    texel = cg.explain_pixel(scene, (20, 9), camera).winner.texel
    assert texel.position == pytest.approx([(3 * 20.5 / 32 + 0.2) % 1 * 16, 9.5 / 32 * 8], abs=1e-4)
    assert texel.footprint == pytest.approx([3 * 16 / 32, 8 / 32])
    assert levels(texel.color[:3]) == pytest.approx(image[2, 1], abs=0.1)


def test_lines_own_shaders_and_the_background_are_explained_too():
    scene = cg.Scene()
    scene.add(sheet(0))
    scene.add(cg.Mesh([(-1, 0, 1), (1, 0, 1)], lines=[(0, 1)]), cg.Material("red", line_width=9), name="wire")
    assert "#ff0000, from a line or point of 'wire'" in str(cg.explain_pixel(scene, MIDDLE, CAMERA))
    own = cg.explain_pixel(scene, (48, 60), CAMERA, shading=lambda fragments: (0, 1, 0))
    assert (own.color.tolist(), own.winner.instance, own.winner.light_terms) == ([0, 255, 0, 255], 1, ())
    empty = cg.explain_pixel(scene, (0, 0), CAMERA, background="white")
    assert str(empty) == "Pixel (0, 0): #ffffff; nothing covers its centre"
    assert json.loads(json.dumps(empty.as_dict()))["winner"] is None


def test_through_a_lens_that_bends_lines_there_is_only_the_winner():
    camera = cg.Camera.from_opencv([(20, 0, 8), (0, 20, 8), (0, 0, 1)], np.eye(4), 16, distortion=(0.1, 0, 0, 0))
    found = cg.explain_pixel(sheet(3), (8, 8), camera, shading="phong")
    assert [(each.verdict, each.depth) for each in found.contenders] == [("won", pytest.approx(3))]
    with pytest.raises(cg.ArgumentError, match="distorted"):
        cg.explain_point(sheet(3), (0, 0, 3), camera)


@pytest.mark.parametrize(
    ("pixel", "options", "words"),
    [
        ((96, 0), {}, "x must be from 0 to 95"),
        ((1.5, 0), {}, "whole"),
        (3, {}, "x, y"),
        ((0, 0), {"outputs": ["uv", "depth"]}, "one name"),
    ],
)
def test_bad_arguments_are_named(pixel, options, words):
    with pytest.raises(cg.Error, match=words):
        cg.explain_pixel(sheet(0), pixel, CAMERA, **options)


def test_every_layer_of_a_shadow_map_outlives_the_render_that_is_explained():
    from softcg.explain.capture import capturing

    scene = cg.Scene()
    scene.add(modeling.box())
    scene.add(cg.DirectionalLight((0, -1, 0), softness=5))  # it sees the box's sides edge-on
    with capturing(scene, None, 32, {"shadows": True}) as capture:
        maps = capture.shading.lighting.shadow_maps
        held = {layer.ctypes.data for layers in capture.held for layer in layers if layer is not None}
        spans = [name for name in maps.dtype.names if maps.dtype[name].names]
        assert maps["walls"]["address"].any()
        assert {address for name in spans for address in maps[name]["address"].tolist()} - {0} == held
