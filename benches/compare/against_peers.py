"""The rows for whole jobs, against peers that do the heart of each in memory."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from compare import jobs, whole_job
from compare.contender import contender
from compare.programs import Programs
from compare.selection import Selection
from compare.turns import OUR_LIBRARY, Entry, against_fastest, take_turns
from compare.workload import Run, Workload

ROWS, MEDIAN_ROWS, KEYS = 1_000_000, 100_000, 100_000
# Times on the clock need many rounds before their least settles. CPU times vary far less.
CLOCK_ROUNDS, CPU_ROUNDS = 12, 2
# For each row: the protocol, the cores, and the target.
INNER_PRODUCTS = {
    "Inner product, one core": ("prefhe", 1, None),
    "Inner product, two cores": ("prefhe", 2, 1.25),
    "Inner product, two cores, prefhe-lite": ("prefhe-lite", 2, 1.5),
}
# For each row: the peer, its protocol, and the target.
Rivals = dict[str, tuple[str, str, float | None]]
COMPARISONS: Rivals = {
    "Comparisons against Cheetah": ("spu", "Cheetah", 6.0),
    "Comparisons against Cheetah on SoftSpokenOT": ("spu", "Cheetah on SoftSpokenOT", None),
    "Comparisons against semi2k": ("spu", "semi2k", None),
}
MEDIAN: Rivals = {"Median against semi2k's quicksort": ("spu", "semi2k", None)}
JOIN: Rivals = {
    "Joined study against the overlap's size": ("openmined.psi", "", 1.5),
    "Joined study against RR22": ("spu", "RR22", None),
}
TRUST = (
    "The inner product is on the clock, and the rest are CPU time of all members. A peer runs in "
    "one process, without sockets. Its parties must be online together; ours need not, but must "
    "trust two daemons not to collude."
)


def inner_product(programs: Programs, selection: Selection) -> None:
    rows = {name: row for name, row in INNER_PRODUCTS.items() if selection.wants(name)}
    if not rows:
        return
    workload, runs = jobs.inner_product(ROWS), {name: list[Run]() for name in rows}

    def time(name: str) -> float:
        runs[name].append(workload.run(programs.hushmath, *rows[name][:2]))
        return runs[name][-1].clock

    ours = {name: Entry(OUR_LIBRARY, "inner product", partial(time, name)) for name in rows}
    entries = list(ours.values())
    with ExitStack() as stack:
        if lattigo := programs.peer("Lattigo"):
            entries += stack.enter_context(contender("Lattigo", [*lattigo, "dot", str(ROWS)], 1))
        take_turns(entries, CLOCK_ROUNDS)
    # The peer's setting would make three lines of the table twice as wide.
    for entry in entries:
        entry.setting = ""
    for name, (protocol, core_count, target) in rows.items():
        selection.add(against_fastest(name, ours[name], entries, target))
        if core_count == 2:
            title = whole_job.titled(f"Inner product, {ROWS:,} rows", protocol)
            whole_job.record(title, runs[name], workload)
    selection.note(TRUST)
    selection.note(
        f"**The inner product** is of two 16-bit columns of {ROWS:,} rows. Lattigo, on one core, "
        "only encodes, encrypts, multiplies and decrypts, under BGV at the faster of two settings "
        "that hold the sum. Its Q has no room for flooding, and one key opens everything."
    )


def comparisons(programs: Programs, selection: Selection) -> None:
    work = ("comparisons", ROWS, jobs.LARGEST_32)
    if _by_cpu(programs, selection, COMPARISONS, jobs.comparisons, *work):
        selection.note(
            f"**Comparisons** are `sum(a.x < b.x)` over {ROWS:,} rows of 32 bits. spu compares in "
            "a 64-bit ring, and sums nothing. Cheetah, like us, needs no dealer of randomness; "
            "SoftSpokenOT sends more than its default. semi2k's triples come free from a party, "
            "who could read everything."
        )


def median(programs: Programs, selection: Selection) -> None:
    if _by_cpu(programs, selection, MEDIAN, jobs.median, "median", MEDIAN_ROWS, jobs.LARGEST_PAY):
        selection.note(
            f"**The median** is of {MEDIAN_ROWS:,} values up to {jobs.LARGEST_PAY:,}. Its many "
            "round trips make it much slower between distant daemons."
        )


def joined_study(programs: Programs, selection: Selection) -> None:
    if _by_cpu(programs, selection, JOIN, jobs.joined_study, "join", KEYS, 0):
        selection.note(
            f"**The joined study** is a count and a `dot`, over {KEYS:,} keys a side, half of "
            "them shared. Neither peer joins values, and RR22 tells a party which keys are "
            "shared. Our dealer learns how many are."
        )


def _by_cpu(
    programs: Programs,
    selection: Selection,
    rivals: Rivals,
    make: Callable[[int], Workload],
    work: str,
    size: int,
    largest: int,
) -> bool:
    """Races a job under `prefhe` by CPU time on two cores, and says whether any row was wanted."""
    rivals = {name: rival for name, rival in rivals.items() if selection.wants(name)}
    if not rivals:
        return False
    workload, runs = make(size), list[Run]()

    def time() -> float:
        runs.append(workload.run(programs.hushmath))
        return runs[-1].cpu

    ours, theirs = Entry(OUR_LIBRARY, work, time), {name: list[Entry]() for name in rivals}
    with ExitStack() as stack:
        for name, (library, protocol, _) in rivals.items():
            if command := programs.peer(library):
                arguments = [work, protocol, size, largest] if protocol else [size]
                process = contender(library, [*command, *map(str, arguments)], 1, core_count=2)
                theirs[name] = stack.enter_context(process)
        take_turns(sum(theirs.values(), [ours]), CPU_ROUNDS)
    for name, (library, _, target) in rivals.items():
        row = against_fastest(name, ours, theirs[name], target)
        # This peer does less than our job, so the target is for how much longer ours may take.
        if library == "openmined.psi":
            row = replace(row, ratio=row.ratio and 1 / row.ratio, at_most=True)
        selection.add(row)
    whole_job.record(next(iter(rivals)).split(" against ")[0], runs, workload)
    selection.note(TRUST)
    return True
