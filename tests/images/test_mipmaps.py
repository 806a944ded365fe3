"""The kernels that build mipmaps, against areas worked out in float64."""

import numpy as np
import pytest
from shapes import noise, scene_of, square

import softcg as cg
from softcg.images import mipmaps


def levels_of(built):
    texels = built.texels.view(np.uint16).astype(float)
    return [texels[start : start + (h + 2) * pitch].reshape(h + 2, pitch, 4) for start, _, h, pitch in built.levels]


def area_means(image, axis):
    count = image.shape[axis]
    fine = np.repeat(image, max(count // 2, 1), axis)
    return np.stack([each.mean(axis) for each in np.split(fine, max(count // 2, 1), axis)], axis)


@pytest.mark.parametrize("shape", [(1, 1), (1, 7), (9, 1), (37, 21), (64, 50), (301, 256)])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_each_texel_is_the_mean_of_its_area_in_linear_light(shape, dtype):
    top = np.iinfo(dtype).max
    pixels = np.random.default_rng(0).integers(0, top + 1, (*shape, 4)).astype(dtype)
    expected = pixels / top
    rgb = expected[..., :3]
    rgb[:] = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4) * expected[..., 3:]
    built = mipmaps.build_mipmaps(pixels, mipmaps.WEIGHTED_COLOR, (True, False), True, threads=3)
    for level in levels_of(built):
        assert np.abs(level[1:-1, 1:-1] - expected * 65535).max() < 1.6
        assert (level[:, 0] == level[:, -2]).all()
        assert (level[0] == level[1]).all()
        expected = area_means(area_means(expected, 0), 1)
    assert built.levels[-1, 1:3].tolist() == [1, 1]


def test_normals_that_disagree_keep_their_deviation_at_every_level():
    pixels = np.tile(np.array([[(204, 128, 229, 255), (51, 128, 229, 255)]], np.uint8), (4, 2, 1))
    x, _, z = pixels[0, 0, :3] / 127.5 - 1
    for level in levels_of(mipmaps.build_mipmaps(pixels, mipmaps.NORMALS, (True, True), True)):
        assert level[..., 3] / 65535 == pytest.approx(np.sqrt(np.hypot(x, z) / z - 1), abs=1e-3)


def test_only_maps_that_a_frame_reads_are_built_and_the_order_of_frames_does_not_matter(monkeypatch):
    def scene():
        maps = {"texture": noise(2, 2), "normal_texture": noise(3, 3), "metallic_roughness_texture": noise(4, 4)}
        return scene_of(square(), material=cg.Material(alpha_mode="opaque", **maps))

    frames = [{"outputs": "depth"}, {"outputs": "albedo"}, {"shading": "phong"}, {}]
    alone = [cg.render(scene(), size=16, **each) for each in frames]
    sides, build, shared = [], mipmaps.build_mipmaps, scene()
    monkeypatch.setattr(mipmaps, "build_mipmaps", lambda *given: sides.append(len(given[0])) or build(*given))
    for options, expected, built in zip(frames, alone, ([], [2], [2, 3], [2, 3, 4]), strict=True):
        frame = cg.render(shared, size=16, **options)
        assert [side for side in sides if side > 1] == built
        assert all(np.array_equal(frame[name], expected[name]) for name in frame)
