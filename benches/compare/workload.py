"""A job with its inputs and its right answer, and what a run of it costs."""

import json
import math
import re
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from compare import cores
from compare.failure import Failure

RECEIVER = "a"


@dataclass(frozen=True)
class Run:
    clock: float
    # This is the CPU time of all members together.
    cpu: float
    largest_process: int
    # Each member's seconds, and what it sent, as `hushmath run` sums them up.
    seconds: dict[str, float]
    sent: dict[str, str]


class Workload:
    """Its files last as long as it does."""

    def __init__(self, job: str, tables: dict[str, Iterable[object]], answer: object) -> None:
        self._folder, self._answer = tempfile.TemporaryDirectory(), answer
        self.job = Path(self._folder.name, "job.toml")
        self.job.write_text(
            f'name = "bench"\nprotocol = "prefhe"\nreceivers = ["{RECEIVER}"]\n{job}'
        )
        self.inputs = {party: self.job.with_name(f"{party}.csv") for party in tables}
        for party, lines in tables.items():
            with self.inputs[party].open("w") as file:
                file.writelines(f"{line}\n" for line in lines)

    def run(self, hushmath: Path, protocol: str = "prefhe", core_count: int = 2) -> Run:
        command: list[str | Path] = [sys.executable, "-m", "compare.meter", hushmath, "run"]
        command += [self.job, f"--protocol={protocol}", "--format=json"]
        command += [f"--input={party}={file}" for party, file in self.inputs.items()]
        done = cores.run(command, core_count)
        self.check(done.stdout)
        clock, cpu, memory = json.loads(done.stderr.splitlines()[-1])
        members = re.findall(r"(?m)^  (\S.*?) +([\d.]+) s (?:CPU)? +sent +(\S+ \S+)", done.stderr)
        seconds = {name: float(time) for name, time, _ in members}
        return Run(clock, cpu, memory, seconds, {name: sent for name, _, sent in members})

    def check(self, result: str) -> None:
        outputs = json.loads(result)["outputs"]
        if not _agree(outputs, self._answer):
            raise Failure(f"the job answered {outputs!s:.200}, and not {self._answer!s:.200}")


def _agree(found: Any, right: Any) -> bool:  # noqa: ANN401
    """Only where the right answer is a float may the last digits differ."""
    if isinstance(right, dict):
        return found.keys() == right.keys() and all(_agree(found[key], right[key]) for key in right)
    if isinstance(right, float) and found is not None:
        return math.isclose(float(found), right, rel_tol=1e-12)
    return str(found) == str(right)
