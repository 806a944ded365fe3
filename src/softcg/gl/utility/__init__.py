"""GLU, the OpenGL utility library. `softcg.gl.GLU` gathers its public names."""

import re
from collections.abc import Iterable
from types import ModuleType
from typing import Any

from softcg.gl import GL
from softcg.gl.names import Constant, Unsupported


def public_names(library: str, modules: Iterable[ModuleType], unsupported: dict[str, str]) -> dict[str, Any]:
    """The calls and constants of GLU or GLUT, and GL's types and errors. unsupported: names, by their reason."""
    own, shared = re.compile(f"{library}_|{library.lower()}[A-Z]"), re.compile("GL[a-z]|GLU?T?[Ee]rror")
    found = {name: value for module in modules for name, value in vars(module).items() if own.match(name)}
    return {
        **{name: getattr(GL, name) for name in GL.__all__ if shared.match(name)},
        **{name: Constant(name, value) if isinstance(value, int) else value for name, value in found.items()},
        **{name: Unsupported(name, reason) for reason, names in unsupported.items() for name in names.split()},
    }
