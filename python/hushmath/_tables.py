"""What can be given as a party's table."""

import sys
from dataclasses import KW_ONLY, dataclass, replace
from os import PathLike
from typing import Any, Literal, Protocol, TypeAlias

Path: TypeAlias = str | PathLike[str]


class ArrowStream(Protocol):
    """A table from pandas, Polars, DuckDB, PyArrow, or whatever else has this interface."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...  # noqa: ANN401


@dataclass(frozen=True)
class Source:
    """A table, with what settles how to read it where that is in doubt."""

    table: Path | ArrowStream
    _: KW_ONLY
    sheet: str | None = None
    decimal_mark: Literal["point", "comma"] | None = None
    encoding: str | None = None
    keep_totals: bool = False


Table: TypeAlias = Path | ArrowStream | Source


def as_source(table: Table) -> Source:
    source = table if isinstance(table, Source) else Source(table)
    # pandas exports a named index as a column, unless it happens to be consecutive numbers.
    pandas, frame = sys.modules.get("pandas"), source.table
    if pandas and isinstance(frame, pandas.DataFrame) and frame.index.name is not None:
        is_column = frame.index.name in frame.columns
        return replace(source, table=frame.reset_index(drop=is_column))
    return source
