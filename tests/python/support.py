"""What the tests share: the installed programs, the examples, and real daemons."""

import contextlib
import json
import shutil
import subprocess
import sys
import time
from decimal import Decimal
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = Path(sys.executable).parent


def command(*words, exits=0):
    done = subprocess.run([PROGRAMS / "hushmath", *words], capture_output=True, text=True)
    assert done.returncode == exits, done.stderr
    return done.stdout


def outputs_of(*words):
    printed = command(*words, "--format=json")
    return json.loads(printed, parse_float=Decimal, parse_int=Decimal)["outputs"]


def copy_example(name):
    """Copies an example to the working folder, and gives each party's file."""
    shutil.copytree(ROOT / "examples" / name, ".", dirs_exist_ok=True)
    return {path.stem: path.name for path in sorted(Path().glob("*.csv"))}


def eventually(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@contextlib.contextmanager
def daemons():
    """Makes homes/NAME for each member of job.toml, and runs its server and its dealer."""
    command("init", "job.toml", "--dir", "homes")
    running = [
        subprocess.Popen(
            [PROGRAMS / f"hushmath-{role}", "--home", f"homes/{role}", "--log-level", "info"],
            stderr=subprocess.PIPE,
            text=True,
        )
        for role in ["server", "dealer"]
    ]
    try:
        for process in running:
            assert any("is listening" in line for line in process.stderr)
        yield
    finally:
        for process in running:
            process.terminate()
        for process in running:
            process.communicate()
    assert [process.returncode for process in running] == [0, 0]
