"""What an interval says about a difference."""

from enum import StrEnum

MARGIN = 3.0
"""A difference of less than this many points of a score does not matter."""


class Verdict(StrEnum):
    SUPPORTED = "supported"
    CONTRADICTED = "contradicted"
    NO_DIFFERENCE = "no difference"
    UNDECIDED = "undecided"


def verdict(low: float, high: float, margin: float, by: float = 0) -> Verdict:
    """On the claim that a difference exceeds `by`. An interval of NaN decides nothing."""
    if low > by:
        return Verdict.SUPPORTED
    if high < by:
        return Verdict.CONTRADICTED
    return Verdict.NO_DIFFERENCE if -margin <= low and high <= margin else Verdict.UNDECIDED
