"""A child that is forked while another thread is busy inherits no held lock."""

import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")

# The other thread stops inside `busy()` while the main one forks. Then the child does the same thing.
SCRIPT = """
import os, signal, sys, threading, time
import softcg as cg

inside = threading.Event()

def pause(*_):
    if threading.current_thread().name == "other" and not inside.is_set():
        inside.set()
        time.sleep(0.3)
{case}
threading.Thread(target=busy, name="other").start()
assert inside.wait(300)
if not (child := os.fork()):
    signal.alarm(60)
    busy()
    os._exit(0)
sys.exit(os.waitpid(child, 0)[1] != 0)
"""
CASES = {
    "a cached property": """
from softcg.processes import cached_property

class Lazy:
    value = cached_property(pause)

def busy():
    Lazy().value
""",
    "a late import": """
sys.addaudithook(lambda event, details: event == "import" and details[0] == "softcg.kernel.backend" and pause())

def busy():
    import softcg.kernel.compiler
""",
    "the compiler": """
from softcg.kernel import backend
from softcg.kernel.compiler import kernel

simplify = backend.simplify
backend.simplify = lambda module: pause() or simplify(module)
busy = kernel(lambda: 1)
""",
    "a context's claim": """
from softcg.gl import Context

Context.route_vertices = pause

def busy():
    Context(1).make_current()
""",
}


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_a_child_does_not_wait_for_its_parents_thread(case, tmp_path):
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", SCRIPT.format(case=case)]
    environment = {**os.environ, "SOFTCG_CACHE_DIR": str(tmp_path)}
    result = subprocess.run(command, capture_output=True, text=True, env=environment, timeout=100)
    assert result.returncode == 0, result.stderr
    assert "Traceback" not in result.stderr
