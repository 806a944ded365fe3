"""Framebuffers (OpenGL 3.3, section 4.4): a window's own, and those that a program puts together from images."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from softcg.gl import constants as c
from softcg.gl.errors import GLError
from softcg.gl.names import name_of
from softcg.gl.pipeline.layout import DEPTH_TARGET, TARGET, Surface
from softcg.gl.pipeline.texels import FARTHEST
from softcg.gl.state.images import CHANNELS, FORMATS, Image
from softcg.gl.state.textures import ALL_FACES, TextureObject
from softcg.gl.state.variables import DRAW_BUFFER_COUNT
from softcg.kernel.spans import span_of
from softcg.processes import cached_property
from softcg.shading.view import MSAA_PATTERNS

# The places of attachments. Colours come first; a window has the front buffer and the back buffer there.
FRONT_BUFFER, BACK_BUFFER = range(2)
DEPTH_BUFFER, STENCIL_BUFFER = DEPTH_TARGET, DEPTH_TARGET + 1
_FRONT, _BACK = 1 << FRONT_BUFFER, 1 << BACK_BUFFER
WINDOW_BUFFERS = {c.GL_FRONT: _FRONT, c.GL_FRONT_LEFT: _FRONT, c.GL_BACK: _BACK, c.GL_BACK_LEFT: _BACK}
WINDOW_BUFFERS |= dict.fromkeys((c.GL_LEFT, c.GL_FRONT_AND_BACK), _FRONT | _BACK)
COLOR_ATTACHMENTS = range(c.GL_COLOR_ATTACHMENT0, c.GL_COLOR_ATTACHMENT0 + DRAW_BUFFER_COUNT)


@dataclass(eq=False)
class Renderbuffer:
    name: int
    image: Image | None = None


class Attachment(NamedTuple):
    owner: TextureObject | Renderbuffer
    level: int = 0
    layer: int = 0  # or a cube's face
    is_layered: bool = False

    @property
    def image(self) -> Image | None:
        return self.owner.image if isinstance(self.owner, Renderbuffer) else self.owner.levels.get(self.level)


class View(NamedTuple):
    """One layer of an image."""

    image: Image
    layer: int

    @property
    def samples(self) -> NDArray[np.int32]:
        """(samples, height, width, words)"""
        count = max(self.image.samples, 1)
        return self.image.texels[self.layer * count :][:count]


class Framebuffer:
    def __init__(self, name: int) -> None:
        self.name = name
        self.attachments: dict[int, Attachment] = {}
        # While it is bound, the context's state has these two.
        self.draw_buffers: Sequence[float] = (c.GL_COLOR_ATTACHMENT0, *[c.GL_NONE] * (DRAW_BUFFER_COUNT - 1))
        self.read_buffer = c.GL_COLOR_ATTACHMENT0

    def view(self, place: int) -> View | None:
        attachment = self.attachments.get(place)
        return View(attachment.image, attachment.layer) if attachment and attachment.image else None

    def places_of(self, buffer: int) -> int:
        """A bit for each attachment that an enumerant such as GL_BACK names."""
        return 1 << buffer - c.GL_COLOR_ATTACHMENT0 if buffer in COLOR_ATTACHMENTS else 0

    @property
    def images(self) -> list[Image]:
        return [image for each in self.attachments.values() if (image := each.image)]

    @property
    def size(self) -> tuple[int, int]:
        images = self.images
        return min((each.width for each in images), default=0), min((each.height for each in images), default=0)

    @property
    def samples(self) -> int:
        return max((each.samples for each in self.images), default=0)

    def status(self) -> tuple[int, str]:
        """With the reason, if it is not complete."""
        for place, attachment in self.attachments.items():
            if fault := _fault_of(place, attachment):
                return c.GL_FRAMEBUFFER_INCOMPLETE_ATTACHMENT, f"an attachment {fault}"
        if not self.attachments:
            return c.GL_FRAMEBUFFER_INCOMPLETE_MISSING_ATTACHMENT, "nothing is attached"
        if len({each.samples for each in self.images}) > 1:
            return c.GL_FRAMEBUFFER_INCOMPLETE_MULTISAMPLE, "only some attachments are multisampled"
        if len({each.is_layered for each in self.attachments.values()}) > 1:
            return c.GL_FRAMEBUFFER_INCOMPLETE_LAYER_TARGETS, "only some attachments are layered"
        if len({self.view(DEPTH_BUFFER), self.view(STENCIL_BUFFER)} - {None}) > 1:
            return c.GL_FRAMEBUFFER_UNSUPPORTED, "depth and stencil must be one image, such as GL_DEPTH24_STENCIL8"
        return c.GL_FRAMEBUFFER_COMPLETE, ""

    def check(self) -> None:
        status, reason = self.status()
        if reason:
            raise GLError(c.GL_INVALID_FRAMEBUFFER_OPERATION, f"framebuffer {self.name} is {name_of(status)}: {reason}")

    def surface(self, is_multisampled: bool, is_counted: bool) -> Surface:
        """For the kernels. It points to the images, so whatever is queued must be drawn before they change."""
        self.check()
        targets = np.zeros(DEPTH_TARGET + 1, TARGET)
        for place in self.attachments:
            image, layer = self.view(place)  # type: ignore[misc]
            (_, rows, pitch, width), format = image.shape, image.format
            words = image.words[layer * max(image.samples, 1) * rows * pitch * width :]
            kind = format.storage, CHANNELS.get(format.base, 0), format.is_srgb, format.is_integer, *format.limits
            targets[min(place, DEPTH_TARGET)] = span_of(words), pitch, rows * pitch, *kind
        is_layered = any(each.is_layered for each in self.attachments.values())
        layers, samples = min(each.size[2] for each in self.images) if is_layered else 1, max(self.samples, 1)
        has = DEPTH_BUFFER in self.attachments, STENCIL_BUFFER in self.attachments
        return Surface(targets, *self.size, layers, samples, *has, MSAA_PATTERNS[samples] * is_multisampled, is_counted)


def _fault_of(place: int, attachment: Attachment) -> str | None:
    image = attachment.image
    if image is None or 0 in image.size or attachment.layer >= image.size[2]:
        return "has no image yet, or no such layer"
    faces = ALL_FACES if attachment.is_layered else 1 << attachment.layer
    if image.faces and faces & ~image.faces:
        return "is a face of a cube that has no image yet"
    format = image.format
    fits = {DEPTH_BUFFER: format.has_depth, STENCIL_BUFFER: format.has_stencil}.get(place, format.base in CHANNELS)
    return None if fits and not any(image.border) else f"is {name_of(format.internal)}, which cannot be drawn to there"


class Window(Framebuffer):
    def __init__(self, double_buffered: bool, alpha: bool, depth: bool, stencil: bool, samples: int) -> None:
        super().__init__(0)
        self.double_buffered, self._samples = double_buffered, samples
        self._formats = dict.fromkeys(range(1 + double_buffered), c.GL_SRGB8_ALPHA8 if alpha else c.GL_SRGB8)
        self._shared = [DEPTH_BUFFER] * depth + [STENCIL_BUFFER] * stencil
        self.read_buffer = c.GL_BACK if double_buffered else c.GL_FRONT
        self.draw_buffers = (self.read_buffer, *self.draw_buffers[1:])

    def resize(self, size: tuple[int, int]) -> None:
        def attachment(format: int) -> Attachment:
            return Attachment(Renderbuffer(0, Image(FORMATS[format], (*size, 1), samples=self._samples)))

        self.attachments = {place: attachment(format) for place, format in self._formats.items()}
        self.attachments |= dict.fromkeys(self._shared, attachment(c.GL_DEPTH24_STENCIL8))
        if view := self.view(DEPTH_BUFFER):
            view.image.words.fill(FARTHEST)
        vars(self).pop("accumulation", None)

    def places_of(self, buffer: int) -> int:
        return WINDOW_BUFFERS.get(buffer, 0) & (_FRONT | _BACK * self.double_buffered)

    @cached_property
    def accumulation(self) -> NDArray[np.float32]:
        return np.zeros((*self.size[::-1], 4), np.float32)
