"""What all modelled shapes have in common."""

from softcg.geometry.mesh import Mesh


class Shape:
    """Goes into a scene, a render or a file as its `to_mesh()`, with its `materials` if it has any."""

    def to_mesh(self) -> Mesh:
        raise NotImplementedError
