import numpy as np

from mathlib import reference


def test_masks_combine_and_broadcast():
    x = np.ma.array(np.float32([3, 5]), mask=[False, True])
    y = np.ma.array(np.float32([[4], [12]]), mask=[[False], [True]])
    result = reference.hypot(x, y)
    assert (result.dtype, result.tolist()) == (np.float32, [[5, None], [None, None]])


def test_each_output_is_masked_and_a_hidden_value_is_not_checked():
    assert [part.tolist() for part in reference.modf(np.ma.masked_equal([1.5, 9], 9))] == [[0.5, None], [1, None]]
    assert reference.ldexp(1.0, np.ma.masked_greater([3, 2**40], 9)).tolist() == [8, None]
