"""A bound on all the images of one model. Each alone may be ordinary: a blank one of 64 MB takes 2 KB as a PNG."""

from pathlib import Path

from softcg.errors import FormatError
from softcg.images.reading import Pixels
from softcg.scene.texture import Texture

# A photograph has about ten pixels for each byte of its JPEG.
MAX_PIXELS_PER_BYTE = 100
MAX_FURTHER_PIXELS = 300_000_000


class ImageAllowance:
    """Counts the images that are decoded or made from others, against the size of the files that they came from."""

    def __init__(self, model: Path) -> None:
        self.decoded: dict[Path, Texture] = {}  # so that the meshes of a robot pay once for an image that they share
        self._model = model
        self._files: set[Path] = set()
        self._bytes = 0
        self._pixels = 0

    def add_file(self, path: Path) -> None:
        if path not in self._files:
            self._files.add(path)
            self._bytes += path.stat().st_size

    def keep(self, path: Path, texture: Texture) -> None:
        """Count an image file, the first time that it is decoded."""
        if path not in self.decoded:
            self.add_file(path)
            self.spend(texture.image)
            self.decoded[path] = texture

    def spend(self, image: Pixels, more_pixels: int = 0) -> None:
        self._pixels += image.shape[0] * image.shape[1] + more_pixels
        limit = MAX_PIXELS_PER_BYTE * self._bytes + MAX_FURTHER_PIXELS
        if self._pixels > limit:
            raise FormatError(f"{self._model}: its images come to more than the limit of {limit:,} pixels for its size")
