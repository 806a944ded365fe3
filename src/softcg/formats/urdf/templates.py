"""xacro, the macro language in which most URDF is written: telling templates apart, and having them expanded."""

from collections.abc import Iterator, Mapping
from functools import partial
from xml.etree.ElementTree import Element

from softcg.errors import FormatError, holding_warnings, warn
from softcg.formats import isolation, xml_tree
from softcg.formats.model_file import ModelFile, note_all
from softcg.formats.salvage import MAX_WARNINGS
from softcg.formats.urdf import expansion
from softcg.formats.urdf.expansion import STATEMENTS


def is_template(robot: Element) -> bool:
    """xacro's output keeps its namespace, so only its statements and substitutions tell the two apart."""
    # Other parts, such as <gazebo>, have languages of their own.
    elements = (
        each for part in robot for each in (part.iter() if part.tag in ("link", "joint", "material") else [part])
    )
    return any(
        each.tag in STATEMENTS or any("${" in text or "$(arg " in text for text in each.attrib.values())
        for each in elements
    )


def is_fragment(file: ModelFile, data: bytes | None = None) -> bool:
    """Whether a file is only there to be included, as far as can be told without running it. A damaged one is not."""
    if file.path.suffix.lower() != ".xacro":
        return False
    try:
        with holding_warnings():
            robot = xml_tree.parse(file, data, keep_prefixes=True)
    except FormatError:
        return False
    tags = set(_tags_at_the_top(robot))
    calls = {tag for tag in tags if tag.startswith("xacro:") and tag.removeprefix("xacro:") not in STATEMENTS}
    only_includes = "xacro:include" in tags and "xacro:macro" not in tags
    return robot.tag != "robot" or "name" not in robot.attrib or not ("link" in tags or calls or only_includes)


def _tags_at_the_top(parent: Element) -> Iterator[str]:
    for element in parent:
        yield from _tags_at_the_top(element) if element.tag in ("xacro:if", "xacro:unless") else [element.tag]


def expanded(file: ModelFile, args: Mapping[str, str]) -> xml_tree.Element:
    """The URDF that a template stands for. Each element knows the file and the line that it was written on."""
    expansion.import_xacro()
    path = file.folder / file.path.name
    job = partial(expansion.expand, path, file.asset_root and file.asset_root.resolve(), args, expansion.MAX_SECONDS)
    (robot, warnings, references), _ = isolation.convert(file, "xacro", job, b"")
    note_all(references)
    if isinstance(robot, str):
        raise FormatError(robot if robot.startswith(f"{path}") else f"{file.path}: in {robot}")
    for message in list(dict.fromkeys(warnings))[:MAX_WARNINGS]:
        warn(message)

    def element_of(tag: expansion.Tag) -> xml_tree.Element:
        element = xml_tree.Element(tag.name, tag.attributes)
        element.line, element.source = tag.line, file.path if tag.source == path else tag.source
        element.extend([element_of(child) for child in tag.children])
        return element

    return element_of(robot)
