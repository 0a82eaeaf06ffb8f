"""Error, gamma and Bessel functions."""

from math import inf

from mathlib.catalog.function import row

SPECIAL = (
    row("erf(x)", "Error function."),
    row("erfc(x)", "1 - erf(x), accurate for large x."),
    row("erfinv(x)", "Inverse of erf.", domain=(-1, 1)),
    row("erfcinv(x)", "Inverse of erfc.", domain=(0, 2)),
    row("erfcx(x)", "exp(x^2) erfc(x), without undue overflow."),
    row("normcdf(x)", "Cumulative distribution function of the standard normal.", aliases=("ndtr", "ncdf")),
    row("normcdfinv(p)", "Inverse of normcdf: the normal quantile.", domain=(0, 1), aliases=("ndtri", "ncdfinv")),
    row("lgamma(x)", "log |gamma(x)|.", aliases=("gammaln",)),
    row("tgamma(x)", "Gamma function.", aliases=("gamma",)),
    row("j0(x)", "Bessel function of the first kind, order 0."),
    row("j1(x)", "Bessel function of the first kind, order 1."),
    row("jn(n, x)", "Bessel function of the first kind, order n.", "int32, T -> T"),
    row("y0(x)", "Bessel function of the second kind, order 0.", domain=(0, inf)),
    row("y1(x)", "Bessel function of the second kind, order 1.", domain=(0, inf)),
    row("yn(n, x)", "Bessel function of the second kind, order n.", "int32, T -> T", domain=(0, inf)),
    row("cyl_bessel_i0(x)", "Modified Bessel function of the first kind, order 0.", aliases=("i0",)),
    row("cyl_bessel_i1(x)", "Modified Bessel function of the first kind, order 1.", aliases=("i1",)),
)
