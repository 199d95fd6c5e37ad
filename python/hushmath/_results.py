"""Results and plans, as Python's types and as a notebook shows them."""

from __future__ import annotations

import enum
import html
import json
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import TYPE_CHECKING, Any, Final

from hushmath import _native
from hushmath._errors import InvalidError

if TYPE_CHECKING:
    import pandas


class Withheld(str, enum.Enum):
    """The type of `WITHHELD`, which equals the word that JSON has in its place."""

    WITHHELD = "withheld"

    def __str__(self) -> str:
        return str(self.value)

    def __repr__(self) -> str:
        return "WITHHELD"


WITHHELD: Final = Withheld.WITHHELD
"""Stands for a cell that would show a group of fewer rows than the job's `min_count`."""


class _Document(Mapping[str, Any]):
    """A mapping that cannot be changed."""

    _entries: dict[str, Any]

    def __getitem__(self, name: str) -> Any:  # noqa: ANN401
        return self._entries[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)


class Plan(_Document):
    """What a job reads, who learns what, and what it costs: the JSON of `hushmath plan`."""

    def __init__(self, as_json: str, text: str, page: str) -> None:
        self._entries = json.loads(as_json, parse_float=Decimal)
        self._text, self._page = text, page

    def __repr__(self) -> str:
        return self._text.rstrip()

    def to_html(self) -> str:
        """The plan as one page that needs no network."""
        return self._page

    def _repr_html_(self) -> str:
        return _framed(self._page)


class Result(_Document):
    """Each output by its name, as in JSON: `Decimal`, `None`, `WITHHELD`, lists and dicts.

    A date is a string like "2024-06-01". From a `check` that lacks tables, there are no outputs.
    """

    job: dict[str, Any]
    """The job's name and protocol; with outputs, also its id and the parties that took part."""
    inputs: dict[str, Any]
    """From `check`: what was read from each party's table."""
    lacking: list[str]
    """From `check`: the parties whose tables it would need for an answer."""

    def __init__(self, answer: _native.Answer | None, findings: str = "{}") -> None:
        found = json.loads(findings)
        self.inputs, self.lacking = found.get("inputs", {}), found.get("lacking", [])
        self._found_answer = answer
        printed = _exact(answer.json()) if answer else {"job": found["job"], "outputs": {}}
        self.job, self._entries = printed["job"], _marked(printed["outputs"])

    def __repr__(self) -> str:
        if self.lacking:
            return f"The job and the tables are valid, but {self._no_answer}."
        return self._answer.table().rstrip()

    def to_pandas(self, name: str, *, floats: bool = False) -> pandas.DataFrame:
        """An output as a frame, indexed by its labels. Of a model, that is its terms.

        Cells are exact. With `floats`, numbers are floats, and a null or withheld cell is NaN.
        """
        import pandas

        if name not in self:
            raise KeyError(name)
        frame = _exact(self._answer.frame(name))
        cells = _marked([cells for _, cells in frame["rows"]])
        table = pandas.DataFrame(cells, columns=frame["columns"], dtype=object)
        if floats:
            table = table.map(_float)
        levels = [
            [int(label) if isinstance(label, Decimal) else label for label in level]
            for level in zip(*(labels for labels, _ in frame["rows"]), strict=True)
        ]
        if levels:
            table = table.set_index([pandas.Index(level) for level in levels])
            table.index.names = frame["levels"]
        return table

    def to_csv(self) -> str:
        """Every cell with all its digits, as `--format csv` writes it."""
        return self._answer.csv()

    def to_json(self) -> str:
        """The job and its outputs, as `--format json` writes them."""
        return self._answer.json()

    def to_html(self) -> str:
        """One page with charts and with who learnt what, as `--format html` writes it."""
        return self._answer.html()

    def _repr_html_(self) -> str | None:
        return None if self.lacking else _framed(self.to_html())

    @property
    def _no_answer(self) -> str:
        return f"an answer needs a table for: {', '.join(self.lacking)}"

    @property
    def _answer(self) -> _native.Answer:
        if self._found_answer is None:
            raise InvalidError(self._no_answer)
        return self._found_answer


def _exact(text: str) -> Any:  # noqa: ANN401
    return json.loads(text, parse_float=Decimal, parse_int=Decimal)


def _marked(value: Any) -> Any:  # noqa: ANN401
    """The value with `WITHHELD` for that word, wherever it is a cell and not a label."""
    if isinstance(value, dict):
        return {label: _marked(member) for label, member in value.items()}
    if isinstance(value, list):
        return [_marked(member) for member in value]
    return WITHHELD if isinstance(value, str) and value == WITHHELD else value


def _float(cell: object) -> object:
    if cell is None or cell is WITHHELD:
        return float("nan")
    return float(cell) if isinstance(cell, Decimal) else cell


def _framed(page: str) -> str:
    """A page in a frame of its own, which keeps its style sheet away from the notebook's."""
    style = "width: 100%; height: 40rem; border: 0; resize: vertical"
    return (
        f'<iframe sandbox title="Hushmath" style="{style}" srcdoc="{html.escape(page)}"></iframe>'
    )
