import functools
import os

import pytest
from hypothesis import settings

from mathlib.cpp import freshness

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--require-gpu", action="store_true", help="fail GPU tests, rather than skip them, with no GPU")
    parser.addoption("--stale-header", action="store_true", help="leave the C++ header as it is; tests of it may fail")
    parser.addoption("--every-offer", action="store_true", help="step all of AMD's implementations, on 65,536 inputs")


def pytest_sessionstart(session):
    """Brings the header up to date. Under xdist, the controller does so before it starts any worker."""
    config = session.config
    if hasattr(config, "workerinput") or config.getoption("--stale-header") or not freshness.is_checkout():
        return
    if not freshness.update():
        pytest.exit("tools/gen_bindings.py could not write the C++ header. --stale-header runs the tests without it.")


@functools.cache
def has_gpu():
    try:
        import cupy

        return cupy.cuda.runtime.getDeviceCount() > 0
    except Exception:
        return False


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not has_gpu():
        if item.config.getoption("--require-gpu"):
            pytest.fail("--require-gpu was given, but CuPy finds no GPU")
        pytest.skip("needs a GPU")


@pytest.fixture(scope="session", autouse=True)
def private_caches(tmp_path_factory):
    """No test reads or fills the user's caches."""
    os.environ.pop("MATHLIB_TARGET", None)
    for variable in ("MATHLIB_CACHE_DIR", "TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR"):
        os.environ[variable] = str(tmp_path_factory.mktemp(variable.lower()))
