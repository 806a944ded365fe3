"""A log names the line of a mistake, and its cause."""

import pytest
from shader_runs import log_of

HEAD = "#version 330 core\nout vec4 color; uniform float time; in vec2 uv; uniform sampler2D image;\n"

IN_MAIN = [
    ("color = vec4(1.0)\n color.x = 0.0;", "expected ';'"),
    ("colour = vec4(1.0);", "'colour' is not declared; is 'color' meant?"),
    ("color = vec3(1.0);", "expected vec4, not vec3"),
    ("color = vec4(uv, 1.0);", "vec4 has 4 components, and is given 3"),
    ("color.x = uv.z;", "vec2 has no .z"),
    ("color = color * uv;", "* cannot take vec4 and vec2"),
    ("color.x = time % 2.0;", "mod("),
    ("color.x = time % 2;", "mod("),
    ("if (uv < vec2(1.0)) discard;", "lessThan("),
    ("int i = 1.5;", "expected int, not float"),
    ("int i = (int) time;", "int(...)"),
    ("time = 1.0;", "'time' is read-only"),
    ("uv.x += 1.0;", "'uv' is read-only"),
    ("if (time) discard;", "a condition must be bool, not float"),
    ("color = texture(image, time);", "there is no texture(sampler2D, float); there is texture(sampler2D, vec2)"),
    ("color = normalise(color);", "is 'normalize' meant?"),
    ("color = lerp(color, color, 0.5);", "is 'mix' meant?"),
    ("color.x = atan2(uv.y, uv.x);", "is 'atan' meant?"),
    ("float3 a;", "is 'vec3' meant?"),
    ("Vec3 a;", "is 'vec3' meant?"),
    ("float a[2]; a[2] = 1.0;", "float[2] has no element 2"),
    ("float a[2]; a[time] = 1.0;", "an index must be an integer, not float"),
    ("int n = 2; float a[n];", "an array's size must be a constant integer"),
    ("float a[2] = {1.0, 2.0};", "it needs #version 420"),
    ("float a, a;", "'a' is declared already"),
    ("float input;", "'input' is a reserved word"),
    ("float out = 1.0;", "'out' is a keyword"),
    ("color = gl_Color;", "only in the compatibility profile"),
    ("gl_Position = color;", "only in vertex and geometry shaders"),
    ("return color;", "main returns void"),
    ("break;", "not in a loop"),
    ("color.x = 1.0.0;", "'1.0.0' is not a number"),
    ("color = vec4((1.0);", "expected ')'"),
    ("color.x = \u22121.0;", "U+2212 MINUS SIGN"),
    ("color.x\xa0= 1.0;", "U+00A0 NO-BREAK SPACE"),
    ("/* color = vec4(1.0);", "this comment has no end"),
    ('#include "common.glsl"', "there is no directive #include"),
    ("#version 330", "#version must come before"),
    ("#ifdef A", "this #if has no #endif"),
]


@pytest.mark.parametrize(("line", "cause"), IN_MAIN)
def test_a_common_mistake_has_its_line_and_its_cause(line, cause):
    log = log_of(fragment=f"{HEAD}void main() {{\n{line}\n}}")
    first, quoted = log.splitlines()
    assert first.startswith("0:4: error: ")
    assert cause in first
    assert quoted.strip() == line.splitlines()[0]


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("/* a\nb\n*/ // c\nBAD", "0:6:"),
        ("#define A 1 \\\n + 2 \\\n + 3\nBAD", "0:6:"),
        ("// a \\\n b\nBAD", "0:5:"),
        ("#if 0\n it's $ no code\n#endif\nBAD", "0:6:"),
        ("#define A BAD\n\nA", "0:5:"),
        ("#define A(x, y) x y\nA(float,\n f;)\nBAD", "0:6:"),
        ("#line 100\nBAD", "0:100:"),
        ("#line 100 7\n\nBAD", "7:101:"),
        ("#line 100\n/* open", "0:100:"),
        ("\r\n\r\nBAD", "0:5:"),
        ("void main() {\n if (true) {\n}", "0:3: error: this '{' has no '}'"),
        ("struct S { float a; }\nvoid main() {}", "0:3: error: expected ';'"),
        ("\nin int n;", "0:4: error: integers are not interpolated"),
        ("void main() {\n later(); }\nvoid later() {}", "0:4: error: 'later' is not declared until line 5"),
        ("void main() {\n}\n}", "0:5: error: this '}' has no '{'"),
    ],
)
def test_lines_are_counted_as_an_editor_does_or_as_line_says(text, start):
    assert log_of(fragment=HEAD + text.replace("BAD", "float bad = nothing;")).startswith(start)


def test_a_shader_with_no_version_is_told_which_it_needs():
    assert "it needs #version 130" in log_of(fragment="out vec4 color; void main() {}")
    assert "write 1.0 for 1" in log_of(fragment="#version 110\nvoid main() { gl_FragColor = vec4(1.0) * 2; }")


def test_a_log_has_several_errors_but_none_that_follow_from_another():
    log = log_of(fragment=f"{HEAD}void main() {{\nfloat a = b;\ncolor.x = a;\ncolor = 1;\n}}")
    assert [line[:4] for line in log.splitlines()[::2]] == ["0:4:", "0:6:"]


@pytest.mark.parametrize(
    ("vertex", "cause"),
    [
        ("out vec2 UV; void main() {}", "reads 'uv', which the vertex shader does not write"),
        ("out vec3 uv; void main() {}", "'uv' is vec3 in the vertex shader, but vec2 in the fragment shader"),
        ("out vec2 uv; uniform int time; void main() {}", "'time' is int in one shader and float in another"),
        ("void Main() {}", "the vertex shader has no main()"),
        ("void f(); void main() { f(); }", "calls f(), which is not defined"),
        ("void f() { f(); } void main() { f(); }", "GLSL has no recursion"),
    ],
)
def test_a_link_names_what_does_not_fit(vertex, cause):
    assert cause in log_of(vertex=f"#version 330 core\n{vertex}", fragment=HEAD + "void main() { color.xy = uv; }")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("shaders/phong.frag", "this is a file's name"),
        ("C:\\My shaders\\fragment.txt", "this is a file's name"),
        ("#version 120\nprecision mediump float;", "it needs #version 130"),
        ("#version 110\nfloat a = 1;", "write 1.0 for 1"),
        ("#version 430\nlayout(std430) buffer B { float a[]; };", "'buffer' is a reserved word, or a feature"),
        ("#version 400\nvoid main() { precise float a; }", "'precise' is a reserved word, or a feature"),
        ("#version 450\nuniform sampler2D t; vec4 a = textureGather(t, vec2(0));", "softcg lacks it"),
        ("#version 330\nuniform sampler2D texture; vec4 a = texture(texture, vec2(0));", "a variable has that name"),
        ("#version 330\nin int n; void main() { gl_FragColor = vec4(n); }", "must be 'flat'"),
        ("#version 330\nlayout(location = 0) uniform vec4 a; void main() { gl_FragColor = a; }", "it needs #version"),
    ],
)
def test_a_mistake_in_a_whole_shader_gives_one_error_with_its_cause(text, cause):
    first, _ = log_of(fragment=text).splitlines()
    assert cause in first
