"""The size of an overlap in openmined.psi, by CPU time. It takes the number of keys a side."""

import sys
import time

import private_set_intersection.python as psi

from compare.peers.keys import half_shared
from compare.peers.serve import Offer, serve

# A Golomb-coded set errs with this chance over all the client's keys.
FALSE_POSITIVES = 2**-40


def main(count: int) -> None:
    ours, theirs = half_shared(count)
    shared = len(set(ours) & set(theirs))

    def overlap() -> int:
        reveal_keys = False
        asker, holder = (side.CreateWithNewKey(reveal_keys) for side in (psi.client, psi.server))
        held = holder.CreateSetupMessage(FALSE_POSITIVES, count, theirs, psi.DataStructure.GCS)
        answer = holder.ProcessRequest(asker.CreateRequest(ours))
        return int(asker.GetIntersectionSize(held, answer))

    serve([Offer("join", overlap, lambda size: size == shared, clock=time.process_time)])


if __name__ == "__main__":
    main(int(sys.argv[1]))
