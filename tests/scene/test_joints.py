import copy
import gc
import math
import pickle
import weakref

import numpy as np
import pytest

import softcg as cg
from softcg.geometry.primitives import box


@pytest.fixture
def arm():
    """Two links of length 1 along X that turn about Z, and a slide at their end."""
    scene = cg.Scene(up="z")
    upper = scene.add(name="upper")
    lower = scene.add(transform=cg.translation(1, 0, 0), name="lower", parent=upper)
    scene.add(box((0.2, 0.2, 0.2)), transform=cg.translation(1, 0, 0), name="hand", parent=lower)
    scene.add_joint("shoulder", "upper", "continuous")
    scene.add_joint("elbow", lower, limits=(-1, 1))
    scene.add_joint("reach", "hand", "prismatic", axis=(2, 0, 0))
    return scene


def position(node):
    return pytest.approx(node.world_from_model[:3, 3].tolist(), abs=1e-14)


def test_a_chain_follows_the_textbook(arm):
    arm.set_joints({"reach": 0.25, "elbow": np.float32(0.5)})
    assert position(arm["hand"]) == [1 + 1.25 * math.cos(0.5), 1.25 * math.sin(0.5), 0]
    arm.set_joints({"shoulder": 2})
    assert position(arm["hand"]) == [math.cos(2) + 1.25 * math.cos(2.5), math.sin(2) + 1.25 * math.sin(2.5), 0]
    assert {name: joint.value for name, joint in arm.joints.items()} == {"shoulder": 2, "elbow": 0.5, "reach": 0.25}


def test_the_axis_is_in_the_nodes_own_frame():
    scene, origin = cg.Scene(), cg.translation(1, 2, 3) @ cg.rotation(40, (1, 1, 0))
    node = scene.add(transform=origin)
    scene.add_joint("j", node, axis=(1, -2, 3))
    scene.set_joints({"j": math.radians(70)})
    assert np.allclose(node.transform, origin @ cg.rotation(70, (1, -2, 3)), rtol=0, atol=1e-15)
    scene.set_joints({"j": 0})
    assert np.array_equal(node.transform, origin)


def test_a_value_beyond_the_limits_is_applied_and_flagged(arm):
    assert arm.joints["elbow"].is_within_limits
    arm.set_joints({"elbow": math.pi / 2})
    assert position(arm["hand"]) == [1, 1, 0]
    assert not arm.joints["elbow"].is_within_limits


def test_the_next_render_sees_the_pose(arm):
    camera = cg.Camera.look_at((0, 0, 5), (0, 0, 0), ortho_height=5)
    for angle, pixel in [(0, [2, 4]), (math.pi / 2, [0, 2])]:
        arm.set_joints({"shoulder": angle, "elbow": 0})
        frame = cg.render(arm, camera, size=5, outputs=("instance",))
        assert np.argwhere(frame.instance == arm["hand"].id).tolist() == [pixel]


def test_a_parent_made_after_its_child(arm):
    arm["upper"].parent = arm.add(name="rail")
    arm.add_joint("slide", "rail", "prismatic")
    assert position(arm["hand"]) == [2, 0, 0]
    arm.set_joints({"slide": 3, "reach": 1})
    assert position(arm["hand"]) == [3, 0, 3]


@pytest.fixture
def geared(arm):
    arm.add_joint("first", arm.add(name="a"), "prismatic", mimic=("elbow", -2, 0.5))
    arm.add_joint("second", arm.add(name="b"), "prismatic", mimic=("first", 3))
    arm.add_joint("weld", arm.add(), "fixed")
    return arm


def test_mimics_form_chains(geared):
    assert position(geared["b"]) == [0, 0, 1.5]
    geared.set_joints({"elbow": 1})
    assert position(geared["b"]) == [0, 0, -4.5]
    assert [name for name, joint in geared.joints.items() if joint.is_settable] == ["shoulder", "elbow", "reach"]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"elbo": 1}, "no joint 'elbo'. Did you mean 'elbow'"),
        ({"elbow": math.nan}, "'elbow' must be finite"),
        ({"elbow": "1"}, "'elbow' must be a number"),
        ({"elbow": 1e308}, "'elbow' must be from"),
        ({"elbow": 4e14}, "'second' must be from"),
        ({"first": 1}, "mimics 'elbow'"),
        ({"weld": 1}, "is fixed"),
        ({None: 1}, "found by its name"),
    ],
)
def test_a_bad_entry_moves_nothing(geared, values, message):
    before = geared.joints
    with pytest.raises(cg.Error, match=message):
        geared.set_joints({"shoulder": 1, **values})
    assert geared.joints == before
    assert position(geared["hand"]) == [2, 0, 0]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"name": "elbow"}, "named 'elbow' already"),
        ({"node": "hand"}, "has the joint 'reach' already"),
        ({"kind": "revolve"}, "Did you mean 'revolute'"),
        ({"axis": (0, 0, 0)}, "axis must have a direction"),
        ({"limits": (1, -1)}, r"\(lower, upper\)"),
        ({"kind": "continuous", "limits": (0, 1)}, "has no limits"),
        ({"mimic": "new"}, "no joint 'new'"),
        ({"mimic": "weld"}, "no value to mimic"),
        ({"mimic": ("elbow", 1, 2, 3)}, "mimic must be"),
        ({"kind": "fixed", "mimic": "elbow"}, "cannot mimic"),
    ],
)
def test_bad_joints(geared, given, message):
    before = geared.joints
    with pytest.raises(cg.Error, match=message):
        geared.add_joint(**{"name": "new", "node": geared.add(), **given})
    assert geared.joints == before


def test_a_node_that_is_placed_directly_moves_on_from_there(arm):
    arm.set_joints({"reach": 0.5})
    arm["hand"].move(cg.translation(0, 0, 1))
    arm.set_joints({"reach": 1})
    assert position(arm["hand"]) == [3, 0, 1]


def test_copies_of_a_robot_are_posed_apart(geared):
    geared.set_joints({"reach": 1})
    cell = cg.Scene()
    left, right = cell.add(geared), cell.add(geared, transform=cg.translation(0, 5, 0))
    left.set_joints({"elbow": math.pi / 2})
    assert position(left.find("hand")) == [1, 2, 0]
    assert position(right.find("hand")) == [3, 5, 0]
    assert [each.joints["first"].value for each in (left, right, geared)] == [0.5 - math.pi, 0.5, 0.5]

    with pytest.raises(cg.ArgumentError, match="2 joints are named 'reach'"):
        cell.set_joints({"reach": 0})
    assert len(cell.joints) == 12
    cell.set_joints({right.find("hand").id: 0})
    assert position(right.find("hand")) == [2, 5, 0]
    with pytest.raises(cg.NotFoundError, match="this part of the scene has no node 'hand'"):
        left.find("a").find("hand")

    cell.remove(left)
    cell.set_joints({"reach": 2})
    assert position(cell["hand"]) == [4, 5, 0]


def test_removing_a_link_of_a_mimic_chain(geared):
    geared.remove("a")
    geared.set_joints({"elbow": 1})
    assert position(geared["b"]) == [0, 0, 1.5]
    geared.set_joints({"second": 2})
    assert position(geared["b"]) == [0, 0, 2]
    assert "first" not in geared.joints


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda scene: pickle.loads(pickle.dumps(scene))])
def test_pickling(geared, duplicate):
    twin = duplicate(geared)
    twin.set_joints({"elbow": 1})
    assert position(twin["b"]) == [0, 0, -4.5]
    assert geared.joints["elbow"].value == 0


def test_joints_make_no_reference_cycle(geared):
    cell = cg.Scene()
    cell.add(geared).set_joints({"elbow": 1})
    tree = weakref.ref(cell.tree)
    gc.disable()
    try:
        del cell
        assert tree() is None
    finally:
        gc.enable()
