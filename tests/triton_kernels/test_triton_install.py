"""mathlib.triton as an installed package: what importing it does, and what upgrading it does."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import mathlib

PACKAGE = Path(mathlib.__file__).parent


def python(*args, cwd=PACKAGE.parent):
    path = os.pathsep.join(filter(None, [str(cwd), os.environ.get("PYTHONPATH")]))
    environment = os.environ | {"PYTHONPATH": path, "PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run([sys.executable, *args], cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


IMPORT = """
import sys, triton
def members():
    owners = [module for name, module in sys.modules.items() if name.split(".")[0] == "triton"]
    owners += [each for module in owners for each in vars(module).values() if isinstance(each, type)]
    return {(id(owner), name): id(value) for owner in owners for name, value in vars(owner).items()}
before, heavy = members(), {"numpy", "mpmath", "scipy", "cupy", "torch", "mathlib.dispatch"}
import mathlib.triton
print(members() == before, sorted(heavy & set(sys.modules)))
"""


def test_importing_loads_nothing_heavy_and_patches_nothing():
    assert python("-c", IMPORT) == "True []\n"


WITHOUT_TRITON = """
import sys, mathlib
sys.modules["triton"] = None
try:
    import mathlib.triton
except ImportError as error:
    print(isinstance(error, mathlib.MathlibError), error)
"""


def test_without_triton_the_error_says_how_to_get_it():
    message = python("-c", WITHOUT_TRITON)
    assert message.startswith("True") and 'pip install ".[triton]"' in message


WITHOUT_TORCH = """
import os, sys
os.environ["TRITON_INTERPRET"] = "1"
class NoTorch:
    def find_spec(name, *_):
        if name == "torch":
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, NoTorch)
sys.path.append("tests")
import numpy as np
from triton_kernels.kernels import HostTensor, define

kernel = define('''
    @triton.jit
    def parts(x):
        return ml.frexp(x)

    @triton.jit
    def kernel(p, scale):
        x = tl.load(p + tl.arange(0, 2))
        _, exponent = parts(x)
        tl.store(p + tl.arange(0, 2), ml.cbrt(tl.sum(x)) * exponent + (1 + ml.sqrt(scale)).to(tl.float32))
''')["kernel"]
x = np.array([3, 24], np.float32)
kernel[(1,)](HostTensor(x), 0.25)
print(x.tolist())
"""


def test_the_interpreter_needs_no_torch():
    assert python("-c", WITHOUT_TORCH) == "[7.5, 16.5]\n"


KERNELS = """
import triton, triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
import mathlib.triton as ml
from mathlib.triton import sin

@triton.jit
def by_alias(p):
    tl.store(p, ml.sin(tl.load(p)))

@triton.jit
def by_name(p):
    tl.store(p, sin(tl.load(p)))

@triton.jit
def by_getattr(p):
    tl.store(p, getattr(ml, "sin")(tl.load(p)))

CHOSEN = tl.constexpr(sin)

@triton.jit
def by_constexpr(p):
    tl.store(p, CHOSEN(tl.load(p)))

@triton.jit
def through_helper(p):
    by_alias(p)

@triton.jit
def by_argument(p, function: tl.constexpr):
    tl.store(p, function(tl.load(p)))

@triton.jit
def unrelated(p):
    tl.store(p, 1.0)

kernels = (by_alias, by_name, by_getattr, by_constexpr, through_helper)
sources = [ASTSource(kernel, {"p": "*fp32"}) for kernel in kernels]
sources += [ASTSource(by_argument, {"p": "*fp32", "function": "constexpr"}, {"function": ml.sin})]
for source in sources:
    print("__nv_sinf" in triton.compile(source, target=GPUTarget("cuda", 90, 32)).asm["ttir"])
print(unrelated.cache_key)
"""


def copy_of_package(folder):
    shutil.copytree(PACKAGE, folder / "mathlib", ignore=shutil.ignore_patterns("__pycache__", "measured"))
    return folder / "mathlib"


def test_an_upgrade_recompiles_the_kernels_that_call_mathlib(tmp_path):
    stubs = copy_of_package(tmp_path) / "triton" / "functions.py"
    (tmp_path / "kernels.py").write_text(KERNELS)
    *before, unrelated_before = python("kernels.py", cwd=tmp_path).split()
    stubs.write_text(stubs.read_text().replace('_call("sin"', '_call("cos"'))
    *after, unrelated_after = python("kernels.py", cwd=tmp_path).split()
    assert (before, after) == (["True"] * 6, ["False"] * 6)
    assert unrelated_before == unrelated_after


def test_the_fingerprint_follows_every_kind_of_file_but_not_the_location(tmp_path, monkeypatch):
    from mathlib.triton import fingerprint

    package = copy_of_package(tmp_path)
    read = fingerprint.fingerprint.__wrapped__
    seen = [read()]
    monkeypatch.setattr(fingerprint, "__file__", str(package / "triton" / "fingerprint.py"))
    assert read() == seen[0]
    for pattern in (
        "triton/translate.py",
        "algorithms/elementary/exp*",
        "algorithms/derived/*",
        "dispatch/proofs/*",
        "hip/*.txt",
    ):
        paths = list(package.glob(pattern))
        assert paths, pattern
        for path in paths:
            path.write_bytes(path.read_bytes() + b"\n")
            seen.append(read())
    assert len(set(seen)) == len(seen)
