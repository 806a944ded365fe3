from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import softcg as cg

WARM_PLY = """ply
format ascii 1.0
element vertex 3
property float x
property float y
property float z
property float heat
element face 1
property list uchar int vertex_indices
end_header
0 0 0 7
1 0 0 7
0 1 0 7
3 0 1 2
"""


def pixels(path):
    with Image.open(path) as image:
        return np.asarray(image)


def written(folder):
    return {path.name for path in folder.iterdir()} - {"wedge.obj"}


def test_with_no_options_it_draws_what_the_library_draws(softcg):
    assert softcg("render wedge.obj") == (0, "wrote wedge.png (color, 800x600)\n", "")
    assert np.array_equal(pixels("wedge.png"), cg.render(cg.load("wedge.obj")).color)


@pytest.mark.parametrize(
    ("flags", "options", "view"),
    [
        ("--shading unlit --threads 1 --method zbuffer", {"shading": "unlit"}, {}),
        ("--samples 16", {"samples": 16}, {}),
        ("--shading phong", {"shading": "phong"}, {}),
        ("--exposure 4 --tone-mapping none", {"exposure": 4, "tone_mapping": "none"}, {}),
        ("--background environment", {"background": "environment"}, {}),
        ("--cull front", {"cull": "front"}, {}),
        ("--wireframe", {"wireframe": True}, {}),
        ("--wireframe over --wire-color red", {"wireframe": "over", "wire_color": "red"}, {}),
        ("--wireframe --wire-width 2.5", {"wireframe": True, "wire_width": 2.5}, {}),
        ("--background '#808080'", {"background": "#808080"}, {}),
        ("--background 1,0.5,0", {"background": (1, 0.5, 0)}, {}),
        ("--azimuth -70 --elevation 90", {}, {"azimuth": -70, "elevation": 90}),
        ("--background 202428", {"background": "#202428"}, {}),
        ("--up -z", {}, {"up": (0, 0, -1)}),
        ("--up 0,-1,0", {}, {"up": (0, -1, 0)}),
        ("--fov-y 80 --margin 0.2", {}, {"fov_y": 80, "margin": 0.2}),
        ("--orthographic", {}, {"orthographic": True}),
    ],
)
def test_flags_mean_what_the_library_means(softcg, flags, options, view):
    result = softcg(f"render wedge.obj -o out.png --size 64x48 {flags}")
    assert (result.status, result.err) == (0, "")
    scene = cg.load("wedge.obj")
    lit = scene.standing_along(view.get("up"))
    assert np.array_equal(pixels("out.png"), cg.render(lit, cg.Camera.fit(scene, (64, 48), **view), **options).color)
    assert not np.array_equal(pixels("out.png"), cg.render(scene, size=(64, 48)).color)


@pytest.mark.parametrize(
    ("flags", "files"),
    [
        ("-o a.jpg --outputs depth,color", {"a.jpg": "color", "a_depth.jpg": "depth"}),
        ("-o a.npy --outputs depth", {"a.npy": "depth"}),
        ("-o a.png --outputs depth,depth.npy,depth.png", {"a.png": "depth", "a.npy": "depth"}),
        ("-o a.b.WEBP --outputs uv,normal", {"a.b_uv.WEBP": "uv", "a.b_normal.WEBP": "normal"}),
        ("--outputs color,depth.npy", {"wedge.png": "color", "wedge_depth.npy": "depth"}),
    ],
)
def test_it_writes_and_names_a_file_for_each_output(softcg, folder, flags, files):
    result = softcg(f"render wedge.obj --size 8 {flags}")
    assert written(folder) == set(files)
    assert set(result.out.splitlines()) == {f"wrote {name} ({output}, 8x8)" for name, output in files.items()}


@pytest.mark.parametrize(
    ("flags", "options", "environment"),
    [
        ("--shadows", {"shadows": True}, "studio"),
        ("--ground", {"ground": True}, "studio"),
        ("--ambient-occlusion", {"ambient_occlusion": True}, "studio"),
        ("--ambient-occlusion 1", {"ambient_occlusion": 1}, "studio"),
        ("--anisotropy 1", {"anisotropy": 1}, "studio"),
        ("--background photo.png", {"background": "photo.png"}, "studio"),
        ("--environment photo.png", {}, "photo.png"),
        ("--environment none", {}, None),
    ],
)
def test_light_and_surroundings(softcg, examples, flags, options, environment):
    Image.new("RGB", (8, 4), "teal").save("photo.png")
    result = softcg(f"render '{examples / 'knot.obj'}' -o out.png --size 64 {flags}")
    assert (result.status, result.err) == (0, "")
    scene = cg.load(examples / "knot.obj")
    assert not np.array_equal(pixels("out.png"), cg.render(scene, size=64).color)
    scene.environment = environment
    assert np.array_equal(pixels("out.png"), cg.render(scene, size=64, **options).color)


def test_npy_holds_exact_values(softcg):
    softcg("render wedge.obj -o new/folder/a.png --size 40x30 --outputs color,depth.npy")
    frame = cg.render(cg.load("wedge.obj"), size=(40, 30), outputs=("color", "depth"))
    assert np.array_equal(np.load("new/folder/a_depth.npy"), frame.depth)
    assert np.array_equal(pixels("new/folder/a.png"), frame.color)


def test_radiance_goes_to_an_exr_and_color_is_refused_there(softcg):
    import OpenEXR

    softcg("render wedge.obj -o a.exr --size 40x30 --exposure 9")
    frame = cg.render(cg.load("wedge.obj"), size=(40, 30), outputs="radiance", exposure=9)
    assert np.array_equal(OpenEXR.File("a.exr").channels()["RGBA"].pixels, frame.radiance)
    refused = softcg("render wedge.obj -o b.exr --outputs color")
    assert refused.status == 2
    assert "radiance" in refused.complaint


def test_an_exr_beside_the_picture_is_replaced_only_while_it_is_as_softcg_wrote_it(softcg):
    import OpenEXR

    for side in (20, 30):
        assert softcg(f"render wedge.obj -o a.png --size {side} --outputs color,depth.exr").status == 0
        depth = cg.render(cg.load("wedge.obj"), size=side, outputs="depth").depth
        assert np.array_equal(OpenEXR.File("a_depth.exr").channels()["Y"].pixels, depth)
    OpenEXR.File({}, {"Y": depth}).write("a_depth.exr")
    assert "did not write" in softcg("render wedge.obj -o a.png --outputs color,depth.exr").complaint


def test_a_background_lies_behind_an_output_that_is_alone_and_leaves_a_mask_beside_color(softcg):
    softcg("render wedge.obj -o a.png --size 20 --outputs depth --background red")
    assert pixels("a.png")[0, 0].tolist() == [255, 0, 0, 255]
    softcg("render wedge.obj -o b.png --size 20 --outputs color,depth --background red")
    assert pixels("b_depth.png")[0, 0, 3] == 0


def test_a_property_of_a_ply_is_an_output(softcg):
    Path("warm.ply").write_text(WARM_PLY)
    assert "data      heat\n" in softcg("info warm.ply").out
    softcg("render warm.ply -o heat.npy --size 16 --outputs heat")
    assert np.load("heat.npy").max() == pytest.approx(7)
    assert "Did you mean 'heat'?" in softcg("render warm.ply --outputs haet").complaint


def test_only_a_file_that_was_named_is_replaced(softcg, folder):
    for name in ("wedge.png", "wedge-2_depth.png"):
        Path(name).write_bytes(b"a texture")
    softcg("render wedge.obj --size 8 --outputs color,depth")
    assert written(folder) == {"wedge.png", "wedge-2_depth.png", "wedge-3.png", "wedge-3_depth.png"}
    assert Path("wedge.png").read_bytes() == Path("wedge-2_depth.png").read_bytes() == b"a texture"
    softcg("render wedge.obj --size 8 -o wedge.png")
    assert pixels("wedge.png").shape == (8, 8, 4)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--shading phnog", "Did you mean 'phong'?"),
        ("--shadin flat", "--shading"),
        ("--outputs color,dpeth", "Did you mean 'depth'?"),
        ("--outputs depth.npz", "Did you mean '.npy'?"),
        ("--outputs color,", "--outputs must be names between commas"),
        ("--background whtie", "Did you mean 'white'?"),
        ("--wire-color 255,0,0", "--wire-color must lie from 0 to 1: write ff0000 or 1,0,0"),
        ("--background 255,128,0", "--background must lie from 0 to 1: write ff8000 or 1,0.502,0"),
        ("--background 1.5,0,0", "each channel of --background must be from 0 to 1"),
        ("--joint elbow", "--joint must be like elbow=0.5"),
        ("--joint elbow=nan", "--joint elbow must be finite"),
        ("--environment sky.hdr", "there is no file 'sky.hdr'"),
        ("--background photo.jpg", "photo.jpg"),
        ("--exposure 0", "--exposure must be above 0"),
        ("--ambient-occlusion 0", "--ambient-occlusion must be above 0"),
        ("--time soon", "--time must be a number"),
        ("--size 800*600", "--size must be like 800x600"),
        ("--size 0x600", "--size must be from 1"),
        ("--samples 3", "--samples must be one of 1, 4, 8, 16"),
        ("--threads 0", "--threads must be from 1"),
        ("--wire-width wide", "--wire-width must be a number"),
        ("--azimuth nan", "--azimuth must be finite"),
        ("--fov-y 180", "--fov-y"),
        ("--margin 0.5", "--margin must be from 0"),
        ("--up w", "--up"),
        ("--asset-root nowhere", "--asset-root"),
        ("-o a.pgn", "Did you mean '.png'?"),
        ("-o wedge.obj/a.png", "cannot write"),
        ("-o a.webp --size 16384x1", "use PNG"),
    ],
)
def test_a_mistake_is_one_line_and_comes_before_the_model_is_opened(softcg, folder, flags, words):
    result = softcg(f"render absent.obj {flags}")
    assert result.status != 0
    assert result.complaint.startswith("softcg: error: ")
    assert words in result.complaint
    assert not written(folder)


@pytest.mark.parametrize(
    "flags", ["--wire-width 3", "--wire-color red", "--fov-y 50 --orthographic", "--environment none --shading flat"]
)
def test_an_option_without_effect_is_pointed_out(softcg, flags):
    result = softcg(f"render wedge.obj --size 8 {flags}")
    assert result.status == 0
    assert result.complaint.startswith(f"softcg: warning: {flags.split()[0]} does nothing")


def test_asset_root_lets_in_a_far_material(softcg, folder):
    Path("far.mtl").write_text("newmtl red\nKd 1 0 0\n")
    Path("a/b").mkdir(parents=True)
    Path("a/b/m.obj").write_text("mtllib ../../far.mtl\nusemtl red\n" + Path("wedge.obj").read_text())
    line = "render a/b/m.obj -o a.png --size 16 --shading unlit"
    assert "set --asset-root to" in softcg(line).complaint
    assert softcg(f"{line} --asset-root .").err == ""
    assert pixels("a.png")[8, 8].tolist() == [255, 0, 0, 255]


def test_up_turns_the_lights_and_the_ground_with_the_camera(softcg):
    scene = cg.load("wedge.obj")
    as_given = cg.contact_sheet(scene, 200, up="z", ground=True).color
    assert scene.up == "y"
    scene.up = "z"
    assert np.array_equal(as_given, cg.contact_sheet(scene, 200, ground=True).color)
    assert softcg("render wedge.obj --size 64 --up z --ground").err == ""
    assert np.array_equal(pixels("wedge.png"), cg.render(scene, size=64, ground=True).color)
    assert "--ground needs up to be x, y, z, -x" in softcg("render wedge.obj --up 1,1,0 --ground").complaint


def test_among_many_models_each_warning_names_its_own(softcg):
    for name in "ab":
        Path(f"{name}.obj").write_text("v 0 0 0\nv 1 0 0\nv 2 0 0\nf 1 2 3\n")
    first, second = softcg("render a.obj b.obj -o out/ --size 8").err.splitlines()
    assert "a.obj: the picture is empty" in first
    assert "b.obj: the picture is empty" in second
