"""Tables from each library, directly and through the files that it writes."""

import datetime
import time
from decimal import Decimal
from pathlib import Path

import duckdb
import pandas
import polars
import pyarrow
import pyarrow.parquet
import pytest

import hushmath

JOB = """
name = "orders"
protocol = "prefhe"
receivers = ["shop"]
align = "join"
min_count = 1

[parties.shop]
max_rows = 10
key = ["id"]
columns.price = { min = 0, max = 100, decimals = 2, optional = true }
columns.size = { values = ["small", "large"], optional = true }
columns.day = { min = 2024-01-01, max = 2024-12-31, optional = true }
columns.paid = { min = 0, max = 1, optional = true }

[parties.depot]
max_rows = 10
key = ["id"]
columns.units = { min = 0, max = 100 }

[outputs]
revenue = "dot(shop.price, depot.units)"
units = "sum(depot.units, by = shop.size)"
first = "min(shop.day)"
days = "count(shop.day)"
paid = "sum(shop.paid)"
"""
ANSWER = {
    "revenue": Decimal("60.37"),
    "units": {"small": 1, "large": 5},
    "first": "2024-02-29",
    "days": 3,
    "paid": 2,
}
# The keys are floats, as pandas makes them of a column of integers that once had a missing cell.
SHOP = {
    "id": [1001.0, 1002.0, 1003.0, 1004.0],
    "price": [0.4, None, 19.99, 7.0],
    "size": ["small", "large", "large", None],
    "day": [
        datetime.date(2024, 6, 1),
        datetime.date(2024, 2, 29),
        None,
        datetime.date(2024, 12, 31),
    ],
    "paid": [True, False, None, True],
    "unused": [[1], [], None, [2, 3]],
}


@pytest.fixture(autouse=True)
def job(in_a_new_folder):
    Path("job.toml").write_text(JOB)
    Path("depot.csv").write_text("id,units\n1003,3\n1001,1\n1002,2\n1009,50\n")


def answer(shop):
    return dict(hushmath.check("job.toml", {"shop": shop, "depot": "depot.csv"}))


def in_pandas():
    frame = pandas.DataFrame(SHOP).astype({"size": "category", "paid": "boolean"})
    return frame.assign(day=pandas.to_datetime(frame["day"]))


def in_polars():
    return polars.DataFrame(SHOP).cast({"size": polars.Categorical, "price": polars.Float32})


def in_pyarrow():
    table = pyarrow.table(SHOP)
    table = table.set_column(2, "size", table["size"].dictionary_encode())
    return pyarrow.concat_tables([table[:1], table[:0], table[1:]])


def in_duckdb():
    return duckdb.from_arrow(pyarrow.table(SHOP)).select(
        "id, price::DECIMAL(9, 4) AS price, size::ENUM('large', 'small') AS size, day, paid"
    )


TABLES = {
    "pandas": in_pandas,
    "pandas with Python's objects": lambda: pandas.DataFrame(SHOP, dtype=object),
    "pandas with nullable types": lambda: in_pandas().convert_dtypes(),
    "pandas with the key as its index": lambda: in_pandas().set_index("id"),
    "pandas in another order": lambda: in_pandas().iloc[[2, 0, 3, 1], ::-1],
    "pandas with a time zone": lambda: in_pandas().assign(
        day=lambda frame: frame["day"].dt.tz_localize("Asia/Tokyo")
    ),
    "Polars": in_polars,
    "Polars with an enum": lambda: in_polars().cast({"size": polars.Enum(["large", "small"])}),
    "PyArrow": in_pyarrow,
    "a PyArrow reader": lambda: in_pyarrow().to_reader(),
    "DuckDB": in_duckdb,
}
FILES = {
    "pandas.parquet": lambda path: in_pandas().to_parquet(path),
    "polars.parquet": lambda path: in_polars().write_parquet(path),
    "duckdb.parquet": lambda path: in_duckdb().write_parquet(path),
    "pyarrow.parquet": lambda path: pyarrow.parquet.write_table(in_pyarrow(), path, 3),
    "pandas.csv": lambda path: in_pandas().to_csv(path),
    "pandas.csv.gz": lambda path: in_pandas().to_csv(path, index=False),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_table_in_memory_gives_the_exact_answer(name):
    assert answer(TABLES[name]()) == ANSWER


@pytest.mark.parametrize("name", FILES)
def test_a_written_file_gives_the_exact_answer(name):
    FILES[name](name)
    assert answer(Path(name)) == ANSWER


def test_two_queries_on_one_connection_are_both_read_whole():
    connection = duckdb.connect()
    connection.register("orders", pyarrow.table(SHOP))
    tables = {"shop": connection.sql("FROM orders"), "depot": connection.sql("FROM 'depot.csv'")}
    assert hushmath.check("job.toml", tables) == ANSWER


def test_two_readers_that_query_one_connection_are_both_read_whole():
    connection = duckdb.connect()
    connection.register("orders", pyarrow.table(SHOP))

    def reader(query):
        schema = connection.sql(query).to_arrow_table().schema

        def batches():
            connection.execute(query)
            while row := connection.fetchone():
                # This leaves the other reader time to start, if the two are read at once.
                time.sleep(0.05)
                yield pyarrow.record_batch([[cell] for cell in row], schema=schema)

        return pyarrow.RecordBatchReader.from_batches(schema, batches())

    tables = {"shop": reader("FROM orders"), "depot": reader("FROM 'depot.csv'")}
    assert hushmath.check("job.toml", tables) == ANSWER


def test_a_key_that_pandas_took_for_a_range_is_still_read():
    frame = in_pandas().drop(columns="id").set_axis(pandas.RangeIndex(1001, 1005, name="id"))
    assert answer(frame) == ANSWER


def test_a_source_settles_what_a_file_leaves_in_doubt():
    Path("shop.csv").write_bytes("id;price;size;day;paid\n1001;2,5 €;;;\n".encode("cp1252"))
    with pytest.raises(hushmath.InvalidError, match=r"Source\.encoding"):
        answer("shop.csv")
    source = hushmath.Source("shop.csv", encoding="windows-1252", decimal_mark="comma")
    assert answer(source)["revenue"] == Decimal("2.5")


@pytest.mark.parametrize(
    ("column", "cells", "words"),
    [
        ("price", [1, 1 / 3, 3, 7], "0.3333333333333333"),
        ("price", [1, 101, 3, 7], "0 to 100"),
        ("price", [1, float("inf"), 3, 7], "infinite"),
        ("size", ["small", "huge", None, None], "huge"),
        ("id", [1, None, 3, 4], "key"),
        ("id", [1, 2.0**53 + 2, 3, 4], "float"),
    ],
)
def test_a_wrong_cell_is_refused_with_its_place(column, cells, words):
    with pytest.raises(hushmath.InvalidError, match=words) as refusal:
        answer(in_pandas().assign(**{column: cells}))
    [fault] = refusal.value.faults
    assert (fault["table"], fault["row"], fault["header"]) == ("the table of `shop`", 2, column)


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (lambda: SHOP, "of the type `dict`"),
        (lambda: None, "of the type `NoneType`"),
        (lambda: in_polars().lazy(), "collect"),
        (lambda: in_pandas()["price"], "the table of `shop` (is of the type|cannot be converted)"),
        (lambda: in_pandas().assign(price=[1, "a", 3, 4]), "column price"),
        (lambda: in_pandas().drop(columns="price"), "price"),
        (lambda: in_pandas()[:0], "row"),
        (lambda: pandas.concat([in_pandas()] * 2), "key"),
        (lambda: hushmath.Source("depot.csv", decimal_mark="dot"), "`point` or `comma`"),
        (lambda: "nowhere.parquet", "cannot read nowhere.parquet"),
    ],
)
def test_what_is_no_usable_table_is_refused(table, words):
    with pytest.raises(hushmath.InvalidError, match=words):
        answer(table())


def test_a_stream_that_fails_halfway_gives_no_answer():
    def batches():
        yield in_pyarrow().to_batches()[0]
        raise OSError("the share has gone")

    with pytest.raises(hushmath.Error, match="the share has gone"):
        answer(pyarrow.RecordBatchReader.from_batches(in_pyarrow().schema, batches()))
