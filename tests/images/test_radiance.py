import cv2
import numpy as np
import OpenEXR
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import softcg as cg

SKY = np.exp(np.random.default_rng(0).normal(0, 3, (6, 20, 1))).astype(np.float32).repeat(9, axis=1) * [1, 0.5, 0.25]


def pixels_of(path):
    return cg.Environment(path).panorama.radiance


@pytest.fixture
def hdr(tmp_path):
    cv2.imwrite(str(tmp_path / "sky.HDR"), SKY[..., ::-1].astype(np.float32))
    return tmp_path / "sky.HDR"


@pytest.mark.parametrize("compression", [cv2.IMWRITE_HDR_COMPRESSION_RLE, cv2.IMWRITE_HDR_COMPRESSION_NONE])
def test_hdr_files_read_as_opencv_reads_them(hdr, compression):
    cv2.imwrite(str(hdr), SKY[..., ::-1].astype(np.float32), [cv2.IMWRITE_HDR_COMPRESSION, compression])
    assert_array_equal(pixels_of(hdr), cv2.imread(str(hdr), cv2.IMREAD_UNCHANGED)[..., ::-1])


def test_the_corpus_panorama_reads_as_opencv_reads_it(corpus):
    path = corpus / "env" / "studio.hdr"
    assert_array_equal(pixels_of(path), cv2.imread(str(path), cv2.IMREAD_UNCHANGED)[..., ::-1])


def test_a_damaged_hdr_file_is_refused_or_read_but_nothing_worse(hdr):
    whole, random = hdr.read_bytes(), np.random.default_rng(1)
    for length in (0, 20, 60, len(whole) // 2, len(whole) - 1):
        hdr.write_bytes(whole[:length])
        with pytest.raises(cg.FormatError, match=r"sky\.HDR"):
            pixels_of(hdr)
    hdr.write_bytes(whole.replace(b"-Y 6 +X 180", b"-Y 4000 +X 4000"))
    with pytest.raises(cg.FormatError, match="too short"):
        pixels_of(hdr)
    for _ in range(200):
        damaged = bytearray(whole)
        damaged[random.integers(60, len(whole))] = random.integers(256)
        hdr.write_bytes(damaged)
        try:
            assert pixels_of(hdr).shape == SKY.shape
        except cg.FormatError:
            continue


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_exr_files(tmp_path, dtype):
    header = {"compression": OpenEXR.ZIP_COMPRESSION, "type": OpenEXR.scanlineimage}
    OpenEXR.File(header, {"RGB": SKY.astype(dtype)}).write(str(tmp_path / "sky.exr"))
    assert_allclose(pixels_of(tmp_path / "sky.exr"), SKY.astype(dtype))
    (tmp_path / "sky.exr").write_bytes((tmp_path / "sky.exr").read_bytes()[:-200])
    with pytest.raises(cg.FormatError, match=r"sky\.exr"):
        pixels_of(tmp_path / "sky.exr")


def test_bytes_are_srgb_and_floats_are_linear():
    assert_allclose(pixels_of(np.full((1, 2, 3), 188, np.uint8)), 0.503, atol=1e-3)
    assert_array_equal(pixels_of(np.full((1, 2, 3), 7.0)), 7)
    with pytest.raises(cg.ArgumentError, match="below 0"):
        pixels_of(np.full((1, 2, 3), -1.0))
