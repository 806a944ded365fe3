"""Tokens into a syntax tree, by recursive descent (chapter 9 of the GLSL specification).

The parser knows no declared names. A statement is a declaration if a name follows its first name and any brackets.
"""

import re
import unicodedata
from collections.abc import Callable
from itertools import pairwise
from typing import TypeVar

from softcg.glsl import syntax, types
from softcg.glsl.source import (
    ALWAYS,
    END,
    NAME,
    NEVER,
    NOWHERE,
    NUMBER,
    SINCE_120,
    SINCE_130,
    SINCE_420,
    CompileError,
    Dialect,
    Since,
    Token,
)

T = TypeVar("T")

_LEVELS = ("||", "^^", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %")
PRECEDENCE = {operator: level for level, operators in enumerate(_LEVELS) for operator in operators.split()}
ASSIGNMENTS = {"=", "+=", "-=", "*=", "/=", "%=", "<<=", ">>=", "&=", "^=", "|="}
PRECISIONS = ("lowp", "mediump", "highp")


def _each(words: str, since: Since) -> dict[str, Since]:
    return dict.fromkeys(words.split(), since)


_QUALIFIERS = {
    **_each("const uniform in out inout attribute varying", ALWAYS),
    "invariant": Since(120, 100),
    "centroid": SINCE_120,
    **_each("flat smooth", SINCE_130),
    "noperspective": Since(130),
    "layout": Since(140, 300),
    **dict.fromkeys(PRECISIONS, Since(130, 100)),
}
_KEYWORDS = {
    **_QUALIFIERS,
    **_each("break continue do for while if else true false discard return struct switch default", ALWAYS),
    "case": SINCE_130,
    "precision": Since(130, 100),
    **{name: since for name, (_, since) in types.BUILT_IN.items()},
}
_RESERVED = {
    **_each("asm class union enum typedef template this goto inline noinline volatile public static extern", ALWAYS),
    **_each("external interface long short double half fixed unsigned input output sizeof cast namespace", ALWAYS),
    **_each("using hvec2 hvec3 hvec4 dvec2 dvec3 dvec4 fvec2 fvec3 fvec4 sampler3DRect", ALWAYS),
    **_each("lowp mediump highp precision", Since(120)),
    **_each("common partition active filter superp samplerBuffer", SINCE_130),
    **_each("image1DShadow image2DShadow image1DArrayShadow image2DArrayShadow", SINCE_130),
    **{
        f"{prefix}image{shape}": SINCE_130
        for prefix in ("", "i", "u")
        for shape in ("1D", "2D", "3D", "Cube", "Buffer", "1DArray", "2DArray")
    },
    **_each("patch sample subroutine dmat2 dmat3 dmat4", Since(400, 300)),
    "precise": Since(400),
    **_each("coherent restrict readonly writeonly atomic_uint", Since(420, 300)),
    "buffer": Since(430),
    **_each("noperspective sampler1D sampler1DShadow sampler2DRect sampler2DRectShadow", Since(NEVER, 300)),
}
_LAYOUT_EXTENSIONS = re.compile("location|coord_conventions|buffer_object|420pack|separate_shader")

_STRAY = re.compile(r"""[^!-~]|["'`$@\\]""")
_INTEGER = re.compile(r"(0[xX][\da-fA-F]+|0[0-7]*|[1-9]\d*)([uU]?)")
_REAL = re.compile(r"((?:\d+\.\d*|\.\d+)(?:[eE][-+]?\d+)?|\d+[eE][-+]?\d+)[fF]?")


def _closing_brackets(tokens: list[Token]) -> dict[int, int]:
    """The place of each ']', by that of its '['."""
    closing, opened = {}, []
    for place, token in enumerate(tokens):
        if token.text == "[":
            opened.append(place)
        elif token.text == "]" and opened:
            closing[opened.pop()] = place
    return closing


class Parser:
    def __init__(self, tokens: list[Token], dialect: Dialect) -> None:
        self._tokens = [*tokens, *[Token(END, "", tokens[-1].at if tokens else NOWHERE)] * 3]
        self._place, self._dialect, self._closing = 0, dialect, _closing_brackets(tokens)
        self._keywords = {word for word, since in _KEYWORDS.items() if dialect.has(since)}
        if any(map(_LAYOUT_EXTENSIONS.search, dialect.extensions)):
            self._keywords.add("layout")
        if dialect.is_guessed and any(a.text == "precision" and b.text in PRECISIONS for a, b in pairwise(tokens)):
            self._keywords |= {"precision", *PRECISIONS}  # otherwise they are free for names

    def shader(self) -> list[syntax.Statement]:
        declarations = []
        try:
            while self._next.kind != END:
                if self._sees("}"):
                    raise CompileError(self._next.at, "this '}' has no '{'")
                if not self._accept(";"):
                    declarations.append(self._declaration())
        except RecursionError:
            raise CompileError(self._next.at, "expressions or statements nest too deeply") from None
        return declarations

    def whole_expression(self) -> syntax.Expression:
        expression = self._conditional()
        if self._next.kind != END:
            raise self._unexpected("the end of the line")
        return expression

    # Tokens

    @property
    def _next(self) -> Token:
        return self._tokens[self._place]

    def _take(self) -> Token:
        self._place += 1
        return self._tokens[self._place - 1]

    def _sees(self, text: str) -> bool:
        return self._next.text == text and (self._next.kind != NAME or text in self._keywords)

    def _accept(self, text: str) -> bool:
        is_there = self._sees(text)
        self._place += is_there
        return is_there

    def _expect(self, text: str) -> None:
        if not self._accept(text):
            error = self._unexpected(f"'{text}'")
            if text == ";" and not _STRAY.match(self._next.text):  # the fault is on the line that lacks it
                error.at = self._tokens[self._place - 1].at
            raise error

    def _unexpected(self, wanted: str) -> CompileError:
        if _STRAY.match(text := self._next.text):
            character = f"U+{ord(text):04X} {unicodedata.name(text, '')}".strip()
            return CompileError(self._next.at, f"GLSL has no character {text!r} ({character}) outside comments")
        for token in self._tokens[max(self._place - 2, 0) : self._place + 1]:
            if token.text in _KEYWORDS and token.text not in self._keywords:
                self._dialect.require(_KEYWORDS[token.text], token.at, f"'{token.text}'")
        found = "the end" if self._next.kind == END else repr(self._next.text)
        return CompileError(self._next.at, f"expected {wanted} before {found}")

    def _name(self, wanted: str = "a name", may_be_type: bool = False) -> str:
        token = self._next
        is_keyword = token.text in self._keywords and not (may_be_type and token.text in types.BUILT_IN)
        if is_keyword and self._tokens[self._place + 1].text in ("=", ";", ","):
            raise CompileError(token.at, f"expected {wanted}, but '{token.text}' is a keyword")
        if token.kind != NAME or is_keyword:
            raise self._unexpected(wanted)
        if token.text in _RESERVED and token.text not in self._keywords and self._dialect.has(_RESERVED[token.text]):
            if token.text in _KEYWORDS and not self._dialect.is_es:
                self._dialect.require(_KEYWORDS[token.text], token.at, f"'{token.text}'")
            raise CompileError(token.at, f"'{token.text}' is a reserved word, or a feature that softcg lacks")
        return self._take().text

    def _separated(self, item: Callable[[], T]) -> list[T]:
        items = [item()]
        while self._accept(","):
            items.append(item())
        return items

    def _after_brackets(self) -> Token:
        """Looks past the next token, and the brackets that follow it."""
        place = self._place + 1
        while place in self._closing:
            place = self._closing[place] + 1
        return self._tokens[place]

    # Declarations

    def _starts_declaration(self) -> bool:
        word = self._next.text
        if word in self._keywords and word not in types.BUILT_IN:
            return word in _QUALIFIERS or word in ("struct", "precision")
        after = self._after_brackets()
        return self._next.kind == NAME and (after.kind == NAME or (word in self._keywords and after.text == ";"))

    def _declaration(self) -> syntax.Statement:
        at = self._next.at
        if self._accept("precision"):
            if self._next.text not in PRECISIONS:
                raise self._unexpected("lowp, mediump or highp")
            return self._ended(syntax.DefaultPrecision(at, self._take().text, self._type()))
        qualifiers, after = self._qualifiers(), self._tokens[self._place + 1].text
        if qualifiers.words and self._accept(";"):
            return syntax.Requalification(at, qualifiers, [])
        if qualifiers.words == ["invariant"] and after in (",", ";"):
            return self._ended(syntax.Requalification(at, qualifiers, self._separated(self._name)))
        if qualifiers.words and after == "{" and not self._sees("struct"):
            name, members = self._name(), self._members()
            instance = None if self._sees(";") else self._declarator()
            return self._ended(syntax.InterfaceBlock(at, qualifiers, name, members, instance))
        type = self._type()
        if type.members and self._next.kind == self._tokens[self._place + 1].kind == NAME:  # another declaration
            self._expect(";")
        if self._tokens[self._place + 1].text == "(":
            return self._function(qualifiers, type)
        declarators = [] if self._sees(";") else self._separated(self._initialized)
        return self._ended(syntax.Declaration(at, qualifiers, type, declarators))

    def _ended(self, statement: T) -> T:
        self._expect(";")
        return statement

    def _qualifiers(self) -> syntax.Qualifiers:
        found = syntax.Qualifiers(self._next.at)
        while self._next.text in _QUALIFIERS and self._next.text in self._keywords:
            found.words.append(self._take().text)
            if found.words[-1] == "layout":
                self._expect("(")
                for name, value in self._separated(self._layout_item):
                    found.layout.pop(name, None)  # the last of rivals counts
                    found.layout[name] = value
                self._expect(")")
        return found

    def _layout_item(self) -> tuple[str, syntax.Expression | None]:
        name = self._name("a layout qualifier")
        return name if self._dialect.is_es else name.lower(), self._conditional() if self._accept("=") else None

    def _type(self) -> syntax.TypeName:
        at = self._next.at
        if self._accept("struct"):
            name, members = "" if self._sees("{") else self._name(), self._members()
            return syntax.TypeName(at, name, self._sizes(), members)
        return syntax.TypeName(at, self._name("a type", may_be_type=True), self._sizes())

    def _members(self) -> list[syntax.Declaration]:
        self._expect("{")
        members: list[syntax.Declaration] = []
        while not (members and self._accept("}")):
            at, qualifiers, type = self._next.at, self._qualifiers(), self._type()
            members.append(self._ended(syntax.Declaration(at, qualifiers, type, self._separated(self._declarator))))
        return members

    def _sizes(self) -> syntax.Sizes:
        sizes = []
        while self._accept("["):
            sizes.append(None if self._sees("]") else self._conditional())
            self._expect("]")
        return sizes

    def _declarator(self) -> syntax.Declarator:
        return syntax.Declarator(self._next.at, self._name(), self._sizes())

    def _initialized(self) -> syntax.Declarator:
        declarator = self._declarator()
        declarator.initializer = self._initializer() if self._accept("=") else None
        return declarator

    def _initializer(self) -> syntax.Expression:
        at = self._next.at
        if not self._accept("{"):
            return self._assignment()
        self._dialect.require(SINCE_420, at, "initializers in braces")
        items = [self._initializer()]
        while self._accept(",") and not self._sees("}"):
            items.append(self._initializer())
        self._expect("}")
        return syntax.InitializerList(at, items)

    def _function(self, qualifiers: syntax.Qualifiers, result: syntax.TypeName) -> syntax.Function:
        at, name = self._next.at, self._name()
        self._expect("(")
        self._place += self._sees("void") and self._tokens[self._place + 1].text == ")"
        parameters = [] if self._sees(")") else self._separated(self._parameter)
        self._expect(")")
        return syntax.Function(at, qualifiers, result, name, parameters, None if self._accept(";") else self._block())

    def _parameter(self) -> syntax.Declaration:
        at, qualifiers, type = self._next.at, self._qualifiers(), self._type()
        declarator = self._declarator() if self._next.kind == NAME else syntax.Declarator(at, "", [])
        return syntax.Declaration(at, qualifiers, type, [declarator])

    # Statements

    def _block(self) -> syntax.Block:
        block = syntax.Block(self._next.at, [])
        self._expect("{")
        while not self._accept("}"):
            if self._next.kind == END:
                raise CompileError(block.at, "this '{' has no '}'")
            block.statements.append(self._statement())
        return block

    def _statement(self) -> syntax.Statement:
        at = self._next.at
        if self._sees("{"):
            return self._block()
        if self._sees("if"):
            return self._if()
        if self._accept("for"):
            return self._for()
        if self._accept("while"):
            return syntax.Loop(at, None, self._in_parentheses(self._condition), None, self._statement())
        if self._accept("do"):
            body = self._statement()
            self._expect("while")
            return self._ended(syntax.Loop(at, None, self._in_parentheses(self._expression), None, body, False))
        if self._accept("switch"):
            return syntax.Switch(at, self._in_parentheses(self._expression), self._block())
        if self._sees("case") or self._sees("default"):
            case = syntax.Case(at, self._expression() if self._take().text == "case" else None)
            self._expect(":")
            return case
        if self._next.text in ("break", "continue", "discard", "return"):
            keyword = self._take().text
            has_value = keyword == "return" and not self._sees(";")
            return self._ended(syntax.Jump(at, keyword, self._expression() if has_value else None))
        return self._simple_statement()

    def _simple_statement(self) -> syntax.Statement:
        at = self._next.at
        if self._accept(";"):
            return syntax.Block(at, [])
        if self._starts_declaration():
            return self._declaration()
        return self._ended(syntax.Evaluation(at, self._expression()))

    def _if(self) -> syntax.If:
        found = syntax.If(self._next.at, [], None)
        while self._accept("if"):
            found.arms.append((self._in_parentheses(self._expression), self._statement()))
            if not self._accept("else"):
                return found
        found.otherwise = self._statement()
        return found

    def _for(self) -> syntax.Loop:
        at = self._next.at
        self._expect("(")
        start = self._simple_statement()
        condition = self._ended(None if self._sees(";") else self._condition())
        step = None if self._sees(")") else self._expression()
        self._expect(")")
        return syntax.Loop(at, start, condition, step, self._statement())

    def _condition(self) -> syntax.Expression | syntax.Declaration:
        if self._starts_declaration():
            return syntax.Declaration(self._next.at, self._qualifiers(), self._type(), [self._initialized()])
        return self._expression()

    def _in_parentheses(self, content: Callable[[], T]) -> T:
        self._expect("(")
        found = content()
        self._expect(")")
        return found

    # Expressions, from the loosest binding to the tightest

    def _expression(self) -> syntax.Expression:
        left = self._assignment()
        while self._sees(","):
            left = syntax.Binary(self._take().at, ",", left, self._assignment())
        return left

    def _assignment(self) -> syntax.Expression:
        left = self._conditional()
        if self._next.text in ASSIGNMENTS:
            operator = self._take()
            return syntax.Binary(operator.at, operator.text, left, self._assignment())
        return left

    def _conditional(self) -> syntax.Expression:
        condition = self._binary(0)
        if not self._sees("?"):
            return condition
        at, if_true = self._take().at, self._expression()
        self._expect(":")
        return syntax.Conditional(at, condition, if_true, self._assignment())

    def _binary(self, loosest: int) -> syntax.Expression:
        left = self._unary()
        while (level := PRECEDENCE.get(self._next.text, -1)) >= loosest:
            operator = self._take()
            left = syntax.Binary(operator.at, operator.text, left, self._binary(level + 1))
        return left

    def _unary(self) -> syntax.Expression:
        if self._next.text in ("+", "-", "!", "~", "++", "--"):
            operator = self._take()
            return syntax.Unary(operator.at, operator.text, self._unary())
        found = self._primary()
        while self._next.text in ("[", ".", "++", "--"):
            found = self._postfix(found, self._take())
        return found

    def _postfix(self, base: syntax.Expression, token: Token) -> syntax.Expression:
        if token.text == "[":
            index = self._expression()
            self._expect("]")
            return syntax.Index(token.at, base, index)
        if token.text != ".":
            return syntax.Unary(token.at, token.text, base, is_postfix=True)
        name = self._name("a member's name")
        if name == "length" and self._accept("("):
            self._expect(")")
            return syntax.Length(token.at, base)
        return syntax.Field(token.at, base, name)

    def _primary(self) -> syntax.Expression:
        token = self._next
        if token.kind == NUMBER:
            return self._number(self._take())
        if token.text in ("true", "false"):
            return syntax.Literal(token.at, types.BOOL, self._take().text == "true")
        if self._sees("("):
            type, after = (each.text for each in self._tokens[self._place + 1 : self._place + 3])
            if type in types.BUILT_IN and type in self._keywords and after == ")":
                raise CompileError(token.at, f"GLSL has no casts: write {type}(...)")
            return self._in_parentheses(self._expression)
        if token.kind != NAME or self._after_brackets().text != "(":
            return syntax.Name(token.at, self._name("an expression"))
        name, sizes = self._name("an expression", may_be_type=True), self._sizes()
        return syntax.Call(token.at, name, sizes, self._in_parentheses(self._arguments))

    def _arguments(self) -> list[syntax.Expression]:
        return [] if self._accept("void") or self._sees(")") else self._separated(self._assignment)

    def _number(self, token: Token) -> syntax.Literal:
        if len(token.text) > 1024:
            raise CompileError(token.at, "a number has at most 1024 characters")
        if real := _REAL.fullmatch(token.text):
            return syntax.Literal(token.at, types.FLOAT, float(real[1]))
        if not (whole := _INTEGER.fullmatch(token.text)):
            raise CompileError(token.at, f"{token.text!r:.40} is not a number")
        digits = whole[1].lower()
        value = int(digits, 16 if digits.startswith("0x") else 8 if digits.startswith("0") else 10)
        if value >> 32 and self._dialect.has(SINCE_130):
            raise CompileError(token.at, f"{token.text} does not fit in 32 bits")
        if whole[2]:
            self._dialect.require(SINCE_130, token.at, "unsigned integers")
        return syntax.Literal(token.at, types.UINT if whole[2] else types.INT, value)
