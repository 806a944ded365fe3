"""The files that each output can be saved as, and their bytes."""

import io
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg import arguments
from softcg.errors import ArgumentError, ArgumentTypeError
from softcg.extras import import_extra
from softcg.images.exact import TOP_LEVEL, depth_levels, encode_exr, encode_png
from softcg.images.outputs import OUTPUTS
from softcg.images.writing import encode_image

_AS_PNG = ("depth", "normal", "instance", "albedo", "barycentric")


class Encoding(NamedTuple):
    output: str
    suffix: str

    def __str__(self) -> str:
        return self.output + self.suffix

    def file_name(self, index: int, count: int) -> str:
        return f"{self.output}_{view_number(index, count)}{self.suffix}"

    def encode(self, values: NDArray[Any], depth_scale: float) -> bytes:
        if self.suffix == ".png":
            return encode_png(values if self.output == "color" else self._levels(values, depth_scale))
        if self.suffix == ".exr":
            return encode_exr(values)
        if self.suffix in (".jpg", ".webp"):
            return encode_image(values, self.suffix)
        encoded = io.BytesIO()
        if self.suffix == ".npz":
            np.savez_compressed(encoded, values)
        else:
            np.save(encoded, values)
        return encoded.getvalue()

    def _levels(self, values: NDArray[Any], depth_scale: float) -> NDArray[np.uint16]:
        if self.output == "depth":
            return depth_levels(values, depth_scale, ', set it to "auto", or use depth.npz')
        if values.dtype.kind == "i":
            levels = values
        else:
            levels = np.rint(((values + 1) / 2 if self.output == "normal" else values).clip(0, 1) * TOP_LEVEL)
        if levels.max() > TOP_LEVEL:
            raise ArgumentError(
                f"{self.output} reaches {values.max():g}, too much for a 16-bit PNG; use {self.output}.npz"
            )
        return np.asarray(levels, np.uint16)


def view_number(index: int, count: int) -> str:
    """The names of `count` views sort in their order, which Nerfstudio relies on."""
    return f"{index:0{max(3, len(str(count - 1)))}}"


def fitted_depth_scale(farthest: float) -> float:
    """The greatest power of ten with which every depth fits in 16 bits."""
    return float(f"1e{int(np.floor(np.log10(TOP_LEVEL / (farthest or 1.0))))}")


def check_encodings(outputs: object) -> tuple[Encoding, ...]:
    """From names such as "color" and "depth.png". An output may be saved in several ways."""
    words = [outputs] if isinstance(outputs, str) or not isinstance(outputs, Iterable) else list(outputs)
    if not words or not all(isinstance(word, str) for word in words):
        raise ArgumentTypeError(f'outputs must be names, such as ("color", "depth.png"), not {outputs!r}')
    return tuple(dict.fromkeys(_encoding(str(word)) for word in words))


def _encoding(word: str) -> Encoding:
    output, dot, suffix = word.partition(".")
    if not re.fullmatch(r"\w[\w-]*", output):
        raise ArgumentError(f'outputs must be names, such as "color" or "depth.png", not {word!r}')
    suffixes = _suffixes(output)
    if output not in OUTPUTS and dot and dot + suffix.lower() not in suffixes:  # more likely a slip than an attribute
        arguments.choice("each of outputs", output, OUTPUTS)
    chosen = arguments.choice(f"the suffix of {word} in outputs", dot + suffix.lower() or suffixes[0], suffixes)
    if chosen == ".exr":
        import_extra("OpenEXR", "exr", f"writing {word}")
    return Encoding(output, chosen)


def _suffixes(output: str) -> list[str]:
    """The first is the default."""
    if output == "color":
        return [".png", ".jpg", ".webp", ".npy", ".npz"]
    is_float = output in OUTPUTS and np.dtype(OUTPUTS[output].dtype).kind == "f"
    return [".npy", ".npz", *[".png"] * (output in _AS_PNG), *[".exr"] * is_float]
