"""Which of a server's traffic lights stands for each light of the map.

CARLA gives a signal's id to the nearest light within 5 m, or spawns a light for it. So of two
signals on one pole only one id survives. A signal in a junction with no controller gets no light.
"""

from functools import cache
from typing import Any

import carla

from scenarios.roads.lanes import Light, Signal
from scenarios.towns import Town
from simulator.carla.link import Link
from steerlab_common.cli import log
from steerlab_common.errors import UserError

_SAME_POLE_M = 5.0
_NAMES_SHOWN = 5
_COLOURS = {carla.TrafficLightState.Red: Light.RED, carla.TrafficLightState.Yellow: Light.YELLOW}


class Lights:
    def __init__(self, link: Link, town: Town) -> None:
        self._link = link
        self._town = town
        self._all = list(link.world.get_actors().filter("traffic.traffic_light*"))
        by_id = {light.get_opendrive_id(): light for light in self._all}
        self._by_signal = {
            signal.id: by_id[signal.id] if signal.id in by_id else self._on_the_pole_of(signal)
            for signal in town.roads.signals
            if signal.is_light
        }
        self._set: dict[str, Light] = {}  # where we run the cycle

    def shown(self, signal_id: str) -> Light:
        """A light that is off, or that the map has and the town lacks, stops nobody."""
        light = self._by_signal.get(signal_id)
        if light is None:
            return Light.GREEN
        return self._set.get(signal_id) or _COLOURS.get(light.get_state(), Light.GREEN)

    def set_to(self, time_s: float) -> None:
        """Show a moment of steerlab's own cycle, on lights that are held."""
        for signal in self._town.roads.signals:
            light, colour = self._by_signal.get(signal.id), signal.light_at(time_s)
            if light is not None and self._set.get(signal.id) is not colour:
                self._set[signal.id] = colour
                light.set_state(getattr(carla.TrafficLightState, colour.capitalize()))

    def hold_green(self) -> None:
        self._link.world.freeze_all_traffic_lights(True)
        for light in self._all:
            light.set_state(carla.TrafficLightState.Green)

    def cycle(self) -> None:
        self._check_that_no_red_is_missed()
        self._link.world.freeze_all_traffic_lights(False)
        self._link.world.reset_all_traffic_lights()

    def _on_the_pole_of(self, signal: Signal) -> Any:
        foot = carla.Location(*signal.position)
        distances_m = {light: light.get_location().distance(foot) for light in self._all}
        near = (light for light, metres in distances_m.items() if metres < _SAME_POLE_M)
        return min(near, key=distances_m.__getitem__, default=None)

    def _check_that_no_red_is_missed(self) -> None:
        """The town is only known to lack a light if each light that it has is accounted for."""
        missing = [name for name, light in self._by_signal.items() if light is None]
        if not missing:
            return
        matched = {light.id for light in self._by_signal.values() if light is not None}
        # The map also names lights that stop no driving lane.
        named = {landmark.id for landmark in self._link.world.get_map().get_all_landmarks()}
        strays = sum(
            light.id not in matched and light.get_opendrive_id() not in named for light in self._all
        )
        names = ", ".join(missing[:_NAMES_SHOWN]) + ", ..." * (len(missing) > _NAMES_SHOWN)
        cause = (
            f"The server at {self._link.address} has no light for {len(missing)} of the signals "
            f"in the map of {self._town.name} ({names})"
        )
        if strays:
            raise UserError(
                f"{cause}, and the map has no signal for {strays} of its lights, so red lights "
                "cannot be judged. Evaluate with --lights green, or give the town the OpenDRIVE "
                "file that it was built from."
            )
        _warn_once(f"{cause}. They stop nobody.")


@cache
def _warn_once(message: str) -> None:
    log.warning("%s", message)
