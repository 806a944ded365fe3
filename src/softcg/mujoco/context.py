"""`MjrContext` and the `mjr_` calls, on an offscreen buffer in memory. Its row 0 is the bottom, as in OpenGL."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg import arguments
from softcg.errors import ArgumentError, ArgumentTypeError
from softcg.immediate.tables import without_alpha
from softcg.kernel.pool import usable_cpus
from softcg.mujoco.passes import Stage
from softcg.mujoco.snapshots import Snapshot, UnsupportedError, snapshot_of

WINDOW, OFFSCREEN = range(2)  # mjtFramebuffer
ZERO_NEAR = 0  # mjtDepthMap


class _Rectangle(NamedTuple):
    left: int
    bottom: int
    width: int
    height: int

    def holds(self, other: "_Rectangle") -> bool:
        return all(
            own <= start and start + span <= own + length
            for own, length, start, span in zip(self[:2], self[2:], other[:2], other[2:], strict=True)
        )


class _Drawn:
    """One call of `mjr_render`. Its colour and its depth are drawn only if they are read."""

    def __init__(self, place: _Rectangle, snapshot: Snapshot) -> None:
        self.place, self.snapshot = place, snapshot
        self.color: NDArray[np.uint8] | None = None
        self.depth: NDArray[np.float32] | None = None

    def complete(self, stage: Stage, wants_color: bool, wants_depth: bool) -> None:
        lacks = wants_color and self.color is None, wants_depth and self.depth is None
        if any(lacks):
            color, depth = stage.draw([self.snapshot], self.place[2:], *lacks, usable_cpus())
            self.color = without_alpha(color[0])[::-1] if lacks[0] else self.color
            self.depth = self._reversed_z(depth[0, ::-1]) if lacks[1] else self.depth

    def _reversed_z(self, depth: NDArray[np.float32]) -> NDArray[np.float32]:
        near, far, is_parallel = (
            float(self.snapshot.eyes[name][0]) for name in ("frustum_near", "frustum_far", "orthographic")
        )
        depth = np.minimum(depth, np.float32(far))
        return np.asarray(
            (np.float32(far) - depth) * (1 / (far - near) if is_parallel else (near / (far - near)) / depth), np.float32
        )


class MjrContext:
    """It reads the model's settings when it is made. Changes to meshes and textures need their `mjr_upload` call."""

    windowAvailable, currentBuffer = 0, OFFSCREEN

    def __init__(self, model: Any = None, fontscale: object = None) -> None:
        if model is None:
            raise UnsupportedError("softcg's MjrContext needs a model")
        self.stage, self.readDepthMap = Stage(checked("model", model, "MjModel")), ZERO_NEAR
        self.offWidth, self.offHeight = model.vis.global_.offwidth, model.vis.global_.offheight
        self.offSamples, self.shadowSize = self.stage.assets.samples, self.stage.assets.shadow_side
        self.drawn: list[_Drawn] = []

    def free(self) -> None:
        self.drawn = []


def checked(name: str, value: object, kind: str) -> Any:
    """An object of one of MuJoCo's classes, or a context."""
    import mujoco

    if not isinstance(value, MjrContext if kind == "MjrContext" else getattr(mujoco, kind)):
        if type(value).__module__.startswith("dm_control."):
            raise ArgumentTypeError(f"{name} must be MuJoCo's {kind}, not dm_control's wrapper: give its `ptr`")
        raise ArgumentTypeError(f"{name} must be an {kind}, not {type(value).__name__}")
    return value


def mjr_render(viewport: Any, scn: Any, con: MjrContext) -> None:
    place, scn, con = _rectangle(viewport), checked("scn", scn, "MjvScene"), _own(con)
    if place.width > 0 and place.height > 0:
        con.drawn = [each for each in con.drawn if not place.holds(each.place)]
        con.drawn.append(_Drawn(place, snapshot_of(scn)))


def mjr_readPixels(rgb: Any, depth: Any, viewport: Any, con: MjrContext) -> None:
    place, con = _rectangle(viewport), _own(con)
    colors, depths = _shaped("rgb", rgb, np.uint8, place, (3,)), _shaped("depth", depth, np.float32, place, ())
    is_covered = any(each.place.holds(place) for each in con.drawn)
    for target in (colors, depths):
        if target is not None and not is_covered:
            target.fill(0)
    for each in con.drawn:
        own, theirs = _overlap(place, each.place), _overlap(each.place, place)
        each.complete(con.stage, colors is not None, depths is not None)
        for target, source in ((colors, each.color), (depths, each.depth)):
            if target is not None and source is not None:
                target[own] = source[theirs]
    if depths is not None and int(con.readDepthMap) == ZERO_NEAR:
        np.subtract(1, depths, out=depths)


def mjr_setBuffer(framebuffer: Any, con: MjrContext) -> None:
    if arguments.integer("framebuffer", getattr(framebuffer, "value", framebuffer), WINDOW, OFFSCREEN) == WINDOW:
        raise UnsupportedError("mjr_setBuffer: softcg draws offscreen only, and has no mjFB_WINDOW")


def mjr_resizeOffscreen(width: int, height: int, con: MjrContext) -> None:
    _own(con).offWidth, con.offHeight = arguments.picture_size((width, height))


def mjr_maxViewport(con: MjrContext) -> Any:
    import mujoco

    return mujoco.MjrRect(0, 0, _own(con).offWidth, con.offHeight)


def mjr_uploadTexture(m: Any, con: MjrContext, texid: int) -> None:
    _upload(m, con, "texture", texid)


def mjr_uploadMesh(m: Any, con: MjrContext, meshid: int) -> None:
    _upload(m, con, "mesh", meshid)


def mjr_uploadHField(m: Any, con: MjrContext, hfieldid: int) -> None:
    _upload(m, con, "height field", hfieldid)


def mjr_restoreBuffer(con: MjrContext) -> None:
    """There is only one."""


def mjr_finish() -> None:
    """Nothing runs behind the caller's back."""


def mjr_getError() -> int:
    return 0  # errors are raised


def _upload(model: Any, context: MjrContext, what: str, index: int) -> None:
    _own(context).stage.assets.model = checked("m", model, "MjModel")
    context.stage.assets.upload(what, arguments.integer(f"the id of a {what}", index, 0))


def _own(context: object) -> MjrContext:
    own: MjrContext = checked("con", context, "MjrContext")
    return own


def _rectangle(viewport: Any) -> _Rectangle:
    checked("viewport", viewport, "MjrRect")
    for side in ("width", "height"):
        arguments.integer(f"the viewport's {side}", getattr(viewport, side), 0, arguments.MAX_PICTURE_SIDE)
    return _Rectangle(viewport.left, viewport.bottom, viewport.width, viewport.height)


def _overlap(own: _Rectangle, other: _Rectangle) -> tuple[slice, slice]:
    """The rows and columns of one that the other covers."""
    rows, columns = (slice(max(other[k] - own[k], 0), max(other[k] + other[k + 2] - own[k], 0)) for k in (1, 0))
    return rows, columns


def _shaped(name: str, array: Any, dtype: type, place: _Rectangle, channels: tuple[int, ...]) -> NDArray[Any] | None:
    if array is None:
        return None
    shape = (place.height, place.width, *channels)
    is_usable = isinstance(array, np.ndarray) and array.dtype == dtype and array.flags.carray
    if not is_usable or array.size < np.prod(shape):
        raise ArgumentError(
            f"mjr_readPixels: {name} must be a writable, contiguous array of {np.dtype(dtype)} with room for {shape}"
        )
    return np.asarray(array.reshape(-1)[: np.prod(shape)].reshape(shape))
