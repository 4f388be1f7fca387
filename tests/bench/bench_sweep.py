"""Times sweeps of the handout replay at 10% loss: seeds a second, and the gain from two cores."""

import argparse
import resource
import subprocess
import sys
import time

from harness import EXAMPLES, POREL

ROUNDS = 3


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def sweep(host: str, seeds: int, jobs: int) -> tuple[float, float]:
    """Returns the seeds a second, by the wall clock and by CPU time."""
    command = [POREL, "sweep", "--seeds", f"1..{seeds}", f"-j{jobs}", "replay"]
    command += [EXAMPLES / "handout.txt", "--fault", "drop p=0.1", "--host", host]
    wall, cpu = time.perf_counter(), cpu_seconds()
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    wall, cpu = time.perf_counter() - wall, cpu_seconds() - cpu
    if result.returncode != 0 or result.stdout != f"{seeds} runs, seeds 1..{seeds}: all passed\n":
        sys.exit(f"the sweep went wrong:\n{result.stdout}{result.stderr}")
    return seeds / wall, seeds / cpu


def judge(figure: float, target: float) -> str:
    return f"target {target}; {'met' if figure >= target else 'MISSED'}"


def measure(host: str, seeds: int) -> None:
    # In turns, so that a change in the machine's load touches both alike.
    rounds = [(sweep(host, seeds, 1), sweep(host, seeds, 2)) for _ in range(ROUNDS)]
    one, by_cpu = max(single for single, _ in rounds)
    two = max(double for _, double in rounds)[0]
    target = f"; {judge(one, 200)}" if host == "fiber" else ""
    print(f"sweep ({host}), -j1: {one:.0f} seeds a second, {by_cpu:.0f} a CPU second{target}")
    print(f"sweep ({host}), -j2: {two / one:.2f} times -j1; {judge(two / one, 1.7)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=1000, help="a tenth as many for processes")
    seeds = parser.parse_args().seeds
    measure("fiber", seeds)
    measure("process", max(seeds // 10, 2))


if __name__ == "__main__":
    main()
