"""Checking a shader: its functions and their statements (chapter 6). `compile_shader` is the way in."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from softcg.glsl import prelude, qualifiers, syntax, tree
from softcg.glsl.declarations import LONGEST, Declarations
from softcg.glsl.expressions import Expressions, built_in_overloads
from softcg.glsl.operators import INTEGERS, can_convert
from softcg.glsl.parse import Parser
from softcg.glsl.preprocess import Preprocessor
from softcg.glsl.source import (
    FRAGMENT,
    GEOMETRY,
    NOWHERE,
    SINCE_120,
    SINCE_130,
    CompileError,
    Dialect,
    Location,
    Since,
)
from softcg.glsl.ssa import TRUE
from softcg.glsl.symbols import Symbols
from softcg.glsl.types import ARRAY, BOOL, NOTHING, SAMPLER, basic

MOST_CHARACTERS, MOST_ERRORS = 1 << 20, 20
MOST_NESTED_ARMS = 16  # of `else if`; more become a chain, which needs no recursion

DISCARDED = tree.Variable("gl_Discarded", basic(BOOL), is_global=True)

_FILE_NAME = re.compile(r"(?!#|/[/*])[^\n;{}]{1,1000}\.[A-Za-z]{1,4}")


class Compiled(NamedTuple):
    shader: tree.Shader | None  # if it has no errors
    log: str


def compile_shader(text: str, stage: str, is_core: bool = False) -> Compiled:
    text = re.sub(r"\r\n|\n\r|\r", "\n", text.partition("\0")[0])
    dialect, warnings, errors = Dialect(stage, has_fixed_function=not is_core), [], list[CompileError]()
    checker = Checker(dialect, errors)
    try:
        if len(text) > MOST_CHARACTERS:
            raise CompileError(NOWHERE, f"a shader has at most {MOST_CHARACTERS} characters")
        if _FILE_NAME.fullmatch(text):
            raise CompileError(Location(0, 1, 1), "this is a file's name; a shader's source is the text in the file")
        tokens = Preprocessor(dialect, lambda *warning: warnings.append(warning)).run(text)
        if stage == GEOMETRY:
            dialect.require(Since(150), NOWHERE, "geometry shaders")
        checker.run(Parser(tokens, dialect).shader())
    except CompileError as error:
        errors.append(error)
    except RecursionError:
        errors.append(CompileError(NOWHERE, "expressions, statements or macros nest too deeply"))
    lines = ["", *text.split("\n")]
    notes = [(at, "warning", message) for at, message in warnings] + [(each.at, "error", each) for each in errors]
    log = "".join(
        f"{at.source}:{at.line}: {kind}: {message}\n" + f"    {lines[at.row].strip():.200}\n" * (at.row > 0)
        for at, kind, message in notes[-MOST_ERRORS:]
    )
    return Compiled(None if errors else checker.shader, log)


class Checker:
    def __init__(self, dialect: Dialect, errors: list[CompileError]) -> None:
        self.shader, self._dialect, self._errors = tree.Shader(dialect), dialect, errors
        self._effects = [self.shader.effects]
        self._symbols = Symbols(dialect, self._built_in)
        self._expressions = Expressions(dialect, self._symbols, self._effects)
        self._declarations = Declarations(self.shader, self._symbols, self._expressions)
        self._function: tree.Function | None = None
        self._jumps: set[str] = set()  # those that have somewhere to go

    def run(self, declarations: list[syntax.Statement]) -> None:
        self._symbols.function_places = {
            each.name: each.at for each in reversed(declarations) if isinstance(each, syntax.Function)
        }
        self.shader.start += self._statements(declarations)
        written = {each.name for each in self.shader.globals if each.is_assigned and each.qualifiers.storage == "out"}
        if fault := conflict_among(written, self._dialect.stage):
            raise CompileError(NOWHERE, fault)
        for each in self.shader.globals:
            if each.least_length > LONGEST.get(each.name, each.least_length):
                raise CompileError(NOWHERE, f"{each.name} has at most {LONGEST[each.name]} elements")

    def _built_in(self, text: str) -> None:
        (node,) = Parser(Preprocessor(Dialect(""), print).run(text), prelude.DIALECT).shader()
        self._statement(node)

    def _statements(self, nodes: list[syntax.Statement]) -> list[tree.Statement]:
        """An error ends only its own statement, so that the log can name several."""
        found: list[tree.Statement] = []
        for node in nodes:
            try:
                found += self._statement(node) if len(self._errors) < MOST_ERRORS else []
            except CompileError as error:
                self._errors.append(error)
        return found

    def _statement(self, node: syntax.Statement) -> list[tree.Statement]:
        if isinstance(node, syntax.InterfaceBlock | syntax.Requalification) and not self._symbols.is_global:
            raise CompileError(node.at, "this can only be declared outside a function")
        self._expressions.weigh(node.at, 1)
        match node:
            case syntax.Declaration():
                return self._declarations.variables(node)
            case syntax.InterfaceBlock():
                self._declarations.block(node)
            case syntax.Requalification():
                self._declarations.requalify(node)
            case syntax.DefaultPrecision():
                self._declarations.default_precision(node)
            case syntax.Function():
                self._declare_function(node)
            case syntax.Block():
                return self._scoped(node)
            case syntax.Evaluation(_, expression):
                return [self._expressions.check(expression)]
            case syntax.If():
                return self._if(node)
            case syntax.Loop():
                return self._loop(node)
            case syntax.Switch():
                return self._switch(node)
            case syntax.Jump():
                return self._jump(node)
            case _:
                raise CompileError(node.at, "a case must stand directly in a switch")
        return []

    def _scoped(self, node: syntax.Statement | None) -> list[tree.Statement]:
        with self._symbols.scope():
            return self._unscoped(node)

    def _unscoped(self, node: syntax.Statement | None) -> list[tree.Statement]:
        return self._statements(node.statements if isinstance(node, syntax.Block) else [node] if node else [])

    @contextmanager
    def _within(self, jumps: set[str], effects: list[tree.Effects]) -> Iterator[None]:
        outer = self._jumps, list(self._effects)
        self._jumps, self._effects[:] = jumps, effects
        try:
            with self._symbols.scope():
                yield
        finally:
            self._jumps, self._effects[:] = outer

    def _if(self, node: syntax.If) -> list[tree.Statement]:
        arms = [(self._expressions.condition(condition), self._scoped(body)) for condition, body in node.arms]
        rest = self._scoped(node.otherwise)
        if len(arms) > MOST_NESTED_ARMS:
            return [tree.Chain([*(tree.If(test, [*body, tree.Jump("end")], []) for test, body in arms), *rest])]
        for test, body in reversed(arms):
            rest = [tree.If(test, body, rest)]
        return rest

    def _loop(self, node: syntax.Loop) -> list[tree.Statement]:
        effects = tree.Effects()
        with self._within({"break", "continue"}, [*self._effects, effects]):
            start = self._statement(node.start) if node.start else []
            if not node.tests_first:
                return [tree.Loop(node.at, self._scoped(node.body), self._test(node.condition), effects)]
            test = self._test(node.condition)
            step: list[tree.Statement] = [self._expressions.check(node.step)] if node.step else []
            return [*start, tree.Loop(node.at, test + self._loop_body(node.body), step, effects)]

    def _loop_body(self, node: syntax.Statement) -> list[tree.Statement]:
        """By the letter, braces open no scope here. Drivers let them, and programs declare a counter's name again."""
        return self._scoped(node) if isinstance(node, syntax.Block) else self._unscoped(node)

    def _test(self, condition: syntax.Expression | syntax.Declaration | None) -> list[tree.Statement]:
        if condition is None:
            return []
        declared: list[tree.Statement] = []
        if isinstance(condition, syntax.Declaration):
            if condition.declarators[0].initializer is None:
                raise CompileError(condition.at, "a variable that is a condition needs a value")
            declared, condition = self._statement(condition), syntax.Name(condition.at, condition.declarators[0].name)
        return [*declared, tree.If(self._expressions.condition(condition), [], [tree.Jump("break")])]

    def _switch(self, node: syntax.Switch) -> list[tree.Statement]:
        self._dialect.require(SINCE_130, node.at, "switch")
        switch, nodes = tree.Switch(self._expressions.check(node.selector), []), node.body.statements
        if not (switch.selector.type.is_scalar and switch.selector.type.kind in INTEGERS):
            raise CompileError(node.at, f"a switch takes an integer, not {switch.selector.type}")
        if nodes and (not isinstance(nodes[0], syntax.Case) or isinstance(nodes[-1], syntax.Case)):
            raise CompileError(node.at, "a switch must start with a case, and end with a statement")
        labels: set[int | None] = set()
        with self._within(self._jumps | {"break"}, list(self._effects)):
            for each in nodes:
                if not isinstance(each, syntax.Case):
                    switch.cases[-1][1].extend(self._statements([each]))
                    continue
                label = None if each.label is None else self._label(each.label, switch.selector)
                if label in labels:
                    raise CompileError(each.at, f"the switch has {'a default' if label is None else label} already")
                if not switch.cases or switch.cases[-1][1]:
                    switch.cases.append(([], []))
                switch.cases[-1][0].append(label)
                labels.add(label)
        return [switch]

    def _label(self, node: syntax.Expression, selector: tree.Expression) -> int:
        number, type = self._expressions.integer(node, "a case"), self._expressions.check(node).type
        if type != selector.type and not self._dialect.has(Since(400)):
            raise CompileError(node.at, f"a case must be {selector.type}, as its switch is")
        return number & 0xFFFFFFFF

    def _jump(self, node: syntax.Jump) -> list[tree.Statement]:
        assert self._function
        at, result, leave = node.at, self._function.result, tree.Jump("return")
        if node.keyword == "discard":
            if self._dialect.stage != FRAGMENT:
                raise CompileError(at, "only a fragment shader can discard")
            discarded, true = tree.Read(DISCARDED.type, DISCARDED), tree.Constant(DISCARDED.type, [TRUE])
            return [self._expressions.assignment(discarded, true), leave]
        if node.keyword != "return":
            if node.keyword not in self._jumps:
                raise CompileError(at, f"this {node.keyword} is not in a loop")
            return [tree.Jump(node.keyword)]
        result.is_used = True
        if (node.value is None) != (result.type == NOTHING):
            raise CompileError(at, f"{self._function.name} returns {result.type}")
        if node.value is None:
            return [leave]
        value = self._expressions.check(node.value)
        if not can_convert(self._dialect, value.type, result.type):
            raise CompileError(at, f"{self._function.name} returns {result.type}, not {value.type}")
        value = self._expressions.converted(at, value, result.type)
        return [self._expressions.assignment(tree.Read(result.type, result), value), leave]

    # Functions

    def _declare_function(self, node: syntax.Function) -> None:
        at, symbols = node.at, self._symbols
        if not symbols.is_global and (node.body or self._dialect.version != 110):
            raise CompileError(at, "a function cannot be declared inside another")
        function = self._prototype(node)
        if node.name == "main" and (function.parameters or function.result.type != NOTHING):
            raise CompileError(at, "main must be 'void main()'")
        if self._dialect.version == 300 and built_in_overloads(node.name, self._dialect.stage):
            raise CompileError(at, f"the built-in function {node.name} cannot be redefined")
        key = symbols.function_key(node.name)
        if not isinstance(overloads := symbols.here(key), list):
            symbols.declare(at, key, overloads := [])
        earlier = self.shader.functions.setdefault(function.signature, function)
        if _manner_of(earlier) != _manner_of(function):
            raise CompileError(at, f"{function.signature} was declared with another result, or other qualifiers")
        if earlier not in overloads:
            overloads.append(earlier)
        if node.body:
            if earlier.body is not None:
                raise CompileError(at, f"{function.signature} is defined already")
            earlier.parameters = function.parameters
            self._define(at, earlier, node.body)

    def _prototype(self, node: syntax.Function) -> tree.Function:
        declarations = self._declarations
        given, result = declarations.qualifiers(node.qualifiers, qualifiers.RESULT), declarations.type(node.result)
        qualifiers.check_precision(node.at, given.precision, result)
        if result.is_unsized or result.holds(SAMPLER):
            raise CompileError(node.at, f"a function cannot return {result}")
        function = tree.Function(node.name, tree.Variable("", result), [])
        for each in node.parameters:
            given, (declarator,) = declarations.qualifiers(each.qualifiers, qualifiers.PARAMETER), each.declarators
            type = declarations.declared_type(declarations.type(each.type), given, declarator)
            given.storage = given.storage or "in"
            if type.is_unsized or (type.holds(SAMPLER) and given.storage != "in"):
                raise CompileError(each.at, f"a parameter cannot be '{given.storage} {type}'")
            if type.kind == ARRAY and given.storage != "in":
                self._dialect.require(SINCE_120._replace(es=100), each.at, "arrays that a function writes to")
            function.parameters.append(tree.Variable(declarator.name, type, given, is_read_only=given.is_const))
        return function

    def _define(self, at: Location, function: tree.Function, body: syntax.Block) -> None:
        outer, self._function, function.body = self._function, function, []  # ftransform is defined inside another
        try:
            with self._within(set(), [function.effects]):
                for parameter in function.parameters:
                    if parameter.name:
                        self._symbols.declare(at, parameter.name, parameter)
                function.body = self._unscoped(body)
        finally:
            self._function = outer
        if function.result.type != NOTHING and not function.result.is_used:
            raise CompileError(at, f"{function.name} has no return statement")


def _manner_of(function: tree.Function) -> object:
    return function.result.type, [(each.qualifiers.storage, each.qualifiers.is_const) for each in function.parameters]


def conflict_among(written: set[str], stage: str) -> str | None:
    """Of the outputs that a stage assigns to."""
    if {"gl_ClipVertex", "gl_ClipDistance"} <= written:
        return "a shader cannot write both gl_ClipVertex and gl_ClipDistance"
    ways = {name if name.startswith("gl_") else "its own outputs" for name in written - {"gl_FragDepth"}}
    return f"a shader cannot write both {' and '.join(sorted(ways))}" if stage == FRAGMENT and len(ways) > 1 else None
