"""The rules for degrees, knots and weights, and errors that say which one is broken."""

import numpy as np
from numpy.typing import ArrayLike

from softcg import arguments
from softcg.errors import ArgumentError
from softcg.geometry.vectors import FloatArray
from softcg.modeling.curves.basis import MAX_DEGREE, SAME_PARAMETER, Basis, clamped

# The length of a normal takes a coordinate's fourth power, which must not overflow.
MAX_COORDINATE = 1e50


def checked_basis(count: int, degree: object, knots: ArrayLike | None, along: str = "") -> Basis:
    """The basis for `count` control points. Without knots, it is clamped and uniform from 0 to 1.

    along: how messages name the direction, such as " along u".
    """
    if count < 2:
        raise ArgumentError(f"points must hold at least 2 control points{along}, not {count}")
    degree = arguments.integer(f"degree{along}", degree, 1, MAX_DEGREE)
    if degree >= count:
        raise ArgumentError(
            f"degree{along} must be less than the number of control points ({count}), not {degree}: "
            "lower the degree or add points"
        )
    if knots is None:
        return _frozen(clamped(degree, 0, np.arange(1, count - degree) / (count - degree), 1))

    name = f"knots{along}"
    basis = Basis(degree, arguments.array(name, knots, (None,)))
    values = basis.knots
    if basis.size != count:
        raise ArgumentError(
            f"{name} must number control points + degree + 1 = {count} + {degree} + 1 = {count + degree + 1}, "
            f"not {len(values)}"
        )
    if (falls := np.flatnonzero(np.diff(values) < 0)).size:
        at = falls[0]
        raise ArgumentError(f"{name} must never decrease, but knot {at + 1} is {values[at + 1]} after {values[at]}")
    start, end = basis.domain
    if start == end:
        raise ArgumentError(f"{name} must leave a domain, but knots {degree} and {count}, its ends, are both {start:g}")
    for value, repeats in zip(*np.unique(values, return_counts=True), strict=True):
        if start < value < end and repeats > degree:
            raise ArgumentError(
                f"{name} may repeat inside the domain at most degree = {degree} times, "
                f"or the shape would tear, but {value:g} comes {repeats} times"
            )
        if repeats > degree + 1:
            raise ArgumentError(
                f"{name} may repeat at an end at most degree + 1 = {degree + 1} times, "
                f"but {value:g} comes {repeats} times"
            )
    return basis


def checked_weights(weights: ArrayLike | None, shape: tuple[int, ...]) -> FloatArray:
    if weights is None:
        return np.ones(shape)
    values = arguments.array("weights", weights)
    if values.shape != shape:
        raise ArgumentError(f"weights must have one number for each control point, shape {shape}, not {values.shape}")
    if (values <= 0).any():
        place = np.argwhere(values <= 0)[0].tolist()
        raise ArgumentError(f"weights must all be above 0, but weights{place} is {values[tuple(place)]:g}")
    if not 1 / MAX_COORDINATE <= values.min(initial=1) <= values.max(initial=1) <= MAX_COORDINATE:
        raise ArgumentError(
            f"weights must lie from {1 / MAX_COORDINATE:g} to {MAX_COORDINATE:g}: only their ratios matter"
        )
    return values


def checked_points(name: str, points: ArrayLike, axes: int) -> FloatArray:
    """An array of points, in any number of dimensions, with `axes` axes before the coordinates."""
    values = arguments.array(name, points, (None,) * (axes + 1))
    if not values.shape[-1]:
        raise ArgumentError(f"{name} must have at least one coordinate each")
    if np.abs(values).max(initial=0) > MAX_COORDINATE:
        raise ArgumentError(f"{name} must have coordinates of at most {MAX_COORDINATE:g}: scale the shape down")
    return values


def bezier_degree(count: int) -> int:
    if count > MAX_DEGREE + 1:
        raise ArgumentError(
            f"a Bezier's degree is one less than its number of points, and at most {MAX_DEGREE}: "
            f"for {count} points, use a B-spline"
        )
    return count - 1


def inner_parameter(basis: Basis, name: str, value: object) -> float:
    """A parameter strictly inside the domain. Within rounding of a knot, it is that knot."""
    t, (start, end) = arguments.number(name, value), basis.domain
    nearest = float(basis.knots[np.abs(basis.knots - t).argmin()])
    if abs(nearest - t) <= SAME_PARAMETER * (end - start):
        t = nearest
    if not start < t < end:
        raise ArgumentError(f"{name} must lie strictly inside the domain, from {start:g} to {end:g}, not at {t:g}")
    return t


def with_knot(basis: Basis, name: str, value: object, times: object) -> Basis:
    t = inner_parameter(basis, name, value)
    added = [t] * arguments.integer("times", times, 1, MAX_DEGREE)
    inner = np.sort(np.concatenate([basis.inner_knots, added]))
    finer = clamped(basis.degree, basis.domain[0], inner, basis.domain[1])
    return checked_basis(finer.size, finer.degree, finer.knots)


def with_higher_degree(basis: Basis, by: object) -> Basis:
    steps = arguments.integer("by", by, 1)
    if basis.degree + steps > MAX_DEGREE:
        raise ArgumentError(f"degree must be at most {MAX_DEGREE}, so {basis.degree} cannot be raised by {steps}")
    return basis.raised(steps)


def _frozen(basis: Basis) -> Basis:
    arguments.read_only(basis.knots)
    return basis
