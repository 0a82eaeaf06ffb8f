"""The work that torch_compile.py times. Models have their namesakes' layers and widths, with fewer blocks."""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import nn
from torch.nn import functional as F
from torch.nn.attention.flex_attention import create_block_mask, flex_attention


class Work(NamedTuple):
    make: Callable
    """Gives a function or module, and its arguments."""
    backward: bool = False


def normal(*shape, deviation=1.0):
    return (torch.randn(*shape, device="cuda") * deviation).bfloat16()


def integers(count, *shape):
    return torch.randint(count, shape, device="cuda")


def wide(x):
    return x.to(torch.promote_types(x.dtype, torch.float32))


def attention(q, k, v, cap, causal_mask=None):
    """Flex attention when compiled. Else plain operators, which also work in float64."""

    def capped(score, *_):
        return cap * torch.tanh(score / cap) if cap else score

    if torch.compiler.is_compiling():
        return flex_attention(q, k, v, capped, causal_mask, enable_gqa=q.shape[1] != k.shape[1])
    k, v = (each.repeat_interleave(q.shape[1] // each.shape[1], 1) for each in (k, v))
    heads = []
    for head in range(q.shape[1]):
        scores = capped(wide(q[:, head]) @ wide(k[:, head]).mT / math.sqrt(q.shape[-1]))
        if causal_mask is not None:
            scores = scores + torch.full_like(scores[0], -math.inf).triu(1)
        heads.append(scores.softmax(-1).to(v.dtype) @ v[:, head])
    return torch.stack(heads, 1)


def typed_gelu(x):
    return 0.5 * x * (1.0 + torch.tanh(math.sqrt(2.0 / math.pi) * (x + 0.044715 * torch.pow(x, 3.0))))


def cross_entropy(logits, targets):
    return F.cross_entropy(wide(logits), targets, reduction="none")


def capped_cross_entropy(logits, targets):
    return cross_entropy(torch.tanh(logits / 30) * 30, targets)


class Block(nn.Module):
    def __init__(self, width, hidden, heads, activation, attend, gated=False, norm=nn.LayerNorm, size=0, kv_heads=0):
        super().__init__()
        self.size = size or width // heads
        self.heads = (heads, kv_heads or heads, kv_heads or heads)
        self.activation, self.attend = activation, attend
        self.norms = nn.ModuleList(norm(width, eps=1e-6) for _ in range(2))
        self.qkv = nn.Linear(width, sum(self.heads) * self.size, bias=not gated)
        self.out = nn.Linear(heads * self.size, width, bias=not gated)
        self.up, self.down = nn.Linear(width, hidden, bias=not gated), nn.Linear(hidden, width, bias=not gated)
        self.gate = nn.Linear(width, hidden, bias=False) if gated else None

    def forward(self, x):
        q, k, v = self.qkv(self.norms[0](x)).unflatten(-1, (-1, self.size)).transpose(1, 2).split(self.heads, 1)
        x = x + self.out(self.attend(q, k, v).transpose(1, 2).flatten(2))
        y = self.norms[1](x)
        if self.gate is None:
            return x + self.down(self.activation(self.up(y)))
        return x + self.down(self.activation(self.gate(y)) * self.up(y))


class ConvNeXtBlock(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.depthwise = nn.Conv2d(width, width, 7, padding=3, groups=width)
        self.mlp = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )

    def forward(self, x):
        return x + self.mlp(self.depthwise(x).permute(0, 2, 3, 1)).permute(0, 3, 1, 2)


class LanguageModel(nn.Module):
    def __init__(self, vocabulary, width, blocks):
        super().__init__()
        self.embedding, self.head = nn.Embedding(vocabulary, width), nn.Linear(width, vocabulary, bias=False)
        self.blocks = nn.Sequential(*blocks, nn.LayerNorm(width))

    def forward(self, tokens, targets):
        return cross_entropy(self.head(self.blocks(self.embedding(tokens))).flatten(0, 1), targets.flatten())


def causal(q, k, v):
    return F.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=q.shape[1] != k.shape[1])


def gemma(heads, size):
    mask = create_block_mask(lambda b, h, q, k: q >= k, None, None, 8192, 8192)
    parts = (lambda x: F.gelu(x, approximate="tanh"), lambda *qkv: attention(*qkv, 50, mask))
    return Block(2304, 9216, heads, *parts, True, nn.RMSNorm, size, heads // 2), [normal(1, 8192, 2304)]


def vit():
    blocks = [Block(384, 1536, 6, F.gelu, F.scaled_dot_product_attention) for _ in range(4)]
    return nn.Sequential(*blocks), [normal(128, 197, 384)]


def convnext():
    model = nn.Sequential(*(ConvNeXtBlock(96) for _ in range(5))).to(memory_format=torch.channels_last)
    return model, [normal(64, 56, 56, 96).permute(0, 3, 1, 2)]


def gpt2():
    blocks = [Block(768, 3072, 12, typed_gelu, causal) for _ in range(4)]
    return LanguageModel(50257, 768, blocks), [integers(50257, 16, 1024) for _ in range(2)]


def llama():
    blocks = [Block(2048, 8192, 32, F.silu, causal, True, nn.RMSNorm, kv_heads=8) for _ in range(2)]
    return LanguageModel(128256, 2048, blocks), [integers(128256, 8, 1024) for _ in range(2)]


def pointwise(function, count=1):
    return Work(lambda: (function, [normal(8192, 8192, deviation=2) for _ in range(count)]))


def rows(function, count, length, backward=False):
    return Work(lambda: (function, [normal(count, length, deviation=3), integers(length, count)]), backward)


def flex(cap, backward=False):
    return Work(lambda: (lambda *qkv: attention(*qkv, cap), [normal(2, 16, 4096, 128) for _ in range(3)]), backward)


def binary_cross_entropy():
    arguments = [normal(8192, 8192, deviation=2), integers(2, 8192, 8192).bfloat16()]
    return lambda x, t: F.binary_cross_entropy_with_logits(x, t, reduction="none"), arguments


# The slowest to compile come first.
WORK = {
    "ViT-S, 4 blocks": Work(vit, True),
    "ConvNeXt, 5 blocks": Work(convnext, True),
    "GPT-2, 4 blocks": Work(gpt2, True),
    "Llama 1B, 2 blocks": Work(llama, True),
    "Gemma 2 block, 16 heads of 128": Work(lambda: gemma(16, 128), True),
    "Gemma 2 block, 8 heads of 256": Work(lambda: gemma(8, 256), True),
    "capped flex attention, with backward": flex(50, True),
    "capped flex attention": flex(50),
    "plain flex attention": flex(0),
    "cross entropy, 32000 classes": rows(cross_entropy, 8192, 32000),
    "bare sum, 32000 classes": rows(lambda x, _: wide(x).sum(-1), 8192, 32000),
    "cross entropy, 50257 classes": rows(cross_entropy, 4096, 50257),
    "bare sum, 50257 classes": rows(lambda x, _: wide(x).sum(-1), 4096, 50257),
    "cross entropy, with backward": rows(cross_entropy, 8192, 32000, True),
    "capped cross entropy": rows(capped_cross_entropy, 8192, 32000),
    "capped cross entropy, with backward": rows(capped_cross_entropy, 8192, 32000, True),
    "softmax of 4096": rows(lambda x, _: x.softmax(-1), 16384, 4096),
    "logsumexp of 32000": rows(lambda x, _: x.logsumexp(-1), 8192, 32000),
    "gelu": pointwise(lambda x: F.gelu(x)),
    "gelu backward": pointwise(lambda dy, x: torch.ops.aten.gelu_backward(dy, x), 2),
    "mish": pointwise(lambda x: F.mish(x)),
    "softplus": pointwise(lambda x: F.softplus(x)),
    "binary cross entropy": Work(binary_cross_entropy),
    "typed-out GELU": pointwise(typed_gelu),
    "SwiGLU": pointwise(lambda gate, x: F.silu(gate) * x, 2),
}
