"""The z-buffer gives the same bytes whichever instructions the compiler, NumPy and BLAS may use."""

import os
import platform
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from numpy._core._multiarray_umath import __cpu_dispatch__, __cpu_features__

pytestmark = pytest.mark.slow

SCRIPT = Path(__file__).with_name("digests.py")


def cpu(level, blas, is_kept):
    return {
        "SOFTCG_CPU_LEVEL": level,
        "OPENBLAS_CORETYPE": blas,
        "NPY_DISABLE_CPU_FEATURES": " ".join(each for each in __cpu_dispatch__ if not is_kept(each)),
    }


def lesser_cpus():
    """Those that this one can stand in for. Its own instructions are those of this process."""
    if platform.machine().lower() not in ("x86_64", "amd64"):
        return [{}]
    avx2 = cpu("x86-64-v3", "Haswell", lambda name: "512" not in name and "V4" not in name)
    return [cpu("x86-64", "Prescott", lambda _: False), *[avx2] * __cpu_features__["AVX512F"]]


def test_every_output_has_the_same_bytes():
    common = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "NUMBA_BOUNDSCHECK": "0"}
    runs = [
        subprocess.Popen([sys.executable, SCRIPT], stdout=subprocess.PIPE, text=True, env=common | each)
        for each in lesser_cpus()
    ]
    ours = runpy.run_path(str(SCRIPT))["digests"]()
    assert len(set(ours)) == len(ours) > 10
    assert [run.communicate()[0].splitlines() for run in runs] == [ours] * len(runs)
