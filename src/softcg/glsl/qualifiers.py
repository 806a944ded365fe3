"""Which qualifiers go with which declarations, and with which types (sections 4.3 to 4.7)."""

from collections.abc import Callable

from softcg.glsl import syntax
from softcg.glsl.parse import PRECISIONS
from softcg.glsl.source import (
    ALWAYS,
    FRAGMENT,
    NEVER,
    SINCE_130,
    SINCE_420,
    VERTEX,
    CompileError,
    Dialect,
    Location,
    Since,
)
from softcg.glsl.tree import Qualifiers
from softcg.glsl.types import ARRAY, BOOL, FLOAT, INT, SAMPLER, STRUCT, UINT, Type

# Where a declaration stands.
GLOBAL, LOCAL, PARAMETER, RESULT, MEMBER, BLOCK_MEMBER = (
    "a global",
    "a local variable",
    "a parameter",
    "a function's result",
    "a struct's member",
    "a block's member",
)

INPUT_PRIMITIVES = {"points": 1, "lines": 2, "triangles": 3, "lines_adjacency": 4, "triangles_adjacency": 6}
OUTPUT_PRIMITIVES = ("points", "line_strip", "triangle_strip")
PACKINGS, MAJORS = ("shared", "packed", "std140"), ("column_major", "row_major")
FRAG_COORD_LAYOUTS = ("origin_upper_left", "pixel_center_integer")
_WITH_VALUES = ("location", "index", "binding", "max_vertices")

# In the order in which they must be written, before GLSL 4.20.
_GROUPS = {
    "invariant": ("invariant",),
    "interpolation": ("flat", "smooth", "noperspective"),
    "centroid": ("centroid",),
    "const": ("const",),
    "storage": ("attribute", "varying", "uniform", "in", "out", "inout"),
    "precision": PRECISIONS,
}
_GROUP_OF = {word: group for group, words in _GROUPS.items() for word in words}
_ALLOWED = {
    GLOBAL: {*_GROUP_OF, "layout"} - {"inout"},
    LOCAL: {"const", *PRECISIONS},
    PARAMETER: {"const", "in", "out", "inout", *PRECISIONS},
    RESULT: set(PRECISIONS),
    MEMBER: set(PRECISIONS),
    BLOCK_MEMBER: {*_GROUP_OF, "layout"} - {"inout", "const", "attribute", "varying"},
}


def resolve(
    dialect: Dialect, node: syntax.Qualifiers, place: str, integer: Callable[[syntax.Expression, str], int]
) -> Qualifiers:
    """`attribute` and `varying` become `in` and `out`."""
    at, found = node.at, dict[str, str]()
    for word in node.words:
        if word not in _ALLOWED[place]:
            raise CompileError(at, f"{place} cannot be '{word}'")
        group = _GROUP_OF.get(word, word)
        if group in found and not (word == "layout" and dialect.has(SINCE_420)):
            raise CompileError(at, f"'{word}' cannot follow '{found[group]}'")
        found[group] = word
    ordered = [group for group in _GROUPS if group in found]
    if ordered != [group for group in found if group != "layout"] and not dialect.has(SINCE_420):
        raise CompileError(at, f"qualifiers go in this order: {' '.join(map(found.__getitem__, ordered))}")
    storage = found.get("storage", "")
    if "const" in found and storage not in (("", "in") if place == PARAMETER else ("",)):
        raise CompileError(at, f"what is '{storage}' cannot be const")
    if storage in ("attribute", "varying"):
        storage = _modern_storage(dialect, at, storage, "interpolation" in found)
    elif storage in ("in", "out") and place == GLOBAL:
        dialect.require(SINCE_130._replace(extension="GL_ARB_explicit_attrib_location"), at, f"'{storage}' variables")

    layout = {}
    for name, value in node.layout.items():
        if (value is not None) != (name in _WITH_VALUES):
            raise CompileError(at, f"the layout qualifier {name} is unknown, or takes {'no' if value else 'a'} value")
        layout[name] = 1 if value is None else integer(value, name)
        if layout[name] < 0:
            raise CompileError(at, f"{name} cannot be negative")
    interpolation, precision = found.get("interpolation", ""), found.get("precision", "")
    return Qualifiers(
        storage, "const" in found, interpolation, "centroid" in found, "invariant" in found, precision, layout
    )


def _modern_storage(dialect: Dialect, at: Location, word: str, has_interpolation: bool) -> str:
    if dialect.version == 300 or has_interpolation:
        raise CompileError(at, f"write 'in' or 'out' in place of '{word}'")
    if word == "attribute" and dialect.stage != VERTEX:
        raise CompileError(at, f"a {dialect.stage} shader cannot have '{word}' variables")
    return "out" if word == "varying" and dialect.stage != FRAGMENT else "in"


def is_varying(stage: str, storage: str) -> bool:
    """Whether it passes from one stage to the next."""
    return (storage == "in" and stage != VERTEX) or (storage == "out" and stage != FRAGMENT)


def may_be_invariant(dialect: Dialect, storage: str) -> bool:
    if storage == "in":
        return dialect.stage != VERTEX and dialect.version != 300
    return storage == "out" and (dialect.stage != FRAGMENT or dialect.has(Since(130, 100)))


def check_global(dialect: Dialect, at: Location, qualifiers: Qualifiers, type: Type) -> None:
    """Or a block's member."""
    stage, storage = dialect.stage, qualifiers.storage
    if (qualifiers.interpolation or qualifiers.is_centroid) and not is_varying(stage, storage):
        raise CompileError(at, "only what passes from one stage to the next is interpolated")
    if qualifiers.is_invariant and not may_be_invariant(dialect, storage):
        raise CompileError(at, "only a stage's outputs can be invariant")
    if storage not in ("in", "out"):
        return
    what, element = f"{stage} shader {storage}puts of type {type}", type.innermost
    if type.holds(BOOL, SAMPLER) or (not is_varying(stage, storage) and element.kind == STRUCT):
        raise CompileError(at, f"there cannot be {what}")
    if (stage, storage) == (FRAGMENT, "out") and element.is_matrix:
        raise CompileError(at, f"there cannot be {what}")
    dialect.require(
        Since(150, 300) if element.kind == STRUCT else SINCE_130 if type.holds(INT, UINT) else ALWAYS, at, what
    )
    if (stage, storage) == (VERTEX, "in") and type.kind == ARRAY:
        dialect.require(Since(150), at, what)
    is_interpolated = (stage, storage) == (FRAGMENT, "in") or (dialect.is_es and is_varying(stage, storage))
    if is_interpolated and type.holds(INT, UINT) and qualifiers.interpolation != "flat":
        raise CompileError(at, f"integers are not interpolated, so {what} must be 'flat'")


def check_precision(at: Location, precision: str, type: Type) -> None:
    if precision and type.innermost.kind not in (FLOAT, INT, UINT, SAMPLER):
        raise CompileError(at, f"{type} has no precision")


def check_layout(dialect: Dialect, at: Location, qualifiers: Qualifiers, what: str, allowed: dict[str, Since]) -> None:
    for name in qualifiers.layout:
        if name not in allowed:
            raise CompileError(at, f"{what} takes no layout qualifier '{name}'")
        dialect.require(allowed[name], at, f"layout({name}) for {what}")


def variable_layouts(dialect: Dialect, storage: str, type: Type) -> dict[str, Since]:
    if storage == "uniform":
        location = {"location": Since(430, NEVER, "GL_ARB_explicit_uniform_location")}
        return location | ({"binding": SINCE_420} if type.innermost.kind == SAMPLER else {})
    if is_varying(dialect.stage, storage):
        # Before 4.10 this needs an extension, which tutorials leave out and most drivers do not ask for.
        return {"location": Since(330, NEVER, "GL_ARB_separate_shader_objects")}
    since = Since(330, 300, "GL_ARB_explicit_attrib_location")
    return {"location": since, **({"index": since} if storage == "out" else {})} if storage else {}


def block_layouts(storage: str) -> dict[str, Since]:
    if storage == "uniform":
        return dict.fromkeys((*PACKINGS, *MAJORS), ALWAYS) | {"binding": SINCE_420}
    return {"location": Since(410, NEVER, "GL_ARB_separate_shader_objects")}
