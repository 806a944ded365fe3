"""Programs whose right values are known: corners of the language, long chains, and indices that are out of range."""

import numpy as np
import pytest
from shader_runs import SIDE, UNTOUCHED, VERTEX, draw, first_row, fragment_shader, log_of, use_program

from softcg.gl import GL, Context

X = range(SIDE)
LONG = 700


@pytest.mark.parametrize("name", ["given", "emitted", "next", "lanes", "PROGRAM"])
def test_a_global_may_have_a_name_that_the_compiler_uses(name):
    body = f"{name}.x += x > 3 ? 1 : 2; result.x = uint({name}.x + {name}.z);"
    assert first_row(body, f"ivec3 {name} = ivec3(10, 0, 30);") == [41 if x > 3 else 42 for x in X]


def test_a_lane_that_a_function_has_discarded_enters_no_loop():
    body = "check(x); int n = 0; while (x != 0) { x -= 2; n++; } result.x = uint(n);"
    found = first_row(body, "void check(int x) { if (x % 2 == 1) discard; }")
    assert found == [UNTOUCHED - 2**32 if x % 2 else x // 2 for x in X]


def test_continue_leaves_two_switches():
    inner = "switch (x % 4) { case 0: result.x++; continue; case 2: break; } result.x += 100u;"
    body = f"for (int i = 0; i < 2; i++) switch (x % 2) {{ case 0: {inner} break; case 1: result.x += 10u; }}"
    assert first_row(body) == [2, 20, 200, 20] * 4


def test_a_vertex_may_be_emitted_inside_an_expression():
    geometry = """#version 330 core
    layout(triangles) in; layout(triangle_strip, max_vertices = 3) out;
    void main() { for (int i = 0; i < 3; i++, EmitVertex()) gl_Position = gl_in[i].gl_Position; }"""
    with Context((SIDE, SIDE)):
        use_program(GL, VERTEX, fragment_shader("result.x = 7u;"), geometry)
        assert (draw(GL)[..., 0] == 7).all()


def test_an_open_array_may_be_declared_again_with_an_initializer():
    body = "int b[]; int b[] = int[](x, 2); result.x = uint(a[x % 3] + b[x % 2]);"
    assert first_row(body, "int a[]; int a[] = int[](10, 20, 30);") == [10 * (x % 3 + 1) + (x, 2)[x % 2] for x in X]


CHAINS = {
    "sum": (f"result.x = uint(x{' + x' * LONG});", [x * (LONG + 1) for x in X]),
    "and": (f"result.x = uint({' && '.join(f'x != {n + 9}' for n in range(LONG))});", [x < 9 for x in X]),
    "or": (f"result.x = uint({' || '.join(f'x == {n + 9}' for n in range(LONG))});", [x >= 9 for x in X]),
    "comma": (f"{'x++, ' * LONG}result.x = uint(x);", [x + LONG for x in X]),
    "else if": (
        "".join(f"if (x * 50 <= {n}) result.x = {n}u; else " for n in range(LONG)) + "result.x = 1u; result.x++;",
        [x * 50 + 1 if x * 50 < LONG else 2 for x in X],
    ),
    "returns": (
        "".join(f"if (x * 50 <= {n}) {{ result.x = {n}u; return; }}" for n in range(LONG)),
        [x * 50 if x * 50 < LONG else 0 for x in X],
    ),
    "cases": (
        f"switch (x * 50) {{ {''.join(f'case {n}: result.x = {n}u; break;' for n in range(LONG))} }}",
        [x * 50 if x * 50 < LONG else 0 for x in X],
    ),
}


@pytest.mark.parametrize("name", CHAINS)
def test_a_long_chain_runs(name):
    assert first_row(CHAINS[name][0]) == CHAINS[name][1]


FIVE = "int[](11, 12, 13, 14, 15)"
# What to declare; and a body that reads element i into r, where the last element is 15.
ARRAYS = {
    "local": ("", f"int a[5] = {FIVE}; a[x / 99] += y; r = a[i];"),
    "written": ("", "int a[2] = int[](x, x), b[2] = a, c[2] = a; b[i] = 15; r = b[1] + a[x % 2] - c[x % 2];"),
    "table": (f"const int a[5] = {FIVE};", "r = a[i];"),
    "short table": ("const int a[2] = int[](1, 15);", "r = a[i];"),
    "uniform": (f"uniform int a[5] = {FIVE};", "r = a[i];"),
    "vector": ("", "ivec3 v = ivec3(x); v[i] = 15; r = v[i] + v.z - 15;"),
    "matrix": ("uniform mat2 m = mat2(1, 2, 3, 15);", "r = int(m[i][i]);"),
    "struct": (f"struct S {{ int a[5]; }}; uniform S s[2] = S[](S({FIVE}), S({FIVE}));", "r = s[i].a[i];"),
    "block": ("layout(std140) uniform B { int a[5]; };", "r = a[i];"),
    "input": ("flat in int passed[3];", "r = passed[i];"),
    "sampler": ("uniform sampler2D s[2];", "r = textureSize(s[i], 0).x + int(texture(s[i], vec2(0.5)).x);"),
}
PASSING = VERTEX.replace("void main() {", "flat out int passed[3]; void main() { passed = int[](1, 2, 15);")


@pytest.mark.parametrize("index", ["far", "far + x * (far % 2)", "int(sqrt(-1.0 - x))", "int(1e30 * (x + 1))"])
@pytest.mark.parametrize("name", ARRAYS)
def test_an_index_out_of_range_picks_the_last_element(name, index):
    head, body = ARRAYS[name]
    fragment = fragment_shader(f"int r, i = {index}; {body} result.x = uint(r);", f"uniform int far; {head}")
    with Context((SIDE, SIDE)):
        program = use_program(GL, PASSING, fragment)
        GL.glBindBufferBase(GL.GL_UNIFORM_BUFFER, 0, GL.glGenBuffers(1))
        GL.glBufferData(GL.GL_UNIFORM_BUFFER, np.int32([11, 12, 13, 14, 15]).repeat(4), GL.GL_STATIC_DRAW)
        GL.glActiveTexture(GL.GL_TEXTURE1)
        GL.glTexParameteri(GL.GL_TEXTURE_2D, GL.GL_TEXTURE_MIN_FILTER, GL.GL_NEAREST)
        GL.glTexImage2D(GL.GL_TEXTURE_2D, 0, GL.GL_RGBA8, 15, 1, 0, GL.GL_RGBA, GL.GL_UNSIGNED_BYTE, bytes(60))
        GL.glUniform1i(GL.glGetUniformLocation(program, "s[1]"), 1)
        for far in (5, -17, 1 << 26, 2**31 - 2, -(2**31)):
            GL.glUniform1i(GL.glGetUniformLocation(program, "far"), far)
            assert (draw(GL)[0, :, 0] == 15).all()


PLAIN = fragment_shader(
    "#define TWICE(a) \\\n  (2 * (a)) // note\n/* two\nlines */ result.x = uint(TWICE(x) + __LINE__);"
)


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        "\ufeff" + PLAIN,
        PLAIN.replace("out ", "\ufeffout "),  # as when a program puts its own #version before a file
        PLAIN.replace(" ", "\t"),
        PLAIN.replace("note", "größer 颜色 \u2028 \x85 \U0001f600"),
        PLAIN.replace("note", "größer").encode("latin-1"),
        PLAIN + "\0",
    ],
    ids=["plain", "CRLF", "CR", "BOM", "later BOM", "tabs", "Unicode", "Latin-1", "NUL"],
)
def test_how_a_shader_was_saved_changes_nothing(text):
    with Context((SIDE, SIDE)):
        use_program(GL, VERTEX, text)
        assert draw(GL)[0, :, 0].tolist() == [2 * x + 7 for x in X]


@pytest.mark.parametrize(
    "text",
    [
        "void main() { gl_FragColor = vec4(1.0f); };",
        pytest.param(f"void main() {{ int {'x' * 17000}; }}", id="long name"),
        "uniform int n; void main() { int i = clamp(min(n, 4), 0, max(n, 1)); gl_FragColor = vec4(i); }",
        "\n  #version 330 core\nuniform sampler2D s; varying vec2 v; void main() { gl_FragColor = texture2D(s, v); }",
        "#version 330\nlayout(location = 0) in vec3 c; out vec3 o; void main() { o = pow(c, vec3(1 / 2.2)) * 2; }",
        "#version 330\n#pragma optionNV(unroll all)\nvoid main() { for (int i = 0; i < 2; i++) { int i; } }",
        "#version 330\nuniform sampler2D s[2]; out vec4 o;"
        "void main() { for (int i = 0; i < 2; i++) o += texture(s[i], vec2(0)); }",
        "#version 330\nuniform sampler2D texture; out vec4 o; void main() { o = texture2D(texture, vec2(0)); }",
        "#version 330\nuniform float t; float u = t * 2; out vec4 o; void main() { float sample = u; o.x = sample; }",
        "#version 330\nout vec4 o; float f(float x) { if (x > 0) return x; } void main() { o.x = f(1); }",
        "#version 460 core\nout vec4 o; void main() { float a[] = {1, 2,}; o = a[0].xxxx; }",
    ],
)
def test_habits_that_drivers_allow_are_allowed(text):
    assert log_of(fragment=text) == ""


@pytest.mark.parametrize(
    "text",
    [
        "void main() { float a = 1; gl_FragColor = vec4(max(a, 0) * 2 / 4); }",
        "precision mediump float; uniform lowp float a; void main() { gl_FragColor = vec4(a + 0.5); }",
        "void main() { float precision = 0.5; gl_FragColor = vec4(precision); }",
        "#version 330\nfloat one() { return 1; } void main() { gl_FragColor = vec4(one() / 2); }",
    ],
)
def test_sloppy_habits_that_have_one_meaning_are_forgiven(text):
    with Context((4, 4)) as context:
        use_program(GL, None, text)
        GL.glRectf(-1, -1, 1, 1)
        assert (context.image() == 128).all()
