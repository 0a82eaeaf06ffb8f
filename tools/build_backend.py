"""setuptools' build backend, which first has the generator write the C++ header.

A command in setup.py would not do: setuptools ignores its failure in an editable install.
"""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from setuptools import build_meta
from setuptools.build_meta import *  # noqa: F403  (the hooks that need no header)


def _with_header(hook: Callable[..., str]) -> Callable[..., str]:
    def build(*args: Any, **keywords: Any) -> str:
        subprocess.run([sys.executable, Path(__file__).with_name("gen_bindings.py"), "--header"], check=True)
        return hook(*args, **keywords)

    return build


build_wheel = _with_header(build_meta.build_wheel)
build_sdist = _with_header(build_meta.build_sdist)
build_editable = _with_header(build_meta.build_editable)
