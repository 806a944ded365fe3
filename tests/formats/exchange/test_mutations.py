"""Whatever is done to a file, it loads or raises a FormatError."""

import contextlib
import random
import re

import pytest
from formats.exchange import test_3mf as threemf
from formats.exchange import test_collada as collada
from formats.exchange import test_collada_animation as motion
from formats.exchange.probes import quarters

import softcg as cg

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::softcg.errors.SoftcgWarning")]

ODD_VALUES = ["", "0", "-1", "0.5", "3", "1e308", "nan", "inf", "9999999999", "9" * 30, "x", "²"]


def mutations(text):
    """The text with each value changed in turn, and with each element and attribute taken out."""
    for match in re.finditer(r'(?<=[ ">])[-\d.]+(?=[ "<])|(?<==")[^"]*', text):
        for value in random.Random(match.start()).sample(ODD_VALUES, 4):
            yield text[: match.start()] + value + text[match.end() :]
    for match in re.finditer(r'(?=(<([\w:]+)[^>]*(?:/>|(?<!/)>.*?</\2>)| \w+="[^"]*"))', text, re.DOTALL):
        yield text[: match.start(1)] + text[match.end(1) :]


def load_each(write, name, contents):
    for content in contents:
        with contextlib.suppress(cg.FormatError):
            cg.load(write(name, content))


def full_dae():
    steps = "<rotate>0 0 1 90</rotate><scale>2 2 2</scale><lookat>0 0 1 0 0 0 0 1 0</lookat>"
    shader = collada.TEXTURED + "<shininess><float>5</float></shininess><transparency><float>1</float></transparency>"
    return collada.dae('<unit meter="2"/>', nodes=f"<node>{steps}{collada.INSTANCE}</node>", shader=shader)


def animated_dae():
    curve = motion.channel("rig/turn.ANGLE", "0 1", "0 90", "BEZIER", ("0 0 0.6 90", "0.3 0 1 90"))
    slider = motion.channel("w(0)", "0 1", "0 1", name="slide")
    clip = '<animation_clip start="0" end="1"><instance_animation url="#move"/></animation_clip>'
    more = f"{motion.library(curve, slider)}<library_animation_clips>{clip}</library_animation_clips>{motion.MORPH}"
    nodes = '<node id="rig"><rotate sid="turn">0 0 1 0</rotate><instance_controller url="#morph"/></node>'
    return collada.dae(nodes=nodes, more=more)


def full_3mf_model():
    mixture = '<m:compositematerials id="7" matid="2" matindices="0 2"><m:composite values="1 1"/>'
    layers = '<m:multiproperties id="6" pids="7 5 3" blendmethods="multiply multiply"><m:multi pindices="0 1 1"/>'
    groups = f"{threemf.BASES}{threemf.COLORS}{threemf.TEXTURE}{mixture}</m:compositematerials>{layers}"
    return threemf.model(
        f"{groups}</m:multiproperties>" + threemf.square('pid="6" pindex="0"', 'pid="5" p1="0" p2="1" p3="2"'),
        '<item objectid="1" transform="1 0 0 0 1 0 0 0 1 0 0 0"/>',
    )


def test_dae(write):
    write("a.png", quarters())
    cg.load(write("a.dae", full_dae()))
    load_each(write, "a.dae", mutations(full_dae()))


def test_dae_controllers_and_holes(write):
    holed = f"<polygons>{collada.VERTEX}<ph><p>0 1 2 3</p><h>0 1 2</h></ph></polygons>"
    nodes = collada.SKINNED.replace(
        "<translate>9", '<asset><unit meter="2"/></asset><skew>9 0 1 0 1 0 0</skew><translate>9'
    )
    for part in (holed, nodes, collada.SKIN):
        text = collada.dae(primitives=holed, nodes=nodes, more=collada.SKIN)
        load_each(write, "a.dae", (text.replace(part, each) for each in mutations(part)))


def test_dae_animation(write):
    text = animated_dae()
    assert len(cg.load(write("a.dae", text)).clips) == 2
    part = text[text.index("<library_animations") : text.index("<library_visual_scenes")]
    some = random.Random(0).sample(list(mutations(part)), 250)
    load_each(write, "a.dae", (text.replace(part, each) for each in some))


def test_3mf(write):
    data = threemf.package(full_3mf_model())
    cg.load(write("a.3mf", data))
    load_each(write, "a.3mf", map(threemf.package, mutations(full_3mf_model())))
    load_each(write, "a.3mf", (data[:i] + bytes([data[i] ^ 0xA5]) + data[i + 1 :] for i in range(0, len(data), 3)))
