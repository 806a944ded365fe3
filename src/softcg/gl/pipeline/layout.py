"""The tables that the stages hand to one another."""

from struct import Struct
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.glsl import abi
from softcg.kernel.compiler import formula
from softcg.kernel.lanes import Floats
from softcg.kernel.spans import SPAN, Record, record_at, span_of
from softcg.raster.bin import Bins

Vec4 = tuple[Floats, Floats, Floats, Floats]

# A vertex is groups of four floats, as `glsl.abi` lays them out. WINDOW is x, y, z and 1 / w.
OBJECT, NORMAL, COLOR, SECONDARY, TEXTURE = abi.POSITION, abi.NORMAL, abi.COLOR, abi.SECONDARY, abi.TEXTURE
CLIP, WINDOW, EYE, BACK_COLOR, SPECIAL = OBJECT, NORMAL, abi.CLIP_VERTEX, abi.BACK_COLOR, abi.SPECIAL
FIXED_GROUPS = abi.GENERIC  # that fixed function is given

WIDEST = 255.0  # lines and points, in pixels

# The rows of `runs`, which has a column for each run: vertices that share their state. The last two may be -1.
FIRST_VERTEX, RUN_STATE, RUN_MATERIAL, RUN_SHADERS, RUN_DRAW = RUN_ROWS = range(5)

# The columns of a primitive, after its three vertices. An image has its place in the table for a second vertex.
PROVOKING, SHAPE, FLAGS, STATE, SHADERS = range(3, 8)
# A primitive with adjacency is followed by a row of ADJACENT, with the vertices that only a geometry shader sees.
POINT, LINE, TRIANGLE, RECTANGLE, ADJACENT = range(5)
ALL_EDGES = 7  # of FLAGS: the edges, from each vertex to the next, that polygon modes draw
RESTARTS = 8  # the line stipple
ID_SHIFT = 4  # above those bits is gl_PrimitiveID

# How an image keeps a texel: four bytes, four halves, four floats or integers, or 24 bits of depth under 8 of stencil.
BYTES, HALVES, WORDS, DEPTH = 1, 2, 4, 5
SRGB = 6  # bytes, to a sampler that decodes them
MOST_LEVELS = 14

# A sampler has a row for each level. Its sizes are a width, a height and planes, without any border, and then these.
PITCH, PLANE, ORIGIN = range(3, 6)
SAMPLER = np.dtype(
    [
        *abi.SAMPLER_HEAD,
        *[(name, np.int32, 4) for name in ("wrap", "swizzle", "border_words")],
        *[
            (name, np.float32)
            for name in ("min_lod", "max_lod", "lod_bias", "width", "height", "depth", "one", "start")
        ],
        *[(name, np.int32) for name in ("last_level", "base_format", "comparison", "anisotropy", "border", "samples")],
        ("slices", np.int32),  # of a volume, that a lookup mixes
        *[(name, np.bool_) for name in ("nearest_when_small", "nearest_when_large", "is_nearest", "mixes_levels")],
        *[(name, np.bool_) for name in ("needs_lod", "is_cube", "is_seamless", "is_volume", "is_layered")],
        ("is_swizzled", np.bool_),
        ("is_usual", np.bool_),  # one filter, with no slices or taps, and no mipmaps if it is a cube
        ("is_plain", np.bool_),  # and one level of one plane
        ("spans", np.int64, (MOST_LEVELS, 2)),
        ("sizes", np.int32, (MOST_LEVELS, ORIGIN + 1)),
        ("scales", np.float32, (MOST_LEVELS, 3, 3)),  # for each axis, from a coordinate to a place; and its limits
    ],
    align=True,
)

# An image that is drawn to. Samples and layers are planes. One that is not attached has no storage.
TARGET = np.dtype(
    [("words", SPAN)]
    + [(name, np.int64) for name in ("pitch", "plane", "storage", "channels", "is_srgb", "is_integer")]
    + [(name, np.float32) for name in ("low", "high")]
)
DEPTH_TARGET = abi.LIMITS["DrawBuffers"]  # after the colours

# A linked program. Each stage is a link, whose address is 0 if fixed function stands in. Sets of groups are bits.
PROGRAM = np.dtype(
    [(name, np.int64, 2) for name in ("preamble", "vertex", "geometry", "fragment")]
    + [(name, np.int64) for name in ("given_groups", "vertex_groups", "last_groups", "interpolated_groups")]
    + [(name, np.int64) for name in ("input_vertices", "output_shape", "max_vertices")]
    + [(name, np.int64) for name in ("system_values", "colors", "groups_of_shade_model", "clip_distances", "features")]
    + [(name, np.bool_) for name in ("broadcasts", "writes_point_size", "writes_layer", "writes_back_colors")]
    + [(name, np.bool_) for name in ("writes_clip_vertex", "origin_upper_left", "pixel_center_integer")],
    align=True,
)
# The columns of `shaders`, which has a row for each draw: a PROGRAM's address, and an offset into the constants.
PROGRAM_ADDRESS, CONSTANTS_OFFSET = range(2)

# A draw whose arrays a vertex shader reads in place. Each instance has `vertices` of its own, whose ids count from
# `first`, or else are `ids` plus that. `elements` count among those, and are -1 for a restart.
DRAW = np.dtype(
    [("elements", SPAN), ("ids", SPAN)]
    + [(name, np.int64) for name in ("mode", "first", "vertices", "first_instance", "instances")]
    + [(name, np.int64) for name in ("first_attribute", "end_attribute")]
)
# An array of 32-bit numbers, which fills `width` places of a vertex. The fourth is `one` if it has fewer.
ATTRIBUTE = np.dtype(
    [("words", SPAN)] + [(name, np.int64) for name in ("stride", "count", "size", "divisor", "place", "width", "one")]
)

# What a piece does besides interpolating. The first three are the kinds of image.
COLORS, DEPTHS, BITMAP, FACE, STROKE, SMOOTH_LINE, SMOOTH_POINT, SPRITE = range(8)

IMAGE = np.dtype(
    [
        ("pixels", SPAN),  # int32: four bytes of colour, a depth, or a bit
        ("kind", np.int64),
        ("width", np.int64),
        ("height", np.int64),
        ("corner", np.float64, 3),  # in the window
        ("zoom", np.float64, 2),
        ("vertex", np.float64, (FIXED_GROUPS - COLOR, 4)),
    ]
)
_IMAGE_HEAD = Struct("5q5d")  # up to the vertex

# One triangle on the screen, cut or widened from a primitive. Planes are a value at `origin`, and its two slopes.
PIECE = np.dtype(
    [
        ("origin", np.float32, 2),
        ("weights", np.float32, (3, 3)),  # a plane for each vertex of the primitive: its share, over w
        ("guides", np.float32, (2, 3)),  # planes of a place along and across a stroke, or in an image
        ("reach", np.float32, 2),  # a smooth stroke's half length and half width
        ("stipple", np.float32),  # the count where the first guide is 0
        ("least_depth", np.int32),  # in steps of the depth buffer. The rasteriser interpolates only the rest
        ("vertices", np.int32, 3),
        ("color_vertices", np.int32, 3),
        *[(name, np.int32) for name in ("primitive", "state", "shaders", "features", "layer")],
        *[(name, np.int8) for name in ("color_group", "kind", "is_back", "padding")],
    ]
)

# What a piece calls for, as bits. SHAPED is for images, stipples and smoothing, and VARIED for more than one colour.
DEPTH_TESTED, DEPTH_WRITTEN, SCISSORED, SHAPED, TEXTURED, SUMMED, FOGGED = (1 << bit for bit in range(7))
ALPHA_TESTED, STENCILLED, BLENDED, LOGICAL, MASKED, VARIED, PROGRAMMED = (1 << bit for bit in range(7, 14))
DISCARDS, GIVES_DEPTH, DEPTH_CLAMPED, SAMPLES_MASKED, COUNTED = (1 << bit for bit in range(14, 19))
# Without the first two of these, there is just one target for colour, and it has bytes that are not encoded.
COLORLESS, ANY_TARGETS, ENCODED = 1 << 19, 1 << 20, 1 << 21
TESTED_LATE = SHAPED | ALPHA_TESTED | DISCARDS | GIVES_DEPTH | SAMPLES_MASKED

# One target's part in a glClear, which tiles carry out just before they are drawn: words, and the bits to write.
CLEAR = np.dtype([("box", np.int64, 4), ("target", np.int64), ("words", np.int32, 4), ("bits", np.int32, 4)])


class DrawBatch(NamedTuple):
    tokens: NDArray[np.float32]
    current: NDArray[np.float32]  # before the first token
    states: NDArray[Any]
    materials: NDArray[Any]
    images: NDArray[Any]
    draws: NDArray[Any]
    attributes: NDArray[Any]
    shaders: NDArray[np.int64]
    constants: int  # their address


class Geometry(NamedTuple):
    given: NDArray[np.float32]  # (vertices, 4 * groups); those of a DRAW are not here
    shaded: NDArray[np.float32]  # (groups, vertices, 4)
    outcodes: NDArray[np.int32]  # for each vertex, a bit for each plane that cuts it off
    elements: NDArray[np.int32]
    runs: NDArray[np.int32]
    primitives: NDArray[np.int32]
    is_captured: bool  # for feedback or the raster position, which want texture coordinates even with no texture


class Surface(NamedTuple):
    """A framebuffer."""

    targets: NDArray[Any]
    width: int
    height: int
    layers: int
    samples: int
    has_depth: bool
    has_stencil: bool
    sample_pattern: NDArray[np.int32]
    is_counted: bool = False  # by an occlusion query


class Invocations(NamedTuple):
    """One thread's memory for shaders and lookups, in the slots of `glsl.abi`."""

    floats: NDArray[np.float32]
    ints: NDArray[np.int32]  # the same memory
    address: int
    tallies: NDArray[np.int64]


# The tallies: samples that have passed, and the line and the stage of a loop that did not end.
PASSED, ENDLESS_LINE, ENDLESS_STAGE = range(3)


class TileArgs(NamedTuple):
    """All that the tiles are drawn from."""

    batch: DrawBatch
    shaded: NDArray[np.float32]
    primitives: NDArray[np.int32]
    pieces: NDArray[Any]
    surface: Surface
    bins: Bins
    clears: NDArray[Any]


@formula
def sampler_at(address: int) -> Record:
    return record_at(address, SAMPLER)


@formula
def lookup_at(address: int) -> Record:
    return record_at(address, abi.LOOKUP)


@formula
def program_at(address: int) -> Record:
    return record_at(address, PROGRAM)


def image_record(
    kind: int, words: NDArray[np.int32], corner: tuple[float, ...], zoom: tuple[float, float], vertex: bytearray
) -> bytes:
    """One IMAGE, which points to the (height, width) `words`."""
    return _IMAGE_HEAD.pack(*span_of(words), kind, words.shape[1], words.shape[0], *corner, *zoom) + vertex
