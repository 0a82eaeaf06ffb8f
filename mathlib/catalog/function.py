"""One row of the catalog."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from mathlib.core.formats import F32, FORMATS, SIXTEEN_BIT, DType, Format, Rounding, parse_dtype


@dataclass(frozen=True)
class Signature:
    args: tuple[DType, ...]
    results: tuple[DType, ...]

    @property
    def dtype(self) -> DType:
        """The type that names this overload: its narrowest floating-point argument's, else its first argument's."""
        floats = (arg for arg in self.args if isinstance(arg, Format))
        return min(floats, key=lambda fmt: fmt.bits, default=self.args[0])

    @property
    def has_wide_numbers(self) -> bool:
        """Whether it takes a float32 beside a 16-bit float. No row lists these; `catalog.numbers` makes them."""
        return F32 in self.args and self.dtype in SIXTEEN_BIT

    def __str__(self) -> str:
        return f"({', '.join(map(str, self.args))}) -> {', '.join(map(str, self.results))}"


@dataclass(frozen=True)
class Function:
    name: str
    params: tuple[str, ...]
    doc: str
    signatures: tuple[Signature, ...]
    exact: bool
    """Every back end must give the reference's bits."""
    domain: tuple[float, float]
    """Where the first floating-point argument gives a real result."""
    rounding: Rounding
    outputs: tuple[str, ...]
    """Names of the results, where there are several."""
    aliases: tuple[str, ...]
    """SciPy's and ocml's names for it, which commands and `mathlib.measure` accept too."""


def row(
    call: str,
    doc: str,
    *shapes: str,
    over: Sequence[DType] = FORMATS,
    exact: bool = False,
    domain: tuple[float, float] = (-math.inf, math.inf),
    rounding: Rounding = "rn",
    outputs: tuple[str, ...] = (),
    aliases: tuple[str, ...] = (),
) -> Function:
    """Describe a function: `row("ldexp(x, n)", "...", "T, int32 -> T")`.

    T stands for each type in `over`. With no shape, every argument and result is T.
    """
    name, _, rest = call.partition("(")
    params = tuple(rest.rstrip(")").split(", "))
    shapes = shapes or (f"{', '.join('T' * len(params))} -> {', '.join('T' * max(len(outputs), 1))}",)
    signatures = dict.fromkeys(_signature(shape, dtype) for shape in shapes for dtype in over)
    return Function(name, params, doc, tuple(signatures), exact, domain, rounding, outputs, aliases)


def _signature(shape: str, generic: DType) -> Signature:
    args, results = (
        tuple(generic if word == "T" else parse_dtype(word) for word in side.split(", "))
        for side in shape.split(" -> ")
    )
    return Signature(args, results)
