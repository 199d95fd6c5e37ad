"""Which rows to measure, and the sections of the page that they go to."""

import re
import sys
from dataclasses import dataclass, field

from compare.row import Row


@dataclass
class Section:
    title: str
    # The headings of a table with a line for each measurement. Without any, the rows form grids.
    columns: list[str] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    lines: list[list[str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add(self, *cells: str) -> None:
        """Adds figures that have no ratio. Like rows, they are printed at once."""
        print(" | ".join(cells), file=sys.stderr)
        self.lines.append(list(cells))


@dataclass
class Selection:
    pattern: re.Pattern[str]
    # Rows and notes go to this section.
    section: Section

    def wants(self, *names: str) -> bool:
        return any(self.pattern.search(name) for name in names)

    def add(self, row: Row) -> None:
        if self.wants(row.name):
            cells = [row.name, row.ours, row.against, row.shown_ratio, row.verdict]
            print(" | ".join(cells), file=sys.stderr)
            self.section.rows.append(row)

    def note(self, text: str) -> None:
        if text not in self.section.notes:
            self.section.notes.append(text)
