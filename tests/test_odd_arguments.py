"""Whatever a public call is given, it works or raises one of softcg's own errors."""

import contextlib
import inspect
import traceback

import numpy as np
import pytest
from public_calls import calls

import softcg as cg

ODD = [
    None,
    np.nan,
    np.inf,
    -1,
    0,
    1e-300,
    1e300,
    10**30,
    True,
    "",
    "odd",
    b"odd",
    1j,
    object(),
    [],
    {},
    [[1], [1, 2]],
    [None] * 3,
]


def odd_values(valid):
    yield from ODD
    if isinstance(valid, np.ndarray | tuple) and np.ndim(valid) and np.asarray(valid).dtype.kind in "fi":
        array = np.asarray(valid)
        yield from (array * factor for factor in (0, -1, np.nan, 1e-300, 1e300))
        yield from (np.full(array.shape, np.inf), array[:0], array[:1], array[..., :1], array[None], array.astype(str))


def same_values(array):
    """Strided, read-only and byte-swapped."""
    return (
        np.repeat(array, 2, axis=-1)[..., ::2],
        np.broadcast_to(array, array.shape),
        array.astype(array.dtype.newbyteorder()),
    )


def attempts(function, given):
    signature = inspect.signature(function)
    valid = signature.bind(*given).arguments
    for name, parameter in signature.parameters.items():
        if parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL):
            value = valid.get(name, parameter.default)
            yield from ((name, valid | {name: each}, False) for each in odd_values(value))
            if isinstance(value, np.ndarray):
                yield from ((name, valid | {name: each}, True) for each in same_values(value))


@pytest.mark.filterwarnings("ignore::softcg.SoftcgWarning", "ignore::RuntimeWarning")
@pytest.mark.parametrize(("function", "given", "use"), calls(), ids=lambda each: getattr(each, "__qualname__", ""))
def test_an_odd_argument_works_or_is_refused_clearly(function, given, use, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cg.save(cg.modeling.box(), "box.glb")
    use, faults = use or (lambda _: None), []
    use(function(*given))
    for name, keywords, must_work in attempts(function, given):
        try:
            with contextlib.nullcontext() if must_work else contextlib.suppress(cg.Error):
                use(function(**keywords))
        except Exception as error:
            place = [frame for frame in traceback.extract_tb(error.__traceback__) if "softcg" in frame.filename][-1]
            faults.append(f"{name}={keywords[name]!r:.30}: {error!r:.70} at {place.filename[-30:]}:{place.lineno}")
    assert not faults, "\n".join(faults)
