"""Exact answers from data that several organisations may not pool.

`plan`, `check` and `run` try a job on one machine. A `Client` takes part in a real one.
"""

from hushmath import _native, _programs
from hushmath._client import Client
from hushmath._errors import EndedError, Error, Fault, InvalidError, NotReadyError, TemporaryError
from hushmath._local import check, plan, run
from hushmath._results import WITHHELD, Plan, Result, Withheld
from hushmath._tables import Source, Table

__all__ = [
    "WITHHELD",
    "Client",
    "EndedError",
    "Error",
    "Fault",
    "InvalidError",
    "NotReadyError",
    "Plan",
    "Result",
    "Source",
    "Table",
    "TemporaryError",
    "Withheld",
    "check",
    "plan",
    "run",
]
__version__ = _native.VERSION

_programs.register()
