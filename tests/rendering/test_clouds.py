"""Points with a size in the scene's units, and eye-dome lighting."""

import numpy as np
import pytest

import softcg as cg

METHODS = ["zbuffer", "raytrace"]


def camera_at(distance, size=200, **options):
    return cg.Camera.look_at((0, 0, distance), (0, 0, 0), fov_y=90, size=size, **options)


def scene_of(points, transform=None, **material):
    scene = cg.Scene()
    scene.add(cg.Mesh(points), cg.Material("white", **material), transform)
    return scene


def covered(scene, camera, **options):
    return cg.render(scene, camera, outputs="instance", **options).instance > 0


def sheet(count, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, (count, 3)) * (1, 1, 0)


def grid(side, height):
    x, y = (each.ravel() for each in np.meshgrid(*[np.linspace(-1, 1, side)] * 2))
    return np.column_stack([x, y, height(x, y)])


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("distance", "scale", "pixels"), [(1, 1, 40), (2, 1, 20), (2, 3, 60), (100, 1, 4)])
def test_a_point_with_an_extent_shrinks_with_distance_down_to_its_point_size(method, distance, scale, pixels):
    scene = scene_of([(0, 0, 0)], cg.scaling(scale), point_extent=0.4, point_size=4)
    mask = covered(scene, camera_at(distance), method=method)
    if method == "raytrace":  # rays meet a ball, and the z-buffer draws a square
        pixels = 2 * round(100 * np.tan(np.arcsin(pixels / 200)))
    assert mask.any(axis=0).sum() == mask.any(axis=1).sum() == pixels


@pytest.mark.parametrize("method", METHODS)
def test_parallel_rays_and_the_widest_point(method):
    scene = scene_of([(0, 0, 0)], point_extent=0.5)
    flat = cg.Camera.orbit((0, 0, 0), 7, 0, 0, ortho_height=5, size=200)
    assert covered(scene, flat, method=method).any(axis=0).sum() == 20
    assert covered(scene, camera_at(0.01, 300)).any(axis=0).sum() == 256


@pytest.mark.parametrize("method", METHODS)
def test_a_point_beside_the_picture_reaches_into_it(method):
    mask = covered(scene_of([(1.3, 0, 0)], point_extent=1), camera_at(1), method=method)
    assert mask[100].sum() == (
        20 if method == "zbuffer" else round(100 - 100 * np.tan(np.arctan(1.3) - np.arcsin(0.5 / np.hypot(1, 1.3))))
    )


@pytest.mark.parametrize("method", METHODS)
def test_exaggerated_heights_do_not_widen_points(method):
    scene = scene_of([(0, 0, 0)], cg.scaling(1, 1, 10), point_extent=0.2)
    assert covered(scene, camera_at(1), method=method).any(axis=0).sum() == 20


def test_occlusion_culling_allows_for_the_extent():
    """The points' centres are all behind the wall, and their edges are not."""
    scene = scene_of(sheet(200_000) * 0.01, point_extent=1.6)
    scene.add(cg.modeling.plane(0.8, axis="z"), transform=cg.translation(0, 0, 0.2))
    assert covered(scene, camera_at(1, 64))[32].sum() in (52, 53)


def test_an_edit_and_a_glb_keep_the_extent(tmp_path):
    scene = scene_of([(0, 0, 0)], point_extent=0.4)
    covered(scene, camera_at(1))
    scene[1].material.point_extent = 0.2
    assert covered(scene, camera_at(1)).sum() == 400
    assert cg.load(cg.save(scene, tmp_path / "a.glb"))[1].material.point_extent == 0.2


@pytest.mark.parametrize("points", [sheet(30_000), sheet(300_000), grid(200, lambda x, y: 0 * x)], ids=len)
def test_a_cloud_stays_solid_up_close_unless_it_has_a_point_size(points):
    assert covered(scene_of(points), camera_at(0.1)).mean() > 0.98
    assert covered(scene_of(points, point_size=2), camera_at(0.1)).mean() < 0.3
    columns = covered(scene_of(points), camera_at(2)).any(axis=0).sum()
    assert 100 <= columns <= 103


def test_far_coordinates_outliers_and_nan_do_not_upset_the_spacing():
    points, far = sheet(30_000), np.array([6e5, 5e6, 0])
    points[:20], points[20:30] = points[:20] * 1e5, np.nan
    with pytest.warns(cg.SoftcgWarning, match="NaN"):
        mask = covered(scene_of(points + far), cg.Camera.look_at(np.add(far, (0, 0, 0.1)), far, fov_y=90, size=200))
    assert (mask == covered(scene_of(points[30:]), camera_at(0.1))).mean() > 0.99


FLAT = cg.Camera.orbit((0, 0, 0), 9, 0, 0, ortho_height=1.6, size=80)


@pytest.mark.parametrize("method", [*METHODS, "painter"])
def test_eye_dome_lighting_darkens_slopes_the_more_the_steeper(method):
    def level(slope):
        return np.median(
            cg.render(scene_of(grid(300, lambda x, y: slope * x)), FLAT, method=method, samples=4).color[..., 0]
        )

    assert 255 == level(0) > level(0.3) + 10 > level(1) + 20 > level(3) + 30 > 100


def test_eye_dome_lighting_is_the_formula_on_a_slope():
    """Each neighbour counts by the sine of its elevation. Those of the upper left count more."""
    frame = cg.render(
        scene_of(grid(900, lambda x, y: -x), point_size=6), FLAT, outputs=("color", "radiance"), samples=1
    )
    angles = np.radians(np.arange(16) * 22.5)
    rise = np.maximum(-np.cos(angles), 0)
    level = 2 ** (-2 * np.mean(rise / np.hypot(1, rise) * (1 + 0.8 * np.cos(angles - np.radians(210)))))
    assert frame.color[40, 40, 0] == pytest.approx(255 * level, abs=3)
    assert frame.radiance[40, 40] == pytest.approx([level**2.2] * 3 + [1], abs=0.015)
    assert list(frame) == ["color", "radiance"]


def test_a_step_gets_an_outline_on_its_far_side_at_any_scale():
    points = grid(300, lambda x, y: 0.5 * (x > 0))
    row = cg.render(scene_of(points), FLAT).color[40, :, 0]
    assert row[37:39].min() < 200
    assert (row[:33] == 255).all()
    assert (row[42:] == 255).all()
    tiny = cg.Camera.orbit((0, 0, 0), 9 / 1024, 0, 0, ortho_height=1.6 / 1024, size=80)
    assert np.array_equal(cg.render(scene_of(points / 1024), tiny).color[40, :, 0], row)


def test_what_is_unlit_or_is_no_cloud_keeps_its_colour():
    points = grid(100, lambda x, y: x)
    for scene, options in [
        (scene_of(points, unlit=True), {}),
        (scene_of(points), {"shading": "unlit"}),
        (scene_of(points[::11], point_size=20), {}),
    ]:
        assert (cg.render(scene, FLAT, background="white", **options).color == 255).all()
    scene = scene_of(points)
    scene.add(cg.modeling.sphere(0.3), cg.Material("red", unlit=True), cg.translation(0, 0, 2))
    frame = cg.render(scene, FLAT, outputs=("color", "instance"), samples=1)
    assert (frame.color[frame.instance == 2] == (255, 0, 0, 255)).all()


def test_many_views_get_the_same_lighting():
    scene = scene_of(grid(100, lambda x, y: x * y))
    alone = cg.render(scene, FLAT, threads=1).color
    assert all(np.array_equal(each.color, alone) for each in cg.render_views(scene, [FLAT] * 4, threads=2))
    assert np.array_equal(cg.render_worlds(scene, [FLAT] * 4, threads=2).color[3], alone)
