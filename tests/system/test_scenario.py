"""Scenario files: what each setting does, and what a bad one is told."""

import pytest
from actors import ACTOR, SECOND, A, B, Play, cast
from harness import porel

TALK = cast(a=A + "bulk,1,3000 " * 4 + "disconnect,1", b=B + "await,1 " * 5)
ONE = f"[process a]\nnode = 1\ncommand = {ACTOR}\n"


def refusal(directory, text, *flags):
    (directory / "s").write_bytes(text.encode() if isinstance(text, str) else text)
    result = porel("run", "s", *flags, cwd=directory, status=2)
    assert result.stdout == "" and result.stderr.count("\n") == 1
    return result.stderr.removeprefix("porel: ")


@pytest.mark.parametrize(
    "text, start",
    [
        ("", "s: there is no [process NAME] section"),
        ("node = 1\n", 's:1: "node" comes before the first [SECTION]'),
        (ONE + "start 1s\n", "s:4: expected [SECTION], KEY = VALUE"),
        (ONE + "[network\n", "s:4: a heading is [NAME]"),
        (ONE + ONE, "s:4: there is a section [process a] already"),
        (ONE + "node = 2\n", "s:4: [process a] node: set twice"),
        (ONE + "colour = red\n", "s: [process a] colour: unknown key; this section has node,"),
        (ONE + "[netwrok]\n", "s: [netwrok] unknown section"),
        (ONE + "start = 5\n", 's: [process a] start: "5" is not a duration'),
        (ONE + "start = -1s\n", 's: [process a] start: "-1s" is not a duration'),
        (ONE + "start = 1,5s\n", 's: [process a] start: "1,5s" is not a duration'),
        (ONE + "start = 2s\n[simulation]\nuntil = 1s\n", "s: [process a] start: after the run's"),
        (ONE + "service = maybe\n", 's: [process a] service: "maybe" is neither true nor false'),
        (ONE + "count = 100001\n", 's: [process a] count: "100001" is not a whole number from 1'),
        (ONE.replace("= 1", "= 0"), 's: [process a] node: "0" is not a whole number from 1 to'),
        (ONE.replace("= 1", "= 65536"), 's: [process a] node: "65536" is not a whole number'),
        (ONE.replace("= 1", "= 1..3"), "s: [process a] node: a range needs count"),
        (ONE.replace(" a]", f" {'n' * 64}]"), f"s: [process {'n' * 64}] a process's name is 1 to"),
        ("[process a]\nnode = 1\n", "s: [process a] command: missing"),
        ("[process a]\ncommand = true\n", "s: [process a] node: missing"),
        ("[process a]\nnode = 1\ncommand = 'x\n", "s: [process a] command: Text ended before"),
        (ONE.rstrip() + " \\q \\\n", "s: [process a] command: Text ended just after"),
        ("[process a]\nnode = 1\ncommand = ./no\n", "s: [process a] command: cannot run ./no: No"),
        ("[process a]\nnode = 1\ncommand = ./s\n", "s: [process a] command: cannot run ./s: Perm"),
        ("[process a]\nnode = 1\ncommand = s\n", "s: [process a] command: cannot run s: it is not"),
        (ONE + "[simulation]\nnew = 1\nformat = 2\n", "s: [simulation] format: this porel reads"),
        (ONE + "[network]\nrate = 0bit/s\n", 's: [network] rate: "0bit/s" is not from 1bit/s'),
        (ONE + "[network]\nrate = 2MB/s\n", 's: [network] rate: "2MB/s" is not a rate'),
        (ONE + "[network]\ndelay = forever\n", "s: [network] delay: this cannot be forever"),
        (ONE + "[network]\npacket-size = 100\n", "s: [network] packet-size: 100 is not a power"),
        (ONE + "[node 1]\npacket-window = 8\n", "s: [node 1] packet-window: 8 needs modulo = 128"),
        (ONE + "[trunk a a]\n", "s: [trunk a a] a trunk joins two different switches"),
        (ONE + "[trunk a b]\n[trunk b a]\n", "s: [trunk b a] there is a trunk a b already"),
        (ONE + "[transport]\nt1 = 0s\n", "s: [transport] t1: 0s is too short"),
        (ONE + "[session]\nqueue = 0\n", 's: [session] queue: "0" is not a whole number from 1'),
        (ONE.encode("utf-16"), "s: this is a binary or UTF-16 file; save it as UTF-8 text"),
        pytest.param(ONE + "#" * 65537, "s:4: a line is at most 65536 bytes", id="long"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_a_bad_scenario_gets_one_message_with_its_place(tmp_path, text, start):
    assert refusal(tmp_path, text).startswith(start)


@pytest.mark.parametrize(
    "flags, start",
    [
        (["--seed", "x"], '--seed: "x" is not a whole number'),
        (["--set", "queue=3"], '--set: "queue=3" is not SECTION.KEY=VALUE'),
        (["--set", "session.size=3"], "--set: [session] size: unknown key"),
        (["--host", "thread"], '--host: "thread" is neither process nor fiber'),
        (["--trace", "no/such"], "cannot write no/such: No such file or directory"),
        (["--stats", "."], "cannot write .: Is a directory"),
        (["--trace", "s"], "cannot write s: it is the input"),
        (["--trace", "x", "--stats", "./x"], "cannot write ./x: two outputs name it"),
        (["--keep", "s/below"], "cannot keep the nodes' directories in s/below"),
        (["--colour"], "Unknown option --colour"),
        (["second"], "usage: porel run"),
    ],
)
def test_a_bad_flag_gets_one_message_and_nothing_runs(tmp_path, flags, start):
    assert refusal(tmp_path, cast(a="print,ran"), *flags).startswith(start)
    assert [path.name for path in tmp_path.iterdir()] == ["s"]


@pytest.mark.parametrize("path", ["/dev/zero", "/", "/no/such/file"])
def test_what_is_no_scenario_is_refused_at_once(path):
    assert path in porel("run", path, status=2).stderr


def test_a_full_disk_is_reported(tmp_path):
    (tmp_path / "s").write_text(TALK)
    result = porel("run", tmp_path / "s", "--trace", "/dev/full", status=2)
    assert "cannot write /dev/full: No space left on device" in result.stderr


def trace_of(directory, text, *flags):
    Play(directory, text, "--trace", "trace", *flags, status=None)
    return (directory / "trace").read_bytes()


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeff" + text,
        lambda text: text.rstrip("\n"),
        lambda text: text.replace("\n", " \t\n\n  "),
        lambda text: text.replace(" = ", "=").replace("[process ", "[ process  "),
        lambda text: "# caf\u00e9\n" + text,
    ],
    ids=["crlf", "cr", "bom", "no-last-newline", "indented", "spaces", "comment"],
)
def test_a_scenario_as_people_save_it_runs_the_same(tmp_path, change):
    assert trace_of(tmp_path, change(TALK)) == trace_of(tmp_path, TALK)


DEFAULTS = """
[simulation]
format = 1
seed = 1
until = forever
watchdog = 20s
[network]
rate = 64kbit/s
delay = 10ms
packet-size = 128
packet-window = 2
modulo = 8
frame-modulo = auto
frame-window = auto
frame-t1 = auto
frame-n2 = auto
[transport]
t1 = auto
t2 = auto
retries = 80
keepalive = 60s
pdu-size = 1024
window = 16
recovery = paper
[session]
queue = 8
"""
TROUBLE = "[faults]\na = drop p=0.2\nb = down node=2 at=0.5s for=3s\n"
IDLE_AT_LAST = TALK.replace("disconnect,1", "sleep,90000") + TROUBLE


def test_the_documented_defaults_are_the_defaults(tmp_path):
    assert trace_of(tmp_path, DEFAULTS + IDLE_AT_LAST) == trace_of(tmp_path, IDLE_AT_LAST)


@pytest.mark.parametrize(
    "setting",
    """simulation.seed=2 simulation.until=1s network.rate=9.6kbit/s network.delay=0.5ms
    network.packet-size=256 network.packet-window=7 network.modulo=128 network.frame-modulo=128
    network.frame-window=1 network.frame-t1=2s network.frame-n2=1 transport.t1=7s transport.t2=1us
    transport.retries=1 transport.keepalive=10s transport.pdu-size=512 transport.window=1
    transport.recovery=fast session.queue=1""".split()
    + ["node 2.delay=1s", "node 2.switch=far", "process b.start=1s"],
)
def test_every_setting_has_an_effect(tmp_path, setting):
    def behaviour(*flags):
        return trace_of(tmp_path, IDLE_AT_LAST, *flags).split(b'"CSBEGIN"', 1)[1]

    assert behaviour("--set", setting) != behaviour()


def test_a_trunk_adds_its_own_delay(tmp_path):
    apart = "[node 1]\nswitch = x\n[node 2]\nswitch = y\n[trunk x y]\ndelay = 2s\n"
    assert Play(tmp_path, cast(a=A, b=B)).times("a", "connect")[0] < SECOND
    assert Play(tmp_path, apart + cast(a=A, b=B)).times("a", "connect")[0] > 4 * SECOND


def test_processes_start_in_the_scenarios_directory_with_shell_quoting(tmp_path):
    folder = tmp_path / "a b"
    folder.mkdir()
    command = r"""sh -c 'pwd; printf "%s|" "$@"' - "two words" '$HOME;*' é"""
    (folder / "s").write_text(f"[process a]\nnode = 1\ncommand = {command}\n", encoding="utf-8")
    assert porel("run", "a b/s", cwd=tmp_path).stdout == f"{folder}\ntwo words|$HOME;*|é|"


@pytest.mark.parametrize("rest, shown", [("", ""), (r"\" '\q'", r'"|\q|'), ("'\udce9'", "\udce9|")])
def test_an_escape_means_the_same_whatever_else_is_on_its_line(tmp_path, rest, shown):
    command = rf"printf %s| 'a\sb\tc\nd' '\\s' {rest}"
    (tmp_path / "s").write_text(
        f"[process a]\nnode = 1\ncommand = {command}\n", encoding="utf-8", errors="surrogateescape"
    )
    assert porel("run", "s", cwd=tmp_path).stdout == "a b\tc\nd|\\s|" + shown


def test_keep_leaves_each_nodes_directory(tmp_path):
    Play(tmp_path, cast(a="visit", b="visit visit"), "--keep", "disks")
    assert [(tmp_path / f"disks/node-{n}/visits").read_text() for n in (1, 2)] == [".", ".."]
