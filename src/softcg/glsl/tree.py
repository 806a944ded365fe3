"""The typed tree: what the checker makes of a shader. Names are resolved, and conversions are explicit."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from softcg.glsl.source import Dialect, Location
from softcg.glsl.ssa import Values
from softcg.glsl.types import Type, array_of

MOST_WEIGHT = 1 << 19  # of a shader, and of a stage with its calls inlined: it bounds the compiler's time

Formula = Callable[..., Values]  # from the scalars of each operand to those of the result


@dataclass
class Qualifiers:
    storage: str = ""  # in, out, inout, uniform, or none
    is_const: bool = False
    interpolation: str = ""
    is_centroid: bool = False
    is_invariant: bool = False
    precision: str = ""
    layout: dict[str, int] = field(default_factory=dict)  # 1 for those that take no value


@dataclass(eq=False)
class Variable:
    """An interface block is one variable, with the type of a struct."""

    name: str
    type: Type
    qualifiers: Qualifiers = field(default_factory=Qualifiers)
    is_global: bool = False
    block: str = ""
    value: Values | None = None  # of a constant, or the first of a global
    is_read_only: bool = False
    is_used: bool = False
    is_assigned: bool = False  # other than by its initializer
    is_indexed: bool = False  # it has an array that is indexed by more than constants
    is_redeclared: bool = False
    is_implicitly_sized: bool = False
    least_length: int = 0  # as constant indices show

    @property
    def sized_type(self) -> Type:
        """An array that was never given a size is as long as its indices need."""
        return array_of(self.type.element, max(self.least_length, 1)) if self.type.is_unsized else self.type

    @property
    def key(self) -> object:
        """Globals of one name are one variable, in all the shaders of a stage."""
        return self if not self.is_global else f"{self.qualifiers.storage} {self.block}" if self.block else self.name


class Signature(NamedTuple):
    name: str
    parameters: tuple[Type, ...]

    def __str__(self) -> str:
        return f"{self.name}({', '.join(map(str, self.parameters))})"


@dataclass
class Effects:
    """Of a function's or a loop's own statements."""

    uses: set[Variable] = field(default_factory=set)
    assigns: set[Variable] = field(default_factory=set)
    calls: Counter[Signature] = field(default_factory=Counter)
    weight: int = 0  # roughly, how many scalars a function's statements name


@dataclass
class Expression:
    type: Type


@dataclass
class Constant(Expression):
    values: Values


@dataclass
class Read(Expression):
    variable: Variable


@dataclass
class Pick(Expression):
    """A member, a swizzle, or an element with a constant index."""

    base: Expression
    scalars: Sequence[int]


@dataclass
class Index(Expression):
    base: Expression
    index: Expression


@dataclass
class Operation(Expression):
    """An operator, a constructor or a conversion."""

    formula: Formula
    operands: list[Expression]


@dataclass
class Assignment(Expression):
    target: Expression
    value: Expression
    formula: Formula | None = None  # of the old value and the given one
    gives_old: bool = False


@dataclass
class Conditional(Expression):
    """&& and || too."""

    condition: Expression
    if_true: Expression
    if_false: Expression


@dataclass
class Call(Expression):
    function: "Function"
    arguments: list[Expression]


@dataclass
class Declare:
    variable: Variable
    value: Expression | None


@dataclass
class If:
    condition: Expression
    if_true: "list[Statement]"
    if_false: "list[Statement]"


@dataclass
class Loop:
    """A test at the start is an `If` in the body, and one at the end is in the step."""

    at: Location
    body: "list[Statement]"
    step: "list[Statement]"
    effects: Effects


@dataclass
class Switch:
    selector: Expression
    cases: "list[tuple[list[int | None], list[Statement]]]"  # None is the default's label


@dataclass
class Chain:
    """A long run of `else if`, made flat: each arm is an `If` that ends by jumping to the chain's "end"."""

    statements: "list[Statement]"


@dataclass
class Jump:
    keyword: str  # break, continue, return or end


Statement = Expression | Declare | If | Chain | Loop | Switch | Jump


@dataclass(eq=False)
class Function:
    """A built-in has a formula, whose result is followed by the values of its `out` parameters."""

    name: str
    result: Variable
    parameters: list[Variable]
    body: list[Statement] | None = None
    is_built_in: bool = False
    formula: Formula | None = None
    effects: Effects = field(default_factory=Effects)

    @property
    def signature(self) -> Signature:
        return Signature(self.name, tuple(parameter.type for parameter in self.parameters))


@dataclass
class Shader:
    dialect: Dialect
    globals: list[Variable] = field(default_factory=list)
    functions: dict[Signature, Function] = field(default_factory=dict)
    start: list[Statement] = field(default_factory=list)  # the initializers of globals that are not constant
    effects: Effects = field(default_factory=Effects)  # of those
    layout: dict[str, int | str] = field(default_factory=dict)  # a geometry shader's "in", "out" and "max_vertices"


def root_of(expression: Expression) -> Variable | None:
    """The variable that an expression is a part of."""
    while isinstance(expression, Pick | Index):
        expression = expression.base
    return expression.variable if isinstance(expression, Read) else None
