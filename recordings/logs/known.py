"""The frames that a dataset holds already, under whatever name they came."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path

from recordings.episode import Episode
from recordings.logs.frames import Frame
from recordings.logs.labels import Kind
from recordings.logs.remarks import BadRow


class KnownFrames:
    """A frame is known by its picture, its steering and its kind.

    They are counted, since one log may hold the same frame many times while its car stands.
    """

    def __init__(self, existing: Iterable[Episode]) -> None:
        self._counts: Counter[tuple[str, float, Kind]] = Counter()
        self._found: Counter[tuple[str, float, Kind]] = Counter()  # in the log in hand
        self._earlier: dict[str, Path] = {}  # the episode of each picture of an earlier command
        # A recorded episode must be read whole, so it waits for a log with pictures of its size.
        self._unread: dict[object, list[tuple[Episode, bool]]] = defaultdict(list)
        for episode in existing:
            self._unread[episode.info.image_size].append((episode, True))

    def add(self, episodes: Iterable[Episode]) -> None:
        """Take in what a log has added, before the next one."""
        self._found.clear()
        for episode in episodes:
            self._unread[episode.info.image_size].append((episode, False))

    def holds(self, frame: Frame, kind: Kind) -> bool:
        """A frame that was stored before with other labels is a `BadRow`."""
        for episode, is_earlier in self._unread.pop(kind.image_size, ()):
            marks, stored = episode.marks(), Kind.of(episode.info)
            self._counts.update((mark.centre, mark.steer, stored) for mark in marks)
            self._earlier.update((mark.centre, episode.path) for mark in marks if is_earlier)
        picture = frame.pictures[0].id
        key = picture, frame.values["steer"], kind
        self._found[key] += 1
        if self._found[key] <= self._counts[key]:
            # An unbroken import keeps a picture that two of its logs label differently.
            self._earlier.pop(picture, None)
            return True
        if picture in self._earlier:
            raise BadRow(
                "it was imported before with other steering or settings (import to another "
                "--out, or first delete the episodes that hold it)",
                str(self._earlier[picture]),
            )
        return False
