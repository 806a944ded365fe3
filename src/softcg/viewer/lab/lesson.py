"""A lesson, and running one. Its listing is both what the reader sees and what the server runs."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from textwrap import dedent
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

from softcg import arguments
from softcg.errors import ArgumentError, ArgumentTypeError
from softcg.explain.pixel import PixelExplanation, explain_pixel
from softcg.explain.report import Report, Table
from softcg.rendering.render import render

# What a reader can change. Each control sets the variable `name` of its lesson's listing, and checks its value.

Pair = tuple[float, float]


class Slider(NamedTuple):
    """A whole `step` makes it a slider of whole numbers. A value between its steps can be typed."""

    name: str
    label: str
    default: float
    low: float
    high: float
    step: float = 1
    unit: str = ""
    is_logarithmic: bool = False  # `step` is then in powers of ten
    needs: tuple[str, tuple[int, ...]] | None = None  # another control, and those of its values with which this acts

    def checked(self, value: object) -> float:
        check = arguments.integer if isinstance(self.step, int) else arguments.number
        return check(self.name, value, self.low, self.high)  # type: ignore[arg-type]


class Choice(NamedTuple):
    name: str
    label: str
    default: str | int
    options: tuple[str | int, ...]

    def checked(self, value: object) -> str | int:
        return arguments.choice(self.name, value, self.options)


class Switch(NamedTuple):
    name: str
    label: str
    default: bool = False

    def checked(self, value: object) -> bool:
        return arguments.flag(self.name, value)


class Orbit(NamedTuple):
    """Azimuth and elevation, which a drag on a picture changes."""

    default: Pair
    lowest: float = -85
    name: str = "view"

    def checked(self, value: object) -> Pair:
        azimuth, elevation = arguments.array(self.name, value, (2,)).tolist()
        return arguments.number("azimuth", azimuth, -180, 180), arguments.number(
            "elevation", elevation, self.lowest, 85
        )


class Handles(NamedTuple):
    """Points to drag in a picture."""

    name: str
    labels: tuple[str, ...]
    default: tuple[Pair, ...]
    shown: tuple[Pair, Pair]  # the x and the y that the picture spans
    allowed: tuple[Pair, Pair]
    step: float  # of the grid that they keep to, so that a hand can be exact
    picture: int = 0

    def checked(self, value: object) -> list[Pair]:
        across, up = self.allowed
        points = arguments.array(self.name, value, (len(self.default), 2)).tolist()
        return [(arguments.number("x", x, *across), arguments.number("y", y, *up)) for x, y in points]


class Source(NamedTuple):
    """A shader's text, in an editor. Its name is its stage, by which a `Fault` finds it."""

    name: str
    label: str
    default: str
    most_characters: int = 8000

    def checked(self, value: object) -> str:
        if not isinstance(value, str):
            raise ArgumentTypeError(f"{self.name} must be text")
        if len(value) > self.most_characters:
            raise ArgumentError(
                f"the {self.label.lower()} has {len(value):,} characters, and may have {self.most_characters:,}"
            )
        return value


Control = Slider | Choice | Switch | Orbit | Handles | Source


ALONE, IN_A_PAIR, IN_A_ROW = (960, 560), (640, 460), (440, 440)

# Each goes above a listing that uses its last word.
_IMPORTS = (
    "import numpy as np",
    "from PIL import Image",
    "import softcg as cg",
    "from softcg import gl",
    "from softcg import modeling",
    "from softcg.gl import GL",
    "from softcg.gl.running import shaders",
    "from softcg.modeling import Solid",
)

Variables = SimpleNamespace  # those of a listing that has run


class Picture(NamedTuple):
    caption: str
    source: str  # in the listing's variables: a scene, a camera and any other arguments of `render`
    is_rendered: bool = True  # or else `source` gives an RGBA array, whose pixels cannot be explained
    is_guide: bool = False  # its variables come from the lesson's `guides`, so it is not in the listing


class Label(NamedTuple):
    text: str
    point: ArrayLike  # in the world
    picture: int = 0


@dataclass(frozen=True, kw_only=True)
class Lesson:
    name: str
    title: str
    text: str
    exercise: str  # or several, with blank lines between
    controls: Sequence[Control]
    listing: str
    pictures: Sequence[Picture]
    size: tuple[int, int]  # of each picture
    numbers: Callable[[Variables], Iterable[Table]]
    # Adds what would crowd the listing, such as arrows and a grid, to its scenes.
    guides: Callable[[Variables], Iterable[Label]] = lambda _: ()
    # Values to start from, where they are not the defaults. The first must be the defaults.
    presets: Mapping[str, Mapping[str, object]] = field(default_factory=dict)
    # The report on a pixel of one of the pictures, to which a lesson may add what only its listing knows.
    report: Callable[[Variables, int, PixelExplanation], Report] = lambda _, __, found: found.report()
    trial: Callable[[Variables], None] = lambda _: None  # raises if the pictures should not be drawn

    def wording(self) -> str:
        """All that a reader sees of it, but for the numbers."""
        labels = [getattr(each, "label", "") for each in self.controls] + [each.caption for each in self.pictures]
        return "\n".join([self.title, self.text, self.exercise, *labels, self.listing])


class Chapter(NamedTuple):
    name: str
    title: str
    lead: str
    lessons: Sequence[Lesson]


class Script:
    """A lesson with its controls at some values."""

    def __init__(self, lesson: Lesson, given: Mapping[str, object]) -> None:
        for name in given:
            arguments.choice("each control", name, [control.name for control in lesson.controls])
        self.lesson = lesson
        self.values = {each.name: each.checked(given.get(each.name, each.default)) for each in lesson.controls}

    def code(self) -> str:
        """A script that saves the same pictures, less the guides."""
        texts = {each.name for each in self.lesson.controls if isinstance(each, Source)}
        values = {**self.values, "size": self.lesson.size}
        settings = [f"{name} = {_literal(value)}" for name, value in values.items() if name not in texts]
        sources = [[f"{name} = {_quoted(str(value))}"] for name, value in values.items() if name in texts]
        blocks = (self._imports(), settings, *sources, [dedent(self.lesson.listing).strip()], self._endings())
        return "\n\n".join("\n".join(lines) for lines in blocks) + "\n"

    def _endings(self) -> list[str]:
        lines = []
        for number, picture in enumerate(self.lesson.pictures, 1):
            made = f"cg.render({picture.source}, size=size)" if picture.is_rendered else None
            line = f'{made or f"Image.fromarray({picture.source})"}.save("{number}.png")'
            if not picture.is_guide:
                lines.append(line if len(line) <= 80 else line.replace("(", "(\n    ", 1).replace(").save", "\n).save"))
        return lines

    def _imports(self) -> list[str]:
        text = "\n".join([self.lesson.listing, *self._endings()])
        return [line for line in _IMPORTS if re.search(rf"\b{line.split()[-1]}\.", text)]


class Run(Script):
    """One whose listing has run. Only the lesson's own text is executed: the values stay data."""

    def __init__(self, lesson: Lesson, given: Mapping[str, object]) -> None:
        super().__init__(lesson, given)
        self.variables = Variables(size=lesson.size, **self.values)
        exec("\n".join([*self._imports(), dedent(lesson.listing)]), vars(self.variables))

    def add_guides(self) -> list[dict[str, Any]]:
        """Returns their labels, each with its place as shares of its picture's width and height."""
        labels = []
        for text, point, picture in list(self.lesson.guides(self.variables)):
            *pixel, depth = self._arguments(picture)["camera"].project(point, self.lesson.size).tolist()
            x, y = ((at + 0.5) / side for at, side in zip(pixel, self.lesson.size, strict=True))
            if depth > 0 and 0 < x < 1 and 0 < y < 1:
                labels.append({"text": text, "picture": picture, "x": x, "y": y})
        return labels

    def draw(self, index: int) -> NDArray[np.uint8]:
        picture = self.lesson.pictures[index]
        if picture.is_rendered:
            return render(**self._arguments(index)).color
        image = Image.fromarray(eval(picture.source, vars(self.variables)))
        return np.asarray(image.resize(self.lesson.size, Image.Resampling.NEAREST))

    def explain(self, index: object, pixel: Any) -> Report:
        index = arguments.integer("picture", index, 0, len(self.lesson.pictures) - 1)
        if not self.lesson.pictures[index].is_rendered:
            raise ArgumentError("that picture does not come straight from cg.render, so its pixels cannot be explained")
        return self.lesson.report(self.variables, index, explain_pixel(pixel=pixel, **self._arguments(index)))

    def _arguments(self, index: int) -> dict[str, Any]:
        def named(scene: object, camera: object, **options: object) -> dict[str, Any]:
            return {"scene": scene, "camera": camera, "size": self.lesson.size, **options}

        source = self.lesson.pictures[index].source
        return dict(eval(f"named({source})", vars(self.variables), {"named": named}))


def _quoted(text: str) -> str:
    """A literal that keeps its lines. Every quote and backslash is escaped, so no text can end it early."""
    kept = {"\n": "\n", '"': '\\"'}
    return '"""' + "".join(kept.get(each) or repr(each)[1:-1] for each in text) + '"""'


def _literal(value: object) -> str:
    return re.sub(r"\.0\b", "", repr(value)).replace("'", '"')
