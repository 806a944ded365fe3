"""One tile's pixels, in which the light of all their samples adds up."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.images.colors import Rgba
from softcg.kernel.arithmetic import clamp, lane, lane_bits, lane_index, lowest_bit, maximum, mix, to_floats
from softcg.kernel.compiler import inline, kernel
from softcg.kernel.lanes import LANES, Floats, Ints, Mask, Vec3
from softcg.kernel.memory import load, load_vector, store_where
from softcg.kernel.spans import aligned
from softcg.kernel.vectors import narrow, saturate, vec3
from softcg.raytrace.job import TILE, TILE_BITS
from softcg.shading.background import decoded, over
from softcg.shading.encoding import neutral_tone_map
from softcg.shading.shaded import Shaded

# The rows. LIT will be exposed and tone mapped; PLAIN is shown as it is; THROUGH is the background's share.
# Each is three. The last two are shares of the pixel: where LIT has no part, and where glass lets the background by.
LIT, PLAIN, THROUGH, BARE, GLASS = 0, 3, 6, 9, 10


class Developer(NamedTuple):
    samples: int
    exposure: float
    tone_mapped: bool
    background: Rgba
    backdrop: NDArray[np.int32]  # a picture instead of that colour, padded to whole tiles


def new_film() -> NDArray[np.float64]:
    return aligned((GLASS + 1, TILE * TILE + LANES), np.float64)


@inline
def add_color(film: NDArray[np.float64], row: int, pixels: Ints, color: Vec3, lanes: Mask) -> None:
    # One ray's NaN must not spoil a pixel.
    waiting = lane_bits(lanes & (abs(color.x + color.y + color.z) < np.inf))
    while waiting:
        which = lowest_bit(waiting)
        waiting &= waiting - 1
        pixel = lane(pixels, which)
        film[row, pixel] += lane(color.x, which)
        film[row + 1, pixel] += lane(color.y, which)
        film[row + 2, pixel] += lane(color.z, which)


@inline
def add_plain(film: NDArray[np.float64], pixels: Ints, color: Vec3, share: Floats, lanes: Mask) -> None:
    add_color(film, PLAIN, pixels, color, lanes)
    waiting = lane_bits(lanes & (share > 0.0))
    while waiting:
        film[BARE, lane(pixels, lowest_bit(waiting))] += lane(share, lowest_bit(waiting))
        waiting &= waiting - 1


@kernel
def develop(film: NDArray[np.float64], how: Developer, left: int, top: int, picture: NDArray[np.int32]) -> None:
    height, width = picture.shape
    color, per_sample = how.background, 1 / how.samples
    for first in range(0, min(TILE, height - top) * TILE, LANES):
        column, row = left + (first & (TILE - 1)), top + (first >> TILE_BITS)
        if column >= width:
            continue
        share = maximum(to_floats(1.0 - load(film[BARE], first) * per_sample), 1e-6)
        light = narrow(load_vector(film, LIT, first)) * (how.exposure * per_sample / share)
        shown = saturate(light)
        if how.tone_mapped:  # the curve's toe would swallow the faint reflections that are all there is to see of glass
            glass = clamp(to_floats(load(film[GLASS], first) * per_sample) / share, 0.0, 1.0)
            shown = mix(saturate(neutral_tone_map(light)), shown, glass)
        added = shown * share + narrow(load_vector(film, PLAIN, first) * per_sample)
        shaded = Shaded(added, saturate(narrow(load_vector(film, THROUGH, first) * per_sample)))

        behind, behind_alpha = vec3(color[0], color[1], color[2]), to_floats(color[3])
        if len(how.backdrop):
            behind, behind_alpha = decoded(load(how.backdrop[row], column))
        store_where(picture, row * width + column, lane_index() < width - column, (over(shaded, behind, behind_alpha),))
