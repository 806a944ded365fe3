"""UsdPreviewSurface, cameras and lights."""

import numpy as np
import pytest
from formats.exchange.probes import BLUE, GREEN, RED, WHITE, color_at, quarter_colors, quarters
from formats.usd.stages import PAIR, ST, material, mesh, moved, png, prim, shader, usda, zipped
from PIL import Image
from pxr import Gf, Usd, UsdGeom

import softcg as cg

BLACK = [0, 0, 0]
BOUND = "rel material:binding = </M>\n"
DIFFUSE = "color3f inputs:diffuseColor.connect = </M/T.outputs:rgb>\n"


@pytest.fixture
def look(stage, write):
    """A square whose material has these inputs, and a texture T."""

    def look(inputs, texture="", image=None, nodes="", primvars=ST):
        write("t.png", image or quarters())
        nodes += shader("UsdUVTexture", "T", f"asset inputs:file = @t.png@\n{texture}")
        return stage(material(inputs, nodes) + mesh(body=primvars + BOUND))

    return look


def test_constants_and_defaults(look):
    plain = look("")["m"].material
    assert plain.color == pytest.approx((0.4614, 0.4614, 0.4614, 1), abs=1e-3)
    assert (plain.name, plain.roughness, plain.metallic, plain.ior) == ("M", 0.5, 0, 1.5)
    inputs = "float inputs:metallic = 1; float inputs:clearcoat = 0.5; float inputs:opacity = 0.25\n"
    found = look(inputs + "color3f inputs:emissiveColor = (4, 0, 0)")["m"].material
    assert (found.metallic, found.clearcoat, found.color[3], found.emissive_strength) == (1, 0.5, 0.25, 4)
    assert found.emissive == pytest.approx((1, 0, 0, 1))
    found = look(inputs + "int inputs:useSpecularWorkflow = 1; color3f inputs:specularColor = (1, 0.5, 0)")[
        "m"
    ].material
    assert (found.metallic, found.ior, found.specular_tint) == (0, 0, (1, 0.5, 0))


def test_an_input_may_come_from_the_material(stage):
    look = material("color3f inputs:diffuseColor.connect = </M.inputs:paint>", "color3f inputs:paint = (0, 1, 0)")
    assert color_at(stage(look + mesh(body=BOUND)), 0.5, 0.5) == GREEN


def transform(name, source, body):
    return shader("UsdTransform2d", name, f"float2 inputs:in.connect = </M/{source}.outputs:result>\n{body}")


READER = shader("UsdPrimvarReader_float2", "R", 'string inputs:varname = "st"')
THROUGH = "float2 inputs:st.connect = </M/X.outputs:result>\n"


@pytest.mark.parametrize(
    ("placing", "wrap", "wanted"),
    [
        ("", "repeat", [RED, GREEN, BLUE, WHITE]),
        ("float inputs:rotation = 90", "repeat", [BLUE, RED, WHITE, GREEN]),
        ("float2 inputs:translation = (0.5, 0)", "repeat", [GREEN, RED, WHITE, BLUE]),
        ("float2 inputs:translation = (0.5, 0)", "clamp", [GREEN, GREEN, WHITE, WHITE]),
        ("float2 inputs:translation = (1, 0)", "mirror", [GREEN, RED, WHITE, BLUE]),
        ("float2 inputs:translation = (0.5, 0.5)", "black", [BLACK, BLACK, GREEN, BLACK]),
        ("float2 inputs:scale = (1, 0.25); float2 inputs:translation = (0, 0.625)", "clamp", [RED, GREEN, RED, GREEN]),
    ],
)
def test_a_texture_is_placed_and_wrapped(look, placing, wrap, wanted):
    wraps = f'token inputs:wrapS = "{wrap}"; token inputs:wrapT = "{wrap}"'
    assert quarter_colors(look(DIFFUSE, THROUGH + wraps, nodes=READER + transform("X", "R", placing))) == wanted


def test_transforms_chain_in_order(look):
    nodes = transform("Y", "R", "float2 inputs:translation = (0.5, 0)") + transform(
        "X", "Y", "float inputs:rotation = 90"
    )
    assert quarter_colors(look(DIFFUSE, THROUGH, nodes=READER + nodes)) == [RED, BLUE, GREEN, WHITE]


@pytest.mark.parametrize(
    ("output", "texture", "wanted"),
    [
        ("rgb", "", (188, 0, 255)),  # 188 is 0.503 in linear light, and 0.737 as it is stored
        ("rgb", 'token inputs:sourceColorSpace = "raw"', (223, 0, 255)),
        ("rgb", "float4 inputs:scale = (0.5, 1, 0.5, 1)", (137, 0, 188)),
        ("rgb", "float4 inputs:scale = (-1, -1, -1, 1); float4 inputs:bias = (1, 1, 1, 0)", (187, 255, 0)),
        ("r", "", (188, 188, 188)),
        ("a", "", (124, 124, 124)),
    ],
)
def test_a_colour_map_is_decoded_then_scaled_and_its_alpha_is_not_opacity(look, output, texture, wanted):
    scene = look(DIFFUSE.replace("rgb", output), texture, png(188, 0, 255, 51))
    np.testing.assert_allclose(color_at(scene, 0.5, 0.5), wanted, atol=1)


def test_data_comes_from_any_channel(look):
    def levels(inputs, texture=""):
        found = look(inputs, texture, png(51, 102, 153, 204))["m"].material
        return found.metallic_roughness_texture.image[0, 0, 1:3] / 255 * (found.roughness, found.metallic)

    rough, metal = (
        "float inputs:roughness.connect = </M/T.outputs:{}>\n",
        "float inputs:metallic.connect = </M/T.outputs:{}>\n",
    )
    assert levels(rough.format("g") + metal.format("b")) == pytest.approx((0.4, 0.6))
    assert levels(rough.format("g") + "float inputs:metallic = 1") == pytest.approx((0.4, 1))
    gloss = "float4 inputs:scale = (0.5, 1, 1, -1); float4 inputs:bias = (0, 0, 0, 1)"
    assert levels(rough.format("a") + metal.format("r"), gloss) == pytest.approx((0.2, 0.1))
    assert levels(rough.format("b"), 'token inputs:sourceColorSpace = "sRGB"') == pytest.approx((0.3185, 0), abs=0.003)


@pytest.mark.parametrize(("threshold", "alpha"), [(0, 102), (0.3, 255), (0.5, 0)])
def test_opacity_blends_or_cuts(look, threshold, alpha):
    inputs = f"float inputs:opacity.connect = </M/T.outputs:g>; float inputs:opacityThreshold = {threshold}"
    frame = cg.render(
        look(inputs, image=png(0, 102, 0)), cg.Camera.look_at((0.5, 0.5, 1), (0.5, 0.5, 0)), size=1, shading="unlit"
    )
    assert frame.color[0, 0, 3] == alpha


@pytest.mark.parametrize(
    ("texture", "tilt"),
    [
        ("", (0.6, 0.6)),
        ("float4 inputs:scale = (2, 2, 2, 1); float4 inputs:bias = (-1, -1, -1, 0)", (0.6, 0.6)),
        ("float4 inputs:scale = (1, -1, 2, 1); float4 inputs:bias = (-0.5, 0.5, -1, 0)", (0.3, -0.3)),
    ],
)
def test_a_normal_map_tilts_towards_s_and_t(look, texture, tilt):
    scene = look(
        "normal3f inputs:normal.connect = </M/T.outputs:rgb>; float inputs:ior = 1", texture, png(204, 204, 255)
    )
    scene.environment, lamp = None, cg.DirectionalLight()
    scene.add(lamp)
    seen = []
    for towards in ((0, 0, 1), (1, 0, 1), (0, 1, 1)):
        lamp.direction, lamp.intensity = np.negative(towards), np.linalg.norm(towards)
        seen.append(
            cg.render(
                scene, cg.Camera.look_at((0.5, 0.5, 9), (0.5, 0.5, 0), "y", 1), size=1, outputs="radiance"
            ).radiance[0, 0, 0]
        )
    assert np.divide(seen[1:], seen[0]) - 1 == pytest.approx(tilt, abs=0.03)


def test_each_map_reads_its_own_coordinates(look):
    other = shader("UsdPrimvarReader_float2", "Q", 'token inputs:varname = "other"')
    other += shader(
        "UsdUVTexture", "U", "asset inputs:file = @t.png@; float2 inputs:st.connect = </M/Q.outputs:result>"
    )
    flipped = 'float2[] primvars:other = [(1,1), (0,1), (0,0), (1,0)] (interpolation = "faceVarying")\n'
    scene = look(
        DIFFUSE + "color3f inputs:emissiveColor.connect = </M/U.outputs:rgb>", nodes=other, primvars=ST + flipped
    )
    found = scene["m"].material
    found.texture, found.emissive_texture, found.emissive = found.emissive_texture, None, None
    assert quarter_colors(scene) == [WHITE, BLUE, GREEN, RED]


def test_what_cannot_be_read_falls_back_with_a_warning(look, stage):
    with pytest.warns(cg.SoftcgWarning, match=r"the texture 't\.png' is left out"):
        assert color_at(look(DIFFUSE, "float4 inputs:fallback = (0, 1, 0, 1)", b"junk"), 0.5, 0.5) == GREEN
    with pytest.warns(cg.SoftcgWarning, match="/M has no UsdPreviewSurface"):
        scene = stage(prim("Material", "M") + mesh(body=BOUND + "color3f[] primvars:displayColor = [(0, 0, 1)]"))
    assert color_at(scene, 0.5, 0.5) == BLUE


def omni_pbr(inputs):
    body = 'uniform token info:implementationSource = "sourceAsset"; token outputs:out\n'
    body += "uniform asset info:mdl:sourceAsset = @OmniPBR.mdl@\n"
    body += 'uniform token info:mdl:sourceAsset:subIdentifier = "OmniPBR"\n'
    outputs = "token outputs:mdl:surface.connect = </M/S.outputs:out>\n"
    return prim("Material", "M", outputs + prim("Shader", "S", body + inputs)) + mesh(body=ST + BOUND)


def test_omniverses_material_has_its_constants(stage):
    inputs = "color3f inputs:diffuse_tint = (5, 0, 0); float inputs:metallic_constant = 0.75\n"
    inputs += "float inputs:opacity_constant = 0.25; float inputs:emissive_intensity = 2000\n"
    off = stage(omni_pbr(inputs))["m"].material
    assert (*off.color, off.metallic, off.roughness, *off.emissive[:3]) == pytest.approx(
        (1, 0, 0, 1, 0.75, 0.5, 0, 0, 0)
    )
    inputs += (
        "bool inputs:enable_opacity = 1; bool inputs:enable_emission = 1; color3f inputs:emissive_color = (0, 1, 0)"
    )
    on = stage(omni_pbr(inputs))["m"].material
    assert (on.color[3], *on.emissive[:3], on.emissive_strength) == pytest.approx((0.25, 0, 1, 0, 2))


def test_omniverses_material_has_its_maps(stage, write):
    write("t.png", quarters())
    write("orm.png", png(255, 100, 200))
    inputs = "asset inputs:diffuse_texture = @t.png@; asset inputs:ORM_texture = @orm.png@\n"
    inputs += "bool inputs:enable_ORM_texture = 1; float inputs:metallic_texture_influence = 1\n"
    inputs += "float inputs:reflection_roughness_texture_influence = 0.5\n"
    found = stage(omni_pbr(inputs))["m"].material
    levels = found.metallic_roughness_texture.image[0, 0, 1:3] * (found.roughness, found.metallic)
    assert levels == pytest.approx((100 / 2 + 255 / 4, 200), abs=1)
    assert quarter_colors(stage(omni_pbr(inputs))) == [RED, GREEN, BLUE, WHITE]
    assert quarter_colors(stage(omni_pbr(inputs + "float2 inputs:texture_scale = (-1, 1)"))) == [
        GREEN,
        RED,
        WHITE,
        BLUE,
    ]


@pytest.mark.parametrize("projection", ["perspective", "orthographic"])
@pytest.mark.parametrize("offset", [0, 3])
def test_a_camera_projects_as_usd_does(write, in_process, projection, offset):
    body = f'token projection = "{projection}"; float focalLength = 35; float2 clippingRange = (2, 500)\n'
    body += f"float horizontalAperture = 40; float verticalAperture = 20; float horizontalApertureOffset = {offset}\n"
    body += f"float verticalApertureOffset = {-offset / 2}\n" + moved(1, 2, 9)
    usd = Usd.Stage.Open(str(path := write("a.usda", usda(mesh() + prim("Camera", "C", body), "metersPerUnit = 0.01"))))
    frustum = UsdGeom.Camera(usd.GetPrimAtPath("/C")).GetCamera(0).frustum
    x, y, _ = (frustum.ComputeViewMatrix() * frustum.ComputeProjectionMatrix()).Transform(Gf.Vec3d(2, 1.5, 0))
    camera = cg.load(path).cameras["C"]
    assert (*camera.size, camera.near, camera.far) == pytest.approx((800, 400, 0.02, 5))
    assert camera.project([0.02, 0.015, 0])[:2] == pytest.approx((400 * (1 + x) - 0.5, 200 * (1 - y) - 0.5), abs=1e-3)


@pytest.mark.parametrize(
    ("kind", "body", "wanted"),
    [
        # A white surface shows its irradiance over pi. The lights are 100 units above it.
        ("DistantLight", "", 50000 * np.sin(np.radians(0.265)) ** 2),
        ("DistantLight", "float inputs:intensity = 1; float inputs:exposure = 1; bool inputs:normalize = 1", 2 / np.pi),
        ("SphereLight", "float inputs:radius = 5; float inputs:intensity = 200", 200 * 0.05**2),
        ("SphereLight", "float radius = 5; float intensity = 200", 200 * 0.05**2),
        ("SphereLight", "float inputs:intensity = 1e5; bool inputs:normalize = 1", 1e5 / (4 * np.pi * 100**2)),
        ("SphereLight", "float inputs:intensity = 4e4; float inputs:shaping:cone:angle = 20", 1),
        ("DiskLight", "float inputs:radius = 5; float inputs:intensity = 200", 200 * 0.05**2),
        ("RectLight", "float inputs:width = 2; float inputs:height = 5; float inputs:intensity = 1e3", 1 / np.pi),
        ("CylinderLight", "float inputs:length = 10; float inputs:intensity = 1e3", 1 / np.pi),
        ("DomeLight", "color3f inputs:color = (0.25, 1, 1); float inputs:intensity = 2", 0.5),
    ],
)
def test_a_light_is_as_bright_as_its_luminance_and_size_make_it(stage, kind, body, wanted):
    white = material("color3f inputs:diffuseColor = (1, 1, 1); float inputs:ior = 1") + mesh(body=BOUND)
    beside = prim("DistantLight", "Blue", "color3f inputs:color = (0, 0, 1)")  # a plain dome alone is left out
    scene = stage(white + beside + prim(kind, "L", moved(0.5, 0.5, 100) + body), "metersPerUnit = 0.01")
    if kind != "DomeLight":
        scene.environment = None
    camera = cg.Camera.look_at((0.005, 0.005, 0.01), (0.005, 0.005, 0))
    assert cg.render(scene, camera, size=1, outputs="radiance").radiance[0, 0, 0] == pytest.approx(wanted, rel=0.03)


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("DomeLight", "float inputs:intensity = 1000; asset inputs:texture:file = @grey.png@"),
        ("DistantLight", "float inputs:angle = 0"),
        ("SphereLight", "float inputs:intensity = 1e5; float inputs:radius = 25"),
    ],
)
def test_lights_for_a_physical_camera_are_dimmed_together(stage, write, kind, body):
    Image.fromarray(np.tile(np.uint8([128, 130]), (8, 8))).save(write("grey.png", ""))
    body = prim(kind, "L", moved(0.5, 0.5, 100) + body) + prim("DistantLight", "Fill", "float inputs:intensity = 1e3")
    body += prim("DistantLight", "Off", 'float inputs:intensity = 1e12; token visibility = "invisible"')
    white = material("color3f inputs:diffuseColor = (1, 1, 1); float inputs:ior = 1") + mesh(body=BOUND)
    with pytest.warns(cg.SoftcgWarning, match="intensities are divided by") as caught:
        scene = stage(white + body, "metersPerUnit = 0.01")
    divisor = float(str(caught[0].message).split()[-1])
    assert scene["Fill"].light.intensity * divisor == pytest.approx(1e3 * np.sin(np.radians(0.265)) ** 2, rel=1e-3)
    if kind != "DomeLight":
        scene.environment = None
    camera = cg.Camera.look_at((0.005, 0.005, 0.01), (0.005, 0.005, 0))
    assert cg.render(scene, camera, size=1, outputs="radiance").radiance[0, 0, 0] == pytest.approx(1, rel=0.03)


@pytest.mark.parametrize(
    ("dome", "sun"),
    [
        ("asset inputs:texture:file = @dark.png@", None),
        ("float inputs:intensity = 1000", "float inputs:intensity = 3e3"),
    ],
    ids=["Blender's world", "Isaac Lab's lights"],
)
def test_a_plain_dome_does_not_leave_only_an_outline(stage, write, dome, sun):
    write("dark.png", png(64, 64, 64))
    lights = prim("DomeLight", "D", dome) + (prim("DistantLight", "L", sun) if sun else "")
    with pytest.warns(cg.SoftcgWarning, match="the studio takes its place"):
        picture = cg.render(stage(prim("Cube", "c") + lights), size=32).picture()
    levels = picture[picture[..., 3] == 255, 1]
    assert 60 < levels.min() < levels.max() - 20 < 230


def test_a_layer_of_materials_says_what_to_load(stage):
    with pytest.raises(cg.FormatError, match=r"nothing to draw.*load the layer that refers to it"):
        stage(material(""))


def test_a_subset_needs_no_family_to_have_a_material(stage):
    subset = prim("GeomSubset", "s", "int[] indices = [1]\n" + BOUND) + prim("GeomSubset", "t", "int[] indices = [1]")
    body = subset + "color3f[] primvars:displayColor = [(1, 0, 0)]"
    scene = stage(material("color3f inputs:diffuseColor = (0, 0, 1)") + mesh(body=body, shape=PAIR))
    assert [color_at(scene, x, 0.5) for x in (0.25, 0.75)] == [RED, BLUE]


@pytest.mark.parametrize(
    ("up", "turn", "towards"),
    [
        ("Y", (0, 0, 0), (0, 0, 1)),
        ("Y", (0, 90, 0), (1, 0, 0)),
        ("Z", (90, 0, 0), (0, -1, 0)),
        ("Z", (90, 0, 90), (1, 0, 0)),
    ],
)
def test_the_middle_of_a_panorama_is_along_the_domes_z(stage, write, up, turn, towards):
    pixels = np.zeros((16, 32, 3), np.uint8)
    pixels[:, 12:20, 0] = pixels[:, 4:12, 1] = 255  # green is on the dome's +X
    Image.fromarray(pixels).save(write("sky.png", ""))
    body = f"asset inputs:texture:file = @sky.png@; float3 xformOp:rotateXYZ = {turn}\n"
    body += 'uniform token[] xformOpOrder = ["xformOp:rotateXYZ"]'
    scene = stage(
        prim("Sphere", "s", "color3f[] primvars:displayColor = [(1,1,1)]") + prim("DomeLight", "L", body),
        f'upAxis = "{up}"',
    )
    beside = np.cross(np.eye(3)["XYZ".index(up)], towards)
    for channel, eye in enumerate((towards, beside)):
        camera = cg.Camera.look_at(np.multiply(eye, 3), (0, 0, 0), up.lower(), 1)
        seen = cg.render(scene, camera, size=1, outputs="radiance").radiance[0, 0]
        assert seen[channel] > 3 * seen[1 - channel]


def test_a_panorama_may_be_in_the_archive_and_a_lamp_may_have_a_temperature(write, in_process):
    body = mesh() + prim("DomeLight", "D", "asset inputs:texture:file = @sky.png@; float inputs:intensity = 3")
    body += prim("SphereLight", "L", "bool inputs:enableColorTemperature = 1; float inputs:colorTemperature = 2000")
    scene = cg.load(write("a.usdz", zipped({"a.usda": usda(body), "sky.png": png(0, 255, 0)})))
    assert (scene.environment.panorama.radiance[0, 0] * scene.environment.intensity).tolist() == [0, 3, 0]
    red, green, blue, _ = scene["L"].light.color
    assert red > green > blue
