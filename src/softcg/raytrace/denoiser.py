"""Denoising by Intel's Open Image Denoise (OIDN), between the ray tracer's sums and the film.

The sums keep apart the light of lit surfaces, the colour of unlit ones and the background's share. Each is filtered
only where it can be noisy, so the film's rules hold as before, and what was exact stays so.
"""

from functools import partial

import numpy as np
from numpy.typing import NDArray

from softcg.errors import Error
from softcg.raytrace.wavefront import EMISSION_GUIDE, NORMAL_GUIDE
from softcg.settings import open_image_denoise
from softcg.shading.film import BARE, GLASS, LIT, PLAIN, THROUGH

Image = NDArray[np.floating]  # (height, width, channels)

ROUNDING = 1e-4  # of a pixel's share
# A pixel whose few samples all agree may still be in a penumbra, if one this near is.
GRAIN_RADIUS = 2
# Light is filtered over its albedo, which keeps textures sharp. This much is added, or dark texels would magnify noise.
ALBEDO_FLOOR = 0.1


def denoise(means: Image, guides: Image, has_aperture: bool, threads: int) -> None:
    """Filter the mean of each pixel's sums in place. `guides` are the same, from `shade_guides` with no ground."""
    light, plain, through = (means[..., row : row + 3] for row in (LIT, PLAIN, THROUGH))
    normal = np.clip(guides[..., NORMAL_GUIDE : NORMAL_GUIDE + 3], -1, 1)
    run = partial(filtered, normal=normal, threads=threads, has_clean_guides=not has_aperture)

    # The guides' share of the background lacks what is noisy in the picture's: the ground's shadow, and frosted glass.
    clear = guides[..., THROUGH : THROUGH + 3]
    is_glass = _near(means[..., GLASS, None] > 0)
    is_grainy = _near(np.abs(through - clear) > ROUNDING) & (is_glass | ((through + clear).max(axis=2) > 0))
    if has_aperture:  # which makes every outline noisy
        is_grainy |= _near((through > ROUNDING) & (through < 1 - ROUNDING))
        if plain.any():
            plain[:] = run(plain, plain) * _near(plain > 0)[..., None]
    if is_grainy.any():
        opacity = run(1 - through, 1 - clear / 2)  # an albedo of 0 would tell OIDN to leave the ground alone
        smooth = np.where(is_grainy[..., None], np.clip(1 - opacity, 0, 1), through)
        gain = smooth.max(axis=2) - through.max(axis=2)  # the film's shares of the pixel follow
        means[..., GLASS] += gain * is_glass
        means[..., BARE] = np.clip(means[..., BARE] + gain * (~is_glass & has_aperture), 0, 1)
        through[:] = smooth

    albedo, emitted = np.clip(guides[..., LIT : LIT + 3], 0, 1), guides[..., EMISSION_GUIDE : EMISSION_GUIDE + 3]
    if has_aperture:  # the guides are noisy too
        light[:] = run(light, albedo + emitted)
    else:
        emitted, scale = np.minimum(emitted, light), albedo + ALBEDO_FLOOR
        light[:] = run((light - emitted) / scale, albedo / scale) * scale + emitted
    light[means[..., BARE] > 1 - ROUNDING] = 0


def filtered(radiance: Image, albedo: Image, normal: Image, threads: int, has_clean_guides: bool) -> Image:
    """The device lasts for one picture. That costs milliseconds, and leaves none for a forked child to wait on."""
    oidn, out = open_image_denoise(), np.empty(radiance.shape, np.float32)
    given = {"color": radiance, "albedo": np.clip(albedo, 0, 1), "normal": normal, "output": out}
    images = {name: np.ascontiguousarray(image, np.float32) for name, image in given.items()}
    with oidn.Device(oidn.OIDN_DEVICE_TYPE_CPU) as device:
        device.set_int("numThreads", threads)
        device.set_bool("setAffinity", False)  # or the workers of a batch would all be pinned to the same cores
        device.commit()
        network = oidn.Filter(device, "RT")  # as a context manager, it would swallow exceptions
        try:
            for name, image in images.items():
                network.set_image(name, image, oidn.OIDN_FORMAT_FLOAT3)
            network.set_bool("hdr", True)
            network.set_bool("cleanAux", has_clean_guides)
            network.commit()
            network.execute()
        finally:
            network.release()
        if error := device.get_error():
            raise Error(f"Open Image Denoise failed: {error}")
    return out


def _near(marked: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """The pixels within GRAIN_RADIUS of one that is marked in any channel."""
    near = np.pad(marked.any(axis=2), GRAIN_RADIUS)
    for _ in range(2):
        near = np.any([near[at : len(near) - 2 * GRAIN_RADIUS + at] for at in range(2 * GRAIN_RADIUS + 1)], axis=0).T
    return near
