"""Image-based lighting (IBL) by the split sum (Karis, 2013).

The environment is prefiltered once for each roughness. A lobe then reflects one lookup in that, times one in the
DFG table.
"""

from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.arguments import derived
from softcg.geometry.portable import compose
from softcg.kernel.arithmetic import (
    all_alike,
    clamp,
    fma,
    maximum,
    minimum,
    mix,
    sqrt,
    to_floats,
    to_ints,
    total,
    where,
)
from softcg.kernel.cache import kept_tables
from softcg.kernel.compiler import formula, inline, kernel
from softcg.kernel.lanes import LANES, Floats, Ints, Vec3
from softcg.kernel.memory import fetch_rows, load
from softcg.kernel.spans import SPAN, Record, floats_in, ints_in, span_of
from softcg.kernel.vectors import dot, transform_direction, vec3
from softcg.scene.camera import Camera
from softcg.scene.environment import Environment
from softcg.scene.lights import Triple
from softcg.shading.microfacet import DFG_SIDE, dfg_table
from softcg.shading.panoramas import (
    Directions,
    Spot,
    halved,
    look_up_equirectangular,
    octahedral_directions,
    ordered_sum,
    split_off_spots,
    studio_radiance,
    with_octahedral_border,
)

# Levels lie at roughness 0, 1/8 ... 1. The first is the image itself. The second is blurred enough by its small
# size. The rest are sums over every texel of a small copy, which leaves no noise. The last is also what a
# matte surface gathers: at roughness 1, the lobe is Lambert's cosine.
GLOSSY_SIDE = 128
SUMMED_SIDES = ((128, 64), (64, 64), (32, 64), (32, 32), (32, 32), (32, 32), (32, 32))  # (the level, its source)
LAST_LEVEL = 1 + len(SUMMED_SIDES)

ENVIRONMENT = np.dtype(
    [
        ("texels", SPAN),  # see PrefilteredEnvironment; empty where there is no environment
        ("levels", SPAN),
        ("dfg_table", SPAN),
        ("environment_from_camera", np.float32, (3, 3)),
        ("intensity", np.float32),
    ]
)

STUDIO_SIDE, PANORAMA_SIDE = 256, 512


class PrefilteredEnvironment(NamedTuple):
    texels: NDArray[np.float32]  # rows of four; octahedral levels, one after another, each with a border
    levels: NDArray[np.int32]  # a row for each: its first texel and its side


class PackedEnvironment(NamedTuple):
    prefiltered: PrefilteredEnvironment
    spots: list[Spot]
    # The one lamp that best stands for the bright side of the rest: the vector towards it, as long as it is strong.
    mean_light: Triple


def prefilter(image: NDArray[np.float32], without_spots: NDArray[np.float32]) -> PrefilteredEnvironment:
    """Both are octahedral, and their side is a power of two above GLOSSY_SIDE. The summed levels lack the spots."""
    levels = [image, _smaller_copies(image, GLOSSY_SIDE)[GLOSSY_SIDE]]
    copies = _smaller_copies(without_spots, min(source for _, source in SUMMED_SIDES))
    for side, source in SUMMED_SIDES:
        levels.append(_blurred(copies[source], side, roughness=len(levels) / LAST_LEVEL))

    rows = [with_octahedral_border(level).reshape(-1, 3) for level in levels]
    starts = np.cumsum([0, *map(len, rows[:-1])])
    table = np.column_stack([starts, [len(level) for level in levels]]).astype(np.int32)
    return PrefilteredEnvironment(np.pad(np.concatenate(rows), ((0, 0), (0, 1))), table)


def _smaller_copies(image: NDArray[np.float32], least_side: int) -> dict[int, NDArray[np.float32]]:
    copies = {len(image): image}
    while min(copies) > least_side:
        copies[min(copies) // 2] = _halved_by_solid_angle(copies[min(copies)])
    return copies


def _halved_by_solid_angle(image: NDArray[np.float32]) -> NDArray[np.float32]:
    shares = octahedral_directions(len(image))[1][..., None]
    return np.asarray(halved(image * shares) / halved(shares), np.float32)


def _blurred(source: NDArray[np.float32], side: int, roughness: float) -> NDArray[np.float32]:
    directions, shares = octahedral_directions(len(source))
    columns = np.stack([*directions, shares, *np.moveaxis(source, 2, 0)], dtype=np.float32).reshape(7, -1)
    axes = np.stack(octahedral_directions(side)[0], axis=-1).reshape(-1, 3)
    out = np.empty_like(axes)
    _convolve(columns, axes, roughness * roughness * roughness * roughness, out)
    return out.reshape(side, side, 3)


@kernel
def _convolve(source: NDArray[Any], axes: NDArray[Any], alpha_squared: float, out: NDArray[np.float32]) -> None:
    """Weigh each direction by the GGX lobe of a surface that is seen straight on."""
    for texel in range(len(axes)):
        axis = vec3(axes[texel, 0], axes[texel, 1], axes[texel, 2])
        light, weights = vec3(0.0, 0.0, 0.0), to_floats(0.0)
        for at in range(0, source.shape[1], LANES):
            cosine = dot(axis, Vec3(load(source[0], at), load(source[1], at), load(source[2], at)))
            # The half vector's squared cosine is (1 + cosine) / 2.
            spread = (cosine + 1.0) * ((alpha_squared - 1) / 2) + 1.0
            weight = maximum(cosine, 0.0) * load(source[3], at) / (spread * spread)
            light += Vec3(load(source[4], at), load(source[5], at), load(source[6], at)) * weight
            weights += weight
        out[texel, 0] = total(light.x) / total(weights)
        out[texel, 1] = total(light.y) / total(weights)
        out[texel, 2] = total(light.z) / total(weights)


@inline
def prefiltered_radiance(environment: Record, direction: Vec3, roughness: Floats) -> Vec3:
    """The mean light in a GGX lobe around a direction."""
    s, t = octahedral(environment, direction)
    place = clamp(roughness, 0.0, 1.0) * LAST_LEVEL
    sharper = minimum(to_ints(place), LAST_LEVEL - 1)
    between = place - to_floats(sharper)
    light = mix(_at_level(environment, sharper, s, t), _at_level(environment, sharper + 1, s, t), between)
    return light * to_floats(environment.intensity)


@inline
def irradiance(environment: Record, normal: Vec3) -> Vec3:
    """Over pi: what a white Lambertian surface shows."""
    s, t = octahedral(environment, normal)
    return _at_level(environment, to_ints(LAST_LEVEL), s, t) * to_floats(environment.intensity)


@inline
def dfg_lookup(environment: Record, cos_eye: Floats, roughness: Floats) -> Vec3:
    """See `dfg_table`."""
    x, y = clamp(sqrt(cos_eye), 0.0, 1.0) * (DFG_SIDE - 1), clamp(roughness, 0.0, 1.0) * (DFG_SIDE - 1)
    return _bilinear(environment.dfg_table, to_ints(0), to_ints(DFG_SIDE + 1), x, y)


@formula
def octahedral(environment: Record, direction: Vec3) -> tuple[Floats, Floats]:
    """Both from 0 to 1."""
    x, y, z = transform_direction(environment.environment_from_camera, direction)
    scale = 0.5 / maximum(abs(x) + abs(y) + abs(z), 1e-30)

    def coordinate(own: Floats, other: Floats) -> Floats:
        size = where(y < 0.0, 0.5 - abs(other) * scale, abs(own) * scale)
        return clamp(where(own < 0.0, -size, size) + 0.5, 0.0, 1.0)

    return coordinate(x, z), coordinate(z, x)


@inline
def _at_level(environment: Record, level: Ints, s: Floats, t: Floats) -> Vec3:
    start, side = _start_and_side(environment, level)
    # Centres lie half a texel in, and the border adds one.
    return _bilinear(environment.texels, start, side + 2, fma(s, to_floats(side), 0.5), fma(t, to_floats(side), 0.5))


@formula
def _start_and_side(environment: Record, level: Ints) -> Any:
    return fetch_rows(ints_in(environment.levels), level, 2, all_alike(level))


@inline
def _bilinear(span: Record, start: Ints, pitch: Ints, x: Floats, y: Floats) -> Vec3:
    """These tables are small, so on a smooth surface all lanes often lie between the same four texels."""
    column, row = to_ints(x), to_ints(y)
    upper_left, across, down = start + row * pitch + column, x - to_floats(column), y - to_floats(row)
    if all_alike(upper_left):
        return _mix_four(span, upper_left, pitch, across, down, True)
    return _mix_four(span, upper_left, pitch, across, down, False)


@formula
def _mix_four(span: Record, upper_left: Ints, pitch: Ints, across: Floats, down: Floats, alike: bool) -> Vec3:
    def mix_row(first: Ints) -> Vec3:
        left, right = (Vec3(*fetch_rows(floats_in(span), first + step, 4, alike)[:3]) for step in (0, 1))
        return mix(left, right, across)

    return mix(mix_row(upper_left), mix_row(upper_left + pitch), down)


def packed_environment(environment: Environment) -> PackedEnvironment:
    panorama = environment.panorama
    if panorama is None:
        return _packed_studio()

    def pack() -> PackedEnvironment:
        image = _octahedral(panorama.radiance)
        return _pack(image, *split_off_spots(image))

    return derived(panorama, PackedEnvironment, pack)


@lru_cache(maxsize=16)
def environment_from_world(up: str, rotation: float) -> NDArray[np.float64]:
    """An environment's +Y is the scene's up, and its +Z is the scene's front."""
    turned = Camera.orbit((0, 0, 0), 1, rotation, 0, up).camera_from_world.copy()
    turned[:3, 3] = 0
    return turned


def environment_table(environment: Environment | None, up: str, camera: Camera) -> NDArray[Any]:
    """One ENVIRONMENT. It points to arrays that live as long as `environment` does."""
    if environment is None:
        return _unturned_table(None)
    unturned = derived(environment, ENVIRONMENT, lambda: _unturned_table(environment).tobytes())
    table = np.frombuffer(bytearray(unturned), ENVIRONMENT)
    turn = compose(environment_from_world(up, environment.rotation), camera.world_from_camera)
    table["environment_from_camera"] = turn[:3, :3]
    return table


def _unturned_table(environment: Environment | None) -> NDArray[Any]:
    table = np.zeros(1, ENVIRONMENT)
    table["dfg_table"] = span_of(dfg_table())
    if environment is not None:
        table["texels"], table["levels"] = map(span_of, packed_environment(environment).prefiltered)
        table["intensity"] = environment.intensity
    return table


def radiance_along(environment: Environment, directions: Directions) -> NDArray[np.float32]:
    """For unit directions in the environment's own frame."""
    if environment.panorama is None:
        return studio_radiance(directions) * np.float32(environment.intensity)
    return look_up_equirectangular(environment.panorama.radiance, directions) * np.float32(environment.intensity)


@cache
def _packed_studio() -> PackedEnvironment:
    texels, levels, mean_light = kept_tables(_studio_tables)
    return PackedEnvironment(PrefilteredEnvironment(texels, levels), [], tuple(mean_light.tolist()))


def _studio_tables() -> tuple[NDArray[Any], ...]:
    image = studio_radiance(octahedral_directions(STUDIO_SIDE)[0])
    packed = _pack(image, [], image)
    return *packed.prefiltered, np.array(packed.mean_light)


def _octahedral(panorama: NDArray[np.float32]) -> NDArray[np.float32]:
    """Four lookups for each texel, in a copy so small that a sun cannot fall between them."""
    while panorama.shape[1] > 3 * PANORAMA_SIDE:
        panorama = np.ascontiguousarray(halved(panorama))
    return halved(look_up_equirectangular(panorama, octahedral_directions(2 * PANORAMA_SIDE)[0]))


def _pack(image: NDArray[np.float32], spots: list[Spot], rest: NDArray[np.float32]) -> PackedEnvironment:
    directions, shares = octahedral_directions(len(image))
    from_above = 4 * rest[..., 1] * shares * (directions[1] > 0)
    x, y, z = (ordered_sum(from_above * each) for each in directions)
    return PackedEnvironment(prefilter(image, rest), spots, (x, y, z))
