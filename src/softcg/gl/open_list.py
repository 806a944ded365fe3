"""Display lists: a sequence of actions, in which each run of vertices and whole primitives is one."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from softcg.gl import stream
from softcg.gl.entries import ENTRIES, Action

if TYPE_CHECKING:
    from softcg.gl.context import Context


class Step(NamedTuple):
    entry: Callable[..., Any]  # to blame
    action: Action
    inside: bool  # whether it is allowed between glBegin and glEnd


class OpenList:
    """The list that is open. Tokens collect in `tokens` until any other call cuts them off as a step."""

    def __init__(self, gl: "Context", name: int, executes: bool) -> None:
        self.gl, self.name, self.executes = gl, name, executes
        self.steps: list[Step] = []
        self.tokens = bytearray()
        self._has_primitives = False
        self._open: tuple[int, int] | None = None  # where a glBegin is that has no glEnd yet, and its mode

    def add(self, step: Step) -> None:
        self.cut()
        self._keep(step)

    def begin(self, mode: int) -> None:
        if self._open is not None or mode not in stream.MODES:
            self.add(Step(ENTRIES["glBegin"], partial(self.gl.begin, mode), True))
        else:
            self._open = len(self.tokens), mode
            self.tokens += stream.token(stream.BEGIN, mode, 0, 0, 0)

    def end(self) -> None:
        if self._open is None:
            self.add(Step(ENTRIES["glEnd"], self.gl.end, True))
        else:
            self._open, self._has_primitives = None, True
            self.tokens += stream.END_TOKEN
            if self.executes:
                self.cut()

    def cut(self) -> None:
        tokens, opened, has_primitives = bytes(self.tokens), self._open, self._has_primitives
        self.tokens.clear()
        self._open, self._has_primitives = None, False
        self._keep_tokens(tokens if opened is None else tokens[: opened[0]], has_primitives)
        if opened is not None:
            self._keep(Step(ENTRIES["glBegin"], partial(self.gl.begin, opened[1]), True))
            self._keep_tokens(tokens[opened[0] + stream.TOKEN.size :], False)

    def _keep_tokens(self, tokens: bytes, has_primitives: bool) -> None:
        if tokens:
            play = self.gl.draw if has_primitives else self.gl.queue.tokens.extend
            self._keep(Step(ENTRIES["glBegin"], partial(play, tokens), not has_primitives))

    def _keep(self, step: Step) -> None:
        self.steps.append(step)
        if self.executes:
            self.gl.run(step)
