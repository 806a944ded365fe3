"""Phong settings that resemble a physically based material."""

from collections.abc import Sequence

import numpy as np

from softcg.images.colors import srgb_from_linear
from softcg.scene.material import Material
from softcg.scene.texture import Texture

DIELECTRIC_REFLECTANCE = 0.04
# Phong adds its highlight to an undimmed diffuse colour, so a metal's true peak would burn out.
BRIGHTEST_HIGHLIGHT = 0.5
# Below this the highlight of a lamp would fall between pixels.
LEAST_ROUGHNESS = 0.2


def phong_material(
    base_color: Sequence[float],
    texture: Texture | None,
    *,
    metallic: float,
    roughness: float,
    has_roughness_map: bool,
    emissive: Sequence[float],
    double_sided: bool,
    unlit: bool = False,
    name: str | None = None,
) -> Material:
    """The Material nearest to glTF's metallic-roughness factors. The colours given are linear."""
    if has_roughness_map:  # the factors only scale the map, and are mostly left at 1
        metallic, roughness = 0.0, roughness / 2
    roughness = max(roughness, LEAST_ROUGHNESS)
    alpha = roughness * roughness

    # The GGX lobe peaks at reflectance / (4 alpha^2), and is as wide as a Phong exponent of 1 / (2 alpha^2).
    reflectance = DIELECTRIC_REFLECTANCE + metallic * (1 - DIELECTRIC_REFLECTANCE)
    peak = min(reflectance / (4 * alpha * alpha), BRIGHTEST_HIGHLIGHT)
    tint = 1 + metallic * (np.array(base_color[:3]) - 1)
    return Material(
        color=(*srgb_from_linear(base_color[:3]), base_color[3]),
        texture=texture,
        double_sided=double_sided,
        specular=srgb_from_linear(tint * peak * (1 - alpha)),  # fully rough is matt
        shininess=max(1 / (2 * alpha * alpha), 1.0),
        emissive=srgb_from_linear(emissive),
        unlit=unlit,
        name=name,
    )


def without_alpha(texture: Texture) -> Texture:
    """The texture as an opaque material shows it: even its clear texels have their colour."""
    full = np.iinfo(texture.image.dtype).max
    if texture.image[..., 3].min() == full:
        return texture
    return Texture(
        texture.image[..., :3], texture.wrap, texture.filter, magnify=texture.magnify, transform=texture.transform
    )
