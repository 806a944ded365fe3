import os

import pytest
from formats.samples import OBJ_SQUARE, png
from formats.urdf.elements import link, mesh, visual

import softcg as cg

PART = f"{OBJ_SQUARE}f 1 2 3\n"
DECOY = f"{OBJ_SQUARE}f 1 2 3 4\n"


def manifest(name):
    return f"<package><name>{name}</name></package>"


@pytest.fixture
def faces(robot):
    """How many faces the mesh with this reference has."""

    def faces(reference, **options):
        found = robot(link("a", visual(mesh(reference))), link("b", visual()), **options)["a"].mesh
        return 0 if found is None else len(found.faces)

    return faces


@pytest.mark.parametrize(
    "reference",
    [
        "package://arm/meshes/my part.obj",
        "package://old_name/robots/arm_description/meshes/my%20part.obj",
        "model://arm/meshes/my part.obj",
        "../meshes/my part.obj",
        "meshes/my part.obj",
        r"..\Meshes\MY PART.OBJ",
        "file://../meshes/my part.obj",
        "file:///home/author/arm/meshes/my part.obj",
        r"C:\robots\arm\meshes\my part.obj",
        "file://$(find arm)/meshes/my part.obj",
    ],
)
def test_the_longest_match_is_found(faces, put, reference):
    put("arm/meshes/my part.obj", PART)
    put("arm/urdf/my part.obj", DECOY)
    assert faces(reference) == 1


def test_absolute_paths(faces, put):
    assert faces(put("arm/deep/er/a.obj", PART).as_uri()) == 1
    put("arm/urdf/b.obj", PART)
    assert faces("/home/author/b.obj") == 1


def test_a_package_widens_the_reach(faces, put):
    put("arm/meshes/a.obj", PART)
    assert faces("package://arm/meshes/a.obj", at="arm/urdf/v2/arm.urdf") == 1
    with pytest.warns(cg.SoftcgWarning, match="was not found under"):
        assert faces("package://renamed/meshes/a.obj", at="arm/urdf/v2/arm.urdf") == 0
    put("arm/package.xml", manifest("renamed"))
    assert faces("package://renamed/meshes/a.obj", at="arm/urdf/v2/arm.urdf") == 1


def test_another_package_needs_asset_root_and_is_not_mistaken_for_this_one(faces, put):
    put("arm/package.xml", manifest("arm"))
    put("arm/meshes/a.obj", DECOY)
    workspace = put("hand/package.xml", manifest("hand")).parents[1]
    put("hand/meshes/a.obj", PART)
    with pytest.warns(cg.SoftcgWarning, match="set asset_root to .*workspace$"):
        assert faces("package://hand/meshes/a.obj") == 0
    assert faces("package://hand/meshes/a.obj", asset_root=workspace) == 1


def test_asset_root_narrows_or_points_elsewhere(faces, put):
    folder = put("arm/meshes/a.obj", PART).parents[1]
    with pytest.warns(cg.SoftcgWarning, match="a.obj"):
        assert faces("package://arm/meshes/a.obj", asset_root=folder / "urdf") == 0
    assert faces("package://arm/meshes/a.obj", at="elsewhere/a.urdf", asset_root=folder) == 1


@pytest.mark.parametrize(
    "reference", ["../../a.obj", "package://arm/../a.obj", "package://workspace/a.obj", "package://../a.obj", None]
)
def test_nothing_outside_the_package_is_read(faces, put, reference):
    outside = put("a.obj", PART)
    with pytest.warns(cg.SoftcgWarning, match="a.obj"):
        assert faces(reference or outside.as_uri()) == 0


def test_a_mesh_reaches_as_far_as_the_robot_and_no_further(robot, put):
    for name, image in [("arm/a", "../outside.png"), ("arm/meshes/visual/b", "../../inside.png")]:
        put(f"{name}.obj", f"mtllib {name[-1]}.mtl\nusemtl m\n{PART}")
        put(f"{name}.mtl", f"newmtl m\nmap_Kd {image}")
    put("outside.png", png("red"))
    put("arm/inside.png", png("red"))
    with pytest.warns(cg.SoftcgWarning, match="outside.png' is left out, because it lies outside"):
        made = robot(link("a", visual(mesh("../a.obj"))), link("b", visual(mesh("../meshes/visual/b.obj"))))
    assert made["a"].material.texture is None
    assert made["b"].material.texture is not None


def test_nothing_is_downloaded(faces):
    with pytest.warns(cg.SoftcgWarning, match="never downloads"):
        assert faces("https://meshes.invalid/a.obj") == 0


@pytest.mark.skipif(os.name != "posix", reason="needs pipes and links")
def test_pipes_and_links_to_the_outside_are_not_read(faces, put):
    folder = put("arm/package.xml", "").parent
    os.mkfifo(folder / "pipe.obj")
    (folder / "link.obj").symlink_to(put("a.obj", PART))
    for name in ("pipe.obj", "link.obj"):
        with pytest.warns(cg.SoftcgWarning, match=name):
            assert faces(f"package://arm/{name}") == 0
