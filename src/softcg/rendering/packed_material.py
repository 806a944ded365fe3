"""Materials and textures as the shading kernels read them."""

from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from softcg.images.colors import linear_color, parse_color
from softcg.kernel.spans import span_of
from softcg.scene.material import Material
from softcg.scene.texture import Texture
from softcg.shading.mipmaps import Mipmaps, build_mipmaps
from softcg.shading.sampling import CLAMP, MIRROR, REPEAT, TEXTURE

# Neither so light that it fades into a white page, nor so dark that it sinks into a black one.
PLAIN_SURFACE = parse_color("color", "#b4bfcf")
PLAIN_UNLIT_STROKE = parse_color("color", "#5f84b8")

_WRAP_MODES = {"repeat": REPEAT, "clamp": CLAMP, "mirror": MIRROR}
_NO_TEXTURE = np.zeros((), TEXTURE)[()]


class Usage(NamedTuple):
    """A material, and what it has to work with on one part of a mesh."""

    material: Material
    has_uvs: bool
    has_colors: bool
    can_be_lit: bool  # lines and points cannot, unless they have normals


def material_record(usage: Usage, owned: list[object]) -> tuple[Any, ...]:
    """A row for a table of MATERIAL. The arrays that it points to are added to `owned`."""
    material = usage.material
    texture = material.texture if usage.has_uvs else None
    color = material.color
    if color is None:
        plain = PLAIN_SURFACE if usage.can_be_lit else PLAIN_UNLIT_STROKE
        color = (1.0, 1.0, 1.0, 1.0) if texture or usage.has_colors else plain
    return (
        _NO_TEXTURE if texture is None else _texture_record(texture, owned),
        linear_color(color)[:3],
        linear_color(material.specular or (0.3, 0.3, 0.3, 1.0))[:3],
        linear_color(material.emissive or (0.0, 0.0, 0.0, 1.0))[:3],
        material.shininess or 24.0,
        material.unlit or not usage.can_be_lit,
    )


_mipmaps: WeakKeyDictionary[Texture, Mipmaps] = WeakKeyDictionary()


def _texture_record(texture: Texture, owned: list[object]) -> tuple[Any, ...]:
    if texture not in _mipmaps:
        repeats = (texture.wrap[0] == "repeat", texture.wrap[1] == "repeat")
        _mipmaps[texture] = build_mipmaps(texture.image, repeats, all_levels=texture.filter == "trilinear")
    mipmaps = _mipmaps[texture]
    owned.append(mipmaps)
    height, width = texture.image.shape[:2]
    return (
        *map(span_of, mipmaps),
        texture.transform,
        len(mipmaps.levels) - 1,
        width,
        height,
        *(_WRAP_MODES[mode] for mode in texture.wrap),
        texture.filter == "nearest",
        texture.magnify == "nearest",
    )
