"""What the benchmarks share."""

import time
from pathlib import Path

SCENARIOS = Path(__file__).parent / "scenarios"


def fastest(*contenders, repeats=7):
    """Each one's best time in seconds. They take turns, so that noise falls on all alike."""
    best = [float("inf")] * len(contenders)
    for _ in range(repeats):
        for index, contender in enumerate(contenders):
            start = time.perf_counter()
            contender()
            best[index] = min(best[index], time.perf_counter() - start)
    return best


def show(rows):
    print("| What | Measured | Target or peer |\n|---|---|---|")
    for row in rows:
        print(f"| {' | '.join(row)} |", flush=True)
