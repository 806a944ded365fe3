"""A stage's typed tree into SSA: every value split into scalars, every call inlined, and control flow masked.

Lanes may take different ways, so both sides of an `if` are worked out, and each variable is then selected lane by lane.
A statement ends in an outcome: for each way out of it, the lanes that take it and their variables. Only loops really
branch; but whatever a condition governs is in a guard, which is skipped when no lane needs it.
"""

from collections import deque
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

from softcg.glsl import abi, tree
from softcg.glsl.check import DISCARDED
from softcg.glsl.source import FRAGMENT, GEOMETRY, LinkError
from softcg.glsl.ssa import (
    CONSTANT,
    FALSE,
    PER_DRAW,
    TRUE,
    UNIFORM,
    VARYING,
    Graph,
    Value,
    Values,
    constant,
    convert,
    equal,
    minimum,
    reinterpret,
    select,
)
from softcg.glsl.stage import MAIN, Stage
from softcg.glsl.tree import Variable
from softcg.glsl.types import BOOL, FLOAT, INT, UINT, Type

MOST_SLOTS = 1 << 17  # 8 MB for each thread

_SYSTEM_VALUES = {
    "gl_VertexID": abi.VERTEX_ID,
    "gl_InstanceID": abi.INSTANCE_ID,
    "gl_InstanceIDARB": abi.INSTANCE_ID,
    "gl_PrimitiveIDIn": abi.PRIMITIVE_ID,
    "gl_PrimitiveID": abi.PRIMITIVE_ID,
    "gl_FrontFacing": abi.FRONT_FACING,
    "gl_FragCoord": abi.FRAG_COORD,
    "gl_PointCoord": abi.BARYCENTRICS,
}
# Keys of the lowering's own variables, which no name in a shader can be.
_EMITTED, _CHOSEN = "<count, starts a strip>", "<value of ?:>"
_MOST_NESTED_EXITS = 16

FLAT = -1  # beside the ways to interpolate in `abi`

Variables = dict[object, Values]  # by their keys. The lists are never changed, so a shallow copy is a snapshot


class Exit(NamedTuple):
    lanes: Value  # of those that entered the statement
    variables: Variables


Outcome = dict[str, Exit]  # by "next", or a jump's keyword


class Memory(NamedTuple):
    """Of a variable that an index can reach. The space is "constants", "inputs", "lanes" or "tables"."""

    space: str
    addresses: Sequence[int]


class Place(NamedTuple):
    """A part of a variable, or of a nameless value. An index that is not constant adds choices, or an offset."""

    home: object | Memory | Values
    choices: list[tuple[Value, Sequence[int]]]  # each with its condition; scalars of the value, or addresses
    offset: Value


_ZERO = constant(INT, 0)


def _zeros(type: Type) -> Values:
    zeros = {kind: constant(kind, 0) for kind in (FLOAT, INT, UINT, BOOL)}
    return [zeros[kind] for kind in type.scalar_kinds()]


def _merge(condition: Value, a: Variables, b: Variables) -> Variables:
    """What only one side has is a local that has gone out of scope."""
    return {
        key: values if values is b[key] else [select(condition, x, y) for x, y in zip(values, b[key], strict=True)]
        for key, values in a.items()
        if key in b
    }


def _choose(condition: Value, a: Outcome, b: Outcome) -> Outcome:
    outcome = {}
    for way in a | b:
        lanes = select(condition, *(side[way].lanes if way in side else FALSE for side in (a, b)))
        sides = [side[way].variables for side in (a, b) if way in side]
        outcome[way] = Exit(lanes, _merge(condition, *sides) if len(sides) == 2 else sides[0])
    return outcome


def _rejoin(outcome: Outcome, way: str, into: str = "next") -> Outcome:
    """The lanes that took one way go on with those of another."""
    outcome = dict(outcome)
    if (joining := outcome.pop(way, None)) is not None:
        if other := outcome.get(into):
            joining = Exit(joining.lanes | other.lanes, _merge(joining.lanes, joining.variables, other.variables))
        outcome[into] = joining if outcome.keys() - {into} else joining._replace(lanes=TRUE)
    return outcome


class Lowering:
    def __init__(self, stage: Stage, groups: list[int]) -> None:
        """`groups` are those of a vertex that a vertex or geometry shader is to write."""
        self.graph, self._stage, self._groups = Graph(), stage, groups
        self.slots = abi.EMITTED + (int(stage.layout.get("max_vertices", -1)) + 1) * (1 + 4 * len(groups))
        self._variables: Variables = {DISCARDED.key: [FALSE], _EMITTED: [_ZERO, TRUE]}
        self._memory: dict[object, Memory] = {}
        self._rooms: dict[object, range] = {}
        self._tables: dict[tuple[Value, ...], range] = {}

    def run(self) -> Graph:
        graph, stage = self.graph, self._stage
        graph.mask = graph.add("input", BOOL, detail=abi.LIVE, rate=VARYING)
        for variable in stage.globals.values():
            if variable.is_used or variable.key in stage.places:
                self._start(variable)
        self._sequence(stage.start)
        self._call(stage.functions[MAIN], [])
        if stage.name == GEOMETRY:
            self._store(abi.EMITTED_COUNT, self._variables[_EMITTED][0])
            return graph
        for place, value in self._outputs().items():
            self._store(abi.OUTPUTS + place, value)
        if stage.writes("gl_FragDepth"):
            self._store(abi.FRAG_DEPTH, self._variables["gl_FragDepth"][0])
        if self.discards:
            self._store(abi.DISCARDED, self._variables[DISCARDED.key][0])
        return graph

    @property
    def discards(self) -> bool:
        return self._variables[DISCARDED.key][0] is not FALSE

    # Inputs and outputs

    def _start(self, variable: Variable) -> None:
        storage, places = variable.qualifiers.storage, self._stage.places.get(variable.key)
        kinds = variable.type.scalar_kinds()
        if storage == "uniform":
            self._memory[variable.key] = Memory("constants", places or ())
        elif storage == "in" and variable.name in _SYSTEM_VALUES:
            slots = enumerate(kinds, _SYSTEM_VALUES[variable.name])
            self._declare(variable, [self.graph.add("input", kind, detail=slot, rate=VARYING) for slot, kind in slots])
        elif storage == "in" and places and self._stage.name != FRAGMENT:
            self._memory[variable.key] = Memory("inputs", [abi.INPUTS + place for place in places])
        elif storage == "in" and places:
            own = variable.qualifiers
            ways = _interpolations(variable.type, own.interpolation, own.is_centroid)
            self._declare(variable, list(map(self._interpolate, kinds, places, ways)))
        else:
            self._declare(variable, variable.value)

    def _interpolate(self, kind: str, place: int, way: int) -> Value:
        return self.graph.add("interpolate", kind, detail=(place, way), rate=UNIFORM if way == FLAT else VARYING)

    def _outputs(self) -> dict[int, Value]:
        """By their places. What the next stage may read, and this one does not write, is 0, 0, 0, 1."""
        groups = self._groups
        if self._stage.name == FRAGMENT:
            groups = [
                place // 4 for each in self._stage.declared("out") for place in self._stage.places.get(each.key, ())
            ]
        found = {4 * group + k: constant(FLOAT, k == 3 and group != abi.SPECIAL) for group in groups for k in range(4)}
        for variable in self._stage.declared("out"):
            if places := self._stage.places.get(variable.key):
                found |= zip(places, self._evaluate(tree.Read(variable.type, variable)), strict=False)
        return found

    def _emit_vertex(self) -> None:
        """Those past max_vertices go to a spare place."""
        (count, starts_strip), most = self._variables[_EMITTED], int(self._stage.layout["max_vertices"])
        outputs = self._outputs()
        values = [starts_strip, *(outputs[4 * group + k] for group in self._groups for k in range(4))]
        for slot, value in enumerate(values, abi.EMITTED):
            self._store(slot, value, count * len(values), self.graph.mask)
        self._variables[_EMITTED] = [minimum(count + 1, most), FALSE]

    # Variables

    def _declare(self, variable: Variable, values: Values | None) -> None:
        """One that is indexed by variables lives in memory, unless it is only a table of constants."""
        key, type = variable.key, variable.sized_type
        self._memory.pop(key, None)
        is_table = not variable.is_assigned and all(value.rate == CONSTANT for value in values or ())
        if is_table or not variable.is_indexed:
            self._variables[key] = values or _zeros(type)
            return
        self._variables.pop(key, None)
        if key not in self._rooms:
            self._rooms[key] = range(self.slots, self.slots + type.size)
            self.slots += type.size
            if self.slots > MOST_SLOTS:
                raise LinkError(f"the {self._stage.name} shader's arrays have more than {MOST_SLOTS} numbers")
        room = self._rooms[key]
        self._memory[key] = Memory("lanes", room)
        if values is None:
            self.graph.add("clear", INT, detail=room, rate=VARYING)
        for slot, value in zip(room, values or (), strict=False):
            self._store(slot, value)

    def _store(self, slot: int, value: Value, offset: Value = _ZERO, mask: Value = TRUE) -> None:
        self.graph.add("store", INT, offset, value, mask, detail=slot, rate=VARYING)

    def _place(self, node: tree.Expression) -> Place:
        match node:
            case tree.Read(_, variable) if variable.key in self._memory:
                memory = self._memory[variable.key]
                return Place(memory, [(TRUE, memory.addresses)], _ZERO)
            case tree.Read(_, variable) if (
                variable.is_indexed and not self._stage.globals.get(variable.key, variable).is_assigned
            ):
                return self._place(tree.Constant(node.type, self._variables[variable.key]))
            case tree.Read(_, variable):
                return Place(variable.key, [(TRUE, range(len(self._variables[variable.key])))], _ZERO)
            case tree.Pick(_, base, picks):
                place = self._place(base)
                return place._replace(choices=[(c, [each[k] for k in picks]) for c, each in place.choices])
            case tree.Index(type, base, index):
                return self._element(self._place(base), type.size, self._evaluate(index)[0])
        values = self._evaluate(node)
        return Place(values, [(TRUE, range(len(values)))], _ZERO)

    def _element(self, place: Place, size: int, index: Value) -> Place:
        """An index that is out of bounds picks the last element."""
        count = len(place.choices[0][1]) // size
        index = reinterpret(minimum(reinterpret(index, UINT), count - 1), INT)
        if isinstance(place.home, list) and count > 4 and all(each.rate == CONSTANT for each in place.home):
            place = self._in_table(place, place.home)
        starts = [list(each[::size]) for _, each in place.choices]
        strides = {b - a for each in starts for a, b in pairwise(each)}
        if isinstance(place.home, Memory) and len(strides) == 1:
            choices = [(condition, each[:size]) for condition, each in place.choices]
            return Place(place.home, choices, place.offset + index * strides.pop())
        choices = [
            (condition & equal(index, k), each[k * size : (k + 1) * size])
            for condition, each in place.choices
            for k in range(count)
        ]
        return place._replace(choices=[choice for choice in choices if choice[0] is not FALSE])

    def _in_table(self, place: Place, values: Values) -> Place:
        tables, key = self.graph.tables, tuple(values)
        if key not in self._tables:
            self._tables[key] = range(len(tables), len(tables) + len(values))
            tables += values
        room = self._tables[key]
        return Place(Memory("tables", room), [(c, [room[k] for k in each]) for c, each in place.choices], _ZERO)

    def _read(self, place: Place, type: Type) -> Values:
        home, kinds, found = place.home, type.scalar_kinds(), Values()
        for condition, scalars in place.choices:
            if isinstance(home, Memory):
                values = [self._load(home.space, *each, place.offset) for each in zip(scalars, kinds, strict=True)]
            else:
                values = list(map((home if isinstance(home, list) else self._variables[home]).__getitem__, scalars))
            found = [select(condition, *pair) for pair in zip(values, found, strict=True)] if found else values
        return found

    def _load(self, space: str, address: int, kind: str, offset: Value) -> Value:
        if offset.rate == CONSTANT:
            address, offset = address + int(offset.detail), _ZERO
        if space == "inputs" and offset is _ZERO:
            return self.graph.add("input", kind, detail=address, rate=VARYING)
        if space in ("inputs", "lanes"):
            return self.graph.add("load", kind, offset, detail=address, rate=VARYING)
        stored = INT if kind == BOOL else kind  # a program may set a bool to any number
        return convert(self.graph.add("fetch", stored, offset, detail=(space, address), rate=PER_DRAW), kind)

    def _write(self, place: Place, values: Values) -> None:
        if isinstance(place.home, Memory):
            for condition, slots in place.choices:
                for slot, value in zip(slots, values, strict=True):
                    self._store(slot, value, place.offset, self.graph.mask & condition)
            return
        whole = self._variables[place.home] = list(self._variables[place.home])
        for condition, scalars in place.choices:
            for scalar, value in zip(scalars, values, strict=True):
                whole[scalar] = select(condition, value, whole[scalar])

    # Expressions

    def _evaluate(self, node: tree.Expression) -> Values:
        """First operands are followed in a loop, since a + b + c nests as deeply as it is long."""
        links: list[tree.Operation | tree.Conditional] = []
        while isinstance(node, tree.Operation | tree.Conditional):
            links.append(node)
            node = node.operands[0] if isinstance(node, tree.Operation) else node.condition
        values = self._operand(node)
        for link in reversed(links):
            if isinstance(link, tree.Operation):
                values = link.formula(values, *map(self._evaluate, link.operands[1:]))
            else:
                values = self._either(values[0], link.if_true, link.if_false)
        return values

    def _operand(self, node: tree.Expression) -> Values:
        match node:
            case tree.Constant(_, values):
                return values
            case tree.Assignment(type, target, value, formula, gives_old):
                place, given = self._place(target), self._evaluate(value)
                old = self._read(place, type) if formula else []
                self._write(place, new := formula(old, given) if formula else given)
                return old if gives_old else new
            case tree.Call(_, tree.Function(name="EmitVertex", is_built_in=True)):
                self._emit_vertex()
                return []
            case tree.Call(_, tree.Function(name="EndPrimitive", is_built_in=True)):
                self._variables[_EMITTED] = [self._variables[_EMITTED][0], TRUE]
                return []
            case tree.Call(_, function, arguments):
                return self._call(function, arguments)
        return self._read(self._place(node), node.type)

    def _either(self, condition: Value, if_true: tree.Expression, if_false: tree.Expression) -> Values:
        def side(node: tree.Expression) -> Outcome:
            values = self._evaluate(node)
            return {"next": Exit(TRUE, self._variables | {_CHOSEN: values})}

        self._variables = self._branch(condition, lambda: side(if_true), lambda: side(if_false))["next"].variables
        return self._variables.pop(_CHOSEN)

    def _call(self, function: tree.Function, arguments: list[tree.Expression]) -> Values:
        """Arguments are copied in, and then copied out."""
        function = function if function.is_built_in else self._stage.functions[function.signature]
        given: list[Values | None] = []
        targets: list[tuple[Variable, Place, Type]] = []
        for parameter, argument in zip(function.parameters, arguments, strict=True):
            if parameter.qualifiers.storage == "in":
                given.append(self._evaluate(argument))
                continue
            targets.append((parameter, self._place(argument), argument.type))
            given.append(self._read(*targets[-1][1:]) if parameter.qualifiers.storage == "inout" else None)
        outer = set(self._copied(self._variables))
        for variable, values in zip((*function.parameters, function.result), (*given, None), strict=True):
            self._declare(variable, values)
        if function.formula:
            made = function.formula(*filter(None, given))
            for variable in (function.result, *(target[0] for target in targets)):
                self._variables[variable], made = made[: variable.type.size], made[variable.type.size :]
        else:
            self._variables = dict(_rejoin(self._sequence(function.body or []), "return")["next"].variables)
        for parameter, place, type in targets:
            values = self._evaluate(tree.Read(parameter.type, parameter))
            self._write(place, list(map(convert, values, type.scalar_kinds())))
        result = self._variables[function.result]
        self._variables = {key: values for key, values in self._variables.items() if key in outer}
        return result

    # Statements

    def _branch(self, condition: Value, if_true: Callable[[], Outcome], if_false: Callable[[], Outcome]) -> Outcome:
        if condition.rate == CONSTANT:
            return (if_true if condition is TRUE else if_false)()
        before, outcomes = self._variables, []
        for lanes, side in ((condition, if_true), (~condition, if_false)):
            self._variables = self._copied(before)
            with self.graph.inside(lanes):
                outcomes.append(side())
        return _choose(condition, *outcomes)

    def _then(self, outcome: Outcome, statements: Sequence[tree.Statement]) -> Outcome:
        """Go on with the lanes that have not left."""
        remaining = deque(statements)
        while remaining and "next" in outcome:
            outcome = self._go_on(outcome, remaining, _MOST_NESTED_EXITS)
        return outcome

    def _go_on(self, outcome: Outcome, remaining: deque[tree.Statement], depth: int) -> Outcome:
        """What follows each early exit is in a guard inside the last one; after `depth` of them, the caller goes on."""
        if not (depth and remaining and "next" in outcome):
            return outcome
        lanes, self._variables = outcome["next"].lanes, self._copied(outcome["next"].variables)
        left = {way: each for way, each in outcome.items() if way != "next"}
        with self.graph.inside(lanes) if left else nullcontext():
            rest = self._go_on(self._up_to_an_exit(remaining), remaining, depth - 1)
        return _choose(lanes, rest, left) if left else rest

    def _up_to_an_exit(self, remaining: deque[tree.Statement]) -> Outcome:
        while remaining:
            if outcome := self._execute(remaining.popleft()):
                if outcome.keys() != {"next"}:
                    return outcome
                self._variables = self._copied(outcome["next"].variables)
        return {"next": Exit(TRUE, self._variables)}

    def _sequence(self, statements: Sequence[tree.Statement]) -> Outcome:
        return self._then({"next": Exit(TRUE, self._variables)}, statements)

    def _copied(self, variables: Variables) -> Variables:
        self.graph.spend(len(variables) // 256)  # or many variables and many branches would take quadratic time
        return dict(variables)

    def _execute(self, statement: tree.Statement) -> Outcome | None:
        match statement:
            case tree.Declare(variable, value):
                self._declare(variable, None if value is None else self._evaluate(value))
            case tree.If(condition, if_true, if_false):
                lanes = self._evaluate(condition)[0]
                return self._branch(lanes, lambda: self._sequence(if_true), lambda: self._sequence(if_false))
            case tree.Loop():
                return self._loop(statement)
            case tree.Switch():
                return self._switch(statement)
            case tree.Jump(keyword):
                return {keyword: Exit(TRUE, self._variables)}
            case tree.Chain(statements):
                return _rejoin(self._sequence(statements), "end")
            case _:
                self._evaluate(statement)
        return None

    def _switch(self, switch: tree.Switch) -> Outcome:
        """Lanes wait until their case comes."""
        (selector,) = self._evaluate(switch.selector)
        for statement in (each for _, statements in switch.cases for each in statements):
            if isinstance(statement, tree.Declare):  # the later cases can see it too
                self._declare(statement.variable, None)
        matches = {label: equal(selector, label) for labels, _ in switch.cases for label in labels if label is not None}
        is_other = ~reduce(Value.__or__, matches.values(), FALSE)
        outcome = {"wait": Exit(TRUE, self._variables)}
        for labels, statements in switch.cases:
            enters = reduce(Value.__or__, (is_other if label is None else matches[label] for label in labels))
            if enters is not FALSE:
                entered = _rejoin(outcome, "wait")
                outcome = entered if enters is TRUE else _choose(enters, entered, outcome)
            outcome = self._then(outcome, statements)
        return _rejoin(_rejoin(outcome, "wait"), "break")

    def _loop(self, loop: tree.Loop) -> Outcome:
        """All lanes go round until none is running. Each one's variables are latched in the round that it leaves."""
        graph, before = self.graph, self._variables
        assigned = {each.key for each in self._stage.with_calls(loop.effects).assigns}
        carried = [key for key in before if key in assigned or (key == _EMITTED and self._stage.name == GEOMETRY)]
        # A function's discard could only return from it. Its lanes stop here, as they might never leave the loop.
        with graph.inside(~before[DISCARDED.key][0], loop.at.line) as region:
            phis = {key: [graph.add("phi", each.kind, each, rate=UNIFORM) for each in before[key]] for key in carried}
            running = graph.add("phi", BOOL, TRUE, rate=UNIFORM)
            self._variables, graph.mask = before | phis, graph.mask & running
            outcome = self._then(_rejoin(self._sequence(loop.body), "continue"), loop.step)
            stays, after = outcome.pop("next", Exit(FALSE, before))
            if DISCARDED.key in carried:  # perhaps by a function
                outcome = _choose(after[DISCARDED.key][0] & stays, {"break": Exit(TRUE, after)}, outcome)
                stays &= ~after[DISCARDED.key][0]
            for key, values in phis.items():
                for phi, value in zip(values, after[key], strict=True):
                    phi.operands += (value,)
            running.operands += (running & stays,)
            region.condition = graph.mask & stays

            def latched(value: Value) -> Value:
                return graph.add("latch", value.kind, running, value, rate=UNIFORM)

            returns = latched(outcome["return"].lanes) if "return" in outcome else FALSE
            left = _rejoin(outcome, "return", "break").get("break", Exit(TRUE, before)).variables
            final = before | {key: list(map(latched, left[key])) for key in carried}
        return {"next": Exit(~returns, final)} | ({} if returns is FALSE else {"return": Exit(returns, final)})


def _interpolations(type: Type, interpolation: str, is_centroid: bool) -> list[int]:
    """For each scalar."""
    if not type.members:
        way = abi.NO_PERSPECTIVE * (interpolation == "noperspective") + abi.CENTROID * is_centroid
        return [FLAT if interpolation == "flat" or type.kind != FLOAT else way] * type.size
    ways = (
        _interpolations(m.type, m.interpolation or interpolation, m.is_centroid or is_centroid) for m in type.members
    )
    return [way for each in ways for way in each] * (type.length or 1)
