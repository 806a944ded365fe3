"""Bad input gives a clear error; never a crash or a silently blank picture."""

import numpy as np
import pytest
from shapes import assert_same_frames, front_camera, scene_of, square

import softcg as cg


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("size", each) for each in (0, (0, 10), (10, -1), (10, 10, 3), (), 2.5, "800x600", 10**6, True, [[1], 2])],
        *[("outputs", each) for each in ((), "colour", ("color", 3), None, 5, b"color")],
        *[("samples", each) for each in (0, 2, 32, "4", 4.0, True, np.array([1, 4]))],
        *[("threads", each) for each in (0, -1, 1.5, "2", 10**6, True)],
        *[("background", each) for each in ("blurple", (255, 255, 255), (1, 1), np.nan, object())],
        *[("wire_width", each) for each in (0, -1, np.nan, np.inf, 1e6, "1")],
        ("method", "scanline"),
        ("shading", "toon"),
        ("shading", None),
        ("cull", True),
        ("wireframe", "under"),
        ("wire_color", "#12"),
        ("camera", (640, 480)),
        ("scene", None),
        ("scene", np.zeros((3, 3))),
    ],
    ids=lambda value: type(value).__name__ if type(value) is object else repr(value)[:20],
)
def test_a_bad_argument_is_named(name, value):
    with pytest.raises(cg.Error, match=name) as caught:
        cg.render(**{"scene": square(), "camera": front_camera(), name: value})
    assert isinstance(caught.value, ValueError | TypeError)


def test_numpy_scalars_are_as_good_as_pythons():
    plain = {"size": (20, 10), "samples": 8, "threads": 2, "wire_width": 2.0, "wireframe": True, "outputs": ["color"]}
    from_numpy = {name: np.array(value)[()] for name, value in plain.items()}
    assert_same_frames(cg.render(square(), **from_numpy), cg.render(square(), **plain))


def test_a_misspelling_gets_a_suggestion():
    with pytest.raises(cg.ArgumentError, match="Did you mean 'gouraud'"):
        cg.render(square(), shading="gourad")


def test_a_file_name_is_pointed_to_load():
    with pytest.raises(cg.ArgumentTypeError, match=r"softcg\.load"):
        cg.render("chair.glb")


@pytest.mark.parametrize("camera", [None, front_camera()], ids=["automatic", "given"])
def test_an_empty_scene_is_an_error(camera):
    hidden = scene_of(square())
    hidden[1].visible = False
    no_faces = cg.Mesh(np.eye(3), np.zeros((0, 3), int))
    for scene in (cg.Scene(), scene_of(cg.AmbientLight()), hidden, no_faces, cg.Mesh(np.zeros((0, 3)))):
        with pytest.raises(cg.ArgumentError, match="empty"):
            cg.render(scene, camera)


def test_a_mesh_that_is_all_nan_is_an_error():
    with pytest.warns(cg.SoftcgWarning, match="NaN"), pytest.raises(cg.ArgumentError, match="empty"):
        cg.render(cg.Mesh(np.full((3, 3), np.nan), [(0, 1, 2)]))


def test_an_up_vector_along_the_view_is_an_error():
    with pytest.raises(cg.ArgumentError, match="up"):
        cg.Camera.look_at((0, 5, 0), (0, 0, 0))


def test_a_calibrated_camera_refuses_another_aspect():
    camera = cg.Camera.from_opencv([[50, 0, 20], [0, 50, 15], [0, 0, 1]], np.eye(4), (40, 30))
    with pytest.raises(cg.ArgumentError, match="size"):
        cg.render(square(), camera, 40)


def test_a_cone_edited_inside_out_is_an_error():
    spot = cg.SpotLight(inner_angle=20)
    spot.outer_angle = 10
    with pytest.raises(cg.ArgumentError, match="inner_angle"):
        cg.render(scene_of(square(), lights=[spot]), front_camera())


def test_an_omission_is_warned_of_at_every_render():
    scene = scene_of(square(uvs=None), cg.Material(texture=np.ones((2, 2))))
    for _ in range(2):
        with pytest.warns(cg.SoftcgWarning, match="texture"):
            cg.render(scene, front_camera())


@pytest.mark.parametrize("wireframe", [None, "only", "over"])
@pytest.mark.parametrize("lens", [{}, {"ortho_height": 3.0}], ids=str)
def test_extreme_coordinates_give_finite_outputs(lens, wireframe):
    random = np.random.default_rng(0)
    vertices = random.choice([-1, 0, 1], (300, 3)) * 10.0 ** random.choice([-30, -8, 0, 0, 0, 3, 12, 20], (300, 3))
    faces, lines = random.integers(0, 300, (200, 3)), random.integers(0, 300, (50, 2))
    mesh = cg.Mesh(vertices, faces, lines=lines, points=range(300))
    outputs = ("color", "depth", "normal", "barycentric", "instance")
    frame = cg.render(mesh, front_camera(**lens), outputs=outputs, wireframe=wireframe)
    assert frame.instance.any()
    for name in outputs:
        assert np.isfinite(frame[name]).all(), name
