import warnings

import numpy as np
import pytest

import softcg as cg

NOT_MODELS = {"", ".bin", ".gif", ".hdr", ".jpeg", ".jpg", ".json", ".md", ".mtl", ".png", ".txt"}
EXPECTED_WARNINGS = {"polygonfaces.obj": "'surface.mtl' was not found"}


@pytest.mark.parametrize(("folder", "fewest"), [("gltf", 75), ("mesh", 40), ("cad", 3), ("urdf", 3)])
def test_every_model_gives_a_whole_picture_with_default_options(corpus, folder, fewest):
    files = (path for path in sorted((corpus / folder).rglob("*")) if "meshes" not in path.parts)
    models = [path for path in files if path.suffix.lower() not in NOT_MODELS]
    assert len(models) >= fewest
    for path in models:
        with warnings.catch_warnings():
            if path.name in EXPECTED_WARNINGS:
                warnings.filterwarnings("ignore", f".*{EXPECTED_WARNINGS[path.name]}")
            color = cg.render(cg.load(path), size=(128, 96)).color
        covered = color[..., 3] > 0
        rows, columns = np.nonzero(covered)
        assert max(np.ptp(rows) / 96, np.ptp(columns) / 128) > 0.7, f"{path} does not fill the picture"
        assert not covered[[0, -1]].any(), f"{path} is cut off"
        assert not covered[:, [0, -1]].any(), f"{path} is cut off"
        assert np.percentile(color[covered, :3].max(axis=1), 90) > 60, f"{path} is black"
