"""The rows for single operations: NTT, BFV and Paillier."""

import json
import subprocess
from contextlib import ExitStack
from typing import Any

from compare.contender import contender
from compare.programs import Command, Programs
from compare.selection import Selection
from compare.turns import OUR_LIBRARY, Entry, against_fastest, take_turns

WITH_AVX2 = (" with AVX2", "-avx2", 2.5)
NTT_RACES = {
    "avx512-ifma": [WITH_AVX2, (" with IFMA", "", 1.5)],
    "avx512": [WITH_AVX2],
    "avx2": [WITH_AVX2],
}
"""For the ring's best kernel here: each race's label, its programs' suffix, and its target."""
BFV_TARGETS = {
    "multiply and relinearise": 3.0,
    "rotate": 3.0,
    "re-encrypt": 3.0,
    "encrypt": 2.0,
    "decrypt": 2.0,
}
PAILLIER_BITS = 3072
PAILLIER_TARGETS = {"encrypt": 5.0}

Rows = dict[str, tuple[str, float]]
"""For each operation, the name of its row and its target."""


def ntt(programs: Programs, selection: Selection) -> None:
    settings = _settings(programs)
    for label, suffix, target in NTT_RACES.get(settings["kernel"], [("", "", 2.5)]):
        targets = dict.fromkeys(["forward NTT", "inverse NTT"], target)
        for (degree,) in settings["ntt"]:
            rows = _wanted(selection, f"{{}}{label}, N = {degree}", targets)
            if not rows:
                continue
            commands = {
                OUR_LIBRARY: [programs.rust, f"hushmath-ntt{suffix}"],
                "tfhe-ntt": programs.peer("tfhe-ntt") and [programs.rust, f"tfhe-ntt{suffix}"],
            }
            _race(selection, rows, commands, [degree], rounds=40, calls=50)
            selection.note(
                "Each NTT includes a copy of its input, and only our inverse divides by N."
            )
            if suffix:
                selection.note(
                    "With AVX2, tfhe-ntt is release 0.6, which has the same code for AVX2 and on "
                    "the stable compiler none for AVX-512."
                )


def bfv(programs: Programs, selection: Selection) -> None:
    for degree, t, bits in _settings(programs)["bfv"]:
        rows = _wanted(selection, f"BFV {{}}, N = {degree}, Q = {bits} bits", BFV_TARGETS)
        if not rows:
            continue
        commands: dict[str, Command | None] = {OUR_LIBRARY: [programs.rust, "hushmath-bfv"]}
        commands |= {name: programs.peer(name) for name in ["fhe.rs", "OpenFHE", "SEAL"]}
        lattigo = programs.peer("Lattigo")
        commands["Lattigo"] = lattigo and [*lattigo, "bfv"]
        entries = _race(selection, rows, commands, [degree, t, bits], rounds=5, calls=3)
        selection.note(
            f"BFV has t = {t}. Each peer splits a Q of our width into the fewest primes, and its "
            "fastest way to switch keys counts, even where those extra primes exceed the limit for "
            "128-bit security. Encryption is by public key. Slot encoding is not timed, except "
            "that OpenFHE decodes as it decrypts. fhe.rs is built with the stable compiler, and so "
            "without AVX-512."
        )
        selection.note(
            "Our key switching has digits of two or three primes, at most 49 bits wider than P. "
            "That adds about the noise of the fastest peers, whose digits have 49 to 62 bits and "
            "who have no P. Our product is the scaled one, which suits any depth."
        )
        if "re-encrypt" in rows:
            selection.note(
                "Re-encryption is a plain key switch, without re-randomising. fhe.rs and SEAL "
                "offer none."
            )
        for entry in entries:
            if entry.bits != bits:
                selection.note(f"{entry.library} could not have {bits} bits, and had {entry.bits}.")


def paillier(programs: Programs, selection: Selection) -> None:
    rows = _wanted(selection, f"Paillier {{}}, {PAILLIER_BITS} bits", PAILLIER_TARGETS)
    if rows:
        commands = {OUR_LIBRARY: [programs.rust, "hushmath-paillier"], "phe": programs.peer("phe")}
        _race(selection, rows, commands, [PAILLIER_BITS], rounds=8, calls=3)
        selection.note(
            "Our Paillier randomiser is a fixed base to a half-length power, from a table that "
            "is built once for a key and not timed. phe computes r^N."
        )


def _settings(programs: Programs) -> dict[str, Any]:
    """Asks the Rust program for the parameters, since its benchmarks use the same ones."""
    return dict(json.loads(subprocess.check_output([programs.rust, "settings"])))


def _wanted(selection: Selection, template: str, targets: dict[str, float]) -> Rows:
    rows = {operation: (template.format(operation), t) for operation, t in targets.items()}
    return {operation: row for operation, row in rows.items() if selection.wants(row[0])}


def _race(
    selection: Selection,
    rows: Rows,
    commands: dict[str, Command | None],
    arguments: list[int],
    rounds: int,
    calls: int,
) -> list[Entry]:
    entries: list[Entry] = []
    with ExitStack() as stack:
        for library, command in commands.items():
            if command:
                process = contender(library, [*command, *map(str, arguments)], calls)
                entries += [e for e in stack.enter_context(process) if e.operation in rows]
        # Sorting makes the entries of one row run close together in time.
        entries.sort(key=lambda entry: entry.operation)
        take_turns(entries, rounds)
    for operation, (name, target) in rows.items():
        (ours,) = (e for e in entries if e.library == OUR_LIBRARY and e.operation == operation)
        selection.add(against_fastest(name, ours, entries, target))
    return entries
