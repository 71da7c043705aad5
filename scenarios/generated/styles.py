"""Kinds of street, with widths and markings from the ranges that real ones have."""

from typing import Any

from scenarios.generated.dice import Dice
from scenarios.plans.plan import Style


class Styles:
    """One town's. It paints all its centre lines in one colour, as a country does."""

    def __init__(self, dice: Dice) -> None:
        self._dice = dice
        self.centre_colour = "yellow" if dice.chance(0.75) else "white"

    def narrow(self) -> Style:
        """A lane each way between kerbs, with sharp bends."""
        dice = self._dice
        return self._style(
            dice.between(8, 13),
            lane_width_m=dice.pick((4, 4, 4, 4, 3.75, 3.5, 4.25)),
            sidewalk_m=dice.pick((4, 4, 3.5, 3, 2.5, 2)),
            centre_line=dice.pick((*[None] * 6, "solid", "double")),
        )

    def alley(self) -> Style:
        """One lane, one way."""
        dice = self._dice
        return self._style(
            dice.between(8, 12),
            one_way=True,
            lane_width_m=dice.pick((4, 4.5, 5)),
            sidewalk_m=dice.pick((1.5, 2, 3)),
            centre_line="none",
        )

    def street(self, radius_m: tuple[float, float] = (12, 30)) -> Style:
        """A lane each way, which may have parking or a wide gutter."""
        dice = self._dice
        edge: dict[str, Any] = dice.pick(
            (
                {},
                {},
                {"shoulder_m": dice.between(0.5, 1.2, 1), "edge_lines": dice.chance(0.6)},
                self._parking(),
            )
        )
        return self._style(
            dice.between(*radius_m),
            lane_width_m=dice.pick((3.25, 3.5, 3.5, 3.75, 4)),
            sidewalk_m=dice.pick((1.5, 2, 3, 4)),
            centre_line=dice.pick((None, None, None, "solid", "double", "double", "none")),
            **edge,
        )

    def avenue(self, lanes: int, radius_m: tuple[float, float] = (20, 45)) -> Style:
        """Two ways in town, parted by a double line or a narrow median."""
        dice = self._dice
        return self._style(
            dice.between(*radius_m),
            lanes=lanes,
            median_m=dice.between(1.5, 5, 1) if dice.chance(0.4) else 0,
            **self._city_lanes(),
        )

    def one_way(self, lanes: int) -> Style:
        return self._style(
            self._dice.between(14, 35), lanes=lanes, one_way=True, **self._city_lanes()
        )

    def boulevard(self, lanes: int, median_m: float = 0) -> Style:
        """Wide and open: one way, or two with a median between them."""
        dice = self._dice
        return self._style(
            dice.between(22, 60),
            lanes=lanes,
            one_way=not median_m,
            median_m=round(median_m, 1),
            lane_width_m=dice.pick((3.25, 3.5, 3.5, 3.5, 3.75)),
            shoulder_m=dice.pick((0.3, 0.5, 0.6, 1, 1.5)),
            sidewalk_m=dice.pick((0, 0, 0, 2)),
            edge_lines=True,
        )

    def highway(self) -> Style:
        dice = self._dice
        return self._style(
            dice.between(60, 100),
            lanes=dice.whole(2, 5),
            median_m=dice.between(2, 9, 1),
            lane_width_m=dice.pick((3.5, 3.5, 3.65, 3.75)),
            shoulder_m=dice.pick((0.6, 1, 1.5, 2.5)),
            sidewalk_m=0,
        )

    def ramp(self) -> Style:
        dice = self._dice
        return self._style(
            dice.between(40, 80),
            one_way=True,
            lane_width_m=dice.pick((3.5, 3.5, 4, 4.5)),
            shoulder_m=dice.pick((0.5, 0.6, 1)),
            sidewalk_m=0,
        )

    def country_road(self, radius_m: tuple[float, float] = (20, 70)) -> Style:
        """No kerb, and not always any paint."""
        dice = self._dice
        return self._style(
            dice.between(*radius_m),
            lane_width_m=dice.pick((3, 3.2, 3.2, 3.5, 3.75)),
            shoulder_m=dice.pick((0.2, 0.3, 0.5, 1)),
            sidewalk_m=0,
            centre_line=dice.pick((None, None, "solid", "double", "double", "none")),
            edge_lines=None if dice.chance(0.6) else False,
        )

    def _city_lanes(self) -> dict[str, Any]:
        dice = self._dice
        return {
            "lane_width_m": dice.pick((3.25, 3.5, 3.5, 3.5, 3.75)),
            "sidewalk_m": dice.pick((2, 3, 4, 5)),
            "shoulder_m": dice.pick((0.3, 0.3, 0.5, 0.6)),
            "edge_lines": True if dice.chance(0.4) else None,
        } | (self._parking() if dice.chance(0.2) else {})

    def _parking(self) -> dict[str, Any]:
        return {"parking_m": self._dice.between(2.2, 3, 1), "edge_lines": self._dice.chance(0.7)}

    def _style(self, radius_m: float, **keys: Any) -> Style:
        """A wide street's bends are widened until its inner sidewalk fits."""
        style = Style.model_validate(keys | {"centre_colour": self.centre_colour})
        inner_m = 0.7 if style.lanes == 1 else 6
        radius_m = max(radius_m, style.half_width_m + style.sidewalk_m + inner_m)
        return style.model_copy(update={"radius_m": round(radius_m, 1)})
