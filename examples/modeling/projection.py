"""Draws the planar, cylindrical and spherical projections of a texture into projection.webp."""

from _chart import chart
from _strip import save_strip

import softcg as cg
from softcg import modeling

SIZE = 190


def draw(mesh, projection, eye=(1.3, 1.3, 2.1), cells=(16, 8), **options):
    scene = cg.Scene()
    scene.add(modeling.project_uvs(mesh, projection, **options), cg.Material(texture=chart(*cells)))
    return cg.render(scene, cg.Camera.look_at(eye, (0, 0, 0), fov_y=30), size=SIZE)


box = modeling.PolygonMesh.box()
pillow = modeling.subdivide(box.with_creases({tuple(edge): 1 for edge in box.edges}), levels=5).to_mesh()
pillow = pillow.with_vertices(cg.transform_points(cg.rotation(20, axis=(1, 2, 1)), pillow.vertices))
tilted = cg.rotation_z(-50) @ cg.scaling(0.8, 0.8, 0.8)
frames = {
    "planar": draw(pillow, "planar", cells=(8, 8)),
    "cylindrical, caps=True": draw(modeling.cylinder(0.45, 0.9), "cylindrical", caps=True),
    "spherical": draw(pillow, "spherical"),
    "its seam and pole": draw(pillow, "spherical", eye=(-0.4, 2, -1.9)),
    "in a tilted frame": draw(pillow, "spherical", model_from_projector=tilted),
}
save_strip("projection.webp", frames)
