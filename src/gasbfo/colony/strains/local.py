"""The strain of precision."""

from gasbfo.colony.trust_region import TrustRegionStrain


class Local(TrustRegionStrain):
    """Closes in on the best point with a model of its neighbours, along the valley that they lie in."""

    share = 2.2  # the most, as every search ends in a descent
    refines = True
