"""Mode ATTRIBUTES: each element as its difference from the last, with each byte of it packed on its own."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.formats.gltf.meshopt.stream import Bytes, DamageError, byte_at, check_end, check_header, check_room
from softcg.kernel.compiler import inline, kernel

_GROUP = 16  # deltas that are packed with one number of bits
# Bits for each delta, by a group's header: under version 1's controls 0 and 1, and under version 0.
_BITS = ((0, 1, 2, 4), (1, 2, 4, 8), (0, 2, 4, 8))
_VERSION_0 = 2
_ALL_ZERO, _LITERAL = 2, 3  # version 1's other controls


def decode_attributes(data: Bytes, count: int, stride: int) -> Bytes:
    """(count, stride) bytes."""
    check_header(data, 0xA0, 0xA1)
    is_new = bool(data[0] == 0xA1)
    block_size = min(8192 // stride & -_GROUP, 256)
    tail_size = stride + stride // 4 if is_new else stride
    padded_tail_size = max(tail_size, 24 if is_new else 32)
    check_room(data, 1 + -(-count // block_size) * (stride // 4) + padded_tail_size)

    planes = np.zeros((stride, -(-count // _GROUP) * _GROUP), np.uint8)
    check_end(_unpack_blocks(data, is_new, count, block_size, planes), len(data) - padded_tail_size)

    baseline, modes = np.split(data[-tail_size:], [stride])
    elements = np.empty((count, stride), np.uint8)
    for start in range(0, stride, 4):
        channel = slice(start, start + 4)
        mode = int(modes[start // 4]) if is_new else 0
        _undo_deltas(planes[channel, :count], baseline[channel], mode, elements[:, channel])
    return elements


def _undo_deltas(planes: Bytes, baseline: Bytes, mode: int, out: Bytes) -> None:
    """Four bytes of each element, which `mode` treats as four, two or one numbers."""
    if mode not in (0, 1) and mode & 15 != 2:
        raise DamageError(f"has the unknown channel mode {mode:#x}")
    size = 1 << (mode & 15)
    word = np.dtype(f"<u{size}")
    for index, first in enumerate(baseline.view(word)):
        deltas: NDArray[Any] = np.zeros(planes.shape[1], word)
        for byte in range(size):
            deltas |= planes[index * size + byte].astype(word) << 8 * byte
        if size == 4:
            turn = mode >> 4
            values = first ^ np.bitwise_xor.accumulate(deltas >> turn | deltas << (32 - turn) % 32)
        else:
            values = first + np.cumsum((deltas >> 1) ^ -(deltas & 1), dtype=word)
        out.view(word)[:, index] = values


@kernel
def _unpack_blocks(data: Bytes, is_new: bool, count: int, block_size: int, planes: Bytes) -> int:
    """Fill `planes`, a row of deltas for each byte of the element. Returns the place after the last block."""
    at = 1
    for first in range(0, count, block_size):
        last = min(first + block_size, count)
        controls = at
        if is_new:
            at += len(planes) // 4
        for byte in range(len(planes)):
            control = _two_bits(data, controls, byte)
            if not is_new:
                at = _unpack_groups(data, at, _VERSION_0, planes[byte], first, last)
            elif control == _LITERAL:
                for element in range(first, last):
                    planes[byte, element] = byte_at(data, at)
                    at += 1
            elif control != _ALL_ZERO:
                at = _unpack_groups(data, at, control, planes[byte], first, last)
    return at


@inline
def _unpack_groups(data: Bytes, at: int, table: int, plane: Bytes, first: int, last: int) -> int:
    groups = (last - first + _GROUP - 1) // _GROUP
    headers = at
    at += (groups + 3) // 4
    for group in range(groups):
        bits = _BITS[table][_two_bits(data, headers, group)]
        if bits:
            at = _unpack_group(data, at, bits, plane, first + group * _GROUP)
    return at


@inline
def _unpack_group(data: Bytes, at: int, bits: int, plane: Bytes, first: int) -> int:
    """A delta with all its bits set did not fit, and follows the group as a whole byte."""
    sentinel = (1 << bits) - 1
    after = at + _GROUP * bits // 8
    for index in range(_GROUP):
        offset = index * bits
        shift = offset & 7 if bits == 1 else 8 - bits - (offset & 7)  # only single bits start at the low end
        delta = byte_at(data, at + (offset >> 3)) >> shift & sentinel
        if delta == sentinel and bits < 8:
            delta = byte_at(data, after)
            after += 1
        plane[first + index] = delta
    return after


@inline
def _two_bits(data: Bytes, at: int, index: int) -> int:
    return byte_at(data, at + (index >> 2)) >> 2 * (index & 3) & 3
