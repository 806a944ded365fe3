"""The colours of a block of fragments, by a program (OpenGL 3.3, section 3.9)."""

from softcg.gl.pipeline import layout
from softcg.gl.pipeline.fragments import barycentrics_at
from softcg.gl.pipeline.layout import Invocations, TileArgs
from softcg.gl.pipeline.vertex_shaders import FRAGMENT, run_stage
from softcg.glsl import abi
from softcg.kernel.arithmetic import lane_bits, lowest_bit, mask_from_bits, to_floats, to_ints, where
from softcg.kernel.compiler import inline
from softcg.kernel.lanes import LANES, Floats, Ints
from softcg.kernel.memory import store
from softcg.kernel.spans import Record
from softcg.shading.view import SAMPLE_BITS

_ROW = 4 * abi.GROUPS
_FRAG_COORD = 0b1111 << abi.FRAG_COORD
_UNUSUAL_WAYS = 0b111111 << (abi.BARYCENTRICS + 2)


@inline
def start_piece(args: TileArgs, state: Record, program: Record, piece: Record, memory: Invocations) -> None:
    """Lay out the planes of the varyings that the shader reads, and the system values that hold for a whole piece."""
    primitive, groups = args.primitives[piece.primitive], program.interpolated_groups
    while groups:
        group = lowest_bit(groups)
        groups &= groups - 1
        is_color = group == layout.COLOR or group == layout.SECONDARY
        rows = args.shaded[piece.color_group + group - layout.COLOR if is_color else group]
        vertices = piece.color_vertices if program.groups_of_shade_model >> group & 1 else piece.vertices
        a, b, c, flat = rows[vertices[0]], rows[vertices[1]], rows[vertices[2]], rows[primitive[layout.PROVOKING]]
        planes = memory.floats[abi.PLANES * LANES + 4 * group :]
        for k in range(4):
            planes[k], planes[_ROW + k], planes[2 * _ROW + k] = a[k], b[k] - a[k], c[k] - a[k]
            planes[3 * _ROW + k] = flat[k]
        if piece.kind == layout.SPRITE and 0 <= group - layout.TEXTURE < len(state.coord_replace):
            for k in range(4 if state.coord_replace[group - layout.TEXTURE] else 0):
                planes[k], planes[_ROW + k], planes[2 * _ROW + k] = k == 3, k == 0, k == 1
    if program.system_values >> abi.FRONT_FACING & 1:
        store(memory.ints, abi.FRONT_FACING * LANES, piece.is_back - 1)
    if program.system_values >> abi.PRIMITIVE_ID & 1:
        if program.geometry[0]:
            given = args.shaded[layout.SPECIAL, primitive[layout.PROVOKING], abi.PRIMITIVE]
            store(memory.floats, abi.PRIMITIVE_ID * LANES, given)
        else:
            store(memory.ints, abi.PRIMITIVE_ID * LANES, primitive[layout.FLAGS] >> layout.ID_SHIFT)


@inline
def shade(
    args: TileArgs, program: Record, piece: Record, x: Ints, y: Ints, z: Floats, covered: Ints, memory: Invocations
) -> None:
    """Whole quads run, so that there are derivatives. The results are left in `memory`."""
    bits = lane_bits(covered != 0)
    bits |= (bits & 0x5555) << 1 | (bits & 0xAAAA) >> 1
    bits |= (bits & 0x0F0F) << 4 | (bits & 0xF0F0) >> 4
    store(memory.ints, abi.LIVE * LANES, where(mask_from_bits(bits), to_ints(-1), 0))
    weights = barycentrics_at(piece, to_floats(x), to_floats(y))
    store(memory.floats, abi.BARYCENTRICS * LANES, weights.second)
    store(memory.floats, (abi.BARYCENTRICS + 1) * LANES, weights.third)
    if program.system_values & _FRAG_COORD:
        centre = 0.0 if program.pixel_center_integer else 0.5
        row = args.surface.height - 1 - y if program.origin_upper_left else y
        for k, value in enumerate((to_floats(x) + centre, to_floats(row) + centre, z, 1.0 / weights.w)):
            store(memory.floats, (abi.FRAG_COORD + k) * LANES, value)
    if program.system_values & _UNUSUAL_WAYS:
        _store_other_barycentrics(args, piece, to_floats(x), to_floats(y), covered, memory)
    run_stage(args.batch, piece.shaders, program.fragment, FRAGMENT, memory)


@inline
def _store_other_barycentrics(
    args: TileArgs, piece: Record, x: Floats, y: Floats, covered: Ints, memory: Invocations
) -> None:
    """A pixel that is partly covered has its centroid at a sample that is."""
    pattern, clips, inner_x, inner_y = args.surface.sample_pattern, args.shaded[layout.CLIP], x, y
    for sample in range(len(pattern)):
        is_chosen = (covered != (1 << len(pattern)) - 1) & ((covered & -covered) == 1 << sample)
        across, up = pattern[sample, 0] / (1 << SAMPLE_BITS), pattern[sample, 1] / (1 << SAMPLE_BITS)
        inner_x, inner_y = where(is_chosen, (x + across, y + up), (inner_x, inner_y))
    for way in range(1, 4):
        second, third, w = (
            barycentrics_at(piece, inner_x, inner_y) if way & abi.CENTROID else barycentrics_at(piece, x, y)
        )
        if way & abi.NO_PERSPECTIVE:
            second, third = second / w * clips[piece.vertices[1], 3], third / w * clips[piece.vertices[2], 3]
        store(memory.floats, (abi.BARYCENTRICS + 2 * way) * LANES, second)
        store(memory.floats, (abi.BARYCENTRICS + 2 * way + 1) * LANES, third)
