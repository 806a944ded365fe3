"""Where uniforms lie in a draw's constants: plain ones tightly, and blocks by std140 (OpenGL 3.3, section 2.11.4)."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from softcg.glsl import abi
from softcg.glsl.abi import LIMITS
from softcg.glsl.source import LinkError
from softcg.glsl.ssa import convert
from softcg.glsl.stage import Stage, merged
from softcg.glsl.tree import Variable
from softcg.glsl.types import ARRAY, BOOL, INT, SAMPLER, SAMPLERS, STRUCT, Sampler, Type

MOST_LOCATIONS = 1 << 16


class Uniform(NamedTuple):
    """One that OpenGL knows by name. Offsets and strides are in words."""

    name: str
    type: Type  # perhaps an array
    start: int  # in the constants, or in its block
    location: int = -1
    block: int = -1
    array_stride: int = 0
    matrix_stride: int = 0
    is_row_major: bool = False


@dataclass
class Block:
    name: str
    start: int
    size: int
    binding: int
    stages: list[str]
    members: list[int] = field(default_factory=list)  # by their indices among the uniforms


class Uniforms:
    """The constants start with each sampler's address. A sampler's own value is its index among those."""

    def __init__(self, stages: list[Stage]) -> None:
        self.active: list[Uniform] = []
        self.blocks: list[Block] = []
        self.samplers: list[Sampler] = []
        self.units: list[int] = []  # of each sampler, to start with
        self.built_in: dict[str, slice] = {}
        declared: dict[object, Variable] = {}
        for stage in stages:
            _check_limits(stage)
            for each in stage.declared("uniform"):
                earlier = declared.get(each.key)
                declared[each.key] = merged(*_with_one_size(earlier, each)) if earlier else each
        variables = [each for each in declared.values() if each.is_used or each.block or each.value]
        self.words = [0] * 2 * sum(_sampler_count(each) for each in variables)
        for variable in variables:
            users = [stage for stage in stages if variable.key in stage.globals]
            places = self._add_block(variable, [each.name for each in users]) if variable.block else self._add(variable)
            for stage in users:
                stage.places[variable.key] = places
        self._give_locations({each.name: each for each in variables})

    def _add(self, variable: Variable) -> list[int]:
        start = len(self.words)
        values = [convert(each, INT) if each.kind == BOOL else each for each in variable.value or ()]
        self.words += [int(each.detail.view(np.int32)) for each in values] or [0] * variable.type.size
        if variable.name.startswith("gl_"):
            self.built_in[variable.name] = slice(start, len(self.words))
        for name, type, offset in variable.type.leaves(variable.name, start):
            self.active.append(Uniform(name, type, offset))
            for element in range(type.size) if type.innermost.kind == SAMPLER else ():
                self.words[offset + element] = len(self.samplers)
                self.samplers.append(SAMPLERS[type.innermost.name])
                self.units.append(_binding(variable, element, LIMITS["CombinedTextureImageUnits"]))
        return list(range(start, len(self.words)))

    def _add_block(self, variable: Variable, stages: list[str]) -> list[int]:
        type, places = variable.type.innermost, []
        offsets, size, _ = _std140(type, False)
        if 4 * size > abi.BLOCK_BYTES:
            raise LinkError(f"the block {variable.block} has {4 * size} bytes; the most is {abi.BLOCK_BYTES}")
        first = len(self.active)
        self.active += _block_members(type, variable.block * bool(variable.name), offsets, len(self.blocks))
        for index in range(variable.type.size // type.size):
            name = variable.block + f"[{index}]" * (variable.type.kind == ARRAY)
            binding = _binding(variable, index, 3 * abi.BLOCKS_PER_STAGE)
            self.blocks.append(
                Block(name, len(self.words), size, binding, stages, list(range(first, len(self.active))))
            )
            places += [len(self.words) + offset for offset in offsets]
            self.words += [0] * size
        return places

    def _give_locations(self, variables: dict[str, Variable]) -> None:
        """Each element of an array has one. Those that the shader chose come first."""
        following = {name: each.qualifiers.layout.get("location") for name, each in variables.items()}
        taken: set[int] = set()
        for is_chosen in (True, False):
            free = max(taken, default=-1) + 1
            for index, uniform in enumerate(self.active):
                stem = uniform.name.replace(".", "[").partition("[")[0]
                if uniform.block >= 0 or stem.startswith("gl_") or (following[stem] is not None) != is_chosen:
                    continue
                first = (following[stem] or 0) if is_chosen else free
                locations = range(first, first + (uniform.type.length or 1))
                if not taken.isdisjoint(locations) or (is_chosen and locations.stop > MOST_LOCATIONS):
                    raise LinkError(f"the location of '{uniform.name}' is another's, or is past {MOST_LOCATIONS}")
                taken.update(locations)
                free, following[stem] = locations.stop, locations.stop if is_chosen else None
                self.active[index] = uniform._replace(location=first)


def _with_one_size(a: Variable, b: Variable) -> tuple[Variable, Variable]:
    """Each stage has sized an open array by its own indices."""
    if a.type.kind == b.type.kind == ARRAY and a.type.element == b.type.element:
        shorter, longer = sorted((a, b), key=lambda each: each.type.length)
        if shorter.is_implicitly_sized:
            shorter.type = longer.type
    return a, b


def _binding(variable: Variable, element: int, count: int) -> int:
    binding = variable.qualifiers.layout.get("binding", -element) + element
    if binding >= count:
        raise LinkError(f"the binding of '{variable.block or variable.name}' must be below {count}")
    return binding


def _sampler_count(variable: Variable) -> int:
    leaves = variable.type.leaves("") if variable.type.holds(SAMPLER) else ()
    return sum(type.size for _, type, _ in leaves if type.innermost.kind == SAMPLER)


def _check_limits(stage: Stage) -> None:
    used = [each for each in stage.declared("uniform") if each.is_used]
    counts = {
        "numbers in uniforms": (
            sum(each.type.size for each in used if not each.block),
            LIMITS["VertexUniformComponents"],
        ),
        "samplers": (sum(map(_sampler_count, used)), LIMITS["TextureImageUnits"]),
        "uniform blocks": (
            sum(each.type.length or 1 for each in stage.declared("uniform") if each.block),
            abi.BLOCKS_PER_STAGE,
        ),
    }
    for what, (count, most) in counts.items():
        if count > most:
            raise LinkError(f"the {stage.name} shader has {count} {what}; the most is {most}")


def _std140(type: Type, is_row_major: bool) -> tuple[list[int], int, int]:
    """The offset of each scalar, the size and the alignment."""
    if type.is_matrix:
        cells = [(row, column) for column in range(type.columns) for row in range(type.rows)]
        offsets = [4 * row + column if is_row_major else 4 * column + row for row, column in cells]
        return offsets, 4 * (type.rows if is_row_major else type.columns), 4
    if type.is_basic:
        return list(range(type.size)), type.size, 4 if type.size == 3 else type.size
    if type.kind == ARRAY:
        offsets, size, _ = _std140(type.element, is_row_major)
        stride = size + -size % 4
        return [index * stride + each for index in range(type.length) for each in offsets], type.length * stride, 4
    offsets, end = [], 0
    for member in type.members:
        own, size, alignment = _std140(member.type, is_row_major or member.is_row_major)
        start = end + -end % alignment
        offsets, end = offsets + [start + each for each in own], start + size
    return offsets, end + -end % 4, 4


def _block_members(block: Type, prefix: str, offsets: list[int], index: int) -> Iterator[Uniform]:
    assert block.kind == STRUCT
    for member, first in block.placed_members():
        for name, type, start in member.type.leaves(f"{prefix}.{member.name}".lstrip("."), first):
            stride = _std140(type, member.is_row_major)[1] // type.length if type.kind == ARRAY else 0
            is_matrix = type.innermost.is_matrix
            yield Uniform(
                name, type, offsets[start], -1, index, stride, 4 * is_matrix, is_matrix and member.is_row_major
            )
