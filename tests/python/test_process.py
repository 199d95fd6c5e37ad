"""How calls live in an interpreter: signals, threads, forks and progress."""

import io
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow
import pytest

import hushmath
from support import PROGRAMS, command, daemons, eventually

# Its daemons would compute for minutes, so a test always finds them at work.
SLOW_JOB = """
name = "slow"
protocol = "spdz"
receivers = ["a"]
align = "position"
parties.a = { max_rows = 20000, columns.x = { min = 0, max = 1000000 } }
parties.b = { max_rows = 20000, columns.x = { min = 0, max = 1000000 } }
outputs.larger = "sum(a.x > b.x)"
"""


def script(code):
    """Starts an interpreter whose temporary folder is `scratch`."""
    Path("scratch").mkdir()
    return subprocess.Popen(
        [sys.executable, "-c", code],
        env={**os.environ, "TMPDIR": str(Path("scratch").resolve())},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def trial_daemons():
    """The ids of the daemons whose homes are in this test's `scratch`."""
    found = subprocess.run(["pgrep", "-f", f"child-daemon -- {Path.cwd()}"], capture_output=True)
    return found.stdout.split()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_leaves_no_daemon_and_no_home(number):
    Path("job.toml").write_text(SLOW_JOB)
    Path("x.csv").write_text("x\n" + "".join(f"{row * 7919 % 10007}\n" for row in range(20000)))
    code = """if True:
        import hushmath, sys
        try:
            hushmath.run("job.toml", {"a": "x.csv", "b": "x.csv"})
        except KeyboardInterrupt:
            print(hushmath.check("job.toml", {"a": "x.csv", "b": "x.csv"})["larger"], flush=True)
            sys.stdin.read()
    """
    with script(code) as process:
        try:
            eventually(
                lambda: len(trial_daemons()) >= 2 and any(Path().glob("scratch/*/*/objects/*"))
            )
        finally:
            process.send_signal(number)
        if number == signal.SIGINT:
            # The interpreter lives on and can be used, and all was gone before the call returned.
            assert process.stdout.readline() == "0\n"
            assert (trial_daemons(), os.listdir("scratch")) == ([], [])
    eventually(lambda: not trial_daemons() and not os.listdir("scratch"))


def test_ctrl_c_stops_a_wait(frames):
    code = """if True:
        import hushmath
        try:
            hushmath.Client("homes/clinic").result("job.toml", wait=True)
        except KeyboardInterrupt:
            print("stopped")
    """
    with daemons(), script(code) as process:
        try:
            eventually(lambda: hushmath.Client("homes/insurer").status("job.toml")["joined"])
        finally:
            process.send_signal(signal.SIGINT)
        assert process.stdout.read() == "stopped\n"


def test_ctrl_c_stops_the_reading_of_a_slow_stream():
    Path("job.toml").write_text(SLOW_JOB)
    batch, ended, given = pyarrow.record_batch({"x": [1]}), threading.Event(), []

    def batches():
        try:
            os.kill(os.getpid(), signal.SIGINT)
            for row in range(20000):
                given.append(row)
                yield batch
                time.sleep(0.01)
        finally:
            ended.set()

    table = pyarrow.RecordBatchReader.from_batches(batch.schema, batches())
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        hushmath.check("job.toml", {"a": table})
    signal.signal(signal.SIGINT, before)
    del table
    eventually(ended.is_set)
    assert len(given) < 20000


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_a_waiting_call_shows_progress_and_lets_other_threads_run(frames, monkeypatch):
    terminal = Terminal()
    monkeypatch.setattr(sys, "stderr", terminal)
    with ThreadPoolExecutor() as threads, daemons():
        waiting = threads.submit(hushmath.Client("homes/clinic").result, "job.toml", wait=True)
        eventually(lambda: "clinic: waiting for" in terminal.getvalue())
        for party, frame in frames.items():
            hushmath.Client(f"homes/{party}").submit("job.toml", frame)
        assert waiting.result()["shared"] == 47
    assert terminal.getvalue().endswith(" \r")


def test_a_forked_process_is_refused_and_does_not_hang(frames):
    code = """if True:
        import hushmath, os, warnings
        warnings.simplefilter("ignore")
        hushmath.check("job.toml", {"clinic": "clinic.csv"})
        if os.fork() == 0:
            try:
                hushmath.check("job.toml", {"clinic": "clinic.csv"})
            except hushmath.InvalidError as error:
                print(error)
    """
    with script(code) as process:
        assert "spawn" in process.stdout.read()


def test_a_trials_daemons_import_nothing_from_the_working_folder(frames):
    for name in ["json", "hushmath"]:
        Path(f"{name}.py").write_text("raise SystemExit")
    assert hushmath.run("job.toml", frames)["shared"] == 47


def test_the_package_has_the_command_line_and_every_daemon():
    assert command("--version").startswith(f"hushmath {hushmath.__version__} ")
    assert "equals the clear one" in command("demo")
    command("plan", "none.toml", exits=2)
    for role in ["dealer", "enclave", "player", "proxy", "server"]:
        program = PROGRAMS / f"hushmath-{role}"
        assert f"Usage: {program.name} " in subprocess.check_output([program, "-h"], text=True)
