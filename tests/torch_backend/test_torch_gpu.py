"""The back end on a GPU: its kernels call us, and are never less accurate than both eager's and stock Inductor's."""

import math
import re

import pytest

torch = pytest.importorskip("torch")

from torch._dynamo.utils import counters  # noqa: E402
from torch.nn import functional as F  # noqa: E402
from torch.utils.checkpoint import checkpoint  # noqa: E402
from torch_backend.torch_cases import ACTIVATIONS, SPECIAL, output_and_gradient  # noqa: E402

from mathlib.torch import backend  # noqa: E402

pytestmark = pytest.mark.gpu
BF16, F16, F32 = torch.bfloat16, torch.float16, torch.float32


@pytest.fixture(autouse=True)
def fresh(tmp_path, monkeypatch):
    import torch._inductor.config

    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path))
    torch._dynamo.reset()
    torch.manual_seed(0)
    with torch._inductor.config.patch({"compile_threads": 1, "triton.autotune_pointwise": False}):
        yield


def with_code(function, *args):
    """The result, and the modules that Inductor wrote or loaded for it."""
    from unittest import mock

    from torch._inductor.graph import GraphLowering

    modules = []
    with mock.patch.object(GraphLowering, "save_output_code", modules.append):
        return function(*args), "\n".join(modules)


def called(code):
    return set(re.findall(r"= ml\.(\w+)\(", code))


def normal(*shape, dtype=BF16, deviation=1.0):
    return (torch.randn(*shape, device="cuda") * deviation).to(dtype)


def error_ratios(exact, eager, stock, ours):
    def error(got, want):
        return float((got.double() - want).norm())

    return [
        error(c, want) / max(error(a, want), error(b, want), 1e-300)
        for want, a, b, c in zip(exact, eager, stock, ours, strict=True)
    ]


def compare(function, inputs, special=None):
    """Holds output and gradient to the promise for each input. Gives our code."""
    stock, ours = torch.compile(function, dynamic=False), torch.compile(function, backend=backend, dynamic=False)
    upstream = normal(*function(next(iter(inputs.values()))).shape)
    _, code = with_code(output_and_gradient, ours, next(iter(inputs.values())), upstream)
    ratios = {}
    for label, x in inputs.items():
        results = [output_and_gradient(each, x, upstream) for each in (function, stock, ours)]
        ratios[label] = error_ratios(output_and_gradient(function, x.double(), upstream), *results)
    print({label: [round(ratio, 3) for ratio in each] for label, each in ratios.items()})
    assert all(ratio <= 1.05 for each in ratios.values() for ratio in each), ratios
    if special is not None:
        got, want = (output_and_gradient(each, special, upstream) for each in (ours, stock))
        torch.testing.assert_close(got[0], want[0], rtol=2**-6, atol=1e-4, equal_nan=True)
        finite = want[1].isfinite()
        torch.testing.assert_close(got[1][finite], want[1][finite], rtol=2**-5, atol=2e-2)
    return code


def spreads(dtype, *shape):
    uniform = torch.rand(*shape, device="cuda")
    inputs = {f"normal {each}": normal(*shape, dtype=dtype, deviation=each) for each in (1, 0.01, 5)}
    return inputs | {"-6 to -3": (3 * uniform - 6).to(dtype), "3 to 6": (3 * uniform + 3).to(dtype)}


@pytest.mark.parametrize("dtype", [BF16, F16], ids=str)
@pytest.mark.parametrize("name", ACTIVATIONS)
def test_activations(name, dtype):
    function, forward, backward = ACTIVATIONS[name]
    special = torch.tensor(SPECIAL, device="cuda", dtype=dtype).repeat(1 << 13)[: 1 << 16]
    # Typed out in float16, the cube of 100 overflows where Inductor stores it.
    code = compare(function, spreads(dtype, 1 << 16), None if name == "typed_gelu" else special)
    assert dtype == F16 or {forward, backward} - {None} <= called(code)


@pytest.mark.parametrize("dtype", [BF16, F16], ids=str)
@pytest.mark.parametrize("name", ["exp", "log", "log2", "log1p", "tanh", "erf", "erfc", "erfinv", "sin"])
def test_single_operators(name, dtype):
    inputs = spreads(dtype, 1 << 16)
    if name.startswith("log"):
        inputs = {label: x.abs() + 2**-10 for label, x in inputs.items()}
    if name == "exp":
        del inputs["normal 5"]
    if name == "erfinv":
        inputs = {label: x.tanh() * 0.99 for label, x in inputs.items()}
    assert name in called(compare(lambda x: getattr(torch, name)(x), inputs))


def test_what_cancels_is_left_alone():
    def function(x):
        return torch.stack([1 - x.cos(), x - x.sin(), x.tanh().atanh(), F.softplus(x) - x])

    inputs = {"small": normal(1 << 16, deviation=0.01), "usual": normal(1 << 16).clamp(-2, 2)}
    found = called(compare(function, inputs))
    assert "softplus" in found and "tanh" not in found  # the backward pass has a sine and a cosine of its own


ROWS = {
    "softmax": lambda x: x.softmax(-1),
    "log_softmax": lambda x: x.log_softmax(-1),
    "logsumexp": lambda x: x.logsumexp(-1),
}


@pytest.mark.parametrize("dtype", [BF16, F32], ids=str)
@pytest.mark.parametrize("name", ROWS)
def test_softmax(name, dtype):
    inputs = {each: normal(1024, 9001, dtype=dtype, deviation=each) for each in (1, 0.01, 3, 30)}
    inputs["rising"] = inputs[1].sort(-1).values
    special = normal(1024, 9001, dtype=dtype)
    special[0], special[1, :5000], special[2, 5000:], special[3, 1:] = -math.inf, -math.inf, -math.inf, -math.inf
    special[4, 7], special[5, 7], special[6, -1], special[7] = math.nan, math.inf, math.nan, torch.finfo(dtype).min
    code = compare(ROWS[name], inputs, special)
    assert "mathlib_softmax_step(" in code and "online_softmax_combine" not in code
    assert called(code) == ({"exp"} if name != "log_softmax" and dtype == BF16 else set())


@pytest.mark.parametrize("name", [*ROWS, "cross_entropy"])
def test_long_sorted_or_repetitive_rows_keep_float32_accuracy(name):
    targets = torch.randint(50257, (2048,), device="cuda")
    function = ROWS.get(name, lambda x: F.cross_entropy(x, targets, reduction="none"))
    rising = normal(2048, 50257, dtype=F32).sort(-1).values
    inputs = {"rising": rising, "gently": rising / 100, "falling": -rising, "a hump": -rising.abs()}
    # Adding the same term again and again rounds the same way each time, so a long running sum would show.
    inputs["two values"] = normal(2048, 1, dtype=F32) + normal(2048, 1, dtype=F32).abs() * (rising > 1.5)
    compare(function, inputs)


@pytest.mark.parametrize("cap", [0, 30])
def test_cross_entropy_with_ignored_targets(cap):
    targets = torch.randint(4096, (1024,), device="cuda").masked_fill(normal(1024) > 1, -100)

    def loss(x):
        logits = cap * torch.tanh(x / cap) if cap else x
        return F.cross_entropy(logits.to(torch.promote_types(x.dtype, F32)), targets, reduction="none")

    code = compare(loss, {each: normal(1024, 4096, deviation=each) for each in (1, 10, 100)})
    assert called(code) == {"tanh"} if cap else "mathlib_softmax_step(" in code and "fixed_config" in code


@pytest.mark.parametrize("dtype", [BF16, F16], ids=str)
def test_soft_capped_flex_attention(dtype):
    from torch.nn.attention.flex_attention import flex_attention

    def attention(qkv):
        q, k, v = qkv.unbind()
        if torch.compiler.is_compiling():
            return flex_attention(q, k, v, lambda score, *_: 50 * torch.tanh(score / 50))
        wide = torch.promote_types(q.dtype, F32)
        return (50 * torch.tanh(q.to(wide) @ k.to(wide).mT / 8 / 50)).softmax(-1).to(v.dtype) @ v

    # The scores' deviation is the square of the inputs', so the last ones are far beyond the cap.
    code = compare(
        attention, {each: normal(3, 2, 4, 512, 64, dtype=dtype, deviation=each) for each in (1, 3, 5, 8, 14)}
    )
    assert called(code) == {"tanh"} and "libdevice.tanh" not in code


def test_float32_changes_only_when_asked():
    x = normal(1 << 16, dtype=F32)

    def function(x):
        return F.gelu(x) * x.tanh()

    ours, code = with_code(torch.compile(function, backend=backend), x)
    assert "import mathlib" not in code and ours.equal(torch.compile(function)(x))
    loose, code = with_code(torch.compile(function, backend=backend, options={"mathlib.rtol": 2**-12}), x)
    assert called(code) == {"gelu", "tanh"}
    torch.testing.assert_close(loose.double(), function(x.double()), rtol=2.001 * 2**-12, atol=0)


def test_neither_back_end_is_served_the_others_code():
    x = normal(4096).requires_grad_()
    counters.clear()
    for _ in range(2):
        for compiler, options, rtol in (
            (backend, None, "2**-12"),
            ("inductor", None, None),
            (backend, {"mathlib.rtol": 2**-9}, "2**-9"),
        ):
            torch._dynamo.reset()
            compiled = torch.compile(lambda x: F.gelu(x), backend=compiler, options=options)
            _, code = with_code(output_and_gradient, compiled, x, x)
            assert code and set(re.findall(r"ml\.gelu\w*\(\w+, rtol=(.*)\)", code)) == {rtol} - {None}
    assert counters["inductor"]["fxgraph_cache_hit"] == 6


def test_a_late_backward_pass_belongs_to_its_own_back_end():
    x = normal(1024, 4096).requires_grad_()
    ours = torch.compile(lambda x: F.gelu(x), backend=backend)(x)
    stock, code = with_code(torch.compile(lambda x: F.gelu(x).softmax(-1)), x)
    assert "online_softmax_combine" in code and "import mathlib" not in code
    assert called(with_code(ours.sum().backward)[1]) == {"gelu_grad"}
    assert not called(with_code(stock.sum().backward)[1])


def test_dynamic_shapes_and_autocast():
    layer = torch.nn.Linear(64, 2048).cuda()

    def function(x):
        with torch.autocast("cuda", BF16):
            return F.gelu(layer(x)).log_softmax(-1)

    compiled = torch.compile(function, backend=backend, dynamic=True)
    for count in (600, 777):
        x = normal(count, 64, dtype=F32)
        y, code = with_code(compiled, x)
        assert ("gelu" in called(code)) if count == 600 else not code
        torch.testing.assert_close(y, function(x), rtol=2**-7, atol=0)


def test_checkpointing_and_a_maximum_that_is_found_again():
    """The gradient of amax goes to the elements that equal it, so both passes must compute the same bits."""

    def function(x):
        return checkpoint(lambda x: (F.mish(x) * x.erf()).amax(-1), x, use_reentrant=False)

    x = normal(4096, 64)
    (_, gradient), code = with_code(output_and_gradient, torch.compile(function, backend=backend), x, normal(4096))
    _, stock = output_and_gradient(torch.compile(function), x, normal(4096))
    assert {"mish", "erf"} <= called(code) and gradient.isfinite().sum() >= stock.isfinite().sum()


def test_cuda_graphs():
    compiled = torch.compile(lambda x: F.mish(x), backend=backend, mode="reduce-overhead")
    counters.clear()
    for _ in range(4):
        x = normal(4096)
        torch.testing.assert_close(compiled(x), F.mish(x))
    from torch._inductor.cudagraph_trees import get_container

    assert get_container(0).tree_manager is not None and not counters["inductor"]["cudagraph_skips"]


def test_a_matmul_epilogue_under_max_autotune():
    a, b = normal(256, 64), normal(64, 256, deviation=1 / 8)
    options = {"max_autotune": True, "max_autotune_gemm_backends": "TRITON", "test_configs.max_mm_configs": 2}
    options["benchmark_epilogue_fusion"] = False  # else a timing decides whether to fuse
    y, code = with_code(torch.compile(lambda a, b: F.gelu(a @ b), backend=backend, options=options), a, b)
    (kernel,) = re.findall(r"def triton_(\w+?)_", code)
    assert kernel == "tem" and called(code) == {"gelu"}
    torch.testing.assert_close(y.double(), F.gelu(a.double() @ b.double()), rtol=2**-5, atol=1e-3)


def test_the_entry_point_and_compile_workers():
    from torch._inductor.async_compile import AsyncCompile, shutdown_compile_workers

    x = normal(1024, 4096)
    with torch._inductor.config.patch(compile_threads=2):
        AsyncCompile.wakeup()
        AsyncCompile.wait_pool_ready()
        counters.clear()
        y, code = with_code(torch.compile(lambda x: F.gelu(x).softmax(-1), backend="mathlib"), x)
        shutdown_compile_workers()
    assert called(code) == {"gelu", "exp"} and counters["inductor"]["async_compile_cache_miss"]
    torch.testing.assert_close(y.double(), F.gelu(x.double()).softmax(-1), rtol=2**-5, atol=0)
