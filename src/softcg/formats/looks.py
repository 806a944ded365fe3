"""What a material means on one part of a mesh, spelt out for files, whose defaults are not softcg's."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.formats.parts import Part
from softcg.images.channels import has_alpha
from softcg.images.colors import Rgba, linear_from_srgb, srgb_from_linear
from softcg.scene.material import PLAIN_SURFACE, PLAIN_UNLIT_STROKE, AlphaMode, Material
from softcg.scene.texture import Texture

BLACK, WHITE = (0.0, 0.0, 0.0, 1.0), (1.0, 1.0, 1.0, 1.0)

_DEFAULTS = vars(Material())


def usable(texture: Texture | None, part: Part) -> Texture | None:
    """A texture is not drawn on a mesh that lacks its coordinates."""
    return texture if texture and (part.mesh.uvs2 if texture.uv_set else part.mesh.uvs) is not None else None


def base_color(material: Material, part: Part) -> Rgba:
    if material.color is not None:
        return material.color
    if usable(material.texture, part) or _own_colors(part) is not None:
        return WHITE
    return PLAIN_SURFACE if part.can_be_lit else PLAIN_UNLIT_STROKE


def glow(material: Material, has_its_map: bool) -> Rgba:
    """Without the map that masks it, a glow meant for a few small lamps would cover the whole surface."""
    if material.emissive_texture is None:
        return material.emissive or BLACK
    return (material.emissive or WHITE) if has_its_map else BLACK


def alpha_mode(material: Material, part: Part) -> AlphaMode:
    if material.alpha_mode is not None:
        return material.alpha_mode
    texture, colors = usable(material.texture, part), _own_colors(part)
    is_clear = (
        base_color(material, part)[3] < 1
        or (colors is not None and colors[:, 3].min() < 1)
        or (texture is not None and has_alpha(texture.image))
    )
    return "blend" if is_clear else "opaque"


def has_color(material: Material, part: Part) -> bool:
    return material.color is not None or _own_colors(part) is not None


def tinted_colors(material: Material, part: Part) -> NDArray[Any]:
    """The material's colour times the part's own: a row for each face if it has face colours, else for each vertex."""
    tint, own = np.array(base_color(material, part)), _own_colors(part)
    if own is None:
        colors = np.tile(tint, (len(part.vertices), 1))
    else:
        colors = own * tint
        if tint[:3].min() < 1:
            colors[:, :3] = srgb_from_linear(linear_from_srgb(own[:, :3]) * linear_from_srgb(tint[:3]))
    if material.alpha_mode == "opaque":
        colors[:, 3] = 1
    return colors


def bottom_left_uvs(texture: Texture | None, part: Part) -> NDArray[np.float32] | None:
    """Coordinates for the formats that predate glTF, with the texture's transform applied."""
    uvs = part.uvs(texture.uv_set if texture else 0)
    if uvs is None:
        return None
    u, v = (uvs if texture is None else uvs @ texture.transform[:, :2].T + texture.transform[:, 2]).T
    return np.column_stack([u, 1 - v]).astype(np.float32)


def settings_beyond(material: Material, held: Collection[str]) -> list[str]:
    """The names of the fields that have been set, other than those `held` by a format."""
    changed = [name for name, value in vars(material).items() if value != _DEFAULTS[name]]
    idle = {"name", "alpha_cutoff"}
    if material.alpha_mode != "mask":
        idle.add("alpha_mode")
    if not material.emissive_texture and not any((material.emissive or WHITE)[:3]):
        idle.add("emissive")
    worded = {"double_sided": "single-sidedness", "alpha_mode": "alpha masks"}
    return [worded.get(name, name) for name in changed if name not in idle and name not in held]


def sampling_beyond(texture: Texture, wraps: Collection[str]) -> list[str]:
    """What is lost of a texture in a format that always filters, and has one of `wraps` for both directions."""
    is_held = {
        "texture wrap modes": texture.wrap[0] == texture.wrap[1] and texture.wrap[0] in wraps,
        "texture filters": (texture.filter, texture.magnify) == ("trilinear", "bilinear"),
    }
    return [name for name, held in is_held.items() if not held]


def _own_colors(part: Part) -> NDArray[Any] | None:
    return part.colors if part.face_colors is None else part.face_colors
