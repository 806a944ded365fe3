"""COLLADA's Lambert and Phong effects as materials."""

import posixpath
from collections.abc import Callable
from functools import partial
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree.ElementTree import Element

import numpy as np

from softcg.errors import Error
from softcg.formats.appearance import PackedMaps, TextureFiles, top_left_transform
from softcg.formats.collada.document import ColladaDocument
from softcg.formats.collada.primitives import UvSets
from softcg.formats.salvage import FatalFormatError, attempt, leaving_out
from softcg.geometry.vectors import FloatArray
from softcg.images.channels import has_alpha
from softcg.images.colors import Rgba, srgb_from_linear
from softcg.scene.material import Material
from softcg.scene.texture import Texture, Wrap

_SHADERS = ("constant", "lambert", "phong", "blinn")
_SCOPES = ("", "profile_COMMON/", "profile_COMMON/technique/")  # an inner one hides an outer one


class Effect:
    """A slot, such as <diffuse>, holds a colour, a number, a texture, or a link to a parameter.

    instance: a material's <instance_effect>, whose <setparam>s come before the effect's own <newparam>s.
    """

    def __init__(self, document: ColladaDocument, element: Element, instance: Element | None = None) -> None:
        self._document = document
        self.element = element
        self.shader = next((e for e in element.iterfind("profile_COMMON/technique/*") if e.tag in _SHADERS), None)
        declared = [each for scope in _SCOPES for each in element.iterfind(f"{scope}newparam")]
        document.spend(element, 20 * len(declared))
        self._parameters = {each.get("sid", ""): [each] for each in declared}
        for owner in (element.find("profile_COMMON/technique"), instance):
            for each in () if owner is None else owner.iterfind("setparam"):
                self._parameters.setdefault(self._sid(each.get("ref", "")), []).insert(0, each)

    def slot(self, name: str) -> Element | None:
        return None if self.shader is None else self.shader.find(name)

    def parameter(self, name: str, path: str) -> Element | None:
        """What is at `path` in a parameter. A <setparam> may set a part of a sampler, and leave the rest."""
        found = (each.find(path) for each in self._parameters.get(self._sid(name), ()))
        return next((each for each in found if each is not None), None)

    def texture(self, name: str) -> Element | None:
        """A <texture>, or a <param> that names a sampler."""
        slot = self.slot(name)
        link = None if slot is None else slot.find("param")
        if link is not None and self.parameter(link.get("ref", ""), "sampler2D") is not None:
            return link
        return None if slot is None else slot.find("texture")

    def color(self, name: str) -> Rgba | None:
        element = self._value(name, "color", "float4", "float3")
        values = None if element is None else attempt("it", self._document.vector, element, 4, 3)
        if values is None:
            return None
        red, green, blue, *alpha = np.clip(values, 0, 1).tolist()
        return red, green, blue, alpha[0] if alpha else 1.0

    def number(self, name: str) -> float | None:
        element = self._value(name, "float")
        values = None if element is None else attempt("it", self._document.vector, element, 1)
        return None if values is None else float(values[0])

    def _value(self, name: str, *tags: str) -> Element | None:
        slot = self.slot(name)
        if slot is None:
            return None
        holders = [slot]
        if (link := slot.find("param")) is not None:
            holders = self._parameters.get(self._sid(link.get("ref", "")), [])
            if not holders:
                self._document.warn(f"the parameter '{link.get('ref')}' is not in its effect, and is left out")
        return next((e for holder in holders for e in holder if e.tag in tags and (e.text or "").strip()), None)

    def _sid(self, reference: str) -> str:
        """Version 1.5 may give the whole path to a parameter."""
        return reference if reference in self._parameters else reference.strip().rpartition("/")[2]


_WRAPS: dict[str, Wrap] = {
    "MIRROR": "mirror",
    "CLAMP": "clamp",
    "MIRROR_ONCE": "mirror",
    "BORDER": "clamp",
    "NONE": "clamp",
}


class ColladaTextures:
    def __init__(self, document: ColladaDocument) -> None:
        self._document = document
        self._files = TextureFiles(document.file)
        self._images: dict[Element, Texture | None] = {}
        for image in document.root.iter("image"):
            document.file.mention(_reference(image))

    def get(self, effect: Effect, link: Element | None, uv_set: int) -> Texture | None:
        if link is None:
            return None
        sampler = link.get("texture") or link.get("ref", "")
        image = self._image(effect, sampler)
        if image is None:
            self._document.warn(f"the texture '{sampler}' leads to no <image>, and is left out")
            return None
        if image not in self._images:
            self._images[image] = self._read(image)
        if self._images[image] is None:
            return None
        u, v, magnify = (_text(effect.parameter(sampler, f"*/{key}")) for key in ("wrap_s", "wrap_t", "magfilter"))
        return Texture(
            self._images[image],
            (_WRAPS.get(u, "repeat"), _WRAPS.get(v, "repeat")),
            magnify="nearest" if magnify == "NEAREST" else "bilinear",
            transform=self._placement(link),
            uv_set=uv_set,
        )

    def _image(self, effect: Effect, name: str) -> Element | None:
        for path in ("sampler_image", "*/instance_image"):  # version 1.5
            if (instance := effect.parameter(name, path)) is not None:
                return self._document.find(instance.get("url", ""), "image")
        # Exporters skip either step, and name the image itself.
        for step in ("sampler2D/source", "surface/init_from"):
            name = _text(effect.parameter(name, step)) or name
        return self._document.find(name, "image")

    def _placement(self, link: Element) -> FloatArray:
        """The tiling that Maya, 3ds Max and others add to a texture."""

        def setting(name: str, default: float) -> float:
            element = link.find(f"extra/technique/{name}")
            values = None if element is None else attempt("it", self._document.vector, element, 1)
            return default if values is None else float(values[0])

        scale_u, scale_v = setting("repeatU", 1) or 1, setting("repeatV", 1) or 1
        if setting("rotateUV", 0):
            self._document.warn(f"the rotation of the texture '{link.get('texture')}' is left out")
        return top_left_transform([(scale_u, 0, setting("offsetU", 0)), (0, scale_v, setting("offsetV", 0))])

    def _read(self, image: Element) -> Texture | None:
        digits = image.findtext("data") or image.findtext("init_from/hex")
        archive = self._document.archive
        part = posixpath.join(posixpath.dirname(self._document.part), _reference(image))
        if digits:
            return self._decode(image, lambda: bytes.fromhex("".join(digits.split())))
        if archive is not None and part in archive:
            return self._decode(image, partial(archive.read, part))
        return self._files.get(_reference(image))

    def _decode(self, image: Element, content: Callable[[], bytes]) -> Texture | None:
        try:
            return self._files.embedded(image.get("id", ""), content())
        except FatalFormatError:
            raise
        except (Error, ValueError) as error:
            self._document.warn(f"the texture '{image.get('id')}' is left out: {error}")
            return None


def _reference(image: Element) -> str:
    url = (image.findtext("init_from/ref") or image.findtext("init_from") or "").strip()
    return unquote(url.removeprefix("file://"))


def _text(element: Element | None) -> str:
    return "" if element is None else (element.text or "").strip()


# How opaque an effect is, on which exporters disagree.

_LUMINANCE = (0.212671, 0.715160, 0.072169)  # the specification's weights


def counts_backwards(effects: list[Effect]) -> bool:
    """Whether <transparency> 0 means opaque, as it does to the FBX converter and old SketchUps.

    They give themselves away by an effect that has no `opaque` mode and would be invisible.
    """
    return any(_mode(effect) is None and effect.number("transparency") == 0 for effect in effects)


class Opacity(NamedTuple):
    """The specification's formula: a weight from <transparent>, times a factor, is the opacity or its complement."""

    factor: float
    from_luminance: bool  # or else the weight is the alpha
    is_clear: bool

    @staticmethod
    def of(effect: Effect, backwards: bool) -> "Opacity":
        factor = effect.number("transparency")
        mode = _mode(effect) or ("A_ZERO" if backwards and factor is not None else "A_ONE")
        return Opacity(1 if factor is None else factor, "RGB" in mode, mode.endswith("ZERO"))

    def with_color(self, color: Rgba | None) -> float:
        *rgb, alpha = color or (1, 1, 1, 1)
        weight = sum(w * channel for w, channel in zip(_LUMINANCE, rgb, strict=True)) if self.from_luminance else alpha
        result = 1 - weight * self.factor if self.is_clear else weight * self.factor
        return min(result, 1) if result > 1e-3 else 1  # nobody exports an invisible surface


def _mode(effect: Effect) -> str | None:
    transparent = effect.slot("transparent")
    return None if transparent is None else transparent.get("opaque", "").strip().upper() or None


_Rgb = tuple[float, float, float]
_WHITE = (1.0, 1.0, 1.0)


class ColladaMaterials:
    def __init__(self, document: ColladaDocument) -> None:
        self._document = document
        self._textures = ColladaTextures(document)
        self._maps = PackedMaps(document.file)
        self._backwards = counts_backwards([Effect(document, element) for element in document.root.iter("effect")])
        # The format names no colour space. Blender writes its linear values; others, what their pickers show.
        self._linear = document.is_blenders
        self._plain = Material()
        self._read: dict[Element, tuple[Material, list[str | None]]] = {}

    def bound(self, symbol: str | None, binding: Element | None) -> tuple[Material, UvSets]:
        """The material for a primitive's symbol, and the sets of texture coordinates that it reads."""
        # Without a binding, the symbol is often the material's own id.
        target = (symbol if binding is None else binding.get("target")) or ""
        element = self._document.find(target, "material")
        if element is None:
            if binding is not None:
                self._document.warn(f"the material '{target}' is not in this file, and is left out")
            return self._plain, ()
        if element not in self._read:
            self._read[element] = Material(name=element.get("name") or element.get("id")), []
            with leaving_out("the effect"):
                self._fill(element, *self._read[element])
        material, channels = self._read[element]
        bound = {}
        for each in () if binding is None else binding:
            if each.tag in ("bind", "bind_vertex_input"):  # version 1.4.0 had only the first, which names a source
                bound[each.get("semantic")] = each.get("input_set") or each.get("target")
        # Some exporters call the channel one thing in the effect, and another here.
        only = next(iter(bound.values())) if len(bound) == 1 else None
        return material, tuple(bound.get(channel, only) for channel in channels)

    def _fill(self, element: Element, material: Material, channels: list[str | None]) -> None:
        """channels: gets the effect's names for the first and the second set of texture coordinates."""
        instance = self._document.child(element, "instance_effect")
        source = self._document.instantiated(instance, "effect")
        if source is None:
            return
        effect = Effect(self._document, source, instance)
        if effect.shader is None:
            self._document.warn(f"the effect of the material '{material.name}' has no common profile, and is left out")
            return

        # Programs add slots of their own under <extra>.
        owners = (each for each in source if each.tag in ("profile_COMMON", "extra"))
        unused = {link: slot.tag for owner in owners for slot in owner.iter() for link in slot.iterfind("texture")}
        self._document.spend(source, sum(1 for _ in source.iter()))

        def added(*slots: str) -> Texture | None:
            return texture(next((link for slot in slots for link, tag in unused.items() if tag == slot), None))

        def texture(link: Element | None) -> Texture | None:
            if link is None:
                return None
            unused.pop(link, None)
            if (channel := link.get("texcoord")) not in channels:
                if len(channels) == 2:
                    self._document.warn(f"the material '{material.name}' has a third set of uvs, which is left out")
                    return self._textures.get(effect, link, 0)
                channels.append(channel)
            return self._textures.get(effect, link, channels.index(channel))

        material.unlit = effect.shader.tag == "constant"
        slot = "emission" if material.unlit else "diffuse"
        color = material.texture = texture(effect.texture(slot))
        rgb = self._rgb(effect, slot)
        if material.unlit and rgb is None and effect.texture(slot) is None:  # SketchUp keeps its edges' colour here
            rgb = self._rgb(effect, "transparent")
        mask = texture(effect.texture("transparent"))
        alpha = self._add_opacity(effect, material, mask)
        if rgb or alpha < 1:
            material.color = (*(rgb or _WHITE), alpha)
        material.alpha_mode = "blend" if alpha < 1 or mask else "opaque"
        if material.unlit:
            return
        material.emissive_texture, material.emissive = (
            texture(effect.texture("emission")),
            self._rgb(effect, "emission"),
        )
        shininess = effect.number("shininess") or 0
        if shininess > 0:
            material.shininess = min(shininess, 1e5)
        material.specular = self._rgb(effect, "specular") if shininess > 0 else 0.0
        material.specular_tint_texture = texture(effect.texture("specular"))
        material.normal_texture = self._maps.normals(added("normal", "bump", "displacement"))
        if level := added("specularLevel", "spec_level"):
            material.specular_strength_texture = self._maps.as_alpha(level)
        if rough := self._maps.inverted(added("shininess", "glossiness")):
            material.metallic_roughness_texture = self._maps.metallic_roughness(None, rough)
        ambient = texture(effect.texture("ambient"))
        if ambient and not (color and color.image is ambient.image):  # 3ds Max ties its ambient to the diffuse
            material.occlusion_texture = ambient
        if unused:
            kinds = ", ".join(sorted(set(unused.values())))
            self._document.warn(f"the material '{material.name}' has maps that are left out: {kinds}")

    def _add_opacity(self, effect: Effect, material: Material, mask: Texture | None) -> float:
        """Puts an opacity map into the alpha of the colour's texture, and returns the alpha of the colour."""
        opacity = Opacity.of(effect, self._backwards)
        # Exporters that name the colour's own image mean its alpha, whatever mode they give.
        if mask is None or (material.texture and material.texture.image is mask.image):
            return opacity.with_color(effect.color("transparent"))
        if self._backwards and not effect.number("transparency"):
            opacity = Opacity(1, from_luminance=False, is_clear=False)
        # An image that has no alpha can only be meant for its grey levels.
        index = 3 if has_alpha(mask.image) and not opacity.from_luminance else None
        material.texture = self._maps.with_opacity(material.texture, mask, index, opacity.factor, opacity.is_clear)
        return 1

    def _rgb(self, effect: Effect, slot: str) -> _Rgb | None:
        color = effect.color(slot)
        if color is None:
            return None
        red, green, blue = srgb_from_linear(color[:3]).tolist() if self._linear else color[:3]
        return red, green, blue
