"""`OpenGL.GL.shaders`: compiling and linking in one call each, with the log in the exception."""

from functools import partial
from typing import Any, Self

from softcg.gl import GL
from softcg.gl.client_memory import c_string
from softcg.gl.conversions import answer
from softcg.gl.errors import Error

_PROGRAM_OBJECT, _SHADER_OBJECT, _OBJECT_TYPE = 0x8B40, 0x8B48, 0x8B4E
_OBJECT_PARAMETERS = """DELETE_STATUS COMPILE_STATUS LINK_STATUS VALIDATE_STATUS INFO_LOG_LENGTH SHADER_SOURCE_LENGTH
    ACTIVE_UNIFORMS ACTIVE_UNIFORM_MAX_LENGTH ACTIVE_ATTRIBUTES ACTIVE_ATTRIBUTE_MAX_LENGTH"""


class ShaderCompilationError(Error, RuntimeError):
    """As in PyOpenGL, its arguments are the message, the source and the kind of shader."""

    def __str__(self) -> str:
        return str(self.args[0])


class ShaderLinkError(Error, RuntimeError):
    pass


class ShaderValidationError(Error, RuntimeError):
    pass


class ShaderProgram(int):
    """A program's name. `with program:` uses it."""

    validated = False

    def __enter__(self) -> None:
        GL.glUseProgram(self)

    def __exit__(self, *exception: object) -> None:
        GL.glUseProgram(0)

    def check_linked(self) -> Self:
        if not GL.glGetProgramiv(self, GL.GL_LINK_STATUS):
            raise ShaderLinkError(f"Link failure (0):\n{c_string(GL.glGetProgramInfoLog(self), 'utf-8')}")
        return self

    def check_validate(self) -> Self:
        GL.glValidateProgram(self)
        if not GL.glGetProgramiv(self, GL.GL_VALIDATE_STATUS):
            raise ShaderValidationError(f"Validation failure (0):\n{c_string(GL.glGetProgramInfoLog(self), 'utf-8')}")
        self.validated = True
        return self


def compileShader(source: Any, shaderType: int) -> int:
    shader: int = GL.glCreateShader(shaderType)
    GL.glShaderSource(shader, source)
    GL.glCompileShader(shader)
    if not GL.glGetShaderiv(shader, GL.GL_COMPILE_STATUS):
        message = f"Shader compile failure (0):\n{c_string(GL.glGetShaderInfoLog(shader), 'utf-8')}"
        raise ShaderCompilationError(message, source, shaderType)
    return shader


def compileProgram(*shaders: int, validate: bool = True, **hints: object) -> ShaderProgram:
    """The shaders are deleted with the program."""
    program = ShaderProgram(GL.glCreateProgram())
    for shader in shaders:
        GL.glAttachShader(program, shader)
    GL.glLinkProgram(program)
    program.check_linked()
    if validate:
        program.check_validate()
    for shader in shaders:
        GL.glDeleteShader(shader)
    return program


def before_version_2() -> dict[str, Any]:
    """The names of ARB_shader_objects that OpenGL 2.0 changed. There, one call served shaders and programs alike."""

    def either(for_shaders: Any, for_programs: Any) -> Any:
        return lambda name, *rest: (for_shaders if GL.glIsShader(name) else for_programs)(name, *rest)

    def parameter(suffix: str, name: int, pname: int, params: Any = None) -> Any:
        if pname == _OBJECT_TYPE:
            return answer([_SHADER_OBJECT if GL.glIsShader(name) else _PROGRAM_OBJECT], suffix, params)
        return answer([either(GL.glGetShaderiv, GL.glGetProgramiv)(name, pname)], suffix, params)

    return {
        **{f"GL_OBJECT_{name}_ARB": getattr(GL, f"GL_{name}") for name in _OBJECT_PARAMETERS.split()},
        "GL_OBJECT_ATTACHED_OBJECTS_ARB": GL.GL_ATTACHED_SHADERS,
        "GL_OBJECT_SUBTYPE_ARB": GL.GL_SHADER_TYPE,
        "GL_OBJECT_TYPE_ARB": _OBJECT_TYPE,
        "GL_PROGRAM_OBJECT_ARB": _PROGRAM_OBJECT,
        "GL_SHADER_OBJECT_ARB": _SHADER_OBJECT,
        **{f"gl{name}ObjectARB": getattr(GL, f"gl{name}") for name in ("CreateShader", "CreateProgram", "UseProgram")},
        **{f"gl{name}ObjectARB": getattr(GL, f"gl{name}Shader") for name in ("Attach", "Detach")},
        "glGetAttachedObjectsARB": GL.glGetAttachedShaders,
        "glDeleteObjectARB": either(GL.glDeleteShader, GL.glDeleteProgram),
        "glGetInfoLogARB": either(GL.glGetShaderInfoLog, GL.glGetProgramInfoLog),
        "glGetHandleARB": lambda pname: int(GL.glGetIntegerv(GL.GL_CURRENT_PROGRAM)),
        **{f"glGetObjectParameter{suffix}ARB": partial(parameter, suffix) for suffix in ("iv", "fv")},
    }
