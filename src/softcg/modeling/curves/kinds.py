"""The classical kinds of curve, each as the NURBS that it is."""

import numpy as np
from numpy.typing import ArrayLike

from softcg import arguments
from softcg.errors import ArgumentError
from softcg.geometry.vectors import FloatArray
from softcg.keywords import suggests_keywords
from softcg.modeling.curves.basis import clamped
from softcg.modeling.curves.nurbs import NurbsCurve
from softcg.modeling.curves.rules import bezier_degree, checked_points


class BSplineCurve(NurbsCurve):
    """Polynomial pieces that join smoothly. Each control point moves only degree + 1 of them."""

    @suggests_keywords
    def __init__(self, points: ArrayLike, degree: int = 3, knots: ArrayLike | None = None) -> None:
        super().__init__(points, degree, knots)


class RationalBezierCurve(NurbsCurve):
    """One rational piece from t = 0 to 1, of degree len(points) - 1. With three points it is a conic."""

    @suggests_keywords
    def __init__(self, points: ArrayLike, weights: ArrayLike | None) -> None:
        control = checked_points("points", points, 1)
        super().__init__(control, bezier_degree(len(control)), weights=weights)


class BezierCurve(RationalBezierCurve):
    """One polynomial piece from t = 0 to 1, of degree len(points) - 1."""

    @suggests_keywords
    def __init__(self, points: ArrayLike) -> None:
        super().__init__(points, None)


class FergusonCurve(NurbsCurve):
    """Cubic Hermite pieces that pass through `points` with the derivatives `tangents`.

    parameters: the t of each point; by default 0, 1, 2 and so on. The curve's own `points` are its Bezier points.
    """

    @suggests_keywords
    def __init__(self, points: ArrayLike, tangents: ArrayLike, parameters: ArrayLike | None = None) -> None:
        through = points_to_pass(points, 2)
        slopes = arguments.array("tangents", tangents, through.shape)
        t = np.arange(float(len(through))) if parameters is None else rising_parameters(parameters, len(through))
        third = np.diff(t)[:, None] / 3
        pieces = np.stack([through[:-1], through[:-1] + third * slopes[:-1], through[1:] - third * slopes[1:]], axis=1)
        control = np.concatenate([*pieces, through[-1:]])
        super().__init__(control, 3, clamped(3, t[0], np.repeat(t[1:-1], 3), t[-1]).knots)


def points_to_pass(points: ArrayLike, fewest: int) -> FloatArray:
    through = checked_points("points", points, 1)
    if len(through) < fewest:
        raise ArgumentError(f"points must hold at least {fewest} points, not {len(through)}")
    return through


def rising_parameters(parameters: ArrayLike, count: int) -> FloatArray:
    t = arguments.array("parameters", parameters, (count,))
    if (stalls := np.flatnonzero(np.diff(t) <= 0)).size:
        at = stalls[0]
        raise ArgumentError(f"parameters must increase, but parameter {at + 1} is {t[at + 1]:g} after {t[at]:g}")
    return t
