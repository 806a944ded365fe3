"""Files of Gaussian splats, packed here bit by bit from the formats' descriptions, and the real samples."""

import gzip
import json
import struct

import numpy as np
import pytest
import zstandard
from plain_splats import psnr, random_splats
from scipy.spatial.transform import Rotation

import softcg as cg
from softcg.cli.program import run

C0 = 0.5 / np.pi**0.5
CAMERA = cg.Camera.look_at((2, 1, 4), (0, 0, 0), size=(120, 90))


def ply(elements, text=False):
    header, body = ["ply", f"format {'ascii' if text else 'binary_little_endian'} 1.0"], b""
    for name, (kind, columns) in elements.items():
        rows = np.column_stack(list(columns.values())).astype({"float": "<f4", "uint": "<u4", "uchar": "u1"}[kind])
        header += [f"element {name} {len(rows)}", *(f"property {kind} {each}" for each in columns)]
        body += "".join(" ".join(map(str, row)) + "\n" for row in rows).encode() if text else rows.tobytes()
    return "\n".join([*header, "end_header\n"]).encode() + body


def rest_columns(harmonics):
    terms = harmonics.shape[1] - 1
    return {f"f_rest_{c * terms + k}": harmonics[:, 1 + k, c] for c in range(3) for k in range(terms)}


def standard_columns(splats):
    x, y, z, w = splats.rotations.T
    with np.errstate(divide="ignore"):
        columns = dict(
            zip("xyz", splats.means.T, strict=True), opacity=np.log(splats.opacities / (1 - splats.opacities))
        )
    columns |= {f"f_dc_{c}": splats.harmonics[:, 0, c] for c in range(3)} | rest_columns(splats.harmonics)
    return (
        columns
        | {f"scale_{i}": np.log(splats.scales[:, i]) for i in range(3)}
        | {"rot_0": w, "rot_1": x, "rot_2": y, "rot_3": z}
    )


def smallest_three(quaternion):
    unit = quaternion / np.linalg.norm(quaternion)
    largest = int(np.abs(unit).argmax())
    return largest, np.delete(unit * np.sign(unit[largest]), largest) * 2**0.5


def compressed_ply(splats, with_color_ranges=True):
    colors = (0.5 + C0 * splats.harmonics[:, 0]).clip(0, 1)
    values = np.column_stack([splats.means, np.log(splats.scales), colors])
    runs = np.split(values, range(256, len(values), 256))
    low, high = (np.array([end(run, axis=0) for run in runs]) for end in (np.min, np.max))
    names = ["x", "y", "z", "scale_x", "scale_y", "scale_z", "r", "g", "b"]
    if not with_color_ranges:
        low[:, 6:], high[:, 6:], names = 0, 1, names[:6]
    words = []
    for index, row in enumerate(values):
        share = (row - low[index // 256]) / (high - low)[index // 256]
        x, y, z, sx, sy, sz, r, g, b = np.rint(share * (2047, 1023, 2047, 2047, 1023, 2047, 255, 255, 255)).astype(int)
        largest, rest = smallest_three(np.roll(splats.rotations[index], 1))
        p, q, s = np.rint((rest + 1) / 2 * 1023).astype(int)
        color = r << 24 | g << 16 | b << 8 | round(splats.opacities[index] * 255.0)
        words.append((x << 21 | y << 11 | z, largest << 30 | p << 20 | q << 10 | s, sx << 21 | sy << 11 | sz, color))
    ranges = {
        f"{end}_{name}": each[:, i] for end, each in (("min", low), ("max", high)) for i, name in enumerate(names)
    }
    packed = dict(
        zip((f"packed_{each}" for each in ("position", "rotation", "scale", "color")), np.array(words).T, strict=True)
    )
    sh = rest_columns((splats.harmonics / 8 + 0.5) * 256)
    return ply({"chunk": ("float", ranges), "vertex": ("uint", packed), "sh": ("uchar", sh)})


def spz(splats, version, flags=0, count=None, degree=3):
    def levels(values):
        return np.rint(values).clip(0, 255).astype(np.uint8).tobytes()

    fixed = b"".join(round(each * 4096).to_bytes(3, "little", signed=True) for each in splats.means.ravel().tolist())
    unit = splats.rotations / np.linalg.norm(splats.rotations, axis=1, keepdims=True)
    rotations = levels((unit[:, :3] * np.sign(unit[:, 3:]) + 1) * 127.5) if version < 3 else b""
    for word, rest in map(smallest_three, unit if version >= 3 else []):
        for each in rest.tolist():
            word = word << 10 | (each < 0) << 9 | round(abs(each) * 511)
        rotations += struct.pack("<I", word)
    rest = np.pad(splats.harmonics[:, 1:], [(0, 0), (0, (degree + 1) ** 2 - 16), (0, 0)])
    streams = [
        splats.means.astype("<f2").tobytes() if version == 1 else fixed,
        levels(splats.opacities * 255),
        levels((splats.harmonics[:, 0] * 0.15 + 0.5) * 255),
        levels((np.log(splats.scales) + 10) * 16),
        rotations,
        levels(rest * 128 + 128),
    ]
    header = struct.pack("<4sIIBBB", b"NGSP", version, count or len(splats), degree, 12, flags)
    if version < 4:
        return gzip.compress(header + b"\0" + b"".join(streams))
    frames = [zstandard.compress(each) for each in streams]
    table = b"".join(struct.pack("<QQ", len(frame), len(each)) for frame, each in zip(frames, streams, strict=True))
    return header + struct.pack("<BI12x", 6, 32) + table + b"".join(frames)


def dot_splat(splats):
    unit = splats.rotations / np.linalg.norm(splats.rotations, axis=1, keepdims=True)
    levels = np.column_stack([splats.colors * 255, splats.opacities * 255, np.roll(unit, 1, axis=1) * 128 + 128])
    floats = np.column_stack([splats.means, splats.scales]).astype("<f4").view(np.uint8)
    return np.column_stack([floats, np.rint(levels).clip(0, 255).astype(np.uint8)]).tobytes()


@pytest.fixture
def load(tmp_path):
    def load(name, data):
        (tmp_path / name).write_bytes(data)
        return cg.load(tmp_path / name)

    return load


def picture(scene):
    return cg.render(scene, CAMERA, background="black").color[..., :3]


ENCODINGS = {
    "a.ply": lambda splats: ply({"vertex": ("float", standard_columns(splats))}),
    "text.PLY": lambda splats: ply({"vertex": ("float", standard_columns(splats))}, text=True).upper(),
    "a.compressed.ply": compressed_ply,
    "old.compressed.ply": lambda splats: compressed_ply(splats, False),
    **{f"{version}.spz": lambda splats, version=version: spz(splats, version) for version in (1, 2, 3, 4)},
    "a.splat": dot_splat,
}


@pytest.mark.parametrize("name", ENCODINGS)
def test_each_encoding_gives_the_splats_to_its_precision(load, name):
    given = random_splats(1, degree=0 if name == "a.splat" else 3)
    scene = load(name, ENCODINGS[name](given))
    found = scene[1].splats
    assert scene.up == ("y" if name.endswith("spz") else "-y")
    assert np.abs(found.means - given.means).max() < 1.1e-3
    assert np.abs(found.scales / given.scales - 1).max() < 0.035
    assert np.abs(found.opacities - given.opacities).max() < 0.002
    assert np.abs(found.colors - given.colors).max() < 0.004
    assert np.abs(found.harmonics - given.harmonics)[:, 1:].max(initial=0) < 0.02
    turns = Rotation.from_quat(np.array(found.rotations)) * Rotation.from_quat(np.array(given.rotations)).inv()
    assert np.quantile(turns.magnitude(), 0.9) < 0.05


@pytest.mark.parametrize("scale", [None, (1, 1, 1), (-2, 2, 2)])
def test_a_saved_ply_holds_all_nodes_as_they_look(tmp_path, scale):
    scene = cg.Scene("-y")
    pose = None if scale is None else cg.translation(0, 0.3, 0) @ cg.rotation(50, (1, 2, 3)) @ cg.scaling(*scale)
    scene.add(random_splats(2), transform=pose)
    scene.add(random_splats(3, degree=1))
    saved = cg.load(cg.save(scene, tmp_path / "a.ply"))
    assert len(saved[1].splats) == 600
    assert psnr(picture(saved), picture(scene) / 255) > 60


def test_a_stretched_node_is_saved_with_its_shapes(tmp_path):
    scene = cg.Scene("-y")
    scene.add(random_splats(4, degree=0), transform=cg.scaling(2, 0.5, 1) @ cg.rotation_x(30))
    assert psnr(picture(cg.load(cg.save(scene, tmp_path / "a.ply"))), picture(scene) / 255) > 60


def test_a_saved_ply_has_the_standard_layout_and_numbers(tmp_path, load):
    columns = standard_columns(random_splats(5))
    columns["opacity"] = columns["opacity"].clip(-5, 5)
    scene = load("a.ply", ply({"vertex": ("float", columns)}))
    header, body = cg.save(scene, tmp_path / "b.ply").read_bytes().split(b"end_header\n")
    names = [*"xyz", "nx", "ny", "nz", *(f"f_dc_{i}" for i in range(3)), *(f"f_rest_{i}" for i in range(45)), "opacity"]
    names += [*(f"scale_{i}" for i in range(3)), *(f"rot_{i}" for i in range(4))]
    assert header.decode().splitlines()[3:] == [f"property float {each}" for each in names]
    for name, saved in zip(names, np.frombuffer(body, "<f4").reshape(-1, 62).T, strict=True):
        assert np.allclose(saved, columns.get(name, 0), atol=1e-4), name


def test_far_means_are_saved_as_doubles(tmp_path):
    scene = cg.Scene("-y")
    scene.add(random_splats(6), transform=cg.translation(5e6, 0, 0))
    assert np.array_equal(cg.load(cg.save(scene, tmp_path / "a.ply")).points(), scene.points())


def test_formats_say_what_they_cannot_hold(tmp_path):
    scene = cg.Scene("-y")
    scene.add(random_splats(7))
    with pytest.raises(cg.ArgumentError, match=r"only Gaussian splats, which \.glb cannot hold; save it as \.ply"):
        cg.save(scene, tmp_path / "a.glb")
    scene.add(cg.modeling.box())
    for name, lost in (("a.glb", "Gaussian splats"), ("a.ply", "meshes")):
        with pytest.warns(cg.SoftcgWarning, match=f"saved without: {lost}$"):
            cg.save(scene, tmp_path / name)


def test_bad_splats_are_left_out_and_flat_ones_are_read(load):
    columns = {name: each.copy() for name, each in standard_columns(random_splats(8)).items() if name != "scale_2"}
    columns["x"][3], columns["f_rest_7"][4], columns["scale_0"][5] = np.nan, np.inf, 200
    with pytest.warns(cg.SoftcgWarning, match=r"splat 3 has a bad number.*\(3 of 300\)"):
        splats = load("a.ply", ply({"vertex": ("float", columns)}))[1].splats
    assert len(splats) == 297
    assert not splats.scales[:, 2].any()


def test_what_an_spz_has_beyond_us_is_said(load):
    assert load("a.spz", spz(random_splats(9), 3, flags=1))[1].splats.antialiased
    with pytest.warns(cg.SoftcgWarning, match="above degree 3"):
        assert load("a.spz", spz(random_splats(9), 3, degree=4))[1].splats.harmonics.shape == (300, 16, 3)
    with pytest.warns(cg.SoftcgWarning, match="extensions are left out"):
        load("a.spz", spz(random_splats(9), 3, flags=2))


@pytest.mark.parametrize(
    ("name", "make", "message"),
    [
        ("a.splat", lambda splats: b"", "nothing to draw"),
        ("a.splat", lambda splats: dot_splat(splats)[:-1], "multiple of 32"),
        ("a.spz", lambda splats: b"", "cut short"),
        ("a.spz", lambda splats: b"hello" * 9, "not an SPZ file"),
        ("a.spz", lambda splats: spz(splats, 3)[:-900], "cut short"),
        ("a.spz", lambda splats: spz(splats, 4)[:-900], "cut short"),
        ("a.spz", lambda splats: spz(splats, 5), "version 5"),
        ("a.spz", lambda splats: spz(splats, 3, count=301), "ends within its 301 splats"),
        ("a.spz", lambda splats: spz(splats, 4, count=2**32 - 1), "the limit for it is"),
        ("a.ply", lambda splats: compressed_ply(splats).replace(b"min_scale_y", b"min_other_y"), "'chunk' record"),
        ("a.ply", lambda splats: ENCODINGS["a.ply"](splats).replace(b"f_rest_44", b"something"), "44 f_rest"),
    ],
)
def test_a_damaged_file_names_its_fault(load, name, make, message):
    with pytest.raises(cg.FormatError, match=message):
        load(name, make(random_splats(10)))


@pytest.mark.filterwarnings("ignore::softcg.SoftcgWarning")
@pytest.mark.parametrize("name", ["a.ply", "a.compressed.ply", "2.spz", "3.spz", "a.splat"])
def test_mutated_files_draw_or_are_refused(load, name):
    rng, data, drawn = np.random.default_rng(0), ENCODINGS[name](random_splats(11, 20)), 0
    for _ in range(60):
        mutated = np.frombuffer(gzip.decompress(data) if "spz" in name else data, np.uint8).copy()
        mutated[rng.integers(len(mutated), size=2)] = rng.integers(256, size=2)
        try:
            scene = load(name, gzip.compress(mutated) if "spz" in name else mutated.tobytes())
        except cg.FormatError:
            continue
        drawn += np.isfinite(cg.render(scene, CAMERA, 16, outputs="radiance").radiance).all()
    assert drawn > 5


def test_the_two_encodings_of_the_real_capture_look_alike_and_upright(corpus):
    folder = corpus.parent / "samples" / "splats"
    one, other = (
        cg.render(cg.load(folder / each), size=(150, 200), background="white")
        for each in ("biker.spz", "biker.compressed.ply")
    )
    assert psnr(one.color, other.color[..., :3] / 255) > 40
    red, _, blue = np.moveaxis(one.color[..., :3].astype(int), 2, 0)
    assert np.median(np.nonzero(red > blue + 30)[0]) < 50  # the face is at the top
    minimal = cg.load(folder / "minimal.splat")[1].splats
    assert minimal.means.tolist() == [[-1, 0, -1], [0, 0, -1], [-1, 0, 0], [0, 0, 0]]
    assert minimal.colors[1] * 255 == pytest.approx([170, 85, 128], abs=1e-3)


def test_the_commands_and_batch_take_them(tmp_path, capsys):
    (model := tmp_path / "in" / "a.spz").parent.mkdir()
    model.write_bytes(spz(random_splats(12), 3))

    assert not run(["info", str(model)])
    assert "300 splats" in capsys.readouterr().out
    assert not run(["render", str(model), "-o", str(tmp_path / "a.png"), "--size", "32"])
    assert not run(["convert", str(model), "-o", str(tmp_path / "a.ply")])
    assert len(cg.load(tmp_path / "a.ply")[1].splats) == 300
    report = cg.render_batch(model.parent, tmp_path / "out", views=2, size=32, outputs=("color", "depth"), workers=1)
    assert not report.failed
    assert len(json.loads(next((tmp_path / "out").rglob("transforms.json")).read_text())["frames"]) == 2


def test_a_capture_keeps_its_up_in_an_empty_scene_and_when_a_robot_joins_it(load):
    capture, empty, robot = load("a.splat", dot_splat(random_splats(13))), cg.Scene(), cg.Scene("z")
    robot.add(cg.modeling.box())
    empty.add(capture)
    capture.add(robot)
    assert (capture.up, empty.up) == ("-y", "-y")


def test_a_link_says_that_it_cannot_hold_splats(load, tmp_path):
    (tmp_path / "a.splat").write_bytes(dot_splat(random_splats(14)))
    visuals = "".join(
        f"<visual><geometry>{each}</geometry></visual>"
        for each in ('<mesh filename="a.splat"/>', '<sphere radius="1"/>')
    )
    with pytest.warns(cg.SoftcgWarning, match="the mesh 'a.splat' is left out.*holds Gaussian splats"):
        load("a.urdf", f'<robot name="r"><link name="a">{visuals}</link></robot>'.encode())


@pytest.mark.parametrize(("axis", "up"), [("z", "z"), ("y", "-y")])
def test_nerfstudios_up_and_its_plain_colours_are_read(load, axis, up):
    given = random_splats(15, degree=0)
    columns = {name: each for name, each in standard_columns(given).items() if "f_dc" not in name}
    columns |= dict(zip(("red", "green", "blue"), np.rint(given.colors.T * 255), strict=True))
    data = ply({"vertex": ("float", columns)}).replace(
        b"element", f"comment Vertical Axis: {axis}\nelement".encode(), 1
    )
    scene = load("a.ply", data)
    assert scene.up == up
    assert np.abs(scene[1].splats.colors - given.colors).max() < 0.002


def test_mip_splattings_filter_is_applied_and_other_properties_are_named(load):
    given = cg.Splats([(0, 0, 0)], [(3, 3, 3)], [(0, 0, 0, 1)], [0.5])
    columns = standard_columns(given) | {"filter_3D": [4], "obj_dc_0": [1]}
    with pytest.warns(cg.SoftcgWarning, match="properties of the splats are left out: 'obj_dc_0'$"):
        splats = load("a.ply", ply({"vertex": ("float", columns)}))[1].splats
    assert splats.scales[0] == pytest.approx([5, 5, 5])
    assert splats.opacities[0] == pytest.approx(0.5 * 0.6**3)


@pytest.mark.parametrize(("up", "saved_up"), [("y", "-y"), ("x", "-y"), ("z", "z")])
def test_a_saved_capture_stays_upright(tmp_path, up, saved_up):
    scene = cg.Scene(up)
    scene.add(random_splats(16))
    saved = cg.load(cg.save(scene, tmp_path / "a.ply"))
    assert saved.up == saved_up
    before, after = (cg.render(each, size=64, background="black").color for each in (scene, saved))
    assert psnr(after, before[..., :3] / 255) > 50


def test_the_real_spz_is_saved_in_the_axes_of_its_twin(corpus, tmp_path):
    folder = corpus.parent / "samples" / "splats"
    saved = cg.load(cg.save(cg.load(folder / "biker.spz"), tmp_path / "a.ply"))
    assert saved.bounds == pytest.approx(cg.load(folder / "biker.compressed.ply").bounds, abs=1e-3)


def test_means_at_the_end_of_float32_are_saved_and_those_beyond_it_are_left_out(load, tmp_path):
    columns = standard_columns(random_splats(0, 3)) | {"x": np.array([0, 12345, np.finfo("f4").max])}
    with pytest.warns(cg.SoftcgWarning, match=r"splat 1 has a bad number.*\(1 of 3\)"):
        scene = load("a.ply", ply({"vertex": ("float", columns)}, text=True).replace(b"12345.0", b"1e308"))
    assert cg.load(cg.save(scene, tmp_path / "b.ply")).bounds[1, 0] == pytest.approx(3.4028235e38)


def test_a_damaged_row_of_text_costs_only_its_splat(load):
    lines = ply({"vertex": ("float", standard_columns(random_splats(17, 20)))}, text=True).splitlines(keepends=True)
    lines[-5] = b"1 2 3\n"
    with pytest.warns(cg.SoftcgWarning, match="left out"):
        assert len(load("a.ply", b"".join(lines))[1].splats) == 19


def test_a_camera_fits_bare_splats_as_it_does_their_scene():
    splats = random_splats(18)
    assert np.array_equal(cg.Camera.fit(splats, 32).position, cg.render(splats, size=32).camera.position)


def test_the_automatic_depth_scale_has_room_for_floaters(tmp_path):
    means = np.random.default_rng(0).normal(size=(2100, 3))
    radii = np.where(np.arange(2100) < 2000, 1.0, 300.0)[:, None]
    means *= radii / np.linalg.norm(means, axis=1, keepdims=True)
    scene = cg.Scene("-y")
    scene.add(cg.Splats(means, np.tile(radii / 10, 3), np.ones((2100, 4)), np.ones(2100)))
    model = cg.save(scene, tmp_path / "a.ply")
    options = {"views": 2, "size": (64, 16), "outputs": "depth.png", "depth_scale": "auto", "workers": 1}
    assert not cg.render_batch(model, tmp_path / "out", **options).failed
