"""The name server's election, case by case, and partitions."""

import pytest
from harness import effort
from snpuc import SECOND, TIMEOUT, Replay, check_assertions, expect

FIVE = "NETWORK PUC 5\nNETWORK UFES 1\nPUC:1 ADINOME PUC/a -> 0\n"


def elect(directory, script, *flags):
    """The wait at the end lets the last announcement arrive."""
    run = expect(directory, script + "\nWAIT 10s", *flags)
    check_assertions(run.notes)
    return run


def history(run, station):
    """The states and their causes, after the first election."""
    states = [(note.state, note.cause) for note in run.noted("state", station=station)]
    return states[states.index(("normal", "ready")) + 1:]


def winners(run):
    return [note.number for note in run.noted("state", cause="elected", network="PUC")]


def test_the_first_election_goes_through_the_four_states(tmp_path):
    run = elect(tmp_path, FIVE + "LEADER PUC -> PUC:5")
    for number in range(1, 6):
        notes = run.noted("state", station=f"PUC:{number}")
        assert [note.state for note in notes] == ["reactivation", "election", "recovery", "normal"]
    assert [(note.station, note.code) for note in run.noted("CRIABDR")] == [
        ("UFES:1", 0),
        ("PUC:5", 0),
    ]


def test_learning_by_a_timeout_and_from_a_lower_station(tmp_path):
    script = """
        CRASH PUC:5
        PUC:2 VERNOME PUC/a -> 0 PUC:1
        LEADER PUC -> PUC:4
    """
    run = elect(tmp_path, FIVE + script)
    following = [("recovery", "announcement"), ("normal", "ready")]
    assert history(run, "PUC:2") == [("election", "timeout"), *following]
    assert history(run, "PUC:3") == [("election", "lower-station"), *following]
    assert [(note.station, note.code) for note in run.noted("RECBDR")] == [("PUC:4", 0)]


def test_learning_from_another_network(tmp_path):
    run = elect(tmp_path, FIVE + "CRASH PUC:5\nUFES:1 VERNOME PUC/a -> 0 PUC:1")
    assert history(run, "PUC:4")[0] == ("election", "other-network")
    assert winners(run) == [5, 4]


def test_learning_from_the_winner(tmp_path):
    run = elect(tmp_path, FIVE + "CRASH PUC:5\nPUC:4 VERNOME PUC/a -> 0 PUC:1")
    assert history(run, "PUC:1") == [("recovery", "announcement"), ("normal", "ready")]


def test_an_idle_network_notices(tmp_path):
    run = elect(tmp_path, FIVE + "CRASH PUC:5\nWAIT 110s")
    assert winners(run) == [5, 4]


def test_the_highest_active_station_wins(tmp_path):
    script = """
        CRASH PUC:5
        CRASH PUC:4
        LEADER PUC -> PUC:3
        RESTART PUC:5
        LEADER PUC -> PUC:3
        CRASH PUC:3
        LEADER PUC -> PUC:5
        RESTART PUC:5
        LEADER PUC -> PUC:5
        CRASH PUC:5
        CRASH PUC:2
        LEADER PUC -> PUC:1
    """
    assert winners(elect(tmp_path, FIVE + script)) == [5, 3, 5, 5, 1]


@pytest.mark.parametrize(
    "state, delay, won", [("election", 5, []), ("recovery", 0.03, [4]), ("recovery", 5, [4])]
)
def test_the_winner_dies_midway(tmp_path, state, delay, won):
    script = FIVE + "CRASH PUC:5\nPUC:1 ADINOME PUC/b -> 0\nLEADER PUC -> PUC:3"
    undisturbed = Replay(tmp_path, script).noted("state", station="PUC:4", state=state)
    time = undisturbed[-1].time + int(delay * SECOND)
    run = elect(tmp_path, script, "--fault", f"crash node=4 at={time}us")
    assert history(run, "PUC:4")[-1][0] == state
    assert winners(run) == [5, *won, 3]


@pytest.mark.parametrize("rule", ["kill process=PUC:5 at=9s", "pause process=PUC:5 at=9s for=1h"])
def test_an_snl_that_dies_or_hangs_on_a_live_node_is_replaced(tmp_path, rule):
    script = "WAIT 10s\nPUC:2 VERNOME PUC/a -> 0 PUC:1\nPUC:2 VERNOME PUC/SNL -> 0 PUC:4"
    assert winners(expect(tmp_path, FIVE + script, "--fault", rule)) == [5, 4]


def test_a_winner_without_disk_space(tmp_path):
    script = """
        DISKFULL PUC:4
        CRASH PUC:5
        PUC:4 VERNOME PUC/a -> 0 PUC:1
        LEADER PUC -> PUC:3
        WAIT 10min
    """
    run = elect(tmp_path, FIVE + script)
    assert [(note.number, note.code) for note in run.noted("RECBDR")] == [(4, 1), (3, 0)]
    assert ("election", "no-space") in history(run, "PUC:1")


def test_no_space_for_the_first_bdr_anywhere(tmp_path):
    script = """
        NETWORK PUC 2
        DISKFULL PUC:2
        DISKFULL PUC:1
        PUC:1 ADINOME PUC/a -> 5
        DISKFREE PUC:1
        PUC:1 ADINOME PUC/a -> 0
        LEADER PUC -> PUC:1
    """
    run = elect(tmp_path, script)
    results = [(note.number, note.code) for note in run.noted("CRIABDR")]
    assert results[:2] == [(2, 1), (1, 1)] and results[-1] == (1, 0)


# Partitions

SPLIT = """
    PUC:5 ADINOME PUC/e -> 0
    PARTITION {seconds}s {side}
    PUC:{first} ADINOME PUC/both -> 0
    PUC:{second} ADINOME PUC/both -> 0
    PUC:1 ADINOME PUC/low -> 0
    PUC:5 ADINOME PUC/high -> 0
    PUC:1 VERNOME PUC/SNL -> 0 PUC:{low}
    PUC:5 VERNOME PUC/SNL -> 0 PUC:5
    WAIT {seconds}s
    WAIT 2min
    LEADER PUC -> PUC:5
    PUC:{second} VERNOME PUC/both -> 0 PUC:{first}
    PUC:3 ENUNOME 2 -> 0 PUC/a PUC:1 PUC/both PUC:{first} PUC/e PUC:5 PUC/high PUC:5 PUC/low PUC:1
    UFES:1 ENUSERV -> 0 PUC/SNL PUC:5 UFES/SNL UFES:1
"""


@pytest.mark.parametrize("seconds", effort([200], [200, 1000], range(200, 3000, 73)))
@pytest.mark.parametrize("side, low", [("PUC:1 PUC:2", 2), ("PUC:5", 4)])
@pytest.mark.parametrize("first, second", [(1, 5), (5, 1)])
def test_a_partition_heals_and_the_earlier_name_wins(tmp_path, seconds, side, low, first, second):
    script = SPLIT.format(seconds=seconds, side=side, low=low, first=first, second=second)
    run = elect(tmp_path, FIVE + script)
    (lost,) = run.noted("lost")
    assert (lost.number, lost.winner, lost.name) == (second, first, "PUC/both")
    assert f"PUC:{second} lost the name PUC/both, which PUC:{first} also holds" in run.stderr
    healed = (seconds + 5) * SECOND
    assert max(lost.time, run.noted("state")[-1].time) < healed + 6 * TIMEOUT


def test_a_network_that_is_cut_off_serves_its_own_names(tmp_path):
    script = """
        PARTITION 5min UFES:1
        UFES:1 ADINOME UFES/u -> 0
        UFES:1 VERNOME PUC/a -> 5
        PUC:1 VERNOME UFES/u -> 5
        WAIT 6min
        PUC:1 VERNOME UFES/u -> 0 UFES:1
    """
    assert winners(elect(tmp_path, FIVE + script)) == [5]


def test_a_partition_in_one_direction_heals(tmp_path):
    script = """
        WAIT 10min
        LEADER PUC -> PUC:5
        PUC:2 ENUNOME 2 -> 0 PUC/a PUC:1
    """
    rule = "partition nodes=5 oneway=true at=10s for=5min"
    assert 4 in winners(elect(tmp_path, FIVE + script, "--fault", rule))
