"""How pyrender reads colours and images, and the base of classes whose attributes are checked as they are set."""

import math
from collections.abc import Callable, Iterable
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from softcg import arguments
from softcg.errors import ArgumentError, ArgumentTypeError
from softcg.images.reading import rgba_pixels

Check = Callable[[str, Any], Any]

_CHANNELS: dict[str, Any] = {"R": 0, "RG": slice(2), "GB": slice(1, 3), "RGB": slice(3), "RGBA": slice(4)}


class Checked:
    _checks: ClassVar[dict[str, Check]] = {"name": lambda _, value: None if value is None else str(value)}

    def __init_subclass__(cls, **checks: Check) -> None:
        cls._checks = cls._checks | checks

    def __setattr__(self, name: str, value: object) -> None:
        super().__setattr__(name, self._checks[name](name, value) if name in self._checks else value)


def default(value: object, check: Check) -> Check:
    """None stands for `value`, which may itself be None."""
    return lambda name, given: (
        None if given is None and value is None else check(name, value if given is None else given)
    )


def number(low: float = -np.inf, high: float = np.inf) -> Check:
    """Programs often pass an array or a tensor of one element."""

    def check(name: str, value: Any) -> float:
        is_one = hasattr(value, "item") and math.prod(value.shape) == 1
        return arguments.number(name, value.item() if is_one else value, low, high)

    return check


def truth(name: str, value: Any) -> bool:
    return arguments.flag(name, value) if isinstance(value, np.ndarray) else bool(value)


def color(length: int) -> Check:
    return lambda name, value: format_color_vector(value, length, name)


def instance_of(kind: type) -> Check:
    def check(name: str, value: object) -> object:
        if not isinstance(value, kind):
            raise ArgumentTypeError(f"{name} must be a pyrender {kind.__name__}, not {type(value).__name__}")
        return value

    return check


def list_of(name: str, value: object, kind: type) -> list[Any]:
    """A list stays the caller's own, who may add to it."""
    if not isinstance(value, Iterable):
        raise ArgumentTypeError(f"{name} must be a list of pyrender {kind.__name__}s, not {type(value).__name__}")
    listed = value if isinstance(value, list) else list(value)
    for each in listed:
        instance_of(kind)(f"each of {name}", each)
    return listed


def format_color_vector(value: Any, length: int, name: str = "a colour") -> NDArray[np.float32]:
    """Whole numbers are out of 255. One number is a grey; missing channels are 1."""
    channels = arguments.numeric(name, value).squeeze()
    if not np.isfinite(channels).all():
        raise ArgumentError(f"{name} must be finite, not {channels.tolist()}")
    if channels.ndim > 1:
        raise ArgumentError(f"{name} must be one colour, not an array of shape {channels.shape}")
    colors = format_color_array(channels if channels.ndim else np.repeat(channels, length), (1, length), name)
    return np.asarray(colors[0])


def format_color_array(value: Any, shape: tuple[int, int], name: str = "colours") -> NDArray[np.float32]:
    """A row for each, or one for all."""
    given, colors = arguments.numeric(name, value), np.ones(shape, np.float32)
    if given.ndim not in (1, 2) or (given.ndim == 2 and len(given) != shape[0]):
        raise ArgumentError(f"{name} must have a row for each of {shape[0]} vertices, not the shape {given.shape}")
    colors[:, : given.shape[-1]] = given[..., : shape[1]] / 255 if given.dtype.kind in "iu" else given[..., : shape[1]]
    return colors


def format_texture_source(texture: Any, target_channels: str = "RGB") -> NDArray[np.uint8] | None:
    """Bytes with the given channels, from a Pillow image or an array. Floats are from 0 to 1."""
    if texture is None:
        return None
    channels = _CHANNELS[arguments.choice("source_channels", target_channels, _CHANNELS)]
    if not hasattr(texture, "getbands"):
        given = arguments.numeric("a texture", texture)
        texture = (given * 255.0 if given.dtype.kind == "f" else given).astype(np.uint8)
        if texture.shape[2:] == (2,) and target_channels in ("RG", "GB"):
            return np.asarray(texture)
    pixels = rgba_pixels("a texture", texture)
    return np.ascontiguousarray((pixels if pixels.dtype == np.uint8 else pixels >> 8)[..., channels], np.uint8)


class Bounded:
    """The measures of `bounds`."""

    @property
    def bounds(self) -> NDArray[np.float64]:
        """The low and the high corner of a box around it."""
        raise NotImplementedError

    @property
    def centroid(self) -> NDArray[np.float64]:
        return np.asarray(self.bounds.mean(axis=0))

    @property
    def extents(self) -> NDArray[np.float64]:
        low, high = self.bounds
        return np.asarray(high - low)

    @property
    def scale(self) -> float:
        """The box's diagonal."""
        return float(np.sqrt((self.extents * self.extents).sum()))
