"""Surfaces that a curve makes exactly: by turning, by moving straight, or by changing into other curves."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from softcg import arguments
from softcg.errors import ArgumentError
from softcg.geometry.primitives import Axis
from softcg.geometry.upright import model_from_upright
from softcg.geometry.vectors import as_direction, as_vector
from softcg.keywords import suggests_keywords
from softcg.modeling.curves.basis import common_basis, convert
from softcg.modeling.curves.interpolation import Spacing, spline_through
from softcg.modeling.curves.nurbs import NurbsCurve, space_curve
from softcg.modeling.curves.outlines import arc, curve_list
from softcg.modeling.curves.rational import projected
from softcg.modeling.surfaces.net import Net
from softcg.modeling.surfaces.nurbs import NurbsSurface, surface_from


@suggests_keywords
def revolve(
    profile: NurbsCurve, degrees: float = 360.0, *, axis: Axis = "y", center: ArrayLike = (0, 0, 0)
) -> NurbsSurface:
    """Turn the profile counter-clockwise about the axis through `center`. u goes round, and v along the profile.

    A profile that rises along the axis gives a surface that faces outwards. A 2D one lies in the XY plane;
    if the axis leaves that plane, as "z" does, it holds (radius, height) from `center` instead.
    """
    curve, degrees = space_curve("profile", profile), arguments.positive("degrees", degrees, 360)
    direction = np.array(as_direction("axis", axis))
    origin = as_vector("center", center)
    if profile.dimensions == 2 and direction[2]:
        curve = curve.transformed(model_from_upright(direction)).translated(origin)
    offsets = curve.points - origin
    outward = offsets - (offsets * direction).sum(axis=1, keepdims=True) * direction
    turn = arc(1, 0, degrees, (0, 0))
    cosine, sine = turn.points.T[:, :, None, None]
    points = curve.points + (cosine - 1) * outward + sine * np.cross(direction, outward)
    return NurbsSurface(points, (2, curve.degree), (turn.knots, curve.knots), np.outer(turn.weights, curve.weights))


def extrude(profile: NurbsCurve, offset: ArrayLike) -> NurbsSurface:
    """Move the profile by `offset`, a vector or a distance along Z. u follows the profile, and v the move.

    A profile that runs counter-clockwise about the offset gives a surface that faces outwards.
    """
    curve, move = space_curve("profile", profile), arguments.array("offset", offset, (3,), ())
    if not move.any():
        raise ArgumentError("offset must not be zero")
    points = np.stack([curve.points, curve.points + (move if move.ndim else move * (0, 0, 1))], axis=1)
    return NurbsSurface(points, (curve.degree, 1), (curve.knots, None), np.column_stack([curve.weights] * 2))


@suggests_keywords
def loft(
    curves: Iterable[NurbsCurve], degree: int = 3, *, closed: bool = False, parameters: Spacing | ArrayLike = "chord"
) -> NurbsSurface:
    """The surface through the curves, which may differ in degree and knots. u follows them, and v runs across.

    The other arguments are those of `interpolate`, for v. A degree of 1 joins the curves with straight lines.
    """
    sections = [space_curve("each of curves", curve) for curve in curve_list("curves", curves, 2)]
    along = common_basis([section.basis for section in sections])
    rows = np.stack(
        [convert(each.homogeneous / each.weights.mean(), each.basis.on_unit_domain(), along) for each in sections]
    )
    across, control = spline_through("curves", rows, degree, closed, parameters, projected(rows))
    if control[..., -1].min() <= 0:
        raise ArgumentError("the curves' weights differ too sharply to blend: add curves between them, or use degree=1")
    return surface_from(Net(along, across, control.swapaxes(0, 1)))
