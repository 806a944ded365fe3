"""Light from all around."""

import hashlib
import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from softcg import arguments
from softcg.saving import file_digest


class Environment(arguments.Frozen):
    """A panorama that lights a scene and shows in its reflections. It cannot change.

    image: "studio" for the built-in one; the path of a .hdr, .exr or ordinary image; or an array, in which
        floats are linear light and uint8 is sRGB. It is equirectangular: the top row is the scene's up, and
        the middle is what a camera sees from the front.
    intensity: multiplies the light. Where it is 1 all round, a matte surface shows its own colour.
    rotation: degrees about the scene's up.
    """

    _instead = "make a new one: Environment(old, intensity=2) shares the image"

    panorama: "Panorama | None"  # None for the studio
    intensity: float
    rotation: float

    def __init__(self, image: object = "studio", intensity: float = 1.0, rotation: float = 0.0) -> None:
        self._set(
            intensity=arguments.number("intensity", intensity, 0), rotation=arguments.number("rotation", rotation)
        )
        if isinstance(image, Environment):
            self._set(panorama=image.panorama)
        else:
            self._set(panorama=None if isinstance(image, str) and image == "studio" else _panorama_of(image))

    def __repr__(self) -> str:
        name = "studio" if self.panorama is None else self.panorama.name
        return f"Environment({name!r}, intensity={self.intensity:g}, rotation={self.rotation:g})"


class Panorama(arguments.Frozen):
    """The image of an environment. What is computed from it is kept for as long as it lives."""

    radiance: NDArray[np.float32]  # (height, width, 3), linear
    name: str

    def __init__(self, image: object) -> None:
        from softcg.images.radiance import radiance_pixels

        name = os.fspath(image) if isinstance(image, str | os.PathLike) else "an array"
        self._set(radiance=radiance_pixels("environment", image), name=name)


_recent: dict[object, Panorama] = {}  # the least recently used first
MOST_RECENT = 4


def _panorama_of(image: object) -> Panorama:
    """The same file or array gives the same panorama, so that to turn it or dim it costs no prefiltering."""
    if isinstance(image, str | os.PathLike) and (digest := file_digest(Path(image))):
        key: object = os.fspath(image), digest
    elif isinstance(image, np.ndarray) and image.dtype != object:
        key = image.shape, image.dtype, hashlib.sha256(np.ascontiguousarray(image).data).digest()
    else:
        return Panorama(image)
    known = _recent.pop(key, None)
    panorama = _recent[key] = known or Panorama(image)
    for old in list(_recent)[:-MOST_RECENT]:
        _recent.pop(old, None)
    return panorama


STUDIO = Environment()


# The way that the studio's key lamp shines, with +Y up and +Z to the front: from high on the left of the default view.
KEY_DIRECTION = (0.24, -0.82, -0.52)
