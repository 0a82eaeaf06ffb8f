"""A class's name means one thing throughout the package."""

import re
from collections import defaultdict
from pathlib import Path

import mathlib


def test_no_two_classes_share_a_name():
    package, places = Path(mathlib.__file__).parent, defaultdict(list)
    for path in package.rglob("*.py"):
        for name in re.findall(r"^class (\w+)\s*[(:\[]", path.read_text(encoding="utf-8"), re.MULTILINE):
            places[name].append(path.relative_to(package).as_posix())
    assert "Request" in places
    assert {name: paths for name, paths in places.items() if len(paths) > 1} == {}
