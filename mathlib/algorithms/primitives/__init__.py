"""The one toolbox that every recipe, and the fitter, is built from. Nothing here is a function of the catalog.

A primitive is a plain function. One whose code depends on the target or on the accuracy takes a `Context` first.

    exponential, logarithm, roots   the reductions and iterations, in float32 or float64
    reduction                       that of sin and cos
    sums                            exact sums and products, and pairs of floats
    subnormal                       products that are right whether or not the kernel flushes
    float64                         functions good to 50 bits, for results that are rounded to fewer
    ladder, through_*, fitted       from a formula to the variants that requests choose between
"""
