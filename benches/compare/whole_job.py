"""What whole jobs cost."""

from collections.abc import Callable

from compare import jobs
from compare.programs import Programs
from compare.row import duration
from compare.selection import Section, Selection
from compare.workload import Run, Workload

SECTION = Section("Whole jobs", ["Job", "Clock", "CPU", "A party sends", "Largest process"])
MOST_RUNS = 3
# No further run of a job starts once its runs have taken this long.
SECONDS = 4
# The rows against peers add the rest of the table.
JOBS: dict[str, tuple[str, Callable[[], Workload]]] = {
    "Inner product, 10,000,000 rows": ("prefhe", lambda: jobs.inner_product(10_000_000)),
    "Inner product, 1,000,000 rows": ("mkbfv", lambda: jobs.inner_product(1_000_000)),
    "Inner product, 100,000 rows": ("spdz", lambda: jobs.inner_product(100_000)),
    "Grouped mean, 2,000 labels": ("prefhe", lambda: jobs.grouped_mean(1_000_000, [2000])),
    "Grouped mean, 40 by 50 labels": ("prefhe", lambda: jobs.grouped_mean(1_000_000, [40, 50])),
    "Survey, 100 parties": ("prefhe", lambda: jobs.survey(100)),
    "Survey, 1,000 parties": ("prefhe", lambda: jobs.survey(1000)),
}


def costs(programs: Programs, selection: Selection) -> None:
    for name, (protocol, make) in JOBS.items():
        if selection.wants(titled(name, protocol)):
            workload = make()
            runs = [workload.run(programs.hushmath, protocol)]
            while len(runs) < MOST_RUNS and sum(run.clock for run in runs) < SECONDS:
                runs.append(workload.run(programs.hushmath, protocol))
            record(titled(name, protocol), runs, workload)
    selection.note(
        "A grouped mean is over a million rows from ten parties, with a target of 5 s. A survey "
        "has 20 rows a party, and includes making every home."
    )
    selection.note("Under `spdz`, most time goes to checking the inputs' ranges.")


def titled(name: str, protocol: str) -> str:
    return name if protocol == "prefhe" else f"{name}, {protocol}"


def record(name: str, runs: list[Run], workload: Workload) -> None:
    clock, cpu = min(run.clock for run in runs), min(run.cpu for run in runs)
    memory = max(run.largest_process for run in runs)
    # The last party is no receiver. The summary leaves out single parties where there are many.
    party = list(workload.inputs)[-1]
    sent = runs[0].sent.get(f"player-{party}") or runs[0].sent.get(party, "")
    SECTION.add(name, duration(clock), duration(cpu), sent, f"{memory / 1e6:.0f} MB")
