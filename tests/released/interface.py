"""Describes the public interface as plain data.

Each `interface-*.json` is what this printed for that release. For a release, add its file, and never edit an old one:

    python tests/released/interface.py > tests/released/interface-VERSION.json
"""

import argparse
import dataclasses
import importlib
import inspect
import json
from pathlib import Path

MODULES = ("", ".cli", ".cpp", ".numba", ".reference", ".report", ".testing", ".triton")
COMMANDS = ("report", "list", "show", "eval", "compare", "doctor", "fit")


def releases():
    return {path.stem: json.loads(path.read_text()) for path in sorted(Path(__file__).parent.glob("interface-*.json"))}


def released_functions():
    return {name for release in releases().values() for name in release["overloads"]}


def parameters(function):
    """As in a `def`, without annotations. `*` comes before the keyword-only ones."""
    each = [p for p in inspect.signature(function).parameters.values() if not p.name.startswith("_")]
    bare = inspect.Signature([p.replace(annotation=p.empty) for p in each])
    return str(bare)[1:-1]


def python_names(module_name):
    module = importlib.import_module(module_name)
    return {name: _described(getattr(module, name)) for name in module.__all__}


def _described(value):
    if inspect.isclass(value):
        return [] if issubclass(value, Exception) else attributes(value)
    return parameters(value) if callable(value) else None


def attributes(cls):
    fields = [field.name for field in dataclasses.fields(cls)] if dataclasses.is_dataclass(cls) else []
    return sorted({name for name in (*dir(cls), *fields) if not name.startswith("_")})


def flags(command):
    """How many values each flag takes."""
    parser = argparse.ArgumentParser()
    importlib.import_module(f"mathlib.cli.{command}_command").configure(parser)
    return {flag: action.nargs for action in parser._actions for flag in action.option_strings}


def overloads():
    from mathlib.catalog import FUNCTIONS

    return {name: [str(signature) for signature in function.signatures] for name, function in FUNCTIONS.items()}


if __name__ == "__main__":
    import mathlib

    measurement = mathlib.measure("exp", dtype="float16", target="cpu", samples=10)
    parts = {f"mathlib{module}": python_names(f"mathlib{module}") for module in MODULES}
    parts |= {f"mathlib {command}": flags(command) for command in COMMANDS}
    parts["overloads"] = overloads()
    parts["attributes"] = {name: attributes(type(getattr(measurement, name))) for name in ("setup", "tally", "worst")}
    print("{\n" + ",\n".join(f"{json.dumps(name)}: {json.dumps(part)}" for name, part in parts.items()) + "\n}")
