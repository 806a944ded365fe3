"""What bounds the drawing: the viewport, clip planes and the scissor box (sections 2.11.1, 2.12 and 4.1.2)."""

from softcg.arguments import MAX_PICTURE_SIDE
from softcg.gl import constants as c
from softcg.gl.commands.matrices import plane_to_eye
from softcg.gl.context import Context
from softcg.gl.conversions import Numbers
from softcg.gl.entries import command
from softcg.gl.errors import ArgumentError, check_size, invalid_enum
from softcg.gl.state.variables import CLIP_PLANE_COUNT, FIELDS


@command()
def glViewport(gl: Context, x: int, y: int, width: int, height: int) -> None:
    check_size(width, height)
    gl.state.set(c.GL_VIEWPORT, x, y, min(width, MAX_PICTURE_SIDE), min(height, MAX_PICTURE_SIDE))


@command()
def glScissor(gl: Context, x: int, y: int, width: int, height: int) -> None:
    check_size(width, height)
    gl.state.set(c.GL_SCISSOR_BOX, x, y, width, height)


@command()
def glClipPlane(gl: Context, plane: int, equation: Numbers) -> None:
    if len(equation) < 4:
        raise ArgumentError(f"a plane has 4 numbers, not {len(equation)}")
    gl.state.write(FIELDS["clip_plane"], plane_to_eye(gl, equation[:4]), clip_plane_index(plane))


def clip_plane_index(plane: int) -> int:
    if not 0 <= plane - c.GL_CLIP_PLANE0 < CLIP_PLANE_COUNT:
        raise invalid_enum("clip plane", plane)
    return plane - c.GL_CLIP_PLANE0
