import numpy as np
import pytest
import trimesh
from PIL import Image
from trimesh.path.entities import Arc, Line, Text
from trimesh.transformations import rotation_matrix, translation_matrix
from trimesh.visual import TextureVisuals
from trimesh.visual.material import MultiMaterial, PBRMaterial, SimpleMaterial

from softcg.errors import ArgumentTypeError, SoftcgWarning
from softcg.scene.material import Material
from softcg.scene.scene import Scene, as_scene

SQUARE = {"vertices": [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]], "faces": [[0, 1, 2], [0, 2, 3]]}
UVS = [[0, 0], [1, 0], [1, 0.75], [0, 0.75]]
PIXELS = np.array([[[255, 0, 0, 255]], [[0, 0, 255, 0]]], np.uint8)
RED, BLUE = [255, 0, 0, 255], [0, 0, 255, 255]
SRGB_OF_LINEAR_FIFTH = 0.484529


def added(geometry, **options):
    return Scene().add(geometry, **options)


def square(material=None, **options):
    return trimesh.Trimesh(**SQUARE, visual=TextureVisuals(uv=UVS, material=material, **options))


@pytest.mark.parametrize("box", [trimesh.creation.box(), trimesh.primitives.Box()])
def test_plain_mesh_has_only_its_shape(box):
    node = added(box)
    np.testing.assert_array_equal(node.mesh.vertices[node.mesh.faces], box.triangles)
    assert (node.mesh.normals, node.mesh.colors, node.mesh.face_colors) == (None, None, None)
    assert node.material.color is None


@pytest.mark.parametrize("empty", [trimesh.Trimesh(), trimesh.PointCloud([]), trimesh.path.Path3D()])
def test_empty_geometry(empty):
    assert len(added(empty).mesh.vertices) == 0


def test_lookalike_is_refused():
    with pytest.raises(ArgumentTypeError, match="not Trimesh"):
        added(type("Trimesh", (), SQUARE)())


def test_normals_that_trimesh_computed_do_not_round_off_a_box():
    box = trimesh.creation.box()
    assert box.vertex_normals.shape == (8, 3)
    assert added(box).mesh.normals is None
    box.apply_transform(rotation_matrix(1, (1, 2, 3)))
    assert added(box).mesh.normals is None


def test_given_normals_are_kept():
    normals = [[0.6, 0, 0.8]] * 4
    np.testing.assert_allclose(added(trimesh.Trimesh(**SQUARE, vertex_normals=normals)).mesh.normals, normals)


def test_vertex_and_face_colours():
    by_vertex = added(trimesh.Trimesh(**SQUARE, vertex_colors=[RED, RED, BLUE, BLUE])).mesh
    by_face = added(trimesh.Trimesh(**SQUARE, face_colors=[RED, BLUE])).mesh
    assert by_vertex.colors[1:3].tolist() == by_face.face_colors.tolist() == [[1, 0, 0, 1], [0, 0, 1, 1]]


def test_default_grey_is_not_a_colour():
    box = trimesh.creation.box()
    box.visual.vertex_colors = box.visual.vertex_colors.copy()
    assert added(box).mesh.colors is None
    material = added(square()).material
    assert vars(material) == vars(Material(name=material.name))


def test_texture_is_upright_and_not_dimmed():
    node = added(square(image=Image.fromarray(PIXELS)))
    assert node.mesh.uvs.tolist() == [[0, 1], [1, 1], [1, 0.25], [0, 0.25]]
    np.testing.assert_array_equal(node.material.texture.image, PIXELS)
    assert node.material.color is None


def test_simple_material_is_srgb():
    material = added(square(SimpleMaterial(diffuse=[51, 0, 255], specular=RED, glossiness=80))).material
    assert (material.color, material.specular, material.shininess) == ((0.2, 0, 1, 1), (1, 0, 0, 1), 80)


@pytest.mark.parametrize(("mode", "expected"), [(None, "opaque"), ("MASK", "mask"), ("BLEND", "blend")])
def test_pbr_material_is_linear(mode, expected):
    pbr = PBRMaterial(
        baseColorFactor=[0.2, 0.0, 1.0, 0.2],
        baseColorTexture=Image.fromarray(PIXELS),
        emissiveFactor=[0, 0.2, 0],
        alphaMode=mode,
    )
    material = added(square(pbr)).material
    assert material.color == pytest.approx((SRGB_OF_LINEAR_FIFTH, 0, 1, 0.2))
    assert material.emissive[:3] == pytest.approx((0, SRGB_OF_LINEAR_FIFTH, 0))
    assert material.texture.image[1, 0].tolist() == [0, 0, 255, 0]
    assert material.alpha_mode == expected


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("metallicRoughnessTexture", "metallic_roughness_texture"),
        ("normalTexture", "normal_texture"),
        ("occlusionTexture", "occlusion_texture"),
        ("emissiveTexture", "emissive_texture"),
    ],
)
def test_pbr_factors_and_maps(theirs, ours):
    pbr = PBRMaterial(metallicFactor=0.25, alphaCutoff=0.75, **{theirs: Image.fromarray(PIXELS)})
    material = added(square(pbr)).material
    assert (material.metallic, material.roughness, material.alpha_cutoff) == (0.25, 1, 0.75)
    np.testing.assert_array_equal(getattr(material, ours).image, PIXELS)


@pytest.mark.parametrize(("given", "expected"), [(True, True), (False, False), (None, True)])
def test_pbr_sides(given, expected):
    assert added(square(PBRMaterial(doubleSided=given))).material.double_sided is expected


def test_vertex_colours_beside_a_material_are_linear():
    mesh = square(PBRMaterial())
    mesh.visual.vertex_attributes["color"] = np.full((4, 4), 51, np.uint8)
    assert added(mesh).mesh.colors[0, 0] == pytest.approx(SRGB_OF_LINEAR_FIFTH)


def test_multi_material():
    both = MultiMaterial([SimpleMaterial(diffuse=RED), PBRMaterial(baseColorFactor=BLUE)])
    node = added(square(both, face_materials=[1, 0]))
    assert [node.materials[i].color for i in node.mesh.material_ids] == [(0, 0, 1, 1), (1, 0, 0, 1)]
    assert added(square(both)).material.color == (1, 0, 0, 1)


def test_callers_material_replaces_the_meshs_own():
    paint = Material("green")
    assert added(square(SimpleMaterial(diffuse=RED)), material=paint).material is paint


def test_point_cloud():
    mesh = added(trimesh.PointCloud(SQUARE["vertices"], colors=[RED, RED, RED, BLUE])).mesh
    assert (mesh.points.tolist(), mesh.colors[3].tolist()) == ([0, 1, 2, 3], [0, 0, 1, 1])
    assert added(trimesh.PointCloud(SQUARE["vertices"])).mesh.colors is None


def test_path_with_a_colour_for_each_entity():
    entities = [Line([0, 1, 2]), Line([3, 0])]
    mesh = added(trimesh.path.Path3D(entities, SQUARE["vertices"], colors=[RED, BLUE], process=False)).mesh
    np.testing.assert_array_equal(mesh.vertices[mesh.lines], np.array(SQUARE["vertices"])[[[0, 1], [1, 2], [3, 0]]])
    assert mesh.colors[mesh.lines, 2].tolist() == [[0, 0], [0, 0], [1, 1]]


def test_flat_path_follows_its_arc():
    path = trimesh.path.Path2D([Arc([0, 1, 2]), Text(0, "label")], [[1, 0], [0, 1], [-1, 0]], process=False)
    mesh = added(path).mesh
    assert len(mesh.lines) > 8
    np.testing.assert_allclose(np.linalg.norm(mesh.vertices, axis=1), 1)


@pytest.fixture
def car():
    car = trimesh.Scene()
    car.graph.update("body", matrix=rotation_matrix(1, (0, 0, 1)))
    paint = SimpleMaterial(diffuse=RED)
    car.add_geometry(square(paint), "left", "wheel", "body", translation_matrix((2, 0, 0)))
    car.graph.update("right", "body", matrix=translation_matrix((-2, 0, 0)), geometry="wheel")
    car.add_geometry(square(paint), "road", "asphalt")
    return car


def test_scene_keeps_its_graph_names_and_sharing(car):
    scene = as_scene("scene", car)
    assert [node.name for node in scene] == ["body", "left", "right", "road"]
    assert scene["body"].children == (scene["left"], scene["right"])
    assert scene["left"].mesh is scene["right"].mesh
    assert scene["left"].material is scene["road"].material
    np.testing.assert_allclose(scene.triangles(), car.triangles, atol=1e-12)


def test_scene_seen_from_another_base_frame(car):
    car.graph.base_frame = "left"
    np.testing.assert_allclose(as_scene("scene", car).triangles(), car.triangles, atol=1e-12)


def test_geometry_that_cannot_be_drawn_is_a_warning(car):
    car.add_geometry(trimesh.voxel.VoxelGrid(np.ones((2, 2, 2), bool)), geom_name="fog")
    with pytest.warns(SoftcgWarning, match="'fog' is left out"):
        assert len(as_scene("scene", car).triangles()) == 6
