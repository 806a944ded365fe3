"""Files from Binomial's encoder (see streams/encode_ktx2.py), against the pixels that went into it."""

import struct
import sys
from pathlib import Path

import numpy as np
import pytest
from formats.gltf.documents import PIXELS, UVS, data_uri
from numpy.testing import assert_allclose

import softcg as cg
from softcg.formats import image_allowance, isolation

ETC1S, UASTC = ((Path(__file__).parent / "streams" / f"{name}.ktx2").read_bytes() for name in ("etc1s", "uastc"))
ENCODED = PIXELS.repeat(4, axis=0).repeat(8, axis=1)


def show(doc, image, fallback=False):
    fields = {"bufferView": doc.view(image), "mimeType": "image/ktx2"} if isinstance(image, bytes) else image
    extensions = {"KHR_texture_basisu": {"source": doc.add("images", **fields)}}
    texture = doc.texture(extensions=extensions) if fallback else doc.add("textures", extensions=extensions)
    doc.show(TEXCOORD_0=UVS, material=doc.textured_material(texture))
    doc.json["extensionsUsed"] = ["KHR_texture_basisu"]
    doc.json["extensionsRequired"] = [] if fallback else ["KHR_texture_basisu"]


def images(scene):
    return [node.material.texture and node.material.texture.image for node in scene]


def patched(data, offset, *numbers):
    return data[:offset] + struct.pack(f"<{len(numbers)}I", *numbers) + data[offset + 4 * len(numbers) :]


@pytest.fixture
def children(monkeypatch):
    started, convert = [], isolation.convert
    monkeypatch.setattr(isolation, "convert", lambda *args: started.append(args) or convert(*args))
    return started


def test_both_codecs_from_anywhere_in_one_child(doc, children):
    (doc.folder / "a.ktx2").write_bytes(ETC1S + b"\0")
    for image in (ETC1S, {"uri": data_uri(UASTC)}, {"uri": "a.ktx2"}, ETC1S):
        show(doc, image)
    show(doc, UASTC, fallback=True)
    descriptor = struct.unpack_from("<I", ETC1S, 48)[0]
    red_and_green = bytearray(ETC1S)
    red_and_green[descriptor + 31], red_and_green[descriptor + 47] = 3, 4
    show(doc, bytes(red_and_green))
    scene = doc.load()
    *colours, two_channels = images(scene)
    for image, slack in zip(colours, (8, 1, 8, 8, 1), strict=True):
        assert_allclose(image, ENCODED, atol=slack)
    assert_allclose(two_channels[..., 1], ENCODED[..., 3], atol=8)
    assert (two_channels[..., 2:] == (0, 255)).all()
    assert len(children) == 1
    camera = cg.Camera.look_at((0.25, 0.25, 1), (0.25, 0.25, 0), ortho_height=0.01)
    assert_allclose(cg.render(scene, camera, 2, shading="unlit").color[0, 0, 0], 255, atol=8)


def test_a_damaged_image_costs_only_itself(doc):
    show(doc, ETC1S[:-9])
    show(doc, UASTC[:-9], fallback=True)
    show(doc, patched(UASTC, 12, 43))  # plain RGBA, which glTF does not allow
    show(doc, UASTC)
    with pytest.warns(cg.SoftcgWarning, match=r"images\[\d\]: cannot read the image") as said:
        cut, replaced, plain, sound = images(doc.load())
    assert (len(said), cut, plain, replaced.tolist()) == (3, None, None, PIXELS.tolist())
    assert str(said[1].message).endswith("its fallback is used")
    assert_allclose(sound, ENCODED, atol=1)


def test_random_damage_gives_a_warning_or_an_image_of_the_stated_size(doc, recwarn):
    rng = np.random.default_rng(0)
    for original in (ETC1S, UASTC) * 40:
        data = np.frombuffer(original, np.uint8).copy()
        data[rng.integers(40, len(data), 2)] = rng.integers(256, size=2)
        show(doc, data.tobytes())
    found = images(doc.load())
    assert {None if each is None else each.shape for each in found} == {None, ENCODED.shape}
    assert len(recwarn) == sum(each is None for each in found)


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (ETC1S[:50], "ends within its KTX2 header"),
        (patched(ETC1S, 20, 2**31, 2**31), "more than the limit of 169,000,000 pixels"),
        (patched(ETC1S, 20, 8192, 8192), "claims 8192x8192 pixels"),
        (patched(ETC1S, 36, 6), "not a single 2D texture"),
    ],
    ids=["short", "huge", "compressed", "cube"],
)
def test_headers_are_judged_before_a_child_starts(doc, children, data, problem):
    show(doc, data)
    with pytest.warns(cg.SoftcgWarning, match=problem):
        assert images(doc.load()) == [None]
    assert not children


def test_they_count_towards_the_limit_on_all_images(doc, children, monkeypatch):
    monkeypatch.setattr(image_allowance, "_EAGER_PIXELS", 1)
    for index in range(20):
        show(doc, patched(UASTC, 20, 4096, 4096) + bytes(index))
    with pytest.raises(cg.FormatError, match="its images come to more than the limit"):
        doc.load()
    assert not children


def test_without_the_extra_the_fallback_is_used_and_else_the_command_is_given(doc, monkeypatch):
    monkeypatch.setitem(sys.modules, "opengl_basisu", None)
    show(doc, {"uri": "never-looked-for.ktx2"}, fallback=True)
    assert images(doc.load())[0].tolist() == PIXELS.tolist()
    show(doc, ETC1S)
    show(doc, UASTC)
    with pytest.warns(cg.SoftcgWarning, match=r"\[ktx2\] extra .* pip install") as said:
        assert images(doc.load())[1:] == [None, None]
    assert len(said) == 1
