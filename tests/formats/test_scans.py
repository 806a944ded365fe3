"""What the formats that predate glTF have in common with OBJ, whose own cases are with its materials."""

import pytest
from formats.exchange.test_collada import TEXTURED, UVS, VERTEX, dae
from formats.exchange.test_fbx import fbx
from formats.samples import png

import softcg as cg


@pytest.mark.parametrize("image", ["t.png", "model://m/materials/textures/t.png"])
def test_a_gazebo_scan_in_collada(write, image):
    write("m/materials/textures/t.png", png("red"))
    colors = '<input semantic="COLOR" source="#colors" offset="1"/>'
    face = f'<triangles material="m" count="1">{VERTEX}{UVS}{colors}<p>0 0 1 1 2 1</p></triangles>'
    (node,) = cg.load(write("m/meshes/a.dae", dae(primitives=face, shader=TEXTURED, image=image)))
    assert node.material.texture is not None
    assert node.mesh.colors is None


def test_a_scan_in_fbx(write):
    colors = """LayerElementColor: 0 {
        MappingInformationType: "ByPolygonVertex"
        ReferenceInformationType: "Direct"
        Colors: *16 { a: 1,0,0,1,1,0,0,1,1,0,0,1,1,0,0,1 }
    }
    Layer: 0 {
        LayerElement: { Type: "LayerElementColor"\n TypedIndex: 0 }"""
    path = write("a.fbx", fbx().replace("Layer: 0 {", colors))
    with pytest.warns(cg.SoftcgWarning, match="was not found"):
        assert [node.mesh.colors is None for node in cg.load(path) if node.mesh] == [False]
    write("a.png", png("red"))
    assert [node.mesh.colors is None for node in cg.load(path) if node.mesh] == [True]
