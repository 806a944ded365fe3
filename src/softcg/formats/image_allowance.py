"""A bound on all the images of one model. Each alone may be ordinary: a blank one of 64 MB takes 2 KB as a PNG.

Only a reader knows which images are drawn, and it meets them one by one. So once they outgrow their files, it is given
stand-ins, and the rest are counted from their headers. A model that proves to be within the limit is then read again.
"""

import math
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from softcg.errors import FormatError
from softcg.images.reading import Pixels, decode_image, image_size
from softcg.kernel.pool import share_out, usable_cpus
from softcg.scene.texture import Texture

MAX_PIXELS_PER_BYTE = 100
MAX_FURTHER_PIXELS = 300_000_000
# What is decoded before the sum is known. A photograph has about ten pixels for each byte of its JPEG.
_EAGER_PIXELS_PER_BYTE = 20
_EAGER_PIXELS = 4096 * 4096
# A flat normal map, so that no normals are made from it as if it were heights, and counted wrongly.
_STAND_IN = [[(0.5, 0.5, 1.0)]]

Source = Path | bytes | memoryview


class Codec(Protocol):
    """For a kind of image that Pillow does not read."""

    def size(self, source: Source, name: str) -> tuple[int, int]: ...

    def decode(self, name: str, source: Source) -> Pixels: ...


class ImageAllowance:
    """Decodes and makes a model's images, and counts them against the size of the files that they came from."""

    def __init__(self, model: Path) -> None:
        self._model = model
        self._files: set[Path] = set()
        self._bytes = 0
        self._pixels = 0
        self._eager_pixels: int | None = _EAGER_PIXELS  # None in the second reading
        self._by_path: dict[Path, Texture] = {}  # so that the meshes of a robot pay once for an image that they share
        self._ahead: dict[Source, Texture] = {}
        self._stand_ins: dict[int, tuple[Texture, int]] = {}  # by the id of its image: each, and its true size

    def add_file(self, path: Path) -> None:
        if path not in self._files:
            self._files.add(path)
            self._bytes += path.stat().st_size

    def affordable(self, sources: Iterable[Source], size_of: Callable[[Source, str], tuple[int, int]]) -> list[Source]:
        """The first of some images, as many as there is room to decode before they are counted."""
        chosen, room = [], (self._eager_pixels or self._limit) - self._pixels
        for source in dict.fromkeys(each for each in sources if each not in self._by_path):
            with suppress(FormatError):
                room += _EAGER_PIXELS_PER_BYTE * size_in_bytes(source) if self._eager_pixels else 0
                room -= math.prod(size_of(source, ""))
                if room < 0 or self._stand_ins:
                    break
                chosen.append(source)
        return chosen

    def decode_ahead(self, sources: Iterable[Source]) -> None:
        """On all threads, the images that `decode` will probably be given. It alone counts them and reports faults."""
        chosen = sorted(self.affordable(sources, image_size), key=size_in_bytes, reverse=True)

        def decode(index: int) -> None:
            with suppress(FormatError):
                self._ahead[chosen[index]] = Texture(decode_image("", chosen[index]))

        with warnings.catch_warnings():  # threads that each restore the filters could leave them wrong
            share_out(len(chosen), lambda: decode, usable_cpus())

    def decode(self, name: str, source: Source, codec: Codec | None = None) -> Texture:
        """The pixels as they are stored: modelling programs, and glTF by rule, ignore Exif and colour profiles."""
        if isinstance(source, Path) and source in self._by_path:
            return self._by_path[source]
        size_of, pixels_of = (codec.size, codec.decode) if codec else (image_size, decode_image)
        width, height = size_of(source, name)
        if self._eager_pixels is not None:
            self._eager_pixels += _EAGER_PIXELS_PER_BYTE * size_in_bytes(source)
        if isinstance(source, Path):
            self.add_file(source)
        ahead = self._ahead.pop(source, None)
        texture = self._spend(width * height, lambda: ahead or pixels_of(name, source))
        if isinstance(source, Path):
            self._by_path[source] = texture
        return texture

    def derive(self, sources: Sequence[Texture], make: Callable[[], object], more_pixels: int = 0) -> Texture:
        """An image that is made from others, and is as large as the largest of them."""
        sizes = (self._stand_ins.get(id(each.image), (each, each.image[..., 0].size))[1] for each in sources)
        return self._spend(max(sizes) + more_pixels, make)

    def settle(self) -> bool:
        """After a reading: refuse the model if it is past the limit, or say whether it must be read again."""
        if self._pixels > self._limit:
            raise FormatError(
                f"{self._model}: its images come to more than the limit of {self._limit:,} pixels for its size"
            )
        if not self._stand_ins:
            return False
        self._by_path = {path: each for path, each in self._by_path.items() if id(each.image) not in self._stand_ins}
        self._pixels = sum(each.image[..., 0].size for each in self._by_path.values())
        self._eager_pixels, self._stand_ins = None, {}
        return True

    @property
    def _limit(self) -> int:
        return MAX_PIXELS_PER_BYTE * self._bytes + MAX_FURTHER_PIXELS

    def _spend(self, pixels: int, make: Callable[[], object]) -> Texture:
        self._pixels += pixels
        if not self._stand_ins and self._pixels <= (self._eager_pixels or self._limit):
            made = make()
            return made if isinstance(made, Texture) else Texture(made)
        stand_in = Texture(_STAND_IN)
        self._stand_ins[id(stand_in.image)] = stand_in, pixels
        return stand_in


def size_in_bytes(source: Source) -> int:
    return source.stat().st_size if isinstance(source, Path) else len(source)
