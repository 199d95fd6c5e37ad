"""Times contenders in turns, so that other load on the machine affects them all alike."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from compare.row import Row, duration

OUR_LIBRARY = "Hushmath"


@dataclass
class Entry:
    """One library's way to do one operation, at one setting."""

    library: str
    operation: str
    time: Callable[[], float]
    setting: str = ""
    bits: int | None = None
    least: float = math.inf


def take_turns(entries: list[Entry], rounds: int) -> None:
    """Records each entry's least time, since other load slows a run but never speeds one up."""
    for _ in range(rounds):
        for entry in entries:
            entry.least = min(entry.least, entry.time())


def against_fastest(name: str, ours: Entry, entries: list[Entry], target: float | None) -> Row:
    peers = [e for e in entries if e.library != OUR_LIBRARY and e.operation == ours.operation]
    if not peers:
        return Row(name, duration(ours.least), "no peer ran", None, target)
    best = min(peers, key=lambda peer: peer.least)
    unequal = f"Q of {best.bits} bits" if best.bits != ours.bits else ""
    details = "; ".join(filter(None, [best.setting, unequal]))
    against = f"{duration(best.least)}, {best.library}" + (f" ({details})" if details else "")
    return Row(name, duration(ours.least), against, best.least / ours.least, target, best.library)
