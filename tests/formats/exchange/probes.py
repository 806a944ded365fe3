"""What a scene looks like from straight above, and an image to tell up from down."""

import io

import numpy as np
from PIL import Image

import softcg as cg

RED, GREEN, BLUE, WHITE = [255, 0, 0], [0, 255, 0], [0, 0, 255], [255, 255, 255]


def color_at(scene, x, y):
    """The unlit colour that is seen from +Z, at fractions of the scene's bounds."""
    low, high = scene.bounds
    target = low + (high - low) * (x, y, 1)
    size = (high - low).max()
    camera = cg.Camera.look_at(np.add(target, (0, 0, size)), target, ortho_height=size / 1000)
    return cg.render(scene, camera, size=1, shading="unlit").color[0, 0, :3].tolist()


def quarters(alpha=255):
    """A PNG file: red and green above blue and white. `alpha` is the white quarter's."""
    pixels = np.array([[[*RED, 255], [*GREEN, 255]], [[*BLUE, 255], [*WHITE, alpha]]], np.uint8)
    buffer = io.BytesIO()
    Image.fromarray(pixels.repeat(8, 0).repeat(8, 1)).save(buffer, "PNG")
    return buffer.getvalue()


def quarter_colors(scene):
    """In reading order, so `quarters()` laid upright gives red, green, blue, white."""
    return [color_at(scene, x, y) for y in (0.75, 0.25) for x in (0.25, 0.75)]
