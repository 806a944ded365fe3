"""GLSL's types. A value of any of them is a flat list of scalars: matrices by columns, structs by members."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from softcg.glsl.source import ALWAYS, NEVER, SINCE_120, SINCE_130, Since

FLOAT, INT, UINT, BOOL = SCALARS = ("float", "int", "uint", "bool")
SAMPLER, STRUCT, ARRAY, VOID = "sampler", "struct", "array", "void"


class Member(NamedTuple):
    name: str
    type: "Type"
    # These are for the members of interface blocks.
    interpolation: str = ""
    is_centroid: bool = False
    is_row_major: bool = False


class Type(NamedTuple):
    name: str
    kind: str
    size: int  # in scalars
    rows: int = 1
    columns: int = 1
    length: int = 0  # of an array; 0 if it has no size yet
    members: tuple[Member, ...] = ()  # an array has one, for its elements
    depth: int = 0  # of arrays and structs within each other

    def __str__(self) -> str:
        return self.name

    @property
    def is_basic(self) -> bool:
        """A scalar, a vector or a matrix."""
        return self.kind in SCALARS

    @property
    def is_scalar(self) -> bool:
        return self.is_basic and self.size == 1

    @property
    def is_matrix(self) -> bool:
        return self.columns > 1

    @property
    def is_unsized(self) -> bool:
        return self.kind == ARRAY and not self.size

    @property
    def element(self) -> "Type":
        """What indexing gives."""
        return self.members[0].type if self.kind == ARRAY else basic(self.kind, self.rows if self.is_matrix else 1)

    @property
    def element_count(self) -> int:
        return self.length if self.kind == ARRAY else self.columns if self.is_matrix else self.rows

    @property
    def innermost(self) -> "Type":
        return self.element.innermost if self.kind == ARRAY else self

    def holds(self, *kinds: str) -> bool:
        return self.kind in kinds or any(member.type.holds(*kinds) for member in self.members)

    def with_kind(self, kind: str) -> "Type":
        return basic(kind, self.rows, self.columns)

    def scalar_kinds(self) -> list[str]:
        """A sampler is an index into its program's table."""
        if not self.members:
            return [INT if self.kind == SAMPLER else self.kind] * self.size
        return [kind for member in self.members for kind in member.type.scalar_kinds()] * (self.length or 1)

    def placed_members(self) -> Iterator[tuple[Member, int]]:
        start = 0
        for member in self.members:
            yield member, start
            start += member.type.size

    def leaves(self, name: str, start: int = 0) -> Iterator[tuple[str, "Type", int]]:
        """The parts that OpenGL knows by name, and where they start: no structs, and arrays only of other things."""
        if self.kind == STRUCT:
            for member, offset in self.placed_members():
                yield from member.type.leaves(f"{name}.{member.name}".lstrip("."), start + offset)
        elif self.kind == ARRAY and self.element.members:
            for index in range(self.length):
                yield from self.element.leaves(f"{name}[{index}]", start + index * self.element.size)
        else:
            yield name, self, start


@cache
def basic(kind: str, rows: int = 1, columns: int = 1) -> Type:
    if columns > 1:
        name = f"mat{columns}" + f"x{rows}" * (rows != columns)
    else:
        name = kind if rows == 1 else f"{kind[0] * (kind != FLOAT)}vec{rows}"
    return Type(name, kind, rows * columns, rows, columns)


def array_of(element: Type, length: int) -> Type:
    stem, bracket, inner = element.name.partition("[")
    name = f"{stem}[{length or ''}]{bracket}{inner}"
    return Type(
        name, ARRAY, element.size * length, length=length, members=(Member("", element),), depth=element.depth + 1
    )


def struct_of(name: str, members: list[Member]) -> Type:
    size, depth = sum(each.type.size for each in members), max(each.type.depth for each in members) + 1
    return Type(name, STRUCT, size, members=tuple(members), depth=depth)


class Sampler(NamedTuple):
    kind: str  # of its texels
    shape: str  # as in its name: 2D, Cube, 2DArray and so on
    is_shadow: bool

    @property
    def name(self) -> str:
        return f"{self.kind[0] * (self.kind != FLOAT)}sampler{self.shape}{'Shadow' * self.is_shadow}"

    @property
    def axes(self) -> int:
        """How many coordinates it takes, besides a layer and a reference."""
        return {"Cube": 3, "Buffer": 1}.get(self.shape) or int(self.shape[0])

    @property
    def is_array(self) -> bool:
        return self.shape.endswith("Array")

    @property
    def has_mipmaps(self) -> bool:
        return self.shape not in ("2DRect", "Buffer", "2DMS", "2DMSArray")


_MULTISAMPLE = Since(150, NEVER, "GL_ARB_texture_multisample")
_SHAPES = {
    "1D": Since(),
    "2D": ALWAYS,
    "3D": Since(110, 300),
    "Cube": ALWAYS,
    "2DRect": Since(140, NEVER, "GL_ARB_texture_rectangle"),
    "1DArray": Since(130, NEVER, "GL_EXT_texture_array"),
    "2DArray": Since(130, 300, "GL_EXT_texture_array"),
    "Buffer": Since(140),
    "2DMS": _MULTISAMPLE,
    "2DMSArray": _MULTISAMPLE,
}


def _samplers() -> Iterator[tuple[Sampler, Since]]:
    for shape, since in _SHAPES.items():
        yield Sampler(FLOAT, shape, False), since
        for kind in (INT, UINT):
            yield Sampler(kind, shape, False), Since(max(since.desktop, 130), max(since.es, 300))
        if shape not in ("3D", "Buffer", "2DMS", "2DMSArray"):
            yield Sampler(FLOAT, shape, True), SINCE_130 if shape == "Cube" else since._replace(es=max(since.es, 300))


SAMPLERS = {sampler.name: sampler for sampler, _ in _samplers()}
NOTHING = Type(VOID, VOID, 0)

BUILT_IN: dict[str, tuple[Type, Since]] = {
    VOID: (NOTHING, ALWAYS),
    **{
        basic(kind, rows).name: (basic(kind, rows), SINCE_130 if kind == UINT else ALWAYS)
        for kind in SCALARS
        for rows in (1, 2, 3, 4)
    },
    **{f"mat{columns}x{rows}": (basic(FLOAT, rows, columns), SINCE_120) for columns in (2, 3, 4) for rows in (2, 3, 4)},
    **{f"mat{size}": (basic(FLOAT, size, size), ALWAYS) for size in (2, 3, 4)},
    **{sampler.name: (Type(sampler.name, SAMPLER, 1), since) for sampler, since in _samplers()},
}
