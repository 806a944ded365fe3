import gc
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from shapes import cube, square

import softcg as cg


@pytest.fixture
def robot():
    scene = cg.Scene()
    base = scene.add(cube(), name="base", transform=cg.translation(10, 0, 0))
    arm = scene.add(name="arm", transform=cg.rotation_z(90), parent=base)
    scene.add(square(), name="hand", transform=cg.translation(5, 0, 0), parent=arm)
    return scene


def place(node):
    return node.world_from_model[:3, 3]


def test_ids_count_from_one_and_are_never_used_again(robot):
    assert [node.id for node in robot] == [1, 2, 3]
    robot.remove("hand")
    assert robot.add(cube()).id == 4


def test_a_node_is_found_by_name_id_or_itself(robot):
    hand = robot["hand"]
    assert robot[3] is robot[np.int32(3)] is robot[hand] is hand
    assert (hand.parent, robot["arm"].children, robot["base"].parent) == (robot["arm"], (hand,), None)
    assert all(key in robot for key in ("hand", 3, hand))
    assert not any(key in robot for key in ("foot", 0, cg.Scene().add()))


def test_a_missing_or_ambiguous_name_says_what_to_do(robot):
    with pytest.raises(KeyError, match="Did you mean 'hand'"):
        robot["hnad"]
    robot.add(name="hand")
    with pytest.raises(cg.ArgumentError, match="by its id: 3, 4"):
        robot["hand"]


def test_a_renamed_node_answers_to_its_new_name_only(robot):
    robot["hand"].name = "claw"
    assert (robot["claw"].id, "hand" in robot) == (3, False)


def test_poses_compose_from_the_parent_down(robot):
    assert_allclose(place(robot["hand"]), (10, 5, 0))
    robot["base"].transform = cg.scaling(2, 2, 2)
    assert_allclose(place(robot["hand"]), (0, 10, 0))


def test_move_is_in_the_nodes_own_frame(robot):
    robot["arm"].move(cg.translation(1, 0, 0))
    assert_allclose(place(robot["arm"]), (10, 1, 0))


def test_a_new_parent_carries_the_node(robot):
    robot["hand"].parent = "base"
    assert_allclose(place(robot["hand"]), (15, 0, 0))
    assert robot["arm"].children == ()


@pytest.mark.parametrize("parent", ["base", "hand"])
def test_a_cycle_is_refused(robot, parent):
    with pytest.raises(cg.ArgumentError, match="cycle"):
        robot["base"].parent = parent


def test_a_node_of_another_scene_is_no_parent(robot):
    with pytest.raises(cg.NotFoundError, match="not in this scene"):
        robot.add(parent=cg.Scene().add())


def test_a_deep_chain_needs_no_recursion():
    scene, node = cg.Scene(), None
    for _ in range(2000):
        node = scene.add(transform=cg.translation(1, 0, 0), parent=node)
    assert_array_equal(place(node), (2000, 0, 0))
    assert len(pickle.loads(pickle.dumps(scene))) == 2000
    scene.remove(1)
    assert len(scene) == 0


def test_removing_takes_the_children_and_later_edits_raise(robot):
    hand = robot["hand"]
    robot.remove("arm")
    assert [node.name for node in robot] == ["base"]
    for name, value in [("transform", np.eye(4)), ("visible", False), ("material", cg.Material()), ("parent", None)]:
        with pytest.raises(cg.ReadOnlyError, match="removed"):
            setattr(hand, name, value)


def test_bounds_and_triangles_are_in_world_space(robot):
    assert_allclose(robot.bounds, [(9, -1, -1), (11, 6, 1)])
    triangles = robot.triangles()
    assert (triangles.shape, triangles.dtype) == ((14, 3, 3), np.float64)
    assert_allclose(triangles[12], [(11, 4, 0), (11, 6, 0), (9, 6, 0)])


def test_bounds_are_tight_around_a_turned_mesh():
    scene = cg.Scene()
    scene.add(cg.Mesh(np.eye(3), [(0, 1, 2)]), transform=cg.rotation_z(45))
    assert_allclose(scene.bounds, [(-(0.5**0.5), 0, 0), (0.5**0.5, 0.5**0.5, 1)], atol=1e-15)


def test_hiding_a_node_hides_all_below_it(robot):
    robot["arm"].visible = False
    assert_allclose(robot.bounds, [(9, -1, -1), (11, 1, 1)])
    assert len(robot.triangles()) == 12


def test_an_empty_scene_has_no_triangles_and_no_bounds():
    assert cg.Scene().triangles().shape == (0, 3, 3)
    with pytest.raises(cg.ArgumentError, match="empty"):
        _ = cg.Scene().bounds


def test_an_added_scene_is_copied_under_one_node_and_shares_its_meshes(robot):
    world = cg.Scene()
    top = world.add(robot, transform=cg.translation(0, 0, 7), name="robot")
    robot["base"].transform = np.eye(4)
    assert top.children == (world["base"],)
    assert_allclose(place(world["hand"]), (10, 5, 7))
    assert world["hand"].mesh is robot["hand"].mesh


def test_a_scene_can_be_added_to_itself_in_another_material(robot):
    paint = cg.Material("red")
    robot.add(robot, paint)
    assert [node.material is paint for node in robot if node.mesh] == [False, False, True, True]


def test_a_node_outlives_the_name_of_its_scene():
    node = cg.Scene().add(cube(), transform=cg.translation(1, 2, 3))
    gc.collect()
    assert_array_equal(place(node), (1, 2, 3))


def test_default_materials_are_not_shared(robot):
    robot["base"].material.color = "red"
    assert robot["hand"].material.color is None


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"content": "chair.obj"}, r"softcg\.load"),
        ({"transform": np.eye(3)}, "transform"),
        ({"transform": np.full((4, 4), np.nan)}, "transform"),
        ({"transform": cg.translation(1, 2, 3).T}, "transpose"),
        ({"name": 3}, "name"),
        ({"parent": "nobody"}, "nobody"),
        ({"material": "red"}, "Material"),
        ({"material": []}, "Material"),
        ({"material": [cg.Material()] * 2}, "material_ids"),
        ({"content": square(material_ids=[0, 2]), "material": [cg.Material()] * 2}, "3 materials"),
        ({"content": cg.AmbientLight(), "material": cg.Material()}, "mesh"),
    ],
)
def test_a_refused_node_is_explained_and_not_added(robot, arguments, message):
    with pytest.raises(cg.Error, match=message):
        robot.add(**{"content": cube(), **arguments})
    assert len(robot) == 3


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (cg.Scene, "up", "w"),
        (cg.Material, "color", (255, 0, 0)),
        (cg.Material, "double_sided", "no"),
        (cg.Material, "shininess", -1),
        (cg.Material, "line_width", 0),
        (cg.Material, "point_size", np.nan),
        (cg.Material, "texture", np.zeros((0, 4, 3))),
        (cg.AmbientLight, "intensity", -1),
        (cg.DirectionalLight, "direction", (0, 0, 0)),
        (cg.PointLight, "position", (1, 2)),
        (cg.PointLight, "attenuation", (0, 0, 0)),
        (cg.SpotLight, "outer_angle", 0),
    ],
)
def test_a_bad_setting_is_refused_at_first_and_later(kind, name, value):
    with pytest.raises(cg.Error, match=name):
        kind(**{name: value})
    with pytest.raises(cg.Error, match=name):
        setattr(kind(), name, value)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("wrap", "tile"),
        ("wrap", ["clamp"] * 3),
        ("filter", "cubic"),
        ("magnify", "trilinear"),
        ("transform", np.eye(3)),
    ],
)
def test_a_bad_sampling_rule_is_named(name, value):
    with pytest.raises(cg.ArgumentError, match=name):
        cg.Texture(np.ones((2, 2)), **{name: value})


def test_a_node_takes_a_shape_as_a_scene_does():
    red, blue = cg.Material(color="red"), cg.Material(color="blue")
    node = cg.Scene().add(cg.modeling.Solid.box(), red)
    node.mesh = cg.modeling.Solid.box(4)
    assert (node.mesh.bounds.max(), node.material) == (2, red)
    node.mesh = cg.modeling.Solid.box(material=blue)
    assert node.material is blue


def test_none_among_materials_is_the_default_one():
    red = cg.Material(color="red")
    node = cg.Scene().add(cg.Mesh(np.eye(3), [(0, 1, 2), (2, 1, 0)], material_ids=[0, 1]), [None, red])
    assert (node.materials[0].color, node.materials[1]) == (cg.Material().color, red)


def test_a_snapshot_keeps_ids_labels_and_poses_through_later_edits():
    scene = cg.Scene(up="z")
    scene.remove(scene.add())
    node = scene.add(cg.Mesh(np.eye(3), [(0, 1, 2)]), label="tile")
    before = scene.snapshot()
    node.transform, node.label = cg.translation(1, 0, 0), None
    assert (before.up, before[2].label, before[2].mesh, before[2].transform[0, 3]) == ("z", "tile", node.mesh, 0)
    with pytest.raises(cg.ArgumentTypeError, match="label must be text"):
        node.label = 3
