"""Tensors on their way to the kernels: checked, on the CPU, and seen as flat arrays without a copy."""

import sys
from functools import wraps
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from softcg import arguments
from softcg.errors import ArgumentError, ArgumentTypeError, Error
from softcg.kernel.helpers import Function
from softcg.torch.pixels import Images, Vertices

MOST_TRIANGLES = 1 << 24  # float32 counts no further, and `rast` holds their numbers
MOST_NUMBERS = (1 << 31) - 1  # in one image, or in its vertices or texture: lanes count them in 32 bits

Shape = tuple[int | str, ...]  # a name stands for any length

_log_level = 1


def eager(function: Function) -> Function:
    """`torch.compile` cannot trace into kernels, so it is told to call this as it is."""

    @wraps(function)
    def call(*args: Any, **keywords: Any) -> Any:
        may_compile = "torch._dynamo" in sys.modules  # `disable` would import it, which takes a second
        compiler: Any = torch.compiler
        return (compiler.disable(function) if may_compile else function)(*args, **keywords)

    return cast(Function, call)


def first_order(backward: Function) -> Function:
    """PyTorch's `once_differentiable` would often let a second derivative be zero, with no error."""

    @wraps(backward)
    def checked_backward(*args: Any) -> Any:
        if torch.is_grad_enabled():
            raise Error(
                "softcg.torch has no second derivatives, so its gradients cannot be taken with create_graph=True"
            )
        return backward(*args)

    return eager(cast(Function, checked_backward))


def dense(name: str, value: object) -> Tensor:
    if not isinstance(value, Tensor) or value.layout != torch.strided or value.is_meta:
        kind = f"a {value.layout} one on {value.device}" if isinstance(value, Tensor) else type(value).__name__
        raise ArgumentTypeError(f"{name} must be a dense torch.Tensor with data, not {kind}")
    return value


def checked(name: str, value: object, *shapes: Shape, dtype: torch.dtype = torch.float32) -> Tensor:
    """Contiguous and on the CPU. Autograd carries its gradient back to where it was."""
    value = dense(name, value)
    if value.dtype != dtype:
        remedy = "float" if dtype.is_floating_point else "int"
        raise ArgumentTypeError(f"{name} must be {dtype}, not {value.dtype}; pass {name}.{remedy}()")
    if not any(_fits(value, shape) for shape in shapes):
        wanted = " or ".join(f"[{', '.join(map(str, shape))}]" for shape in shapes)
        raise ArgumentError(f"{name} must have the shape {wanted}, not {list(value.shape)}")
    if dtype == torch.int32 and len(value) > MOST_TRIANGLES:
        raise ArgumentError(f"{name} has {len(value)} rows, and the most is {MOST_TRIANGLES}")
    if (value.shape[1:] if value.ndim > 2 else value.shape).numel() > MOST_NUMBERS:
        raise ArgumentError(f"{name} has more than {MOST_NUMBERS} numbers for one image")
    return value.cpu().contiguous()


def _fits(value: Tensor, shape: Shape) -> bool:
    return value.ndim == len(shape) and all(
        isinstance(wanted, str) or wanted == length for length, wanted in zip(value.shape, shape, strict=True)
    )


def checked_table(name: str, value: object, batch: int, *shape: int | str, may_be_bare: bool = False) -> Tensor:
    """Vertices or texels: a table for each image, or one for all. The result always has the batch axis."""
    batched = [(size, *shape) for size in sorted({1, batch})]
    table = checked(name, value, *([shape, *batched] if may_be_bare else batched))
    return table[None] if table.ndim == len(shape) else table


def checked_triangles(tri: object, vertices: int | None = None, of: str = "") -> Tensor:
    triangles = checked("tri", tri, ("triangles", 3), dtype=torch.int32)
    if len(triangles):
        low, high = int(flat(triangles).min()), int(flat(triangles).max())
        if low < 0:
            raise ArgumentError(f"tri has the negative index {low}")
        if vertices is not None and high >= vertices:
            raise ArgumentError(f"tri has the index {high}, but {of} has only {vertices} vertices")
    return triangles


def check_ids(strays: NDArray[np.int64], triangles: Tensor) -> None:
    """Kernels leave out a pixel whose triangle is not there, and count it."""
    if strays[0]:
        raise ArgumentError(f"rast has triangle ids outside 0 to {len(triangles)}: it was not made with this tri")


def flat(tensor: Tensor | None) -> NDArray[Any]:
    """None is empty."""
    return np.empty(0, np.float32) if tensor is None else tensor.detach().contiguous().numpy().reshape(-1)


def blank(*shape: int) -> Tensor:
    """Whatever the default type and device are."""
    return torch.empty(shape, dtype=torch.float32, device="cpu")


def images_of(tensor: Tensor) -> Images:
    return Images(*tensor.shape[:3])


def vertices_of(table: Tensor, triangles: Tensor) -> Vertices:
    tables, rows, channels = table.shape
    return Vertices(flat(table), flat(triangles), rows, channels, rows * channels * (tables > 1))


def get_log_level() -> int:
    return _log_level


def set_log_level(level: int) -> None:
    """It is only kept: these operations log nothing."""
    global _log_level
    _log_level = arguments.integer("level", level, 0, 3)
