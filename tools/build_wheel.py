"""Builds a wheel for this platform that carries every kernel, for every instruction-set level.

python tools/build_wheel.py [FOLDER]    # by default dist/
"""

import os
import platform
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

# The kernels need only libc's oldest symbols, and the stable ABIs of Python and NumPy.
PLATFORM_TAGS = {
    ("Linux", "x86_64"): "manylinux2014_x86_64",
    ("Linux", "aarch64"): "manylinux2014_aarch64",
    ("Darwin", "arm64"): "macosx_11_0_arm64",
    ("Darwin", "x86_64"): "macosx_10_15_x86_64",
    ("Windows", "AMD64"): "win_amd64",
}


def python(*arguments: object, **variables: object) -> None:
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    subprocess.run([sys.executable, "-B", "-P", "-m", *map(str, arguments)], env=environment, check=True)


def main(out: str = "dist") -> None:
    tag = PLATFORM_TAGS.get((platform.system(), platform.machine())) or sys.exit("this platform has no wheel tag yet")
    if not find_spec("torch"):
        sys.exit("install torch first, or the wheel would lack the kernels of softcg.torch")
    with tempfile.TemporaryDirectory() as scratch:
        python("pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", scratch, Path(__file__).absolute().parents[1])
        (pure,) = Path(scratch).glob("*.whl")
        python("wheel", "tags", "--remove", "--platform-tag", tag, pure)
        python("wheel", "unpack", "--dest", f"{scratch}/tree", *Path(scratch).glob("*.whl"))
        (tree,) = Path(scratch, "tree").iterdir()
        python("softcg", "warmup", "--all-levels", "--installed", PYTHONPATH=tree, NUMBA_BOUNDSCHECK=0)
        for lock in tree.glob("softcg/kernel/compiled/*/*.lock"):
            lock.unlink()
        Path(out).mkdir(parents=True, exist_ok=True)
        python("wheel", "pack", "--dest-dir", out, tree)


if __name__ == "__main__":
    main(*sys.argv[1:])
