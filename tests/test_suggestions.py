"""A misspelling gets the right spelling."""

import subprocess
import sys

import pytest
from shapes import cube, scene_of

import softcg as cg


def animated():
    scene = cg.Scene()
    scene.add_clip(cg.Track(scene.add(cube(), name="FL_FOOT"), "translation", [0, 1], [(0, 0, 0), (1, 0, 0)]), "Run")
    return scene


MISTAKES = [
    ("shading", lambda: cg.render(cube(), shadng="flat")),
    ("size", lambda: cg.render_views(cube(), [], sise=8)),
    ("any_hit", lambda: cg.raycast(cube(), (0, 0, 0), (0, 0, 1), anyhit=True)),
    ("seconds", lambda: cg.save_turntable(cube(), "a.gif", secnds=1)),
    ("fov_y", lambda: cg.Camera.look_at((0, 0, 1), (0, 0, 0), fov=30)),
    ("color", lambda: cg.Material(colour="red")),
    ("normals", lambda: cg.Mesh([(0, 0, 0)], normal=None)),
    ("transform", lambda: cg.Scene().add(cube(), tranform=None)),
    ("intensity", lambda: cg.DirectionalLight(intensty=2)),
    ("radius", lambda: cg.modeling.sphere(radus=2)),
    ("depth", lambda: cg.render(cube(), size=4).dept),
    ("save", lambda: cg.render(cube(), size=4).svae),
    ("environment", lambda: setattr(cg.Scene(), "enviroment", None)),
    ("visible", lambda: setattr(animated()[1], "visble", False)),
    ("FL_FOOT", lambda: animated()["fl_fot"]),
    ("Run", lambda: animated().clips["Rnu"]),
    ("Run", lambda: animated().at(0, "run")),
]


@pytest.mark.parametrize(("meant", "mistake"), MISTAKES, ids=[meant for meant, _ in MISTAKES])
def test_the_error_names_what_was_meant(meant, mistake):
    with pytest.raises(cg.Error, match=f"Did you mean '{meant}'"):
        mistake()


def test_a_name_from_a_package_below_says_where_it_is():
    with pytest.raises(AttributeError, match=r"it is softcg\.modeling\.Solid"):
        cg.Solid.box(1)


def test_importing_a_package_does_not_search_the_others():
    script = "import sys; from softcg import cli; print('softcg.testing' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


def test_an_option_of_the_camera_says_where_it_goes():
    with pytest.raises(cg.ArgumentTypeError, match=r"Camera\.fit\(scene, azimuth="):
        cg.render(cube(), azimuth=30)


def test_clips_go_by_name_as_cameras_do():
    scene = animated()
    assert scene.clips["Run"] is scene.clips[0]


def test_the_node_of_a_camera_leads_to_its_name():
    scene = scene_of(cube())
    node = scene.add(cg.Camera.look_at((0, 0, 5), (0, 0, 0)), name="head")
    with pytest.raises(cg.ArgumentTypeError, match="camera='head'"):
        cg.render(scene, node)


def test_a_camera_fits_a_shape_as_it_fits_its_mesh():
    solid = cg.modeling.Solid.box((1, 2, 3))
    assert cg.Camera.fit(solid).position.tolist() == cg.Camera.fit(solid.to_mesh()).position.tolist()
