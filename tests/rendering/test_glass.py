"""Refraction, absorption and dispersion: both engines against arithmetic, and the z-buffer against the ray tracer."""

import numpy as np
import pytest
from closed_forms import to_linear
from numpy.testing import assert_allclose, assert_array_equal
from shapes import assert_same_frames, corner_camera, cube, front_camera, noise, scene_of, soup, sphere, square

import softcg as cg

each_engine = pytest.mark.parametrize("method", ["zbuffer", "raytrace"])
each_integrator = pytest.mark.parametrize(
    "options", [{}, {"method": "raytrace"}, {"method": "raytrace", "bounces": 1}], ids=["zbuffer", "whitted", "paths"]
)
LAMP = cg.Material("white", unlit=True)
GREEN = (0.5, 0.9, 0.7)
STRIP = front_camera((100, 4), ortho_height=0.04)  # a unit wide


def glass(**fields):
    return cg.Material(**{"color": "white", "transmission": 1, "roughness": 0} | fields)


def in_the_dark(*things):
    scene = cg.Scene()
    scene.environment = None
    scene.add(cg.AmbientLight(intensity=0))
    for thing in things:
        scene.add(*thing)
    return scene


def light(scene, camera=STRIP, **options):
    return cg.render(scene, camera, outputs="radiance", **options).radiance[..., :3]


def slab_before_an_edge(material):
    """A unit thick and turned by 30 degrees. What is behind it is white for x > 0."""
    slab = cube(), material, cg.rotation_y(30) @ cg.scaling(3, 3, 0.5)
    return in_the_dark(slab, (square(2), LAMP, cg.translation(2, 0, -5)))


def shift_by(ior):
    tilt = np.radians(30)
    bent = np.arcsin(np.sin(tilt) / ior)
    return np.sin(tilt - bent) / np.cos(bent)


def edge_in(rows):
    """Without the faint second edge, of light that has gone to and fro."""
    shares = rows.mean(axis=0) / rows[:, -20:].mean(axis=(0, 1))
    return 0.5 - ((shares - 0.1) / 0.8).clip(0, 1).mean(axis=0)


def gem():
    """A brilliant of eight sides."""
    turns = np.arange(8) * np.pi / 4
    rings = [
        np.column_stack([radius * np.cos(turns), np.full(8, y), -radius * np.sin(turns)])
        for radius, y in ((0, 0.3), (0.55, 0.3), (1, 0), (0, -0.85))
    ]
    quads = [(a + i, a + 8 + i, a + 8 + (i + 1) % 8, a + (i + 1) % 8) for a in (0, 8, 16) for i in range(8)]
    corners = np.concatenate(rings)[np.array(quads)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    corners, normals = (each[normals.any(axis=1)] for each in (corners, normals))
    return cg.Mesh(corners.reshape(-1, 3), np.arange(3 * len(corners)).reshape(-1, 3), normals.repeat(3, axis=0))


def before_a_pattern(mesh, material):
    scene = scene_of(mesh, material)
    scene.add(square(9), cg.Material(texture=noise(12, 12), unlit=True), cg.translation(0, 0, -2))
    return scene


@pytest.mark.parametrize("ior", [1.2, 1.5, 2.4])
@pytest.mark.parametrize("double_sided", [True, False])
def test_a_slab_shifts_an_edge_by_snells_law(ior, double_sided):
    rows = light(slab_before_an_edge(glass(ior=ior, double_sided=double_sided)))
    assert_allclose(edge_in(rows), shift_by(ior), atol=0.003)
    assert_allclose(rows[:, -1], (1 - ((ior - 1) / (ior + 1)) ** 2) ** 2, atol=0.03)


def test_an_open_mesh_is_as_thick_as_it_says_and_scales_with_its_node():
    for thickness, scale, texel in ((1, 1, 1.0), (0.5, 2, 1.0), (4, 1, 0.25)):
        material = glass(thickness=thickness, thickness_texture=[[(0.0, texel, 0.0)]])
        pane = square(), material, cg.rotation_y(30) @ cg.scaling(3, 3, scale)
        rows = light(in_the_dark(pane, (square(2), LAMP, cg.translation(2, 0, -5))))
        assert_allclose(edge_in(rows), np.sin(np.radians(30) - np.arcsin(1 / 3)), atol=0.003)


@each_integrator
def test_dispersion_gives_each_channel_the_ior_of_its_abbe_number(options):
    half_spread = (1.5 - 1) / (20 / 8) / 2
    rows = light(slab_before_an_edge(glass(dispersion=8)), **options)
    assert_allclose(edge_in(rows), shift_by(1.5 + half_spread * np.array([-1, 0, 1])), atol=0.005)
    assert_allclose(rows[:, -20:].mean(axis=(0, 1)), 0.96**2, atol=0.015)


@each_integrator
@pytest.mark.parametrize(("depth", "degrees"), [(0.5, 0), (2, 0), (1, 50)])
def test_a_solid_absorbs_over_the_length_of_the_refracted_ray(options, depth, degrees):
    def through(**fields):
        slab = cube(), glass(specular_tint=(0, 0, 0), **fields), cg.rotation_y(degrees) @ cg.scaling(3, 3, depth / 2)
        return light(in_the_dark(slab, (square(9), LAMP, cg.translation(0, 0, -5))), **options).mean(axis=(0, 1))

    length = depth / np.cos(np.arcsin(np.sin(np.radians(degrees)) / 1.5))
    found = through(attenuation_color=GREEN, attenuation_distance=1.5) / through()
    assert_allclose(found, to_linear(np.array(GREEN)) ** (length / 1.5), atol=0.004)


@pytest.mark.parametrize(("method", "length"), [("zbuffer", 0.5), ("painter", 0.5), ("raytrace", 2)])
def test_only_rays_measure_a_solid_whose_thickness_is_stated(method, length):
    material = glass(ior=1, thickness=0.5, attenuation_color=GREEN, attenuation_distance=1)
    found = light(scene_of(cube(), material), background="white", method=method)
    assert_allclose(found[2, 40], to_linear(np.array(GREEN)) ** length, atol=0.003)


@each_engine
def test_absorption_ends_at_what_is_within_the_solid(method):
    amber = cube(), glass(ior=1, attenuation_color=GREEN, attenuation_distance=1)
    found = light(in_the_dark(amber, (square(0.8), LAMP, cg.translation(0, 0, 0.25))), method=method)
    assert_allclose(found[2, 40], to_linear(np.array(GREEN)) ** 0.75, atol=0.003)


@each_engine
def test_an_open_mesh_absorbs_over_its_stated_thickness_and_a_sheet_not_at_all(method):
    for fields, length in (({"thickness": 2}, 2), ({"thickness": 0}, 0), ({"thickness": 2, "thin_walled": True}, 0)):
        scene = scene_of(square(), glass(ior=1, attenuation_color=GREEN, attenuation_distance=1, **fields))
        found = light(scene, background="white", method=method)
        assert_allclose(found[2, 40], to_linear(np.array(GREEN)) ** length, atol=0.003)


@each_engine
def test_absorption_tints_a_shadow(method):
    def floor_under(**fields):
        scene = scene_of(square(3), cg.Material("white"), lights=[cg.DirectionalLight((0, 0, -1), softness=0)])
        scene.environment = None
        scene.add(cube(), glass(**fields), cg.translation(0, 0, 2) @ cg.scaling(2, 2, 0.25))
        under = cg.Camera.look_at((0, 0, 0.2), (0, 0, 0), ortho_height=0.5, size=8)
        return light(scene, under, shadows=True, method=method, shading="phong")[3, 5]

    found = floor_under(attenuation_color=GREEN, attenuation_distance=1) / floor_under()
    assert_allclose(found, to_linear(np.array(GREEN)) ** 0.5, atol=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_a_ball_is_the_lens_that_the_ray_tracer_sees(seed):
    random = np.random.default_rng(seed)
    scene = before_a_pattern(sphere(32), glass(ior=random.uniform(1.1, 1.8)))
    lens = {"ortho_height": 6} if seed % 2 else {"fov_y": 50}
    camera = cg.Camera.look_at((*random.uniform(-1, 1, 2), 5), (0, 0, 0), size=96, **lens)
    frame = cg.render(scene, camera, outputs=("radiance", "instance", "normal"))
    middle = (frame.instance == 1) & (frame.normal[..., 2] > 0.7)
    traced = light(scene, camera, method="raytrace")
    scene[1].material.thin_walled = True
    errors = [np.abs(each - traced)[middle].mean() for each in (frame.radiance[..., :3], light(scene, camera))]
    assert errors[0] < min(0.02, errors[1] / 4)


def test_a_lone_gem_has_the_facets_that_the_ray_tracer_sees():
    scene, camera = scene_of(gem(), glass(ior=2.4)), corner_camera(96, fov_y=22)

    def on_white(**options):
        return cg.render(scene, camera, background="white", **options).color[..., :3].astype(float)

    frame = cg.render(scene, camera, outputs=("color", "instance"))
    inside, drawn, traced = frame.instance == 1, on_white(), on_white(method="raytrace")
    assert drawn[inside].std() > 35
    scene[1].material.thin_walled = True
    errors = [np.abs(each - traced)[inside].mean() for each in (drawn, on_white())]
    assert errors[0] < min(20, errors[1] / 2)
    alpha = frame.color[..., 3]
    assert alpha[inside].mean() > 128  # most of what it shows has been reflected within it
    assert not alpha[:10].any()


def test_the_edges_of_reflections_within_a_gem_are_antialiased():
    scene = scene_of(gem(), glass(ior=2.4))
    fine = light(scene, corner_camera(384, fov_y=22), samples=1, background="white")
    frame = cg.render(scene, corner_camera(96, fov_y=22), outputs=("radiance", "instance"), background="white")
    expected = fine.clip(0, 1).reshape(96, 4, 96, 4, 3).mean(axis=(1, 3))
    aliased = light(scene, frame.camera, samples=1, background="white")
    errors = [
        np.abs(each[..., :3].clip(0, 1) - expected)[frame.instance == 1].mean() for each in (frame.radiance, aliased)
    ]
    assert errors[0] < 0.75 * errors[1]


def test_the_invisible_ground_is_no_floor_within_a_solid():
    """The foot of a cube is a perfect mirror to rays that come in by its side."""
    scene = scene_of(cube(), glass(attenuation_color=GREEN, attenuation_distance=1))
    camera = cg.Camera.look_at((0, 2, 6), (0, -0.7, 1), fov_y=40, size=96)
    with_ground, without = (
        light(scene, camera, ground=ground, background="white")[46:50, 44:52] for ground in (True, False)
    )
    assert_allclose(with_ground, without, atol=0.03)


def test_a_photo_with_holes_is_refracted_and_its_holes_stay_clear():
    scene, camera = scene_of(sphere(24), glass()), front_camera(32, fov_y=35)
    photo = np.repeat([(1.0, 0.0, 0.0, 0.99), (0.0, 0.0, 1.0, 0.99)], 16, axis=0)[:, None].repeat(32, axis=1)
    assert light(scene, camera, background=photo)[[0, 10, 21, 31], 16].argmax(axis=1).tolist() == [0, 2, 0, 2]
    photo[..., 3] = 0
    clear = (cg.render(scene, camera, outputs="radiance", background=each).radiance for each in (photo, (0.0,) * 4))
    assert_allclose(*clear, atol=1e-5)


def test_a_ball_turns_splats_upside_down_with_no_background():
    scene, heights = scene_of(sphere(24), glass()), np.linspace(-2, 2, 40)
    means, colors = [(0, y, -3) for y in heights], np.where(heights[:, None] > 0, (1.0, 0, 0), (0, 0, 1.0))
    scene.add(cg.Splats(means, [(2, 0.1, 0.01)] * 40, [(0, 0, 0, 1)] * 40, np.ones(40), colors=colors))
    picture = cg.render(scene, front_camera(32, fov_y=35)).color
    assert picture[[1, 9, 22, 30], 16, :3].argmax(axis=1).tolist() == [0, 2, 0, 2]


def blur_of(roughness, distance, **options):
    """The width over which an edge behind a frosted sheet goes from a quarter to three quarters."""
    pane = square(9), glass(thin_walled=True, roughness=roughness)
    scene = in_the_dark(pane, (square(9), LAMP, cg.translation(9, 0, -distance)))
    scene.add(square(9), cg.Material("black", unlit=True), cg.translation(-9, 0, -distance))
    row = light(scene, front_camera((128, 16), ortho_height=0.25), **options).mean(axis=(0, 2)) / 0.96
    return np.diff(np.interp([0.25, 0.75], np.maximum.accumulate(row), np.arange(128) / 64))[0]


@pytest.mark.parametrize(("roughness", "distance"), [(0.2, 2), (0.4, 0.5), (0.4, 2)])
def test_a_frosted_sheet_blurs_by_its_roughness_and_the_distance_behind_it(roughness, distance):
    # Half of GGX's slopes are within alpha / sqrt(3), and two faces turn a ray by sqrt(2) (ior - 1) times that.
    expected = 2 * roughness**2 / np.sqrt(3) * np.sqrt(2) * 0.5 * distance
    assert blur_of(roughness, distance, method="raytrace") == pytest.approx(expected, rel=0.15)
    assert blur_of(roughness, distance) == pytest.approx(expected, rel=0.25)


def test_what_is_in_front_of_glass_does_not_bleed_into_it():
    scene = in_the_dark(
        (square(2), glass(thin_walled=True, roughness=0.5)), (square(9), LAMP, cg.translation(0, 0, -1))
    )
    scene.add(square(0.1), cg.Material("red", unlit=True), cg.translation(0, 0, 1))
    row = light(scene)[2]
    assert_allclose(row[50], (1, 0, 0))
    assert_allclose(row[[30, 38, 62, 70]], 0.96, atol=0.01)


@pytest.mark.parametrize("fields", [{}, {"thin_walled": True, "roughness": 0.3}], ids=["solid", "frosted"])
def test_blended_layers_count_once_on_either_side_of_glass(fields):
    def seen(*layers):
        scene = in_the_dark((cube() if not fields else square(), glass(specular_tint=(0, 0, 0), **fields)), *layers)
        return light(scene, background="white")[2, 40]

    before = square(3), cg.Material((1, 0, 0, 0.5), unlit=True), cg.translation(0, 0, 1.1)
    behind = square(3), cg.Material((0, 0, 1, 0.5), unlit=True), cg.translation(0, 0, -2)
    tinted = square(3), glass(color=(1, 0, 1), thin_walled=True, ior=1), cg.translation(0, 0, -1.5)
    assert_allclose(seen(before, behind), (0.75, 0.25, 0.5), atol=0.003)
    assert_allclose(seen(behind, tinted, before), (0.75, 0, 0.5), atol=0.003)


def test_where_alpha_leaves_no_glass_nothing_is_bent():
    rows = light(slab_before_an_edge(glass(color=(1, 1, 1, 0.5), specular_tint=(0, 0, 0))))
    bent = 50 + round(100 * shift_by(1.5))
    assert_allclose(rows[2, [48, 52, bent - 2, bent + 2], 0], (0, 0.5, 0.5, 1), atol=0.003)


def test_clear_glass_leaves_the_picture_clear_and_vanishes_in_a_furnace():
    scene, camera = scene_of(sphere(24), glass()), front_camera(33, fov_y=35)
    frame = cg.render(scene, camera, outputs=("color", "radiance"))
    assert frame.radiance[16, 16, 3] == pytest.approx(1 - 0.96**2, abs=0.003)
    assert frame.color[16, 16, 3] < 64
    for mesh, roughness in ((sphere(24), 0), (gem(), 0), (cube(0.7), 0.3), (sphere(24), 0.7)):
        scene = scene_of(mesh, glass(roughness=roughness), cg.rotation_x(30))
        scene.environment = cg.Environment(np.ones((2, 4, 3)))
        assert_allclose(light(scene, camera, background="environment"), 1, atol=0.01)


def test_a_ball_turns_a_photo_and_a_sky_upside_down():
    scene, camera = scene_of(sphere(24), glass()), front_camera(32, fov_y=35)
    halves = np.repeat([(1.0, 0.0, 0.0), (0.0, 0.0, 1.0)], 16, axis=0)[:, None].repeat(64, axis=1)
    scene.environment = cg.Environment(halves)
    for background in (halves[:, :32], "environment"):
        frame = cg.render(scene, camera, background=background, outputs=("color", "radiance"))
        for picture in (frame.color, frame.radiance):
            assert picture[[0, 10, 21, 31], 16, :3].argmax(axis=1).tolist() == [0, 2, 0, 2]


@pytest.mark.parametrize("size", [(1, 1), (3, 70), (131, 67)])
def test_threads_worlds_and_other_outputs_change_no_byte(size):
    scene, camera = before_a_pattern(gem(), glass(roughness=0.2, dispersion=1)), corner_camera(size, fov_y=25)
    frame = cg.render(scene, camera, threads=1)
    assert_same_frames(frame, cg.render(scene, camera, threads=3))
    assert_array_equal(frame.color, cg.render_worlds(scene, [camera] * 2, size).color[1])
    more = cg.render(scene, camera, outputs=("color", "radiance", "depth"))
    assert_array_equal(frame.color, more.color)
    assert_array_equal(cg.render(scene, camera, outputs="radiance").radiance, more.radiance)


@pytest.mark.parametrize("scale", [1e-4, 1e4])
def test_the_scale_of_a_scene_does_not_matter(scale):
    def picture(scale):
        scene = scene_of(gem(), glass(attenuation_color=GREEN, attenuation_distance=scale), cg.scaling(scale))
        scene.add(square(9 * scale), cg.Material(texture=noise(12, 12)), cg.translation(0, 0, -2 * scale))
        return cg.render(scene, cg.Camera.look_at((0, scale, 3 * scale), (0, 0, 0), size=48)).color.astype(int)

    assert np.abs(picture(scale) - picture(1)).mean() < 0.3


def test_an_edit_that_makes_a_sheet_a_solid_is_seen():
    scene = slab_before_an_edge(material := glass(thin_walled=True))
    assert_allclose(edge_in(light(scene)), 0, atol=0.003)
    material.thin_walled = False
    assert_allclose(edge_in(light(scene)), shift_by(1.5), atol=0.003)


def test_explain_pixel_says_that_what_is_behind_glass_is_refracted():
    scene, camera = before_a_pattern(cube(), glass()), front_camera(16)
    found = cg.explain_pixel(scene, (6, 8), camera)
    assert [each.verdict for each in found.contenders] == ["won", "refracted", "refracted"]
    assert_array_equal(found.color, cg.render(scene, camera).color[8, 6])
    assert sum(term.color for term in found.winner.light_terms).max() < 0.1  # its own reflection, and no more


@pytest.mark.parametrize(
    "fields", [{"thickness": -1}, {"attenuation_distance": 0}, {"dispersion": 1e99}, {"iridescence_ior": 0.5}]
)
def test_a_value_out_of_range_is_refused_by_name(fields):
    with pytest.raises(cg.ArgumentError, match=next(iter(fields))):
        cg.Material(**fields)


@pytest.mark.parametrize("seed", range(16))
def test_wild_glass_gives_a_finite_picture_with_no_more_light_than_there_is(seed):
    """The camera may be inside it, and it may be flattened, mirrored, crossed by other glass or no solid at all."""
    random, scene = np.random.default_rng(seed), cg.Scene()
    scene.environment = cg.Environment(np.ones((2, 4, 3)))
    for mesh in (gem(), soup(seed, 20), sphere(4), cube()):
        material = glass(
            ior=random.choice([0, 0.5, 1, 1.5, 50]),
            roughness=random.choice([0, 0.3, 1]),
            thickness=random.choice([None, 0, 1e-9, 1, 1e15]),
            dispersion=random.choice([0, 1e15]),
            attenuation_color=random.integers(0, 2, 3).astype(float),
            attenuation_distance=random.choice([None, 1e-300, 1, 1e300]),
        )
        pose = cg.translation(*random.uniform(-1, 1, 3)) @ cg.rotation_x(random.uniform(0, 360))
        scene.add(mesh, material, pose @ cg.scaling(1, 1, random.choice([-1, 0, 3])))
    scene.add(square(50), cg.Material("white", unlit=True), cg.translation(0, 0, -1.5))
    camera = cg.Camera.look_at((0, 0.1, random.choice([0.2, 4])), (0, 0, 0), fov_y=100, size=random.integers(9, 80, 2))
    found = light(scene, camera, samples=int(random.choice([1, 4, 16])), background="environment")
    assert 0 <= found.min() <= found.max() < 1.05
