"""What the back end does to graphs, and the kernels that Inductor then writes, with no GPU."""

import math
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from torch.nn import functional as F  # noqa: E402
from torch_backend.mock_gpu import build, calls, interpreted, written  # noqa: E402
from torch_backend.torch_cases import ACTIVATIONS, SPECIAL, output_and_gradient, typed_gelu  # noqa: E402

from mathlib.core import formats  # noqa: E402
from mathlib.core.errors import MissingToolError, UsageError  # noqa: E402
from mathlib.core.request import Request  # noqa: E402
from mathlib.dispatch.requests.selection import select, targets  # noqa: E402
from mathlib.torch import backend, internals, operators  # noqa: E402
from mathlib.torch.policy import Options, Policy, split_options  # noqa: E402

BF16, F32 = torch.bfloat16, torch.float32


def replaced(function, dtype=BF16, shape=(8,), options=None):
    x = torch.rand(shape).to(dtype)
    with interpreted() as graphs:
        y = torch.compile(function, backend=backend, options=options)(x)
    torch.testing.assert_close(y, function(x), rtol=2**-5, atol=2**-5, equal_nan=True)
    return calls(graphs[0])


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_whole_functions_keep_torchs_meaning(name):
    function, forward, backward = ACTIVATIONS[name]
    x = torch.cat([torch.tensor(SPECIAL), torch.linspace(-5, 5, 41)]).to(BF16)
    if name == "selu":
        x = x[~x.isnan()]  # its gradient is Inductor's own, which differs from eager's there
    with interpreted() as graphs:
        got = output_and_gradient(torch.compile(function, backend=backend), x, torch.ones_like(x))
    assert [each for each, _ in calls(graphs[0])] == [forward]
    assert backward is None or backward in dict(calls(graphs[1]))
    want = output_and_gradient(function, x.double(), torch.ones_like(x))
    # With no fusion, each step of these two is rounded.
    atol = 2**-5 if name in ("binary_cross_entropy", "softcap") else 1e-8
    for ours, exact in zip(got, want, strict=True):
        torch.testing.assert_close(ours.double(), exact, rtol=2**-7, atol=atol, equal_nan=True)


def test_the_backward_pass_keeps_no_more_than_stock_does():
    x = torch.rand(8).to(BF16)
    with interpreted() as graphs:
        output_and_gradient(torch.compile(lambda x: F.gelu(x) * x.exp(), backend=backend), x, x)
    assert len(graphs[0].graph.output_node().args[0]) == 2  # the result, and x


@pytest.mark.parametrize(
    ("dtype", "options", "rtol"),
    [
        (BF16, None, 2**-12),
        (torch.float16, None, 2**-14),
        (F32, None, None),
        (F32, {"mathlib.rtol": 2**-12}, 2**-12),
        (torch.float64, {"mathlib.rtol": 2**-12}, None),
        (torch.int32, {"mathlib.rtol": 2**-12}, None),
    ],
)
def test_the_tolerance_follows_the_result_type(dtype, options, rtol):
    assert replaced(lambda x: x.erf(), dtype, options=options) == ([("erf", rtol)] if rtol else [])


def test_a_float32_operator_between_casts_is_still_float32():
    assert replaced(lambda x: F.gelu(x.float()).tanh().to(x.dtype)) == []


def test_a_cap_tightens_its_tanh():
    assert replaced(lambda x: torch.tanh(x / 64) * 64) == [("tanh", 2**-16)]
    assert replaced(lambda x: (torch.tanh(x / 64) * 64).float().log_softmax(0)) == [("tanh", 2**-16)]


def test_what_may_cancel_is_left_alone():
    assert (
        replaced(
            lambda x: (1 - x.cos(), x - x.sin(), (x + 1).exp() * x - x, x.erf().acos(), (1 - x.tanh() ** 2).sqrt())
        )
        == []
    )


def test_only_a_long_softmax_of_16_bits_gets_a_loose_exp():
    def function(x):
        return x.softmax(1), (x * 2).softmax(0), (x + 1).softmax(1, dtype=F32)

    assert replaced(function, shape=(2, 2000)) == [("exp", 2**-12)]


def changed_midway(x):
    x = x.clone()
    t = torch.tanh(0.7978845608 * (x + 0.044715 * x**3))
    x.mul_(2)
    return 0.5 * x * (1 + t)


def under_autocast(x):
    return 0.5 * x * (1 + torch.tanh(0.7978845608 * (x + 0.044715 * x.float() ** 3)))


@pytest.mark.parametrize(
    ("function", "is_gelu"),
    [
        (lambda x: x * 0.5 * (1.0 + torch.tanh(0.79788456 * x * (1 + 0.044715 * x * x))), True),
        (lambda x: (((x.pow(3) * 0.044715 + x) * math.sqrt(2 / math.pi)).tanh() + 1) / 2 * x, True),
        (lambda x: typed_gelu(typed_gelu(x * 2)) * x, True),
        (lambda x: 0.5 * x * (1 + torch.tanh(0.79 * (x + 0.044715 * x**3))), False),
        (lambda x: 0.5 * (x + 1) * (1 + torch.tanh(0.7978845608 * (x + 0.044715 * x**3))), False),
        (changed_midway, False),
        (under_autocast, False),
    ],
)
def test_the_typed_out_gelu(function, is_gelu):
    assert set(dict(replaced(function))) == ({"gelu_tanh"} if is_gelu else set())


@pytest.mark.parametrize(
    ("score_mod", "cap"),
    [
        (lambda s: 50 * torch.tanh(s / 50), 50),
        (lambda s: torch.where(s > 0, s.tanh() * 8 / 0.5 + s, -s), 16),
        (lambda s: s.tanh() * s, math.inf),
        (lambda s: s.tanh().exp(), math.inf),
    ],
)
def test_how_much_a_score_mod_magnifies_its_tanh(score_mod, cap):
    graph = torch.fx.experimental.proxy_tensor.make_fx(score_mod)(torch.zeros(())).graph
    (tanh,) = graph.find_nodes(op="call_function", target=torch.ops.aten.tanh.default)
    assert operators._slopes(graph)[tanh] == cap


@pytest.mark.parametrize(
    ("score_mod", "return_lse", "count"),
    [
        (lambda s, *_: 64 * torch.tanh(s / 64), False, 1),
        (lambda s, *_: 64 * torch.tanh(s / 64), True, 0),
        (lambda s, b, h, i, j: s + torch.tanh(i - j), False, 0),
    ],
    ids=["a cap", "a float32 result too", "tanh of an integer"],
)
def test_flex_attention_is_rewritten_forward_and_backward(score_mod, return_lse, count, monkeypatch):
    from torch.nn.attention import flex_attention as flex

    def attention(q):
        return flex.flex_attention(q, q, q, score_mod, mask, return_lse=return_lse)

    mask = flex.BlockMask.from_kv_blocks(torch.ones(1, 1, 1).int(), torch.zeros(1, 1, 1, 1).int())
    monkeypatch.setattr(flex, "_validate_device", lambda *_: None)  # it refuses gradients on the CPU
    with interpreted(run=False) as graphs:
        torch.compile(attention, backend=backend)(torch.zeros(1, 1, 128, 16, dtype=BF16, requires_grad=True))
    assert list(map(calls, graphs)) == [[("tanh", 2**-16)] * count, [("tanh", 2**-16)] * 2 * count]


def test_a_loose_log_softmax_keeps_its_logarithm():
    assert replaced(lambda x: x.log_softmax(0), F32, options={"mathlib.rtol": 2**-9}) == []


def test_kernels_fuse_our_calls_and_build_for_a_gpu():
    def function(x):
        return F.gelu(x).softmax(-1)

    (kernel,) = written(function, ((1024, 5000), BF16))
    assert set(re.findall(r"= ml\.(\w+)\(", kernel)) == {"gelu", "exp"} and "online_softmax_combine" not in kernel
    assert "ex2.approx" in build(kernel)


def test_a_float32_softmax_sums_the_vendors_exp():
    (kernel,) = written(lambda x: x.softmax(-1), ((1024, 5000), F32))
    assert "max.NaN" in build(kernel)
    assert (
        re.search(r"mathlib_softmax_step\(.*, True\)", kernel) and "libdevice.exp" in kernel and "unroll" not in kernel
    )


def test_the_softmax_step_is_served_on_every_gpu():
    for target in (*targets("cuda"), *targets("hip")):
        assert select("exp2", [formats.F32], target, Request(rtol=2**-21))


@pytest.mark.parametrize(("stride", "length", "run"), [(5000, 5000, 4), (5001, 5001, 1), (5008, 5001, 4)])
def test_a_row_that_is_read_once_is_taken_in_groups(stride, length, run):
    (kernel,) = written(lambda x: x.narrow(1, 0, length).logsumexp(-1), ((1024, stride), BF16))
    assert re.search(rf"mathlib_softmax_step\(.*, False, RUN={run}\)", kernel)
    assert "fixed_config" in kernel and "unroll" in kernel and kernel.count("[XBLOCK, R0_BLOCK // 8]") == 2
    assert f"mathlib_scatter(r0_turn, r0_block, {length}, R0_BLOCK)" in kernel
    assert "max.NaN" in build(kernel)


def test_every_block_is_taken_once_and_a_sorted_row_seldom_has_a_new_maximum():
    from mathlib.torch.softmax import even_stride

    for count in range(1, 1025):
        order = np.arange(count) * even_stride(count) % count
        assert sorted(order) == list(range(count))
        shrinks = np.flatnonzero(np.diff(np.maximum.accumulate(order))) + 1
        assert shrinks.sum() / count <= 4, count  # how often a term is scaled, in the mean. In order, count / 2.


def test_a_loop_that_also_scans_keeps_inductors_step():
    (kernel,) = written(lambda x: (x.logsumexp(-1), x.cumsum(-1)), ((4096, 5000), F32))
    assert "online_softmax_combine(" in kernel and "scan(" in kernel and "mathlib" not in kernel
    internals.with_one_exponential(kernel, policy := Policy(Options()), False)
    assert policy.notes == ["the sum of a softmax, float32: left alone, because its loop must keep its order"]


def test_other_kernels_and_stock_inductor_are_untouched():
    def function(x, y, z):
        return F.gelu(x), F.gelu(y), z.softmax(-1)

    specs = ((64,), BF16), ((128,), F32), ((1024, 5000), torch.float64)
    ours, stock = written(function, *specs), written(function, *specs, backend="inductor")
    assert ["mathlib" in kernel for kernel in ours + stock] == [True] + [False] * 5
    assert [kernel.split("@triton.jit")[1] for kernel in ours[1:]] == [
        each.split("@triton.jit")[1] for each in stock[1:]
    ]


def test_a_cpu_graph_goes_straight_to_inductor(monkeypatch):
    seen = []
    monkeypatch.setattr("torch._inductor.compile_fx.compile_fx", lambda module, _, **more: seen.append(more) or module)
    torch.compile(typed_gelu, backend=backend, mode="reduce-overhead")(torch.rand(8).to(BF16))
    assert seen == [{"config_patches": {"triton.cudagraphs": True}}]


def test_explain(capsys):
    replaced(lambda x: F.gelu(x) * (1 - x.cos()), options={"mathlib.explain": True})
    printed = capsys.readouterr().out
    assert (
        "gelu, bfloat16: replaced by ml.gelu, within rtol=2**-12" in printed and "cos, bfloat16: left alone" in printed
    )


def test_a_users_own_pass_still_runs():
    seen = []
    assert replaced(lambda x: x.erf(), options={"joint_custom_post_pass": lambda graph: seen.append(1)}) and seen


def test_cache_keys_tell_options_and_versions_apart(monkeypatch):
    def key(*earlier, **options):
        return internals._JointPass(operators.rewrite, Policy(Options(**options)), earlier).uuid()

    first = key()
    assert first == key() != key(rtol=2**-12) and key(explain=True) is None and key(print) is None
    monkeypatch.setattr("mathlib.triton.fingerprint.fingerprint", lambda: "another version")
    assert key() != first


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mathlib.rtoll": 1e-3}, "Did you mean mathlib.rtol"),
        ({"mathlib_explain": True}, "Did you mean mathlib.explain"),
        ({"mathlib.rtol": "1e-3"}, "must be a number"),
        ({"mathlib.rtol": math.nan}, "must be a number"),
        ({"mathlib.rtol": 12}, "must be a number"),
        ({"mathlib.explain": "no"}, "True or False"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(UsageError, match=message):
        split_options(options)


def test_a_missing_hook_is_named(monkeypatch):
    monkeypatch.delattr("torch._functorch.partitioners.pointwise_ops")
    with pytest.raises(MissingToolError, match=r"partitioners\.pointwise_ops.*2\.11 and 2\.13"):
        internals._install_hooks.__wrapped__()
    with pytest.raises(MissingToolError, match="form of online softmax"):
        internals.with_one_exponential("a = triton_helpers.online_softmax_combine(b)", Policy(Options()), False)


def test_the_entry_point_loads_without_torch():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    module, name = project["entry-points"]["torch_dynamo_backends"]["mathlib"].split(":")
    program = f"import sys, mathlib; from {module} import {name}; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], check=True)
