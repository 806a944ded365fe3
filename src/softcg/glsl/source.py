"""What every stage of the compiler shares: tokens, errors, and the version that a shader is written in."""

from dataclasses import dataclass, field
from typing import NamedTuple

from softcg.errors import Error

VERTEX, GEOMETRY, FRAGMENT = STAGES = ("vertex", "geometry", "fragment")

NEVER = 1000  # as a version
DESKTOP_VERSIONS = (110, 120, 130, 140, 150, 330, 400, 410, 420, 430, 440, 450, 460)
ES_VERSIONS = (100, 300)
EXTENSIONS = frozenset(
    """GL_ARB_compatibility GL_ARB_draw_buffers GL_ARB_draw_instanced GL_ARB_explicit_attrib_location
    GL_ARB_explicit_uniform_location GL_ARB_fragment_coord_conventions GL_ARB_separate_shader_objects
    GL_ARB_shader_bit_encoding GL_ARB_shader_texture_lod GL_ARB_shading_language_420pack GL_ARB_texture_multisample
    GL_ARB_texture_rectangle GL_ARB_uniform_buffer_object GL_EXT_texture_array""".split()  # noqa: SIM905
)


class Location(NamedTuple):
    source: int  # these two are as #line has set them
    line: int
    row: int  # in the text itself, from 1


NOWHERE = Location(0, 0, 0)

NAME, NUMBER, SYMBOL, END = range(4)


class Token(NamedTuple):
    kind: int
    text: str
    at: Location
    is_spaced: bool = False  # from the one before
    hidden: frozenset[str] = frozenset()  # the macros that it came out of, which it cannot call again


class CompileError(Error):
    def __init__(self, at: Location, message: str) -> None:
        super().__init__(message)
        self.at = at


class LinkError(Error):
    """Shaders that each compile do not make a program."""


class Since(NamedTuple):
    """The first versions that have a feature, and the extension that gives it to earlier ones."""

    desktop: int = 110
    es: int = NEVER
    extension: str = ""


ALWAYS, SINCE_120, SINCE_130 = Since(110, 100), Since(120, 300), Since(130, 300)
SINCE_420 = Since(420, NEVER, "GL_ARB_shading_language_420pack")


@dataclass
class Dialect:
    stage: str
    version: int = 110
    is_es: bool = False
    is_guessed: bool = False  # the shader has no #version, and is forgiven some habits from later ones
    has_fixed_function: bool = True  # the compatibility profile's built-ins
    extensions: set[str] = field(default_factory=lambda: {"GL_ARB_texture_rectangle"})

    def __str__(self) -> str:
        return f"GLSL {'ES ' * self.is_es}{self.version / 100:.2f}"

    def has(self, since: Since) -> bool:
        return self.version >= (since.es if self.is_es else since.desktop) or since.extension in self.extensions

    def require(self, since: Since, at: Location, what: str) -> None:
        if not self.has(since):
            first = since.es if self.is_es else since.desktop
            remedy = f"; it needs #version {first}{' es' * self.is_es}" if first < NEVER else ""
            raise CompileError(at, f"{self} does not have {what}{remedy}")
