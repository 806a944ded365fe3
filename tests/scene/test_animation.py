import gc
import pickle
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose

import softcg as cg

TRIANGLE = cg.Mesh(
    [(0, 0, 0), (1, 0, 0), (0, 1, 0)], [(0, 1, 2)], normals=[(1, 1, 0)] * 3, tangents=[(1, -1, 0, 1)] * 3
)
NO_TURN, QUARTER_TURN = (0, 0, 0, 1), (0, 0, 0.5**0.5, 0.5**0.5)


def sliding(name="slide"):
    scene = cg.Scene()
    node = scene.add(TRIANGLE, name="slider")
    scene.add_clip(cg.Track(node, "translation", [1, 3], [(0, 0, 0), (4, 0, 0)]), name)
    return scene


def arm():
    """Corner 0 follows the shoulder, corner 1 the elbow, and corner 2 both. The elbow rises by 1 a second."""
    scene = cg.Scene()
    body = scene.add(TRIANGLE, transform=cg.translation(9, 9, 9), name="body")
    shoulder = scene.add(name="shoulder")
    elbow = scene.add(transform=cg.translation(1, 0, 0), name="elbow", parent=shoulder)
    binds = [np.eye(4), cg.translation(-1, 0, 0)]
    body.skin = cg.Skin([shoulder, "elbow"], binds, [(0, 1)] * 3, [(1, 0), (0, 1), (3, 1)])
    scene.add_clip(cg.Track(elbow, "translation", [0, 4], [(1, 0, 0), (1, 0, 4)]), "lift")
    return scene


@pytest.mark.parametrize(
    ("interpolation", "time", "expected"),
    [("linear", -5, 2), ("linear", 1.5, 3), ("linear", 9, 6), ("step", 2.99, 2), ("step", 3, 6)],
)
def test_keys_are_interpolated_and_held_outside(interpolation, time, expected):
    assert cg.Track(1, "weights", [1, 3], [[2], [6]], interpolation)(time) == [expected]


def test_a_cubic_track_reproduces_a_cubic():
    keys = [[[3 * t * t], [t**3], [3 * t * t]] for t in (1, 3)]
    keys[0][0] = keys[1][2] = [99]  # the outer slopes are never used
    track = cg.Track(1, "weights", [1, 3], keys, "cubic")
    assert_allclose([track(t)[0] for t in (0, 1.5, 2.25, 4)], [1, 1.5**3, 2.25**3, 27])


@pytest.mark.parametrize("sign", [1, -1])
def test_rotation_takes_the_short_way_at_even_speed_and_keeps_the_other_channels(sign):
    scene = cg.Scene()
    node = scene.add(TRIANGLE, transform=cg.translation(1, 2, 3) @ cg.rotation_x(50) @ cg.scaling(2, 3, 4))
    scene.add_clip(cg.Track(node, "rotation", [0, 1], [NO_TURN, np.multiply(sign, QUARTER_TURN)]))
    expected = cg.translation(1, 2, 3) @ cg.rotation_z(22.5) @ cg.scaling(2, 3, 4)
    assert_allclose(scene.at(0.25)[node.id].transform, expected, atol=1e-14)


def test_the_first_clip_plays_unless_others_are_chosen():
    scene = sliding()
    scene.add_clip(cg.Track("slider", "scale", [0], [(3, 3, 3)]), "grow")
    tips = [scene.triangles(2, clip)[0, 1, 0] for clip in (None, "grow", 1, scene.clips[1], scene.clips)]
    assert tips == [3, 3, 3, 3, 5]
    assert scene.triangles(2)[0, 0, 0] == 2
    assert scene.triangles(2, "grow")[0, 0, 0] == 0
    assert [(clip.name, clip.duration) for clip in scene.clips] == [("slide", 3), ("grow", 0)]
    with pytest.raises(cg.NotFoundError, match="Did you mean 'grow'"):
        scene.at(0, "grov")
    with pytest.raises(cg.ArgumentError, match="clip needs a time"):
        scene.at(clip="grow")


def test_joints_alone_place_a_skin():
    assert_allclose(arm().points(), TRIANGLE.vertices, atol=1e-14)
    assert_allclose(arm().points(2), [(0, 0, 0), (1, 0, 2), (0, 1, 0.5)], atol=1e-14)
    with pytest.raises(cg.ReadOnlyError, match="only its joints"):
        arm()["body"].move(cg.translation(1, 0, 0))


def test_a_skin_keeps_normals_across_the_surface_and_tangents_along_it():
    scene = arm()
    scene["shoulder"].transform = cg.scaling(-3, 4, 1)
    mesh = scene.at()["body"].mesh
    assert_allclose(mesh.normals, [(-0.8, 0.6, 0)] * 3, atol=1e-6)
    assert_allclose(mesh.tangents, [(-0.6, -0.8, 0, -1)] * 3, atol=1e-6)


def test_morph_targets_come_before_the_skin_and_clips_override_their_weights():
    scene = arm()
    scene["shoulder"].transform = cg.scaling(2, 2, 2)
    scene["body"].morph_targets = cg.MorphTargets([[(1, 0, 0)] * 3, [(0, 1, 0)] * 3])
    scene["body"].weights = (0.5, -1)
    scene.add_clip(cg.Track("body", "weights", [0, 1], [(0, 0), (0, 4)]), "swell")
    assert_allclose(scene.bounds[0], (1, -2, 0), atol=1e-14)
    assert_allclose(scene.points(0.5, "swell")[0], (0, 4, 0), atol=1e-14)


def test_a_pose_is_kept_until_something_changes():
    scene = arm()
    still = scene.at(1)
    assert scene.at(1) is still
    assert still.at(3) is still
    assert still["body"].material is scene["body"].material
    scene.add(name="unrelated")
    assert scene.at(1)["body"].mesh is still["body"].mesh
    scene.up = "z"
    assert (scene.at(1).up, still.up) == ("z", "y")
    scene.at(1)["body"].visible = False
    assert scene.at(1)["body"].visible
    assert sliding().at(2)["slider"].mesh is TRIANGLE


def test_an_animated_scene_is_freed_without_the_collector():
    scene = arm()
    gc.disable()
    try:
        watched = [weakref.ref(each) for each in (scene, scene.at(1), scene.at(1)["body"].mesh)]
        del scene
        assert [each() for each in watched] == [None] * 3
    finally:
        gc.enable()


def test_copies_in_another_scene_play_together_and_survive_a_pickle():
    crowd = sliding()
    crowd.add(arm(), transform=cg.translation(0, 10, 0))
    crowd.add(arm(), transform=cg.translation(0, 20, 0))
    crowd = pickle.loads(pickle.dumps(crowd))
    assert [clip.name for clip in crowd.clips] == ["slide", "lift"]
    assert_allclose(crowd.triangles(2, "lift")[:, 1], [(1, 0, 0), (1, 10, 2), (1, 20, 2)], atol=1e-13)


def test_a_node_takes_its_tracks_with_it_but_a_joint_in_use_stays():
    scene = arm()
    with pytest.raises(cg.ArgumentError, match="joint in the skin of node 1"):
        scene.remove("elbow")
    assert scene["elbow"].parent is scene["shoulder"]
    scene.remove("body")
    scene.remove("shoulder")
    assert scene.clips == ()
    assert scene.at(1) is scene


def test_the_automatic_camera_stands_still_and_holds_the_whole_clip():
    scene = sliding()
    frames = [cg.render(scene, size=64, time=time, outputs="instance") for time in (1, 3)]
    assert_allclose(frames[0].camera.world_from_camera, frames[1].camera.world_from_camera)
    first, last = (np.flatnonzero(frame.instance.any(axis=0)) for frame in frames)
    assert 0 < first[0] < first[-1] < last[0] < last[-1] < 63


def test_a_render_sees_edits_of_joints_and_weights():
    scene = arm()
    scene["body"].morph_targets = cg.MorphTargets([[(0, 0, 1)] * 3])
    camera = cg.Camera.look_at((0.2, 0.2, 5), (0.2, 0.2, 0), size=1)
    depths = [cg.render(scene, camera, outputs="depth").depth.item()]
    scene["shoulder"].move(cg.translation(0, 0, 1))
    depths.append(cg.render(scene, camera, outputs="depth").depth.item())
    scene["body"].weights = [2]
    depths.append(cg.render(scene, camera, outputs="depth").depth.item())
    assert_allclose(depths, [5, 4, 2], rtol=1e-6)


def test_a_camera_rides_on_its_node_and_ignores_its_scale():
    scene = sliding()
    scene.add(cg.Camera.look_at((0, 0, 1), (0, 0, 0)), transform=cg.scaling(2, 3, 4), name="chase", parent="slider")
    for key in ("chase", 0):
        camera = cg.render(scene, key, size=4, time=2, outputs="depth").camera
        assert_allclose(camera.world_from_camera, cg.translation(2, 0, 4))
    with pytest.raises(cg.NotFoundError, match="the cameras are 0 'chase'"):
        scene.cameras[1]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: cg.Track(1, "scale", [1, 0], np.ones((2, 3))), "never decrease"),
        (lambda: cg.Track(1, "rotation", [0], [(0, 0, 1)]), r"shape \(1, 4\)"),
        (lambda: cg.Track(1, "rotation", [0], [(0, 0, 0, 0)]), "no turn is"),
        (lambda: arm().add_clip(cg.Track("body", "weights", [0], [[1]])), "0 morph targets"),
        (lambda: arm().add_clip(cg.Track(arm()["body"], "scale", [0], [(1, 1, 1)])), "not in this scene"),
        (lambda: cg.Skin([1], [np.eye(4)], [[1]], [[1]]), "tied to joint 1"),
        (lambda: setattr(arm()["body"], "mesh", cg.Mesh([(0, 0, 0)])), "Skin for 3 vertices on a mesh of 1"),
        (lambda: setattr(arm()["body"], "weights", [1]), "no morph targets"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(cg.ArgumentError, match=message):
        mistake()


def test_a_track_can_set_one_weight_alone():
    scene = cg.Scene()
    node = scene.add(cg.Mesh(np.eye(3), [(0, 1, 2)]))
    node.morph_targets, node.weights = cg.MorphTargets([[(1, 0, 0)] * 3, [(0, 1, 0)] * 3]), (3, 7)
    scene.add_clip(cg.Track(node, "weights", [0, 1], [[0], [4]], morph_target=1))
    assert scene.points(0.5)[2].tolist() == [3, 2, 1]
    with pytest.raises(cg.ArgumentError, match="has 2 morph targets"):
        scene.add_clip(cg.Track(node, "weights", [0], [[1]], morph_target=2))
    with pytest.raises(cg.ArgumentError, match="morph_target is for"):
        cg.Track(node, "scale", [0], [[1]], morph_target=0)
