"""Has Inductor write its kernels for an H100 that is not there."""

import ast
import contextlib
import re
from types import SimpleNamespace
from unittest import mock

import torch
from torch._functorch.aot_autograd import make_boxed_func
from torch._inductor.codecache import PyCodeCache
from torch._inductor.graph import GraphLowering
from torch._inductor.runtime.hints import DeviceProperties
from torch._subclasses import FakeTensorMode

from mathlib.core.targets import Target
from mathlib.torch import backend
from mathlib.torch.call import call
from mathlib.triton.internals import compile_binary

H100 = SimpleNamespace(
    name="NVIDIA H100",
    gcnArchName="NVIDIA H100",
    major=9,
    minor=0,
    multi_processor_count=132,
    regs_per_multiprocessor=65536,
    max_threads_per_multi_processor=2048,
    max_threads_per_block=1024,
    shared_memory_per_block=49152,
    shared_memory_per_block_optin=232448,
    warp_size=32,
    total_memory=80 << 30,
    L2_cache_size=50 << 20,
)
_SKIPPED = ["torch._inductor.fx_passes.joint_graph.lazy_init"]  # seconds of tracing attention patterns


class Written(BaseException):
    """Stops Dynamo before it would run the kernels."""


def _mocks():
    properties = DeviceProperties("cuda", 0, 132, 90, 9, 65536, 2048, 1024, 32)
    answers = {
        "torch.cuda.get_device_properties": H100,
        "torch.cuda.get_device_capability": (9, 0),
        "torch.cuda.current_device": 0,
        "torch.cuda._exchange_device": 0,
        "torch.cuda._maybe_exchange_device": 0,
        "torch.cuda._lazy_init": None,
        "torch._inductor.runtime.hints.DeviceProperties.create": properties,
        "torch._inductor.fx_passes.joint_graph.constant_fold_uniform_value": None,  # makes real tensors
        "torch._inductor.compile_fx._check_triton_bf16_support": None,
        "torch._dynamo.device_interface.CudaInterface.get_device_properties": H100,
        "torch._dynamo.device_interface.CudaInterface.Worker.get_device_properties": H100,
        "torch._inductor.scheduler.has_triton": True,
        "torch.utils._triton.triton_hash_with_backend": "mock",
        "torch._inductor.async_compile.AsyncCompile.wakeup": None,
        "torch._inductor.async_compile.AsyncCompile.use_process_pool": False,
    }
    return [mock.patch(name, return_value=answer) for name, answer in answers.items()]


@contextlib.contextmanager
def _inductor(*mocks):
    torch._dynamo.reset()
    with contextlib.ExitStack() as stack, contextlib.suppress(Written):
        for each in (*mocks, *(mock.patch(name, return_value=None) for name in _SKIPPED)):
            stack.enter_context(each)
        stack.enter_context(torch._inductor.config.patch(fx_graph_cache=False, compile_threads=1))
        yield


def written(function, *specs, backend=backend, dynamic=False, options=None):
    """The source of each kernel, for tensors of these shapes and types. There is no autograd on a fake GPU."""
    kernels = []

    def write_only(graph):
        kernels.extend(re.findall(r"async_compile\.triton\('\w+', '''(.*?)'''", graph.codegen()[0].value, re.DOTALL))
        raise Written

    with (
        _inductor(mock.patch.object(GraphLowering, "compile_to_module", write_only), *_mocks()),
    ):
        with FakeTensorMode():
            inputs = [torch.empty(shape, dtype=dtype, device="cuda") for shape, dtype in specs]
        torch.compile(function, backend=backend, dynamic=dynamic, fullgraph=True, options=options)(*inputs)
    return kernels


def build(kernel):
    """The PTX of a reduction kernel from `written`."""
    signature = ast.literal_eval(re.search(r"'signature': (\{.*?\})", kernel)[1])
    source = re.sub(
        r"triton_helpers\.set_driver_to_gpu\(\)|@triton_heuristics.*?(?=@triton\.jit)", "", kernel, flags=re.S
    )
    function = getattr(PyCodeCache.load(source), re.search(r"def (\w+)", source)[1])
    return compile_binary(function, signature, {"XBLOCK": 1, "R0_BLOCK": 1024}, [], Target("cuda", "90"), {}).assembly


@contextlib.contextmanager
def interpreted(run=True):
    """CPU tensors count as an H100's, and the rewritten graphs run operator by operator. Yields those graphs."""
    graphs = []

    def interpret(graph, inputs, **_):
        graphs.append(graph)
        if not run and len(graphs) == 2:
            raise Written
        return make_boxed_func(torch.fx.Interpreter(graph).run)

    backward_at_once = torch._functorch.config.patch(force_non_lazy_backward_lowering=not run)
    users = ("policy", "internals", "operators", "decompositions")
    targets = [mock.patch(f"mathlib.torch.{each}.target_of", return_value=Target("cuda", "90")) for each in users]
    with _inductor(mock.patch("torch._inductor.compile_fx._compile_fx_inner", interpret), backward_at_once, *targets):
        yield graphs


def calls(graph):
    """The function and rtol of each of our calls, in subgraphs too."""
    graphs = [each.graph for each in graph.modules() if isinstance(each, torch.fx.GraphModule)]
    return [node.args[1:] for each in graphs for node in each.find_nodes(op="call_function", target=call)]
