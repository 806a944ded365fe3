import contextlib
import io
import struct
import warnings

import numpy as np
import pytest

import softcg as cg

laspy = pytest.importorskip("laspy")

STEPS = np.array([[0, 0, 0], [1, 2000, 30], [4001, 3, 7000]])
ORIGIN = np.array([637_000.0, 5_400_000.0, 100.0])
FOOT, SURVEY_FOOT = 0.3048, 1200 / 3937


def las(point_format=3, records=(), compress=False, steps=STEPS, origin=ORIGIN, scale=0.001, extra=(), **fields):
    header = laspy.LasHeader(point_format=point_format)
    header.offsets, header.scales = origin, np.full(3, scale)
    header.add_extra_dims([laspy.ExtraBytesParams(*each) for each in extra]) if extra else None
    header.vlrs.extend(records)
    cloud = laspy.LasData(header)
    cloud.X, cloud.Y, cloud.Z = steps.T
    for name, values in fields.items():
        cloud[name] = np.array(values)
    stream = io.BytesIO()
    cloud.write(stream, do_compress=compress)
    return stream.getvalue()


def geo_keys(keys):
    entries = b"".join(struct.pack("<4H", key, 0, 1, value) for key, value in keys.items())
    return laspy.VLR("LASF_Projection", 34735, record_data=struct.pack("<4H", 1, 1, 0, len(keys)) + entries)


def wkt(text):
    return laspy.VLR("LASF_Projection", 2112, record_data=text.encode() + b"\0")


def patched(data, offset, number):
    return data[:offset] + struct.pack("<I", number) + data[offset + 4 :]


@pytest.mark.parametrize(("point_format", "suffix"), [(1, "las"), (5, "las"), (6, "las"), (8, "laz")])
def test_far_coordinates_and_fields_are_exact(write, point_format, suffix):
    times = [3e8 + 1e-6, 3e8 + 2e-6, 3e8 + 3e-6]
    data = las(point_format, compress=suffix == "laz", gps_time=times, classification=[2, 6, 2])
    scene = cg.load(write(f"a.{suffix}", data))
    (node,) = scene
    assert (scene.up, scene.unit, node.mesh.colors, node.mesh.normals) == ("z", None, None, None)
    np.testing.assert_array_equal(node.mesh.vertices, STEPS * 0.001 + ORIGIN)
    found = {name: values.tolist() for name, values in node.mesh.attributes.items()}
    assert found == {"intensity": [0, 0, 0], "classification": [2, 6, 2], "gps_time": times}


@pytest.mark.parametrize("factor", [1, 256, 257])
def test_eight_bit_colours_wherever_they_are_put(load_node, factor):
    colors = np.array([[255, 128, 0], [0, 0, 0], [1, 2, 3]])
    red, green, blue = colors.T * factor
    mesh = load_node("a.las", las(red=red, green=green, blue=blue)).mesh
    np.testing.assert_allclose(mesh.colors[:, :3], colors / 255, atol=1e-7)


def test_extra_bytes(load_node):
    extra = [("NormalX", "f4"), ("NormalY", "f4"), ("NormalZ", "f4"), ("Echo", "3u2")]
    data = las(extra=extra, NormalX=[1, 0, 0], NormalZ=[0, 1, -1], Echo=STEPS)
    mesh = load_node("a.las", data).mesh
    assert mesh.normals.tolist() == [[1, 0, 0], [0, 0, 1], [0, 0, -1]]
    assert mesh.attributes["echo"].tolist() == STEPS.tolist()


GEOGCS = 'GEOGCS["NAD83",DATUM["d",SPHEROID["GRS 1980",6378137,298.257]],UNIT["degree",0.0174532925199433]]'
PROJCS = f'PROJCS["p",{GEOGCS},PROJECTION["Transverse_Mercator"],UNIT["foot",0.3048]]'
PROJCRS = 'PROJCRS["p",BASEGEOGCRS["g",ELLIPSOID["e",6378137,298,LENGTHUNIT["metre",1]]],LENGTHUNIT["foot",0.3048]]'


@pytest.mark.parametrize(
    ("record", "across", "up"),
    [
        (geo_keys({1024: 1, 3076: 9001}), 1, 1),
        (geo_keys({3076: 9003}), SURVEY_FOOT, SURVEY_FOOT),
        (geo_keys({3076: 9001, 4099: 9002}), 1, FOOT),
        (wkt(PROJCS), FOOT, FOOT),
        (wkt(PROJCRS), FOOT, FOOT),
        (wkt(f'COMPD_CS["c",{PROJCS},VERT_CS["v",VERT_DATUM["d",2005],UNIT["metre",1]]]'), FOOT, 1),
        (geo_keys({1024: 1, 3072: 32632}), None, None),
        (geo_keys({1024: 2}), None, None),  # these are no degrees
        (wkt("''"), None, None),
    ],
)
def test_a_declared_unit_becomes_metres(write, record, across, up):
    scene = cg.load(write("a.las", las(records=[record])))
    (node,) = scene
    assert scene.unit == (across and "m")
    assert np.diag(node.world_from_model).tolist() == [across or 1, across or 1, up or 1, 1]
    np.testing.assert_array_equal(node.mesh.vertices, STEPS * 0.001 + ORIGIN)


@pytest.mark.parametrize("record", [geo_keys({1024: 2}), wkt(GEOGCS)])
def test_degrees_are_stretched_to_their_length_on_the_ground(write, record):
    steps = np.array([[0, -500, 0], [1000, 500, 10**7]])
    scene = cg.load(write("a.las", las(records=[record], steps=steps, origin=np.array([10.0, 60, 0]), scale=1e-6)))
    # At 60 degrees north, a degree is 55,800 m to the east and 111,412 m to the north.
    np.testing.assert_allclose(np.ptp(scene.bounds, axis=0), [55.800, 111.412, 10], rtol=1e-5)
    assert scene[1].mesh.attributes["latitude"].tolist() == (steps[:, 1] * 1e-6 + 60).tolist()


def test_a_scan_in_degrees_looks_as_it_does_in_metres(write):
    metres = np.random.default_rng(0).random((5000, 3)) * (300, 300, 20)
    steps = np.rint(metres / (55_800, 111_412, 1) * 1e7).astype(int)
    scene = cg.load(write("a.las", las(records=[wkt(GEOGCS)], steps=steps, origin=np.array([10.0, 60, 0]), scale=1e-7)))
    plain = cg.Scene("z")
    plain.add(cg.Mesh(metres))
    ours, theirs = (cg.render(each, size=64, outputs="instance").instance for each in (scene, plain))
    assert (ours == theirs).mean() > 0.98


def test_a_millimetre_shows_at_five_thousand_kilometres(write):
    data = las(steps=np.array([[0, 0, 0], [0, 1, 0]]), red=[65535, 0], blue=[0, 65535])
    camera = cg.Camera.look_at(np.add(ORIGIN, (0, 0, 0.005)), ORIGIN, up="y", fov_y=90)
    color = cg.render(cg.load(write("a.las", data)), camera, size=101, shading="unlit").color
    assert [color[row, 50, :3].argmax() for row in (50, 40)] == [0, 2]
    assert color[(50, 45, 40), 50, 3].astype(bool).tolist() == [True, False, True]


def test_the_sample_plain_and_compressed(corpus):
    plain, packed = (next(iter(cg.load(corpus.parent / f"samples/las/simple.{each}"))).mesh for each in ("las", "laz"))
    extremes = struct.unpack_from("<6d", (corpus.parent / "samples/las/simple.las").read_bytes(), 179)
    np.testing.assert_allclose(plain.bounds[::-1].T.ravel(), extremes, rtol=0, atol=1e-6)
    assert len(plain.points) == 1065
    assert np.rint(plain.colors[0] * 255).tolist() == [68, 77, 88, 255]
    np.testing.assert_array_equal(plain.vertices, packed.vertices)
    np.testing.assert_array_equal(plain.colors, packed.colors)
    np.testing.assert_array_equal(plain.attributes["gps_time"], packed.attributes["gps_time"])


@pytest.mark.parametrize(
    ("damage", "compress", "message"),
    [
        (lambda data: b"~Version\n", False, "no LAS or LAZ file"),
        (lambda data: data[:100], False, "cut short, within its header"),
        (lambda data: data[:-1], False, "cut short: it declares 3 points, and has 2"),
        (lambda data: patched(data, 107, 2**32 - 1), False, "cut short"),
        (lambda data: patched(data, 107, 0), False, "declares no points"),
        (lambda data: patched(data, 100, 2**32 - 1), False, "4,294,967,295 records"),
        (lambda data: patched(data, 104, 77), False, "the header is damaged"),
        (lambda data: patched(data, 107, 2**32 - 1), True, "the limit for its size"),
        (lambda data: patched(data, 107, 100_000), True, "lazrs"),
        (lambda data: data[:-40], True, "lazrs"),
    ],
)
def test_errors(load_node, damage, compress, message):
    with pytest.raises(cg.FormatError, match=message):
        load_node("a.las", damage(las(compress=compress)))


def test_points_beyond_the_count(load_node):
    with pytest.warns(cg.SoftcgWarning, match="the data after those is left out"):
        assert len(load_node("a.las", patched(las(), 107, 2)).mesh.points) == 2


def test_a_wide_survey_keeps_its_millimetres_as_glb(write, tmp_path):
    scene = cg.load(write("a.las", las(steps=STEPS * 1000 + 17, origin=np.array([637_000.0, 850_000.0, 0]))))
    with pytest.warns(cg.SoftcgWarning, match="attributes"):
        saved = cg.load(cg.save(scene, tmp_path / "a.glb"))
    assert np.abs(saved.points()[:, [0, 2, 1]] * (1, -1, 1) - scene.points()).max() < 5e-4


def test_any_damage_gives_a_cloud_or_a_format_error(write):
    rng, loaded = np.random.default_rng(3), 0
    sound = las(7, [wkt(PROJCS), geo_keys({3076: 9002})], extra=[("a", "f4")])
    for place in rng.choice(np.delete(np.arange(len(sound)), 104), 200):  # that byte would say "compressed"
        data = bytearray(sound)
        data[place] = rng.choice([0, 1, 127, 255])
        with contextlib.suppress(cg.FormatError), warnings.catch_warnings(action="ignore", category=cg.SoftcgWarning):
            loaded += np.isfinite(cg.load(write("a.las", bytes(data))).bounds).all()
    assert 100 < loaded < 200


@pytest.mark.parametrize(
    "marks", [{"classification": [2, 2, 7]}, {"classification": [2, 2, 18]}, {"withheld": [0, 0, 1]}]
)
@pytest.mark.parametrize("point_format", [1, 6])
def test_noise_is_kept_in_the_vertices_and_is_neither_drawn_nor_framed(write, point_format, marks):
    with pytest.warns(cg.SoftcgWarning, match=r"withheld or classed as noise are not drawn \(1 of 3\)"):
        noisy = cg.load(write("a.las", las(point_format, **marks)))
    assert len(noisy[1].mesh.vertices) == 3
    clean = cg.load(write("b.las", las(point_format, steps=STEPS[:2])))
    assert np.array_equal(cg.render(noisy, size=32).color, cg.render(clean, size=32).color)


def test_a_file_of_nothing_but_noise_is_drawn(load_node):
    assert len(load_node("a.las", las(classification=[7, 7, 18])).mesh.points) == 3
