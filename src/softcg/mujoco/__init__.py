"""MuJoCo's pictures, with no OpenGL.

import softcg.mujoco

softcg.mujoco.install()  # Gymnasium and dm_control now draw with softcg
"""

from softcg.mujoco.renderer import BatchRenderer, Renderer
from softcg.mujoco.snapshots import UnsupportedError
from softcg.mujoco.takeover import install

__all__ = ["BatchRenderer", "Renderer", "UnsupportedError", "install"]
