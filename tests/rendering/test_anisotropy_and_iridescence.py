"""Brushed and filmed surfaces in pictures. `test_bsdf.py` has their lobes, and `test_iridescence.py` the film."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from shapes import front_camera, scene_of, sphere, square

import softcg as cg


def brushed(**fields):
    return cg.Material("white", **{"metallic": 1, "roughness": 0.25, "anisotropy_strength": 0.6} | fields)


def streak_degrees(mesh, material, pose=None, **options):
    """The direction of the long axis of a lamp's highlight, counter-clockwise from the picture's right."""
    scene = scene_of(mesh, material, pose, [cg.PointLight((0, 0, 1))])
    scene.environment = None
    camera = front_camera(48, ortho_height=1.2)
    light = cg.render(scene, camera, outputs="radiance", **options).radiance[..., 0]
    y, x = np.mgrid[1:-1:48j, -1:1:48j]
    moment = (light * (np.hypot(x, y) < 1) * (x + 1j * y) ** 2).sum()
    assert abs(moment) > 0.1 * light.sum()
    return np.degrees(np.angle(moment)) / 2


@pytest.mark.parametrize("method", ["zbuffer", "raytrace"])
@pytest.mark.parametrize(
    "given", [{}, {"tangents": [(1, 0, 0, 1)] * 4}, {"uvs": None}], ids=["uvs", "tangents", "bare"]
)
def test_a_highlight_lies_along_the_tangent_turned_counter_clockwise(method, given):
    mesh = square(**given)
    assert streak_degrees(mesh, brushed(), method=method) == pytest.approx(0, abs=1)
    assert streak_degrees(mesh, brushed(anisotropy_rotation=30), method=method) == pytest.approx(30, abs=1)
    assert streak_degrees(mesh, brushed(), cg.rotation_z(-50), method=method) == pytest.approx(-50, abs=1)


@pytest.mark.parametrize("tangents", [None, [(1, 0, 0, 1)] * 4], ids=["derived", "given"])
def test_a_map_gives_a_direction_that_is_part_of_the_surface(tangents):
    mesh, turn = square(tangents=tangents), np.radians(40)
    material = brushed(
        anisotropy_texture=[[(0.5 + np.cos(turn) / 2, 0.5 + np.sin(turn) / 2, 1)]], anisotropy_rotation=20
    )
    assert streak_degrees(mesh, material) == pytest.approx(60, abs=1)
    for pose in (cg.scaling(-1, 1, 1), cg.rotation_y(180)):
        assert streak_degrees(mesh, material, pose) == pytest.approx(-60, abs=1)


def ball(material, environment=None, **options):
    scene = scene_of(sphere(32), material)
    scene.environment = environment or scene.environment
    frame = cg.render(scene, front_camera(24, ortho_height=2), outputs="radiance", **options)
    return frame.radiance[np.hypot(*np.mgrid[1:-1:24j, -1:1:24j]) < 0.9, :3]


@pytest.mark.parametrize(
    ("mapped", "plain"),
    [
        ({"anisotropy_strength": 1, "anisotropy_texture": [[(1, 0.5, 0.6)]]}, {"anisotropy_strength": 0.6}),
        ({"iridescence": 1, "iridescence_texture": [[(0.5, 0.0, 0.0)]]}, {"iridescence": 0.5}),
        (
            {"iridescence": 1, "iridescence_thickness_texture": [[(0.0, 0.5, 1.0)]]},
            {"iridescence": 1, "iridescence_thickness_maximum": 250},
        ),
    ],
    ids=lambda fields: list(fields)[-1],
)
def test_each_map_is_read_by_the_right_channel(mapped, plain):
    one, other, neither = (ball(cg.Material("gray", metallic=1, roughness=0.3, **each)) for each in (mapped, plain, {}))
    assert np.abs(one - other).mean() < 0.001 < 0.01 < np.abs(one - neither).mean()


@pytest.mark.parametrize("options", [{}, {"method": "raytrace"}, {"method": "raytrace", "bounces": 1}])
def test_white_furnace(options):
    even = cg.Environment(np.ones((2, 4, 3)))
    assert_allclose(ball(brushed(anisotropy_strength=0.9), even, **options).mean(axis=0), 1, atol=0.015)
    # What a film reflects most of is all that the layer below loses, so the other channels fall short.
    filmed = ball(cg.Material("white", iridescence=1, iridescence_ior=2), even, **options)
    assert filmed.max(axis=1).mean() == pytest.approx(1, abs=0.015)
    assert filmed.min(axis=1).mean() < 0.95


@pytest.mark.parametrize(("roughness", "strength"), [(0.15, 0.4), (0.3, 0.7)])
def test_the_streak_of_the_environment_is_near_the_path_tracers(roughness, strength):
    material = brushed(roughness=roughness, anisotropy_strength=strength)
    traced = ball(material, method="raytrace", bounces=0, samples=256)
    errors = [
        np.abs(ball(each) - traced).mean() / traced.mean()
        for each in (material, brushed(roughness=roughness, anisotropy_strength=0))
    ]
    assert errors[0] < min(0.15, errors[1] / 2)


def brushed_radiance(mesh, material):
    camera = cg.Camera.look_at((0.5, 2, -2), (0, 0, 0), ortho_height=1.1, size=96)  # it sees the seam and a pole
    return cg.render(scene_of(mesh, material), camera, outputs="radiance").radiance


@pytest.mark.parametrize("fields", [{}, {"anisotropy_rotation": 60}, {"anisotropy_texture": [[(0.8, 0.9, 1.0)]]}])
@pytest.mark.parametrize("shape", [cg.modeling.sphere, cg.modeling.torus])
def test_a_curved_mesh_without_tangents_is_shaded_as_with_its_true_ones(shape, fields):
    mesh = shape(segments=32)
    turn = 2 * np.pi * mesh.uvs[:, 0]
    circling = np.column_stack([-np.cos(turn), 0 * turn, np.sin(turn), 0 * turn + 1])
    exact = brushed_radiance(mesh.with_vertices(mesh.vertices, mesh.normals, circling), brushed(**fields))
    assert np.abs(brushed_radiance(mesh, brushed(**fields)) - exact).sum() < 0.002 * exact[..., :3].sum()


def test_tiles_that_are_brushed_in_other_directions_do_not_mix():
    tile = cg.modeling.plane(0.5)
    points = np.vstack([np.add(tile.vertices, (x, 0, 0)) for x in (-0.25, 0.25)])
    faces, turned = np.vstack([tile.faces, tile.faces + 4]), tile.uvs @ [(0, -1), (1, 0)]
    for uvs, direction in ((turned, (0, 0, 1)), (tile.uvs @ [(0.8, -0.6), (0.6, 0.8)] + 0.1, (0.8, 0, 0.6))):
        both = {"vertices": points, "faces": faces, "uvs": np.vstack([tile.uvs, uvs])}
        exact = cg.Mesh(**both, tangents=[(1, 0, 0, 1)] * 4 + [(*direction, 1)] * 4)
        assert_allclose(*(brushed_radiance(each, brushed()) for each in (cg.Mesh(**both), exact)), atol=1e-3)


def test_tangents_follow_an_edit_and_change_no_other_material():
    mesh, bumpy = cg.modeling.sphere(segments=12), cg.Material(normal_texture=[[(0.8, 0.5, 0.9)]])
    before, scene = brushed_radiance(mesh, bumpy), scene_of(mesh, material := brushed(anisotropy_strength=0))
    cg.render(scene, size=32)
    material.anisotropy_strength = 0.6
    afresh = cg.render(scene_of(cg.modeling.sphere(segments=12), brushed()), size=32)
    assert np.array_equal(cg.render(scene, size=32).color, afresh.color)
    assert np.array_equal(brushed_radiance(mesh, bumpy), before)
