import os
import signal
from collections import Counter
from pathlib import Path

import pytest

# A run that a shell starts in the background ignores Ctrl-C, and so would the processes that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def corpus():
    folder = Path(os.environ.get("SOFTCG_CORPUS") or Path(__file__).parents[2] / "shared" / "corpus")
    if not folder.is_dir():
        pytest.skip("the corpus of real models is absent: set SOFTCG_CORPUS to its folder")
    return folder


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="count a skipped test as a failure")


def pytest_collection_modifyitems(items):
    """Long files go first, so that no core idles at the end. The longest compiles everything for another CPU."""
    counts = Counter(item.path for item in items)
    items.sort(key=lambda item: (item.path.name != "test_every_cpu.py", -counts[item.path]))


def pytest_sessionfinish(session):
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if skipped and session.config.getoption("--no-skips"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
