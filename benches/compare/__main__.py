"""Times Hushmath against other libraries, and rewrites the results in docs/performance.md."""

import argparse
import re
import sys
from pathlib import Path

from compare import chart, operations, report
from compare.failure import Failure
from compare.grouped import grouped_mean
from compare.paths import ROOT
from compare.programs import Programs
from compare.scaling import scaling
from compare.selection import Selection
from compare.survey import survey_growth
from compare.whole_job import inner_product

PAGE = ROOT / "docs" / "performance.md"
CHART = ROOT / "docs" / "compare.svg"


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
    if sys.platform != "linux":
        raise Failure("it needs Linux, to confine programs to cores")
    if not options.only:
        # If the page lacks its marks, this fails now, before minutes of measuring.
        report.split_at_marks(PAGE)

    programs = Programs(options.hushmath, options.rust)
    selection = Selection(options.only or pattern(""))
    whole_jobs = (inner_product, grouped_mean, survey_growth, scaling)
    for rows in (operations.ntt, operations.bfv, operations.paillier, *whole_jobs):
        rows(programs, selection)
    if not selection.rows:
        raise Failure("no row that can run here matches the filter")
    text = report.markdown(selection, programs)
    print(text, end="")
    if not options.only:
        chart.draw(selection.rows, CHART)
        report.rewrite(PAGE, text, CHART)


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        sys.exit(f"compare: {failure}")
