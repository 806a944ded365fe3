"""MP4 of the kind that every player takes: H.264, 8-bit 4:2:0, even sides, and its index at the front."""

from collections.abc import Iterable
from fractions import Fraction
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from softcg.extras import import_extra
from softcg.images.writing import on_white

# Code points of ITU-T H.273. Without them a player guesses from the size, and shifts the colours.
_BT709, _SRGB_CURVE = 1, 13
_LIMITED_RANGE = 1  # as FFmpeg numbers it
_LUMA = np.array([0.2126, 0.7152, 0.0722], np.float32)


def import_av() -> Any:
    return import_extra("av", "video", "writing MP4")


def write(file: BinaryIO, pictures: Iterable[NDArray[np.uint8]], size: tuple[int, int], fps: float) -> None:
    av = import_av()
    try:
        # By name, because FFmpeg opens the file a second time to move the index.
        with av.open(file.name, "w", format="mp4", options={"movflags": "+faststart"}) as container:
            stream = container.add_stream("libx264", Fraction(float(fps)).limit_denominator(1001), {"crf": "17"})
            codec = stream.codec_context
            codec.width, codec.height = (side + side % 2 for side in size)
            codec.pix_fmt, codec.color_range = "yuv420p", _LIMITED_RANGE
            codec.colorspace, codec.color_primaries, codec.color_trc = _BT709, _BT709, _SRGB_CURVE
            for index, picture in enumerate(pictures):
                frame = av.VideoFrame.from_ndarray(_planes(on_white(picture)), format="yuv420p")
                frame.pts = index
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
    except av.FFmpegError as error:
        raise OSError(error.errno, error.strerror) from error


def _planes(rgb: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """BT.709's Y, Cb and Cr, one after the other. An odd side gets its last row or column twice."""
    even = np.pad(rgb, [(0, rgb.shape[0] % 2), (0, rgb.shape[1] % 2), (0, 0)], "edge") / np.float32(255)
    half = (even[::2, ::2] + even[1::2, ::2] + even[::2, 1::2] + even[1::2, 1::2]) / 4
    half_luma = half @ _LUMA
    blue, red = ((half[..., channel] - half_luma) / (2 - 2 * _LUMA[channel]) for channel in (2, 0))
    planes = (16 + 219 * (even @ _LUMA), 128 + 224 * blue, 128 + 224 * red)
    return np.asarray(np.rint(np.concatenate(planes, axis=None)), np.uint8).reshape(-1, even.shape[1])
