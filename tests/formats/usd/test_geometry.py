"""Meshes, subdivision, other gprims and instances."""

import numpy as np
import pytest
from formats.exchange.probes import BLUE, GREEN, RED, color_at
from formats.usd.stages import PAIR, gap, material, mesh, moved, prim, usda
from pxr import Usd, UsdGeom

import softcg as cg
from softcg import modeling
from softcg.formats.usd import gprims, meshes

CAGE = modeling.PolygonMesh.box(2)


def rows(values):
    return str([tuple(each) for each in np.array(values).tolist()])


def polygons(points, faces):
    corners = [int(each) for face in faces for each in face]
    counts = f"int[] faceVertexCounts = {[len(face) for face in faces]}"
    return f"point3f[] points = {rows(points)}; {counts}; int[] faceVertexIndices = {corners}\n"


def colors(values, interpolation):
    return f'color3f[] primvars:displayColor = {rows(values)} (interpolation = "{interpolation}")\n'


R, G, B = np.eye(3)
CUBE = polygons(CAGE.vertices, CAGE.polygons)


@pytest.mark.parametrize("scheme", ["none", "catmullClark"])
@pytest.mark.parametrize(
    ("primvar", "wanted"),
    [
        (colors([G], "constant"), [GREEN, GREEN]),
        (colors([R, B], "uniform"), [RED, BLUE]),
        (colors([R, G, B, R, G, B], "vertex"), [RED, BLUE]),
        (colors([R, G, B, R, G, B], "varying"), [RED, BLUE]),
        (colors([B] * 4 + [G] * 4, "faceVarying"), [BLUE, GREEN]),
        (colors([R, G], "faceVarying") + "int[] primvars:displayColor:indices = [1,1,1,1,0,0,0,0]", [GREEN, RED]),
    ],
    ids=["constant", "uniform", "vertex", "varying", "faceVarying", "indexed"],
)
def test_each_interpolation_of_a_primvar(stage, primvar, wanted, scheme):
    scene = stage(mesh(body=primvar, shape=PAIR, scheme=scheme))
    np.testing.assert_allclose([color_at(scene, x, 0.5) for x in (1e-5, 1 - 1e-5)], wanted, atol=3)


def test_display_color_is_linear_inherited_and_may_be_clear(stage):
    scene = stage(
        prim("Xform", "X", colors([(0.2140, 0, 1)], "constant") + mesh(body="float[] primvars:displayOpacity = [0.25]"))
    )
    np.testing.assert_allclose(scene["m"].material.color, (0.5, 0, 1, 0.25), atol=1e-3)


@pytest.mark.parametrize("scheme", ["none", "catmullClark"])
def test_orientation_holes_and_subsets(stage, scheme):
    subset = 'uniform token familyName = "materialBind"; int[] indices = [1]; rel material:binding = </M>'
    body = colors([R, G], "uniform") + prim("GeomSubset", "s", subset)
    scene = stage(material("color3f inputs:diffuseColor = (0,0,1)") + mesh(body=body, shape=PAIR, scheme=scheme))
    assert [color_at(scene, x, 0.5) for x in (0.25, 0.75)] == [RED, BLUE]
    scene = stage(
        mesh(body='int[] holeIndices = [0]; uniform token orientation = "leftHanded"', shape=PAIR, scheme=scheme)
    )
    a, b, c = scene.triangles().swapaxes(0, 1)
    np.testing.assert_allclose(np.cross(b - a, c - a).sum(axis=0) / 2, (0, 0, -1), atol=1e-9)
    assert scene.bounds[0, 0] == pytest.approx(1)


def test_normals_are_split_at_corners_and_sides_are_as_authored(stage):
    normals = f'normal3f[] normals = {rows([R] * 4 + [G] * 4)} (interpolation = "faceVarying")\n'
    node = stage(mesh(body=normals + "uniform bool doubleSided = 0", shape=PAIR, scheme=None))["m"]
    assert node.mesh.normals[node.mesh.faces].reshape(2, 6, 3).tolist() == [[list(R)] * 6, [list(G)] * 6]
    assert not node.material.double_sided
    assert stage(mesh())["m"].material.double_sided


def test_visibility_and_purpose(stage):
    proxy = prim("Scope", "P", 'uniform token purpose = "proxy"\n' + mesh("p", moved(10)))
    others = mesh("g", moved(20) + 'uniform token purpose = "guide"')
    others += prim("Xform", "H", 'token visibility = "invisible"\n' + mesh("h", moved(30)))
    scene = stage(mesh(body='uniform token purpose = "render"') + proxy + others)
    assert scene.bounds[1, 0] == 1
    scene["H"].visible = True
    assert scene.bounds[1, 0] == 31
    assert stage(proxy).bounds[1, 0] == 11


def test_damage_costs_only_the_face_the_primvar_or_the_mesh(stage):
    body = mesh(body=colors([R, G, B], "uniform"), shape=PAIR.replace("5,4]", "9,4]"))
    body += mesh("short", shape=PAIR.replace("[4,4]", "[4,5]")) + prim("NurbsPatch", "n")
    with pytest.warns(cg.SoftcgWarning) as caught:
        assert len(stage(body).triangles()) == 2
    said = " ".join(str(each.message) for each in caught)
    for words in ("3 values, not 2", "/short cannot be used: its faceVertexCounts", "/n is a NurbsPatch", "/m: face 1"):
        assert words in said


@pytest.mark.parametrize("seed", range(3))
def test_subdivision_is_that_of_modeling(stage, seed):
    rng = np.random.default_rng(seed)
    edges, sharpness = CAGE.edges[rng.permutation(12)[:5]], (rng.integers(1, 12, 5) / 4).tolist()
    cage = CAGE.with_vertices(CAGE.vertices + rng.integers(-4, 4, (8, 3)) / 16)
    body = f"int[] creaseIndices = {edges.ravel().tolist()}; int[] creaseLengths = {[2] * 5}\n"
    body += f"float[] creaseSharpnesses = {sharpness}; int[] cornerIndices = [3]; float[] cornerSharpnesses = [10]"
    scene = stage(mesh(body=body, shape=polygons(cage.vertices, cage.polygons), scheme=None))
    creased = cage.with_creases(dict(zip(map(tuple, edges.tolist()), sharpness, strict=True)), [3])
    np.testing.assert_allclose(scene["m"].mesh.vertices, modeling.subdivide(creased, levels=4).vertices, atol=1e-12)


def test_a_subdivided_cube_and_tetrahedron_near_their_limits(stage):
    # A corner of valence 3 tends to half way to the centre under Catmull-Clark, and to a fifth under Loop.
    assert np.abs(stage(mesh(shape=CUBE, scheme="catmullClark"))["m"].mesh.vertices[:8]) == pytest.approx(
        0.5, abs=0.002
    )
    corners = [(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)]
    shape = polygons(corners, [(0, 1, 2), (0, 3, 1), (0, 2, 3), (1, 3, 2)])
    assert np.abs(stage(mesh(shape=shape, scheme="loop"))["m"].mesh.vertices[:4]) == pytest.approx(0.2, abs=0.005)


def test_face_varying_coordinates_slide_with_an_uneven_sheet(stage):
    points = np.array([(x, y, 0) for y in (0, 0.125, 1) for x in (0, 0.75, 1)])
    faces = np.array([(0, 1, 4, 3), (1, 2, 5, 4), (3, 4, 7, 6), (4, 5, 8, 7)])
    st = f'texCoord2f[] primvars:st = {rows(points[faces.ravel(), :2])} (interpolation = "faceVarying")\n'

    def slide(rule):
        sheet = stage(mesh(body=st + rule, shape=polygons(points, faces), scheme=None))["m"].mesh
        return np.abs(sheet.uvs * (1, -1) + (0, 1) - sheet.vertices[:, :2]).max()

    assert slide("") < 1e-6
    assert slide('token faceVaryingLinearInterpolation = "all"') > 0.05


def test_levels_give_way_to_the_budget(stage, monkeypatch):
    body = mesh("cube", shape=CUBE, scheme=None) + mesh(scheme=None)
    monkeypatch.setattr(meshes, "POLYGONS_OF_A_STAGE", 120)
    assert len(stage(body).triangles()) == 2 * 4 * (24 + 4)
    monkeypatch.setattr(meshes, "POLYGONS_OF_A_STAGE", 20)
    with pytest.warns(cg.SoftcgWarning, match=r"drawn as their cages \(1 of 2\)"):
        assert len(stage(body).triangles()) == 12 + 8


@pytest.mark.parametrize("kind", ["Cube", "Sphere", "Cylinder", "Cylinder_1", "Cone", "Capsule", "Capsule_1", "Plane"])
def test_an_implicit_shape_fills_the_extent_that_usd_gives_it(write, in_process, kind):
    sizes = "double size = 3; double radius = 0.75; double height = 5; double width = 2; double length = 7\n"
    for axis in "XYZ":
        body = f'{sizes}double radiusTop = 2; double radiusBottom = 2; uniform token axis = "{axis}"'
        usd = Usd.Stage.Open(str(path := write(f"{axis}.usda", usda(prim(kind, "s", body)))))
        extent = UsdGeom.Boundable.ComputeExtentFromPlugins(UsdGeom.Boundable(usd.GetPrimAtPath("/s")), 0)
        points = cg.load(path).points()
        np.testing.assert_allclose([points.min(axis=0), points.max(axis=0)], extent, atol=1e-6)
        if kind == "Cone":
            assert points[points[:, "XYZ".index(axis)].argmax()] == pytest.approx(2.5 * np.eye(3)["XYZ".index(axis)])


def test_equal_shapes_share_a_mesh_and_many_sizes_get_fewer_sides(stage, monkeypatch):
    monkeypatch.setattr(gprims, "FINE_SHAPES", 1)
    scene = stage("".join(prim("Sphere", n, f"double radius = {r}") for n, r in zip("abc", (1, 1, 2), strict=True)))
    assert scene["a"].mesh.vertices is scene["b"].mesh.vertices
    assert len(scene["c"].mesh.faces) < len(scene["a"].mesh.faces) / 4
    assert scene.bounds[1].tolist() == [2, 2, 2]


def test_points_keep_their_colours(stage):
    cloud = stage(prim("Points", "p", f"point3f[] points = {rows([R, G, B])}\n" + colors([B, R, G], "vertex")))[
        "p"
    ].mesh
    assert cloud.points.tolist() == [0, 1, 2]
    np.testing.assert_allclose(cloud.colors[:, :3], [B, R, G], atol=1e-6)
    sized = stage(prim("Points", "p", f"point3f[] points = {rows([R, G, B])}\nfloat[] widths = [9, 0.5, 0.25]"))
    assert sized["p"].material.point_extent == 0.5


@pytest.mark.parametrize(
    ("kind", "basis", "wrap", "ends", "middle"),
    [
        ("linear", "bezier", "nonperiodic", [(0, 0), (6, 0)], (0, 6)),
        ("linear", "bezier", "periodic", [(0, 0), (0, 0)], (6, 0)),
        ("cubic", "bezier", "nonperiodic", [(0, 0), (6, 0)], (3, 4.5)),
        ("cubic", "bspline", "nonperiodic", [(1, 5), (5, 5)], (3, 5.75)),
        ("cubic", "bspline", "periodic", [(1, 5), (1, 5)], (5, 1)),
        ("cubic", "bspline", "pinned", [(0, 0), (6, 0)], (1, 5)),
        ("cubic", "catmullRom", "nonperiodic", [(0, 6), (6, 6)], (3, 6.75)),
    ],
)
def test_curves_are_lines_through_the_right_points(stage, kind, basis, wrap, ends, middle):
    points = [(0, 0, z) if n == 0 else [(0, 6, z), (6, 6, z), (6, 0, z)][n - 1] for z in (0, 1) for n in range(4)]
    body = f"point3f[] points = {rows(points)}; int[] curveVertexCounts = [4, 4]\n" + colors([R, B], "uniform")
    body += f'uniform token type = "{kind}"; uniform token basis = "{basis}"; uniform token wrap = "{wrap}"'
    curves = stage(prim("BasisCurves", "c", body))["c"].mesh
    second = curves.lines[len(curves.lines) // 2 :]
    np.testing.assert_allclose(curves.vertices[[second[0, 0], second[-1, 1]], :2], ends, atol=1e-9)
    assert np.abs(curves.vertices[second] - (*middle, 1)).sum(axis=2).min() < 1e-9
    assert curves.colors[second, 2] == pytest.approx(1)


@pytest.mark.parametrize("instanceable", ["true", "false"])
def test_copies_share_a_mesh_and_keep_their_own_looks(stage, instanceable):
    arcs = f"references = </P>; instanceable = {instanceable}"
    scene = stage(
        prim("Xform", "P", mesh(), specifier="class")
        + material("color3f inputs:diffuseColor = (0,0,1)")
        + prim("Xform", "A", colors([R], "constant"), arcs)
        + prim("Xform", "B", moved(1) + "rel material:binding = </M>", arcs)
        + prim("Xform", "C", moved(2) + colors([G], "constant"), arcs)
    )
    assert [color_at(scene, x, 0.5) for x in (0.2, 0.5, 0.8)] == [RED, BLUE, GREEN]
    assert len({id(scene[name].children[0].mesh.vertices) for name in "ABC"}) == 1


@pytest.mark.parametrize("seed", range(3))
def test_a_point_instancer_places_its_prototypes_as_usd_does(write, in_process, seed):
    rng = np.random.default_rng(seed)
    turns = rng.normal(size=(9, 4))
    body = f"int[] protoIndices = {rng.integers(0, 2, 9).tolist()}; int64[] invisibleIds = [4]\n"
    body += (
        f"point3f[] positions = {rows(rng.normal(size=(9, 3)))}; float3[] scales = {rows(rng.normal(size=(9, 3)))}\n"
    )
    body += f"quath[] orientations = {rows(turns / np.linalg.norm(turns, axis=1)[:, None])}\n"
    body += "rel prototypes = [</Kit/A>, </Kit/B>]\n" + moved(0, 0, 7)
    kit = prim("", "Kit", prim("Xform", "A", moved(1) + mesh(body=moved(0, 2))) + mesh("B", moved(3)), specifier="over")
    usd = Usd.Stage.Open(str(path := write("a.usda", usda(kit + prim("PointInstancer", "I", body)))))
    instancer = UsdGeom.PointInstancer(usd.GetPrimAtPath("/I"))
    choices, square = np.delete(instancer.GetProtoIndicesAttr().Get(), 4), np.array([(0, 0, 0), R, R + G, G])
    poses = np.array(instancer.ComputeInstanceTransformsAtTime(0, 0))
    wanted = [(square + (2 - 2 * n) * G) @ pose[:3, :3] + pose[3, :3] for n, pose in zip(choices, poses, strict=True)]
    assert gap(cg.load(path).points(), np.concatenate(wanted) + 7 * B) < 1e-9


def test_instancers_nest_tint_move_and_cannot_hold_themselves(stage):
    def instancer(name, positions, prototype, rest):
        head = f"int[] protoIndices = [0, 0]; point3f[] positions{positions}; rel prototypes = <{prototype}>\n"
        return prim("PointInstancer", name, head + rest)

    inner = instancer("J", " = [(0,0,0), (1,0,0)]", "/I/J/m", colors([R, B], "vertex") + mesh())
    scene = stage(instancer("I", " = [(0,0,0), (2,0,0)]", "/I/J", inner))
    assert [color_at(scene, x, 0.5) for x in (0.1, 0.4, 0.6, 0.9)] == [RED, BLUE, RED, BLUE]
    scene = stage(instancer("I", ".timeSamples = {0: [(0,0,0), (2,0,0)], 24: [(0,0,0), (6,0,0)]}", "/I/J", inner))
    assert scene.at(0.5).bounds[:, 0].tolist() == [0, 6]
    with pytest.warns(cg.SoftcgWarning, match="within one of its own prototypes"):
        assert len(stage(mesh() + instancer("I", " = [(0,0,0), (2,0,0)]", "/I", "")).points()) == 4


def test_triangles_that_name_no_scheme_keep_their_shape(stage):
    roof = polygons([(0, 0, 0), (0, 1, 0), (1, 0, -0.1), (-1, 0, -0.1)], [(0, 2, 1), (0, 1, 3)])
    kept = stage(mesh(shape=roof, scheme=None))
    assert len(kept["m"].mesh.faces) == 2
    assert kept["m"].mesh.crease_angle > stage(mesh(shape=roof))["m"].mesh.crease_angle == 0
    crease = "int[] creaseIndices = [0, 1]; int[] creaseLengths = [2]; float[] creaseSharpnesses = [1]"
    for body, scheme in (("", "catmullClark"), (crease, None)):
        assert len(stage(mesh(body=body, shape=roof, scheme=scheme))["m"].mesh.faces) > 100
