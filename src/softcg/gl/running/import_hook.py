"""Answering `import OpenGL` and `import glfw`, and the sub-modules that programs import, with softcg's own."""

import ctypes
import importlib.util
import os
import re
import sys
from collections.abc import Callable
from functools import wraps
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

import numpy as np

from softcg.gl import GL, GLE, GLU, GLUT, errors
from softcg.gl.client_memory import SUFFIXES, TYPES, as_array, c_string
from softcg.gl.commands.queries import EXTENSIONS, VERSION
from softcg.gl.context import Context
from softcg.gl.errors import Unsupported
from softcg.gl.glfw.desktop import Desktop
from softcg.gl.glfw.names import c_names, python_names
from softcg.gl.glfw.state import library
from softcg.gl.names import Constant
from softcg.gl.running import other_toolkits, shaders, vbo
from softcg.gl.state.images import S3TC
from softcg.gl.toolkit.windows import note_flush

Names = dict[str, Any]

PYOPENGL_VERSION = "3.1.10"  # whose interface this is
# Programs set them before they import OpenGL.GL. All but ERROR_CHECKING are about how PyOpenGL calls C.
FLAGS = {
    **dict.fromkeys(["ERROR_CHECKING", "ARRAY_SIZE_CHECKING", "STORE_POINTERS", "USE_ACCELERATE"], True),
    **dict.fromkeys(["ERROR_LOGGING", "FULL_LOGGING", "ERROR_ON_COPY", "CONTEXT_CHECKING"], False),
    **dict.fromkeys(["WARN_ON_FORMAT_UNAVAILABLE", "FORWARD_COMPATIBLE_ONLY", "ALLOW_NUMPY_SCALARS"], False),
}
_OF_EXTENSIONS_ONLY = {
    **{f"GL_COMPRESSED_{name}": value for value, name in S3TC.items()},
    **{f"GL_COMPRESSED_S{name.replace('RGBA', 'RGB_ALPHA')}": at for at, name in enumerate(S3TC.values(), 0x8C4C)},
    "GL_FRAMEBUFFER_ATTACHMENT_TEXTURE_3D_ZOFFSET": 0x8CD4,
    "GL_FRAMEBUFFER_INCOMPLETE_DIMENSIONS": 0x8CD9,
    "GL_FRAMEBUFFER_INCOMPLETE_FORMATS": 0x8CDA,
    "GL_COMPARE_REF_DEPTH_TO_TEXTURE": 0x884E,
}
_ARRAY_TYPES = ["byte", "ubyte", "short", "ushort", "int", "uint", "float", "double"]


def install_import_hook() -> None:
    if not isinstance(sys.modules.get("OpenGL"), _Root | None):
        raise errors.Error("PyOpenGL is imported already: call softcg.gl.install() before any `import OpenGL`")
    if not any(isinstance(finder, _Finder) for finder in sys.meta_path):
        sys.meta_path.insert(0, _Finder())
        # MuJoCo and others import the real one whether or not they will use it. They keep it.
        for name in [name for name in sys.modules if name.partition(".")[0] == "glfw"]:
            del sys.modules[name]
        sys.meta_path[:0] = [AfterImport(*each) for each in other_toolkits.mujoco_changes().items()]
        library.screen = Desktop()
        errors.NoContext.suspicion = staticmethod(other_toolkits.suspicion)


class AfterImport(MetaPathFinder):
    """Changes a module if and when the script imports it. GLUT programs should not wait for pygame to load."""

    def __init__(self, name: str, change: Callable[[Any], None]) -> None:
        self._name, self._change = name, change

    def find_spec(self, fullname: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if fullname != self._name:
            return None
        self._name = ""
        spec = importlib.util.find_spec(fullname)
        self._name = fullname
        if spec and spec.loader:
            load = spec.loader.exec_module

            def load_and_change(module: ModuleType) -> None:
                load(module)
                self._change(module)

            spec.loader.exec_module = load_and_change  # type: ignore[method-assign]
        return spec


class _Root(ModuleType):
    def __setattr__(self, name: str, value: Any) -> None:
        if name == "ERROR_CHECKING":
            Context.error_checking = bool(value)
        super().__setattr__(name, value)


class _Finder(MetaPathFinder, Loader):
    def find_spec(self, fullname: str, path: object = None, target: object = None) -> ModuleSpec | None:
        package, _, rest = fullname.partition(".")
        if fullname in _GLFW_MODULES:
            return ModuleSpec(fullname, self, loader_state=(_GLFW_MODULES[fullname], ()), is_package=True)
        if package != "OpenGL":
            return None
        for pattern, make in _MODULES.items():
            if found := re.fullmatch(pattern, rest):
                return ModuleSpec(fullname, self, loader_state=(make, found.groups()), is_package=True)
        other_toolkits.check_importer(fullname)
        raise ModuleNotFoundError(f"softcg has no {fullname}: it has OpenGL.GL, GLU, GLUT and GLE", name=fullname)

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        module = (_Root if spec.name == "OpenGL" else ModuleType)(spec.name)
        make, groups = spec.loader_state
        vars(module).update(make(*groups))
        return module

    def exec_module(self, module: ModuleType) -> None:
        """`create_module` has filled it."""


def _names(module: ModuleType) -> Names:
    return {name: getattr(module, name) for name in module.__all__}


def _gl() -> Names:
    return _names(GL) | {name: _telling_glut(getattr(GL, name)) for name in ("glFlush", "glFinish")}


def _telling_glut(flush: Callable[[], None]) -> Callable[[], None]:
    @wraps(flush)
    def flush_and_tell() -> None:
        flush()
        note_flush()

    return flush_and_tell


def _extension(maker: str, name: str) -> Names:
    """What an extension added has the same names in later OpenGL, less the maker's letters."""
    full_name, names = f"GL_{maker}_{name}", _gl()
    constants = {each: value for each, value in names.items() if each.startswith("GL_")} | _OF_EXTENSIONS_ONLY
    suffixed: Names = {f"{each}_{maker}": Constant(f"{each}_{maker}", value) for each, value in constants.items()}
    for each, call in names.items():
        if each.startswith("gl"):
            suffixed[each + maker] = call or Unsupported(each + maker)
    suffixed |= shaders.before_version_2() if maker == "ARB" else {}

    def missing(attribute: str) -> Unsupported:
        if not re.match("gl[A-Z]", attribute):
            raise AttributeError(f"softcg's {full_name} has no {attribute}")
        return Unsupported(attribute)

    check = "glInit" + "".join(word.title() for word in name.split("_")) + maker
    return names | suffixed | {check: lambda: _has_extension(full_name), "__getattr__": missing}


def _has_extension(specifier: str | bytes) -> bool:
    _, maker, name = [*c_string(specifier).split("_", 2), "", ""][:3]
    if maker == "VERSION":
        return tuple(map(int, re.findall(r"\d+", name))) <= VERSION
    return name in EXTENSIONS.get(maker, "").split()


def _alternate(*calls: Any) -> Any:
    calls = calls[isinstance(calls[0], str | bytes) :]
    return next(filter(None, calls), calls[0])


def _as_8_bit(value: object, encoding: str = "utf-8") -> bytes:
    return value if isinstance(value, bytes) else str(value).encode(encoding)


class _ArrayType:
    """PyOpenGL's `ArrayDatatype`, `GLfloatArray` and their like."""

    def __init__(self, dtype: Any = None) -> None:
        self._dtype = dtype

    def asArray(self, value: Any, typeCode: int = 0) -> Any:
        return as_array(value, TYPES.get(typeCode, self._dtype))

    def zeros(self, dims: Any, typeCode: int = 0) -> Any:
        return np.zeros(dims, TYPES.get(typeCode, self._dtype))

    def arrayByteCount(self, value: Any) -> int:
        return int(self.asArray(value).nbytes)

    def arraySize(self, value: Any) -> int:
        return int(self.asArray(value).size)

    voidDataPointer = asArray  # softcg's calls take the array itself, whose length they can check


def _arrays() -> Names:
    typed = {
        f"GL{name}Array": _ArrayType(TYPES[code]) for name, code in zip(_ARRAY_TYPES, SUFFIXES.values(), strict=True)
    }
    return typed | {"ArrayDatatype": _ArrayType()}


def _errors() -> Names:
    return {name: value for name, value in (vars(errors) | _names(GL)).items() if re.search("rror$|NoContext", name)}


def _glut() -> Names:
    """PyOpenGL's star import leaks these, and many programs use `sys` with no import of their own."""
    leaks = {name: getattr(ctypes, name) for name in ("c_int", "c_ubyte", "c_char_p", "c_void_p", "sizeof")}
    return _names(GLUT) | leaks | {"sys": sys, "os": os, "ctypes": ctypes, "as_8_bit": _as_8_bit}


_GLFW_MODULES = {"glfw": python_names, "glfw.GLFW": c_names}
_MODULES: dict[str, Callable[..., Names]] = {
    "": lambda: {**FLAGS, "__version__": PYOPENGL_VERSION},
    "version": lambda: {"__version__": PYOPENGL_VERSION},
    "error": _errors,
    "constant": lambda: {"Constant": Constant},
    r"constants|(?:raw\.)?GL(?:\._types|\.VERSION\.GL_\d_\d)?": _gl,
    r"GL\.shaders": lambda: (
        _gl() | {name: value for name, value in vars(shaders).items() if re.match("compile|Shader", name)}
    ),
    r"raw|(?:raw\.)?GL\.[A-Z][A-Z\d]+|arrays\.numpymodule": dict,
    r"(?:raw\.)?GL\.([A-Z][A-Z\d]+)\.([a-z]\w+)": _extension,
    r"(?:raw\.)?GLU(?:\.(?:quadrics|projection|tess|glunurbs))?": lambda: _names(GLU),
    r"(?:raw\.)?GLUT(?:\.(?:freeglut|fonts|special))?": _glut,
    r"(?:raw\.)?GLE": lambda: _names(GLE),
    r"arrays(?:\.arraydatatype)?": _arrays,
    r"arrays\.vbo": lambda: {"VBO": vbo.VBO, "VBOOffset": vbo.VBOOffset},
    "extensions": lambda: {
        "hasExtension": _has_extension,
        "hasGLExtension": _has_extension,
        "alternate": _alternate,
        "available": bool,
    },
    "_bytes": lambda: {"as_8_bit": _as_8_bit, "as_str": c_string, "bytes": bytes, "unicode": str, "long": int},
}
