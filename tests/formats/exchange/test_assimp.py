import struct
import sys

import numpy as np
import pytest
from formats.exchange.probes import RED, color_at

import softcg as cg
from softcg.errors import MissingExtraError, SoftcgWarning


def chunk(kind, *contents):
    content = b"".join(contents)
    return struct.pack("<HI", kind, 6 + len(content)) + content


def two_coloured_3ds():
    def material(name, color):
        return chunk(0xAFFF, chunk(0xA000, name), chunk(0xA020, chunk(0x0011, bytes(color))))

    vertices = chunk(0x4110, struct.pack("<H12f", 4, 0, 0, 3, 1, 0, 3, 1, 2, 3, 0, 2, 3))
    groups = [chunk(0x4130, name, struct.pack("<2H", 1, face)) for face, name in enumerate([b"red\0", b"gr\xe5\0"])]
    faces = chunk(0x4120, struct.pack("<9H", 2, 0, 1, 2, 0, 0, 2, 3, 0), *groups)
    tile = chunk(0x4000, b"W\xfcrfel\0", chunk(0x4100, vertices, faces))
    return chunk(0x4D4D, chunk(0x3D3D, material(b"red\0", RED), material(b"gr\xe5\0", [128] * 3), tile))


def test_a_wrong_3ds_index_costs_only_its_face(write):
    data = two_coloured_3ds().replace(struct.pack("<4H", 0, 2, 3, 0), struct.pack("<4H", 1, 2, 99, 0))
    with pytest.warns(SoftcgWarning, match="1 of its 2 faces"):
        assert cg.load(write("a.3ds", data)).triangles().tolist() == [[[0, 0, 3], [1, 0, 3], [1, 2, 3]]]


@pytest.mark.parametrize(
    "damaged",
    [
        chunk(0x4110, struct.pack("<H3f", 900, 0, 0, 0)) + chunk(0x4120, struct.pack("<5H", 1, 0, 1, 2, 0)),
        struct.pack("<HI", 0x4110, 10**6),
    ],
    ids=["count", "length"],
)
def test_a_damaged_3ds_object_leaves_the_others(write, damaged):
    data = chunk(0x4D4D, chunk(0x3D3D, chunk(0x4000, b"bad\0", chunk(0x4100, damaged)), two_coloured_3ds()[12:]))
    with pytest.warns(SoftcgWarning, match="the object 'bad'"):
        assert len(cg.load(write("a.3ds", data))["Würfel"].mesh.faces) == 2


def test_3ds_is_z_up_with_one_node_an_object_and_latin_1_names(write):
    scene = cg.load(write("a.3ds", two_coloured_3ds()))
    assert (scene.up, [node.name for node in scene]) == ("z", ["Würfel"])
    np.testing.assert_allclose(scene.bounds, [[0, 0, 3], [1, 2, 3]])
    assert [color_at(scene, 0.8, 0.2), color_at(scene, 0.2, 0.8)] == [RED, [128] * 3]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.3ds", b"", "not a 3DS file"),
        ("a.3ds", two_coloured_3ds()[:-9], "cut short"),
    ],
    ids=["empty", "cut 3ds"],
)
def test_errors(write, name, content, message):
    with pytest.raises(cg.FormatError, match=f"{name}: .*{message}"):
        cg.load(write(name, content))


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [("a.3ds", "assimp_py", "assimp"), ("a.fbx", "ufbx", "fbx"), ("a.stp", "cascadio", "step")],
)
def test_a_missing_extra_is_named(write, monkeypatch, name, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(MissingExtraError, match=rf"\[{extra}\]"):
        cg.load(write(name, ""))
