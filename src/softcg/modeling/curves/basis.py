"""B-spline basis functions: the one evaluator under every curve and surface.

A spline's `control` array has a row for each basis function. The rows may have any shape, so the same code serves
points, colours, and whole rows of a surface's control net.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from softcg import arguments
from softcg.errors import ArgumentError
from softcg.geometry.vectors import FloatArray

Indices = NDArray[np.intp]
Side = Literal["left", "right"]

MAX_DEGREE = 32
# Parameters that differ by less than this share of the domain differ only by rounding.
SAME_PARAMETER = 1e-12


class Blend(NamedTuple):
    """For each of n results, the share that it takes of each row of a control array from `first` on."""

    first: Indices
    shares: FloatArray  # (n, degree + 1)

    def of(self, control: FloatArray) -> FloatArray:
        shares = self.shares.reshape(self.shares.shape + (1,) * (control.ndim - 1))
        total: FloatArray = shares[:, 0] * control.take(self.first, axis=0)
        for offset in range(1, self.shares.shape[1]):
            total += shares[:, offset] * control.take(self.first + offset, axis=0)
        return total


class Basis(NamedTuple):
    degree: int
    knots: FloatArray

    @property
    def size(self) -> int:
        """How many functions there are, which is how many control points a spline has."""
        return len(self.knots) - self.degree - 1

    @property
    def domain(self) -> tuple[float, float]:
        return float(self.knots[self.degree]), float(self.knots[self.size])

    @property
    def breaks(self) -> FloatArray:
        """The distinct knots of the domain. Between two of them a spline is one polynomial."""
        return np.unique(self.knots[self.degree : self.size + 1])

    @property
    def inner_knots(self) -> FloatArray:
        start, end = self.domain
        return self.knots[(start < self.knots) & (self.knots < end)]

    @property
    def corners(self) -> FloatArray:
        """The inner knots that repeat so often that a spline may turn a corner there."""
        values, repeats = np.unique(self.inner_knots, return_counts=True)
        return values[repeats >= self.degree]

    def parameters(self, name: str, value: ArrayLike) -> FloatArray:
        """The argument `name` as an array of parameters in the domain."""
        given, (start, end) = arguments.array(name, value), self.domain
        inside = np.clip(given, start, end)
        outside = given[np.abs(given - inside) > SAME_PARAMETER * (end - start)]
        if outside.size:
            raise ArgumentError(f"{name} must lie in the domain, from {start:g} to {end:g}, not at {outside[0]}")
        return np.asarray(inside)

    def spans(self, t: FloatArray, side: Side = "right") -> Indices:
        """The i for which knots i and i + 1 differ and enclose t. At a knot, `side` says which span is meant."""
        start, end = self.domain
        first, last = self.knots.searchsorted(start, "right"), self.knots.searchsorted(end, "left")
        return self.knots[first:last].searchsorted(t, side) + (first - 1)

    def at(self, t: FloatArray, order: int = 0, spans: Indices | None = None) -> Blend:
        """The blend that gives a spline's value at each of the (n,) parameters, or its derivative of this order."""
        return self._blossom(self.spans(t) if spans is None else spans, [t] * self.degree, order)

    def _blossom(self, spans: Indices, steps: Sequence[FloatArray], order: int = 0) -> Blend:
        """The Cox-de Boor recurrence, with a parameter of its own in each step (Ramshaw, "Blossoming", 1987).

        With all the parameters equal this is the spline's value; with a run of knots, it is a control point.
        """
        shares = np.ones((1, len(spans)))
        for degree, t in enumerate(steps, 1):
            later = spans + np.arange(1, degree + 1)[:, None]
            low, high = self.knots[later - degree], self.knots[later]
            if degree > self.degree - order:
                rising = shares * degree / (high - low)
                falling = -rising
            else:
                rising, falling = shares * ((t - low) / (high - low)), shares * ((high - t) / (high - low))
            shares = np.zeros((degree + 1, len(spans)))
            shares[1:] = rising
            shares[:-1] += falling
        return Blend(spans - self.degree, shares.T * (order <= self.degree))

    def converted_to(self, new: "Basis") -> Blend:
        """The blend that gives the control points of the same spline in another basis.

        That basis has the same degree or one more, and on its domain allows every bend that this one does.
        """
        rows = np.arange(new.size)
        # Any span under a control point gives the same answer. The widest magnifies rounding least.
        under = rows[:, None] + np.arange(new.degree + 1)
        widest = rows + np.diff(new.knots)[under].argmax(axis=1)
        spans = self.spans((new.knots[widest] + new.knots[widest + 1]) / 2)
        steps = [new.knots[rows + step] for step in range(1, new.degree + 1)]
        if new.degree == self.degree:
            return self._blossom(spans, steps)
        without_one = [self._blossom(spans, steps[:skip] + steps[skip + 1 :]).shares for skip in range(new.degree)]
        return Blend(spans - self.degree, np.sum(without_one, axis=0) / new.degree)

    def bezier_pieces(self, control: FloatArray, cuts: FloatArray) -> FloatArray:
        """(len(cuts) - 1, degree + 1, ...): the Bezier points between each two cuts, which include all the breaks."""
        starts, ends = cuts[:-1], cuts[1:]
        spans = self.spans((starts + ends) / 2)
        # Point i of a piece takes the end in its last i steps. All the points go through the recurrence at once.
        indices = np.arange(self.degree + 1)
        steps = [np.where(indices > step, ends[:, None], starts[:, None]).ravel() for step in indices[-2::-1]]
        points = self._blossom(spans.repeat(len(indices)), steps).of(control)
        return points.reshape(len(starts), len(indices), *control.shape[1:])

    def between(self, start: float, end: float) -> "Basis":
        inner = self.knots[(start < self.knots) & (self.knots < end)]
        return clamped(self.degree, start, inner, end)

    def raised(self, by: int = 1) -> "Basis":
        """The basis of a higher degree that is as smooth at each knot."""
        inner = np.sort(np.concatenate([self.inner_knots, np.repeat(self.breaks[1:-1], by)]))
        return clamped(self.degree + by, self.domain[0], inner, self.domain[1])

    def reversed(self) -> "Basis":
        start, end = self.domain
        return Basis(self.degree, np.where(self.knots == start, end, start + (end - self.knots))[::-1])

    def on_unit_domain(self) -> "Basis":
        start, end = self.domain
        return Basis(self.degree, (self.knots - start) / (end - start))

    def solve(self, t: FloatArray, values: FloatArray) -> FloatArray:
        """The control array of the spline that takes these values at these parameters.

        With fewer values than functions, the last control points repeat the first, as in a periodic spline.
        """
        count, blend = len(t), self.at(t)
        matrix = np.zeros((count, count))
        columns = (blend.first[:, None] + np.arange(self.degree + 1)) % count
        np.add.at(matrix, (np.arange(count)[:, None], columns), blend.shares)
        control = np.linalg.solve(matrix, values.reshape(count, -1)).reshape(values.shape)
        return np.asarray(control[np.arange(self.size) % count], np.float64)


def clamped(degree: int, start: float, inner: ArrayLike, end: float) -> Basis:
    """The basis whose splines begin and end at their first and last control points."""
    return Basis(degree, np.concatenate([[start] * (degree + 1), np.asarray(inner), [end] * (degree + 1)]))


def common_basis(bases: Sequence[Basis]) -> Basis:
    """The smallest basis on the domain 0 to 1 that holds the splines of all these, each stretched to that domain."""
    degree = max(basis.degree for basis in bases)
    inner = [basis.on_unit_domain().raised(degree - basis.degree).inner_knots for basis in bases]
    values = np.unique(np.concatenate(inner))
    values = values[np.diff(values, prepend=-1) > SAME_PARAMETER]
    repeats = [np.bincount(np.searchsorted(values, each, "right") - 1, minlength=len(values)) for each in inner]
    return clamped(degree, 0, np.repeat(values, np.minimum(np.max(repeats, axis=0), degree)), 1)


def convert(control: FloatArray, old: Basis, new: Basis) -> FloatArray:
    """The control array of the same spline in a finer basis, which may be of any higher degree."""
    while old.degree < new.degree - 1:
        control, old = old.converted_to(old.raised()).of(control), old.raised()
    return old.converted_to(new).of(control)
