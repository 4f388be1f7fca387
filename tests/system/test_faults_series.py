"""Rules that recur and choose: every=, ranges of nodes, random partitions and note=."""

import pytest
from fault_target import MS, SECOND, Run, process, stream
from harness import porel, select
from test_faults_saved import reproduce, saved_rules


def servers(seconds=60):
    """Services on nodes 1 to 3, and a process on node 4 that keeps the run going."""
    text = "".join(process(f"s{n}", n, f"sleep {3600 * SECOND}", service="true") for n in (1, 2, 3))
    return text + process("keeper", 4, f"sleep {seconds * SECOND}")


def times(events):
    return [e["t"] for e in events]


@pytest.mark.parametrize(
    "keys, seconds",
    [
        ("every=2s until=7s", [2, 4, 6]),
        ("at=1s every=2s until=7s", [1, 3, 5]),
        ("after=3s every=2s until=8s", [5, 7]),
        ("every=25s", [25, 50]),
    ],
)
def test_a_fixed_interval(tmp_path, keys, seconds):
    run = Run(tmp_path, servers(), f"crash node=2 for=1s {keys}")
    assert times(run.faults("crash", node=2)) == [t * SECOND for t in seconds]
    assert times(run.faults("restart", node=2)) == [(t + 1) * SECOND for t in seconds]


def test_each_strike_draws_its_node_interval_and_length(tmp_path):
    run = reproduce(tmp_path, servers(), "crash node=1..3 every=1s..2s for=0s..1s until=50s")
    crashes = run.faults("crash")
    gaps = [b - a for a, b in zip([0, *times(crashes)], times(crashes))]
    assert {e["node"] for e in crashes} == {1, 2, 3}
    assert SECOND <= min(gaps) < 1200 * MS and 1800 * MS < max(gaps) <= 2 * SECOND
    assert len({e["for"] for e in crashes}) == len(crashes) == len(saved_rules(tmp_path))
    assert 48 * SECOND <= crashes[-1]["t"] < 50 * SECOND


def test_a_single_strike_draws_its_node_from_the_seed(tmp_path):
    runs = [Run(tmp_path, servers(), "crash node=1..3", flags=["--seed", s]) for s in range(12)]
    assert {tuple(e["node"] for e in run.faults()) for run in runs} == {(1,), (2,), (3,)}


def test_random_partitions_have_two_sides_and_take_them_all(tmp_path):
    run = reproduce(tmp_path, servers(), "partition nodes=random every=300ms for=100ms")
    assert len({e["nodes"] for e in run.faults("partition")}) == 2**4 - 2


def test_a_series_without_an_end_hides_no_deadlock(tmp_path):
    waiters = process("a", 1, "connect 2 b hear 2") + process("b", 2, "connect 1 a hear 1")
    run = reproduce(tmp_path, waiters + "[node 3]\n", "crash node=3 every=10s for=1s", status=1)
    assert run.stats["verdict"] == "deadlock"


def test_an_injected_series_counts_from_the_call(tmp_path):
    steps = f"sleep {10 * SECOND} inject 'crash node=1 every=2s for=0s until=5s'"
    run = Run(tmp_path, servers() + process("demon", 4, steps))
    assert times(run.faults("crash")) == [12 * SECOND, 14 * SECOND]


def leaders():
    """Node N notes that it leads at second N, and node 3 again at second 4."""
    last = {1: "", 2: "", 3: f"sleep {SECOND} note leader again"}
    return process("keeper", 4, f"sleep {9 * SECOND}") + "".join(
        process(f"p{n}", n, f"sleep {n * SECOND} note leader term{n} {last[n]} sleep {8 * SECOND}")
        for n in last
    )


@pytest.mark.parametrize(
    "rule, struck",
    [
        ("crash note=leader for=1s", [(1, 1), (2, 2), (3, 3)]),
        ("crash note=leader nth=2", [(2, 2)]),
        ("crash note=leader value=again", [(3, 4)]),
        ("crash note=leader after=2s until=3s", [(2, 2)]),
        ("crash note=leader node=1..2", [(1, 1), (2, 2)]),
        ("kill note=leader process=p2", [(2, 2)]),
        ("pause note=leader node=3 for=1ms", [(3, 3), (3, 4)]),
        ("down note=leader nth=1 for=1s", [(1, 1)]),
        ("skew note=leader nth=1 by=1s", [(1, 1)]),
        ("crash note=leader p=0", []),
        ("crash note=follower", []),
    ],
)
def test_a_note_names_the_target(tmp_path, rule, struck):
    first = Run(tmp_path, leaders(), rule)
    strikes = first.faults(rule.split()[0])
    assert [(e["node"], e["t"]) for e in strikes] == [(n, t * SECOND + 1) for n, t in struck]
    assert ("never fired" in first.stderr) == (not struck)
    reproduce(tmp_path, leaders(), rule)
    assert not any("note=" in saved for saved in saved_rules(tmp_path))


def test_no_side_is_cut_off_from_itself(tmp_path):
    run = reproduce(tmp_path, leaders(), "partition note=leader against=1 for=1ms")
    assert [e["nodes"] for e in run.faults("partition")] == ["2", "3", "3"]
    run = reproduce(tmp_path, leaders(), "partition nodes=random against=1 every=100ms for=1ms")
    assert {e["nodes"] for e in run.faults("partition")} == set("2 3 4 2,3 2,4 3,4 2,3,4".split())


@pytest.mark.parametrize(
    "rule, stopped",
    [("kill process=client at=2s", 1), ("crash node=4 for=2s", 1), ("crash node=1 at=2s", 0)],
)
def test_a_pass_says_that_a_client_was_stopped(tmp_path, rule, stopped):
    scenario = process("server", 1, "boot a", service="true")
    run = Run(tmp_path, scenario + process("client", 4, f"sleep {5 * SECOND}", start="1s"), rule)
    assert run.stats.get("stopped", 0) == ("faults stopped 1 process" in run.stderr) == stopped
    swept = porel("sweep", "--seeds", "1..2", "run", "scenario.ini", "--fault", rule, cwd=tmp_path)
    assert ("In 2 runs that passed, faults stopped a process" in swept.stdout) == stopped


def test_a_partition_at_a_note_cuts_that_node_off_a_while_later(tmp_path):
    run = reproduce(tmp_path, leaders(), "partition note=leader nth=2 at=10ms..20ms for=1s")
    (partition,) = run.faults("partition", nodes="2")
    assert 2010 * MS <= partition["t"] <= 2020 * MS


@pytest.mark.parametrize(
    "rule, cause",
    [
        ("crash node=1..3", "there is no node 3"),
        ("crash node=2..1", "a range runs from a smaller value"),
        ("crash node=1 every=0s", "every: it cannot be 0"),
        ("crash node=1 until=5s", "until= needs note= or every="),
        ("crash node=1 after=5s", "after= needs note= or every="),
        ("crash node=1 every=1s at=5s after=2s", "with every=, give at= or after=, not both"),
        ("crash node=1 every=1s at=5s until=5s", "until= must be later than at="),
        ("crash note=x every=1s", "give note= or every=, not both"),
        ("crash node=1 value=x", "value= needs note="),
        ("crash process=a on=AWAIT every=1s", "give on= or every=, not both"),
        ("drop every=1s", 'drop has no key "every"'),
        ("drop burst=5", "burst= needs p="),
        ("drop p=0.1 burst=0.5", "is not a number from 1 to"),
        ("drop p=0.9 burst=2", "with burst=2, p= is at most 0.6667"),
        ("jitter node=1", "jitter needs by="),
        ("jitter by=-1ms", "only a clock can be set back"),
        ("skew node=1", "skew needs by= or rate="),
        ("skew node=1 rate=0", "is not a number from 0.01 to 100"),
        ("skew node=1 rate=1,01", "such as 1.5"),
        ("skew node=1 rate=nan", "is not a number"),
        ("chaos nodes=1..3", "there is no node 3"),
        ("partition nodes=1 against=3", "there is no node 3"),
        ("partition nodes=1 against=1", "nothing is cut"),
        ("chaos nodes=random", "name the nodes that it may crash"),
        ("chaos until=forever", "chaos cannot be forever"),
        ("chaos kinds=crash", "kinds: crash needs nodes="),
        ("chaos kinds=kill nodes=1", "chaos does not draw kill"),
        ("chaos without=crahs", 'did you mean "crash"'),
        ("chaos kinds=drop without=drop", "no kind of fault is left"),
    ],
)
def test_a_bad_rule_is_refused(tmp_path, rule, cause):
    (tmp_path / "s").write_text(stream(1))
    assert cause in porel("run", tmp_path / "s", "--fault", rule, status=2).stderr


def test_a_live_run_takes_recurring_crashes(tmp_path):
    scenario = process("a", 1, f"sleep {9 * SECOND}", service="true")
    scenario += process("b", 2, f"sleep {1500 * MS}")
    rule = "crash node=1 every=500ms for=100ms until=1100ms"
    run = Run(tmp_path, scenario, rule, flags=["--live"])
    assert len(run.faults("crash", node=1)) == 2 == len(select(run.events, event="restart"))


@pytest.mark.parametrize(
    "rule, cause",
    [
        ("jitter by=1ms", "jitter needs the simulator"),
        ("skew node=1 by=1s", "skew needs the simulator"),
        ("down node=1 every=1s", "down needs the simulator"),
        ("crash note=leader", "crash with note= needs the simulator"),
        ("chaos nodes=1 kinds=drop,skew", "kinds: skew needs the simulator"),
    ],
)
def test_a_live_run_refuses_the_others_by_name(tmp_path, rule, cause):
    (tmp_path / "s").write_text(stream(1))
    assert cause in porel("run", tmp_path / "s", "--live", "--fault", rule, status=2).stderr
