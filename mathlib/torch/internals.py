"""Every use of the private API of Dynamo, AOTAutograd and Inductor.

The hooks are put in once and stay. Each acts only on a graph that holds our operator, or that is being compiled with
our pass in Inductor's settings, so another torch.compile in the process passes through them unchanged.
"""

from __future__ import annotations

import functools
import importlib
import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node

from mathlib.core.errors import MissingToolError, UsageError
from mathlib.core.targets import Target
from mathlib.torch.call import call, source
from mathlib.torch.policy import Policy, target_of


def _missing(hook: str) -> MissingToolError:
    return MissingToolError(
        f'backend="mathlib" needs {hook}, which torch {torch.__version__} lacks. It is tested with torch 2.11 and '
        '2.13. Install one of those, or use backend="inductor".'
    )


def _private(path: str) -> Any:
    """What `module:attribute` names."""
    module, _, attribute = path.partition(":")
    try:
        return attrgetter(attribute)(importlib.import_module(module))
    except (ImportError, AttributeError) as error:
        raise _missing(f"{module}.{attribute}") from error


if torch.__version__ < "2.11.0.dev0":
    raise _missing("the Inductor of torch 2.11 or later")

_config = _private("torch._inductor:config")
_CustomGraphPass = _private("torch._inductor.custom_graph_pass:CustomGraphPass")
_V = _private("torch._inductor.virtualized:V")
_is_known = _private("torch.fx.experimental.symbolic_shapes:statically_known_true")
_PASS = "joint_custom_post_pass"

_IMPORT = "import mathlib.triton as ml\n"
_SOFTMAX_IMPORT = "from mathlib.torch.softmax import accumulate as mathlib_softmax_step, scatter as mathlib_scatter\n"
_STOCK_STEP = "triton_helpers.online_softmax_combine("
_SOFTMAX_STEP = re.compile(
    rf"(?P<sum>\w+)_max_next, (?P=sum)_sum_next = {re.escape(_STOCK_STEP)}\s*\w+, \w+, (?P<x>\w+), \w+\s*\)\s*"
    r"(?P=sum)_max = (?:tl\.where\((?P<mask>.+), (?P=sum)_max_next, (?P=sum)_max\)|(?P=sum)_max_next)\s*"
    r"(?P=sum)_sum = .*"
)
_MANY_ROWS = re.compile(
    r"@triton_heuristics\.reduction\(\s*size_hints=\{'x': (?P<rows>\d+), 'r0_': \d+\},\s*"
    r"reduction_hint=ReductionHint\.INNER,"
)
_LOOP = re.compile(r"(?P<range>tl\.range\(0, r0_numel, R0_BLOCK)\):(?P<body>.*?)mathlib_softmax_step\(", re.DOTALL)
_WHOLE_LOOP = re.compile(
    r"^    for r0_offset in (?P<range>tl\.range\(0, r0_numel, R0_BLOCK\b.*\)):\n(?P<body>(?:(?: {8}.*)?\n)+)",
    re.MULTILINE,
)
_ROW_LENGTH = re.compile(r"\n    r0_numel = (\d{1,9})\n")  # so that an offset fits an int32
_ROW_STRIDE = re.compile(r"tl\.load\(.* (\d+)\*x\d")
_TUNED_FOR = Target("cuda", "90")
# Inductor's own block. A shorter one would make each running sum longer, and less accurate than Inductor's.
_ROW_BLOCK = 2048
# The best found on an H200, over rows of 4096 to 128256 bfloat16 elements.
_WARPS, _GROUP, _UNROLL = 4, 8, 2


def is_long_row(length: Any) -> bool:
    """Inductor holds a shorter row in registers, and exponentiates it only once."""
    return not _is_known(length <= 1024)


def has_many_long_rows(x: torch.Tensor) -> bool:
    """Inductor takes two passes anyway, and may warn of it, if rows are few or their length is dynamic."""
    return _is_known(x.shape[-1] > 1024) and not _is_known(x.numel() < 512 * x.shape[-1])


def uses_gpu(module: GraphModule, inputs: Sequence[Any]) -> bool:
    values = [*inputs, *(node.meta.get("example_value") for node in module.graph.nodes)]
    return any(isinstance(value, torch.Tensor) and target_of(value.device) is not None for value in values)


def inductor_settings(mode: str | None, options: Mapping[str, Any]) -> dict[str, Any]:
    """As backend="inductor" reads and checks them."""
    return dict(_private("torch:_TorchCompileInductorWrapper")(mode, options, None).config)


def reset() -> None:
    _private("torch._inductor.cudagraph_trees:reset_cudagraph_trees")()


def compile_as_stock(module: GraphModule, inputs: Sequence[Any], settings: Mapping[str, Any]) -> Callable[..., Any]:
    return _private("torch._inductor.compile_fx:compile_fx")(module, inputs, config_patches=settings)


@dataclass
class _JointPass(_CustomGraphPass):  # type: ignore[misc, valid-type]
    """Our rewriting, after any passes of the user's own. Its `uuid` is part of every cache key."""

    rewrite: Callable[[Graph, Policy], None]
    policy: Policy
    earlier: Sequence[Any]

    def __call__(self, graph: Graph) -> None:
        for each in self.earlier:
            each(graph)
        self.rewrite(graph, self.policy)

    def uuid(self) -> Any:
        """None turns the caches off. A graph that came from one would have nothing to explain."""
        from mathlib.triton.fingerprint import fingerprint

        earlier = [each.uuid() if isinstance(each, _CustomGraphPass) else None for each in self.earlier]
        if self.policy.options.explain or None in earlier:
            return None
        return f"mathlib {fingerprint()} {self.policy.options} {earlier}"


def compile_with(
    module: GraphModule,
    inputs: Sequence[Any],
    settings: Mapping[str, Any],
    policy: Policy,
    decompositions: Callable[[Mapping[Any, Any], Policy], Mapping[Any, Any]],
    rewrite: Callable[[Graph, Policy], None],
) -> Callable[..., Any]:
    _install_hooks()
    with _config.patch(settings):
        if _config.cuda_backend != "triton" or not getattr(_config, "use_joint_graph_passes", True):
            raise UsageError(
                'backend="mathlib" needs Inductor\'s cuda_backend="triton" and use_joint_graph_passes=True, which '
                'are its defaults. Restore them, or use backend="inductor".'
            )
        table = decompositions(_private("torch._inductor.decomposition:select_decomp_table")(), policy)
        earlier = _private(f"torch._inductor.config:{_PASS}") or []
    joint_pass = _JointPass(rewrite, policy, earlier if isinstance(earlier, list | tuple) else [earlier])
    compile_fx = _private("torch._inductor.compile_fx:compile_fx")
    return compile_fx(module, inputs, config_patches={**settings, _PASS: joint_pass}, decompositions=table)


@functools.cache
def _install_hooks() -> None:
    codegen = "torch._inductor.codegen.triton"
    kernel, overrides = _private(f"{codegen}:TritonKernel"), _private(f"{codegen}:TritonOverrides")
    imports = _private(f"{codegen}:TritonKernel.gen_common_triton_imports").__func__
    write_kernel = _private(f"{codegen}:TritonKernel.codegen_kernel")
    write_assembly = _private(f"{codegen}:TritonOverrides.inline_asm_elementwise")
    register_lowering = _private("torch._inductor.lowering:register_lowering")
    pointwise_operators = _private("torch._functorch.partitioners:pointwise_ops")
    _private("torch._inductor.runtime.triton_heuristics:fixed_config")
    if _STOCK_STEP not in inspect.getsource(_private(f"{codegen}:TritonKernel.reduction")):
        raise _missing(f"a call of {_STOCK_STEP}) in its softmax kernels")
    if pointwise_operators() is not pointwise_operators():
        raise _missing("one shared list of pointwise operators in its partitioner")

    def with_our_import(cls: type) -> str:
        return imports(cls) + _IMPORT * _graph_has_calls()

    def write_our_kernel(self: Any, *args: Any, **keywords: Any) -> str:
        text = write_kernel(self, *args, **keywords)
        if _graph_has_calls() and not re.search(r"\bml\.\w+\(", text):
            text = text.replace(_IMPORT, "")  # so that this kernel is Inductor's own, and shares its caches
        joint_pass = getattr(_config, _PASS)
        if not isinstance(joint_pass, _JointPass) or _STOCK_STEP not in text:
            return text
        target = target_of(_V.graph.get_current_device_or_throw())
        text = text if target is None else with_one_exponential(text, joint_pass.policy, _sums_need_plain_exp())
        is_searching = _config.max_autotune or _config.max_autotune_pointwise or _config.coordinate_descent_tuning
        return _with_more_loads_in_flight(text) if target == _TUNED_FOR and not is_searching else text

    def write_call_or_assembly(*inputs: Any, asm: str, **keywords: Any) -> Any:
        return asm.format(*inputs) if asm.startswith("ml.") else write_assembly(*inputs, asm=asm, **keywords)

    # Else the partitioner would save our result for the backward pass, where it recomputes Inductor's.
    pointwise_operators().append(call.overloadpacket)
    register_lowering(call, type_promotion_kind=None)(_lower)
    kernel.gen_common_triton_imports = classmethod(with_our_import)
    kernel.codegen_kernel = write_our_kernel
    overrides.inline_asm_elementwise = staticmethod(write_call_or_assembly)


def _lower(x: Any, function: str, rtol: float) -> Any:
    """Inductor has no operation for a call, but all its analyses know how to pass over inline assembly."""
    ops, dtype = _private("torch._inductor.virtualized:ops"), x.get_dtype()

    def element(value: Any) -> Any:
        wide = ops.to_dtype(value, torch.float32)
        return ops.to_dtype(ops.inline_asm_elementwise(wide, asm=source(function, rtol), dtype=torch.float32), dtype)

    return _private("torch._inductor.lowering:make_pointwise")(element)(x)


def _graph_has_calls() -> bool:
    module = getattr(_V.graph, "module", None)
    graphs = [] if module is None else [each.graph for each in module.modules() if isinstance(each, GraphModule)]
    return any(graph.find_nodes(op="call_function", target=call) for graph in graphs)


def _sums_need_plain_exp() -> bool:
    """A logarithm or a 16-bit result hides the last bit of a softmax's sum. A float32 quotient shows it."""
    online = _private("torch._inductor.inductor_prims:prepare_softmax_online")
    pairs = _V.graph.module.graph.find_nodes(op="call_function", target=online)
    for total in (each for pair in pairs for each in pair.users if each.args[1] == 1):
        users = [user for user in total.users if user.op != "output"]
        if not users or not all(user.target is torch.ops.aten.log.default or _divides_our_call(user) for user in users):
            return True
    return not pairs


def _divides_our_call(node: Node) -> bool:
    return node.target is torch.ops.aten.div.Tensor and getattr(node.args[0], "target", None) is call


def _with_more_loads_in_flight(kernel: str) -> str:
    """With one exponential, a kernel that only reads each row once waits for memory. So give a thread more of the row.

    It takes that in groups, each with one running sum, which leaves fewer sums to combine at the end.
    A kernel that reads a row twice is left as it is: more rows at a time would push each other out of the cache.
    """
    heuristic, loop = _MANY_ROWS.search(kernel), _LOOP.search(kernel)
    if not heuristic or not loop or int(heuristic["rows"]) < 1024 or kernel.count("tl.range(") > 1:
        return kernel
    if loop["body"].count("tl.load(") > 1 or loop["body"].count("\n") > 21 or "XBLOCK : tl.constexpr" not in kernel:
        return kernel
    # A thread loads four neighbours or more at once, unless the distance between rows misaligns them.
    run = 1 if any(int(stride) % 4 for stride in _ROW_STRIDE.findall(loop["body"])) else 4
    kernel = re.sub(r"(mathlib_softmax_step\(.*)\)", rf"\1, RUN={run})", kernel)
    for state in re.findall(r"mathlib_softmax_step\((\w+)_max", kernel):
        kernel = re.sub(rf"({state}_(?:max|sum) = tl\.\w+\(\[XBLOCK, R0_BLOCK)\]", rf"\1 // {_GROUP}]", kernel)
    config = {"XBLOCK": 1, "R0_BLOCK": _ROW_BLOCK, "num_warps": _WARPS, "num_stages": 1}
    kernel = kernel.replace(heuristic[0], f"@triton_heuristics.fixed_config(\n    config={config},")
    return kernel.replace(loop["range"], f"{loop['range']}, loop_unroll_factor={_UNROLL}")


def _length_to_scatter(kernel: str) -> str | None:
    """A row's length, if every softmax can take its blocks in any order."""
    free = [loop["body"] for loop in _WHOLE_LOOP.finditer(kernel) if not re.search(r"scan\(|advance\(", loop["body"])]
    length = _ROW_LENGTH.search(kernel)
    return length[1] if length and "".join(free).count(_STOCK_STEP) == kernel.count(_STOCK_STEP) else None


def _with_scattered_blocks(kernel: str, length: str) -> str:
    """Each loop with our step takes a row's blocks in the order of `scatter`."""

    def scattered(loop: re.Match[str]) -> str:
        if "mathlib_softmax_step(" not in loop["body"]:
            return loop[0]
        return (
            f"    r0_block = 0\n    for r0_turn in {loop['range']}:\n"
            f"        r0_offset, r0_block = mathlib_scatter(r0_turn, r0_block, {length}, R0_BLOCK)\n{loop['body']}"
        )

    return _WHOLE_LOOP.sub(scattered, kernel)


def with_one_exponential(kernel: str, policy: Policy, plain_exp: bool) -> str:
    """A kernel's source, with our step in each online softmax that accumulates in float32."""
    if len(_SOFTMAX_STEP.findall(kernel)) != kernel.count(_STOCK_STEP):
        raise _missing("the form of online softmax that mathlib knows")
    length = _length_to_scatter(kernel)
    if length is None:  # In order, our step is less accurate on a sorted row.
        policy.note("the sum of a softmax", torch.float32, "left alone, because its loop must keep its order")
        return kernel
    exponential = "ml.exp, with the vendor's bits," if plain_exp else "ml.exp2, within rtol=2**-21,"

    def our_step(stock: re.Match[str]) -> str:
        state = f"{stock['sum']}_max, {stock['sum']}_sum"
        if not re.search(rf"{stock['sum']}_sum = tl\.zeros\(.*, tl\.float32\)", kernel):
            return stock[0]
        policy.note("the sum of a softmax", torch.float32, f"{exponential} once an element and not twice")
        x = f"tl.where({stock['mask']}, {stock['x']}, float('-inf'))" if stock["mask"] else stock["x"]
        return f"{state} = mathlib_softmax_step({state}, {x}, {plain_exp})"

    changed = _with_scattered_blocks(_SOFTMAX_STEP.sub(our_step, kernel), length)
    return kernel if changed == kernel else changed.replace("import triton\n", f"import triton\n{_SOFTMAX_IMPORT}", 1)
