"""Telling the user which lines of a log were not imported, and why."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path


class BadRow(ValueError):
    """Why a row cannot be used: a reason that many rows may share, and this row's detail."""

    def __init__(self, reason: str, detail: str = "", was_a_row: bool = False) -> None:
        super().__init__(f"{reason}: {detail!r:.200}" if detail else reason)
        self.reason, self.detail = reason, detail
        self.was_a_row = was_a_row  # of a line that could not be split into a row's cells


@dataclass
class Remarks:
    """What became of the lines of one log that were not imported as they stand."""

    path: Path
    unit: str = "line"  # what the log's rows are counted in
    left_out: dict[int, BadRow] = field(default_factory=dict)
    in_part: dict[int, BadRow] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def where(self, line: int) -> str:
        return f"{self.path}, {self.unit} {line}"

    def messages(self) -> Iterator[str]:
        """Every line is named. Many lines with one reason share a message."""
        yield from (f"{self.path}: {note}" for note in self.notes)
        for fate, faults in (("left out", self.left_out), ("centre camera only", self.in_part)):
            by_reason = defaultdict(list)
            for line in sorted(faults):
                by_reason[faults[line].reason].append(line)
            for lines in by_reason.values():
                first, *others = lines
                yield f"{self.where(first)}: {fate}: {faults[first]}"
                if len(others) > 10:
                    yield f"{self.path}: likewise {self.unit}s {_spans(others)}"
                else:
                    yield from (f"{self.where(n)}: {fate}: {faults[n]}" for n in others)


def _spans(lines: Sequence[int]) -> str:
    """Such as 3, 7-9, 12."""
    spans: list[list[int]] = []
    for line in lines:
        if spans and spans[-1][-1] == line - 1:
            spans[-1][1:] = [line]
        else:
            spans.append([line])
    return ", ".join("-".join(map(str, span)) for span in spans)
