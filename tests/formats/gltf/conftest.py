import pytest
from formats.gltf.documents import Document


@pytest.fixture
def doc(tmp_path):
    folder = tmp_path / "modèle"
    folder.mkdir()
    return Document(folder)
