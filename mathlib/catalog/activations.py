"""Activations, their derivatives, and the log-space and special functions of machine learning.

Names and definitions are torch's and SciPy's. No vendor has them, so each has a recipe in `mathlib.algorithms`.
"""

from mathlib.catalog.function import row

ACTIVATIONS = (
    row("sigmoid(x)", "1 / (1 + exp(-x)).", aliases=("expit", "logistic")),
    row("silu(x)", "x sigmoid(x).", aliases=("swish",)),
    row("gelu(x)", "x normcdf(x), accurate in the negative tail."),
    row("gelu_tanh(x)", "x (1 + tanh(sqrt(2 / pi) (x + 0.044715 x^3))) / 2, accurate in the negative tail."),
    row("softplus(x)", "log(1 + exp(x)), without overflow."),
    row("logsigmoid(x)", "log(sigmoid(x)), without overflow.", aliases=("log_sigmoid", "log_expit")),
    row("mish(x)", "x tanh(softplus(x))."),
)

DERIVATIVES = (
    row("sigmoid_grad(x)", "Derivative of sigmoid at x."),
    row("tanh_grad(x)", "Derivative of tanh at x."),
    row("silu_grad(x)", "Derivative of silu at x."),
    row("gelu_grad(x)", "Derivative of gelu at x."),
    row("gelu_tanh_grad(x)", "Derivative of gelu_tanh at x."),
    row("mish_grad(x)", "Derivative of mish at x."),
)

SOFTCAP = row("softcap(s, cap)", "cap tanh(s / cap): a score, kept smoothly between -cap and cap.")

LOG_SPACE = (
    row("logit(p)", "log(p / (1 - p)): the inverse of sigmoid.", domain=(0, 1)),
    row("logaddexp(x, y)", "log(exp(x) + exp(y)), without overflow."),
    row("xlogy(x, y)", "x log(y), or 0 if x is 0 and y is not NaN."),
    row("xlog1py(x, y)", "x log1p(y), or 0 if x is 0 and y is not NaN."),
)

SPECIAL = (
    row("digamma(x)", "Derivative of lgamma at x.", aliases=("psi",)),
    row("log_ndtr(x)", "log(normcdf(x)), accurate in both tails."),
    row("i0e(x)", "exp(-|x|) cyl_bessel_i0(x), without overflow."),
    row("i1e(x)", "exp(-|x|) cyl_bessel_i1(x), without overflow."),
)

ALL = ACTIVATIONS + DERIVATIVES + (SOFTCAP,) + LOG_SPACE + SPECIAL
