"""Code that is compiled for this processor loads wherever the process has room for it."""

import subprocess
import sys

import pytest

FRAGMENTED = '''
import ctypes, mmap
from mathlib.ir.codegen import NativeFunction

def scaled():
    text = """define void @f(ptr %p) {
      %x = load double, ptr %p
      %y = fmul double %x, 1.25
      store double %y, ptr %p
      ret void
    }"""
    x, function = ctypes.c_double(2.0), NativeFunction(text, "f", optimised=False)
    function(ctypes.addressof(x))
    print(x.value)
    return function

libc = ctypes.CDLL(None)
libc.mmap.restype = ctypes.c_size_t
libc.mmap.argtypes = [ctypes.c_size_t, ctypes.c_size_t, ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_long]
libc.munmap.argtypes = [ctypes.c_size_t, ctypes.c_size_t]

def reserve(size):
    return libc.mmap(0, size, 0, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, -1, 0)

kept = scaled()
# Linux fills gaps from the top. Leave one free page, with the next 7 GiB away.
start = reserve(8 << 30)
for size in (1 << 24, mmap.PAGESIZE):
    for _ in range(20_000):
        if reserve(size) < start:
            break
libc.munmap(start + (7 << 30), mmap.PAGESIZE)
scaled()
'''


@pytest.mark.skipif(sys.platform != "linux", reason="arranges memory by Linux's rules")
def test_code_finds_its_constants_in_a_fragmented_address_space():
    done = subprocess.run([sys.executable, "-c", FRAGMENTED], capture_output=True, text=True)
    assert (done.returncode, done.stdout.split()) == (0, ["2.5", "2.5"]), done.stderr
