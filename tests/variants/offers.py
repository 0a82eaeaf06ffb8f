"""What tests ask of an `Implementation`."""


def ulp_bound(offer):
    """The greatest error in ULPs over all inputs, if one is proven. 0.5 means correctly rounded."""
    whole = (each.bound for each in offer.guarantees if not each.bound.atol and not each.bound.range)
    return min((bound.max_ulp for bound in whole if bound.max_ulp is not None), default=None)
