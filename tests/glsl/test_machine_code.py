"""Shaders' code on disk, and on CPUs of other levels."""

import ctypes
import hashlib
import os
import subprocess
import sys

import numpy as np
import pytest
from glsl_samples import PROGRAMS
from random_glsl import program
from shader_runs import log_of

from softcg.glsl import abi
from softcg.glsl.check import compile_shader
from softcg.glsl.link import Bindings, link_program
from softcg.kernel import backend, cache
from softcg.processes import child_environment

pytestmark = pytest.mark.slow

ARITHMETIC = """#version 330 core
out vec4 results[5];
void main() {
    vec4 a = gl_FragCoord, b = a.wzyx;
    results[0] = sin(a) * exp(b * 0.01) + atan(a, b);
    results[1] = pow(abs(a), fract(b)) + inverse(outerProduct(a, b) + mat4(99.0)) * round(a);
    results[2] = uintBitsToFloat(uvec4(a) / uvec4(b) + uvec4(a * 1e8));
    results[3] = intBitsToFloat(ivec4(a * 1e8) % ivec4(b) >> ivec4(a));
    results[4] = vec4(floatBitsToUint(a)) + ceil(dFdx(b));
}"""


def digest_of_results():
    """The stages are called directly, so that none of OpenGL's kernels has to be compiled for another CPU."""
    digest = hashlib.sha256()
    for text in (ARITHMETIC, program(0)[1], program(4)[1]):
        linked = link_program([compile_shader(text, "fragment").shader], Bindings())
        lanes = np.zeros((linked.slots, 16), np.int32)
        lanes[abi.LIVE] = -1
        lanes[abi.FRAG_COORD :][:4] = np.random.default_rng(0).uniform(-99, 99, (4, 16)).astype("f4").view("i4")
        for name in ("preamble", "fragment"):
            stage = ctypes.CFUNCTYPE(ctypes.c_int32, *[ctypes.c_void_p] * 4)(linked.addresses[name])
            stage(ctypes.byref(ctypes.c_int64()), None, linked.constants.ctypes.data, lanes.ctypes.data)
        assert lanes[abi.OUTPUTS :][:4].any()
        digest.update(lanes[abi.OUTPUTS :][:20])
    return digest.hexdigest()


def in_a_process(code, folder, **variables):
    environment = child_environment() | {"SOFTCG_CACHE_DIR": str(folder), **variables}
    start = f"import runpy; globals().update(runpy.run_path({__file__!r}))\n"
    done = subprocess.run([sys.executable, "-c", start + code], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def test_every_level_of_cpu_gives_the_same_bytes(tmp_path):
    levels = backend.all_levels()
    for level in levels[: levels.index(backend.host_level())]:
        assert in_a_process("print(digest_of_results())", tmp_path, SOFTCG_CPU_LEVEL=level) == digest_of_results()


LINK = "assert not any(log_of(**each) for each in [*PROGRAMS, {'fragment': program(0)[1]}])"


def test_a_second_process_compiles_nothing_and_a_damaged_entry_is_made_anew(tmp_path):
    in_a_process(LINK, tmp_path, PYTHONHASHSEED="1")
    in_a_process(f"backend.emit_as_written = None; {LINK}", tmp_path, PYTHONHASHSEED="2")
    entries = {path: path.read_bytes() for path in tmp_path.glob("*-generated/*")}
    assert len(entries) == len(PROGRAMS) + 1
    for path, content in entries.items():
        path.write_bytes(content[:-9])
    in_a_process(LINK, tmp_path)
    assert {path: path.read_bytes() for path in entries} == entries


def test_a_program_links_in_silence_where_nothing_can_be_kept(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setattr(cache, "_users_root", lambda: tmp_path / "file" / "cache")
    monkeypatch.setattr(cache, "failures", [])
    assert log_of(fragment="void main() { gl_FragColor = vec4(0.5); }") == ""
    assert cache.failures == []


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "_users_root", lambda: tmp_path)
    cache.save_generated("first", b"code")
    return next(tmp_path.iterdir())


def test_pruning_removes_only_our_own_oldest_entries(folder, monkeypatch):
    cache.save_generated("second", b"code")
    (folder / "notes.txt").write_text("mine")
    (folder / "copy").write_bytes((folder / "first").read_bytes())
    (folder / "inner").mkdir()
    for age, name in enumerate(["notes.txt", "copy", "inner", "first", "second"]):
        os.utime(folder / name, (age, age))
    monkeypatch.setattr(cache, "MOST_GENERATED", 1)
    cache._prune_generated.cache_clear()
    assert log_of(fragment="void main() {}") == ""
    names = {path.name.partition("-")[0] for path in folder.iterdir()}
    assert names == {"notes.txt", "copy", "inner", "second", "shaders"}
