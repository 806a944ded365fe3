import contextlib
import struct
import warnings

import numpy as np
import pytest

import softcg as cg

POINTS = [[1.5, -2, 3], [4, 5.25, 6]]
ORANGE, BLUE = (255, 128, 0), (0, 10, 200)


def header(fields="x y z", count=2, data="ascii", **given):
    n = len(fields.split())
    entries = {"SIZE": "4 " * n, "TYPE": "F " * n, "COUNT": "1 " * n, "WIDTH": count, "HEIGHT": 1, "POINTS": count}
    lines = "".join(f"{key} {value}\n" for key, value in (entries | given).items())
    return f"# .PCD v0.7 - Point Cloud Data file format\nVERSION 0.7\nFIELDS {fields}\n{lines}DATA {data}\n"


def literals(data):
    """LZF that holds no repeats."""
    runs = [data[start : start + 32] for start in range(0, len(data), 32)]
    packed = b"".join(bytes([len(run) - 1]) + run for run in runs)
    return struct.pack("<II", len(packed), len(data)) + packed


def levels(mesh):
    return [tuple(row) for row in np.rint(mesh.colors * 255).astype(int).tolist()]


TEXT = header() + "1.5 -2 3\n4 5.25 6\n"
BINARY = header(data="binary").encode() + np.float32(POINTS).tobytes()
COMPRESSED = header(data="binary_compressed").encode() + literals(np.float32(POINTS).T.tobytes())


@pytest.mark.parametrize("encoding", ["ascii", "binary", "binary_compressed"])
def test_what_pypcd4_writes(tmp_path, encoding):
    pypcd4 = pytest.importorskip("pypcd4")
    rng = np.random.default_rng(1)
    far = rng.integers(0, 2**16, (200, 3)) / 1024 + (637_000, 5_400_000, 100)
    normals, colors = np.eye(3)[rng.integers(0, 3, 200)], rng.integers(0, 256, (200, 3))
    stamps = rng.integers(0, 9, 200).astype(np.uint64) + np.uint64(2**60)
    columns = [*far.T, *normals.T, (colors @ [65536, 256, 1]).astype(np.uint32), stamps]
    names = ["x", "y", "z", "normal_x", "normal_y", "normal_z", "rgb", "t"]
    types = [np.float64] * 3 + [np.float32] * 3 + [np.uint32, np.uint64]
    pypcd4.PointCloud.from_points(columns, names, types).save(tmp_path / "a.pcd", pypcd4.Encoding(encoding))
    assert f"DATA {encoding}\n".encode() in (tmp_path / "a.pcd").read_bytes()

    scene = cg.load(tmp_path / "a.pcd")
    (node,) = scene
    assert (scene.up, scene.unit, list(node.mesh.attributes)) == ("z", None, ["t"])
    np.testing.assert_array_equal(node.mesh.vertices, far)
    np.testing.assert_array_equal(node.mesh.normals, normals)
    assert levels(node.mesh) == [(*each, 255) for each in colors.tolist()]
    assert node.mesh.attributes["t"].tolist() == stamps.tolist()


@pytest.mark.parametrize(
    "content",
    [
        TEXT.replace("\n", "\r\n"),
        TEXT.replace("\n", "\r"),
        "\ufeff" + TEXT.replace(" ", "\t").lower(),
        TEXT.upper().rstrip(),
        TEXT.encode("utf-16"),
        "# .PCD v.5\nCOLUMNS x y z\nPOINTS 2\nDATA ascii\n1.5 -2 3\n4 5.25 6\n",
        "FIELDS z y x\nWIDTH 2\nDATA ascii\n3 -2 1.5\n\n6 5.25 4\n",
        header("x y _ z") + "1.5 -2 3\n4 5.25 6\n",
        header("x y _ z") + "1.5 -2 0 3\n4 5.25 0 6\n",
        BINARY + bytes(4096),
        BINARY.replace(b"\n", b"\r\n"),
        header("_ x y z _", data="binary").encode() + np.pad(np.float32(POINTS), ((0, 0), (1, 1))).tobytes(),
    ],
    ids=range(12),
)
def test_ways_to_write_it(load_node, content):
    mesh = load_node("a.pcd", content).mesh
    assert (mesh.vertices.tolist(), mesh.colors, dict(mesh.attributes)) == (POINTS, None, {})


@pytest.mark.parametrize("alpha", [0, 255])
@pytest.mark.parametrize("name", ["rgb", "rgba"])
def test_a_binary_float_holds_a_colours_bits(load_node, name, alpha):
    """With an alpha of 255, orange is a NaN."""
    rows = [np.float32(p).tobytes() + bytes([*c[::-1], alpha]) for p, c in zip(POINTS, (ORANGE, BLUE), strict=True)]
    mesh = load_node("a.pcd", header(f"x y z {name}", data="binary").encode() + b"".join(rows)).mesh
    assert levels(mesh) == [(*ORANGE, 255), (*BLUE, 255)]


@pytest.mark.parametrize(
    ("kind", "words"),
    [
        ("F", [f"{each:.9g}" for each in np.uint32([0xFF8000, 0x000AC8]).view(np.float32)]),
        ("F", [0xFFFF8000, 0xFF000AC8]),
        ("U", [0xFF8000, 0x000AC8]),
        ("I", [0xFFFF8000 - 2**32, 0xFF000AC8 - 2**32]),
    ],
)
def test_packed_colours_in_text(load_node, kind, words):
    text = header("x y z rgb", TYPE=f"F F F {kind}") + f"0 0 0 {words[0]}\n1 1 1 {words[1]}\n"
    assert levels(load_node("a.pcd", text).mesh) == [(*ORANGE, 255), (*BLUE, 255)]


def test_a_colour_that_text_has_lost(load_node):
    with pytest.warns(cg.SoftcgWarning, match="line 11: the colour was lost"):
        mesh = load_node("a.pcd", header("x y z rgb") + "0 0 0 nan\n1 1 1 4.2108e+06\n").mesh
    assert levels(mesh) == [(204, 204, 204, 255), (128, 128, 224, 255)]


def test_an_organised_cloud_keeps_the_pixel_of_each_return(load_node):
    rows = [
        "nan nan nan 0 0 1",
        "1 0 0 nan nan nan",
        "2 0 0 0 0 1",
        "nan nan nan 0 0 1",
        "4 0 0 1 0 0",
        "inf 0 0 1 0 0",
    ]
    text = header("x y z normal_x normal_y normal_z", 6, WIDTH=3, HEIGHT=2) + "\n".join(rows)
    mesh = load_node("a.pcd", text).mesh
    assert mesh.vertices[:, 0].tolist() == [1, 2, 4]
    assert mesh.normals.tolist() == [[0, 0, 0], [0, 0, 1], [1, 0, 0]]
    assert (mesh.attributes["row"].tolist(), mesh.attributes["column"].tolist()) == ([0, 0, 1], [1, 2, 1])


def test_a_compressed_field_of_several_values_keeps_each_points_together(load_node):
    pytest.importorskip("lzf")
    body = literals(np.float32(POINTS).T.tobytes() + np.float32([[1, 2, 3], [4, 5, 6]]).tobytes())
    mesh = load_node("a.pcd", header("x y z fpfh", data="binary_compressed", COUNT="1 1 1 3").encode() + body).mesh
    assert (mesh.vertices.tolist(), mesh.attributes["fpfh"].tolist()) == (POINTS, [[1, 2, 3], [4, 5, 6]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (header(count=3) + "1.5 -2 3\n7 x 7\n4 5.25 6\n", "line 12: a point needs 3 numbers"),
        (TEXT + "7 7 7\n", "the rows after those are left out"),
        (BINARY + b"\1" * 12, "the data after those is left out"),
    ],
    ids=range(3),
)
def test_a_fault_costs_only_its_row(load_node, content, message):
    with pytest.warns(cg.SoftcgWarning, match=message):
        assert load_node("a.pcd", content).mesh.vertices.tolist() == POINTS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no DATA line"),
        (header(data="zip"), "line 10: DATA must be"),
        (header("x y"), "must hold x, y and z"),
        (header(SIZE="4 4"), "line 4: SIZE needs a whole number for each of the 3"),
        (header(SIZE="4 4 3"), "line 5: each field needs a TYPE and a SIZE"),
        (header(count=-1), "WIDTH needs a whole number"),
        (header(count=0), "nothing to draw"),
        (header(count=1) + "nan nan nan\n", "nothing to draw"),
        (header("x y z h", COUNT="1 1 1 999999999"), "the limit is 2,000"),
        (TEXT[:-3], "cut short"),
        (TEXT.replace("POINTS 2", f"POINTS {10**15}"), "cut short"),
        (BINARY.replace(b"POINTS 2", b"POINTS 99999999999"), "cut short"),
        (COMPRESSED[:-1], "cut short"),
        (COMPRESSED.replace(b"POINTS 2", b"POINTS 3"), "does not hold as many"),
        (header(count=10**8, data="binary_compressed").encode() + struct.pack("<IIH", 2, 12 * 10**8, 0), "as many"),
        (COMPRESSED[:-25] + b"\xff" * 25, "LZF cannot read|damaged"),
    ],
    ids=range(16),
)
def test_errors(load_node, content, message):
    if b"compressed" in (content if isinstance(content, bytes) else b""):
        pytest.importorskip("lzf")
    with pytest.raises(cg.FormatError, match=message):
        load_node("a.pcd", content)


@pytest.mark.parametrize("sound", [(header("x y z rgb") + "1 2 3 4e-39\n5 6 7 8\n").encode(), BINARY], ids=range(2))
def test_any_damage_gives_a_cloud_or_a_format_error(write, sound):
    rng, loaded = np.random.default_rng(2), 0
    for _ in range(150):
        data = bytearray(sound)
        data[rng.integers(len(data))] = rng.choice(list(b"0123456789 \n\0#_-FUIx\xff"))
        with contextlib.suppress(cg.FormatError), warnings.catch_warnings(action="ignore", category=cg.SoftcgWarning):
            loaded += np.isfinite(cg.load(write("a.pcd", bytes(data))).bounds).all()
    assert 30 < loaded < 150
