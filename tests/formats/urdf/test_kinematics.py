import math

import numpy as np
import pytest
from formats.urdf.elements import joint, link, visual

import softcg as cg

CORPUS_ROBOTS = [
    "anymal_c/urdf/anymal.urdf",
    "double_pendulum/urdf/double_pendulum_simple.urdf",
    "solo12/robots/solo12.urdf",
]
AB = (link("a", visual()), link("b"))


def assert_agrees_with_yourdfpy(path):
    oracle = pytest.importorskip("yourdfpy").URDF.load(str(path), load_meshes=False)
    robot, random = cg.load(path), np.random.default_rng(0)
    names = [name for name, each in robot.joints.items() if each.is_settable]
    assert sorted(names) == sorted(oracle.actuated_joint_names)
    for _ in range(3):
        for name in oracle.link_map:
            assert np.allclose(robot[name].world_from_model, oracle.get_transform(name), rtol=0, atol=1e-12), name
        values = dict(zip(names, random.uniform(-7, 7, len(names)).tolist(), strict=True))
        robot.set_joints(values)
        oracle.update_cfg(values)


@pytest.mark.parametrize("name", CORPUS_ROBOTS)
def test_real_robots_agree_with_yourdfpy(corpus, name):
    assert_agrees_with_yourdfpy(corpus / "urdf" / name)


def test_a_random_tree_agrees_with_yourdfpy(put):
    random = np.random.default_rng(1)
    elements = [link("l0")]
    for index, kind in enumerate(["revolute", "prismatic", "continuous", "fixed"] * 8, start=1):
        xyz, rpy, axis = (
            " ".join(map(str, each / np.linalg.norm(each) * size))
            for each, size in zip(random.normal(size=(3, 3)), (1, 4, 1), strict=True)
        )
        more = f'<origin xyz="{xyz}" rpy="{rpy}"/><limit lower="0.5" upper="1" effort="1" velocity="1"/>'
        more += f'<axis xyz="{axis}"/>' if index % 3 else ""
        more += '<mimic joint="j1" multiplier="-0.7" offset="0.2"/>' if index in (6, 9, 15) else ""
        elements += [link(f"l{index}"), joint(f"j{index}", f"l{random.integers(index)}", f"l{index}", kind, more)]
    assert_agrees_with_yourdfpy(put("a.urdf", f'<robot name="r">{"".join(random.permutation(elements))}</robot>'))


def test_a_mimic_chain_in_any_order(robot):
    made = robot(
        *map(link, "abcd"),
        joint("third", "c", "d", "prismatic", '<mimic joint="second" multiplier="2"/>'),
        joint("second", "b", "c", "prismatic", '<mimic joint="first" offset="1"/>'),
        joint("first", "a", "b", "prismatic"),
    )
    made.set_joints({"first": 3})
    assert made["d"].world_from_model[:3, 3].tolist() == [3 + 4 + 8, 0, 0]


def test_a_mimic_of_nothing_warns(robot):
    with pytest.warns(cg.SoftcgWarning, match="line 4: <mimic> is ignored.*'gone'"):
        assert robot(*AB, joint("j", "a", "b", more='<mimic joint="gone"/>')).joints["j"].is_settable


@pytest.mark.parametrize("kind", ["fixed", "floating", "planar"])
def test_joints_without_a_value_rest_at_their_origin(robot, kind):
    made = robot(*AB, joint("j", "a", "b", kind, '<origin xyz="1 2 3"/><axis xyz="0 0 0"/><mimic joint="j"/>'))
    assert (made.joints["j"].kind, made.joints["j"].is_settable, made.up) == (kind, False, "z")
    assert np.array_equal(made["b"].world_from_model, cg.translation(1, 2, 3))


@pytest.mark.parametrize(
    ("kind", "attributes", "limits"),
    [
        ("revolute", 'lower="-1" upper="2"', (-1, 2)),
        ("prismatic", 'upper="inf"', (0, math.inf)),
        ("revolute", 'effort="1"', None),
        ("revolute", 'lower="1" upper="-1"', None),
        ("continuous", 'lower="0" upper="0"', None),
    ],
)
def test_limits(robot, kind, attributes, limits):
    assert robot(*AB, joint("j", "a", "b", kind, f"<limit {attributes}/>")).joints["j"].limits == limits


@pytest.mark.parametrize("xyz", ["0.5 1 2", " 5e-1\t1\n+2 ", "0,5 1,0 2", "0.5, 1, 2", "0.5,1,2"])
def test_ways_to_write_numbers(robot, xyz):
    made = robot(*AB, joint("j", "a", "b", more=f'<origin xyz="{xyz}"/>'))
    assert made["b"].transform[:3, 3].tolist() == [0.5, 1, 2]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
def test_a_file_as_an_editor_leaves_it(put, encoding):
    text = f'\r\n<!-- licence -->\r\n<?xml version="1.0" encoding="utf-8"?><robot>{link("épaule", visual())}</robot>'
    assert "épaule" in cg.load(put("a.urdf", text.encode(encoding)))


def test_a_chain_deeper_than_pythons_stack(robot):
    joints = [joint(f"j{n}", n, n + 1, "prismatic") for n in range(1500)]
    made = robot(*map(link, reversed(range(1501))), *joints)
    made.set_joints(dict.fromkeys(made.joints, 1))
    assert made["1500"].world_from_model[0, 3] == 1500


@pytest.mark.parametrize(
    ("elements", "message"),
    [
        ([link("a")], "line 4: the link 'a' is on line 2 already"),
        (["<link/>"], "line 4: <link> needs the attribute 'name'"),
        ([joint("j", "a", "bb")], "line 4: there is no link 'bb'. Did you mean 'b'"),
        (['<joint name="j" type="fixed"/>'], "line 4: <joint> needs a <child>"),
        ([joint("j", "a", "b", "ball")], "line 4: in the joint 'j', type must be one of"),
        ([joint("j", "a", "b"), joint("k", "a", "b")], "line 5: the link 'b' hangs from 'j' already"),
        ([link("c"), joint("j", "c", "c")], "line 4: the link 'c' hangs from a missing link, or from a loop"),
        ([joint("j", "a", "b", more='<mimic joint="j"/>')], "line 4: the joint 'j' follows a cycle of mimics"),
        ([joint("j", "a", "b", "revolute", '<limit lower="low"/>')], "line 4: lower in <limit>"),
        ([joint("j", "a", "b", more='<origin quat_xyzw="0 0 0 0"/>')], "line 4: quat_xyzw in <origin>"),
        ([link("c"), joint("j", "a", "b"), joint("j", "a", "c")], "line 6: the joint 'j' is on line 5 already"),
        ([joint("j", "a", "b", more='<axis xyz="0 0 0"/>')], "line 4: .*axis must have a direction"),
        ([joint("j", "a", "b", more='<origin xyz="1 2"/>')], "line 4: xyz in <origin> must be 3 finite numbers"),
        ([joint("j", "a", "b", more='<origin rpy="0 nan 0"/>')], "line 4: rpy in <origin>"),
        ([joint("j", "a", "b", more='<origin rpy="0 1e308 0"/>')], "line 4: rpy in <origin>"),
        ([link("c", visual('<sphere radius="-1"/>'))], "line 4: in <sphere>, radius must be at least 0"),
        ([link("c", visual(""))], "line 4: <geometry> must hold a shape"),
        ([link("c", "<visual/>")], "line 4: <visual> needs a <geometry>"),
        ([link("c", visual(more='<origin xyz="up"/>'))], "line 4: xyz in <origin>"),
        ([link("c", visual(more='<material><color rgba="red"/></material>'))], "line 4: rgba in <color>"),
    ],
)
def test_a_fault_is_a_warning_that_names_its_line(robot, elements, message):
    with pytest.warns(cg.SoftcgWarning, match=rf"arm\.urdf[,:] {message}"):
        assert robot(*AB, *elements).bounds.tolist() == [[-0.5, -1, -1.5], [0.5, 1, 1.5]]


def test_links_that_cannot_be_placed_are_left_out(robot):
    with pytest.warns(cg.SoftcgWarning) as caught:
        made = robot(*AB, link("c", visual()), joint("j", "aa", "b"), joint("k", "b", "c"))
    assert "Did you mean 'a'" in str(caught[0].message)
    assert ([node.name for node in made], list(made.joints)) == (["a"], [])
    with pytest.raises(cg.FormatError, match=r"line 2: the link 'a' .* a loop"):
        robot(*AB, joint("j", "a", "b"), joint("k", "b", "a"))


@pytest.mark.parametrize(
    "turn", ['quat_xyzw="0 0 0.7071 0.7071"', 'rpy="$(optenv HOME 0 0 1.5707963)"', 'rpy="0 0 1.5707963$(optenv A)"']
)
@pytest.mark.parametrize(("parent", "kind"), [("a", "spherical"), ("world", "fixed")])
def test_other_spellings_of_a_joint(robot, turn, parent, kind):
    made = robot(*AB, joint("j", parent, "b", kind, f'<origin xyz="1 2 3" {turn}/>'))
    expected = [[0, -1, 0, 1], [1, 0, 0, 2], [0, 0, 1, 3], [0, 0, 0, 1]]
    np.testing.assert_allclose(made["b"].world_from_model, expected, atol=1e-7)
    assert not made.joints["j"].is_settable


@pytest.mark.parametrize("xyz", ["1 2 -1.5 0", "1 2 -1.5.", "1.0f 2.0f -1.5f"])
def test_numbers_as_bullet_reads_them(robot, xyz):
    with pytest.warns(cg.SoftcgWarning, match=r"is read as 1 2 -1\.5"):
        made = robot(*AB, joint("j", "a", "b", more=f'<origin xyz="{xyz}"/>'))
    assert made["b"].world_from_model[:3, 3].tolist() == [1, 2, -1.5]


@pytest.mark.parametrize(
    ("elements", "message"),
    [
        (["<link"], "line 5: this is not well-formed"),
        ([link("c", visual('<sphere radius="${r}"/>'))], "line 4: name 'r' is not defined"),
    ],
)
def test_errors_name_the_line(robot, elements, message):
    with pytest.raises(cg.FormatError, match=rf"arm\.urdf, {message}"):
        robot(*AB, *elements)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.urdf", "<sdf/>", "its root is <sdf>"),
        ("a.urdf", "<robot/>", "has no links"),
        ("a.urdf", '<!DOCTYPE r [<!ENTITY a "b">]><robot/>', "entity 'a' is refused"),
    ],
)
def test_files_that_are_not_urdf(put, name, text, message):
    with pytest.raises(cg.FormatError, match=message):
        cg.load(put(name, text))
