"""Triton's interpreter inside this process, for kernels that call the jitted parts of `triton.language`."""

from unittest import mock

import triton
from triton_kernels import kernels


def interpret(kernel, *args, **keywords):
    """The interpreter patches only the modules that the kernel's globals name, and tl.max goes through `core`."""
    as_python = mock.patch.object(triton.JITFunction, "__call__", lambda self, *a, **k: self.fn(*a, **k))
    with as_python, mock.patch.dict(kernel.fn.__globals__, core=triton.language.core):
        kernels.interpret(kernel, *args, **keywords)
