"""A UsdPreviewSurface as a Material. USD reads any channel of any image, scaled and biased, so some are made anew."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.formats.appearance import TextureFiles, top_left_transform
from softcg.formats.model_file import ModelFile
from softcg.formats.salvage import note_fault
from softcg.formats.usd.records import Asset, Gprim, Map, Numbers, Surface
from softcg.images import channels
from softcg.images.colors import linear_from_srgb, srgb_from_linear
from softcg.scene.material import Material
from softcg.scene.texture import Texture, Wrap

_PLAIN = "no primvar"  # as a colour, it leaves softcg's neutral one
_WRAPS: dict[str, Wrap] = {"clamp": "clamp", "black": "clamp", "mirror": "mirror"}


class _Channel(NamedTuple):
    """One channel of a texture, as it is to be made from one of an image."""

    source: Map
    place: int
    scale: float = 1
    bias: float = 0
    decodes: bool = False  # from sRGB, before the scale
    encodes: bool = False  # after the bias


class _Input(NamedTuple):
    """Factors, and the channels that they multiply."""

    factors: Numbers
    channels: Sequence[_Channel | None]


class UsdMaterials:
    def __init__(self, file: ModelFile) -> None:
        self._file, self._files = file, TextureFiles(file)
        self._images: dict[Asset, Texture | None] = {}
        self._made: dict[object, Texture] = {}
        self._materials: dict[object, Material] = {}

    def of(self, surface: Surface, gprim: Gprim) -> Material:
        key = surface, gprim.uv_names[1:], gprim.is_double_sided, gprim.point_extent
        if key not in self._materials:
            self._materials[key] = self._material(*key[:3])
            self._materials[key].point_extent = gprim.point_extent
        return self._materials[key]

    def _material(self, surface: Surface, second_uvs: tuple[str, ...], is_double_sided: bool) -> Material:
        given: dict[str, Any] = dict(surface.inputs)
        for name, each in surface.inputs:
            if isinstance(each, Map) and not self._image(each.asset):
                given[name] = each.fallback or (_PLAIN if name == "diffuseColor" else None)

        def read(name: str, default: float, width: int = 1) -> _Input:
            return _input(given.get(name) or (default,), width, name == "emissiveColor")

        def texture(*parts: _Channel | None, start: int = 0) -> Texture | None:
            return self._texture(surface, dict(enumerate(parts, start)), second_uvs)

        material = Material(name=surface.name, double_sided=is_double_sided)
        color, opacity = read("diffuseColor", 0.18, 3), read("opacity", 1)
        if not isinstance(given.get("diffuseColor"), str) or opacity.factors != (1,):
            material.color = (*_srgb(color.factors), *opacity.factors)
        material.texture = texture(*color.channels, *opacity.channels)
        if (threshold := read("opacityThreshold", 0).factors[0]) > 0:
            material.alpha_mode, material.alpha_cutoff = "mask", threshold
        if surface.name is None:  # only a displayColor
            return material

        roughness, metallic = read("roughness", 0.5), read("metallic", 0)
        if read("useSpecularWorkflow", 0).factors[0]:  # the colour is the reflectance itself
            metallic, specular = _Input((0,), [None]), read("specularColor", 0, 3)
            material.ior, material.specular_tint = 0, specular.factors
            material.specular_tint_texture = texture(*specular.channels)
        else:
            material.ior = max((given.get("ior") or (1.5,))[0], 1)
        material.roughness, material.metallic = roughness.factors[0], metallic.factors[0]
        material.metallic_roughness_texture = texture(*roughness.channels, *metallic.channels, start=1)
        coat, coat_roughness = read("clearcoat", 0), read("clearcoatRoughness", 0.01)
        material.clearcoat, material.clearcoat_texture = coat.factors[0], texture(*coat.channels)
        material.clearcoat_roughness = coat_roughness.factors[0]
        material.clearcoat_roughness_texture = texture(*coat_roughness.channels, start=1)
        emission = read("emissiveColor", 0, 3)
        material.emissive_strength = strength = max(*emission.factors, 1)
        material.emissive = _srgb(tuple(each / strength for each in emission.factors))
        material.emissive_texture = texture(*emission.channels)
        if isinstance(occlusion := given.get("occlusion"), Map):
            material.occlusion_texture = texture(*_channels(occlusion, 1))
        if isinstance(normal := given.get("normal"), Map):
            material.normal_scale, parts = _normals(normal)
            material.normal_texture = texture(*parts)
        if isinstance(given.get("displacement"), Map):
            note_fault(self._file.error(f"the material {surface.name} has a displacement map"), "that is left out")
        return material

    def _image(self, asset: Asset) -> Texture | None:
        if asset not in self._images:
            self._images[asset] = None
            if "<UDIM>" in asset.reference:
                self._file.warn(f"the texture '{asset.reference}' is left out: softcg does not read UDIM tiles")
            elif asset.data is None:
                self._images[asset] = self._files.get(asset.reference, asset.beside)
            else:
                self._images[asset] = self._files.embedded(asset.reference, asset.data)
        return self._images[asset]

    def _texture(
        self, surface: Surface, parts: dict[int, _Channel | None], second_uvs: tuple[str, ...]
    ) -> Texture | None:
        """parts: the channels that matter, with None for one that must be full. All lie as the first does."""
        used = {index: each for index, each in parts.items() if each}
        if not used:
            return None
        first = next(iter(used.values())).source
        if len({(each.source.primvar, each.source.st_from_primvar) for each in used.values()}) > 1:
            fault = self._file.error(f"the material {surface.name} places maps differently that share a texture")
            note_fault(fault, "opacity is placed as the colour is, and metallic as roughness")
        images = {index: image for index, each in used.items() if (image := self._image(each.source.asset))}
        image = next(iter(images.values()))
        # softcg has no border colour, so the image gets a black border, and is clamped.
        border = [int(mode == "black") for mode in first.wrap]
        is_as_stored = not any(border) and all(
            images[index] is image and each[1:] == (index, 1, 0, each.encodes, each.encodes)
            if each
            else image.image[..., index].min() == np.iinfo(image.image.dtype).max
            for index, each in parts.items()
        )
        if not is_as_stored:
            key = *border, *((index, images[index], each[1:]) for index, each in used.items())
            if key not in self._made:

                def make() -> object:
                    return channels.pack([_plane(images[i], used[i], border) if i in used else None for i in range(4)])

                self._made[key] = self._file.images.derive(list(images.values()), make)
            image = self._made[key]
        transform = top_left_transform(np.reshape(first.st_from_primvar, (3, 3))[:2])
        for row, margin, size in zip(transform, border, image.image.shape[1::-1], strict=True):
            if margin:
                row[:] = (row * (size - 2) + (0, 0, 1)) / size
        u, v = (_WRAPS.get(mode, "repeat") for mode in first.wrap)
        return Texture(image, (u, v), transform=transform, uv_set=int(first.primvar in second_uvs))


def _srgb(linear: Numbers) -> Numbers:
    return tuple(srgb_from_linear(linear).clip(0, 1).tolist())


def _channels(source: Map, width: int) -> list[_Channel]:
    """A colour is sRGB unless it says that it is raw, and any other input is raw unless it says that it is sRGB."""
    places = range(width) if source.output == "rgb" else ["rgba".index(source.output)] * width
    is_srgb = source.color_space != "raw" if width == 3 else source.color_space == "sRGB"
    return [_Channel(source, i, source.scale[i], source.bias[i], is_srgb and i < 3, width == 3) for i in places]


def _input(given: Numbers | Map | str, width: int, may_exceed_one: bool) -> _Input:
    """A plain scale is kept as a factor, so that materials can share an image."""
    most = np.inf if may_exceed_one else 1
    if not isinstance(given, Map):
        factors = np.resize(1.0 if isinstance(given, str) else given, width)
        return _Input(tuple(factors.clip(0, most).tolist()), [None] * width)
    parts = _channels(given, width)
    scales = [each.scale if each.bias == 0 and 0 <= each.scale <= most else None for each in parts]
    return _Input(
        tuple(1.0 if scale is None else scale for scale in scales),
        [each if scale is None else each._replace(scale=1) for each, scale in zip(parts, scales, strict=True)],
    )


def _normals(source: Map) -> tuple[float, list[_Channel]]:
    """The strength, and channels for levels that stand for -1 to 1. Many writers leave out that scale and bias."""
    if (source.scale[:3], source.bias[:3]) == ((1, 1, 1), (0, 0, 0)):
        source = source._replace(scale=(2, 2, 2, 1), bias=(-1, -1, -1, 0))
    strength = abs(source.scale[0]) / 2
    sizes = [2 * (strength or 1), 2 * (strength or 1), 2]
    decodes = source.color_space == "sRGB"
    return strength, [
        _Channel(source, i, source.scale[i] / n, source.bias[i] / n + 0.5, decodes) for i, n in enumerate(sizes)
    ]


def _plane(image: Texture, channel: _Channel, border: list[int]) -> NDArray[Any]:
    levels: NDArray[Any] = np.pad(image.image[..., channel.place], [(each, each) for each in border[::-1]])
    full = np.iinfo(levels.dtype).max
    values = np.arange(full + 1) / full
    values = ((linear_from_srgb(values) if channel.decodes else values) * channel.scale + channel.bias).clip(0, 1)
    table = np.rint(full * (srgb_from_linear(values) if channel.encodes else values)).astype(levels.dtype)
    return np.asarray(table[levels])
