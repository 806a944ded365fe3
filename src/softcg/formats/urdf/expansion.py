"""Running the xacro library on a stranger's template. This is for a child process alone, since it alters the library.

The library keeps the language: macros, properties, blocks and conditions. Its five ways out (expressions,
substitutions, and the finding, parsing and YAML loading of files) are replaced by the methods of `_Expander`.
"""

import _thread
import os
import re
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from xml.dom import minidom

from softcg import arguments
from softcg.errors import FormatError, holding_warnings
from softcg.extras import import_extra
from softcg.formats import xml_tree
from softcg.formats.decoding import decode
from softcg.formats.model_file import ModelFile, References, noting_references
from softcg.formats.text import quoted
from softcg.formats.urdf.expressions import TemplateError, check_length, evaluate, functions
from softcg.formats.urdf.packages import Packages

MAX_SECONDS = 20
MAX_ELEMENTS = 100_000  # the DOM takes time by the square of an element's children, so the clock may run out first
MAX_CHARACTERS = 50_000_000

STATEMENTS = ("arg", "if", "include", "insert_block", "macro", "property", "unless")
_PARTS_OF_URDF = ("link", "joint", "material", "gazebo", "transmission", "sensor", "ros2_control")


class Tag(NamedTuple):
    """An element of the URDF, and where it was written."""

    name: str
    attributes: dict[str, str]
    source: Path
    line: int
    children: list["Tag"]


class Expansion(NamedTuple):
    robot: Tag | str  # or the error
    warnings: list[str]
    references: References


def import_xacro() -> Any:
    return import_extra("xacro", "xacro", "Reading a xacro template")


def expand(path: Path, asset_root: Path | None, args: Mapping[str, str], seconds: float, _copy: Path) -> Expansion:
    """The files are read where they lie, as far as a `ModelFile` allows. Both paths are absolute."""
    os.environ.clear()
    timer = threading.Timer(seconds, _thread.interrupt_main)
    robot: Tag | str
    with noting_references() as references, holding_warnings() as warnings:
        expander = _Expander(ModelFile(path, asset_root), args)
        try:
            timer.start()
            robot = expander.run()
        except KeyboardInterrupt:
            robot = str(expander.error(f"the template takes more than the limit of {seconds:g} seconds"))
        except Exception as error:  # an expression can raise any kind
            robot = expander.explain(error)
        finally:
            timer.cancel()
    return Expansion(robot, warnings, references)


class _Place(NamedTuple):
    """As the DOM's user data, with the handler that hands it on to the copies that macros make."""

    source: Path
    line: int

    def handle(self, _operation: int, key: str, _data: object, _original: object, copy: minidom.Element) -> None:
        copy.setUserData(key, self, self)  # type: ignore[arg-type]


class _Expander:
    def __init__(self, file: ModelFile, args: Mapping[str, str]) -> None:
        self._xacro = import_xacro()
        self._file = file
        self._given, self._args = list(args), dict(args)
        self._wanted: dict[str, None] = {}  # the arguments that the template declares or reads
        self._macros: set[str] = set()
        self._missing: list[str] = []  # why each include that was left out is
        self._is_optional = False  # of the latest include
        self._place = _Place(file.path, 1)
        self._elements = self._characters = 0
        names = re.findall(r"(?:\$\(find\s+|package://)([\w.-]+)", decode(file.read_bytes()).decode())
        self._packages = Packages(file, [f"package://{name}" for name in names])

    def run(self) -> Tag:
        xacro = self._xacro
        self._confine()
        xacro.init_stacks(str(self._file.path))
        document = self._parse(None, str(self._file.path))
        robot: Any = document.documentElement
        robot.setAttribute("name", "")  # it is of no use here, and often an argument that has no default yet
        xacro.process_doc(document, mappings=self._args)
        for name in self._given:
            if name not in self._wanted:
                self._file.warn(f"the template has no argument '{name}'{arguments.suggestion(name, self._wanted)}")
        self._characters = 0
        found = self._tag(robot, 1)
        for tag in found.children:
            if tag.name in self._macros and tag.name not in _PARTS_OF_URDF:
                self._place = _Place(tag.source, tag.line)
                self._warn(f"<{tag.name}> is left out; to call that macro, write <xacro:{tag.name}>")
        return found

    def error(self, message: str) -> FormatError:
        return ModelFile(self._place.source).error(message, self._place.line)

    def explain(self, error: BaseException) -> str:
        cause = error
        while isinstance(cause, self._xacro.XacroException) and cause.exc:
            cause = cause.exc
        if isinstance(cause, FormatError):
            return str(cause)
        if isinstance(cause, RecursionError):
            return str(self.error("macros or includes are nested without end, or beyond Python's recursion limit"))
        if isinstance(cause, MemoryError):
            return str(self.error("the template needs more than the limit on memory"))
        message = ("there is no key " if isinstance(cause, KeyError) else "") + " ".join(str(error).split())[:500]
        if self._missing:
            message += f"; before that, {self._missing[0]}"
        if self._wanted:
            message += f" (the template's arguments, which xacro_args sets: {', '.join(list(self._wanted)[:12])})"
        return str(self.error(message))

    def _confine(self) -> None:
        xacro = self._xacro
        python, math = functions()
        own = {"load_yaml": self._load_yaml, "abs_filename": self._absolute, "dotify": xacro.YamlDictWrapper}
        silent = dict.fromkeys(("message", "print_location"), lambda *_, **__: "")
        loud = {"warning": self._say, "error": self._say, "fatal": _fail}
        spaces = {
            "python": python | {"True": True, "False": False},
            "math": math,
            "xacro": own | silent | loud | {"arg": self._arg, "tokenize": xacro.tokenize},
        }
        symbols = python | math | own
        for name, members in spaces.items():
            symbols[name] = xacro.NameSpace()
            symbols[name].update(members)
        replacements = {
            "_global_symbols": symbols,
            "safe_eval": self._evaluate,
            "eval_extension": self._substitute,
            "get_include_files": self._includes,
            "parse": self._parse,
            "check_attrs": partial(self._statement, xacro.check_attrs),
            "handle_macro_call": partial(self._element, xacro.handle_macro_call),
            "eval_text": partial(self._text, xacro.eval_text),
            # If another version of the library has other ways out, they fail.
            **dict.fromkeys(("eval", "exec", "compile", "open", "glob", "load_yaml")),
        }
        vars(xacro).update(replacements)
        sys.modules["xacro.substitution_args"] = None  # type: ignore[assignment]

    # Keeping count, and keeping the place for messages.

    def _visit(self, element: minidom.Element) -> None:
        self._place = element.getUserData("place") or self._place
        self._elements += 1
        if self._elements > MAX_ELEMENTS:
            raise self.error(f"the template expands to more than the limit of {MAX_ELEMENTS:,} elements")

    def _spend(self, characters: int) -> None:
        self._characters += characters
        if self._characters > MAX_CHARACTERS:
            raise self.error(f"the template expands to more than the limit of {MAX_CHARACTERS:,} characters")

    def _statement(self, check_attrs: Callable[..., Any], element: minidom.Element, *names: list[str]) -> Any:
        self._visit(element)
        if element.tagName == "xacro:arg":
            self._wanted[element.getAttribute("name")] = None
        elif element.tagName == "xacro:include":
            self._is_optional = element.getAttribute("optional").lower() in ("true", "1")
        elif element.tagName == "xacro:macro":
            self._macros.add(element.getAttribute("name"))
        return check_attrs(element, *names)

    def _element(self, handle_macro_call: Callable[..., bool], element: Any, macros: Any, symbols: Any) -> bool:
        self._visit(element)
        if element.tagName in STATEMENTS and element.parentNode.tagName == "robot":
            raise self.error(f"this is xacro's old syntax; write <xacro:{element.tagName}>, and the same for each call")
        name = element.tagName.removeprefix("xacro:")
        if self._missing and name not in (element.tagName, "call") and name.rpartition(".")[2] not in self._macros:
            self._warn(f"<{element.tagName}> is left out, since that macro may be in a file that was not read")
            element.parentNode.removeChild(element)
            return True
        return handle_macro_call(element, macros, symbols)

    def _text(self, eval_text: Callable[..., Any], text: str, symbols: Any) -> Any:
        value = eval_text(text, symbols) if "$" in text else text
        if isinstance(value, str | list | tuple):
            check_length(len(value))
            self._spend(len(value))
        return value

    def _warn(self, message: str) -> None:
        ModelFile(self._place.source).warn(f"line {self._place.line}: {message}")

    # Expressions and substitutions.

    def _evaluate(self, expression: str, symbols: Mapping[str, Any]) -> Any:
        return evaluate(expression, symbols, self._xacro.NameSpace)

    def _say(self, *words: object, **_: object) -> str:
        self._warn(f"the template says {quoted(' '.join(map(str, words)))}")
        return ""

    def _arg(self, name: str, default: str | None = None) -> str:
        self._wanted[name] = None
        value = self._args.get(name, default)
        if value is None:
            raise TemplateError(f"'{name}' needs a value")
        return value

    def _substitute(self, text: str) -> str:
        """The environment is never read: its variables are arguments like any other."""
        match text[2:-1].split():
            case ["find", package]:
                return f"package://{package}"
            case ["arg" | "env", name]:
                return self._arg(name)
            case ["optenv", name, *default]:
                return self._arg(name, " ".join(default))
            case ["dirname" | "cwd"]:
                return str(self._file.folder)
            case ["eval", *words]:
                given = {name: self._xacro.Table._eval_literal(value) for name, value in self._args.items()}
                symbols = given | self._xacro._global_symbols | {"true": True, "false": False}
                return str(self._evaluate(" ".join(words), symbols))
        raise TemplateError(f"{quoted(text)} is none of $(find), $(arg), $(optenv), $(env), $(dirname) and $(eval)")

    # Files.

    def _absolute(self, reference: str) -> str:
        return reference if "://" in reference else str(Path(self._xacro.filestack[-1]).parent / reference)

    def _find(self, kind: str, reference: str) -> Path | str:
        """The file, or why there is none."""
        if "://" not in reference and not Path(reference).is_absolute():
            reference = os.path.relpath(Path(self._xacro.filestack[-1]).parent.resolve() / reference, self._file.folder)
        with holding_warnings() as reasons:
            found = self._packages.find(kind, reference)
        if "://" in reference and found == Path(self._xacro.filestack[-1]).resolve():
            return f"the {kind} '{reference}' was not found, and is left out"  # it is a namesake in another package
        return found or (reasons[0].removeprefix(f"{self._file.path}: ") if reasons else f"'{reference}' is left out")

    def _includes(self, text: str, symbols: Any) -> Iterator[str]:
        reference = str(self._xacro.eval_text(text, symbols))
        if re.search(r"[*?[]", reference):
            yield from map(str, self._packages.matching(self._absolute(reference)))
        elif isinstance(found := self._find("include", reference), Path):
            yield str(found)
        elif not self._is_optional:
            self._missing.append(found)
            self._warn(found)

    def _parse(self, _stream: None, filename: str) -> minidom.Document:
        """With softcg's parser, for its limits, its encodings and its lines."""
        document, file = minidom.Document(), ModelFile(Path(filename))

        def copy(element: Any) -> minidom.Element:
            made, place = document.createElement(element.tag), _Place(file.path, element.line)
            made.setUserData("place", place, place)  # type: ignore[arg-type]
            for name, value in element.items():  # with no namespace, "name" would replace "xacro:name"
                made.setAttributeNS(name.rpartition(":")[0] or None, name, value)
            # URDF has no use for text, but an expression there may have an effect, as xacro.fatal() does.
            for text, child in zip([element.text, *(each.tail for each in element)], [*element, None], strict=True):
                if text and "${" in text:
                    made.appendChild(document.createTextNode(text))
                if child is not None:
                    made.appendChild(copy(child))
            return made

        document.appendChild(copy(xml_tree.parse(file, keep_prefixes=True)))
        return document

    def _load_yaml(self, reference: str) -> Any:
        yaml = import_extra("yaml", "xacro", "Reading a xacro template")
        path = self._find("YAML file", reference)
        if isinstance(path, str):
            raise TemplateError(path.replace(", and is left out", "").replace("is left out", "is refused"))
        # Its text could come out in a name or a message, and almost any text is YAML.
        is_hidden = any(name.startswith(".") for name in path.relative_to(self._packages.file.asset_folder).parts)
        if is_hidden or path.suffix.lower() not in (".yaml", ".yml", ".json"):
            raise TemplateError(f"'{reference}' is refused: load_yaml reads .yaml, .yml and .json files, if not hidden")
        for unit in self._xacro.ConstructUnits:  # as in "!degrees 90"
            yaml.SafeLoader.add_constructor(unit.value.tag, unit.constructor)
        return self._xacro.YamlListWrapper.wrap(yaml.safe_load(decode(ModelFile(path).read_bytes())))

    def _tag(self, element: Any, depth: int) -> Tag:
        self._place = element.getUserData("place")
        if depth > xml_tree.MAX_DEPTH:
            raise self.error(f"elements are nested more than {xml_tree.MAX_DEPTH} deep")
        attributes = dict(element.attributes.items())
        self._spend(sum(map(len, (element.tagName, *attributes, *attributes.values()))))
        place = self._place
        children = [self._tag(each, depth + 1) for each in element.childNodes if each.nodeType == each.ELEMENT_NODE]
        return Tag(element.tagName.rpartition(":")[2], attributes, place.source, place.line, children)


def _fail(*words: object) -> None:
    raise TemplateError(" ".join(map(str, words)))
