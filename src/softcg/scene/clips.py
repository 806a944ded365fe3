"""Keyframes, and the values between them, as in appendix C of the glTF 2.0 specification."""

import copy
from collections.abc import Callable, Iterable
from typing import Any, Literal, Protocol, get_args

import numpy as np
from numpy.typing import ArrayLike

from softcg import arguments
from softcg.errors import ArgumentError, ArgumentTypeError
from softcg.geometry.quaternions import slerp
from softcg.geometry.vectors import FloatArray
from softcg.scene.camera import Camera
from softcg.scene.lights import Light
from softcg.scene.material import Material


class HasId(Protocol):
    @property
    def id(self) -> int: ...


NodeKey = HasId | str | int  # a node, its name or its id
Channel = Literal["translation", "rotation", "scale", "weights", "visible"]
Interpolation = Literal["step", "linear", "cubic"]

Subject = Material | Light | Camera
Properties = dict[str, list[float]]
# Gives a copy of a subject with some properties set. It can be pickled, and the file's reader supplies it.
Setter = Callable[[Any, Properties], Any]

_WIDTHS: dict[Channel, int | None] = {"translation": 3, "rotation": 4, "scale": 3, "weights": None, "visible": 1}


class _Keyframes(arguments.Frozen):
    channel: str
    times: FloatArray
    values: FloatArray
    interpolation: Interpolation

    def __init__(
        self, channel: str, times: ArrayLike, values: ArrayLike, interpolation: Interpolation, width: int | None
    ) -> None:
        self._set(
            channel=channel,
            times=arguments.array("times", times, (None,)),
            interpolation=arguments.choice("interpolation", interpolation, get_args(Interpolation)),
        )
        if not len(self.times) or (np.diff(self.times) < 0).any():
            raise ArgumentError("times must hold at least one time, and never decrease")
        slopes = (3,) if interpolation == "cubic" else ()
        self._set(values=arguments.array("values", values, (len(self.times), *slopes, width)))

    def __call__(self, time: float) -> FloatArray:
        """The value at a time."""
        before = int(np.searchsorted(self.times, arguments.number("time", time), side="right")) - 1
        start: FloatArray = self._keys[max(before, 0)]
        if before in (-1, len(self.times) - 1) or self.interpolation == "step":
            return start
        end: FloatArray = self._keys[before + 1]
        span = float(self.times[before + 1] - self.times[before])
        t = (time - float(self.times[before])) / span
        if self.interpolation == "linear":
            return slerp(start, end, t) if self.channel == "rotation" else start + t * (end - start)
        value = _hermite(start, span * self.values[before, 2], end, span * self.values[before + 1, 0], t)
        # Half way from q to -q, a spline can pass through zero, which is no rotation at all.
        return start if self.channel == "rotation" and not value.any() else value

    @property
    def _keys(self) -> FloatArray:
        return self.values[:, 1] if self.interpolation == "cubic" else self.values


class Track(_Keyframes):
    """How one channel of one node changes with time. Outside its keys, it holds the first or the last.

    node: the node, its name or its id. In a scene's clips it is always the id.
    times: (k,) seconds, in order.
    values: a row for each time: (x, y, z), a quaternion (x, y, z, w), a weight for each morph target,
        or for "visible" one number, which hides the node and all below it while it is 0.
        For "cubic" they are (k, 3, width): the slope into the key, its value, and the slope out, per second.
    morph_target: for "weights", the index of the only one to set. Its rows then have one number.
    """

    node: NodeKey
    channel: Channel
    morph_target: int | None = None

    def __init__(
        self,
        node: NodeKey,
        channel: Channel,
        times: ArrayLike,
        values: ArrayLike,
        interpolation: Interpolation = "linear",
        *,
        morph_target: int | None = None,
    ) -> None:
        width = _WIDTHS[arguments.choice("channel", channel, get_args(Channel))]
        if morph_target is not None and channel != "weights":
            raise ArgumentError(f"morph_target is for the channel 'weights', not {channel!r}")
        if morph_target is not None:
            width, morph_target = 1, arguments.integer("morph_target", morph_target, 0)
        super().__init__(channel, times, values, interpolation, width)
        self._set(node=node, morph_target=morph_target)
        if channel == "rotation" and not self._keys.any(axis=1).all():
            raise ArgumentError("values hold the rotation (0, 0, 0, 0); no turn is (0, 0, 0, 1)")

    def on(self, node: NodeKey) -> "Track":
        """The same keys for another node."""
        track = copy.copy(self)
        track._set(node=node)
        return track

    def __repr__(self) -> str:
        return f"<Track: {self.channel} of node {self.node!r}, {len(self.times)} keys, {self.interpolation}>"


class PropertyTrack(_Keyframes):
    """How a property of a material, a light or a camera changes with time, whichever nodes hold that.

    The channel and the values are in a file's own terms, so that they are interpolated as its format says.
    """

    node = None
    subject: Subject
    setter: Setter

    def __init__(
        self,
        subject: Subject,
        setter: Setter,
        channel: str,
        times: ArrayLike,
        values: ArrayLike,
        interpolation: Interpolation = "linear",
    ) -> None:
        super().__init__(channel, times, values, interpolation, None)
        self._set(subject=subject, setter=setter)

    def on(self, subject: Subject) -> "PropertyTrack":
        """The same keys for another subject."""
        track = copy.copy(self)
        track._set(subject=subject)
        return track

    def __repr__(self) -> str:
        return f"<PropertyTrack: {self.channel}, {len(self.times)} keys, {self.interpolation}>"


AnyTrack = Track | PropertyTrack


class Clip(arguments.Frozen):
    """Tracks that play together. Made by `Scene.add_clip`.

    duration: the time of the last key, in seconds.
    """

    name: str | None
    tracks: tuple[AnyTrack, ...]
    duration: float

    def __init__(self, tracks: Iterable[AnyTrack], name: str | None = None) -> None:
        if not isinstance(name, str | None):
            raise ArgumentTypeError(f"name must be text, not {name!r}")
        self._set(name=name, tracks=tuple(tracks))
        self._set(duration=max([0.0, *(float(track.times[-1]) for track in self.tracks)]))

    def __repr__(self) -> str:
        name = "" if self.name is None else f" {self.name!r}"
        return f"<Clip{name}: {self.duration:g} s, {len(self.tracks)} tracks>"


def _hermite(start: FloatArray, slope_out: FloatArray, end: FloatArray, slope_in: FloatArray, t: float) -> FloatArray:
    rest = 1 - t
    return start + t * t * (3 - 2 * t) * (end - start) + t * rest * (rest * slope_out - t * slope_in)
