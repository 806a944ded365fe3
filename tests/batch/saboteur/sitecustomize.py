"""Python runs this as it starts, if the folder is on its path. It makes a worker misbehave when it opens a model.

A model called hang.obj hangs, and so on, for as long as there is a file called armed beside it.
"""

import ctypes
import os
import signal
import sys
import time
from pathlib import Path


def misbehave(event, arguments):
    if event != "open" or not str(arguments[0]).endswith(".obj"):
        return
    model = Path(arguments[0])
    if not model.with_name("armed").exists():
        return
    if model.stem == "hang":
        model.with_name("draft").write_text(str(os.getpid()))
        model.with_name("draft").replace(model.with_name("hanging"))
        time.sleep(1000)  # longer than any test waits, so that only softcg can end it in time
    elif model.stem == "crash":
        ctypes.string_at(0)
    elif model.stem == "killed":
        os.kill(os.getpid(), signal.SIGKILL)
    elif model.stem == "quits":
        os.write(1, b"some library's last words\n")
        os._exit(3)
    elif model.stem == "greedy":
        bytes(3 * 2**30)


if "softcg.batch.worker" in sys.orig_argv[-1]:
    sys.addaudithook(misbehave)
