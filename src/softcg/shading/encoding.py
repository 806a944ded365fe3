"""From linear light to the bytes of a picture."""

from softcg.kernel.arithmetic import clamp, polynomial, sqrt, to_ints, where
from softcg.kernel.formulas import formula
from softcg.kernel.lanes import Floats, Ints, Vec3


@formula
def srgb_levels(linear: Floats) -> Floats:
    """sRGB from 0 to 255, within 0.009. The curve is a polynomial in the fourth root, which is quick."""
    linear = clamp(linear, 0.0, 1.0)
    curve = polynomial(sqrt(sqrt(linear)), -16.476121, 50.015782, 286.28152, -85.551217, 20.738833)
    return where(linear <= 0.0031308, linear * (12.92 * 255), curve)


@formula
def rgba_bytes(color: Vec3, alpha: Floats) -> Ints:
    """Four bytes in each lane, red first."""
    # A little over a half, so that the curve's error cannot round a tie, such as mid-grey, down.
    red, green, blue = (to_ints(srgb_levels(channel) + 0.51) for channel in color)
    return red | (green << 8) | (blue << 16) | (to_ints(alpha * 255.0 + 0.5) << 24)
