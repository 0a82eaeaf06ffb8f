"""Derive the polynomials whose specifications have changed."""

from mathlib.algorithms.primitives.polynomial import DERIVED, derived
from mathlib.synthesis import polynomials
from tools.generated import argument_parser, write_or_check


def main() -> int:
    options = argument_parser(__doc__).parse_args()
    derived().update({name: polynomials.derive(name) for name in polynomials.stale()})
    return write_or_check([(DERIVED, polynomials.text())], options.check, "python -m tools.prove")


if __name__ == "__main__":
    raise SystemExit(main())
