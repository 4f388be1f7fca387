"""Loss in bursts, and jitter."""

import itertools
import math
import statistics

import pytest
from actors import cast
from fault_target import MS, TRIANGLE, Run, stream
from harness import PROGRAMS, effort, porel, read_trace, select

DATAGRAM_ACTOR = PROGRAMS / "datagram-actor"
ROOMY = "[session]\ndatagram-queue = 65535\n[network]\nrate = 1Gbit/s\n"


def lost_datagrams(directory, count, rule, seed):
    """For each datagram of two interleaved flows, whether it was dropped."""
    senders = {"a": f"burst,3,c,{count},1", "b": f"burst,3,c,{count},1", "c": "collect,5000"}
    (directory / "s").write_text(ROOMY + cast(DATAGRAM_ACTOR, **senders))
    flags = ["--host", "fiber", "--seed", seed, "--save-faults", "saved"]
    result = porel("run", "s", "--fault", rule, *flags, cwd=directory)
    lost = {1: [False] * count, 2: [False] * count}
    for line in (directory / "saved").read_text().splitlines()[1:]:
        keys = dict(word.split("=") for word in line.split()[1:])
        lost[int(keys["from"])][int(keys["seq"])] = True
    assert f"collect {2 * count - sum(lost[1]) - sum(lost[2])} " in result.stdout
    return lost.values()


@pytest.mark.parametrize("share, length", [(0.1, 5), (0.3, 2.5), (0.05, 20), (0.2, 1)])
def test_share_and_burst_length_agree_with_the_rule(tmp_path, share, length):
    count = effort(5_000, 20_000, 60_000)
    rule = f"drop p={share} burst={length}"
    seeds = range(effort(1, 1, 10))
    flows = [flow for seed in seeds for flow in lost_datagrams(tmp_path, count, rule, seed)]
    bursts = [len(list(run)) for flow in flows for lost, run in itertools.groupby(flow) if lost]
    total = count * len(flows)
    print(f"{rule}: share {sum(bursts) / total:.4f}, mean {statistics.mean(bursts):.3f} of {total}")

    # In a chain of two states, neighbours have this correlation; lengths are geometric.
    correlation = 1 - 1 / length / (1 - share)
    variance = share * (1 - share) * (1 + correlation) / (1 - correlation)
    assert abs(sum(bursts) / total - share) <= 4 * math.sqrt(variance / total)
    standard_error = math.sqrt(length * (length - 1) / len(bursts))
    assert abs(statistics.mean(bursts) - length) <= 4 * standard_error


def test_a_connection_survives_bursts(tmp_path):
    run = Run(tmp_path, stream(200), "drop p=0.1 burst=3")
    assert run.faults("drop") and run.indexes() == list(range(200))


@pytest.mark.parametrize("line", ["node=1", "node=2 direction=in", "trunk=a,b", ""])
def test_jitter_varies_the_delay_and_keeps_the_order(tmp_path, line):
    def arrivals(*flags):
        steps = {"a": "burst,2,b,1,1 sleep,1000 " + "burst,2,b,1,1 sleep,30 " * 40}
        (tmp_path / "s").write_text(TRIANGLE + cast(DATAGRAM_ACTOR, **steps, b="collect,3000"))
        porel("run", "s", "--trace", "trace", *flags, cwd=tmp_path)
        events = read_trace(tmp_path / "trace")
        assert not select(events, layer="lapb", event="timeout")
        return [(e["seq"], e["t"]) for e in select(events, event="RECEIVE", status="CS_OK")]

    steady, varied = arrivals(), arrivals("--fault", f"jitter {line} by=0ms..50ms")
    assert [seq for seq, _ in varied] == [seq for seq, _ in steady] == list(range(41))
    late = [second - first for (_, first), (_, second) in zip(steady, varied)]
    assert min(late) >= 0 and statistics.stdev(late) > 5 * MS


@pytest.mark.parametrize("most", ["5ms", "5s"])
def test_jitter_loses_no_datagram_while_the_links_come_up(tmp_path, most):
    steps = {"a": "burst,2,b,1,1", "b": "receive,-1"}
    (tmp_path / "s").write_text(ROOMY + "delay = 1ms\n" + cast(DATAGRAM_ACTOR, **steps))
    run = ["run", "s", "--host", "fiber", "--fault", f"jitter by=0ms..{most}"]
    assert "all passed" in porel("sweep", "-j1", "--seeds", "1..200", *run, cwd=tmp_path).stdout


def test_a_fixed_jitter_adds_just_that_time(tmp_path):
    def arrival(*rules):
        return Run(tmp_path, stream(1, gap=1000 * MS), *rules).said("sink", "got")[0].t

    assert arrival("jitter node=1 direction=out by=7ms after=1s") == arrival() + 7 * MS


def test_heavy_jitter_loses_no_connection(tmp_path):
    run = Run(tmp_path, stream(50), "jitter by=0s..2s")
    assert run.indexes() == list(range(50)) and run.stats["give_ups"] == 0
