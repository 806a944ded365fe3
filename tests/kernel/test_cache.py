"""The compiler's cache and its bounds checks, in fresh processes that run one tiny kernel."""

import inspect
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest

import softcg
from softcg.kernel.backend import all_levels
from softcg.kernel.cache import entry_name
from softcg.kernel.pool import usable_cpus

pytestmark = pytest.mark.slow

PROGRAM = """
import sys
import numpy as np
from softcg.kernel.arithmetic import lane_index
from softcg.kernel.compiler import kernel
from softcg.kernel.memory import gather, store

@kernel
def reverse(values, last):
    store(values, 0, gather(values, last - lane_index()))

values = np.arange(16, dtype=np.int32)
reverse(values, int(sys.argv[1]))
print(values[0], "numba" in sys.modules)
"""


@pytest.fixture
def start(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)

    def start(last=15, cache=tmp_path / "cache", **variables):
        environment = os.environ | {"SOFTCG_CACHE_DIR": str(cache)} | variables
        command = [sys.executable, tmp_path / "program.py", str(last)]
        return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)

    return start


def messages_of(process):
    printed, messages = process.communicate()
    assert printed.split()[0] == "15", messages
    return messages


def entries(folder):
    return sorted(path for path in folder.rglob("reverse-*") if path.suffix != ".lock")


def test_a_kept_kernel_runs_without_numba(start):
    assert [start().communicate()[0] for _ in range(2)] == ["15 True\n", "15 False\n"]


@pytest.mark.skipif(len(all_levels()) == 1, reason="this architecture has one level")
def test_each_level_has_its_own_entry_and_takes_no_other(start, tmp_path):
    messages_of(start(SOFTCG_CPU_LEVEL="x86-64"))
    messages_of(start(SOFTCG_CPU_LEVEL="x86-64-v2"))
    baseline, later = entries(tmp_path)
    assert baseline.name == later.name
    baseline.write_bytes(later.read_bytes())
    assert "compiling" in messages_of(start(SOFTCG_CPU_LEVEL="x86-64"))
    assert "must be one that this CPU runs (x86-64, " in start(SOFTCG_CPU_LEVEL="avx9").communicate()[1]


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_code_that_others_could_have_written_is_not_run(start, tmp_path):
    messages_of(start())
    (entry,) = entries(tmp_path)
    entry.chmod(0o666)
    assert "compiling" in messages_of(start())
    assert messages_of(start()) == ""
    entry.parent.chmod(0o777)
    assert "another user can write to" in messages_of(start())


def test_the_installed_package_supplies_every_level_with_no_folder_of_the_users(start, tmp_path):
    package = shutil.copytree(Path(softcg.__file__).parent, tmp_path / "copy" / "softcg")
    wanted = "from softcg.kernel.cache import Wanted\nWanted.all_levels = Wanted.installed = True\n"
    building = f"{wanted}import runpy\nrunpy.run_path({str(tmp_path / 'program.py')!r}, run_name='__main__')"
    subprocess.run(
        [sys.executable, "-c", building, "15"], env=os.environ | {"PYTHONPATH": str(package.parent)}, check=True
    )
    assert len(entries(package)) == len(all_levels())
    for level in ("", all_levels()[0]):
        assert messages_of(start(PYTHONPATH=str(package.parent), SOFTCG_CPU_LEVEL=level)) == ""
    assert not (tmp_path / "cache").exists()


def test_only_the_first_run_compiles_and_it_says_so(start):
    assert "compiling" in messages_of(start())
    assert messages_of(start()) == ""


def test_damage_is_compiled_over(start, tmp_path):
    messages_of(start())
    (entry,) = entries(tmp_path)
    entry.write_bytes(entry.read_bytes()[:-100] + bytes(100))
    assert "compiling" in messages_of(start())
    assert messages_of(start()) == ""


def test_runs_that_start_together_leave_a_good_cache(start):
    for process in [start() for _ in range(3)]:
        messages_of(process)
    assert messages_of(start()) == ""


def test_without_a_writable_folder_it_works_and_warns_once(start, tmp_path):
    (tmp_path / "file").touch()
    assert messages_of(start(cache=tmp_path / "file" / "cache")).count("set SOFTCG_CACHE_DIR") == 1


def test_a_change_in_another_kernel_file_is_noticed(start, tmp_path):
    package = shutil.copytree(Path(softcg.__file__).parent, tmp_path / "copy" / "softcg")
    messages_of(start(PYTHONPATH=str(package.parent)))
    source = package / "kernel" / "arithmetic.py"
    source.write_text(source.read_text().replace("list(range(LANES))", "list(range(LANES))[::-1]"))
    assert start(PYTHONPATH=str(package.parent)).communicate()[0] == "0 True\n"


def test_a_change_in_a_file_of_constants_is_noticed(start, tmp_path):
    package = shutil.copytree(Path(softcg.__file__).parent, tmp_path / "copy" / "softcg")
    messages_of(start(PYTHONPATH=str(package.parent)))
    constants = package / "processes.py"  # it has no kernel, but the compiler imports from it
    assert "from softcg.kernel" not in constants.read_text()
    with constants.open("a") as source:
        source.write("GAMMA = 2.2\n")
    assert "compiling" in messages_of(start(PYTHONPATH=str(package.parent)))


def test_bounds_checks_cover_lanes(start):
    for _ in ("compiled", "loaded"):
        assert "IndexError: lanes are out of bounds" in start(last=16, NUMBA_BOUNDSCHECK="1").communicate()[1]


SHARED = """
import time
from softcg.kernel import cache
from softcg.kernel.compiler import kernel
from softcg.kernel.cache import compiling_elsewhere

@kernel
def double(number):
    return 2 * number

def rehearse():
    double(1)

def main():
    with compiling_elsewhere(rehearse):
        while not cache.has(double.function):
            time.sleep(0.05)
        print(double(21))
"""


@pytest.mark.skipif(usable_cpus() < 2, reason="needs a second core")
def test_what_another_process_compiles_is_found_here(tmp_path):
    (tmp_path / "shared.py").write_text(SHARED)
    command, environment = [sys.executable, "-c", "import shared; shared.main()"], {"SOFTCG_CACHE_DIR": str(tmp_path)}
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | environment, capture_output=True, timeout=120)
    assert (done.stdout.split(), done.stderr) == ([b"42"], b"")  # compiling here would say so


def test_whatever_a_users_kernel_reads_is_in_its_name():
    def name(closed=1, default=1, constant=1, imported=1, of_module=1, in_helper=1, table=1):
        (helper := ModuleType("helper")).GAIN = of_module
        names = {"__name__": "user", "GAIN": imported, "helper": helper, "TABLE": np.full(2000, 1)}
        names["TABLE"][1000] = table
        exec(
            f"def inner(x): return inner(x) * {in_helper}\n"
            f"def make(k): return lambda x={default}: inner(x) * k * {constant} * GAIN * helper.GAIN * TABLE[0]",
            names,
        )
        shader = names["make"](closed)
        return entry_name(lambda: shader(), "")

    changed = [name(**{each: 2}) for each in inspect.signature(name).parameters]
    assert name() == name()
    assert len({name(), *changed}) == 8
