"""Check on an H100 or H200 that CuTe DSL and numba-cuda-mlir give Triton's bits, and meet requests.

    python -m tools.mlir_kernels compile FILE    # needs those two, and no GPU
    python -m tools.mlir_kernels compare FILE    # every call against Triton's
    python -m tools.mlir_kernels measure FILE    # each float32 request of one argument, on every input

The last two need the GPU, CuPy and Triton, and the same checkout.
"""

import argparse
import pickle
from pathlib import Path

from mathlib.core.formats import F32
from tools.mlir_kernels import bits, bounds
from tools.mlir_kernels.batches import CallBatch, batched, conversions, plain_calls, requests
from tools.mlir_kernels.compiling import in_each_compiler

_ARCH = "90a"


def compile_all() -> bytes:
    requested = list(requests(bits.TARGET))
    batches = [*batched(requested), *batched(conversions()), *batched(plain_calls())]
    swept = [call for call in requested if call.signature.args == (F32,)]
    compiled = {
        "compare": [(batch, in_each_compiler(batch, _ARCH)) for batch in batches],
        "measure": [(call, in_each_compiler(CallBatch((call,)), _ARCH)) for call in swept],
    }
    return pickle.dumps(compiled)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=("compile", "compare", "measure"))
    parser.add_argument("file", type=Path)
    options = parser.parse_args()
    if options.step == "compile":
        options.file.write_bytes(compile_all())
        return 0
    compiled = pickle.loads(options.file.read_bytes())[options.step]
    return int(not (bits.all_agree if options.step == "compare" else bounds.all_meet_their_bounds)(compiled))


if __name__ == "__main__":
    raise SystemExit(main())
