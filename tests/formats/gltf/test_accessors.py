import numpy as np
import pytest
from formats.gltf.documents import TRIANGLE, UVS

from softcg.errors import FormatError


def sparse(doc, rows, values):
    return {
        "count": len(rows),
        "indices": {"bufferView": doc.view(bytes([9, *rows])), "byteOffset": 1, "componentType": 5121},
        "values": {"bufferView": doc.view(np.array(values, "<f4").tobytes())},
    }


def test_interleaved_with_no_padding_after_the_last_element(doc):
    rows = np.hstack([TRIANGLE, UVS, [[9]] * 3]).astype("<f4")
    layout = {"bufferView": doc.view(rows.tobytes()[:-4], byteStride=24), "componentType": 5126, "count": 3}
    doc.show(
        POSITION=doc.add("accessors", type="VEC3", **layout),
        TEXCOORD_0=doc.add("accessors", type="VEC2", byteOffset=12, **layout),
    )
    mesh = doc.load()[1].mesh
    assert (mesh.vertices.tolist(), mesh.uvs.tolist()) == (TRIANGLE, UVS)


@pytest.mark.parametrize(
    ("dtype", "stored", "meant"),
    [
        ("i1", [-128, -127, 127], [-1, -1, 1]),
        ("u1", [0, 51, 255], [0, 0.2, 1]),
        ("i2", [-32768, 0, 32767], [-1, 0, 1]),
        ("u2", [0, 13107, 65535], [0, 0.2, 1]),
    ],
)
@pytest.mark.parametrize("normalized", [True, False])
def test_quantised_positions(doc, dtype, stored, meant, normalized):
    doc.show(POSITION=doc.accessor([stored] * 3, dtype, normalized=normalized))
    np.testing.assert_allclose(doc.load()[1].mesh.vertices[0], meant if normalized else stored, atol=1e-7)


@pytest.mark.parametrize("dtype", ["u1", "u2", "u4"])
def test_index_types(doc, dtype):
    doc.show(indices=doc.accessor([2, 0, 1], dtype))
    assert doc.load()[1].mesh.faces.tolist() == [[2, 0, 1]]


def test_sparse_changes_only_its_own_accessor(doc):
    plain = doc.accessor(TRIANGLE)
    changed = doc.add("accessors", **doc.json["accessors"][plain], sparse=sparse(doc, [1], [[5, 6, 7]]))
    doc.show(POSITION=changed)
    doc.show(POSITION=plain)
    assert doc.load().triangles().tolist() == [[[0, 0, 0], [5, 6, 7], [0, 1, 0]], TRIANGLE]


def test_sparse_over_zeros(doc):
    patch = sparse(doc, [1, 2], TRIANGLE[1:])
    doc.show(POSITION=doc.add("accessors", componentType=5126, type="VEC3", count=3, sparse=patch))
    assert doc.load().triangles().tolist() == [TRIANGLE]


def test_sparse_index_out_of_range(doc):
    doc.show(POSITION=doc.accessor(TRIANGLE, sparse=sparse(doc, [3], [[1, 1, 1]])))
    with pytest.raises(FormatError, match=r"accessors\[0\]\.sparse\.indices holds the index 3"):
        doc.load()


@pytest.mark.parametrize(
    ("table", "change", "problem"),
    [
        ("accessors", {"count": 4}, r"accessors\[0\] needs 48 bytes"),
        ("accessors", {"count": 2**50}, r"accessors\[0\] needs \d+ bytes"),
        ("accessors", {"count": 2**50, "bufferView": None}, r"accessors\[0\] has no bufferView.*limit"),
        ("accessors", {"count": 0}, r"accessors\[0\]\.count must be"),
        ("accessors", {"count": 2.5}, r"accessors\[0\]\.count must be"),
        ("accessors", {"count": None}, r"accessors\[0\] has no count"),
        ("accessors", {"byteOffset": 4}, r"accessors\[0\] needs 40 bytes"),
        ("accessors", {"bufferView": -1}, r"accessors\[0\]\.bufferView must be"),
        ("accessors", {"bufferView": False}, r"accessors\[0\]\.bufferView must be"),
        ("accessors", {"bufferView": 7}, r"accessors\[0\]\.bufferView refers to bufferViews\[7\]"),
        ("accessors", {"type": "VEC2"}, r"accessors\[0\]\.type must be VEC3"),
        ("accessors", {"componentType": 5124}, r"accessors\[0\]\.componentType must be"),
        ("bufferViews", {"byteStride": 8}, r"accessors\[0\] has elements of 12 bytes"),
        ("bufferViews", {"byteOffset": 4}, r"bufferViews\[0\] ends at byte 40"),
    ],
)
def test_faults_name_their_place(doc, table, change, problem):
    doc.show()
    doc.json[table][0].update(change)
    with pytest.raises(FormatError, match=rf"model\.glb: {problem}"):
        doc.load()
