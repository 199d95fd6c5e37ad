"""A contender's side of the exchange that `compare.contender` describes."""

import json
import os
import sys
import time
from collections.abc import Callable
from typing import TypeVar

Output = TypeVar("Output")


class Offer:
    def __init__(
        self,
        operation: str,
        work: Callable[[], Output],
        is_right: Callable[[Output], bool],
        setting: str = "",
        bits: int | None = None,
        clock: Callable[[], float] = time.perf_counter,
    ) -> None:
        def checked() -> float:
            start = clock()
            output = work()
            seconds = clock() - start
            if not is_right(output):
                sys.exit(f"{operation} ({setting}) gave a wrong result")
            return seconds

        self.checked = checked
        self.description = {"operation": operation, "setting": setting, "bits": bits}


def serve(offers: list[Offer]) -> None:
    # Some libraries log to the standard output, which from now on goes with the errors.
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    print(json.dumps([offer.description for offer in offers]), file=answers)
    for line in sys.stdin:
        index, calls = json.loads(line)
        print(min(offers[index].checked() for _ in range(calls)), file=answers)
