"""Reading a texture's images back (sections 6.1.3 and 6.1.4)."""

from functools import partial
from typing import Any

import numpy as np

from softcg.gl import constants as c
from softcg.gl.answers import answer
from softcg.gl.client_memory import IMAGE_SUFFIXES
from softcg.gl.commands.texture_images import RANKS, check_format, check_target
from softcg.gl.commands.textures import bound_texture
from softcg.gl.context import Context
from softcg.gl.entries import AT_ONCE, command
from softcg.gl.errors import invalid_enum, look_up
from softcg.gl.forms import add_short_form
from softcg.gl.pixels import transfer
from softcg.gl.pixels.storage import INDEX_FORMATS, Layout
from softcg.gl.state.texels import FULL

# The channels of RGBA that each base format has, as it is read back.
_READ_BACK = {
    c.GL_ALPHA: {c.GL_TEXTURE_ALPHA_SIZE: 3},
    c.GL_LUMINANCE: {c.GL_TEXTURE_LUMINANCE_SIZE: 0},
    c.GL_LUMINANCE_ALPHA: {c.GL_TEXTURE_LUMINANCE_SIZE: 0, c.GL_TEXTURE_ALPHA_SIZE: 3},
    c.GL_INTENSITY: {c.GL_TEXTURE_INTENSITY_SIZE: 0},
    c.GL_RGB: {c.GL_TEXTURE_RED_SIZE + channel: channel for channel in range(3)},
    c.GL_RGBA: {c.GL_TEXTURE_RED_SIZE + channel: channel for channel in range(4)},
    c.GL_DEPTH_COMPONENT: {c.GL_TEXTURE_DEPTH_SIZE: 0},
}


@command(when=AT_ONCE)
def glGetTexImage(
    gl: Context, target: int, level: int, format: int, type: int, array: Any = None, outputType: Any = bytes
) -> Any:
    texture = bound_texture(gl, target)
    check_target(target, level, RANKS[target])
    image = texture.levels.get(level)
    height, width = (0, 0) if image is None else image.texels.shape[:2]
    layout = Layout(format, type, width, height)
    layout.check()
    if format in INDEX_FORMATS:
        raise invalid_enum("format", format)
    values = np.zeros((height, width, 4))
    if image is not None:
        check_format(format, image.base_format)
        values[..., 3] = 1
        for channel in _READ_BACK[image.base_format].values():
            values[..., channel] = image.texels[..., channel] / (FULL if image.texels.dtype == np.uint16 else 1)
    if format in (c.GL_LUMINANCE, c.GL_LUMINANCE_ALPHA):
        values[..., 1:3] = 0  # here luminance is red alone
    return transfer.deliver_image(gl, layout, values, array, outputType)


def _only_type(type: int, given: dict[str, Any]) -> dict[str, Any]:
    return {"type": type}


for _suffix, _type in IMAGE_SUFFIXES.items():
    add_short_form(f"glGetTexImage{_suffix}", glGetTexImage, AT_ONCE, {"type"}, partial(_only_type, _type))


@command("fv iv", AT_ONCE)
def glGetTexLevelParameter(gl: Context, target: int, level: int, pname: int, params: Any = None, *, suffix: str) -> Any:
    check_target(target, level, RANKS.get(target, 0))
    image = (gl.textures.proxies.get(target) or bound_texture(gl, target)).levels.get(level)
    values = {name: 0 for sizes in _READ_BACK.values() for name in sizes} | {c.GL_TEXTURE_INTERNAL_FORMAT: c.GL_RGBA}
    values |= dict.fromkeys((c.GL_TEXTURE_WIDTH, c.GL_TEXTURE_HEIGHT, c.GL_TEXTURE_DEPTH), 0)
    values |= {c.GL_TEXTURE_BORDER: 0, c.GL_TEXTURE_COMPRESSED: 0}
    if image is not None:
        values |= dict.fromkeys(_READ_BACK[image.base_format], 24 if image.base_format == c.GL_DEPTH_COMPONENT else 16)
        values |= {c.GL_TEXTURE_WIDTH: image.texels.shape[1], c.GL_TEXTURE_HEIGHT: len(image.texels)}
        values |= {c.GL_TEXTURE_BORDER: image.border, c.GL_TEXTURE_INTERNAL_FORMAT: image.internal_format}
        values[c.GL_TEXTURE_DEPTH] = 1
    return answer([look_up(values, pname)], suffix, params)
