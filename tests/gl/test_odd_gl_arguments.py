"""Whatever a call of GL, GLU, GLUT or GLE is given, it works or raises one of softcg's own errors.

Run this with NUMBA_BOUNDSCHECK=1 to check the kernels' accesses too.
"""

import ctypes
import inspect
import itertools
import random
from contextlib import nullcontext, suppress

import numpy as np
import pytest
from public_gl_calls import (
    CALLS,
    DRAWING,
    SET_UP,
    SIZE,
    call,
    draw_after,
    feeding,
    listing,
    offscreen,
    refusals_of,
    run,
    selecting,
)
from public_shader_calls import USES

import softcg as cg
from softcg.gl import Context

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::softcg.SoftcgWarning")]

ODD_NUMBERS = [np.nan, np.inf, -np.inf, -1, 0, 1e-300, 3e38, 1e300, 10**400, 2**31 - 1, -(2**31), 20_000_000]
ODD_THINGS = [None, "odd", b"odd", 1j, np.complex64(1j), object(), [], {}, [[1], [1, 2]], [None] * 3, ["odd"] * 2]


def odd_values(valid):
    yield from (*ODD_NUMBERS, *ODD_THINGS)
    yield from (np.zeros(3), np.array(np.nan), ctypes.c_void_p(16), ctypes.c_float(np.inf), (ctypes.c_float * 0)())
    yield from (ctypes.cast(16, ctypes.POINTER(kind)) for kind in (ctypes.c_float, ctypes.c_char, ctypes.c_char_p))
    if isinstance(valid, np.ndarray):
        yield from (valid.astype(float) * factor for factor in (0.0, -1.0, np.nan, 1e-300, 3e9, 1e38, 1e300))
        for value in (np.nan, np.inf, 1e30, 0):
            yield np.where(np.arange(valid.size).reshape(valid.shape) == valid.size - 1, value, valid.astype(float))
        yield from (valid[:0], valid[:1], valid[..., :0], valid[..., :1], valid[None], valid.astype(str))
        yield from (
            valid.tolist(),
            valid.tobytes()[:-1],
            memoryview(np.repeat(valid, 2))[::2],
            *same_values(valid.copy()),
        )


def same_values(array):
    """Strided, read-only and byte-swapped."""
    swapped = array.astype(array.dtype.newbyteorder())
    return np.repeat(array, 2, axis=-1)[..., ::2], np.broadcast_to(array, array.shape), swapped


def changed(use, values_for):
    """The arguments, with each in turn replaced."""
    return [
        (*copies(use.arguments[:place]), value, *copies(use.arguments[place + 1 :]))
        for place, valid in enumerate(use.arguments)
        for value in values_for(valid)
    ]


def copies(arguments):
    """A call may fill any array that it is given."""
    return [each.copy() if isinstance(each, np.ndarray) else each for each in arguments]


def by_name(forms):
    return forms[0].name


def test_every_call_has_a_use():
    # The main loop takes no arguments, and needs a screen: see toolkit/test_windows.py.
    assert set(CALLS) - {use.name for forms in USES for use in forms} == {"glutMainLoop"}


def test_the_scene_draws_without_an_error_and_shows_a_change():
    with Context(SIZE):
        for name, *arguments in SET_UP + DRAWING:
            call(f"gl{name}", *arguments)
    viewport = next(forms[0] for forms in USES if forms[0].name == "glViewport")
    before, after = draw_after(viewport)[0], draw_after(viewport, viewport.arguments)[0]
    assert len(np.unique(before)) > 50
    assert (before != after).any(axis=2).mean() > 0.3


@pytest.mark.parametrize("forms", USES, ids=by_name)
def test_an_odd_argument_works_or_is_refused_clearly(forms):
    """All are tried in turn on one form, and a sample on the others. Some that pass are then drawn on their own."""
    chance = random.Random(forms[0].name)
    thorough = chance.choice(forms)
    accepted = []
    for use in forms:
        attempts = changed(use, odd_values)
        attempts = attempts if use is thorough else chance.sample(attempts, min(len(attempts), 10))
        with use.context():
            run(*SET_UP)
            of_valid, *refusals = refusals_of(use, [copies(use.arguments), *attempts])
        assert of_valid is None
        accepted += [(use, given) for given, refusal in zip(attempts, refusals, strict=True) if refusal is None]
    for use, arguments in chance.sample(accepted, min(len(accepted), 3)):
        draw_after(use, arguments)


@pytest.mark.parametrize("forms", [forms for forms in USES if np.ndarray in map(type, forms[0].arguments)], ids=by_name)
def test_an_array_s_layout_in_memory_changes_no_pixel(forms):
    use = forms[-1]
    expected, _ = draw_after(use, copies(use.arguments))
    for layout in range(3):
        arguments = [same_values(each)[layout] if type(each) is np.ndarray else each for each in copies(use.arguments)]
        picture, (refusal,) = draw_after(use, arguments)
        assert np.array_equal(picture, expected) if refusal is None else "writable, contiguous array" in refusal


def odd_program(seed, numbers=ODD_NUMBERS):
    """Odd values pile up in the state, several to a call, in lists and in every render mode."""
    chance = random.Random(seed)
    uses = [forms for forms in USES if forms[0].context is offscreen]

    def spoil(value):
        if isinstance(value, np.ndarray) and chance.random() < 0.5:
            return chance.choice([each for each in odd_values(value) if np.ndarray is type(each)])
        return chance.choice(numbers) if type(value) in (int, float) and chance.random() < 0.4 else value

    with Context((chance.randint(1, 150), chance.randint(1, 70)), double_buffered=chance.random() < 0.5) as context:
        context.error_checking = chance.random() < 0.5
        run(*SET_UP)
        for _ in range(12):
            with chance.choice([nullcontext, nullcontext, listing, selecting, feeding])():
                for use in (chance.choice(chance.choice(uses)) for _ in range(4)):
                    refusals_of(use, [[spoil(each) for each in copies(use.arguments)]])
                run(("End",), *DRAWING)
        run(("End",))
        assert context.image().shape[1::-1] == context.size


@pytest.mark.parametrize("seed", range(10))
def test_many_odd_arguments_together_give_errors_or_pictures(seed):
    odd_program(seed)


@pytest.mark.parametrize("wrap", ["REPEAT", "MIRRORED_REPEAT", "CLAMP", "CLAMP_TO_EDGE", "CLAMP_TO_BORDER"])
@pytest.mark.parametrize("format", ["LUMINANCE", "DEPTH_COMPONENT"])
def test_any_texture_coordinate_finds_a_texel(wrap, format):
    """Texels and border are all one grey, so a read from anywhere else shows."""
    places = np.array([np.nan, np.inf, -np.inf, 3e38, -1e9, -1e-9, 0, 1, 1.5], np.float32)
    settings = [("WRAP_S", wrap), ("WRAP_T", wrap), ("BORDER_COLOR", [0.4] * 4)]
    for size, filter in itertools.product([(1, 1), (7, 3), (4096, 1)], ["NEAREST", "LINEAR", "LINEAR_MIPMAP_LINEAR"]):
        with Context(len(places)) as context:
            for name, value in [*settings, ("MIN_FILTER", filter), ("MAG_FILTER", filter.partition("_")[0])]:
                call("glTexParameter", "TEXTURE_2D", f"TEXTURE_{name}", value)
            run(("Enable", "TEXTURE_2D"), ("TexParameteri", "TEXTURE_2D", "GENERATE_MIPMAP", 1))
            call("glTexImage2Df", "TEXTURE_2D", 0, format, 0, format, np.full(size, 0.4))
            run(("Ortho", 0, len(places), 0, len(places), -1, 1), ("Begin", "QUADS"))
            for x, y in np.ndindex(context.size):
                for across, up in ((0, 0), (1, 0), (1, 1), (0, 1)):
                    run(("TexCoord2f", places[x - across * (y % 2)], places[y]), ("Vertex2f", x + across, y + up))
            run(("End",))
            assert (context.image()[..., :3] == 102).all()


@pytest.mark.parametrize("name", inspect.signature(Context).parameters)
def test_a_context_works_with_an_odd_argument_or_refuses_it(name):
    for value in ODD_NUMBERS + ODD_THINGS:
        with suppress(cg.Error), Context(**{"size": 4, name: value}) as context:
            run(*DRAWING)
            context.image()


@pytest.mark.parametrize("method", [Context.resize, Context.image])
def test_a_context_s_method_works_with_an_odd_argument_or_refuses_it(method):
    with Context(4) as context:
        for value in ODD_NUMBERS + ODD_THINGS:
            with suppress(cg.Error):
                method(context, value)
                run(*DRAWING)
