"""What a driver is told about the way ahead."""

from enum import StrEnum


class Command(StrEnum):
    """The order is that of a command network's heads, so stored models depend on it."""

    FOLLOW = "follow"
    LEFT = "left"
    RIGHT = "right"
    STRAIGHT = "straight"
    LANE_LEFT = "lane_left"
    LANE_RIGHT = "lane_right"
