"""<porel/names.h>, as a program that is built against the installed copy sees it."""

import pytest
from harness import EXAMPLES, execute, porel, user_environment
from snpuc import read_notes

PROGRAM = r"""
#include <porel/names.h>
#include <string.h>

static void misuse (NamesClient *names) {
  char overlong[300] = "N/";
  NamesList list;
  NamesEntry entry;
  CsCno cno;

  memset (overlong + 2, 'x', NAMES_NAME_SIZE - 2);
  CS_ASSERT (names_add (names, overlong) == NAMES_ADD_NOT_LOCAL);
  overlong[NAMES_NAME_SIZE - 1] = '\0';
  CS_ASSERT (names_add (names, overlong) == NAMES_OK);
  CS_ASSERT (names_lookup (names, overlong, &entry) == NAMES_OK);
  CS_ASSERT (strcmp (entry.name, overlong) == 0 && entry.station == 2 && entry.node == 3);
  CS_ASSERT (names_add (names, NULL) == NAMES_ADD_NOT_LOCAL);
  CS_ASSERT (names_add (names, "N/\xff") == NAMES_ADD_NOT_LOCAL);
  CS_ASSERT (names_add (names, "N/a\nb") == NAMES_ADD_NOT_LOCAL);
  CS_ASSERT (names_lookup (names, "N", NULL) == NAMES_LOOKUP_NO_NAME);
  CS_ASSERT (names_move (names, overlong, NULL, 1) == NAMES_MOVE_NO_STATION);
  CS_ASSERT (names_move (names, overlong, "N", 65537) == NAMES_MOVE_NO_STATION);
  CS_ASSERT (names_connect (names, "N/me", NULL, &cno, CS_SEC (9)) == NAMES_CONNECT_NO_NAME);
  CS_ASSERT (names_release (names, 12345) == NAMES_OK);
  CS_ASSERT (names_enumerate (names, NAMES_OF_STATION, &list) == NAMES_OK && list.count == 2);
  names_list_clear (&list);
  names_list_clear (&list);
  names_list_clear (NULL);
  names_close (NULL);

  NamesClient *nowhere = names_open (9, CS_SEC (5));
  CS_ASSERT (names_servers (nowhere, &list) == NAMES_UNAVAILABLE && list.count == 0);
  names_close (nowhere);
}

/* Nobody accepts the connection. */
static void unanswered (NamesClient *names) {
  CsCno cno;

  CS_ASSERT (names_connect (names, "N/me", "N/far", &cno, CS_SEC (9)) == NAMES_CONNECT_INACTIVE);
  CS_ASSERT (cno == CS_ANY_CNO);
}

static void hold_ports (NamesClient *names) {
  CsAddress peer;
  CsCno port;

  CS_ASSERT (names_allocate (names, "N/me", "N/far", &port, &peer) == NAMES_OK);
  CS_ASSERT (peer.node == 7 && strcmp (peer.pname, "far") == 0 && peer.cno != CS_ANY_CNO);
  CS_ASSERT (names_allocate (names, "N/me", "N/far", &port, &peer) == NAMES_CONNECT_NO_PORT);
  cs_sleep (CS_SEC (60));
}

int main (int argc, char **argv) {
  CS_ASSERT (argc == 2 && names_open (0, 0) == NULL && cs_begin (NULL) == CS_OK);
  NamesClient *names = names_open (0, 0);
  if (strcmp (argv[1], "far") == 0) {
    CS_ASSERT (names_add (names, "N/far") == NAMES_OK);
    cs_sleep (CS_SEC (900));
  }
  else if (strcmp (argv[1], "misuse") == 0)
    misuse (names);
  else if (strcmp (argv[1], "unanswered") == 0)
    unanswered (names);
  else
    hold_ports (names);
  names_close (names);
  return 0;
}
"""

SCENARIO = """
[process station-1]
node = 7
command = names-station {flags}
service = true
[process station-2]
node = 3
command = names-station {flags}
service = true
[process far]
node = 7
command = '{program}' far
[process near]
node = 3
start = 10s
command = '{program}' {job}
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("names")
    (folder / "user.c").write_text(PROGRAM)
    script = "$CC -o user user.c $(pkg-config --cflags --libs porel-names)"
    result = execute("bash", "-ec", script, cwd=folder, env=user_environment())
    assert result.returncode == 0, result.stderr
    return folder / "user"


@pytest.fixture
def run(tmp_path, program):
    def run(job, *options, flags="--ports=1 N=7,3", status=0):
        (tmp_path / "s").write_text(SCENARIO.format(program=program, job=job, flags=flags))
        return porel("run", "s", "--trace", "trace", *options, cwd=tmp_path, status=status)

    return run


def test_what_cannot_be_a_name_gets_the_primitives_own_refusal(run):
    run("misuse")


@pytest.mark.parametrize(
    "job, fault, freed_on",
    [
        ("unanswered", [], [3, 7]),
        ("hold", [], [3, 7]),
        ("hold", ["--fault", "kill process=near at=30s"], [3, 7]),
        ("hold", ["--fault", "crash node=3 at=30s"], [7]),
    ],
)
def test_ports_are_freed_however_their_user_ends(tmp_path, run, job, fault, freed_on):
    run(job, *fault)
    ports = [(n.event, n.node) for n in read_notes(tmp_path / "trace") if n.key == "port"]
    assert ports[:2] == [("allocated", 3), ("allocated", 7)]
    assert ports[2:] == [("freed", node) for node in freed_on]


@pytest.mark.parametrize(
    "flags, message",
    [
        ("N=7", "node 3 is in no network"),
        ("N=3,7 M=1-3", "node 3 is listed twice"),
        ("N", "'N' is not NETWORK=NODES"),
        ("N=7-3", "'7-3' is neither a node nor a range"),
        ("N=1-101", "a network has at most 100 stations"),
    ],
)
def test_a_station_explains_a_bad_list_of_networks(run, flags, message):
    assert message in run("hold", flags=flags, status=1).stderr


@pytest.mark.parametrize("host", ["process", "fiber"])
def test_the_example_connects_by_name_before_and_after_the_snl_fails(host):
    scenario = EXAMPLES / "by-name.scenario"
    assert porel("run", scenario, "--host", host, "--fault", "drop p=0.1").stdout.splitlines() == [
        "UFES/early: PUC/counter says 5 bytes reached node 1",
        "UFES/late: PUC/counter says 11 bytes reached node 1",
    ]
