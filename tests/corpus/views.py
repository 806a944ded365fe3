"""Looking at a model of the corpus, and picking places in the picture by their world coordinates."""

import numpy as np
from PIL import Image

import softcg as cg


def sample(corpus, name):
    """A glTF sample, by the name of its file."""
    return cg.load(min((corpus / "gltf").rglob(f"{name}.gl*")))


class Front:
    """An orthographic picture along the z axis, with `scale` pixels to a unit. Colours are floats up to 255."""

    def __init__(self, scene, scale, behind=False, **options):
        low, high = scene.bounds
        size = tuple(int(each) for each in np.ceil((high - low)[:2] * scale) + 4)
        middle, self._side = (low + high) / 2, -1 if behind else 1
        eye = middle + np.array([0, 0, self._side * (high[2] - low[2] + 1)])
        frame = cg.render(scene, cg.Camera.look_at(eye, middle, ortho_height=size[1] / scale), size, **options)
        self.rgb, self.alpha = frame.color[..., :3].astype(float), frame.color[..., 3]
        self._middle, self._size, self._scale = middle, size, scale

    def at(self, x, y):
        return self.tile(x, y, 0)[0, 0]

    def tile(self, x, y, side):
        """The square around a point."""
        pixels = max(round(side * self._scale), 1)
        column = round(self._size[0] / 2 + self._side * (x - self._middle[0]) * self._scale - pixels / 2)
        row = round(self._size[1] / 2 - (y - self._middle[1]) * self._scale - pixels / 2)
        return self.rgb[row : row + pixels, column : column + pixels]


def likeness(first, second):
    """The correlation of two pictures, channel by channel, which forgives a change of lighting. 0 if one is flat."""
    a, b = (np.asarray(each, float) - np.mean(each, axis=(0, 1)) for each in (first, second))
    return (a * b).sum() / max(np.sqrt((a * a).sum() * (b * b).sum()), 1e-9)


def check_mark(side):
    """Where a tile's check mark lies: a short stroke down to the bottom, and a long one up to the right."""
    y, x = (np.indices((side, side)) + 0.5) / side
    short = (np.abs(x - 0.38 + (0.8 - y) * 0.75) < 0.1) & (y > 0.52) & (y < 0.85)
    long = (np.abs(x - 0.38 - (0.8 - y) * 0.7) < 0.1) & (y > 0.12) & (y < 0.85)
    return short | long


def official(path, side):
    with Image.open(path) as image:
        return np.asarray(image.convert("RGB").resize((side, side), Image.Resampling.BOX), float)


def is_green(rgb):
    return rgb[..., 1] > np.maximum(rgb[..., 0], rgb[..., 2]) + 40
