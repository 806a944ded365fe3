"""What softcg's own child processes start with."""

import os
import sys
from pathlib import Path


def child_environment() -> dict[str, str]:
    """This process's, in which a child finds the same modules."""
    paths = os.pathsep.join(str(Path(path).absolute()) for path in sys.path)
    # Each of NumPy's idle threads would count against a limit on memory.
    return {**os.environ, "PYTHONPATH": paths, "OPENBLAS_NUM_THREADS": "1"}
