"""The classical kinds of surface, each as the NURBS that it is."""

from numpy.typing import ArrayLike

from softcg.keywords import suggests_keywords
from softcg.modeling.curves.rules import bezier_degree, checked_points
from softcg.modeling.surfaces.nurbs import Degrees, KnotPair, NurbsSurface


class BSplineSurface(NurbsSurface):
    """Polynomial patches that join smoothly."""

    @suggests_keywords
    def __init__(self, points: ArrayLike, degree: Degrees = 3, knots: KnotPair | None = None) -> None:
        super().__init__(points, degree, knots)


class RationalBezierSurface(NurbsSurface):
    """One rational patch over u and v from 0 to 1. Its degree each way is one less than its number of points."""

    @suggests_keywords
    def __init__(self, points: ArrayLike, weights: ArrayLike | None) -> None:
        control = checked_points("points", points, 2)
        super().__init__(control, (bezier_degree(control.shape[0]), bezier_degree(control.shape[1])), weights=weights)


class BezierSurface(RationalBezierSurface):
    """One polynomial patch over u and v from 0 to 1. With 4 x 4 points it is bicubic."""

    @suggests_keywords
    def __init__(self, points: ArrayLike) -> None:
        super().__init__(points, None)
