"""For each reader of ours: a small file that uses much of its format, and what a user would do with such a file."""

import gzip
import io
import json
import shutil
import uuid
from contextlib import suppress
from functools import cache
from pathlib import Path
from unittest import mock

import cv2
import numpy as np
from formats import library_samples, test_damage, test_las, test_pcd, test_splats
from formats.exchange import test_3mf, test_assimp, test_collada, test_fbx, test_mutations, test_paint, test_step
from formats.gltf import test_draco, test_meshopt, test_pointers
from formats.gltf.documents import Document, glb
from formats.gltf.test_mutations import add_every_feature
from formats.samples import png
from PIL import Image
from plain_splats import random_splats
from shapes import noise, scene_of, sphere

import softcg as cg
from softcg.batch import inputs, worker
from softcg.formats.assimp.mending_3ds import mended
from softcg.formats.fbx import mending
from softcg.formats.model_file import ModelFile
from softcg.formats.salvage import noting_faults
from softcg.formats.step import without_external_files

STORED = Path(__file__).parents[1] / "batch"
DATASET_FILES = ("manifest.jsonl", "dataset.json", "a.obj/model.json")

URDF = b"""<robot name="arm"><material name="red"><color rgba="1 0 0 1"/></material>
<link name="a"><visual><origin xyz="0 0 1" rpy="0 1 0"/>
<geometry><cylinder radius="1" length="2"/></geometry></visual></link>
<link name="b"><visual><geometry><mesh filename="a.obj" scale="1 2 3"/></geometry><material name="red"/></visual></link>
<link name="c"><visual><geometry><box size="1 2 3"/></geometry></visual></link>
<joint name="j" type="revolute"><parent link="a"/><child link="b"/><axis xyz="0 1 0"/>
<limit lower="-1" upper="1"/></joint>
<joint name="k" type="prismatic"><parent link="b"/><child link="c"/><limit upper="2"/>
<mimic joint="j" multiplier="2"/></joint>
</robot>"""


def document(fill):
    fill(made := Document(None))
    return made


def every_dae_primitive():
    inputs = test_collada.VERTEX + '<input semantic="COLOR" source="#colors" offset="1"/>'
    kinds = ("triangles", "polygons", "tristrips", "trifans", "lines", "linestrips")
    primitives = "".join(f"<{kind}>{inputs}<p>0 0 1 1 2 0 3 1 0 -1 2 1</p></{kind}>" for kind in kinds)
    matrix = "1 0 0 0 0 1 0 0 0 0 1 0 0 0 0 1"
    skin = (
        f'<controller id="c"><skin source="#square"><bind_shape_matrix>{matrix}</bind_shape_matrix></skin></controller>'
    )
    nodes = f'<node id="n"><matrix>{matrix}</matrix><instance_controller url="#c"/></node><instance_node url="#n"/>'
    return test_collada.dae(primitives=primitives, nodes=nodes, more=skin)


def with_pointers(doc):
    test_pointers.stage(doc, extensions={"KHR_materials_volume": {"thicknessFactor": 1, "attenuationDistance": 2}})
    others = {"/nodes/0/extensions/KHR_node_visibility/visible": (1, 1), "/nodes/0/scale": ([1, 1, 1], [2, 2, 2])}
    test_pointers.point(doc, test_pointers.CASES | others)


def scans():
    fields = "x y z rgb _ normal_x normal_y normal_z id pair"
    given = {"TYPE": "F F F F U F F F I U", "SIZE": "4 4 4 4 1 4 4 4 8 2", "COUNT": "1 1 1 1 4 1 1 1 1 2"}
    given |= {"WIDTH": 1, "HEIGHT": 2}
    rows = "1 2 3 4.2e-39 0 0 1 7 1 2\n4 5 6 2.5e-39 0 1 0 -8 3 4\n"
    records = [test_las.wkt(test_las.PROJCS), test_las.geo_keys({3076: 9002})]
    return {
        "text.pcd": (test_pcd.header(fields, **given) + rows).encode(),
        "binary.pcd": test_pcd.header(fields, data="binary", **given).encode() + np.arange(22, dtype="<f4").tobytes(),
        "a.las": test_las.las(7, records, extra=[("a", "f4")], red=[1, 2, 3]),
        "degrees.las": test_las.las(1, [test_las.geo_keys({1024: 2})], origin=np.array([8.0, 47, 0])),
    }


def splats():
    few, encodings = random_splats(0, 3), test_splats.ENCODINGS
    return {
        "splats.ply": encodings["a.ply"](random_splats(0, 3, degree=1)),
        "splats-text.ply": encodings["text.PLY"](random_splats(0, 3, degree=1)),
        **{name: encodings[name](few) for name in ("a.compressed.ply", "a.splat")},
        **{name: gzip.decompress(encodings[name](few)) for name in ("1.spz", "2.spz", "3.spz")},
    }


def picture(file_format):
    Image.fromarray(noise(4, 4)[..., :3]).save(stream := io.BytesIO(), file_format)
    return stream.getvalue()


@cache
def samples():
    """By the name of the file. Those in one folder belong together."""
    rich = document(add_every_feature)
    paint = test_paint.square("441C4614011C10C8941C0A0C8140C01C3A3", "02EC0C4810C4863")
    text = {
        "a.gltf": json.dumps(rich.json | {"buffers": [{"byteLength": len(rich.binary), "uri": "a.bin"}]}),
        "a.dae": test_mutations.full_dae(),
        "primitives.dae": every_dae_primitive(),
        "a.model": test_mutations.full_3mf_model(),
        "prusa.model": test_3mf.model(paint, '<item objectid="9"/>'),
        "bambu.model": test_3mf.model(paint.replace(test_paint.PRUSA, test_paint.BAMBU), '<item objectid="9"/>'),
        "pointers.gltf": json.dumps(document(with_pointers).gltf_json()),
        **library_samples.TEXTS,
        "a.xyz": "x y z r g b\n0 0 0 255 0 0\n1 0.5 0 0 255 0\n0 1 2e1 0 0 255\n",
        "bare.xyz": "2\n0;0,5;0;255;0;0;0;0;1;7\n1;0,5;0;0;255;0;0;1;0;8\n",
        "a.step": test_step.EXTERNAL + "#1=PRODUCT_DEFINITION_WITH_ASSOCIATED_DOCUMENTS('','',#2,#3,(#51));",
        "text.fbx": test_fbx.fbx(),
        "animated.dae": test_mutations.animated_dae(),
        "a.list": '# models\n"a.obj"\nsub\\b.stl\n',
    }
    return {
        **test_damage.SAMPLES,
        **scans(),
        **splats(),
        **{name: each.encode() for name, each in text.items()},
        "polygons.obj": test_damage.SAMPLES["a.obj"],
        "a.bin": rich.binary,
        "a.glb": glb(*rich.glb_chunks()),
        "draco.glb": glb(*document(test_draco.compressed).glb_chunks()),
        **{f"{name}.meshopt": test_meshopt.stream(name) for name in test_meshopt.LAYOUTS},
        "a.3mf": test_3mf.package(text["a.model"]),
        "a.urdf": URDF,
        "a.3ds": test_assimp.two_coloured_3ds(),
        "binary.fbx": test_fbx.binary_fbx(test_fbx.fbx(), 7400),
        "a.hdr": cv2.imencode(".hdr", np.arange(96, dtype="f4").reshape(2, 16, 3) // 9)[1].tobytes(),
        **{f"picture.{kind}": picture(kind) for kind in ("png", "jpeg", "webp", "bmp", "gif", "tiff", "dds", "tga")},
        "transforms.json": next((STORED / "format1").rglob("transforms.json")).read_bytes(),
        **{
            f"{kind}/{name}.{kind}": (STORED / "colmap" / f"{name}.{kind}").read_bytes()
            for kind in ("txt", "bin")
            for name in ("cameras", "images")
        },
        **{f"dataset/{name}": (STORED / "format1/out" / name).read_bytes() for name in DATASET_FILES},
    }


def lay_out(folder):
    for name, data in {**samples(), "a.png": png("red")}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def use(folder, name):
    """A native library takes a process for each file, so but for `library_samples` only our own part is run."""
    path = folder / name
    data = path.read_bytes()
    if name.startswith("dataset/"):
        resume(folder, name.removeprefix("dataset/"), data)
    elif name.startswith(("txt/", "bin/", "transforms")):
        for camera in cg.load_cameras(path)[:9]:
            with suppress(cg.ArgumentError):  # a lens may be refused for a picture of this size
                camera.project([[0, 0, 1]])
    elif name.startswith("picture."):
        draw(scene_of(sphere(2), cg.Material(texture=path)))
    elif name == "polygons.obj":
        draw(cg.load_polygons(path))
    else:
        match path.suffix:
            case ".hdr":
                scene = scene_of(sphere(2))
                scene.environment = path
                draw(scene)
            case ".meshopt":
                test_meshopt.decoded(path.stem, data=data)
            case ".model":
                path.with_name("packed.3mf").write_bytes(test_3mf.package(data, **test_paint.PRUSA_CONFIG))
                draw(cg.load(path.with_name("packed.3mf")))
            case ".spz":  # an edit to the gzip would only fail its checksum
                path.with_name("packed.spz").write_bytes(gzip.compress(data))
                draw(cg.load(path.with_name("packed.spz")))
            case ".step":
                without_external_files(ModelFile(path), data)
            case ".fbx" if name not in library_samples.TEXTS:
                list(mending.mended(data))
            case ".3ds":
                with noting_faults():
                    mended(ModelFile(path), data)
            case ".list":
                list(inputs._listed(path))  # and no further, or an edit could send it through any folder
            case _:
                draw(cg.load(folder / {"a.mtl": "a.obj", "a.bin": "a.gltf"}.get(name, name)))


def draw(model):
    cg.render(model, size=8, outputs=("color", "normal"), time=0.5 if getattr(model, "clips", None) else None)


def resume(folder, name, data):
    def run_here(jobs, orders, _):
        for job in jobs:
            yield job, worker.do_job(job, orders.file.with_name(uuid.uuid4().hex), orders.read_plan(), orders)

    shutil.rmtree(old := folder / "old", ignore_errors=True)
    shutil.copytree(STORED / "format1", old)
    (old / "out" / name).write_bytes(data)
    with mock.patch("softcg.batch.driver.run_here", run_here):
        cg.render_batch(old / "a.obj", old / "out", views=1, size=4, outputs=("color", "depth"), progress=False)
