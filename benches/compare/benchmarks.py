"""Runs the cargo benchmarks, which check their own results, and reads their figures."""

import re
import tempfile

from compare import cores
from compare.failure import Failure
from compare.programs import Programs

SECONDS = {"ns": 1e-9, "µs": 1e-6, "ms": 1e-3, "s": 1.0}


class Output:
    def __init__(self, programs: Programs, name: str, *arguments: str, core_count: int = 2) -> None:
        with tempfile.TemporaryDirectory() as folder:
            self._text = cores.run([programs.built[name], *arguments], core_count, folder).stdout

    def number(self, before: str) -> float:
        """Finds the first number that is followed by these words."""
        return float(self._find(rf"([\d.]+) {re.escape(before)}")[1])

    def seconds(self, *labels: str) -> float:
        """Adds up the first time after each label."""
        times = (self._find(rf"{re.escape(label)}\D*([\d.,]+) ?(\w?s)\b") for label in labels)
        return sum(float(time[1].replace(",", "")) * SECONDS[time[2]] for time in times)

    def _find(self, pattern: str) -> re.Match[str]:
        if found := re.search(pattern, self._text):
            return found
        raise Failure(f"a benchmark printed nothing like {pattern}:\n{self._text}")


def criterion(programs: Programs, name: str, cases: list[str]) -> Output:
    """Times these cases on one core. Each one's median follows its name."""
    options = ["--bench", "--noplot", "--discard-baseline", "--output-format=bencher"]
    return Output(programs, name, *options, f"({'|'.join(cases)})$", core_count=1)
