"""The results as Markdown, and their place in the page on performance."""

import platform
import re
import textwrap
from datetime import datetime, timezone
from pathlib import Path

from compare.failure import Failure
from compare.programs import Programs
from compare.row import Row
from compare.selection import Section

BEGIN = "<!-- make compare rewrites from here -->\n"
END = "<!-- to here -->\n"
WIDTH = 110
VECTORS = {"avx512ifma": "AVX-512 and IFMA", "avx512f": "AVX-512", "avx2": "AVX2"}


def markdown(sections: list[Section], programs: Programs, failed: list[str]) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in programs.versions.items())
    heading = (
        f"Measured on {datetime.now(timezone.utc):%Y-%m-%d}, on two cores of {_processor()}. "
        f"Peers: {versions or 'none'}."
    )
    for name, reason in programs.skipped.items():
        heading += f" Skipped {name}: {reason}."
    for title in failed:
        heading += f" **Rows under {title} failed, and are missing.**"
    parts = [textwrap.fill(heading, WIDTH)]
    for section in sections:
        if section.rows or section.lines:
            parts += [f"## {section.title}", *_tables(section), _notes(section.notes)]
    return "\n\n".join(filter(None, parts)) + "\n"


def split_at_marks(page: Path) -> tuple[str, str]:
    """Returns the page's text before and after the results, each with its mark."""
    before, _, rest = page.read_text(encoding="utf-8").partition(BEGIN)
    _, end, after = rest.partition(END)
    if not end:
        raise Failure(f"{page} lacks the lines {BEGIN.strip()} and {END.strip()}")
    return before + BEGIN, END + after


def rewrite(page: Path, text: str, chart: Path) -> None:
    before, after = split_at_marks(page)
    image = f"![Every ratio, with its target]({chart.name})"
    page.write_text(f"{before}\n{text}\n{image}\n\n{after}", encoding="utf-8")


def _tables(section: Section) -> list[str]:
    if not section.columns:
        return _grids(section.rows)
    lines = [[r.name, r.ours, r.against, _ratio(r), r.shown_target] for r in section.rows]
    return [_table(section.columns, lines + section.lines)]


def _grids(rows: list[Row]) -> list[str]:
    """Reads a name as "column, line". Lines that have the same columns share a table."""
    lines: dict[str, dict[str, Row]] = {}
    for row in rows:
        column, _, line = row.name.partition(", ")
        lines.setdefault(line, {})[column] = row
    grids: dict[tuple[str, ...], dict[str, list[Row]]] = {}
    for line, cells in lines.items():
        grids.setdefault(tuple(cells), {})[line] = list(cells.values())
    return [_grid(columns, grid) for columns, grid in grids.items()]


def _grid(columns: tuple[str, ...], lines: dict[str, list[Row]]) -> str:
    """Gives the targets in the headings, or with each line if they differ between lines."""

    def cell(row: Row) -> str:
        return f"{row.ours}, {_ratio(row)} {row.rival}".strip()

    targets = {line: [row.shown_target for row in rows] for line, rows in lines.items()}
    cells = {line: [line, *map(cell, rows)] for line, rows in lines.items()}
    first = next(iter(targets.values()))
    if all(each == first for each in targets.values()):
        headings = [f"{column} {target}" for column, target in zip(columns, first, strict=True)]
        return _table(["", *headings], list(cells.values()))
    ends = {line: ", ".join(dict.fromkeys(each)) for line, each in targets.items()}
    return _table(["", *columns, "Target"], [[*cells[line], ends[line]] for line in lines])


def _ratio(row: Row) -> str:
    text = f"{row.shown_ratio}×" if row.shown_ratio else "no ratio"
    return f"**{text}**" if row.verdict == "missed" else text


def _table(headings: list[str], lines: list[list[str]]) -> str:
    heading, *body = (f"| {' | '.join(cells)} |" for cells in [headings, *lines])
    return "\n".join([heading, "|" + "---|" * len(headings), *body])


def _notes(notes: list[str]) -> str:
    return "\n".join(
        textwrap.fill(
            note, WIDTH, initial_indent="- ", subsequent_indent="  ", break_on_hyphens=False
        )
        for note in notes
    )


def _processor() -> str:
    """Names the processor and its vector instructions, which matter most to the ratios."""
    text = Path("/proc/cpuinfo").read_text()
    names, flags = re.findall(r"(?m)^model name\s*: (.+)$", text), text.split()
    name = str(names[0]) if names else platform.machine()
    return next((f"{name} with {shown}" for flag, shown in VECTORS.items() if flag in flags), name)
