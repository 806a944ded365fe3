"""What curves, surfaces, polygon meshes and solids must do alike."""

import numpy as np
import pytest
import trimesh
from scipy.spatial import KDTree

import softcg as cg
from softcg import modeling
from softcg.modeling import PolygonMesh, Solid

TUBE = modeling.extrude(modeling.polyline([(0, 0), (2, 0), (0, 1)], closed=True), 1)
CLOSED = [modeling.cap(TUBE), PolygonMesh.box((1, 2, 3)), Solid.box((1, 2, 3))]


@pytest.mark.parametrize("shape", [modeling.polyline([(0, 0), (1, 2)]), TUBE, *CLOSED], ids=repr)
def test_every_kind_of_shape_moves_alike(shape):
    matrix = cg.translation(1, 2, 3) @ cg.rotation(30, "x") @ cg.scaling(-2, 1, 1)
    expected = shape.to_mesh().vertices @ matrix[:3, :3].T + matrix[:3, 3]
    stepwise = shape.scaled(-2, 1, 1).rotated(30, "x").translated(1, 2, 3)
    for moved in (matrix @ shape, stepwise, shape.transformed(matrix + 1e-17)):
        assert KDTree(moved.to_mesh().vertices).query(expected)[0].max() < 1e-12
    with pytest.raises(cg.ArgumentError, match="matrix must be affine"):
        matrix.T @ shape


@pytest.mark.parametrize("shape", CLOSED, ids=repr)
def test_a_mirrored_shape_still_faces_outwards(shape):
    mesh = shape.scaled(-1, 1, 1).to_mesh()
    assert trimesh.Trimesh(mesh.vertices, mesh.faces).volume == pytest.approx(Solid(shape).volume)


def test_a_mirrored_cage_subdivides_to_the_mirrored_surface():
    cage = PolygonMesh.box().with_creases({(0, 1): 2})
    before, after = modeling.subdivide(cage.scaled(-1, 1, 1)), modeling.subdivide(cage).scaled(-1, 1, 1)
    np.testing.assert_allclose(before.vertices, after.vertices, atol=1e-15)
    ours, theirs = (np.column_stack([each.to_mesh().vertices, each.to_mesh().uvs]) for each in (before, after))
    assert KDTree(ours).query(theirs)[0].max() < 1e-12


@pytest.mark.parametrize("axis", ["y", "z", (1, 2, -2)])
def test_a_flat_profile_gives_the_same_cone_about_any_axis(axis):
    cone = Solid(modeling.revolve(modeling.polyline([(0, 0), (1, 0), (0, 4)]), axis=axis), tolerance=0.005)
    direction = {"y": (0, 1, 0), "z": (0, 0, 1)}.get(axis) or np.divide(axis, 3)
    assert cone.volume == pytest.approx(4 * np.pi / 3, rel=0.01)
    np.testing.assert_allclose(cone.centroid, direction, atol=0.01)


def test_patches_take_other_patches():
    assert len(modeling.Patches([modeling.cap(TUBE), TUBE.translated(5, 0, 0)])) == 4


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Solid.box(material="red"), "material must be a Material"),
        (lambda: PolygonMesh(np.eye(3), [(0, 1, 2)], materials="red"), "materials must be a Material"),
        (lambda: Solid.box(1e200), "coordinates of at most"),
        (lambda: Solid.box().scaled(1e60), "coordinates of at most"),
    ],
)
def test_bad_input_is_refused_where_it_is_given(make, message):
    with pytest.raises(cg.Error, match=message):
        make()
