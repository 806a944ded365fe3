"""Flat surfaces inside closed curves, and closing tubes with them."""

from collections.abc import Iterable

import numpy as np

from softcg.errors import ArgumentError, ArgumentTypeError
from softcg.geometry.rows import norms
from softcg.geometry.upright import model_from_upright
from softcg.modeling.curves.flattening import flatten
from softcg.modeling.curves.nurbs import NurbsCurve, space_curve
from softcg.modeling.curves.rational import extent, rounding_gap
from softcg.modeling.surfaces.nurbs import NurbsSurface, checked_surface
from softcg.modeling.surfaces.patches import Patches
from softcg.modeling.surfaces.trimming import Loop, as_loop


def fill(outline: Loop, holes: Iterable[Loop] = ()) -> NurbsSurface:
    """The flat surface inside a closed curve and outside the holes. From its front, `outline` is counter-clockwise."""
    if not isinstance(holes, Iterable):
        raise ArgumentTypeError(f"holes must be a list of loops, not {type(holes).__name__}")
    given = {"outline": outline} | {f"holes[{index}]": hole for index, hole in enumerate(holes)}
    loops = {name: space_curve(name, as_loop(name, loop)) for name, loop in given.items()}
    outer = loops["outline"]
    origin, size = outer.points[0], extent(outer.points)
    spokes = outer(flatten(outer.basis, outer.homogeneous, 1e-3 * (size or 1))) - origin
    normal = np.cross(spokes[:-1], spokes[1:]).sum(axis=0)
    if norms(normal) <= 1e-12 * size * size:
        raise ArgumentError("outline must enclose an area and not cross itself")
    right, normal, front = model_from_upright(normal)[:3, :3].T
    axes = np.array([right, -front, normal])

    local = {name: ((loop.points - origin)[:, None] * axes).sum(axis=2) for name, loop in loops.items()}
    for name, points in local.items():
        if (height := np.abs(points[:, 2]).max()) > rounding_gap(outer.points):
            raise ArgumentError(f"{name} must lie in the one plane of the face, but is up to {height:g} out of it")
    low, high = local["outline"][:, :2].min(axis=0), local["outline"][:, :2].max(axis=0)
    corners = [[origin + x * axes[0] + y * axes[1] for y in (low[1], high[1])] for x in (low[0], high[0])]
    first, *others = (
        NurbsCurve((local[name][:, :2] - low) / (high - low), loop.degree, loop.knots, loop.weights)
        for name, loop in loops.items()
    )
    return NurbsSurface(corners, 1).trimmed(first, holes=others)


def cap(surface: NurbsSurface) -> Patches:
    """The surface with a flat lid on each open end, facing as it does. The ends must be closed, flat curves."""
    if checked_surface("surface", surface).loops:
        raise ArgumentError("a trimmed surface cannot be capped: make its lids with fill()")
    (left, right), (bottom, top) = surface.domain
    gap = rounding_gap(surface.points)
    # A lid runs along its border the other way from the surface.
    pairs = (
        {"first v": surface.isocurve(v=bottom), "last v": surface.isocurve(v=top)},
        {"last u": surface.isocurve(u=right), "first u": surface.isocurve(u=left)},
    )
    lids = []
    for pair in pairs:
        (forward_name, forward), (backward_name, backward) = pair.items()
        if norms(forward.points - backward.points).max() <= gap:  # a seam
            continue
        for name, border in ((forward_name, forward.reversed()), (backward_name, backward)):
            if extent(border.points) > gap:  # not a pole
                try:
                    lids.append(fill(border))
                except ArgumentError as error:
                    raise ArgumentError(f"the border at the {name} cannot be capped: its {error}") from None
    return Patches([surface, *lids])
