import pytest

from softcg.formats.loading import load


@pytest.fixture
def write(tmp_path):
    """Write text or bytes to a file in the model's folder, and return its path."""

    def write(name, content):
        path = tmp_path / "project" / "modèles" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def load_node(write):
    """The only node in a file with this name and content."""

    def load_node(name, content):
        (node,) = load(write(name, content))
        return node

    return load_node
