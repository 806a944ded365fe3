"""What a material holds at a point: each of its factors, times the map that goes with it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.kernel.arithmetic import any_lane, minimum, to_floats, where
from softcg.kernel.compiler import formula, inline
from softcg.kernel.lanes import LANES, Floats, Vec3
from softcg.kernel.memory import load, store
from softcg.kernel.spans import Record, aligned
from softcg.kernel.vectors import cross, dot, normalize, spread, transform_direction, vec3
from softcg.renderscene.tables import (
    ANISOTROPY,
    COLOR,
    COLOR_MAP,
    COMMON_MAPS,
    EMISSIVE,
    EVERYTHING,
    MAPS,
    NORMAL,
    OCCLUSION,
    DrawList,
)
from softcg.shading.surface import Hit, corner_uvs, exact_footprint_between, footprint_between, interpolated
from softcg.shading.texture_filtering import Footprint, long_axis, narrowed, sample, transformed

# What is kept of each map's sample: its channels, and how its coordinates change across the screen.
RED, GREEN, BLUE, ALPHA, DU_DX, DV_DX, DU_DY, DV_DY = range(8)


class Appearance(NamedTuple):
    """Everything about one draw that shading needs."""

    surface: Record
    bounds: Record  # of the mesh
    material: Record
    placement: Record
    textures: NDArray[Any]
    anisotropy: int
    draw: Record
    samples: NDArray[np.float32]  # one thread's own; see `map_samples`
    features: int  # those that the shader has; see NO_MAPS. In a variant this is a constant.


@formula
def appearance(
    scene: DrawList,
    placements: NDArray[Any],
    index: int,
    anisotropy: int,
    samples: NDArray[np.float32],
    features: int = EVERYTHING,
) -> Appearance:
    draw = scene.draws[index]
    part, material = scene.parts[draw.part], scene.materials[draw.material]
    return Appearance(
        part.surface, part.bounds, material, placements[index], scene.textures, anisotropy, draw, samples, features
    )


def map_samples() -> NDArray[np.float32]:
    samples = aligned((MAPS + 1, DV_DY + 1, LANES), np.float32)
    samples.fill(1)
    return samples


@inline
def sample_maps(hit: Hit, look: Appearance, last_map: int) -> None:
    """Look up the material's textures, as far as one of its maps. The functions below then read the results."""
    rows = look.material.rows_up_to[last_map]
    done, wanted = 0, rows if look.features > COLOR_MAP else min(rows, look.features)
    while done < wanted:
        first = np.uint32(look.material.first_texture + done)
        texture = look.textures[first]
        count = min(texture.sharing, wanted - done) if look.features > COLOR_MAP else 1
        corners = corner_uvs(hit, look.surface.uvs2 if texture.uv_set else look.surface.uvs)
        at = footprint_between(hit, corners)
        if look.features == EVERYTHING and (hit.is_exact or texture.is_transformed or look.surface.has_far_uvs):
            at = narrowed(texture, transformed(texture.transform, exact_footprint_between(hit, corners)))
        for row in range(done + 1, done + 1 + count):
            _keep_steps(look.samples[row], at)
        sample(look.textures[first:], count, at, look.anisotropy, look.samples[done + 1 :])
        done += count


@formula
def _keep_steps(row: NDArray[np.float32], at: Footprint) -> None:
    for channel, values in enumerate(at[2:], DU_DX):
        store(row, channel * LANES, values)


@inline
def has_map(look: Appearance, which: int) -> bool:
    return bool(look.features >= _feature_of(which) and look.material.rows[which] > 0)


@inline
def _feature_of(which: int) -> int:
    return COLOR_MAP if which == COLOR else COMMON_MAPS if which <= OCCLUSION else EVERYTHING


@inline
def mapped(look: Appearance, which: int, channel: int) -> Floats:
    """One channel of a map; 1 where the material has no such map."""
    if look.features < _feature_of(which):
        return to_floats(1.0)
    return load(look.samples[look.material.rows[which]], channel * LANES)  # type: ignore[no-any-return]


@inline
def mapped_color(look: Appearance, which: int) -> Vec3:
    return Vec3(mapped(look, which, RED), mapped(look, which, GREEN), mapped(look, which, BLUE))


@inline
def base_color(hit: Hit, look: Appearance) -> tuple[Vec3, Floats]:
    """The colour, and how much of the surface is there."""
    color = spread(look.material.color) * spread(look.draw.tint) * mapped_color(look, COLOR)
    alpha = mapped(look, COLOR, ALPHA) * look.material.alpha * look.draw.tint[3]
    if look.surface.colors.rows.length:
        own_color, own_alpha = interpolated(look.surface.colors, hit)
        color, alpha = color * own_color, alpha * own_alpha
    if look.material.alpha_test >= 0:
        alpha = where(alpha < look.material.alpha_test, to_floats(0.0), 1.0)
    return color, alpha


@inline
def emission(look: Appearance) -> Vec3:
    return spread(look.material.emissive) * mapped_color(look, EMISSIVE)


@inline
def apply_normal_map(hit: Hit, look: Appearance, which: int, scale: float, normal: Vec3, side: Floats) -> Vec3:
    """The normal after a normal map. From behind, a bump is a dent."""
    if not has_map(look, which):
        return normal
    rightward, upward = _tangent_frame(hit, look, look.surface.tangents, look.material.rows[which], normal, side)
    return _perturb(mapped_color(look, which), side * scale, normal, rightward, upward)


@inline
def anisotropy_tangent(hit: Hit, look: Appearance, smooth: Vec3, side: Floats, normal: Vec3) -> Vec3:
    """The unit direction in which the surface is roughest. `normal` is `smooth` after any normal map."""
    material = look.material
    row = material.rows[NORMAL] or material.rows[ANISOTROPY]
    if not row and look.surface.uvs.length:
        _keep_steps(look.samples[0], footprint_between(hit, corner_uvs(hit, look.surface.uvs)))
    tangents = look.surface.tangents
    if look.surface.smooth_tangents.rows.length and _follows_uvs(look, row):
        tangents = look.surface.smooth_tangents
    rightward, upward = _tangent_frame(hit, look, tangents, row, smooth, side)
    if not (row or look.surface.uvs.length or look.surface.tangents.rows.length):
        rightward, upward = _around_y(look.placement, smooth)
    x, y = to_floats(1.0), to_floats(0.0)
    if material.rows[ANISOTROPY]:
        x, y = mapped(look, ANISOTROPY, RED) * 2.0 - 1.0, mapped(look, ANISOTROPY, GREEN) * 2.0 - 1.0
    sine, cosine = material.anisotropy_turn[0], material.anisotropy_turn[1]
    tangent = _flattened(rightward, smooth) * (x * cosine - y * sine) + _flattened(upward, smooth) * (
        x * sine + y * cosine
    )
    tangent = _flattened(tangent, normal)
    return where(dot(tangent, tangent) > 0.5, tangent, _around_y(look.placement, normal)[0])


@inline
def _follows_uvs(look: Appearance, row: int) -> bool:
    """Whether the map in a row of the samples, if there is one, lies along the mesh's `uvs` as they are."""
    if row == 0:
        return True
    texture = look.textures[look.material.first_texture + row - 1]
    return not (texture.uv_set or texture.is_transformed)


@formula
def _around_y(placement: Record, normal: Vec3) -> tuple[Vec3, Vec3]:
    """A tangent frame for a mesh that has none: along circles around its Y axis, or along X where it faces that way."""
    x, y = (
        normalize(transform_direction(placement.camera_from_normal, each))
        for each in (vec3(1.0, 0.0, 0.0), vec3(0.0, 1.0, 0.0))
    )
    circling = cross(y, normal)
    rightward = _flattened(where(dot(circling, circling) > 1e-6, circling, x), normal)
    return rightward, cross(normal, rightward)


@inline
def _tangent_frame(
    hit: Hit, look: Appearance, tangents: Record, row: int, normal: Vec3, side: Floats
) -> tuple[Vec3, Vec3]:
    """The image's right and up: by an attribute of tangents, or else from the steps in a row of the samples."""
    rightward = upward = normal * 0.0
    if tangents.rows.length:
        tangent, handedness = interpolated(tangents, hit)
        rightward = normalize(
            transform_direction(look.placement.camera_from_offsets, tangent) * (1 / look.placement.extent)
        )
        upward = cross(normal, rightward) * (handedness * side * (-1.0 if look.placement.mirrored else 1.0))
    lacking = ~(dot(upward, upward) > 1e-6)
    if any_lane(lacking):
        rightward, upward = where(lacking, _derived_tangents(hit, look.samples[row]), (rightward, upward))
    return rightward, upward


@inline
def slope_variance(look: Appearance, which: int, scale: float) -> Floats:
    """Of the bumps that a pixel averages, along each axis, as in Toksvig (2005). Their mipmaps hold its root."""
    row = look.material.rows[which]
    if row == 0:
        return to_floats(0.0)
    return _within_pixel(look.samples[row], look.textures[look.material.first_texture + row - 1]) * (scale * scale)


@formula
def _within_pixel(row: NDArray[np.float32], texture: Record) -> Floats:
    deviation, *steps = (load(row, channel * LANES) for channel in range(ALPHA, DV_DY + 1))
    # A magnified pixel spans only a part of the texels that the deviation is of.
    share = minimum(long_axis(texture, Footprint(deviation, deviation, *steps))[2] * 2.0, 1.0)
    return deviation * deviation * share  # type: ignore[no-any-return]


@formula
def _derived_tangents(hit: Hit, row: NDArray[np.float32]) -> tuple[Vec3, Vec3]:
    """The tangent frame: the image's right and up, from how both change across the screen (Schueler, 2006)."""
    du_dx, dv_dx, du_dy, dv_dy = (load(row, channel * LANES) for channel in (DU_DX, DV_DX, DU_DY, DV_DY))
    to_b, to_c = (corner - hit.corners[0] for corner in hit.corners[1:])
    across, down = (to_b * step.y + to_c * step.z for step in (hit.barycentrics_dx, hit.barycentrics_dy))
    sign = where(du_dx * dv_dy - du_dy * dv_dx < 0.0, to_floats(-1.0), 1.0)

    def along(first: Floats, second: Floats) -> Vec3:
        scale = sign / (abs(first) + abs(second))
        return normalize(across * (first * scale) + down * (second * scale))

    return along(dv_dy, -dv_dx), along(du_dy, -du_dx)  # v runs down the image


@formula
def _perturb(texel: Vec3, scale: Floats, normal: Vec3, rightward: Vec3, upward: Vec3) -> Vec3:
    x, y, z = (channel * 2.0 - 1.0 for channel in texel)
    mapped = normalize((_flattened(rightward, normal) * x + _flattened(upward, normal) * y) * scale + normal * z)
    return where(dot(mapped, mapped) > 0.5, mapped, normal)


@formula
def _flattened(tangent: Vec3, normal: Vec3) -> Vec3:
    return normalize(tangent - normal * dot(normal, tangent))
