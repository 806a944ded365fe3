"""`OpenGL.GL.shaders`: compiling and linking in one call each, with the log in the exception."""

from typing import Any, Self

from softcg.gl import GL
from softcg.gl.errors import Error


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
            raise ShaderLinkError(f"Link failure (0):\n{GL.glGetProgramInfoLog(self).decode()}")
        return self

    def check_validate(self) -> Self:
        GL.glValidateProgram(self)
        if not GL.glGetProgramiv(self, GL.GL_VALIDATE_STATUS):
            raise ShaderValidationError(f"Validation failure (0):\n{GL.glGetProgramInfoLog(self).decode()}")
        self.validated = True
        return self


def compileShader(source: Any, shaderType: int) -> int:
    shader: int = GL.glCreateShader(shaderType)
    GL.glShaderSource(shader, source)
    GL.glCompileShader(shader)
    if not GL.glGetShaderiv(shader, GL.GL_COMPILE_STATUS):
        message = f"Shader compile failure (0):\n{GL.glGetShaderInfoLog(shader).decode()}"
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

    statuses = (
        "DELETE_STATUS COMPILE_STATUS LINK_STATUS VALIDATE_STATUS INFO_LOG_LENGTH ACTIVE_UNIFORMS ACTIVE_ATTRIBUTES"
    )
    return {
        **{f"GL_OBJECT_{name}_ARB": getattr(GL, f"GL_{name}") for name in statuses.split()},
        **{f"gl{name}ObjectARB": getattr(GL, f"gl{name}") for name in ("CreateShader", "CreateProgram", "UseProgram")},
        **{f"gl{name}ObjectARB": getattr(GL, f"gl{name}Shader") for name in ("Attach", "Detach")},
        "glGetAttachedObjectsARB": GL.glGetAttachedShaders,
        "glDeleteObjectARB": either(GL.glDeleteShader, GL.glDeleteProgram),
        "glGetInfoLogARB": either(GL.glGetShaderInfoLog, GL.glGetProgramInfoLog),
        "glGetObjectParameterivARB": either(GL.glGetShaderiv, GL.glGetProgramiv),
    }
