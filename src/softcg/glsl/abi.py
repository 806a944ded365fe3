"""How compiled shaders are called, and the limits that follow from it.

A program's `preamble(constants, 0)` runs once for each draw. `constants` has the uniforms, the address of each sampler,
and room for what the preamble works out from them. Then `stage(constants, lanes)` runs sixteen invocations. `lanes` is
the calling thread's memory, in slots of sixteen 32-bit numbers. A stage returns 0, or the line of an endless loop.
"""

import numpy as np

from softcg.kernel.lanes import LANES

LIMITS = {  # the built-in constants, without their gl_Max
    "VertexAttribs": 16,
    "DrawBuffers": 8,
    "Lights": 8,
    **dict.fromkeys(["ClipPlanes", "ClipDistances", "TextureUnits", "TextureCoords"], 8),
    **dict.fromkeys(["TextureImageUnits", "VertexTextureImageUnits", "GeometryTextureImageUnits"], 16),
    "CombinedTextureImageUnits": 48,
    **dict.fromkeys(["VertexUniformComponents", "GeometryUniformComponents", "FragmentUniformComponents"], 16384),
    **dict.fromkeys(["VertexUniformVectors", "FragmentUniformVectors"], 4096),
    **dict.fromkeys(["VaryingFloats", "VaryingComponents", "VertexOutputComponents", "FragmentInputComponents"], 128),
    **dict.fromkeys(["GeometryInputComponents", "GeometryOutputComponents", "GeometryVaryingComponents"], 128),
    **dict.fromkeys(["VaryingVectors", "VertexOutputVectors", "FragmentInputVectors"], 32),
    "GeometryOutputVertices": 1024,
    "GeometryTotalOutputComponents": 4096,
    "ProgramTexelOffset": 7,
}
LEAST_TEXEL_OFFSET = -8
BLOCKS_PER_STAGE, BLOCK_BYTES = 12, 65536
MOST_ITERATIONS = 1 << 20  # of all the loops in one call of a stage

# A vertex is groups of four numbers. As it is given, the normal's fourth is the edge flag, and the secondary colour's
# is the fog coordinate. Generic attribute 0 is the position.
POSITION, NORMAL, COLOR, SECONDARY, TEXTURE = range(5)
GENERIC = TEXTURE + LIMITS["TextureCoords"]
GIVEN_GROUPS = GENERIC + LIMITS["VertexAttribs"]
# As it is shaded, it has these in place of the generic attributes. There are two groups of clip distances.
CLIP_VERTEX, BACK_COLOR, BACK_SECONDARY, SPECIAL, CLIP_DISTANCES = range(GENERIC, GENERIC + 5)
VARYINGS = CLIP_DISTANCES + 2
GROUPS = VARYINGS + LIMITS["VaryingVectors"]
POINT_SIZE, LAYER, PRIMITIVE, FOG = range(4)  # in SPECIAL

# The first slots are the arguments and the result of a sampler's kernel, which is called as `kernel(sampler, lanes)`.
LOOKUP = np.dtype(
    [
        ("mode", np.int32, LANES),  # only the first counts
        ("live", np.int32, LANES),
        ("place", np.float32, (3, LANES)),  # a layer is the third; FETCH has the bits of integers here and in `lod`
        ("reference", np.float32, LANES),
        ("lod", np.float32, LANES),  # or a bias, or a sample's number
        ("gradients", np.float32, (2, 3, LANES)),
        ("offset", np.int32, (3, LANES)),
        ("texel", np.float32, (4, LANES)),  # or the bits of integers
        ("room", np.int32, (4, 4, LANES)),  # for the kernel's own use
    ]
)
# The bits of a mode. With none of the first three, the level of detail comes from the neighbours in each quad.
FETCH, EXPLICIT_LOD, GRADIENTS, BIASED, OFFSET, COMPARED, UNSWIZZLED = (1 << bit for bit in range(7))
SAMPLER_HEAD = [("kernel", np.int64), ("digest", np.int64), ("size", np.int32, 3)]  # what compiled code reads of one

_SYSTEM = LOOKUP.itemsize // (4 * LANES)
# Given: which lanes to run, as all bits or none, and the system values.
LIVE, VERTEX_ID, INSTANCE_ID, PRIMITIVE_ID, FRONT_FACING = range(_SYSTEM, _SYSTEM + 5)
FRAG_COORD = FRONT_FACING + 1
# The weights of a triangle's second and third vertex, for each way to interpolate: a sum of these bits.
# Across a point, they are gl_PointCoord.
BARYCENTRICS, NO_PERSPECTIVE, CENTROID = FRAG_COORD + 4, 1, 2
# Returned by a fragment shader, and by a geometry shader.
FRAG_DEPTH, DISCARDED, EMITTED_COUNT = range(BARYCENTRICS + 8, BARYCENTRICS + 11)
# Four rows of plain numbers, each as long as a vertex: the first vertex, the steps to the other two, and the flat one.
PLANES = EMITTED_COUNT + 1
OUTPUTS = PLANES + -(-4 * 4 * GROUPS // LANES)  # a vertex; or a colour for each draw buffer, and a second one to blend
INPUTS = OUTPUTS + 4 * GROUPS  # up to six vertices
# A geometry shader's vertices, each with a slot that says whether it starts a strip, and then the groups that it has.
# Arrays that need memory come next.
EMITTED = INPUTS + 6 * 4 * GROUPS


def lookup_slot(field: str) -> int:
    return int(LOOKUP.fields[field][1]) // (4 * LANES)  # type: ignore[index]
