import tracemalloc

import av
import numpy as np
import pytest
from PIL import Image, ImageSequence

import softcg as cg
from softcg.images.movies.writing import write_movie
from softcg.rendering import movies

SUFFIXES = [".gif", ".webp", ".mp4"]
SPIKE = cg.Mesh([(0, 0, 0), (4, 0.2, 0), (0, 1, 0), (0, 0, 1)], [(0, 2, 1), (0, 3, 2), (0, 1, 3), (1, 2, 3)])


def read(path):
    """The RGBA frames, and the seconds that they last in all."""
    if path.suffix == ".mp4":
        with av.open(path) as container:
            spaces = {"src_colorspace": "ITU709", "dst_colorspace": "ITU601"}  # or PyAV 14 decodes as BT.601
            frames = [frame.to_ndarray(format="rgba", **spaces) for frame in container.decode(video=0)]
            return np.array(frames, int), container.duration / av.time_base
    with Image.open(path) as image:
        assert image.info["loop"] == 0
        frames = [(np.array(each.convert("RGBA")), each.info["duration"]) for each in ImageSequence.Iterator(image)]
    return np.array([each for each, _ in frames], int), sum(each for _, each in frames) / 1000


def gaps(alpha):
    """The empty pixels above, below, left and right of all that any frame covers."""
    rows, columns = alpha.any(axis=(0, 2)), alpha.any(axis=(0, 1))
    return [line.argmax() for line in (rows, rows[::-1], columns, columns[::-1])]


@pytest.fixture
def hopping():
    scene = cg.Scene()
    node = scene.add(SPIKE)
    scene.add_clip(cg.Track(node, "scale", [0, 0.2], [(1, 1, 1), (2, 2, 2)]), "grow")
    scene.add_clip(cg.Track(node, "translation", [0, 0.25, 0.3, 0.35, 1], np.outer([0, 0, 9, 0, 1], (0, 1, 0))), "hop")
    return scene


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_timing_does_not_drift_at_a_rate_that_the_format_cannot_count(tmp_path, suffix):
    frames, seconds = read(cg.save_turntable(SPIKE, tmp_path / f"a{suffix}", 32, seconds=1, fps=30))
    assert (len(frames), seconds) == (30, 1)


@pytest.mark.parametrize("view", [{}, {"orthographic": True}, {"up": "z", "elevation": -40, "fov_y": 80}])
def test_a_turntable_fills_the_picture_and_never_leaves_it(tmp_path, view):
    frames, _ = read(cg.save_turntable(SPIKE, tmp_path / "a.webp", (100, 100), seconds=2, margin=0.1, **view))
    assert 9 <= min(gaps(frames[..., 3])) <= 12


def test_a_turn_is_even_and_ends_one_step_before_its_start(tmp_path):
    angles = np.radians([0, 120, 240])
    blades = np.vstack([[(0, 0, 0), (0, 1, 0)], np.column_stack([np.cos(angles), np.zeros(3), np.sin(angles)])])
    star = cg.Mesh(np.vstack([blades, blades[2:] * -1]), [(0, 1, tip) for tip in range(2, 8)])
    alpha = read(cg.save_turntable(star, tmp_path / "a.webp", 64, seconds=1, fps=12))[0][..., 3]
    assert np.abs(alpha[-1] - alpha[0]).mean() > 1
    assert np.abs(alpha[-1] - alpha[1]).mean() < 0.1  # the star repeats every second frame


def test_a_clip_lasts_as_long_as_it_should_and_its_briefest_leap_is_in_view(tmp_path, hopping):
    frames, seconds = read(cg.save_clip(hopping, tmp_path / "a.webp", 100, clip="hop", fps=20, margin=0.1))
    assert (len(frames), seconds) == (20, 1)
    assert 9 <= min(gaps(frames[..., 3])) <= 12
    np.testing.assert_array_equal(frames[0], frames[4])  # so the camera stands still


def test_a_clip_shows_each_time_through_a_given_camera(tmp_path, hopping):
    camera = cg.Camera.look_at((3, 2, 20), (3, 0, 0), size=(60, 40))
    frames, _ = read(cg.save_clip(hopping, tmp_path / "a.webp", camera=camera, fps=20))
    expected = [cg.render(hopping, camera, time=index / 20).color[..., 3] for index in range(4)]
    np.testing.assert_array_equal(frames[..., 3], expected)


@pytest.mark.parametrize("suffix", [".gif", ".mp4"])
def test_clear_pixels_are_laid_on_white_and_colours_come_back(tmp_path, suffix):
    picture = np.zeros((33, 95, 4), np.uint8)
    picture[:, 32:64], picture[:, 64:] = (0, 0, 0, 128), (20, 200, 60, 255)
    write_movie(tmp_path / f"a{suffix}", [picture] * 2, (95, 33), 25)
    frames, _ = read(tmp_path / f"a{suffix}")
    expected = [(255, 255, 255, 255), (187, 187, 187, 255), (20, 200, 60, 255)]
    np.testing.assert_allclose(frames[1, -1, [8, 48, -1]], expected, atol=3 if suffix == ".mp4" else 0)


def test_an_mp4_is_of_the_kind_that_plays_everywhere(tmp_path):
    path = cg.save_turntable(SPIKE, tmp_path / "a.mp4", (33, 21), seconds=0.2)
    with av.open(path) as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt, codec.width, codec.height) == ("h264", "yuv420p", 34, 22)
        assert (codec.colorspace, codec.color_primaries, codec.color_trc, codec.color_range) == (1, 1, 13, 1)
    assert path.read_bytes().index(b"moov") < path.read_bytes().index(b"mdat")


def test_a_gif_has_no_bands_even_after_its_colours_change(tmp_path):
    x, y = np.meshgrid(np.arange(256), np.arange(256))
    pictures = [np.dstack([*rgb, x * 0 + 255]).astype(np.uint8) for rgb in ((x, y, x * 0), (x * 0, x, y))]
    write_movie(tmp_path / "a.gif", pictures, (256, 256), 25)
    error = read(tmp_path / "a.gif")[0] - pictures
    as_seen = error.reshape(2, 32, 8, 32, 8, 4).mean(axis=(2, 4))
    assert np.sqrt(np.square(as_seen).mean()) < 1.5  # the nearest colours alone give about 2.8


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_frames_are_not_kept(tmp_path, suffix):
    def peak(count):
        tracemalloc.start()
        write_movie(
            tmp_path / f"a{suffix}", (np.full((128, 128, 4), 255, np.uint8) for _ in range(count)), (128, 128), 25
        )
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    peak(1)  # imports
    assert peak(60) < peak(3) + 5 * 128 * 128 * 4


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_interrupt_leaves_the_old_file_and_no_other(tmp_path, monkeypatch, suffix):
    drawn = []

    def render(*arguments, **options):
        if len(drawn) == 3:
            raise KeyboardInterrupt
        drawn.append(cg.render(*arguments, **options))
        return drawn[-1]

    monkeypatch.setattr(movies, "render", render)
    (tmp_path / f"a{suffix}").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        cg.save_turntable(SPIKE, tmp_path / f"a{suffix}", 32)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(("progress", "shown"), [(None, False), (True, True)])
def test_a_bar_is_drawn_off_a_terminal_only_when_asked_for(tmp_path, capsys, progress, shown):
    cg.save_turntable(SPIKE, tmp_path / "[red].gif", 16, seconds=0.2, progress=progress)
    out, err = capsys.readouterr()
    assert (out, "[red].gif" in err and "5/5" in err) == ("", shown)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.png", {}, "suffix of"),
        ("a.gif", {"fps": 60}, "fps for .gif must be from"),
        ("a.gif", {"seconds": 0}, "seconds must be above 0"),
        ("a.gif", {"seconds": 1e300}, "beyond the limit"),
        ("a.gif", {"shadng": "flat"}, "Did you mean 'shading'"),
        ("a.mp4", {"samples": 3}, "samples must be"),
        ("a.gif", {"outputs": ("color", "depth")}, "outputs must be one name"),
    ],
)
def test_bad_options_are_named(tmp_path, name, options, message):
    with pytest.raises(cg.Error, match=message):
        cg.save_turntable(SPIKE, tmp_path / name, 16, **options)
    assert not list(tmp_path.iterdir())


def test_a_clip_needs_animation_and_one_way_to_aim(tmp_path, hopping):
    with pytest.raises(cg.ArgumentError, match="no animation clips"):
        cg.save_clip(SPIKE, tmp_path / "a.gif")
    with pytest.raises(cg.ArgumentError, match="camera or azimuth"):
        cg.save_clip(hopping, tmp_path / "a.gif", camera=cg.Camera.fit(hopping), azimuth=3)
