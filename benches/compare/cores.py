"""Confines the programs that are timed to a number of cores."""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import IO

from compare.failure import Failure
from compare.paths import PACKAGE


def available() -> list[int]:
    return sorted(os.sched_getaffinity(0))


def start(
    command: Sequence[str | Path], cores: int, stderr: IO[str] | int, folder: str | None = None
) -> subprocess.Popen[str]:
    """Starts a program that, with its children, may use only so many cores and threads."""
    threads = dict.fromkeys(["GOMAXPROCS", "OMP_NUM_THREADS", "RAYON_NUM_THREADS"], str(cores))
    chosen = available()[-cores:]
    return subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=stderr,
        text=True,
        cwd=folder,
        env=os.environ | threads | {"PYTHONPATH": str(PACKAGE.parent)},
        preexec_fn=lambda: os.sched_setaffinity(0, chosen),
    )


def run(
    command: Sequence[str | Path], cores: int, folder: str | None = None
) -> subprocess.CompletedProcess[str]:
    """Runs a program to its end, and returns what it printed."""
    with start(command, cores, subprocess.PIPE, folder) as process:
        output, errors = process.communicate()
    if process.returncode:
        raise Failure(f"{' '.join(map(str, command))} failed:\n{errors}")
    return subprocess.CompletedProcess(command, 0, output, errors)
