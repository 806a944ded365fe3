"""Drawings lie on the edges of z-buffer pictures, and the pictures' edges have lines."""

from pathlib import Path

import numpy as np
import pytest
from linework import points_along

import softcg as cg
from softcg import modeling

SIZE = (640, 480)
PARTS = [
    *(f"cad/step/{name}.STEP" for name in ("base_interface_AP203", "base_interface_AP214", "featuretype")),
    *(f"mesh/stl/{name}.STL" for name in ("angle_block", "featuretype", "plate_holes")),
    *(f"mesh/stl/{name}.stl" for name in ("multibody", "two_objects_mixed_case_names")),
    *(f"mesh/3mf/{name}.3mf" for name in ("box", "box_prod", "cube_gears", "dodeca_chain_loop_color", "sphere_logo")),
    *(f"mesh/3mf/{name}.3mf" for name in ("multiple_cylinders", "pyramid_vertexcolor", "rhombicuboctahedron_color")),
]
VIEWS = [{}, {"azimuth": 200, "elevation": -40, "orthographic": True}]


def picture_edges(scene, camera):
    """The pixels beside a jump in depth, and those beside any step or fold of the surface."""
    frame = cg.render(scene, camera, outputs=("position", "depth", "instance", "triangle"))
    counts = np.zeros(len(scene) + 2, int)
    for node in scene:
        counts[node.id + 1] = len(node.mesh.faces) if node.mesh else 0
    a, b, c = scene.triangles()[np.cumsum(counts)[frame.instance] + frame.triangle].transpose(2, 0, 1, 3)
    normal = np.cross(b - a, c - a)
    normal /= np.maximum(np.linalg.norm(normal, axis=2, keepdims=True), 1e-300)
    pixel = np.where(camera.orthographic, 1, frame.depth) / camera.pixel_map()[1]

    jumps, edges = np.zeros((2, *frame.depth.shape), bool)
    for one, other in ((np.s_[:-1], np.s_[1:]), (np.s_[:, :-1], np.s_[:, 1:])):
        step = frame.position[one] - frame.position[other]
        off_plane = np.minimum(*(np.abs(np.sum(step * normal[side], axis=2)) for side in (one, other)))
        jump = ((frame.depth[one] > 0) != (frame.depth[other] > 0)) | (off_plane > 3 * pixel[one])
        is_folded = np.abs(np.sum(normal[one] * normal[other], axis=2)) < np.cos(np.radians(10))
        edge = jump | (off_plane > 0.3 * pixel[one]) | is_folded | (frame.instance[one] != frame.instance[other])
        for side in (one, other):
            jumps[side] |= jump
            edges[side] |= edge
    return jumps, edges


def grown(mask):
    return np.lib.stride_tricks.sliding_window_view(np.pad(mask, 1), (3, 3)).any(axis=(2, 3))


def agreement(scene, camera):
    """The share of the ink that is within a pixel of an edge, and of the jumps that are within a pixel of ink."""
    jumps, edges = picture_edges(scene, camera)
    ink = np.zeros_like(jumps)
    u, v = np.rint(points_along(cg.draw(scene, camera).visible)).astype(int).T
    ink[v, u] = True
    return grown(edges)[ink].mean(), grown(ink)[jumps].mean()


def assert_agreement(scene):
    for view in VIEWS:
        on_edges, with_lines = agreement(scene, cg.Camera.fit(scene, SIZE, **view))
        assert on_edges > 0.995
        assert with_lines > 0.995


@pytest.mark.parametrize("name", PARTS)
def test_a_cad_part(corpus, name):
    assert_agreement(cg.load(corpus / name))


def test_parts_that_pierce_each_other():
    scene = cg.Scene()
    for mesh in (modeling.box(), modeling.sphere(0.62), modeling.torus(0.8, 0.2, axis="x"), modeling.plane(2.5)):
        scene.add(mesh)
    assert_agreement(scene)


def test_the_knot():
    assert_agreement(cg.load(Path(__file__).parents[2] / "examples" / "knot.obj"))
