"""Immediate mode (sections 2.6, 2.7 and 2.10). These are the calls that programs make most, so each is one step."""

import re
import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.gl import constants as c
from softcg.gl import stream
from softcg.gl.client_memory import SUFFIXES, TYPES, as_array, first, is_address, normalized
from softcg.gl.context import ENTRIES, Context, needed_context, thread
from softcg.gl.conversions import UNFIT, Numbers, as_integer, blaming, signed
from softcg.gl.entries import Entry, add_bare_entry, add_sizeless_form, command, vector_form
from softcg.gl.errors import ArgumentError, GLError, invalid_enum, invalid_value
from softcg.gl.state.variables import UNIT_COUNT
from softcg.gl.stream import token

# Each attribute's tag, its sizes and its types.
ATTRIBUTES = {
    "Vertex": (stream.POSITION, (2, 3, 4), "s i f d"),
    "TexCoord": (stream.TEXCOORD, (1, 2, 3, 4), "s i f d"),
    "Normal": (stream.NORMAL, (3,), "b s i f d"),
    "Color": (stream.COLOR, (3, 4), "b s i f d ub us ui"),
    "SecondaryColor": (stream.SECONDARY_COLOR, (3,), "b s i f d ub us ui"),
    "FogCoord": (stream.FOG_COORD, (1,), "f d"),
    "Index": (stream.INDEX, (1,), "s i f d ub"),
    "EdgeFlag": (stream.EDGE_FLAG, (1,), "-"),
}
FRACTIONAL = (stream.NORMAL, stream.COLOR, stream.SECONDARY_COLOR)  # their integers stand for fractions
PACKED_TYPES = (c.GL_INT_2_10_10_10_REV, c.GL_UNSIGNED_INT_2_10_10_10_REV)

_DEFAULTS = (0.0, 0.0, 0.0, 1.0)
_NOT_PACKED = (struct.error, *UNFIT)


def glBegin(mode: int) -> None:
    gl = thread.context or needed_context("glBegin")
    try:
        (gl if gl.open_list is None else gl.open_list).begin(
            mode if isinstance(mode, int) else as_integer("glBegin", mode)
        )
    except GLError as error:
        gl.report(error, glBegin)


def glEnd() -> None:
    gl = thread.context or needed_context("glEnd")
    try:
        (gl if gl.open_list is None else gl.open_list).end()
    except GLError as error:
        gl.report(error, glEnd)
    if gl.error is not None:
        gl.raise_error()


add_bare_entry("glBegin", glBegin)
add_bare_entry("glEnd", glEnd)


@command("s i f d")
def glRect(gl: Context, x1: float, y1: float, x2: float, y2: float) -> None:
    corners = (token(stream.POSITION, x, y, 0, 1) for x, y in ((x1, y1), (x2, y1), (x2, y2), (x1, y2)))
    gl.draw(b"".join((token(stream.BEGIN, c.GL_QUADS, 0, 0, 0), *corners, stream.END_TOKEN)))


def _rect_from_corners(gl: Context, v1: Numbers, v2: Numbers) -> None:
    if len(v1) != 2 or len(v2) != 2:
        raise ArgumentError("each corner has 2 numbers")
    glRect(gl, *v1, *v2)


_rect_from_corners.__name__ = "glRect"
command("sv iv fv dv")(_rect_from_corners)


def _scalar_form(name: str, tag: int, size: int) -> Entry:
    rest = _DEFAULTS[size:]

    def slowly(*values: Any) -> None:
        """For ctypes numbers and arrays of one, and to explain what is wrong."""
        with blaming(name):
            if len(values) != size:
                raise TypeError(f"takes {size} numbers, not {len(values)}")
            packed = token(tag, *(as_array(value, np.float32).item() for value in values), *rest)
        thread.write(packed)

    def two(x: float, y: float) -> None:
        try:
            thread.write(token(tag, x, y, 0.0, 1.0))
        except _NOT_PACKED:
            slowly(x, y)

    def three(x: float, y: float, z: float) -> None:
        try:
            thread.write(token(tag, x, y, z, 1.0))
        except _NOT_PACKED:
            slowly(x, y, z)

    def any_size(*values: float) -> None:
        try:
            thread.write(token(tag, *values, *rest))
        except _NOT_PACKED:
            slowly(*values)

    forms: dict[int, Entry] = {2: two, 3: three}
    return forms.get(size, any_size)


def _from_integers(name: str, scalar: Entry, suffix: str) -> Entry:
    """Table 2.9. An integer that is out of range wraps around, as in C."""
    span = 2 ** (8 * TYPES[SUFFIXES[suffix]].itemsize) - 1
    scale, shift = (1, 0) if suffix.startswith("u") else (2, span // 2 + 1)

    def entry(*values: int) -> None:
        try:
            fractions = [
                (((value if type(value) is int else signed(value)) + shift) & span) * scale / span - (scale - 1)
                for value in values
            ]
        except UNFIT as error:
            raise ArgumentError(f"{name}: {error}") from None
        scalar(*fractions)

    return entry


def _for_one_of(forms: list[Entry], start: int) -> Entry:
    """The first argument is a texture unit, or from 0, the index of a generic attribute."""
    by_target = dict(enumerate(forms, start))

    def entry(target: int, *values: Any) -> None:
        target = target if isinstance(target, int) else as_integer(entry.__name__, target)
        if target in by_target:
            by_target[target](*values)
        else:
            needed_context(entry.__name__).report(
                invalid_enum("texture unit", target) if start else invalid_value(f"there is no attribute {target}"),
                entry,
            )

    return entry


def _forms(name: str, tag: int, size: int, suffix: str) -> tuple[Entry, Entry]:
    scalar = _scalar_form(name, tag, size)
    if tag in FRACTIONAL and suffix not in "fd":
        scalar = _from_integers(name, scalar, suffix)
    return scalar, vector_form(name + "v", scalar, size, suffix)


def _add_attributes() -> None:
    for stem, (tag, sizes, suffixes) in ATTRIBUTES.items():
        for size, suffix in ((size, suffix.strip("-")) for size in sizes for suffix in suffixes.split()):
            name = f"{stem}{size if sizes != (1,) else ''}{suffix}"
            for form, ending in zip(_forms(f"gl{name}", tag, size, suffix), ("", "v"), strict=True):
                add_bare_entry(f"gl{name}{ending}", form)
            if tag == stream.TEXCOORD:
                units = [_forms(f"glMulti{name}", tag + unit, size, suffix) for unit in range(UNIT_COUNT)]
                for forms, ending in zip(zip(*units, strict=True), ("", "v"), strict=True):
                    add_bare_entry(f"glMulti{name}{ending}", _for_one_of(list(forms), c.GL_TEXTURE0))
    for stem in ("Vertex", "TexCoord", "Normal", "Color"):
        add_sizeless_form(f"gl{stem}", ATTRIBUTES[stem][1])


def unpacked(words: NDArray[Any], type: int, is_normalized: bool) -> NDArray[Any]:
    """Ten bits for each of three, and two for the fourth."""
    counts = np.array([1024, 1024, 1024, 4])
    fields = (words.astype(np.int64) >> np.arange(0, 40, 10)) % counts
    if type == c.GL_INT_2_10_10_10_REV:
        fields, counts = fields - counts * (fields >= counts // 2), counts // 2
    return np.maximum(fields / (counts - 1), -1) if is_normalized else fields  # type: ignore[no-any-return]


def _converting(name: str, tag: int, size: int, suffix: str, how: str) -> Entry:
    """For "N", integers stand for fractions; for "I", they keep their bits."""
    dtype = TYPES[SUFFIXES[suffix]]

    def entry(*values: Any) -> None:
        with blaming(name), np.errstate(all="ignore"):
            given = values[0] if len(values) == 1 else values
            given = first(size, given if is_address(given) else as_array(given).astype(dtype), dtype)
        bits = np.append(given, _DEFAULTS[size:]).astype(np.int64).astype(np.int32).tobytes()
        thread.write(token(tag, *normalized(given)) if how == "N" else token(tag, 0, 0, 0, 0)[:4] + bits)

    return entry


def _packed(name: str, tag: int, size: int) -> Entry:
    """They take a type, for generic attributes whether it is normalized, and a word."""

    def entry(*values: Any) -> None:
        with blaming(name):
            type, *flags, word = values
            if len(flags) != name.startswith("glVertexAttrib"):
                raise TypeError(f"takes {2 + (not flags)} arguments after any index")
            type, is_normalized, words = signed(type), any(map(signed, flags)), first(1, word, np.uint32)
        if type in PACKED_TYPES:
            thread.write(
                token(tag, *unpacked(words, type, is_normalized or tag in FRACTIONAL)[:size], *_DEFAULTS[size:])
            )
        else:
            needed_context(name).report(invalid_enum("type", type), ENTRIES[name])

    return entry


def _add_later_attributes() -> None:
    generic = [stream.POSITION, *range(stream.GENERIC + 1, stream.PASSING)]
    units = range(stream.TEXCOORD, stream.TEXCOORD + UNIT_COUNT)
    forms = [f"{size}{suffix}{v}" for size in "1234" for suffix in "sfd" for v in ("", "v")]
    forms += [f"{head}{v}" for size in "1234" for head in (f"I{size}i", f"I{size}ui", f"P{size}ui") for v in ("", "v")]
    forms += [f"{head}{suffix}v" for head in ("4", "4N", "I4") for suffix in ("b", "s", "i", "ub", "us", "ui")]
    for form in dict.fromkeys([*forms, "4Nub"]):
        name = f"glVertexAttrib{form}"
        how, size, fraction, suffix, v = re.findall(r"([IP]?)(\d)(N?)(u?[bsi]|[fd])(v?)", form)[0]
        if how == "P":
            each = [_packed(name, tag, int(size)) for tag in generic]
        elif how or fraction:
            each = [_converting(name, tag, int(size), suffix, how or fraction) for tag in generic]
        else:
            each = [_forms(name.removesuffix("v"), tag, int(size), suffix)[bool(v)] for tag in generic]
        add_bare_entry(name, _for_one_of(each, 0))
    for stem in ("Vertex", "TexCoord", "Normal", "Color", "SecondaryColor"):
        tag, sizes, _ = ATTRIBUTES[stem]
        for size, name in ((size, f"{stem}P{size}ui{v}") for size in sizes for v in ("", "v")):
            add_bare_entry(f"gl{name}", _packed(f"gl{name}", tag, size))
            if tag == stream.TEXCOORD:
                each = [_packed(f"glMulti{name}", unit, size) for unit in units]
                add_bare_entry(f"glMulti{name}", _for_one_of(each, c.GL_TEXTURE0))


_add_attributes()
_add_later_attributes()
