"""The calls that need no deployment."""

from collections.abc import Mapping

from hushmath import _native
from hushmath._results import Plan, Result
from hushmath._tables import Path, Source, Table, as_source


def plan(job: Path, *, protocol: str | None = None, home: Path | None = None) -> Plan:
    """Says what a job reads, who learns what from it, and what it costs.

    With a member's `home`, it also names the daemons that the member would use.
    """
    return Plan(*_native.plan(job, protocol, home))


def check(
    job: Path, tables: Mapping[str, Table] | None = None, *, protocol: str | None = None
) -> Result:
    """Checks a job and the parties' tables. With all of them, it answers the job in the clear."""
    findings, answer = _native.check(job, _sources({} if tables is None else tables), protocol)
    return Result(answer, findings)


def run(job: Path, tables: Mapping[str, Table], *, protocol: str | None = None) -> Result:
    """Runs a job on this machine, with a process for each daemon."""
    return Result(_native.run(job, _sources(tables), protocol))


def _sources(tables: Mapping[str, Table]) -> list[tuple[str, Source]]:
    # A frame has `items` too, and its columns would pass for parties.
    if not isinstance(tables, Mapping):
        raise TypeError('give each table with its party\'s name, as in {"clinic": frame}')
    return [(party, as_source(table)) for party, table in tables.items()]
