"""Kernels that call other kernels by address.

A feature that few frames need is a kernel of its own, compiled when it is first used. The kernel that
calls it is given its address as data, and so is compiled only once, whichever features a frame has.
"""

import hashlib
from typing import Any

from numba import typeof, types
from numba.core.imputils import lower_builtin
from numba.core.typing import signature as signature_of

from softcg.kernel.compiler import teach_typing
from softcg.kernel.lanes import INT64

Link = tuple[int, int]  # an address, and a digest of the argument types that the code there expects

UNLINKED: Link = (0, 0)

_links: dict[object, Link] = {}


def link(kernel: Any, *arguments: object) -> Link:
    """Compile a kernel that returns nothing for arguments like these. Only its first call looks at them."""
    if kernel not in _links:
        argument_types = tuple(map(typeof, arguments))
        kernel.compile(argument_types)
        compiled = kernel.overloads[argument_types]
        address = compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)
        _links[kernel] = address, _digest(argument_types)
    return _links[kernel]


def is_linked(kernel: Any) -> bool:
    return kernel in _links


def call_linked(target: Link, *arguments: object) -> None:
    raise NotImplementedError("call_linked works only inside a kernel")


def _digest(argument_types: tuple[Any, ...]) -> int:
    return int.from_bytes(hashlib.sha256(repr(argument_types).encode()).digest()[:7])


def _lower(context: Any, builder: Any, signature: Any, values: list[Any]) -> Any:
    argument_types, convention = signature.args[1:], context.call_conv
    address, digest = (builder.extract_value(values[0], index) for index in (0, 1))
    with builder.if_then(builder.icmp_signed("!=", digest, INT64(_digest(argument_types))), likely=False):
        convention.return_user_exc(builder, TypeError, ("the kernel is not linked for these arguments",))
    function = builder.inttoptr(address, convention.get_function_type(types.none, argument_types).as_pointer())
    status, _ = convention.call_function(builder, function, types.none, argument_types, values[1:])
    with builder.if_then(status.is_error, likely=False):
        convention.return_status_propagate(builder, status)
    return context.get_dummy_value()


teach_typing(call_linked, lambda argument_types: signature_of(types.none, *argument_types))
lower_builtin(call_linked, types.VarArg(types.Any))(_lower)
