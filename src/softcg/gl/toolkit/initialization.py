"""Starting GLUT and its clock, and choosing what the next window gets."""

import ctypes
import re
import time

from softcg.errors import warn
from softcg.gl.client_memory import c_string
from softcg.gl.toolkit import constants as c
from softcg.gl.toolkit.state import IMAGINED_SCREEN, Pair, toolkit

UNAVAILABLE_MODES = {c.GLUT_INDEX: "GLUT_INDEX", c.GLUT_STEREO: "GLUT_STEREO", c.GLUT_LUMINANCE: "GLUT_LUMINANCE"}

_MODE_WORDS = {
    "index": c.GLUT_INDEX,
    "double": c.GLUT_DOUBLE,
    "acc": c.GLUT_ACCUM,
    "acca": c.GLUT_ACCUM,
    "alpha": c.GLUT_ALPHA,
    "rgba": c.GLUT_ALPHA,
    "depth": c.GLUT_DEPTH,
    "stencil": c.GLUT_STENCIL,
    "stereo": c.GLUT_STEREO,
    "samples": c.GLUT_MULTISAMPLE,
}


def now() -> float:
    return toolkit.screen.now() if toolkit.screen else time.monotonic()


def screen_size() -> Pair:
    return toolkit.screen.size() if toolkit.screen else IMAGINED_SCREEN


def started() -> float:
    if toolkit.started is None:
        toolkit.started = now()
    return toolkit.started


def glutInit(*arguments: object) -> list[bytes]:
    """Takes nothing, a list such as sys.argv, or its items. It obeys -geometry, and returns the rest."""
    started()
    if arguments and isinstance(getattr(arguments[0], "_obj", arguments[0]), int | ctypes.c_int | ctypes._Pointer):
        arguments = arguments[1:]
    given = arguments[0] if arguments and isinstance(arguments[0], list | tuple | ctypes.Array) else arguments
    words = [
        word if isinstance(word, bytes) else c_string(word, "utf-8").encode(errors="surrogateescape") for word in given
    ]
    if b"-geometry" in words[:-1]:
        at = words.index(b"-geometry")
        if size := re.match(rb"=?(\d{1,9})x(\d{1,9})", words[at + 1]):
            glutInitWindowSize(int(size[1]), int(size[2]))
        if place := re.search(rb"\+(\d{1,9})\+(\d{1,9})", words[at + 1]):
            glutInitWindowPosition(int(place[1]), int(place[2]))
        del words[at : at + 2]
    return words


def glutInitWindowSize(width: int, height: int) -> None:
    toolkit.options |= {c.GLUT_INIT_WINDOW_WIDTH: width, c.GLUT_INIT_WINDOW_HEIGHT: height}


def glutInitWindowPosition(x: int, y: int) -> None:
    toolkit.options |= {c.GLUT_INIT_WINDOW_X: x, c.GLUT_INIT_WINDOW_Y: y}


def glutInitDisplayMode(displayMode: int) -> None:
    toolkit.options[c.GLUT_INIT_DISPLAY_MODE] = displayMode


def glutInitDisplayString(displayMode: str | bytes) -> None:
    words = re.findall(r"([a-z]+)(?!=0)\b", c_string(displayMode))
    glutInitDisplayMode(sum({_MODE_WORDS.get(word, 0) for word in words}))


def glutInitContextVersion(majorVersion: int, minorVersion: int) -> None:
    toolkit.options |= {c.GLUT_INIT_MAJOR_VERSION: majorVersion, c.GLUT_INIT_MINOR_VERSION: minorVersion}


def glutInitContextProfile(profile: int) -> None:
    toolkit.options[c.GLUT_INIT_PROFILE] = profile


def glutInitContextFlags(flags: int) -> None:
    toolkit.options[c.GLUT_INIT_FLAGS] = flags


def glutSetOption(option_flag: int, value: int) -> None:
    if option_flag in toolkit.options:
        toolkit.options[option_flag] = value
    elif option_flag == c.GLUT_WINDOW_CURSOR:
        toolkit.current("glutSetOption").cursor = value
    else:
        warn(f"glutSetOption did nothing: softcg has no option {option_flag}")
