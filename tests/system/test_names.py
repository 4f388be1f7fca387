"""The name server's primitives, with every return code, and its databases."""

import json
import sqlite3
from contextlib import closing

import pytest
from harness import EXAMPLES, porel, read_trace, select
from snpuc import Replay, expect

TWO = "NETWORK PUC 4\nNETWORK UFES 2\n"


def test_adinome(tmp_path):
    script = """
        PUC:1 ADINOME PUC/a -> 0
        PUC:1 ADINOME PUC/a -> 1
        PUC:2 ADINOME PUC/a -> 1
        PUC:2 ADINOME PUC/SNL -> 1
        PUC:2 ADINOME PUC/ISNL4 -> 1
        PUC:1 ADINOME PUC/A -> 0
        PUC:1 ADINOME PUC/bde-is-full -> 2
        DISKFULL PUC:3
        PUC:3 ADINOME PUC/disk-is-full -> 2
        DISKFREE PUC:3
        PUC:3 ADINOME PUC/ISNL5 -> 0
        PUC:2 ADINOME PUC/bdr-is-full -> 2
        PUC:1 RETNOME PUC/A -> 0
        PUC:2 ADINOME PUC/ação');-- -> 0
        UFES:1 ADINOME PUC/b -> 3
        UFES:1 ADINOME UFRJ/b -> 3
        PUC:4 ENUNOME 2 -> 0 PUC/ISNL5 PUC:3 PUC/a PUC:1 PUC/ação');-- PUC:2
    """
    expect(tmp_path, TWO + script, "--bde-capacity=2", "--bdr-capacity=3")


def test_retnome_and_vernome(tmp_path):
    script = """
        PUC:1 ADINOME PUC/a -> 0
        PUC:1 VERNOME PUC/a -> 0 PUC:1
        PUC:2 VERNOME PUC/a -> 0 PUC:1
        UFES:1 VERNOME PUC/a -> 0 PUC:1
        UFES:1 VERNOME UFES/a -> 1
        UFES:1 VERNOME UFRJ/a -> 1
        UFES:1 VERNOME PUC/SNL -> 0 PUC:4
        UFES:1 VERNOME PUC/ISNL2 -> 0 PUC:2
        PUC:2 RETNOME PUC/a -> 1
        PUC:4 RETNOME PUC/SNL -> 1
        PUC:1 RETNOME PUC/a -> 0
        PUC:1 RETNOME PUC/a -> 1
        PUC:1 VERNOME PUC/a -> 1
        UFES:1 VERNOME PUC/a -> 1
        PUC:2 ADINOME PUC/a -> 0
    """
    expect(tmp_path, TWO + script)


def test_mudnome(tmp_path):
    script = """
        PUC:1 ADINOME PUC/a -> 0
        PUC:2 ADINOME PUC/x -> 0
        PUC:1 MUDNOME UFES/b PUC/a -> 1
        PUC:1 MUDNOME b PUC/a -> 1
        PUC:1 MUDNOME PUC/b/c PUC/a -> 1
        PUC:1 MUDNOME PUC/b PUC/none -> 2
        PUC:1 MUDNOME PUC/b PUC/x -> 2
        PUC:1 MUDNOME PUC/x PUC/a -> 3
        PUC:1 MUDNOME PUC/a PUC/a -> 3
        PUC:1 MUDNOME PUC/SNL PUC/a -> 3
        PUC:1 MUDNOME PUC/b PUC/a -> 0
        PUC:1 ENUNOME 1 -> 0 PUC/b PUC:1
        PUC:3 ENUNOME 2 -> 0 PUC/b PUC:1 PUC/x PUC:2
    """
    expect(tmp_path, TWO + script, "--bde-capacity=1", "--bdr-capacity=2")


def test_enunome_and_enuserv(tmp_path):
    script = """
        PUC:1 ENUSERV -> 0 PUC/SNL PUC:4 UFES/SNL UFES:2
        PUC:1 ENUNOME 1 -> 0
        PUC:1 ENUNOME 2 -> 0
        PUC:1 ADINOME PUC/z -> 0
        PUC:2 ADINOME PUC/m -> 0
        PUC:1 ADINOME PUC/a -> 0
        UFES:1 ADINOME UFES/a -> 0
        PUC:1 ENUNOME 1 -> 0 PUC/a PUC:1 PUC/z PUC:1
        PUC:1 ENUNOME 2 -> 0 PUC/a PUC:1 PUC/m PUC:2 PUC/z PUC:1
        UFES:2 ENUNOME 2 -> 0 UFES/a UFES:1
        CRASH UFES:2
        WAIT 120s
        PUC:1 ENUSERV -> 0 PUC/SNL PUC:4 UFES/SNL UFES:1
    """
    expect(tmp_path, TWO + script)


def test_mudende(tmp_path):
    script = """
        PUC:1 ADINOME PUC/a -> 0
        PUC:3 ADINOME PUC/x -> 0
        UFES:1 ADINOME UFES/u -> 0
        PUC:1 MUDENDE PUC/none PUC:2 -> 1
        PUC:1 MUDENDE UFES/u PUC:2 -> 1
        PUC:1 MUDENDE PUC/a PUC:0 -> 2
        PUC:1 MUDENDE PUC/a PUC:5 -> 2
        PUC:1 MUDENDE PUC/a UFES:2 -> 2
        PUC:1 MUDENDE PUC/a PUC:3 -> 3
        PUC:1 MUDENDE PUC/a PUC:1 -> 0
        PUC:4 MUDENDE PUC/a PUC:2 -> 0
        PUC:1 ENUNOME 1 -> 0
        PUC:2 ENUNOME 1 -> 0 PUC/a PUC:2
        PUC:1 VERNOME PUC/a -> 0 PUC:2
        CRASH PUC:1
        PUC:2 MUDENDE PUC/a PUC:1 -> 2
        UFES:1 VERNOME PUC/a -> 0 PUC:2
        CRASH PUC:2
        PUC:4 MUDENDE PUC/a PUC:2 -> 2
    """
    expect(tmp_path, TWO + script, "--bde-capacity=1")


@pytest.mark.parametrize("removed", [False, True])
def test_a_name_moved_from_a_station_that_is_down_does_not_come_back(tmp_path, removed):
    script = f"""
        PUC:1 ADINOME PUC/a -> 0
        CRASH PUC:1
        PUC:3 MUDENDE PUC/a PUC:2 -> 0
        {"PUC:2 RETNOME PUC/a -> 0" if removed else ""}
        CRASH PUC:4
        RESTART PUC:1
        PUC:1 ENUNOME 1 -> 0
        PUC:1 VERNOME PUC/a -> {1 if removed else "0 PUC:2"}
    """
    assert not expect(tmp_path, TWO + script).noted("lost")


def test_conexao_refusals(tmp_path):
    script = """
        PUC:1 ADINOME PUC/a -> 0
        PUC:2 ADINOME PUC/b -> 0
        PUC:1 CONEXAO PUC/a PUC/a -> 1
        PUC:3 CONEXAO PUC/a PUC/b -> 2
        PUC:3 CONEXAO UFES/a PUC/b -> 2
        PUC:1 CONEXAO PUC/bde-is-full PUC/b -> 2
        UFES:1 CONEXAO UFES/c PUC/none -> 3
        UFES:1 CONEXAO UFES/c UFRJ/b -> 3
        UFES:1 ENUNOME 1 -> 0 UFES/c UFES:1
        CRASH PUC:2
        UFES:1 CONEXAO UFES/c PUC/b -> 4
    """
    run = expect(tmp_path, TWO + script, "--ports=1", "--bde-capacity=1")
    assert len(run.noted("port", event="allocated")) == len(run.noted("port", event="freed"))
    expect(tmp_path, TWO + "PUC:1 CONEXAO PUC/a PUC/b -> 1", "--ports=0")


def test_conexao_follows_the_figure_and_its_ports_are_used_and_freed(tmp_path):
    script = """
        PUC:2 ADINOME PUC/y -> 0
        UFES:1 ADINOME UFES/x -> 0
        PUC:1 CONEXAO PUC/w PUC/y -> 0 10000 10000
        UFES:1 CONEXAO UFES/x PUC/y -> 0 10000 10001
        UFES:1 CONEXAO UFES/x PUC/y -> 0 10001 10002
    """
    run = expect(tmp_path, TWO + script, "--ports=1")
    events = read_trace(run.trace)
    assert "warning" not in run.stderr

    begun, *_ = run.noted("port", station="UFES:1", port=10001)
    events = [e for e in events if e["t"] >= begun.time]
    users = [e for e in select(events, event="CONNECT") if 10000 <= e["cno"] < 20000]
    assert sorted((e["node"], e["cno"], e["status"]) for e in users) == [
        (2, 10002, "CS_OK"),
        (5, 10001, "CS_OK"),
    ]
    # The first ISNL, the far SNL, the far ISNL, and the driver, which is the user.
    sent = select(events, layer="transport", event="send", pdu="data")
    assert [(e["node"], e["peer"]) for e in sent[:4]] == [(5, 4), (4, 2), (2, 5), (5, 7)]
    assert [note.event for note in run.noted("port", station="PUC:2")] == ["allocated", "freed"] * 3


def test_every_request_can_be_unavailable(tmp_path):
    script = """
        CRASH PUC:1
        PUC:1 ADINOME PUC/a -> 5
        PUC:1 RETNOME PUC/a -> 5
        PUC:1 MUDNOME PUC/b PUC/a -> 5
        PUC:1 VERNOME PUC/a -> 5
        PUC:1 ENUNOME 1 -> 5
        PUC:1 MUDENDE PUC/a PUC:2 -> 5
        PUC:1 CONEXAO PUC/a PUC/b -> 5
        PUC:1 ENUSERV -> 5
        CRASH UFES:1
        CRASH UFES:2
        PUC:2 VERNOME UFES/a -> 5
        PUC:2 CONEXAO PUC/a UFES/a -> 5
        LEADER UFES -> none
    """
    expect(tmp_path, TWO + script)


@pytest.mark.parametrize("station", [1, 3, 4])
def test_an_acknowledged_name_survives_crashes(tmp_path, station):
    script = f"""
        PUC:{station} ADINOME PUC/a -> 0
        CRASH PUC:4
        UFES:1 VERNOME PUC/a -> 0 PUC:{station}
        CRASH PUC:{station}
        PUC:2 ADINOME PUC/a -> 1
        CRASH PUC:1
        CRASH PUC:2
        CRASH PUC:3
        RESTART PUC:{station}
        PUC:{station} ENUNOME 1 -> 0 PUC/a PUC:{station}
        UFES:1 VERNOME PUC/a -> 0 PUC:{station}
    """
    expect(tmp_path, TWO + script)


@pytest.mark.parametrize("count", [1, 200])
def test_a_lookup_takes_four_messages_however_many_names_there_are(tmp_path, count):
    names = TWO + "".join(f"PUC:1 ADINOME PUC/{n} -> 0\n" for n in range(count)) + "WAIT 1min\n"
    messages = []
    for lookups in (0, 10):
        script = names + "UFES:1 VERNOME PUC/0 -> 0 PUC:1\n" * lookups
        expect(tmp_path, script, "--timeout=720h", "--stats", "stats.json")
        messages.append(json.loads((tmp_path / "stats.json").read_text())["messages"])
    assert messages[1] - messages[0] == 4 * 10


def test_the_example_gives_one_trace_on_both_hosts(tmp_path):
    text = (EXAMPLES / "names.txt").read_text()
    traces = []
    for host in ("process", "fiber"):
        run = Replay(tmp_path, text, "--fault", "drop p=0.05", "--seed", 3, host=host)
        traces.append(run.trace.read_bytes())
        leaders = [line.split()[-1] for line in run.lines if line.startswith("LEADER")]
        assert leaders == ["PUC:4", "PUC:2", "PUC:2"]
    assert traces[0] == traces[1]


# The databases

KEEP = ("--keep", "nodes")


@pytest.fixture
def nodes(tmp_path):
    expect(tmp_path, TWO + "PUC:1 ADINOME PUC/a -> 0", *KEEP)
    return tmp_path / "nodes"


def test_a_later_run_goes_on_from_kept_directories(tmp_path, nodes):
    script = """
        PUC:1 ADINOME PUC/b -> 0
        PUC:2 ENUNOME 2 -> 0 PUC/a PUC:1 PUC/b PUC:1
    """
    assert expect(tmp_path, TWO + script, *KEEP).noted("RECBDR", station="PUC:4", code=0)


@pytest.mark.parametrize("verb", ["ADINOME PUC/a", "MUDNOME PUC/a PUC/old"])
def test_a_name_is_not_taken_for_the_one_that_an_earlier_run_removed(tmp_path, verb):
    """Each run registers it at the same instant."""
    script = f"""
        CRASH PUC:3
        WAIT 200s
        {"PUC:1 ADINOME PUC/old -> 0" if "old" in verb else ""}
        PUC:1 {verb} -> 0
        PUC:4 VERNOME PUC/a -> 0 PUC:1
        PUC:1 MUDENDE PUC/a PUC:2 -> 0
        PUC:2 RETNOME PUC/a -> 0
    """
    for _ in range(2):
        expect(tmp_path, TWO + script, *KEEP)


def test_an_update_is_not_taken_for_a_repeat_of_one_in_an_earlier_run(tmp_path):
    """Not even by a station that misses the start of the run."""
    script = """
        PUC:1 RETNOME PUC/a -> {}
        WAIT 60s
        PUC:1 ADINOME PUC/b -> 0
        PUC:1 ENUNOME 1 -> 0 PUC/b PUC:1
        PUC:1 RETNOME PUC/b -> 0
    """
    expect(tmp_path, TWO + script.format(1), *KEEP)
    for _ in range(2):
        expect(tmp_path, TWO + script.format(5), *KEEP, "--fault", "crash node=1 at=0s for=80s")


def overwrite(path):
    path.write_bytes(b"not a database\n" * 100)


def truncate(path):
    path.write_bytes(path.read_bytes()[:5000])


def scribble(path):
    data = path.read_bytes()
    path.write_bytes(data[:8192] + b"\xff" * 4096 + data[12288:])


def postdate(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 2")


DAMAGE = [(overwrite, "corrupt"), (truncate, "corrupt"), (scribble, "corrupt"), (postdate, "newer")]


@pytest.mark.parametrize("damage, cause", DAMAGE)
@pytest.mark.parametrize("kind, node, status", [("BDE", 1, 1), ("BDR", 4, 0)])
def test_a_damaged_database_is_named_and_kept(tmp_path, nodes, damage, cause, kind, node, status):
    path = nodes / f"node-{node}/{kind}.sqlite"
    damage(path)
    before = path.read_bytes()
    script = f"""
        PUC:2 VERNOME PUC/a -> 0 PUC:1
        LEADER PUC -> PUC:{3 if kind == "BDR" else 4}
    """
    run = expect(tmp_path, TWO + script, *KEEP, status=status)
    (message,) = [line for line in run.stderr.splitlines() if str(path) in line]
    assert f"cannot use this {kind}" in message and cause in message and "kept" in message
    assert path.read_bytes() == before


def test_a_station_refuses_the_bde_of_another(tmp_path, nodes):
    run = Replay(tmp_path, "NETWORK UFES 1\nWAIT 1s", *KEEP, status=1)
    assert "this is the BDE of PUC:1, not of UFES:1" in run.stderr


def test_a_station_whose_bde_was_moved_away_starts_empty(tmp_path, nodes):
    (nodes / "node-1/BDE.sqlite").unlink()
    script = """
        PUC:1 VERNOME PUC/a -> 1
        PUC:1 ADINOME PUC/a -> 0
    """
    expect(tmp_path, TWO + script, *KEEP)


# The command file

REJECTED = {
    "PUC:1 ADINOME": "expected STATION ADINOME NAME",
    "PUC:1 ADINOME PUC/a b": "expected STATION ADINOME NAME",
    "ADINOME PUC/a": "expected STATION ADINOME NAME",
    "PUC:1 CRASH": "expected CRASH STATION",
    "PUC:1 ADINOME a": "'a' is not of the form network/local",
    "PUC:1 ADINOME PUC/": "'PUC/' is not of the form network/local",
    "PUC:1 VERNOME PUC/a/b": "'PUC/a/b' is not of the form network/local",
    "PUC:1 ADINOME PUC/\udce9": "'PUC/\udce9' is not UTF-8",
    "PUC:1 ADINOME PUC/" + "x" * 252: f"'PUC/{'x' * 76}...' is longer than 255 bytes",
    "PUC:1 ADDNAME PUC/a": "'ADDNAME' is not a request",
    "%s%n": "'%s%n' is not a command",
    "PUC1 ADINOME PUC/a": "'PUC1' is not a station such as PUC:1",
    "PUC:x ENUSERV": "'PUC:x' is not a station such as PUC:1",
    "PUC:5 ENUSERV": "there is no station PUC:5; PUC has 1 to 4",
    "puc:1 ENUSERV": "'puc' is not a network that a NETWORK line has declared",
    "PUC:1 ENUNOME 3": "'3' is neither 1 (this station) nor 2 (its network)",
    "PUC:1 MUDENDE PUC/a 2": "'2' is not a station such as PUC:1",
    "NETWORK PUC 2": "there is already a network PUC",
    "NETWORK X 101": "a network has 1 to 100 stations, not '101'",
    "NETWORK A/B 1": "a network's name is",
    "PARTITION 5s": "expected PARTITION DURATION STATION...",
    "WAIT 5": '"5"',
    "LEADER UFRJ": "'UFRJ' is not a network that a NETWORK line has declared",
}


def test_a_rejected_command_is_named_and_changes_nothing(tmp_path):
    text = TWO + "\n".join(REJECTED) + "\nPUC:1 ENUNOME 2\n"
    (tmp_path / "in.txt").write_bytes(text.encode(errors="surrogateescape"))
    result = porel("names", "in.txt", cwd=tmp_path, status=1)
    messages = [line for line in result.stderr.splitlines() if line.startswith("in.txt:")]
    for (number, reason), message in zip(enumerate(REJECTED.values(), 3), messages, strict=True):
        assert message.startswith(f"in.txt:{number}: ") and reason in message
    assert result.stdout == "PUC:1 ENUNOME 2 -> 0\n"


def test_a_file_as_an_editor_saved_it(tmp_path):
    text = "\ufeffnetwork\tPUC 1 # one\r\n\r\n PUC:1\u00a0adinome PUC/a\rPUC:1 Conexão PUC/b PUC/a"
    (tmp_path / "in.txt").write_bytes(text.encode())
    assert porel("names", tmp_path / "in.txt").stdout.splitlines() == [
        "PUC:1 ADINOME PUC/a -> 0",
        "PUC:1 CONEXAO PUC/b PUC/a -> 0 10000 10001",
    ]
    (tmp_path / "in.txt").write_bytes(text.encode("utf-16"))
    assert "UTF-16" in porel("names", tmp_path / "in.txt", status=2).stderr
    (tmp_path / "in.txt").write_bytes(b"")
    assert porel("names", tmp_path / "in.txt").stdout == ""


@pytest.mark.parametrize("flag", ["--ports=10001", "--bde-capacity=-1", "--timeout=1ms"])
def test_an_impossible_setting_is_refused(flag):
    result = porel("names", EXAMPLES / "names.txt", flag, status=2)
    assert flag.split("=")[0] in result.stderr


def test_settings_are_read_as_everywhere_else(tmp_path):
    """A leading zero is not octal, and a no-break space may stand before a unit."""
    script = "".join(f"PUC:1 ADINOME PUC/n{i} -> {0 if i < 10 else 2}\n" for i in range(11))
    expect(tmp_path, TWO + script, "--bde-capacity=010", "--timeout=20\xa0s")
