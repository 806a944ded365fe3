"""An alpha channel that is zero throughout was never filled in, and must not make a model vanish."""

import pytest
from formats.samples import PLY_XYZ, TRIANGLE, binary_stl, ply

PLY_RGBA = "".join(f"property uchar {channel}\n" for channel in ("red", "green", "blue", "alpha"))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.ply", ply("ascii", f"element vertex 1\n{PLY_XYZ}{PLY_RGBA}", ("", 0, 0, 0, 255, 0, 0, 0))),
        ("a.off", "COFF\n1 0 0\n0 0 0 255 0 0 0\n"),
        ("a.off", "OFF\n3 1 0\n0 0 0\n1 0 0\n0 1 0\n3 0 1 2 255 0 0 0\n"),
        ("a.obj", "v 0 0 0 1 0 0 0\n"),
        ("a.stl", binary_stl([TRIANGLE], words=[0x8000], comment=b"COLOR=\xff\0\0\0")),
    ],
    ids=["ply", "coff", "off", "obj", "stl"],
)
def test_zero_alpha_is_opaque(load_node, name, content):
    mesh = load_node(name, content).mesh
    assert (mesh.face_colors if mesh.colors is None else mesh.colors).tolist() == [[1, 0, 0, 1]]
