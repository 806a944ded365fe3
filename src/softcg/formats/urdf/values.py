"""Names, numbers and poses in the attributes of elements."""

import math
import re
from xml.etree.ElementTree import Element

import numpy as np

from softcg.errors import FormatError
from softcg.formats.model_file import ModelFile
from softcg.formats.salvage import sparing_the_rest
from softcg.formats.text import quoted
from softcg.formats.xml_tree import line_of
from softcg.geometry.euler import from_euler
from softcg.geometry.quaternions import from_quaternion
from softcg.geometry.vectors import FloatArray

# Beyond any real length or angle, and far from overflow.
LARGEST_NUMBER = 1e15

_LEADING_NUMBER = re.compile(r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?(?=\.|f?$)", re.IGNORECASE)


class Values:
    """Reads attributes. Its errors name the file and the element's line."""

    def __init__(self, file: ModelFile) -> None:
        self.file = file

    def error(self, element: Element, message: str) -> FormatError:
        return self._home(element).error(message, line_of(element))

    def warn(self, element: Element, message: str) -> None:
        self._home(element).warn(f"line {line_of(element)}: {message}")

    def _home(self, element: Element) -> ModelFile:
        return ModelFile(element.source) if hasattr(element, "source") else self.file

    def child(self, element: Element, tag: str) -> Element:
        child = element.find(tag)
        if child is None:
            raise self.error(element, f"<{element.tag}> needs a <{tag}>")
        return child

    def text(self, element: Element, attribute: str) -> str:
        text = element.get(attribute, "").strip()
        if not text:
            raise self.error(element, f"<{element.tag}> needs the attribute '{attribute}'")
        return text

    def by_name(self, elements: list[Element]) -> dict[str, Element]:
        named: dict[str, Element] = {}
        for element in elements:
            with sparing_the_rest(f"the {element.tag} is left out"):
                name = self.text(element, "name")
                if named.setdefault(name, element) is not element:
                    raise self.error(element, f"the {element.tag} '{name}' is on line {line_of(named[name])} already")
        return named

    def numbers(
        self, element: Element, attribute: str, *counts: int, default: str = "", largest: float = LARGEST_NUMBER
    ) -> list[float]:
        """One of `counts` numbers. Without a default, the attribute is required."""
        text = element.get(attribute, "").strip() or default or self.text(element, attribute)
        # Exporters write decimal commas in some locales, and people put commas between numbers.
        for words in (text.replace(",", ".").split(), text.replace(",", " ").split()):
            try:
                values = [float(word) for word in words]
            except ValueError:
                continue
            if len(values) in counts and all(abs(value) <= largest for value in values):
                return values
        # Bullet reads as many numbers as it needs, and as much of each as it can, as in "-1.57.".
        starts = [_LEADING_NUMBER.match(word) for word in text.split()[: max(counts)]]
        values = [float(start[0]) if start else math.nan for start in starts]
        if len(values) in counts and all(abs(value) <= largest for value in values):
            self.warn(element, f"{attribute}={quoted(text)} is read as {' '.join(f'{each:g}' for each in values)}")
            return values
        wanted = "a finite number" if counts == (1,) else f"{' or '.join(map(str, counts))} finite numbers"
        raise self.error(element, f"{attribute} in <{element.tag}> must be {wanted}, not {quoted(text)}")

    def number(self, element: Element, attribute: str, default: str = "", largest: float = LARGEST_NUMBER) -> float:
        return self.numbers(element, attribute, 1, default=default, largest=largest)[0]

    def origin(self, element: Element) -> FloatArray:
        """The pose in an element's <origin>: a quaternion, or roll, pitch and yaw about fixed axes; then a move."""
        origin = element.find("origin")
        if origin is None:
            return np.eye(4)
        if origin.get("quat_xyzw", "").strip():
            quaternion = self.numbers(origin, "quat_xyzw", 4)
            if max(map(abs, quaternion)) < 1e-100:
                raise self.error(origin, "quat_xyzw in <origin> must not be all zeros")
            if any(self.numbers(origin, "rpy", 3, default="0 0 0")):
                self.warn(origin, "<origin> has both rpy and quat_xyzw, and rpy is ignored")
            pose = from_quaternion(quaternion)
        else:
            pose = from_euler([math.degrees(each) for each in self.numbers(origin, "rpy", 3, default="0 0 0")], "xyz")
        pose[:3, 3] = self.numbers(origin, "xyz", 3, default="0 0 0")
        return pose
