"""Checking declarations: variables, structs, interface blocks and layouts (chapter 4)."""

from dataclasses import replace

from softcg.glsl import prelude, qualifiers, syntax, tree
from softcg.glsl.abi import LIMITS
from softcg.glsl.expressions import Expressions, weight_of
from softcg.glsl.qualifiers import BLOCK_MEMBER, GLOBAL, INPUT_PRIMITIVES, LOCAL, MAJORS, MEMBER, check_layout
from softcg.glsl.source import (
    ALWAYS,
    FRAGMENT,
    GEOMETRY,
    NEVER,
    SINCE_120,
    SINCE_420,
    CompileError,
    Location,
    Since,
)
from softcg.glsl.symbols import Symbols
from softcg.glsl.tree import Qualifiers, Variable
from softcg.glsl.types import ARRAY, FLOAT, INT, SAMPLER, VOID, Member, Type, array_of, basic, struct_of

MOST_GLOBALS = 4096
LONGEST = {"gl_TexCoord": LIMITS["TextureCoords"], "gl_ClipDistance": LIMITS["ClipDistances"]}
_CONVENTIONS = Since(150, NEVER, "GL_ARB_fragment_coord_conventions")


class Declarations:
    def __init__(self, shader: tree.Shader, symbols: Symbols, expressions: Expressions) -> None:
        self._shader, self._dialect, self._symbols, self._expressions = shader, shader.dialect, symbols, expressions
        self._is_row_major = False  # by default, in uniform blocks
        self._input_length = 0  # of a geometry shader's inputs, once any of them says

    def qualifiers(self, node: syntax.Qualifiers, place: str) -> Qualifiers:
        dialect = prelude.DIALECT if self._symbols.is_built_in else self._dialect
        return qualifiers.resolve(dialect, node, place, self._expressions.integer)

    def type(self, node: syntax.TypeName) -> Type:
        if node.sizes:
            self._dialect.require(SINCE_120, node.at, "a size after a type's name")
        if node.members is not None:
            type = self._struct(node.at, node.name, node.members)
        elif not (type := self._expressions.named_type(node.name)):  # type: ignore[assignment]
            raise self._expressions.unknown(node.at, node.name)
        return self._expressions.with_sizes(node.at, type, node.sizes)

    def declared_type(self, base: Type, given: Qualifiers, declarator: syntax.Declarator) -> Type:
        at, type = declarator.at, self._expressions.with_sizes(declarator.at, base, declarator.sizes)
        if type.kind == VOID:
            raise CompileError(at, f"'{declarator.name}' cannot be void")
        self._expressions.weigh(at, weight_of(type))
        qualifiers.check_precision(at, given.precision, type)
        needs_precision = self._dialect.is_es and self._dialect.stage == FRAGMENT and type.innermost.kind == FLOAT
        if needs_precision and not (given.precision or self._symbols.is_built_in or self._symbols.find("precision")):
            raise CompileError(at, "floats have no precision yet: start with 'precision highp float;'")
        return type

    def default_precision(self, node: syntax.DefaultPrecision) -> None:
        type = self.type(node.type)
        if type not in (basic(FLOAT), basic(INT)) and type.kind != SAMPLER:
            raise CompileError(node.at, f"only float, int and samplers have a default precision, not {type}")
        if type.kind == FLOAT:
            self._symbols.replace("precision", type)  # a keyword, so no shader's own name

    def _struct(self, at: Location, name: str, declarations: list[syntax.Declaration]) -> Type:
        members = self._members(declarations, MEMBER, Qualifiers())
        type = self._expressions.within_limit(at, struct_of(name or "a struct with no name", members))
        if name:
            self._symbols.declare(at, name, type)
        return type

    def _members(self, declarations: list[syntax.Declaration], place: str, outer: Qualifiers) -> list[Member]:
        members: dict[str, Member] = {}
        for node in declarations:
            if node.type.members is not None and (self._dialect.version != 110 or place == BLOCK_MEMBER):
                raise CompileError(node.at, "a struct cannot be defined inside another, or inside a block")
            given, base = self.qualifiers(node.qualifiers, place), self.type(node.type)
            if given.storage not in ("", outer.storage):
                raise CompileError(node.at, f"a block that is '{outer.storage}' has no '{given.storage}' members")
            allowed = dict.fromkeys(MAJORS if outer.storage == "uniform" else (), ALWAYS)
            check_layout(self._dialect, node.at, given, place, allowed)
            given = replace(given, storage=outer.storage, interpolation=given.interpolation or outer.interpolation)
            is_row_major = self._takes_rows_first(outer.layout, given.layout) and outer.storage == "uniform"
            for each in node.declarators:
                type = self.declared_type(base, given, each)
                if type.is_unsized and each.name in LONGEST:
                    type = array_of(type.element, LONGEST[each.name])
                if type.is_unsized:
                    raise CompileError(each.at, f"'{each.name}' needs a size")
                if each.name in members:
                    raise CompileError(each.at, f"'{each.name}' is there twice")
                if place == BLOCK_MEMBER:
                    qualifiers.check_global(self._dialect, each.at, given, type)
                    if type.holds(SAMPLER):
                        raise CompileError(each.at, "a sampler cannot be in a block")
                members[each.name] = Member(each.name, type, given.interpolation, given.is_centroid, is_row_major)
        return list(members.values())

    def _takes_rows_first(self, *layouts: dict[str, int]) -> bool:
        named = [name for layout in layouts for name in layout if name in MAJORS]
        return named[-1] == "row_major" if named else self._is_row_major

    # Variables

    def variables(self, node: syntax.Declaration) -> list[tree.Statement]:
        given = self.qualifiers(node.qualifiers, GLOBAL if self._symbols.is_global else LOCAL)
        base = self.type(node.type)
        if not node.declarators:
            qualifiers.check_precision(node.at, given.precision, base)
        return [statement for each in node.declarators for statement in self._variable(base, given, each)]

    def _variable(self, base: Type, given: Qualifiers, node: syntax.Declarator) -> list[tree.Statement]:
        at, symbols, type = node.at, self._symbols, self.declared_type(base, given, node)
        if type.holds(SAMPLER) and given.storage != "uniform":
            raise CompileError(at, "a sampler must be a uniform or a parameter")
        if not symbols.is_built_in:
            earlier = symbols.find(node.name) if node.name.startswith("gl_") and symbols.is_global else None
            earlier = earlier or symbols.here(node.name)
            if isinstance(earlier, Variable) and not (given.storage and node.initializer):
                value = self._initial_value(again := Variable(node.name, type, given), node)
                self._redeclare(at, earlier, again.type, given)
                return [self._expressions.assignment(tree.Read(again.type, earlier), value)] if value else []
        is_read_only = given.is_const or given.storage in ("in", "uniform")
        variable = Variable(node.name, type, replace(given), symbols.is_global, is_read_only=is_read_only)
        try:
            if not symbols.is_built_in:
                qualifiers.check_global(self._dialect, at, given, type)
                allowed = qualifiers.variable_layouts(self._dialect, given.storage, type)
                check_layout(self._dialect, at, given, f"'{node.name}'", allowed)
            value = self._initial_value(variable, node)
        finally:  # or every use would be one more error
            symbols.declare(at, node.name, variable)
        if variable.type.is_unsized and self._dialect.is_es:
            raise CompileError(at, f"'{node.name}' needs a size")
        if not variable.is_global:
            return [tree.Declare(variable, value)]
        self._add_global(at, variable)
        if value is None or variable.value is not None:
            return []
        self._shader.effects.uses.add(variable)
        return [self._expressions.assignment(tree.Read(variable.type, variable), value)]

    def _initial_value(self, variable: Variable, node: syntax.Declarator) -> tree.Expression | None:
        given, dialect = variable.qualifiers, self._dialect
        if node.initializer is None:
            if given.is_const:
                raise CompileError(node.at, f"the constant '{node.name}' needs a value")
            return None
        if given.storage in ("in", "out") or variable.type.holds(SAMPLER):
            raise CompileError(node.at, f"'{node.name}' cannot have an initializer")
        if given.storage == "uniform":
            dialect.require(Since(120), node.at, "initializers of uniforms")
        if variable.type.kind == ARRAY:
            dialect.require(SINCE_120, node.at, "initializers of arrays")
        value = self._expressions.initializer(node.initializer, variable.type)
        variable.type = value.type
        if isinstance(value, tree.Constant):
            variable.value = value.values if variable.is_global or given.is_const else None
        elif (given.is_const and (variable.is_global or not dialect.has(SINCE_420))) or (
            variable.is_global and (given.storage or dialect.is_es)
        ):
            raise CompileError(node.at, f"the initializer of '{node.name}' must be a constant expression")
        return value

    def _add_global(self, at: Location, variable: Variable) -> None:
        if len(self._shader.globals) == MOST_GLOBALS:
            raise CompileError(at, f"a shader has at most {MOST_GLOBALS} globals")
        self._shader.globals.append(variable)
        if self._is_per_vertex_input(variable):
            if variable.type.kind != ARRAY:
                raise CompileError(at, "a geometry shader's input must be an array, with an element for each vertex")
            self._set_input_length(at, variable.type.length or self._input_length)

    def _is_per_vertex_input(self, variable: Variable) -> bool:
        is_input = (self._dialect.stage, variable.qualifiers.storage) == (GEOMETRY, "in")
        return is_input and variable.name != "gl_PrimitiveIDIn"

    def _set_input_length(self, at: Location, length: int) -> None:
        if self._input_length not in (0, length):
            raise CompileError(at, f"the inputs have {self._input_length} vertices, so they cannot have {length}")
        self._input_length = length
        for variable in self._shader.globals if "in" in self._shader.layout else ():
            if variable.type.is_unsized and self._is_per_vertex_input(variable):
                self._resize(at, variable, length)

    def _resize(self, at: Location, variable: Variable, length: int) -> None:
        if not variable.least_length <= length <= LONGEST.get(variable.name, length):
            raise CompileError(at, f"'{variable.name}' cannot have the size {length}")
        variable.type = self._expressions.within_limit(at, array_of(variable.type.element, length))

    def _redeclare(self, at: Location, variable: Variable, type: Type, given: Qualifiers) -> None:
        """To give an array its size, or a built-in its qualifiers."""
        name, old = variable.name, variable.type
        is_resized = old.is_unsized and type.kind == ARRAY and type.element == old.element
        is_qualified = name == "gl_FragCoord" or (name in prelude.INTERPOLATED_COLORS and self._dialect.has(Since(130)))
        is_same = type == old and (is_qualified or (name.startswith("gl_") and given.is_invariant))
        if (given.storage, given.is_const) != (variable.qualifiers.storage, False) or not (is_resized or is_same):
            raise CompileError(at, f"'{name}' is declared already")
        allowed = dict.fromkeys(qualifiers.FRAG_COORD_LAYOUTS, _CONVENTIONS) if name == "gl_FragCoord" else {}
        check_layout(self._dialect, at, given, f"'{name}'", allowed)
        if name == "gl_FragCoord":
            self._dialect.require(_CONVENTIONS, at, "a redeclaration of gl_FragCoord")
            if given.layout != variable.qualifiers.layout if variable.is_redeclared else variable.is_used:
                raise CompileError(at, "gl_FragCoord must be redeclared before it is used, and always alike")
        qualifiers.check_global(self._dialect, at, given, type)
        if not type.is_unsized and is_resized:
            self._resize(at, variable, type.length)
            if self._is_per_vertex_input(variable):
                self._set_input_length(at, type.length)
        variable.qualifiers, variable.is_redeclared = replace(given), True

    def requalify(self, node: syntax.Requalification) -> None:
        at, given = node.at, self.qualifiers(node.qualifiers, GLOBAL)
        for name in node.names:
            if isinstance(variable := self._symbols.find(name), tree.Pick):
                continue  # every output is invariant here, and a block's members need not agree about it
            if not isinstance(variable, Variable):
                raise self._expressions.unknown(at, name)
            if variable.is_used or not qualifiers.may_be_invariant(self._dialect, variable.qualifiers.storage):
                raise CompileError(at, f"only an output that is not yet used can be made invariant, and not '{name}'")
            variable.qualifiers.is_invariant = True
        if node.names:
            return
        if given.storage == "uniform":
            check_layout(self._dialect, at, given, "'uniform'", dict.fromkeys((*qualifiers.PACKINGS, *MAJORS), ALWAYS))
            self._is_row_major = self._takes_rows_first(given.layout)
        elif self._dialect.stage == GEOMETRY and given.storage:
            self._set_primitive(at, given)
        else:
            raise CompileError(at, "these qualifiers need something to declare")

    def _set_primitive(self, at: Location, given: Qualifiers) -> None:
        allowed = INPUT_PRIMITIVES if given.storage == "in" else (*qualifiers.OUTPUT_PRIMITIVES, "max_vertices")
        check_layout(self._dialect, at, given, f"'{given.storage}'", dict.fromkeys(allowed, ALWAYS))
        for name, number in given.layout.items():
            key, value = (name, number) if name == "max_vertices" else (given.storage, name)
            if self._shader.layout.setdefault(key, value) != value:
                raise CompileError(at, f"the layout has {self._shader.layout[key]} already, so it cannot have {value}")
            if number > LIMITS["GeometryOutputVertices"]:
                raise CompileError(at, f"max_vertices is at most {LIMITS['GeometryOutputVertices']}")
            if key == "in":
                self._set_input_length(at, INPUT_PRIMITIVES[name])

    # Interface blocks

    def block(self, node: syntax.InterfaceBlock) -> None:
        at, dialect, given = node.at, self._dialect, self.qualifiers(node.qualifiers, GLOBAL)
        if given.storage == "uniform":
            dialect.require(Since(140, 300, "GL_ARB_uniform_buffer_object"), at, "uniform blocks")
        elif not qualifiers.is_varying(dialect.stage, given.storage) or "varying" in node.qualifiers.words:
            raise CompileError(at, "a block is 'uniform', or else passes from one stage to the next")
        if node.instance or given.storage != "uniform":
            dialect.require(Since(150, 300 if given.storage == "uniform" else NEVER), at, "this kind of block")
        check_layout(dialect, at, given, "a block", qualifiers.block_layouts(given.storage))
        members = self._members(node.members, BLOCK_MEMBER, given)
        type = self._expressions.within_limit(at, struct_of(node.name, members))
        whole = self._expressions.with_sizes(at, type, node.instance.sizes) if node.instance else type
        name = node.instance.name if node.instance else ""
        if node.name == "gl_PerVertex" and not self._symbols.is_built_in:
            self._redeclare_per_vertex(at, given.storage, name, whole)
            return
        if any(each.startswith("gl_") for each in (node.name, *(m.name for m in type.members))):
            self._symbols.declare(at, f"gl_ {node.name}", type)  # which only the prelude may
        if self._symbols.here(node.name) or (whole.is_unsized and given.storage == "uniform"):
            raise CompileError(at, f"the block {node.name} has a name that is taken, or is an array with no size")
        variable = Variable(name, whole, given, True, node.name, is_read_only=given.storage != "out")
        if any(each.key == variable.key for each in self._shader.globals):
            raise CompileError(at, f"the block {node.name} is declared already")
        if name:
            self._symbols.declare(at, name, variable)
        for member, start in () if name else type.placed_members():
            part = tree.Pick(member.type, tree.Read(type, variable), range(start, start + member.type.size))
            self._symbols.declare(at, member.name, part)
        self._add_global(at, variable)

    def _redeclare_per_vertex(self, at: Location, storage: str, instance: str, type: Type) -> None:
        """It keeps some of the built-in outputs, or of the members of gl_in."""
        symbols, members = self._symbols, type.innermost.members
        if (instance, type.kind == ARRAY) != (("gl_in", True) if storage == "in" else ("", False)):
            raise CompileError(at, "gl_PerVertex is redeclared as 'in' with the name gl_in[], or as 'out' with none")
        if symbols.here(f"{storage} gl_PerVertex"):
            raise CompileError(at, "gl_PerVertex is redeclared already")
        symbols.replace(f"{storage} gl_PerVertex", type)
        found = [symbols.find(name) for name in (["gl_in"] if storage == "in" else sorted(prelude.PER_VERTEX_NAMES))]
        old = {each.name: each for each in found if isinstance(each, Variable) and each.qualifiers.storage == storage}
        known = {m.name: m.type for m in old["gl_in"].type.element.members} if "gl_in" in old else {}
        known = known or {name: variable.type for name, variable in old.items()}
        if any(variable.is_used or variable.is_redeclared for variable in old.values()):
            raise CompileError(at, "gl_PerVertex must be redeclared before it is used")
        for member in members:
            if member.name not in known or member.type.innermost != known[member.name].innermost:
                raise CompileError(at, f"gl_PerVertex has no {member.type} {member.name}")
            if member.type.length > LONGEST.get(member.name, 0):
                raise CompileError(at, f"'{member.name}' cannot have the size {member.type.length}")
            if storage == "out":
                variable = old.pop(member.name)
                variable.type, variable.qualifiers.interpolation = member.type, member.interpolation
        if storage == "in":
            old["gl_in"].type = type
            self._set_input_length(at, type.length or self._input_length)
        else:
            symbols.withdraw(old)
