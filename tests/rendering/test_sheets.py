import itertools

import numpy as np
import pytest

import softcg as cg

COLORS = {"+x": (255, 0, 0), "-x": (0, 255, 255), "+y": (0, 255, 0), "-y": (255, 0, 255), "+z": (0, 0, 255)}
COLORS["-z"] = (255, 255, 0)
SIDES = {"x": 4, "y": 2, "z": 1}


def brick(up):
    """Each side has its own colour."""
    corners = np.array(list(itertools.product((0, 4), (0, 2), (0, 1))))
    scene = cg.Scene(up)
    for side, color in COLORS.items():
        quad = corners[(corners[:, "xyz".index(side[1])] > 0) == (side[0] == "+")]
        scene.add(cg.Mesh(quad, [(0, 1, 2), (1, 3, 2)]), cg.Material(np.array(color, np.uint8), unlit=True))
    return scene


@pytest.mark.parametrize(("up", "seen"), [("y", "+z +x +y -z -x -y"), ("z", "-y +x +z +y -x -z")])
@pytest.mark.parametrize(("size", "left", "top"), [((500, 200), 200, 0), ((300, 400), 0, 200)])
def test_each_tile_shows_its_side_at_one_scale(up, seen, size, left, top):
    sheet = cg.contact_sheet(brick(up), size, margin=0.1, samples=1).color
    assert sheet.shape == (size[1], size[0], 4)
    for (row, column), side in zip(itertools.product(range(2), range(3)), seen.split(), strict=True):
        tile = sheet[top + 100 * row :, left + 100 * column :][:100, :100, :3]
        area = 8 / SIDES[side[1]]
        assert (tile == COLORS[side]).all(axis=2).sum() == pytest.approx(area * 20**2, rel=0.03)


@pytest.mark.parametrize(("background", "level"), [("white", 255), ("black", 0)])
def test_labels_differ_and_stand_out(background, level):
    sheet = cg.contact_sheet(brick("y"), (1000, 400), background=background).color[..., 0].astype(int)
    corners = [(0, 0), *itertools.product((0, 200), (400, 600, 800))]
    labels = [sheet[y + 2 : y + 20, x + 2 : x + 80] for y, x in corners]
    assert all(np.abs(label - level).max() > 100 for label in labels)
    assert len({label.tobytes() for label in labels}) == 7


def test_a_sheet_that_is_too_small_is_refused():
    with pytest.raises(cg.ArgumentError, match="size must be at least"):
        cg.contact_sheet(brick("y"), 50)
