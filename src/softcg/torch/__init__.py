"""Differentiable rendering for PyTorch, on the CPU, with the calls that nvdiffrast documents.

    rasterize > interpolate > texture > (your shading) > antialias

These are the four operations of Laine et al. (2020), "Modular Primitives for High-Performance Differentiable
Rendering". Each file has one of them: its checks, its autograd function, and its kernels forward and backward.
"""

from softcg.extras import import_extra

import_extra("torch", "torch", "softcg.torch")

from softcg.torch.antialiasing import antialias  # noqa: E402
from softcg.torch.bridge import to_clip_space  # noqa: E402
from softcg.torch.interpolation import interpolate  # noqa: E402
from softcg.torch.mipmaps import texture_construct_mip  # noqa: E402
from softcg.torch.rasterization import DepthPeeler, RasterizeContext, rasterize  # noqa: E402
from softcg.torch.tensors import get_log_level, set_log_level  # noqa: E402
from softcg.torch.texturing import texture  # noqa: E402
from softcg.torch.topology import antialias_construct_topology_hash  # noqa: E402

RasterizeCudaContext = RasterizeGLContext = RasterizeContext

__all__ = [
    "DepthPeeler",
    "RasterizeContext",
    "RasterizeCudaContext",
    "RasterizeGLContext",
    "antialias",
    "antialias_construct_topology_hash",
    "get_log_level",
    "interpolate",
    "rasterize",
    "set_log_level",
    "texture",
    "texture_construct_mip",
    "to_clip_space",
]
