"""What a call shows while it runs."""

import logging
import shutil
import sys
import time

_QUIET_SECONDS = 1.0


class ProgressLine:
    """One line on standard error that is written over, in a terminal or a notebook."""

    def __init__(self) -> None:
        is_watched = sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules)
        self._started = time.monotonic() if is_watched else None
        self._shown = ""

    def show(self, steps: str) -> None:
        """Shows what is being done, once the call has taken long enough for anybody to wonder."""
        if self._started is None or not steps:
            return
        seconds = time.monotonic() - self._started
        if seconds >= _QUIET_SECONDS:
            self._write(f"[{seconds:.0f} s] {steps}"[: shutil.get_terminal_size().columns - 1])

    def clear(self) -> None:
        """Blanks the line, so that other output can take its place."""
        self._write("")

    def log(self, text: str) -> None:
        """Logs what the command line would tell on standard error."""
        self.clear()
        logging.getLogger("hushmath").info("%s", text)

    def _write(self, line: str) -> None:
        if line != self._shown:
            sys.stderr.write("\r" + line.ljust(len(self._shown)) + ("" if line else "\r"))
            sys.stderr.flush()
            self._shown = line
