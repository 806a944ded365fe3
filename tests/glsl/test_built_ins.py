"""Built-in functions against float64, and constant expressions against the same ones at run time."""

import numpy as np
import pytest
from shader_runs import SIDE, VERTEX, draw, fragment_shader, use_program

from softcg.gl import GL, Context

BIG = 128


def evaluate(expression, arguments, side=BIG):
    """The bits of a uvec4 expression of a, b and c, for each of side * side rows of three vec4."""
    head = "uniform sampler2D given; vec4 at(int x, int y, int k) { return texelFetch(given, ivec2(3 * x + k, y), 0); }"
    body = f"vec4 a = at(x, y, 0), b = at(x, y, 1), c = at(x, y, 2); result = {expression};"
    with Context((SIDE, SIDE)):
        use_program(GL, VERTEX, fragment_shader(body, head))
        GL.glBindTexture(GL.GL_TEXTURE_2D, GL.glGenTextures(1))
        GL.glTexParameteri(GL.GL_TEXTURE_2D, GL.GL_TEXTURE_MIN_FILTER, GL.GL_NEAREST)
        texels = np.ascontiguousarray(arguments, np.float32)
        GL.glTexImage2D(GL.GL_TEXTURE_2D, 0, GL.GL_RGBA32F, 3 * side, side, 0, GL.GL_RGBA, GL.GL_FLOAT, texels)
        return draw(GL, side=side).reshape(-1, 4)


def dot(a, b):
    return (a * b).sum(axis=1, keepdims=True)


def unit(a):
    return a / np.sqrt(dot(a, a))


def smoothstep(low, high, x):
    t = np.clip((x - low) / (high - low), 0, 1)
    return t * t * (3 - 2 * t)


def refract(a, b, _):
    return 0.6 * unit(a) - (0.6 * (cosine := dot(unit(a), unit(b))) + np.sqrt(1 - 0.36 * (1 - cosine**2))) * unit(b)


def matrix(a, b, c):
    return np.stack([a, b, c, a[:, ::-1]], axis=2) + 5 * np.eye(4)


MATRIX = "(mat4(a, b, c, a.wzyx) + mat4(5.0))"
RELATIVE, ABSOLUTE = 0, 1  # an error is divided by the true value, or by this if that is less
# The expression, its true value, the arguments' range (by ratios, if it is positive), and the greatest error.
CASES = [
    ("sin(a)", np.sin, (-1e4, 1e4), ABSOLUTE, 4e-7),
    ("sin(a)", np.sin, (1e4, 1e6), ABSOLUTE, 4e-3),
    ("sin(a)", np.sin, (1e-30, 1), RELATIVE, 4e-7),
    ("cos(a)", np.cos, (-1e4, 1e4), ABSOLUTE, 4e-7),
    ("cos(a)", np.cos, (1e4, 1e6), ABSOLUTE, 4e-3),
    ("tan(a)", np.tan, (-1.57, 1.57), RELATIVE, 4e-7),
    ("asin(a)", np.arcsin, (-1, 1), RELATIVE, 4e-7),
    ("acos(a)", np.arccos, (-1, 1), RELATIVE, 4e-7),
    ("atan(a)", np.arctan, (1e-20, 1e20), RELATIVE, 4e-7),
    ("atan(a, b)", np.arctan2, (-9, 9), RELATIVE, 4e-7),
    ("sinh(a)", np.sinh, (-88, 88), RELATIVE, 4e-6),
    ("sinh(a)", np.sinh, (1e-9, 2), RELATIVE, 4e-7),
    ("cosh(a)", np.cosh, (-88, 88), RELATIVE, 4e-6),
    ("tanh(a)", np.tanh, (1e-9, 1e9), RELATIVE, 4e-7),
    ("-asinh(-a)", np.arcsinh, (1e-9, 1e18), ABSOLUTE, 4e-7),
    ("acosh(a)", np.arccosh, (1, 1e18), ABSOLUTE, 4e-7),
    ("atanh(a)", np.arctanh, (-1, 1), ABSOLUTE, 4e-7),
    ("exp2(a)", np.exp2, (-126, 127.9), RELATIVE, 4e-7),
    ("exp(a)", np.exp, (-87, 88), RELATIVE, 4e-6),
    ("log2(a)", np.log2, (1e-37, 1e38), RELATIVE, 4e-7),
    ("log2(a)", np.log2, (0.5, 2), RELATIVE, 4e-7),
    ("log(a)", np.log, (1e-37, 1e38), RELATIVE, 4e-7),
    ("pow(a, b)", np.power, (0.01, 10), RELATIVE, 4e-6),
    ("sqrt(a)", np.sqrt, (1e-37, 1e38), RELATIVE, 4e-7),
    ("inversesqrt(a)", lambda a, *_: a**-0.5, (1e-37, 1e38), RELATIVE, 4e-7),
    ("radians(a)", np.radians, (-720, 720), RELATIVE, 4e-7),
    ("degrees(a)", np.degrees, (-9, 9), RELATIVE, 4e-7),
    *[(f"{name}(a)", getattr(np, name), (-9, 9), ABSOLUTE, 0) for name in ("abs", "sign", "floor", "ceil", "trunc")],
    *[(f"{name}(a)", np.rint, (1e-2, 1e9), ABSOLUTE, 0) for name in ("round", "roundEven")],
    ("fract(a)", lambda a, *_: a % 1, (-9, 9), ABSOLUTE, 4e-7),
    ("modf(a, b) - b", lambda a, *_: np.subtract(*np.modf(a)), (-9, 9), ABSOLUTE, 4e-7),
    ("mod(a, 0.75)", lambda a, *_: a % 0.75, (-9, 9), ABSOLUTE, 4e-7),
    ("min(a, b)", np.minimum, (-9, 9), ABSOLUTE, 0),
    ("max(a, b)", np.maximum, (-9, 9), ABSOLUTE, 0),
    ("clamp(a, -abs(b), abs(c))", lambda a, b, c: np.clip(a, -abs(b), abs(c)), (-9, 9), ABSOLUTE, 0),
    ("mix(a, b, c)", lambda a, b, c: a + (b - a) * c, (-1, 1), ABSOLUTE, 4e-7),
    ("mix(a, b, lessThan(a, c))", lambda a, b, c: np.where(a < c, b, a), (-1, 1), ABSOLUTE, 0),
    ("step(a, b)", lambda a, b, _: b >= a, (-1, 1), ABSOLUTE, 0),
    ("smoothstep(a - 1.0, b + 2.0, c)", lambda a, b, c: smoothstep(a - 1, b + 2, c), (-1, 1), ABSOLUTE, 4e-7),
    ("length(a)", lambda a, *_: np.sqrt(dot(a, a)), (-9, 9), RELATIVE, 4e-7),
    ("distance(a, b)", lambda a, b, _: np.sqrt(dot(a - b, a - b)), (-9, 9), RELATIVE, 4e-7),
    ("dot(a, b)", lambda a, b, _: dot(a, b), (-1, 1), ABSOLUTE, 4e-7),
    (
        "cross(a.xyz, b.xyz).xyzx",
        lambda a, b, _: np.cross(a[:, :3], b[:, :3])[:, [0, 1, 2, 0]],
        (-1, 1),
        ABSOLUTE,
        4e-7,
    ),
    ("normalize(a)", lambda a, *_: unit(a), (-9, 9), RELATIVE, 4e-7),
    ("faceforward(a, b, c)", lambda a, b, c: np.where(dot(b, c) < 0, a, -a), (-1, 1), ABSOLUTE, 0),
    ("reflect(a, b)", lambda a, b, _: a - 2 * dot(a, b) * b, (-1, 1), ABSOLUTE, 4e-7),
    ("refract(normalize(a), normalize(b), 0.6)", refract, (-1, 1), ABSOLUTE, 4e-7),
    (f"determinant({MATRIX})", lambda *abc: np.linalg.det(matrix(*abc))[:, None], (-1, 1), RELATIVE, 5e-7),
    (f"inverse({MATRIX})[1]", lambda *abc: np.linalg.inv(matrix(*abc))[:, :, 1], (-1, 1), ABSOLUTE, 4e-7),
    (f"transpose({MATRIX})[1]", lambda *abc: matrix(*abc)[:, 1], (-1, 1), ABSOLUTE, 4e-7),
    (
        "matrixCompMult(outerProduct(a, b), mat4(c, c, c, c))[2]",
        lambda a, b, c: a * b[:, 2:3] * c,
        (-1, 1),
        RELATIVE,
        4e-7,
    ),
]


def random_arguments(span, count):
    rng, shape = np.random.default_rng(0), (count, 3, 4)
    numbers = np.exp(rng.uniform(*np.log(span), shape)) if span[0] > 0 else rng.uniform(*span, shape)
    return numbers.astype(np.float32)


def error_of(expression, truth, span, least):
    arguments = random_arguments(span, BIG * BIG)
    found = evaluate(f"floatBitsToUint(vec4({expression}))", arguments).view(np.float32)
    wanted = truth(*arguments.astype(float).transpose(1, 0, 2)[: getattr(truth, "nin", 3)])
    return (abs(found - wanted) / np.maximum(abs(wanted), least or 1e-300)).max()


@pytest.mark.parametrize(("expression", "truth", "span", "least", "most"), CASES, ids=[case[0] for case in CASES])
def test_a_built_in_is_near_its_true_value(expression, truth, span, least, most):
    assert error_of(expression, truth, span, least) <= most


def folded_and_run(expression, arguments):
    """For sixteen rows of arguments."""
    rows = [[f"uintBitsToFloat(uvec4({', '.join(f'{n}u' for n in v)}))" for v in row] for row in arguments.view("u4")]
    body = "".join(
        f"if (x == {x}) {{ const vec4 a = {a}, b = {b}, c = {c}; const uvec4 made = {expression}; result = made; }}"
        for x, (a, b, c) in enumerate(rows)
    )
    with Context((SIDE, SIDE)):
        use_program(GL, VERTEX, fragment_shader(body))
        folded = draw(GL)[0]
    return folded, evaluate(expression, arguments, side=4)


@pytest.mark.parametrize(("expression", "span"), [(case[0], case[2]) for case in CASES if "modf" not in case[0]])
def test_a_constant_call_gives_the_bits_of_one_at_run_time(expression, span):
    np.testing.assert_array_equal(*folded_and_run(f"floatBitsToUint(vec4({expression}))", random_arguments(span, 16)))


ODD = [0, -0.0, 1, -1, 2.5, -2.5, 7, 33, 2**31, -(2**31), 3e9, -3e9, 2**32, 1e30, np.inf, -np.inf, np.nan, 1e-40]
ON_INTEGERS = [f"T(a) {symbol} T(b)" for symbol in ("+", "-", "*", "/", "%", "<<", ">>", "&", "|", "^")]
ON_INTEGERS += ["T(a)", "-T(a)", "~T(a)", "vec4(T(a)) * 0.25", "min(T(a), T(b))", "lessThanEqual(T(a), T(b))"]


@pytest.mark.parametrize(
    "expression",
    [each.replace("T(", f"{type}(") for each in ON_INTEGERS for type in ("ivec4", "uvec4")]
    + ["bvec4(a)", "isnan(a / b)", "isinf(a * b)", "notEqual(a, b)", "abs(ivec4(a))", "sign(ivec4(a))"],
)
def test_constants_agree_with_run_time_where_glsl_leaves_the_result_open(expression):
    arguments = np.random.default_rng(1).choice(np.float32(ODD), (16, 3, 4))
    np.testing.assert_array_equal(*folded_and_run(f"uvec4({expression})", arguments))


def test_floats_become_uints_over_their_whole_range_and_negative_ones_wrap():
    numbers = np.float32([0, 1.9, -1.9, -70000, 2**31 - 128, 2**31, 3e9, 2**32 - 256])
    found = evaluate("uvec4(a)", np.resize(numbers, (16, 1, 4)).repeat(3, axis=1), side=4)
    np.testing.assert_array_equal(found.ravel()[:8], numbers.astype(np.int64) % 2**32)
