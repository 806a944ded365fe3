"""Runs one of piglit's shader or compiler tests on any module with PyOpenGL's interface, through OpenGL 3.3 alone.

The two file formats are those of piglit's `shader_runner` and `glslparsertest`.
"""

import operator
import re
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple

from piglit_commands import Failure, Script

WINDOW = (250, 250)
CONFIG = re.compile(r"^\s*(?://|/\*|\*)\s*\[config\](.*?)\[end config\]", re.MULTILINE | re.DOTALL)
COMPARISON = re.compile(r"(GLSL ES|GLSL|GL ES|GL COMPAT|GL CORE|GL|GL_MAX_\w+)\s*([<>=!]=|[<>])\s*([\d.]+)")
OPERATORS = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}
STAGES = {".vert": "vertex", ".geom": "geometry", ".frag": "fragment"}
PASSTHROUGH = """#if __VERSION__ < 130
attribute vec4 piglit_vertex;
#else
in vec4 piglit_vertex;
#endif
void main() { gl_Position = piglit_vertex; }
"""

ContextMaker = Callable[..., AbstractContextManager]  # called as (size, core=...)


class Result(NamedTuple):
    status: str  # "pass", "fail" or "skip"
    reason: str = ""


class Skip(Exception):
    """The implementation lacks something that the test requires."""


def run_test(path: Path, GL, make_context: ContextMaker) -> Result:
    """Whatever the implementation raises, a GL error included, fails the test."""
    text = read(path)
    try:
        if path.suffix == ".shader_test":
            return Result("pass", run_shader_test(text, GL, make_context))
        run_compiler_test(text, STAGES[path.suffix], GL, make_context)
    except Skip as skip:
        return Result("skip", str(skip))
    except Exception as error:
        kind = "" if isinstance(error, Failure) else f"{type(error).__name__}: "
        reason = " ".join([*getattr(error, "__notes__", ()), f"{kind}{error}"])
        return Result("fail", " ".join(reason.split())[:600])
    return Result("pass")


def read(path: Path) -> str:
    """With its line ends as they are, since some tests are about them."""
    return path.read_bytes().decode(errors="replace")


def language_of(path: Path) -> str:
    """The version of GLSL that a test requires, such as "1.20" or "3.00 es"."""
    text = read(path)
    return _shader_test_language(_requirements(text)) if path.suffix == ".shader_test" else _config_language(text)


def run_compiler_test(text: str, stage: str, GL, make_context: ContextMaker) -> None:
    config, language = _config(text), _config_language(text)
    extensions = config.get("require_extensions", "").split()
    is_es = language.endswith("es")
    compatibility = "compatibility" in config["glsl_version"] or "GL_ARB_compatibility" in extensions
    expected = {"pass": True, "fail": False}[config["expect_result"]]
    with make_context((16, 16), core=language >= "1.40" and not compatibility):
        _require(GL, [f"GLSL{' ES' * is_es} >= {language[:4]}", *extensions])
        shader, log = _compile(GL, stage, text)
        if log is None and config.get("check_link", "").lower() == "true":
            # A geometry shader cannot link without a vertex shader, and ES wants both ends of the pipeline.
            others = ["vertex"] if stage == "geometry" else sorted({"vertex", "fragment"} - {stage}) if is_es else []
            empty = f"{_version_line(language)}void main() {{}}\n"
            _, log = _link(GL, [shader, *(_compiled(GL, other, empty) for other in others)])
        _check_no_error(GL)
    if expected and log is not None:
        raise Failure(f"a valid shader was refused: {log}")
    if not expected and log is None:
        raise Failure("an invalid shader was accepted")


def run_shader_test(text: str, GL, make_context: ContextMaker) -> str:
    """Returns the warnings of `probe warn`, which piglit does not count as failures."""
    requirements = _requirements(text)
    language = _shader_test_language(requirements)
    sizes = [tuple(map(int, line.split()[1:3])) for line in requirements if line.startswith("SIZE ")]
    size, core = sizes[-1] if sizes else WINDOW, _wants_core(requirements, language)
    with make_context(size, core=core):
        _require(GL, requirements)
        shaders, vertex_data, commands = [], [], []
        for name, body in _sections(text):
            if name == "vertex shader passthrough":
                name, body = "vertex shader", PASSTHROUGH
            if name in ("vertex shader", "geometry shader", "fragment shader"):
                source = body if "#version " in body else _version_line(language) + body
                shaders.append(_compiled(GL, name.split()[0], source))
            elif name == "vertex data":
                vertex_data += _lines(body)
            elif name == "test":
                commands += _lines(body)
            elif name != "require":
                raise Failure(f"unknown section [{name}]")
        program, link_log = _link(GL, shaders) if shaders else (0, None)
        script = Script(GL, size, core, program, link_log)
        script.run(vertex_data, commands)
        _check_no_error(GL)
    return "; ".join(script.warnings)


def _sections(text: str) -> list[tuple[str, str]]:
    parts = re.split(r"^\[([^\]\n]*)\].*\n?", text, flags=re.MULTILINE)
    return list(zip(parts[1::2], parts[2::2], strict=True))


def _lines(body: str) -> list[str]:
    return [line for raw in body.splitlines() if (line := raw.partition("#")[0].strip())]


def _requirements(text: str) -> list[str]:
    return [line for name, body in _sections(text) if name == "require" for line in _lines(body)]


def _config(text: str) -> dict[str, str]:
    if not (block := CONFIG.search(text)):
        raise Failure("there is no [config] block")
    return {key: value.strip() for key, value in re.findall(r"(\w+):(.*)", block[1])}


def _config_language(text: str) -> str:
    number = _config(text)["glsl_version"][:4]
    return f"{number} es" if number in ("1.00", "3.00") else number


def _shader_test_language(requirements: list[str]) -> str:
    for match in map(COMPARISON.match, requirements):
        if match and match[1].startswith("GLSL"):
            return f"{float(match[3]):.2f}{' es' * match[1].endswith('ES')}"
    return "1.10"


def _version_line(language: str) -> str:
    return f"#version {language.replace('.', '')}\n"


def _wants_core(requirements: list[str], language: str) -> bool:
    if any(line.startswith(("GL COMPAT", "GL_ARB_compatibility")) for line in requirements):
        return False
    versions = [float(m[3]) for m in map(COMPARISON.match, requirements) if m and m[1] in ("GL", "GL CORE")]
    return language >= "1.40" or max(versions, default=0) >= 3.1


def _require(GL, requirements: list[str]) -> None:
    """Other lines are passed over: prose, `depthbuffer` (always there) and `rlimit` (left to the caller)."""
    for line in requirements:
        if line.startswith(("SSO ENABLED", "GL_ARB_compute_shader")):
            raise Skip(f"{line} takes calls from beyond OpenGL 3.3")
        if match := COMPARISON.match(line):
            if not OPERATORS[match[2]](level := _level(GL, match[1]), float(match[3])):
                raise Skip(f"requires {line}, and has {level:g}")
        elif line.startswith(("GL_", "!GL_")):
            if (line.split()[0].lstrip("!") in _extensions(GL)) == line.startswith("!"):
                raise Skip(f"requires {line}")
        elif line.startswith(("GL ", "GLSL ")):
            raise Failure(f"unknown requirement: {line}")


def _level(GL, subject: str) -> float:
    if subject.startswith("GL_MAX_"):
        return int(GL.glGetIntegerv(getattr(GL, subject)))
    if subject.endswith(" ES"):
        return 3.0  # both sides take its shaders in a desktop context
    version = GL.glGetString(GL.GL_SHADING_LANGUAGE_VERSION if subject == "GLSL" else GL.GL_VERSION)
    return float(re.match(rb"\d+\.\d+", version)[0])


def _extensions(GL) -> set[str]:
    count = int(GL.glGetIntegerv(GL.GL_NUM_EXTENSIONS))
    return {GL.glGetStringi(GL.GL_EXTENSIONS, index).decode() for index in range(count)}


def _compile(GL, stage: str, source: str) -> tuple[int, str | None]:
    """The shader, and its log if it was refused."""
    shader = GL.glCreateShader(getattr(GL, f"GL_{stage.upper()}_SHADER"))
    GL.glShaderSource(shader, source)
    GL.glCompileShader(shader)
    return shader, None if GL.glGetShaderiv(shader, GL.GL_COMPILE_STATUS) else _text(GL.glGetShaderInfoLog(shader))


def _compiled(GL, stage: str, source: str) -> int:
    shader, log = _compile(GL, stage, source)
    if log is not None:
        raise Failure(f"the {stage} shader did not compile: {log}")
    return shader


def _link(GL, shaders: list[int]) -> tuple[int, str | None]:
    """The program, and its log if it was refused."""
    program = GL.glCreateProgram()
    for shader in shaders:
        GL.glAttachShader(program, shader)
    for location, name in enumerate(("piglit_vertex", "piglit_texcoord")):
        GL.glBindAttribLocation(program, location, name)
    GL.glLinkProgram(program)
    return program, None if GL.glGetProgramiv(program, GL.GL_LINK_STATUS) else _text(GL.glGetProgramInfoLog(program))


def _text(log: bytes | str) -> str:
    return log.decode(errors="replace") if isinstance(log, bytes) else log


def _check_no_error(GL) -> None:
    if error := GL.glGetError():
        raise Failure(f"GL error {int(error):#x}")
