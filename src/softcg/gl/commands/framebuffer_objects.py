"""Framebuffer and renderbuffer objects (OpenGL 3.3, section 4.4)."""

from typing import Any

from softcg.arguments import MAX_PICTURE_SIDE
from softcg.gl import constants as c
from softcg.gl.context import Context
from softcg.gl.conversions import Unsigned, answer
from softcg.gl.entries import AT_ONCE, add_short_form, command
from softcg.gl.errors import invalid_enum, invalid_operation, invalid_value, look_up
from softcg.gl.names import name_of
from softcg.gl.pipeline.layout import MOST_LEVELS
from softcg.gl.state.framebuffer import (
    COLOR_ATTACHMENTS,
    DEPTH_BUFFER,
    STENCIL_BUFFER,
    Attachment,
    Framebuffer,
    Renderbuffer,
)
from softcg.gl.state.images import CHANNELS, FORMATS, SAMPLES, SOURCES, Format, Image
from softcg.gl.state.objects import generate, listed_names
from softcg.gl.state.textures import FACES, MOST_LAYERS, TARGETS, TextureObject
from softcg.gl.state.variables import DRAW_BUFFER_COUNT, FIELDS

_PLACES = {name: [place] for place, name in enumerate(COLOR_ATTACHMENTS)}
_PLACES |= {c.GL_DEPTH_ATTACHMENT: [DEPTH_BUFFER], c.GL_STENCIL_ATTACHMENT: [STENCIL_BUFFER]}
_PLACES |= {c.GL_DEPTH_STENCIL_ATTACHMENT: [DEPTH_BUFFER, STENCIL_BUFFER]}
_WINDOW_PLACES = {c.GL_FRONT_LEFT: [0], c.GL_BACK_LEFT: [1], c.GL_DEPTH: [DEPTH_BUFFER], c.GL_STENCIL: [STENCIL_BUFFER]}
_LAYERED = ("3D", "Cube", "1DArray", "2DArray", "2DMSArray")


def _bound(gl: Context, target: int) -> Framebuffer:
    if target not in (c.GL_FRAMEBUFFER, c.GL_DRAW_FRAMEBUFFER, c.GL_READ_FRAMEBUFFER):
        raise invalid_enum("target", target)
    return gl.read_framebuffer if target == c.GL_READ_FRAMEBUFFER else gl.draw_framebuffer


@command(when=AT_ONCE)
def glGenFramebuffers(gl: Context, n: int, framebuffers: Any = None) -> Any:
    return generate(gl.framebuffers, n, framebuffers)


@command(when=AT_ONCE)
def glBindFramebuffer(gl: Context, target: int, framebuffer: Unsigned) -> None:
    _bound(gl, target)
    chosen: Framebuffer = gl.window
    if framebuffer:
        gl.framebuffers[framebuffer] = chosen = gl.framebuffers.get(framebuffer) or Framebuffer(framebuffer)
    if target != c.GL_READ_FRAMEBUFFER and chosen is not gl.draw_framebuffer:
        gl.retarget()
        gl.draw_framebuffer.draw_buffers = [
            gl.state.read(FIELDS["draw_buffer"], k)[0] for k in range(DRAW_BUFFER_COUNT)
        ]
        gl.draw_framebuffer = chosen
        gl.set_draw_buffers(chosen.draw_buffers)
    if target != c.GL_DRAW_FRAMEBUFFER:
        gl.read_framebuffer.read_buffer, gl.read_framebuffer = gl.state.integer(c.GL_READ_BUFFER), chosen
        gl.state.set(c.GL_READ_BUFFER, chosen.read_buffer)


@command(when=AT_ONCE)
def glDeleteFramebuffers(gl: Context, n: Any, framebuffers: Any = None) -> None:
    for name in listed_names(n, framebuffers):
        deleted = gl.framebuffers.pop(name, None)
        for target in (c.GL_DRAW_FRAMEBUFFER, c.GL_READ_FRAMEBUFFER):
            if _bound(gl, target) is deleted:
                glBindFramebuffer(gl, target, Unsigned(0))


@command(when=AT_ONCE)
def glIsFramebuffer(gl: Context, framebuffer: Unsigned) -> int:
    return int(gl.framebuffers.get(framebuffer) is not None)


@command(when=AT_ONCE)
def glCheckFramebufferStatus(gl: Context, target: int) -> int:
    return _bound(gl, target).status()[0]


def _attach(gl: Context, target: int, name: int, attachment: Attachment | None) -> None:
    framebuffer, places = _bound(gl, target), look_up(_PLACES, name, "attachment")
    if framebuffer is gl.window:
        raise invalid_operation("no framebuffer object is bound")
    gl.retarget()
    for place in places:
        framebuffer.attachments.pop(place, None)
        framebuffer.attachments |= {place: attachment} if attachment else {}


def detach(gl: Context, deleted: TextureObject | Renderbuffer) -> None:
    """From the framebuffers that are bound. Others keep it alive."""
    for framebuffer in (gl.draw_framebuffer, gl.read_framebuffer):
        for place in [place for place, each in framebuffer.attachments.items() if each.owner is deleted]:
            gl.retarget()
            del framebuffer.attachments[place]


def _texture(gl: Context, name: int, level: int, layer: int) -> TextureObject:
    texture = gl.textures.named.get(name)
    if texture is None or texture.target == c.GL_TEXTURE_BUFFER:
        raise invalid_operation(f"{name} is no texture that can be attached; a new name must be bound first")
    if not (0 <= level < (MOST_LEVELS if TARGETS[texture.target].axes else 1) and 0 <= layer < MOST_LAYERS):
        raise invalid_value(f"there is no layer {layer} of level {level}")
    return texture


@command(when=AT_ONCE)
def glFramebufferTexture3D(
    gl: Context, target: int, attachment: int, textarget: int, texture: Unsigned, level: int, zoffset: int
) -> None:
    owner = _texture(gl, texture, level, zoffset) if texture else None
    if owner and owner.target != (c.GL_TEXTURE_CUBE_MAP if textarget in FACES else textarget):
        raise invalid_operation(f"texture {texture} is a {name_of(owner.target)}")
    layer = FACES.index(textarget) if textarget in FACES else zoffset
    _attach(gl, target, attachment, Attachment(owner, level, layer) if owner else None)


for _name in ("glFramebufferTexture1D", "glFramebufferTexture2D"):
    add_short_form(_name, glFramebufferTexture3D, AT_ONCE, {"zoffset"}, lambda _: {"zoffset": 0})


@command(when=AT_ONCE)
def glFramebufferTextureLayer(
    gl: Context, target: int, attachment: int, texture: Unsigned, level: int, layer: int
) -> None:
    owner = _texture(gl, texture, level, layer) if texture else None
    if owner and TARGETS[owner.target].shape not in _LAYERED:
        raise invalid_operation(f"a {name_of(owner.target)} has no layers")
    _attach(gl, target, attachment, Attachment(owner, level, layer) if owner else None)


@command(when=AT_ONCE)
def glFramebufferTexture(gl: Context, target: int, attachment: int, texture: Unsigned, level: int) -> None:
    owner = _texture(gl, texture, level, 0) if texture else None
    _attach(
        gl, target, attachment, Attachment(owner, level, 0, TARGETS[owner.target].shape in _LAYERED) if owner else None
    )


@command(when=AT_ONCE)
def glFramebufferRenderbuffer(
    gl: Context, target: int, attachment: int, renderbuffertarget: int, renderbuffer: Unsigned
) -> None:
    _check_target(renderbuffertarget)
    if renderbuffer and not gl.renderbuffers.get(renderbuffer):
        raise invalid_operation(f"{renderbuffer} is no renderbuffer; a new name must be bound first")
    owner = gl.renderbuffers.get(renderbuffer)
    _attach(gl, target, attachment, Attachment(owner) if owner else None)


def sizes_of(format: Format | None) -> list[int]:
    """The bits of red, green, blue, alpha, depth and stencil."""
    if format is None:
        return [0] * 6
    colors = [format.bits * (CHANNELS.get(format.base, 0) >> channel & 1) for channel in range(4)]
    return [*colors, format.bits * format.has_depth, 8 * format.has_stencil]


@command("iv", AT_ONCE)
def glGetFramebufferAttachmentParameter(
    gl: Context, target: int, attachment: int, pname: int, params: Any = None
) -> Any:
    framebuffer = _bound(gl, target)
    found = framebuffer.attachments.get(
        look_up(_PLACES if framebuffer.name else _WINDOW_PLACES, attachment, "attachment")[0]
    )
    values = {c.GL_FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE: c.GL_NONE, c.GL_FRAMEBUFFER_ATTACHMENT_OBJECT_NAME: 0}
    if found is None and pname not in values:
        raise invalid_operation("nothing is attached there")
    if found:
        owner, format = found.owner, found.image.format if found.image else None
        kind = c.GL_TEXTURE if isinstance(owner, TextureObject) else c.GL_RENDERBUFFER
        is_face = isinstance(owner, TextureObject) and owner.target == c.GL_TEXTURE_CUBE_MAP and not found.is_layered
        values = {
            c.GL_FRAMEBUFFER_ATTACHMENT_OBJECT_TYPE: kind if framebuffer.name else c.GL_FRAMEBUFFER_DEFAULT,
            c.GL_FRAMEBUFFER_ATTACHMENT_OBJECT_NAME: owner.name,
            c.GL_FRAMEBUFFER_ATTACHMENT_TEXTURE_LEVEL: found.level,
            c.GL_FRAMEBUFFER_ATTACHMENT_TEXTURE_CUBE_MAP_FACE: FACES.start + found.layer if is_face else 0,
            c.GL_FRAMEBUFFER_ATTACHMENT_TEXTURE_LAYER: 0 if is_face else found.layer,
            c.GL_FRAMEBUFFER_ATTACHMENT_LAYERED: found.is_layered,
            c.GL_FRAMEBUFFER_ATTACHMENT_COMPONENT_TYPE: format.kind if format else c.GL_NONE,
            c.GL_FRAMEBUFFER_ATTACHMENT_COLOR_ENCODING: c.GL_SRGB if format and format.is_srgb else c.GL_LINEAR,
            **dict(enumerate(sizes_of(format), c.GL_FRAMEBUFFER_ATTACHMENT_RED_SIZE)),
        }
    return answer([look_up(values, pname)], "iv", params)


# Renderbuffers


def _check_target(target: int) -> None:
    if target != c.GL_RENDERBUFFER:
        raise invalid_enum("target", target)


def _renderbuffer(gl: Context, target: int) -> Renderbuffer:
    _check_target(target)
    if gl.renderbuffer is None:
        raise invalid_operation("no renderbuffer is bound")
    return gl.renderbuffer


@command(when=AT_ONCE)
def glGenRenderbuffers(gl: Context, n: int, renderbuffers: Any = None) -> Any:
    return generate(gl.renderbuffers, n, renderbuffers)


@command(when=AT_ONCE)
def glBindRenderbuffer(gl: Context, target: int, renderbuffer: Unsigned) -> None:
    _check_target(target)
    if renderbuffer and not gl.renderbuffers.get(renderbuffer):
        gl.renderbuffers[renderbuffer] = Renderbuffer(renderbuffer)
    gl.renderbuffer = gl.renderbuffers.get(renderbuffer)


@command(when=AT_ONCE)
def glDeleteRenderbuffers(gl: Context, n: Any, renderbuffers: Any = None) -> None:
    for deleted in filter(None, [gl.renderbuffers.pop(name, None) for name in listed_names(n, renderbuffers)]):
        detach(gl, deleted)
        gl.renderbuffer = None if gl.renderbuffer is deleted else gl.renderbuffer


@command(when=AT_ONCE)
def glIsRenderbuffer(gl: Context, renderbuffer: Unsigned) -> int:
    return int(gl.renderbuffers.get(renderbuffer) is not None)


def drawable_image(internal: int, size: tuple[int, int, int], samples: int) -> Image:
    """A program that asks for more samples than there are gets those that there are: drivers have 8 or more."""
    if internal not in FORMATS or internal <= 4 or FORMATS[internal].base in SOURCES.keys() - CHANNELS:
        raise invalid_enum("format to draw to", internal)
    if min(*size, samples) < 0 or max(size) > MAX_PICTURE_SIDE or samples > 32:
        raise invalid_value(f"an image to draw to cannot be {size[0]}x{size[1]} with {samples} samples")
    image = Image(FORMATS[internal], size, samples=SAMPLES * bool(samples))
    image.check_memory()
    return image


@command(when=AT_ONCE)
def glRenderbufferStorageMultisample(
    gl: Context, target: int, samples: int, internalformat: int, width: int, height: int
) -> None:
    renderbuffer, image = _renderbuffer(gl, target), drawable_image(internalformat, (width, height, 1), samples)
    gl.retarget()
    renderbuffer.image = image


add_short_form(
    "glRenderbufferStorage", glRenderbufferStorageMultisample, AT_ONCE, {"samples"}, lambda _: {"samples": 0}
)


@command("iv", AT_ONCE)
def glGetRenderbufferParameter(gl: Context, target: int, pname: int, params: Any = None) -> Any:
    image = _renderbuffer(gl, target).image
    names = (
        c.GL_RENDERBUFFER_WIDTH,
        c.GL_RENDERBUFFER_HEIGHT,
        c.GL_RENDERBUFFER_INTERNAL_FORMAT,
        c.GL_RENDERBUFFER_SAMPLES,
    )
    own = (image.width, image.height, image.format.internal, image.samples) if image else (0, 0, c.GL_RGBA, 0)
    values = dict(zip(names, own, strict=True)) | dict(
        enumerate(sizes_of(image.format if image else None), c.GL_RENDERBUFFER_RED_SIZE)
    )
    return answer([look_up(values, pname)], "iv", params)
