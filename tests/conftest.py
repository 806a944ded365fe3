import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def corpus():
    folder = Path(os.environ.get("SOFTCG_CORPUS") or Path(__file__).parents[2] / "shared" / "corpus")
    if not folder.is_dir():
        pytest.skip("the corpus of real models is absent: set SOFTCG_CORPUS to its folder")
    return folder
