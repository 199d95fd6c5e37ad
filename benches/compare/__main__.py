"""Times Hushmath against other libraries, and rewrites the results in docs/performance.md."""

import argparse
import re
import sys
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path

from compare import against_peers, chart, cores, operations, papers, report, triples, whole_job
from compare.failure import Failure
from compare.paths import ROOT
from compare.programs import Programs
from compare.scaling import scaling
from compare.selection import Section, Selection

PAGE = ROOT / "docs" / "performance.md"
CHART = ROOT / "docs" / "compare.svg"
SECTIONS: list[tuple[Section, list[Callable[[Programs, Selection], None]]]] = [
    (
        Section("Jobs beside the peers", ["Work", "Hushmath", "Peer", "Ratio", "Target"]),
        [
            against_peers.inner_product,
            against_peers.comparisons,
            against_peers.median,
            against_peers.joined_study,
        ],
    ),
    (whole_job.SECTION, [whole_job.costs]),
    (Section("Operations"), [operations.ntt, operations.bfv, operations.paillier]),
    (Section("Scaling"), [scaling]),
    (Section("SPDZ", triples.COLUMNS), [triples.triples]),
    (
        Section("Beside the papers", papers.COLUMNS),
        [partial(papers.beside_papers, paper) for paper in papers.PAPERS],
    ),
]


def pattern(text: str) -> re.Pattern[str]:
    try:
        return re.compile(text, re.IGNORECASE)
    except re.error as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def program(text: str) -> Path:
    if not Path(text).is_file():
        raise argparse.ArgumentTypeError(f"there is no file {text}")
    return Path(text).resolve()


def main() -> None:
    parser = argparse.ArgumentParser(prog="benches/compare/run", description=__doc__)
    parser.add_argument(
        "--only",
        type=pattern,
        metavar="REGEX",
        help="print the rows whose names match, such as 'NTT|rotate', and write no file",
    )
    parser.add_argument(
        "--hushmath",
        type=program,
        metavar="FILE",
        help="use this `hushmath` and the daemons beside it, and do not build them",
    )
    parser.add_argument(
        "--rust",
        type=program,
        metavar="FILE",
        help="use this `hushmath-compare`, built with the feature `she`, and do not build it",
    )
    options = parser.parse_args()
    if sys.platform != "linux" or len(cores.available()) < 2:
        raise Failure("it needs two cores, and Linux to confine programs to them")
    programs = Programs(options.hushmath, options.rust)
    if not options.only:
        # If the page lacks its marks or the build fails, that shows before minutes of measuring.
        report.split_at_marks(PAGE)
        _ = programs.built

    failed = measure(programs, options.only or pattern(""))
    sections = [section for section, _ in SECTIONS]
    if not failed and not any(section.rows or section.lines for section in sections):
        raise Failure("no row that can run here matches the filter")
    text = report.markdown(sections, programs, failed)
    print(text, end="")
    if not options.only:
        report.rewrite(PAGE, text, CHART)
        chart.draw([row for section in sections for row in section.rows], CHART)
    if failed:
        raise Failure(f"rows failed under {', '.join(failed)}; the errors are above")


def measure(programs: Programs, only: re.Pattern[str]) -> list[str]:
    """Goes on after a failure, so that no other row is lost. Returns the failed sections."""
    failed = []
    for section, steps in SECTIONS:
        for step in steps:
            try:
                step(programs, Selection(only, section))
            except Exception:
                traceback.print_exc()
                failed.append(section.title)
    return list(dict.fromkeys(failed))


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        sys.exit(f"compare: {failure}")
