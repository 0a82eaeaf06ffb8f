"""Fits that several tests share, and a judge of them that uses only NumPy and SciPy."""

import functools
import importlib.util

import numpy as np
from scipy import special

import mathlib
from mathlib.core.formats import BF16
from mathlib.fitting import emitters

EVERY_BFLOAT16 = np.arange(1 << 16, dtype=np.uint16).view(BF16.numpy)


@functools.cache
def swish():
    """It has subnormal results, zeros of both signs, and an infinity times zero as typed."""
    return mathlib.fit("x/(1 + exp(-1.5*x))", name="swish", dtype="bfloat16", max_ulp=1)


def exact_swish(x):
    with np.errstate(all="ignore"):
        return np.where(x == -np.inf, -0.0, x * special.expit(1.5 * x))


def written(fit, language, folder, variants=slice(None)):
    path = folder / f"{fit.name}_{language}.{'hpp' if language == 'cpp' else 'py'}"
    path.write_text(emitters.source(language, fit.name, fit.dtype, fit.variants[variants]))
    return path


def load(path, name):
    specification = importlib.util.spec_from_file_location(path.stem, path)
    specification.loader.exec_module(module := importlib.util.module_from_spec(specification))
    return getattr(module, name)


def ulps(got, exact, precision, least_exponent=-126):
    """Infinite for a wrong NaN, infinity or sign."""
    with np.errstate(all="ignore"):
        got = got.astype(np.float64)
        exponent = np.maximum(np.floor(np.log2(np.abs(exact))), least_exponent)
        error = np.abs(got - exact) / 2 ** (exponent - precision + 1)
    is_same = (got == exact) | (np.isnan(got) & np.isnan(exact))
    wrong_sign = (np.signbit(got) != np.signbit(exact)) & ~np.isnan(exact)
    return np.where(wrong_sign, np.inf, np.where(is_same, 0, np.nan_to_num(error, nan=np.inf)))


def worst_swish_error(results, x=EVERY_BFLOAT16):
    with np.errstate(invalid="ignore"):
        return ulps(results, exact_swish(x.astype(np.float64)), BF16.precision).max()
