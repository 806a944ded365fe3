"""The values in an <effect>'s common profile."""

from xml.etree.ElementTree import Element

import numpy as np

from softcg.formats.collada.document import Document
from softcg.images.colors import Rgba

_SHADERS = ("constant", "lambert", "phong", "blinn")


class Effect:
    """A slot, such as <diffuse>, holds a colour, a number, a texture, or a link to a <newparam>."""

    def __init__(self, document: Document, element: Element) -> None:
        self._document = document
        self.element = element
        self.shader = next((e for e in element.iterfind("profile_COMMON/technique/*") if e.tag in _SHADERS), None)
        self.parameters = {parameter.get("sid"): parameter for parameter in element.iter("newparam")}

    def slot(self, name: str) -> Element | None:
        return None if self.shader is None else self.shader.find(name)

    def texture(self, name: str) -> Element | None:
        return self._value(name, "texture")

    def color(self, name: str) -> Rgba | None:
        element = self._value(name, "color", "float4", "float3")
        if element is None:
            return None
        red, green, blue, *alpha = np.clip(self._document.vector(element, 4, 3), 0, 1).tolist()
        return red, green, blue, alpha[0] if alpha else 1.0

    def number(self, name: str) -> float | None:
        element = self._value(name, "float")
        return None if element is None else float(self._document.vector(element, 1)[0])

    def _value(self, name: str, *tags: str) -> Element | None:
        holder = self.slot(name)
        if holder is not None and (link := holder.find("param")) is not None:
            holder = self.parameters.get(link.get("ref"))
        if holder is None:
            return None
        return next((e for e in holder if e.tag in tags and (e.tag == "texture" or (e.text or "").strip())), None)
