"""What the generated Python stubs of every language have in common."""

import textwrap

from mathlib.catalog import FUNCTIONS, Function

_WIDTH = 120

REQUEST_PARAMS = (
    *(f"{name}: float | None = None" for name in ("max_ulp", "rtol", "atol")),
    "range: Any = None",
    "portable: bool = False",
    "stored_as: Any = None",
)


def definition(name: str, params: list[str], returns: str) -> str:
    """Laid out as `ruff format` would."""
    joined = ", ".join(params)
    if len(line := f"def {name}({joined}) -> {returns}:") <= _WIDTH:
        return line
    body = f"    {joined}" if len(joined) + 4 <= _WIDTH else "\n".join(f"    {param}," for param in params)
    return f"def {name}(\n{body}\n) -> {returns}:"


def exports() -> str:
    names = textwrap.fill(" ".join(f'"{name}",' for name in FUNCTIONS), _WIDTH - 4)
    return f"# fmt: off\n__all__ = [  # noqa: RUF022\n{textwrap.indent(names, '    ')}\n]\n# fmt: on\n"


def docstring(function: Function) -> str:
    overloads = "".join(f"    {signature}\n" for signature in function.signatures)
    return f'    """{function.doc}\n\n{overloads}    """\n'
