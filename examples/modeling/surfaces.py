"""Draws each kind of surface into surfaces.webp, and those that curves make into generated.webp."""

import numpy as np
from _strip import save_strip

import softcg as cg
from softcg import modeling

SIZE = 220
CLAY = cg.Material(color="#7fa8d8")
INK = cg.Material(color="#1c2f4a", line_width=1)


def drawn(shape, *lines):
    scene = cg.Scene()
    scene.add(shape, CLAY)
    for each in lines:
        is_control_net = isinstance(each, cg.Mesh) and len(each.points)
        scene.add(each, cg.Material(line_width=1, point_size=4) if is_control_net else INK)
    return cg.render(scene, size=SIZE, samples=8)


def with_net(surface):
    return drawn(surface, surface.control_net())


def net(heights):
    z, x = np.meshgrid(*[np.linspace(0, 3, len(heights))] * 2, indexing="ij")
    return np.dstack([x, heights, z])


bump = net([[0, 0.5, 0.5, 0], [0.5, 1.6, 1.6, 0.5], [0.5, 1.6, 1.6, 0.5], [0, 0.5, 0.5, 0]])
waves = net(0.7 * np.outer(np.cos(np.arange(6) * 1.6), np.cos(np.arange(6) * 1.3)))
heavy = np.ones((4, 4))
heavy[1, 1] = 25
corner_data = modeling.CoonsSurface(
    corners=[[(0, 0, 0), (3, 0, 0)], [(0, 0, 3), (3, 0, 3)]],
    u_tangents=[[(0, 3, 3), (0, 3, 3)], [(0, -3, 3), (0, -3, 3)]],
    v_tangents=[[(3, 3, 0), (3, 3, 0)], [(3, 3, 0), (3, 3, 0)]],
)
borders = [
    modeling.arc(1.5, 180, 0, (1.5, 0, 0)),
    modeling.interpolate([(3, 0, 0), (3, 0.3, 1), (3, -0.2, 2), (3, 0, 3)]),
    modeling.BezierCurve([(0, 0, 3), (1, 1.5, 3), (2, -1, 3), (3, 0, 3)]),
    modeling.polyline([(0, 0, 0), (0, 0, 3)]),
]
trimmed = modeling.BezierSurface(bump).trimmed(
    modeling.circle(0.5, (0.5, 0.5)),
    holes=[modeling.circle(0.14, (0.62, 0.7)), [(0.55, 0.2), (0.85, 0.3), (0.62, 0.47)]],
)
torus = modeling.revolve(modeling.circle(0.45, (1, 0)))
frames = {
    "CoonsSurface": drawn(corner_data, corner_data.wireframe(6)),
    "coons": drawn(modeling.coons(*borders), *borders),
    "BezierSurface": with_net(modeling.BezierSurface(bump)),
    "RationalBezierSurface": with_net(modeling.RationalBezierSurface(bump, heavy)),
    "BSplineSurface": with_net(modeling.BSplineSurface(waves)),
    "NurbsSurface": with_net(torus),
    "trimmed": drawn(trimmed),
    "wireframe": cg.render(trimmed.wireframe(14), size=SIZE, samples=8),
}
save_strip("surfaces.webp", frames, columns=4)

vase = modeling.BSplineCurve([(0, 0), (0.7, 0), (1.3, 0.9), (0.2, 1.7), (0.35, 2.2), (0.6, 2.4)])
angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
flower = modeling.interpolate(np.column_stack([np.cos(angles), np.sin(angles)]) * ([[1], [0.6]] * 6), closed=True)
diamond = modeling.polyline([(1, 0), (0, 1), (-1, 0), (0, -1)], closed=True)
sections = [
    curve.transformed(cg.translation(0, height, 0) @ cg.rotation(-90, "x"))
    for curve, height in ((diamond, 0), (modeling.circle(0.35), 1), (flower, 2))
]
turns = np.linspace(0, 4 * np.pi, 17)
helix = modeling.interpolate(np.column_stack([np.cos(turns), turns / 6, np.sin(turns)]))
bent = modeling.polyline([(0, 0, 5), (0, 0, 0), (0, 5, 0), (6, 5, 0)])
frames = {
    "revolve": drawn(modeling.revolve(vase)),
    "extrude, cap": drawn(modeling.cap(modeling.extrude(flower, 0.7))),
    "loft": drawn(modeling.loft(sections), *sections),
    "sweep, scale=0.2": drawn(modeling.cap(modeling.sweep(modeling.circle(0.3), helix, scale=0.2))),
    "sweep, mitred": drawn(modeling.cap(modeling.sweep(modeling.circle(), bent))),
}
save_strip("generated.webp", frames)
