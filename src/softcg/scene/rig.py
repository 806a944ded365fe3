"""What is attached to a scene's nodes besides their content: clips, skins, morph targets and cameras."""

import itertools
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, SupportsInt, cast

import numpy as np

from softcg import arguments
from softcg.errors import ArgumentError, ArgumentTypeError, NotFoundError
from softcg.geometry.factors import Factors
from softcg.geometry.vectors import FloatArray
from softcg.scene.camera import Camera
from softcg.scene.clips import AnyTrack, Clip, PropertyTrack, Subject, Track
from softcg.scene.deformation import MorphTargets, Skin

ClipKey = Clip | str | int
ClipChoice = ClipKey | Sequence[ClipKey] | None


class Clips(tuple[Clip, ...]):
    """`scene.clips[0]` or `scene.clips["Run"]`."""

    __slots__ = ()

    def __getitem__(self, key: Any) -> Any:
        return super().__getitem__(index_of("clip", key, [clip.name for clip in self]) if isinstance(key, str) else key)


class Mount(NamedTuple):
    """A camera in the frame of a node."""

    node: int
    camera: Camera
    name: str | None


@dataclass(eq=False)
class Rig:
    """Names nodes only by their ids. What it holds is immutable, so copies of a scene share it."""

    clips: list[Clip] = field(default_factory=list)
    mounts: list[Mount] = field(default_factory=list)
    skins: dict[int, Skin] = field(default_factory=dict)
    morph_targets: dict[int, MorphTargets] = field(default_factory=dict)
    weights: dict[int, FloatArray] = field(default_factory=dict)
    # As a file gave them. A matrix alone cannot say which axis is mirrored, or how one of no length is turned.
    factors: dict[int, Factors] = field(default_factory=dict)

    def chosen(self, choice: ClipChoice) -> tuple[Clip, ...]:
        """The clips that a `clip=` argument means. None is the first, if there is one."""
        if choice is None:
            return tuple(self.clips[:1])
        keys = choice if isinstance(choice, list | tuple) else [choice]
        if any(isinstance(key, Clip) and key not in self.clips for key in keys):
            raise NotFoundError(f"{choice} is not among this scene's clips; choose by name or index")
        names = [clip.name for clip in self.clips]
        return tuple(key if isinstance(key, Clip) else self.clips[index_of("clip", key, names)] for key in keys)

    def check_track(self, track: Track) -> None:
        targets = len(self.morph_targets.get(id_of(track.node), ()))
        if track.morph_target is not None:
            if track.morph_target >= targets:
                raise ArgumentError(f"node {track.node} has {targets} morph targets, so none is {track.morph_target}")
        elif track.channel == "weights" and track.values.shape[-1] != targets:
            raise ArgumentError(
                f"node {track.node} has {targets} morph targets, but its track has {track.values.shape[-1]} weights"
            )

    def include(self, other: "Rig", ids: Mapping[int, int]) -> None:
        """Take on another scene's rig, whose nodes were copied here under new ids. Clips of one name join."""
        incoming = [Clip(_renumbered(clip.tracks, ids), clip.name) for clip in other.clips]
        for index, own in enumerate(self.clips):
            if twin := next((clip for clip in incoming if clip.name == own.name), None):
                incoming.remove(twin)
                self.clips[index] = Clip(own.tracks + twin.tracks, own.name)
        self.clips += incoming
        self.mounts += [mount._replace(node=ids[mount.node]) for mount in other.mounts]
        self.skins |= {ids[node]: skin.on(ids[id_of(j)] for j in skin.joints) for node, skin in other.skins.items()}
        self.morph_targets |= {ids[node]: targets for node, targets in other.morph_targets.items()}
        self.weights |= {ids[node]: weights for node, weights in other.weights.items()}
        self.factors |= {ids[node]: factors for node, factors in other.factors.items()}

    def forget(self, nodes: Collection[int]) -> None:
        """Drop all that belongs to nodes which are about to be removed."""
        for node, skin in self.skins.items():
            if node not in nodes and (needed := [joint for joint in skin.joints if joint in nodes]):
                raise ArgumentError(
                    f"node {needed[0]} is a joint in the skin of node {node}; remove that node or its skin first"
                )
        for table in (self.skins, self.morph_targets, self.weights, self.factors):
            for node in nodes:
                table.pop(node, None)
        self.mounts = [mount for mount in self.mounts if mount.node not in nodes]
        self._drop_tracks(lambda track: track.node in nodes)

    def keep_subjects(self, held: Iterable[object]) -> None:
        """Drop the tracks of the materials, lights and cameras that no node holds any longer."""
        tracks = (track for clip in self.clips for track in clip.tracks)
        gone: set[Subject] = {track.subject for track in tracks if isinstance(track, PropertyTrack)}
        for each in itertools.chain((mount.camera for mount in self.mounts), held):
            if not gone:
                return
            gone -= {each}
        self._drop_tracks(lambda track: isinstance(track, PropertyTrack) and track.subject in gone)

    def _drop_tracks(self, is_dropped: Callable[[AnyTrack], bool]) -> None:
        self.clips = [kept for clip in self.clips if (kept := _without(clip, is_dropped)).tracks]


def index_of(kind: str, key: object, names: Sequence[str | None]) -> int:
    """The place of a clip, a camera or the like, which `key` gives by name or by index."""
    if isinstance(key, bool) or not isinstance(key, str | int | np.integer):
        raise ArgumentTypeError(f"{kind} must be a name or an index, not {key!r}")
    if isinstance(key, str) and key in names:
        return names.index(key)
    if not isinstance(key, str) and -len(names) <= key < len(names):
        return int(key) % len(names)
    listed = ", ".join(str(index) if name is None else f"{index} {name!r}" for index, name in enumerate(names))
    known = f"the {kind}s are {listed}" if names else f"there are no {kind}s"
    raise NotFoundError(f"there is no {kind} {key!r}: {known}{arguments.suggestion(key, names)}")


def id_of(node: object) -> int:
    """For tracks and skins that are in a rig, where a node is always its id."""
    return int(cast(SupportsInt, node))


def _renumbered(tracks: Iterable[AnyTrack], ids: Mapping[int, int]) -> list[AnyTrack]:
    return [track.on(ids[id_of(track.node)]) if isinstance(track, Track) else track for track in tracks]


def _without(clip: Clip, is_dropped: Callable[[AnyTrack], bool]) -> Clip:
    tracks = [track for track in clip.tracks if not is_dropped(track)]
    return clip if len(tracks) == len(clip.tracks) else Clip(tracks, clip.name)
