"""Two parties in spu, as threads with links in memory, by the CPU time of both.

The arguments are the work, the protocol, the number of rows and the largest value. Compiling is not
timed, but sharing and opening are.
"""

import csv
import json
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import jax.numpy as jnp
import numpy as np
from spu import libspu, psi
from spu.utils import frontend, simulation

from compare.peers.keys import half_shared
from compare.peers.serve import Offer, serve

CONFIGURATIONS: dict[str, dict[str, object]] = {
    "Cheetah": {"protocol": "CHEETAH"},
    "Cheetah on SoftSpokenOT": {
        "protocol": "CHEETAH",
        "cheetah_2pc_config": {"ot_kind": "YACL_Softspoken"},
    },
    # Quicksort takes less than half the time of the default.
    "semi2k": {"protocol": "SEMI2K", "sort_method": "SORT_QUICK"},
}


def on_shares(work: str, protocol: str, rows: int, largest: int) -> Offer:
    a, b = np.random.default_rng().integers(largest, size=(2, rows), dtype=np.uint32, endpoint=True)
    works: dict[str, tuple[Callable[..., Any], list[Any], Any]] = {
        "comparisons": (jnp.less, [a, b], a < b),
        "median": (jnp.sort, [a], np.sort(a)),
    }
    function, columns, expected = works[work]
    names = [f"column{index}" for index in range(len(columns))]
    secret = [libspu.Visibility.VIS_SECRET for _ in columns]
    program, _ = frontend.compile(
        frontend.Kind.JAX, function, columns, {}, names, secret, lambda _: ["answer"]
    )
    config = libspu.RuntimeConfig()
    # The difference of two 32-bit values needs 33 bits, and the next ring has 64.
    config.ParseFromJsonString(json.dumps(CONFIGURATIONS[protocol] | {"field": "FM64"}))
    parties = simulation.Simulator(2, config)
    return Offer(
        work,
        lambda: parties(program, *columns)[0],
        lambda answer: np.array_equal(answer, expected),
        clock=time.process_time,
    )


def shared_keys(count: int) -> Offer:
    """Finds the shared keys with RR22, from CSV to CSV. The first party learns them."""
    keys, links = half_shared(count), libspu.link.Desc()
    for rank, own in enumerate(keys):
        Path(f"{rank}.csv").write_text("\n".join(["key", *own, ""]))
        links.add_party(f"party{rank}", f"memory{rank}")

    def party(rank: int) -> None:
        form = psi.SourceType.SOURCE_TYPE_FILE_CSV
        source = psi.InputParams(form, f"{Path.cwd()}/{rank}.csv", ["key"], keys_unique=True)
        result = psi.OutputParams(form, f"{Path.cwd()}/shared{rank}.csv", disable_alignment=True)
        protocol = psi.PsiProtocolConfig(protocol=psi.PsiProtocol.PROTOCOL_RR22, receiver_rank=0)
        config = psi.PsiExecuteConfig(protocol, source, result)
        psi.psi_execute(config, libspu.link.create_mem(links, rank))

    def both() -> Path:
        with ThreadPoolExecutor(2) as threads:
            list(threads.map(party, range(2)))
        return Path("shared0.csv")

    def is_right(result: Path) -> bool:
        found = [row["key"] for row in csv.DictReader(result.read_text().splitlines())]
        result.unlink()
        return sorted(found) == sorted(set(keys[0]) & set(keys[1]))

    return Offer("join", both, is_right, clock=time.process_time)


def main(work: str, protocol: str, rows: int, largest: int) -> None:
    serve([shared_keys(rows) if protocol == "RR22" else on_shares(work, protocol, rows, largest)])


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]), int(sys.argv[4]))
