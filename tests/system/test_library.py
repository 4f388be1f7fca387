"""What <porel/cs.h> promises, between two nodes and within one, on both hosts."""

import filecmp
import random
import sys

import pytest
from actors import ACTOR, SECOND, A, B, Play, cast
from harness import POREL, SANITIZED, effort, execute, read_trace, select

OK = "transmit CS_OK"


@pytest.fixture(params=["process", "fiber"])
def play(request, tmp_path):
    def run(scenario, *flags, **options):
        return Play(tmp_path, scenario, "--host", request.param, *flags, **options)

    return run


@pytest.fixture(params=["remote", "local"])
def pair(request, play):
    """Processes a and b, joined by connection 1."""

    def run(a, b, *flags, **options):
        local = request.param == "local"
        first = A.replace(",2,b", ",1,b") if local else A
        result = play(cast(local=local, a=first + a, b=B + b), *flags, **options)
        assert (result.stats["pdus_sent"] == 0) == local
        return result.after_connect("a"), result.after_connect("b")

    return run


def test_messages_arrive_whole_and_in_order(pair):
    sizes = [1023, 1024, 1025, 32769, 300_000]
    a = "transmit,1,one transmit,1, " + " ".join(f"bulk,1,{size}" for size in sizes)
    _, b = pair(a, "await,1 " * 8, "--set", "network.rate=100Mbit/s")
    whole = [f"await CS_OK 1 {size} whole" for size in sizes]
    assert b == ["await CS_OK 1 <one>", "await CS_OK 1 <>", *whole, "await CS_DISCONNECTED 1"]


def test_the_largest_message_and_one_byte_more(play):
    most = 256 * 2**20
    size = effort(2**20, 2**24, most)
    a = f"begin connect,1,1,b,1 bulk,1,{most + 1} bulk,1,{size}"
    run = play(cast(local=True, a=a, b=B + "await,1"))
    assert run.after_connect("a") == ["bulk CS_TOO_BIG", "bulk CS_OK"]
    assert run.after_connect("b") == [f"await CS_OK 1 {size} whole"]


def test_a_slot_frees_only_when_the_item_is_taken(pair):
    a = "transmit,1,x transmit,1,y sleep,5000 transmit,1,z,now transmit,1,z,100 event transmit,1,z"
    a, b = pair(a, "sleep,9000 " + "await,1 " * 4, "--set", "session.queue=2")
    assert a == [OK, OK, "transmit CS_QUEUE_FULL", "transmit CS_TIMEOUT", "event WRITABLE 1", OK]
    assert b == [f"await CS_OK 1 <{text}>" for text in "xyz"] + ["await CS_DISCONNECTED 1"]


def test_a_full_queue_makes_transmit_wait(play):
    scenario = cast(a=A + "transmit,1,x transmit,1,y", b=B + "sleep,9000 await,1 await,1")
    first, second = play(scenario, "--set", "session.queue=1").times("a", "transmit")
    assert first < SECOND and 9 * SECOND < second < 10 * SECOND


def test_waits_run_out_on_time(play):
    run = play(cast(a=A + "await,1,now await,1,0 await,1,-5 await,1,250", b=B + "await,1"))
    assert run.after_connect("a") == ["await CS_TIMEOUT 1"] * 4
    [start] = run.times("a", "connect")
    assert run.times("a", "await") == [start, start, start, start + 250_000]


def test_connect_waits_for_a_process_that_has_not_started(play):
    run = play(cast(a=A, b=B) + "start = 10min\n")
    assert run.after_connect("a") == run.after_connect("b") == []
    assert run.times("a", "connect")[0] > 600 * SECOND


def test_a_connect_that_timed_out_is_withdrawn(play):
    a = "begin connect,1,2,b,1,1000 sleep,9000"
    run = play(cast(a=a, b="begin sleep,3000 event,now connect,1,1,a,1,2000"))
    assert run.said("a", 1) == ["connect CS_TIMEOUT"]
    assert run.said("b", 1) == ["event NONE 0", "connect CS_TIMEOUT"]


def test_a_server_accepts_and_rejects_offers(play):
    server = "begin event accept await,0 event,9000 event reject"
    run = play(
        cast(
            s=server,
            a="begin connect,5,1,s,0 transmit,5,hi sleep,60000",
            b="begin sleep,20000 connect,6,1,s,7",
        )
    )
    said = run.said("s", 1)
    assert said[:2] == ["event OFFER fresh 2:a:5", "accept CS_OK"] and said[2].endswith("<hi>")
    assert said[3:] == ["event NONE 0", "event OFFER asked 3:b:6", "reject CS_OK"]
    assert run.said("b", 1) == ["connect CS_REFUSED"]


def test_a_missing_node_is_unreachable(play):
    run = play(cast(a="begin connect,1,9,b,1 connect,1,9,b,1,now event connect,1,0,b,1"))
    assert run.said("a", 1)[:3] == [
        "connect CS_UNREACHABLE",
        "connect CS_PENDING",
        "event FAILED 1 CS_UNREACHABLE",
    ]
    assert run.said("a")[-1] in ("connect CS_UNREACHABLE", "connect CS_INVALID")


def test_events_tell_a_connection_from_start_to_end(play):
    a = "begin connect,1,2,b,1,now event event event await,1 event disconnect,1,now event event,now"
    run = play(cast(a=a, b=B + "transmit,1,x disconnect,1"))
    assert run.said("a", 1) == [
        "connect CS_PENDING",
        "event CONNECTED 1",
        "event READABLE 1",
        "event READABLE 1",
        "await CS_OK 1 <x>",
        "event DISCONNECTED 1",
        "disconnect CS_PENDING",
        "event CLOSED 1",
        "event NONE 0",
    ]
    assert run.after_connect("b") == [OK, "disconnect CS_OK"]


def test_disconnect_waits_for_the_peer_and_frees_the_number(pair):
    a, b = pair(
        "transmit,1,x disconnect,1 transmit,1,y",
        "sleep,5000 transmit,1,z await,1 await,1 disconnect,1 await,1",
    )
    assert a == [OK, "disconnect CS_OK", "transmit CS_NOT_CONNECTED"]
    assert b == [
        "transmit CS_DISCONNECTED",
        "await CS_OK 1 <x>",
        "await CS_DISCONNECTED 1",
        "disconnect CS_OK",
        "await CS_NOT_CONNECTED 1",
    ]


@pytest.mark.parametrize("ending", ["disconnect,1,1", "end", "exit,0", "_exit,0"])
def test_what_was_queued_is_delivered_after_the_sender_has_gone(pair, ending):
    _, b = pair(f"transmit,1,x transmit,1,y {ending}", "sleep,5000 await,1 await,1 await,1")
    assert b == ["await CS_OK 1 <x>", "await CS_OK 1 <y>", "await CS_DISCONNECTED 1"]


def test_death_by_a_signal_aborts_the_connection(pair):
    b = "sleep,9000 await,1 await,1 transmit,1,y event disconnect,1"
    _, b = pair("transmit,1,x sleep,5000 raise,9", b, status=1)
    assert b == [
        "await CS_OK 1 <x>",
        "await CS_LOST 1",
        "transmit CS_LOST",
        "event LOST 1",
        "disconnect CS_OK",
    ]


def test_awaitl_serves_each_ready_connection_in_turn(play):
    flood = "transmit,1,x " * 4
    run = play(
        cast(
            s="begin connect,1,2,a,1 connect,2,3,b,1 sleep,5000 " + "awaitl,1,2 " * 9,
            a=f"begin connect,1,1,s,1 {flood} sleep,9000",
            b=f"begin connect,1,1,s,2 {flood}",
        )
    )
    said = run.said("s", 3)
    served = [line.split()[2] for line in said[:8]]
    assert served in (["1", "2"] * 4, ["2", "1"] * 4)
    assert said[8] == "awaitl CS_DISCONNECTED 2"


def test_files_and_messages_share_one_queue(pair, tmp_path):
    (tmp_path / "full").write_bytes(bytes(range(256)) * 20)
    (tmp_path / "empty").touch()
    a, b = pair(
        "transmitf,1,missing transmitf,1,. transmitf,1,full transmit,1,x transmitf,1,empty",
        "await,1 awaitf,1,no/such awaitf,1,copy awaitf,1,none await,1 awaitf,1,void awaitf,1,none",
    )
    assert a == ["transmitf CS_FILE_ERROR"] * 2 + ["transmitf CS_OK", OK, "transmitf CS_OK"]
    assert b == [
        "await CS_WRONG_KIND 1",
        "awaitf CS_FILE_ERROR",
        "awaitf CS_OK",
        "awaitf CS_WRONG_KIND",
        "await CS_OK 1 <x>",
        "awaitf CS_OK",
        "awaitf CS_DISCONNECTED",
    ]
    assert (tmp_path / "copy").read_bytes() == (tmp_path / "full").read_bytes()
    assert (tmp_path / "void").read_bytes() == b"" and not (tmp_path / "none").exists()


def test_a_file_may_change_once_it_is_queued(pair, tmp_path):
    (tmp_path / "mine").write_text("first")
    (tmp_path / "theirs").write_text("second")
    pair("transmitf,1,mine awaitf,1,mine", "transmitf,1,theirs sleep,5000 awaitf,1,copy")
    assert [(tmp_path / name).read_text() for name in ("copy", "mine")] == ["first", "second"]


def test_a_long_file_crosses_a_lossy_network_in_bounded_memory(tmp_path):
    (tmp_path / "long").write_bytes(random.Random(1).randbytes(effort(2, 100, 100) << 20))
    (tmp_path / "copy.scenario").write_text(
        cast(a=A + "transmitf,1,long", b=B + "awaitf,1,copy")
        + "[network]\npacket-size = 4096\n[transport]\npdu-size = 16000\n"
        + "[faults]\nloss = drop p=0.05\n"
    )
    # A child's peak starts at its parent's size, so a small parent takes the measure.
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    result = execute(sys.executable, "-c", measure, POREL, "run", "copy.scenario", cwd=tmp_path)
    assert result.returncode == 0 and "never fired" not in result.stderr
    assert filecmp.cmp(tmp_path / "long", tmp_path / "copy", shallow=False)
    assert SANITIZED or int(result.stdout.split()[-1]) < 64 * 1024


def test_a_broken_transfer_leaves_the_old_file(play, tmp_path):
    (tmp_path / "long").write_bytes(bytes(200_000))
    (tmp_path / "copy").write_text("old")
    scenario = cast(a=A + "transmitf,1,long await,1", b=B + "awaitf,1,copy")
    run = play(scenario, "--fault", "crash node=1 at=5s")
    assert run.after_connect("b") == ["awaitf CS_LOST"]
    assert (tmp_path / "copy").read_text() == "old"
    assert {p.name for p in tmp_path.iterdir()} == {"long", "copy", "play.scenario", "stats.json"}


def test_informc_counts_both_directions(play):
    a = A + "transmit,1,abc transmit,1,de sleep,5000 informc,1 informc,2"
    run = play(cast(a=a, b=B + "await,1 transmit,1,z sleep,2000 informc,1 sleep,9000"))
    assert run.said("a")[-2] == (
        "informc CS_OK state=2/conn peer=2:b:1 queued=1/1/8 items=2/0 bytes=5/0"
    )
    assert run.said("a")[-1].startswith("informc CS_NOT_CONNECTED")
    assert run.said("b")[-1].endswith("peer=1:a:1 queued=1/1/8 items=1/1 bytes=1/3")


def test_informn_says_what_the_node_has_heard(play):
    a = "begin informn,1 informn,2 connect,1,2,b,1 informn,2 await,1 informn,2"
    run = play(cast(a=a, b=B + "await,1"), "--fault", "crash node=2 at=5s")
    states = [line.split()[1] for line in run.said("a") if line.startswith("informn")]
    assert states == ["up", "unknown", "up", "down"]


def test_misuse_gets_a_status(play):
    long = "n" * 64
    a = f"transmit,1,x end begin,{long} begin, begin begin connect,0,2,b,1 connect,1,2,{long},1"
    a += " connect,1,2,b,1,now connect,1,2,b,2 disconnect,7 null"
    assert play(cast(a=a, b="")).said("a") == [
        "transmit CS_NOT_BEGUN",
        "end CS_NOT_BEGUN",
        "begin CS_INVALID",
        "begin CS_INVALID",
        "begin CS_OK",
        "begin CS_IN_USE",
        "connect CS_INVALID",
        "connect CS_INVALID",
        "connect CS_PENDING",
        "connect CS_IN_USE",
        "disconnect CS_NOT_CONNECTED",
    ] + ["null CS_INVALID"] * 11


def test_a_name_is_unique_on_its_node_and_free_after_csend(play):
    run = play(cast(local=True, a="begin,x sleep,2 end", b="sleep,1 begin,x sleep,2 begin,x"))
    assert [text for _, _, text in run.lines] == [
        "begin CS_OK",
        "begin CS_IN_USE",
        "end CS_OK",
        "begin CS_OK",
    ]


def test_outside_porel_there_is_no_system():
    result = execute(ACTOR, "begin", "transmit,1,x", "sleep,100000", "spawn,1,a,end")
    assert [line.split()[-1] for line in result.stdout.splitlines()] == ["CS_NO_SYSTEM"] * 3


def test_spawn_starts_a_process_on_a_new_node(play):
    a = "spawn,7,kid,visit spawn,7,kid,visit spawn,7,other,end,./missing spawn,0,kid,end"
    run = play(cast(a=a))
    statuses = ["CS_OK", "CS_IN_USE", "CS_FILE_ERROR", "CS_INVALID"]
    assert run.said("a") == [f"spawn {status}" for status in statuses]
    assert run.said("kid") == ["begin CS_OK", "visit 1"] and run.stats["processes"] == 2


def test_polling_does_not_stop_the_clock(pair):
    assert pair("sleep,300 transmit,1,x", "poll,1")[1] == ["poll CS_OK 1 <x>"]


def test_polling_a_disconnect_sees_its_end(pair):
    a, _ = pair("hangup,1 event,now event,now", "sleep,300")
    assert a == ["hangup CS_OK", "event CLOSED 1", "event NONE 0"]


def test_polling_for_a_free_name_does_not_stop_the_clock(play):
    run = play(cast(a="sleep,1 succeed,2,b", b="begin sleep,300"))
    assert run.said("a") == ["succeed CS_OK"]
    assert 300_000 <= run.times("a", "succeed")[0] <= 302_000


def test_new_numbers_and_transaction_names(play):
    said = play(cast(a=f"begin cno cno pname,tm,42 pname,{'p' * 62},1")).said("a", 1)
    first, second = (int(line.split()[1]) for line in said[:2])
    assert first != second and min(first, second) >= 2**31
    assert said[2:] == ["pname CS_OK <tm.42>", "pname CS_TOO_BIG <>"]


def test_each_process_has_its_own_random_stream(play):
    alone = play(cast(a="random random")).said("a")
    together = play(cast(a="random random", b="random random"))
    assert together.said("a") == alone and not set(together.said("b")) & set(alone)
    assert play(cast(a="random random"), "--seed", "2").said("a") != alone


def test_a_restart_loses_memory_and_keeps_the_disk(play):
    scenario = cast(a="sleep,9000", b="count visit tick") + "service = true\n"
    run = play(scenario, "--fault", "crash node=2 at=3s for=1s")
    assert run.said("b") == ["count 11 1", "visit 1", "count 11 1", "visit 2"]


def test_log_goes_to_standard_error_and_the_trace(play, tmp_path):
    run = play(cast(a="""sleep,1500 'log,%s "é"'"""), "--trace", "trace")
    assert '[1.500000s a] %s "é"\n' in run.stderr
    [event] = select(read_trace(tmp_path / "trace"), event="log")
    assert (event["t"], event["process"], event["text"]) == (1_500_000, "a", '%s "é"')


def test_output_appears_in_simulation_order(play):
    run = play(cast(a="sleep,1 print,1 sleep,2 print,3", b="sleep,2 print,2 sleep,2 print,4"))
    assert [text for _, _, text in run.lines] == [f"print {n}" for n in "1234"]
