"""Times `llama-build audit` against `auditwheel show` on one wheel.

The two take turns, so that a busy moment falls on both. It exits with 1 if the audit takes more
than twice as long.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time

SLOWEST = 2.0
COMMANDS = {
    "llama-build audit": ("llama_build", "audit"),
    "auditwheel show": ("auditwheel", "show"),
}


def measure(command: tuple[str, ...], wheel: str) -> tuple[float, float]:
    """Seconds on the clock, and of CPU time in all of the command's processes."""
    started, before = time.perf_counter(), os.times()
    result = subprocess.run([sys.executable, "-m", *command, wheel], capture_output=True, text=True)
    if result.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{result.stderr}")
    after = os.times()
    user = after.children_user - before.children_user
    return time.perf_counter() - started, user + after.children_system - before.children_system


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel")
    parser.add_argument("--rounds", type=int, default=5, choices=range(1, 101), metavar="N")
    options = parser.parse_args()
    rounds = [
        [measure(command, options.wheel) for command in COMMANDS.values()]
        for _ in range(options.rounds + 1)
    ]
    # The first round only warms the caches.
    medians = [
        [statistics.median(times) for times in zip(*runs, strict=True)]
        for runs in zip(*rounds[1:], strict=True)
    ]
    for name, (clock, cpu) in zip(COMMANDS, medians, strict=True):
        print(f"{name:<18} {clock:6.2f} s, CPU {cpu:6.2f} s")
    clock, cpu = (ours / theirs for ours, theirs in zip(*medians, strict=True))
    print(f"{'ratio':<18} {clock:6.2f}    CPU {cpu:6.2f}")
    return int(clock > SLOWEST)


if __name__ == "__main__":
    sys.exit(main())
