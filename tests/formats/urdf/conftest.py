import pytest

import softcg as cg


@pytest.fixture
def put(tmp_path):
    """Write text or bytes to a path in a workspace, and return that path."""

    def put(name, content):
        path = tmp_path / "workspace" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return put


@pytest.fixture
def robot(put):
    """Load a robot with these elements, which start on line 2."""

    def robot(*elements, at="arm/urdf/arm.urdf", **options):
        return cg.load(put(at, "\n".join(['<robot name="r">', *elements, "</robot>"])), **options)

    return robot
