"""The Python module, as the installed porel runs it."""

import ast
import json
import re
import textwrap

import pytest
from harness import INSTALLED, POREL, SANITIZED, execute, read_trace, select, user_environment

MODULE = INSTALLED / "libexec/porel/python"
HEADER = (INSTALLED / "include/porel/cs.h").read_text()
pytestmark = pytest.mark.skipif(SANITIZED, reason="Python cannot load a sanitized library")


def run(directory, *flags, status=0, program=INSTALLED / "bin/porel", **scripts):
    """Runs each script as a process, on nodes 1, 2, ..."""
    scenario = ""
    for node, (name, text) in enumerate(scripts.items(), 1):
        text = "import porel\nfrom porel import *\nbegin()\n" + textwrap.dedent(text)
        (directory / f"{name}.py").write_text(text)
        scenario += f"[process {name}]\nnode = {node}\ncommand = /usr/bin/python3 -B {name}.py\n"
    (directory / "s").write_text(scenario)
    result = execute(program, "run", "s", "--stats", "stats", *flags, cwd=directory)
    assert result.returncode == status, result.stderr
    return result


@pytest.mark.parametrize("flags", [["--fault", "drop p=0.2 pdu=data,ack"], ["--live"]])
def test_every_kind_of_call(tmp_path, flags):
    client = """
        try:
            connect(1, Address(2, "b"))
        except Refused as error:
            print(error.status.name, error.cno)
        connect(1, (2, "b"))
        transmit(1, b"zero\\0byte")
        transmit(1, "não")
        transmit(1, bytearray())
        (node_dir() / "f").write_text("a file")
        transmitf(1, node_dir() / "f")
        print(await_(1), informc(1).items_sent, informc(1).state.name, informn(2).state.name)
        send(Address(2, "b"), "datagram")
        print(receive())
        disconnect(1)
    """
    server = """
        reject(next_event())
        offer = next_event()
        check(offer.kind == EventKind.OFFER and offer.peer == Address(1, "a", 1))
        connect(offer.cno, offer.peer)
        print(await_(offer.cno), awaitl([offer.cno]).data.decode(), await_(offer.cno))
        awaitf(offer.cno, node_dir() / "g")
        transmit(offer.cno, (node_dir() / "g").read_bytes())
        check(next_event().kind == EventKind.DATAGRAM)
        sender, data = receive(wait=0)
        send(sender, data.upper())
        try:
            await_(offer.cno)
        except Disconnected:
            print("disconnected")
    """
    assert run(tmp_path, *flags, a=client, b=server).stdout.splitlines() == [
        "REFUSED 1",
        "b'zero\\x00byte' não b''",
        "b'a file' 4 CONNECTED UP",
        "Datagram(sender=Address(node=2, pname='b', cno=0), data=b'DATAGRAM')",
        "disconnected",
    ]


@pytest.mark.parametrize("program", [POREL, INSTALLED / "bin/porel"], ids=["built", "installed"])
def test_output_is_in_simulation_order_and_survives_a_kill(tmp_path, program):
    script = "for _ in range(3):\n    sleep({})\n    print(self_address().pname, now())\nsleep(9)"
    flags = ["--fault", "kill process=a at=7s"]
    result = run(tmp_path, *flags, program=program, a=script.format(2), b=script.format(1.5))
    assert result.stdout.splitlines() == ["b 1.5", "a 2.0", "b 3.0", "a 4.0", "b 4.5", "a 6.0"]


def test_waits_and_bad_values(tmp_path):
    script = """
        def attempt(function, *arguments):
            try:
                print(function(*arguments))
            except (Error, ValueError, TypeError) as error:
                print(type(error).__name__, now())
        attempt(receive, 0)
        attempt(receive, 0.25)
        attempt(receive, 1e-9)
        attempt(connect, 1, Address(1, "nobody", 1), 0)
        attempt(connect, 2, Address(65537, "b", 1))
        attempt(connect, 2, Address(1, "n" * 64, 1))
        attempt(send, Address(1, "a"), 5)
        attempt(transmit, 9, "x")
        log("100%s %n")
        note("answer", 42)
        label("100%s %n" if records_labels() else "")
        send(Address(1, "a"), "hidden")
        metric("rounds", 3)
    """
    result = run(tmp_path, "--trace", "t", a=script)
    assert result.stdout.splitlines() == [
        "Timeout 0.0",
        "Timeout 0.25",
        "Timeout 0.250001",
        "False",
        *["ValueError 0.250001"] * 2,
        "TypeError 0.250001",
        "Error 0.250001",
    ]
    assert "a] 100%s %n\n" in result.stderr
    assert select(read_trace(tmp_path / "t"), event="note", key="answer", value="42")
    assert select(read_trace(tmp_path / "t"), event="SEND", label="100%s %n")
    assert select(read_trace(tmp_path / "t"), event="metric", name="rounds", value=3)


def test_a_failed_check_names_its_line(tmp_path):
    run(tmp_path, status=1, a="check(1 + 1 == 3)")
    stats = json.loads((tmp_path / "stats").read_text())
    assert stats["verdict"] == "invariant"
    assert stats["cause"] == "a.py:4: CS_ASSERT (check(1 + 1 == 3)) failed"


def test_the_example_spreads_its_rumour_alike_every_time(tmp_path):
    scenario = INSTALLED / "lib/porel/examples/gossip.scenario"
    command = ["porel", "run", scenario, "--fault", "drop p=0.3", "--check-determinism"]
    result = execute(*command, env={**user_environment(), "PATH": f"{INSTALLED}/bin:/usr/bin:/bin"})
    assert result.returncode == 0, result.stderr
    assert sorted(re.findall(r"node (\d) hears", result.stdout)) == list("2345")


def python(code):
    environment = {"PYTHONPATH": str(MODULE)}
    result = execute("/usr/bin/python3", "-Bc", f"import porel\n{code}", env=environment)
    assert result.returncode == 0, result.stderr
    return ast.literal_eval(result.stdout)


def test_properties(tmp_path):
    def cause(**scripts):
        run(tmp_path, status=1, **scripts)
        return json.loads((tmp_path / "stats").read_text())["cause"]

    store = """
        history_ok(history_write("x", 1))
        history_fail(history_cas("x", None, "9"))
        history_ok(history_append("x", "2"))
        history_ok(history_read("x"), {})
        sometimes(False, "a lost\\nmessage")
        sometimes(True, "an answer")
    """
    assert "linearizable" in cause(a=store.format(1))
    assert "leader" in cause(a='agree("leader", 1, "a")', b='agree("leader", 1, None)')
    run(tmp_path, a=store.format(12))
    swept = execute(INSTALLED / "bin/porel", "sweep", "--seed", "1", "run", "s", cwd=tmp_path)
    assert swept.returncode == 1 and "never true\n    python: a lost message\n\n" in swept.stdout


ENTRY = "import dataclasses\nEntry = dataclasses.make_dataclass('Entry', ['term'])\n"


@pytest.mark.parametrize(
    "first, second, status",
    [
        ("b'v'", "'v'", 0),
        ("set('abcdefgh')", "set('hgfedcba')", 0),
        ("{'a': b'1', 'b': Entry(2)}", "{'b': Entry(2), 'a': '1'}", 0),
        ("(1, Entry(1))", "(1, Entry(2))", 1),
    ],
)
def test_values_are_compared_by_their_contents(tmp_path, first, second, status):
    a, b = (f"{ENTRY}agree('entry', 1, {value})" for value in (first, second))
    assert ("FAILED (invariant)" in run(tmp_path, status=status, a=a, b=b).stderr) == status


def test_an_object_that_shows_only_its_address_is_refused(tmp_path):
    refusal = run(tmp_path, status=1, a="agree('entry', 1, [object()])").stderr
    assert "TypeError: values of type object cannot be compared" in refusal


@pytest.mark.parametrize("step, status", [("1 / 0", 1), ("sys.exit(3)", 0)])
def test_an_exception_in_a_thread_fails_the_run(tmp_path, step, status):
    script = f"import sys, threading\nthreading.Thread(target=lambda: {step}).start()"
    assert ("ZeroDivisionError" in run(tmp_path, status=status, a=script).stderr) == status


def test_an_exception_in_a_thread_fails_the_run_with_the_output_closed(tmp_path):
    script = "import sys, threading\nsys.stdout.close()\n"
    run(tmp_path, status=1, a=script + "threading.Thread(target=lambda: 1 / 0).start()")


def test_an_error_can_be_copied():
    copied = "import copy\ne = copy.copy(porel.Lost(porel.Status.LOST, 'gone', 7))\n"
    assert python(copied + "print((type(e).__name__, str(e), e.cno))") == (
        "Lost", "gone (CS_LOST)", 7
    )


def test_a_sweep_names_a_sometimes_that_is_never_reached(tmp_path):
    (tmp_path / "later.py").write_text(
        'import porel as cs\ndef unused():\n    cs.sometimes(True, description="in a module")\n'
    )
    script = """
        import later
        for number in (1, 2):
            sometimes(
                True, f"reached {number}")
        if now() > 5:
            porel.sometimes(True, "too late")
            sometimes(True, f"at {now()}")
    """
    run(tmp_path, a=script)
    with (tmp_path / "s").open("a") as scenario:
        code = "from porel import sometimes as s; 0 and s(1, str(2))"
        scenario.write(f"[process b]\nnode = 1\ncommand = /usr/bin/python3 -B -c '{code}' x\n")
    swept = execute(INSTALLED / "bin/porel", "sweep", "--seed", "1", "run", "s", cwd=tmp_path)
    assert swept.returncode == 1
    assert re.findall(r"^    python: (.*)", swept.stdout, re.MULTILINE) == [
        "<string>:1: s(1, str(2))",
        "a.py:11: sometimes(True, f'at {now()}')",
        "in a module",
        "too late",
    ]


def test_a_script_can_inject_a_power_failure(tmp_path):
    (tmp_path / "faults.py").write_text(
        'import porel\ndef strike():\n    porel.inject("powerfail node=1 for=1s lose=all")\n'
    )
    writer = '(node_dir() / "f").write_text("unsynced")\nsleep(5)'
    striker = "import faults\nsleep(1)\nfaults.strike()\nsleep(2)"
    run(tmp_path, "--trace", "t", a=writer, b=striker)
    assert select(read_trace(tmp_path / "t"), event="lost", change="create", path="f")


def test_the_module_has_the_whole_header():
    code = re.sub(r"/\*.*?\*/|^#.*?$", "", HEADER, flags=re.DOTALL | re.MULTILINE)
    needless = {"cs_address", "cs_pname", "cs_status_name"}
    declared = set(re.findall(r"\b(cs_\w+) \(", code)) - needless
    assert set(python("print(list(porel._library.PROTOTYPES))")) == declared
    for enum, prefix in [("Status", "CS_"), ("EventKind", "CS_EVENT_")]:
        body = re.search(r"enum\s*\{([^}]*)\} Cs" + enum + ";", code)[1]
        names = [name.removeprefix(prefix) for name in re.findall(r"CS_\w+", body)]
        known = python(f"print({{each.name: each.value for each in porel.{enum}}})")
        assert known == {name: value for value, name in enumerate(names) if name != "NONE"}


def test_the_structs_have_the_sizes_of_the_headers(tmp_path):
    names = ["CsAddress", "CsMessage", "CsEvent", "CsConnectionInfo", "CsNodeInfo"]
    sizes = python(f"import ctypes; print([ctypes.sizeof(getattr(porel, n)) for n in {names}])")
    claims = "".join(f'_Static_assert (sizeof ({n}) == {s}, "");\n' for n, s in zip(names, sizes))
    include = f"-I{INSTALLED}/include"
    source = "#include <porel/cs.h>\n" + claims
    assert execute("cc", "-xc", "-fsyntax-only", include, "-", input=source).stderr == ""
