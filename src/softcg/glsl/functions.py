"""The built-in functions, but for texture lookups (sections 8.1 to 8.6, 8.8 and 8.9).

In a signature, F, I, U and B are a float, int, uint or bool of any one size from 1 to 4, and vec, ivec, uvec and bvec
are those of 2 to 4. G stands for F, I and U in turn, g for its scalar, and gvec for its vectors.
"""

import itertools
import math
import operator
import re
from collections.abc import Callable, Iterator
from functools import cache, partial, reduce
from typing import NamedTuple

from softcg.glsl import elementary, tree, types
from softcg.glsl.elementary import floor, sqrt
from softcg.glsl.operators import dot, each
from softcg.glsl.source import ALWAYS, FRAGMENT, GEOMETRY, NEVER, SINCE_120, SINCE_130, Since
from softcg.glsl.ssa import (
    Value,
    Values,
    apply,
    clamp,
    constant,
    convert,
    equal,
    fma,
    maximum,
    minimum,
    reinterpret,
    select,
)
from softcg.glsl.tree import Formula
from softcg.glsl.types import FLOAT, INT, UINT, Type, basic


class Overload(NamedTuple):
    function: tree.Function
    since: Since
    stage: str = ""  # if only one has it


def built_in(name: str, result: Type, parameters: list[tree.Variable], formula: Formula | None) -> tree.Function:
    return tree.Function(name, tree.Variable("", result), parameters, is_built_in=True, formula=formula)


def _unary(op: str) -> Callable[[Value], Value]:
    return lambda x: apply(op, FLOAT, x)


def _sign(x: Value) -> Value:
    return select(x > 0, x.like(1), select(x < 0, x.like(-1), 0))


def _extreme(pick: Callable[[Value, Value], Value], a: Value, b: Value) -> Value:
    """Shaders count on max(0.0, x) to get rid of NaN, as max(x, 0.0) does."""
    return pick(b, a) if a.rate < b.rate else pick(a, b)


def _mix(a: Value, b: Value, t: Value) -> Value:
    """Exact at both ends."""
    return fma(b, t, a * (1.0 - t))


def _smoothstep(low: Value, high: Value, x: Value) -> Value:
    t = clamp((x - low) / (high - low), 0.0, 1.0)
    return t * t * fma(t, -2.0, 3.0)


def _modf(x: Values) -> Values:
    whole = each(_unary("trunc"))(x)
    return _minus(x, whole) + whole


_minus, _times = each(operator.sub), each(operator.mul)


def _packing(low: float, top: float) -> tuple[Formula, Formula]:
    """For two fractions of sixteen bits."""

    def pack(x: Value) -> Value:
        return convert(convert(elementary.round_even(clamp(x, low, 1.0) * top), INT), UINT) & 0xFFFF

    def unpack(bits: Value) -> Value:
        return maximum(convert(reinterpret(bits << 16, INT if low else UINT) >> 16, FLOAT) / top, low)

    return _in_pairs(pack, unpack)


def _to_half(x: Value) -> Value:
    """Adding a power of two leaves just the half's bits at the bottom of the sum, rounded to the nearest."""
    size = minimum(abs(x), 65536.0)
    exponent = maximum(reinterpret(size, UINT) & 0x7F800000, 0x38800000)
    rounder = exponent + (13 << 23)
    bits = reinterpret(size + reinterpret(rounder, FLOAT), UINT) - rounder + ((exponent - 0x38800000) >> 13)
    return select(equal(x, x), bits, 0x7E00) | ((reinterpret(x, UINT) >> 16) & 0x8000)


def _from_half(bits: Value) -> Value:
    size = reinterpret(reinterpret((bits & 0x7FFF) << 13, FLOAT) * 2.0**112, UINT)
    return reinterpret(select((bits & 0x7FFF) >= 0x7C00, size | 0x7F800000, size) | ((bits & 0x8000) << 16), FLOAT)


def _in_pairs(pack: Callable[[Value], Value], unpack: Callable[[Value], Value]) -> tuple[Formula, Formula]:
    return lambda v: [pack(v[0]) | (pack(v[1]) << 16)], lambda word: [unpack(word[0]), unpack(word[0] >> 16)]


def _length(v: Values) -> Values:
    return [sqrt(dot(v, v)) if len(v) > 1 else abs(v[0])]


def _normalize(v: Values) -> Values:
    return _times(v, [1.0 / _length(v)[0]]) if len(v) > 1 else [_sign(v[0])]


def _cross(a: Values, b: Values) -> Values:
    return [a[i] * b[j] - a[j] * b[i] for i, j in ((1, 2), (2, 0), (0, 1))]


def _faceforward(normal: Values, incident: Values, reference: Values) -> Values:
    return [select(dot(reference, incident) < 0.0, n, -n) for n in normal]


def _reflect(incident: Values, normal: Values) -> Values:
    return each(fma)(normal, [dot(normal, incident) * -2.0], incident)


def _refract(incident: Values, normal: Values, ratio: Values) -> Values:
    cosine, eta = dot(normal, incident), ratio[0]
    k = 1.0 - eta * eta * (1.0 - cosine * cosine)
    return [select(k < 0.0, 0.0, eta * i - (eta * cosine + sqrt(k)) * n) for i, n in zip(incident, normal, strict=True)]


def _minor(m: Values, rows: tuple[int, ...], columns: tuple[int, ...]) -> Value:
    """By Laplace's expansion. The smaller minors that recur are made only once, as all operations are."""
    size, total = math.isqrt(len(m)), constant(FLOAT, not rows)
    for place, row in enumerate(rows):
        term = m[columns[0] * size + row] * _minor(m, rows[:place] + rows[place + 1 :], columns[1:])
        total = total - term if place % 2 else total + term
    return total


def _determinant(m: Values) -> Values:
    return [_minor(m, *[tuple(range(math.isqrt(len(m))))] * 2)]


def _inverse(m: Values) -> Values:
    size, (determinant,) = math.isqrt(len(m)), _determinant(m)
    others = [tuple(k for k in range(size) if k != skipped) for skipped in range(size)]
    cells = itertools.product(range(size), repeat=2)
    return [_minor(m, others[i], others[j]) * (-1) ** (i + j) / determinant for i, j in cells]


def _derivative(step: int) -> Callable[[Value], Value]:
    """Lanes are a block of 4x4 pixels. Each takes the difference within its own pair."""
    return lambda x: apply("neighbour", FLOAT, x, detail=(step, 1)) - apply("neighbour", FLOAT, x, detail=(step, 0))


_dfdx, _dfdy = _derivative(1), _derivative(4)


def _not_equal(a: Value, b: Value) -> Value:
    return ~equal(a, b)


def _recast(kind: str) -> Formula:
    return each(lambda x: reinterpret(x, kind))


_BIT_ENCODING = Since(330, 300, "GL_ARB_shader_bit_encoding")
_INT_LIMITS = Since(110, 300)  # min, max and clamp of ints came with 1.30, but drivers give them to every version
_ORDERINGS = {"lessThan": "lt", "lessThanEqual": "le", "greaterThan": "gt", "greaterThanEqual": "ge"}

# Signatures, with semicolons between them; the formula; and when they came.
_TABLE: dict[str, list[tuple[str, Formula | None, Since]]] = {}


def _add(name: str, signatures: str, formula: Formula | None, since: Since = ALWAYS) -> None:
    _TABLE.setdefault(name, []).append((signatures, formula, since))


for _name in ("sin", "cos", "asin", "acos", "exp", "log", "exp2", "log2", "sqrt", "floor"):
    _add(_name, "F(F)", each(getattr(elementary, _name)))
for _name in ("sinh", "cosh", "tanh", "asinh", "acosh", "atanh"):
    _add(_name, "F(F)", each(getattr(elementary, _name)), SINCE_130)
_add("radians", "F(F)", each(lambda x: x * (math.pi / 180)))
_add("degrees", "F(F)", each(lambda x: x * (180 / math.pi)))
_add("tan", "F(F)", each(lambda x: elementary.sin(x) / elementary.cos(x)))
_add("atan", "F(F)", each(lambda x: elementary.atan2(x, x.like(1))))
_add("atan", "F(F, F)", each(elementary.atan2))
_add("pow", "F(F, F)", each(elementary.power))
_add("inversesqrt", "F(F)", each(lambda x: 1.0 / sqrt(x)))

for _name, _function in {"abs": Value.__abs__, "sign": _sign}.items():
    _add(_name, "F(F)", each(_function))
    _add(_name, "I(I)", each(_function), SINCE_130)
_add("ceil", "F(F)", each(_unary("ceil")))
for _name, _op in {"trunc": "trunc", "round": "rint", "roundEven": "rint"}.items():
    _add(_name, "F(F)", each(_unary(_op)), SINCE_130)
_add("fract", "F(F)", each(lambda x: minimum(x - floor(x), 0.99999994)))
_add("mod", "F(F, F); F(F, float)", each(lambda x, y: x - y * floor(x / y)))
_add("modf", "F(F, out F)", _modf, SINCE_130)
_add("min", "G(G, G); G(G, g)", each(partial(_extreme, minimum)))
_add("max", "G(G, G); G(G, g)", each(partial(_extreme, maximum)))
_add("clamp", "G(G, G, G); G(G, g, g)", each(clamp))
_add("mix", "F(F, F, F); F(F, F, float)", each(_mix))
_add("mix", "F(F, F, B)", each(lambda a, b, which: select(which, b, a)), SINCE_130)
_add("step", "F(F, F); F(float, F)", each(lambda edge, x: select(x < edge, 0.0, 1.0)))
_add("smoothstep", "F(F, F, F); F(float, float, F)", each(_smoothstep))
_add("isnan", "B(F)", each(lambda x: _not_equal(x, x)), SINCE_130)
_add("isinf", "B(F)", each(lambda x: equal(abs(x), math.inf)), SINCE_130)
_add("floatBitsToInt", "I(F)", _recast(INT), _BIT_ENCODING)
_add("floatBitsToUint", "U(F)", _recast(UINT), _BIT_ENCODING)
_add("intBitsToFloat", "F(I)", _recast(FLOAT), _BIT_ENCODING)
_add("uintBitsToFloat", "F(U)", _recast(FLOAT), _BIT_ENCODING)
_PACKINGS = {"Unorm": _packing(0, 65535), "Snorm": _packing(-1, 32767), "Half": _in_pairs(_to_half, _from_half)}
for _name, (_pack, _unpack) in _PACKINGS.items():
    _add(f"pack{_name}2x16", "uint(vec2)", _pack, Since(400, 300))
    _add(f"unpack{_name}2x16", "vec2(uint)", _unpack, Since(400, 300))
_add("fma", "F(F, F, F)", each(fma), Since(400))

_add("length", "float(F)", _length)
_add("distance", "float(F, F)", lambda a, b: _length(_minus(a, b)))
_add("dot", "float(F, F)", lambda a, b: [dot(a, b)])
_add("cross", "vec3(vec3, vec3)", _cross)
_add("normalize", "F(F)", _normalize)
_add("faceforward", "F(F, F, F)", _faceforward)
_add("reflect", "F(F, F)", _reflect)
_add("refract", "F(F, F, float)", _refract)

for _columns, _rows in itertools.product((2, 3, 4), repeat=2):
    _m = f"mat{_columns}x{_rows}"
    _add("matrixCompMult", f"{_m}({_m}, {_m})", _times, ALWAYS if _rows == _columns else SINCE_120)
    _add("outerProduct", f"{_m}(vec{_rows}, vec{_columns})", lambda c, r: [x * y for y in r for x in c], SINCE_120)
    _add(
        "transpose",
        f"mat{_rows}x{_columns}({_m})",
        lambda m, rows=_rows: [x for row in range(rows) for x in m[row::rows]],
        SINCE_120,
    )
_add("determinant", "float(mat2); float(mat3); float(mat4)", _determinant, Since(150, 300))
_add("inverse", "mat2(mat2); mat3(mat3); mat4(mat4)", _inverse, Since(140, 300))

for _name, _op in _ORDERINGS.items():
    _add(_name, "bvec(gvec, gvec)", each(getattr(operator, _op)))
_add("equal", "bvec(gvec, gvec); bvec(bvec, bvec)", each(equal))
_add("notEqual", "bvec(gvec, gvec); bvec(bvec, bvec)", each(_not_equal))
_add("any", "bool(bvec)", lambda v: [reduce(operator.or_, v)])
_add("all", "bool(bvec)", lambda v: [reduce(operator.and_, v)])
_add("not", "bvec(bvec)", each(operator.invert))

_add("dFdx", "F(F)", each(_dfdx), Since(110, 300))
_add("dFdy", "F(F)", each(_dfdy), Since(110, 300))
_add("fwidth", "F(F)", each(lambda x: abs(_dfdx(x)) + abs(_dfdy(x))), Since(110, 300))
for _size in (1, 2, 3, 4):  # zero, as GLSL 4.40 defines them and as drivers always have
    _add(f"noise{_size}", f"{basic(FLOAT, _size)}(F)", lambda _, size=_size: [constant(FLOAT, 0)] * size, Since())
# `lower` knows these two.
_add("EmitVertex", "void()", None, Since(150, NEVER))
_add("EndPrimitive", "void()", None, Since(150, NEVER))

_STAGES = {"dFdx": FRAGMENT, "dFdy": FRAGMENT, "fwidth": FRAGMENT, "EmitVertex": GEOMETRY, "EndPrimitive": GEOMETRY}
NAMES = _TABLE.keys()


@cache
def overloads(name: str) -> list[Overload]:
    found: dict[tree.Signature, Overload] = {}
    for signatures, formula, since in _TABLE[name]:
        for signature in signatures.split(";"):
            for kind, result, parameters in _instances(re.findall(r"(?:out )?\w+", signature)):
                function = built_in(name, result, parameters, formula)
                first = SINCE_130 if kind == UINT else _INT_LIMITS if kind == INT and "G" in signature else since
                found[function.signature] = Overload(function, first, _STAGES.get(name, ""))
    return list(found.values())


def _instances(words: list[str]) -> Iterator[tuple[str, Type, list[tree.Variable]]]:
    is_of_vectors, is_generic = any(word.endswith("vec") for word in words), bool({"G", "gvec"} & set(words))
    for kind, size in itertools.product((FLOAT, INT, UINT)[: 3 if is_generic else 1], range(1 + is_of_vectors, 5)):
        meanings = {"G": basic(kind, size), "gvec": basic(kind, size), "g": basic(kind)}
        for scalar in types.SCALARS:
            meanings[scalar[0].upper()] = meanings[basic(scalar, 2).name[:-1]] = basic(scalar, size)
        result, *parameters = (
            tree.Variable("", meanings.get(name) or types.BUILT_IN[name][0], tree.Qualifiers(storage or "in"))
            for storage, _, name in (word.rpartition(" ") for word in words)
        )
        yield kind, result.type, parameters
