"""The uniforms that show fixed-function state to a shader (GLSL 1.50, section 7.5), each as its flat numbers."""

import re
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.gl.state.variables import DRAWING, State

Numbers = NDArray[np.float64]


def record_of(state: State) -> Any:
    return np.frombuffer(state.memory, DRAWING, 1)[0]


@cache
def reader_of(name: str) -> Callable[[Any], Numbers | Sequence[float]]:
    """It takes the record of the state."""
    name = name.removeprefix("gl_")
    if matrix := re.fullmatch(r"(ModelView|Projection|ModelViewProjection|Texture)Matrix(Inverse)?(Transpose)?", name):
        return partial(_matrix, which=matrix[1], is_inverse=bool(matrix[2]), is_transposed=bool(matrix[3]))
    if plane := re.fullmatch(r"(Eye|Object)Plane([STRQ])", name):
        field, axis = f"{plane[1].lower()}_plane", "STRQ".index(plane[2])
        return lambda state: state[field][axis::4]
    if sided := re.fullmatch(r"(Front|Back)(\w+)", name):
        return partial(_OF_A_SIDE[sided[2]], side=int(sided[1] == "Back"))
    return _OTHERS[name]


def _matrix(state: Any, which: str, is_inverse: bool, is_transposed: bool) -> Numbers:
    """Columns are in the rows here, as they are stored."""
    if which == "ModelViewProjection":
        matrix = state["modelview_matrix"].reshape(1, 4, 4) @ state["projection_matrix"].reshape(4, 4)
    else:
        matrix = state[f"{which.lower()}_matrix"].reshape(-1, 4, 4)
    matrix = _inverse(matrix) if is_inverse else matrix
    return matrix.swapaxes(1, 2) if is_transposed else matrix


def _inverse(matrices: Numbers) -> Numbers:
    """As in Mesa, that of a singular matrix is the identity."""
    is_regular = np.isfinite(determinants := np.linalg.det(matrices)) & (determinants != 0)
    return np.linalg.inv(np.where(is_regular[:, None, None], matrices, np.eye(4)))


def _normal_matrix(state: Any) -> Sequence[float]:
    """Its columns are cross products. Most draws want it, and plain Python takes a tenth of NumPy's time."""
    m = state["modelview_matrix"].tolist()
    columns = [
        m[a + i] * m[b + j] - m[a + j] * m[b + i]
        for a, b in ((4, 8), (8, 0), (0, 4))
        for i, j in ((1, 2), (2, 0), (0, 1))
    ]
    volume = m[0] * columns[0] + m[1] * columns[1] + m[2] * columns[2]
    return [each / volume for each in columns] if volume else [1, 0, 0, 0, 1, 0, 0, 0, 1]


def _unit(vectors: Numbers) -> Numbers:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors / np.where(lengths > 0, lengths, 1)


def _lights(state: Any) -> Numbers:
    half_vector = np.c_[
        _unit(_unit(state["light_position"][:, :3]) + np.array((0, 0, 1))), np.ones(len(state["light_position"]))
    ]
    names = "ambient diffuse specular position half_vector spot_direction spot_exponent spot_cutoff spot_cosine"
    names += " constant_attenuation linear_attenuation quadratic_attenuation"
    return np.column_stack([half_vector if name == "half_vector" else state[f"light_{name}"] for name in names.split()])


def _material(state: Any, side: int) -> Numbers:
    return np.hstack(
        [state[f"material_{name}"][side] for name in ("emission", "ambient", "diffuse", "specular", "shininess")]
    )


def _scene_color(state: Any, side: int) -> Numbers:
    color = state["material_emission"][side] + state["material_ambient"][side] * state["light_model_ambient"]
    return np.r_[color[:3], state["material_diffuse"][side, 3]]  # type: ignore[no-any-return]


def _products(state: Any, side: int) -> Numbers:
    return np.hstack(
        [state[f"light_{name}"] * state[f"material_{name}"][side] for name in ("ambient", "diffuse", "specular")]
    )


def _fog(state: Any) -> Sequence[float]:
    start, end = state["fog_start"], state["fog_end"]
    return *state["fog_color"], state["fog_density"], start, end, 1 / (end - start) if end != start else 1.0


_OF_A_SIDE = {"Material": _material, "LightModelProduct": _scene_color, "LightProduct": _products}
_OTHERS: dict[str, Callable[[Any], Numbers | Sequence[float]]] = {
    "DepthRange": lambda state: (*state["depth_range"], state["depth_range"][1] - state["depth_range"][0]),
    "NormalMatrix": _normal_matrix,
    "NormalScale": lambda state: [1 / np.linalg.norm(_normal_matrix(state)[6:])],
    "ClipPlane": lambda state: state["clip_plane"],
    "TextureEnvColor": lambda state: state["texture_env_color"],
    "Point": lambda state: np.hstack(
        [
            state[f"point_{name}"]
            for name in ("size", "size_min", "size_max", "fade_threshold_size", "distance_attenuation")
        ]
    ),
    "LightSource": _lights,
    "LightModel": lambda state: state["light_model_ambient"],
    "Fog": _fog,
}
