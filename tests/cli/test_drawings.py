"""`softcg render` and `softcg sheet` with an SVG file."""

from pathlib import Path

import pytest
from PIL import Image

import softcg as cg


def test_render_draws_what_the_library_does(softcg):
    scene = cg.load("wedge.obj")
    assert softcg("render wedge.obj -o a.SVG") == (0, "wrote a.SVG (lines, 800x600)\n", "")
    assert Path("a.SVG").read_text() == cg.draw(scene, title="wedge.obj").svg()

    options = "--hidden dashed --crease-angle 80 --line-color red --line-width 3 --background ffffff --threads 1"
    assert softcg(f"render wedge.obj -o a.svg --size 300 --azimuth 10 --up z --orthographic {options}").status == 0
    camera = cg.Camera.fit(scene, 300, azimuth=10, up="z", orthographic=True)
    look = {"hidden": "dashed", "crease_angle": 80, "line_color": "red", "line_width": 3, "background": "white"}
    assert Path("a.svg").read_text() == cg.draw(scene, camera, title="wedge.obj", **look).svg()


def test_sheet_draws_what_the_library_does(softcg):
    scene = cg.load("wedge.obj")
    assert softcg("sheet wedge.obj -o a.svg") == (0, "wrote a.svg (lines, 1200x900)\n", "")
    assert Path("a.svg").read_text() == cg.draw_sheet(scene, title="wedge.obj").svg()

    softcg("sheet wedge.obj -o a.svg --size 1600x640 --layout first-angle --hidden dropped --up z --margin 0.12")
    options = {"layout": "first-angle", "hidden": "dropped", "up": "z", "margin": 0.12}
    assert Path("a.svg").read_text() == cg.draw_sheet(scene, (1600, 640), title="wedge.obj", **options).svg()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("render -o a.svg --shading pbr", "--shading does not apply to an SVG: its lines are not shaded"),
        ("render -o a.svg --outputs depth", "--outputs does not apply to an SVG: it holds lines"),
        ("render -o a.svg --wire-width 2", "use --line-width"),
        ("render -o a.svg --background photo.png", "--background must be a colour"),
        ("render -o a.svg --background environment", "--background must be a colour"),
        ("render -o a.svg --crease-angle 181", "--crease-angle must be from 0 to 180"),
        ("sheet -o a.svg --azimuth 10", "views are fixed"),
        ("sheet -o a.svg --shadows", "--shadows does not apply"),
        ("render -o a.png --hidden dashed", "--hidden is for line drawings"),
        ("sheet --layout first-angle", "--layout is for line drawings"),
    ],
)
def test_an_option_that_makes_no_sense_is_refused_before_the_model_is_read(softcg, line, words):
    Image.new("RGB", (2, 2)).save("photo.png")
    result = softcg(f"{line} absent.obj")
    assert result.status == 2
    assert words in result.complaint
