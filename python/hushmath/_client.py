"""A party or a receiver of a real deployment."""

import json
import os
from typing import Any

from hushmath import _native
from hushmath._results import Result
from hushmath._tables import Path, Table, as_source


class Client:
    """A member's home, from which it takes part in jobs. Every call can be repeated without harm.

    With a `fingerprint` from `plan`, a call does nothing unless the job file still has it. All but
    `result` return what the command of the same name prints with `--format json`.
    """

    def __init__(self, home: Path) -> None:
        self.home = os.path.abspath(home)

    def __repr__(self) -> str:
        return f"Client({self.home!r})"

    def join(self, job: Path, *, fingerprint: str | None = None) -> dict[str, Any]:
        """Approves a job. A receiver also publishes its key."""
        return _parsed(_native.join((self.home, job, fingerprint)))

    def submit(
        self,
        job: Path,
        table: Table,
        *,
        wait: bool = False,
        replace: bool = False,
        fingerprint: str | None = None,
    ) -> dict[str, Any]:
        """Joins a job and uploads this party's table, and returns once that is durable.

        It can `wait` for what must come first, and `replace` other values that it submitted before.
        """
        at = (self.home, job, fingerprint)
        return _parsed(_native.submit(at, as_source(table), wait, replace))

    def status(self, job: Path, *, fingerprint: str | None = None) -> dict[str, Any]:
        """Says who has submitted, and what is waited for. It approves nothing."""
        return _parsed(_native.status((self.home, job, fingerprint)))

    def result(
        self,
        job: Path,
        *,
        wait: bool = False,
        timeout: float | None = None,
        fingerprint: str | None = None,
    ) -> Result:
        """Fetches and decrypts the result. It can `wait` for others, or `timeout` seconds."""
        return Result(_native.fetch((self.home, job, fingerprint), wait, timeout))

    def close(self, job: Path, *, fingerprint: str | None = None) -> dict[str, Any]:
        """As a receiver, has a survey go on with the parties that have submitted."""
        return _parsed(_native.close((self.home, job, fingerprint)))

    def cancel(self, job: Path, *, fingerprint: str | None = None) -> dict[str, Any]:
        """Ends a job before any result is released. A survey's party only withdraws its input."""
        return _parsed(_native.cancel((self.home, job, fingerprint)))


def _parsed(text: str) -> dict[str, Any]:
    return dict(json.loads(text))
