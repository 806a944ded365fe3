"""What is wrong with a reader's shaders, and where: `softcg.gl`'s errors, taken apart for the page's editors."""

import re
from typing import NamedTuple

from softcg.errors import Error
from softcg.gl import GL, GLError
from softcg.gl.running.shaders import ShaderCompilationError, ShaderLinkError, ShaderValidationError


class TooSlow(Error):
    """The shaders would end, but keep the server from every other picture until then."""


SHADER_ERRORS = (ShaderCompilationError, ShaderLinkError, ShaderValidationError, GLError, TooSlow)


class Fault(NamedTuple):
    text: str
    source: str | None = None  # "vertex" or "fragment", unless it lies between them
    line: int | None = None  # from 1


def faults_in(error: Error) -> list[Fault]:
    text = error.detail if isinstance(error, GLError) else str(error)
    if isinstance(error, ShaderCompilationError):
        source = "vertex" if error.args[2] == GL.GL_VERTEX_SHADER else "fragment"
        # The log indents the lines that it quotes, so a shader's own text cannot pass for an error.
        found = dict.fromkeys(re.findall(r"^-?\d+:(-?\d+): error: (.*)", text, re.MULTILINE))
        return [Fault(words, source, max(int(line), 0) or None) for line, words in found] or [Fault(text, source)]
    text = text.removeprefix("Link failure (0):\n").removeprefix("error: ").strip()
    named, line = set(re.findall(r"\b(vertex|fragment) shader", text)), re.search(r"\bline (\d+)", text)
    if len(named) != 1 or "the next" in text:
        return [Fault(text)]
    return [Fault(text, named.pop(), int(line[1]) if line else None)]
