import numpy as np
import pytest
import trimesh

import softcg as cg
from softcg import modeling

HOSTILE = "wheel\nv 9 9 9\rend_header # \\"


def test_names_stay_names_in_obj(tmp_path, drum, noise):
    scene = cg.Scene()
    scene.add(drum(), cg.Material(texture=noise(2, 2, 3), name=HOSTILE), name=HOSTILE)
    scene.add(drum(), cg.Material("red", name="Türgriff 2"), name="Türgriff 1")

    first, second = cg.load(cg.save(scene, tmp_path / "my #model.obj"))

    assert first.name == first.material.name == "wheel_v 9 9 9_end_header _ _"
    assert first.material.texture is not None
    assert (second.name, second.material.name) == ("Türgriff 1", "Türgriff 2")


def test_a_clouds_columns_come_back_from_ply_and_are_missed_elsewhere(tmp_path):
    cloud = cg.Mesh([(1, 2, 3)], attributes={"t": [1300000031.5], "u": [640], "v": [480]})
    (node,) = cg.load(cg.save(cloud, tmp_path / "a.ply"))
    assert {name: each.item() for name, each in node.mesh.attributes.items()} == {
        "t": 1300000031.5,
        "u_": 640,
        "v_": 480,
    }
    for name in ("a.obj", "a.glb"):
        with pytest.warns(cg.SoftcgWarning, match="without: the points' attributes"):
            cg.save(cloud, tmp_path / name)


def test_attributes_become_ply_properties_with_safe_names(tmp_path, drum):
    heat = np.arange(34.0)
    mesh = drum(attributes={HOSTILE: heat, "x": heat + 1, "flow": np.column_stack([heat, -heat])})
    (node,) = cg.load(cg.save(mesh, tmp_path / "a.ply"))
    assert list(node.mesh.attributes) == ["wheel_v_9_9_9_end_header____", "x_", "flow_0", "flow_1"]
    np.testing.assert_array_equal(node.mesh.attributes["flow_1"], -heat)


@pytest.mark.parametrize("suffix", [".obj", ".ply"])
def test_a_plain_mesh_is_one_file_with_its_own_numbering(tmp_path, drum, suffix):
    mesh = drum()
    theirs = trimesh.load_mesh(cg.save(mesh, tmp_path / f"a{suffix}"), process=False)
    np.testing.assert_array_equal(theirs.vertices, mesh.vertices)
    np.testing.assert_array_equal(theirs.faces, mesh.faces)
    assert len(list(tmp_path.iterdir())) == 1


def test_trimesh_reads_the_texture_of_an_obj(tmp_path, drum, noise):
    scene, image = cg.Scene(), noise(4, 6, 3)
    mesh = scene.add(drum(), cg.Material(texture=image)).mesh
    theirs = trimesh.load_mesh(cg.save(scene, tmp_path / "a.obj"), process=False).visual
    np.testing.assert_array_equal(theirs.material.image, image)
    np.testing.assert_allclose(theirs.uv * (1, -1) + (0, 1), mesh.uvs, atol=1e-6)


def test_trimesh_reads_the_face_colours_of_a_ply(tmp_path, drum, noise):
    colors = noise(64, 4)
    theirs = trimesh.load_mesh(cg.save(drum(face_colors=colors, uvs=None), tmp_path / "a.ply"), process=False)
    np.testing.assert_array_equal(theirs.visual.face_colors, colors)


def test_mtl_holds_both_kinds_of_material(round_trip, drum):
    scene = cg.Scene()
    scene.add(drum(), cg.Material("gold", metallic=1, roughness=0.25))
    scene.add(
        drum(offset=(2, 0, 0)),
        cg.Material((0, 0.5, 1), specular=0.5, shininess=80, emissive=(0.5, 0, 0)),
    )
    metal, plastic = (node.material for node in round_trip(scene, ".obj"))
    assert (metal.metallic, metal.roughness, metal.specular) == (1, 0.25, None)
    assert (plastic.color, plastic.shininess) == ((0, 0.5, 1, 1), 80)


def test_mtl_holds_opacity_and_the_maps_that_share_coordinates(tmp_path, drum, noise):
    color, bumps, packed = noise(2, 3, 4), noise(2, 4, 3), noise(2, 5, 3)
    scene = cg.Scene()
    before = scene.add(drum(), cg.Material((1, 1, 1, 0.5), color, metallic=0.5, clearcoat=0.25, ior=2)).material
    before.normal_texture, before.normal_scale, before.metallic_roughness_texture = bumps, 0.5, packed
    before.emissive_texture = cg.Texture(color, transform=[(2, 0, 0), (0, 2, 0)])

    with pytest.warns(cg.SoftcgWarning, match="without: emissive_texture$"):
        (node,) = cg.load(cg.save(scene, tmp_path / "a.obj"))

    after = node.material
    assert (after.color[3], after.normal_scale, after.clearcoat, after.ior) == (0.5, 0.5, 0.25, 2)
    assert after.emissive[:3] == (0, 0, 0)
    np.testing.assert_array_equal(after.texture.image, color)
    np.testing.assert_array_equal(after.normal_texture.image[..., :3], bumps)
    products = after.metallic_roughness_texture.image[..., 1:3] * (after.roughness, after.metallic)
    np.testing.assert_allclose(products, packed[..., 1:] * (1, 0.5), atol=1)


def test_a_ply_states_that_z_is_up(tmp_path, drum):
    scene = cg.Scene(up="z")
    scene.add(drum())
    loaded = cg.load(cg.save(scene, tmp_path / "a.ply"))
    assert loaded.up == "z"
    np.testing.assert_array_equal(loaded.triangles(), scene.triangles())


@pytest.mark.parametrize(("suffix", "up"), [(".obj", "z"), (".ply", "x")])
def test_a_lost_up_axis_is_named_and_nothing_is_turned(tmp_path, drum, suffix, up):
    scene = cg.Scene(up=up)
    scene.add(drum())
    with pytest.warns(cg.SoftcgWarning, match=f"without: {up} as the up axis$"):
        loaded = cg.load(cg.save(scene, tmp_path / f"a{suffix}"))
    np.testing.assert_array_equal(loaded.triangles(), scene.triangles())


def test_a_cage_comes_back_from_obj_with_its_polygons_numbers_and_seams(tmp_path):
    cage = modeling.subdivide(modeling.PolygonMesh.box())
    loaded = cg.load_polygons(cg.save(cage, tmp_path / "cage.obj"))
    np.testing.assert_array_equal(loaded.vertices, cage.vertices)
    np.testing.assert_array_equal(loaded.polygons, cage.polygons)
    np.testing.assert_allclose(loaded.uvs[loaded.uv_polygons], cage.uvs[cage.uv_polygons], atol=1e-7)


@pytest.mark.parametrize("mirror", [1, -1])
def test_polygons_of_any_size_are_saved_from_a_scene(tmp_path, round_trip, drum, mirror):
    outline = [(0, 0), (1, 0), (3, 0), (3, 3), (2, 3), (2, 1), (1, 1), (1, 3), (0, 3), (0, 3)]  # concave, with a repeat
    points = [*((x, y, 0) for x, y in outline), (0, -1, 1), (1, -1, 1)]
    polygons = [list(range(10)), [1, 0, 10, 11], [2, 1, 11]]
    paints = [cg.Material("red"), cg.Material("blue")]
    scene = cg.Scene()
    cage = modeling.PolygonMesh(points, polygons, materials=paints, material_ids=[0, 1, 0])
    scene.add(cage, transform=cg.scaling(mirror, 1, 1))
    scene.add(drum(offset=(5, 0, 0)))

    round_trip(scene, ".obj")

    loaded = cg.load_polygons(tmp_path / "model.obj")
    expected = [[first, *rest[::mirror]] for first, *rest in (polygons[0], polygons[2], polygons[1])]
    assert [each.tolist() for each in loaded.polygons[:3]] == expected
    np.testing.assert_array_equal(loaded.vertices[:12], cage.vertices * (mirror, 1, 1))
