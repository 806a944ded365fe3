"""Arrays that records refer to, so that a table of meshes or textures needs no copy of their contents.

A span does not keep its array alive. Whoever owns the record must hold the array too.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.kernel.compiler import formula
from softcg.kernel.lanes import Scalar, Writing, cgutils, scalar_as, types

Record = Any  # one element of a structured array; kernels read its fields as attributes

SPAN = np.dtype([("address", np.int64), ("length", np.int64)])


def span_of(array: NDArray[Any] | None) -> tuple[int, int]:
    if array is None:
        return 0, 0
    assert array.flags.c_contiguous
    return array.ctypes.data, array.size


def aligned(shape: int | tuple[int, ...], dtype: Any) -> NDArray[Any]:
    """An uninitialised array that starts on a cache line, so that no load of lanes straddles two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.empty(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return np.ndarray(shape, dtype, raw, start)


@formula
def ints_in(span: Record) -> NDArray[np.int32]:
    return _array_at(span.address, span.length, types.int32)


@formula
def ints_at(address: int, length: int) -> NDArray[np.int32]:
    return _array_at(address, length, types.int32)


def record_at(address: int, dtype: np.dtype[Any]) -> Record:
    """For formulas."""
    from numba import from_dtype

    type = from_dtype(dtype)
    return Scalar(Writing.builder.inttoptr(scalar_as(address, types.int64), Writing.context.get_value_type(type)), type)


@formula
def floats_in(span: Record) -> NDArray[np.float32]:
    return _array_at(span.address, span.length, types.float32)


@formula
def doubles_in(span: Record) -> NDArray[np.float64]:
    return _array_at(span.address, span.length, types.float64)


@formula
def row_of(rows: Any, index: int) -> Any:
    """`rows[index]` of a C-ordered array, or its last row for any index beyond. Python may call it too."""
    if not isinstance(rows, Scalar):
        return rows[min(index, len(rows) - 1)]
    context, builder = Writing.context, Writing.builder
    whole, row_type = (
        context.make_array(rows.type)(context, builder, rows.value),
        rows.type.copy(ndim=rows.type.ndim - 1),
    )
    (count, *shape), (step, *strides) = (cgutils.unpack_tuple(builder, each) for each in (whole.shape, whole.strides))
    wanted, last = scalar_as(index, types.int64), builder.sub(count, count.type(1))
    offset = builder.mul(builder.select(builder.icmp_signed("<", wanted, last), wanted, last), step)
    row = context.make_array(row_type)(context, builder)
    data = cgutils.pointer_add(builder, whole.data, offset)
    context.populate_array(row, data=data, shape=shape, strides=strides, itemsize=whole.itemsize, meminfo=None)
    return Scalar(row._getvalue(), row_type)


def _array_at(address: Any, length: Any, element: Any) -> NDArray[Any]:
    context, builder = Writing.context, Writing.builder
    array_type = types.Array(element, 1, "C", readonly=True)
    array = context.make_array(array_type)(context, builder)
    item_size = context.get_constant(types.intp, array_type.dtype.bitwidth // 8)
    data = builder.inttoptr(address.value, array.data.type)
    context.populate_array(
        array, data=data, shape=[length.value], strides=[item_size], itemsize=item_size, meminfo=None
    )
    return Scalar(array._getvalue(), array_type)  # type: ignore[return-value]
