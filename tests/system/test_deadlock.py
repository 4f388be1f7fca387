"""What a run says when nobody can go on."""

import pytest
from actors import ACTOR, A, B, Play, cast
from harness import effort, read_trace, select

CYCLE = "processes wait for each other in a cycle"
ENDED = "a process waits for one that has ended"
ABSENT = "a process waits for one that does not exist"
MISMATCH = "the addresses of two CONNECTs do not match"


def stuck(directory, scenario, *flags, verdict="deadlock"):
    play = Play(directory, scenario, *flags, status=1)
    assert play.stats["verdict"] == verdict
    lines = play.stats["detail"].splitlines()
    assert all(line in play.stderr for line in lines)
    return play.stats["cause"], lines


def edges(directory):
    waits = select(read_trace(directory / "t"), layer="sim", event="waits")
    keys = "process", "node", "primitive", "on", "on_node", "why"
    return [tuple(event[key] for key in keys if key in event) for event in waits]


@pytest.mark.parametrize("host", ["process", "fiber"])
def test_two_cycles_through_one_process(tmp_path, host):
    scenario = cast(
        a=A + "connect,2,3,c,1 awaitl,1,2", b=B + "await,1", c="begin connect,1,1,a,2 await,1"
    )
    assert stuck(tmp_path, scenario, "--trace", "t", "--host", host) == (
        CYCLE,
        [
            "a on node 1 waits in AWAITL for b on node 2 or c on node 3",
            "b on node 2 waits in AWAIT for a on node 1",
            "c on node 3 waits in AWAIT for a on node 1",
            "cycle {a, b}",
            "cycle {a, c}",
            "to break every cycle, remove a (a smallest set)",
        ],
    )
    assert edges(tmp_path) == [
        ("a", 1, "AWAITL", "b", 2),
        ("a", 1, "AWAITL", "c", 3),
        ("b", 2, "AWAIT", "a", 1),
        ("c", 3, "AWAIT", "a", 1),
    ]
    blocked = select(read_trace(tmp_path / "t"), event="blocked")
    assert [event["process"] for event in blocked] == ["a", "b", "c"]
    last = read_trace(tmp_path / "t")[-3:]
    assert [event["event"] for event in last] == ["breaks-cycles", "failure", "end"]
    assert last[0]["process"] == "a"


def test_full_queues_and_disconnect(tmp_path):
    scenario = cast(a=A + "transmit,1,x " * 2, b=B + "transmit,1,y " * 2)
    cause, lines = stuck(tmp_path, scenario, "--set", "session.queue=1")
    assert cause == CYCLE
    assert lines[0].endswith("TRANSMIT for b on node 2, which has not taken what fills the queue")

    cause, lines = stuck(tmp_path, cast(a=A + "disconnect,1", b=B + "event event"), "--trace", "t")
    assert cause == "every process waits, and nothing can wake one"
    assert edges(tmp_path) == [("a", 1, "DISCONNECT", "b", 2), ("b", 2, "NEXT_EVENT")]


def test_connects_in_a_ring(tmp_path):
    scenario = cast(a=A, b="begin connect,1,3,c,1", c=B)
    cause, lines = stuck(tmp_path, scenario)
    assert cause == CYCLE
    assert lines[0].endswith("for b on node 2, which uses its connection 1 for 3:c:1")
    assert "cycle {a, b, c}" in lines


@pytest.mark.parametrize(
    "steps, flags, cause, ending",
    [
        ("begin sleep,2000", [], ENDED, "which has ended: it exited at 2s"),
        ("tick", ["--fault", "kill process=b at=3s"], ENDED, "has ended: it was killed at 3s"),
        ("tick", ["--fault", "restart node=2 at=3s"], ENDED, "it went down with its node at 3s"),
        ("begin,z event event", [], ABSENT, "which gave CSBEGIN the name z"),
        ("begin connect,1,1,a,2", [], MISMATCH, "1:a:1 asks for 2:b:1, and 2:b:1 asks for 1:a:2"),
        ("begin connect,7,1,a,1", [], MISMATCH, "1:a:1 asks for 2:b:1, and 2:b:7 asks for 1:a:1"),
        ("begin connect,1,2,a,1", [], MISMATCH, "1:a:1 asks for 2:b:1, and 2:b:1 asks for 2:a:1"),
        ("begin connect,1,1,A,1", [], MISMATCH, "1:a:1 asks for 2:b:1, and 2:b:1 asks for 1:A:1"),
        ("begin connect,1,1,a,0", [], MISMATCH, "and 2:b:1 asks for 1:a:any"),
    ],
)
def test_a_connect_that_is_never_met(tmp_path, steps, flags, cause, ending):
    found, lines = stuck(tmp_path, cast(a=A, b=steps), "--trace", "t", *flags)
    assert found == cause
    assert lines[0].startswith("a on node 1 waits in CONNECT for b on node 2, ")
    assert lines[0].endswith(ending)
    why = {ENDED: "ended", ABSENT: "absent", MISMATCH: "mismatch"}[cause]
    assert edges(tmp_path)[0] == ("a", 1, "CONNECT", "b", 2, why)


def test_the_peer_is_on_another_node(tmp_path):
    cause, lines = stuck(tmp_path, cast(a=A, other="", b="begin event"))
    assert cause == ABSENT
    assert lines[0].endswith("for b on node 2, which does not exist: b is on node 3")


def test_a_successor_is_not_the_peer(tmp_path):
    scenario = cast(a=A + "await,1", b="begin event accept event") + "service = true\n"
    flags = ["--fault", "restart node=2 at=5s", "--set", "transport.keepalive=forever"]
    cause, lines = stuck(tmp_path, scenario, *flags)
    assert cause == ENDED
    assert lines[0].endswith("b on node 2, which has ended: it went down with its node at 5s")


def test_a_process_that_waits_for_itself(tmp_path):
    steps = "begin connect,1,1,a,2,now connect,2,1,a,1 await,1"
    assert "cycle {a}" in stuck(tmp_path, cast(a=steps))[1]


def test_namesakes_are_told_apart(tmp_path):
    scenario = cast(a="begin,n connect,1,2,n,1 await,1", b="begin,n connect,1,1,n,1 await,1")
    assert "cycle {n@1, n@2}" in stuck(tmp_path, scenario)[1]


def test_a_time_limit_lists_the_waits(tmp_path):
    scenario = cast(a=A + "await,1", b=B + "tick")
    _, lines = stuck(tmp_path, scenario, "--set", "simulation.until=9s", verdict="time-limit")
    assert lines == ["a on node 1 waits in AWAIT for b on node 2", "b on node 2 waits in SLEEP"]


def test_more_than_a_hundred_cycles(tmp_path):
    def steps(me):
        others = (f"connect,{n},1,p{n},{me},now " for n in range(1, 7) if n != me)
        return "begin " + "".join(others) + "event " * 6

    _, lines = stuck(tmp_path, cast(local=True, **{f"p{n}": steps(n) for n in range(1, 7)}))
    assert len({line for line in lines if line.startswith("cycle ")}) == 100
    assert lines[-2] == "and more cycles than these 100"
    assert lines[-1].count("p") == 5 and lines[-1].endswith("(a smallest set)")


def test_a_crowd(tmp_path):
    size = effort(100, 1000, 10_000)
    scenario = "".join(
        f"[process p{n}]\nnode = 1\ncommand = '{ACTOR}' begin connect,1,1,p{(n + 1) % size},2\n"
        for n in range(size)
    )
    cause, lines = stuck(tmp_path, scenario, "--host", "fiber", "--trace", "t")
    assert cause == CYCLE and len(lines) == 33
    assert lines[-2].endswith(f"p19 and {size - 20} more}}")
    assert len(edges(tmp_path)) == size
