"""The Clearinghouse's conflict rule, its catching up, and its databases."""

import json
import re
import shutil
import sqlite3
from contextlib import closing

import pytest
from harness import effort
from transcripts import ADMIN, SMALL, catch_up, cells, check, database, run

BASE = SMALL + "ADDNAME a@d@o\nADDVALUE a@d@o p 0\nADDGROUP a@d@o g m@d@o\nSYNC\n"
AGAIN = "FOUND central@servidor@servidor 2 pw -> EXISTS\n" + "".join(
    line + (" -> EXISTS\n" if line.startswith("ADDSERVER") else "\n")
    for line in SMALL.splitlines()[1:]
)

# What one replica is told, what the other is told later, and what both say in the end.
CONFLICTS = {
    "different properties": (
        "ADDVALUE a@d@o q 1",
        "CHANGEVALUE a@d@o p 2",
        "SHOW a@d@o -> OK {<g, 1, {m@d@o}>, <p, 0, 2>, <q, 0, 1>}",
    ),
    "different members": (
        "ADDMEMBER a@d@o g x@d@o; REMOVEMEMBER a@d@o g m@d@o",
        "ADDMEMBER a@d@o g y@d@o",
        "LISTMEMBERS a@d@o g -> OK x@d@o y@d@o",
    ),
    "one value": ("CHANGEVALUE a@d@o p 2", "CHANGEVALUE a@d@o p 1", "GETVALUE a@d@o p -> OK 1"),
    "a change after a property's removal": (
        "REMOVEPROPERTY a@d@o p",
        "CHANGEVALUE a@d@o p 1",
        "GETVALUE a@d@o p -> OK 1",
    ),
    "one member": (
        "REMOVEMEMBER a@d@o g m@d@o; ADDMEMBER a@d@o g m@d@o",
        "REMOVEMEMBER a@d@o g m@d@o",
        "LISTMEMBERS a@d@o g",
    ),
    "a new member and a new set": (
        "ADDMEMBER a@d@o g x@d@o",
        "CHANGEGROUP a@d@o g y@d@o",
        "LISTMEMBERS a@d@o g -> OK x@d@o y@d@o",
    ),
    "a member of a removed group": (
        "REMOVEPROPERTY a@d@o g",
        "ADDMEMBER a@d@o g x@d@o",
        "LISTPROPERTIES a@d@o -> OK p",
    ),
    "two types": (
        "ADDGROUP a@d@o q x@d@o",
        "ADDVALUE a@d@o q 1",
        "GETVALUE a@d@o q -> OK 1; LISTMEMBERS a@d@o q -> WRONG_TYPE",
    ),
    "one right": (
        "GRANT d@o WRITE *",
        "GRANT d@o WRITE *; REVOKE d@o WRITE *",
        "LISTRIGHTS d@o WRITE",
    ),
    "a removal and later changes": (
        "REMOVENAME a@d@o",
        "CHANGEVALUE a@d@o p 1; ADDALIAS b@d@o a@d@o; CHANGENAME a@d@o c@d@o",
        "LOOKUP *@d@o; LISTDISPLACED d@o",
    ),
    "a name used again": (
        "REMOVENAME a@d@o; ADDNAME a@d@o",
        "ADDVALUE a@d@o q 1",
        "SHOW a@d@o -> OK {}",
    ),
    "a renaming and a change": (
        "CHANGENAME a@d@o b@d@o",
        "CHANGEVALUE a@d@o p 1",
        "LOOKUP *@d@o -> OK b@d@o; GETVALUE b@d@o p -> OK 1",
    ),
    "two renamings": (
        "CHANGENAME a@d@o c@d@o",
        "CHANGENAME a@d@o b@d@o",
        "LISTOBJECTS d@o -> OK c@d@o; LISTALIASES c@d@o -> OK b@d@o",
    ),
    "a name and an alias": (
        "ADDNAME b@d@o",
        "ADDALIAS b@d@o a@d@o",
        "CHECKNAME b@d@o -> OK b@d@o; LISTALIASES a@d@o",
    ),
    "a longer history": (
        "ADDNAME b@d@o",
        "ADDNAME b@d@o; REMOVENAME b@d@o",
        "CHECKNAME b@d@o -> NO_NAME",
    ),
}


def conflict(first, second, outcome, nodes=(4, 5)):
    steps = f"PARTITION 2min 5; VIA {nodes[0]}; {first}; VIA {nodes[1]}; {second}; SYNC"
    return BASE + f"{steps}; VIA 4; {outcome}; VIA 5; {outcome}\n".replace("; ", "\n")


@pytest.mark.parametrize("nodes", [(4, 5), (5, 4)][: effort(1, 2, 2)], ids=str)
@pytest.mark.parametrize("case", CONFLICTS)
def test_the_conflict_rule(tmp_path, case, nodes):
    check(tmp_path, conflict(*CONFLICTS[case], nodes))
    assert cells(tmp_path, 4) == cells(tmp_path, 5)


def test_the_loser_of_a_name_is_displaced_and_can_be_renamed(tmp_path):
    claims = (f"ADDNAME b@d@o; ADDVALUE b@d@o p {value}" for value in (1, 2))
    transcript = conflict(*claims, "GETVALUE b@d@o p -> OK 1")
    commands = re.sub(" -> .*", "", transcript) + "LISTDISPLACED d@o\n"
    loser = run(tmp_path, commands).stdout.split()[-1]
    assert re.fullmatch("b~[0-9a-f]{16}@d@o", loser)
    shutil.rmtree(tmp_path / "disks")
    rescue = f"""
        GETVALUE {loser} p -> OK 2
        CHANGENAME {loser} c@d@o
        GETVALUE c@d@o p -> OK 2
        GETVALUE b@d@o p -> OK 1
        LISTDISPLACED d@o
    """
    check(tmp_path, transcript + rescue)


def test_a_removed_replica_hands_over_what_only_it_has(tmp_path):
    transcript = """
        CRASH 5
        ADDNAME b@d@o
        CRASH 4
        RESTART 5
        REMOVESERVER sd4@o@servidor d@o
        CHECKNAME b@d@o -> NO_NAME
        RESTART 4
        SYNC
        CHECKNAME b@d@o -> OK b@d@o
    """
    check(tmp_path, BASE + transcript)


@pytest.mark.parametrize("nth", range(1, 5))
def test_an_update_whose_answer_is_lost_takes_effect_once(tmp_path, nth):
    """The first replica's answers stop getting through, so the client asks the next."""
    updates = "ADDNAME b@d@o\nCHANGENAME b@d@o c@d@o\nADDMEMBER a@d@o g x@d@o\nREMOVENAME a@d@o"
    updates = updates.splitlines()
    updates.insert(nth - 1, "WAIT 10min")
    transcript = BASE + "\n".join(updates) + "\nLISTOBJECTS d@o -> OK c@d@o\nLISTDISPLACED d@o"
    result = check(tmp_path, transcript, "--fault", "drop from=4 to=1 after=10min")
    assert "never fired" not in result.stderr


def test_catching_up_costs_what_was_missed(tmp_path):
    few = catch_up(tmp_path, stored=0, missed=10)
    assert 0 < catch_up(tmp_path, stored=200, missed=10) < 1.1 * few
    assert 5 * few < catch_up(tmp_path, stored=0, missed=100) < 10 * few


def test_idle_servers_send_nothing(tmp_path):
    messages = set()
    for wait in ("1h", "10h"):
        shutil.rmtree(tmp_path / "disks", ignore_errors=True)
        run(tmp_path, f"{BASE}WAIT {wait}\n", "--stats", "stats")
        messages.add(json.loads((tmp_path / "stats").read_text())["messages"])
    assert len(messages) == 1


def test_later_runs_with_the_same_seed_go_on_from_kept_disks(tmp_path):
    check(tmp_path, BASE)
    for value in (1, 2, 3):
        check(tmp_path, f"{AGAIN}ADDNAME n{value}@d@o\nCHANGEVALUE a@d@o p {value}\nSYNC")
    names = "LISTOBJECTS d@o -> OK a@d@o n1@d@o n2@d@o n3@d@o"
    check(tmp_path, f"{AGAIN}VIA 5\n{names}\nGETVALUE a@d@o p -> OK 3")


def overwrite(offset):
    def damage(path):
        with open(path, "r+b") as file:
            file.seek(offset)
            file.write(b"\x55" * 64)

    return damage


def truncate(path):
    path.write_bytes(path.read_bytes()[:10000])


def make_newer(path):
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version = 99")


@pytest.mark.parametrize(
    "damage, cause",
    [
        (overwrite(0), "it is corrupt"),
        (overwrite(4 * 4096), "it is corrupt"),
        (truncate, "it is corrupt"),
        (make_newer, "its schema version 99 is newer"),
    ],
    ids=["header", "page", "truncated", "newer"],
)
def test_a_damaged_database_is_kept_and_reported(tmp_path, damage, cause):
    check(tmp_path, BASE)
    damage(path := database(tmp_path, 5))
    damaged = path.read_bytes()
    result = run(tmp_path, SMALL, status=1)
    assert f"{path}: cannot use this Clearinghouse database: {cause}" in result.stderr
    assert path.read_bytes() == damaged


@pytest.mark.parametrize("node", [4, 5])
def test_a_replica_that_lost_its_disk_is_filled_again(tmp_path, node):
    transcript = f"""
        CRASH {node}
        WAIT 2min
        RESTART {node}
        VIA {node}
        GETVALUE a@d@o p -> UNAVAILABLE
        VIA ANY
        REMOVESERVER sd{node}@o@servidor d@o
        ADDSERVER sd{node}@o@servidor {node} d@o
        VIA {node}
        GETVALUE a@d@o p -> OK 0
    """
    wiper = ["node=1", "start=1min", f"command=rm '{database(tmp_path, node)}'"]
    flags = [f"--set=process wiper.{setting}" for setting in wiper]
    check(tmp_path, BASE + transcript, "--host", "process", *flags)
    assert cells(tmp_path, 4) == cells(tmp_path, 5)


@pytest.mark.parametrize("writer", [4, 5])
def test_a_database_restored_from_an_old_copy_catches_up(tmp_path, writer):
    check(tmp_path, BASE)
    copy = database(tmp_path, 5).read_bytes()
    check(tmp_path, f"{AGAIN}VIA {writer}\nADDNAME b@d@o\nADDNAME c@d@o\nSYNC")
    database(tmp_path, 5).write_bytes(copy)
    meanwhile = f"CRASH 4\nCLIENT 5\n{ADMIN}ADDNAME e@d@o\nRESTART 4\nSYNC\n"
    names = "LISTOBJECTS d@o -> OK a@d@o b@d@o c@d@o e@d@o"
    check(tmp_path, AGAIN + meanwhile + names, "--fault", "drop from=4 to=5 until=30s")
    assert cells(tmp_path, 4) == cells(tmp_path, 5)


# SQLite reports a table that is out of row numbers just as it reports a full disk.
FILL = """
    CREATE TABLE space (id INTEGER PRIMARY KEY AUTOINCREMENT);
    INSERT INTO space VALUES (9223372036854775807);
    CREATE TRIGGER full AFTER INSERT ON cell WHEN new.key = 'big'
    BEGIN INSERT INTO space VALUES (NULL); END;
"""


def alter(folder, node, script):
    with closing(sqlite3.connect(database(folder, node))) as connection:
        connection.executescript(script)


def test_a_full_disk_refuses_updates_whole_and_catches_up_afterwards(tmp_path):
    check(tmp_path, BASE)
    alter(tmp_path, 4, FILL)
    full = """
        ADDGROUP a@d@o big x@d@o y@d@o -> NO_SPACE
        ADDNAME big@d@o -> NO_SPACE
        SHOW a@d@o -> OK {<g, 1, {m@d@o}>, <p, 0, 0>}
        CHANGEVALUE a@d@o p 1
        SYNC
        VIA 5
        ADDVALUE a@d@o big 2
        SYNC -> UNAVAILABLE
        VIA 4
        GETVALUE a@d@o big -> NO_PROPERTY
    """
    assert check(tmp_path, AGAIN + full).stderr.count("node-4: the disk is full") == 1
    alter(tmp_path, 4, "DROP TRIGGER full")
    check(tmp_path, AGAIN + "SYNC\nSHOW a@d@o -> OK {<big, 0, 2>, <g, 1, {m@d@o}>, <p, 0, 1>}")
    assert cells(tmp_path, 4) == cells(tmp_path, 5)


def test_a_replica_says_that_its_disk_is_too_full_for_its_peers_changes(tmp_path):
    check(tmp_path, BASE)
    alter(tmp_path, 5, FILL)
    result = check(tmp_path, AGAIN + "ADDNAME big@d@o\nWAIT 1min")
    assert result.stderr.count("node-5: the disk is full") == 1
