"""Bounds on the derivatives of rational Bezier pieces, from their control points."""

from itertools import product

import numpy as np

from softcg.geometry.rows import norms
from softcg.geometry.vectors import FloatArray
from softcg.modeling.curves.rational import Orders, homogeneous, leibniz_terms, projected


def derivative_bounds(pieces: FloatArray, parameters: int) -> dict[Orders, FloatArray]:
    """For each piece, the most that its first and second derivatives can measure, with parameters from 0 to 1.

    pieces: homogeneous control points, (..., degree + 1 for each of the `parameters`, coordinates).
    """
    axes = tuple(range(-parameters - 1, -1))
    # An even motion has no second derivative. Taking it away leaves little for the weights to magnify.
    points = projected(pieces)
    slopes = [(points.take([-1], axis) - points.take([0], axis)).mean(axes, keepdims=True) for axis in axes]
    rest = homogeneous(points - points.mean(axes, keepdims=True), pieces[..., -1])
    for axis, slope in zip(axes, slopes, strict=True):
        rest = _less_motion(rest, axis, slope)

    def largest(vectors: FloatArray) -> FloatArray:
        return np.asarray(norms(vectors).max(tuple(axis + 1 for axis in axes), initial=0))

    # A Bezier's derivative is a Bezier of the differences, and lies in their convex hull.
    wanted = [orders for orders in product(range(3), repeat=parameters) if sum(orders) <= 2]
    bounds, of_weight = {wanted[0]: largest(projected(rest))}, {}
    lightest = rest[..., -1:].min((*axes, -1))
    for orders in wanted[1:]:
        differences = rest
        for axis in np.repeat(axes, orders):
            differences = (differences.shape[axis] - 1) * np.diff(differences, axis=axis)
        of_weight[orders] = largest(differences[..., -1:])
        lower_terms = sum(count * of_weight[other] * bounds[lower] for count, lower, other in leibniz_terms(orders))
        bounds[orders] = (largest(differences[..., :-1]) + lower_terms) / lightest
    return {
        orders: bounds[orders] + (largest(slopes[orders.index(1)]) if sum(orders) == 1 else 0) for orders in wanted[1:]
    }


def _less_motion(pieces: FloatArray, axis: int, slope: FloatArray) -> FloatArray:
    """The pieces minus slope * (t - 1/2), where t is the parameter along `axis`. That raises their degree by one."""
    count = pieces.shape[axis]
    shares = (np.arange(1, count + 1) / count).reshape(-1, *[1] * (-axis - 1))
    shift = np.concatenate([slope / 2, np.zeros_like(slope[..., :1])], axis=-1) * pieces[..., -1:]
    nothing = np.zeros_like(pieces.take([0], axis))
    times_t = np.concatenate([nothing, shares * (pieces - shift)], axis)
    times_rest = np.concatenate([shares[::-1] * (pieces + shift), nothing], axis)
    return np.asarray(times_t + times_rest)
