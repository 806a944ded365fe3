"""The cameras that a scene's nodes carry."""

from collections.abc import Iterator

from softcg.errors import ArgumentError
from softcg.geometry.portable import compose
from softcg.geometry.poses import look_at_axes
from softcg.geometry.vectors import cross, scale, unit
from softcg.scene.camera import Camera
from softcg.scene.posing import Pose
from softcg.scene.rig import index_of
from softcg.scene.tree import Tree


class Cameras:
    """`scene.cameras[0]` or `scene.cameras["close-up"]` is a Camera, placed where its node now is."""

    def __init__(self, tree: Tree, pose: Pose | None = None) -> None:
        self._tree, self._pose = tree, pose

    @property
    def names(self) -> tuple[str | None, ...]:
        """Each camera's own name, or else its node's. Both find it."""
        return tuple(mount.name or self._tree.entries[mount.node].name for mount in self._tree.rig.mounts)

    def __len__(self) -> int:
        return len(self._tree.rig.mounts)

    def __iter__(self) -> Iterator[Camera]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, key: str | int) -> Camera:
        mounts = self._tree.rig.mounts
        node_names = [self._tree.entries[mount.node].name for mount in mounts]
        by_node = isinstance(key, str) and key not in self.names and key in node_names
        node, camera, _ = mounts[index_of("camera", key, node_names if by_node else self.names)]
        moment = self._pose or Pose(self._tree, deform=False)
        camera, (carrier, _) = moment.animated(camera), moment.place(self._tree.entries[node])
        pose = compose(carrier, camera.world_from_camera)
        # Only the place and the direction count, as in glTF: a node's scale does not stretch the view.
        _, up, back, eye = pose[:3].T.tolist()
        if not any(cross(up, back)):
            raise ArgumentError(f"camera {key!r} has no direction, because node {node} is scaled to nothing")
        axes = look_at_axes((0.0, 0.0, 0.0), scale(-1.0, back), unit(up))
        return camera.placed(axes.world_from_camera(eye))

    def __repr__(self) -> str:
        return f"<Cameras: {list(self.names)}>"
