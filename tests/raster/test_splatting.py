"""Gaussian splats, against the paper's formulas in NumPy and against arithmetic."""

import pickle
import tracemalloc

import numpy as np
import plain_splats
import pytest
from plain_splats import psnr, random_splats

import softcg as cg
from softcg.images.colors import linear_from_srgb

SIZE = (150, 97)
FRONT = cg.Camera.look_at((0, 0, 4), (0, 0, 0), fov_y=40, size=65)
CAMERAS = {
    "perspective": cg.Camera.look_at((2, 1, 3), (0, 0, 0), fov_y=45),
    "among them": cg.Camera.look_at((0.1, 0.2, 0.3), (1, 0, 0), fov_y=80, near=0.2),
    "clipped": cg.Camera.look_at((0, 0, 3), (0, 0, 0), near=2.6, far=3.4),
    "orthographic": cg.Camera.orbit((0, 0, 0), 5, 30, 20, ortho_height=3),
    "skewed": cg.Camera.from_opencv([[110, 25, 60], [0, 130, 55], [0, 0, 1]], cg.translation(0, 0, 3), SIZE),
}


def blobs(means, colors=(1, 0, 0), scales=0.3, opacity=1.0):
    count = len(means)
    arrays = zip((scales, (0, 0, 0, 1), colors), (3, 4, 3), strict=True)
    scales, rotations, colors = (np.broadcast_to(each, (count, width)).astype(float) for each, width in arrays)
    return cg.Splats(means, scales, rotations, np.full(count, opacity), colors)


def wall(z, color):
    """Opaque, and wider than the picture."""
    return blobs([(0, 0, z)] * 3, color, (500, 500, 0))


def scene_of(*things):
    scene = cg.Scene()
    for each in things:
        scene.add(*each if isinstance(each, tuple) else (each,))
    return scene


def unlit(color):
    return cg.Material(color, unlit=True)


SLANTED = cg.Mesh([(-1, -0.9, -0.8), (1.1, -0.6, 0.7), (0.1, 1, 0.2)], [(0, 1, 2)])


@pytest.mark.parametrize("view", CAMERAS)
@pytest.mark.parametrize("degree", range(4))
def test_the_picture_and_the_depth_agree_with_plain_numpy(view, degree):
    splats, camera = random_splats(degree, 290 + degree, degree), CAMERAS[view]
    plain = plain_splats.draw(splats, camera, SIZE)
    frame = cg.render(splats, camera, SIZE, outputs=("color", "depth", "instance"), background=(0.2, 0.4, 1))
    assert psnr(frame.color, plain.over((0.2, 0.4, 1))) > 55
    assert np.abs(frame.color[..., :3] - 255 * plain.over((0.2, 0.4, 1))).max() < 2
    assert np.isclose(frame.depth, plain.median_depth, rtol=1e-6).mean() > 0.998
    assert (frame.depth > 0).mean() > 0.05
    assert np.array_equal(frame.instance, frame.depth > 0)
    assert np.array_equal(cg.render(splats, camera, SIZE, outputs="depth").depth, frame.depth)


@pytest.mark.parametrize("scale", [(2, 2, 2), (-1, 1, 1), (1.5, 0.4, 1)])
def test_a_node_carries_the_shapes_and_the_harmonics(scale):
    splats, pose = random_splats(5), cg.translation(0.2, 0, -1) @ cg.rotation(70, (1, 2, 3)) @ cg.scaling(*scale)
    color = cg.render(scene_of((splats, None, pose)), CAMERAS["perspective"], SIZE, background="black").color
    assert psnr(color, plain_splats.draw(splats, CAMERAS["perspective"], SIZE, pose).over(0)) > 55


def test_antialiased_splats_keep_their_energy_when_small():
    plain = random_splats(6, size=0.01)
    splats = cg.Splats(plain.means, plain.scales, plain.rotations, plain.opacities, plain.colors, antialiased=True)
    color = cg.render(splats, CAMERAS["perspective"], SIZE, background="black").color
    assert psnr(color, plain_splats.draw(splats, CAMERAS["perspective"], SIZE).over(0)) > 55


def test_a_real_capture_agrees_with_plain_numpy(corpus):
    whole = cg.load(corpus.parent / "samples/splats/biker.compressed.ply")[1].splats
    head = np.argsort(whole.means[:, 1])[:6000]
    splats = cg.Splats(
        *(each[head] for each in (whole.means, whole.scales, whole.rotations, whole.opacities, whole.colors))
    )
    frame = cg.render(splats, size=SIZE, background="white")
    assert psnr(frame.color, plain_splats.draw(splats, frame.camera, SIZE).over(1)) > 55


def test_a_needle_across_the_picture_keeps_its_width():
    turn = cg.to_quaternion(cg.rotation_z(40))
    needle = cg.Splats([(0, 0, 0)], [(300, 0.02, 0.02)], [turn], [0.9], [(1, 1, 1)])
    color = cg.render(needle, FRONT, background="black").color
    assert psnr(color, plain_splats.draw(needle, FRONT, (65, 65)).over(0)) > 55


def test_colours_blend_in_srgb_and_alpha_is_straight():
    half = blobs([(0, 0, 0)], (1, 0.4, 0), opacity=0.5)
    assert cg.render(half, FRONT, background="black").color[32, 32].tolist() == [128, 51, 0, 255]
    frame = cg.render(half, FRONT, outputs=("color", "radiance"))
    assert frame.color[32, 32].tolist() == [255, 102, 0, 128]
    assert frame.color[0, 0].tolist() == [0, 0, 0, 0]
    assert frame.radiance[32, 32] == pytest.approx([0.5, 0.5 * linear_from_srgb(0.4), 0, 0.5], abs=1e-4)


@pytest.mark.parametrize("background", ["environment", np.random.default_rng(0).random((9, 9, 3))])
def test_a_picture_behind_them_is_as_it_is_behind_a_mesh(background):
    options = {"background": background, "outputs": ("color", "radiance")}
    ours, mesh = (cg.render(each, FRONT, **options) for each in (blobs([(0, 0, 0)], scales=0.05), cg.modeling.box(0.1)))
    assert np.array_equal(ours.color[:20], mesh.color[:20])
    assert np.array_equal(ours.radiance[:20], mesh.radiance[:20])


def test_nodes_are_sorted_together_and_give_their_ids():
    splats = random_splats(7)
    arrays = splats.means, splats.scales, splats.rotations, splats.opacities
    halves = [
        cg.Splats(*(each[part] for each in arrays), harmonics=splats.harmonics[part]) for part in np.s_[:101, 101:]
    ]
    whole, parted = (cg.render(each, FRONT, outputs=("color", "instance")) for each in (splats, scene_of(*halves)))
    assert np.array_equal(whole.color, parted.color)
    assert set(np.unique(parted.instance)) == {0, 1, 2}


def test_a_mesh_and_splats_share_the_depth_test():
    splats, mesh = random_splats(8), (SLANTED, unlit((0, 1, 0)))
    depth = cg.render(scene_of(mesh), FRONT, outputs="depth").depth
    plain = plain_splats.draw(splats, FRONT, (65, 65), limit=np.where(depth > 0, depth, np.inf))
    frame = cg.render(
        scene_of(splats, mesh), FRONT, outputs=("color", "depth", "instance"), samples=1, background="red"
    )
    assert psnr(frame.color, plain.over(np.where(depth[..., None] > 0, (0, 1, 0), (1, 0, 0)))) > 52
    expected = np.where(plain.median_depth > 0, 1, np.where(depth > 0, 2, 0))
    assert (frame.instance == expected).mean() > 0.998
    assert {1, 2} <= set(expected[depth > 0])
    assert np.array_equal(frame.depth[frame.instance == 2], depth[frame.instance == 2])


@pytest.mark.parametrize("material", [cg.Material("orange"), cg.Material((1, 0, 0, 0.4)), cg.Material(transmission=1)])
@pytest.mark.parametrize("samples", [4, 16])
def test_edges_and_glass_show_the_splats_behind_them_and_no_halo(material, samples):
    options = {"outputs": ("color", "radiance"), "samples": samples}
    ours = cg.render(scene_of(wall(-3, (0, 0, 1)), (SLANTED, material)), FRONT, background="white", **options)
    plain = cg.render(scene_of((SLANTED, material)), FRONT, background="blue", **options)
    assert np.abs(ours.color.astype(int) - plain.color).max() <= 1
    assert np.abs(ours.radiance - plain.radiance).max() < 0.01


def test_splats_in_front_hide_a_mesh_and_its_edges():
    frame = cg.render(scene_of(wall(2, (0, 0, 1)), SLANTED), FRONT, outputs=("color", "triangle", "uv", "albedo"))
    assert (frame.color == (0, 0, 255, 255)).all()
    assert (frame.triangle == -1).all()
    assert np.allclose(frame.albedo, (0, 0, 1), atol=1e-6)


def test_the_ground_lays_a_meshs_shadow_on_a_captured_floor():
    across = np.linspace(-3, 3, 40)
    floor = blobs([(x, -0.5, z) for x in across for z in across], (1, 1, 1), (0.15, 0, 0.15))
    scene, camera = scene_of(floor, cg.modeling.box(1)), cg.Camera.look_at((1, 5, -1), (0, -0.5, 0), fov_y=40, size=64)
    ours = cg.render(scene, camera, ground=True, background="white").color
    on_white = cg.render(cg.modeling.box(1), camera, ground=True, background="white").color
    is_shadow = (cg.render(scene, camera, outputs="instance").instance == 1) & (on_white[..., 0] < 230)
    assert is_shadow.sum() > 50
    assert np.median(np.abs(ours.astype(int) - on_white)[is_shadow]) <= 2


@pytest.mark.parametrize("view", ["perspective", "orthographic"])
def test_position_and_normal_belong_to_the_splat_that_is_seen(view):
    pose, camera = cg.rotation_y(20) @ cg.scaling(2, 1, 1), CAMERAS[view]
    scene = scene_of((blobs([(0, 0, 0)], scales=(0.5, 0.4, 0.01)), None, pose))
    frame = cg.render(scene, camera, SIZE, outputs=("position", "normal", "depth"))
    rows, columns = np.nonzero(frame.depth)
    expected = np.column_stack([columns, rows, frame.depth[rows, columns]])
    assert camera.project(frame.position[rows, columns], SIZE) == pytest.approx(expected, abs=1e-6)
    assert np.allclose(frame.normal[rows, columns], pose[:3, 2], atol=1e-6)
    assert np.isnan(frame.position[frame.depth == 0]).all()


def test_the_bytes_do_not_depend_on_threads_or_on_distance_from_the_origin():
    near, offset = random_splats(9, 9000, size=0.02), np.array([2**22, -(2**21), 2**20])
    means = np.round(near.means * 4096) / 4096
    frames = []
    for shift, threads in ((0 * offset, 1), (0 * offset, 5), (offset, 2)):
        splats = cg.Splats(means + shift, near.scales, near.rotations, near.opacities, harmonics=near.harmonics)
        frames.append(
            cg.render(splats, cg.Camera.look_at(np.add(shift, (0, 0, 4)), shift), SIZE, threads=threads).color
        )
    assert np.array_equal(frames[0], frames[1])
    assert np.array_equal(frames[0], frames[2])


def test_memory_does_not_grow_with_the_tiles_that_a_splat_touches():
    splats = blobs(np.random.default_rng(0).normal(size=(50_000, 3)), scales=50)
    cg.render(splats, FRONT)
    tracemalloc.start()
    color = cg.render(splats, FRONT, 640, threads=2).color
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (color == (255, 0, 0, 255)).all()
    assert peak < 20e6


@pytest.mark.parametrize("seed", range(6))
def test_extreme_numbers_spoil_no_other_splat(seed):
    rng = np.random.default_rng(seed)
    means, scales = (10.0 ** rng.uniform(-38, top, (200, 3)) for top in (300 if seed % 2 else 3, 38))
    wild = cg.Splats(
        means * (1, -1, -1), scales * (rng.random((200, 3)) > 0.2), rng.normal(size=(200, 4)), rng.random(200)
    )
    assert (cg.render(scene_of(wall(2, (0, 1, 0)), wild), FRONT).color == (0, 255, 0, 255)).all()
    assert np.isfinite(cg.render(wild, FRONT, outputs="radiance").radiance).all()


def test_framing_ignores_far_floaters_but_bounds_do_not():
    rng = np.random.default_rng(1)
    subject = rng.uniform(-1, 1, (30_000, 3)) * (1, 2, 0.5)
    floaters = rng.normal(size=(900, 3))
    floaters *= rng.uniform(8, 300, (900, 1)) / np.linalg.norm(floaters, axis=1, keepdims=True)
    clean, dirty = (scene_of(blobs(each, scales=0.01)) for each in (subject, np.concatenate([subject, floaters])))
    assert cg.Camera.fit(dirty).position == pytest.approx(cg.Camera.fit(clean).position, abs=0.2)
    assert (np.abs(cg.Camera.fit(dirty, 101).project(subject, 101)[:, :2] - 50) < 50).all()
    assert dirty.bounds.max() > 100


def test_one_splat_is_framed_by_its_size():
    alpha = cg.render(blobs([(5, 5, 5)], scales=0.001), size=64).color[..., 3]
    assert alpha[32, 32] > 240
    assert alpha[0, 0] < 10


def test_edits_clips_copies_and_worlds_are_seen():
    scene = cg.Scene()
    holder = scene.add(name="holder")
    node = scene.add(blobs([(0, 0, 0)]), parent=holder)
    scene.add(cg.modeling.box(0.1), transform=cg.translation(-1, -1, 0))
    scene.add_clip(cg.Track(holder, "translation", [0, 1], [(0, 0, 0), (0, 0, 2)]))

    def depth(of=scene, **options):
        return cg.render(of, FRONT, outputs="depth", **options).depth[32, 32]

    assert (depth(), depth(time=0.5), depth(scene.at(1)), depth(scene_of(scene))) == (4, 3, 2, 4)
    assert depth(pickle.loads(pickle.dumps(scene))) == 4
    poses = [[cg.translation(0, 0, z)] for z in (1, -1, 0.5)]
    frames = cg.render_worlds(scene, FRONT, outputs="depth", nodes=[holder], transforms=poses)
    assert frames.depth[:, 32, 32].tolist() == [3, 5, 3.5]
    assert [each.depth[32, 32] for each in cg.render_views(scene, [FRONT] * 5, outputs="depth")] == [4] * 5
    node.splats = blobs([(0, 0, -1)])
    assert depth() == 5
    holder.visible = False
    assert depth() == depth(method="raytrace") == 0
    holder.visible = True
    scene.remove(holder)
    assert depth() == 0


def test_splats_out_of_view_give_a_warning_and_none_is_an_error():
    with pytest.warns(cg.SoftcgWarning, match="the picture is empty: all splats are out of"):
        cg.render(blobs([(0, 0, 9)]), FRONT)
    with pytest.raises(cg.ArgumentError, match="the scene is empty"):
        cg.render(blobs(np.zeros((0, 3))), FRONT)


@pytest.mark.parametrize(
    ("call", "who"),
    [
        (lambda scene: cg.render(scene, method="raytrace"), 'method="raytrace"'),
        (lambda scene: cg.render(scene, method="painter"), 'method="painter"'),
        (lambda scene: cg.render(scene, cg.Camera.panorama((0, 0, 3), (0, 0, 0))), "a panorama camera"),
        (lambda scene: cg.raycast(scene, (0, 0, 3), (0, 0, -1)), "raycast"),
        (cg.draw, "a drawing"),
        (cg.explain_frame, "explain_frame"),
    ],
)
def test_what_cannot_draw_them_says_so(call, who):
    with pytest.raises(cg.ArgumentError, match=f"node 2 holds Gaussian splats, which {who} cannot see"):
        call(scene_of(SLANTED, blobs([(0, 0, 0)])))


def test_explain_pixel_names_splats_and_meshes():
    scene = scene_of(SLANTED, blobs([(0, 0, 1)], scales=0.1))
    assert "from a splat of node 2" in str(cg.explain_pixel(scene, (32, 32), FRONT))
    assert "from triangle 0 of node 1" in str(cg.explain_pixel(scene, (32, 42), FRONT))


def test_labels_keypoints_and_flow_follow_them():
    scene = cg.Scene()
    scene.add(cg.modeling.box(1), label="box")
    blob = scene.add(blobs([(0, 0, 1)], scales=0.1), label="blob")
    box, seen = cg.vision.annotate(scene, FRONT).objects
    assert box.area + seen.area == box.full_area
    assert seen.visible_fraction == 1
    assert cg.vision.project_keypoints(scene, FRONT, [(0, 0, 0.5), (0.4, 0.4, 0.5), (0, 0, 1)]).visible.tolist() == [
        0,
        1,
        1,
    ]
    before = scene.snapshot()
    blob.transform = cg.translation(0.3, 0, 0)
    flow = cg.vision.optical_flow(before, FRONT, next_scene=scene)
    assert flow.vectors[32, 32] == pytest.approx([FRONT.pixel_map().fx * 0.1, 0], abs=1e-4)
    assert not flow.occluded[32, 32]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"scales": [(-3, -3, -3)]}, "np.exp"),
        ({"opacities": [2.5]}, "logits"),
        ({"rotations": [(0, 0, 0, 0)]}, r"rotations\[0\] has no usable length"),
        ({"means": [(np.nan, 0, 0)]}, "means must be finite"),
        ({"colors": [(255, 0, 0)]}, "divide by 255"),
        ({"harmonics": np.zeros((1, 3, 16))}, r"\(1, 16, 3\), not \(1, 3, 16\)"),
        ({"colors": [(1, 0, 0)], "harmonics": np.zeros((1, 16, 3))}, "harmonics beside colors"),
    ],
)
def test_bad_arrays_are_named(change, message):
    good = {"means": [(0, 0, 0)], "scales": [(1, 1, 1)], "rotations": [(0, 0, 0, 1)], "opacities": [1]}
    with pytest.raises(cg.ArgumentError, match=message):
        cg.Splats(**good | change)
