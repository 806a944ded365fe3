"""Draws each kind of curve, and what can be done to one, into curves.webp."""

from _strip import save_strip

import softcg as cg
from softcg import modeling

SIZE = 190
BLUE, GREEN = "#1f5fbf", "#2e9e4f"
FOUR = [(0, 0), (0.6, 3), (3.2, 2.6), (3, 0)]
SEVEN = [(0, 0), (0, 2.4), (1.2, 3), (1.2, 0.4), (2.4, 0), (2.2, 2.6), (3.2, 2.8)]


def drawn(*curves, dots=None):
    """With their control polygons, or else with `dots`."""
    scene = cg.Scene()
    for curve, color in zip(curves, (BLUE, GREEN), strict=False):
        scene.add(curve, cg.Material(color=color, line_width=2.5))
        if dots is None:
            scene.add(curve.control_polygon(), cg.Material(line_width=1, point_size=6))
    if dots is not None:
        scene.add(cg.Mesh([(x, y, 0.01) for x, y in dots]), cg.Material(color="#333333", point_size=7))
    camera = cg.Camera.fit(scene, azimuth=0, elevation=0, orthographic=True, margin=0.1)
    return cg.render(scene, camera, size=SIZE, samples=16, shading="unlit")


bezier = modeling.BezierCurve(FOUR)
stops = [(0, 0), (1.5, 2), (3, 0.5)]
corner = [modeling.polyline([(0, 2), (0, 0), (2, 0)]), modeling.arc(1, -90, 90, (2, 1))]
frames = {
    "FergusonCurve": drawn(modeling.FergusonCurve(stops, [(0, 4), (3, 0), (2, 4)])),
    "BezierCurve": drawn(bezier),
    "RationalBezierCurve": drawn(modeling.RationalBezierCurve(FOUR, [1, 6, 1, 1])),
    "BSplineCurve": drawn(modeling.BSplineCurve(SEVEN)),
    "NurbsCurve": drawn(modeling.NurbsCurve(SEVEN, 2, [0, 0, 0, 1, 2, 2, 3, 4, 4, 4], [1, 5, 1, 1, 1, 0.4, 1])),
    "circle": drawn(modeling.circle()),
    "arc, polyline, join": drawn(modeling.join([*corner, modeling.arc(1, 0, -180, (1, 2))])),
    "interpolate": drawn(modeling.interpolate(SEVEN, parameters="centripetal"), dots=SEVEN),
    "interpolate, closed": drawn(modeling.interpolate(FOUR, closed=True), dots=FOUR),
    "insert_knot": drawn(bezier.insert_knot(0.3).insert_knot(0.7)),
    "elevate_degree": drawn(bezier.elevate_degree(4)),
    "split": drawn(*bezier.split(0.4)),
}
save_strip("curves.webp", frames, columns=6)
