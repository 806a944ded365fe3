"""Stand-ins for a native library that has met a damaged file."""

import os
import threading

from softcg.formats import isolation


def chatter(path):
    os.write(1, b"out ")
    os.write(2, b"err")
    return path.read_bytes(), [each.name for each in path.parent.iterdir()]


def crash(path):
    os._exit(139)


def hang(path):
    threading.Event().wait()


def hoard(path):
    return len(bytes(2**33))


def limits_around_a_further_file(path):
    import resource

    before, _ = resource.getrlimit(resource.RLIMIT_AS)
    isolation.allow_for(10**6)
    return resource.getrlimit(resource.RLIMIT_AS)[0] - before
