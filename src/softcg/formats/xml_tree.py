"""XML from strangers, as a tree of elements that know their lines."""

from xml.etree import ElementTree
from xml.parsers import expat

from softcg.formats.model_file import ModelFile

# Far deeper than a skeleton's nodes go, and shallow enough for readers to recurse.
MAX_DEPTH = 256


class Element(ElementTree.Element):
    """An element that knows where it starts, for messages."""

    __slots__ = ("line",)
    line: int


def parse(file: ModelFile, data: bytes | None = None, part: str | None = None) -> Element:
    """The root element. Tags lose their namespace prefixes; attributes keep theirs, as written.

    data: the XML, if it is not the whole file.
    part: its name within an archive, for messages.
    """
    builder = ElementTree.TreeBuilder(element_factory=Element)
    # Namespaces are not resolved, because hand-written files often use prefixes that they never declare.
    parser = expat.ParserCreate()
    parser.buffer_text = True
    depth = 0

    def error(message: str) -> Exception:
        line = parser.CurrentLineNumber
        return file.error(message, line) if part is None else file.error(f"{part}, line {line}: {message}")

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal depth
        depth += 1
        if depth > MAX_DEPTH:
            raise error(f"elements are nested more than {MAX_DEPTH} deep")
        element = builder.start(tag.rpartition(":")[2], attributes)
        element.line = parser.CurrentLineNumber  # type: ignore[attr-defined]

    def end(tag: str) -> None:
        nonlocal depth
        depth -= 1
        builder.end(tag.rpartition(":")[2])

    def refuse_entity(name: str, *_: object) -> None:
        raise error(f"the XML entity '{name}' is refused: entities can read other files or grow without limit")

    parser.StartElementHandler = start
    parser.EndElementHandler = end
    parser.CharacterDataHandler = builder.data
    parser.EntityDeclHandler = refuse_entity
    try:
        parser.Parse(file.read_bytes() if data is None else data, True)
    except expat.ExpatError as problem:
        raise error(f"this is not well-formed XML: {expat.ErrorString(problem.code)}") from problem
    except (LookupError, ValueError) as problem:
        raise error(f"the XML's encoding cannot be read ({problem}); save the file as UTF-8") from problem
    root = builder.close()
    assert isinstance(root, Element)
    return root


def line_of(element: ElementTree.Element) -> int | None:
    """Where an element starts. `find` and `iter` are declared to give plain elements, which have no `line`."""
    return getattr(element, "line", None)
