"""`install`: softcg in the place of MuJoCo's renderer, and of the OpenGL contexts that programs make for it."""

import multiprocessing
import os
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any, NoReturn, Self

import numpy as np

from softcg.extras import import_extra
from softcg.mujoco import context
from softcg.mujoco.renderer import Renderer
from softcg.mujoco.snapshots import UnsupportedError

NO_GL = "disable"  # as MUJOCO_GL, it keeps MuJoCo and dm_control from loading any OpenGL


def install() -> None:
    """Make MuJoCo, Gymnasium and dm_control draw with softcg, here and in the processes that `multiprocessing` starts.

    Call it before anything is drawn; and before MuJoCo is imported, if MUJOCO_GL names a library that is missing.
    """
    os.environ["MUJOCO_GL"] = NO_GL
    mujoco = import_extra("mujoco", "mujoco", "softcg.mujoco")
    ours: dict[str, object] = {"MjrContext": context.MjrContext, "GLContext": GLContext, "Renderer": Renderer}
    for name in {*dir(mujoco), *dir(context)}:
        if name.startswith("mjr_") and name != "mjr_findRect":  # which only compares rectangles
            ours[name] = getattr(context, name, None) or _unsupported(f"mujoco.{name}")
    for module in (
        "mujoco",
        "mujoco.renderer",
        "mujoco.gl_context",
        "mujoco.rendering.classic.renderer",
        "mujoco.rendering.classic.gl_context",
    ):
        with suppress(ImportError):
            vars(import_module(module)).update(ours)
    with suppress(ImportError):
        import_module("dm_control._render").Renderer = GLContext  # type: ignore[attr-defined]
    with suppress(ImportError):
        gymnasium: Any = import_module("gymnasium.envs.mujoco.mujoco_rendering")
        gymnasium._ALL_RENDERERS[NO_GL], gymnasium.WindowViewer = GLContext, _unsupported('render_mode="human"')
    # A process's settings go to each child that it spawns, as a pickle.
    multiprocessing.current_process()._config[__name__] = _Heritage()  # type: ignore[attr-defined]


class _Heritage:
    def __reduce__(self) -> tuple[Callable[[], None], tuple[()]]:
        return install, ()


def _unsupported(name: str) -> Callable[..., NoReturn]:
    def refuse(*_: object, **__: object) -> NoReturn:
        raise UnsupportedError(f"{name} is not supported by softcg")

    return refuse


class GLContext:
    """Nothing, with the methods that MuJoCo's and dm_control's contexts have. It needs no thread of its own."""

    terminated, thread = False, None

    def __init__(self, max_width: int = 0, max_height: int = 0) -> None:
        self._kept: list[object] = []

    def make_current(self) -> Self:
        return self

    as_current = __enter__ = make_current

    def __exit__(self, *_: object) -> None:
        pass

    def call(self, function: Callable[..., Any], *arguments: object, **keywords: object) -> Any:
        return function(*arguments, **keywords)

    def keep_alive(self, held: object) -> None:
        self._kept.append(held)

    def dont_keep_alive(self, held: object) -> None:
        self._kept = [each for each in self._kept if each is not held]

    def free(self) -> None:
        pass

    increment_refcount = decrement_refcount = free
    to_pixels = staticmethod(np.flipud)
