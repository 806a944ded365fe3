"""The colours and textures that a URDF gives its visuals."""

from xml.etree.ElementTree import Element

from softcg.formats.appearance import TextureFiles
from softcg.formats.urdf.packages import Packages
from softcg.formats.urdf.values import Values
from softcg.scene.material import Material


class Materials:
    """A <material> either defines a look, or names one that is defined elsewhere in the file."""

    def __init__(self, values: Values, packages: Packages, robot: Element) -> None:
        self._values = values
        self._packages = packages
        self._textures = TextureFiles(values.file)
        self._made: dict[Element, Material] = {}
        self._definitions: dict[str, Element | None] = {}
        for element in robot.findall("material") + robot.findall("link/visual/material"):
            if _is_definition(element):
                self._definitions.setdefault(_name(element), element)

    def of(self, visual: Element) -> Material | None:
        element = visual.find("material")
        if element is not None and not _is_definition(element):
            element = self._definition_of(element)
        if element is None:
            return None
        if element not in self._made:
            self._made[element] = self._build(element)
        return self._made[element]

    def _definition_of(self, use: Element) -> Element | None:
        name = _name(use)
        if name and name not in self._definitions:
            self._values.warn(use, f"the material '{name}' is not defined, so a plain one is used")
            self._definitions[name] = None
        return self._definitions[name] if name else None

    def _build(self, definition: Element) -> Material:
        color, image = definition.find("color[@rgba]"), definition.find("texture[@filename]")
        rgba = None if color is None else self._rgba(color)
        reference = "" if image is None else image.get("filename", "").strip()
        path = self._packages.find("texture", reference) if reference else None
        texture = None if path is None else self._textures.at(reference, path)
        if texture and rgba:  # the colour stands in for the texture, and does not tint it
            rgba = [1, 1, 1, rgba[3]]
        return Material(rgba, texture, name=_name(definition) or None)

    def _rgba(self, color: Element) -> list[float]:
        channels = [*self._values.numbers(color, "rgba", 3, 4), 1.0][:4]
        if max(channels[:3]) >= 2:  # out of 255, against the specification
            channels[:3] = (each / 255 for each in channels[:3])
        if channels[3] >= 2:
            channels[3] /= 255
        return [min(max(each, 0), 1) for each in channels]


def _name(material: Element) -> str:
    return material.get("name", "").strip()


def _is_definition(material: Element) -> bool:
    return material.find("color[@rgba]") is not None or material.find("texture[@filename]") is not None
