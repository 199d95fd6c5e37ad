"""Runs a job through real daemons, and reads the time of its joint step from their logs."""

import json
import re
import subprocess
import tempfile
import time
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

from compare import cores
from compare.failure import Failure
from compare.workload import RECEIVER, Workload

TIMEOUT_SECONDS = 600
ACCEPTED = "accepted the input of"
OVER = "the job is over, and its inputs"
# A span of time starts at the latest of the listed log messages, and ends at the other message.
SPANS = {
    "prefhe": {"joint step": ([ACCEPTED], "computed")},
    "mkbfv": {"joint step": ([ACCEPTED], "computed")},
    "spdz": {
        "online phase": (["the online phase begins"], OVER),
        "triples and online phase": ([ACCEPTED, "preprocessed"], OVER),
    },
}


def time_spans(hushmath: Path, protocol: str, workload: Workload, count: int) -> dict[str, float]:
    """Times each span with all daemons on `count` cores. No party runs while a span lasts."""
    all_cores = len(cores.available())
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        homes = Path(folder) / "homes"
        init = [str(hushmath), "init", str(workload.job), f"--protocol={protocol}"]
        advice = cores.run([*init, f"--dir={homes}"], all_cores).stdout
        daemons = re.findall(r"(?m)^(hushmath-\w+) --home (.+) &$", advice)
        logs: list[tuple[subprocess.Popen[str], Path]] = []
        for index, (program, home) in enumerate(daemons):
            log = Path(folder) / f"{index}.log"
            home = homes / Path(home.strip("'")).name
            command = [str(hushmath.with_name(program)), f"--home={home}", "--log-format=json"]
            daemon = cores.start(command, count, stack.enter_context(log.open("w")))
            stack.enter_context(daemon)
            stack.callback(daemon.kill)
            if program in ("hushmath-server", "hushmath-player"):
                logs.append((daemon, log))

        def call(member: str, verb: str, option: str) -> str:
            job, home = homes / "job.toml", f"--home={homes / member}"
            return cores.run([hushmath, verb, job, home, option, "--wait"], all_cores).stdout

        for party, file in workload.inputs.items():
            call(party, "submit", f"--input={file}")
        spans = {}
        for name, (starts, end) in SPANS[protocol].items():
            ended = max(_wait_for(end, daemon, log) for daemon, log in logs)
            started = max(_wait_for(start, *log) for start in starts for log in logs)
            spans[name] = ended - started
        workload.check(call(RECEIVER, "result", "--format=json"))
        return spans


def _wait_for(message: str, daemon: subprocess.Popen[str], log: Path) -> float:
    """Waits until the daemon has logged `message`, and returns the last time that it did."""
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while daemon.poll() is None and time.monotonic() < deadline:
        # What follows the last line break is still being written.
        lines = [line for line in log.read_text().split("\n")[:-1] if f'"{message}' in line]
        if lines:
            return datetime.fromisoformat(json.loads(lines[-1])["timestamp"]).timestamp()
        time.sleep(0.1)
    raise Failure(f"a daemon never logged {message!r}:\n{log.read_text()}")
