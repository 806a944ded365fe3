"""One joint: how a single number poses a node."""

import math
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, get_args

import numpy as np

from softcg import arguments
from softcg.errors import ArgumentError, ArgumentTypeError
from softcg.geometry.portable import compose, sin_cos
from softcg.geometry.vectors import FloatArray, Vector, as_direction

JointKind = Literal["revolute", "continuous", "prismatic", "fixed", "floating", "planar"]

KINDS: tuple[JointKind, ...] = get_args(JointKind)
# These have one degree of freedom. The others have no value: their node's `transform` is their pose.
KINDS_WITH_A_VALUE = ("revolute", "continuous", "prismatic")
# Far beyond any real joint, and small enough that no pose overflows.
LARGEST_VALUE = 1e15


class Mimic(NamedTuple):
    """The rule of a joint that follows another: its value is `multiplier` times the leader's, plus `offset`."""

    leader: str | int
    multiplier: float = 1.0
    offset: float = 0.0


@dataclass(frozen=True, slots=True)
class Joint:
    """A joint as it stood when it was asked for. Values and limits are radians, or metres if it is prismatic."""

    name: str
    kind: JointKind
    node_id: int
    axis: Vector  # of unit length, in the node's own frame
    limits: tuple[float, float] | None
    mimic: Mimic | None
    value: float

    @property
    def is_settable(self) -> bool:
        """Whether `set_joints` takes a value for it."""
        return self.kind in KINDS_WITH_A_VALUE and self.mimic is None

    @property
    def is_within_limits(self) -> bool:
        return self.limits is None or self.limits[0] <= self.value <= self.limits[1]

    def at(self, value: object) -> "Joint":
        checked = arguments.number(f"the value of the joint {self.name!r}", value, -LARGEST_VALUE, LARGEST_VALUE)
        return replace(self, value=checked)


@dataclass(frozen=True, slots=True, eq=False)
class Motion:
    """A joint's pose as a function of its value. The matrix products are done once, so that posing is cheap."""

    origin: FloatArray  # the pose at value 0
    rate: FloatArray  # its first derivative there
    bend: FloatArray | None  # and its second, for a joint that turns

    @staticmethod
    def of(joint: Joint, origin: FloatArray) -> "Motion":
        x, y, z = joint.axis
        step = np.zeros((4, 4))
        if joint.kind == "prismatic":
            step[:3, 3] = x, y, z
            return Motion(origin, compose(origin, step), None)
        step[:3, :3] = (0, -z, y), (z, 0, -x), (-y, x, 0)
        rate = compose(origin, step)
        return Motion(origin, rate, compose(rate, step))

    def pose(self, value: float) -> FloatArray:
        if self.bend is None:
            return self.origin + value * self.rate
        sine, cosine = sin_cos(math.degrees(value))
        return self.origin + sine * self.rate + (1 - cosine) * self.bend  # Rodrigues' formula


def new_joint(name: object, node_id: int, kind: object, axis: object, limits: object, mimic: object) -> Joint:
    """A joint at value 0, from a caller's arguments."""
    if not isinstance(name, str):
        raise ArgumentTypeError(f"a joint's name must be text, not {name!r}")
    known = arguments.choice("kind", kind, KINDS)
    if limits is not None and known not in ("revolute", "prismatic"):
        raise ArgumentError(f"a {known} joint has no limits")
    if mimic is not None and known not in KINDS_WITH_A_VALUE:
        raise ArgumentError(f"a {known} joint has no value, so it cannot mimic another")
    return Joint(name, known, node_id, as_direction("axis", axis), _limits(limits), _mimic(mimic), 0.0)


def _limits(given: object) -> tuple[float, float] | None:
    if given is None:
        return None
    lower, upper = arguments.array("limits", given, (2,), finite=False).tolist()
    if not lower <= upper:
        raise ArgumentError(f"limits must be (lower, upper), not ({lower:g}, {upper:g})")
    return lower, upper


def _mimic(given: object) -> Mimic | None:
    if given is None:
        return None
    parts = given if isinstance(given, tuple | list) else (given,)
    if not 1 <= len(parts) <= 3 or not isinstance(parts[0], str | int):
        raise ArgumentTypeError(f"mimic must be a joint's name, or (name, multiplier, offset), not {given!r}")
    leader, multiplier, offset = Mimic(*parts)
    return Mimic(leader, arguments.number("the multiplier", multiplier), arguments.number("the offset", offset))
