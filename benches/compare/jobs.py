"""The jobs that are timed, on random data."""

import itertools
import json
import operator
import random
import statistics
from array import array
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from compare.peers.keys import half_shared
from compare.workload import Workload

LARGEST_16, LARGEST_32 = 2**16 - 1, 2**32 - 1
# This is 500,000.00, in cents.
LARGEST_PAY = 50_000_000


def inner_product(rows: int) -> Workload:
    a, b = _columns(2, rows, "H")
    return _paired("dot(a.x, b.x)", [a, b], sum(map(operator.mul, a, b)))


def comparisons(rows: int) -> Workload:
    a, b = _columns(2, rows, "I")
    return _paired("sum(a.x < b.x)", [a, b], sum(map(operator.lt, a, b)))


def one_product() -> Workload:
    a, b = _columns(2, 1, "H")
    return _paired("a.x * b.x", [a, b], [a[0] * b[0]])


def formula_with_dealer() -> Workload:
    a, b, c = _columns(3, 1, "I")
    return _paired("a.x * b.x + c.x", [a, b, c], [a[0] * b[0] + c[0]], "options.dealer = true\n")


def median(rows: int) -> Workload:
    pay = [random.randint(0, LARGEST_PAY) for _ in range(rows)]
    job = 'outputs.y = "median(all.x)"\n' + _group("abc", rows // 3 + 1)
    job += f"columns.x = {{ min = 0, max = {LARGEST_PAY} }}\n"
    tables = {party: _table("x", pay[index::3]) for index, party in enumerate("abc")}
    return Workload(job, tables, {"y": float(statistics.median(pay))})


def joined_study(count: int) -> Workload:
    job = 'align = "join"\noutputs.dot = "dot(a.x, b.x)"\n'
    job += 'outputs.shared = "count(a.key, where = present(b.key))"\n'
    tables, values = {}, []
    for party, keys, x in zip("ab", half_shared(count), _columns(2, count, "H"), strict=True):
        job += f'[parties.{party}]\nmax_rows = {count}\nkey = ["id"]\n'
        job += f"columns.x = {{ min = 0, max = {LARGEST_16} }}\n"
        values.append(dict(zip(keys, x, strict=True)))
        tables[party] = _table("id,x", [f"{key},{value}" for key, value in values[-1].items()])
    a, b = values
    shared = a.keys() & b.keys()
    return Workload(job, tables, {"dot": sum(a[k] * b[k] for k in shared), "shared": len(shared)})


def grouped_mean(rows: int, label_counts: list[int]) -> Workload:
    """Ten parties share the rows. There is a column of labels for each count."""
    parties = [f"p{index}" for index in range(10)]
    labels = {f"g{i}": [f"l{n}" for n in range(count)] for i, count in enumerate(label_counts)}
    by = ", ".join(f"all.{name}" for name in labels)
    job = f'outputs.y = "mean(all.x, by = [{by}])"\n' + _group(parties, rows // 10)
    job += "columns.x = { min = 0, max = 1000, decimals = 2 }\n"
    job += "".join(f"columns.{name}.values = {json.dumps(labels[name])}\n" for name in labels)
    lines, values = [], defaultdict(list)
    for cell in random.choices(list(itertools.product(*labels.values())), k=rows):
        values[cell].append(random.randrange(100_001) / 100)
        lines.append(f"{','.join(cell)},{values[cell][-1]:.2f}")
    means: dict[str, Any] = {}
    for (*outer, last), group in values.items():
        level = means
        for label in outer:
            level = level.setdefault(label, {})
        level[last] = statistics.fmean(group)
    header = ",".join([*labels, "x"])
    tables = {party: _table(header, lines[index::10]) for index, party in enumerate(parties)}
    return Workload(job, tables, {"y": means})


def survey(size: int) -> Workload:
    parties = [f"p{index}" for index in range(size)]
    job = 'min_parties = 5\noutputs.pay = "mean(all.pay, by = all.sex)"\n'
    job += 'outputs.staff = "count(all.sex)"\n' + _group(parties, 1000)
    job += 'columns.sex.values = ["F", "M"]\ncolumns.pay = { min = 0, max = 500000 }\n'
    tables = {party: _table("sex,pay", ["F,100", "M,200"] * 10) for party in parties}
    return Workload(job, tables, {"pay": {"F": 100, "M": 200}, "staff": 20 * size})


def _columns(count: int, rows: int, code: str) -> "list[array[int]]":
    """Draws unsigned integers of the type that `array` knows by this code."""
    return [array(code, random.randbytes(array(code).itemsize * rows)) for _ in range(count)]


def _paired(output: str, columns: "list[array[int]]", answer: object, job: str = "") -> Workload:
    job += f'align = "position"\noutputs.y = "{output}"\n'
    tables = {}
    for party, column in zip("abc", columns, strict=False):
        # SPDZ makes the triples for `min_rows` early, before the timing of a span starts.
        job += f"[parties.{party}]\nmin_rows = 0\nmax_rows = {len(column)}\n"
        job += f"columns.x = {{ min = 0, max = {256**column.itemsize - 1} }}\n"
        tables[party] = _table("x", column)
    return Workload(job, tables, {"y": answer})


def _group(parties: Iterable[str], rows: int) -> str:
    return f"[groups.sites]\nmembers = {json.dumps(list(parties))}\nmax_rows = {rows}\n"


def _table(header: str, lines: Iterable[object]) -> Iterable[object]:
    return itertools.chain([header], lines)
