"""The one prover: it shows that code meets a request at every input, or finds inputs at which it does not.

`figure` says what meeting a request is, `exact` gives the true values, and `enclosure` the results that code may give.
`prover` sets them against each other, after `host` or `device` has settled nearly every input. `tasks` applies that to
the library's own recipes. `float64` analyses the recipes that have too many inputs for it.

`mathlib.accuracy` judges by other code, and is this package's independent check.
"""
