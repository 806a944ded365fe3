import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from shapes import noise

import softcg as cg

RGB = noise(7, 5)
GREY, ALPHA, OPAQUE = RGB[..., 0], RGB[..., 1], np.full((5, 7), 255)


@pytest.mark.parametrize(
    ("given", "channels"),
    [
        (GREY, [GREY, GREY, GREY, OPAQUE]),
        (GREY[..., None], [GREY, GREY, GREY, OPAQUE]),
        (RGB[..., :2], [GREY, GREY, GREY, ALPHA]),
        (RGB, [RGB, OPAQUE]),
        (np.dstack([RGB, ALPHA]), [RGB, ALPHA]),
    ],
    ids=["grey", "one channel", "grey and alpha", "rgb", "rgba"],
)
def test_any_number_of_channels_becomes_a_copy_in_rgba(given, channels):
    pixels = cg.Texture(given).image
    assert_array_equal(pixels, np.dstack(channels))
    assert not np.shares_memory(pixels, given)


def test_floats_keep_more_than_eight_bits():
    assert_allclose(cg.Texture([[0.001, 0.5, 1.0]]).image[0, :, 0] / 65535, [0.001, 0.5, 1], atol=1e-5)


@pytest.mark.parametrize("suffix", ["png", "bmp", "tga", "tiff", "ppm", "webp"])
def test_files_are_read_with_row_zero_on_top(tmp_path, suffix):
    path = tmp_path / f"é 图.{suffix}"
    Image.fromarray(RGB).save(path, lossless=True)
    assert_array_equal(cg.Texture(path).image, np.dstack([RGB, OPAQUE]))


def test_a_palette_and_its_transparency_are_looked_up(tmp_path):
    image = Image.frombytes("P", (2, 1), bytes([1, 0]))
    image.putpalette([10, 20, 30, 40, 50, 60])
    image.save(tmp_path / "a.png", transparency=0)
    assert cg.Texture(tmp_path / "a.png").image.tolist() == [[[40, 50, 60, 255], [10, 20, 30, 0]]]


def test_sixteen_bit_grey_is_not_clipped(tmp_path):
    Image.fromarray(np.array([[0, 300, 65535]], np.uint16)).save(tmp_path / "a.png")
    assert cg.Texture(tmp_path / "a.png").image[0, :, 0].tolist() == [0, 300, 65535]


@pytest.mark.parametrize("damage", ["missing", "empty", "text", "truncated"])
def test_a_bad_file_is_named(tmp_path, damage):
    path = tmp_path / "wood.png"
    if damage != "missing":
        Image.fromarray(noise(64, 64)).save(path)
        path.write_bytes({"empty": b"", "text": b"<html>", "truncated": path.read_bytes()[:500]}[damage])
    with pytest.raises(cg.FormatError, match=r"wood\.png"):
        cg.Texture(path)


@pytest.mark.parametrize(
    "image",
    [np.zeros((0, 4, 3)), np.zeros(4), np.zeros((2, 2, 5)), np.full((2, 2), 200), np.full((2, 2), np.nan), None],
    ids=["no pixels", "one axis", "five channels", "out of range", "nan", "none"],
)
def test_a_bad_array_is_refused(image):
    with pytest.raises(cg.Error, match="texture"):
        cg.Texture(image)


def test_any_failure_within_pillow_is_a_format_error(tmp_path):
    Image.new("RGB", (2, 2)).save(path := tmp_path / "a.tiff")
    whole_offset, fractional_offset = b"\x11\x01\x04\0", b"\x11\x01\x05\0"  # a tag, and its type
    path.write_bytes(path.read_bytes().replace(whole_offset, fractional_offset))
    with pytest.raises(cg.FormatError, match=r"a\.tiff: cannot read the image") as caught:
        cg.Texture(path)
    assert isinstance(caught.value.__cause__, TypeError)
