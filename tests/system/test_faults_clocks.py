"""skew: a node's clock, as its programs see it."""

import pytest
from actors import cast
from fault_target import MS, SECOND, Run, process, stream
from harness import select
from test_datagrams import ACTOR, play

on_both_hosts = pytest.mark.parametrize("host", ["process", "fiber"])


def wakings(directory, naps, *rules, host="process"):
    """After each wait on node 1, in seconds: the true time, and what cs_now gave."""
    steps = " ".join(f"receive,{nap * 1000}" for nap in naps)
    run = play(directory, cast(ACTOR, a=steps, b="receive,1000"), "--host", host, faults=rules)
    assert run.times("b", "receive") == [SECOND]
    ends = select(run.events, node=1, event="RECEIVE", status="CS_TIMEOUT")
    return [(e["t"] / SECOND, t / SECOND) for e, t in zip(ends, run.times("a", "receive"))]


@on_both_hosts
@pytest.mark.parametrize(
    "rules, expected",
    [
        (["skew node=1 by=3s"], [(2, 5), (4, 7)]),
        (["skew node=1 by=-3s"], [(2, -1), (4, 1)]),
        (["skew node=1 rate=2"], [(1, 2), (2, 4)]),
        (["skew node=1 rate=0.5 by=1s"], [(4, 3), (8, 5)]),
        (["skew node=1 by=500ms at=1s"], [(1.5, 2), (3.5, 4)]),
        (["skew node=1 by=10s at=1s"], [(1, 11), (3, 13)]),
        (["skew node=1 by=-1s at=1s"], [(3, 2), (5, 4)]),
        (["skew node=1 rate=0.5 for=5s"], [(4, 2), (5, 5)]),
        (["skew node=1 by=1s rate=1.5", "skew node=1 by=2s rate=1.5"], [(1, 5), (2, 7)]),
    ],
)
def test_waits_follow_the_nodes_clock(tmp_path, host, rules, expected):
    assert wakings(tmp_path, [2, 2], *rules, host=host) == expected


def test_no_wait_ends_early_by_the_nodes_clock(tmp_path):
    readings = [read for _, read in wakings(tmp_path, [1] * 20, "skew node=1 rate=0.777")]
    naps = [round((b - a) * SECOND) for a, b in zip([0, *readings], readings)]
    assert set(naps) <= {SECOND, SECOND + 1}


@pytest.mark.parametrize("native", ["false", "true"])
def test_an_injected_skew_is_in_force_when_the_call_returns(tmp_path, native):
    steps = f"inject 'skew node=1 by=5s' boot before sleep {2 * SECOND} boot after"
    run = Run(tmp_path, process("a", 1, steps, native=native))
    assert [line.t for line in run.said("a", "boot")] == [5 * SECOND, 7 * SECOND]
    assert run.stats["simulated_s"] == 2


def test_a_clock_outlasts_a_crash(tmp_path):
    scenario = process("a", 1, "boot a", service="true") + process("b", 2, f"sleep {5 * SECOND}")
    run = Run(tmp_path, scenario, "skew node=1 by=1h", "crash node=1 at=1s for=1s")
    assert [line.t for line in run.said("a", "boot")] == [3600 * SECOND, 3602 * SECOND]


def test_the_layers_keep_true_time(tmp_path):
    def pdus(*rules):
        return Run(tmp_path, stream(), "drop nth=9", *rules).transport("send")

    assert pdus("skew node=1 by=1h rate=3", "skew node=2 by=-1h rate=0.1") == pdus()


def test_the_trace_has_the_beginning_and_the_end(tmp_path):
    run = Run(tmp_path, stream(gap=100 * MS), "skew node=2 by=-3ms rate=1.01 at=1s for=500ms")
    assert run.timeline() == [(SECOND, "skew"), (1500 * MS, "unskew")]
    assert run.faults("skew", node=2, by=-3 * MS, rate="1.01", **{"for": 500 * MS})
