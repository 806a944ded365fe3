"""Text into tokens: comments, directives and macros (sections 3.1 to 3.4 of the GLSL specification)."""

import operator
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from softcg.glsl import syntax
from softcg.glsl.parse import Parser
from softcg.glsl.source import (
    DESKTOP_VERSIONS,
    ES_VERSIONS,
    EXTENSIONS,
    NAME,
    NOWHERE,
    NUMBER,
    SYMBOL,
    CompileError,
    Dialect,
    Location,
    Since,
    Token,
)

MOST_TOKENS = 1 << 19  # read or made by macros, in one shader
LONGEST_TOKEN, DEEPEST_MACRO = 1 << 15, 128

_CONTINUED = re.compile(r"^(?:.*\\\n)+.*", re.MULTILINE)
_TOKEN = re.compile(
    r"""(?P<name>[A-Za-z_]\w*)
    | (?P<number>0[xX]\w*|\.?\d(?:[eE][-+]|[\w.])*)
    | (?P<blank>[ \t\v\f\ufeff]+|//[^\n]*|/\*.*?\*/)
    | (?P<newline>\n)
    | (?P<open_comment>/\*)
    | (?P<symbol><<=|>>=|\+\+|--|<<|>>|&&|\|\||\^\^|\#\#|[-+*/%<>=!&|^]=|.)""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_KINDS = {"name": NAME, "number": NUMBER, "symbol": SYMBOL}


def _lines(text: str, locate: Callable[[int], Location]) -> Iterator[list[Token]]:
    """Those that have tokens. A comment of several lines does not end one."""
    text = _CONTINUED.sub(lambda found: found[0].replace("\\\n", "") + "\n" * found[0].count("\n"), text)
    line: list[Token] = []
    row, is_spaced = 1, False
    for found in _TOKEN.finditer(text + "\n"):
        if found.lastgroup in _KINDS:
            if len(found[0]) > LONGEST_TOKEN:
                raise CompileError(locate(row), f"a name or a number has at most {LONGEST_TOKEN} characters")
            line.append(Token(_KINDS[found.lastgroup], found[0], locate(row), is_spaced))
        elif found.lastgroup == "open_comment":
            raise CompileError(locate(row), "this comment has no end")
        elif found.lastgroup == "newline" and line:
            yield line
            line = []
        row, is_spaced = row + found[0].count("\n"), found.lastgroup not in _KINDS


class _Macro(NamedTuple):
    parameters: list[str] | None
    body: list[Token]

    def spelling(self) -> object:
        return self.parameters, [(token.text, token.is_spaced and place > 0) for place, token in enumerate(self.body)]


@dataclass
class _Condition:
    at: Location
    is_active: bool
    is_settled: bool  # no later branch can be taken
    has_else: bool = False


class Preprocessor:
    """It sets the version and the extensions of `dialect`."""

    def __init__(self, dialect: Dialect, warn: Callable[[Location, str], None]) -> None:
        self._dialect, self._warn = dialect, warn
        self._macros: dict[str, _Macro] = {}
        self._conditions: list[_Condition] = []
        self._source = self._line_shift = self._spent = 0

    def run(self, text: str) -> list[Token]:
        tokens: list[Token] = []
        waiting: list[Token] = []  # a macro's arguments may span lines
        for index, line in enumerate(_lines(text, self._locate)):
            self._spend(line[0].at, len(line))
            if index == 0 and self._start(line):
                continue
            if line[0].text == "#":
                tokens += self._expand(waiting)
                waiting = []
                if len(line) > 1:
                    self._directive(line[1], line[2:], bool(tokens))
            elif self._is_active:
                waiting += line
        if self._conditions:
            raise CompileError(self._conditions[-1].at, "this #if has no #endif")
        return tokens + self._expand(waiting)

    @property
    def _is_active(self) -> bool:
        return not self._conditions or self._conditions[-1].is_active

    def _locate(self, row: int) -> Location:
        return Location(self._source, row + self._line_shift, row)

    def _spend(self, at: Location, count: int) -> None:
        self._spent += count
        if self._spent > MOST_TOKENS:
            raise CompileError(at, f"a shader has at most {MOST_TOKENS} tokens, with its macros expanded")

    def _start(self, line: list[Token]) -> bool:
        """Define the predefined macros, and say whether the first line was #version."""
        dialect, words = self._dialect, [each.text for each in line]
        if is_version := words[:2] == ["#", "version"]:
            self._set_version(line[0].at, words[2:])
        dialect.is_guessed = not is_version
        profiles = {
            "GL_ES": dialect.is_es,
            "GL_FRAGMENT_PRECISION_HIGH": dialect.has(Since(130, 100)),
            "GL_core_profile": dialect.has(Since(150)),
            "GL_compatibility_profile": "compatibility" in words[3:4],
            **dict.fromkeys(EXTENSIONS, not dialect.is_es),
        }
        numbers = {name: 1 for name, holds in profiles.items() if holds}
        numbers |= {"__VERSION__": dialect.version, "__LINE__": 0, "__FILE__": 0}
        self._macros = {name: _Macro(None, [Token(NUMBER, str(value), NOWHERE)]) for name, value in numbers.items()}
        return is_version

    def _set_version(self, at: Location, words: list[str]) -> None:
        known = {f"{number}": number for number in (*DESKTOP_VERSIONS, 100)} | {"300 es": 300}
        known |= {f"{n} {profile}": n for n in DESKTOP_VERSIONS if n >= 150 for profile in ("core", "compatibility")}
        if (version := known.get(" ".join(words))) is None:
            choices = "110 to 150, 330 to 460, 100 and 300 es"
            raise CompileError(at, f"there is no #version {' '.join(words):.40}; softcg takes {choices}")
        dialect = self._dialect
        dialect.version, dialect.is_es = version, version in ES_VERSIONS
        if version != 140:  # which has them if the context does
            dialect.has_fixed_function = version in (110, 120, 130) or "compatibility" in words
        if dialect.is_es:
            dialect.extensions.clear()

    # Directives

    def _directive(self, name: Token, rest: list[Token], follows_code: bool) -> None:
        if name.text in ("if", "ifdef", "ifndef"):
            is_taken = self._is_active and self._holds(name, rest)
            self._conditions.append(_Condition(name.at, is_taken, is_taken or not self._is_active))
        elif name.text in ("elif", "else", "endif"):
            self._next_branch(name, rest)
        elif not self._is_active or name.text == "pragma":
            pass
        elif name.text == "define":
            self._define(name, rest)
        elif name.text == "undef":
            self._macros.pop(self._own_name(name, rest[:1] if len(rest) == 1 else []), None)
        elif name.text == "line":
            self._set_line(name, self._expand(rest))
        elif name.text == "extension":
            if follows_code:
                raise CompileError(name.at, "#extension must come before any code")
            self._set_extension(name.at, [each.text for each in rest])
        elif name.text == "error":
            raise CompileError(name.at, "#error" + "".join(" " * each.is_spaced + each.text for each in rest))
        elif name.text == "version":
            raise CompileError(name.at, "#version must come before anything but comments")
        else:
            raise CompileError(name.at, f"there is no directive #{name.text}")

    def _next_branch(self, name: Token, rest: list[Token]) -> None:
        if not self._conditions or (self._conditions[-1].has_else and name.text != "endif"):
            raise CompileError(name.at, f"this #{name.text} belongs to no #if")
        if rest and name.text != "elif":
            raise CompileError(name.at, f"#{name.text} takes nothing after it")
        if name.text == "endif":
            self._conditions.pop()
            return
        condition = self._conditions[-1]
        condition.has_else = name.text == "else"
        condition.is_active = not condition.is_settled and (condition.has_else or self._holds(name, rest))
        condition.is_settled |= condition.is_active

    def _holds(self, name: Token, rest: list[Token]) -> bool:
        if name.text in ("if", "elif"):
            return bool(self._evaluate(name, self._expand(rest, in_condition=True)))
        if len(rest) != 1 or rest[0].kind != NAME:
            raise CompileError(name.at, f"#{name.text} takes one name")
        return (rest[0].text in self._macros) == (name.text == "ifdef")

    def _evaluate(self, name: Token, tokens: list[Token]) -> int:
        if not tokens:
            raise CompileError(name.at, f"#{name.text} needs an expression")
        if not self._dialect.is_es:
            tokens = [each._replace(kind=NUMBER, text="0") if each.kind == NAME else each for each in tokens]
        return _value_of(Parser(tokens, self._dialect).whole_expression())

    def _own_name(self, directive: Token, rest: list[Token]) -> str:
        if not rest or rest[0].kind != NAME:
            raise CompileError(directive.at, f"#{directive.text} takes a name")
        if re.fullmatch("GL_.*|__(LINE|FILE|VERSION)__|defined", rest[0].text):
            raise CompileError(directive.at, f"the macro name {rest[0].text} is reserved")
        return rest[0].text

    def _define(self, directive: Token, rest: list[Token]) -> None:
        name, macro = self._own_name(directive, rest), _Macro(None, rest[1:])
        if macro.body and macro.body[0].text == "(" and not macro.body[0].is_spaced:
            head = re.match(r"\((?: [A-Za-z_]\w*(?: , [A-Za-z_]\w*)*)? \)", " ".join(each.text for each in macro.body))
            words = head[0].split() if head else []
            macro = _Macro(words[1:-1:2], macro.body[len(words) :])
            if not head or len(set(words[1:-1:2])) < len(words[1:-1:2]):
                raise CompileError(directive.at, f"the parameters of {name} must be different names, with commas")
        if any(each.text == "##" for each in macro.body[:1] + macro.body[-1:]):
            raise CompileError(directive.at, "## needs a token on each side")
        if self._macros.setdefault(name, macro).spelling() != macro.spelling():
            raise CompileError(directive.at, f"the macro {name} is defined already, as something else")

    def _set_line(self, name: Token, rest: list[Token]) -> None:
        if len(rest) > 1 and rest[-1].kind == NUMBER and (rest[-2].kind == NUMBER or rest[-2].text == ")"):
            self._source = self._evaluate(name, [rest.pop()])
        is_of_this_line = not self._dialect.has(Since(330, 100))
        self._line_shift = self._evaluate(name, rest) + is_of_this_line - name.at.row - 1

    def _set_extension(self, at: Location, words: list[str]) -> None:
        if len(words) != 3 or words[1] != ":" or words[2] not in ("require", "enable", "warn", "disable"):
            raise CompileError(at, "expected #extension NAME : require, enable, warn or disable")
        name, _, behaviour = words
        if name == "all" and behaviour in ("require", "enable"):
            raise CompileError(at, f"a shader cannot {behaviour} all extensions")
        named = set() if self._dialect.is_es else set(EXTENSIONS) if name == "all" else {name} & EXTENSIONS
        if not named and behaviour == "require":
            raise CompileError(at, f"softcg does not have the extension {name}")
        if not named and name != "all":
            self._warn(at, f"softcg does not have the extension {name}")
        if behaviour == "disable":
            self._dialect.extensions -= named
        else:
            self._dialect.extensions |= named

    # Macros

    def _expand(self, tokens: list[Token], in_condition: bool = False) -> list[Token]:
        done, stack = [], tokens[::-1]
        while stack:
            token = stack.pop()
            macro = None if token.text in token.hidden else self._macros.get(token.text)
            if in_condition and token.text == "defined":
                done.append(Token(NUMBER, str(int(_operand_of_defined(token, stack) in self._macros)), token.at))
            elif macro is None or (macro.parameters is not None and not (stack and stack[-1].text == "(")):
                done.append(token)
            elif token.text in ("__LINE__", "__FILE__"):
                done.append(Token(NUMBER, str(token.at.line if "LINE" in token.text else token.at.source), token.at))
            else:
                stack += reversed(self._call(token, macro, stack))
        return done

    def _call(self, name: Token, macro: _Macro, stack: list[Token]) -> list[Token]:
        """What a macro makes, once. It takes its arguments off the stack."""
        if len(name.hidden) >= DEEPEST_MACRO:
            raise CompileError(name.at, f"macros nest more than {DEEPEST_MACRO} deep")
        arguments = {} if macro.parameters is None else _arguments(name, macro.parameters, stack)
        self._spend(name.at, 1 + len(macro.body) + len(arguments) + sum(map(len, arguments.values())))
        made = self._substitute(name.at, macro.body, arguments)
        hidden = {own: own | name.hidden | {name.text} for own in {each.hidden for each in made}}
        return [Token(each.kind, each.text, name.at, each.is_spaced, hidden[each.hidden]) for each in made]

    def _substitute(self, at: Location, body: list[Token], arguments: dict[str, list[Token]]) -> list[Token]:
        made: list[Token] = []
        texts = ["", *(each.text for each in body), ""]
        for before, token, after in zip(texts, body, texts[2:], strict=False):
            if token.text == "##":
                continue
            part = arguments.get(token.text, [token])
            if "##" in (before, after):
                part = part or [Token(SYMBOL, "", token.at)]  # holds the place of an empty argument
            elif token.text in arguments:
                part = self._expand(part)
            self._spend(at, len(part) * (token.text in arguments))
            made += [_pasted(made.pop(), part[0]), *part[1:]] if before == "##" else part
        return [each for each in made if each.text]


def _operand_of_defined(token: Token, stack: list[Token]) -> str:
    count = 3 if stack and stack[-1].text == "(" else 1
    if not (found := re.fullmatch(r"\((\w+)\)|(\w+)", "".join(each.text for each in reversed(stack[-count:])))):
        raise CompileError(token.at, "defined takes a name")
    del stack[-count:]
    return found[1] or found[2]


def _arguments(macro: Token, parameters: list[str], stack: list[Token]) -> dict[str, list[Token]]:
    stack.pop()
    arguments: list[list[Token]] = [[]]
    depth = 0
    while stack and (depth or stack[-1].text != ")"):
        token = stack.pop()
        depth += (token.text == "(") - (token.text == ")")
        if token.text == "," and not depth:
            arguments.append([])
        else:
            arguments[-1].append(token)
    if not stack:
        raise CompileError(macro.at, f"the arguments of the macro {macro.text} have no ')'")
    stack.pop()
    if len(arguments) != len(parameters) and (parameters or arguments != [[]]):
        raise CompileError(macro.at, f"the macro {macro.text} takes {len(parameters)} arguments, not {len(arguments)}")
    return dict(zip(parameters, arguments, strict=False))


def _pasted(left: Token, right: Token) -> Token:
    if not (left.text and right.text):
        return left if left.text else right
    found = _TOKEN.fullmatch(left.text + right.text)
    if not found or found.lastgroup not in _KINDS or len(found[0]) > 1024:
        raise CompileError(left.at, f"## cannot make one token of {left.text!r:.40} and {right.text!r:.40}")
    return Token(_KINDS[found.lastgroup], found[0], left.at)


_UNARY: dict[str, Callable[[int], int]] = {"+": int, "-": operator.neg, "~": operator.invert, "!": operator.not_}
_BINARY: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
    "<<": lambda a, b: a << (b & 63),
    ">>": lambda a, b: a >> (b & 63),
    "/": lambda a, b: int(a / b),
    "%": lambda a, b: a - int(a / b) * b,
}


def _value_of(node: syntax.Expression) -> int:
    match node:
        case syntax.Literal(_, "int" | "uint", value):
            return int(value)
        case syntax.Unary(_, symbol, operand) if symbol in _UNARY:
            return _UNARY[symbol](_value_of(operand))
        case syntax.Binary(_, "&&", left, right):
            return bool(_value_of(left) and _value_of(right))
        case syntax.Binary(_, "||", left, right):
            return bool(_value_of(left) or _value_of(right))
        case syntax.Binary(at, symbol, left, right) if symbol in _BINARY:
            a, b = _value_of(left), _value_of(right)
            if not b and symbol in "/%":
                raise CompileError(at, "division by zero")
            return (_BINARY[symbol](a, b) + 2**63) % 2**64 - 2**63
    raise CompileError(node.at, "a directive's expression takes only integers, and macros that are defined")
