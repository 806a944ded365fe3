import base64
import io
import re
import struct
import zlib

import numpy as np
import pytest
from formats.exchange.probes import BLUE, GREEN, RED, WHITE, color_at, quarter_colors, quarters
from PIL import Image

import softcg as cg
from softcg.cli import info
from softcg.errors import SoftcgWarning
from softcg.formats.fbx.mending import BINARY_MAGIC


def fbx(up=1, front=2, content="", placement=""):
    """A textured square, stretched about a pivot and lifted by its parent."""
    return f"""; FBX 7.4.0 project file
FBXHeaderExtension: {{ FBXVersion: 7400 }}
GlobalSettings: {{ Properties70: {{
    P: "UpAxis", "int", "Integer", "",{up}
    P: "FrontAxis", "int", "Integer", "",{front}
    P: "FrontAxisSign", "int", "Integer", "",{1 if up == 1 else -1}
}} }}
Objects: {{
    Geometry: 1, "Geometry::", "Mesh" {{
        Vertices: *12 {{ a: 0,0,0,1,0,0,1,1,0,0,1,0 }}
        PolygonVertexIndex: *4 {{ a: 0,1,2,-4 }}
        LayerElementUV: 0 {{
            MappingInformationType: "ByPolygonVertex"
            ReferenceInformationType: "Direct"
            UV: *8 {{ a: 0,0,1,0,1,1,0,1 }}
        }}
        LayerElementMaterial: 0 {{
            MappingInformationType: "AllSame"
            ReferenceInformationType: "IndexToDirect"
            Materials: *1 {{ a: 0 }}
        }}
        Layer: 0 {{
            LayerElement: {{ Type: "LayerElementUV"\n TypedIndex: 0 }}
            LayerElement: {{ Type: "LayerElementMaterial"\n TypedIndex: 0 }}
        }}
    }}
    Model: 2, "Model::tile", "Mesh" {{ Properties70: {{
        P: "ScalingPivot", "Vector3D", "Vector", "",1,0,0
        P: "Lcl Scaling", "Lcl Scaling", "", "A",2,1,1
    }} }}
    Model: 3, "Model::shelf", "Null" {{ Properties70: {{ P: "Lcl Translation", "Lcl Translation", "", "A",0,0,5 }} }}
    Material: 4, "Material::paint", "" {{ Properties70: {{ P: "DiffuseColor", "Color", "", "A",0.2,0.2,0.2 }} }}
    Video: 5, "Video::map", "Clip" {{
        RelativeFilename: "maps\\a.png"
        {content}
    }}
    Texture: 6, "Texture::map", "" {{
        RelativeFilename: "maps\\a.png"
        {placement}
    }}
}}
Connections: {{
    C: "OO",3,0
    C: "OO",2,3
    C: "OO",1,2
    C: "OO",4,2
    C: "OO",5,6
    C: "OP",6,4,"DiffuseColor"
}}
"""


@pytest.mark.parametrize(("up", "front", "axis"), [(1, 2, "y"), (2, 1, "z")])
def test_fbx_is_not_turned_and_has_no_nodes_for_pivots(write, up, front, axis):
    write("maps/a.png", quarters())
    scene = cg.load(write("a.fbx", fbx(up, front)))
    assert scene.up == axis
    assert [(node.name, node.parent and node.parent.name) for node in scene] == [("shelf", None), ("tile", "shelf")]
    assert scene.bounds.tolist() == [[-1, 0, 5], [1, 1, 5]]
    assert quarter_colors(scene) == [RED, GREEN, BLUE, WHITE]


@pytest.mark.parametrize(
    ("factor", "unit", "side"), [(1, "cm", 20), (100, "m", 2000), (2.54, "in", 50.8), (30.48, "m", 609.6)]
)
def test_fbx_knows_its_unit(write, tmp_path, factor, unit, side):
    write("maps/a.png", quarters())
    setting = f'P: "UnitScaleFactor", "double", "Number", "",{factor}\n P: "UpAxis",'
    scene = cg.load(write("a.fbx", fbx(1, 2).replace('P: "UpAxis",', setting)))
    with pytest.warns(cg.SoftcgWarning, match="without"):
        saved = cg.load(cg.save(scene, tmp_path / "a.stl"))
    assert scene.unit == unit
    assert f"unit      {unit}" in info.outline(info.summarize(scene))
    assert saved.bounds[1] - saved.bounds[0] == pytest.approx((side, 0, side / 2))


def test_an_embedded_texture_with_a_placement(write):
    content = f'Content: ,\n "{base64.b64encode(quarters()).decode()}"'
    placement = 'Properties70: { P: "Translation", "Vector", "", "A",0,0.5,0\nP: "Scaling", "Vector", "", "A",1,0.5,1 }'
    assert quarter_colors(cg.load(write("a.fbx", fbx(content=content, placement=placement)))) == [RED, GREEN] * 2


def test_an_embedded_image_whose_alpha_was_left_at_zero_is_opaque_as_on_disk(write):
    Image.new("RGBA", (2, 2), (9, 9, 9, 0)).save(image := io.BytesIO(), "PNG")
    content = f'Content: ,\n "{base64.b64encode(image.getvalue()).decode()}"'
    assert cg.load(write("a.fbx", fbx(content=content)))["tile"].material.texture.image[..., 3].min() == 255


@pytest.mark.parametrize(
    ("written", "colors"),
    [
        ('P: "Translation", "Vector", "", "A",0,0.5,0\nP: "Scaling", "Vector", "", "A",1,2,1', [RED, GREEN] * 2),
        ('P: "Rotation", "Vector", "", "A",0,0,-1.5707963', [BLUE, RED, WHITE, GREEN]),
    ],
)
def test_blender_writes_a_textures_scale_and_rotation_backwards(write, written, colors):
    write("maps/a.png", quarters())
    text = fbx(placement=f"Properties70: {{ {written} }}")
    text = text.replace("7400 }", '7400\nCreator: "Blender (stable FBX IO) - 4.2.0" }')
    assert quarter_colors(cg.load(write("a.fbx", text))) == colors


def test_a_missing_texture_leaves_the_colour(write):
    with pytest.warns(SoftcgWarning, match=r"a\.png' was not found"):
        assert color_at(cg.load(write("a.fbx", fbx())), 0.3, 0.6) == [51] * 3


def test_fbx_text_may_be_saved_as_windows_saves_it(write):
    write("maps/a.png", quarters())
    text = fbx().replace("tile", "Würfel").replace("\n", "\r\n")
    assert cg.load(write("a.fbx", text.encode("utf-16")))["Würfel"].mesh.faces.shape == (2, 3)


def binary_fbx(text, version):
    """The same records in the binary encoding, with Latin-1 names and compressed arrays."""
    head = struct.Struct("<QQQB" if version >= 7500 else "<IIIB")
    tokens = re.findall(r'\*\d+ \{[^}]*\}|"[^"]*"|[^\s,{}]+|[{}]', text.partition("\n")[2])[::-1]

    def value(name, token):
        if token[0] == '"':
            string = "\0\1".join(token[1:-1].split("::")[::-1]).encode("latin-1")
            return b"S" + struct.pack("<I", len(string)) + string
        if token[0] == "*":
            kind = "d" if name in ("Vertices", "UV") else "i"
            numbers = np.array(token[:-1].partition(":")[2].split(","), float).astype(kind)
            packed = zlib.compress(numbers.tobytes())
            return kind.encode() + struct.pack("<III", len(numbers), 1, len(packed)) + packed
        kind = (
            "d"
            if "." in token or name == "P"
            else "i"
            if name in ("FBXVersion", "TypedIndex") or name.startswith("Layer")
            else "q"
        )
        return {"d": b"D", "i": b"I", "q": b"L"}[kind] + struct.pack(
            "<" + kind, float(token) if kind == "d" else int(token)
        )

    def records(start):
        data = b""
        while tokens and (name := tokens.pop()[:-1]):
            values = []
            while tokens and tokens[-1] not in "{}" and not tokens[-1].endswith(":"):
                values.append(value(name, tokens.pop()))
            body = name.encode() + b"".join(values)
            if tokens and tokens[-1] == "{":
                tokens.pop()
                body += records(start + len(data) + head.size + len(body))
            end = start + len(data) + head.size + len(body)
            data += head.pack(end, len(values), sum(map(len, values)), len(name)) + body
        return data + bytes(head.size)

    return BINARY_MAGIC + b"  \0\x1a\0" + struct.pack("<I", version) + records(27) + bytes(160)


@pytest.mark.parametrize("version", [None, 7400, 7500])
def test_fbx_lines_and_wrong_indices_cost_only_themselves(write, version):
    write("maps/a.png", quarters())
    line = 'Geometry: 7, "Geometry::wire", "Line" { Points: *6 { a: 0,0,0,1,1,1 } }'
    text = re.sub(r"GlobalSettings.*?\} \}", "", fbx(), count=1, flags=re.DOTALL).replace("tile", "Würfel")
    text = text.replace("*4 { a: 0,1,2,-4", "*9 { a: 0,-3,0,9,-2,0,1,2,-4").replace("Model: 2", line + "\nModel: 2")
    text = text.replace("*8 { a: ", "*18 { a: " + "9," * 10).replace('C: "OO",3,0', 'C: "OO",3,0\nC: "OO",7,3')
    with pytest.warns(SoftcgWarning) as caught:
        scene = cg.load(write("a.fbx", binary_fbx(text, version) if version else text))
    remedies = sorted(str(each.message).rpartition("; ")[2] for each in caught)
    assert remedies == ["2 of its 3 polygons are left out", "it is left out"]
    assert len(scene["Würfel"].mesh.faces) == 2
    assert quarter_colors(scene) == [RED, GREEN, BLUE, WHITE]


def test_a_wrong_uv_index_does_not_cost_the_fbx_mesh(write):
    write("maps/a.png", quarters())
    text = fbx().replace('"Direct"', '"IndexToDirect"\nUVIndex: *4 { a: 0,1,2,77 }')
    with pytest.warns(SoftcgWarning, match="wrong UV index"):
        assert color_at(cg.load(write("a.fbx", text)), 0.8, 0.2) == WHITE


def test_an_fbx_opacity_map_and_blenders_linear_colours(write):
    write("maps/a.png", quarters(alpha=40))
    text = fbx().replace('6,4,"DiffuseColor"', '6,4,"TransparentColor"')
    text = text.replace("7400 }", '7400\nCreator: "Blender (stable FBX IO) - 4.2.0" }')
    material = cg.load(write("a.fbx", text))["tile"].material
    assert (material.alpha_mode, material.texture.image[-1, -1].tolist()) == ("blend", [*WHITE, 40])
    assert material.color[0] == pytest.approx(0.484529)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("mtllib a.mtl\nv 0 0 0\n", "not an FBX file"),
        (fbx()[:900], "ufbx cannot read the file"),
        (binary_fbx(fbx(), 7400)[:900], "ufbx cannot read the file"),
        (fbx().replace("0,1,2,-4", "0,-2,2,-4"), "no whole polygon"),
    ],
    ids=["obj", "cut text", "cut binary", "lines"],
)
@pytest.mark.filterwarnings("ignore:.*was not found")
def test_errors(write, content, message):
    with pytest.raises(cg.FormatError, match=f"a.fbx: .*{message}"):
        cg.load(write("a.fbx", content))
