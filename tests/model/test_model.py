"""SPIN searches the models.  The connection model runs on the C code's own transition table."""

import re

import pytest

from harness import SOURCE, effort, execute
from transitions import cells, place, promela

SHORT, LONG, FILE = 2, 4, 8


def connection(connects=(1, 1), sends=0, kinds=SHORT, aborts=0, rejects=0, resets=0, client=0):
    """The budgets of one search.  CONNECTs are for each side, and the rest for both together."""
    return (
        f"connects[0] = {connects[0]}; connects[1] = {connects[1]}; sends = {sends}; "
        f"kinds = {kinds}; aborts = {aborts}; rejects = {rejects}; resets = {resets}; "
        f"client = {client}"
    )


def stream(pdus, window, losses, early_t1s, mischiefs=0):
    return [
        f"fast = {fast}; pdus = {pdus}; window = {window}; losses = {losses}; "
        f"early_t1s = {early_t1s}; mischiefs = {mischiefs}"
        for fast in (0, 1)
    ]


QUICK = [
    connection(sends=2, kinds=SHORT | LONG | FILE),
    connection(sends=1, kinds=FILE, aborts=1, rejects=1, resets=1),
    connection((2, 1), sends=1),
    connection((1, 2), aborts=1, rejects=1),
    connection((2, 1), aborts=1, rejects=1, client=1),
]
NORMAL = QUICK + [
    connection(sends=3),
    connection((2, 2), aborts=1),
    connection((2, 2), resets=1),
    connection((2, 2), aborts=1, client=1),
    connection((2, 2), resets=1, client=1),
]
FULL = [
    connection(sends=3, kinds=SHORT | LONG | FILE, aborts=1),
    connection((2, 2), sends=1, kinds=FILE),
    connection((2, 2), aborts=2, rejects=1),
    connection((2, 2), aborts=1, resets=1),
    connection((2, 2), resets=2),
    connection((3, 2)),
    connection((2, 2), aborts=1, rejects=1, resets=1, client=1),
    connection((2, 2), sends=1, aborts=1, client=1),
]


def search(folder, model, searches, table=None, optimise="-O1"):
    """Returns the verifier's output."""
    options = "".join(f"  :: d_step {{ {budgets} }}\n" for budgets in searches)
    (folder / "searches.pml").write_text(f"inline choose_search() {{\n  if\n{options}  fi\n}}\n")
    (folder / "table.pml").write_text(promela(table or cells()))
    (folder / "model.pml").write_text(model)
    flags = [optimise, "-w", "-DSAFETY", "-DNOREDUCE", "-DPRINTF", "-DMEMLIM=2000"]
    for command in (
        ["spin", "-a", "model.pml"],
        ["cc", *flags, "-o", "pan", "pan.c"],
        ["./pan", "-n", "-w22"],
    ):
        result = execute(*command, cwd=folder)
        assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def source(name):
    return (SOURCE / "tests/model" / name).read_text()


def assert_proved(output):
    print(re.sub(r"cell \d+\n", "", output))
    assert "errors: 0" in output
    assert not re.search("Search not completed|too small|MEMLIM", output)


def test_connection_machine(tmp_path):
    output = search(tmp_path, source("connection.pml"), effort(QUICK, NORMAL, NORMAL))
    assert_proved(output)

    # A clrac follows the last of its sender's data, so dacc has none to discard.
    seen = set(map(int, re.findall(r"cell (\d+)", output)))
    assert {(c.state, c.input) for c in cells() if place(c) not in seen} == {
        ("TRANSPORT_DACC", "INPUT_DATA"),
        ("TRANSPORT_DACC", "INPUT_FBEGIN"),
        ("TRANSPORT_DACC", "INPUT_FEND"),
    }


if effort(False, False, True):

    @pytest.mark.parametrize("budgets", FULL, ids=range(len(FULL)))
    def test_connection_machine_further(tmp_path, budgets):
        assert_proved(search(tmp_path, source("connection.pml"), [budgets], optimise="-O2"))


# A row, and the action that it loses; None takes the whole row away.
WEAKENINGS = [
    ("C8", None),
    ("A4", "DO_ABORT_BACK"),
    ("A5", "DO_TCONRJ"),
    ("A1", "DO_ABORT"),
    ("A7", None),
    ("A8", "DO_LOST"),
    ("C10", "DO_CONRQ"),
    ("C11", None),
    ("C12", "DO_REFUSAL"),
    ("D6", "DO_START_T2"),
    ("D9", None),
    ("D13", "DO_CLRRQ"),
    ("T6", "DO_ACACK"),
]


@pytest.mark.parametrize("row, action", WEAKENINGS[: effort(1, 2, None)])
def test_a_weakened_table_fails(tmp_path, row, action):
    table = tuple(
        cell._replace(actions=tuple(a for a in cell.actions if a != action))
        if cell.row == f"ROW_{row}"
        else cell
        for cell in cells()
        if cell.row != f"ROW_{row}" or action
    )
    assert table != cells()
    output = search(tmp_path, source("connection.pml"), NORMAL, table, optimise="-O0")
    assert "assertion violated" in output


def test_stream(tmp_path):
    searches = effort(
        stream(3, 2, 2, 1),
        stream(4, 3, 3, 2) + stream(3, 2, 2, 1, mischiefs=2),
        stream(5, 4, 4, 2) + stream(4, 3, 2, 1, mischiefs=2),
    )
    assert_proved(search(tmp_path, source("stream.pml"), searches, optimise="-O0"))


if effort(False, True, True):

    def test_unnumbered_queries_cause_needless_resends(tmp_path):
        model = source("stream.pml").replace("latest = serial", "latest = stamp + 1")
        assert "assertion violated" in search(tmp_path, model, stream(2, 2, 1, 1), optimise="-O0")
