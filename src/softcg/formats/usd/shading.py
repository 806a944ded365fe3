"""The UsdPreviewSurface that is bound to a prim, and what feeds each of its inputs."""

from typing import Any

import numpy as np
from pxr import UsdShade

from softcg.formats.usd.layers import Layers
from softcg.formats.usd.records import Map, Numbers, Surface
from softcg.geometry.portable import sin_cos

_INPUTS = (
    *("diffuseColor", "emissiveColor", "useSpecularWorkflow", "specularColor", "metallic", "roughness", "clearcoat"),
    *("clearcoatRoughness", "opacity", "opacityThreshold", "ior", "normal", "occlusion", "displacement"),
)
_FROM_PRIMVARS = ("diffuseColor", "opacity")
_OMNI_PBR = ("OmniPBR", "OmniPBR_Opacity", "OmniPBR_ClearCoat", "OmniPBR_ClearCoat_Opacity")
_OMNIVERSE_WHITE = 1000  # about the luminance that its default camera shows as white
_MAX_TRANSFORMS = 16  # in a chain, which may be a cycle


class Surfaces:
    def __init__(self, layers: Layers, time: float) -> None:
        self._layers, self._report, self._time = layers, layers.report, time
        self._known: dict[Any, Surface | None] = {}

    def bound_to(self, prim: Any) -> Surface | None:
        binding = UsdShade.MaterialBindingAPI(prim)
        material = binding.ComputeBoundMaterial("preview")[0] or binding.ComputeBoundMaterial("full")[0]
        if not material:
            return None
        key = (material.GetPrim().GetPrimInPrototype() or material).GetPath()
        if key not in self._known:
            self._known[key] = None
            with self._report.sparing_the_rest(material.GetPath()):
                self._known[key] = self._surface(material)
        return self._known[key]

    def _surface(self, material: Any) -> Surface | None:
        shaders = (material.ComputeSurfaceSource(context)[0] for context in ("", "mtlx"))
        shader = next((each for each in shaders if each and _kind(each) == "UsdPreviewSurface"), None)
        if shader:
            inputs = {name: self._input(shader, name) for name in _INPUTS}
        elif (mdl := material.ComputeSurfaceSource("mdl")[0]) and mdl.GetSourceAssetSubIdentifier("mdl") in _OMNI_PBR:
            inputs = self._omni_pbr(mdl)
        else:
            self._report.note(
                material.GetPath(), "has no UsdPreviewSurface or OmniPBR", "displayColor is drawn instead"
            )
            return None
        return Surface(material.GetPrim().GetName(), tuple((k, v) for k, v in inputs.items() if v is not None))

    def _omni_pbr(self, shader: Any) -> dict[str, Numbers | Map | str | None]:
        """Omniverse's usual material, as the inputs of a UsdPreviewSurface."""

        def get(name: str, *default: float) -> Numbers:
            return self._numbers(shader, name, len(default)) or default

        (u, v), (x, y) = get("texture_scale", 1, 1), get("texture_translate", 0, 0)

        def mapped(name: str, output: str, scale: Numbers = (1,), bias: float = 0, plain: Numbers | None = None) -> Any:
            if (asset := self._layers.asset(self._value(shader, name))) is None:
                return plain
            scale, placement = (scale * 4)[:4], (u, 0, x, 0, v, y, 0, 0, 1)
            return Map(asset, output, scale, (bias,) * 4, plain, "auto", ("repeat", "repeat"), "st", placement)

        def mixed(name: str, default: float, image: str, packed: str) -> Any:
            plain, (share,) = get(f"{name}_constant", default), get(f"{name}_texture_influence", 0)
            source = ("ORM_texture", packed) if self._value(shader, "enable_ORM_texture") else (image, "r")
            return mapped(*source, (share,), (1 - share) * plain[0], plain) if share else plain

        tint = get("diffuse_tint", 1, 1, 1)
        color = tuple(np.multiply(tint, get("diffuse_color_constant", 0.2, 0.2, 0.2)).tolist())
        inputs = {
            "diffuseColor": mapped("diffuse_texture", "rgb", tint, plain=color),
            "roughness": mixed("reflection_roughness", 0.5, "reflectionroughness_texture", "g"),
            "metallic": mixed("metallic", 0, "metallic_texture", "b"),
            "normal": mapped("normalmap_texture", "rgb"),
        }
        if self._value(shader, "enable_emission"):
            strength = get("emissive_intensity", 40)[0] / _OMNIVERSE_WHITE
            glow = tuple(strength * each for each in get("emissive_color", 1, 0.1, 0.1))
            glow_map = mapped("emissive_color_texture", "rgb", (strength,))
            inputs["emissiveColor"] = glow_map or mapped("emissive_mask_texture", "rgb", glow) or glow
        if self._value(shader, "enable_opacity"):
            inputs |= {"opacity": get("opacity_constant", 1), "opacityThreshold": get("opacity_threshold", 0)}
            if self._value(shader, "enable_opacity_texture"):
                inputs["opacity"] = mapped("opacity_texture", "r" if get("opacity_mode", 1)[0] else "a")
        if self._value(shader, "project_uvw") or self._value(shader, "texture_rotate"):
            self._report.note(shader.GetPath(), "projects or rotates its maps", "they lie as its st does")
        return inputs

    def _input(self, shader: Any, name: str) -> Numbers | Map | str | None:
        node, output = _upstream(shader, name)
        if node is None:
            return self._numbers(shader, name)
        if _kind(node) == "UsdUVTexture" and name not in ("ior", "opacityThreshold", "useSpecularWorkflow"):
            return self._map(node, output)
        if _kind(node) == "UsdPrimvarReader" and name in _FROM_PRIMVARS:
            return str(self._value(node, "varname") or "") or self._numbers(node, "fallback")
        self._report.note(shader.GetPath(), f"takes its {name} from {_kind(node) or 'a node'}", "that is left out")
        return self._numbers(node, "fallback")

    def _map(self, texture: Any, output: str) -> Map | Numbers | None:
        output = output if output in ("r", "g", "b", "a") else "rgb"
        fallback = self._numbers(texture, "fallback", size=4)
        if fallback:
            fallback = fallback[:3] if output == "rgb" else (fallback["rgba".index(output)],)
        if (asset := self._layers.asset(self._value(texture, "file"))) is None:
            return fallback
        matrix, node = np.eye(3), _upstream(texture, "st")[0]
        for _ in range(_MAX_TRANSFORMS):
            if node is None or _kind(node) != "UsdTransform2d":
                break
            sine, cosine = sin_cos((self._numbers(node, "rotation") or (0,))[0])
            (u, v), (x, y) = self._numbers(node, "scale", 2) or (1, 1), self._numbers(node, "translation", 2) or (0, 0)
            step = np.array([(cosine * u, -sine * v, x), (sine * u, cosine * v, y), (0, 0, 1)])
            matrix, node = (matrix[..., None] * step).sum(axis=1), _upstream(node, "in")[0]
        return Map(
            asset,
            output,
            self._numbers(texture, "scale", 4) or (1, 1, 1, 1),
            self._numbers(texture, "bias", 4) or (0, 0, 0, 0),
            fallback,
            str(self._value(texture, "sourceColorSpace")),
            (str(self._value(texture, "wrapS")), str(self._value(texture, "wrapT"))),
            str((node and self._value(node, "varname")) or "st"),
            tuple(matrix.ravel().tolist()),
        )

    def _value(self, shader: Any, name: str) -> Any:
        """Its own, or that of the material's input to which it is connected."""
        port = shader.GetInput(name)
        sources = port.GetValueProducingAttributes() if port else ()
        if sources and sources[0].ValueMightBeTimeVarying():
            self._report.note(sources[0].GetPath(), "is animated", "it keeps its first value")
        return sources[0].Get(self._time) if sources else None

    def _numbers(self, shader: Any, name: str, size: int | None = None) -> Numbers | None:
        if (value := self._value(shader, name)) is None:
            return None
        numbers = np.asarray_chkfinite(value, np.float64).ravel()
        return tuple((np.resize(numbers, size) if size else numbers).tolist()) or None


def _kind(shader: Any) -> str:
    """MaterialX has the same nodes, with a prefix. A suffix gives only a type."""
    return str(shader.GetIdAttr().Get() or "").removeprefix("ND_").partition("_")[0]


def _upstream(shader: Any, name: str) -> tuple[Any, str]:
    """The shader, and its output, that feed an input through any node graphs."""
    port = shader.GetInput(name)
    for source in port.GetValueProducingAttributes(True) if port else ():
        return UsdShade.Shader(source.GetPrim()), source.GetBaseName()
    return None, ""
