"""Every reader of ours, on files that Hypothesis has edited several times. What loads must also draw.

The run is seeded and short. `SOFTCG_FUZZ_EXAMPLES=20000 NUMBA_BOUNDSCHECK=1 pytest` on this file makes it a search.
"""

import contextlib
import os
import re
import tempfile
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pytest
from formats import test_damage
from formats.exchange import test_collada
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from shapes import noise, scene_of, sphere

import softcg as cg

EXAMPLES = int(os.environ.get("SOFTCG_FUZZ_EXAMPLES", "0"))
STORED = Path(__file__).parents[1] / "batch"

URDF = b"""<robot name="arm"><material name="red"><color rgba="1 0 0 1"/></material>
<link name="a"><visual><origin xyz="0 0 1" rpy="0 1 0"/>
<geometry><cylinder radius="1" length="2"/></geometry></visual></link>
<link name="b"><visual><geometry><mesh filename="a.obj" scale="1 2 3"/></geometry><material name="red"/></visual></link>
<link name="c"><visual><geometry><box size="1 2 3"/></geometry></visual></link>
<joint name="j" type="revolute"><parent link="a"/><child link="b"/><axis xyz="0 1 0"/>
<limit lower="-1" upper="1"/></joint>
<joint name="k" type="prismatic"><parent link="b"/><child link="c"/><limit upper="2"/>
<mimic joint="j" multiplier="2"/></joint>
</robot>"""


@cache
def samples():
    with tempfile.TemporaryDirectory() as folder:
        ball = cg.save(scene_of(sphere(2), cg.Material(texture=noise(2, 2))), Path(folder, "a.glb")).read_bytes()
    return {
        **test_damage.SAMPLES,
        "a.glb": ball,
        "a.urdf": URDF,
        "a.dae": test_collada.dae('<unit meter="2"/>').encode(),
        "a.xyz": b"x y z r g b\n0 0 0 255 0 0\n1 0.5 0 0 255 0\n0 1 2e1 0 0 255\n",
        "a.hdr": cv2.imencode(".hdr", np.arange(96, dtype="f4").reshape(2, 16, 3) // 9)[1].tobytes(),
        "transforms.json": next((STORED / "format1").rglob("transforms.json")).read_bytes(),
        **{
            f"{kind}/{name}.{kind}": (STORED / "colmap" / f"{name}.{kind}").read_bytes()
            for kind in ("txt", "bin")
            for name in ("cameras", "images")
        },
    }


def use(path):
    scene = scene_of(sphere(2))
    if path.suffix == ".hdr":
        scene.environment = path
    elif path.suffix in (".json", ".txt", ".bin"):
        cg.load_cameras(path if path.suffix == ".json" else path.parent)
    else:
        cg.render(
            cg.load(path.with_suffix(".obj") if path.suffix == ".mtl" else path), size=8, outputs=("color", "normal")
        )


def edited(data, edits):
    for where, length, new in edits:
        if length < 0:  # a whole number or word, and no other byte's place if the new one is short enough
            words = [each.span() for each in re.finditer(rb"[-\w.]+", data)] or [(0, 0)]
            start, end = words[int(where * len(words))]
            new = new.ljust(end - start)
        else:
            start = int(where * len(data))
            end = start + length
        data = data[:start] + new + data[end:]
    return data


NEW = st.sampled_from([*test_damage.JUNK, b"1", b"7", b"1e-320", b"\xff\xff\xff\x7f"]) | st.binary(max_size=4)
EDITS = st.lists(
    st.tuples(st.floats(0, 1, exclude_max=True), st.sampled_from([-1, -1, -1, 0, 1, 4, 40]), NEW), max_size=4
)


@pytest.mark.filterwarnings("ignore::softcg.SoftcgWarning", "ignore::RuntimeWarning")
@pytest.mark.parametrize("name", samples())
def test_an_edited_file_is_drawn_or_refused_clearly(name, tmp_path):
    for each, data in samples().items():
        (tmp_path / each).parent.mkdir(exist_ok=True)
        (tmp_path / each).write_bytes(data)
    (tmp_path / "a.png").write_bytes(test_damage.png("red"))
    use(tmp_path / name)

    @settings(
        max_examples=EXAMPLES or 60,
        derandomize=not EXAMPLES,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(EDITS)
    def check(edits):
        (tmp_path / name).write_bytes(edited(samples()[name], edits))
        with contextlib.suppress(cg.Error):
            use(tmp_path / name)

    check()
