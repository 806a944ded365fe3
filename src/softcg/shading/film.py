"""Film: from the linear radiance that shaders return to the outputs `color` and `radiance`, for both engines.

    expose -> resolve -> develop
    exposure and tone mapping of a sample | the mean of a pixel's samples | over the background, and into sRGB

The rasteriser exposes each fragment and then resolves (MSAA), so a bright edge is as smooth as a dim one. The ray
tracer's samples are noisy, and a curve would bias their mean, so it resolves the lit ones before they are tone mapped.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.errors import ArgumentError
from softcg.geometry.portable import compose
from softcg.images.colors import Rgba, linear_color, linear_levels
from softcg.images.reading import Pixels
from softcg.kernel.arithmetic import (
    any_lane,
    bits_of,
    clamp,
    lane,
    lane_bits,
    lane_index,
    lowest_bit,
    maximum,
    minimum,
    mix,
    polynomial,
    sqrt,
    to_floats,
    to_ints,
    where,
)
from softcg.kernel.compiler import formula, inline, kernel
from softcg.kernel.lanes import LANES, Floats, Ints, Mask, Vec3
from softcg.kernel.memory import gather, gather_points, load, load_vector, store
from softcg.kernel.vectors import grey, largest, narrow, saturate, smallest, vec3
from softcg.renderscene.render_scene import RenderScene
from softcg.scene.camera import Camera
from softcg.scene.ray_tables import ray_table
from softcg.settings import Settings
from softcg.shading.ibl import environment_from_world, radiance_along
from softcg.shading.view import Projection, unproject

BAND = 64  # pixels; a backdrop is padded to a multiple of this, which is whole tiles of either engine
KNEE, WHITENING = 0.76, 0.15  # of the tone curve
BRIGHTEST = 1e37  # the sum of a pixel's samples must be a float32
_LINEAR = linear_levels(255).astype(np.float32)

# How the film responds to a sample: it is shown as it is; times the exposure; and then tone mapped, too.
AS_IS, EXPOSED, TONE_MAPPED, TONE_MAPPED_GLASS = range(4)

# The rows of the ray tracer's sums. LIT will be exposed and tone mapped, PLAIN needs neither, and THROUGH is the
# background's share. The last two are shares of the pixel: where LIT has no part, and what is seen through glass.
LIT, PLAIN, THROUGH, BARE, GLASS, SUM_ROWS = 0, 3, 6, 9, 10, 11


class Film(NamedTuple):
    exposure: float = 1.0
    tone_mapped: bool = False
    ceiling: float = 1.0  # where samples are cut off
    background: Rgba = (0.0, 0.0, 0.0, 0.0)  # linear
    backdrop: NDArray[np.int32] = np.empty((0, 0), np.int32)  # a picture instead of that colour, as sRGB bytes
    encodes: bool = True  # or else shaders give display levels, which are blended and resolved as such, like OpenGL's


class ShadingSample(NamedTuple):
    """What a shader returns."""

    radiance: Vec3  # linear
    alpha: Floats  # how much of the surface is there
    transmitted: Vec3  # what that much lets straight through
    response: int


class Shaded(NamedTuple):
    """What a surface does to the picture behind it: it adds one colour, and lets a share of each channel through."""

    premultiplied: Vec3
    transmittance: Vec3


def film_for(scene: RenderScene, camera: Camera, settings: Settings) -> Film:
    """The film for `color`."""
    background, size = settings.background, settings.size
    exposure, tone_mapped = settings.exposure, settings.tone_mapping == "neutral"
    if isinstance(background, tuple):
        return Film(exposure, tone_mapped, 1.0, linear_color(background))
    if isinstance(background, str) and scene.environment is None:
        raise ArgumentError('background="environment" needs one, but scene.environment is None')
    if "color" not in settings.outputs:
        return Film(exposure, tone_mapped)
    backdrop = np.zeros([-(-side // BAND) * BAND for side in size[::-1]], np.int32)
    if isinstance(background, str):
        for rows, radiance, has_ray in _environment_bands(scene, camera, size):
            _develop_sky(radiance.reshape(-1), exposure, tone_mapped, backdrop[rows].reshape(-1))
            backdrop[rows][~has_ray] = 0
    else:
        backdrop[: size[1], : size[0]] = _fitted_photo(background, size).view(np.int32)[..., 0]
    return Film(exposure, tone_mapped, backdrop=backdrop)


def linear_film(film: Film) -> Film:
    """The film for `radiance`. It neither tone maps nor cuts off, and leaves the background to `develop_radiance`."""
    return Film(film.exposure, False, BRIGHTEST)


@inline
def expose(film: Film, sample: ShadingSample, is_blended: bool) -> Shaded:
    """The cut comes before samples are averaged, or an overbright surface would have jagged edges."""
    color = sample.radiance if sample.response == AS_IS else sample.radiance * film.exposure
    if film.tone_mapped and sample.response >= TONE_MAPPED:
        mapped = neutral_tone_map(color)
        color = mapped if sample.response == TONE_MAPPED else _for_glass(mapped, color, largest(sample.transmitted))
    if not is_blended:
        return Shaded(_cut(color, film.ceiling), sample.transmitted)
    return Shaded(_cut(color, film.ceiling) * sample.alpha, mix(grey(to_floats(1.0)), sample.transmitted, sample.alpha))


@inline
def neutral_tone_map(color: Vec3) -> Vec3:
    """Khronos PBR Neutral: colours keep their hue and saturation, and only highlights are pressed towards white."""
    darkest = smallest(color)
    # Take away the 4% that every surface mirrors, so that under even light it shows its base colour.
    color = color - grey(where(darkest < 0.08, darkest - darkest * darkest * 6.25, 0.04))
    peak = largest(color)
    if not any_lane(peak > KNEE):
        return color
    new_peak = 1.0 - (1 - KNEE) * (1 - KNEE) / (peak + (1 - 2 * KNEE))
    pressed = mix(color * (new_peak / peak), grey(new_peak), 1.0 - 1.0 / ((peak - new_peak) * WHITENING + 1.0))
    return where(peak > KNEE, pressed, color)


@formula
def _for_glass(mapped: Vec3, linear: Vec3, clearness: Floats) -> Vec3:
    """The curve's toe would swallow the faint reflections that are all there is to see of glass."""
    return mix(mapped, saturate(linear), clearness)


@formula
def _cut(color: Vec3, ceiling: float) -> Vec3:
    return Vec3(*(clamp(channel, 0.0, ceiling) for channel in color))


@inline
def add_color(sums: NDArray[np.float64], row: int, pixels: Ints, color: Vec3, lanes: Mask) -> None:
    # One ray's NaN must not spoil a pixel.
    waiting = lane_bits(lanes & (abs(color.x + color.y + color.z) < np.inf))
    while waiting:
        which = lowest_bit(waiting)
        waiting &= waiting - 1
        pixel = lane(pixels, which)
        sums[row, pixel] += lane(color.x, which)
        sums[row + 1, pixel] += lane(color.y, which)
        sums[row + 2, pixel] += lane(color.z, which)


@inline
def add_plain(sums: NDArray[np.float64], pixels: Ints, color: Vec3, share: Floats, lanes: Mask) -> None:
    add_color(sums, PLAIN, pixels, color, lanes)
    waiting = lane_bits(lanes & (share > 0.0))
    while waiting:
        sums[BARE, lane(pixels, lowest_bit(waiting))] += lane(share, lowest_bit(waiting))
        waiting &= waiting - 1


@inline
def resolve_sums(film: Film, sums: NDArray[np.float64], first: int, per_sample: float) -> Shaded:
    """The curve is applied to the mean over the lit share of a pixel, so that an edge does not darken its colour."""
    share = maximum(to_floats(1.0 - load(sums[BARE], first) * per_sample), 1e-6)
    light = narrow(load_vector(sums, LIT, first)) * (film.exposure * per_sample / share)
    shown = _cut(light, film.ceiling)
    if film.tone_mapped:
        glass = clamp(to_floats(load(sums[GLASS], first) * per_sample) / share, 0.0, 1.0)
        shown = _for_glass(saturate(neutral_tone_map(light)), light, glass)
    premultiplied = shown * share + narrow(load_vector(sums, PLAIN, first) * per_sample)
    return Shaded(premultiplied, saturate(narrow(load_vector(sums, THROUGH, first) * per_sample)))


@inline
def develop(film: Film, shaded: Shaded, backdrop_pixels: Ints) -> Ints:
    """The bytes of resolved pixels. `backdrop_pixels` count only if the film has a backdrop."""
    color, alpha, plain = shaded.premultiplied, to_floats(1.0), film.background
    if any_lane(largest(shaded.transmittance) > 0.0):
        behind, behind_alpha = vec3(plain[0], plain[1], plain[2]), to_floats(plain[3])
        if len(film.backdrop):
            behind, behind_alpha = _decode(_LINEAR, backdrop_pixels)
        color, alpha = _over(shaded, behind, behind_alpha) if film.encodes else _like_gl(shaded, behind, behind_alpha)
    return film_bytes(film, color, alpha)


@formula
def _over(shaded: Shaded, behind: Vec3, behind_alpha: Floats) -> tuple[Vec3, Floats]:
    """The "over" of Porter and Duff (1984), with straight alpha."""
    # One alpha cannot hold the tint of glass, so where nothing is behind, the page is taken to be white.
    clear = smallest(shaded.transmittance)
    tint = (shaded.transmittance - grey(clear)) * (1.0 - behind_alpha)
    color = shaded.premultiplied + shaded.transmittance * behind * behind_alpha + tint
    alpha = minimum(maximum(1.0 - clear * (1.0 - behind_alpha), largest(color)), 1.0)
    # Dividing by alpha gives an edge pixel its surface's full colour, and so no dark fringe.
    return where(alpha > 0.0, color * (1.0 / alpha), behind), alpha


@formula
def _like_gl(shaded: Shaded, behind: Vec3, behind_alpha: Floats) -> tuple[Vec3, Floats]:
    """The background's colour shows whatever its alpha is."""
    return shaded.premultiplied + shaded.transmittance * behind, 1.0 - smallest(shaded.transmittance) * (
        1.0 - behind_alpha
    )


@formula
def srgb_levels(linear: Floats) -> Floats:
    """sRGB from 0 to 255, within 0.009. The curve is a polynomial in the fourth root, which is quick."""
    linear = clamp(linear, 0.0, 1.0)
    curve = polynomial(sqrt(sqrt(linear)), -16.476121, 50.015782, 286.28152, -85.551217, 20.738833)
    return where(linear <= 0.0031308, linear * (12.92 * 255), curve)


@inline
def film_bytes(film: Film, color: Vec3, alpha: Floats) -> Ints:
    return rgba_bytes(color, alpha) if film.encodes else _as_bytes(saturate(color) * 255.0, alpha)


@formula
def rgba_bytes(color: Vec3, alpha: Floats) -> Ints:
    return _as_bytes(Vec3(*map(srgb_levels, color)), alpha)


@formula
def _as_bytes(levels: Vec3, alpha: Floats) -> Ints:
    """Four bytes in each lane, red first."""
    # A little over a half, so that the curve's error cannot round a tie, such as mid-grey, down.
    red, green, blue = (to_ints(channel + 0.51) for channel in levels)
    return red | (green << 8) | (blue << 16) | (to_ints(alpha * 255.0 + 0.5) << 24)


@formula
def _decode(linear: NDArray[np.float32], pixels: Ints) -> tuple[Vec3, Floats]:
    red, green, blue, alpha = ((pixels >> shift) & 255 for shift in (0, 8, 16, 24))
    return Vec3(gather(linear, red), gather(linear, green), gather(linear, blue)), to_floats(alpha) / 255.0


def blank_planes(size: tuple[int, int]) -> NDArray[np.float32]:
    """(6, height, width): the `Shaded` of each pixel, for `radiance`. An engine may skip those that show nothing."""
    planes = np.zeros((6, size[1], size[0]), np.float32)
    planes[3:] = 1
    return planes


@formula
def plane_bits(shaded: Shaded) -> tuple[Ints, ...]:
    return tuple(bits_of(channel) for channel in (*shaded.premultiplied, *shaded.transmittance))


def develop_radiance(
    planes: NDArray[np.float32], scene: RenderScene, camera: Camera, settings: Settings
) -> NDArray[np.float32]:
    """Premultiplied RGBA. The tint of glass shows on a background, and alpha has only its mean."""
    background, (width, height) = settings.background, settings.size
    out = np.empty((height, width, 4), np.float32)  # the background, until the scene is laid over it
    if isinstance(background, str):
        for rows, radiance, has_ray in _environment_bands(scene, camera, settings.size):
            out[rows] = np.dstack([radiance * settings.exposure, has_ray])[: len(out[rows]), :width]
    elif isinstance(background, tuple):
        out[:] = linear_color(background)
    else:
        photo = _fitted_photo(background, settings.size)
        out[..., :3], out[..., 3] = _LINEAR[photo[..., :3]], photo[..., 3] / np.float32(255)
    alpha = out[..., 3]
    for channel in range(3):
        out[..., channel] = planes[channel] + planes[3 + channel] * out[..., channel] * alpha
    alpha[:] = 1 - (planes[3] + planes[4] + planes[5]) / 3 * (1 - alpha)
    return out


def _fitted_photo(photo: Pixels, size: tuple[int, int]) -> NDArray[Any]:
    """A photo of the picture's size is used as it is. Any other is scaled to cover it, and its middle is kept."""
    pixels = photo if photo.dtype == np.uint8 else ((photo.astype(np.uint32) + 128) // 257).astype(np.uint8)
    if pixels.shape[1::-1] != size:
        from PIL import Image, ImageOps

        pixels = np.asarray(ImageOps.fit(Image.fromarray(pixels), size, Image.Resampling.BICUBIC))
    return np.ascontiguousarray(pixels)


def _environment_bands(
    scene: RenderScene, camera: Camera, size: tuple[int, int]
) -> Iterator[tuple[slice, NDArray[np.float32], NDArray[np.bool_]]]:
    """A padded band at a time, to keep memory small: its rows, their radiance, and which pixels have a ray."""
    assert scene.environment is not None
    turn = compose(environment_from_world(scene.up, scene.environment.rotation), camera.world_from_camera)[:3, :3]
    pixel_map, width = camera.pixel_map(size), -(-size[0] // BAND) * BAND
    for top in range(0, size[1], BAND):
        rows = slice(top, top + BAND)
        if camera.optics:
            rays = np.full((BAND, width, 3), np.nan, np.float32)
            known = ray_table(camera.optics, pixel_map, size).directions[1:-1, 1:-1][rows]
            rays[: len(known), : size[0]] = known
            right, up, back = np.moveaxis(rays, -1, 0)
        else:
            down, across = np.mgrid[rows, :width].astype(np.float32)
            on_plane = unproject(Projection(*size, *pixel_map), across, down)
            (right, up), back = (each * (not camera.orthographic) for each in on_plane), np.full_like(down, -1)
        length = np.sqrt(right * right + up * up + back * back)
        x, y, z = (np.nan_to_num((a * right + b * up + c * back) / length, nan=1) for a, b, c in turn.tolist())
        yield rows, np.ascontiguousarray(radiance_along(scene.environment, (x, y, z))), ~np.isnan(length)


@kernel
def _develop_sky(radiance: NDArray[np.float32], exposure: float, tone_mapped: bool, out: NDArray[np.int32]) -> None:
    for first in range(0, len(out), LANES):
        color = gather_points(radiance, lane_index() + first) * exposure
        store(out, first, rgba_bytes(neutral_tone_map(color) if tone_mapped else color, to_floats(1.0)))
