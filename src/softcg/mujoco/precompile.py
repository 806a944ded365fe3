"""Compiling the kernels that MuJoCo's pictures need, where MuJoCo may not be installed."""

from types import SimpleNamespace

import numpy as np

from softcg.formats.mjcf.shapes import SPHERE
from softcg.mujoco.assets import checksum
from softcg.mujoco.passes import Stage
from softcg.mujoco.snapshots import CAMERA, GEOM, LIGHT, Flags, Snapshot


def precompile_for_mujoco() -> None:
    """Two worlds, each with a translucent ball."""
    visual = SimpleNamespace(
        quality=SimpleNamespace(offsamples=4, shadowsize=0, numslices=4, numstacks=2, numquads=1),
        global_=SimpleNamespace(linewidth=1.0),
        map=SimpleNamespace(zfar=9.0, shadowclip=1.0, shadowscale=1.0, fogstart=1.0, fogend=2.0, haze=0.3),
        rgba=SimpleNamespace(fog=np.zeros(4), haze=np.zeros(4)),
    )
    checksum(np.zeros(1))
    stage = Stage(SimpleNamespace(vis=visual, stat=SimpleNamespace(extent=1.0), tex_type=np.empty(0)))
    ball = np.zeros(1, GEOM)
    ball["type"], ball["texid"], ball["size"], ball["mat"], ball["rgba"] = SPHERE, -1, 1, np.eye(3).ravel(), 0.5
    eyes = np.array([((0, 0, 4), (0, 0, -1), (0, 1, 0), 0, 0, -1, 1, 1, 9, 0)] * 2, CAMERA)
    stage.draw([Snapshot(ball, np.empty(0, LIGHT), eyes, Flags(), {})] * 2, (16, 16), color=True, depth=True, threads=1)
