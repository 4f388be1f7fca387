"""Times three replays, and checks their output against the model."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from harness import EXAMPLES, POREL, SOURCE
from pubsub_model import Generator, Workload

MEDIUM = Workload(brokers=100, clients=200, commands=2_000, topics=200, churn=0.1, reports=5)
LARGE = Workload(brokers=1_000, clients=2_000, commands=20_000, topics=2_000, churn=0.1, reports=5)
GIB = 2**30


def family_memory(pid: int) -> int:
    """The bytes that a process and its descendants use: their share of pages, and page tables."""
    total, waiting = 0, [pid]
    while waiting:
        folder = Path(f"/proc/{waiting.pop()}")
        try:
            text = (folder / "smaps_rollup").read_text() + (folder / "status").read_text()
            for children in folder.glob("task/*/children"):
                waiting += map(int, children.read_text().split())
        except (FileNotFoundError, ProcessLookupError):
            continue  # It has just ended.
        for line in text.splitlines():
            if line.startswith(("Pss:", "VmPTE:")):
                total += 1024 * int(line.split()[1])
    return total


def replay(path: Path, expected: str, flags: list[str], watch: bool = False) -> tuple[float, int]:
    """Returns the seconds taken and, if watching, the most memory seen."""
    samples, ended = [0], threading.Event()
    start = time.perf_counter()
    run = subprocess.Popen(
        [POREL, "replay", path, *flags], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    )

    def sample() -> None:
        while watch and not ended.wait(1):
            samples.append(family_memory(run.pid))

    watcher = threading.Thread(target=sample)
    watcher.start()
    output, errors = run.communicate()
    seconds = time.perf_counter() - start
    ended.set()
    watcher.join()
    if run.returncode != 0 or output != expected:
        sys.exit(f"the replay of {path.name} went wrong:\n{errors}")
    return seconds, max(samples)


def show(workload: str, figure: float, target: float, unit: str) -> None:
    verdict = "met" if 0 < figure < target else "MISSED"
    print(f"{workload}: {figure:.3g} {unit}; target under {target} {unit}; {verdict}", flush=True)


def replay_generated(workload: Workload, flags: list[str], watch: bool) -> tuple[float, int]:
    case = Generator(1, workload)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "generated.txt")
        path.write_text(case.text())
        return replay(path, case.model.output(), flags, watch)


def describe(workload: Workload, host: str) -> str:
    return (
        f"replay of {workload.brokers} brokers, {workload.clients} clients, "
        f"{workload.commands} commands, {workload.topics} topics ({host})"
    )


def measure(host: str) -> None:
    flags = [] if host == "process" else ["--host", host]
    expected = (SOURCE / "tests/system/replay/handout.expected").read_text()
    times = [replay(EXAMPLES / "handout.txt", expected, flags)[0] for _ in range(11)]
    show(f"replay of the handout ({host})", statistics.median(times), 0.2, "s")
    show(describe(MEDIUM, host), replay_generated(MEDIUM, flags, watch=False)[0], 10, "s")
    seconds, memory = replay_generated(LARGE, flags, watch=True)
    show(describe(LARGE, host), seconds, 60, "s")
    show(describe(LARGE, host), memory / GIB, 4, "GiB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--host", action="append", choices=["process", "fiber"])
    for host in parser.parse_args().host or ["process", "fiber"]:
        measure(host)


if __name__ == "__main__":
    main()
