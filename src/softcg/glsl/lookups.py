"""The built-in texture functions (section 8.7). A name says what it takes: textureProjLodOffset, shadow2DProj.

The compiled code only hands its arguments to the sampler's own kernel, so no change of a texture's state recompiles it.
"""

import re
from collections.abc import Iterator
from functools import cache, partial

from softcg.glsl import abi, tree, types
from softcg.glsl.abi import lookup_slot
from softcg.glsl.functions import Overload, built_in
from softcg.glsl.source import FRAGMENT, NEVER, SINCE_130, Since
from softcg.glsl.ssa import VARYING, Value, Values, apply, constant, maximum
from softcg.glsl.types import FLOAT, INT, SAMPLERS, Sampler, Type, basic

NAME = re.compile(
    r"texture(?:Proj)?(?:Lod|Grad)?(?:Offset)?|texelFetch(?:Offset)?|textureSize"
    r"|(?:texture|shadow)(?P<shape>[123]D|Cube|2DRect|[12]DArray)(?:Proj)?(?:Lod|GradARB)?"
)

Parameters = dict[str, Type]


@cache
def overloads(name: str, stage: str) -> list[Overload]:
    found, old_shape = [], NAME.fullmatch(name)["shape"]  # type: ignore[index]
    for sampler in SAMPLERS.values():
        sampler_type, since = types.BUILT_IN[sampler.name]
        if not old_shape:
            since = max(since, SINCE_130._replace(es=max(since.es, 300)))
        elif sampler != (FLOAT, old_shape, name.startswith("shadow")):
            continue
        elif "ARB" in name:
            since = Since(NEVER, NEVER, "GL_ARB_shader_texture_lod")
        elif sampler.is_array:
            since = Since(NEVER, NEVER, "GL_EXT_texture_array")
        for parameters in _forms(name, sampler):
            if "bias" not in parameters or stage == FRAGMENT:
                if name == "textureSize":
                    result = basic(INT, min(sampler.axes, 2 if sampler.shape == "Cube" else 3) + sampler.is_array)
                else:
                    result = basic(sampler.kind, 1 if sampler.is_shadow and not old_shape else 4)
                variables = [
                    tree.Variable(key, type, tree.Qualifiers("in", is_const=key == "offset"))
                    for key, type in {"sampler": sampler_type, **parameters}.items()
                ]
                formula = partial(_formula, name, sampler, stage, result, list(parameters))
                found.append(Overload(built_in(name, result, variables, formula), since))
    return found


def _forms(name: str, sampler: Sampler) -> Iterator[Parameters]:
    """The parameters after the sampler, for each overload."""
    is_cube, size = sampler.shape == "Cube", sampler.axes + sampler.is_array
    offset = {"offset": basic(INT, sampler.axes)} if "Offset" in name else {}
    is_filtered = sampler.has_mipmaps or sampler.shape == "2DRect"
    if name == "textureSize":
        yield {"lod": basic(INT)} if sampler.has_mipmaps else {}
    elif offset and (is_cube or not is_filtered):
        return
    elif "Fetch" in name:
        if not (is_cube or sampler.is_shadow):
            lod = {"lod": basic(INT)} if sampler.has_mipmaps or "MS" in sampler.shape else {}
            yield {"place": basic(INT, size), **lod, **offset}
    elif is_filtered and not ("Proj" in name and (is_cube or sampler.is_array)):
        is_full = sampler.is_shadow and size == 3  # hardware had no room left for a level of detail
        sizes = (
            {max(size, 2) + 1 + ("Proj" in name)} if sampler.is_shadow else {size + 1, 4} if "Proj" in name else {size}
        )
        for place in ({"place": basic(FLOAT, each)} for each in sizes):
            if "Grad" in name:
                yield {**place, **dict.fromkeys(["dx", "dy"], basic(FLOAT, sampler.axes)), **offset}
            elif "Lod" not in name:
                yield place | offset
                if sampler.has_mipmaps and not (is_full and sampler.is_array):
                    yield {**place, **offset, "bias": basic(FLOAT)}
            elif sampler.has_mipmaps and not is_full:
                yield {**place, "lod": basic(FLOAT), **offset}


def _formula(
    name: str, sampler: Sampler, stage: str, result: Type, keys: list[str], which: Values, *values: Values
) -> Values:
    given, index = dict(zip(keys, values, strict=True)), apply("first_lane", INT, which[0])
    if name == "textureSize":
        return _size(sampler, index, result, given.get("lod", [constant(INT, 0)])[0])
    place, graph = given["place"], index.graph
    if "Proj" in name:
        place = [value / place[-1] for value in place[:-1]]
    is_implicit = stage == FRAGMENT and not ("Fetch" in name or "lod" in given or "dx" in given)
    mode = abi.FETCH if "Fetch" in name else abi.GRADIENTS if "dx" in given else 0 if is_implicit else abi.EXPLICIT_LOD
    mode |= abi.BIASED * ("bias" in given) | abi.OFFSET * ("offset" in given)
    mode |= abi.COMPARED * sampler.is_shadow | abi.UNSWIZZLED * (result.size == 1)

    axes, zero = sampler.axes, constant(place[0].kind, 0)
    width = 3 if sampler.is_array else max(axes, 2)  # a 1D texture is one row of a 2D one
    fields = {
        "place": [*place[:axes], zero][: max(axes, 2)] + place[axes : axes + sampler.is_array],
        "reference": place[-1:] * sampler.is_shadow,
        "lod": given.get("lod") or given.get("bias") or [zero] * (mode & (abi.FETCH | abi.EXPLICIT_LOD) != 0),
        "gradients": [value for key in ("dx", "dy") if key in given for value in [*given[key], zero, zero][:3]],
        "offset": [*given["offset"], *[constant(INT, 0)] * 2][:width] if "offset" in given else [],
    }
    slots = {lookup_slot(key) + step: value for key, each in fields.items() for step, value in enumerate(each)}
    call = graph.add("lookup", INT, graph.mask, index, *slots.values(), detail=(mode, tuple(slots)), rate=VARYING)
    return [graph.add("texel", result.kind, call, detail=lookup_slot("texel") + each) for each in range(result.size)]


def _size(sampler: Sampler, index: Value, result: Type, lod: Value) -> Values:
    width, height, depth = (index.graph.add("size", INT, index, detail=axis) for axis in range(3))
    shrunk = [maximum(each >> lod, 1) if sampler.has_mipmaps else each for each in (width, height, depth)]
    return shrunk[: result.size - sampler.is_array] + [depth] * sampler.is_array
