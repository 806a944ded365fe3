"""What a kernel can call: `inline` functions, formulas, and other kernels by address. The frontend compiles them."""

import hashlib
from collections.abc import Callable
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])
Result = TypeVar("Result")

# A feature that few frames need is a kernel of its own, compiled when it is first used. The kernel that calls it
# is given its address as data, and so is compiled only once, whichever features a frame has.
Link = tuple[int, int]  # an address, and a digest of the types that the code there expects

UNLINKED: Link = (0, 0)


def digest_of(*type_names: str) -> int:
    """For a link: of Numba's names for the types of the result and the arguments."""
    return int.from_bytes(hashlib.sha256(" ".join(type_names).encode()).digest()[:7])


# Helpers that the frontend has yet to show to Numba.
new_inlines: list[Callable[..., Any]] = []
new_formulas: list[Callable[..., Any]] = []


def inline(function: Function) -> Function:
    """A helper with branches or loops, which becomes part of each kernel that calls it."""
    new_inlines.append(function)
    return function


def formula(function: Function) -> Function:
    """A helper that computes with lanes, and may call other formulas but nothing that is `inline`.

    It has no branches, and is not compiled from its bytecode. It is simply run, on the objects in `lanes`, which
    write its instructions straight into the kernel. That compiles far quicker than `inline` does.
    """
    new_formulas.append(function)
    return function


def call_linked(target: Link, *arguments: object) -> None:
    raise NotImplementedError("call_linked works only inside a kernel")


def ask_linked(target: Link, like: Result, *arguments: object) -> Result:
    """For a kernel that returns a value. An address has no type, so `like` gives it; its own value is not used."""
    raise NotImplementedError("ask_linked works only inside a kernel")
