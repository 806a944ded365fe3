"""COLLADA's Lambert and Phong effects as materials."""

from xml.etree.ElementTree import Element

from softcg.formats.collada.document import Document
from softcg.formats.collada.effect import Effect
from softcg.formats.collada.opacity import counts_backwards, opacity
from softcg.formats.collada.textures import Textures
from softcg.images.colors import srgb_from_linear
from softcg.scene.material import Material

_Rgb = tuple[float, float, float]
_WHITE = (1.0, 1.0, 1.0)


class Materials:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._textures = Textures(document)
        self._effects = {element: Effect(document, element) for element in document.root.iter("effect")}
        self._backwards = counts_backwards(list(self._effects.values()))
        # The format names no colour space. Blender writes its linear values; others, what their pickers show.
        self._linear = document.root.findtext("asset/contributor/authoring_tool", "").startswith("Blender")
        self._plain = Material()
        self._read: dict[Element, tuple[Material, str | None]] = {}

    def bound(self, symbol: str | None, binding: Element | None) -> tuple[Material, str | None]:
        """The material for a primitive's symbol, and the set of texture coordinates that it reads."""
        # Without a binding, the symbol is often the material's own id.
        target = (symbol if binding is None else binding.get("target")) or ""
        element = self._document.find(target, "material")
        if element is None:
            if binding is not None:
                self._document.warn(f"the material '{target}' is not in this file, and is left out")
            return self._plain, None
        if element not in self._read:
            self._read[element] = self._material(element)
        material, channel = self._read[element]
        inputs = [] if binding is None else binding.findall("bind_vertex_input")
        return material, next((each.get("input_set") for each in inputs if each.get("semantic") == channel), None)

    def _material(self, element: Element) -> tuple[Material, str | None]:
        """The material, and its name for the texture coordinates of its colour."""
        material = Material(name=element.get("name") or element.get("id"))
        source = self._document.instantiated(self._document.child(element, "instance_effect"), "effect")
        if source is None:
            return material, None
        effect = self._effects[source]
        if effect.shader is None:
            self._document.warn(f"the effect of the material '{material.name}' has no common profile, and is left out")
            return material, None
        material.unlit = effect.shader.tag == "constant"
        slot = "emission" if material.unlit else "diffuse"
        link = effect.texture(slot)
        material.texture = self._textures.get(effect, link)
        rgb, alpha = self._rgb(effect, slot), opacity(effect, self._backwards)
        if material.unlit and rgb is None and link is None:  # SketchUp keeps the colour of its edges here
            rgb = self._rgb(effect, "transparent")
        if rgb or alpha < 1:
            material.color = (*(rgb or _WHITE), alpha)
        cut_out = self._has_cut_out(effect, link, material)
        material.alpha_mode = "blend" if alpha < 1 or cut_out else "opaque"
        if not material.unlit:
            self._add_light(effect, material)
        return material, None if link is None else link.get("texcoord")

    def _add_light(self, effect: Effect, material: Material) -> None:
        """What the surface gives off, and its highlight."""
        material.emissive_texture = self._textures.get(effect, effect.texture("emission"))
        material.emissive = self._rgb(effect, "emission")
        shininess = effect.number("shininess") or 0
        if shininess > 0:
            material.shininess = min(shininess, 1e5)
        material.specular = self._rgb(effect, "specular") if shininess > 0 else 0.0
        maps = {"specular": effect.texture("specular"), "bump": effect.element.find(".//bump/texture")}
        for kind, link in maps.items():
            if link is not None:
                self._document.warn(f"the {kind} map of the material '{material.name}' is left out")

    def _has_cut_out(self, effect: Effect, color_link: Element | None, material: Material) -> bool:
        """Whether the alpha of the colour's texture counts."""
        link = effect.texture("transparent")
        if link is None:
            return False
        if color_link is not None and self._textures.image(effect, link) is self._textures.image(effect, color_link):
            return True
        self._document.warn(f"the opacity map of the material '{material.name}' is left out")
        return False

    def _rgb(self, effect: Effect, slot: str) -> _Rgb | None:
        color = effect.color(slot)
        if color is None:
            return None
        red, green, blue = srgb_from_linear(color[:3]).tolist() if self._linear else color[:3]
        return red, green, blue
