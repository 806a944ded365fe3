import json

import pytest
from PIL import Image


def test_a_pixel_is_that_of_the_same_render(softcg):
    options = "wedge.obj --size 64x48 --azimuth 60 --shading flat"
    softcg(f"render {options} -o wedge.png")
    found = json.loads(softcg(f"explain {options} --pixel 32,28 --json").out)
    with Image.open("wedge.png") as image:
        assert tuple(found["color"]) == image.getpixel((32, 28))
    assert [each["verdict"] for each in found["contenders"]] == ["won", "behind"]


def test_a_frame_and_a_point_are_tables(softcg):
    assert "of 6 triangles are seen" in softcg("explain wedge.obj --size 64").out
    out = softcg("explain wedge.obj --point 1,1,1 --node 1 --convention direct3d").out
    assert out.startswith("Point (1, 1, -1): in view")
    assert "divide by w" in out


@pytest.mark.parametrize(
    ("options", "words"),
    [("--pixel 3", "must be X,Y"), ("--pixel 1,1 --point 1,1,1", "not both"), ("--node 1", "--node needs --point")],
)
def test_mistakes_are_one_line(softcg, options, words):
    result = softcg(f"explain wedge.obj {options}")
    assert result.status == 2
    assert words in result.complaint
