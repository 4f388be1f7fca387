"""docs/protocol.md has the C code's transition table."""

import re

from harness import SOURCE
from transitions import ROWS, STATES, cells

PAGE = (SOURCE / "docs/protocol.md").read_text()
ESTABLISHED = STATES[STATES.index("TRANSPORT_CONN"):-1]


def names(prefix, text):
    words = [word.strip() for word in text.split(",") if word.strip()]
    return [prefix + re.sub("[ /]", "_", "NONE" if w == "-" else w.upper()) for w in words]


def test_the_table_is_the_codes():
    found = []
    for line in re.findall(r"^\| ([CTDA]\d+ \|.*)\|$", PAGE, flags=re.M):
        row, states, events, actions, after, _ = (field.strip() for field in line.split("|"))
        for state in ESTABLISHED if states == "established" else names("TRANSPORT_", states):
            (end,) = [state] if after == "same" else names("TRANSPORT_", after)
            found += [
                (state, event, f"ROW_{row}", end, tuple(names("DO_", actions)))
                for event in names("INPUT_", events)
            ]
    assert sorted(found) == sorted(cells())


def test_the_diagram_is_the_codes():
    edges = re.findall(r"^  (\S+) --> (\S+): (\w+) (\w+)$", PAGE.replace("[*]", "-"), flags=re.M)
    drawn = {
        (*names("TRANSPORT_", f"{start},{end}"), f"ROW_{row}", *names("INPUT_", event))
        for start, end, row, event in edges
    }
    assert drawn == {
        (cell.state, cell.next, cell.row, cell.input)
        for cell in cells()
        if cell.state != cell.next and re.fullmatch(r"ROW_(C[1-7]|[TD]\d+)", cell.row)
    }


def test_every_rule_is_described():
    described = set(re.findall(r"^[|-] ([CTDAL]\d+) ", PAGE, flags=re.M))
    assert {f"ROW_{row}" for row in described} == set(ROWS[1:-1])
