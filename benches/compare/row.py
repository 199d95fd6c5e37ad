"""A measured ratio, and how figures are written."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    name: str
    ours: str
    against: str
    ratio: float | None
    target: float | None
    # What the ratio is against, in a word or two.
    rival: str = ""
    at_most: bool = False

    @property
    def verdict(self) -> str:
        if self.target is None:
            return "no target"
        if self.ratio is None:
            return "missed"
        is_met = self.ratio <= self.target if self.at_most else self.ratio >= self.target
        return "met" if is_met else "missed"

    @property
    def shown_ratio(self) -> str:
        """Rounds in Hushmath's disfavour, so that a near miss never reads as the target."""
        if self.ratio is None:
            return ""
        return f"{(math.ceil if self.at_most else math.floor)(self.ratio * 100) / 100:.2f}"

    @property
    def shown_target(self) -> str:
        return "" if self.target is None else f"{'≤' if self.at_most else '≥'}{self.target:g}"


def duration(seconds: float) -> str:
    for unit, scale in [("µs", 1e6), ("ms", 1e3)]:
        if seconds * scale < 999.5:
            return f"{seconds * scale:.3g} {unit}"
    return f"{seconds:.3g} s"
