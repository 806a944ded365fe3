"""Checking expressions (chapter 5), and the types that they and declarations name."""

from collections.abc import Iterable

from softcg.glsl import functions, lookups, operators, syntax, tree, types
from softcg.glsl.operators import INTEGERS, NUMERIC, binary_rule, can_convert, converted, each, operation
from softcg.glsl.source import SINCE_120, SINCE_130, SINCE_420, CompileError, Dialect, Location, Since
from softcg.glsl.ssa import FALSE, TRUE, constant
from softcg.glsl.symbols import Symbols
from softcg.glsl.types import ARRAY, BOOL, INT, SAMPLER, STRUCT, VOID, Type, array_of, basic

MOST_SCALARS, DEEPEST_TYPE = 1 << 16, 32

_SWIZZLES = ("xyzw", "rgba", "stpq")


class Expressions:
    def __init__(self, dialect: Dialect, symbols: Symbols, effects: list[tree.Effects]) -> None:
        """`effects` are those of the function and the loops that are being checked."""
        self._dialect, self._symbols, self._effects = dialect, symbols, effects
        self._weight = 0

    def weigh(self, at: Location, weight: int) -> None:
        self._effects[0].weight += weight
        self._weight += weight
        if self._weight > tree.MOST_WEIGHT:
            raise CompileError(at, "the shader is too large: it has too many operations, or uses of huge arrays")

    def check(self, node: syntax.Expression) -> tree.Expression:
        found = self._part(node)
        if found.type.is_unsized:
            raise CompileError(node.at, "an array that has no size yet can only be indexed, and by a constant")
        return found

    def condition(self, node: syntax.Expression) -> tree.Expression:
        return _as_condition(node.at, self.check(node))

    def integer(self, node: syntax.Expression, what: str) -> int:
        found = self.check(node)
        if not (isinstance(found, tree.Constant) and found.type.is_scalar and found.type.kind in INTEGERS):
            raise CompileError(node.at, f"{what} must be a constant integer")
        return int(found.values[0].detail)

    def initializer(self, node: syntax.Expression, type: Type) -> tree.Expression:
        """An array that has no size takes the initializer's."""
        if isinstance(node, syntax.InitializerList):
            if type.is_scalar or not (type.is_basic or type.members):
                raise CompileError(node.at, f"{type} cannot be initialized in braces")
            type = array_of(type.element, len(node.items)) if type.is_unsized else type
            parts = [m.type for m in type.members] if type.kind == STRUCT else [type.element] * type.element_count
            if len(parts) != len(node.items):
                raise CompileError(node.at, f"{type} has {len(parts)} parts, and is given {len(node.items)}")
            return operators.construct(self._dialect, node.at, type, list(map(self.initializer, node.items, parts)))
        found = self.check(node)
        if type.is_unsized and found.type.kind == ARRAY and found.type.element == type.element:
            return found
        return self.converted(node.at, found, type)

    def converted(self, at: Location, found: tree.Expression, type: Type) -> tree.Expression:
        if not can_convert(self._dialect, found.type, type):
            raise CompileError(
                at, f"expected {type}, not {found.type}{operators.conversion_advice(self._dialect, found.type, type)}"
            )
        return converted(found, type)

    def named_type(self, name: str) -> Type | None:
        if name in types.BUILT_IN and self._dialect.has(types.BUILT_IN[name][1]):
            return types.BUILT_IN[name][0]
        symbol = self._symbols.find(name)
        return symbol if isinstance(symbol, Type) else None

    def unknown(self, at: Location, name: str) -> CompileError:
        if name in types.BUILT_IN:
            self._dialect.require(types.BUILT_IN[name][1], at, f"the type {name}")
        return self._symbols.undeclared(at, name)

    def with_sizes(self, at: Location, type: Type, sizes: syntax.Sizes) -> Type:
        for size in reversed(sizes):
            if type.kind == ARRAY and not self._symbols.is_built_in:
                self._dialect.require(Since(430), at, "arrays of arrays")
            length = 0 if size is None else self.integer(size, "an array's size")
            if type.is_unsized or type.kind == VOID or (size is not None and length < 1):
                raise CompileError(at, f"there cannot be an array of {length if size else 'any'} {type}")
            type = self.within_limit(at, array_of(type, length))
        return type

    def within_limit(self, at: Location, type: Type) -> Type:
        if type.size > MOST_SCALARS:
            raise CompileError(at, f"{type} is too large: a type has at most {MOST_SCALARS} numbers")
        if type.depth > DEEPEST_TYPE:
            raise CompileError(at, f"structs and arrays nest more than {DEEPEST_TYPE} deep")
        return type

    def assignment(self, target: tree.Expression, value: tree.Expression) -> tree.Expression:
        """One that the compiler makes itself."""
        self._note_assigned(target)
        return tree.Assignment(target.type, target, value)

    def _part(self, node: syntax.Expression) -> tree.Expression:
        """Which may be an array with no size."""
        found = self._unweighed(node)
        self.weigh(node.at, weight_of(found.type))
        return found

    def _unweighed(self, node: syntax.Expression) -> tree.Expression:
        match node:
            case syntax.Literal(_, kind, value):
                return tree.Constant(basic(kind), [constant(kind, value)])
            case syntax.Name(at, name):
                return self._name(at, name)
            case syntax.Unary(at, "++" | "--" as symbol, operand, is_postfix):
                return self._step(at, symbol, self.check(operand), is_postfix)
            case syntax.Unary(at, symbol, operand):
                return operators.unary(self._dialect, at, symbol, self.check(operand))
            case syntax.Binary():
                return self._chain(node)
            case syntax.Conditional(at, condition, if_true, if_false):
                return self._conditional(at, self.condition(condition), self.check(if_true), self.check(if_false))
            case syntax.Index(at, base, index):
                return self._index(at, self._part(base), self.check(index))
            case syntax.Field(at, base, name):
                return self._field(at, self.check(base), name)
            case syntax.Length(at, base):
                return self._length(at, self.check(base))
            case syntax.Call(at, name, sizes, arguments):
                return self._call(at, name, sizes, list(map(self.check, arguments)))
        raise CompileError(node.at, "braces can only initialize a variable")

    def _name(self, at: Location, name: str) -> tree.Expression:
        symbol = self._symbols.find(name)
        if symbol is None:
            raise self.unknown(at, name)
        if isinstance(symbol, Type | list):
            raise CompileError(at, f"'{name}' is not a variable")
        found = symbol if isinstance(symbol, tree.Pick) else tree.Read(symbol.type, symbol)
        variable = tree.root_of(found)
        assert variable
        variable.is_used = True
        if variable.qualifiers.is_const and variable.value is not None:
            return tree.Constant(variable.type, variable.value)
        self._effects[0].uses.add(variable)
        return found

    def _chain(self, node: syntax.Expression) -> tree.Expression:
        """In a loop, since a + b + c nests to the left as deeply as it is long."""
        links = []
        while isinstance(node, syntax.Binary):
            links.append(node)
            node = node.left
        found = self.check(node)
        for link in reversed(links):
            found = self._binary(link.at, link.operator, found, self.check(link.right))
        return found

    def _binary(self, at: Location, symbol: str, left: tree.Expression, right: tree.Expression) -> tree.Expression:
        if symbol == "&&":
            return _choice(_as_condition(at, left), _as_condition(at, right), tree.Constant(basic(BOOL), [FALSE]))
        if symbol == "||":
            return _choice(_as_condition(at, left), tree.Constant(basic(BOOL), [TRUE]), _as_condition(at, right))
        if symbol == ",":
            if self._dialect.has(SINCE_120):  # then it is never a constant
                return tree.Operation(right.type, lambda _, second: second, [left, right])
            return operation(right.type, lambda _, second: second, left, right)
        if symbol == "=":
            if left.type.kind == ARRAY:
                self._dialect.require(SINCE_120, at, "assignments of whole arrays")
            return tree.Assignment(left.type, self._target(at, left), self.converted(at, right, left.type))
        is_assignment = symbol.endswith("=") and symbol not in ("==", "!=", "<=", ">=")
        rule = binary_rule(self._dialect, at, symbol[:-1] if is_assignment else symbol, left.type, right.type)
        if not is_assignment:
            return operation(rule.result, rule.formula, converted(left, rule.left), converted(right, rule.right))
        if not left.type == rule.left == rule.result:
            raise CompileError(at, f"{symbol} would put {rule.result} into {left.type}")
        return tree.Assignment(left.type, self._target(at, left), converted(right, rule.right), rule.formula)

    def _step(self, at: Location, symbol: str, target: tree.Expression, gives_old: bool) -> tree.Expression:
        if target.type.kind not in NUMERIC:
            raise CompileError(at, f"{symbol} cannot take {target.type}")
        step = tree.Constant(basic(target.type.kind), [constant(target.type.kind, 1 if symbol == "++" else -1)])
        return tree.Assignment(target.type, self._target(at, target), step, each(lambda a, b: a + b), gives_old)

    def _target(self, at: Location, target: tree.Expression) -> tree.Expression:
        variable, part = tree.root_of(target), target
        if variable is None:
            raise CompileError(at, "only a variable that is not const, or a part of one, can be assigned to")
        if variable.is_read_only or target.type.holds(SAMPLER):
            raise CompileError(at, f"'{variable.name or variable.block}' is read-only")
        while isinstance(part, tree.Pick | tree.Index):
            if isinstance(part, tree.Pick) and len(set(part.scalars)) < len(part.scalars):
                raise CompileError(at, "a swizzle that repeats a component cannot be assigned to")
            part = part.base
        self._note_assigned(target)
        return target

    def _note_assigned(self, target: tree.Expression) -> None:
        variable = tree.root_of(target)
        assert variable
        variable.is_assigned = True
        for effects in self._effects:
            effects.assigns.add(variable)

    def _conditional(
        self, at: Location, condition: tree.Expression, a: tree.Expression, b: tree.Expression
    ) -> tree.Expression:
        type = b.type if can_convert(self._dialect, a.type, b.type) else a.type
        if not can_convert(self._dialect, b.type, type) or type.holds(SAMPLER):
            raise CompileError(at, f"?: cannot choose between {a.type} and {b.type}")
        if type.kind == ARRAY:
            self._dialect.require(SINCE_120, at, "a choice between arrays")
        return _choice(condition, converted(a, type), converted(b, type))

    def _index(self, at: Location, base: tree.Expression, index: tree.Expression) -> tree.Expression:
        type, variable = base.type, tree.root_of(base)
        if type.kind != ARRAY and not (type.is_basic and type.size > 1):
            raise CompileError(at, f"{type} cannot be indexed")
        if not (index.type.is_scalar and index.type.kind in INTEGERS):
            raise CompileError(at, f"an index must be an integer, not {index.type}")
        if isinstance(index, tree.Constant):
            number, size = int(index.values[0].detail), type.element.size
            if not 0 <= number < (MOST_SCALARS // size if type.is_unsized else type.element_count):
                raise CompileError(at, f"{type} has no element {number}")
            if isinstance(base, tree.Read):
                base.variable.least_length = max(base.variable.least_length, number + 1)
            return _pick(type.element, base, range(number * size, (number + 1) * size))
        if type.is_unsized:
            raise CompileError(at, "an array must be given its size before it is indexed by a variable")
        if self._dialect.is_es and type.element.kind == SAMPLER and self._dialect.has(SINCE_130):
            raise CompileError(at, "an array of samplers must be indexed by a constant")
        if variable and type.kind == ARRAY:
            variable.is_indexed = True
        return tree.Index(type.element, base, index)

    def _field(self, at: Location, base: tree.Expression, name: str) -> tree.Expression:
        type = base.type
        for member, start in type.placed_members() if type.kind == STRUCT else ():
            if member.name == name:
                return _pick(member.type, base, range(start, start + member.type.size))
        if type.is_basic and not type.is_matrix and (type.size > 1 or self._dialect.has(SINCE_420)):
            for letters in _SWIZZLES:
                if len(name) <= 4 and set(name) <= set(letters[: type.size]):
                    return _pick(basic(type.kind, len(name)), base, list(map(letters.index, name)))
        raise CompileError(at, f"{type} has no .{name}")

    def _length(self, at: Location, base: tree.Expression) -> tree.Expression:
        if base.type.kind != ARRAY and not (base.type.is_basic and base.type.size > 1):
            raise CompileError(at, f"{base.type} has no length()")
        self._dialect.require(SINCE_120 if base.type.kind == ARRAY else SINCE_420, at, f"length() of {base.type}")
        count = [constant(INT, base.type.element_count)]
        if isinstance(base, tree.Assignment | tree.Call):  # which may have effects
            return tree.Operation(basic(INT), lambda _: count, [base])
        return tree.Constant(basic(INT), count)

    def _call(self, at: Location, name: str, sizes: syntax.Sizes, arguments: list[tree.Expression]) -> tree.Expression:
        if type := self.named_type(name):
            if sizes:
                self._dialect.require(SINCE_120, at, "constructors of arrays")
            type = self.with_sizes(at, type, sizes)
            type = self.within_limit(at, array_of(type.element, len(arguments))) if type.is_unsized else type
            return operators.construct(self._dialect, at, type, arguments)
        if sizes:
            raise CompileError(at, f"'{name}' is not a type")
        function = self._overload(at, name, [argument.type for argument in arguments])
        for place, (parameter, argument) in enumerate(zip(function.parameters, arguments, strict=True)):
            if parameter.qualifiers.storage != "in":
                self._target(at, argument)
                continue
            arguments[place] = converted(argument, parameter.type)
            if function.formula and parameter.qualifiers.is_const and not isinstance(argument, tree.Constant):
                raise CompileError(at, f"the {parameter.name} of {name} must be a constant")
        if function.formula:
            self.weigh(at, 4 * function.result.type.size)
        is_pure = all(each.qualifiers.storage == "in" for each in function.parameters) and not name.startswith("noise")
        if function.formula and is_pure:
            return operation(function.result.type, function.formula, *arguments)
        for effects in () if function.is_built_in else self._effects:
            effects.calls[function.signature] += 1
        return tree.Call(function.result.type, function, arguments)

    def _overload(self, at: Location, name: str, given: list[Type]) -> tree.Function:
        """The shader's own functions come before the built-in ones, and exact matches before any others."""
        own = self._symbols.find(self._symbols.function_key(name)) or []
        if not isinstance(own, list):
            raise CompileError(at, f"'{name}' is not a function here: a variable has that name")
        self.weigh(at, len(own))
        dialect, known = self._dialect, built_in_overloads(name, self._dialect.stage)
        built_in = [each.function for each in known if dialect.has(each.since)]
        for function in (*own, *built_in):
            if list(function.signature.parameters) == given:
                return function
        for candidates in (own, built_in):
            matches = sorted(self._matches(candidates, given), key=lambda match: match[0])
            if len(matches) == 1 or (matches and dialect.has(Since(400)) and matches[0][0] < matches[1][0]):
                return matches[0][1]
            if matches:
                raise CompileError(at, f"the call could be of {matches[0][1].signature} or {matches[1][1].signature}")
        if known and not (own or built_in):
            dialect.require(min(each.since for each in known), at, f"the function {name}")
        if not (own or built_in):
            raise self.unknown(at, name)
        choices = [str(each.signature) for each in (*own, *built_in)]
        choices.sort(key=lambda text: not text.startswith(f"{name}({given[0] if given else ''}"))
        listed = ", ".join(choices[:4]) + " ..." * (len(choices) > 4)
        raise CompileError(at, f"there is no {tree.Signature(name, tuple(given))}; there is {listed}")

    def _matches(self, candidates: list[tree.Function], given: list[Type]) -> Iterable[tuple[int, tree.Function]]:
        """With how many conversions each needs."""
        for function in candidates:
            pairs = list(zip(given, function.parameters, strict=False))
            if len(given) == len(function.parameters) and all(
                (each.qualifiers.storage == "out" or can_convert(self._dialect, type, each.type))
                and (each.qualifiers.storage == "in" or can_convert(self._dialect, each.type, type))
                for type, each in pairs
            ):
                yield sum(type != each.type for type, each in pairs), function


def built_in_overloads(name: str, stage: str) -> list[functions.Overload]:
    if name in functions.NAMES:
        return [each for each in functions.overloads(name) if each.stage in ("", stage)]
    return lookups.overloads(name, stage) if lookups.NAME.fullmatch(name) else []


def weight_of(type: Type) -> int:
    """The scalars of an array or a struct are mostly just passed along, which is quick."""
    return 1 + type.size // 16 if type.members else type.size


def _as_condition(at: Location, found: tree.Expression) -> tree.Expression:
    if found.type != basic(BOOL):
        raise CompileError(at, f"a condition must be bool, not {found.type}")
    return found


def _pick(type: Type, base: tree.Expression, scalars: range | list[int]) -> tree.Expression:
    if isinstance(base, tree.Constant):
        return tree.Constant(type, [base.values[scalar] for scalar in scalars])
    return tree.Pick(type, base, scalars)


def _choice(condition: tree.Expression, a: tree.Expression, b: tree.Expression) -> tree.Expression:
    if isinstance(condition, tree.Constant) and isinstance(a, tree.Constant) and isinstance(b, tree.Constant):
        return a if condition.values[0] is TRUE else b
    return tree.Conditional(a.type, condition, a, b)
