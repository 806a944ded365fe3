"""Moving lanes to and from flat arrays. With NUMBA_BOUNDSCHECK=1, every access is checked."""

from collections.abc import Callable
from typing import Any, cast

from softcg.kernel.arithmetic import lane, lane_bits, lane_index, where
from softcg.kernel.compiler import formula
from softcg.kernel.lanes import (
    ALL_LANES,
    CHECKS_BOUNDS,
    LANES,
    Doubles,
    Floats,
    Ints,
    Lanes,
    Mask,
    Scalar,
    Vec3,
    Writing,
    call,
    cgutils,
    i32,
    i64,
    ir,
    scalar_as,
    shuffle,
    types,
)

Array = Any  # flat, and of int32, float32 or float64

_KINDS: dict[str, Any] = {"int32": Ints, "float32": Floats, "float64": Doubles}


@formula
def load(array: Array, start: int) -> Any:
    """Sixteen neighbours."""
    return _kind(array)(_read(array, _index(start), LANES))


@formula
def store(array: Array, start: int, values: Lanes | float) -> None:
    _write(array, _index(start), _kind(array).of(values).value)


@formula
def update(array: Array, start: int, mask: Mask, values: Lanes | float) -> None:
    """Replace some of sixteen neighbours, which no other thread may be using."""
    store(array, start, where(mask, values, load_to_update(array, start)))


@formula
def load_to_update(array: Array, start: int) -> Any:
    """After a plain `load`, LLVM would fold a choice and a store into a masked store, which is slow on AMD."""
    return _kind(array)(_read(array, _index(start), LANES, volatile=True))


@formula
def load_vector(rows: Array, row: int, start: int) -> Vec3:
    """From three rows of a table, one for each component."""
    return Vec3(*(_kind(rows)(_read(rows, at, LANES)) for at in _three_rows(rows, row, start)))


@formula
def store_vector(rows: Array, row: int, start: int, vector: Vec3) -> None:
    for at, component in zip(_three_rows(rows, row, start), vector, strict=True):
        _write(rows, at, component.value)


@formula
def gather(array: Array, indices: Ints) -> Any:
    """array[indices]. To fetch neighbours too, `gather_rows` costs hardly more."""
    result = ir.Constant(_kind(array).vector, ir.Undefined)
    for i, index in enumerate(map(_row_starts(array, indices, 1), range(LANES))):
        result = Writing.builder.insert_element(result, Writing.builder.load(_address(array, index, 1)), i32(i))
    return _kind(array)(result)


@formula
def gather_pairs(array: Array, rows: Ints) -> tuple[Any, Any]:
    """The columns of the given rows, in an array of two columns."""
    return _gather_pairs(array, _row_starts(array, rows, 2))


@formula
def gather_points(array: Array, rows: Ints) -> Vec3:
    """The given rows, in an array of three columns."""
    starts = _row_starts(array, rows, 3)
    x, y = _gather_pairs(array, starts)
    _, z = _gather_pairs(array, lambda i: Writing.builder.add(starts(i), i64(1)))
    return Vec3(x, y, z)


@formula
def gather_rows(array: Array, rows: Ints) -> tuple[Any, Any, Any, Any]:
    """The columns of the given rows, in an array of four columns."""
    return _gather_fours(array, _row_starts(array, rows, 4))


@formula
def fetch_rows(array: Array, rows: Ints, width: int, alike: bool) -> tuple[Any, ...]:
    """`gather_rows` or `gather_pairs`, for a constant width; far quicker when all lanes are known to want one row."""
    builder, kind, outcomes = Writing.builder, _kind(array), []
    with builder.if_else(scalar_as(alike, types.boolean)) as (one_row, many_rows):
        with one_row:
            row = _read(array, builder.mul(builder.zext(lane(rows, 0).value, ir.IntType(64)), i64(width)), width)
            outcomes.append(([shuffle(row, row, [column] * LANES) for column in range(width)], builder.block))
        with many_rows:
            columns = gather_rows(array, rows) if width == 4 else gather_pairs(array, rows)
            outcomes.append(([column.value for column in columns], builder.block))
    merged = [builder.phi(kind.vector) for _ in range(width)]
    for values, block in outcomes:
        for column, value in zip(merged, values, strict=True):
            column.add_incoming(value, block)
    return tuple(map(kind, merged))


@formula
def gather_fours(array: Array, indices: Ints) -> tuple[Any, Any, Any, Any]:
    """The given 32-bit elements, and the three after each."""
    return _gather_fours(array, _row_starts(array, indices, 1))


@formula
def gather_twos(array: Array, indices: Ints) -> tuple[Any, Any]:
    """The given 32-bit elements, and the one after each."""
    return _gather_pairs(array, _row_starts(array, indices, 1))


@formula
def gather_row_pairs(array: Array, rows: Ints) -> tuple[Any, Any, Any, Any]:
    """The given rows and the ones after them, in an array of two 32-bit columns."""
    return _gather_fours(array, _row_starts(array, rows, 2))


@formula
def store_rows(array: Array, first_row: int, columns: tuple[Any, Any, Any, Any]) -> None:
    """Sixteen rows of an array of four 32-bit columns."""
    start = Writing.builder.mul(_index(first_row), i64(4))
    for i, rows in enumerate(_transpose([column.value for column in columns])):
        for group in range(4):
            _write(array, Writing.builder.add(start, i64(4 * (4 * group + i))), _four_of(rows, group))


@formula
def load_block(array: Array, start: int, pitch: int) -> Any:
    """A 4x4 block as lanes, from an image whose rows are `pitch` apart."""
    return _kind(array)(_join([_read(array, at, 4) for at in _block_rows(start, pitch, 1)]))


@formula
def store_block(array: Array, start: int, pitch: int, values: Lanes) -> None:
    """The lanes as a 4x4 block, in an image whose rows are `pitch` apart."""
    for row, at in enumerate(_block_rows(start, pitch, 1)):
        _write(array, at, _four_of(values.value, row))


@formula
def load_block_pairs(array: Array, start: int, pitch: int) -> tuple[Any, ...]:
    """`load_block` for an image whose pixels have two numbers. `start` and `pitch` count pixels."""
    return _load_block_of(array, start, pitch, 2)


@formula
def load_block_fours(array: Array, start: int, pitch: int) -> tuple[Any, ...]:
    return _load_block_of(array, start, pitch, 4)


def _load_block_of(array: Any, start: int, pitch: int, width: int) -> tuple[Any, ...]:
    whole = _join([_read(array, at, 4 * width) for at in _block_rows(start, pitch, width)])
    return tuple(_kind(array)(shuffle(whole, whole, list(range(k, width * LANES, width)))) for k in range(width))


@formula
def store_block_of(array: Array, start: int, pitch: int, numbers: tuple[Lanes, ...]) -> None:
    """The reverse of those two."""
    whole, width = _join([each.value for each in numbers]), len(numbers)
    for row, at in enumerate(_block_rows(start, pitch, width)):
        _write(array, at, shuffle(whole, whole, [k % width * LANES + 4 * row + k // width for k in range(4 * width)]))


def _block_rows(start: int, pitch: int, width: int) -> list[Any]:
    builder = Writing.builder
    return [
        builder.mul(builder.add(_index(start), builder.mul(_index(pitch), i64(row))), i64(width)) for row in range(4)
    ]


@formula
def store_where(array: Array, first_row: int, mask: Mask, columns: tuple[Lanes, ...]) -> None:
    """Up to sixteen rows of an array with any number of columns. Rows outside the mask are not touched."""
    builder, width = Writing.builder, len(columns)
    start = builder.mul(_index(first_row), i64(width))
    if CHECKS_BOUNDS:
        rows = call(f"llvm.vector.reduce.smax.{Ints.suffix}", ir.IntType(32), where(mask, lane_index() + 1, 0).value)
        with builder.if_then(builder.icmp_signed(">", rows, i32(0))):
            _check(array, start, builder.mul(builder.sext(rows, ir.IntType(64)), i64(width)))
    padded = [*columns, *columns[:1] * (-width % 2 if width > 1 else 0)]
    joined = _join([_kind(array).of(column).value for column in padded])
    picks = [(i % width) * LANES + i // width for i in range(width * LANES)]
    values = shuffle(joined, joined, picks)
    wanted = shuffle(mask.value, mask.value, [pick % LANES for pick in picks])
    name = f"llvm.masked.store.v{len(picks)}{_kind(array).suffix[3:]}.p0"
    pointer = builder.bitcast(_address(array, start, 0), values.type.as_pointer())
    # AMD's masked stores take a hundred cycles.
    with builder.if_else(builder.icmp_signed("==", _index(lane_bits(mask)), i64(ALL_LANES))) as (whole, partial):
        with whole:
            builder.store(values, pointer, align=4)
        with partial:
            call(name, ir.VoidType(), values, pointer, i32(4), wanted)


@formula
def store_compressed(array: Array, start: int, values: Lanes, mask: Mask) -> None:
    """The lanes in the mask become neighbours. The rest of the sixteen places are scribbled on."""
    values = _kind(array).of(values)
    for half, at, bits in _halves(start, mask):
        _write(array, at, _permute(_eight_of(values.value, half), _table_row(_set_places, bits)))


@formula
def load_expanded(array: Array, start: int, mask: Mask) -> Any:
    """The reverse: neighbours go to the lanes in the mask, and the rest are zero. Up to sixteen places are read."""
    halves = [_permute(_read(array, at, 8), _table_row(_ranks, bits)) for _, at, bits in _halves(start, mask)]
    return where(mask, _kind(array)(_join(halves)), 0)


@formula
def pinned(values: Any) -> Any:
    """The same lanes, by way of a load that cannot be moved."""
    spilled = _stack_slot(values.vector)
    Writing.builder.store(values.value, spilled)
    return type(values)(_volatile_load(spilled, values.vector))


@formula
def prefetch(array: Array, index: int) -> None:
    """Start bringing an element into the cache. Any index is harmless."""
    pointer = Writing.builder.bitcast(_address(array, _index(index), 0), cgutils.voidptr_t)
    call("llvm.prefetch.p0", ir.VoidType(), pointer, i32(0), i32(3), i32(1))


@formula
def prefetch_lanes(array: Array, indices: Ints) -> None:
    """For every other lane."""
    for index in map(_row_starts(array, indices, 1), range(0, LANES, 2)):
        prefetch(array, Scalar(index, types.int64))  # type: ignore[arg-type]


@formula
def claim(counters: Array, index: int, amount: int) -> int:
    """Add to an int64 counter that threads share, and return what it was."""
    pointer = _address(counters, _index(index), 1)
    return cast(int, Scalar(Writing.builder.atomic_rmw("add", pointer, _index(amount), "seq_cst"), types.int64))


def _kind(array: Scalar) -> Any:
    return _KINDS[array.type.dtype.name]


def _index(number: int) -> Any:
    return scalar_as(number, types.int64)


def _row_starts(array: Scalar, rows: Ints, width: int) -> Callable[[int], Any]:
    """Gives each lane's index. They go through memory, which is quicker than taking them from their lanes."""
    builder = Writing.builder
    scale = 2 if width % 2 == 0 and array.type.dtype.bitwidth == 32 else 1  # an address can multiply by 8 for free
    spilled = _stack_slot(Ints.vector)
    builder.store((rows * (width // scale)).value, spilled)
    numbers = builder.bitcast(spilled, ir.IntType(32).as_pointer())
    return lambda i: builder.mul(
        builder.zext(_volatile_load(builder.gep(numbers, [i32(i)]), ir.IntType(32)), ir.IntType(64)), i64(scale)
    )


def _stack_slot(value_type: Any) -> Any:
    """Numba's own would be cleared before each use."""
    with Writing.builder.goto_entry_block():
        return Writing.builder.alloca(value_type)


def _volatile_load(pointer: Any, value_type: Any, align: int | None = None) -> Any:
    """LLVM neither moves such a load nor merges it into what is around it. llvmlite has no way to write one."""
    load = Writing.builder.load(pointer, align=align, typ=value_type)

    def describe(buffer: list[str]) -> None:
        ir.LoadInstr.descr(load, buffer)
        buffer[-1] = buffer[-1].replace("load", "load volatile", 1)

    load.descr = describe
    return load


def _three_rows(rows: Scalar, row: int, start: int) -> list[Any]:
    builder, pitch = Writing.builder, Writing.builder.extract_value(_fields(rows).shape, 1)
    return [builder.add(builder.mul(builder.add(_index(row), i64(k)), pitch), _index(start)) for k in range(3)]


def _fields(array: Scalar) -> Any:
    return Writing.context.make_array(array.type)(Writing.context, Writing.builder, array.value)


def _check(array: Scalar, start: Any, count: Any) -> None:
    builder = Writing.builder
    beyond = builder.icmp_signed(">", builder.add(start, count), _fields(array).nitems)
    with builder.if_then(builder.or_(beyond, builder.icmp_signed("<", start, i64(0))), likely=False):
        Writing.context.call_conv.return_user_exc(builder, IndexError, ("lanes are out of bounds",))


def _address(array: Scalar, start: Any, checked_count: int) -> Any:
    if CHECKS_BOUNDS and checked_count:
        _check(array, start, i64(checked_count))
    return Writing.builder.gep(_fields(array).data, [start])


def _read(array: Scalar, start: Any, count: int, volatile: bool = False) -> Any:
    vector = ir.VectorType(_kind(array).vector.element, count)
    pointer = Writing.builder.bitcast(_address(array, start, count), vector.as_pointer())
    return _volatile_load(pointer, vector, 4) if volatile else Writing.builder.load(pointer, align=4, typ=vector)


def _write(array: Scalar, start: Any, vector: Any) -> None:
    assert vector.type.element == _kind(array).vector.element
    pointer = Writing.builder.bitcast(_address(array, start, vector.type.count), vector.type.as_pointer())
    Writing.builder.store(vector, pointer, align=4)


def _join(pieces: list[Any]) -> Any:
    while len(pieces) > 1:
        both = list(range(2 * pieces[0].type.count))
        pieces = [shuffle(a, b, both) for a, b in zip(pieces[::2], pieces[1::2], strict=True)]
    return pieces[0]


def _four_of(vector: Any, group: int) -> Any:
    return shuffle(vector, vector, list(range(4 * group, 4 * group + 4)))


def _eight_of(vector: Any, half: int) -> Any:
    return shuffle(vector, vector, list(range(8 * half, 8 * half + 8)))


def _halves(start: int, mask: Mask) -> list[tuple[int, Any, Any]]:
    """Each half of the lanes, where its dense neighbours start, and its eight bits of the mask."""
    builder, bits = Writing.builder, _index(lane_bits(mask))
    low, high = builder.and_(bits, i64(255)), builder.lshr(bits, i64(8))
    return [(0, _index(start), low), (1, builder.add(_index(start), builder.ctpop(low)), high)]


def _set_places(bits: int) -> list[int]:
    return ([place for place in range(8) if bits >> place & 1] + [0] * 8)[:8]


def _ranks(bits: int) -> list[int]:
    """How many bits are set below each place."""
    return [(bits % (1 << place)).bit_count() for place in range(8)]


def _table_row(row_for: Callable[[int], list[int]], row: Any) -> Any:
    """From a table with a row for each pattern of eight bits."""
    builder, eight, name = Writing.builder, ir.VectorType(ir.IntType(8), 8), row_for.__name__
    constant = builder.module.globals.get(name) or cgutils.global_constant(
        builder.module, name, ir.Constant(ir.ArrayType(eight, 256), [eight(row_for(bits)) for bits in range(256)])
    )
    return builder.zext(builder.load(builder.gep(constant, [i64(0), row])), ir.VectorType(ir.IntType(32), 8))


def _permute(vector: Any, picks: Any) -> Any:
    """LLVM makes one instruction of this, where the CPU has one."""
    builder, result = Writing.builder, ir.Constant(vector.type, ir.Undefined)
    for i in map(i32, range(picks.type.count)):
        result = builder.insert_element(result, builder.extract_element(vector, builder.extract_element(picks, i)), i)
    return result


def _gathered(array: Scalar, start_of: Callable[[int], Any], width: int, groups: int) -> list[Any]:
    """Lane i is read into group i % groups. Each read stays beside its index, or the sixteen indices would spill."""
    return [
        _join([_read(array, start_of(i), width, volatile=True) for i in range(first, LANES, groups)])
        for first in range(groups)
    ]


def _gather_pairs(array: Scalar, start_of: Callable[[int], Any]) -> tuple[Any, Any]:
    even, odd = _gathered(array, start_of, 2, 2)
    first, second = ([i // 2 * 2 + column + i % 2 * LANES for i in range(LANES)] for column in (0, 1))
    return _kind(array)(shuffle(even, odd, first)), _kind(array)(shuffle(even, odd, second))


def _gather_fours(array: Scalar, start_of: Callable[[int], Any]) -> tuple[Any, Any, Any, Any]:
    a, b, c, d = map(_kind(array), _transpose(_gathered(array, start_of, 4, 4)))
    return a, b, c, d


def _transpose(rows: list[Any]) -> list[Any]:
    """Transpose each 4x4 matrix that four vectors hold. No lane leaves its 128 bits, which any CPU does fast."""

    def pick(a: Any, b: Any, pattern: tuple[int, ...]) -> Any:
        return shuffle(a, b, [group + i for group in range(0, LANES, 4) for i in pattern])

    low, high = (0, LANES, 1, LANES + 1), (2, LANES + 2, 3, LANES + 3)
    halves = [(pick(rows[0], rows[1], half), pick(rows[2], rows[3], half)) for half in (low, high)]
    return [pick(a, b, (i, i + 1, LANES + i, LANES + i + 1)) for a, b in halves for i in (0, 2)]
