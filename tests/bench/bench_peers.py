"""Runs the same traffic on porel, SimGrid and ns-3, in turns, and prints the ratios."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from harness import BEFORE, BUILD, POREL, PROGRAMS, cpu_seconds

HERE = BUILD / "tests/bench"
ROUNDS = 5


@dataclass
class Case:
    command: list[object]
    messages: int

    def run(self, *wrapper: str) -> tuple[float, str]:
        """The whole command's seconds and its standard error, if every message arrived."""
        words = [*wrapper, *map(str, self.command)]
        start = time.perf_counter()
        run = subprocess.run(words, capture_output=True, text=True, check=False)
        seconds = time.perf_counter() - start
        if run.returncode != 0 or self.arrived(run.stdout) != self.messages:
            sys.exit(f"{' '.join(words)}: not every message arrived\n{run.stdout}{run.stderr}")
        return seconds, run.stderr

    def cpu_seconds(self) -> float:
        before = cpu_seconds()
        self.run()
        return cpu_seconds() - before

    def arrived(self, output: str) -> int:
        ours = self.command[0] in (POREL, BEFORE)
        return json.loads(output)["messages"] if ours else int(output.split()[0])

    def memory(self) -> float:
        """The most MiB resident."""
        return int(self.run("/usr/bin/time", "-f%M")[1].split()[-1]) / 1024


def total(workload: str, count: int, nodes: int) -> int:
    return count if workload == "stream" else count * nodes


def ours(
    folder: str, host: str, workload: str, count: int, nodes: int = 2, porel: Path = POREL
) -> Case:
    scenario = Path(tempfile.mkdtemp(dir=folder), "scenario")
    traffic = porel.parent.parent / "tests/bench/traffic"
    # A path is two lines, through the switch.
    scenario.write_text(
        "[network]\nrate = 2Mbit/s\ndelay = 2.5ms\n"
        f"[process p]\nnode = 1..{nodes}\ncount = {nodes}\n"
        f"command = '{traffic}' {workload} {count} {nodes}\n"
    )
    command = [porel, "run", scenario, "--host", host, "--stats", "/dev/stdout"]
    return Case(command, total(workload, count, nodes))


def peer(name: str, workload: str, count: int, nodes: int = 2) -> Case:
    more = [nodes] if nodes > 2 else []
    return Case([HERE / f"peer-{name}", workload, count, *more], total(workload, count, nodes))


def rates(*cases: Case, rounds: int = ROUNDS) -> list[float]:
    """Median messages a second.  Taking turns spreads the machine's moods over all."""
    times = zip(*([case.run()[0] for case in cases] for _ in range(rounds)))
    return [case.messages / statistics.median(each) for case, each in zip(cases, times)]


def cpu_rates(*cases: Case, rounds: int = ROUNDS) -> list[float]:
    """The same, by CPU time."""
    times = zip(*([case.cpu_seconds() for case in cases] for _ in range(rounds)))
    return [case.messages / statistics.median(each) for case, each in zip(cases, times)]


def show(what: str, figures: str, ratio: float, least: float = 0, most: float = 0) -> None:
    met = ratio <= most if most else ratio >= least
    target = f"at most {most}" if most else f"at least {least}"
    print(f"{what}: {figures}; ratio {ratio:.2f}, target {target}; {'met' if met else 'MISSED'}")
    sys.stdout.flush()


def compare(what: str, we: Case, name: str, they: Case, target: float, before: Case | None) -> None:
    our_rate, their_rate, *earlier = cpu_rates(we, they, *([before] if before else []))
    figures = f"{our_rate:,.0f}/s, {name} {their_rate:,.0f}/s"
    show(what, figures, our_rate / their_rate, least=target)
    for rate in earlier:
        print(f"{what}: the earlier release {rate:,.0f}/s; ratio {our_rate / rate:.2f}", flush=True)


def fibers_beside_simgrid(folder: str) -> None:
    for workload, count, nodes, target in [
        ("ping-pong", 100_000, 2, 2.5),
        ("stream", 200_000, 2, 2.5),
        ("ring", 100, 1000, 1.5),
    ]:
        load = (workload, count, nodes)
        we, they = ours(folder, "fiber", *load), peer("simgrid", *load)
        before = BEFORE and ours(folder, "fiber", *load, BEFORE)
        compare(f"{workload}, fibers", we, "SimGrid", they, target, before)


def processes_beside_peers(folder: str) -> None:
    load = ("ping-pong", 50_000, 2)
    futex = Case([HERE / "peer-futex", 100_000], 100_000)
    before = BEFORE and ours(folder, "process", *load, BEFORE)
    what = "ping-pong, processes"
    compare(what, ours(folder, "process", *load), "bare futex", futex, 0.7, before)
    we, ns3 = cpu_rates(ours(folder, "process", *load), peer("ns3", "ping-pong", 20_000))
    print(f"{what}: {we:,.0f}/s, ns-3 {ns3:,.0f}/s; ratio {we / ns3:.2f}")

    tiny = [peer(name, "ping-pong", 5) for name in ("simgrid", "ns3")]
    we, *they = (
        10_000 / rate for rate in rates(ours(folder, "process", "ping-pong", 5), *tiny, rounds=31)
    )
    figures = f"{we:.1f} ms, SimGrid {they[0]:.1f} ms, ns-3 {they[1]:.1f} ms"
    show("tiny run, processes", figures, we / min(they), most=0.25)


def datagrams(folder: str) -> None:
    cases = [
        ours(folder, "fiber", "datagrams", 200_000),
        ours(folder, "fiber", "ping-pong", 200_000),
        peer("ns3", "datagrams", 100_000),
    ]
    # With fewer rounds, the first ratio moves by a quarter from run to run.
    we, connected, ns3 = cpu_rates(*cases, rounds=41)
    what = "datagram ping-pong, fibers, CPU time"
    show(what, f"{we:,.0f}/s, over a connection {connected:,.0f}/s", we / connected, least=1.5)
    print(f"{what}: {we:,.0f}/s, ns-3 UDP {ns3:,.0f}/s; ratio {we / ns3:.2f}")

    few, many = (flood_memory(folder, count) for count in (200_000, 2_000_000))
    show("ten times the flood, memory", f"{many:.1f} MiB, {few:.1f} MiB", many / few, most=1.5)


def flood_memory(folder: str, count: int) -> float:
    """The most MiB resident while datagrams of 1,000 bytes flood a line of 9,600 bit/s."""
    scenario = Path(folder, "flood")
    actor = f"command = '{PROGRAMS}/datagram-actor'"
    scenario.write_text(
        f"[network]\nrate = 9600bit/s\n[process a]\nnode = 1\n{actor} burst,2,b,{count},1000\n"
        f"[process b]\nnode = 2\n{actor} collect,60000\n"
    )
    words = ["/usr/bin/time", "-f%M", str(POREL), "run", str(scenario), "--host", "fiber"]
    run = subprocess.run(words, capture_output=True, text=True, check=True)
    return int(run.stderr.split()[-1]) / 1024


def growth(folder: str) -> None:
    rings = [ours(folder, "fiber", "ring", 100, nodes) for nodes in (1000, 10_000)]
    small, large = rates(*rings, rounds=3)
    figures = f"{1e6 / large:.1f} us a message, ring of 1,000 {1e6 / small:.1f} us"
    show("ring of 10,000, fibers", figures, small / large, most=2)

    cases = [ours(folder, "fiber", "ping-pong", count) for count in (100_000, 1_000_000)]
    few, many = (case.messages / rate for case, rate in zip(cases, rates(*cases, rounds=3)))
    show("ten times the messages, time", f"{many:.2f} s, {few:.2f} s", many / few, most=11)
    few, many = (min(case.memory() for _ in range(3)) for case in cases)
    # Address randomisation alone moves the figure by a few pages.
    show("ten times the messages, memory", f"{many:.1f} MiB, {few:.1f} MiB", many / few, most=1.05)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for part in (fibers_beside_simgrid, processes_beside_peers, datagrams, growth):
            part(folder)


if __name__ == "__main__":
    main()
