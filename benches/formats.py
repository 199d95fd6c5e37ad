"""Times `hushmath.check` and `hushmath.run` on a million rows a party, in each form of table.

Run it with the Python of the environment that `make test-python` makes.
"""

import random
import tempfile
import time
from collections.abc import Callable
from datetime import date, timedelta
from pathlib import Path

import duckdb
import polars

import hushmath

ROWS = 1_000_000
ROUNDS = 5
PARTIES = ["north", "south"]
JOB = f"""
name = "formats"
protocol = "prefhe"
receivers = ["north"]

[groups.sites]
members = {PARTIES}
max_rows = {ROWS}
columns.age = {{ min = 0, max = 120 }}
columns.cost = {{ min = 0, max = 10000, decimals = 2 }}
columns.ward = {{ values = ["cardiac", "general", "trauma"] }}
columns.day = {{ min = 2024-01-01, max = 2024-12-31 }}

[outputs]
cost = "mean(sites.cost, by = sites.ward)"
age = "sum(sites.age, where = sites.day >= date('2024-07-01'))"
"""


def made_up() -> polars.DataFrame:
    rows = range(ROWS)
    return polars.DataFrame(
        {
            "age": [random.randrange(121) for _ in rows],
            "cost": [random.randrange(1_000_001) / 100 for _ in rows],
            "ward": random.choices(["cardiac", "general", "trauma"], k=ROWS),
            "day": [date(2024, 1, 1) + timedelta(random.randrange(366)) for _ in rows],
        }
    )


def forms(folder: Path) -> dict[str, hushmath.Table]:
    frame = made_up()
    frame.write_csv(folder / "table.csv")
    frame.write_parquet(folder / "table.parquet")
    return {
        "CSV": folder / "table.csv",
        "Parquet": folder / "table.parquet",
        "pandas": frame.to_pandas(),
        "Polars": frame,
        "PyArrow": frame.to_arrow(),
        "DuckDB": duckdb.from_arrow(frame.to_arrow()),
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        job = Path(folder, "job.toml")
        job.write_text(JOB)
        tables = forms(Path(folder))
        calls: dict[str, Callable[[hushmath.Table], object]] = {
            "check, one party": lambda table: hushmath.check(job, {"north": table}).inputs,
            "run, two parties": lambda table: hushmath.run(job, dict.fromkeys(PARTIES, table)),
        }
        print("| |", " | ".join(tables), "|")
        for title, call in calls.items():
            expected = call(tables["CSV"])
            times: dict[str, list[float]] = {name: [] for name in tables}
            for _ in range(ROUNDS):
                for name, table in tables.items():
                    start = time.perf_counter()
                    answer = call(table)
                    times[name].append(time.perf_counter() - start)
                    if answer != expected:
                        raise SystemExit(f"{name} gives {answer}, and CSV gives {expected}")
            print(f"| {title} |", " | ".join(f"{min(each):.2f} s" for each in times.values()), "|")


if __name__ == "__main__":
    main()
