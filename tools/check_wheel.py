"""Shows that an installed platform wheel never compiles. Run it with that Python, straight after installing."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MODEL = Path(__file__).absolute().parents[1] / "examples" / "knot.obj"
NO_NUMBA = "import sys; sys.modules['numba'] = None; from softcg.cli import main; main()"


def seconds(folder: str, *arguments: object, **variables: str) -> float:
    home = str(Path(folder, "file", "home"))  # not even root can write below a file
    kept = {name: value for name, value in os.environ.items() if not name.startswith(("SOFTCG_", "PYTHONPATH"))}
    homes = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "WIN_PD_OVERRIDE_LOCAL_APPDATA"), home)
    start, command = time.perf_counter(), [sys.executable, "-c", NO_NUMBA, *map(str, arguments)]
    done = subprocess.run(command, cwd=folder, env=kept | homes | variables, capture_output=True, text=True)
    if done.returncode or done.stderr:
        sys.exit(f"softcg {arguments[0]}: {done.stderr}")
    return time.perf_counter() - start


with tempfile.TemporaryDirectory() as scratch:
    Path(scratch, "file").touch()
    first, *warm = (seconds(scratch, "render", MODEL, "-o", "knot.png") for _ in range(8))
    print(f"The first render took {first:.2f} s: {first / statistics.median(warm):.2f} times a warm one.")
    seconds(scratch, "warmup", "--all-levels")  # which loads every kernel, and reads those of the other levels
    print("Every kernel is there, for every level, with no Numba and no home.")
