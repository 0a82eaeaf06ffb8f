"""The functions.py of each kernel language that has Python stubs."""

from mathlib.languages import LANGUAGES


def files() -> dict[str, str]:
    return {f"mathlib/{name}/functions.py": each.stubs() for name, each in LANGUAGES.items() if each.stubs}
