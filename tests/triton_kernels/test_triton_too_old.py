import importlib
import sys

import pytest

from mathlib import MathlibError

triton = pytest.importorskip("triton")


@pytest.mark.parametrize("version", ["3.4.0", "3.5.1+git1234", "2.10.0"])
def test_an_old_triton_is_told_the_version_needed(monkeypatch, version):
    monkeypatch.setattr(triton, "__version__", version)
    monkeypatch.delitem(sys.modules, "mathlib.triton", raising=False)
    with pytest.raises(ImportError, match=r"needs Triton 3\.6 or later, and this is") as raised:
        importlib.import_module("mathlib.triton")
    assert isinstance(raised.value, MathlibError)
