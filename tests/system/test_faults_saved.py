"""--faults and --save-faults."""

import pytest

from harness import effort, porel
from fault_target import MS, TRIANGLE, Run, process, stream

SCENARIO = TRIANGLE + stream(12, 300, 100 * MS, service="sink")
EVERY_KIND = [
    "drop p=0.15",
    "drop from=1 after=1s until=2s..4s",
    "duplicate p=0.2",
    "duplicate p=0.2 by=1ms..1s",
    "delay p=0.2 by=10ms..400ms",
    "corrupt p=0.15",
    "noise ber=1e-4",
    "noise trunk=b,a ber=2e-4",
    "down node=1 at=0.5s..1s for=1s..3s",
    "down trunk=a,b at=0.5s..1s",
    "reset node=2 at=0.5s..1s",
    "partition nodes=1 at=0.5s..1s for=1s..3s oneway=true",
    "crash node=2 at=0.5s..1s for=1s..3s",
    "crash process=sink on=AWAIT nth=2..9 for=1s",
    "restart node=2 at=0.5s..1s",
    "pause process=sink at=0.5s..1s for=1s..3s",
    "drop p=0.1 burst=3",
    "jitter node=1 by=0ms..50ms",
    "jitter trunk=b,a direction=in by=0ms..300ms",
    "skew node=1 by=-1s..1s rate=0.5..2 at=0s..1s for=1s",
    "crash node=2 every=0.2s..1s for=0s..0.2s until=3s",
    "partition nodes=random every=0.5s for=0.2s until=4s",
    "pause node=1..2 every=0.3s for=0s..0.3s until=4s",
    "kill process=source at=0.5s..1s",
    "kill process=source on=TRANSMIT nth=2..9",
]


def saved_rules(directory):
    return (directory / "saved").read_text().splitlines()[1:]


def reproduce(directory, scenario, *rules, seed=1, status=0):
    flags = ["--seed", seed, "--save-faults", "saved"]
    first = Run(directory, scenario, *rules, flags=flags, status=status)
    flags = ["--faults", "saved", "--save-faults", "again"]
    second = Run(directory, scenario, flags=flags, status=status)
    assert second.trace == first.trace
    assert second.lines == first.lines and second.stats == first.stats
    assert (directory / "again").read_text() == (directory / "saved").read_text()
    for rule in saved_rules(directory):
        assert " p=" not in rule and "ber=" not in rule and ".." not in rule
    return second


@pytest.mark.parametrize("rule", EVERY_KIND)
def test_each_kind_is_reproduced(tmp_path, rule):
    seeds = range(2, 2 + effort(1, 1, 20))
    runs = [reproduce(tmp_path, SCENARIO, rule, seed=seed) for seed in seeds]
    assert not any("never fired" in run.stderr for run in runs)
    struck = [bool(run.faults(rule.split()[0])) for run in runs]
    # A run this short may fall between two bursts.
    assert sum(struck) > len(runs) / 2 if "burst" in rule else all(struck)


@pytest.mark.parametrize("seed", range(1, 1 + effort(1, 6, 200)))
def test_all_kinds_together_are_reproduced(tmp_path, seed):
    late_kill = "kill process=source at=20s..200s"
    reproduce(tmp_path, SCENARIO, *EVERY_KIND[:-2], late_kill, seed=seed)


@pytest.mark.parametrize("step", [1, -1])
def test_rules_of_one_instant_are_reproduced(tmp_path, step):
    rules = ["pause process=sink at=1s for=1s", "down node=1 at=1s for=0s"][::step]
    reproduce(tmp_path, stream(gap=100 * MS), *rules)


def test_recording_changes_nothing(tmp_path):
    rules = EVERY_KIND[:8]
    recorded = Run(tmp_path, SCENARIO, *rules, flags=["--save-faults", "saved"])
    assert recorded.trace == Run(tmp_path, SCENARIO, *rules).trace


def test_rules_that_never_fired_are_left_out(tmp_path):
    idle = ["crash node=1 at=1h", "kill process=sink on=AWAITF", "drop p=0", "noise ber=0"]
    reproduce(tmp_path, SCENARIO, "drop nth=9", *idle)
    assert len(saved_rules(tmp_path)) == 1


def test_saved_file_replaces_the_scenarios_rules(tmp_path):
    assert reproduce(tmp_path, SCENARIO + "[faults]\nx = duplicate p=0.3\n").faults()


def test_plain_file_adds_to_the_scenarios_rules(tmp_path):
    (tmp_path / "mine").write_text("drop nth=4\n")
    scenario = SCENARIO + "[faults]\nx = duplicate nth=5\n"
    run = Run(tmp_path, scenario, "corrupt nth=6", flags=["--faults", "mine"])
    assert [e["event"] for e in run.faults()] == ["drop", "duplicate", "corrupt"]


def test_injected_rules_do_not_fire_twice(tmp_path):
    steps = "inject 'duplicate p=0.3' inject 'crash node=2 at=1s for=1s'"
    run = reproduce(tmp_path, SCENARIO + process("demon", 1, steps), "drop p=0.1")
    assert run.faults("duplicate") and len(run.faults("crash")) == 1
    assert {rule.split()[0] for rule in saved_rules(tmp_path)} == {"drop"}


@pytest.mark.parametrize("step", [1, -1])
def test_an_injected_series_that_strikes_with_another_is_reproduced(tmp_path, step):
    injected, given = ["restart node=2 every=1s", "crash node=2 every=500ms for=400ms"][::step]
    demon = process("demon", 1, f"inject '{injected} until=5s' sleep {6000 * MS}")
    reproduce(tmp_path, demon + process("idle", 2, "boot b", service="true"), f"{given} until=5s")


def test_a_cut_whose_window_is_drawn_empty_is_reproduced(tmp_path):
    waiters = process("a", 1, "connect 2 b hear 2") + process("b", 2, "connect 1 a hear 1")
    reproduce(tmp_path, waiters, "drop after=1s..1h until=2s", status=1)


@pytest.mark.parametrize(
    "rule, status",
    [
        ("drop after=5s", 0),
        ("drop from=1 after=5s until=1h", 0),
        ("partition nodes=1 at=5s", 0),
        ("kill process=nobody at=5s", 1),
        ("drop p=0.5", 1),
    ],
)
def test_end_of_a_wait_is_reproduced(tmp_path, rule, status):
    waiters = process("a", 1, "connect 2 b hear 2") + process("b", 2, "connect 1 a hear 1")
    run = reproduce(tmp_path, waiters, rule, status=status)
    assert run.stats["verdict"] == ("deadlock" if status else "passed")


def test_removing_a_line_does_not_shift_the_others(tmp_path):
    rules = [f"drop pdu=data from=1 nth={nth}" for nth in (2, 11)]
    both = Run(tmp_path, stream(20, 100, 2000 * MS), *rules, flags=["--save-faults", "saved"])
    heading, _, second = (tmp_path / "saved").read_text().splitlines()
    (tmp_path / "saved").write_text(f"{heading}\n{second}\n")
    one = Run(tmp_path, stream(20, 100, 2000 * MS), flags=["--faults", "saved"])
    assert [e["seq"] for e in one.faults()] == [both.faults()[1]["seq"]]


def test_seed_flag_overrides_the_files(tmp_path):
    (tmp_path / "saved").write_text("# porel saved faults: format=1 seed=7\n")
    Run(tmp_path, SCENARIO, flags=["--faults", "saved", "--seed", 8, "--save-faults", "saved"])
    assert (tmp_path / "saved").read_text() == "# porel saved faults: format=1 seed=8\n"


CLEAN = "# porel saved faults: format=1 seed=3\ndrop nth=4\nduplicate pdu=ack nth=2\n"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\n# why\n" + CLEAN.replace("\n", " \t\n\n  ").rstrip(),
        CLEAN.replace("drop nth=4", "DROP\tNth=4  # it's the first"),
        CLEAN.replace(" pdu=ack ", "\u00a0pdu='ACK'\u00a0"),
    ],
)
def test_file_as_people_save_it(tmp_path, text):
    traces = []
    for content in (CLEAN, text):
        (tmp_path / "mine").write_bytes(content.encode())
        traces.append(Run(tmp_path, stream(3), flags=["--faults", "mine"]).trace)
    assert traces[0] == traces[1]


@pytest.mark.parametrize(
    "content, cause",
    [
        (b"# porel saved faults: format=2\nfold space\n", "mine:1: format 2 is from a newer"),
        (CLEAN.encode("utf-16"), "save the file as UTF-8"),
        (b"\nkill process=caf\xe9\n", "mine:2: the rule is not UTF-8"),
        (b"drop" + b" " * 65533, "mine:1: a line has at most 65536 bytes"),
        (b"drop\n" * 1000001, "mine:1000001: a run takes at most 1000000 rules"),
        (None, "mine: No such file"),
    ],
    ids=["newer", "utf-16", "latin-1", "long", "many", "missing"],
)
def test_unusable_file_is_refused(tmp_path, content, cause):
    (tmp_path / "s.ini").write_text(stream(1))
    if content is not None:
        (tmp_path / "mine").write_bytes(content)
    assert cause in porel("run", "s.ini", "--faults", "mine", cwd=tmp_path, status=2).stderr


@pytest.mark.parametrize("flag", ["--save-faults", "--pcap"])
def test_unwritable_output_is_refused_before_the_run(tmp_path, flag):
    (tmp_path / "s.ini").write_text(stream(1))
    result = porel("run", "s.ini", flag, "absent/file", cwd=tmp_path, status=2)
    assert "absent/file" in result.stderr and result.stdout == ""
