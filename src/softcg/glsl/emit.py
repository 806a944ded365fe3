"""SSA into LLVM IR, and that into machine code.

A varying value is a vector of sixteen, and any other a scalar. What changes only from draw to draw, such as the product
of three matrices, goes into the preamble. The IR is lean already, so it goes to LLVM's code generator with no passes
before: that is most of why a link is quick.
"""

import hashlib
import itertools
from collections import ChainMap, defaultdict
from collections.abc import Iterator

import numpy as np

from softcg.glsl import abi
from softcg.glsl.lower import FLAT
from softcg.glsl.ssa import CONSTANT, PER_DRAW, TRUE, VARYING, Graph, Region, Value
from softcg.glsl.types import BOOL, FLOAT, UINT
from softcg.kernel.compiler import compile_ir
from softcg.kernel.lanes import CHECKS_BOUNDS, LANES

WORTH_A_BRANCH = 12  # the cost of a guard's operations, below which they are simply carried out
_COSTS = {"div": 5, "sqrt": 5, "lookup": 100, "store": 2}

_INTS, _FLOATS, _BITS = (f"<{LANES} x {each}>" for each in ("i32", "float", "i1"))
_SIGNATURE = "(i64* %result, i8* %error, i32* %constants, i32* %lanes)"  # Numba's, for two addresses and a result
_ROW = 4 * abi.GROUPS

_SIZE_WORD = np.dtype(abi.SAMPLER_HEAD).fields["size"][1] // 4  # type: ignore[index]

# Arrays that each lane indexes differently. These are calls, since a copy at each use would make links slow.
_GATHER = "\n".join(
    [
        f"define internal {_INTS} @gather(i32* %base, {_INTS} %indices) noinline nounwind {{",
        f"%v0 = freeze {_INTS} undef",
        *(
            f"""%i{k} = extractelement {_INTS} %indices, i32 {k}
            %p{k} = getelementptr i32, i32* %base, i32 %i{k}
            %x{k} = load i32, i32* %p{k}
            %v{k + 1} = insertelement {_INTS} %v{k}, i32 %x{k}, i32 {k}"""
            for k in range(LANES)
        ),
        f"ret {_INTS} %v{LANES} }}",
    ]
)
_SCATTER = f"""define internal void @scatter(i32* %base, {_INTS} %indices, {_INTS} %values, {_INTS} %mask) noinline {{
start:
    br label %loop
loop:
    %lane = phi i32 [0, %start], [%next, %loop]
    %index = extractelement {_INTS} %indices, i32 %lane
    %value = extractelement {_INTS} %values, i32 %lane
    %bits = extractelement {_INTS} %mask, i32 %lane
    %place = getelementptr i32, i32* %base, i32 %index
    %old = load i32, i32* %place
    %is_live = icmp slt i32 %bits, 0
    %new = select i1 %is_live, i32 %value, i32 %old
    store i32 %new, i32* %place
    %next = add i32 %lane, 1
    %is_last = icmp eq i32 %next, {LANES}
    br i1 %is_last, label %end, label %loop
end:
    ret void
}}"""


class Emitter:
    """One program's module."""

    def __init__(self, constant_count: int) -> None:
        self.constant_count = constant_count  # which grows by what the preamble leaves
        self.declarations: dict[str, str] = {}
        self._functions: list[str] = []
        self._preamble = _Function(self)
        self._kept: dict[Value, int] = {}

    def add_stage(self, name: str, graph: Graph) -> set[Value]:
        """Returns the values that it needs."""
        _spread_rates(graph)
        function = _Function(self, name)
        self._preamble.stage = name
        if graph.tables:
            words = ", ".join(f"i32 {each.detail.view(np.int32)}" for each in graph.tables)
            self.declarations[name] = f"@{name}_tables = internal constant [{len(graph.tables)} x i32] [{words}]"
        self._preamble.table_size = function.table_size = len(graph.tables)
        self._functions.append(function.write(graph))
        return function.live

    def keep(self, value: Value) -> int:
        """Where in the constants a value is that holds for a whole draw."""
        if value.op == "fetch" and value.detail[0] == "constants" and value.operands[0].equals(0):
            return int(value.detail[1])
        if value not in self._kept:
            self._kept[value], self.constant_count = self.constant_count, self.constant_count + 1
            self._preamble.store_constant(value, self._kept[value])
        return self._kept[value]

    def compile(self, stages: list[str]) -> dict[str, int]:
        """The address of each stage, and of the "preamble"."""
        text = "\n".join([*self.declarations.values(), self._preamble.finished(), *self._functions, "!0 = !{}"])
        name = f"shaders-{hashlib.sha256(text.encode()).hexdigest()[:32]}"
        symbols = {each: f"{name}-{each}" for each in ("preamble", *stages)}
        return dict(
            zip(symbols, compile_ir(name, text.replace("@PROGRAM", f"@{name}"), list(symbols.values())), strict=True)
        )


def _spread_rates(graph: Graph) -> None:
    """A loop's variable turns out to be varying only once the end of the loop is known."""
    users = defaultdict(list)
    for value in graph.values:
        for operand in value.operands:
            users[operand].append(value)
    waiting = [value for value in graph.values if value.rate == VARYING]
    while waiting:
        for user in users[waiting.pop()]:
            if user.rate != VARYING and user.op != "first_lane":
                user.rate = VARYING
                waiting.append(user)


def _ancestors(region: Region | None) -> Iterator[Region]:
    while region:
        yield region
        region = region.parent


def _type(kind: str, is_wide: bool) -> str:
    return (_FLOATS if is_wide else "float") if kind == FLOAT else _INTS if is_wide else "i32"


def _literal(value: Value, is_wide: bool) -> str:
    with np.errstate(invalid="ignore"):
        text = (
            f"0x{np.float64(value.detail).view(np.uint64):016X}"
            if value.kind == FLOAT
            else str(value.detail.view(np.int32))
        )
    return f"<{', '.join([f'{_type(value.kind, False)} {text}'] * LANES)}>" if is_wide else text


def _all(number: int) -> str:
    return _each_lane([number] * LANES)


def _each_lane(numbers: list[int]) -> str:
    return f"<{', '.join(f'i32 {number}' for number in numbers)}>"


class _Function:
    def __init__(self, module: Emitter, stage: str = "") -> None:
        self.stage, self.table_size, self._is_preamble = stage, 0, not stage
        self.live: set[Value] = set()
        self._module, self._serial = module, itertools.count()
        self._lines: list[str] = []
        self._block = "start"
        self._names: ChainMap[tuple[Value, bool], str] = ChainMap()  # by whether it is as a vector
        self._costs: dict[Region, int] = defaultdict(int)
        self._escaping: dict[Region, dict[Value, None]] = defaultdict(dict)

    def write(self, graph: Graph) -> str:
        self._find_live(graph)
        self._lines += ["%rounds = alloca i32", "store i32 0, i32* %rounds"]
        self._write_items(graph.root)
        return self.finished()

    def finished(self) -> str:
        name = "preamble" if self._is_preamble else self.stage
        lines = [f"define i32 @PROGRAM-{name}{_SIGNATURE} nounwind {{", "start:", *self._lines]
        return "\n".join([*lines, "store i64 0, i64* %result", "ret i32 0", "}"])

    def store_constant(self, value: Value, address: int) -> None:
        type = _type(value.kind, False)
        self._lines.append(
            f"store {type} {self._get(value, False)}, {type}* {self._pointer('%constants', address, type)}"
        )

    def _find_live(self, graph: Graph) -> None:
        """What the stores need; what that costs in each region; and which values are used outside their guard."""
        waiting = [(value, value.region) for value in graph.values if value.op in ("store", "clear")]
        # A loop that nothing needs is still run: if it never ends, that must be an error.
        waiting += [(loop.condition, loop) for loop in graph.loops]
        while waiting:
            value, user = waiting.pop()
            if value.region and value.region is not user:
                outer = set(_ancestors(user))
                for region in itertools.takewhile(lambda each: each not in outer, _ancestors(value.region)):  # noqa: B023
                    self._escaping[region][value] = None
            if value in self.live:
                continue
            self.live.add(value)
            if value.region:
                # A phi's first operand comes from before its loop, so for it either region would do.
                waiting += [(operand, value.region) for operand in value.operands]
            for region in _ancestors(value.region):
                if region not in self._costs and region.line is None:
                    waiting.append((self._test_of(region), region.parent))
                elif region not in self._costs:
                    waiting.append((region.condition, region))
                self._costs[region] += _COSTS.get(value.op, 1) + WORTH_A_BRANCH * (value.op == "phi")

    def _test_of(self, guard: Region) -> Value:
        return guard.mask if guard.condition.rate == VARYING else guard.condition

    # Control flow

    def _write_items(self, region: Region) -> None:
        for item in region.items:
            if isinstance(item, Value):
                if item in self.live and item.op != "phi":
                    self._names[item, item.rate == VARYING] = self._instruction(item)
            elif item.line is not None and item in self._costs:
                self._write_loop(item)
            elif self._costs.get(item, 0) >= WORTH_A_BRANCH:
                self._write_guard(item)
            else:
                self._write_items(item)

    def _label(self) -> str:
        return f"b{next(self._serial)}"

    def _enter(self, label: str) -> None:
        self._lines.append(f"{label}:")
        self._block = label

    def _write_guard(self, guard: Region) -> None:
        before, inside, after = self._block, self._label(), self._label()
        self._lines.append(f"br i1 {self._any(self._test_of(guard))}, label %{inside}, label %{after}")
        self._enter(inside)
        self._names = self._names.new_child()
        self._write_items(guard)
        inner, last, self._names = self._names, self._block, self._names.parents
        self._lines.append(f"br label %{after}")
        self._enter(after)
        for value in self._escaping[guard]:
            key = value, value.rate == VARYING
            # Zero, where anything would do: a stale number might be taken for an address.
            phi = f"phi {_type(value.kind, key[1])} [{inner[key]}, %{last}], [zeroinitializer, %{before}]"
            self._names[key] = self._let(phi)

    def _write_loop(self, loop: Region) -> None:
        carried = [each for each in loop.items if isinstance(each, Value) and each in self.live and _is_carried(each)]
        firsts = [
            self._get(each.operands[0], each.rate == VARYING) if each.op == "phi" else "zeroinitializer"
            for each in carried
        ]
        before, head, again, endless, after = self._block, *(self._label() for _ in range(4))
        self._lines.append(f"br label %{head}")
        self._enter(head)
        names, place = [f"%v{next(self._serial)}" for _ in carried], len(self._lines)
        self._names.update({(each, each.rate == VARYING): name for each, name in zip(carried, names, strict=True)})
        self._write_items(loop)
        lasts = [self._get(each.operands[1] if each.op == "phi" else each, each.rate == VARYING) for each in carried]
        self._lines.append(f"br i1 {self._any(loop.condition)}, label %{again}, label %{after}")
        self._lines[place:place] = [
            f"{name} = phi {_type(each.kind, each.rate == VARYING)} [{first}, %{before}], [{last}, %{again}]"
            for each, name, first, last in zip(carried, names, firsts, lasts, strict=True)
        ]
        self._enter(again)
        rounds = self._let(f"add i32 {self._let('load i32, i32* %rounds')}, 1")
        self._lines.append(f"store i32 {rounds}, i32* %rounds")
        self._lines.append(
            f"br i1 {self._let(f'icmp ule i32 {rounds}, {abi.MOST_ITERATIONS}')}, label %{head}, label %{endless}"
        )
        self._lines += [f"{endless}:", f"store i64 {max((loop.line or 0) % 2**31, 1)}, i64* %result", "ret i32 0"]
        self._enter(after)

    def _any(self, mask: Value) -> str:
        is_wide = mask.rate == VARYING
        bits = self._truth(mask, is_wide)
        return self._let(f"icmp ne i{LANES} {self._let(f'bitcast {_BITS} {bits} to i{LANES}')}, 0") if is_wide else bits

    def _truth(self, mask: Value, is_wide: bool) -> str:
        """By the sign bit, which is what a blend looks at. Vectors of single bits would be packed and unpacked."""
        return self._let(f"icmp slt {_type(BOOL, is_wide)} {self._get(mask, is_wide)}, zeroinitializer")

    # Values

    def _let(self, instruction: str) -> str:
        name = f"%v{next(self._serial)}"
        self._lines.append(f"{name} = {instruction}")
        return name

    def _get(self, value: Value, is_wide: bool) -> str:
        if value.rate == CONSTANT:
            return _literal(value, is_wide)
        if (value, is_wide) not in self._names:
            type = _type(value.kind, False)
            if is_wide and value.rate != VARYING:
                name = self._splat(self._get(value, False), value.kind)
            elif value.rate == PER_DRAW and not self._is_preamble:
                name = self._load("%constants", self._module.keep(value), type, ", !invariant.load !0")
            else:
                self._write_operands_of(value)
                name = self._instruction(value)
            self._names[value, is_wide] = name
        return self._names[value, is_wide]

    def _write_operands_of(self, value: Value) -> None:
        """With no recursion, since the preamble may have long chains."""
        needed, waiting = {}, list(value.operands)
        while waiting:
            if (each := waiting.pop()).rate != CONSTANT and each not in needed and (each, False) not in self._names:
                needed[each] = each.serial
                waiting += each.operands
        for each in sorted(needed, key=needed.__getitem__):
            self._names[each, False] = self._instruction(each)

    def _splat(self, scalar: str, kind: str) -> str:
        type = _type(kind, True)
        first = self._let(f"insertelement {type} undef, {_type(kind, False)} {scalar}, i32 0")
        return self._let(f"shufflevector {type} {first}, {type} undef, {_INTS} zeroinitializer")

    def _pointer(self, base: str, words: int | str, type: str) -> str:
        pointer = self._let(f"getelementptr i32, i32* {base}, i32 {words}")
        return pointer if type == "i32" else self._let(f"bitcast i32* {pointer} to {type}*")

    def _load(self, base: str, words: int | str, type: str, note: str = "") -> str:
        return self._let(f"load {type}, {type}* {self._pointer(base, words, type)}, align 4{note}")

    def _store(self, words: int | str, type: str, name: str) -> None:
        self._lines.append(f"store {type} {name}, {type}* {self._pointer('%lanes', words, type)}, align 4")

    def _call(self, name: str, type: str, *arguments: str) -> str:
        """One of LLVM's own functions, on values of one type."""
        name = f"@llvm.{name}.{f'v{LANES}' * type.startswith('<')}{'f32' if 'float' in type else 'i32'}"
        self._module.declarations[name] = f"declare {type} {name}({', '.join([type] * len(arguments))})"
        return self._let(f"call {type} {name}({', '.join(f'{type} {each}' for each in arguments)})")

    def _instruction(self, value: Value) -> str:
        if special := getattr(self, f"_{value.op}_op", None):
            return str(special(value, *value.operands))
        op, is_wide, kind = value.op, value.rate == VARYING, value.operands[0].kind
        type, result, bits = _type(kind, is_wide), _type(value.kind, is_wide), _BITS if is_wide else "i1"
        operands = [self._get(each, is_wide) for each in value.operands]
        both, sign = f"{type} {', '.join(operands)}", "u" if UINT in (kind, value.kind) else "s"
        if op in ("lt", "le", "eq"):
            relation = f"fcmp o{op}" if kind == FLOAT else f"icmp {sign * (op != 'eq')}{op}"
            return self._let(f"sext {bits} {self._let(f'{relation} {both}')} to {result}")
        if op in ("min", "max") and kind == FLOAT:
            picks_first = self._let(f"fcmp {'olt' if op == 'min' else 'ogt'} {both}")
            return self._let(f"select {bits} {picks_first}, {type} {operands[0]}, {type} {operands[1]}")
        if op in ("min", "max", "fma", "fabs", "sqrt", "floor", "ceil", "trunc", "rint"):
            return self._call(sign * (kind != FLOAT) + op, type, *operands)
        if op == "bitcast":
            return self._let(f"bitcast {both} to {result}")
        if op == "convert":  # frozen, or a float out of range would poison an index
            converted = self._let(f"{f'fpto{sign}i' if kind == FLOAT else f'{sign}itofp'} {both} to {result}")
            return self._let(f"freeze {result} {converted}")
        if op == "div" and kind != FLOAT:
            if value.operands[1].rate == CONSTANT and not value.operands[1].equals(-1):
                return self._let(f"{sign}div {both}")
            # No CPU divides vectors of integers. This is exact, and cannot trap.
            doubles = type.replace("i32", "double")
            a, b = (self._let(f"{sign}itofp {type} {each} to {doubles}") for each in operands)
            quotient = self._let(f"fpto{sign}i {doubles} {self._let(f'fdiv {doubles} {a}, {b}')} to {type}")
            return self._let(f"freeze {type} {quotient}")
        if op == "shr":
            return self._let(f"{'lshr' if kind == UINT else 'ashr'} {both}")
        return self._let(f"{'f' * (kind == FLOAT)}{op} {both}")

    def _blend(self, mask: Value, kind: str, is_wide: bool, a: str, b: str) -> str:
        type = _type(kind, is_wide)
        return self._let(f"select {_BITS if is_wide else 'i1'} {self._truth(mask, is_wide)}, {type} {a}, {type} {b}")

    def _select_op(self, value: Value, condition: Value, a: Value, b: Value) -> str:
        is_wide = value.rate == VARYING
        return self._blend(condition, value.kind, is_wide, self._get(a, is_wide), self._get(b, is_wide))

    def _latch_op(self, value: Value, running: Value, new: Value) -> str:
        """Where all lanes leave together, the last round's value is everyone's."""
        name = self._get(new, value.rate == VARYING)
        return self._blend(running, value.kind, True, name, self._names[value, True]) if _is_carried(value) else name

    def _neighbour_op(self, value: Value, x: Value) -> str:
        if x.rate != VARYING:
            return self._get(x, False)
        step, side = value.detail
        picks = _each_lane([lane & ~step | step * side for lane in range(LANES)])
        return self._let(f"shufflevector {_FLOATS} {self._get(x, True)}, {_FLOATS} undef, {_INTS} {picks}")

    def _first_lane_op(self, value: Value, x: Value) -> str:
        if x.rate != VARYING:
            return self._get(x, False)
        return self._let(f"extractelement {_INTS} {self._get(x, True)}, i32 0")

    # Memory

    def _input_op(self, value: Value) -> str:
        return self._load("%lanes", value.detail * LANES, _type(value.kind, True), ", !invariant.load !0")

    def _interpolate_op(self, value: Value) -> str:
        place, way = value.detail
        start = abi.PLANES * LANES + place
        if way == FLAT:
            return self._load("%lanes", start + 3 * _ROW, _type(value.kind, False))
        total, *steps = (self._splat(self._load("%lanes", start + row * _ROW, "float"), FLOAT) for row in range(3))
        for slot, step in enumerate(steps, abi.BARYCENTRICS + 2 * way):
            total = self._call(
                "fma", _FLOATS, step, self._load("%lanes", slot * LANES, _FLOATS, ", !invariant.load !0"), total
            )
        return total

    def _fetch_op(self, value: Value, offset: Value) -> str:
        space, address = value.detail
        tables = f"bitcast ([{self.table_size} x i32]* @{self.stage}_tables to i32*)"
        base = self._pointer("%constants" if space == "constants" else tables, address, "i32")
        if offset.rate != VARYING:
            return self._load(base, self._get(offset, False), _type(value.kind, False))
        return self._gather(base, self._get(offset, True), value.kind)

    def _gather(self, base: str, indices: str, kind: str) -> str:
        self._module.declarations["gather"] = _GATHER
        found = self._let(f"call {_INTS} @gather(i32* {base}, {_INTS} {indices})")
        return self._let(f"bitcast {_INTS} {found} to {_type(kind, True)}")

    def _words_at(self, offset: Value) -> str:
        """From an offset in slots: where all the lanes start, or where each one is."""
        if offset.rate != VARYING:
            return self._let(f"mul i32 {self._get(offset, False)}, {LANES}")
        starts = self._let(f"mul {_INTS} {self._get(offset, True)}, {_all(LANES)}")
        return self._let(f"add {_INTS} {starts}, {_each_lane(list(range(LANES)))}")

    def _load_op(self, value: Value, offset: Value) -> str:
        base = self._pointer("%lanes", value.detail * LANES, "i32")
        if offset.rate == VARYING:
            return self._gather(base, self._words_at(offset), value.kind)
        return self._load(base, self._words_at(offset), _type(value.kind, True))

    def _store_op(self, value: Value, offset: Value, stored: Value, mask: Value) -> str:
        type, name = _type(stored.kind, True), self._get(stored, True)
        if offset.rate == VARYING:
            self._module.declarations["scatter"] = _SCATTER
            base = self._pointer("%lanes", value.detail * LANES, "i32")
            bits = self._let(f"bitcast {type} {name} to {_INTS}")
            vectors = ", ".join(f"{_INTS} {each}" for each in (self._words_at(offset), bits, self._get(mask, True)))
            self._lines.append(f"call void @scatter(i32* {base}, {vectors})")
            return ""
        words = self._let(f"add i32 {self._words_at(offset)}, {value.detail * LANES}")
        if mask is not TRUE:
            name = self._blend(mask, stored.kind, True, name, self._load("%lanes", words, type))
        self._store(words, type, name)
        return ""

    def _clear_op(self, value: Value) -> str:
        self._module.declarations["clear"] = "declare void @llvm.memset.p0i8.i32(i8*, i8, i32, i1)"
        start = self._pointer("%lanes", value.detail.start * LANES, "i8")
        self._lines.append(
            f"call void @llvm.memset.p0i8.i32(i8* {start}, i8 0, i32 {4 * LANES * len(value.detail)}, i1 false)"
        )
        return ""

    # Textures

    def _sampler(self, index: Value) -> str:
        return self._load("%constants", self._let(f"shl i32 {self._get(index, False)}, 1"), "i32*")

    def _size_op(self, value: Value, index: Value) -> str:
        return self._load(self._sampler(index), _SIZE_WORD + value.detail, "i32")

    def _lookup_op(self, value: Value, mask: Value, index: Value, *arguments: Value) -> str:
        mode, slots = value.detail
        self._store(abi.lookup_slot("mode") * LANES, "i32", str(mode))
        for slot, each in zip((abi.lookup_slot("live"), *slots), (mask, *arguments), strict=True):
            self._store(slot * LANES, _type(each.kind, True), self._get(each, True))
        sampler = self._sampler(index)
        kernel = self._load(sampler, 0, "i32 (i64*, i8*, i32*, i32*)*")
        status = self._let(f"call i32 {kernel}(i64* %result, i8* %error, i32* {sampler}, i32* %lanes)")
        if CHECKS_BOUNDS:  # only then can a kernel raise
            failed, onward = self._label(), self._label()
            self._lines.append(f"br i1 {self._let(f'icmp sgt i32 {status}, 0')}, label %{failed}, label %{onward}")
            self._lines += [f"{failed}:", f"ret i32 {status}"]
            self._enter(onward)
        return ""

    def _texel_op(self, value: Value, lookup: Value) -> str:
        return self._load("%lanes", value.detail * LANES, _type(value.kind, True))


def _is_carried(value: Value) -> bool:
    return value.op == "phi" or (value.op == "latch" and value.operands[0].rate == VARYING)
