"""Trains a small transformer with stock Inductor from two seeds, and with our back end from the first of them.

Exits 1 unless our loss curve is closer to stock's than the second seed's is.
"""

import sys

import torch
from torch.nn import functional as F
from torch_models import Block, LanguageModel, causal

from mathlib.torch import backend

VOCABULARY, WIDTH, STEPS, WINDOW = 2048, 128, 300, 25


def batches():
    """Each token is followed by one of four others, so the least possible loss is about log(4)."""
    torch.manual_seed(100)
    successors = torch.randint(VOCABULARY, (VOCABULARY, 4))
    tokens = [torch.randint(VOCABULARY, (STEPS, 32))]
    for _ in range(64):
        tokens.append(successors[tokens[-1], torch.randint(4, (STEPS, 32))])
    return torch.stack(tokens, -1).cuda()


def curve(compiler, seed, data):
    torch.manual_seed(seed)
    model = LanguageModel(VOCABULARY, WIDTH, [Block(WIDTH, 4 * WIDTH, 2, F.gelu, causal) for _ in range(2)]).cuda()
    compiled, optimizer = (
        torch.compile(model, backend=compiler),
        torch.optim.AdamW(model.parameters(), 1e-3, fused=True),
    )
    losses = []
    for batch in data:
        with torch.autocast("cuda", torch.bfloat16):
            loss = compiled(batch[:, :-1].contiguous(), batch[:, 1:].contiguous()).mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.detach())
    return torch.stack(losses)


def main():
    data = batches()
    stock, other_seed, ours = curve("inductor", 0, data), curve("inductor", 1, data), curve(backend, 0, data)
    print("steps      stock  other seed    mathlib")
    for start in range(0, STEPS, WINDOW):
        print(
            f"{start + WINDOW:5}",
            *(f"{each[start : start + WINDOW].mean():10.5f}" for each in (stock, other_seed, ours)),
        )
    by_seed, by_us = (float((each - stock).square().mean().sqrt()) for each in (other_seed, ours))
    print(f"Root-mean-square difference from stock's curve: {by_seed:.2e} for the other seed, {by_us:.2e} for mathlib")
    sys.exit(not by_us <= by_seed)


if __name__ == "__main__":
    main()
