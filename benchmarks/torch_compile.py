"""torch.compile with our back end, beside stock Inductor and Inductor's use_fast_math, on an NVIDIA GPU.

    python benchmarks/torch_compile.py [--only REGEX] [--workers N] [--json FILE]

Data is bfloat16. Each compilation has a new process and empty caches. They run in parallel, and take turns on the GPU.
The largest rows need about 70 GB for their float64 references.
"""

import argparse
import contextlib
import copy
import functools
import json
import multiprocessing
import os
import re
import statistics
import tempfile
import time
import traceback

import torch
from torch._inductor.runtime.benchmarking import benchmarker
from torch_models import WORK

from mathlib.torch import backend

WAYS = {"stock": {}, "fast_math": {"options": {"use_fast_math": True}}, "mathlib": {"backend": backend}}
LEAST_SAMPLES, MOST_DRAWS = 4096, 32
"""The RMS error of n values is known to about 1/sqrt(n), so a short gradient is drawn many times."""
gpu = contextlib.nullcontext()
waited = 0.0


@contextlib.contextmanager
def our_turn():
    global waited
    start = time.perf_counter()
    with gpu:
        waited += time.perf_counter() - start
        yield
        torch.cuda.synchronize()


def start_worker(lock):
    global gpu
    gpu = lock
    benchmarker.benchmark_gpu = our_turn()(benchmarker.benchmark_gpu)  # Inductor's autotuning is a timing too
    torch._inductor.config.compile_threads = 1


def made(name):
    torch._dynamo.reset()
    torch.manual_seed(0)
    with torch.device("cuda"):
        function, arguments = WORK[name].make()
    return converted(function, arguments, torch.bfloat16)


def converted(function, arguments, dtype):
    function = copy.deepcopy(function).to(dtype) if isinstance(function, torch.nn.Module) else function
    return function, [each.to(dtype) if each.is_floating_point() else each for each in arguments]


def step_of(name, function, arguments, way=None):
    """A function that runs the work, and gives its output and then any gradients. `draw` seeds the upstream one."""
    parameters = list(function.parameters()) if isinstance(function, torch.nn.Module) else []
    if way is not None:
        function = torch.compile(function, fullgraph=True, dynamic=False, **WAYS[way])
    if not WORK[name].backward:
        return lambda draw=0: [function(*arguments)]
    leaves = [each.requires_grad_() for each in arguments if each.is_floating_point()] + parameters

    @functools.lru_cache(maxsize=1)
    def upstream(draw, shape, dtype):
        torch.manual_seed(1 + draw)
        return torch.randn(shape, device="cuda").bfloat16().to(dtype)

    def step(draw=0):
        output = function(*arguments)
        return [output.detach(), *torch.autograd.grad(output, leaves, upstream(draw, output.shape, output.dtype))]

    return step


def use_caches(name, way):
    """Inductor's and Triton's."""
    folder = os.path.join(os.environ["BENCHMARK_CACHES"], str(list(WORK).index(name)), way)
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = os.environ["TRITON_CACHE_DIR"] = folder


def compile_seconds(name, way):
    use_caches(name, way)
    step = step_of(name, *made(name), way)
    start = time.perf_counter() - waited
    step()
    return time.perf_counter() - waited - start


def milliseconds(step, burst):
    """The GPU sleeps until every launch is queued. Else this would time the host, which is busy compiling."""
    for cycles in (10**7, 4 * 10**7, 10**8, 4 * 10**8, 10**9):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        torch.cuda._sleep(cycles)
        start.record()
        for _ in range(burst):
            step()
        end.record()
        woke_early = start.query()
        end.synchronize()
        if not woke_early:
            return start.elapsed_time(end) / burst
    raise RuntimeError("the work waits for the GPU, so it cannot be queued ahead")


def errors(steps, exact_step):
    """For each way, the relative RMS error of the output and of each gradient."""
    squares, sizes = dict.fromkeys(steps, 0), 0
    for draw in range(MOST_DRAWS):
        exact = exact_step(draw)
        sizes += torch.stack([want.norm() ** 2 for want in exact])
        for way, step in steps.items():
            pairs = zip(step(draw), exact, strict=True)
            squares[way] += torch.stack([(got.double() - want).norm() ** 2 for got, want in pairs])
        if (draw + 1) * min(want.numel() for want in exact) >= LEAST_SAMPLES:
            break
        del exact
    return {way: (each / sizes).sqrt().tolist() for way, each in squares.items()}


def measure(name):
    function, arguments = made(name)
    steps = {way: step_of(name, function, arguments, way) for way in WAYS}
    for way, step in steps.items():
        use_caches(name, way)
        step()
    torch.cuda.empty_cache()
    with our_turn():
        burst = max(1, min(10, int(4 / milliseconds(steps["stock"], 1))))
        rounds = [{way: milliseconds(step, burst) for way, step in steps.items()} for _ in range(9)]
        exact = step_of(name, *converted(function, [each.detach() for each in arguments], torch.float64))
        found = errors({"eager": step_of(name, function, arguments), **steps}, exact)
        torch.cuda.empty_cache()
    allowed = list(map(max, found["eager"], found["stock"]))
    return {
        "ms": {way: statistics.median(each[way] for each in rounds) for way in WAYS},
        "error": {way: each[0] for way, each in found.items()},
        "worst_error_ratio": max(ours / most for ours, most in zip(found["mathlib"], allowed, strict=True) if most),
    }


def attempt(job, *arguments):
    """One failure should not lose the other rows."""
    try:
        return job(*arguments)
    except Exception:
        print(*arguments, traceback.format_exc()[-3000:], flush=True)


def show(name, row):
    ms, error, seconds = row["ms"], row["error"], row["compile_seconds"]
    times = " ".join(f"{ms[way]:9.4f}" for way in WAYS)
    accuracy = " ".join(f"{each:9.2e}" for each in error.values())
    gain, compiling = ms["stock"] / ms["mathlib"], seconds["mathlib"] / seconds["stock"]
    print(f"{name:37}{times} {gain:5.2f} | {accuracy} {row['worst_error_ratio']:6.3f} | {compiling:5.2f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a regular expression that a row's name must contain")
    parser.add_argument("--workers", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--json", default=os.devnull, help="append each row to this file")
    options = parser.parse_args()
    names = [name for name in WORK if re.search(options.only, name)]
    print("ms: stock, fast_math, mathlib; gain | RMS error of the output: eager, stock, fast_math, mathlib; our worst")
    print("over the greater of eager's and stock's, gradients included | our compile time over stock's", flush=True)

    with tempfile.TemporaryDirectory() as cache:
        os.environ["BENCHMARK_CACHES"] = cache
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["torch"])
        with context.Pool(options.workers, start_worker, [context.RLock()], maxtasksperchild=1) as pool:
            compiling = {
                name: {way: pool.apply_async(attempt, (compile_seconds, name, way)) for way in WAYS} for name in names
            }
            measuring = {}
            while compiling or measuring:
                time.sleep(0.1)
                for name in [name for name, jobs in compiling.items() if all(job.ready() for job in jobs.values())]:
                    seconds = {way: job.get() for way, job in compiling.pop(name).items()}
                    if all(seconds.values()):
                        measuring[name] = seconds, pool.apply_async(attempt, (measure, name))
                for name in [name for name, (_, job) in measuring.items() if job.ready()]:
                    seconds, job = measuring.pop(name)
                    if row := job.get():
                        show(name, row | {"compile_seconds": seconds})
                        with open(options.json, "a") as file:
                            print(json.dumps({"work": name, "compile_seconds": seconds, **row}), file=file)
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}")


if __name__ == "__main__":
    main()
