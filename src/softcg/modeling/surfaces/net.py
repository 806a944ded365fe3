"""Evaluating a tensor-product surface, on arguments that are already checked."""

from typing import NamedTuple

import numpy as np

from softcg.geometry.vectors import FloatArray
from softcg.modeling.curves import rational
from softcg.modeling.curves.basis import Basis, Blend, Indices
from softcg.modeling.curves.rational import Orders

Spans = tuple[Indices, Indices]


class Net(NamedTuple):
    u: Basis
    v: Basis
    control: FloatArray  # homogeneous: (u.size, v.size, dimensions + 1)

    @property
    def box(self) -> FloatArray:
        """(2, 2): the lowest and the highest (u, v)."""
        return np.transpose([self.u.domain, self.v.domain])

    def transposed(self) -> "Net":
        return Net(self.v, self.u, self.control.swapaxes(0, 1))

    def in_space(self) -> "Net":
        weighted = rational.in_space("the surface", self.control[..., :-1])
        return self._replace(control=np.concatenate([weighted, self.control[..., -1:]], axis=-1))

    def spans(self, uv: FloatArray) -> Spans:
        return self.u.spans(uv[:, 0]), self.v.spans(uv[:, 1])

    def points(self, uv: FloatArray) -> FloatArray:
        return self.derivatives(uv, (0, 0))[0, 0]

    def derivatives(self, uv: FloatArray, highest: Orders, spans: Spans | None = None) -> dict[Orders, FloatArray]:
        """At (n, 2) places, every derivative up to the `highest` order in u and in v."""
        spans_u, spans_v = spans or self.spans(uv)
        along_u = [self.u.at(uv[:, 0], order, spans_u) for order in range(highest[0] + 1)]
        along_v = [self.v.at(uv[:, 1], order, spans_v) for order in range(highest[1] + 1)]
        first = along_u[0].first * self.v.size + along_v[0].first
        rows: dict[int, list[FloatArray]] = {}  # by order in v: the rows of the net under each place, blended along v

        def evaluate(control: FloatArray, orders: Orders) -> FloatArray:
            blend_u, blend_v = along_u[orders[0]], along_v[orders[1]]
            if orders[1] not in rows:
                flat, offsets = control.reshape(-1, control.shape[2]), np.arange(self.u.degree + 1) * self.v.size
                rows[orders[1]] = [Blend(first + offset, blend_v.shares).of(flat) for offset in offsets]
            return np.asarray(sum(blend_u.shares[:, index, None] * row for index, row in enumerate(rows[orders[1]])))

        return rational.derivatives(self.control, evaluate, highest)

    def grid(self, u: FloatArray, v: FloatArray, orders: Orders) -> FloatArray:
        def evaluate(control: FloatArray, orders: Orders) -> FloatArray:
            columns = self.v.at(v, orders[1]).of(control.swapaxes(0, 1))
            return self.u.at(u, orders[0]).of(columns.swapaxes(0, 1))

        return rational.derivatives(self.control, evaluate, orders)[orders]

    def bezier_pieces(self, cuts_u: FloatArray, cuts_v: FloatArray) -> FloatArray:
        """(cells along u, cells along v, u.degree + 1, v.degree + 1, coordinates): each cell's Bezier points."""
        strips = self.u.bezier_pieces(self.control, cuts_u)
        return self.v.bezier_pieces(np.moveaxis(strips, 2, 0), cuts_v).transpose(2, 0, 3, 1, 4)
