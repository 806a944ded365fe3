"""`OpenGL.arrays.vbo`: an array that keeps a buffer object up to date."""

import ctypes
from typing import Any, Self

import numpy as np

from softcg.errors import ArgumentError
from softcg.gl import GL
from softcg.gl.client_memory import as_array


class VBOOffset(ctypes.c_void_p):
    """A place in the bound buffer, for calls that take a pointer."""

    def __add__(self, offset: int) -> "VBOOffset":
        return VBOOffset((self.value or 0) + int(offset))


class VBO(VBOOffset):
    """As a pointer it means the start of the buffer, so it must be bound. Other attributes are those of its data."""

    def __init__(
        self, data: Any, usage: int | str = "GL_DYNAMIC_DRAW", target: int | str = "GL_ARRAY_BUFFER", size: Any = None
    ) -> None:
        super().__init__()
        self.usage, self.target = (getattr(GL, each) if isinstance(each, str) else each for each in (usage, target))
        self.buffers: list[int] = []
        self.set_array(data, size)

    def set_array(self, data: Any, size: int | None = None) -> None:
        if data is None and size is None:
            raise ArgumentError("a VBO needs data or a size")
        self.data, self.copied = data, False
        self.size = as_array(data).nbytes if size is None else size

    def __setitem__(self, where: Any, values: Any) -> None:
        self.data[where], self.copied = values, False

    def __len__(self) -> int:
        return len(self.data)

    def __bool__(self) -> bool:
        return True

    def __getattr__(self, name: str) -> Any:
        if name == "data" or name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.data, name)

    def create_buffers(self) -> list[int]:
        self.buffers = self.buffers or [int(GL.glGenBuffers(1))]
        return self.buffers

    def __int__(self) -> int:
        return self.create_buffers()[0]

    def copy_data(self) -> None:
        if not self.copied:
            GL.glBufferData(self.target, self.size, self.data, self.usage)
            self.copied = True

    def bind(self) -> None:
        GL.glBindBuffer(self.target, int(self))
        self.copy_data()

    def unbind(self) -> None:
        GL.glBindBuffer(self.target, 0)

    def delete(self) -> None:
        GL.glDeleteBuffers(len(self.buffers), np.array(self.buffers, np.uint32))
        self.buffers, self.copied = [], False

    def __enter__(self) -> Self:
        self.bind()
        return self

    def __exit__(self, *exception: object) -> None:
        self.unbind()
