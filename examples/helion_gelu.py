"""GELU in a Helion kernel, through `mathlib.triton`."""

import helion
import helion.language as hl
import torch

import mathlib.triton as ml  # noqa: F401  (the snippet uses it)

# The code that Helion writes knows this module as _source_module, if the kernel reads one of its globals.
STORED = torch.bfloat16


@helion.kernel(config=helion.Config(block_sizes=[1024]))
def gelu(x: torch.Tensor) -> torch.Tensor:
    out = torch.empty_like(x, dtype=STORED)
    for tile in hl.tile(x.size(0)):
        wide = x[tile].to(torch.float32)
        y = hl.inline_triton("_source_module.ml.gelu({0}, stored_as='bfloat16')", [wide], output_like=wide)
        out[tile] = y.to(out.dtype)
    return out


if __name__ == "__main__":
    print(gelu(torch.ones(4096, dtype=torch.bfloat16, device="cuda"))[0].item())
