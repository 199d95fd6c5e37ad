"""A library in a process of its own, which does one operation at a time on request.

The process makes its keys and prints one line: a JSON list of the operations that it offers, each
with `operation`, `setting` and, under BFV, the `bits` of its Q. To each line `[index, calls]` it
then answers with the shortest time, in seconds, of that many calls of that operation. It checks
every result outside the timing, and exits if one is wrong. The process stays up between requests,
so that the libraries can take turns. It runs in a temporary folder.
"""

import json
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from compare import cores
from compare.failure import Failure
from compare.turns import Entry


@contextmanager
def contender(
    library: str, command: Sequence[str], calls: int, core_count: int = 1
) -> Iterator[list[Entry]]:
    with (
        tempfile.TemporaryDirectory() as folder,
        (log := Path(folder, "errors")).open("w") as errors,
        cores.start(command, core_count, errors, folder) as process,
    ):

        def read() -> str:
            assert process.stdout
            line = process.stdout.readline()
            if not line:
                raise Failure(f"{library} stopped with status {process.wait()}:\n{log.read_text()}")
            return str(line)

        def time(index: int) -> float:
            print(json.dumps([index, calls]), file=process.stdin, flush=True)
            return float(read())

        try:
            yield [
                Entry(library, o["operation"], partial(time, index), o["setting"], o.get("bits"))
                for index, o in enumerate(json.loads(read()))
            ]
        finally:
            process.kill()
