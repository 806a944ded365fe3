"""Runs very many tiny jobs, and prints the driver's memory as they finish. It needs psutil, and 30 kB of disk a job."""

import argparse
import sys
import tempfile
import time
from itertools import count
from pathlib import Path

import psutil

import softcg as cg

TRIANGLE = "OFF\n3 1 0\n0 0 0\n1 0 0\n0 1 0\n3 0 1 2\n"
# The database's cache may fill; a driver that kept 100 bytes for each of 100,000 jobs would be caught.
ALLOWED_GROWTH = 8 * 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=100_000)
    parser.add_argument("--workers", type=int)
    parser.add_argument("--scheduler", help="a Dask cluster that shares the temporary folder")
    given = parser.parse_args()

    driver, sizes, finished = psutil.Process(), [], count(1)

    def measure(label: str) -> None:
        sizes.append(driver.memory_info().rss)
        print(f"| {label} | {time.perf_counter() - start:.0f} | {sizes[-1] / 2**20:.1f} |", flush=True)

    def on_model(_: cg.ManifestEntry) -> None:
        if (done := next(finished)) % max(1, given.jobs // 10) == 0:
            measure(f"{done:,}")

    with tempfile.TemporaryDirectory() as folder:
        models, out = Path(folder, "models"), Path(folder, "out")
        for job in range(given.jobs):
            model = models / str(job // 1000) / f"{job}.off"
            model.parent.mkdir(parents=True, exist_ok=True)
            model.write_text(TRIANGLE)

        print("| Jobs done | Seconds | Driver, MiB |\n| --- | --- | --- |")
        options = {"views": 1, "size": 8, "shading": "unlit", "workers": given.workers, "scheduler": given.scheduler}
        start = time.perf_counter()
        first = cg.render_batch(models, out, on_model=on_model, progress=False, **options)
        measure("with the index written")
        second = cg.render_batch(models, out, **options)
        measure("after a run that kept them all")

    if (first.rendered, second.kept) != (given.jobs, given.jobs):
        sys.exit(f"Jobs were lost: {first}, and then {second}")
    if max(sizes) - sizes[0] > ALLOWED_GROWTH:
        sys.exit("The driver's memory grew.")


if __name__ == "__main__":
    main()
