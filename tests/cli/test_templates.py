from pathlib import Path

import pytest

import softcg as cg

pytest.importorskip("xacro")

BOX = """<robot name="r"><xacro:arg name="x" default="1"/><xacro:arg name="y" default="1"/>
<link name="a"><visual><geometry><box size="$(arg x) 1 $(arg y)"/></geometry></visual></link></robot>"""


def test_xacro_arguments_in_both_spellings(softcg):
    Path("a.xacro").write_text(BOX)
    assert softcg("convert a.xacro -o a.glb --xacro-args x=4 --xacro-args y:=6").err == ""
    assert cg.load("a.glb").bounds[1].tolist() == pytest.approx([2, 3, 0.5])
    assert "--xacro-args must be like" in softcg("info a.xacro --xacro-args x").err


@pytest.mark.parametrize("command", ["render a.xacro -o a.svg", "view a.xacro -o a.png"])
def test_xacro_arguments_in_drawings_and_views(softcg, command):
    Path("a.xacro").write_text(BOX.replace('default="1"', 'default="unset"', 1))
    assert softcg(f"{command} --xacro-args x=4").err == ""
