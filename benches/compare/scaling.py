"""The rows for how the joint step scales with cores and with rows."""

from statistics import median

from compare import jobs
from compare.joint_step import SPANS, time_spans
from compare.programs import Programs
from compare.row import Row, duration
from compare.selection import Selection

# These are the rows of the small job, and the large job has ten times as many. SPDZ makes triples
# 16,384 at a time, and a partly filled batch would make the ratio look better than it is.
ROWS = {"prefhe": 300_000, "mkbfv": 200_000, "spdz": 16_384}
# The median of these rounds counts. The least time would favour the run on one core, because a
# busy machine has one idle core more often than two.
ROUNDS = 3
CORES_TARGET = 1.7
ROWS_TARGET = 11.0


def scaling(programs: Programs, selection: Selection) -> None:
    for protocol, rows in ROWS.items():
        names = {
            span: [
                f"Scaling by {by}, {protocol} {span}, {10 * rows:,} rows"
                for by in ("cores", "rows")
            ]
            for span in SPANS[protocol]
        }
        if not any(selection.wants(*pair) for pair in names.values()):
            continue
        small, large = jobs.inner_product(rows), jobs.inner_product(10 * rows)
        runs = [(small, 2), (large, 2), (large, 1)]
        rounds = [
            [time_spans(programs.hushmath, protocol, *run) for run in runs] for _ in range(ROUNDS)
        ]
        for span, (by_cores, by_rows) in names.items():
            few, two, one = (median(t[span] for t in times) for times in zip(*rounds, strict=True))
            ours = duration(two)
            selection.add(Row(by_cores, ours, duration(one), one / two, CORES_TARGET, "one core"))
            selection.add(
                Row(by_rows, ours, duration(few), two / few, ROWS_TARGET, "a tenth", True)
            )
    selection.note(
        f"Times are medians of {ROUNDS} inner products, from the daemons' logs. The joint step "
        "runs from the last input to the result. SPDZ's triples count once the keys are proven, "
        "and its two players gain from a second core even without threads."
    )
