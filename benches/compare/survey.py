"""The row for how a survey's time grows with its parties."""

import json
import tempfile
import time
from pathlib import Path
from statistics import median

from compare import cores
from compare.failure import Failure
from compare.programs import Programs
from compare.row import Row, duration
from compare.selection import Selection

NAME = "Survey of 1,000 parties against ten of 100, whole job on two cores"
ROUNDS = 3


def survey_growth(programs: Programs, selection: Selection) -> None:
    if not selection.wants(NAME) or len(cores.available()) < 2:
        return
    runs = [[_run(programs.hushmath, parties) for parties in (100, 1000)] for _ in range(ROUNDS)]
    few, many = (median(times) for times in zip(*runs, strict=True))
    selection.add(Row(NAME, duration(many), duration(10 * few), 10 * few / many, 0.8))
    selection.note(
        "A survey is `hushmath run` under `prefhe`, with a mean by two labels over 20 rows from "
        f"each party. Its times are medians of {ROUNDS} runs, and include making every home."
    )


def _run(hushmath: Path, parties: int) -> float:
    members = [f"p{index}" for index in range(parties)]
    with tempfile.TemporaryDirectory() as folder:
        job, rows = Path(folder) / "job.toml", Path(folder) / "rows.csv"
        job.write_text(
            'name = "pay"\nprotocol = "prefhe"\nreceivers = ["council"]\nmin_parties = 5\n'
            'outputs.pay = "mean(all.pay, by = all.sex)"\noutputs.staff = "count(all.sex)"\n'
            f"[groups.employers]\nmembers = {json.dumps(members)}\nmax_rows = 1000\n"
            'columns.sex.values = ["F", "M"]\ncolumns.pay = { min = 0, max = 500000 }\n'
        )
        rows.write_text("sex,pay\n" + "F,100\nM,200\n" * 10)
        inputs = [f"--input={member}={rows}" for member in members]
        start = time.perf_counter()
        result = cores.run([hushmath, "run", job, "--format=json", *inputs], 2)
        seconds = time.perf_counter() - start
    outputs = json.loads(result)["outputs"]
    if outputs != {"pay": {"F": 100, "M": 200}, "staff": 20 * parties}:
        raise Failure(f"the survey of {parties} parties answered {outputs}")
    return seconds
