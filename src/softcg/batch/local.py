"""Jobs on worker processes of this machine."""

import itertools
from collections.abc import Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from queue import LifoQueue

from softcg.batch.jobs import Job, Orders, Outcome
from softcg.batch.supervisor import Supervisor


def run_here(jobs: Iterator[Job], orders: Orders, workers: int) -> Generator[tuple[Job, Outcome], None, None]:
    """Outcomes as they come. Only a few jobs are taken ahead, so that memory does not grow with their number."""
    supervisors = [Supervisor(orders) for _ in range(workers)]
    idle: LifoQueue[Supervisor] = LifoQueue()
    for supervisor in supervisors:
        idle.put(supervisor)

    def run(job: Job) -> tuple[Job, Outcome]:
        supervisor = idle.get()
        try:
            return job, supervisor.run(job)
        finally:
            idle.put(supervisor)

    threads = ThreadPoolExecutor(workers, "softcg-batch")
    running: set[Future[tuple[Job, Outcome]]] = set()
    try:
        while True:
            running.update(threads.submit(run, job) for job in itertools.islice(jobs, 2 * workers - len(running)))
            if not running:
                return
            done, running = wait(running, return_when=FIRST_COMPLETED)
            yield from (future.result() for future in done)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        for supervisor in supervisors:
            supervisor.stop()
        threads.shutdown()
        for supervisor in supervisors:
            supervisor.close()
