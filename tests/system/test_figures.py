"""The paper's figures 2 to 17, as its text describes them, and the pictures in the docs."""

import pytest
from harness import EXAMPLES, SOURCE, porel, read_trace
from pictures import FIGURES, PICTURES, draw_all, draw_figure

# What each node does, in order.  ">" sends a PDU, "<" receives one, and "x" is one lost on its way
# here; a state is in brackets.  Within one node, each step names its process.
HELLO = ">resyn <resyn"
FLOWS = {
    2: ("TSDURQ >data t1 >resyn <resyn >data <ack", "xdata <resyn >resyn <data TSDUIN >ack"),
    3: ("TSDURQ >data xack t1 >resyn <resyn", "<data TSDUIN >ack <resyn >resyn"),
    4: (
        f"TCONRQ [crq] {HELLO} >conrq <conac [cacc] TCONAC1 >ack"
        " <conrq [tbm] >conac <ack [tbma] [-] [conn] TCONAC2",
        "<resyn >resyn <conrq [tbm] >conac <ack [tbma]"
        " TCONRQ [crq] >conrq <conac [cacc] TCONAC1 [-] [conn] TCONAC2 >ack",
    ),
    5: (
        f"TCONRQ [crq] {HELLO} {HELLO} >conrq <conrq [tbm] [-] >conrj <conac [cacc] TCONAC1 >ack"
        " <conrq [tbm] >conac <ack [tbma] [-] [conn] TCONAC2",
        "TCONRQ [crq] >resyn <resyn >resyn <resyn >conrq <conrq [tbm] >conac <conrj [-] TCONRJ"
        " TCONRQ [crq] >conrq <ack [tbma] <conac [cacc] TCONAC1 [-] [conn] TCONAC2 >ack",
    ),
    6: (
        "A:TCONRQ A:[crq] B:[tbm] A:[cacc] A:TCONAC1 B:[tbma]"
        " B:TCONRQ B:[crq] A:[tbm] B:[cacc] B:TCONAC1 B:[-] B:[conn] B:TCONAC2"
        " A:[tbma] A:[-] A:[conn] A:TCONAC2",
    ),
    7: ("TSDURQ >data <ack", "<data TSDUIN >ack"),
    8: ("<acack TSDUAC >ack", "TSDUAC >acack <ack"),
    9: (
        "TFILRQ >fbegin >data <ack >data <ack >data <ack >fend <ack <ack",
        "<fbegin [rf] >ack <data >ack <data >ack <data >ack <fend [conn] TFILIN >ack",
    ),
    10: ("<acack TFILAC >ack", "TFILAC >acack <ack"),
    11: ("A:TSDURQ B:TSDUIN",),
    12: ("B:TSDUAC A:TSDUAC",),
    13: ("A:TFILRQ B:[rf] B:[conn] B:TFILIN",),
    14: ("B:TFILAC A:TFILAC",),
    15: (
        "TCLRRQ [drq] >clrrq <clrac [dacc] >ack <clrrq [drqac] TCLRIN >clrac <ack [-] TCLRAC",
        "<clrrq [rdrg] TCLRIN >clrac <ack [rdac] TCLRRQ [drqac] >clrrq <clrac [-] TCLRAC >ack",
    ),
    16: 2 * (
        "TCLRRQ [drq] >clrrq <clrrq [drqrdrg] TCLRIN >clrac <clrac [drqac] >ack <ack [-] TCLRAC",
    ),
    17: (
        "A:TCLRRQ A:[drq] B:[rdrg] B:TCLRIN A:[dacc] B:[rdac]"
        " B:TCLRRQ B:[drqac] A:[drqac] A:TCLRIN B:[-] B:TCLRAC A:[-] A:TCLRAC",
    ),
}
SPELLINGS = {
    "send": ">{pdu}",
    "receive": "<{pdu}",
    "drop": "x{pdu}",
    "state": "[{to}]",
    "primitive": "{name}",
    "timeout": "{timer}",
}


def flow(events, node):
    steps = []
    for event in events:
        if event["node"] == node and event["layer"] in ("transport", "fault"):
            who = f"{event['process']}:" if event["peer"] == node else ""
            steps.append(who + SPELLINGS[event["event"]].format(**event))
    return " ".join(steps)


def window(name):
    words = (EXAMPLES / f"figures/{name}.scenario").read_text().split()
    return [float(words[words.index(flag) + 1][:-1]) * 1e6 for flag in ("--from", "--until")]


def test_every_figure_has_a_scenario_and_a_place_in_the_docs():
    assert [int(name[:2]) for name in FIGURES] == list(FLOWS) == list(range(2, 18))
    page = (SOURCE / "docs/figures.md").read_text(encoding="utf-8")
    assert [name for name in FIGURES if f"(pictures/{name}.svg)" not in page] == []


@pytest.mark.parametrize("name", FIGURES)
def test_a_figure_has_the_sequence_that_the_paper_describes(name, tmp_path):
    porel("run", EXAMPLES / f"figures/{name}.scenario", "--trace", tmp_path / "trace")
    start, end = window(name)
    events = [event for event in read_trace(tmp_path / "trace") if start <= event["t"] <= end]
    expected = FLOWS[int(name[:2])]
    assert tuple(flow(events, node) for node in (1, 2)) == (*expected, "")[:2]


def test_the_pictures_in_the_docs_are_current(tmp_path):
    committed = {path.name: path.read_text(encoding="utf-8") for path in PICTURES.glob("*.svg")}
    stale = [name for name, text in draw_all(tmp_path).items() if committed.get(name) != text]
    assert stale == [], "run `make pictures` in the build directory, and look at the result"


def test_the_text_chart_in_the_docs_is_current(tmp_path):
    page = (SOURCE / "docs/report.md").read_text(encoding="utf-8")
    assert draw_figure("02-lost-message", tmp_path) in page
