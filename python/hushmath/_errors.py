"""An exception for each exit code of the command line."""

import json
from collections.abc import Sequence
from typing import ClassVar, TypedDict


class Fault(TypedDict):
    """One thing that is wrong in a table. Rows and columns count from 1."""

    table: str
    row: int | None
    column: int | None
    header: str | None
    message: str


class Error(Exception):
    """Whatever Hushmath refuses or fails at. The message has the cause and the remedy."""

    exit_code: ClassVar[int]

    def __init__(self, message: str, faults: Sequence[Fault] = ()) -> None:
        super().__init__(message)
        self.faults = list(faults)


class TemporaryError(Error):
    """It failed for now, as when a daemon is down: try again."""

    exit_code = 1


class InvalidError(Error):
    """The call, the job or the data is wrong, or the caller is not allowed."""

    exit_code = 2


class NotReadyError(Error):
    """Somebody is still waited for."""

    exit_code = 3


class EndedError(Error):
    """The job has ended for good without a result."""

    exit_code = 4


_CLASSES = {kind.exit_code: kind for kind in Error.__subclasses__()}
# A traceback then shows the name that users catch.
for _kind in (Error, *_CLASSES.values()):
    _kind.__module__ = "hushmath"


def from_json(text: str) -> Error:
    """The exception for an error as the command line prints it."""
    error = json.loads(text)
    return _CLASSES[error["exit_code"]](error["message"], error["faults"])
