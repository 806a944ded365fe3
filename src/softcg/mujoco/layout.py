"""Geoms as the engine's tables. What lasts between frames is a `Layout`; the rest is filled in for many worlds."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from softcg.formats.mjcf.shapes import HFIELD, MESH, PLANE, SDF
from softcg.immediate.tables import Tables, draw_list_of, part_record, tiled
from softcg.mujoco.assets import Assets, Piece
from softcg.mujoco.classic import LEAST_OPAQUE
from softcg.mujoco.snapshots import FLEX, HAZE, LINE, LINEBOX, SKIN, SKY, TRIANGLE, Deformed, Flags
from softcg.renderscene.meshes import packed_mesh
from softcg.renderscene.tables import (
    BACK,
    BLENDED,
    COLOR,
    CUBE_MAP,
    DRAW,
    EVERYTHING,
    FRONT,
    MATERIAL,
    OPAQUE,
    PART,
    TEXTURE,
)

LINEBOX_WIDTH = 1.5


def is_blended(geoms: NDArray[Any], flags: Flags) -> NDArray[np.bool_]:
    return np.asarray(((geoms["rgba"][..., 3] < LEAST_OPAQUE) | (geoms["type"] == HAZE)) & (not flags.segment))


def pose_meshes(assets: Assets, geoms: NDArray[Any], deformed: dict[int, Deformed]) -> dict[int, Piece]:
    return {
        row: assets.deformed(int(geoms["type"][row]), int(geoms["objid"][row]), now) for row, now in deformed.items()
    }


class Layout:
    """The draws of some geoms, the opaque ones first. It serves all geoms that have the same shapes and textures."""

    def __init__(
        self, assets: Assets, geoms: NDArray[Any], posed: dict[int, Piece], flags: Flags, is_coarse: bool
    ) -> None:
        blended, kinds = is_blended(geoms, flags), geoms["type"].tolist()
        rows: list[tuple[int, Piece, int]] = []
        for row in np.argsort(blended, kind="stable").tolist():
            pieces = [posed[row]] if row in posed else assets.pieces(kinds[row], int(geoms["dataid"][row]), is_coarse)
            rows += [(row, piece, part) for piece in pieces for part in range(len(packed_mesh(piece.mesh).parts))]
        self.geom = np.array([row for row, _, _ in rows], np.intp)  # of each draw
        self.kinds, self._flags, own = geoms["type"][self.geom], flags, geoms[self.geom]
        self._from_size = np.array([piece.from_size for _, piece, _ in rows], np.float64).reshape(-1, 4, 4)
        self._held: list[object] = [piece.mesh for _, piece, _ in rows]
        self._posed = [(draw, row, part) for draw, (row, _, part) in enumerate(rows) if row in posed]
        parts = np.array([part_record(piece.mesh, part) for _, piece, part in rows], PART)

        draws, materials = np.zeros(len(rows), DRAW), np.zeros(len(rows), MATERIAL)
        draws["part"] = draws["material"] = np.arange(len(rows))
        is_inside = (self.kinds == SKY) | (self.kinds == HAZE)
        is_two_sided = (self.kinds == TRIANGLE) | (not flags.cull_face)
        draws["sides"] = np.where(is_inside, BACK, np.where(is_two_sided, FRONT | BACK, FRONT))
        draws["stroke_width"] = LINEBOX_WIDTH * assets.line_width
        self._lines, self._line_width = np.flatnonzero(self.kinds == LINE), assets.line_width
        self.unlit_in_each_pass = np.flatnonzero(np.isin(self.kinds, (LINE, LINEBOX)) & ~blended[self.geom])
        self._doubled = np.flatnonzero(blended[self.geom] & (self.kinds != HAZE) & (not flags.additive))
        materials["alpha_mode"] = np.where(blended[self.geom], BLENDED, OPAQUE)
        materials["unlit"] = is_inside | (self.kinds == LINE) | (self.kinds == LINEBOX) | flags.segment
        materials["transmission"] = blended[self.geom] & (self.kinds != HAZE) & flags.additive
        materials["features"], materials["alpha_test"] = EVERYTHING, -1

        self._textured = np.flatnonzero((own["texid"] >= 0) & (not flags.segment))
        uploaded = [assets.texture(each) for each in own["texid"][self._textured].tolist()]
        textures = np.concatenate([np.empty(0, TEXTURE), *(each.rows for each in uploaded)], dtype=TEXTURE)
        self._first_texture = np.cumsum([0, *(len(each.rows) for each in uploaded)])[:-1]
        self._is_cube = textures["uv_set"][self._first_texture] == CUBE_MAP
        self._mappings: tuple[bytes, Any] = b"", None
        self._held += uploaded
        textures["is_transformed"] = True
        materials["first_texture"][self._textured] = self._first_texture
        materials["rows"][self._textured, COLOR] = materials["rows_up_to"][self._textured] = 1

        self.draw_list = draw_list_of(draws, parts, materials, textures, int((~blended[self.geom]).sum()))

    def tables(self, geoms: NDArray[Any], posed: list[dict[int, Piece]]) -> Tables:
        """`geoms` has a row for each world. The meshes in `posed` must outlive the tables."""
        own, listed = geoms.take(self.geom, axis=1), self.draw_list
        draws, materials = (tiled(each, len(geoms)) for each in (listed.draws, listed.materials))
        draws["tint"] = own["rgba"]
        if len(self._doubled):  # MuJoCo blends each transparent geom twice
            clear = 1 - own["rgba"][:, self._doubled, 3]
            draws["tint"][:, self._doubled, 3] = np.minimum(1 - clear * clear, 0.9949)
        if len(self._lines):
            draws["stroke_width"][:, self._lines] = np.clip(own["size"][:, self._lines, 0] * self._line_width, 1, 64)
        materials["emissive"][..., 0], materials["specular"][..., 0] = own["emission"], own["specular"]
        materials["shininess"], materials["reflectance"][..., 0] = own["shininess"] * 128, own["reflectance"]

        parts = tiled(listed.parts, len(geoms) if self._posed else 1)
        for world, pieces in enumerate(posed if self._posed else ()):
            for draw, row, part in self._posed:
                parts[world, draw] = part_record(pieces[row].mesh, part)

        scales = (self._from_size[..., :3] * own["size"][:, :, None]).sum(axis=-1) + self._from_size[..., 3]
        turns, poses = own["mat"].reshape(*own.shape, 3, 3), np.zeros((*own.shape, 4, 4))
        poses[..., :3, :3], poses[..., 3, 3] = turns * scales[..., None, :3], 1
        poses[..., :3, 3] = own["pos"] + turns[..., 2] * scales[..., 3:]
        return Tables(draws, poses, parts, materials, self._textures(own.take(self._textured, axis=1)))

    def _textures(self, own: NDArray[Any]) -> NDArray[Any]:
        """Each with the transform from its mesh's uvs; or for a cube, the scale of its directions."""
        key = own["size"][..., : 2 + self._is_cube.any()].tobytes() + own["texrepeat"].tobytes()
        if self._mappings[0] != key or self._mappings[1] is None:
            size, is_uniform = own["size"].astype(np.float64), own["texuniform"][..., None] != 0
            has_size = size[..., :2] > 0
            repeats, side = (
                np.where(own["texrepeat"] > 0, own["texrepeat"], 1.0),
                np.where(has_size, size[..., :2], 1.0),
            )
            has_no_uvs = (np.isin(own["type"], (MESH, SDF, HFIELD, SKIN, FLEX)) & (own["texcoord"] == 0))[..., None]
            repeats = repeats * np.where(is_uniform, side, 1.0)
            repeats = np.where(
                has_no_uvs, repeats * (0.5, -0.5) / np.where(own["dataid"][..., None] >= 0, side, 1.0), repeats
            )
            is_endless = (own["type"] == PLANE)[..., None] & ~has_size.all(axis=-1, keepdims=True)
            transforms = np.zeros((*own.shape, 2, 3))
            transforms[..., [0, 1], [0, 1]], transforms[..., 2] = repeats, np.where(has_no_uvs | is_endless, -0.5, 0.0)
            transforms[:, self._is_cube, 0] = np.where(is_uniform, size, 1.0)[:, self._is_cube]
            textures = tiled(self.draw_list.textures, len(own))
            textures["transform"][:, self._first_texture] = transforms
            self._mappings = key, textures
        return self._mappings[1]  # type: ignore[no-any-return]
