"""A sample of piglit's GLSL tests passes on softcg.gl, and the runner fails what it should."""

import piglit
import pytest
from piglit_runner import run_test

pytestmark = pytest.mark.slow

SEED = 0
SECONDS = 300  # for one test; the first may have kernels to compile
SAMPLE_SIZES = {"shader": 120, "compiler": 400}
UNSIZED = "an array in an interface block must have a size"
FORGIVEN = "a shader with no #version may use an int as a float"
KNOWN_FAILURES = {  # a test's path within piglit, and why it fails
    "tests/glslparsertest/shaders/ConstantConversions.frag": FORGIVEN,
    "tests/glslparsertest/shaders/conditional2.frag": FORGIVEN,
    "tests/spec/glsl-1.50/compiler/interface-blocks-containing-unsized-arrays.frag": UNSIZED,
    "tests/spec/glsl-1.50/execution/unsized-in-unnamed-interface-block-multiple.shader_test": UNSIZED,
    "tests/spec/glsl-1.50/linker/unsized-in-named-interface-block-gs.shader_test": UNSIZED,
    "tests/spec/glsl-1.50/compiler/interface-blocks-name-reused-globally-4.vert": (
        "a block's name is not reserved against later declarations"
    ),
    "tests/spec/glsl-es-3.00/linker/glsl-mismatched-uniform-precision-unused.shader_test": (
        "every precision is highp, so two stages' need not match"
    ),
}

ROOT = piglit.find_piglit()
GREEN = """[require]
GLSL >= 1.10
[vertex shader passthrough]
[fragment shader]
uniform vec4 color;
void main() { gl_FragColor = color; }
[test]
uniform vec4 color 0 1 0 1
draw rect -1 -1 2 2
probe all rgba 0 1 0 1
"""
ONE_RED_PIXEL = GREEN + "uniform vec4 color 1 0 0 1\ndraw rect ortho 7 9 1 1\n"
UNLINKABLE = GREEN.replace("void main", "void other").partition("[test]")[0]
VALID, INVALID, WITHOUT_MAIN = "void main() {}", "void main() { undeclared = 1; }", "void other() {}"


def compiler_test(source, expected, *more):
    lines = ["[config]", f"expect_result: {expected}", "glsl_version: 1.10", *more, "[end config]"]
    return "".join(f"// {line}\n" for line in lines) + source


# The name of the case's file, its text, the status, and a part of the reason.
CASES = [
    ("right_probe.shader_test", GREEN, "pass", ""),
    ("wrong_probe.shader_test", GREEN + "probe rgb 1 1 0 0.98 0", "fail", "found [0.0, 1.0, 0.0] at (1, 1)"),
    ("wider_tolerance.shader_test", GREEN + "tolerance .1 .1 .1 .1\nprobe rgb 1 1 0 0.98 0", "pass", ""),
    ("probe_after_second_draw.shader_test", ONE_RED_PIXEL + "probe all rgb 0 1 0", "fail", "at (7, 9)"),
    ("probe_outside.shader_test", GREEN + "probe rgb 250 0 0 1 0", "fail", "outside"),
    ("wrong_depth.shader_test", GREEN + "probe depth 0 0 0.5", "fail", "found 1.0"),
    ("unknown_command.shader_test", GREEN + "dance", "fail", "unknown command"),
    ("unknown_section.shader_test", GREEN + "[dance]", "fail", "unknown section"),
    ("missing_uniform.shader_test", GREEN + "uniform float absent 1", "fail", "not an active uniform"),
    ("gl_error.shader_test", GREEN + "enable GL_RGBA", "fail", "1280"),
    ("links_after_all.shader_test", GREEN + "link error", "fail", "was linked"),
    ("unexpected_link_error.shader_test", UNLINKABLE, "fail", "did not link"),
    ("expected_link_error.shader_test", UNLINKABLE + "[test]\nlink error", "pass", ""),
    ("later_version.shader_test", GREEN.replace("1.10", "9.90"), "skip", "9.90"),
    ("valid.vert", compiler_test(VALID, "pass"), "pass", ""),
    ("invalid.vert", compiler_test(INVALID, "fail"), "pass", ""),
    ("accepted.vert", compiler_test(VALID, "fail"), "fail", "was accepted"),
    ("refused.frag", compiler_test(INVALID, "pass"), "fail", "was refused"),
    ("unlinked.frag", compiler_test(WITHOUT_MAIN, "pass"), "pass", ""),
    ("linked.frag", compiler_test(WITHOUT_MAIN, "pass", "check_link: true"), "fail", "was refused"),
    ("extension.vert", compiler_test(VALID, "pass", "require_extensions: GL_absent"), "skip", "GL_absent"),
]


def sampled_tests():
    if ROOT is None:
        reason = "piglit is absent: install Debian's package, or set SOFTCG_PIGLIT to its folder"
        return [pytest.param(None, marks=pytest.mark.skip(reason=reason))]
    return [
        test for kind, size in SAMPLE_SIZES.items() for test in piglit.sample(piglit.find_tests(ROOT, kind), size, SEED)
    ]


@pytest.fixture(scope="module")
def result_of(request):
    """The selected tests run in a worker, so that a crash, a hang or a greedy compile fails only its own test."""
    items = [item for item in request.session.items if getattr(item, "function", None) is test_softcg_passes_a_sample]
    running = piglit.run_in_workers("softcg", ROOT, [item.callspec.params["test"] for item in items], 1, SECONDS)
    results = {}

    def result_of(test):
        while test not in results:
            results.update([next(running)])
        return results[test]

    yield result_of
    running.close()


@pytest.mark.parametrize("test", sampled_tests())
def test_softcg_passes_a_sample(result_of, test):
    result = result_of(test)
    if test in KNOWN_FAILURES:
        assert result["status"] == "fail", "it no longer belongs in KNOWN_FAILURES"
    else:
        assert result["status"] != "fail", result["reason"]


@pytest.mark.parametrize("side", piglit.SIDES)
@pytest.mark.parametrize(("name", "text", "status", "reason"), CASES, ids=[case[0] for case in CASES])
def test_runner_gives_the_right_verdict(tmp_path, side, name, text, status, reason):
    if side == "llvmpipe":
        pytest.importorskip("mesa", exc_type=ImportError)
    (tmp_path / name).write_text(text)
    result = run_test(tmp_path / name, *piglit.load_side(side))
    assert result.status == status, result.reason
    assert reason in result.reason


def test_workers_that_run_out_of_time_are_replaced(tmp_path):
    names = ["first.shader_test", "second.shader_test"]
    for name in names:
        (tmp_path / name).write_text(GREEN + "clear color 0 0 0 0\n" + "clear\nprobe all rgb 0 0 0\n" * 10_000)
    results = dict(piglit.run_in_workers("softcg", tmp_path, names, jobs=1, seconds=0.001))
    assert [results[name]["reason"][:9] for name in names] == ["timed out"] * 2


def test_samples_repeat_and_are_half_hand_written():
    tests = [f"tests/{n}" for n in range(10)] + [f"generated_tests/{n}" for n in range(1000)]
    chosen = piglit.sample(tests, 12, seed=1)
    assert chosen == piglit.sample(tests, 12, seed=1) != piglit.sample(tests, 12, seed=2)
    assert sum(test.startswith("tests/") for test in chosen) == 6
    assert piglit.sample(tests, 2000, seed=1) == sorted(tests)
