"""Whatever a public call is given, it works or raises one of softcg's own errors."""

import contextlib
import inspect
import traceback

import numpy as np
import pytest
from public_calls import calls
from public_dropin_calls import glfw_calls, mujoco_calls, pyrender_calls, torch_calls

import softcg as cg

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::softcg.SoftcgWarning", "ignore::RuntimeWarning")]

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
    np.zeros(2),
]


def odd_values(valid):
    yield from ODD
    if hasattr(valid, "requires_grad"):  # a tensor
        yield from ((valid * factor).to(valid.dtype) for factor in (0, -1, np.nan, np.inf, 1e-30, 1e30))
        yield from (
            valid[:0],
            valid[..., :1],
            valid[..., :0],
            valid[None],
            valid.double(),
            valid.long(),
            valid.to("meta"),
        )
        yield from (valid.detach().numpy(), valid.detach().to_sparse(), valid.tolist())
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
            elif hasattr(value, "requires_grad"):
                yield name, valid | {name: value.repeat_interleave(2, -1)[..., ::2]}, True


def faults_of(function, given, use):
    use = use or (lambda _: None)
    use(function(*given))
    for name, keywords, must_work in attempts(function, given):
        try:
            with contextlib.nullcontext() if must_work else contextlib.suppress(cg.Error):
                use(function(**keywords))
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            place = [frames[0], *(frame for frame in frames if "softcg" in frame.filename)][-1]
            call = f"{function.__qualname__}({name}={keywords[name]!r:.30})"
            yield f"{call}: {error!r:.70} at {place.filename[-30:]}:{place.lineno}"


@pytest.mark.parametrize(("function", "given", "use"), calls(), ids=lambda each: getattr(each, "__qualname__", ""))
def test_an_odd_argument_works_or_is_refused_clearly(function, given, use, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cg.save(cg.modeling.box(), "box.glb")
    faults = list(faults_of(function, given, use))
    assert not faults, "\n".join(faults)


@pytest.mark.filterwarnings("ignore::softcg.gl.glfw.names.GLFWError")
@pytest.mark.parametrize("listed", [mujoco_calls, pyrender_calls, torch_calls, glfw_calls])
def test_so_it_is_in_the_stand_ins_for_other_packages(listed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # MuJoCo writes its warnings to a file
    faults = [fault for call in listed() for fault in faults_of(*call)]
    assert not faults, "\n".join(faults)


def test_a_dataset_checks_its_arguments_before_any_work(tmp_path, monkeypatch):
    """No worker is started, and no scheduler is called."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("softcg.batch.render_dataset.run_plan", lambda plan, *_: plan.settings())
    faults = list(faults_of(cg.render_dataset, [lambda index, rng: None, 1, "out"], None))
    assert not faults, "\n".join(faults)
