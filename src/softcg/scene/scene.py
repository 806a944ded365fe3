"""Everything that is drawn."""

import copy
from collections.abc import Iterable, Iterator
from typing import cast, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from softcg import arguments
from softcg.errors import ArgumentError, ArgumentTypeError
from softcg.geometry.mesh import Mesh
from softcg.geometry.portable import compose
from softcg.geometry.space import MILLIMETRES, UNKNOWN, Space, Unit, Up, axis_along, uniform_scale
from softcg.geometry.splats import Splats
from softcg.geometry.transforms import scaling
from softcg.keywords import suggests_keywords
from softcg.scene import from_trimesh
from softcg.scene.camera import Camera
from softcg.scene.cameras import Cameras
from softcg.scene.clips import AnyTrack, Clip, Track
from softcg.scene.editable import Editable, Slotted
from softcg.scene.environment import STUDIO, Environment
from softcg.scene.joints import JointKey, JointKind, Joints, JointValues, new_joint
from softcg.scene.lights import Light
from softcg.scene.node import (
    Instances,
    Materials,
    Node,
    copied,
    entry_for,
    find_entry,
    is_geometry,
    mesh_and_materials,
    new_entry,
    new_instances,
    node_for,
)
from softcg.scene.posing import Pose, join_shells, swept_points
from softcg.scene.rig import ClipChoice, Clips, Mount
from softcg.scene.tree import Entry, Tree

MAX_ID = 2**31 - 1  # the `instance` output is int32


class Scene(Slotted):
    """A tree of nodes, which are found by name or id: `scene["wheel"]`, `scene[3]`.

    `up` guides the automatic camera, the lights and the ground, and turns nothing but saved files. Without it,
    the scene takes that of the first model that is added, if that is known, or else "y".
    """

    __slots__ = ("__weakref__", "_environment", "_space", "_usual_up", "_variants", "tree")

    def __init__(self, up: Up | None = None, *, variants: Iterable[str] = ()) -> None:
        self.tree = Tree()
        self.space = UNKNOWN
        self._usual_up: Up = "y"
        if up is not None:
            self.up = up
        self._environment: Environment | None = STUDIO
        self._variants = tuple(variants)

    @classmethod
    def usually(cls, up: Up) -> "Scene":
        """For a format that states no up. The scene is drawn with this one, but no file is turned by it."""
        scene = cls()
        scene._usual_up = up
        return scene

    @property
    def space(self) -> Space:
        """`up` and `unit`, as far as they are known."""
        return self._space

    @space.setter
    def space(self, space: Space) -> None:
        self._space = self.tree.space = space

    @property
    def up(self) -> Up:
        return self._space.up or self._usual_up

    @up.setter
    def up(self, axis: Up) -> None:
        self.space = self._space._replace(up=arguments.choice("up", axis, get_args(Up)))

    @property
    def unit(self) -> Unit | None:
        """What a length of 1 is, where that is known. With it, a saved model keeps its true size."""
        return self._space.unit

    @unit.setter
    def unit(self, unit: Unit | None) -> None:
        self.space = Space(self._space.up, arguments.choice("unit", unit, (None, *MILLIMETRES)))

    def standing_along(self, up: ArrayLike | str | None) -> "Scene":
        """The same nodes, with lights and ground that suit cameras with this `up`, if it is along an axis."""
        axis = None if up is None else axis_along(up)
        if axis is None or axis == self.up:
            return self
        turned = copy.copy(self)
        turned._space = self._space._replace(up=axis)
        return turned

    @property
    def environment(self) -> Environment | None:
        """The surroundings that light "pbr" surfaces. Set an Environment, an image or its path, "studio" or None."""
        return self._environment

    @environment.setter
    def environment(self, value: object) -> None:
        self._environment = value if isinstance(value, Environment | None) else Environment(value)

    @suggests_keywords
    def add(
        self,
        content: object = None,
        material: Materials | None = None,
        transform: ArrayLike | None = None,
        name: str | None = None,
        parent: Node | str | int | None = None,
        *,
        label: str | None = None,
    ) -> Node:
        """Add a Mesh, a modelled shape, Splats, a Light, a Camera, a Scene, a trimesh object, or only a pose.

        Nodes may share meshes and materials. A scene's nodes are copied under one new node;
        a `material` then replaces all of theirs. What is known of the content's up and unit fills in the scene's.
        A scene or a shape in another unit keeps its true size, unless `transform` scales it.
        """
        above = None if parent is None else entry_for(self.tree, parent)
        if isinstance(content, Mesh | Splats | Light | None):
            entry = new_entry(content, material, transform, name, label)
            if isinstance(content, Mesh):
                self._learn(content.space, entry, above)
            return node_for(self.tree, self.tree.insert(entry, above))
        if isinstance(content, Camera):
            node = self.add(None, material, transform, name, parent, label=label)
            self.tree.rig.mounts.append(Mount(node.id, content, None))
            return node
        if isinstance(content, Scene):
            return self._add_copy(content, material, new_entry(None, None, transform, name, label), above)
        if is_geometry(content):
            mesh, own = mesh_and_materials(content)
            mesh = self._at_true_size(content, mesh, new_entry(None, None, transform, name, label), above)
            return self.add(mesh, own if material is None else material, transform, name, parent, label=label)
        return self.add(as_scene("what is added to a scene", content), material, transform, name, parent, label=label)

    @suggests_keywords
    def add_instances(
        self,
        mesh: object,
        transforms: ArrayLike,
        material: Materials | None = None,
        colors: ArrayLike | None = None,
        *,
        name: str | None = None,
        parent: Node | str | int | None = None,
        label: str | None = None,
    ) -> Instances:
        """Add copies of one mesh under one new node. They are held in arrays, so a million are no trouble.

        transforms: (n, 4, 4), the pose of each.
        colors: (n, 3 or 4), sRGB from 0 to 1 or uint8. They multiply the material's colour, as a mesh's colours do.
        """
        above = None if parent is None else entry_for(self.tree, parent)
        entry = new_instances(mesh, transforms, material, colors, new_entry(None, None, None, name, label))
        assert entry.instances
        if self.tree.last_id + len(entry.instances.transforms) >= MAX_ID:
            raise ArgumentError(
                f"the scene has used up its {MAX_ID:,} ids; assign field.transforms, or start a new one"
            )
        if len(entry.instances.transforms):
            first = new_entry(None, None, entry.instances.transforms[0], None, None)
            entry.instances.mesh = self._at_true_size(mesh, entry.instances.mesh, first, above)
            self._learn(entry.instances.mesh.space, first, above)
        return cast(Instances, node_for(self.tree, self.tree.insert(entry, above)))

    def remove(self, node: Node | str | int) -> None:
        """Remove a node and all below it."""
        self.tree.remove(entry_for(self.tree, node))
        self._drop_idle_tracks()

    @suggests_keywords
    def add_joint(
        self,
        name: str,
        node: Node | str | int,
        kind: JointKind = "revolute",
        *,
        axis: ArrayLike | str = "z",
        limits: tuple[float, float] | None = None,
        mimic: JointKey | tuple[JointKey, float] | tuple[JointKey, float, float] | None = None,
    ) -> None:
        """Let a node turn about, or slide along, an axis of its own frame. Its present pose is that of value 0.

        mimic: an earlier joint to follow, or (joint, multiplier, offset).
        """
        entry = entry_for(self.tree, node)
        self.tree.pose(self.tree.linkage.add(new_joint(name, entry.id, kind, axis, limits, mimic), entry.transform))

    @property
    def joints(self) -> Joints:
        """The joints as they stand now, by name. Those that share a name are listed by the ids of their nodes."""
        return self.tree.linkage.listing()

    def set_joints(self, values: JointValues) -> None:
        """Set some joints, in radians and metres. Limits are not enforced. After an error, nothing has moved."""
        self.tree.pose(self.tree.linkage.set(values))

    def __getitem__(self, key: Node | str | int) -> Node:
        return node_for(self.tree, find_entry(self.tree, key))

    def __contains__(self, key: Node | str | int) -> bool:
        if isinstance(key, Node):
            return key.id in self and self[key.id] is key
        return bool(self.tree.find(key))

    def __iter__(self) -> Iterator[Node]:
        return iter(self.nodes)

    def __len__(self) -> int:
        return len(self.tree)

    @property
    def nodes(self) -> tuple[Node, ...]:
        """Every node, instances too, in order of id."""
        return tuple(node_for(self.tree, entry) for entry in self.tree.with_instances(self.tree.entries.values()))

    @property
    def cameras(self) -> Cameras:
        """The cameras that nodes carry, by index or name. A render uses one only when asked to."""
        return Cameras(self.tree)

    @property
    def variants(self) -> tuple[str, ...]:
        """The names that `load(path, variant=...)` accepts for the file that this scene came from."""
        return self._variants

    @property
    def clips(self) -> Clips:
        return Clips(self.tree.rig.clips)

    def add_clip(self, tracks: AnyTrack | Iterable[AnyTrack], name: str | None = None) -> Clip:
        """Add an animation, which `at` and `render` play when they are given a time."""
        given = list(tracks) if isinstance(tracks, Iterable) else [tracks]
        if not given or not all(isinstance(track, AnyTrack) for track in given):
            raise ArgumentTypeError(f"tracks must be a Track or a list of them, not {tracks!r}")
        for index, track in enumerate(given):
            if isinstance(track, Track):
                given[index] = track = track.on(entry_for(self.tree, track.node).id)
                self.tree.rig.check_track(track)
        clip = Clip(given, name)
        self.tree.rig.clips.append(clip)
        return clip

    def at(self, time: float | None = None, clip: ClipChoice = None) -> "Scene":
        """The scene as it stands `time` seconds into a clip: the same nodes, posed and deformed, with no clips.

        time: None is the rest pose, in which the nodes' own transforms and weights drive skins and morph targets.
        clip: a name or an index, or a list of them to play together. The default is the first.

        With nothing to pose, this is the scene itself. Otherwise it is a snapshot, which shares the materials and
        lights that the clip leaves alone.
        """
        state, pose = self._state(), Pose.at(self.tree, time, clip)
        if not pose.clips and not pose.meshes:
            return self
        # The last answer is kept, with all that was packed for it. But if the caller has edited it, it is theirs.
        key = (state, pose.clips, pose.time if pose.clips else 0.0)
        known: tuple[object, Scene, list[Editable]] | None = self.tree.derived.get("still")
        if known is None or known[0] != (key, known[1]._state(), _fields(known[2])):
            tree, copies = pose.as_tree()
            still = self._with_tree(tree)
            twins = [each for pair in copies.items() for each in pair if isinstance(each, Editable)]
            known = self.tree.derived["still"] = (key, still._state(), _fields(twins)), still, twins
        return known[1]

    def snapshot(self, time: float | None = None, clip: ClipChoice = None) -> "Scene":
        """As `at`, but always a new scene, whose nodes stay as they are when these change. No mesh is copied."""
        return self._with_tree(Pose.at(self.tree, time, clip).as_tree()[0])

    def points(self, time: float | None = None, clip: ClipChoice = None) -> NDArray[np.float64]:
        """(n, 3): every vertex and every splat's mean that is drawn, in world space."""
        return Pose.at(self.tree, time, clip).points()

    def outline(self) -> NDArray[np.float64]:
        """(n, 3): what a camera is fitted to. That is `points`, or for very many, fewer that enclose them.

        Of splats, it leaves out the far floaters.
        """
        return Pose(self.tree).outline()

    def swept_points(self, clip: ClipChoice = None) -> NDArray[np.float64]:
        """(n, 3): points that outline all of a clip's motion. A camera that is fitted to them can stand still."""
        clips = self.tree.rig.chosen(clip)
        return swept_points(self.tree, clips) if clips else self.outline()

    @property
    def bounds(self) -> NDArray[np.float64]:
        """(2, 3): the lowest and the highest corner of what is drawn, in world space."""
        return Pose(self.tree).bounds()

    def triangles(self, time: float | None = None, clip: ClipChoice = None) -> NDArray[np.float64]:
        """(n, 3, 3): the corners of every face, in world space."""
        return Pose.at(self.tree, time, clip).triangles()

    def __repr__(self) -> str:
        faces = sum(len(mesh.faces) * len(poses) for mesh, poses in Pose(self.tree, deform=False).placed_meshes())
        splats = sum(len(each.splats) for each in Pose(self.tree, deform=False).placed_splats())
        return f"<Scene: {len(self)} nodes, {faces} triangles{f', {splats} splats' * bool(splats)}, {self.up} up>"

    def _state(self) -> tuple[object, ...]:
        return self.tree.version, self._space, self._usual_up, self._environment

    def _with_tree(self, tree: Tree) -> "Scene":
        scene = copy.copy(self)
        scene.tree, tree.space = tree, self._space
        return scene

    def _drop_idle_tracks(self) -> None:
        entries = self.tree.entries.values()
        self.tree.rig.keep_subjects(each for entry in entries for each in (entry.content, *entry.materials))

    def _pose_for(self, entry: Entry, parent: Entry | None) -> NDArray[np.float64]:
        return entry.transform if parent is None else compose(self.tree.world_from_model(parent), entry.transform)

    def _scale_for(self, space: Space, entry: Entry, parent: Entry | None) -> float:
        """From the unit of what `entry` will hold to the scene's. Whoever scales a model has chosen its size."""
        factor = self._space.scale_from(space)
        return factor if factor != 1 and uniform_scale(self._pose_for(entry, parent)) == 1 else 1.0

    def _at_true_size(self, source: object, mesh: Mesh, entry: Entry, parent: Entry | None) -> Mesh:
        """The mesh of a shape, in the scene's unit. A Mesh that was given as one stays as it is."""
        factor = 1.0 if source is mesh else self._scale_for(mesh.space, entry, parent)
        if factor == 1:
            return mesh
        scaled = mesh.with_vertices(mesh.vertices * factor, mesh.normals, mesh.tangents)
        return scaled.in_space(mesh.space._replace(unit=self.unit))

    def _learn(self, space: Space, entry: Entry, parent: Entry | None) -> None:
        """Take on the space of what `entry` will hold. Only the first model chooses the up for all."""
        if self._space.filled_from(space) != self._space:
            space = space.through(self._pose_for(entry, parent))
            is_first = not any(each.materials for each in self.tree.entries.values())
            self.space = self._space.filled_from(space if is_first else space._replace(up=None))

    def _add_copy(self, scene: "Scene", material: Materials | None, top: Entry, parent: Entry | None) -> Node:
        other = scene.tree
        roots = [entry for _, entry in sorted(other.entries.items()) if entry.parent is None]
        originals = [entry for root in roots for entry in other.subtree(root)]
        # Every copy is made before any is inserted, so that a bad material leaves the scene as it was.
        copies: dict[int | None, Entry] = {None: top} | {entry.id: copied(entry, material) for entry in originals}
        factor = self._scale_for(scene.space, top, parent)
        self._learn(scene.space, top, parent)
        self.tree.insert(top, parent)
        if factor != 1:  # in a node of its own, so that the size outlasts a new pose
            copies[None] = self.tree.insert(new_entry(None, None, scaling(factor), None, None), top)
        for entry in originals:
            above = copies[entry.parent]
            if entry.parent is not None and entry.id in other.entries[entry.parent].instance_ids:
                copies[entry.id].id = above.id + entry.id - entry.parent  # a detached instance keeps its place
            self.tree.insert(copies[entry.id], above)
        new_ids = {entry.id: copies[entry.id].id for entry in originals}
        self.tree.rig.include(other.rig, new_ids)
        if material is not None:
            self._drop_idle_tracks()
        self.tree.linkage.add_copies(other.linkage, new_ids)
        return self[top.id]


def _fields(editables: list[Editable]) -> list[dict[str, object]]:
    return [vars(each).copy() for each in editables]


def as_scene(name: str, value: object) -> Scene:
    """A Scene as it is; a Mesh, Splats or a trimesh object in a scene of its own."""
    if isinstance(value, Scene):
        return value
    scene = Scene()
    if is_geometry(value) or isinstance(value, Splats):
        scene.add(value)
    elif from_trimesh.is_scene(value):
        from_trimesh.add_nodes(value, scene.add)
        join_shells(scene.tree)
    else:
        hint = "; open files with softcg.load" if isinstance(value, str) or hasattr(value, "__fspath__") else ""
        raise ArgumentTypeError(f"{name} must be a Scene, a Mesh or a trimesh object, not {type(value).__name__}{hint}")
    return scene
