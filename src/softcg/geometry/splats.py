"""3D Gaussian splats (Kerbl et al., 2023): soft ellipsoids whose colour depends on the direction of view."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from softcg import arguments
from softcg.errors import ArgumentError
from softcg.geometry.mesh import bounds_of
from softcg.geometry.quaternions import rotation_rows
from softcg.geometry.rows import norms
from softcg.geometry.vectors import FloatArray
from softcg.keywords import suggests_keywords
from softcg.processes import cached_property

SH_CONSTANT = 0.28209479177387814  # the harmonic of degree 0: 1 / (2 sqrt(pi))
SH_COUNTS = (1, 4, 9, 16)  # up to each degree

# Framing looks at this many splats, out to two standard deviations, and not at the fainter ones.
MOST_FRAMED, FRAMED_SIGMAS, FAINT = 20_000, 2.0, 0.1
# The subject ends at the first shell around its middle that holds less than this share of the splats.
SPARSE, SHELL = 0.001, 1.25


class Splats(arguments.Frozen):
    """A cloud of 3D Gaussians that cannot change. The arrays are copied, and come back read-only.

    means: (n, 3) centres.
    scales: (n, 3) standard deviations along each one's own axes: true lengths, not logarithms.
    rotations: (n, 4) quaternions, as (x, y, z, w), of any length.
    opacities: (n,) from 0 to 1.
    colors: (n, 3) sRGB, as floats from 0 to 1 or uint8. The default is mid-grey.
    harmonics: (n, 1, 4, 9 or 16, 3) coefficients of spherical harmonics, in the order of 3DGS, instead of `colors`.
        Beside `colors`, leave the first out: (n, 3, 8 or 15, 3).
    antialiased: they were trained with Mip-Splatting's 2D filter, so those smaller than a pixel fade.
    """

    _instead = "make new Splats, and assign them to node.splats"

    means: NDArray[np.float64]
    scales: NDArray[np.float32]
    rotations: NDArray[np.float32]
    opacities: NDArray[np.float32]
    harmonics: NDArray[np.float32]  # always with the first
    antialiased: bool

    @suggests_keywords
    def __init__(
        self,
        means: ArrayLike,
        scales: ArrayLike,
        rotations: ArrayLike,
        opacities: ArrayLike,
        colors: ArrayLike | None = None,
        harmonics: ArrayLike | None = None,
        *,
        antialiased: bool = False,
    ) -> None:
        centres = arguments.array("means", means, (None, 3))
        count = len(centres)
        self._set(
            means=centres,
            scales=arguments.array("scales", scales, (count, 3), dtype=np.float32),
            rotations=arguments.array("rotations", rotations, (count, 4), dtype=np.float32),
            opacities=arguments.array("opacities", opacities, (count,), (count, 1), dtype=np.float32).reshape(count),
            harmonics=_harmonics(colors, harmonics, count),
            antialiased=arguments.flag("antialiased", antialiased),
        )
        if self.scales.min(initial=0) < 0:
            raise ArgumentError("scales must not be negative; if they are logarithms, give np.exp(scales)")
        if self.opacities.min(initial=0) < 0 or self.opacities.max(initial=0) > 1:
            raise ArgumentError("opacities must lie from 0 to 1; if they are logits, give 1 / (1 + np.exp(-opacities))")
        if not (is_turn := has_length(self.rotations)).all():
            raise ArgumentError(f"rotations[{is_turn.argmin()}] has no usable length: for no turn, give (0, 0, 0, 1)")

    def __len__(self) -> int:
        return len(self.means)

    def __repr__(self) -> str:
        return f"<Splats: {len(self):,}, of degree {SH_COUNTS.index(self.harmonics.shape[1])}>"

    @property
    def colors(self) -> NDArray[np.float32]:
        """(n, 3): the sRGB of each, averaged over all directions and cut off at 0 and 1."""
        return arguments.read_only(mean_colors(self.harmonics))

    @cached_property
    def bounds(self) -> FloatArray:
        """(2, 3): the lowest and the highest corner of the means."""
        if not len(self):
            raise ArgumentError("there are no splats, so they have no bounds")
        return bounds_of(self.means)

    def axes(self, rows: Any = slice(None)) -> FloatArray:
        """(n, 3, 3): for each splat, or for some, its unit axes as rows."""
        return np.array(rotation_rows(*self.rotations[rows].T.astype(np.float64))).T

    @cached_property
    def outline(self) -> FloatArray:
        """(n, 3): what a camera is fitted to. Training leaves floaters far from the subject, and those are left out."""
        rows = np.flatnonzero(self.opacities >= FAINT * self.opacities.max(initial=0))
        rows = rows[:: 1 + len(rows) // MOST_FRAMED]
        if not len(rows):
            return self.means
        distances = norms(self.means[rows] - np.median(self.means[rows], axis=0))
        ranked = np.sort(distances)
        beyond = np.searchsorted(ranked, ranked * SHELL, "right") - np.arange(len(rows)) - 1
        most = len(rows) * 9 // 10
        end = ranked[most + np.argmax(beyond[most:] <= SPARSE * len(rows))]
        rows = rows[distances <= end * SHELL]
        # Nor may a few huge ones, which paint the sky, decide.
        scales = np.minimum(self.scales[rows], np.sort(self.scales[rows].max(axis=1))[len(rows) * 99 // 100])
        reach = self.axes(rows) * scales[..., None] * FRAMED_SIGMAS
        return arguments.read_only((self.means[rows, None] + np.concatenate([reach, -reach], axis=1)).reshape(-1, 3))


def has_length(rotations: NDArray[Any]) -> NDArray[np.bool_]:
    """Whether each quaternion can be normalised in float32."""
    with np.errstate(over="ignore"):
        lengths = norms(rotations)
    return (lengths > 1e-18) & (lengths < 1e18)


def mean_colors(harmonics: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(np.clip(0.5 + SH_CONSTANT * harmonics[:, 0], 0, 1), np.float32)


def sh_basis(degree: int, x: Any, y: Any, z: Any) -> list[Any]:
    """The real spherical harmonics of degree 1, 2 or 3, for unit vectors in arrays or lanes.

    They run from m = -degree to degree, with the Condon-Shortley phase. Colour is 0.5 plus their weighted sum.
    """
    if degree == 1:
        return [-0.4886025119029199 * y, 0.4886025119029199 * z, -0.4886025119029199 * x]
    xx, yy, zz = x * x, y * y, z * z
    if degree == 2:
        return [
            1.0925484305920792 * x * y,
            -1.0925484305920792 * y * z,
            0.31539156525252005 * (3.0 * zz - 1.0),
            -1.0925484305920792 * x * z,
            0.5462742152960396 * (xx - yy),
        ]
    return [
        -0.5900435899266435 * y * (3.0 * xx - yy),
        2.890611442640554 * x * y * z,
        -0.4570457994644658 * y * (5.0 * zz - 1.0),
        0.3731763325901154 * z * (5.0 * zz - 3.0),
        -0.4570457994644658 * x * (5.0 * zz - 1.0),
        1.445305721320277 * z * (xx - yy),
        -0.5900435899266435 * x * (xx - 3.0 * yy),
    ]


def _harmonics(colors: ArrayLike | None, harmonics: ArrayLike | None, count: int) -> NDArray[np.float32]:
    if colors is None and harmonics is not None:
        return arguments.array("harmonics", harmonics, *((count, each, 3) for each in SH_COUNTS), dtype=np.float32)
    srgb = np.full((count, 3), 0.5) if colors is None else arguments.fractions("colors", colors)
    first = (arguments.array("colors", srgb, (count, 3))[:, None] - 0.5) / SH_CONSTANT
    if harmonics is None:
        return np.asarray(first, np.float32)
    shapes = ((count, each - 1, 3) for each in SH_COUNTS)
    rest = arguments.array("harmonics beside colors", harmonics, *shapes, dtype=np.float32)
    return np.concatenate([first, rest], axis=1, dtype=np.float32)
