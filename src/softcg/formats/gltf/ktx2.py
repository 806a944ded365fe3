"""KTX2 images of Basis Universal (ETC1S and UASTC), through Binomial's transcoder in a child process."""

import pickle
import struct
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from softcg.errors import FormatError
from softcg.extras import import_extra
from softcg.formats import isolation
from softcg.formats.image_allowance import Source, size_in_bytes
from softcg.formats.model_file import ModelFile
from softcg.images.reading import Pixels, check_pixel_count

_IDENTIFIER = b"\xabKTX 20\xbb\r\n\x1a\n"
_HEADER = struct.Struct("<20x5I8x2I24x")  # width, height, depth, layers, faces; the format descriptor's place and size
_ETC1S, _GREEN_SLICE = 163, 4


def import_transcoder() -> Any:
    return import_extra("opengl_basisu", "ktx2", "Reading KTX2 textures")


def is_ktx2(source: Source) -> bool:
    return _read(source, len(_IDENTIFIER)) == _IDENTIFIER


class Ktx2Codec:
    """A child process is slow to start, so the first image that is wanted takes the model's others along."""

    def __init__(self, file: ModelFile, images: Iterable[Source]) -> None:
        self._file = file
        self._waiting = dict.fromkeys(filter(is_ktx2, images))
        self._done: dict[Source, Pixels | str] = {}

    def size(self, source: Source, name: str) -> tuple[int, int]:
        if len(header := _read(source, _HEADER.size)) < _HEADER.size:
            raise FormatError(f"{name}: cannot read the image: it ends within its KTX2 header")
        width, height, depth, layers, faces, _, _ = _HEADER.unpack(header)
        if not (width and height) or depth or layers > 1 or faces != 1:
            raise FormatError(f"{name}: cannot read the image: this KTX2 file is not a single 2D texture")
        check_pixel_count(name, width, height, size_in_bytes(source))
        return width, height

    def decode(self, name: str, source: Source) -> Pixels:
        if source not in self._done:
            self._waiting.pop(source, None)
            self._transcode([source, *self._file.images.affordable(self._waiting, self.size)])
        if isinstance(pixels := self._done[source], str):
            raise FormatError(f"{name}: cannot read the image: {pixels}")
        del self._done[source]
        return pixels

    def _transcode(self, batch: list[Source]) -> None:
        for each in batch:
            self._waiting.pop(each, None)
        data = pickle.dumps([_read(each) for each in batch])
        try:
            results, _ = isolation.convert(self._file, "Basis Universal", transcode_all, data)
        except FormatError as error:
            results = [str(error).removeprefix(f"{self._file.path}: ")] * len(batch)
        self._done |= zip(batch, results, strict=True)


def transcode_all(path: Path) -> list[Pixels | str]:
    """In the child: the largest level of each image in a pickled list, or what is wrong with it."""
    basisu = import_transcoder()
    results: list[Pixels | str] = []
    for data in pickle.loads(path.read_bytes()):
        try:
            pixels = basisu.open(data).transcode(basisu.Target.RGBA8).data
        except (ValueError, MemoryError) as error:
            results.append(str(error) or "it asks for too much memory")
            continue
        if _has_green_in_alpha(data):
            pixels[..., 1], pixels[..., 2:] = pixels[..., 3], (0, 255)
        results.append(pixels)
    return results


def _has_green_in_alpha(data: bytes) -> bool:
    """ETC1S stores a red and green texture as two grey slices, and the transcoder takes the second for alpha."""
    *_, start, length = _HEADER.unpack_from(data)
    descriptor = data[start : start + length]
    return len(descriptor) >= 60 and descriptor[12] == _ETC1S and descriptor[47] & 15 == _GREEN_SLICE


def _read(source: Source, count: int | None = None) -> bytes:
    """Nothing, from a file that cannot be read. The reader of ordinary images then says why."""
    if not isinstance(source, Path):
        return bytes(source[:count])
    try:
        with source.open("rb") as stream:
            return stream.read(count)
    except OSError:
        return b""
