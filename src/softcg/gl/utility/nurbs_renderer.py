"""The object that gluNewNurbsRenderer makes: its properties, its callbacks and what it has been given so far."""

import numpy as np
from numpy.typing import ArrayLike

from softcg.geometry.vectors import FloatArray
from softcg.gl.utility import constants as c
from softcg.gl.utility import nurbs_sampling
from softcg.gl.utility.nurbs_sampling import Sampling, Spline
from softcg.gl.utility.reporting import NURBS_ERRORS, Callback, DataReporter, checked
from softcg.gl.utility.viewing import to_window

DEFAULTS: dict[int, float] = {
    c.GLU_SAMPLING_METHOD: c.GLU_PATH_LENGTH,
    c.GLU_SAMPLING_TOLERANCE: 50,
    c.GLU_PARAMETRIC_TOLERANCE: 0.5,
    c.GLU_U_STEP: 100,
    c.GLU_V_STEP: 100,
    c.GLU_DISPLAY_MODE: c.GLU_FILL,
    c.GLU_NURBS_MODE: c.GLU_NURBS_RENDERER,
    c.GLU_AUTO_LOAD_MATRIX: 1,
    c.GLU_CULLING: 0,
}
IN_OBJECT_SPACE = (c.GLU_OBJECT_PATH_LENGTH, c.GLU_OBJECT_PARAMETRIC_ERROR, c.GLU_DOMAIN_DISTANCE)
CHOICES = {
    c.GLU_SAMPLING_METHOD: (c.GLU_PATH_LENGTH, c.GLU_PARAMETRIC_ERROR, *IN_OBJECT_SPACE),
    c.GLU_DISPLAY_MODE: (c.GLU_FILL, c.GLU_OUTLINE_POLYGON, c.GLU_OUTLINE_PATCH),
    c.GLU_NURBS_MODE: (c.GLU_NURBS_RENDERER, c.GLU_NURBS_TESSELLATOR),
    c.GLU_AUTO_LOAD_MATRIX: (0, 1),
    c.GLU_CULLING: (0, 1),
}


class GLUnurbs(DataReporter):
    maker = "gluNewNurbsRenderer"
    events = (c.GLU_ERROR, *range(c.GLU_NURBS_BEGIN, c.GLU_NURBS_END_DATA + 1))

    def __init__(self) -> None:
        super().__init__()
        self.properties = dict(DEFAULTS)
        self.to_window = np.eye(4)
        self.begin(None)

    def begin(self, within: str | None) -> None:
        self.within = within
        self.maps: dict[str, Spline] = {}
        self.trims: list[list[Spline | FloatArray]] = []
        self.is_spoilt = False

    def fail(self, call: str, number: int) -> None:
        """Report GLU_NURBS_ERROR<number>. The curve or surface at hand will not be drawn."""
        self.is_spoilt = True
        self.report(call, NURBS_ERRORS + number)

    def sampling(self) -> Sampling:
        given, method = self.properties, int(self.properties[c.GLU_SAMPLING_METHOD])
        if method in IN_OBJECT_SPACE:
            matrix = np.eye(4)
        else:
            matrix = (to_window() if given[c.GLU_AUTO_LOAD_MATRIX] else self.to_window) * (1, 1, 0, 1)
        by_length = method in nurbs_sampling.BY_LENGTH
        tolerance = given[c.GLU_SAMPLING_TOLERANCE if by_length else c.GLU_PARAMETRIC_TOLERANCE]
        return Sampling(method, tolerance, (given[c.GLU_U_STEP], given[c.GLU_V_STEP]), matrix)


def gluNewNurbsRenderer() -> GLUnurbs:
    return GLUnurbs()


def gluDeleteNurbsRenderer(nurb: GLUnurbs) -> None:
    checked(nurb, GLUnurbs).begin(None)


def gluNurbsCallback(nurb: GLUnurbs, which: int, CallBackFunc: Callback | None) -> object:
    return checked(nurb, GLUnurbs).listen(which, CallBackFunc)


def gluNurbsCallbackData(nurb: GLUnurbs, userData: object) -> None:
    checked(nurb, GLUnurbs).data = userData


def gluNurbsProperty(nurb: GLUnurbs, property: int, value: float) -> None:
    if property not in checked(nurb, GLUnurbs).properties:
        nurb.report("gluNurbsProperty", c.GLU_INVALID_ENUM)
    elif value in CHOICES[property] if property in CHOICES else value > 0:
        nurb.properties[property] = value
    else:
        nurb.report("gluNurbsProperty", c.GLU_INVALID_VALUE)


def gluGetNurbsProperty(nurb: GLUnurbs, property: int) -> float:
    if property not in checked(nurb, GLUnurbs).properties:
        nurb.report("gluGetNurbsProperty", c.GLU_INVALID_ENUM)
    return float(nurb.properties.get(property, 0))


def gluLoadSamplingMatrices(nurb: GLUnurbs, model: ArrayLike, perspective: ArrayLike, view: ArrayLike) -> None:
    checked(nurb, GLUnurbs).to_window = to_window(model, perspective, view)
