"""Writes small kernels of our own to files, and audits them."""

import textwrap

import mathlib

HEAD = "import triton\nimport triton.language as tl\nfrom triton.language.extra import libdevice\n"
TANH = "(tl.exp(2 * x) - 1) / (tl.exp(2 * x) + 1)"


def kernel(body, parameters="", before=""):
    """A Triton kernel that loads x and w, runs `body`, and stores y."""
    return (
        f"{HEAD}{textwrap.dedent(before)}\n\n@triton.jit\ndef kernel(xs, ws, ys{parameters and ', '}{parameters}):\n"
        "    x = tl.load(xs + tl.arange(0, 2))\n    w = tl.load(ws + tl.arange(0, 2))\n"
        + textwrap.indent(textwrap.dedent(body).strip("\n"), "    ")
        + "\n    tl.store(ys + tl.arange(0, 2), y)\n"
    )


def written(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())
    return folder


def audited(folder, text):
    return mathlib.audit(written(folder, {"k.py": text}))
