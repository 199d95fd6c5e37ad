"""The papers' figures, beside ours for the same work."""

from collections.abc import Iterator

from compare import jobs
from compare.benchmarks import Output, criterion
from compare.programs import Programs
from compare.row import duration
from compare.selection import Selection

COLUMNS = ["Paper and machine", "Work", "Here", "There"]
ROUNDS = 5

Figures = Iterator[tuple[str, float, str]]
"""Each piece of work, with our seconds and the paper's time."""


def beside_papers(paper: str, programs: Programs, selection: Selection) -> None:
    if selection.wants(f"Paper of {paper}"):
        measure, note = PAPERS[paper]
        for index, (work, ours, theirs) in enumerate(measure(programs)):
            selection.section.add("" if index else paper, work, duration(ours), theirs)
        selection.note(note)


def _prefhe(programs: Programs) -> Figures:
    workload = jobs.one_product()
    runs = [workload.run(programs.hushmath) for _ in range(ROUNDS)]
    for work, member, theirs in [
        ("one product, `prefhe`: a party", "b", "24.9 ms"),
        ("server", "server", "19.2 ms"),
        ("dealer", "dealer", "27.7 ms"),
    ]:
        yield work, min(run.seconds[member] for run in runs), theirs
    aes = Output(programs, "aes", "table 2")
    party = ["client, its key pair and upload", "client, decryption"]
    yield "`prefhe-aes`: a party", aes.seconds(*party), "12.3 ms"
    server = ["expanding the keys", "AES and the product", "sanitising"]
    yield "server", aes.seconds(*server), "45.1 s"
    yield "dealer", aes.seconds("the job's keys", "re-encryption"), "30.0 ms"


def _mkbfv(programs: Programs) -> Figures:
    product, proxies = "table 4, 8 parties/multiply", "table 7, 8 parties, 2 of 2 proxies"
    release = ["table 5, 8 parties/prepare", f"{proxies}/answer", f"{proxies}/combine"]
    output = criterion(programs, "mkbfv", [product, *release])
    yield "8 parties, depth 5: product", output.seconds(product), "47.0 s"
    yield "re-encryption by 2 proxies", output.seconds(*release), "393 ms"


def _spdz(programs: Programs) -> Figures:
    run = jobs.formula_with_dealer().run(programs.hushmath, "spdz")
    yield "`x1 * x2 + x3`, with a dealer", run.clock, "6.45 days, extrapolated"


def _she(programs: Programs) -> Figures:
    cases = {
        "1024 bits/matrix product, size 10": ("product of 10 by 10 matrices", "4.97 s"),
        "1024 bits/naive, degree 26": ("polynomial of degree 26", "101 ms"),
        "1024 bits/Horner with a round a step, degree 26": (
            "Horner's rule, a round a step",
            "115 ms",
        ),
    }
    output = criterion(programs, "she", list(cases))
    for case, (work, theirs) in cases.items():
        yield work, output.seconds(case), theirs


def _pool(programs: Programs) -> Figures:
    for case, work, theirs in [
        ("stored-key, 100 records", "`stored-key`, 100 templates", "81.1 s"),
        ("2^-64, 10 records", "`compact`, 10 templates", "73.2 s"),
    ]:
        yield work, Output(programs, "pool", case).seconds("evaluation"), theirs


PAPERS = {
    "Yakupoglu and Rohloff, Azure DC2s v2": (
        _prefhe,
        "`prefhe` is whole processes, to the nearest 10 ms, and `prefhe-aes` the arithmetic "
        "alone. Both are CPU time, except for `prefhe`'s party, which also waits for the job's "
        "keys. `prefhe-sgx` has not run on SGX.",
    ),
    "Nakashima et al., Xeon Silver 4114": (
        _mkbfv,
        "`mkbfv` has medians on one core with N = 16384 and t = 65537; theirs are 8192 and 256.",
    ),
    "Gaba et al., Core i7-8700K": (_spdz, "`spdz` is a whole job, on the clock."),
    "Lim et al., Core i7-2600M": (
        _she,
        "`she` has medians on one core at their 1024 bits; jobs use 3072.",
    ),
    "Checri et al., Core i5-5200U": (
        _pool,
        "The pool's are the server's CPU time, for 1,024 bits. `compact` leaves out sanitising.",
    ),
}
