"""The way of light through glass in the z-buffer: Snell's law at both faces, total internal reflection, absorption.

It is the ray tracer's way, with the pictures of `screen_rays.py` for a scene, and a blur for a spread of rays.
"""

import math
from typing import NamedTuple

from softcg.kernel.arithmetic import any_lane, clamp, fma, minimum, mix, sqrt, to_floats, where
from softcg.kernel.compiler import formula, inline
from softcg.kernel.lanes import Floats, Mask, Vec3
from softcg.kernel.vectors import blend, dot, largest, normalize, spread, vec3
from softcg.raster.screen_rays import (
    ADDED,
    SCENE_PLANES,
    THROUGH,
    Behind,
    Cone,
    Exit,
    find_exit,
    look_up,
    march,
    pixel_size,
    place_along,
)
from softcg.raster.tiles import PHOTO, SKY, TileJob
from softcg.renderscene import tables
from softcg.shading.bsdf import deflection
from softcg.shading.film import TONE_MAPPED_GLASS, Shaded, ShadingSample, expose
from softcg.shading.ibl import prefiltered_radiance
from softcg.shading.lights import ambient_light
from softcg.shading.material import GREEN, RED, Appearance, apply_normal_map, mapped
from softcg.shading.microfacet import fresnel_schlick, reflect, refract
from softcg.shading.surface import Hit, Normals, normal_at
from softcg.shading.volume import attenuation, axis_scale, box_side, ior_of_channel, only_channel, stated_thickness

MOST_LEGS = 6  # of a ray within a solid
FAINT = 0.01  # what is left of a ray below this is not followed
# A stated thickness below this share of the mesh's is that of a wall, such as a bottle's, however it is modelled.
WALL = 0.05
# Between these roughnesses a solid's far faces fade into a parallel one, since one ray cannot blur their edges.
POLISHED, ROUGH = 0.15, 0.4
ROUND_ALLOWANCE = 0.25  # a lens has no such edges, and stays one for this much longer
GGX_DEVIATION = 0.8  # that of the Gaussian which is most like GGX's slopes, over alpha
# Inner reflections have edges that no triangle has. A fragment that shows one takes further rays, from these places.
SUBPIXELS = ((0.0, 0.0), (0.4, 0.11), (-0.3, 0.29), (-0.1, -0.4))
NOTICEABLE = 0.1  # the least share of the light whose edges are worth those
OPAQUE = 0.5  # a floor lets less than this through


class _Entry(NamedTuple):
    """Where rays come into glass."""

    position: Vec3
    normal: Vec3
    to_eye: Vec3
    exit_tint: Vec3
    thickness: Floats  # as stated
    spread: Floats  # of the blur, in radians
    size: float  # of a solid whose faces are to be found; or 0


class _Found(NamedTuple):
    """What rays bring back."""

    added: Vec3  # from the picture, which the film has exposed
    light: Vec3  # from the surroundings, which it has not
    through: Vec3  # the background's share


class _Leg(NamedTuple):
    """From one face to the next."""

    attenuation: Vec3
    is_stopped: Mask  # by something within the glass, where `onward` then begins
    onward: Cone
    leaving: Vec3  # the share that goes that way
    normal: Vec3  # outward
    reflected: Floats
    may_alias: Mask  # at the edge of a facet, or in a curved mirror


@inline
def trace_refraction(
    job: TileJob, behind: Behind, hit: Hit, look: Appearance, normals: Normals, color: Vec3, entering: Vec3
) -> Shaded:
    """What becomes of the share of the light that enters. The material's maps must have been sampled."""
    material, black = look.material, vec3(0.0, 0.0, 0.0)
    roughness = mapped(look, tables.METALLIC_ROUGHNESS, GREEN) * material.roughness
    turns = (
        normal_at(hit, normals, look.placement, hit.barycentrics + hit.barycentrics_dx) - normals.smooth,
        normal_at(hit, normals, look.placement, hit.barycentrics + hit.barycentrics_dy) - normals.smooth,
    )
    curvature = dot(turns[0], turns[0]) + dot(turns[1], turns[1])
    entry = _enter(hit, look, normals, color, roughness, curvature)
    roundness = minimum(sqrt(curvature) * (entry.size * 0.5) / pixel_size(job.camera, hit.position), 1.0)
    polish = clamp(
        (roundness * ROUND_ALLOWANCE + ROUGH - roughness) * (1 / (ROUGH - POLISHED)), 0.0, 1.0 if entry.size else 0.0
    )
    total = _Found(black, black, black)
    for channel in range(3 if material.dispersion else 1):
        ior = ior_of_channel(material, channel)
        for is_parallel in (True, False):
            throughput = entering * only_channel(material, channel) * (1.0 - polish if is_parallel else polish)
            wanted, share = largest(throughput) > 0.0, to_floats(1.0)
            for index in range(len(SUBPIXELS) if job.bins.color_samples > 1 else 1):
                if not any_lane(wanted):
                    break
                moved = _moved(entry, hit, turns, SUBPIXELS[index][0], SUBPIXELS[index][1])
                found, shows_edge = _follow(job, behind, look, moved, ior, is_parallel, throughput, wanted)
                if index == 0 and job.bins.color_samples > 1:
                    share = where(shows_edge, 1 / len(SUBPIXELS), share)
                total = where(wanted, _plus(total, found, share), total)
                wanted &= share < 1.0
    sample = ShadingSample(total.light, to_floats(1.0), total.through, TONE_MAPPED_GLASS)
    return Shaded(total.added + expose(job.shading.film, sample, False).premultiplied, total.through)


@inline
def _enter(hit: Hit, look: Appearance, normals: Normals, color: Vec3, roughness: Floats, curvature: Floats) -> _Entry:
    """`curvature` is the square of how far the normal turns in a pixel."""
    material = look.material
    normal = apply_normal_map(hit, look, tables.NORMAL, material.normal_scale, normals.smooth, normals.side)
    slopes, thickness, size = roughness * roughness * GGX_DEVIATION, to_floats(0.0), 0.0
    if material.refraction == tables.SOLID:
        slopes = sqrt(fma(curvature, 0.125, slopes * slopes))  # a lens shrinks what is behind it, which would alias
        thickness, least = stated_thickness(hit, look), math.inf
        for axis in range(3):
            side = box_side(look, axis) * axis_scale(look, axis)
            size, least = size + side * side, min(least, box_side(look, axis))
        size = 0.0 if 0 < material.thickness < least * WALL else math.sqrt(size)
    # As in the ray tracer, a far face tints too; but as in other viewers, one that is culled does not.
    tint = vec3(1.0, 1.0, 1.0)
    if look.draw.sides == tables.FRONT | tables.BACK:
        tint = color * (mapped(look, tables.TRANSMISSION, RED) * material.transmission)
    return _Entry(hit.position, normal, normalize(hit.to_eye), tint, thickness, slopes * deflection(material), size)


@formula
def _moved(entry: _Entry, hit: Hit, turns: tuple[Vec3, Vec3], across: float, down: float) -> _Entry:
    """By a part of a pixel."""
    x, y = to_floats(across), to_floats(down)
    position = entry.position + blend(hit.corners, hit.barycentrics_dx * x + hit.barycentrics_dy * y)
    return entry._replace(position=position, normal=normalize(entry.normal + turns[0] * x + turns[1] * y))


@formula
def _plus(total: _Found, more: _Found, share: Floats) -> _Found:
    return _Found(*(fma(new, share, old) for old, new in zip(total, more, strict=True)))


@inline
def _follow(
    job: TileJob,
    behind: Behind,
    look: Appearance,
    entry: _Entry,
    ior: Floats,
    is_parallel: bool,
    throughput: Vec3,
    going: Mask,
) -> tuple[_Found, Mask]:
    """Also says which rays may alias. As traced rays do, only those that never were show the background."""
    glass, black, may_alias = job.shading.glass, vec3(0.0, 0.0, 0.0), going & ~going
    added = through = light = black
    normal = entry.normal
    cone = Cone(entry.position, refract(entry.to_eye, entry.normal, 1.0 / ior)[0], to_floats(0.0), entry.spread * 0.5)
    for index in range(MOST_LEGS):
        leg = _cross(job, behind, look, entry, cone, normal, ior, is_parallel, index == 0, going)
        throughput *= leg.attenuation
        may_alias |= going & leg.may_alias & (largest(throughput) > NOTICEABLE)
        leaving = where(going, throughput * leg.leaving, black)
        is_open = going & ~leg.is_stopped & (largest(leaving) > 0.0)
        meets, is_hidden, t = march(behind, leg.onward, to_floats(glass.reach), is_open)
        is_shown = meets | is_hidden | leg.is_stopped
        if any_lane(is_shown):
            place = place_along(job.camera, leg.onward, where(leg.is_stopped, 0.0, t))
            added = where(is_shown, fma(look_up(behind, place, ADDED, 3), leaving, added), added)
            leaving = where(is_shown, leaving * look_up(behind, place, THROUGH, 3), leaving)
        if index == 0 and glass.background == PHOTO:
            place = place_along(job.camera, leg.onward, to_floats(glass.reach))
            added = fma(look_up(behind, place, SCENE_PLANES, 3), leaving, added)
            through = leaving * look_up(behind, place, SCENE_PLANES + 2, 2).y  # a hole shows the background unbent
        elif index == 0 and glass.background != SKY:
            through = leaving
        else:
            light = _with_surroundings(job, light, leg.onward, leaving)

        throughput, normal = throughput * leg.reflected, leg.normal
        cone = Cone(leg.onward.origin, reflect(-cone.direction, normal), leg.onward.width, cone.spread)
        ends = going & ~(largest(throughput) > (1.0 if is_parallel or index == MOST_LEGS - 1 else FAINT))
        light, going = _with_surroundings(job, light, cone, where(ends, throughput, black)), going & ~ends
        if not any_lane(going):
            break
    return _Found(added, light, through), may_alias


@inline
def _cross(
    job: TileJob,
    behind: Behind,
    look: Appearance,
    entry: _Entry,
    cone: Cone,
    last_normal: Vec3,
    ior: Floats,
    is_parallel: bool,
    is_first: bool,
    going: Mask,
) -> _Leg:
    """Where no far face is known, there is taken to be a parallel one at the stated thickness."""
    material, view, faces = look.material, job.camera, job.shading.glass.faces
    is_found = is_stopped = is_curved = is_at_edge = going & ~going
    length, normal = entry.thickness if is_first else to_floats(0.0), -entry.normal
    if entry.size:
        face = find_exit(view, faces, look.draw.instance, entry.size, cone, going)
        is_found, is_curved, is_at_edge = face.is_found, face.is_curved, face.is_at_edge
        outward = normal if is_parallel else _steadied(face, last_normal, cone.direction, entry.to_eye)
        length, normal = where(is_found, (face.distance, outward), (length, normal))
    if is_first and material.refraction == tables.SOLID:
        # A little farther, so that a floor which it stands on counts as within it. The invisible ground does not.
        margin = pixel_size(view, cone.origin) * 2.0
        is_stopped, _, t = march(behind, cone, length + margin, going & (length > 0.0))
        is_floor = is_stopped & (t > length - fma(cone.spread, t, margin))
        if any_lane(is_floor):
            is_stopped &= ~is_floor | (largest(look_up(behind, place_along(view, cone, t), THROUGH, 3)) < OPAQUE)
        length = where(is_stopped, t, length)
    distance = length
    if material.thickness:
        distance = entry.thickness if is_first else minimum(length, entry.thickness)

    direction, cos_beyond = refract(-cone.direction, -normal, ior)
    direction = where(is_found, direction, -entry.to_eye if is_first else cone.direction)
    has_face = is_found & ~is_stopped
    fresnel = where(has_face, fresnel_schlick(largest(spread(material.reflectance)), to_floats(1.0), cos_beyond), 0.0)
    leaving = where(has_face, entry.exit_tint * (1.0 - fresnel), vec3(1.0, 1.0, 1.0))
    end, width = fma(cone.direction, length, cone.origin), fma(cone.spread, length, cone.width)
    onward = Cone(end, direction, width, entry.spread)
    may_alias = has_face & (is_at_edge | (is_curved & (fresnel > 0.5)))
    return _Leg(attenuation(material, distance), is_stopped, onward, leaving, normal, fresnel, may_alias)


@formula
def _steadied(face: Exit, last_normal: Vec3, direction: Vec3, to_eye: Vec3) -> Vec3:
    """At its outline a curved face has too few normals, and would sparkle. A ball's serves, if it is close."""
    of_a_ball = -reflect(last_normal, direction)
    aslant = clamp((0.6 - abs(dot(face.outward, to_eye))) * 5.0, 0.0, 1.0)
    close = clamp((dot(face.outward, of_a_ball) - 0.93) * 25.0, 0.0, 1.0)
    return normalize(mix(face.outward, of_a_ball, where(face.is_curved, aslant * close, 0.0)))


@inline
def _with_surroundings(job: TileJob, light: Vec3, cone: Cone, share: Vec3) -> Vec3:
    if not any_lane(largest(share) > 0.0):
        return light
    environment, around = job.shading.lighting.environment[0], ambient_light(job.shading.lighting)
    if environment.texels.length:  # a mirror turns a ray by twice its slope
        around += prefiltered_radiance(environment, cone.direction, sqrt(cone.spread * (0.5 / GGX_DEVIATION)))
    return fma(around, share, light)
