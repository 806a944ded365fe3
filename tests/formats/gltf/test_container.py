"""Where the JSON and the bytes come from."""

import base64
import json
import struct
from urllib.parse import quote, quote_from_bytes

import pytest
from formats.gltf.documents import TRIANGLE, glb

from softcg.errors import FormatError, SoftcgWarning


@pytest.fixture(autouse=True)
def _one_triangle(doc):
    doc.show()


def is_the_triangle(scene):
    return scene.triangles().tolist() == [TRIANGLE]


def test_glb(doc):
    assert is_the_triangle(doc.load())


def test_glb_with_zero_padding_an_unknown_chunk_and_trailing_bytes(doc):
    (_, text), binary = doc.glb_chunks()
    assert is_the_triangle(doc.load_bytes(glb((b"JSON", text + bytes(4)), binary, (b"XTRA", b"1234")) + b"\n"))


def test_content_decides_and_not_the_suffix(doc):
    assert is_the_triangle(doc.load_bytes(glb(*doc.glb_chunks()), "model.gltf"))
    assert is_the_triangle(doc.load_bytes(json.dumps(doc.gltf_json()).encode(), "model.glb"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json_encodings(doc, encoding):
    doc.json["nodes"][0]["name"] = "côté"
    text = json.dumps(doc.gltf_json(), ensure_ascii=False)
    assert doc.load_bytes(text.encode(encoding), "model.gltf")[1].name == "côté"


def test_uris_may_have_stray_space_and_base64_may_come_in_lines_without_padding(doc):
    doc.binary += b"!"
    (doc.folder / "a b.bin").write_bytes(doc.binary)
    lines = base64.encodebytes(doc.binary).decode().replace("=", "")
    for uri in (" a b.bin\r\n", "a \tb.bin", f"\n data:;base64,{lines[:9]}\r\n{lines[9:]}"):
        assert is_the_triangle(doc.load_gltf(uri))


def test_data_uri_without_base64(doc):
    assert is_the_triangle(doc.load_gltf("data:application/gltf-buffer," + quote_from_bytes(doc.binary)))


@pytest.mark.parametrize("spell", [str, quote])
def test_buffer_in_a_file(doc, spell):
    (doc.folder / "données ❤.bin").write_bytes(doc.binary)
    assert is_the_triangle(doc.load_gltf(spell("données ❤.bin")))


def test_whole_numbers_may_be_written_as_decimals(doc):
    doc.json["accessors"][0].update(count=3.0, componentType=5126.0, bufferView=0.0)
    assert is_the_triangle(doc.load())


@pytest.mark.parametrize(
    ("uri", "problem"),
    [
        ("absent.bin", "'absent.bin', which was not found"),
        ("https://example.invalid/a.bin", "never downloads"),
        ("data:;base64,AA*A", "not valid base64"),
        ("data:;base64,AAAA", "is cut short"),
    ],
)
def test_buffer_that_cannot_be_had(doc, uri, problem):
    with pytest.raises(FormatError, match=rf"model\.gltf: buffers\[0\] .*{problem}"):
        doc.load_gltf(uri)


def test_buffer_above_the_models_folder_is_refused(doc):
    (doc.folder.parent / "a.bin").write_bytes(doc.binary)
    with pytest.raises(FormatError, match="refused"):
        doc.load_gltf("%2E%2E/a.bin")


def test_unused_buffers_are_not_read(doc):
    doc.json["buffers"] = [{"byteLength": len(doc.binary)}, {"byteLength": 4, "uri": "absent.bin"}]
    assert is_the_triangle(doc.load())


def test_glb_without_its_binary_chunk(doc):
    with pytest.raises(FormatError, match=r"buffers\[0\] has no uri"):
        doc.load_bytes(glb(doc.glb_chunks()[0]))


def test_every_truncation_of_a_glb_is_refused(doc):
    whole = glb(*doc.glb_chunks())
    for length in range(4, len(whole)):
        with pytest.raises(FormatError, match=r"model\.glb: .*cut short"):
            doc.load_bytes(whole[:length])


def test_chunk_longer_than_the_file(doc):
    data = bytearray(glb(*doc.glb_chunks()))
    struct.pack_into("<I", data, 12, 2**32 - 1)
    with pytest.raises(FormatError, match="a GLB chunk needs 4294967295 bytes"):
        doc.load_bytes(data)


@pytest.mark.parametrize(
    ("data", "problem"),
    [
        (b"", "the file is empty"),
        (b'{"asset":\n {"vers', "not valid JSON.*line 2"),
        pytest.param(b"[" * 200_000, "nested beyond", id="deep"),
        (b"[]", "must be a JSON object"),
        (b"{}", "asset has no version"),
        (b'{"asset": {"version": "1.0"}}', "version '1.0'"),
        (b'{"asset": {"version": "2.1", "minVersion": "2.1"}}', "needs a reader of glTF version '2.1'"),
        (b'{"asset": {"version": "2.1"}}', "nothing to draw"),
        (struct.pack("<4sII", b"glTF", 1, 12), "version 1"),
        (glb((b"BIN\0", b"1234")), "first chunk"),
    ],
)
def test_not_a_gltf_2_document(doc, data, problem):
    with pytest.raises(FormatError, match=problem):
        doc.load_bytes(data)


@pytest.mark.parametrize("name", ["WEB3D_quantized_attributes", "ACME_unknown"])
def test_required_extension_is_named(doc, name):
    doc.json["extensionsRequired"] = ["KHR_mesh_quantization", name]
    with pytest.raises(FormatError, match=f"requires the extension {name},"):
        doc.load()


def test_optional_extension_warns_only_if_it_changes_the_look(doc):
    doc.json["extensionsUsed"] = ["MSFT_texture_dds", "KHR_materials_volume", "KHR_materials_unlit"]
    assert is_the_triangle(doc.load())
    doc.json["extensionsUsed"].append("KHR_materials_diffuse_transmission")
    with pytest.warns(SoftcgWarning, match="uses the extension KHR_materials_diffuse_transmission,"):
        assert is_the_triangle(doc.load())


@pytest.mark.parametrize(
    "name", ["KHR_materials_diffuse_transmission", "MSFT_texture_dds", "EXT_lights_image_based", "KHR_interactivity"]
)
def test_required_extension_that_keeps_the_shapes_is_a_warning(doc, name):
    doc.json["extensionsRequired"] = ["KHR_materials_volume", "KHR_node_visibility", name]
    with pytest.warns(SoftcgWarning, match=f"uses the extension {name},"):
        assert is_the_triangle(doc.load())
