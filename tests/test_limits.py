"""Input just past each limit in docs/limits.md is refused by a process that has too little memory to obey it.

Run as a script, this file prints each refusal. Assimp's, Open CASCADE's and the
viewer's limits on bytes need processes and servers, so they are tested beside that code.
"""

import io
import json
import os
import re
import struct
import subprocess
import sys
import time
import zipfile
import zlib
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from formats.exchange import test_3mf as threemf
from formats.exchange import test_collada as collada
from formats.gltf.documents import TRIANGLE, Document
from formats.samples import PLY_XYZ, ply, stl_solid
from PIL import Image

import softcg as cg
from softcg import modeling
from softcg.viewer.calls import frame_size
from softcg.viewer.uploads import Upload

MEMORY = 2 * 2**30  # of address space, of which the libraries take about half
WATCHDOG_SECONDS = 500  # long enough to compile kernels on a busy machine
BOX = modeling.box()


def written(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def load(name, content):
    cg.load(written(name, content))


def crowd(copies):
    scene, mesh = cg.Scene(), modeling.plane(segments=512)  # 2**19 triangles
    for _ in range(copies):
        scene.add(mesh)
    return scene


def png_header(width, height):
    chunks = (b"IHDR" + struct.pack(">IIBBBBB", width, height, 1, 0, 0, 0, 0), b"IDAT")
    parts = (struct.pack(">I", len(each) - 4) + each + struct.pack(">I", zlib.crc32(each)) for each in chunks)
    return written("a.png", b"\x89PNG\r\n\x1a\n" + b"".join(parts))


def exr_header(side, channel_count):
    import OpenEXR

    channels = {f"c{index}": np.zeros((1, 1), "f2") for index in range(channel_count)}
    OpenEXR.File({"compression": OpenEXR.ZIP_COMPRESSION}, channels).write("a.exr")
    window = b"dataWindow\0box2i\0\x10\0\0\0" + bytes(8)
    claim = Path("a.exr").read_bytes().replace(window + bytes(8), window + struct.pack("<2i", side - 1, side - 1))
    return written("a.exr", claim + bytes(10_000))


def load_3mf(resources, top=1, **parts):
    load("a.3mf", threemf.package(threemf.model(resources, f'<item objectid="{top}"/>'), **parts))


def nested_3mf(leaf, levels, uses, **parts):
    link = '<object id="{}"><components>{}</components></object>'
    above = (link.format(n + 1, f'<component objectid="{n}"/>' * uses) for n in range(1, levels))
    load_3mf(leaf + "".join(above), levels, **parts)


def many_materials_3mf():
    bases = '<basematerials id="99">' + '<base displaycolor="#FF0000"/>' * 153 + "</basematerials>"
    faces = "".join(f'<triangle v1="0" v2="1" v3="2" pid="99" p1="{n}"/>' for n in range(153))
    nested_3mf(bases + re.sub("<triangle .*", faces, threemf.square()), 16, 2)


def baked_textures_3mf():
    """Sixteen copies of one image, each mixed with another colour."""
    Image.new("1", (4250, 4250)).save(image := io.BytesIO(), "PNG")
    colors = "".join(f'<m:color color="#0000{n:02X}"/>' for n in range(16))
    entries = "".join(f'<m:multi pindices="{n} 0"/>' for n in range(16))
    groups = f'<m:colorgroup id="3">{colors}</m:colorgroup><m:multiproperties id="6" pids="3 5">{entries}'
    resources = f"{threemf.TEXTURE}{groups}</m:multiproperties>{threemf.mapped_square(6)}"
    load_3mf(resources, **{"3D/map.png": image.getvalue()})


def huge_3mf():
    """Long enough that its size alone would allow more."""
    model = threemf.model(threemf.square())
    archive = threemf.package(model, zipfile.ZIP_STORED, padding=bytes(22_000_000))
    load("a.3mf", archive.replace(struct.pack("<2I", len(model), len(model)), struct.pack("<2I", len(model), 2**31)))


def wide_composite_3mf():
    mixture = f'<m:compositematerials id="6" matid="2" matindices="{"0 " * 65}"/>'
    load_3mf(threemf.BASES + mixture + threemf.square('pid="6"'))


def booleans_3mf(levels, tools):
    step = (
        '<object id="{}"><booleanshape objectid="{}">' + '<boolean objectid="1"/>' * tools + "</booleanshape></object>"
    )
    load_3mf(threemf.square() + "".join(step.format(n + 2, n + 1) for n in range(levels)), levels + 1)


def repeated_dae():
    primitive = f"<triangles>{collada.VERTEX}<p>0 1 2{' ' * 100_000}</p></triangles>"
    load("a.dae", collada.dae(primitives=primitive, nodes=f"<node>{collada.INSTANCE * 215}</node>"))


def load_urdf(body):
    load("a.urdf", f"<robot>{body}</robot>")


def repeated_mesh_urdf(name, content, copies):
    visual = f'<visual><geometry><mesh filename="{written(name, content)}"/></geometry></visual>'
    load_urdf(f'<link name="a">{visual * copies}</link>')


def chain_urdf():
    step = '<link name="{1}"/><joint name="{1}" type="fixed"><parent link="{0}"/><child link="{1}"/></joint>'
    load_urdf('<link name="0"/>' + "".join(step.format(n, n + 1) for n in range(2000)))


def gltf(build):
    def load_gltf():
        build(doc := Document(Path()))
        doc.load()

    return load_gltf


def zeros(doc, count, kind="VEC3"):
    return doc.add("accessors", type=kind, componentType=5126, count=count)


def instanced(doc, count, **primitive):
    instances = {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": zeros(doc, count)}}}
    doc.add("nodes", mesh=doc.mesh(doc.primitive(**primitive)), extensions=instances)


@gltf
def meshopt(doc):
    layout = {"buffer": 0, "byteLength": 4, "mode": "ATTRIBUTES", "byteStride": 4, "count": 64_001_001}
    doc.show()
    doc.json["bufferViews"][0]["extensions"] = {"EXT_meshopt_compression": layout}


@gltf
def draco(doc):
    view = doc.view(b"DRACO\2\3\0\0\0\0" + struct.pack("<I", 21_400_000))
    extension = {"KHR_draco_mesh_compression": {"bufferView": view, "attributes": {"POSITION": 0}}}
    doc.show(POSITION=zeros(doc, 3), extensions=extension)


@gltf
def repeated_corners(doc):
    doc.add("nodes", mesh=doc.mesh(*[doc.primitive(POSITION=zeros(doc, 10**6))] * 31))


@gltf
def repeated_keys(doc):
    sampler = {"input": doc.accessor(np.arange(250_000)), "output": zeros(doc, 250_000)}
    channel = {"sampler": 0, "target": {"node": doc.show(), "path": "translation"}}
    doc.json["animations"] = [{"samplers": [sampler], "channels": [channel]}] * 52


@gltf
def repeated_tracks(doc):
    instanced(doc, 500, targets=[{}])
    key, channel = zeros(doc, 1, "SCALAR"), {"sampler": 0, "target": {"node": 0, "path": "weights"}}
    doc.add("animations", samplers=[{"input": key, "output": key}], channels=[channel] * 2001)


def turntable(name, **options):
    cg.save_turntable(BOX, name, **options)


def polygon_files():
    corners, flat = [0, 1, 2] * 6667, " ".join(["0 1 2"] * 6667)
    elements = f"element vertex 3\n{PLY_XYZ}element face 1\nproperty list int int vertex_indices\n"
    return {
        "a.obj": "v 0 0 0\nf" + " 1" * 20_001,
        "a.off": f"OFF 3 1\n0 0 0\n1 0 0\n0 1 0\n20001 {flat}",
        "a.stl": stl_solid("a", TRIANGLE * 6667),
        "a.ply": ply("ascii", elements, *(("", *row) for row in [*TRIANGLE, [20_001, *corners]])),
        "a.dae": collada.dae(primitives=f"<polygons>{collada.VERTEX}<p>{flat}</p></polygons>"),
    }


# By name: the limit as the page gives it, and what goes past it.
CASES = {
    "picture": ("16,384", lambda: cg.render(BOX, size=16_385)),
    "picture-coordinates": ("1e+302", lambda: cg.render(cg.Mesh(np.eye(3) * 1e308, [(0, 1, 2)]))),
    "webp": ("16,383", lambda: turntable("a.webp", size=16_384)),
    "mp4": ("8,192", lambda: turntable("a.mp4", size=8193)),
    "samples": ("1,048,576", lambda: cg.render(BOX, method="raytrace", samples=2**20 + 1)),
    "bounces": ("100", lambda: cg.render(BOX, method="raytrace", bounces=101)),
    "anisotropy": ("16", lambda: cg.render(BOX, anisotropy=17)),
    "line width": ("256", lambda: cg.Material(line_width=257)),
    "threads": ("1,024", lambda: cg.render(BOX, threads=1025)),
    "workers": ("1,024", lambda: cg.render_batch("a.obj", "out", workers=1025)),
    "primitives": ("2,147,483,136", lambda: cg.render(crowd(4096), cg.Camera.orbit((0, 0, 0), 9))),
    "drawing": ("10,000,000", lambda: cg.draw(crowd(20))),
    "frames": ("1,000,000", lambda: turntable("a.gif", seconds=100_001, fps=10)),
    **{
        f"{suffix} rate": (str(most), partial(turntable, f"a.{suffix}", fps=most + 1))
        for suffix, most in {"gif": 50, "webp": 90, "mp4": 240}.items()
    },
    "views": ("100,000", lambda: cg.render_batch("a.obj", "out", views=100_001)),
    "viewer side": ("4,096", lambda: frame_size((4097, 1))),
    "viewer pixels": ("8,294,400", lambda: frame_size((3841, 2160))),
    "viewer files": ("2,000", lambda: Upload([["a.obj", 0]] * 2001, memoryview(b""))),
    "segments": ("4,096", lambda: modeling.sphere(segments=4097)),
    "subdivision": ("10,000,000", lambda: modeling.subdivide(BOX, "loop", levels=10)),
    "triangles": ("4,000,000", lambda: modeling.teapot().to_mesh(tolerance=1e-7)),
    "lines": ("1,000,000", lambda: modeling.circle().to_mesh(tolerance=1e-12)),
    "degree": ("32", lambda: modeling.BezierCurve(np.eye(34, 2))),
    "interpolation": ("4,096", lambda: modeling.interpolate(np.arange(8194).reshape(-1, 2))),
    "curve coordinates": ("1e+50", lambda: modeling.polyline([[0, 0], [2e50, 0]])),
    "image": ("169,000,000", lambda: cg.Texture(png_header(13_001, 13_000))),
    "panorama": ("169,000,000", lambda: cg.Environment(written("a.hdr", "#?\n\n-Y 13001 +X 13000\n")).panorama),
    "short image": ("10,000", lambda: cg.Texture(png_header(4097, 4096))),
    "exr": ("676,000,000", lambda: cg.Environment(exr_header(4096, 41)).panorama),
    "all images": ("300,000,000", baked_textures_3mf),
    **{f"corners in {name}": ("20,000", partial(load, name, text)) for name, text in polygon_files().items()},
    "columns": ("2,000", lambda: load("a.xyz", "1 " * 2001)),
    "properties": ("2,000", lambda: load("a.ply", ply("ascii", "element vertex 1\n" + "property int a\n" * 2001))),
    "xml depth": ("256", lambda: load_urdf("<a>" * 256)),
    "xml entity": ("entities", lambda: load("a.dae", '<!DOCTYPE a [<!ENTITY x "y">]><a/>')),
    "xml default": ("defaults", lambda: load("a.dae", '<!DOCTYPE a [<!ATTLIST a b CDATA "c">]><a/>')),
    "gltf depth": ("recursion limit", lambda: load("a.gltf", "[" * 200_000)),
    "transforms depth": ("recursion limit", lambda: cg.load_cameras(written("a.json", "[" * 200_000))),
    "repeated nodes": ("100,000", lambda: nested_3mf(threemf.square(), 17, 2)),
    "nodes": ("1,000,000", lambda: nested_3mf(threemf.square(), 20, 2, noise=np.random.default_rng(0).bytes(10**6))),
    "node depth": ("256", lambda: nested_3mf(threemf.square(), 257, 1)),
    "node materials": ("5,000,000", many_materials_3mf),
    "node weights": ("5,000,000", gltf(lambda doc: instanced(doc, 2501, targets=[{}] * 2000))),
    "dae text": ("20,000,000", repeated_dae),
    "unpacked": ("16,777,216", lambda: load_3mf(" " * 2**24)),
    "most unpacked": ("2,147,483,648", huge_3mf),
    "constituents": ("64", wide_composite_3mf),
    "boolean depth": ("64", lambda: booleans_3mf(65, 0)),
    "booleans": ("2,000,000", lambda: booleans_3mf(1, 20_100)),
    "meshopt": ("256,000,000", meshopt),
    "draco": ("256,000,000", draco),
    "gltf corners": ("30,000,000", repeated_corners),
    "morph offsets": ("50,000,000", gltf(lambda doc: doc.show(POSITION=zeros(doc, 10**6), targets=[{}] * 51))),
    "deformed": ("50,000,000", gltf(lambda doc: instanced(doc, 501, POSITION=zeros(doc, 99_999), targets=[{}]))),
    "keys": ("50,000,000", repeated_keys),
    "tracks": ("1,000,000", repeated_tracks),
    "no buffer view": ("1,000,000", gltf(lambda doc: doc.show(POSITION=zeros(doc, 1_000_001)))),
    "repeated instances": ("10,000", gltf(lambda doc: instanced(doc, 10_037))),
    "instances": ("1,000,000", gltf(lambda doc: instanced(doc, 1_000_001))),
    "includes": ("1,000", lambda: load("a.xml", '<mujoco><asset><model file="a.xml"/></asset></mujoco>')),
    "chain": ("2,000", chain_urdf),
    "placed meshes": ("50,000", lambda: repeated_mesh_urdf("b.stl", stl_solid("a", TRIANGLE) * 250, 201)),
    "merged": ("30,000,000", lambda: repeated_mesh_urdf("b.xyz", "0 0 0\n" * 100_000, 151)),
}
# These grow with the file, and the message gives the sum.
GROWING = {"all images": 1.002, "repeated nodes": 1.02, "dae text": 1.1, "meshopt": 1.001, "draco": 1.001}


@pytest.fixture(scope="module")
def refusals(tmp_path_factory):
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
    child = subprocess.run(
        [sys.executable, "-W", "error", __file__],
        cwd=tmp_path_factory.mktemp("limits"),
        env={**environment, "MALLOC_ARENA_MAX": "1"},  # or each thread reserves address space of its own
        capture_output=True,
        text=True,
        timeout=WATCHDOG_SECONDS,
    )
    assert child.returncode == 0, child.stderr
    return {name: message for name, message, _ in map(json.loads, child.stdout.splitlines())}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")
@pytest.mark.parametrize("name", CASES)
def test_input_past_a_limit_is_refused_and_the_limit_is_named(refusals, name):
    limit, message = CASES[name][0].replace(",", ""), refusals[name].replace(",", "")
    if name in GROWING:
        assert any(int(limit) <= int(each) <= int(limit) * GROWING[name] for each in re.findall(r"\d+", message))
    else:
        assert re.search(rf"\b{re.escape(limit)}\b", message)


def test_the_page_states_each_limit():
    page = (Path(__file__).parents[1] / "docs/limits.md").read_text(encoding="utf-8")
    assert [name for name, (limit, _) in CASES.items() if not re.search(rf"\s{re.escape(limit)}\b(?!,\d)", page)] == []


if __name__ == "__main__":
    import resource

    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    for name, (_, go_past) in CASES.items():
        start = time.process_time()
        try:
            go_past()
        except cg.Error as error:
            print(json.dumps([name, str(error), round(time.process_time() - start, 2)]), flush=True)
        else:
            sys.exit(f"{name}: not refused")
