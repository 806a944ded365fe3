"""Every reader of text gives the same result for a file as people really save it."""

import io
import json
import re
import zipfile
from pathlib import Path

import numpy as np
import pytest
from formats.exchange import test_3mf, test_collada
from formats.gltf.documents import Document
from formats.samples import PLY_XYZ, ply, png, stl_solid

import softcg as cg
from softcg.batch.camera_files import named_cameras
from softcg.batch.inputs import find_models

NAME = "Würfel€"
CORNERS = [[0, 0, 0], [1.5, 0, 0], [0, 1000.25, -2]]
ROWS = "".join(f"{x} {y} {z}\n" for x, y, z in CORNERS)
DECLARATION = '<?xml version="1.0" encoding="utf-8"?>\n'
PLY_ELEMENTS = f"element vertex 3\n{PLY_XYZ}element face 1\nproperty list uchar int vertex_indices\n"
OBJ = f"mtllib a.mtl\no {NAME}\n{re.sub('(?m)^(?=.)', 'v ', ROWS)}vt 0 0\nusemtl m\nf 1/1 2/1 3/1\n"


def gltf():
    document = Document(None)
    document.add("nodes", name=NAME, mesh=document.mesh(document.primitive(POSITION=CORNERS)))
    return json.dumps(document.gltf_json(), indent=1, ensure_ascii=False) + "\n"


FILES = {
    "a.obj": OBJ,
    "a.mtl": f"newmtl m\nKd 1 0.5 0\nmap_Kd -s 2 2 {NAME}.png\n",
    "a.stl": stl_solid(NAME, CORNERS),
    "a.ply": ply(
        "ascii", f"comment {NAME}\n{PLY_ELEMENTS}", *(("", *row) for row in [*CORNERS, [3, 0, 1, 2]])
    ).decode(),
    "a.off": f"OFF\n# {NAME}\n3 1 0\n{ROWS}3 0 1 2\n",
    "a.xyz": f"x y z\n{ROWS}",
    "a.gltf": gltf(),
    "a.urdf": f'{DECLARATION}<robot>\n<link name="{NAME}"><visual><geometry>\n<mesh filename="a.off"/>\n'
    "</geometry></visual></link></robot>\n",
    "a.dae": test_collada.dae(nodes=f'<node name="{NAME}">{test_collada.INSTANCE}</node>').replace(
        "0 0 0  1 0 0  1 1 0  0 1 0", f"{ROWS}0 0 0"
    ),
    "a.model": DECLARATION
    + test_3mf.model(test_3mf.square().replace("tile", NAME), attributes='unit="meter"').replace(
        'x="1" y="0" z="0"/><vertex x="1" y="1" z="0"', 'x="1.5" y="0" z="0"/><vertex x="0" y="1000.25" z="-2"'
    ),
    "cameras.txt": f"# {NAME}\n7 PINHOLE 64 48 50.5 55 31 25\n",
    "images.txt": f"# two lines each\n1 1 0 0 0 0 0 0 7 {NAME}\n1e-3 1 -1\n",
    "transforms.json": f'{{"camera_model": "OPENCV", "w": 64, "h": 48,\n"fl_x": 50.5,\n"frames": [{{'
    f'"file_path": "{NAME}",\n"transform_matrix": {np.eye(4).tolist()}}}]}}\n',
    "list.txt": f"#models\n{NAME}.obj\na.stl\n",
}
ENCODINGS = {
    **{name: lambda text, name=name: text.encode(name) for name in ("utf-8-sig", "utf-16", "utf-32", "cp1252")},
    "big-endian utf-16": lambda text: f"\ufeff{text}".encode("utf-16-be"),
}
LAYOUTS = {
    "clean": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "tabs": lambda text: text.replace(" ", "\t"),
    "blank lines": lambda text: "\n \n" + text.replace("\n", "\n\t\n\n"),
    "indented": lambda text: re.sub("(?m)^", " \t", text),
    "trailing spaces": lambda text: text.replace("\n", " \t\n"),
    "no final newline": str.rstrip,
}


@pytest.fixture
def check(write):
    for name, text in FILES.items():
        write(name, text)
    write(f"{NAME}.png", png("red"))

    def check(name, content, saved_as=None):
        write(name, "").unlink()
        path = write(saved_as or name, content)
        if name == "list.txt":
            assert [model.name for model in find_models(path, None, Path("out"))] == [f"{NAME}.obj", "a.stl"]
        elif path.suffix.lower() in (".txt", ".json"):
            ((view, camera),) = named_cameras(path, None)
            assert (view.title(), camera.size, camera.intrinsics(camera.size)[0, 0]) == (NAME, (64, 48), 50.5)
        else:
            check_model(name, path)

    def check_model(name, path):
        if name == "a.model":
            with zipfile.ZipFile(archive := io.BytesIO(), "w") as package:
                package.write(path, f"3D/3dmodel{path.suffix}")
            path = write("a.3MF", archive.getvalue())
        (node,) = scene = cg.load(path.with_name("a.obj") if name == "a.mtl" else path)
        assert scene.bounds.tolist() == [[0, 0, -2], [1.5, 1000.25, 0]]
        assert node.name.title() == ("A" if name in ("a.ply", "a.off", "a.xyz") else NAME)
        if name == "a.mtl":
            assert (node.material.color, node.material.texture.transform[0, 0]) == ((1, 0.5, 0, 1), 2)

    return check


@pytest.mark.parametrize("name", FILES)
def test_encodings_line_ends_and_white_space_change_nothing(check, name):
    for change in (*LAYOUTS.values(), *ENCODINGS.values()):
        check(name, change(FILES[name]))
    check(name, LAYOUTS["crlf"](FILES[name]).encode("utf-16"))


@pytest.mark.parametrize("name", FILES)
def test_a_files_name_may_be_in_capitals(check, name):
    check(name, FILES[name], saved_as=name.upper())


@pytest.mark.parametrize("name", ["a.obj", "a.mtl", "a.stl", "a.ply", "a.off", "a.xyz", "cameras.txt", "images.txt"])
@pytest.mark.parametrize("case", [str.upper, str.lower])
def test_keywords_may_be_in_either_case_except_in_xml_and_json(check, name, case):
    check(name, case(FILES[name]))


def test_a_camera_model_may_be_in_small_letters(check):
    check("transforms.json", FILES["transforms.json"].replace("OPENCV", "opencv"))


@pytest.mark.parametrize("name", ["a.obj", "a.stl", "a.ply", "a.off", "a.xyz"])
def test_utf_16_without_its_mark_is_named(write, name):
    with pytest.raises(cg.FormatError, match="UTF-16 with no byte order mark"):
        cg.load(write(name, FILES[name].encode("utf-16-le")))


@pytest.mark.parametrize("line_end", ["\n", "\r\n", " \n", "\t\r\n"])
def test_a_radiance_header_may_have_blanks(write, line_end):
    header = "#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 1\t+X 1\n".replace("\n", line_end)
    path = write("a.HDR", header.encode() + bytes([10, 32, 128, 129]))
    assert cg.Environment(path).panorama.radiance.tolist() == [[[10 / 128, 0.25, 1]]]
