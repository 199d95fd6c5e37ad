"""Runs a command, and ends its errors with a line of what its whole tree of processes spent.

This is a small process of its own, because a child's peak memory counts that of its parent.
"""

import json
import resource
import subprocess
import sys
import time

if __name__ == "__main__":
    start = time.perf_counter()
    status = subprocess.call(sys.argv[1:])
    clock, usage = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    spent = [clock, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024]
    print(json.dumps(spent), file=sys.stderr)
    sys.exit(status)
