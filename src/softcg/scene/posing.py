"""A scene at one moment: clips move its nodes, and then morph targets and skins deform their meshes."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from softcg import arguments
from softcg.arguments import derived
from softcg.errors import ArgumentError
from softcg.geometry.boxes import posed_boxes
from softcg.geometry.factors import Factors, factors_of
from softcg.geometry.mesh import Mesh, bounds_of, join_into_shell
from softcg.geometry.portable import compose, transform_points
from softcg.geometry.poses import invert_affine
from softcg.geometry.quaternions import from_quaternion
from softcg.geometry.splats import Splats
from softcg.geometry.vectors import FloatArray, cross, dot
from softcg.processes import cached_property
from softcg.scene.clips import Clip, Properties, PropertyTrack, Setter, Subject, Track
from softcg.scene.deformation import Deformable, MorphTargets, Skin, morphed, skinned
from softcg.scene.rig import ClipChoice, id_of
from softcg.scene.tree import Content, Entry, PlacedSplats, Tree

S = TypeVar("S", bound=Subject)

# A sweep looks at this many evenly spaced times, and at no more than as many keys.
SWEEP_TIMES = 25
# A crowd gets fewer: its layout decides the picture, and each pose costs as much as a frame.
SWEEP_TRACKS, FEWEST_SWEEP_TIMES = 5000, 4
# Of each pose it keeps about this many points, and the outermost along the 13 axes of a cube's symmetry.
SWEEP_POINTS = 2000
_AXES = [axis for axis in itertools.product((-1, 0, 1), repeat=3) if axis > (0, 0, 0)]
# Instances with more vertices than this between them are framed by their boxes.
MOST_INSTANCED_POINTS = 1 << 20
_BATCH = 1 << 12  # instances that are posed at a time, so that the temporaries stay in the cache
_IDENTITY = np.eye(4)


class Deformation(NamedTuple):
    """All that decides a deformed mesh. The arrays are bytes, so that it can be looked up."""

    mesh: Mesh
    targets: MorphTargets | None
    weights: bytes
    skin: Skin | None
    posed_from_model: bytes

    def make(self) -> Mesh:
        shape = Deformable.of(self.mesh)
        with np.errstate(all="ignore"):  # a vertex that is not finite stays so, and the renderer reports it
            if self.targets is not None:
                shape = morphed(shape, self.targets, np.frombuffer(self.weights))
            if self.skin is not None:
                shape = skinned(shape, self.skin, np.frombuffer(self.posed_from_model).reshape(-1, 4, 4))
        return self.mesh.with_vertices(*shape).in_space(self.mesh.space)


class Lineage(NamedTuple):
    """Some nodes and all above them, parents first."""

    rows: dict[int, int]  # by id
    parents: NDArray[np.int64]  # the row of each one's; -1 for none
    transforms: FloatArray  # (n, 4, 4), parent_from_model


class Pose:
    """A tree at one moment. It holds only what differs from the tree, and is good until that is next edited."""

    def __init__(self, tree: Tree, clips: tuple[Clip, ...] = (), time: float = 0.0, *, deform: bool = True) -> None:
        self.tree, self.version, self.clips, self.time = tree, tree.version, clips, time
        # By id.
        self.transforms: dict[int, FloatArray] = {}
        self.visible: dict[int, bool] = {}
        self.meshes: dict[int, Mesh] = {}
        self._placed: dict[int, tuple[FloatArray, bool]] = {}
        if deform and (clips or tree.rig.skins or tree.rig.weights):
            self._deform(self._play())

    @staticmethod
    def at(tree: Tree, time: float | None, clip: ClipChoice) -> "Pose":
        """From the arguments of `Scene.at`."""
        if time is None and clip is None:
            return Pose(tree)
        clips = tree.rig.chosen(clip)
        if time is None:
            raise ArgumentError("clip needs a time, in seconds; without one the scene is in its rest pose")
        return Pose(tree, clips, arguments.number("time", time))

    def content(self, entry: Entry) -> Content:
        return self.meshes.get(entry.id, entry.content)

    @cached_property
    def properties(self) -> dict[Subject, tuple[Setter, Properties]]:
        """What the clips set in materials, lights and cameras."""
        found: dict[Subject, tuple[Setter, Properties]] = {}
        for track in (track for clip in self.clips for track in clip.tracks if isinstance(track, PropertyTrack)):
            found.setdefault(track.subject, (track.setter, {}))[1][track.channel] = track(self.time).tolist()
        return found

    def animated(self, subject: S) -> S:
        """A material, a light or a camera as it is now. That is a new copy, if a clip sets anything in it."""
        if subject not in self.properties:
            return subject
        setter, properties = self.properties[subject]
        animated: S = setter(subject, properties)
        return animated

    def place(self, entry: Entry) -> tuple[FloatArray, bool]:
        """Its world_from_model, and whether it is drawn."""
        chain = [entry]
        while chain[-1].id not in self._placed and (parent := chain[-1].parent) is not None:
            chain.append(self.tree.entries[parent])
        for each in reversed(chain):
            if each.id not in self._placed:
                pose, is_drawn = self.transforms.get(each.id, each.transform), self.visible.get(each.id, each.visible)
                if each.parent is not None:
                    above, is_above_drawn = self._placed[each.parent]
                    pose, is_drawn = compose(above, pose), is_drawn and is_above_drawn
                self._placed[each.id] = pose, is_drawn
        return self._placed[entry.id]

    def forget_places(self) -> None:
        self._placed = {}

    def lineage(self, entries: Iterable[Entry]) -> Lineage:
        """For placing many at once, which a kernel does far quicker than `place`."""
        rows: dict[int, int] = {}
        parents: list[int] = []
        transforms = []
        for entry in entries:
            chain = [] if entry.id in rows else [entry]
            while chain and (parent := chain[-1].parent) is not None and parent not in rows:
                chain.append(self.tree.entries[parent])
            for each in reversed(chain):
                rows[each.id] = len(parents)
                parents.append(-1 if each.parent is None else rows[each.parent])
                transforms.append(self.transforms.get(each.id, each.transform))
        return Lineage(rows, np.array(parents, np.int64), np.array(transforms).reshape(-1, 4, 4))

    def instance_poses(self, entry: Entry) -> FloatArray:
        """(n, 4, 4): world_from_model for the instances that are attached."""
        assert entry.instances
        pose, transforms = self.place(entry)[0], entry.instances.transforms
        if entry.instances.detached:
            transforms = transforms[entry.instances.attached()]
        if np.array_equal(pose, _IDENTITY):
            return transforms
        return np.concatenate([compose(pose, each) for each in _batches(transforms)])

    def placed_meshes(self) -> Iterator[tuple[Mesh, FloatArray]]:
        """Each mesh that is drawn, with the (n, 4, 4) world_from_model of one node or of its instances."""
        for _, entry in sorted(self.tree.entries.items()):
            if isinstance(mesh := self.content(entry), Mesh) and self.place(entry)[1]:
                yield mesh, self.place(entry)[0][None]
            elif entry.instances and self.place(entry)[1] and len(poses := self.instance_poses(entry)):
                yield entry.instances.mesh, poses

    def placed_splats(self) -> list[PlacedSplats]:
        """Those that are drawn."""
        entries = (self.tree.entries[node] for node in sorted(self.tree.with_splats))
        return [
            PlacedSplats(entry.id, entry.content, self.place(entry)[0])
            for entry in entries
            if isinstance(entry.content, Splats) and len(entry.content) and self.place(entry)[1]
        ]

    def refuse_splats(self, who: str) -> None:
        """For what knows only triangles, lines and points."""
        for node, _, _ in self.placed_splats():
            raise ArgumentError(
                f"node {self.tree.entries[node].name or node!r} holds Gaussian splats, which {who} cannot see. "
                'Render with method="zbuffer" and a camera that keeps lines straight, or hide the node'
            )

    def points(self) -> FloatArray:
        of_meshes = (_placed(mesh.drawn_vertices, poses) for mesh, poses in self.placed_meshes())
        of_splats = (transform_points(pose, splats.means) for _, splats, pose in self.placed_splats())
        return np.concatenate([np.zeros((0, 3)), *of_meshes, *of_splats])

    def outline(self, *, with_splats: bool = True) -> FloatArray:
        """`points`, or for very many instances or vertices far fewer that enclose them. See `Splats.outline`."""
        of_splats = (transform_points(pose, splats.outline) for _, splats, pose in self.placed_splats() if with_splats)
        return np.concatenate([np.zeros((0, 3)), *itertools.starmap(_outline, self.placed_meshes()), *of_splats])

    def bounds(self, *, with_splats: bool = True) -> FloatArray:
        corners = [_bounds(mesh, poses) for mesh, poses in self.placed_meshes() if len(mesh.drawn_vertices)]
        corners += [transform_points(pose, splats.means) for _, splats, pose in self.placed_splats() if with_splats]
        if not corners:
            raise ArgumentError("the scene is empty, so it has no bounds")
        return bounds_of(np.concatenate(corners))

    def triangles(self) -> FloatArray:
        placed = (
            _placed(mesh.vertices, poses).reshape(len(poses), -1, 3)[:, mesh.faces].reshape(-1, 3, 3)
            for mesh, poses in self.placed_meshes()
            if len(mesh.faces)
        )
        return np.concatenate([np.zeros((0, 3, 3)), *placed])

    def as_tree(self) -> tuple[Tree, Mapping[Any, Any]]:
        """A copy of the tree that stands so, with nothing left to animate; and what replaces each subject in it."""
        posed = self.tree.bare_copy()
        for name, values in (("transform", self.transforms), ("visible", self.visible), ("content", self.meshes)):
            for node, value in values.items():
                setattr(posed.entries[node], name, value)
        copies: dict[Any, Any] = {subject: self.animated(subject) for subject in self.properties}
        for entry in posed.entries.values() if copies else ():
            entry.content = copies.get(entry.content, entry.content)
            entry.materials = tuple(copies.get(each, each) for each in entry.materials)
        posed.rig.mounts = [each._replace(camera=copies.get(each.camera, each.camera)) for each in posed.rig.mounts]
        return posed, copies

    def _play(self) -> dict[int, FloatArray]:
        """Returns the weights of the morph targets."""
        weights, moved = dict(self.tree.rig.weights), dict[int, Factors]()
        for track in _node_tracks(self.clips):
            node, value = id_of(track.node), track(self.time)
            if track.morph_target is not None:
                weights[node] = weights[node].copy()
                weights[node][track.morph_target] = value[0]
            elif track.channel == "weights":
                weights[node] = value
            elif track.channel == "visible":
                self.visible[node] = bool(value[0])
            else:
                factors = moved.get(node) or _rest(self.tree, self.tree.entries[node])
                part = from_quaternion(value)[:3, :3] if track.channel == "rotation" else value
                moved[node] = factors._replace(**{track.channel: part})
        self.transforms = {node: factors.matrix() for node, factors in moved.items()}
        return weights

    def _deform(self, weights: dict[int, FloatArray]) -> None:
        """Meshes that the last pose deformed in the same way are reused, with all that was packed for them."""
        rig, earlier, made = self.tree.rig, self.tree.derived.get("deformed", {}), dict[Deformation, Mesh]()
        for node in rig.skins.keys() | weights.keys():
            entry, own = self.tree.entries[node], weights.get(node, np.zeros(0))
            skin, targets = rig.skins.get(node), rig.morph_targets[node] if own.any() else None
            if skin is not None or targets is not None:
                assert isinstance(entry.content, Mesh)
                matrices = b"" if skin is None else self._joint_matrices(entry, skin).tobytes()
                how = Deformation(entry.content, targets, own.tobytes(), skin, matrices)
                self.meshes[node] = made[how] = made.get(how) or earlier.get(how) or how.make()
        self.tree.derived["deformed"] = made

    def _joint_matrices(self, entry: Entry, skin: Skin) -> FloatArray:
        """The joints alone place a skin in the world, so these undo the pose of the node that holds it."""
        joints = np.array([self.place(self.tree.entries[id_of(joint)])[0] for joint in skin.joints])
        world_from_model, own = compose(joints, skin.joint_from_model), self.place(entry)[0]
        x, y, z = own[:3, :3].T.tolist()
        if dot(x, cross(y, z)) == 0:  # a node that is scaled to nothing takes its mesh with it
            return world_from_model
        return compose(invert_affine(own), world_from_model)


def swept_points(tree: Tree, clips: tuple[Clip, ...], *, with_splats: bool = True) -> FloatArray:
    """Points that outline all of the motion. They are kept until the tree is edited."""
    key, memo = (tree.version, clips), "sweep" if with_splats or not tree.with_splats else "sweep of meshes"
    known: tuple[object, FloatArray] | None = tree.derived.get(memo)
    if known is None or known[0] != key:
        known = tree.derived[memo] = key, arguments.read_only(np.concatenate(list(_sweep(tree, clips, with_splats))))
    return known[1]


def join_shells(tree: Tree) -> None:
    """For a tree whose meshes are new. Those that only ever appear together, in one pose, become one shell."""
    places: dict[Mesh, set[bytes]] = {}
    with np.errstate(all="ignore"):
        for mesh, poses in Pose(tree, deform=False).placed_meshes():
            places.setdefault(mesh, set()).add((poses + 0.0).tobytes())
    together: dict[frozenset[bytes], list[Mesh]] = {}
    for mesh, where in places.items():
        together.setdefault(frozenset(where), []).append(mesh)
    for meshes in together.values():
        join_into_shell(meshes)


def _node_tracks(clips: tuple[Clip, ...]) -> list[Track]:
    return [track for clip in clips for track in clip.tracks if isinstance(track, Track)]


def _sweep(tree: Tree, clips: tuple[Clip, ...], with_splats: bool) -> Iterator[FloatArray]:
    if not (tracks := _node_tracks(clips)):
        yield Pose(tree).outline(with_splats=with_splats)
        return
    keys = np.unique(np.concatenate([track.times for track in tracks]))
    count = min(max(SWEEP_TRACKS // len(tracks), FEWEST_SWEEP_TIMES), SWEEP_TIMES)
    even = keys[0] + (keys[-1] - keys[0]) * np.arange(count) / (count - 1)
    for time in np.union1d(even, keys[:: 1 + len(keys) // count]).tolist():
        points = Pose(tree, clips, time).outline(with_splats=with_splats)
        yield points[:: 1 + len(points) // SWEEP_POINTS].copy()
        if len(points) >= SWEEP_POINTS:
            x, y, z = np.ascontiguousarray(points.T)
            reaches = (a * x + b * y + c * z for a, b, c in _AXES)
            yield points[[end for reach in reaches for end in (reach.argmin(), reach.argmax())]]


def _rest(tree: Tree, entry: Entry) -> Factors:
    given = tree.rig.factors.get(entry.id)
    is_current = given is not None and np.array_equal(given.matrix(), entry.transform)
    return given if given and is_current else factors_of(entry.transform)


def _batches(poses: FloatArray) -> list[FloatArray]:
    return np.split(poses, range(_BATCH, len(poses), _BATCH))


def _placed(points: FloatArray, poses: FloatArray) -> FloatArray:
    """Every point in every pose, with the bits of `transform_points`."""
    if len(poses) == 1:
        return transform_points(poses[0], points)
    x, y, z, shift = np.moveaxis(poses[:, None, :3], -1, 0)
    with np.errstate(all="ignore"):
        return np.asarray(x * points[:, :1] + y * points[:, 1:2] + z * points[:, 2:] + shift).reshape(-1, 3)


def _boxes(mesh: Mesh, poses: FloatArray) -> FloatArray:
    """(2, n, 3): the low and the high corner around each instance."""
    with np.errstate(all="ignore"):
        return np.concatenate([posed_boxes(each, mesh.bounds[None]) for each in _batches(poses)], axis=1)


def _bounds(mesh: Mesh, poses: FloatArray) -> FloatArray:
    """Exact. Only the instances whose boxes reach past what has been found have their vertices looked at."""
    found = bounds_of(_placed(mesh.drawn_vertices, poses[:1]))
    if len(poses) > 1:
        low, high = _boxes(mesh, poses)
        likeliest = poses[np.append(low.argmin(axis=0), high.argmax(axis=0))]
        found = bounds_of(np.concatenate([found, _placed(mesh.drawn_vertices, likeliest)]))
        doubtful = poses[((low < found[0]) | (high > found[1])).any(axis=1)]
        step = 1 + MOST_INSTANCED_POINTS // len(mesh.drawn_vertices)
        for first in range(0, len(doubtful), step):
            found = bounds_of(np.concatenate([found, _placed(mesh.drawn_vertices, doubtful[first : first + step])]))
    return found


def _near_hull(points: FloatArray, side: int = 128) -> FloatArray:
    """Some of the points, with the same convex hull. One that has others in all eight octants around it is inside."""
    cells = np.zeros(len(points), np.int32)
    for column in points.T:
        low, high = column.min() / 2, column.max() / 2
        cells = cells * side + ((column / 2 - low) / (high - low or 1.0) * (side - 0.5)).astype(np.int32)
    filled, is_inside = np.zeros((side,) * 3, bool), np.ones((side,) * 3, bool)
    filled.ravel()[cells] = True
    for steps in itertools.product((1, -1), repeat=3):
        octant = tuple(slice(None, None, step) for step in steps)
        reached = filled[octant]
        for axis in range(3):
            reached = np.logical_or.accumulate(reached, axis)
        is_inside[octant] &= np.pad(reached, (1, 0))[:-1, :-1, :-1]
    return points[~is_inside.ravel()[cells]]


def _outline(mesh: Mesh, poses: FloatArray) -> FloatArray:
    if len(poses) == 1 or len(poses) * len(mesh.drawn_vertices) <= MOST_INSTANCED_POINTS:
        is_large = len(mesh.drawn_vertices) > MOST_INSTANCED_POINTS
        points = derived(mesh, _near_hull, lambda: _near_hull(mesh.drawn_vertices)) if is_large else mesh.drawn_vertices
        return _placed(points, poses)
    # The boxes of the instances are merged on a grid of 32 cells a side.
    low, high = _boxes(mesh, poses)
    start, end = bounds_of(low)
    with np.errstate(all="ignore"):
        cells = np.nan_to_num((low - start) / (end - start) * 31.99).astype(np.intp).clip(0, 31) @ (1024, 32, 1)
    merged = np.full((2, 3, 32**3), np.nan)
    for axis in range(3):
        np.fmin.at(merged[0, axis], cells, low[:, axis])
        np.fmax.at(merged[1, axis], cells, high[:, axis])
    used = merged[..., ~np.isnan(merged[0, 0])]
    return np.concatenate([used[ends, range(3)].T for ends in itertools.product((0, 1), repeat=3)])
