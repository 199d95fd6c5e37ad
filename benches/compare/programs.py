"""Builds or installs each contender when a row first needs it, and records its version."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from compare.failure import Failure
from compare.paths import PACKAGE, ROOT

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "hushmath" / "compare"
CARGO = os.environ.get("CARGO", "cargo")
PROGRAMS = [
    "hushmath",
    *(f"hushmath-{name}" for name in ["compare", "player", "proxy", "server", "dealer"]),
]
BENCHES = ["aes", "mkbfv", "pool", "she", "spdz"]

Command = list[str]


class Programs:
    def __init__(self, hushmath: Path | None, rust: Path | None) -> None:
        self._hushmath, self._rust = hushmath, rust
        self._peers: dict[str, Command | None] = {}
        self.versions: dict[str, str] = {}
        self.skipped: dict[str, str] = {}

    @cached_property
    def built(self) -> dict[str, Path]:
        """Has each of `PROGRAMS` and `BENCHES`."""
        return _build()

    @property
    def hushmath(self) -> Path:
        return self._hushmath or self.built["hushmath"]

    @property
    def rust(self) -> str:
        return str(self._rust or self.built["hushmath-compare"])

    def peer(self, name: str) -> Command | None:
        """A peer that cannot be installed is skipped."""
        installers: dict[str, Callable[[], tuple[Command, str]]] = {
            "tfhe-ntt": lambda: ([self.rust, "tfhe-ntt"], _crate_version("tfhe-ntt")),
            "fhe.rs": lambda: ([self.rust, "fhe"], _crate_version("fhe")),
            "Lattigo": _lattigo,
            "OpenFHE": lambda: _wheel("openfhe", "openfhe_bfv", _python_3_10()),
            "SEAL": lambda: _wheel("seal", "seal_bfv", sys.executable),
            "phe": lambda: _wheel("phe", "phe_paillier", sys.executable),
            "spu": lambda: _wheel("spu", "spu_mpc", sys.executable),
            "openmined.psi": lambda: _wheel("openmined", "openmined_psi", sys.executable),
        }
        if name not in self._peers:
            try:
                self._peers[name], self.versions[name] = installers[name]()
            except _Missing as reason:
                print(f"Skipping {name}: {reason}", file=sys.stderr)
                self._peers[name], self.skipped[name] = None, str(reason)
        return self._peers[name]


class _Missing(Exception):
    pass


def _output(*command: str | Path, otherwise: Exception, cwd: Path = ROOT) -> str:
    try:
        done = subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True)
    except (OSError, subprocess.CalledProcessError) as error:
        print(error, file=sys.stderr)
        raise otherwise from error
    return done.stdout.strip()


def _build() -> dict[str, Path]:
    """Builds with the packages and features of `make test-full`, so that they share their work."""
    failure = Failure("the programs did not build")
    options = _output(ROOT / "scripts" / "full-build-options", otherwise=failure).split()
    options += [f"--bin={name}" for name in PROGRAMS] + [f"--bench={name}" for name in BENCHES]
    options.append("--message-format=json-render-diagnostics")
    messages = map(json.loads, _output(CARGO, "build", *options, otherwise=failure).splitlines())
    return {m["target"]["name"]: Path(m["executable"]) for m in messages if m.get("executable")}


def _crate_version(crate: str) -> str:
    """Finds the newest version that the peers' crate uses: the lock file can hold several."""
    lock = (ROOT / "Cargo.lock").read_text()
    ours = lock.split('name = "hushmath-compare"\n')[1].split("\n\n")[0]
    named = re.findall(rf'"{crate} (\S+)"', ours)
    return str((named or re.findall(rf'name = "{crate}"\nversion = "(\S+)"', lock))[-1])


def _lattigo() -> tuple[Command, str]:
    if not shutil.which("go"):
        raise _Missing("it needs Go")
    program, source, missing = CACHE / "lattigo", PACKAGE / "lattigo", _Missing("it did not build")
    _output("go", "build", "-buildvcs=false", "-o", program, ".", cwd=source, otherwise=missing)
    version = re.findall(r"lattigo/v6 v(\S+)", (source / "go.mod").read_text())[0]
    return [str(program)], version


def _wheel(name: str, module: str, python: str) -> tuple[Command, str]:
    installer = PACKAGE / "environment"
    folder = _output(installer, name, python, otherwise=_Missing("it did not install"))
    interpreter, module = f"{folder}/python", f"compare.peers.{module}"
    _output(interpreter, "-c", f"import {module}", otherwise=_Missing("its wheel does not load"))
    pins = re.findall(r"(?m)^(\S+)==(\S+)", (PACKAGE / "requirements" / f"{name}.txt").read_text())
    package, version = pins[0]
    shown = version if package.startswith(name) else f"in {package} {version}"
    return [interpreter, "-m", module], shown


def _python_3_10() -> str:
    """Finds or installs Python 3.10, the only version that OpenFHE's pinned wheel runs on."""
    own = CACHE / "python3.10"
    # A shim of pyenv is on the path even where it refuses to run.
    for python in ["python3.10", f"{own}/bin/python"]:
        if _succeeds(python, "-c", "import ensurepip"):
            return python
    channel = ["--override-channels", "--channel", "conda-forge"]
    if _succeeds("micromamba", "create", "--yes", "--prefix", str(own), *channel, "python=3.10"):
        return f"{own}/bin/python"
    if _succeeds("pyenv", "prefix", "3.10") or _succeeds("pyenv", "install", "3.10"):
        prefix = _output("pyenv", "prefix", "3.10", otherwise=_Missing("pyenv has no Python 3.10"))
        return f"{prefix}/bin/python"
    raise _Missing("it needs Python 3.10, or micromamba or pyenv to get that")


def _succeeds(*command: str) -> bool:
    found = shutil.which(command[0]) is not None
    return found and subprocess.run(command, capture_output=True).returncode == 0
