"""Queries, conditional rendering, transform feedback and fences (OpenGL 3.3, sections 2.14 to 2.17, 4.1.7, 5.1, 5.3).

Each draws what is queued, so a result is there as soon as its query ends.
"""

import time
from typing import Any

import numpy as np

from softcg.gl import constants as c
from softcg.gl.client_memory import deliver
from softcg.gl.context import Context
from softcg.gl.conversions import Unsigned, answer
from softcg.gl.entries import AT_ONCE, command
from softcg.gl.errors import invalid_enum, invalid_operation, invalid_value, look_up
from softcg.gl.state.counting import Query, Recording
from softcg.gl.state.objects import generate, listed_names
from softcg.gl.state.variables import FIELDS

_OCCLUSION = (c.GL_SAMPLES_PASSED, c.GL_ANY_SAMPLES_PASSED)


def _count(gl: Context, target: int) -> int:
    gl.retarget()
    counts = dict.fromkeys(_OCCLUSION, gl.queue.engine.samples_passed) | {c.GL_TIME_ELAPSED: time.perf_counter_ns()}
    return look_up(counts | gl.counters.totals, target, "target")


@command(when=AT_ONCE)
def glGenQueries(gl: Context, n: int, ids: Any = None) -> Any:
    """PyOpenGL gives even one in an array."""
    names = generate(gl.counters.queries, n, ids)
    return np.atleast_1d(names) if ids is None else names


@command(when=AT_ONCE)
def glDeleteQueries(gl: Context, n: Any, ids: Any = None) -> None:
    for name in listed_names(n, ids):
        for target in [target for target, active in gl.counters.active.items() if active == name]:
            glEndQuery(gl, target)
        gl.counters.queries.pop(name, None)


@command(when=AT_ONCE)
def glIsQuery(gl: Context, id: Unsigned) -> int:
    return int(gl.counters.queries.get(id) is not None)


def _start(gl: Context, name: int, target: int, count: int) -> None:
    old = gl.counters.queries.get(name)
    if not name or name in gl.counters.active.values() or (old and old.target != target):
        raise invalid_operation(f"query {name} is active, or is of another kind")
    gl.counters.queries[name] = Query(target, count)


@command()
def glBeginQuery(gl: Context, target: int, id: Unsigned) -> None:
    count = _count(gl, target)
    if target in gl.counters.active or (target in _OCCLUSION and gl.counters.counts_samples):
        raise invalid_operation("such a query is active already")
    _start(gl, id, target, count)
    gl.counters.active[target] = id


@command()
def glEndQuery(gl: Context, target: int) -> None:
    count = _count(gl, target)
    if not (query := gl.counters.queries.get(gl.counters.active.pop(target, 0))):
        raise invalid_operation("no such query is active")
    query.result = int(count > query.result) if target == c.GL_ANY_SAMPLES_PASSED else count - query.result


@command()
def glQueryCounter(gl: Context, id: Unsigned, target: int) -> None:
    _start(gl, id, target, _count(gl, look_up({c.GL_TIMESTAMP: c.GL_TIME_ELAPSED}, target, "target")))


@command("iv", AT_ONCE)
def glGetQuery(gl: Context, target: int, pname: int, params: Any = None) -> Any:
    if target not in (*_OCCLUSION, *gl.counters.totals, c.GL_TIME_ELAPSED, c.GL_TIMESTAMP):
        raise invalid_enum("target", target)
    values = {c.GL_CURRENT_QUERY: gl.counters.active.get(target, 0), c.GL_QUERY_COUNTER_BITS: 64}
    return answer([look_up(values, pname)], "iv", params)


def _ended(gl: Context, name: int) -> Query:
    if not (query := gl.counters.queries.get(name)) or name in gl.counters.active.values():
        raise invalid_operation(f"{name} is no query that has ended")
    return query


@command("iv uiv i64v ui64v", AT_ONCE)
def glGetQueryObject(gl: Context, id: Unsigned, pname: int, params: Any = None, *, suffix: str) -> Any:
    values = {c.GL_QUERY_RESULT: _ended(gl, id).result, c.GL_QUERY_RESULT_AVAILABLE: 1}
    return answer([look_up(values, pname)], suffix, params)


@command()
def glBeginConditionalRender(gl: Context, id: Unsigned, mode: int) -> None:
    if not c.GL_QUERY_WAIT <= mode <= c.GL_QUERY_BY_REGION_NO_WAIT:
        raise invalid_enum("mode", mode)
    if gl.counters.queries.get(id) is None:
        raise invalid_value(f"{id} is no query")
    if gl.counters.is_conditional or (query := _ended(gl, id)).target not in _OCCLUSION:
        raise invalid_operation("conditional rendering takes an occlusion query, and does not nest")
    gl.counters.is_conditional = True
    gl.state.write(FIELDS["is_skipped"], [not query.result])


@command()
def glEndConditionalRender(gl: Context) -> None:
    if not gl.counters.is_conditional:
        raise invalid_operation("there was no glBeginConditionalRender")
    gl.counters.is_conditional = False
    gl.state.write(FIELDS["is_skipped"], [False])


@command()
def glBeginTransformFeedback(gl: Context, primitiveMode: int) -> None:
    vertices = look_up({c.GL_POINTS: 1, c.GL_LINES: 2, c.GL_TRIANGLES: 3}, primitiveMode, "primitive")
    if gl.counters.recordings or not (gl.executable and (captured := gl.executable.program.captured)):
        raise invalid_operation("transform feedback is active already, or the program in use has nothing to capture")
    places = [each.places for each in captured]
    if gl.executable.buffer_mode == c.GL_INTERLEAVED_ATTRIBS:
        places = [[place for each in places for place in each]]
    ranges = [gl.buffer_ranges.get((c.GL_TRANSFORM_FEEDBACK_BUFFER, index)) for index in range(len(places))]
    if None in ranges:
        raise invalid_operation(f"no buffer is bound to GL_TRANSFORM_FEEDBACK_BUFFER {ranges.index(None)}")
    gl.finish()
    gl.counters.recordings, gl.counters.recorded_vertices = list(map(Recording, filter(None, ranges), places)), vertices


@command()
def glEndTransformFeedback(gl: Context) -> None:
    if not gl.counters.recordings:
        raise invalid_operation("there was no glBeginTransformFeedback")
    try:
        gl.finish()
    finally:
        gl.counters.recordings, gl.counters.recorded_vertices = [], 0


def _check_sync(gl: Context, sync: int) -> None:
    if sync not in gl.syncs:
        raise invalid_value(f"{sync} is no fence")


@command(when=AT_ONCE)
def glFenceSync(gl: Context, condition: int, flags: int) -> int:
    if condition != c.GL_SYNC_GPU_COMMANDS_COMPLETE:
        raise invalid_enum("condition", condition)
    if flags:
        raise invalid_value("the flags must be 0")
    gl.finish()
    return gl.syncs.reserve(1)[0]


@command(when=AT_ONCE)
def glClientWaitSync(gl: Context, sync: int, flags: int, timeout: int) -> int:
    _check_sync(gl, sync)
    return c.GL_ALREADY_SIGNALED


@command(when=AT_ONCE)
def glWaitSync(gl: Context, sync: int, flags: int, timeout: int) -> None:
    _check_sync(gl, sync)


@command(when=AT_ONCE)
def glIsSync(gl: Context, sync: int) -> int:
    return int(sync in gl.syncs)


@command(when=AT_ONCE)
def glDeleteSync(gl: Context, sync: int) -> None:
    if sync:
        _check_sync(gl, sync)
        del gl.syncs[sync]


@command(when=AT_ONCE)
def glGetSynciv(gl: Context, sync: int, pname: int, count: int = 1, length: Any = None, values: Any = None) -> Any:
    _check_sync(gl, sync)
    own = c.GL_SYNC_FENCE, c.GL_SYNC_GPU_COMMANDS_COMPLETE, c.GL_SIGNALED, 0
    found = look_up(dict(enumerate(own, c.GL_OBJECT_TYPE)), pname)
    deliver(np.ones(1, np.int32), length)
    return answer([found], "iv", values)
