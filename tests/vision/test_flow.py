import cv2
import numpy as np
import pytest
from lenses import DISTORTIONS, FISHEYE, POSE, SIZE, K, opencv_pixels
from numpy.testing import assert_allclose
from shapes import cube, grid, scene_of, sphere, square, still_life

import softcg as cg
from softcg.vision import optical_flow

PINHOLE = [[50, 0, 31.5], [0, 50, 23.5], [0, 0, 1]]


def facing(x=0.0, z=5.0):
    """Looks along -Z. At depth 5, a unit is 10 pixels."""
    return cg.Camera.from_opencv(PINHOLE, [[1, 0, 0, -x], [0, -1, 0, 0], [0, 0, -1, z]], (64, 48))


def card_before_a_wall(**paint):
    scene = scene_of(square(20))
    scene.add(square(0.5), cg.Material(**paint), cg.translation(0, 0, 2.5), "card")  # columns 22 to 41
    return scene


def test_a_sideways_step_gives_the_disparity_and_hides_a_band():
    flow = optical_flow(card_before_a_wall(), facing(), facing(x=0.3))
    card = np.zeros((48, 64), bool)
    card[14:34, 22:42] = True
    assert flow.valid.all()
    assert_allclose(flow.vectors, np.where(card[..., None], (-6, 0), (-3, 0)), atol=1e-5)
    hidden = np.zeros_like(card)
    hidden[:, :3] = hidden[14:34, 19:22] = True
    assert np.array_equal(flow.occluded, hidden)
    assert not flow.motion.any()


@pytest.mark.parametrize(
    "camera",
    [
        cg.Camera.from_opencv(K, POSE, SIZE),
        cg.Camera.from_opencv(K, POSE, SIZE, FISHEYE, fisheye=True),
        cg.Camera.look_at((3, 2, 5), (0, 0, 0), ortho_height=4, size=SIZE),
        cg.Camera.panorama((2, 1, 2), (0, 0, 0), size=SIZE),
    ],
    ids=lambda camera: camera.kind,
)
def test_stillness_has_no_flow_and_hides_nothing(camera):
    scene = still_life()
    scene.remove("marks")
    flow = optical_flow(scene, camera)
    assert np.array_equal(flow.valid, cg.render(scene, camera, outputs="depth").depth > 0)
    assert not flow.vectors.any()
    assert not flow.occluded.any()


@pytest.mark.parametrize("distortion", [None, DISTORTIONS["rational"]])
def test_a_moving_node_and_a_moving_camera_land_where_opencv_says(distortion):
    scene, motion = scene_of(sphere()), cg.translation(0.2, -0.1, 0.3) @ cg.rotation(25, (1, 2, 0))
    before, camera = scene.snapshot(), cg.Camera.from_opencv(K, POSE, SIZE, distortion)
    scene[1].transform = motion
    later = camera.placed(cg.rotation_y(10) @ camera.world_from_camera)
    flow = optical_flow(before, camera, later, next_scene=scene)
    start = cg.render(before, camera, outputs="position").position[flow.valid]
    end, (v, u) = cg.transform_points(motion, start), np.nonzero(flow.valid)
    assert len(u) > 500
    assert_allclose(flow.vectors[v, u], opencv_pixels(later, end) - np.column_stack([u, v]), atol=0.01)
    assert_allclose(flow.motion[v, u], end - start, atol=1e-5)
    hidden = (
        cg.raycast(scene, later.position, end - later.position).distance
        < np.linalg.norm(end - later.position, axis=1) - 1e-3
    )
    assert hidden.sum() > 5
    assert np.mean(flow.occluded[v, u] == hidden) > 0.995


def test_warping_the_second_picture_of_a_deforming_mesh_gives_the_first():
    flat = grid(16, 2.0)
    x, y, _ = flat.vertices.T
    mesh = cg.Mesh(flat.vertices, flat.faces, attributes={"rest": flat.vertices})
    bent = mesh.with_vertices(np.column_stack([x + 0.2 * np.sin(y), 0.9 * y, 0.4 * np.cos(x)]))
    flow = optical_flow(mesh, facing(), next_scene=bent)
    first, second = (cg.render(each, facing(), outputs="rest").rest for each in (mesh, bent))
    places = np.dstack(np.meshgrid(np.arange(64), np.arange(48))).astype(np.float32) + flow.vectors
    inner = flow.valid & (np.abs(first).max(axis=2) < 1.7)
    assert np.abs(flow.vectors[inner]).max() > 2
    assert_allclose(cv2.remap(second, places, None, cv2.INTER_LINEAR)[inner], first[inner], atol=0.005)
    assert not flow.occluded.any()


def test_two_times_of_a_clip_move_nodes_morph_targets_and_the_scenes_camera():
    scene = scene_of(square())
    scene[1].morph_targets = cg.MorphTargets(np.tile((0, 0.5, 0), (1, 4, 1)))
    scene.add(facing(), name="eye")
    moves = {1: (1, 0, 0), "eye": (0.25, 0, 0)}
    tracks = [cg.Track(node, "translation", [0, 1], [(0, 0, 0), move]) for node, move in moves.items()]
    scene.add_clip([*tracks, cg.Track(1, "weights", [0, 1], [[0], [1]])])
    flow = optical_flow(scene, "eye", time=0.2, next_time=0.6)
    assert flow.valid.sum() > 350
    assert_allclose(flow.vectors[flow.valid] - (3, -2), 0, atol=1e-5)


def test_a_sheet_that_turns_its_back_is_occluded():
    turned = scene_of(square(), transform=cg.rotation_y(180))
    flow = optical_flow(square(), facing(), next_scene=turned)
    assert flow.valid.any()
    assert np.array_equal(flow.occluded, flow.valid)


def test_what_goes_behind_the_camera_or_out_of_the_scene_has_no_flow():
    scene = card_before_a_wall()
    before, card = scene.snapshot(), cg.render(scene, facing(), outputs="instance").instance == 2
    passed = optical_flow(scene, facing(), facing(z=2))
    scene["card"].visible = False
    hidden = optical_flow(before, facing(), next_scene=scene)
    scene.remove("card")
    removed = optical_flow(before, facing(), next_scene=scene)
    for flow in (passed, removed):
        assert np.array_equal(flow.valid, ~card)
        assert not flow.vectors[card].any()
        assert flow.occluded[card].all()
    assert np.array_equal(hidden.occluded, card)


def test_points_follow_their_node_unless_they_deform():
    cloud = cg.Mesh([(0, 0, 0), (1, 1, 0)])
    flow = optical_flow(cloud, facing(), next_scene=scene_of(cloud, transform=cg.translation(0.5, 0, 0)))
    assert flow.valid.any()
    assert_allclose(flow.vectors[flow.valid] - (5, 0), 0, atol=1e-4)
    assert not optical_flow(cloud, facing(), next_scene=cloud.with_vertices(cloud.vertices + 0.1)).valid.any()


def test_flow_crosses_the_seam_of_a_panorama():
    camera = cg.Camera.panorama((0, 0, 0), (0, 0, -1), size=(72, 36))
    flow = optical_flow(cube(), camera, camera.placed(cg.rotation_y(20)))
    assert_allclose(flow.vectors - (4, 0), 0, atol=1e-4)
    assert not flow.occluded.any()


def test_a_texture_too_fine_to_be_drawn_does_not_hide_what_is_drawn_behind_it():
    net = np.zeros((256, 256, 4), np.uint8)
    net[:, ::3] = 255
    scene = card_before_a_wall(texture=net, alpha_mode="mask")
    assert (cg.render(scene, facing(), outputs="instance").instance == 1).all()
    assert not optical_flow(scene, facing()).occluded.any()


def test_other_faces_cannot_be_followed():
    with pytest.raises(cg.ArgumentError, match="<Node 1> has other faces in next_scene"):
        optical_flow(square(), facing(), next_scene=cube())


def test_an_empty_view_has_an_empty_flow():
    with pytest.warns(cg.SoftcgWarning, match="picture is empty"):
        assert not optical_flow(square(), facing(x=100), facing()).valid.any()
