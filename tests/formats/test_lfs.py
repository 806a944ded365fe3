"""Git LFS pointers, in place of a model or of a file that it refers to."""

import json

import pytest
from formats.samples import png
from formats.urdf.elements import link, material, mesh, visual

import softcg as cg
from softcg.formats.loading import READERS
from softcg.formats.model_file import noting_references

POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'4d7a' * 16}\nsize 12345\n"
ADVICE = r"it is a Git LFS pointer, .*'git lfs pull'"
OBJ = "mtllib a.mtl\nusemtl m\nv 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nf 1/1 2/1 3/1\n"


@pytest.mark.parametrize("suffix", READERS)
def test_a_model(write, suffix):
    with pytest.raises(cg.FormatError, match=rf"a\{suffix}: {ADVICE}"):
        cg.load(write("a" + suffix, POINTER))


def test_a_pointer_that_an_editor_has_saved(write):
    with pytest.raises(cg.FormatError, match=ADVICE):
        cg.load_polygons(write("a.obj", "\ufeff" + POINTER.replace("\n", "\r\n")))


def test_a_buffer(write):
    write("a.bin", POINTER)
    document = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}}]}],
        "accessors": [{"bufferView": 0, "componentType": 5126, "count": 3, "type": "VEC3"}],
        "bufferViews": [{"buffer": 0, "byteLength": 36}],
        "buffers": [{"uri": "a.bin", "byteLength": 36}],  # the pointer is long enough to pass for this
    }
    with pytest.raises(cg.FormatError, match=rf"the buffer 'a\.bin' is refused, because {ADVICE}"):
        cg.load(write("a.gltf", json.dumps(document)))


@pytest.mark.parametrize("name", ["a.mtl", "t.png"])
def test_a_library_or_a_texture(write, name):
    write("a.mtl", "newmtl m\nmap_Kd t.png\n")
    write("t.png", png("red"))
    pointer = write(name, POINTER)
    with noting_references() as references, pytest.warns(cg.SoftcgWarning, match=ADVICE) as caught:
        (node,) = cg.load(write("a.obj", OBJ))
    assert (len(caught), node.material.texture) == (1, None)
    assert pointer.resolve() in references.found  # so that a batch draws the model again once it is fetched


def test_a_robots_mesh_and_texture(write):
    write("meshes/a.stl", POINTER)
    write("t.png", POINTER)
    links = link("a", visual(mesh("package://r/meshes/a.stl"))) + link("b", visual(more=material(texture="t.png")))
    with pytest.warns(cg.SoftcgWarning, match=ADVICE) as caught:
        robot = cg.load(write("r.urdf", f"<robot>{links}</robot>"))
    assert (len(caught), robot["a"].mesh, len(robot["b"].mesh.faces)) == (2, None, 12)


def test_an_mjcf_mesh(write):
    pytest.importorskip("mujoco")
    write("a.stl", POINTER)
    with pytest.raises(cg.FormatError, match=ADVICE):
        cg.load(write("a.xml", '<mujoco><asset><mesh file="a.stl"/></asset></mujoco>'))


@pytest.mark.parametrize(("make", "name"), [(cg.Texture, "wood.png"), (cg.Environment, "sky.hdr")])
def test_an_image_that_is_given_by_its_path_is_named_as_a_pointer(tmp_path, make, name):
    (tmp_path / name).write_text("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n")
    with pytest.raises(cg.FormatError, match="Git LFS pointer"):
        make(tmp_path / name)
