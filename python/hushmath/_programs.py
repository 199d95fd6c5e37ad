"""The command line and the daemons, as the package's scripts."""

import os
import signal
import sys
from functools import partial

from hushmath import _native

_CHILD = "import sys; sys.path.append(sys.argv.pop(1)); import hushmath.__main__"


def register() -> None:
    """Says how a trial starts its daemons: from this very package, and with nothing else loaded.

    A file in the working folder must not be imported by a process that holds keys.
    """
    packages = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
    _native.start_again_with(sys.executable or "", ["-I", "-S", "-c", _CHILD, packages])


def main(role: str | None = None) -> None:
    """Runs the daemon of a role, or else the command line, and ends the process."""
    # Python's handler would only take note of Ctrl-C, for code that never runs again.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    _native.main(role, [f"hushmath-{role}" if role else "hushmath", *sys.argv[1:]])


dealer = partial(main, "dealer")
enclave = partial(main, "enclave")
player = partial(main, "player")
proxy = partial(main, "proxy")
server = partial(main, "server")
