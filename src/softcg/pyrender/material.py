"""Materials, textures and samplers, after glTF's. Factors are linear."""

import copy
from typing import Any

import numpy as np

from softcg import arguments
from softcg.pyrender.constants import GLTF
from softcg.pyrender.utils import Check, Checked, color, default, format_texture_source, instance_of, number


def _code(*codes: int) -> Check:
    return lambda name, value: arguments.choice(name, value, (*codes, None))


_FILTER = _code(GLTF.NEAREST, GLTF.LINEAR, *range(GLTF.NEAREST_MIPMAP_NEAREST, GLTF.LINEAR_MIPMAP_LINEAR + 1))
_WRAP = _code(GLTF.REPEAT, GLTF.CLAMP_TO_EDGE, GLTF.MIRRORED_REPEAT)


class Sampler(Checked, magFilter=_FILTER, minFilter=_FILTER, wrapS=_WRAP, wrapT=_WRAP):
    """Its fields are codes of `GLTF`. Without filters, it is trilinear."""

    def __init__(
        self,
        name: str | None = None,
        magFilter: int | None = None,
        minFilter: int | None = None,
        wrapS: int = GLTF.REPEAT,
        wrapT: int = GLTF.REPEAT,
    ) -> None:
        self.name, self.magFilter, self.minFilter, self.wrapS, self.wrapT = name, magFilter, minFilter, wrapS, wrapT


class Texture(Checked, sampler=lambda name, value: instance_of(Sampler)(name, Sampler() if value is None else value)):
    """An image whose row 0 is the top. Once it is drawn `source` is read-only: assign another to change it.

    source_channels: "R", "RG", "GB", "RGB" or "RGBA"; those of the image that are kept.
    """

    sampler: Any

    def __init__(
        self,
        name: str | None = None,
        sampler: Sampler | None = None,
        source: Any = None,
        source_channels: str | None = None,
        width: int | None = None,
        height: int | None = None,
        tex_type: int | None = None,
        data_format: int | None = None,
    ) -> None:
        self.name, self.sampler, self.source_channels, self.source = name, sampler, source_channels, source
        self.width, self.height, self.tex_type, self.data_format = width, height, tex_type, data_format

    @property
    def source(self) -> Any:
        return self._source

    @source.setter
    def source(self, image: Any) -> None:
        self._source = format_texture_source(image, "RGBA" if self.source_channels is None else self.source_channels)
        self.derived: dict[object, Any] = {}  # its mipmaps

    def is_transparent(self, cutoff: float = 1.0) -> bool:
        if cutoff not in self.derived:
            has_alpha = self._source is not None and self._source.shape[2:] == (4,)
            self.derived[cutoff] = has_alpha and bool(self.source[..., 3].min() < cutoff * 255)
        return bool(self.derived[cutoff])

    def delete(self) -> None:
        self.derived = {}

    def __deepcopy__(self, memo: dict[int, object]) -> "Texture":
        """The copy shares the pixels and their mipmaps, until either is given another source."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), sampler=copy.copy(self.sampler))
        return twin

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"derived": {}}  # they hold addresses


def _texture(channels: str) -> Check:
    return lambda _, value: (
        value if isinstance(value, Texture | None) else Texture(source=value, source_channels=channels)
    )


class Material(
    Checked,
    normalTexture=_texture("RGB"),
    occlusionTexture=_texture("R"),
    emissiveTexture=_texture("RGB"),
    emissiveFactor=default(0.0, color(3)),
    alphaMode=default("OPAQUE", lambda name, value: arguments.choice(name, value, ("OPAQUE", "MASK", "BLEND"))),
    alphaCutoff=default(0.5, number(0, 1)),
    doubleSided=arguments.flag,
    smooth=arguments.flag,
    wireframe=arguments.flag,
):
    """As in pyrender, "MASK" is drawn opaque, and `emissiveFactor` counts squared."""

    # Those of the subclass, which a plain material has too.
    baseColorFactor: Any = np.ones(4, np.float32)
    baseColorTexture: Any = None
    metallicRoughnessTexture: Any = None
    metallicFactor = roughnessFactor = 1.0

    def __init__(
        self,
        name: str | None = None,
        normalTexture: Any = None,
        occlusionTexture: Any = None,
        emissiveTexture: Any = None,
        emissiveFactor: Any = None,
        alphaMode: str | None = None,
        alphaCutoff: Any = None,
        doubleSided: bool = False,
        smooth: bool = True,
        wireframe: bool = False,
    ) -> None:
        self.name, self.alphaMode, self.alphaCutoff = name, alphaMode, alphaCutoff
        self.normalTexture, self.occlusionTexture = normalTexture, occlusionTexture
        self.emissiveTexture, self.emissiveFactor = emissiveTexture, emissiveFactor
        self.doubleSided, self.smooth, self.wireframe = doubleSided, smooth, wireframe

    @property
    def maps(self) -> tuple[Any, ...]:
        """In the engine's order; None for each that it lacks."""
        return (
            self.baseColorTexture,
            self.normalTexture,
            self.emissiveTexture,
            self.metallicRoughnessTexture,
            self.occlusionTexture,
        )

    @property
    def textures(self) -> set[Texture]:
        return set(filter(None, self.maps))

    @property
    def is_transparent(self) -> bool:
        cutoff = {"OPAQUE": 0.0, "BLEND": 1.0}.get(self.alphaMode or "", self.alphaCutoff)
        return bool(
            self.baseColorFactor[3] < cutoff or (self.baseColorTexture and self.baseColorTexture.is_transparent(cutoff))
        )


class MetallicRoughnessMaterial(
    Material,
    baseColorFactor=default(1.0, color(4)),
    baseColorTexture=_texture("RGBA"),
    metallicFactor=default(1.0, number(0, 1)),
    roughnessFactor=default(1.0, number(0, 1)),
    metallicRoughnessTexture=_texture("GB"),
):
    def __init__(
        self,
        name: str | None = None,
        normalTexture: Any = None,
        occlusionTexture: Any = None,
        emissiveTexture: Any = None,
        emissiveFactor: Any = None,
        alphaMode: str | None = None,
        alphaCutoff: Any = None,
        doubleSided: bool = False,
        smooth: bool = True,
        wireframe: bool = False,
        baseColorFactor: Any = None,
        baseColorTexture: Any = None,
        metallicFactor: float = 1.0,
        roughnessFactor: float = 1.0,
        metallicRoughnessTexture: Any = None,
    ) -> None:
        maps = normalTexture, occlusionTexture, emissiveTexture
        super().__init__(name, *maps, emissiveFactor, alphaMode, alphaCutoff, doubleSided, smooth, wireframe)
        self.baseColorFactor, self.baseColorTexture = baseColorFactor, baseColorTexture
        self.metallicFactor, self.roughnessFactor = metallicFactor, roughnessFactor
        self.metallicRoughnessTexture = metallicRoughnessTexture
