"""Exact normals, also where the cross product of the two tangents vanishes."""

from math import factorial

import numpy as np

from softcg.geometry.rows import norms
from softcg.geometry.vectors import FloatArray
from softcg.modeling.curves.rational import extent, projected
from softcg.modeling.surfaces.net import Net, Spans

# How many terms of the series are tried. Each row of control points that lies on a pole uses up two.
TERMS = 7
# Tangents that are closer to parallel than this sine give no direction.
PARALLEL = 1e-8


def normals(net: Net, uv: FloatArray, spans: Spans | None = None) -> FloatArray:
    """Unit normals at (n, 2) places, each as seen from inside its knot spans. Zero where the surface has no area."""
    spans = spans or net.spans(uv)
    result = np.zeros((len(uv), 3))
    left = np.arange(len(uv))
    for terms in (1, 2, TERMS):
        if len(left):
            result[left] = _leading_term(net, uv[left], (spans[0][left], spans[1][left]), terms)
            left = left[~result[left].any(axis=1)]
    return result


def _leading_term(net: Net, uv: FloatArray, spans: Spans, terms: int) -> FloatArray:
    """Walk a distance s into the span, and expand the cross product of the tangents as a power series in s.

    As s goes to 0, the normal tends to the direction of the first term that is not zero.
    """
    low = np.column_stack([net.u.knots[spans[0]], net.v.knots[spans[1]]])
    size = np.column_stack([net.u.knots[spans[0] + 1], net.v.knots[spans[1] + 1]]) - low
    step = np.where(uv - low > size / 2, -size, size)
    step_u, step_v = step[:, :1], step[:, 1:]
    found = net.derivatives(uv, (terms, terms), spans)
    points = projected(net.control)
    noise = 1e-11 * extent(points) + 1e-13 * np.abs(points).max()

    def coefficient(power: int, more_u: int, more_v: int) -> FloatArray:
        """Of s^power in the tangent along u (1, 0) or along v (0, 1)."""
        total = np.zeros((len(uv), 3))
        for i in range(power + 1):
            j = power - i
            total += found[i + more_u, j + more_v] * step_u**i * step_v**j / (factorial(i) * factorial(j))
        total *= size[:, more_v, None]
        return np.where(norms(total)[:, None] > noise * 4**power, total, 0)

    along_u = [coefficient(power, 1, 0) for power in range(terms)]
    along_v = [coefficient(power, 0, 1) for power in range(terms)]
    result = np.zeros((len(uv), 3))
    for power in reversed(range(terms)):
        pairs = [(along_u[k], along_v[power - k]) for k in range(power + 1)]
        term = np.sum([np.cross(a, b) for a, b in pairs], axis=0)
        length = norms(term)
        counts = length > PARALLEL * sum(norms(a) * norms(b) for a, b in pairs)
        result[counts] = term[counts] / length[counts, None]
    return result
