"""The lab's page, and the calls that it makes."""

import gc
import inspect
import itertools
from pathlib import Path

import numpy as np
from starlette.applications import Starlette

from softcg import arguments
from softcg.errors import ArgumentTypeError
from softcg.viewer.calls import Json, Reply, lossless
from softcg.viewer.lab.contents import CHAPTERS, LESSONS
from softcg.viewer.lab.faults import SHADER_ERRORS, faults_in
from softcg.viewer.lab.glossary import words_in
from softcg.viewer.lab.lesson import Lesson, Run, Script
from softcg.viewer.server import create_app

# A listing's variables, and any OpenGL context among them, are in reference cycles and hold megabytes of pixels.
# Python counts objects and not bytes, so alone it would let some hundreds of megabytes pile up.
_RUNS_PER_COLLECTION = 20
_runs = itertools.count(1)


def lab_app() -> Starlette:
    return create_app(Path(__file__).with_name("page"), {"contents": contents, "run": run, "script": script})


def contents(_: Json) -> Reply:
    return Reply({"chapters": [each._asdict() | {"lessons": list(map(_outline, each.lessons))} for each in CHAPTERS]})


def run(request: Json) -> Reply:
    """A lesson's pictures, side by side in one, with its labels, numbers, code and words.

    A `probe` has a pixel explained. Shaders that do not work give only their `faults`, and the code.
    """
    lesson, values, probe = _asked(request)
    if next(_runs) % _RUNS_PER_COLLECTION == 0:
        gc.collect()
    try:
        return _drawn(Run(lesson, values), probe)
    except SHADER_ERRORS as error:
        return Reply({"faults": [each._asdict() for each in faults_in(error)], "code": Script(lesson, values).code()})


def script(request: Json) -> Reply:
    """The code alone, for which nothing need be drawn."""
    lesson, values, _ = _asked(request)
    return Reply({"code": Script(lesson, values).code()})


def _asked(request: Json) -> tuple[Lesson, Json, Json]:
    lesson = LESSONS[arguments.choice("lesson", request.get("lesson"), LESSONS)]
    values, probe = request.get("values", {}), request.get("probe") or {}
    if not (isinstance(values, dict) and isinstance(probe, dict)):
        raise ArgumentTypeError("values and probe must be JSON objects")
    return lesson, values, probe


def _drawn(this: Run, probe: Json) -> Reply:
    lesson = this.lesson
    lesson.trial(this.variables)
    tables = list(lesson.numbers(this.variables))  # before the guides, which would count
    data: Json = {"tables": [each._asdict() for each in tables], "code": this.code(), "labels": this.add_guides()}
    data["words"] = words_in(lesson.wording(), *(line for each in tables for line in each.lines()))
    if probe:
        report = this.explain(probe.get("picture"), probe.get("pixel"))
        lines = (line for each in report.tables for line in each.lines())
        data["explanation"] = report.as_json() | {"words": words_in(report.summary, *lines)}
    return Reply(data, lossless(np.hstack([this.draw(index) for index in range(len(lesson.pictures))])))


def _outline(lesson: Lesson) -> Json:
    return {
        "name": lesson.name,
        "title": lesson.title,
        "paragraphs": inspect.cleandoc(lesson.text).split("\n\n"),
        "exercises": inspect.cleandoc(lesson.exercise).split("\n\n"),
        "presets": lesson.presets,
        "size": lesson.size,
        "pictures": [{"caption": each.caption, "explains": each.is_rendered} for each in lesson.pictures],
        "controls": [{"kind": type(each).__name__.lower(), **each._asdict()} for each in lesson.controls],
    }
