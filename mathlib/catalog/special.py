"""Error, gamma and Bessel functions: those that the vendors have, and those of statistics, which they lack."""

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

_POSITIVE = (0, inf)

STATISTICAL = (
    row("gammainc(a, x)", "Regularised lower incomplete gamma function P(a, x).", domain=_POSITIVE),
    row("gammaincc(a, x)", "1 - gammainc(a, x), accurate where that is small.", domain=_POSITIVE),
    row("betainc(a, b, x)", "Regularised incomplete beta function, for x from 0 to 1.", domain=_POSITIVE),
    row("betaln(a, b)", "Logarithm of the beta function, for a, b >= 0.", domain=_POSITIVE),
    row("polygamma(n, x)", "The nth derivative of digamma.", "int32, T -> T"),
    row("zeta(s, q)", "Hurwitz zeta function: the sum of (q + k)^-s over k >= 0.", domain=(1, inf)),
    row("k0(x)", "Modified Bessel function of the second kind, order 0.", domain=_POSITIVE),
    row("k1(x)", "Modified Bessel function of the second kind, order 1.", domain=_POSITIVE),
    row("k0e(x)", "exp(x) k0(x), without undue underflow.", domain=_POSITIVE),
    row("k1e(x)", "exp(x) k1(x), without undue underflow.", domain=_POSITIVE),
    row("iv(v, x)", "Modified Bessel function of the first kind, of real order v >= 0.", domain=_POSITIVE),
    row("ive(v, x)", "exp(-|x|) iv(v, x), without undue overflow.", domain=_POSITIVE),
    row("kv(v, x)", "Modified Bessel function of the second kind, of real order v >= 0.", domain=_POSITIVE),
    row("kve(v, x)", "exp(x) kv(v, x), without undue underflow.", domain=_POSITIVE),
)
