"""However a file is damaged, it loads or raises a FormatError that says where."""

import copy
import random
import re

import numpy as np
import pytest
from formats.gltf.documents import TRIANGLE, UVS, glb

from softcg.errors import FormatError

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::softcg.errors.SoftcgWarning")]

WRONG_VALUES = [None, True, -1, 0, 1, 0.5, 2**31, 10**400, 1e-320, np.nan, "", "\0\ud800", [], [[]], {}]


@pytest.fixture(autouse=True)
def _every_feature(doc):
    add_every_feature(doc)
    assert len(doc.load().triangles()) == 4


def add_every_feature(doc):
    sampler = doc.add("samplers", wrapS=33071, minFilter=9729, magFilter=9728)
    transform = {"offset": [0, 1], "rotation": 1, "scale": [2, 2], "texCoord": 0}
    texture = doc.texture(sampler=sampler, extensions={"EXT_texture_webp": {"source": 0}})
    painted = doc.textured_material(texture, "MASK", extensions={"KHR_texture_transform": transform})
    glossy = {"glossinessFactor": 0.5, "diffuseTexture": {"index": doc.texture({"uri": "a.png", "name": "a"})}}
    shiny = doc.add(
        "materials",
        doubleSided=True,
        emissiveFactor=[0, 0, 1],
        extensions={"KHR_materials_pbrSpecularGlossiness": glossy},
    )
    sparse = {
        "count": 1,
        "indices": {"bufferView": doc.view(b"\1"), "componentType": 5121},
        "values": {"bufferView": doc.view(bytes(12), byteStride=12), "byteOffset": 0},
    }
    positions = doc.accessor(TRIANGLE, sparse=sparse)
    colors = doc.accessor([[1, 2, 3, 4]] * 3, "u1", normalized=True)
    mesh = doc.mesh(
        doc.primitive(POSITION=positions, TEXCOORD_0=UVS, COLOR_0=colors, indices=[0, 1, 2], material=painted),
        doc.primitive(POSITION=positions, TEXCOORD_0=UVS, NORMAL=positions, mode=2, material=shiny),
    )
    instances = {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": positions, "ROTATION": colors}}}
    child = doc.add("nodes", mesh=mesh, rotation=[0, 0, 0, 1], scale=[1, 1, 1], extensions=instances)
    top = doc.add("nodes", name="top", children=[child], matrix=np.eye(4).ravel().tolist())
    doc.json.update(scene=doc.add("scenes", nodes=[top, add_actor(doc)]), extensionsRequired=["KHR_texture_transform"])
    doc.json["buffers"] = [{"byteLength": len(doc.binary)}]


def add_actor(doc):
    """A skinned, morphed and animated node that carries a camera and a light."""
    lights = {"lights": [{"type": "spot", "color": [1, 1, 1], "range": 2, "spot": {"outerConeAngle": 1}}]}
    doc.json["extensions"] = {"KHR_lights_punctual": lights, "KHR_materials_variants": {"variants": [{"name": "a"}]}}
    joints, targets = doc.accessor([[0] * 4] * 3, "u1"), [{"POSITION": doc.accessor(TRIANGLE)}]
    actor = doc.show(JOINTS_0=joints, WEIGHTS_0=[[1, 0, 0, 0]] * 3, targets=targets)
    doc.json["nodes"][actor].update(
        weights=[1],
        skin=doc.add("skins", joints=[actor], inverseBindMatrices=doc.accessor([np.eye(4).ravel()])),
        camera=doc.add("cameras", type="perspective", perspective={"yfov": 1, "znear": 1, "aspectRatio": 1}),
        extensions={"KHR_lights_punctual": {"light": 0}},
    )
    keys = doc.accessor([0, 1])
    channel = {"sampler": 0, "target": {"node": actor, "path": "weights"}}
    doc.add("animations", channels=[channel], samplers=[{"input": keys, "output": keys, "interpolation": "STEP"}])
    return actor


def slots(value):
    """Every (container, key) in a JSON value."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from slots(value[key])


def refusal(load, *arguments):
    try:
        load(*arguments).points(time=0.5)
    except FormatError as error:
        return str(error)
    return None


def test_wrong_values_anywhere_in_the_json(doc):
    choose = random.Random(1)
    messages = []
    for container, key in list(slots(doc.json)):
        original = container[key]
        for wrong in choose.sample(WRONG_VALUES, 4):
            container[key] = copy.deepcopy(wrong)
            messages.append(refusal(doc.load))
        container[key] = original
    refused = [message for message in messages if message]
    assert 0 < len(refused) < len(messages) / 10  # only what the whole file depends on
    names_a_place = re.compile(rf"model\.glb: (\w+\[\d+\]|{'|'.join(doc.json)}|the document|there is nothing)")
    assert [message for message in refused if not names_a_place.search(message)] == []


def test_damaged_bytes_anywhere_in_a_glb(doc):
    choose = random.Random(2)
    whole = glb(*doc.glb_chunks())
    header_and_binary = [*range(20), *range(len(whole) - len(doc.binary) - 8, len(whole))]
    outcomes = set()
    for _ in range(200):
        damaged = bytearray(whole)
        for place in choose.sample(header_and_binary, 6):
            damaged[place] = choose.choice([0, 0x7F, 0x80, 0xFF])
        outcomes.add(refusal(doc.load_bytes, damaged) is None)
    assert outcomes == {True, False}
