"""Runs piglit's GLSL tests on softcg.gl and on llvmpipe, and counts the passes for each version of the language.

piglit is read where Debian's package puts it, or from the folder that SOFTCG_PIGLIT names.
"""

import argparse
import json
import multiprocessing
import os
import random
import re
import sys
import time
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection, wait
from pathlib import Path

from piglit_runner import CONFIG, STAGES, ContextMaker, Result, language_of, read, run_test

VERSIONS = ("1.10", "1.20", "1.30", "1.40", "1.50", "3.30", "es-3.00")
FOLDERS = [f"{tree}/spec/glsl-{version}" for tree in ("tests", "generated_tests") for version in VERSIONS]
FOLDERS += ["tests/shaders", "tests/glslparsertest"]
SIDES = ("llvmpipe", "softcg")
KINDS = ("shader", "compiler")
TESTS_PER_WORKER = 1000  # so that the memory of compiled shaders cannot pile up
WORKER_MEMORY = 3 * 2**30  # in place of tests' own `rlimit`: a compiler that fails one of those takes all there is
START_SECONDS = 300
SAVE_SECONDS = 30

Results = dict[str, dict[str, dict]]  # side -> test -> status, reason and seconds


def find_piglit() -> Path | None:
    named = os.environ.get("SOFTCG_PIGLIT")
    folders = [Path(named)] if named else sorted([*Path("/usr/lib").glob("*/piglit"), Path("/usr/lib/piglit")])
    return next((folder for folder in folders if (folder / "tests" / "spec").is_dir()), None)


def find_tests(root: Path, kind: str) -> list[str]:
    """Their paths within `root`."""
    paths = (path for folder in FOLDERS for path in (root / folder).rglob("*"))
    if kind == "shader":
        tests = (path for path in paths if path.suffix == ".shader_test")
    else:
        tests = (path for path in paths if path.suffix in STAGES and CONFIG.search(read(path)))
    return sorted(path.relative_to(root).as_posix() for path in tests)


def sample(tests: list[str], count: int, seed: int) -> list[str]:
    """Half are hand-written, where there are enough: the generated tests are many, and much alike."""
    generated = [test for test in tests if test.startswith("generated_tests/")]
    written = [test for test in tests if not test.startswith("generated_tests/")]
    rng = random.Random(seed)
    chosen = rng.sample(written, min(len(written), max(count // 2, count - len(generated))))
    return sorted(chosen + rng.sample(generated, min(len(generated), count - len(chosen))))


def load_side(side: str) -> tuple[object, ContextMaker]:
    """Its GL module and its maker of contexts."""
    if side == "llvmpipe":
        import mesa

        return mesa.GL, mesa.mesa_context
    from softcg.gl import GL, Context

    return GL, partial(Context, threads=1)


def serve(side: str, root: Path, connection: Connection) -> None:
    os.environ.update(LP_NUM_THREADS="1", MESA_SHADER_CACHE_DISABLE="true")
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_DATA, (WORKER_MEMORY, WORKER_MEMORY))
    GL, make_context = load_side(side)
    connection.send(None)
    with suppress(EOFError, KeyboardInterrupt):
        while True:
            connection.send(run_test(root / connection.recv(), GL, make_context))


class Worker:
    """A process that says when it is ready, and then answers each test's name with a result."""

    def __init__(self, side: str, root: Path) -> None:
        spawner = multiprocessing.get_context("spawn")
        self.connection, theirs = spawner.Pipe()
        self.process = spawner.Process(target=serve, args=(side, root, theirs), daemon=True)
        self.process.start()
        theirs.close()
        self.test: str | None = None  # until it is ready
        self.count, self.began = 0, time.monotonic()
        self.deadline = self.began + START_SECONDS

    def begin(self, test: str, seconds: float) -> None:
        self.test, self.count, self.began = test, self.count + 1, time.monotonic()
        self.deadline = self.began + seconds
        with suppress(OSError):  # a worker that has died is found out by `finish`
            self.connection.send(test)

    def finish(self) -> Result | None:
        """Its answer; or, having stopped it, a failure that says why there is none."""
        if not self.connection.poll():
            self.stop()
            return Result("fail", f"timed out after {self.deadline - self.began:.0f} s")
        try:
            return self.connection.recv()
        except (EOFError, OSError):
            self.process.join(5)
            self.stop()
            return Result("fail", f"crashed with exit code {self.process.exitcode}")

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.connection.close()


def run_in_workers(side: str, root: Path, tests: list[str], jobs: int, seconds: float) -> Iterator[tuple[str, dict]]:
    """Each test with its result, as they end. A test that crashes or hangs fails, and its worker is replaced."""
    waiting, workers = deque(tests), []
    try:
        while waiting or workers:
            while len(workers) < jobs and sum(worker.test is None for worker in workers) < len(waiting):
                workers.append(Worker(side, root))
            patience = min(worker.deadline for worker in workers) - time.monotonic()
            ready = wait([worker.connection for worker in workers], max(patience, 0))
            for worker in [each for each in workers if each.connection in ready or each.deadline <= time.monotonic()]:
                result = worker.finish()
                if worker.test is not None:
                    yield worker.test, {**result._asdict(), "seconds": round(time.monotonic() - worker.began, 3)}
                elif result is not None:
                    raise RuntimeError(f"a worker for {side} did not start: it {result.reason}")
                if waiting and not worker.connection.closed and worker.count < TESTS_PER_WORKER:
                    worker.begin(waiting.popleft(), seconds)
                else:
                    worker.stop()
                    workers.remove(worker)
    finally:
        for worker in workers:
            worker.stop()


def save(results: Results, path: Path | None) -> None:
    """In one step, so that the file can be read during a run."""
    if path is not None:
        draft = path.with_name(f"{path.name}.{os.getpid()}.part")
        draft.write_text(json.dumps(results, indent=1, sort_keys=True))
        draft.replace(path)


def print_report(root: Path, tests: list[str], results: Results, sides_run: list[str]) -> None:
    for side in sides_run:
        for test, result in sorted(results[side].items()):
            if result["status"] == "fail":
                print(f"{side} fails {test}: {result['reason']}")
    groups = defaultdict(list)
    for test in tests:
        groups[language_of(root / test)].append(test)
    print("\n| GLSL | Tests | llvmpipe passes | softcg passes | Ratio |\n| --- | --- | --- | --- | --- |")
    for name, group in [*sorted(groups.items(), key=lambda item: ("es" in item[0], item[0])), ("All", tests)]:
        theirs, ours = (_passes(results.get(side, {}), group) for side in SIDES)
        ratio = f"{ours / theirs:.1%}" if theirs and ours is not None else None
        print(
            "|", " | ".join("-" if cell is None else str(cell) for cell in (name, len(group), theirs, ours, ratio)), "|"
        )
    print()
    for side, found in sorted(results.items()):
        counts = Counter(found[test]["status"] if test in found else "not run" for test in tests)
        print(f"{side}:", ", ".join(f"{count} {status}" for status, count in sorted(counts.items())))


def _passes(found: dict[str, dict], tests: list[str]) -> int | None:
    """None unless every test was run, since part of a count would flatter the other side."""
    return sum(found[test]["status"] == "pass" for test in tests) if all(test in found for test in tests) else None


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", choices=(*SIDES, "both"), default="both")
    parser.add_argument("--kind", choices=KINDS, help="by default, both")
    parser.add_argument("--only", type=re.compile, default="", metavar="REGEX", help="the tests whose path matches")
    parser.add_argument("--failed", type=Path, metavar="JSON", help="the tests that --side failed in these results")
    parser.add_argument("--sample", type=int, metavar="N", help="so many of those tests, half of them hand-written")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1, help="worker processes")
    parser.add_argument("--timeout", type=float, default=120, help="seconds for one test")
    parser.add_argument("--other", type=Path, metavar="JSON", help="results for the side that is not run")
    parser.add_argument("--out", type=Path, metavar="JSON", help="where to write the results")
    arguments = parser.parse_args()
    if arguments.jobs < 1 or arguments.timeout <= 0 or (arguments.sample is not None and arguments.sample < 1):
        parser.error("--jobs, --timeout and --sample must be positive")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    if (root := find_piglit()) is None:
        sys.exit("piglit is absent: install Debian's package, or set SOFTCG_PIGLIT to its folder")
    sides = list(SIDES) if arguments.side == "both" else [arguments.side]
    tests = [test for kind in KINDS if arguments.kind in (None, kind) for test in find_tests(root, kind)]
    tests = list(filter(arguments.only.search, tests))
    if arguments.failed:
        earlier = json.loads(arguments.failed.read_text())
        failed = {
            test for side in sides for test, result in earlier.get(side, {}).items() if result["status"] == "fail"
        }
        tests = [test for test in tests if test in failed]
    if arguments.sample:
        tests = sample(tests, arguments.sample, arguments.seed)
    if not tests:
        sys.exit("No test was selected.")

    other = json.loads(arguments.other.read_text()) if arguments.other else {}
    results = {side: {test: found[test] for test in tests if test in found} for side, found in other.items()}
    results |= {side: {} for side in sides}
    saved = time.monotonic()
    try:
        for side in sides:
            for test, result in run_in_workers(side, root, tests, arguments.jobs, arguments.timeout):
                results[side][test] = result
                if time.monotonic() > saved + SAVE_SECONDS:
                    print(f"{side}: {len(results[side])} of {len(tests)}", file=sys.stderr)
                    save(results, arguments.out)
                    saved = time.monotonic()
    finally:
        save(results, arguments.out)
    print_report(root, tests, results, sides)


if __name__ == "__main__":
    main()
