"""The shaders of one stage, joined into one: their globals merged, and their calls resolved."""

from collections import Counter
from dataclasses import replace

from softcg.glsl import tree
from softcg.glsl.check import conflict_among
from softcg.glsl.qualifiers import INPUT_PRIMITIVES
from softcg.glsl.source import GEOMETRY, LinkError
from softcg.glsl.tree import Effects, Signature, Variable
from softcg.glsl.types import ARRAY, array_of

MAIN = Signature("main", ())


class Stage:
    def __init__(self, name: str, shaders: list[tree.Shader]) -> None:
        self.name, self.version = name, max(shader.dialect.version for shader in shaders)
        self.start = [statement for shader in shaders for statement in shader.start]
        self.functions: dict[Signature, tree.Function] = {}
        self.layout: dict[str, int | str] = {}
        self.globals: dict[object, Variable] = {}  # copies: a shader may be linked into several programs
        # For the uniforms, inputs and outputs that have one: where each scalar is. See `uniforms` and `varyings`.
        self.places: dict[object, list[int]] = {}
        for shader in shaders:
            self._add(shader)
        if MAIN not in self.functions:
            raise LinkError(f"the {name} shader has no main()")
        if name == GEOMETRY and len(self.layout) < 3:
            raise LinkError("a geometry shader needs layout(...) in, and layout(..., max_vertices = ...) out")
        self._reached: dict[Signature, Effects | None] = {}
        whole = self.with_calls(Effects(calls=Counter([MAIN])), *(shader.effects for shader in shaders))
        if whole.weight > tree.MOST_WEIGHT:
            raise LinkError(f"the {name} shader is too large, with every call inlined")
        used, assigned = ({each.key for each in group} for group in (whole.uses, whole.assigns))
        for key, variable in self.globals.items():
            variable.is_used, variable.is_assigned = key in used, key in assigned
            self._give_size(variable)
        if fault := conflict_among({each.name for each in self.declared("out") if each.is_assigned}, name):
            raise LinkError(fault)

    def declared(self, storage: str) -> list[Variable]:
        return [variable for variable in self.globals.values() if variable.qualifiers.storage == storage]

    def writes(self, name: str) -> bool:
        return name in self.globals and self.globals[name].is_assigned

    def with_calls(self, *own: Effects) -> Effects:
        """Those effects, and those of all the functions that they call."""
        called = [(self._effects_of(signature), count) for each in own for signature, count in each.calls.items()]
        whole = Effects()
        for effects, count in [(each, 1) for each in own] + called:
            whole.uses |= effects.uses
            whole.assigns |= effects.assigns
            whole.weight += count * effects.weight
        return whole

    def _effects_of(self, signature: Signature) -> Effects:
        if signature not in self._reached:
            if signature not in self.functions:
                raise LinkError(f"the {self.name} shader calls {signature}, which is not defined")
            self._reached[signature] = None
            self._reached[signature] = self.with_calls(self.functions[signature].effects)
        if (effects := self._reached[signature]) is None:
            raise LinkError(f"{signature} calls itself, and GLSL has no recursion")
        return effects

    def _add(self, shader: tree.Shader) -> None:
        for signature, function in shader.functions.items():
            is_new = function.body is None or self.functions.setdefault(signature, function) is function
            if not is_new and signature.name != "ftransform":
                raise LinkError(f"{signature} is defined in two {self.name} shaders")
        for key, value in shader.layout.items():
            if self.layout.setdefault(key, value) != value:
                raise LinkError(f"one geometry shader's layout has {value}, and another's {self.layout[key]}")
        for variable in shader.globals:
            earlier = self.globals.get(variable.key)
            self.globals[variable.key] = merged(earlier, variable) if earlier else replace(variable)

    def _give_size(self, variable: Variable) -> None:
        length = variable.sized_type.length
        if (self.name, variable.qualifiers.storage, variable.type.kind) == (GEOMETRY, "in", ARRAY):
            length = INPUT_PRIMITIVES[str(self.layout["in"])]
            if variable.type.length not in (0, length) or variable.least_length > length:
                raise LinkError(f"'{variable.name}' must have {length} elements, as the input is {self.layout['in']}")
        if variable.type.kind == ARRAY:
            variable.is_implicitly_sized = variable.type.is_unsized
            variable.type = array_of(variable.type.element, length)


def merged(a: Variable, b: Variable) -> Variable:
    """Two declarations of one global, in one stage or in two."""
    name, least = a.block or a.name, max(a.least_length, b.least_length)
    type = b.type if a.type.is_unsized else a.type
    is_alike = a.type == b.type or (
        a.type.kind == b.type.kind == ARRAY and a.type.element == b.type.element and 0 in (a.type.size, b.type.size)
    )
    if not is_alike or (type.kind == ARRAY and 0 < type.length < least):
        raise LinkError(f"'{name}' is {a.type} in one shader and {b.type} in another, or is not declared alike in them")
    if (a.qualifiers.storage, bool(a.name)) != (b.qualifiers.storage, bool(b.name)):
        raise LinkError(f"'{name}' is not declared alike in all shaders")
    if a.value and b.value and a.value != b.value:
        raise LinkError(f"'{name}' has different initializers in two shaders")
    first, second = (a.qualifiers.layout, b.qualifiers.layout)
    if name == "gl_FragCoord":
        declarations = [
            (each.is_redeclared, each.qualifiers.layout) for each in (a, b) if each.is_used or each.is_redeclared
        ]
        is_alike = all(each == declarations[0] for each in declarations)
    else:
        is_alike = all(first[key] == second[key] for key in first.keys() & second.keys())
    if not is_alike or (a.qualifiers.is_invariant != b.qualifiers.is_invariant and not name.startswith("gl_")):
        raise LinkError(f"'{name}' has different qualifiers in two shaders")
    return replace(
        a,
        type=type,
        qualifiers=replace((b if b.is_redeclared else a).qualifiers, layout=first | second),
        value=a.value or b.value,
        least_length=least,
        **{flag: getattr(a, flag) or getattr(b, flag) for flag in ("is_used", "is_indexed", "is_redeclared")},
    )
