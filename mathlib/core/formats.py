"""The number types of kernels. Importing this does not import NumPy."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

from mathlib.core.errors import UnsupportedError, UsageError

if TYPE_CHECKING:
    import numpy as np

Rounding = Literal["rn", "rz", "rd", "ru"]


@dataclass(frozen=True, repr=False)
class DType:
    """A scalar type, named as NumPy names it."""

    name: str
    bits: int

    @property
    def numpy(self) -> np.dtype[Any]:
        import numpy as np

        if self.name not in np.sctypeDict:  # ml_dtypes registers the others. Loading it can take a second.
            import ml_dtypes  # noqa: F401
        return np.dtype(self.name)

    @property
    def storage(self) -> Integer:
        """The unsigned integer that holds one element of an array of this type."""
        return integer(max(self.bits, 8), signed=False)

    @property
    def is_coded(self) -> bool:
        """Kernels hold it as a code of type `storage`, since not every language has the type."""
        return False

    def __repr__(self) -> str:
        return self.name


@dataclass(frozen=True, repr=False)
class Integer(DType):
    signed: bool

    @property
    def min(self) -> int:
        return -(1 << (self.bits - 1)) if self.signed else 0

    @property
    def max(self) -> int:
        return self.min + (1 << self.bits) - 1


@dataclass(frozen=True)
class Specials:
    """How a format encodes infinities, NaN, zero and sign."""

    infinity: bool
    """The code after that of the largest finite value."""
    nan: Literal["top exponent", "all ones", "negative zero", "none"]
    zero: bool = True
    """With a zero come subnormals. Without one, the lowest exponent is an ordinary one."""
    signed: bool = True


IEEE = Specials(infinity=True, nan="top exponent")
FINITE = Specials(infinity=False, nan="none")
FINITE_OR_NAN = Specials(infinity=False, nan="all ones")
UNSIGNED_ZERO = Specials(infinity=False, nan="negative zero")
POSITIVE = Specials(infinity=False, nan="all ones", zero=False, signed=False)


@dataclass(frozen=True, repr=False)
class Format(DType):
    """A binary floating-point format: sign, exponent, fraction. `precision` counts the implicit bit.

    A value's bit pattern is its code. Without the sign bit, codes are in the order of their values.
    """

    precision: int
    bias: int
    specials: Specials
    aliases: tuple[str, ...] = field(default=(), compare=False)
    padding: int = 0
    """Bits that lie below the code in memory. They are written as zeros, and ignored when read."""

    @property
    def numpy(self) -> np.dtype[Any]:
        return F32.numpy if self.padding else super().numpy

    @property
    def storage(self) -> Integer:
        return integer(max(self.bits + self.padding, 8), signed=False)

    @property
    def is_coded(self) -> bool:
        return self not in FORMATS

    @property
    def emax(self) -> int:
        return (self.max_bits >> (self.precision - 1)) - self.bias

    @property
    def emin(self) -> int:
        return self.specials.zero - self.bias

    @property
    def max(self) -> float:
        one = 1 << (self.precision - 1)
        return math.ldexp(1 + self.max_bits % one / one, self.emax)

    @property
    def min_normal(self) -> float:
        return math.ldexp(1, self.emin)

    @property
    def min_subnormal(self) -> float:
        """The least positive value."""
        return math.ldexp(1, self.emin - self.precision + 1) if self.specials.zero else self.min_normal

    @property
    def sign_mask(self) -> int:
        return self.specials.signed << (self.bits - 1)

    @property
    def magnitude_mask(self) -> int:
        return (1 << (self.bits - self.specials.signed)) - 1

    @property
    def max_bits(self) -> int:
        """The code of the largest finite value."""
        if self.specials.nan == "top exponent":
            return self.magnitude_mask - (1 << (self.precision - 1))
        return self.magnitude_mask - (self.specials.nan == "all ones") - self.specials.infinity

    @property
    def infinity_bits(self) -> int:
        if not self.specials.infinity:
            raise UnsupportedError(f"{self} has no infinity.")
        return self.max_bits + 1

    @property
    def has_nan(self) -> bool:
        return self.specials.nan != "none"

    @property
    def has_negative_zero(self) -> bool:
        return self.specials.signed and self.specials.zero and self.specials.nan != "negative zero"

    @property
    def nan_bits(self) -> int:
        """The code that `encode` gives a NaN, as NVIDIA's instructions do. With no NaN, that is the largest value."""
        return self.sign_mask if self.specials.nan == "negative zero" else self.magnitude_mask


@dataclass(frozen=True, repr=False)
class WholeFormat(Format):
    """Whole numbers in two's complement, as a quantiser's target. It always saturates, and a NaN becomes 0.

    To rounding and to ULPs it is a floating-point format whose values are all subnormal, and 1 apart.
    """

    @classmethod
    def of(cls, bits: int, signed: bool) -> WholeFormat:
        return cls(integer(bits, signed).name, bits, bits + 1, 1 - bits, replace(FINITE, signed=signed))

    @property
    def emax(self) -> int:
        return self.emin

    @property
    def min(self) -> float:
        return float(-self.sign_mask)

    @property
    def max(self) -> float:
        return float(self.magnitude_mask)

    @property
    def has_negative_zero(self) -> bool:
        return False

    @property
    def nan_bits(self) -> int:
        return 0


F16 = Format("float16", 16, 11, 15, IEEE, ("f16", "fp16", "half"))
BF16 = Format("bfloat16", 16, 8, 127, IEEE, ("bf16",))
F32 = Format("float32", 32, 24, 127, IEEE, ("f32", "fp32", "single", "float"))
F64 = Format("float64", 64, 53, 1023, IEEE, ("f64", "fp64", "double"))
SIXTEEN_BIT = (F16, BF16)
FORMATS = (*SIXTEEN_BIT, F32, F64)
"""The formats that the catalog's functions take."""

NARROW = (
    E4M3 := Format("float8_e4m3fn", 8, 4, 7, FINITE_OR_NAN, ("e4m3fn", "e4m3", "float8e4nv", "fp8e4nv")),
    E5M2 := Format("float8_e5m2", 8, 3, 15, IEEE, ("e5m2", "float8e5", "fp8e5")),
    E4M3_UZ := Format("float8_e4m3fnuz", 8, 4, 8, UNSIGNED_ZERO, ("e4m3fnuz", "float8e4b8", "fp8e4b8")),
    E5M2_UZ := Format("float8_e5m2fnuz", 8, 3, 16, UNSIGNED_ZERO, ("e5m2fnuz", "float8e5b16", "fp8e5b16")),
    E8M0 := Format("float8_e8m0fnu", 8, 1, 127, POSITIVE, ("e8m0fnu", "e8m0", "ue8m0")),
    E2M3 := Format("float6_e2m3fn", 6, 4, 1, FINITE, ("e2m3fn", "e2m3")),
    E3M2 := Format("float6_e3m2fn", 6, 3, 3, FINITE, ("e3m2fn", "e3m2")),
    E2M1 := Format("float4_e2m1fn", 4, 2, 1, FINITE, ("e2m1fn", "e2m1", "float4_e2m1fn_x2")),
)
"""The formats of 8 bits or fewer, with ml_dtypes' names. Kernels hold them as codes, one to a byte."""


def integer(bits: int, signed: bool) -> Integer:
    return Integer(f"{'' if signed else 'u'}int{bits}", bits, signed)


BOOL = Integer("bool", 1, False)
I16, I32, I64 = (integer(bits, signed=True) for bits in (16, 32, 64))
U8, U16, U32, U64 = (integer(bits, signed=False) for bits in (8, 16, 32, 64))

TF32 = Format("tf32", 19, 11, 127, IEEE, ("tfloat32", "tensorfloat32"), padding=13)
WHOLE = (
    INT8 := WholeFormat.of(8, signed=True),
    UINT8 := WholeFormat.of(8, signed=False),
    INT4 := WholeFormat.of(4, signed=True),
)
TARGETS_ONLY = (TF32, *WHOLE)
"""Values are rounded to these and read back, but no function takes one, and no block is scaled for one."""

_BY_NAME: dict[str, DType] = {name: fmt for fmt in (*FORMATS, *NARROW) for name in (fmt.name, *fmt.aliases)}
_BY_NAME |= {dtype.name: dtype for dtype in (BOOL, I16, I32, I64, U8, U16, U32, U64)}


def dtype_name(spelling: object) -> str:
    """What a string, or a NumPy, torch or Triton dtype, calls itself."""
    return "float64" if spelling is float else str(getattr(spelling, "__name__", spelling))


def find_dtype(spelling: object) -> DType | None:
    if isinstance(spelling, DType):
        return spelling
    return _BY_NAME.get(dtype_name(spelling).strip().lower().rpartition(".")[2])


def find_format(spelling: object) -> Format | None:
    """As `find_dtype`, for what a result is rounded to. There uint8 is a format, and not an integer type."""
    name = dtype_name(spelling).strip().lower().rpartition(".")[2]
    found = next((fmt for fmt in TARGETS_ONLY if name in (fmt.name, *fmt.aliases)), None) or find_dtype(spelling)
    return found if isinstance(found, Format) else None


def parse_dtype(spelling: object) -> DType:
    """The type meant by a name in any letter case, or by a NumPy, torch or Triton dtype."""
    if (dtype := find_dtype(spelling)) is None:
        floats = ", ".join(fmt.name for fmt in (*FORMATS, *NARROW))
        raise UsageError(f"unknown dtype {dtype_name(spelling)!r}. Use {floats}, or int32, uint32, int64 or uint64.")
    return dtype
