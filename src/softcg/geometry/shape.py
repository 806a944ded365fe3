"""What all modelled shapes have in common."""

from softcg.errors import ArgumentTypeError
from softcg.geometry.mesh import Mesh


class Shape:
    """Goes into a scene, a render or a file as its `to_mesh()`, with its `materials` if it has any."""

    def to_mesh(self) -> Mesh:
        raise NotImplementedError


def as_mesh(name: str, value: object) -> Mesh:
    """The argument `name`, which is a Mesh or a shape, as a Mesh."""
    if not isinstance(value, Mesh | Shape):
        hint = "; a scene's meshes are its nodes' .mesh" if type(value).__name__ in ("Scene", "Node") else ""
        raise ArgumentTypeError(f"{name} must be a Mesh or a modelled shape, not {type(value).__name__}{hint}")
    return value if isinstance(value, Mesh) else value.to_mesh()
