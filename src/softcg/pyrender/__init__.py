"""pyrender's offscreen interface and its pictures, with no OpenGL.

import softcg.pyrender as pyrender
"""

import sys

from softcg.pyrender import constants, material, mesh, offscreen, scene, utils
from softcg.pyrender.camera import Camera, IntrinsicsCamera, OrthographicCamera, PerspectiveCamera
from softcg.pyrender.constants import GLTF, RenderFlags, TextAlign
from softcg.pyrender.light import DirectionalLight, Light, PointLight, SpotLight
from softcg.pyrender.material import Material, MetallicRoughnessMaterial, Sampler, Texture
from softcg.pyrender.mesh import Mesh, Primitive
from softcg.pyrender.offscreen import OffscreenRenderer, Renderer
from softcg.pyrender.scene import Node, Scene
from softcg.pyrender.viewer import Viewer

__version__ = constants.__version__

# pyrender has a module for each class.
node, primitive, renderer, sampler, texture, version = scene, mesh, offscreen, material, material, constants
_MODULES = {name: each for name, each in globals().items() if isinstance(each, type(sys)) and each is not sys}
sys.modules.update({f"{__name__}.{name}": each for name, each in _MODULES.items()})


def install() -> None:
    """From now on, `import pyrender` in this process gives this package. pyrender need not be installed."""
    for name in [each for each in sys.modules if each.partition(".")[0] == "pyrender"]:
        del sys.modules[name]
    sys.modules.update(
        {"pyrender": sys.modules[__name__]} | {f"pyrender.{name}": each for name, each in _MODULES.items()}
    )


__all__ = [
    "GLTF",
    "Camera",
    "DirectionalLight",
    "IntrinsicsCamera",
    "Light",
    "Material",
    "Mesh",
    "MetallicRoughnessMaterial",
    "Node",
    "OffscreenRenderer",
    "OrthographicCamera",
    "PerspectiveCamera",
    "PointLight",
    "Primitive",
    "RenderFlags",
    "Renderer",
    "Sampler",
    "Scene",
    "SpotLight",
    "TextAlign",
    "Texture",
    "Viewer",
    "install",
    "utils",
]
