"""glGet and its kin (section 6.1)."""

import re
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from softcg.arguments import MAX_PICTURE_SIDE
from softcg.gl import constants as c
from softcg.gl import stream
from softcg.gl.commands import attributes, buffers, lists, pixel_rectangles, programs, selection, transformations
from softcg.gl.commands.arrays import ARRAYS, tag_of
from softcg.gl.commands.framebuffer_objects import sizes_of
from softcg.gl.commands.settings import draw_buffer_index, is_switch
from softcg.gl.context import Context
from softcg.gl.conversions import answer
from softcg.gl.entries import AT_ONCE, add_entry, command
from softcg.gl.errors import invalid_enum, look_up
from softcg.gl.names import all_constants, by_enumerant, name_of
from softcg.gl.pipeline.layout import WIDEST
from softcg.gl.state import evaluators, textures
from softcg.gl.state.framebuffer import DEPTH_BUFFER, STENCIL_BUFFER
from softcg.gl.state.images import SAMPLES
from softcg.gl.state.objects import Buffer, Pointer
from softcg.gl.state.variables import DRAW_BUFFER_COUNT, FIELDS, GENERAL, LEVEL, REAL
from softcg.glsl import abi
from softcg.glsl.source import STAGES
from softcg.raster.transform import SUBPIXEL_BITS
from softcg.shading.view import MSAA_PATTERNS, SAMPLE_BITS

EXTENSIONS = {
    "ARB": """blend_func_extended color_buffer_float compatibility copy_buffer depth_clamp depth_texture
        draw_buffers draw_elements_base_vertex draw_instanced explicit_attrib_location explicit_uniform_location
        fragment_coord_conventions framebuffer_object framebuffer_sRGB half_float_pixel half_float_vertex
        instanced_arrays map_buffer_range multisample multitexture occlusion_query occlusion_query2 pixel_buffer_object
        point_parameters point_sprite provoking_vertex sampler_objects seamless_cube_map shader_bit_encoding
        shader_texture_lod shading_language_100 shading_language_420pack shadow sync texture_border_clamp
        texture_buffer_object texture_cube_map texture_env_add texture_env_combine texture_env_dot3
        texture_filter_anisotropic texture_float texture_mirrored_repeat texture_multisample texture_non_power_of_two
        texture_rectangle texture_rg texture_storage texture_swizzle timer_query transpose_matrix uniform_buffer_object
        vertex_array_bgra vertex_array_object vertex_buffer_object vertex_type_2_10_10_10_rev window_pos
        shader_objects vertex_shader fragment_shader""",
    "EXT": """bgra blend_color blend_equation_separate blend_func_separate blend_minmax blend_subtract
        draw_range_elements fog_coord framebuffer_blit framebuffer_multisample framebuffer_object multi_draw_arrays
        packed_depth_stencil packed_pixels provoking_vertex rescale_normal secondary_color separate_specular_color
        shadow_funcs stencil_wrap texture3D texture_array texture_edge_clamp texture_filter_anisotropic texture_lod_bias
        texture_sRGB""",
    "SGIS": "generate_mipmap texture_edge_clamp texture_lod",
}
EXTENSION_NAMES = [f"GL_{maker}_{name}" for maker, names in EXTENSIONS.items() for name in names.split()]
VERSION = (3, 3)
_STRINGS = {
    c.GL_VENDOR: "softcg",
    c.GL_RENDERER: "softcg software rasteriser",
    c.GL_VERSION: "3.3 softcg",
    c.GL_SHADING_LANGUAGE_VERSION: "3.30",
    c.GL_EXTENSIONS: " ".join(EXTENSION_NAMES),
}

_LIMITS: dict[str, Sequence[float]] = {
    **{"MAX" + re.sub("([A-Z])", r"_\1", name).upper(): [value] for name, value in abi.LIMITS.items()},
    "MAJOR_VERSION MINOR_VERSION": [3],
    "NUM_EXTENSIONS": [len(EXTENSION_NAMES)],
    "MIN_PROGRAM_TEXEL_OFFSET": [abi.LEAST_TEXEL_OFFSET],
    "MAX_COLOR_ATTACHMENTS": [DRAW_BUFFER_COUNT],
    "MAX_VERTEX_UNIFORM_BLOCKS MAX_GEOMETRY_UNIFORM_BLOCKS MAX_FRAGMENT_UNIFORM_BLOCKS": [abi.BLOCKS_PER_STAGE],
    "MAX_COMBINED_UNIFORM_BLOCKS MAX_UNIFORM_BUFFER_BINDINGS": [buffers.INDEXED[c.GL_UNIFORM_BUFFER]],
    " ".join(f"MAX_COMBINED_{stage.upper()}_UNIFORM_COMPONENTS" for stage in STAGES): [
        abi.LIMITS["VertexUniformComponents"] + abi.BLOCKS_PER_STAGE * abi.BLOCK_BYTES // 4
    ],
    "MAX_UNIFORM_BLOCK_SIZE MAX_UNIFORM_LOCATIONS": [abi.BLOCK_BYTES],
    "UNIFORM_BUFFER_OFFSET_ALIGNMENT": [buffers.OFFSET_ALIGNMENT],
    "MAX_TRANSFORM_FEEDBACK_SEPARATE_ATTRIBS": [programs.MOST_CAPTURED],
    "MAX_TRANSFORM_FEEDBACK_INTERLEAVED_COMPONENTS MAX_TRANSFORM_FEEDBACK_SEPARATE_COMPONENTS": [
        abi.LIMITS["VaryingFloats"]
    ],
    "MAX_SAMPLES MAX_COLOR_TEXTURE_SAMPLES MAX_DEPTH_TEXTURE_SAMPLES MAX_INTEGER_SAMPLES": [SAMPLES],
    "MAX_SAMPLE_MASK_WORDS MAX_DUAL_SOURCE_DRAW_BUFFERS": [1],
    "MAX_RENDERBUFFER_SIZE": [MAX_PICTURE_SIDE],
    "MAX_3D_TEXTURE_SIZE": [textures.LARGEST_VOLUME],
    "MAX_ARRAY_TEXTURE_LAYERS": [textures.MOST_LAYERS],
    "MAX_TEXTURE_BUFFER_SIZE": [textures.MOST_BUFFER_TEXELS],
    "MAX_TEXTURE_MAX_ANISOTROPY": [textures.MOST_ANISOTROPY],
    "MAX_MODELVIEW_STACK_DEPTH MAX_PROJECTION_STACK_DEPTH MAX_TEXTURE_STACK_DEPTH": [transformations.STACK_DEPTH],
    "MAX_ATTRIB_STACK_DEPTH MAX_CLIENT_ATTRIB_STACK_DEPTH": [attributes.STACK_DEPTH],
    "MAX_NAME_STACK_DEPTH": [selection.STACK_DEPTH],
    "MAX_LIST_NESTING": [lists.MOST_NESTING],
    "MAX_EVAL_ORDER": [evaluators.MOST_ORDER],
    "MAX_PIXEL_MAP_TABLE": [pixel_rectangles.LONGEST],
    "MAX_TEXTURE_SIZE MAX_CUBE_MAP_TEXTURE_SIZE MAX_RECTANGLE_TEXTURE_SIZE": [textures.LARGEST],
    "MAX_TEXTURE_LOD_BIAS": [16],
    "MAX_VIEWPORT_DIMS": [MAX_PICTURE_SIDE] * 2,
    "MAX_ELEMENTS_VERTICES MAX_ELEMENTS_INDICES": [stream.MOST_VERTICES],
    "SUBPIXEL_BITS": [SUBPIXEL_BITS],
    "POINT_SIZE_RANGE LINE_WIDTH_RANGE ALIASED_POINT_SIZE_RANGE ALIASED_LINE_WIDTH_RANGE": [1, WIDEST],
    "POINT_SIZE_GRANULARITY LINE_WIDTH_GRANULARITY": [2.0**-SUBPIXEL_BITS],
    "ACCUM_RED_BITS ACCUM_GREEN_BITS ACCUM_BLUE_BITS ACCUM_ALPHA_BITS": [16],
    "RGBA_MODE": [1],
    "COMPRESSED_TEXTURE_FORMATS": [],
    "INDEX_MODE INDEX_BITS STEREO AUX_BUFFERS CONTEXT_FLAGS NUM_COMPRESSED_TEXTURE_FORMATS": [0],
    "MAX_SERVER_WAIT_TIMEOUT QUADS_FOLLOW_PROVOKING_VERTEX_CONVENTION": [0],
}
LIMITS = by_enumerant("", _LIMITS)


def _current(tag: int, count: int) -> Callable[[Context], Any]:
    return lambda gl: gl.queue.current()[tag + gl.state.unit if tag == stream.TEXCOORD else tag, :count].tolist()


def _transposed(name: int) -> Callable[[Context], Any]:
    return lambda gl: transformations.transposed(gl.state.values(name))


def _output_size(gl: Context, mode: int) -> int:
    return len(gl.selection.outputs[mode].memory) if mode in gl.selection.outputs else 0


def _bits(gl: Context, index: int) -> int:
    """Of red, green, blue, alpha, depth or stencil."""
    places = {4: [DEPTH_BUFFER], 5: [STENCIL_BUFFER]}.get(index, range(DRAW_BUFFER_COUNT))
    view = next(filter(None, map(gl.draw_framebuffer.view, places)), None)
    return sizes_of(view and view.image.format)[index]


def _is_float(gl: Context) -> bool:
    view = next(filter(None, map(gl.draw_framebuffer.view, range(DRAW_BUFFER_COUNT))), None)
    return view is not None and view.image.format.kind == c.GL_FLOAT


def _texture_buffer(gl: Context) -> tuple[int, int]:
    """Its name and its format."""
    source = gl.textures.bound[c.GL_TEXTURE_BUFFER][gl.state.image_unit].buffer
    return (source[0].name, source[1].internal) if source else (0, c.GL_LUMINANCE8)


def _draw_buffer(gl: Context, index: int) -> Any:
    return gl.state.read(FIELDS["draw_buffer"], index)


def _bound_texture(gl: Context, target: int) -> int:
    return gl.textures.bound[target][gl.state.image_unit].name


_RASTER_SECONDARY_COLOR = all_constants()["GL_CURRENT_RASTER_SECONDARY_COLOR"]
# State that is not in the record.
COMPUTED: dict[int, Callable[[Context], Any]] = {
    c.GL_CURRENT_COLOR: _current(stream.COLOR, 4),
    c.GL_CURRENT_SECONDARY_COLOR: _current(stream.SECONDARY_COLOR, 4),
    _RASTER_SECONDARY_COLOR: lambda gl: [*gl.state.read(FIELDS["raster_secondary_color"]), 1],
    c.GL_CURRENT_NORMAL: _current(stream.NORMAL, 3),
    c.GL_CURRENT_TEXTURE_COORDS: _current(stream.TEXCOORD, 4),
    c.GL_CURRENT_FOG_COORD: _current(stream.FOG_COORD, 1),
    c.GL_CURRENT_INDEX: _current(stream.INDEX, 1),
    c.GL_EDGE_FLAG: lambda gl: bool(gl.queue.current()[stream.EDGE_FLAG, 0]),
    c.GL_TRANSPOSE_MODELVIEW_MATRIX: _transposed(c.GL_MODELVIEW_MATRIX),
    c.GL_TRANSPOSE_PROJECTION_MATRIX: _transposed(c.GL_PROJECTION_MATRIX),
    c.GL_TRANSPOSE_TEXTURE_MATRIX: _transposed(c.GL_TEXTURE_MATRIX),
    c.GL_MODELVIEW_STACK_DEPTH: lambda gl: len(gl.matrix_stacks[0]) + 1,
    c.GL_PROJECTION_STACK_DEPTH: lambda gl: len(gl.matrix_stacks[1]) + 1,
    c.GL_TEXTURE_STACK_DEPTH: lambda gl: len(gl.matrix_stacks[2 + gl.state.unit]) + 1,
    c.GL_ATTRIB_STACK_DEPTH: lambda gl: len(gl.attribute_stack),
    c.GL_CLIENT_ATTRIB_STACK_DEPTH: lambda gl: len(gl.client_attribute_stack),
    c.GL_NAME_STACK_DEPTH: lambda gl: len(gl.selection.names),
    c.GL_SELECTION_BUFFER_SIZE: partial(_output_size, mode=c.GL_SELECT),
    c.GL_FEEDBACK_BUFFER_SIZE: partial(_output_size, mode=c.GL_FEEDBACK),
    c.GL_FEEDBACK_BUFFER_TYPE: lambda gl: gl.selection.feedback_type,
    c.GL_LIST_INDEX: lambda gl: gl.open_list.name if gl.open_list else 0,
    c.GL_LIST_MODE: lambda gl: c.GL_COMPILE + gl.open_list.executes if gl.open_list else 0,
    c.GL_DOUBLEBUFFER: lambda gl: gl.draw_framebuffer is gl.window and gl.window.double_buffered,
    **{c.GL_RED_BITS + index: partial(_bits, index=index) for index in range(6)},
    c.GL_SAMPLES: lambda gl: gl.draw_framebuffer.samples,
    c.GL_SAMPLE_BUFFERS: lambda gl: bool(gl.draw_framebuffer.samples),
    **{c.GL_DRAW_BUFFER0 + index: partial(_draw_buffer, index=index) for index in range(DRAW_BUFFER_COUNT)},
    **{each.binding: partial(_bound_texture, target=target) for target, each in textures.TARGETS.items()},
    **by_enumerant(
        "",
        {
            "TEXTURE_BUFFER_DATA_STORE_BINDING": lambda gl: _texture_buffer(gl)[0],
            "TEXTURE_BUFFER_FORMAT": lambda gl: _texture_buffer(gl)[1],
            "RGBA_FLOAT_MODE": _is_float,
        },
    ),
    c.GL_SAMPLER_BINDING: lambda gl: gl.textures.bound_samplers[gl.state.image_unit],
    c.GL_DRAW_FRAMEBUFFER_BINDING: lambda gl: gl.draw_framebuffer.name,
    c.GL_READ_FRAMEBUFFER_BINDING: lambda gl: gl.read_framebuffer.name,
    c.GL_RENDERBUFFER_BINDING: lambda gl: gl.renderbuffer.name if gl.renderbuffer else 0,
    c.GL_VERTEX_ARRAY_BINDING: lambda gl: gl.vertex_array.name,
    c.GL_ELEMENT_ARRAY_BUFFER_BINDING: lambda gl: gl.vertex_array.elements.name if gl.vertex_array.elements else 0,
    c.GL_CURRENT_PROGRAM: lambda gl: gl.program_name,
    c.GL_CONTEXT_PROFILE_MASK: lambda gl: 1 if gl.is_core else 2,
    c.GL_TIMESTAMP: lambda _: time.perf_counter_ns(),
}
_COMPUTED_LEVELS = (c.GL_CURRENT_COLOR, c.GL_CURRENT_SECONDARY_COLOR, _RASTER_SECONDARY_COLOR, c.GL_CURRENT_NORMAL)

_ARRAY_FIELDS: dict[str, Callable[[Pointer], Any]] = {
    "": lambda pointer: pointer.enabled,
    "_SIZE": lambda pointer: pointer.size,
    "_TYPE": lambda pointer: pointer.type,
    "_STRIDE": lambda pointer: pointer.stride,
    "_BUFFER_BINDING": lambda pointer: pointer.source.name if isinstance(pointer.source, Buffer) else 0,
}
_POINTERS: dict[int, str] = {}


def _of_array(gl: Context, stem: str, field: str) -> Any:
    return _ARRAY_FIELDS[field](gl.vertex_array.pointers[tag_of(gl, stem)])


def _map_size(gl: Context, name: int) -> int:
    return len(gl.pixel_maps[name])


for _name, _value in vars(c).items():
    if _name.endswith("_ARRAY") and _value in ARRAYS:
        _POINTERS[getattr(c, f"{_name}_POINTER")] = ARRAYS[_value]
        for _field in (field for field in _ARRAY_FIELDS if hasattr(c, _name + field)):
            COMPUTED[getattr(c, _name + _field)] = partial(_of_array, stem=ARRAYS[_value], field=_field)
    elif _name.startswith("GL_PIXEL_MAP_") and _name.endswith("_SIZE"):
        COMPUTED[_value] = partial(_map_size, name=getattr(c, _name.removesuffix("_SIZE")))


def _get(gl: Context, pname: int, params: Any = None, *, suffix: str) -> Any:
    values: Any
    if pname in GENERAL:
        values, form = gl.state.values(pname), GENERAL[pname].kind.form
    else:
        values = LIMITS[pname] if pname in LIMITS else look_up(COMPUTED, pname)(gl)
        form = LEVEL if pname in _COMPUTED_LEVELS else REAL
    # A matrix has its columns in the rows, so the translation is in row 3.
    numbers = np.array(values, np.float64, ndmin=1)
    return answer(numbers.reshape(4, 4) if len(numbers) == 16 else numbers, suffix, params, form)


for _name, _suffix in {"Boolean": "bool", "Integer": "i", "Float": "f", "Double": "d"}.items():
    for _ending in ("v", ""):
        add_entry(f"glGet{_name}{_ending}", partial(_get, suffix=_suffix), AT_ONCE)
add_entry("glGetInteger64v", partial(_get, suffix="i64v"), AT_ONCE)


def _get_indexed(gl: Context, target: int, index: int, data: Any = None, *, suffix: str) -> Any:
    if target in (c.GL_BLEND, c.GL_COLOR_WRITEMASK):
        variable = FIELDS["blend" if target == c.GL_BLEND else "color_writemask"]
        return answer(gl.state.read(variable, draw_buffer_index(index)), suffix, data)
    if target == c.GL_SAMPLE_MASK_VALUE:
        return answer(programs.nth([gl.state.read(FIELDS["sample_mask_value"])], index), suffix, data)
    for kind, count in buffers.INDEXED.items():
        bound = gl.buffer_ranges.get((kind, index))
        own = {"BINDING": bound and bound.buffer.name, "START": bound and bound.start, "SIZE": bound and bound.size}
        if target in (values := by_enumerant(f"{name_of(kind)[3:]}_", own)):
            programs.nth(range(count), index)
            return answer([values[target] or 0], suffix, data)
    raise invalid_enum("parameter", target)


for _name, _suffix in {"Boolean": "bool", "Integer": "i", "Integer64": "i64v"}.items():
    add_entry(f"glGet{_name}i_v", partial(_get_indexed, suffix=_suffix), AT_ONCE)


@command(when=AT_ONCE)
def glIsEnabledi(gl: Context, target: int, index: int) -> int:
    return int(_get_indexed(gl, look_up({c.GL_BLEND: target}, target, "capability"), index, suffix="i"))


@command(when=AT_ONCE)
def glGetMultisamplefv(gl: Context, pname: int, index: int, val: Any = None) -> Any:
    pattern = look_up({c.GL_SAMPLE_POSITION: MSAA_PATTERNS[SAMPLES]}, pname)[: gl.draw_framebuffer.samples]
    return answer(programs.nth(list(pattern), index) / (1 << SAMPLE_BITS) + 0.5, "fv", val)


@command(when=AT_ONCE)
def glGetStringi(gl: Context, name: int, index: int) -> bytes:
    return programs.nth(look_up({c.GL_EXTENSIONS: EXTENSION_NAMES}, name, "name"), index).encode()


@command(when=AT_ONCE)
def glIsEnabled(gl: Context, cap: int) -> int:
    if cap in ARRAYS:
        return int(COMPUTED[cap](gl))
    if not is_switch(cap):
        raise invalid_enum("capability", cap)
    return gl.state.integer(cap)


@command(when=AT_ONCE)
def glGetString(gl: Context, name: int) -> bytes:
    return look_up(_STRINGS, name, "name").encode()


@command(when=AT_ONCE)
def glGetError(gl: Context) -> int:
    error, gl.error = gl.error, None
    return error.err or 0 if error else c.GL_NO_ERROR


@command(when=AT_ONCE)
def glGetClipPlane(gl: Context, plane: int, equation: Any = None) -> Any:
    return answer(gl.state.read(FIELDS["clip_plane"], transformations.clip_plane_index(plane)), "d", equation)


@command(when=AT_ONCE)
def glGetPointerv(gl: Context, pname: int) -> Any:
    """The object that the program gave."""
    modes = {c.GL_SELECTION_BUFFER_POINTER: c.GL_SELECT, c.GL_FEEDBACK_BUFFER_POINTER: c.GL_FEEDBACK}
    if pname in modes:
        return getattr(gl.selection.outputs.get(modes[pname]), "given", None)
    return gl.vertex_array.pointers[tag_of(gl, look_up(_POINTERS, pname))].given
