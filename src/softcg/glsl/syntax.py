"""The syntax tree: a shader as it was written, with no name looked up yet."""

from dataclasses import dataclass, field

from softcg.glsl.source import Location


@dataclass
class Node:
    at: Location


class Expression(Node):
    pass


@dataclass
class Literal(Expression):
    kind: str  # float, int, uint or bool
    value: float


@dataclass
class Name(Expression):
    name: str


@dataclass
class Unary(Expression):
    operator: str
    operand: Expression
    is_postfix: bool = False


@dataclass
class Binary(Expression):
    """Assignments and the comma too."""

    operator: str
    left: Expression
    right: Expression


@dataclass
class Conditional(Expression):
    condition: Expression
    if_true: Expression
    if_false: Expression


@dataclass
class Index(Expression):
    base: Expression
    index: Expression


@dataclass
class Field(Expression):
    """A member, or a swizzle."""

    base: Expression
    name: str


@dataclass
class Length(Expression):
    base: Expression


Sizes = list[Expression | None]  # of an array, outermost first; None for []


@dataclass
class Call(Expression):
    """Of a function or a constructor."""

    name: str
    sizes: Sizes
    arguments: list[Expression]


@dataclass
class InitializerList(Expression):
    items: list[Expression]


@dataclass
class Qualifiers(Node):
    words: list[str] = field(default_factory=list)  # in their order, with "layout" for each layout(...)
    layout: dict[str, Expression | None] = field(default_factory=dict)


@dataclass
class TypeName(Node):
    name: str
    sizes: Sizes
    members: "list[Declaration] | None" = None  # if it defines a struct


@dataclass
class Declarator(Node):
    name: str
    sizes: Sizes
    initializer: Expression | None = None


class Statement(Node):
    pass


@dataclass
class Declaration(Statement):
    qualifiers: Qualifiers
    type: TypeName
    declarators: list[Declarator]


@dataclass
class InterfaceBlock(Statement):
    qualifiers: Qualifiers
    name: str
    members: list[Declaration]
    instance: Declarator | None


@dataclass
class Requalification(Statement):
    """`invariant gl_Position;`, or with no names, `layout(triangles) in;`."""

    qualifiers: Qualifiers
    names: list[str]


@dataclass
class DefaultPrecision(Statement):
    precision: str
    type: TypeName


@dataclass
class Block(Statement):
    statements: list[Statement]


@dataclass
class Function(Statement):
    qualifiers: Qualifiers
    result: TypeName
    name: str
    parameters: list[Declaration]  # each with one declarator, whose name may be empty
    body: Block | None


@dataclass
class Evaluation(Statement):
    expression: Expression


@dataclass
class If(Statement):
    arms: list[tuple[Expression, Statement]]  # one more for each `else if`
    otherwise: Statement | None


@dataclass
class Loop(Statement):
    start: Statement | None
    condition: Expression | Declaration | None
    step: Expression | None
    body: Statement
    tests_first: bool = True


@dataclass
class Switch(Statement):
    selector: Expression
    body: Block


@dataclass
class Case(Statement):
    label: Expression | None  # None for default


@dataclass
class Jump(Statement):
    keyword: str  # break, continue, return or discard
    value: Expression | None
