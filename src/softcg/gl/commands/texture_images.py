"""Specifying texture images (OpenGL 3.3, sections 3.8.3 to 3.8.7), and reading them back.

A call of any rank is one of three dimensions. A 1D array's rows are its layers, and a cube's faces are too.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from softcg.gl import constants as c
from softcg.gl.client_memory import IMAGE_SUFFIXES, TYPES, as_array, as_bytes, first, offset_in_buffer
from softcg.gl.commands.framebuffer_objects import drawable_image, sizes_of
from softcg.gl.commands.pixel_rectangles import read_pixels
from softcg.gl.commands.textures import bound_texture
from softcg.gl.context import Action, Context
from softcg.gl.conversions import Unsigned, answer
from softcg.gl.entries import AT_ONCE, LISTED, UNPACKS, add_short_form, command
from softcg.gl.errors import check_size, invalid_enum, invalid_operation, invalid_value, look_up
from softcg.gl.names import by_enumerant, name_of
from softcg.gl.pipeline.layout import BYTES, DEPTH, MOST_LEVELS
from softcg.gl.pipeline.texels import FARTHEST
from softcg.gl.pixels import (
    INDEX_FORMATS,
    INTEGER_FORMATS,
    Array,
    Layout,
    check_image_size,
    deliver_image,
    pack_tightly,
    shaped_image,
    source_of,
    transferred,
    unpack,
)
from softcg.gl.state import textures
from softcg.gl.state.images import FORMATS, S3TC, SOURCES, SRGB_S3TC, Format, Image, Size, decode, encode
from softcg.gl.state.textures import ALL_FACES, FACES, PROXIES, TARGETS, TextureObject, mipmap_chain


def _kind_of(target: int) -> int:
    return c.GL_TEXTURE_CUBE_MAP if target in FACES else PROXIES.get(target, target)


def _check_target(target: int, level: int, rank: int | None) -> None:
    kind = look_up(TARGETS, _kind_of(target), "target")
    if target == c.GL_TEXTURE_CUBE_MAP or rank not in (None, kind.rank):
        raise invalid_enum("target", target)
    if not 0 <= level < (MOST_LEVELS if kind.axes else 1):
        raise invalid_value(f"there is no level {level}")


def _in_layers(target: int, x: int, y: int, z: int, blank: int) -> Size:
    return (x, blank, y) if _kind_of(target) == c.GL_TEXTURE_1D_ARRAY else (x, y, z)


def _new_image(target: int, internal: int, size: Size, border: int) -> Image:
    kind = TARGETS[_kind_of(target)]
    margins = tuple(border * (axis < kind.axes) for axis in range(3))
    inner = [side - 2 * margin for side, margin in zip(_in_layers(target, *size, 1), margins, strict=True)]
    is_oblong_face = kind.shape == "Cube" and inner[0] != inner[1]
    if border not in ((0, 1) if kind.axes else (0,)) or min(inner) < 0 or is_oblong_face:
        raise invalid_value(f"a {name_of(target)} cannot have {size[0]}x{size[1]} texels with a border of {border}")
    if internal not in FORMATS or FORMATS[internal].base == c.GL_STENCIL_INDEX:
        raise invalid_value(f"{name_of(internal)} is not a supported internal format")
    if FORMATS[internal].has_depth and kind.shape == "3D":
        raise invalid_operation("a 3D texture cannot hold depths")
    return Image(FORMATS[internal], (inner[0], inner[1], 6 if kind.shape == "Cube" else inner[2]), margins)  # type: ignore


def _largest(target: int, level: int) -> Size:
    side = (textures.LARGEST_VOLUME if _kind_of(target) == c.GL_TEXTURE_3D else textures.LARGEST) >> level
    return side, side, side if _kind_of(target) == c.GL_TEXTURE_3D else textures.MOST_LAYERS


def _check_fits(target: int, level: int, image: Image) -> None:
    if any(np.greater(image.size, _largest(target, level))):
        side, _, layers = _largest(target, level)
        raise invalid_value(f"level {level} is at most {side} texels a side, with at most {layers} layers")
    image.check_memory()


def _check_format(format: int, own: Format) -> None:
    is_depth = format in (c.GL_DEPTH_COMPONENT, c.GL_DEPTH_STENCIL)
    if format == c.GL_STENCIL_INDEX or is_depth != own.has_depth or (format in INTEGER_FORMATS) != own.is_integer:
        raise invalid_operation(f"{name_of(format)} does not go with a texture of {name_of(own.internal)}")


def _unpack(gl: Context, layout: Layout, pixels: Any) -> Callable[[], Array]:
    """Reads the program's memory now, and leaves pixel transfer for when the call is executed."""
    pack_tightly(gl.state)
    return partial(transferred, gl, unpack(gl.state, layout, source_of(gl, pixels)), layout.format)


def _changeable(gl: Context, target: int, is_replaced: bool) -> TextureObject:
    """With nothing queued that reads or draws to the texels that are to change."""
    texture = bound_texture(gl, _kind_of(target) if target in FACES else target)
    if is_replaced and texture.is_immutable:
        raise invalid_operation("glTexStorage has fixed the texture's levels")
    if gl.draw_framebuffer is not gl.window or texture.batch == gl.queue.batch:
        gl.retarget()
    return texture


def _define(gl: Context, target: int, level: int, image: Image, values: Array | None) -> None:
    texture = _changeable(gl, target, is_replaced=True)
    old = texture.levels.get(level)
    if target in FACES:
        if old and (old.size, old.format, old.border) == (image.size, image.format, image.border):
            image = old
        image.faces |= 1 << FACES.index(target)
    texture.set_level(level, image)
    if values is not None:
        _write(texture, level, _planes(image, target), values)


def _planes(image: Image, target: int) -> Array:
    return image.texels[FACES.index(target)][None] if target in FACES else image.texels


def _write(texture: TextureObject, level: int, texels: Array, values: Array) -> None:
    image = texture.levels[level]
    words = encode(image.format, values).reshape(texels.shape)
    texels[...] = words | (texels & ~FARTHEST) if image.format.has_stencil and values.shape[-1] == 1 else words
    if texture[c.GL_GENERATE_MIPMAP] and level == texture.base_level and _can_be_filtered(texture, image):
        texture.generate_mipmaps()


def _can_be_filtered(texture: TextureObject, image: Image) -> bool:
    is_whole = image.faces == ALL_FACES * (texture.target == c.GL_TEXTURE_CUBE_MAP)
    return is_whole and all(image.size) and not image.format.is_integer


@command(when=UNPACKS)
def glTexImage3D(
    gl: Context,
    target: int,
    level: int,
    internalformat: int,
    width: int,
    height: int,
    depth: int,
    border: int,
    format: int,
    type: int,
    pixels: Any,
    *,
    rank: int = 3,
) -> Action:
    _check_target(target, level, rank)
    image = _new_image(target, internalformat, (width, height, depth), border)
    layout = Layout(format, type, width, height, depth if rank == 3 else None)
    layout.check()
    _check_format(format, image.format)
    if target in PROXIES:  # never compiled into a list
        gl.textures.proxies[target].levels.pop(level, None)
        if not any(np.greater(image.size, _largest(target, level))):
            gl.textures.proxies[target].levels[level] = image
        return lambda: None
    _check_fits(target, level, image)
    is_blank = offset_in_buffer(pixels) == 0 and not gl.state[c.GL_PIXEL_UNPACK_BUFFER_BINDING]
    values = None if is_blank else _unpack(gl, layout, pixels)
    return lambda: _define(gl, target, level, Image(image.format, image.size, image.border), values and values())


@command(when=UNPACKS)
def glTexSubImage3D(
    gl: Context,
    target: int,
    level: int,
    xoffset: int,
    yoffset: int,
    zoffset: int,
    width: int,
    height: int,
    depth: int,
    format: int,
    type: int,
    pixels: Any,
    *,
    rank: int = 3,
) -> Action:
    _check_target(target, level, rank)
    check_size(width, min(height, depth))
    values = _unpack(gl, Layout(format, type, width, height, depth if rank == 3 else None), pixels)

    def read(own: Format) -> Array:
        _check_format(format, own)
        return values()

    return partial(_replace, gl, target, level, (xoffset, yoffset, zoffset), (width, height, depth), read)


def _replace(gl: Context, target: int, level: int, corner: Size, size: Size, read: Callable[[Format], Array]) -> None:
    texture = _changeable(gl, target, is_replaced=False)
    if (image := texture.levels.get(level)) is None:
        raise invalid_operation(f"level {level} has no image yet")
    starts, size = np.add(_in_layers(target, *corner, 0), image.border), _in_layers(target, *size, 1)
    texels, values = _planes(image, target), read(image.format)
    if min(*starts, *size) < 0 or any(starts + size > texels.shape[2::-1]):
        raise invalid_value(f"{size[0]}x{size[1]} texels at {corner[:2]} do not fit in {image.size[0]}x{image.size[1]}")
    region = tuple(slice(start, start + count) for start, count in zip(starts[::-1], size[::-1], strict=True))
    _write(texture, level, texels[region], values)


def _copied(gl: Context, box: tuple[int, int, int, int], format: Format) -> Array:
    colors = c.GL_RGBA_INTEGER if format.is_integer else c.GL_RGBA
    return read_pixels(gl, *box, format.base if format.has_depth else colors)


@command()
def glCopyTexImage2D(
    gl: Context,
    target: int,
    level: int,
    internalformat: int,
    x: int,
    y: int,
    width: int,
    height: int,
    border: int,
    *,
    rank: int = 2,
) -> None:
    if internalformat <= 4 or internalformat not in FORMATS:
        raise invalid_enum("internal format", internalformat)
    _check_target(target, level, rank)
    image = _new_image(target, internalformat, (width, height, 1), border)
    _check_fits(target, level, image)
    _define(gl, target, level, image, _copied(gl, (x, y, width, height), image.format))


@command()
def glCopyTexSubImage3D(
    gl: Context,
    target: int,
    level: int,
    xoffset: int,
    yoffset: int,
    zoffset: int,
    x: int,
    y: int,
    width: int,
    height: int,
    *,
    rank: int = 3,
) -> None:
    _check_target(target, level, rank)
    _replace(
        gl, target, level, (xoffset, yoffset, zoffset), (width, height, 1), partial(_copied, gl, (x, y, width, height))
    )


def _from_shape(type: int, rank: int, given: dict[str, Any]) -> dict[str, Any]:
    values = as_array(given["pixels"], TYPES[type])
    width, height = shaped_image(values, type)[1:] if rank == 2 else (len(values), 1)
    return _FLAT[rank] | {"pixels": values, "type": type, "width": width, "height": height}


_FLAT: dict[int, dict[str, Any]] = {2: {"depth": 1, "zoffset": 0, "rank": 2}}
_FLAT[1] = _FLAT[2] | {"height": 1, "yoffset": 0, "rank": 1}
for _function in (glTexImage3D, glTexSubImage3D, glCopyTexImage2D, glCopyTexSubImage3D):
    _unpacks = "Copy" not in _function.__name__
    for _rank in range(1, int(_function.__name__[-2])):
        _name, _fill = f"{_function.__name__[:-2]}{_rank}D", partial(lambda rank, _: _FLAT[rank], _rank)
        add_short_form(_name, _function, UNPACKS if _unpacks else LISTED, set(_FLAT[_rank]), _fill)
        for _suffix, _type in IMAGE_SUFFIXES.items() if _unpacks else ():
            _dropped = {"width", "height", "type", *_FLAT[_rank]}
            add_short_form(_name + _suffix, _function, UNPACKS, _dropped, partial(_from_shape, _type, _rank))


@command(when=AT_ONCE)
def glTexStorage3D(
    gl: Context, target: int, levels: int, internalformat: int, width: int, height: int, depth: int, *, rank: int = 3
) -> None:
    if target not in TARGETS or TARGETS[target].rank != rank:
        raise invalid_enum("target", target)
    image = _new_image(target, internalformat, (width, height, depth), 0)
    _check_fits(target, 0, image)
    sizes = mipmap_chain(image.size, TARGETS[target].axes)
    if 0 in image.size or not 1 <= levels <= len(sizes):
        raise invalid_value(f"{width}x{height} texels cannot have {levels} levels")
    texture = _changeable(gl, target, is_replaced=True)
    texture.levels, texture.is_immutable = {}, True
    for level, size in enumerate(sizes[:levels]):
        texture.set_level(level, Image(image.format, size))
        texture.levels[level].faces = ALL_FACES * (target == c.GL_TEXTURE_CUBE_MAP)


@command(when=AT_ONCE)
def glTexImage3DMultisample(
    gl: Context,
    target: int,
    samples: int,
    internalformat: int,
    width: int,
    height: int,
    depth: int,
    fixedsamplelocations: bool,
    *,
    rank: int = 3,
) -> None:
    if target != (c.GL_TEXTURE_2D_MULTISAMPLE_ARRAY if rank == 3 else c.GL_TEXTURE_2D_MULTISAMPLE):
        raise invalid_enum("target", target)
    _define(gl, target, 0, drawable_image(internalformat, (width, height, depth), samples or -1), None)


add_short_form("glTexStorage1D", glTexStorage3D, AT_ONCE, set(_FLAT[1]), lambda _: _FLAT[1])
add_short_form("glTexStorage2D", glTexStorage3D, AT_ONCE, set(_FLAT[2]), lambda _: _FLAT[2])
add_short_form("glTexImage2DMultisample", glTexImage3DMultisample, AT_ONCE, set(_FLAT[2]), lambda _: _FLAT[2])


@command(when=AT_ONCE)
def glTexBuffer(gl: Context, target: int, internalformat: int, buffer: Unsigned) -> None:
    format = look_up(FORMATS, internalformat, "internal format")
    if target != c.GL_TEXTURE_BUFFER:
        raise invalid_enum("target", target)
    is_plain = format.base in SOURCES and format.kind != c.GL_SIGNED_NORMALIZED and not format.is_srgb
    if not is_plain or format.bits not in (8, 16, 32) or internalformat <= 4:
        raise invalid_enum("format of a buffer texture", internalformat)
    if buffer and not gl.buffers.get(buffer):
        raise invalid_operation(f"{buffer} is no buffer")
    texture, source = bound_texture(gl, target), gl.buffers.get(buffer)
    texture.buffer = (source, format) if source else None
    texture.set_level(0, Image(format, (0, 1, 1)))


@command(when=AT_ONCE)
def glGenerateMipmap(gl: Context, target: int) -> None:
    if not look_up(TARGETS, target, "target").axes:
        raise invalid_enum("target", target)
    texture = _changeable(gl, target, is_replaced=False)
    if (base := texture.levels.get(texture.base_level)) and all(base.size):
        if not _can_be_filtered(texture, base):
            raise invalid_operation("mipmaps cannot be made of integers, or of a cube that lacks a face")
        texture.generate_mipmaps()


# Compressed images are kept uncompressed. For each format, Pillow's name and mode for its blocks, and their bytes.
_S3TC_BLOCKS = [("BC1", "RGBA", 8), ("BC1", "RGBA", 8), ("BC2", "RGBA", 16), ("BC3", "RGBA", 16)]
_BLOCKS = dict(zip([*S3TC, *SRGB_S3TC], 2 * _S3TC_BLOCKS, strict=True))
_BLOCKS |= {c.GL_COMPRESSED_RED_RGTC1: ("BC4", "L", 8), c.GL_COMPRESSED_RG_RGTC2: ("BC5", "RGB", 16)}
_BLOCKS |= {c.GL_COMPRESSED_SIGNED_RED_RGTC1: ("BC5S", "RGB", 8), c.GL_COMPRESSED_SIGNED_RG_RGTC2: ("BC5S", "RGB", 16)}


def _decompress(gl: Context, internal: int, size: Size, byte_count: Any, data: Any) -> Array:
    """PyOpenGL leaves the count of bytes out, so that the data take its place."""
    from PIL.Image import frombytes

    (name, mode, block_bytes), (width, height, depth) = look_up(_BLOCKS, internal, "compressed format"), size
    check_image_size(width, height)
    across, down = -(-width // 4), -(-height // 4)
    if not across * down * depth:
        return np.zeros((0, 0, 4), np.uint8)
    given = as_bytes(as_array(source_of(gl, byte_count if data is None else data)))
    blocks = first(across * down * depth * block_bytes, given, np.uint8).reshape(-1, block_bytes)
    if internal == c.GL_COMPRESSED_SIGNED_RED_RGTC1:  # Pillow has signed blocks only in pairs
        blocks = np.tile(blocks, 2)
    picture = frombytes(mode, (width, 4 * down * depth), blocks.tobytes(), "bcn", int(name[2]), name)
    values = np.asarray(picture.convert("RGBA")).reshape(depth, -1, width, 4)[:, :height]
    return (values - np.float32(128)) / 127 if name == "BC5S" else values


@command(when=UNPACKS)
def glCompressedTexImage3D(
    gl: Context,
    target: int,
    level: int,
    internalformat: int,
    width: int,
    height: int,
    depth: int,
    border: int,
    imageSize: Any,
    data: Any = None,
    *,
    rank: int = 3,
) -> Action:
    _check_target(target, level, rank)
    look_up(_BLOCKS, internalformat, "compressed format")
    image = _new_image(target, internalformat, (width, height, depth), -bool(border))
    _check_fits(target, level, image)
    values = _decompress(gl, internalformat, (width, height, depth), imageSize, data)
    return lambda: _define(gl, target, level, Image(image.format, image.size), values)


@command(when=UNPACKS)
def glCompressedTexSubImage3D(
    gl: Context,
    target: int,
    level: int,
    xoffset: int,
    yoffset: int,
    zoffset: int,
    width: int,
    height: int,
    depth: int,
    format: int,
    imageSize: Any,
    data: Any = None,
    *,
    rank: int = 3,
) -> Action:
    _check_target(target, level, rank)
    check_size(width, min(height, depth))
    values = _decompress(gl, format, (width, height, depth), imageSize, data)

    def read(own: Format) -> Array:
        if own.internal != format or (xoffset | yoffset) % 4:
            raise invalid_operation("the blocks must be of the texture's own format, and start at multiples of 4")
        return values

    return partial(_replace, gl, target, level, (xoffset, yoffset, zoffset), (width, height, depth), read)


add_short_form("glCompressedTexImage2D", glCompressedTexImage3D, UNPACKS, set(_FLAT[2]), lambda _: _FLAT[2])
add_short_form("glCompressedTexSubImage2D", glCompressedTexSubImage3D, UNPACKS, set(_FLAT[2]), lambda _: _FLAT[2])


# Reading a texture's images back (sections 6.1.3 and 6.1.4).


@command(when=AT_ONCE)
def glGetTexImage(
    gl: Context, target: int, level: int, format: int, type: int, array: Any = None, outputType: Any = bytes
) -> Any:
    _check_target(target, level, None)
    texture = bound_texture(gl, _kind_of(target) if target in FACES else target)
    if not (rank := TARGETS[texture.target].rank):
        raise invalid_enum("target", target)
    image = texture.levels.get(level)
    texels = _planes(image, target) if image else np.zeros((0, 0, 0, 1), np.int32)
    layers, height, width = texels.shape[:3]
    layout = Layout(format, type, width, *((height, layers) if rank == 3 else (height * layers, None)))
    layout.check()
    if format in INDEX_FORMATS:
        raise invalid_enum("format", format)
    values: Array = np.zeros((0, 0, 4))
    if image:
        _check_format(format, image.format)
        gl.finish()
        values = np.array(decode(image.format, texels)).reshape(
            layers * height, width, 2 if image.format.has_depth else 4
        )
        if image.format.storage != DEPTH and (
            SOURCES[image.format.base][1] == 0 or format in (c.GL_LUMINANCE, c.GL_LUMINANCE_ALPHA)
        ):
            values[..., 1:3] = 0  # here luminance is red alone
        if image.format.base == c.GL_INTENSITY:
            values[..., 3] = 255 if image.format.storage == BYTES else 1
    return deliver_image(gl, layout, values, array, outputType)


def _only_type(type: int, given: dict[str, Any]) -> dict[str, Any]:
    return {"type": type}


for _suffix, _type in IMAGE_SUFFIXES.items():
    add_short_form(f"glGetTexImage{_suffix}", glGetTexImage, AT_ONCE, {"type"}, partial(_only_type, _type))

_COMPONENTS = ("RED", "GREEN", "BLUE", "ALPHA", "DEPTH", "STENCIL", "LUMINANCE", "INTENSITY")


@command("fv iv", AT_ONCE)
def glGetTexLevelParameter(gl: Context, target: int, level: int, pname: int, params: Any = None, *, suffix: str) -> Any:
    _check_target(target, level, None)
    image = (gl.textures.proxies.get(target) or bound_texture(gl, _kind_of(target))).levels.get(level)
    if image and target in FACES and not image.faces >> FACES.index(target) & 1:
        image = None
    format, size = image.format if image else None, (0, 0, 0)
    bits = dict(zip(_COMPONENTS, [*sizes_of(format), 0, 0], strict=True))
    if image and format:
        size = (
            image.width,
            image.height,
            1 if _kind_of(target) == c.GL_TEXTURE_CUBE_MAP else image.size[2] + 2 * image.border[2],
        )
        size = (size[0], size[2], 1) if _kind_of(target) == c.GL_TEXTURE_1D_ARRAY else size
        bits |= {name: format.bits for name in ("ALPHA", "LUMINANCE", "INTENSITY") if name in name_of(format.base)}
    values = {
        **{f"{name}_SIZE": count for name, count in bits.items()},
        **{f"{name}_TYPE": format.kind if format and count else c.GL_NONE for name, count in bits.items()},
        **dict(zip(("WIDTH", "HEIGHT", "DEPTH"), size, strict=True)),
        "INTERNAL_FORMAT": format.internal if format else c.GL_RGBA,
        "BORDER": image.border[0] if image else 0,
        "SAMPLES": image.samples if image else 0,
        "FIXED_SAMPLE_LOCATIONS": 1,
        "COMPRESSED": 0,
        "SHARED_SIZE": 0,
    }
    return answer([look_up(by_enumerant("TEXTURE_", values), pname)], suffix, params)
