"""`mujoco.Renderer`'s interface, and the same for many `MjData` at once."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from softcg import arguments
from softcg.errors import ArgumentError, ArgumentTypeError, Error
from softcg.extras import import_extra
from softcg.immediate.tables import without_alpha
from softcg.kernel.pool import usable_cpus
from softcg.mujoco.context import MjrContext, checked
from softcg.mujoco.snapshots import Snapshot, snapshot_of
from softcg.settings import check_threads

MOST_GEOMS = 10_000_000
# The arrays of an MjData that a scene is read from, each with the model's count of its rows.
_POSES = {"qpos": "nq", "xpos": "nbody", "xanchor": "njnt", "geom_xpos": "ngeom", "site_xpos": "nsite"}
_POSES |= {"cam_xpos": "ncam", "light_xpos": "nlight", "ten_length": "ntendon", "flexvert_xpos": "nflexvert"}


class ClosedError(Error, RuntimeError):
    """A renderer was used after `close`."""


class _Base:
    def __init__(
        self,
        model: Any,
        height: int = 240,
        width: int = 320,
        max_geom: int = 10000,
        font_scale: object = None,
        *,
        threads: int | None = None,
    ) -> None:
        self._mujoco = mujoco = import_extra("mujoco", "mujoco", "softcg.mujoco")
        self._model, self._threads = checked("model", model, "MjModel"), check_threads(threads)
        self._width, self._height = arguments.picture_size((width, height))
        max_geom = arguments.integer("max_geom", max_geom, 0, MOST_GEOMS)
        self._scene, self._scene_option = mujoco.MjvScene(model, maxgeom=max_geom), mujoco.MjvOption()
        self._mjr_context: MjrContext | None = MjrContext(model)
        self._output = "color"

    @property
    def model(self) -> Any:
        return self._model

    @property
    def scene(self) -> Any:
        """The `MjvScene` that is drawn."""
        return self._scene

    @property
    def height(self) -> int:
        return self._height

    @property
    def width(self) -> int:
        return self._width

    def enable_depth_rendering(self) -> None:
        """`render` then gives float32 depths along the camera's axis; that of the far plane where nothing is."""
        self._output = "depth"

    def disable_depth_rendering(self) -> None:
        self._output = "color" if self._output == "depth" else self._output

    def enable_segmentation_rendering(self) -> None:
        """`render` then gives each pixel's object id and `mjtObj` as int32; -1 where nothing is."""
        self._output = "segmentation"

    def disable_segmentation_rendering(self) -> None:
        self._output = "color" if self._output == "segmentation" else self._output

    def close(self) -> None:
        self._mjr_context = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _update(self, data: Any, camera: Any, scene_option: Any) -> None:
        mujoco, model = self._mujoco, self._model
        if checked("data", data, "MjData").model is not model:  # that of a copy will do
            for array, count in _POSES.items():  # MuJoCo would read past their ends
                if (rows := len(getattr(data, array))) != getattr(model, count):
                    raise ArgumentError(f"data is of another model: its {count} is {rows}, not {getattr(model, count)}")
        option = self._scene_option if scene_option is None else checked("scene_option", scene_option, "MjvOption")
        mujoco.mjv_updateScene(model, data, option, None, self._camera(camera), _ALL, self._scene)

    def _camera(self, camera: Any) -> Any:
        mujoco, model = self._mujoco, self._model
        if isinstance(camera, mujoco.MjvCamera):
            return camera
        index = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_CAMERA, camera) if isinstance(camera, str) else camera
        if isinstance(camera, str) and index < 0:
            names = [model.camera(each).name for each in range(model.ncam)]
            raise ArgumentError(f'the camera "{camera}" does not exist{arguments.suggestion(camera, names)}')
        made = mujoco.MjvCamera()
        if arguments.integer("camera", index, -1, model.ncam - 1) < 0:
            mujoco.mjv_defaultFreeCamera(model, made)
        else:
            made.type, made.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, index
        return made

    def _snapshot(self) -> Snapshot:
        snapshot = snapshot_of(self._scene)
        if self._output == "color":
            return snapshot
        snapshot.geoms["segid"] = np.arange(len(snapshot.geoms))
        return snapshot._replace(flags=snapshot.flags._replace(segment=True, idcolor=True))

    def _draw(self, snapshots: list[Snapshot], out: Any, shape: tuple[int, ...]) -> NDArray[Any]:
        if self._mjr_context is None:
            raise ClosedError("render cannot be called after close")
        shape = (*shape, self._height, self._width, *{"color": (3,), "depth": (), "segmentation": (2,)}[self._output])
        if out is not None and not (isinstance(out, np.ndarray) and out.shape == shape and out.flags.writeable):
            raise ArgumentError(
                f"out must be a writable array of shape {shape} for {self._output}, not {getattr(out, 'shape', out)}"
            )
        stage, wants_depth = self._mjr_context.stage, self._output == "depth"
        stage.assets.upload_changes()
        size, threads = (self._width, self._height), self._threads or usable_cpus()
        color, depth = stage.draw(snapshots, size, not wants_depth, wants_depth, threads)
        result: NDArray[Any]
        if wants_depth:
            result = np.minimum(
                depth, np.array([each.eyes["frustum_far"][0] for each in snapshots], np.float32)[:, None, None]
            )
        elif self._output == "color":
            result = without_alpha(color)
        else:
            result, codes = np.empty((*color.shape[:-1], 2), np.int32), color.view(np.int32)[..., 0] & 0xFFFFFF
            for world, snapshot in enumerate(snapshots):
                objects = np.stack([snapshot.geoms["objid"], snapshot.geoms["objtype"]], axis=1)
                np.concatenate([[(-1, -1)], objects], dtype=np.int32).take(codes[world], axis=0, out=result[world])
        if out is None:
            return result.reshape(shape)
        np.copyto(out, result.reshape(shape), casting="unsafe")
        return out


_ALL = 7  # mjCAT_ALL


class Renderer(_Base):
    """`mujoco.Renderer`, with no OpenGL. The size is not bounded by the model's offscreen buffer.

    threads: how many to draw with; by default all usable CPUs.
    """

    def update_scene(self, data: Any, camera: Any = -1, scene_option: Any = None) -> None:
        """camera: an `MjvCamera`, the name or id of one of the model's, or -1 for the default free one."""
        self._update(data, camera, scene_option)

    def render(self, *, out: NDArray[Any] | None = None) -> NDArray[Any]:
        """(height, width, 3) bytes; or (height, width) depths; or (height, width, 2) ids."""
        return self._draw([self._snapshot()], out, ())


class BatchRenderer(_Base):
    """Draws many states of one model in one dispatch, with the pictures that `Renderer` gives for each."""

    def render(
        self, datas: Iterable[Any], camera: Any = -1, scene_option: Any = None, *, out: NDArray[Any] | None = None
    ) -> NDArray[Any]:
        """As `Renderer.render`, with a leading axis. `camera` is one for all, or a list with one for each."""
        if not isinstance(datas, Iterable):
            raise ArgumentTypeError(f"datas must be a list of MjData, not {type(datas).__name__}")
        listed = list(datas)
        is_list = isinstance(camera, list | tuple) or getattr(camera, "ndim", 0) == 1
        cameras = list(camera) if is_list else [self._camera(camera)] * len(listed)
        if len(cameras) != len(listed):
            raise ArgumentError(f"there are {len(cameras)} cameras for {len(listed)} MjData")
        snapshots = []
        for data, own in zip(listed, cameras, strict=True):
            self._update(data, own, scene_option)
            snapshots.append(self._snapshot())
        return self._draw(snapshots, out, (len(listed),))
