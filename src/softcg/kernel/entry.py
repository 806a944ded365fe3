"""Writes the C function by which Python calls a kernel: `PyObject *entry(PyObject *arguments, PyObject *expected)`.

It checks each argument's type, takes out its numbers and pointers, releases the GIL and calls the kernel. It uses only
the stable ABIs of Python and NumPy, so one copy serves all their versions. It returns the kernel's result, or bytes:
none for arguments of other types, or else the pickle of the error that the kernel raised.
"""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from llvmlite import ir

from softcg.kernel.signatures import flags_that_count

_INT, _LONG, _DOUBLE, _POINTER = ir.IntType(32), ir.IntType(64), ir.DoubleType(), ir.IntType(8).as_pointer()

# Places in Python's objects and NumPy's (ndarraytypes.h, arrayscalars.h), in words after the header.
_HEADER = object.__basicsize__ // 8
_CLASS = -1
_DATA, _NDIM, _SHAPE, _STRIDES, _DTYPE, _FLAGS = 0, 1, 2, 3, 5, 6
_RECORD_DATA, _RECORD_DTYPE = 1, 2
_EQUAL = 2  # Py_EQ
_RETURNED, _RETURNED_NONE = 0, -2  # Numba's statuses


def write_entry(name: str, kernel: Any, arguments: tuple[object, ...], result_dtypes: Any) -> None:
    """Add it to the module of `kernel`. `result_dtypes` is None, a NumPy dtype or a tuple of them."""
    entry = _Entry(ir.Function(kernel.module, ir.FunctionType(_POINTER, [_POINTER] * 2), name))
    builder, (result_type, error_type, *types) = entry.builder, kernel.function_type.args
    result, error = builder.alloca(result_type.pointee), builder.alloca(error_type.pointee)
    values = [entry.cast(*each) for each in zip(entry.read(builder.function.args[0], arguments), types, strict=True)]

    thread = entry.call("PyEval_SaveThread", _POINTER)
    status = builder.call(kernel, [result, error, *values], attrs=("noinline",))
    entry.call("PyEval_RestoreThread", ir.VoidType(), thread)

    with builder.if_then(
        builder.and_(*(builder.icmp_signed("!=", status, _INT(k)) for k in (_RETURNED, _RETURNED_NONE)))
    ):
        pickled, length = (builder.extract_value(builder.load(builder.load(error)), i) for i in (0, 1))
        builder.ret(entry.call("PyBytes_FromStringAndSize", _POINTER, pickled, builder.sext(length, _LONG)))
    builder.ret(entry.box(builder.load(result), result_dtypes))


class _Entry:
    def __init__(self, function: Any) -> None:
        self.builder, self._places = ir.IRBuilder(function.append_basic_block()), itertools.count()
        self._mismatch = function.append_basic_block()
        with self.builder.goto_block(self._mismatch):
            self.builder.ret(self.call("PyBytes_FromStringAndSize", _POINTER, _POINTER(None), _LONG(0)))

    def read(self, given: Any, like: Any) -> Iterator[Any]:
        """The values in an object, flattened as Numba passes them."""
        self._require(self._word(given, _CLASS, _POINTER), self._next_expected())
        if isinstance(like, tuple):
            self._require(self.call("PyTuple_Size", _LONG, given), _LONG(len(like)))
            for index, item in enumerate(like):
                yield from self.read(self.call("PyTuple_GetItem", _POINTER, given, _LONG(index)), item)
        elif isinstance(like, np.ndarray):
            yield from self._read_array(given, like)
        elif isinstance(like, np.void):
            self._require_dtype(self._word(given, _RECORD_DTYPE, _POINTER))
            yield self._word(given, _RECORD_DATA, _POINTER)
        elif isinstance(like, bool | np.bool_):
            yield self.call("PyObject_IsTrue", _INT, given)
        elif isinstance(like, float | np.floating):
            yield self.call("PyFloat_AsDouble", _DOUBLE, given)
        else:
            yield self.call("PyLong_AsLongLong", _LONG, given)
            self._require(self.call("PyErr_Occurred", _POINTER), _POINTER(None))  # too large: ctypes raises it

    def cast(self, value: Any, wanted: Any) -> Any:
        if isinstance(wanted, ir.PointerType):
            return self.builder.bitcast(value, wanted)
        return (self.builder.trunc if isinstance(wanted, ir.IntType) else self.builder.fptrunc)(value, wanted)

    def box(self, value: Any, dtypes: Any) -> Any:
        builder = self.builder
        if dtypes is None:
            return self.call("Py_BuildValue", _POINTER, self._empty_text(), variadic=True)
        if isinstance(dtypes, tuple):
            items = self.call("PyTuple_New", _POINTER, _LONG(len(dtypes)))
            for index, dtype in enumerate(dtypes):
                item = self.box(builder.extract_value(value, index), dtype)
                self.call("PyTuple_SetItem", _INT, items, _LONG(index), item)
            return items
        if dtypes.kind == "f":
            return self.call("PyFloat_FromDouble", _POINTER, builder.fpext(value, _DOUBLE))
        whole = (builder.sext if dtypes.kind == "i" else builder.zext)(value, _LONG)
        return self.call("PyBool_FromLong" if dtypes.kind == "b" else "PyLong_FromLongLong", _POINTER, whole)

    def call(self, name: str, result: Any, *values: Any, variadic: bool = False) -> Any:
        module, signature = self.builder.module, ir.FunctionType(result, [each.type for each in values], variadic)
        return self.builder.call(module.globals.get(name) or ir.Function(module, signature, name), values)

    def _read_array(self, given: Any, like: Any) -> Iterator[Any]:
        builder, counted = self.builder, flags_that_count(like)
        self._require_dtype(self._word(given, _DTYPE, _POINTER))
        self._require(self._word(given, _NDIM, _INT), _INT(like.ndim))
        self._require(builder.and_(self._word(given, _FLAGS, _INT), _INT(counted)), _INT(like.flags.num & counted))
        shape, strides = (
            [builder.load(builder.gep(numbers, [_LONG(axis)])) for axis in range(like.ndim)]
            for numbers in (self._word(given, place, _LONG.as_pointer()) for place in (_SHAPE, _STRIDES))
        )
        size = _LONG(1)
        for length in shape:
            size = builder.mul(size, length)
        no_owner = [_POINTER(None)] * 2
        yield from (*no_owner, size, _LONG(like.itemsize), self._word(given, _DATA, _POINTER), *shape, *strides)

    def _word(self, given: Any, place: int, kind: Any) -> Any:
        address = self.builder.gep(given, [_LONG(8 * (_HEADER + place))])
        return self.builder.load(self.builder.bitcast(address, kind.as_pointer()))

    def _next_expected(self) -> Any:
        return self.call("PyTuple_GetItem", _POINTER, self.builder.function.args[1], _LONG(next(self._places)))

    def _require_dtype(self, dtype: Any) -> None:
        self._require(self.call("PyObject_RichCompareBool", _INT, dtype, self._next_expected(), _INT(_EQUAL)), _INT(1))

    def _require(self, found: Any, wanted: Any) -> None:
        onward = self.builder.append_basic_block()
        self.builder.cbranch(self.builder.icmp_unsigned("==", found, wanted), onward, self._mismatch)
        self.builder.position_at_end(onward)

    def _empty_text(self) -> Any:
        text = self.builder.alloca(ir.IntType(8))
        self.builder.store(ir.IntType(8)(0), text)
        return text
