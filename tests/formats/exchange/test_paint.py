"""The filaments of slicers' projects, and what was painted with them."""

import itertools
import json

import numpy as np
import pytest
from formats.exchange.probes import RED, color_at
from formats.exchange.test_3mf import BASES, model, package
from formats.exchange.test_slicers import CUBE, ROD, cubic_millimetres, group, mesh

import softcg as cg
from softcg.modeling import sphere

PRUSA, BAMBU = "slic3rpe:mmu_segmentation", "paint_color"
COLORS = [f"#{10 * number:02X}8000" for number in range(1, 26)]  # the red tells the filament
PRUSA_CONFIG = {"Metadata/Slic3r_PE.config": f"; generated\r\n; filament_colour = {';'.join(COLORS)}\r\n"}
BAMBU_CONFIG = {"Metadata/project_settings.config": json.dumps({"filament_colour": [f"{each}FF" for each in COLORS]})}


def square(first, second="", attribute=PRUSA, own=""):
    vertices = "".join(f'<vertex x="{x}" y="{y}" z="0"/>' for x, y in [(0, 0), (1, 0), (1, 1), (0, 1)])
    faces = f'<triangle v1="0" v2="1" v3="2" {attribute}="{first}"/>'
    faces += f'<triangle v1="0" v2="2" v3="3" {attribute}="{second}"/>'
    return f'<object id="9" {own}><mesh><vertices>{vertices}</vertices><triangles>{faces}</triangles></mesh></object>'


def painted(text, codes):
    codes = iter(codes)
    first, *rest = text.split("<triangle ")
    return first + "".join(f'<triangle {PRUSA}="{next(codes)}" {each}' for each in rest)


def extruder(number):
    return f'<metadata key="extruder" value="{number}"/>'


@pytest.fixture
def load(write):
    def load(resources, settings="", config=PRUSA_CONFIG):
        parts = {"Metadata/model_settings.config": f'<config><object id="9">{settings}</object></config>', **config}
        return cg.load(write("a.3mf", package(model(resources, '<item objectid="9"/>'), **parts)))

    return load


def filament_at(scene, x, y):
    return color_at(scene, x, y)[0] / 10


# The tools in the top layer of the G-code that PrusaSlicer 2.5 made of a slab with this paint. A dot is near a border.
SLICED = """
5.2..1113333333.12222.32
.5552222222.111......222
255555.222221.4444522222
2.5555555.2255.112222.33
2255555555555.122.333333
225555544445..3333333333
22.55444444154411.55.334
2224444441115552.54.3444
2222244.4.11522.44.44444
222224.1111133.114444.55
2224111111113.144.55555.
2.1111111111..5..1111111
"""


@pytest.mark.parametrize(("attribute", "config"), [(PRUSA, PRUSA_CONFIG), (BAMBU, BAMBU_CONFIG)])
def test_split_triangles_are_coloured_as_prusaslicer_prints_them(load, attribute, config):
    codes = "441C4614011C10C8941C0A0C8140C01C3A3", "00C8A0C4140580C1C230810C486581C01C380556"
    scene = load(square(*codes, attribute), extruder(5), config)
    camera = cg.Camera.look_at((0.0005, 0.0005, 0.001), (0.0005, 0.0005, 0), up="y", ortho_height=0.001)
    red = cg.render(scene, camera, size=480, shading="unlit", samples=1).color[20::40, 10::20, 0]
    wanted = np.array([list(row) for row in SLICED.split()])
    np.testing.assert_array_equal(red[wanted != "."], 10 * wanted[wanted != "."].astype(int))


@pytest.mark.parametrize(
    ("attribute", "code", "number"),
    [(PRUSA, "8", 2), (PRUSA, "dc", 16), (PRUSA, "02EC", 19), (BAMBU, "EC", 17), (BAMBU, "1FC", 19)],
)
def test_the_numbers_of_filaments(load, attribute, code, number):
    scene = load(square(code, "", attribute))
    assert (filament_at(scene, 0.8, 0.2), filament_at(scene, 0.2, 0.8)) == (number, 1)


def test_an_extruders_colour_overrules_its_filaments(load):
    config = {"Metadata/Slic3r_PE.config": '; extruder_colour = "";#FF0000\n; filament_colour = #0000FF;#00FF00\n'}
    scene = load(square("8"), config=config)
    assert (color_at(scene, 0.8, 0.2), color_at(scene, 0.2, 0.8)) == (RED, [0, 0, 255])


def test_prusas_volumes_have_their_own_filament_or_their_objects(load):
    volumes = f'<volume firstid="0" lastid="11">{extruder(0)}</volume>'
    volumes += f'<volume firstid="12" lastid="23">{extruder(4)}</volume>'
    scene = load(mesh(9, CUBE, ROD), extruder(3) + volumes)
    assert (filament_at(scene, 0.1, 0.1), filament_at(scene, 0.5, 0.5)) == (3, 4)


def test_bambus_parts_share_a_mesh_and_not_a_filament(load):
    parts = f'{extruder(3)}<part id="1" subtype="normal_part">{extruder(2)}</part><part id="1" subtype="normal_part"/>'
    scene = load(mesh(1, CUBE) + group((1, 0), (1, 20)), parts, BAMBU_CONFIG)
    assert (filament_at(scene, 0.1, 0.5), filament_at(scene, 0.9, 0.5)) == (2, 3)
    assert len({node.mesh for node in scene if node.mesh}) == 1


def test_one_filament_and_no_paint_is_no_colour(load):
    (node,) = load(square(""), config={"Metadata/Slic3r_PE.config": "; filament_colour = #FF8000\n"})
    assert node.material.color is None


@pytest.mark.parametrize(("code", "config"), [("", PRUSA_CONFIG), ("8", {})])
def test_standard_colours_stay_unless_there_is_paint_in_known_colours(load, code, config):
    assert color_at(load(BASES + square(code, own='pid="2"'), config=config), 0.8, 0.2) == RED


def test_paint_without_colours_still_shows(load):
    with pytest.warns(cg.SoftcgWarning, match="lacks the colours of filaments; stand-ins are drawn"):
        scene = load(square("8"), config={})
    assert color_at(scene, 0.8, 0.2) != color_at(scene, 0.2, 0.8)


@pytest.mark.parametrize("code", ["C", "83", "8x3"])
def test_damaged_paint_costs_only_itself(load, code):
    with pytest.warns(cg.SoftcgWarning, match="paint that cannot be read"):
        scene = load(square(code, "8"))
    assert (filament_at(scene, 0.8, 0.2), filament_at(scene, 0.2, 0.8)) == (1, 2)


def random_codes(seed):
    rng = np.random.default_rng(seed)

    def tree(depth):
        if not (sides := depth and int(rng.integers(4))):
            return rng.choice(["0", "8", "C0"])
        return f"{sides + 4 * rng.integers(3) * (sides < 3):X}" + "".join(tree(depth - 1) for _ in range(sides + 1))

    return (tree(3)[::-1] for _ in itertools.count())


@pytest.mark.parametrize("seed", range(3))
def test_a_painted_solid_stays_closed_and_can_be_cut(load, seed):
    parts = '<part id="1" subtype="normal_part"/><part id="2" subtype="negative_part"/>'
    scene = load(painted(mesh(1, CUBE), random_codes(seed)) + mesh(2, ROD) + group((1, 0), (2, 0)), parts)
    assert cubic_millimetres(scene) == 960
    (node,) = (node for node in scene if node.mesh)
    assert {each.name for each in node.materials} == {"filament 1", "filament 2", "filament 3"}


@pytest.mark.parametrize("shape", [sphere(segments=16), CUBE])
def test_paint_does_not_change_the_shading(load, shape):
    scenes = load(mesh(9, shape)), load(painted(mesh(9, shape), random_codes(0)))
    bare, split = (cg.render(scene, size=64, outputs="normal").normal for scene in scenes)
    assert len(scenes[1].triangles()) > 5 * len(shape.faces)
    np.testing.assert_allclose(split, bare, atol=0.01)


def test_a_small_file_cannot_ask_for_millions_of_triangles(load):
    with pytest.raises(cg.FormatError, match="the limit for a file of this size"):
        load(square("0" * 3_000_001 + "3" * 1_000_000))
