"""cs_send and cs_receive: what arrives, what is dropped, and when a run with datagrams ends."""

import json

import pytest
from actors import SECOND, Play, cast
from harness import POREL, PROGRAMS, SANITIZED, effort, execute, porel, read_trace, select
from test_captures import dissect

ACTOR = PROGRAMS / "datagram-actor"
MAX_DATAGRAM = 65507
HOSTS = [["--host", "process"], ["--host", "fiber"]]
everywhere = pytest.mark.parametrize("mode", [*HOSTS, ["--live"]], ids=lambda mode: mode[-1])
on_both_hosts = pytest.mark.parametrize("mode", HOSTS, ids=lambda mode: mode[-1])


def process(name, node, steps, service=False):
    return (
        f"[process {name}]\nnode = {node}\ncommand = '{ACTOR}' {steps}\n"
        f"service = {str(service).lower()}\n"
    )


def play(directory, scenario, *flags, faults=(), status=0):
    rules = [word for rule in faults for word in ("--fault", rule)]
    run = Play(directory, scenario, "--trace", "trace", *flags, *rules, status=status)
    run.events = read_trace(directory / "trace")
    return run


def counts(run):
    return [run.stats[f"datagrams_{what}"] for what in ("sent", "received", "overflowed")]


def discards(run):
    return [(e["node"], e["reason"], e.get("seq")) for e in select(run.events, event="discard")]


@everywhere
@pytest.mark.parametrize("local", [False, True], ids=["remote", "local"])
def test_a_datagram_arrives_whole_with_its_sender(tmp_path, mode, local):
    node = 1 if local else 2
    sends = f"send,{node},b,hello send,{node},b, burst,{node},b,2,{MAX_DATAGRAM}"
    # On live nodes, a sender must wait until the receiver has begun.
    steps = {"a": f"sleep,500 {sends}", "b": "receive,-1 receive,-1 sleep,1000 collect,1000"}
    network = "[network]\nrate = 100Mbit/s\ndelay = 0\n"
    run = play(tmp_path, network + cast(ACTOR, local, **steps), *mode)
    assert run.said("b") == [
        "receive 1:a 5 'hello'",
        "receive 1:a 0 ''",
        f"collect 2 {2 * MAX_DATAGRAM} 0",
    ]
    assert counts(run) == [4, 4, 0] and run.stats["messages"] == 4
    sent = select(run.events, layer="transport", event="send")
    assert [(e["pdu"], e["seq"]) for e in sent] == [("unitdata", i) for i in range(4 * (not local))]


@everywhere
def test_bad_calls_are_refused(tmp_path, mode):
    assert play(tmp_path, cast(ACTOR, a="refusals"), *mode).said("a") == ["refusals done"]


def test_the_event_repeats_until_the_datagram_is_taken(tmp_path):
    run = play(tmp_path, cast(ACTOR, a="send,2,b,x", b="event,-1 event,0 receive,0 event,100"))
    assert run.said("b") == [*["event DATAGRAM 1:a"] * 2, "receive 1:a 1 'x'", "event CS_TIMEOUT"]


def test_a_datagram_to_nobody_vanishes_and_is_not_kept_for_a_later_process(tmp_path):
    scenario = cast(ACTOR, a="send,2,b,x send,9,b,x send,9,b,y send,0,b,x", b="receive,1000")
    run = play(tmp_path, scenario + "start = 5s\n")
    assert run.said("a") == ["send CS_OK"] * 4 and run.said("b") == ["receive CS_TIMEOUT"]
    assert sorted(discards(run)) == [(1, "unreachable", 1), (2, "no-process", 0)]
    assert counts(run) == [4, 0, 0] and run.stats["give_ups"] == 0


@pytest.mark.parametrize("bound", ["datagram-queue = 3", "datagram-bytes = 1KiB"])
def test_full_queues_drop_and_count(tmp_path, bound):
    steps = {"a": "burst,2,b,5,300 sleep,1000 burst,2,b,1,300", "b": "sleep,3000 collect,0"}
    run = play(tmp_path, f"[session]\n{bound}\n" + cast(ACTOR, **steps))
    assert run.said("b") == ["collect 3 900 0"] and counts(run) == [6, 3, 3]
    full = [(1, "send-queue-full", 3), (1, "send-queue-full", 4), (2, "receive-queue-full", 5)]
    assert discards(run) == full
    assert [e["seq"] for e in select(run.events, event="SEND", dropped=True)] == [3, 4]
    assert "6 datagrams sent, 3 received, 3 dropped by full queues" in run.stderr


@everywhere
def test_overflows_are_counted_in_every_kind_of_run(tmp_path, mode):
    steps = "send,1,a,x sleep,50 send,1,a,y sleep,50 collect,0"
    run = play(tmp_path, "[session]\ndatagram-queue = 1\n" + cast(ACTOR, a=steps), *mode)
    assert counts(run) == [2, 1, 1]


@on_both_hosts
def test_a_burst_takes_no_time(tmp_path, mode):
    assert Play(tmp_path, cast(ACTOR, a="burst,1,b,100000,8"), *mode).times("a", "burst") == [0]


@on_both_hosts
def test_an_endless_flood_lets_time_pass_and_fills_the_line(tmp_path, mode):
    scenario = process("a", 1, "burst,2,b,-1,100", True) + process("b", 2, "sleep,10000 collect,0")
    run = Play(tmp_path, "[network]\npacket-window = 7\n" + scenario, *mode)
    assert 8 * int(run.said("b")[0].split()[2]) > 0.7 * 64_000 * 10
    assert run.stats["datagrams_overflowed"] > 100_000


@pytest.mark.skipif(SANITIZED, reason="ASan keeps freed memory")
def test_a_longer_flood_takes_no_more_memory(tmp_path):
    def kibibytes(count):
        (tmp_path / "s").write_text(cast(ACTOR, a=f"burst,2,b,{count},1000", b="collect,60000"))
        result = execute("/usr/bin/time", "-f%M", POREL, "run", tmp_path / "s", "--host", "fiber")
        assert result.returncode == 0, result.stderr
        return int(result.stderr.split()[-1])

    assert kibibytes(400_000) < kibibytes(4_000) + 2048


@pytest.mark.skipif(effort(True, False, False), reason="it moves 300 MB")
def test_only_so_much_is_held_back(tmp_path):
    scenario = "[session]\ndatagram-bytes = 16MiB\n[network]\nrate = 1Gbit/s\npacket-size = 4096\n"
    scenario += cast(ACTOR, a="burst,2,b,200,60000 sleep,100000 " * 25, b="collect,7200000")
    run = Play(tmp_path, scenario, "--host", "fiber", "--fault", "delay by=1h")
    received = int(run.said("b")[0].split()[1])
    assert 0.99 * 2**28 < received * 60_000 < 2**28
    assert received + run.stats["pdus_dropped"] == 5000


@pytest.mark.parametrize("size", [20, 1000, 8000])
def test_a_flood_and_a_connection_share_the_line(tmp_path, size):
    scenario = process("flood", 1, f"burst,2,sink,4000,{size}", True)
    scenario += process("sink", 2, "collect,-1", True)
    run = play(tmp_path, scenario + cast(ACTOR, a="transmit,2,b,60", b="await,1,a,60"))
    sent = select(run.events, node=1, layer="transport", event="send")
    first, *_, last = (i for i, e in enumerate(sent) if e["pdu"] == "data")
    share = sum(e["size"] for e in sent[first:last] if e["pdu"] == "unitdata")
    assert 0.4 < share / sum(e["size"] for e in sent[first:last]) < 0.6


@pytest.mark.parametrize("recovery", ["paper", "fast"])
def test_the_largest_datagrams_on_a_slow_line_break_no_connection(tmp_path, recovery):
    scenario = f"[network]\nrate = 2400bit/s\n[transport]\nrecovery = {recovery}\n"
    for node in (1, 2):
        scenario += process("flood" + str(node), node, f"burst,{3 - node},x,8,{MAX_DATAGRAM}", True)
    run = Play(tmp_path, scenario + cast(ACTOR, a="transmit,2,b,20", b="await,1,a,20"))
    assert run.said("b") == ["await done"] and run.stats["give_ups"] == 0


THREE = cast(ACTOR, a="send,2,b,x send,2,b,y send,2,b,z", b="receive,2000 " * 4)


@pytest.mark.parametrize(
    "rule, received",
    [
        ("drop pdu=unitdata seq=1", "xz"),
        ("drop nth=1", "yz"),
        ("drop pdu=data", "xyz"),
        ("corrupt pdu=unitdata nth=3", "xy"),
        ("corrupt pdu=unitdata nth=3 bit=0 detected=true", "xy"),
        ("corrupt seq=1 bit=3 detected=false", "xqz"),
        ("duplicate seq=0", "xxyz"),
        ("delay seq=0 by=1s", "yzx"),
        ("partition nodes=1", ""),
        ("crash process=a on=SEND nth=3", "xy"),
    ],
)
def test_faults_reach_the_program(tmp_path, rule, received):
    run = play(tmp_path, THREE, faults=[rule])
    assert "".join(line[-2] for line in run.said("b") if "TIMEOUT" not in line) == received
    assert len(run.said("a")) == (2 if "crash" in rule else 3)


def test_a_number_does_not_depend_on_what_became_of_earlier_datagrams(tmp_path):
    steps = "send,2,b,x send,2,b,x sleep,100000 send,2,b,y"
    scenario = "[session]\ndatagram-queue = 1\n" + cast(ACTOR, a=steps, b="collect,200000")
    for faults in [], ["down node=1 for=90s"], ["drop nth=1"]:
        events = play(tmp_path, scenario, faults=faults).events
        assert select(events, event="RECEIVE", status="CS_OK")[-1]["seq"] == 2


def test_undetected_damage_flips_one_bit_of_the_data_alone(tmp_path):
    steps = {"a": "burst,2,b,200,3 burst,2,b,5,0", "b": "collect,5000"}
    run = play(tmp_path, cast(ACTOR, **steps), faults=["corrupt detected=false"])
    assert run.said("b") == ["collect 205 600 200"]
    assert {e["bit"] for e in select(run.events, event="corrupt", undetected=1)} == set(range(24))


def test_undetected_damage_is_refused_for_connections(tmp_path):
    (tmp_path / "s").write_text(THREE)
    result = porel("run", tmp_path / "s", "--fault", "corrupt pdu=data detected=false", status=2)
    assert "detected=false is only for pdu=unitdata" in result.stderr


@pytest.mark.parametrize("seed", range(1, 4))
def test_saved_faults_repeat_the_trace_even_across_restarts(tmp_path, seed):
    scenario = process("a", 1, "chatter,2,b,40", True) + process("b", 2, "sleep,6000 collect,0")
    faults = ["drop p=0.2", "duplicate p=0.2 by=0s..1s", "delay p=0.3 by=0s..4s", "corrupt p=0.1"]
    faults += ["corrupt p=0.3 detected=false", "crash node=1 at=1s..2s for=100ms"]
    run = play(tmp_path, scenario, "--seed", seed, "--save-faults", "saved", faults=faults)
    assert "detected=false" in (tmp_path / "saved").read_text()
    assert play(tmp_path, scenario, "--seed", seed, "--faults", "saved").events == run.events


ASK = process("a", 1, "send,2,b,x receive,-1") + process("b", 2, "echo", True)


def test_explore_drops_each_datagram(tmp_path):
    (tmp_path / "s").write_text(ASK)
    result = porel("explore", "run", tmp_path / "s", status=1)
    assert ["1", "2", "2"] in [line.split() for line in result.stdout.splitlines()]
    assert "drop from=1 to=2 pdu=unitdata seq=0 attempt=1" in result.stdout


def test_shrink_keeps_the_one_loss_that_matters(tmp_path):
    (tmp_path / "s").write_text(cast(ACTOR, a="burst,2,b,30,1", b="receive,-1 " * 30))
    faults = ["--fault", "drop p=0.3", "--fault", "delay p=0.5 by=0s..1s"]
    porel("run", "s", *faults, "--save-faults", "all", cwd=tmp_path, status=1)
    porel("shrink", "-o", "few", "run", "s", "--faults", "all", cwd=tmp_path)
    rules = [line for line in (tmp_path / "few").read_text().splitlines() if "unitdata" in line]
    assert len(rules) == 1 and rules[0].startswith("drop from=1 to=2 pdu=unitdata")


@pytest.mark.parametrize(
    "rule", ["drop from=2", "corrupt", "down node=2", "crash node=2", "reset node=1 at=100ms"]
)
def test_waiting_for_a_lost_datagram_is_a_deadlock(tmp_path, rule):
    run = play(tmp_path, ASK, faults=[rule], status=1)
    assert run.stats["verdict"] == "deadlock"
    assert "a on node 1 waits in RECEIVE for a datagram" in run.stats["detail"]


SLOW_WAYS = [
    ("", "delay by=3h"),
    ("", "noise ber=0.003"),
    ("", "down node=2 for=1s"),
    ("[network]\ndelay = 30s\n", "duplicate"),
    ("[network]\nrate = 50bit/s\n", "duplicate"),
]


@pytest.mark.parametrize("network, rule", SLOW_WAYS)
def test_a_datagram_on_its_way_is_no_deadlock(tmp_path, network, rule):
    assert play(tmp_path, network + ASK, faults=[rule]).said("a")[-1] == "receive 2:b 1 'x'"


BUSY = process("c", 3, "chatter,4,d,50", True) + process("d", 4, "collect,-1", True)


def test_busy_services_hide_a_lost_datagram_only_for_a_while(tmp_path):
    held = Play(tmp_path, ASK + BUSY, "--host", "fiber", "--fault", "delay to=2 by=80min")
    assert held.said("a")[-1] == "receive 2:b 1 'x'"
    lost = Play(tmp_path, ASK + BUSY, "--host", "fiber", "--fault", "drop to=2", status=1)
    assert lost.stats["verdict"] == "deadlock"


LAST_WORDS = process("a", 1, "sleep,500 send,2,b,x send,2,b,y") + process(
    "b", 2, "receive,-1 receive,-1 receive,-1", True
)


@pytest.mark.parametrize("network, rule", SLOW_WAYS)
def test_the_run_ends_after_a_service_has_the_last_datagrams(tmp_path, network, rule):
    run = play(tmp_path, network + LAST_WORDS, faults=[rule.replace("duplicate", "delay by=1s")])
    assert run.said("b") == ["receive 1:a 1 'x'", "receive 1:a 1 'y'"]
    assert round(run.stats["simulated_s"] * SECOND) == run.times("b", "receive")[-1]


@pytest.mark.parametrize("faults", [[], ["delay by=300ms"]])
def test_so_does_a_live_run(tmp_path, faults):
    assert len(play(tmp_path, LAST_WORDS, "--live", faults=faults).said("b")) == 2


@pytest.mark.parametrize("rule", ["drop to=2", "crash node=2", "down node=1", "down node=2"])
def test_last_datagrams_that_are_lost_end_the_run_too(tmp_path, rule):
    run = Play(tmp_path, LAST_WORDS + BUSY, "--host", "fiber", "--fault", rule)
    assert run.said("b") == [] and run.stats["simulated_s"] < 30


def test_a_run_is_the_same_on_both_hosts_and_when_calls_are_watched(tmp_path):
    runs = [play(tmp_path, THREE, *mode) for mode in HOSTS]
    runs.append(play(tmp_path, THREE, faults=["kill process=a on=SEND nth=9"]))
    assert len({json.dumps(run.events) for run in runs}) == 1


def test_wireshark_shows_the_names_and_the_data(tmp_path):
    scenario = cast(ACTOR, a="send,2,bee,hi send,2,bee, burst,2,bee,1,300", bee="collect,1000")
    Play(tmp_path, scenario, "--pcap", "run.pcapng")
    rows = [row for row in dissect(tmp_path) if row.get("cs.pdu") == "11"]
    rows = [row for row in rows if row["frame.interface_name"] == "node 1"]
    assert [(row["cs.seq"], row.get("cs.data", "")) for row in rows] == [
        ("0", b"hi".hex()),
        ("1", ""),
        ("2", bytes(i % 251 for i in range(300)).hex()),
    ]
    for row in rows:
        assert (row["cs.from_pname"], row["cs.to_pname"]) == ("a", "bee")
        assert "_ws.expert.message" not in row
