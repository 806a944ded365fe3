"""FBX's skins, blend shapes, clips and maps."""

import base64
import io
import itertools

import numpy as np
import pytest
from formats.exchange import ufbx_oracle
from formats.exchange.probes import BLUE, GREEN, RED, WHITE, quarter_colors, quarters
from formats.exchange.test_collada import corners
from PIL import Image

import softcg as cg
from softcg.errors import SoftcgWarning
from softcg.formats import allowance, isolation
from softcg.formats.model_file import ModelFile

SECOND = 46186158000
STEP, LINEAR, CUBIC = 0x2, 0x4, 0x408


def array(name, values):
    return f"{name}: *{np.size(values)} {{ a: {','.join(map(str, np.ravel(values).tolist()))} }}\n"


def properties(values):
    def line(name, value):
        text = f'"{value}"' if isinstance(value, str) else ",".join(map(str, np.ravel(value).tolist()))
        return f'P: "{name.replace("Lcl_", "Lcl ")}", "", "", "A",{text}\n'

    return f"Properties70: {{\n{''.join(itertools.starmap(line, values.items()))}}}\n"


class Writer:
    """A text file, of objects that are each connected to an earlier one."""

    def __init__(self, creator="", **settings):
        self.header = f'FBXHeaderExtension: {{ FBXVersion: 7400\nCreator: "{creator}" }}\n'
        self.header += f"GlobalSettings: {{ {properties(settings)} }}\n"
        self.objects, self.links = [], []

    def add(self, kind, name, subclass, owner, body="", slot=None, **values):
        number = len(self.objects) + 1
        self.objects.append(f'{kind}: {number}, "{kind}::{name}", "{subclass}" {{\n{body}{properties(values)}}}\n')
        if owner is not None:
            self.link(number, owner, slot)
        return number

    def link(self, child, owner, slot=None):
        self.links.append(f'C: "OP",{child},{owner},"{slot}"\n' if slot else f'C: "OO",{child},{owner}\n')

    def node(self, name, parent=0, **values):
        return self.add("Model", name, "Null", parent, **{"InheritType": 1} | values)

    def square(self, node, **uv_sets):
        body = array("Vertices", [0, 0, 0, 1, 0, 0, 1, 1, 0, 0, 1, 0]) + array("PolygonVertexIndex", [0, 1, 2, -4])
        for number, (name, uvs) in enumerate(({"first": [0, 0, 1, 0, 1, 1, 0, 1]} | uv_sets).items()):
            body += f"""LayerElementUV: {number} {{ Name: "{name}"\nMappingInformationType: "ByPolygonVertex"
                ReferenceInformationType: "Direct"\n{array("UV", uvs)} }}\n"""
        return self.add("Geometry", "square", "Mesh", node, body)

    def skin(self, mesh, *clusters, kind="Linear"):
        skin = self.add("Deformer", "", "Skin", mesh, f'SkinningType: "{kind}"\n')
        for joint, points, weights, bind in clusters:
            body = array("Indexes", points) + array("Weights", weights) + array("Transform", bind.T)
            self.link(joint, self.add("Deformer", "", "Cluster", skin, body + array("TransformLink", np.eye(4))))

    def slider(self, mesh, shapes, percent=0):
        """shapes: for each full weight, how far it moves the third point."""
        deformer = self.add("Deformer", "", "BlendShape", mesh)
        body = array("FullWeights", list(shapes))
        slider = self.add("Deformer", "", "BlendShapeChannel", deformer, body, DeformPercent=percent)
        for offset in shapes.values():
            self.add("Geometry", "", "Shape", slider, array("Indexes", [2]) + array("Vertices", offset))
        return slider

    def clip(self, name, start=0, end=1):
        stack = self.add("AnimationStack", name, "", None, LocalStart=start * SECOND, LocalStop=end * SECOND)
        return self.add("AnimationLayer", "", "", stack)

    def animate(self, clip, owner, slot, times, values, kind=LINEAR):
        columns = np.reshape(values, (len(times), -1)).T
        axes = ["d|X", "d|Y", "d|Z"] if len(columns) == 3 else [f"d|{slot}"]
        node = self.add("AnimationCurveNode", "", "", clip, **dict.fromkeys(axes, 0))
        self.link(node, owner, slot)
        for axis, column in zip(axes, columns, strict=True):
            body = array("KeyTime", [round(time * SECOND) for time in times]) + array("KeyValueFloat", column)
            body += array("KeyAttrFlags", [kind]) + array("KeyAttrDataFloat", [0, 0, 218434821, 0])
            self.add("AnimationCurve", "", "", node, body + array("KeyAttrRefCount", [len(times)]), axis)

    def texture(self, material, slot, content, **values):
        name = f'RelativeFilename: "{len(self.objects)}.png"\n'
        texture = self.add("Texture", "", "", material, name, slot, **values)
        self.add("Video", "", "Clip", texture, f'{name}Content: ,\n"{base64.b64encode(content).decode()}"\n')

    def __str__(self):
        body = f"Objects: {{\n{''.join(self.objects)}}}\nConnections: {{\n{''.join(self.links)}}}\n"
        return "; FBX 7.4.0 project file\n" + self.header + body


@pytest.fixture
def load(write):
    return lambda writer: cg.load(write("a.fbx", str(writer)))


def in_child(function, path):
    return isolation.convert(ModelFile(path), "ufbx", function, path.read_bytes())[0]


def distance(points, others):
    """Hausdorff's."""
    gaps = np.linalg.norm(points[:, None] - others, axis=2)
    return max(gaps.min(axis=0).max(), gaps.min(axis=1).max())


def bending(kind="Linear", **settings):
    file = Writer(**settings)
    hip = file.node("hip")
    knee = file.node("knee", hip, Lcl_Translation=(0, 1, 0))
    mesh = file.square(file.node("tile", Lcl_Translation=(0, 0, -1)))
    clusters = (hip, [1, 3], [1, 0.25], np.eye(4)), (knee, [2, 3], [1, 0.25], cg.translation((0, -1, 0)))
    file.skin(mesh, *clusters, kind=kind)
    file.animate(file.clip("lift"), knee, "Lcl Translation", [0, 1], [(0, 1, 0), (0, 1, 4)])
    file.animate(file.clip("slide", 2, 3), hip, "Lcl Translation", [0, 4], [(0, 0, 0), (8, 0, 0)])
    return file


def test_a_skin_with_two_clips_also_when_saved(load, tmp_path):
    scene = load(bending(UnitScaleFactor=100))
    assert [(clip.name, clip.duration) for clip in scene.clips] == [("lift", 1), ("slide", 1)]
    # No joint pulls the first point, so it stays with its node.
    assert corners(scene.at(0.5, "lift")) == [[0, 0, -1], [0, 1, 1], [1, 0, 0], [1, 1, 2]]
    saved = cg.load(cg.save(scene.at(0.5, "slide"), tmp_path / "a.glb"))
    assert corners(saved) == [[0, 0, -1], [5, 1, 0], [6, 0, 0], [6, 1, 0]]


def test_clips_in_feet_become_metres_and_dual_quaternions_warn(load):
    with pytest.warns(SoftcgWarning, match="dual quaternion"):
        scene = load(bending("DualQuaternion", UnitScaleFactor=30.48))
    np.testing.assert_allclose(scene.at(0.5, "slide").bounds[1], np.multiply((6, 1, 0), 0.3048), atol=1e-9)


def test_a_damaged_curve_does_not_cost_the_mesh(write):
    text = str(bending()).replace("KeyValueFloat: *2 { a: 0,4", "KeyValueFloat: *1 { a: 4")
    with pytest.warns(SoftcgWarning, match="an animation is damaged"):
        assert len(cg.load(write("a.fbx", text)).triangles()) == 2


def test_blend_shapes_pass_through_their_in_betweens(load):
    file = Writer()
    mesh = file.square(file.node("tile"))
    curl = file.slider(mesh, {25: (0, 0, 4), 100: (3, 0, 1)})
    file.slider(mesh, {100: (0, 2, 0)}, percent=50)
    file.animate(clip := file.clip("curl"), curl, "DeformPercent", [0, 1], [0, 100])
    file.animate(clip, mesh, "curl", [0, 1], [0, 100])  # as Blender repeats it
    scene = load(file)
    assert scene["tile"].weights.tolist() == [0, 0, 0.5]
    moved = [scene.at(time)["tile"].mesh.vertices[2] for time in (None, 0.125, 0.25, 0.5, 1)]
    np.testing.assert_allclose(moved, [(1, 2, 0), (1, 2, 2), (1, 2, 4), (2, 2, 3), (4, 2, 1)], atol=1e-6)


def test_sparse_blend_shapes_are_counted_at_their_full_size(load, monkeypatch):
    file = Writer()
    mesh = file.square(file.node("tile"))
    file.slider(mesh, dict.fromkeys(range(1, 101), (0, 0, 1)))
    monkeypatch.setattr(allowance.DEFORMATIONS, "beyond_bytes", 1000)
    with pytest.raises(cg.FormatError, match="1,000 morph offsets"):
        load(str(file).replace("*12 { a: ", "*3012 { a: " + "0," * 3000))


def test_steps_curves_whole_turns_and_visibility(load):
    file = Writer()
    nodes = [file.node(name, Visibility=1) for name in ("jumps", "eases", "spins")]
    file.square(nodes[0])
    file.square(file.node("hidden", Visibility=0))
    clip = file.clip("all", end=2)
    file.animate(clip, nodes[0], "Lcl Translation", [0, 1], [(0, 0, 0), (5, 0, 0)], STEP)
    file.animate(clip, nodes[0], "Visibility", [0, 1.5], [1, 0], STEP)
    file.animate(clip, nodes[1], "Lcl Translation", [0, 1], [(0, 0, 0), (1, 0, 0)], CUBIC)
    file.animate(clip, nodes[2], "Lcl Rotation", [0, 1], [(0, 0, 0), (0, 0, 720)])
    file.animate(file.clip("Take 001"), nodes[1], "Lcl Translation", [0, 1], [(0, 0, 0)] * 2)
    scene = load(file)
    assert [(clip.name, clip.duration) for clip in scene.clips] == [("all", 2)]
    assert [scene.at(time)["jumps"].transform[0, 3] for time in (0.99, 1)] == [0, 5]
    assert [scene.at(time)["jumps"].visible for time in (1.49, 1.5)] == [True, False]
    assert not scene["hidden"].visible
    assert scene.at(0.21)["eases"].transform[0, 3] == pytest.approx(3 * 0.21**2 - 2 * 0.21**3, abs=1e-3)
    np.testing.assert_allclose(scene.at(0.3)["spins"].transform, cg.rotation_z(216), atol=1e-5)


def test_an_animation_without_a_mesh_says_so(load):
    file = Writer()
    file.animate(file.clip("walk"), file.node("hip"), "Lcl Translation", [0, 1], [(0, 0, 0), (1, 0, 0)])
    with pytest.raises(cg.FormatError, match="holds an animation but no mesh"):
        load(file)


def random_rig(rng):
    """Chains of nodes with pivots, every order of rotation and every way to inherit a scale."""
    file, vectors = Writer(), lambda size, count=(): rng.uniform(-size, size, (*count, 3)).round(3)
    clip, paint = file.clip("all"), file.add("Material", "paint", "", None)
    file.texture(paint, "DiffuseColor", quarters())
    for chain in range(9):
        joints = [0]
        for link in range(3):
            values = {name: vectors(1) for name in ("RotationPivot", "ScalingPivot", "GeometricTranslation")}
            values |= {name: vectors(90) for name in ("PreRotation", "PostRotation", "GeometricRotation")}
            values |= {"RotationActive": 1, "RotationOrder": rng.integers(6), "InheritType": chain % 3}
            values |= {"Lcl_Scaling": 1 + vectors(0.5), "GeometricScaling": (1 + vectors(0.5)) * rng.choice([-1, 1])}
            values["ScalingPivot"] *= values["InheritType"] == 1
            joints.append(node := file.node(f"{chain}.{link}", joints[-1], **values))
            file.animate(clip, node, "Lcl Rotation", [0, 0.4, 1], vectors(120, [3]), CUBIC)
            file.animate(clip, node, "Lcl Translation", [0, 1], vectors(2, [2]))
            if chain % 2:
                file.animate(clip, node, "Lcl Scaling", [0, 1], 1 + vectors(0.5, [2]))
            mesh = file.square(node)
            file.link(paint, node)
            file.animate(clip, file.slider(mesh, {40: vectors(1), 100: vectors(1)}), "DeformPercent", [0, 1], [0, 120])
        if chain < 6:
            file.skin(mesh, *[(each, range(4), rng.random(4), cg.translation(vectors(1))) for each in joints[1:]])
    return file


def test_a_random_rig_agrees_with_ufbx_itself(write):
    path = write("a.fbx", str(random_rig(np.random.default_rng(0))))
    scene = cg.load(path)
    for time, expected in zip(ufbx_oracle.TIMES, in_child(ufbx_oracle.posed_points, path), strict=True):
        nodes = [node for node in scene.at(time) if node.mesh]
        assert len(nodes) == len(expected) == 27
        assert {node.material.name for node in nodes} == {"paint"}
        for node in nodes:
            points = cg.transform_points(node.world_from_model, node.mesh.vertices)
            name = node.name or node.parent.name  # a scale that children do not inherit has a node of its own
            assert distance(points, expected[name]) < 1e-4, name


def test_a_pivot_of_a_scale_that_is_not_inherited_warns(load):
    file = Writer()
    file.square(file.node("child", file.node("top", Lcl_Scaling=(1, 2, 3), ScalingPivot=(1, 1, 1)), InheritType=2))
    with pytest.warns(SoftcgWarning, match="'top'.*it is scaled about its origin"):
        load(file)


def test_the_importer_holds_every_element_that_it_fetches(write):
    assert in_child(ufbx_oracle.lost_references, write("a.fbx", str(random_rig(np.random.default_rng(1))))) == set()


def grey(level):
    Image.new("L", (2, 2), level).save(buffer := io.BytesIO(), "PNG")
    return buffer.getvalue()


def painted(maps, creator="", **values):
    file = Writer(creator)
    file.square(node := file.node("tile"))
    model = "unknown" if "3dsMax|ClassIDa" in values else "phong"
    material = file.add("Material", "paint", "", node, f'ShadingModel: "{model}"\n', **values)
    for slot, level in maps.items():
        file.texture(material, slot, grey(level))
    return file


def levels(material):
    """Of the channel that each map is read by."""
    read = {"texture": [0, 3], "metallic_roughness_texture": [2, 1], "specular_strength_texture": 3}
    maps = {name: value for name, value in vars(material).items() if isinstance(value, cg.Texture)}
    return {name.removesuffix("_texture"): each.image[0, 0, read.get(name, 0)].tolist() for name, each in maps.items()}


def test_every_phong_map(load):
    slots = "DiffuseColor TransparentColor EmissiveColor AmbientColor SpecularColor SpecularFactor ShininessExponent"
    maps = dict(zip([*slots.split(), "Bump", "ReflectionColor"], range(10, 100, 10), strict=True))
    with pytest.warns(SoftcgWarning, match="maps that are left out: ReflectionColor$"):
        material = load(painted(maps))["tile"].material
    assert levels(material) == {
        "texture": [10, 20],
        "emissive": 30,
        "occlusion": 40,
        "specular_tint": 50,
        "specular_strength": 60,
        "metallic_roughness": [255, 255 - 70],
        "normal": 128,
    }
    assert material.metallic == 0


def test_blenders_roughness_and_metal(load):
    creator = "Blender (stable FBX IO) - 4.2.0 - 5.12.3"
    plain = load(painted({}, creator, ShininessExponent=49, ReflectionFactor=0.75))["tile"].material
    assert (plain.roughness, plain.metallic) == pytest.approx((0.3, 0.75))
    mapped = load(painted({"ShininessExponent": 70, "ReflectionFactor": 200}, creator))["tile"].material
    assert (levels(mapped), mapped.roughness, mapped.metallic) == ({"metallic_roughness": [200, 70]}, 1, 1)


def test_a_physical_material_of_3ds_max(load):
    slots = {"base_color": 10, "roughness": 20, "metalness": 30, "coat": 40, "coat_rough": 50, "transparency": 60}
    values = {"3dsMax|ClassIDa": 1030429932, "3dsMax|ClassIDb": -559038463, "3dsMax|Parameters|trans_ior": 1.7}
    maps = {f"3dsMax|Parameters|{slot}_map": level for slot, level in slots.items()}
    material = load(painted(maps, **values))["tile"].material
    assert levels(material) == {
        "texture": [10, 255],
        "metallic_roughness": [30, 20],
        "clearcoat": 40,
        "clearcoat_roughness": 50,
        "transmission": 60,
    }
    assert (material.clearcoat, material.transmission, material.ior) == (1, 1, 1.7)


@pytest.mark.parametrize(
    ("values", "colors"),
    [({"UVSet": "mirrored"}, [GREEN, RED, WHITE, BLUE]), ({"Rotation": (0, 0, 90)}, [BLUE, RED, WHITE, GREEN])],
)
def test_each_map_has_its_own_uv_set_and_rotation(load, values, colors):
    file = Writer()
    file.square(node := file.node("tile"), unused=[0] * 8, mirrored=[1, 0, 0, 0, 0, 1, 1, 1])
    material = file.add("Material", "paint", "", node)
    file.texture(material, "DiffuseColor", quarters(), **values)
    file.texture(material, "AmbientColor", grey(255))
    assert quarter_colors(load(file)) == colors


def test_the_sample_skin_agrees_with_blenders_own_poses(corpus):
    folder = corpus.parent / "samples/fbx"
    scene = cg.load(folder / "blender_279_sausage_7400_binary.fbx")
    for clip, frame in (("Base", 0), ("Spin", 15), ("Wiggle", 20)):
        lines = (folder / f"blender_279_sausage_{clip.lower()}_{frame}.obj").read_text().splitlines()
        expected = np.array([line.split()[1:] for line in lines if line.startswith("v ")], float)
        points = scene.at(frame / 24, f"Skeleton|{clip}").triangles().reshape(-1, 3)
        assert distance(points, expected) < 1e-4, clip


def test_the_sample_blend_shapes_agree_with_ufbx_itself(corpus):
    path = corpus.parent / "samples/fbx/maya_blend_shape_cube_7700_binary.fbx"
    scene, poses = cg.load(path), in_child(ufbx_oracle.posed_points, path)
    assert distance(poses[0]["pCube1"], poses[-1]["pCube1"]) > 0.05
    for time, expected in zip(ufbx_oracle.TIMES, poses, strict=True):
        assert distance(scene.at(time).triangles().reshape(-1, 3), expected["pCube1"]) < 1e-3
