"""An update's code is true even if an earlier attempt at it went unanswered."""

import random

import pytest
from harness import effort, read_trace, select
from overlay import faults
from snpuc import Replay, expect
from test_names_seeds import PUC, answer, entries

BATCH = 20
NODES = range(1, len(PUC) + 1)
DRIVER = len(PUC) + 1
REGISTERED = "NETWORK PUC 5\nPUC:3 ADINOME PUC/a -> 0\nWAIT 10s\n"
MOVE = "PUC:1 MUDENDE PUC/a PUC:2"


def transmits(folder, script, node, *flags):
    events = read_trace(Replay(folder, REGISTERED + script, *flags).trace)
    return select(events, node=node, process="ISNL", event="TRANSMIT")


def sending(folder, script, node, label, *flags):
    """The number of a station's first TRANSMIT with that label, and its time."""
    return next(
        (nth, f"{event['t']}us")
        for nth, event in enumerate(transmits(folder, script, node, *flags), 1)
        if event["label"].startswith(label)
    )


@pytest.mark.parametrize(
    "meanwhile",
    [
        "PUC:2 RETNOME PUC/a -> 0\nRESTART PUC:1",
        f"CRASH PUC:2\nRESTART PUC:1\n{MOVE} -> 5\nRESTART PUC:2",
        "CRASH PUC:3\nCRASH PUC:4\nCRASH PUC:5\nCRASH PUC:2\nRESTART PUC:1\n"
        f"{MOVE} -> 5\nRESTART PUC:2",
    ],
    ids=["removed", "target-down", "no-copy"],
)
def test_a_repeat_of_a_move_that_happened_is_not_refused(tmp_path, meanwhile):
    nth, _ = sending(tmp_path, MOVE, 1, "ADOPT")
    script = f"{MOVE} -> 5\nPUC:2 ENUNOME 1 -> 0 PUC/a PUC:2\n{meanwhile}\n{MOVE} -> 0"
    rule = f"crash process=ISNL node=1 on=TRANSMIT nth={nth + 1}"
    expect(tmp_path, REGISTERED + script, "--fault", rule)


def test_a_move_is_not_acknowledged_while_its_target_may_yet_carry_it_out(tmp_path):
    """The name is there already.  A late adoption would undo the next move."""
    there = "PUC:1 MUDENDE PUC/a PUC:3"
    _, time = sending(tmp_path, there, 1, "ADOPT")
    script = f"""
        {there} -> 0
        PUC:5 MUDENDE PUC/a PUC:2 -> 0
        WAIT 200s
        PUC:1 VERNOME PUC/a -> 0 PUC:2
    """
    rules = [f"pause node=3 at={time} for=100s", "partition nodes=3 at=13s for=90s"]
    expect(tmp_path, REGISTERED + script, *faults(*rules))


def test_two_attempts_at_a_move_are_not_under_way_together(tmp_path):
    """The station reads both at once, and the target crashes before each of its answers."""
    script = f"PUC:1 RETNOME PUC/none\nWAIT 1s\n{MOVE}\n{MOVE}\nWAIT 400s\nPUC:1 ENUNOME 2"
    flags = ["--fault", "pause node=1 at=12.5s for=50s"]
    flags += ["--fault", f"partition nodes=1 against={DRIVER} at=13.5s for=35s"]
    first, _ = sending(tmp_path, script, 2, "PING", *flags)
    for nth in range(first, first + 4):
        rule = f"crash process=ISNL node=2 on=TRANSMIT nth={nth} for=100s"
        run = Replay(tmp_path, REGISTERED + script, *flags, "--fault", rule)
        _, _, (code,), (repeated,), listing = run.answers
        assert code == "5"
        assert dict(entries(listing)) in outcomes("PUC:3", MOVE, [code, repeated]), rule


def test_a_move_that_could_not_be_remembered_is_not_begun(tmp_path):
    """The BDE has room for some tokens before it must grow."""
    targets = ["PUC:2", "PUC:3", "PUC:4"] * 50
    script = REGISTERED + "".join(f"PUC:1 MUDENDE PUC/a {target}\n" for target in targets)
    run = Replay(tmp_path, script + "PUC:5 VERNOME PUC/a", "--fault", "diskfull node=1 at=10s")
    _, *codes, found = run.answers
    moves = codes.count(["0"])
    assert codes[moves:] == [["5"]] * (len(targets) - moves) != []
    assert found == ["0", targets[moves - 1]]


def test_a_name_cannot_be_moved_before_its_station_has_it(tmp_path):
    add = "PUC:1 ADINOME PUC/b"
    sent = transmits(tmp_path, add, 5)
    time = next(event["t"] for event in sent if "'PUC/b'" in event["label"])
    script = f"""
        {add} -> 5
        PUC:2 MUDENDE PUC/b PUC:2 -> 5
        RESTART PUC:1
        {add} -> 0
        PUC:2 VERNOME PUC/b -> 0 PUC:1
    """
    expect(tmp_path, REGISTERED + script, "--fault", f"crash node=1 at={time}us")


@pytest.mark.parametrize("again", ["", "PUC:2 ADINOME PUC/a -> 0"])
def test_an_old_copy_of_the_bdr_does_not_bring_a_name_back(tmp_path, again):
    script = f"""
        CRASH PUC:5
        WAIT 3min
        PUC:3 RETNOME PUC/a -> 0
        {again}
        RESTART PUC:5
        WAIT 10s
        PARTITION 5min PUC:5
        PUC:5 MUDENDE PUC/a PUC:5 -> 1
        WAIT 20min
        PUC:1 VERNOME PUC/a -> {"0 PUC:2" if again else 1}
    """
    expect(tmp_path, REGISTERED + script)


def test_a_new_snl_turns_to_another_copy_if_the_first_cannot_be_fetched(tmp_path):
    """PUC:4 was the SNL and PUC:3 its backup; PUC:6 wins, and has no BDR."""
    script = """
        NETWORK PUC 6
        CRASH PUC:6
        CRASH PUC:5
        PUC:1 ADINOME PUC/a -> 0
        RESTART PUC:5
        RESTART PUC:6
        WAIT 2min
        CRASH PUC:1
        WAIT 1min
        RESTART PUC:4
        WAIT 20min
        PUC:2 VERNOME PUC/a -> 0 PUC:1
    """
    events = select(read_trace(Replay(tmp_path, script).trace), node=6, event="TRANSMIT")
    fetch = next(event for event in events if event["label"].startswith("FETCH"))
    expect(tmp_path, script, "--fault", f"crash node={fetch['peer']} at={fetch['t']}us")


def test_a_move_overrules_a_removal_on_the_other_side(tmp_path):
    script = """
        PARTITION 5min PUC:3
        PUC:1 MUDENDE PUC/a PUC:1 -> 0
        PUC:3 RETNOME PUC/a -> 0
        WAIT 10min
        PUC:3 ENUNOME 2 -> 0 PUC/a PUC:1
    """
    expect(tmp_path, REGISTERED + script)


def strike(chance, at):
    """The driver is on either side of a partition, or reaches both."""
    side = chance.sample(NODES, chance.randint(1, 2))
    targets = [
        f"crash node={side[0]}",
        f"pause node={side[0]}",
        f"partition nodes={','.join(map(str, side))}",
        f"partition nodes={','.join(map(str, side))},{DRIVER}",
        f"partition nodes={side[0]} against={chance.choice([n for n in NODES if n != side[0]])}",
    ]
    return f"{chance.choice(targets)} at={at:.3f}s for={chance.choice([1, 25, 50, 100, 400])}s"


def outcomes(holder, update, codes):
    """What the names may be, given the codes of an update and of its repeat."""
    before, after = {"PUC/a": holder}, {"PUC/a": holder}
    answer(after, *update.split())
    return [after] if "0" in codes else [before, after] if codes[-1] == "5" else [before]


@pytest.mark.parametrize("first", range(1, effort(1, 3 * BATCH, 10_000) + 1, BATCH))
def test_a_refused_update_has_no_effect_and_an_accepted_one_lasts(tmp_path, first):
    for seed in range(first, first + effort(4, BATCH, BATCH)):
        chance = random.Random(seed)
        holder, anywhere, target = (chance.choice(PUC) for _ in range(3))
        move = f"{anywhere} MUDENDE PUC/a {target}"
        others = [f"{holder} RETNOME PUC/a", f"{holder} MUDNOME PUC/b PUC/a"]
        update = chance.choice([*[move] * 9, *others, f"{anywhere} ADINOME PUC/b"])
        script = f"NETWORK PUC 5\n{holder} ADINOME PUC/a\nWAIT 10s\n"
        script += f"{update}\n{update}\nWAIT 1500s\nPUC:1 ENUNOME 2"
        # Without faults, a move is under way from 11.6 s to 12.8 s.
        times = [chance.uniform(11.5, 13), chance.uniform(11.5, 13), chance.uniform(13, 70)]
        flags = faults(*(strike(chance, time) for time in times))
        print("porel names", tmp_path / "in.txt", *map(repr, flags))
        _, *codes, listing = Replay(tmp_path, script, *flags).answers
        codes = [code for code, in codes]
        assert dict(entries(listing)) in outcomes(holder, update, codes), (update, codes)
