"""A language is one folder and one line of the registry."""

import ast
import subprocess
import sys
from pathlib import Path

import mathlib
from mathlib.languages import LANGUAGES, find_language, language_of

PACKAGE = Path(mathlib.__file__).parent
NOT_ABOUT_A_LANGUAGE = {
    "languages.py": "the registry",
    "__init__.py": "the modules that the public names come from",
    "hip/bitcode.py": "a wheel that ships ocml",
    "auditing/source/dialects.py": "what the audit reads, which includes languages that have no folder",
    "torch/internals.py": "an option of Inductor",
    "accuracy/results/measurement.py": "the default of a stored field",
    "report/stored/migration.py": "what reports of schema 1 say",
}


def test_no_code_outside_a_languages_folder_spells_its_name():
    found = []
    for path in PACKAGE.rglob("*.py"):
        place = path.relative_to(PACKAGE)
        if place.as_posix() in NOT_ABOUT_A_LANGUAGE or path.name == "functions.py":
            continue
        names = {text for each in LANGUAGES.values() if each.name != place.parts[0] for text in (each.name, each.title)}
        text = path.read_text()
        nodes = list(ast.walk(ast.parse(text))) if any(f'"{name}"' in text for name in names) else []
        labels = {each.value for each in nodes if isinstance(each, ast.keyword) and each.arg == "metavar"}
        found += [
            f"{place}:{each.lineno}"
            for each in nodes
            if isinstance(each, ast.Constant) and each.value in names and each not in labels
        ]
    assert found == []


_WITH_NOTHING_INSTALLED = """
import sys
sys.modules.update(triton=None, numba=None, numba_cuda=None)
from mathlib.core.formats import F32
from mathlib.ir import trace
from mathlib.ir.hardware import Hardware
from mathlib.language.fitted import Routine
from mathlib.languages import LANGUAGES

square = Routine(None, Hardware(), trace(lambda ops, x: x * x, [F32]), ())
for each in LANGUAGES.values():
    assert "x * x" in "".join(each.fitted.lines("square", F32, [square]))
    assert each.stubs is None or "def erfinv(" in each.stubs()
try:
    import mathlib.triton
except ImportError as error:
    print(error)
"""


def test_a_record_writes_files_without_its_language_installed():
    done = subprocess.run([sys.executable, "-c", _WITH_NOTHING_INSTALLED], capture_output=True, text=True)
    assert "needs Triton" in done.stdout, done.stderr


def test_a_language_is_found_by_its_name_or_title_in_any_case():
    assert find_language(" C++ ") is LANGUAGES["cpp"] and find_language("TRITON") is LANGUAGES["triton"]
    assert find_language("fortran") is None and language_of(abs) is None
