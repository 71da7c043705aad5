"""What outlasts an episode: the towns on offer, the settings and the clock."""

import asyncio
import itertools
import secrets
import time
from pathlib import Path

from scenarios.generated.names import expanded, seeds_of
from scenarios.towns import PLANS, Town, load_town, map_files
from simulator.embedded.renderer import Renderer
from simulator.serve.loaded_town import LoadedTown
from simulator.serve.streams import Streams
from simulator.serve.wire import Settings
from simulator.world import TICK_S
from steerlab_common.errors import match_name
from steerlab_common.records import yaml_names

_LONGEST_FREE_STEP_S = 0.1


class Engine:
    def __init__(self, streams: Streams, maps: Path | None, town: str | Path | None) -> None:
        """`town` is loaded first, and is on offer even if it is a user's own file."""
        self.streams = streams
        self.settings = Settings()
        self.frame = 0
        self._renderer = Renderer()
        self._maps = maps
        names = list(map_files(maps)) if maps else sorted(yaml_names(PLANS))
        first, *others = expanded([town or ("Town01" if "Town01" in names else names[0])])
        self._first = load_town(first, maps)
        self.town_names = list(dict.fromkeys([*names, self._first.name, *others]))
        # Actors' ids are their streams' too. A client that outlives a restart of the server
        # subscribes again by itself, and must not be handed another sensor's images.
        self._ids = itertools.count(2 + secrets.randbelow(10**6))
        self.episode = LoadedTown(self._first, self._ids, streams)

    def town(self, name: str) -> Town:
        """A town on offer, or a generated one. Clients never give a path on this machine."""
        name = name.rpartition("/")[2]
        name = name if seeds_of(name) else match_name(name, self.town_names, "map")
        return self._first if name == self._first.name else load_town(name, self._maps)

    def load(self, town: Town, reset_settings: bool) -> None:
        episode = LoadedTown(town, self._ids, self.streams)
        self.episode.close()
        self.episode = episode
        if reset_settings:
            self.settings = Settings()
        self.streams.change_map()

    def tick(self, free_s: float = TICK_S) -> None:
        seconds = self.settings.fixed_delta_s or free_s
        self.frame += 1
        self.episode.advance(self.frame, seconds)
        if not self.settings.no_rendering:
            self.episode.send_images(self.frame, seconds, self._renderer)

    async def run_freely(self) -> None:
        """Keep up with the wall clock whenever no client does the ticking."""
        last = time.monotonic()
        while True:
            episode = self.episode
            due = last + (self.settings.fixed_delta_s or TICK_S)
            # Calls get a moment even when rendering takes longer than a tick.
            await asyncio.sleep(max(due - time.monotonic(), 0.005))
            before, last = last, time.monotonic()
            # A client that has just loaded a town may abort if a message meets it unsubscribing.
            if not self.settings.synchronous and self.episode is episode:
                self.tick(min(last - before, _LONGEST_FREE_STEP_S))
