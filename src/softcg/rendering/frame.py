"""The result of a render."""

import io
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from softcg import arguments
from softcg.errors import ArgumentError, ArgumentTypeError, MissingOutputError
from softcg.extras import import_extra
from softcg.images.colors import Rgba
from softcg.images.exact import depth_levels, encode_exr, encode_png
from softcg.images.outputs import ATTRIBUTE, OUTPUTS
from softcg.images.previews import radiance_as_color
from softcg.images.writing import FORMATS, encode_image
from softcg.saving import PathLike, as_path, replacing
from softcg.scene.camera import Camera
from softcg.settings import TRANSPARENT

SUFFIXES = (*FORMATS, ".npy", ".exr")
_OF_FLOATS = [name for name, output in OUTPUTS.items() if np.dtype(output.dtype).kind == "f"]


class Frame:
    """The outputs that were asked for, as `frame.depth` or `frame["depth"]`: plain arrays that the caller owns.

    `camera` is the one that was used, which may have been chosen automatically.
    """

    color: NDArray[np.uint8]
    radiance: NDArray[np.float32]
    depth: NDArray[np.float32]
    normal: NDArray[np.float32]
    position: NDArray[np.float64]
    instance: NDArray[np.int32]
    triangle: NDArray[np.int32]
    barycentric: NDArray[np.float32]
    uv: NDArray[np.float32]
    albedo: NDArray[np.float32]
    object_coordinates: NDArray[np.float32]

    def __init__(self, pictures: Mapping[str, NDArray[Any]], camera: Camera, background: Rgba = TRANSPARENT) -> None:
        self._pictures, self._background = dict(pictures), background
        self.camera = camera

    @property
    def outputs(self) -> tuple[str, ...]:
        return tuple(self._pictures)

    @property
    def size(self) -> tuple[int, int]:
        """(width, height)."""
        height, width = next(iter(self._pictures.values())).shape[:2]
        return width, height

    def __getitem__(self, output: str) -> NDArray[Any]:
        if output not in self._pictures:
            advice = f"; ask for it with render(..., outputs={(*self._pictures, output)})"
            if output not in OUTPUTS:
                advice = arguments.suggestion(output, [*self._pictures, *OUTPUTS, *dir(Frame)]) or advice
            raise MissingOutputError(f"the frame has no {output!r}, only {', '.join(self._pictures)}{advice}")
        return self._pictures[output]

    def __getattr__(self, output: str) -> NDArray[Any]:
        if output.startswith("_"):
            raise AttributeError(output)
        return self[output]

    def __setattr__(self, name: str, value: Any) -> None:
        if name in OUTPUTS:
            self._pictures[name] = value
        else:
            super().__setattr__(name, value)

    def __iter__(self) -> Iterator[str]:
        return iter(self._pictures)

    def picture(self, output: str | None = None) -> NDArray[np.uint8]:
        """An output as RGBA to look at. The default is colour, or the first."""
        name = self._or_default(output)
        if name == "color":
            return self.color
        if name == "radiance":
            return radiance_as_color(self.radiance)
        covered = self._covered(name)
        with np.errstate(invalid="ignore"):
            rgb = np.nan_to_num(OUTPUTS.get(name, ATTRIBUTE).preview(self[name], covered)).clip(0, 1)
        return np.asarray(
            np.rint(np.where(covered[..., None], np.dstack([rgb, covered]), self._background) * 255), np.uint8
        )

    def save(self, path: PathLike, output: str | None = None, *, depth_scale: float | None = None) -> Path:
        """Write one output: as its `picture` to .png, .jpg or .webp, or as its exact values to .npy or .exr.

        depth_scale: write depth as a 16-bit PNG with so many levels for each unit, as datasets do: 1000 for metres.
        """
        target = as_path("path", path)
        suffix = arguments.choice(f"the suffix of {target}", target.suffix.lower(), SUFFIXES)
        name = "radiance" if output is None and suffix == ".exr" and "radiance" in self else self._or_default(output)
        if depth_scale is not None:
            name = "depth" if output is None else name
            if (name, suffix) != ("depth", ".png"):
                raise ArgumentError(f"depth_scale is for depth in a .png file, not for {name} in {target}")
            levels = depth_levels(self[name], arguments.positive("depth_scale", depth_scale), ", or save a .npy file")
        values = self[name]
        with replacing(target) as file:
            if depth_scale is not None:
                file.write(encode_png(levels))
            elif suffix == ".npy":
                np.save(file, values)
            else:
                file.write(encode_output(self, name, suffix))
        return target

    def _repr_png_(self) -> bytes:
        """How Jupyter shows a frame."""
        return encode_image(self.picture(), ".png")

    def __repr__(self) -> str:
        return f"<Frame {self.size[0]}x{self.size[1]}: {', '.join(self._pictures)}>"

    def _or_default(self, output: str | None) -> str:
        if isinstance(output, str):
            return output
        if output is not None:
            raise ArgumentTypeError(f"output must be the name of one output, not {output!r}")
        return "color" if "color" in self._pictures else self.outputs[0]

    def _covered(self, name: str) -> NDArray[np.bool_]:
        """Where there is a surface. A black albedo looks like the background, so surer outputs are asked first."""
        sure = [each for each in ("instance", "depth", "normal", "position", "barycentric") if each in self]
        source = sure[0] if sure and name != "triangle" else name
        values = np.atleast_3d(self[source])
        is_set = ~np.isnan(values) & (values != OUTPUTS.get(source, ATTRIBUTE).background)
        return np.asarray(is_set.any(axis=2))


class Frames:
    """The outputs of `render_worlds`. `frames.depth` or `frames["depth"]` is one array, with a row for each world.

    `frames[3]` is one world's Frame, which shares that memory. `cameras` are those that were used.
    """

    def __init__(
        self, pictures: Mapping[str, NDArray[Any]], cameras: Sequence[Camera], background: Rgba = TRANSPARENT
    ) -> None:
        self._pictures, self._background = dict(pictures), background
        self.cameras = tuple(cameras)

    @property
    def outputs(self) -> tuple[str, ...]:
        return tuple(self._pictures)

    @property
    def size(self) -> tuple[int, int]:
        """(width, height)."""
        return self[0].size

    @overload
    def __getitem__(self, key: str) -> NDArray[Any]: ...
    @overload
    def __getitem__(self, key: int) -> Frame: ...
    def __getitem__(self, key: str | int) -> NDArray[Any] | Frame:
        if isinstance(key, str):
            if key not in self._pictures and hasattr(Frame, key):
                raise MissingOutputError(f"{key} is for one world's frame, as in frames[0].{key}")
            return Frame(self._pictures, self.cameras[0])[key]
        world = arguments.integer("the index of a world", key, -len(self), len(self) - 1)
        return Frame(
            {name: each[world] for name, each in self._pictures.items()}, self.cameras[world], self._background
        )

    def __getattr__(self, output: str) -> NDArray[Any]:
        if output.startswith("_"):
            raise AttributeError(output)
        return self[output]

    def __len__(self) -> int:
        return len(self.cameras)

    def __iter__(self) -> Iterator[Frame]:
        return (self[world] for world in range(len(self)))

    def __repr__(self) -> str:
        return f"<Frames: {len(self)} of {self.size[0]}x{self.size[1]}: {', '.join(self._pictures)}>"


def check_format(output: str, suffix: str) -> None:
    """Raise now what saving an output with one of SUFFIXES would."""
    if suffix.lower() == ".exr":
        arguments.choice("the output of an .exr file", output, _OF_FLOATS)
        import_extra("OpenEXR", "exr", "writing an .exr file")


def encode_output(frame: Frame, output: str, suffix: str) -> bytes:
    """What `Frame.save` would write."""
    check_format(output, suffix)
    if suffix.lower() == ".exr":
        return encode_exr(frame[output])
    if suffix.lower() != ".npy":
        return encode_image(frame.picture(output), suffix.lower())
    encoded = io.BytesIO()
    np.save(encoded, frame[output])
    return encoded.getvalue()
