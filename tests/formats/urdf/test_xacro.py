"""xacro templates. Each load starts a process, so the rules for expressions are tested without one."""

import re
import warnings

import numpy as np
import pytest
from formats.urdf.elements import joint, link, mesh, visual

import softcg as cg
from softcg.batch.inputs import find_models
from softcg.formats.model_file import noting_references
from softcg.formats.urdf import expansion
from softcg.formats.urdf.expressions import TemplateError, evaluate, functions
from softcg.viewer.uploads import Upload

xacro = pytest.importorskip("xacro")

TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"
SECRET = "hunter2"


def template(*elements, name='name="r"'):
    return "\n".join([f'<robot {name} xmlns:xacro="http://www.ros.org/wiki/xacro">', *elements, "</robot>"])


@pytest.fixture
def load(put):
    """Load a template with these elements, which start on line 2."""
    return lambda *elements, **options: cg.load(put("arm/urdf/arm.urdf.xacro", template(*elements)), **options)


def names(scene):
    return [node.name for node in scene]


SEGMENTS = """<xacro:property name="shape"><box size="1 2 3"/></xacro:property>
<xacro:macro name="segments" params="parent todo *origin scale:=^|1">
  <xacro:if value="${todo}">
    <xacro:property name="each" value="${todo.pop(0)}" lazy_eval="false"/>
    <xacro:property name="child" value="$(arg prefix)${each.name.lower()}"/>
    <link name="${child}"><visual><geometry><xacro:insert_block name="shape"/></geometry></visual></link>
    <joint name="to_${child}" type="revolute">
      <parent link="${parent}"/><child link="${child}"/><xacro:insert_block name="origin"/>
      <limit lower="${-each['limit']}" upper="${math.sqrt(each.limit ** 2) * scale}"/>
    </joint>
    <xacro:segments parent="${child}" todo="${todo}">
      <origin xyz="${' '.join([str(scale * x) for x in each.xyz])}" rpy="0 ${radians(30)} ${pi / 2}"/>
    </xacro:segments>
  </xacro:if>
</xacro:macro>"""
CONFIG = """joints:
  - {name: A, limit: !degrees 90, xyz: [0, 0, !millimeters 250]}
  - {name: B, limit: !radians pi/4, xyz: [1, 0, 0]}
  - {name: C, limit: 1, xyz: [0, 0, 0]}
"""


def test_a_robot_is_what_xacro_itself_makes_of_it(put):
    put("arm/urdf/inc/segments.xacro", template(SEGMENTS, name=""))
    put("arm/config/arm.yaml", CONFIG)
    path = put(
        "arm/urdf/arm.urdf.xacro",
        template(
            '<xacro:arg name="prefix" default=""/><xacro:arg name="tool" default="true"/>',
            '<xacro:include filename="inc/seg*.xacro"/><xacro:property name="scale" value="2"/><link name="base"/>',
            '<xacro:include filename="absent.xacro" optional="true"/>',
            """<xacro:segments parent="base" todo="${list(xacro.load_yaml('../config/arm.yaml').joints)}">""",
            '<origin xyz="0 0 1"/></xacro:segments><xacro:if value="$(arg tool)"><link name="tool"/></xacro:if>',
        ),
    )
    with noting_references() as references:
        ours = cg.load(path, xacro_args={"prefix": "left_", "tool": False})
    urdf = xacro.process_file(str(path), mappings={"prefix": "left_", "tool": "false"}).toxml()
    theirs = cg.load(put("plain.urdf", urdf))
    assert names(ours) == names(theirs) == ["base", "left_a", "left_b", "left_c"]
    assert (ours.up, ours.unit) == ("z", "m")
    assert ours.joints["to_left_a"].limits == pytest.approx((-np.pi / 2, np.pi))
    assert ours["left_b"].world_from_model[2, 3] == 1.5
    assert [each.limits for each in ours.joints.values()] == [each.limits for each in theirs.joints.values()]
    np.testing.assert_array_equal(ours.triangles(), theirs.triangles())
    assert {"segments.xacro", "arm.yaml"} <= {each.name for each in references.found}


def test_find_resolves_as_package_does(put):
    """The package's folder was renamed, the template calls itself URDF, and Windows has saved a part."""
    put("arm-main/package.xml", "<package><name>arm</name></package>")
    put("arm-main/meshes/a.obj", TRIANGLE)
    part = template(link("a", visual(mesh("file://$(find arm)/meshes/a.obj"))), "<!-- a -- b -->")
    put("arm-main/parts/a.xacro", part.replace("\n", "\r\n").encode("utf-16"))
    put("arm-main/more/b.xacro", template(link("b", visual(mesh("$(find arm)/meshes/a.obj")))))
    includes = (f'<xacro:include filename="$(find arm)/{name}.xacro"/>' for name in ("parts/a", "more/*"))
    robot = cg.load(put("arm-main/robots/old/arm.urdf", template(*includes, name='name="$(arg name)"')))
    assert (names(robot), len(robot.triangles())) == (["a", "b"], 2)


def test_another_package_needs_asset_root_and_costs_only_its_own_macros(put, load, tmp_path):
    put("eye/package.xml", "<package><name>eye</name></package>")
    put("eye/urdf/eye.xacro", template('<xacro:macro name="eye"><link name="eye"/></xacro:macro>'))
    elements = link("a", visual()), '<xacro:include filename="$(find eye)/urdf/eye.xacro"/>', "<xacro:eye/>"
    with pytest.warns(cg.SoftcgWarning) as caught:
        assert names(load(*elements)) == ["a"]
    assert re.search("line 3: the include .* set asset_root to .*workspace$", str(caught[0].message))
    assert "line 4: <xacro:eye> is left out" in str(caught[1].message)
    assert names(load(*elements, asset_root=tmp_path / "workspace")) == ["a", "eye"]


def test_warnings_name_the_file_and_the_line_that_were_written(put, load):
    put("arm/urdf/b.xacro", template('<xacro:macro name="m">', link("b", visual("<cone/>")), "</xacro:macro>"))
    elements = '<xacro:include filename="b.xacro"/><xacro:arg name="side" default="l"/>', "<xacro:m/>", "<m/>"
    with pytest.warns(cg.SoftcgWarning) as caught:
        load(*elements, link("a", visual()), "${xacro.warning('old')}", xacro_args={"sides": "r"})
    text = "\n".join(str(each.message) for each in caught)
    assert "b.xacro: line 3: <cone> is left out" in text
    assert "arm.urdf.xacro: line 4: <m> is left out; to call that macro, write <xacro:m>" in text
    assert "no argument 'sides'. Did you mean 'side'?" in text
    assert "the template says 'old'" in text


def test_the_environment_is_never_read(load, monkeypatch):
    monkeypatch.setenv("ROBOT", SECRET)
    robot = load(link("$(optenv ROBOT a)", visual()), link("$(env B)$(eval 1+2)"), xacro_args={"B": "b"})
    assert names(robot) == ["a", "b3"]
    with pytest.raises(cg.FormatError, match=r"line 2: 'ROBOT' needs a value .*xacro_args"):
        load(link("$(env ROBOT)"))


def test_includes_stay_in_their_folders(put, load):
    outside = put("private/x.xacro", template(link(SECRET)))
    put("arm/urdf/keep", "").with_name("link.xacro").symlink_to(outside)
    paths = [outside, "../../private/x.xacro", "$(find arm)/../private/x.xacro", "link.xacro", f"file://{outside}"]
    patterns = [outside.with_name("*"), "../../*/x.xacro", "l*.xacro", "$(find arm)/../private/*"]
    with pytest.warns(cg.SoftcgWarning, match="left out"):
        robot = load(link("a", visual()), *(f'<xacro:include filename="{each}"/>' for each in paths + patterns))
    assert names(robot) == ["a"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("../x.yaml", SECRET, "is refused, because it lies outside"),
        (".config/x.yaml", SECRET, "if not hidden"),
        ("notes.txt", SECRET, "reads .yaml"),
        ("x.yaml", "!!python/object/apply:os.getcwd []", "could not determine a constructor"),
        ("x.yaml", "!degrees (x for x in [1]).gi_frame", "the attribute 'gi_frame' is refused"),
    ],
)
def test_yaml_that_is_refused(put, load, name, text, message):
    put(f"arm/{name}", text)
    with pytest.raises(cg.FormatError, match=message):
        load(link(f"${{xacro.load_yaml('../{name}')}}", visual()))


DOUBLING = '<xacro:macro name="m" params="s"><xacro:m s="${s}${s}"/></xacro:macro><xacro:m s="x"/>'


@pytest.mark.parametrize(
    ("element", "message"),
    [
        (link("${[x.__class__ for x in [1]]}"), "line 2: the attribute '__class__' is refused"),
        (link("$(eval pi.real)"), "the attribute 'real' is refused"),
        (link("${python.vars()}"), "'vars' is unknown, or refused"),
        (link("${size}"), "line 2: name 'size' is not defined"),
        ("<xacro:wheel/>", "line 2: unknown macro name: xacro:wheel"),
        ('<xacro:include filename="arm.urdf.xacro"/>', "nested without end"),
        ('<property name="a" value="1"/>', "old syntax; write <xacro:property>"),
        ('<xacro:include filename="$(find other)/urdf/arm.urdf.xacro"/>${a}', "before that, the include .* not found"),
        (DOUBLING, "longer than the limit of 1,000,000"),
        (link("${'x' * 999999}") * 60, "limit of 50,000,000 characters"),
        ('<xacro:macro name="m"/>', "no links; this looks like a part of a template"),
    ],
    ids=range(11),
)
def test_errors(load, element, message):
    with pytest.raises(cg.FormatError, match=message):
        load(element)


def test_an_included_file_has_the_limits_of_any_xml(put, load):
    put("arm/urdf/b.xacro", '<!DOCTYPE r [<!ENTITY a "b">]><robot/>')
    with pytest.raises(cg.FormatError, match=r"arm\.urdf\.xacro: in .*b\.xacro, line 1: the XML entity"):
        load('<xacro:include filename="b.xacro"/>')


def test_macros_that_multiply(load):
    macros = (
        '<xacro:macro name="a">',
        f"<g>{'<b/>' * 1000}</g>",
        '</xacro:macro><xacro:macro name="c">',
        "<xacro:a/>" * 101,
    )
    with pytest.raises(cg.FormatError, match="limit of 100,000 elements"):
        load(*macros, "</xacro:macro><xacro:c/>")


def test_a_template_that_never_ends(load, monkeypatch):
    monkeypatch.setattr(expansion, "MAX_SECONDS", 0.3)
    with pytest.raises(cg.FormatError, match=r"more than the limit of 0\.3 seconds"):
        load(link("${sum(1 for a in range(999999) for b in range(999999))}"))


def test_arguments_are_checked(put):
    with pytest.raises(cg.ArgumentTypeError, match="xacro_args must be a dict"):
        cg.load(put("a.xacro", ""), xacro_args="a:=1")
    with pytest.raises(cg.ArgumentError, match="only for xacro templates"):
        cg.load(put("a.obj", TRIANGLE), xacro_args={"a": 1})


PACKAGE = {
    "a_macros.xacro": template('<xacro:include filename="colors.xacro"/><xacro:macro name="m"><link/></xacro:macro>'),
    "body.xacro": template(link("body", visual()), name=""),
    "colors.xacro": template('<material name="red"/><gazebo/>'),
    "robot.urdf.xacro": template('<xacro:include filename="body.xacro"/>'),
    "world.xacro": '<sdf name="w"><link/></sdf>',
}


def test_a_folder_stands_for_its_robots_and_not_their_parts(put, tmp_path):
    more = {"cut.xacro": "<robot", "with_macro.xacro": template('<xacro:if value="1"><xacro:m/></xacro:if>')}
    for name, text in (PACKAGE | more).items():
        folder = put(name, text).parent
    found = sorted(model.name for model in find_models(folder, None, tmp_path / "out"))
    assert found == ["cut.xacro", "robot.urdf.xacro", "with_macro.xacro"]


def test_the_viewer_opens_the_robot_among_dropped_files():
    files = {"a.obj": TRIANGLE, **PACKAGE, "body.xacro": template(link("body", visual()))}
    payload = memoryview("".join(files.values()).encode())
    with warnings.catch_warnings(action="error"):
        view = Upload([[name, len(text)] for name, text in files.items()], payload).open_best()
    assert (view.source["path"], names(view.scene)) == ("robot.urdf.xacro", ["body"])


def value_of(expression):
    python, math = functions()
    symbols = {"d": {"a": [1, 2], "b": {"c": "x y"}}, "form": "{}_{n:.1f}", "spy": "{0.__globals__}"}
    return evaluate(expression, python | math | symbols, xacro.NameSpace)


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        (" -2**2 / 8 + 7 // 2 % 2 + (1 << 2)", 4.5),
        ("degrees(atan2(1, 1)) if 'a' in d and not d.get('z') else undefined", 45),
        ("d.b.c.split(' ')[::-1]", ["y", "x"]),
        ("[k * n for k in d.keys() for n in d['a'] if n > 1]", ["aa", "bb"]),
        ("sorted(map(str.upper, d), key=lambda s: -ord(s))", ["B", "A"]),
        ("form.format('j', n=2) + '%02d' % 3", "j_2.003"),
        ("type(d) == dict and isinstance(1.0, float) and max(*d.a) is not None", True),
    ],
)
def test_expressions(expression, value):
    assert value_of(expression) == value


@pytest.mark.parametrize(
    "expression",
    [
        "().__class__",
        "(lambda: d.a.__class__)()",
        "[__import__('os') for _ in 'a']",
        "[__builtins__ for _ in 'a']",
        "(lambda __attribute: 1)(1)",
        "(x for x in 'a').gi_frame",
        "d.__class__",
        "d.get.__self__",
        "dict.mro()",
        "type(type(1))",
        "type(range)",
        "spy.format(range)",
        "str.format(spy, range)",
        "spy.format_map(d)",
        "f'{d}'",
        "(x := 1)",
        "[1 for range.x in 'a']",
        "9**9**9",
        "1 << 10**10",
        "[0] * 10**10",
        "10**10 * 'a'",
        "sum(range(10**15))",
    ],
)
def test_expressions_that_are_refused(expression):
    with pytest.raises(TemplateError):
        value_of(expression)


@pytest.mark.parametrize("name", ["open", "eval", "getattr", "vars", "globals", "print", "factorial"])
def test_functions_that_are_absent(name):
    with pytest.raises(NameError):
        value_of(f"[{name} for _ in 'a']")


def test_an_element_whose_tag_is_computed_keeps_its_own_name(load):
    macro = """<xacro:macro name="part" params="tag"><xacro:element xacro:name="${tag}" name="base"/></xacro:macro>"""
    assert names(load(macro, '<xacro:part tag="link"/>', '<link name="a"/>', joint("j", "base", "a"))) == ["base", "a"]
