"""The rows for a mean with many cells, as a whole job."""

import itertools
import json
import math
import random
import resource
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import fmean, median

from compare import cores
from compare.failure import Failure
from compare.programs import Programs
from compare.row import Row, duration
from compare.selection import Selection

PARTIES = [f"p{index}" for index in range(10)]
ROWS = 100_000
ROUNDS = 3
TARGET_SECONDS = 5.0
# The number of labels of each column that the mean is by.
GROUPINGS = {
    "Grouped mean by 2,000 labels, whole job on two cores": {"g": 2000},
    "Grouped mean by 40 and 50 labels, whole job on two cores": {"g": 40, "h": 50},
}


class GroupedMean:
    def __init__(self, folder: Path, columns: dict[str, int]) -> None:
        labels = {name: [f"{name}{n}" for n in range(count)] for name, count in columns.items()}
        cells = list(itertools.product(*labels.values()))
        by = ", ".join(f"all.{name}" for name in columns)
        job = 'name = "grouped"\nprotocol = "prefhe"\nreceivers = ["registry"]\n'
        job += f'outputs.mean = "mean(all.x, by = [{by}])"\n'
        job += f"[groups.sites]\nmembers = {json.dumps(PARTIES)}\nmax_rows = {ROWS}\n"
        job += "columns.x = { min = 0, max = 1000, decimals = 2 }\n"
        job += "".join(f"columns.{name}.values = {json.dumps(labels[name])}\n" for name in columns)
        (folder / "job.toml").write_text(job)
        self.arguments = [str(folder / "job.toml"), "--format=json"]
        self._values: dict[tuple[str, ...], list[float]] = defaultdict(list)
        for party in PARTIES:
            lines = [",".join([*columns, "x"])]
            for cell in random.choices(cells, k=ROWS):
                value = random.randrange(100_001) / 100
                self._values[cell].append(value)
                lines.append(",".join([*cell, f"{value:.2f}"]))
            (folder / f"{party}.csv").write_text("\n".join(lines) + "\n")
            self.arguments.append(f"--input={party}={folder / party}.csv")

    def check(self, result: str) -> None:
        means = json.loads(result)["outputs"]["mean"]
        for cell, values in self._values.items():
            answer = means
            for label in cell:
                answer = answer[label]
            if not math.isclose(float(answer), fmean(values), rel_tol=1e-12):
                raise Failure(f"the job answered {answer} for {cell}, and not {fmean(values)}")


def grouped_mean(programs: Programs, selection: Selection) -> None:
    for name, columns in GROUPINGS.items():
        if not selection.wants(name) or len(cores.available()) < 2:
            continue
        with tempfile.TemporaryDirectory() as folder:
            workload = GroupedMean(Path(folder), columns)
            runs = [_run(programs.hushmath, workload) for _ in range(ROUNDS)]
        clock, cpu = (median(times) for times in zip(*runs, strict=True))
        ours = f"{duration(clock)}, and {duration(cpu)} of CPU time"
        selection.add(Row(name, ours, duration(TARGET_SECONDS), TARGET_SECONDS / clock, 1.0))
        selection.note(
            "A grouped mean is `hushmath run` under `prefhe` with the default `min_count`, from "
            f"CSV to answer, over {len(PARTIES)} parties of {ROWS:,} rows. Its times are medians "
            f"of {ROUNDS} runs, and its ratio is against the time that we aim for."
        )


def _run(hushmath: Path, workload: GroupedMean) -> tuple[float, float]:
    """Gives the time on the clock, and the CPU time of all members."""
    start, cpu = time.perf_counter(), _cpu_of_children()
    result = cores.run([hushmath, "run", *workload.arguments], 2)
    times = time.perf_counter() - start, _cpu_of_children() - cpu
    workload.check(result)
    return times


def _cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
