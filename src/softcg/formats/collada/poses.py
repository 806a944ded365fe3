"""Where a node is, and the unit and the up axis of the file and of its parts."""

import math
from functools import cache, partial
from xml.etree.ElementTree import Element

import numpy as np
from numpy.typing import NDArray

from softcg.errors import ArgumentError
from softcg.formats.collada.document import ColladaDocument
from softcg.formats.salvage import attempt, blaming
from softcg.formats.text import quoted
from softcg.geometry.portable import compose, sin_cos
from softcg.geometry.poses import look_at, rigid_inverse
from softcg.geometry.space import Up
from softcg.geometry.transforms import rotation, scaling, translation
from softcg.processes import cached_property

TRANSFORMS = {"matrix": 16, "translate": 3, "scale": 3, "rotate": 4, "lookat": 9, "skew": 7}  # and their sizes

_UP_AXES: dict[str, Up] = {"X_UP": "x", "Y_UP": "y", "Z_UP": "z"}

_HAVE_FRAMES = ("library_geometries", "geometry", "library_nodes", "library_visual_scenes", "visual_scene", "node")
# Where each kind of file has its right, its up and its inward axis.
_AXES = {
    "x": np.array([(0, -1, 0), (1, 0, 0), (0, 0, 1)]),
    "y": np.eye(3),
    "z": np.array([(1, 0, 0), (0, 0, 1), (0, -1, 0)]),
}


class Poses:
    """The tree of nodes under a visual scene. A node whose transforms are damaged is left out of it."""

    def __init__(self, document: ColladaDocument, visual_scene: Element) -> None:
        self._document = document
        self._top = visual_scene
        self.children = cache(self._children)
        self._own = cache(lambda node: attempt("the node, with all below it,", parent_from_node, document, node))
        # An <asset> holds for all that is inside its owner. Outer owners come first.
        self._frames: dict[Element, tuple[float, Up]] = {}
        self._file_frame = metres_in(document, document.root), up_axis(document, document.root)
        for owner in document.root.iterfind(".//asset/.."):
            if owner is not document.root and owner.tag in _HAVE_FRAMES:
                metres, up = self._frames.get(owner, self._file_frame)
                frame = attempt("it", metres_in, document, owner, metres), attempt("it", up_axis, document, owner, up)
                if (frame := (frame[0] or metres, frame[1] or up)) != (metres, up):
                    self._frames |= dict.fromkeys((each for each in owner.iter() if each.tag in _HAVE_FRAMES), frame)

    @property
    def up(self) -> Up:
        return self._file_frame[1]

    def own(self, node: Element) -> NDArray[np.float64]:
        pose = self._own(node)
        assert pose is not None
        return pose

    def frame(self, parent: Element, child: Element) -> NDArray[np.float64]:
        """What precedes the child's own transforms. Under the visual scene, it leads to metres and the file's axes."""
        if parent is self._top:
            return compose(scaling(self._file_frame[0]), self.frame_change(self._document.root, child))
        return self.frame_change(parent, child) if self._frames else np.eye(4)

    def frame_change(self, outer: Element, inner: Element) -> NDArray[np.float64]:
        """From the unit and the up axis of one element to those of another."""
        (outer_metres, outer_up), (metres, up) = (self._frames.get(each, self._file_frame) for each in (outer, inner))
        change = np.eye(4)
        change[:3, :3] = _AXES[outer_up].T @ _AXES[up] * (metres / outer_metres)
        return change

    @cached_property
    def shown(self) -> set[Element]:
        """The nodes that are somewhere in the scene."""
        found, waiting = set[Element](), [self._top]
        while waiting:
            new = set(self.children(waiting.pop())) - found
            found |= new
            waiting += new
        return found

    def _children(self, node: Element) -> list[Element]:
        found = (
            child if child.tag == "node" else self._document.instantiated(child, "node", "visual_scene")
            for child in node
            if child.tag in ("node", "instance_node")
        )
        return [child for child in found if child is not None and self._own(child) is not None]


def up_axis(document: ColladaDocument, owner: Element, default: Up = "y") -> Up:
    element = owner.find("asset/up_axis")
    if element is None:
        return default
    text = (element.text or "").strip() or "Y_UP"
    if text.upper() not in _UP_AXES:
        raise document.error(element, f"must be X_UP, Y_UP or Z_UP, not {quoted(text)}")
    return _UP_AXES[text.upper()]


def metres_in(document: ColladaDocument, owner: Element, default: float = 1) -> float:
    element = owner.find("asset/unit")
    if element is None:
        return default
    text = element.get("meter", "1")
    try:
        metres = float(text.replace(",", "."))
    except ValueError:
        metres = math.nan
    if not 0 < metres < math.inf:
        raise document.error(element, f"needs a number above 0 for its meter, not {quoted(text)}")
    return metres


def parent_from_node(document: ColladaDocument, node: Element) -> NDArray[np.float64]:
    """The product of the node's transforms, in the order in which they are written."""
    pose = np.eye(4)
    for element in node:
        if element.tag == "matrix":
            pose = compose(pose, matrix(document, element))
        elif element.tag in TRANSFORMS:
            with blaming(partial(document.error, element)):
                pose = compose(pose, step_matrix(element.tag, document.vector(element, TRANSFORMS[element.tag])))
    return pose


def matrix(document: ColladaDocument, element: Element) -> NDArray[np.float64]:
    values = document.vector(element, 16).reshape(4, 4)
    if not np.allclose(values[3], (0, 0, 0, 1), rtol=0, atol=1e-4):
        raise document.error(element, "must end in 0 0 0 1: it is written row by row, and cannot hold a projection")
    values[3] = 0, 0, 0, 1
    return values


def step_matrix(kind: str, values: NDArray[np.float64]) -> NDArray[np.float64]:
    match kind:
        case "translate":
            return translation(values)
        case "scale":
            return scaling(values)
        case "rotate" if values[:3].any():  # "0 0 0 0" is a common way to write no turn
            return rotation(float(values[3]), values[:3])
        case "lookat":
            return rigid_inverse(look_at(*values.reshape(3, 3)))
        case "skew" if values[0]:
            return _skew(float(values[0]), values[1:4], values[4:])
    return np.eye(4)


def _skew(degrees: float, turned: NDArray[np.float64], along: NDArray[np.float64]) -> NDArray[np.float64]:
    """RenderMan's: points slide parallel to one axis, so that the other axis turns toward it by an angle."""
    along = along / math.hypot(*along)
    ahead = float((turned * along).sum())
    across = turned - ahead * along
    height = math.hypot(*across)
    sine, cosine = sin_cos(degrees)
    new_height, new_ahead = height * cosine - ahead * sine, height * sine + ahead * cosine
    if not (height > 0 and new_height > 0):
        raise ArgumentError("its first axis must not reach or pass its second")
    pose = np.eye(4)
    pose[:3, :3] += np.outer(along, across / height) * (new_ahead / new_height - ahead / height)
    return pose
