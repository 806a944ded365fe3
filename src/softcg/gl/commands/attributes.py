"""The attribute stacks (section 6.1.15). Each entry is the action that restores what was pushed."""

from softcg.gl import constants as c
from softcg.gl import stream
from softcg.gl.context import Action, Context
from softcg.gl.conversions import Unsigned
from softcg.gl.entries import AT_ONCE, command
from softcg.gl.errors import GLError
from softcg.gl.state.variables import CLIENT, UNIT_COUNT

STACK_DEPTH = 16
_CURRENT = (*range(stream.NORMAL, stream.TEXCOORD + UNIT_COUNT), *range(stream.GENERIC + 1, stream.PASSING))


@command()
def glPushAttrib(gl: Context, mask: Unsigned) -> None:
    gl.track_color()
    saved, textures = bytes(gl.state.memory), gl.textures
    tags = _CURRENT if mask & c.GL_CURRENT_BIT else ()
    tokens = b"".join(stream.token(tag, 0, 0, 0, 0)[:4] + gl.queue.current()[tag].tobytes() for tag in tags)
    bound = {target: list(units) for target, units in textures.bound.items() if mask & c.GL_TEXTURE_BIT}
    parameters = {texture: dict(texture.parameters) for units in bound.values() for texture in set(units)}

    def restore() -> None:
        gl.track_color()
        gl.queue.tokens += tokens
        gl.state.restore(saved, mask)
        for texture, own in parameters.items():
            texture.parameters = own
        for target, units in bound.items():  # any may have been deleted since
            default = textures.defaults[target]
            textures.bound[target] = [each if textures.named.get(each.name) is each else default for each in units]

    _push(gl.attribute_stack, restore)


@command()
def glPopAttrib(gl: Context) -> None:
    _pop(gl.attribute_stack)


@command(when=AT_ONCE)
def glPushClientAttrib(gl: Context, mask: Unsigned) -> None:
    saved, array = bytes(gl.state.memory), gl.vertex_array
    pointers, elements = dict(array.pointers), array.elements

    def restore() -> None:
        gl.state.restore(saved, mask << CLIENT)
        if mask & c.GL_CLIENT_VERTEX_ARRAY_BIT and (not array.name or gl.vertex_arrays.get(array.name) is array):
            gl.vertex_array, array.pointers, array.elements = array, pointers, elements

    _push(gl.client_attribute_stack, restore)


@command(when=AT_ONCE)
def glPopClientAttrib(gl: Context) -> None:
    _pop(gl.client_attribute_stack)


def _push(stack: list[Action], restore: Action) -> None:
    if len(stack) == STACK_DEPTH:
        raise GLError(c.GL_STACK_OVERFLOW, f"the stack holds {STACK_DEPTH} sets of attributes: is a pop missing?")
    stack.append(restore)


def _pop(stack: list[Action]) -> None:
    if not stack:
        raise GLError(c.GL_STACK_UNDERFLOW, "no attributes were pushed")
    stack.pop()()
