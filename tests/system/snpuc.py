"""Replays of the name server, and the paper's assertions about their traces."""

import json
from dataclasses import dataclass, field

from harness import porel

SECOND = 1_000_000
TIMEOUT = 20 * SECOND
WANTED = ('"key":"snpuc.', '"event":"crash"', '"event":"powerfail"', '"event":"restart"')


@dataclass
class Note:
    """A note from a station; its fields are words of the form key=value."""

    time: int
    node: int
    key: str
    fields: dict

    def __getattr__(self, name):
        value = self.fields[name]
        return int(value) if value.isdigit() else value

    @property
    def ballot(self):
        return self.term, self.winner

    @property
    def network(self):
        return self.station.split(":")[0]

    @property
    def number(self):
        return int(self.station.split(":")[1])


def read_notes(path):
    """The stations' notes, and crashes and restarts, which have no fields."""
    notes = []
    with open(path, encoding="utf-8") as lines:
        for line in lines:
            if any(wanted in line for wanted in WANTED):
                event = json.loads(line)
                key = event.get("key", event["event"]).removeprefix("snpuc.")
                key = "crash" if key == "powerfail" else key
                words = event.get("value", "").split()
                if event["layer"] == "fault" or words:
                    fields = dict(word.split("=", 1) for word in words)
                    notes.append(Note(event["t"], event["node"], key, fields))
    return notes


class Replay:
    def __init__(self, directory, text, *flags, status=0, host="fiber"):
        """Lines of `text` may end in ` -> ` and the answer that is expected."""
        lines = [line.strip() for line in text.strip().splitlines()]
        self.expected = [line for line in lines if " -> " in line]
        self.trace = directory / "trace.jsonl"
        commands = "".join(line.split(" -> ")[0] + "\n" for line in lines)
        (directory / "in.txt").write_text(commands, encoding="utf-8")
        flags = ["--host", host, "--trace", self.trace, *flags]
        result = porel("names", "in.txt", *flags, cwd=directory, status=status)
        self.lines, self.stderr = result.stdout.splitlines(), result.stderr
        self.answers = [line.split(" -> ")[1].split() for line in self.lines]
        self.notes = read_notes(self.trace)

    def noted(self, key, **fields):
        return [
            note
            for note in self.notes
            if note.key == key and all(getattr(note, k) == v for k, v in fields.items())
        ]


@dataclass
class Network:
    vectors: dict = field(default_factory=dict)  # the latest state of each node that is up
    elected: set = field(default_factory=set)
    ready: set = field(default_factory=set)

    def enter(self, note):
        self.vectors[note.node] = note
        if note.cause == "elected":
            assert note.winner == note.number and note.ballot not in self.elected, note
            self.elected.add(note.ballot)

    def recover(self, note):
        winner = self.vectors[note.node]
        assert (winner.state, winner.cause) == ("recovery", "elected"), note
        self.ready.add(winner.ballot)

    def check_first(self, note):
        """Assertion 1, for the stations that have the same announcement as this one."""
        assert note.snl == (note.winner if note.state == "normal" else 0), note
        if note.state in ("reactivation", "election"):
            assert note.winner == 0, note
            return
        assert note.ballot in self.elected, f"nobody won this: {note}"
        assert note.state != "normal" or note.ballot in self.ready, f"before the BDR: {note}"
        group = [other for other in self.vectors.values() if other.ballot == note.ballot]
        for winner in (other for other in group if other.number == note.winner):
            allowed = {("recovery", 0), (winner.state, winner.snl)}
            assert {(other.state, other.snl) for other in group} <= allowed, group

    def check_second(self):
        """Assertion 2: all are normal, with the address of one of them."""
        vectors = list(self.vectors.values())
        assert all(vector.state == "normal" for vector in vectors), vectors
        assert len({vector.ballot for vector in vectors}) <= 1, vectors
        assert not vectors or vectors[0].snl in [vector.number for vector in vectors], vectors


def check_assertions(notes):
    """Checks the first at every change of state, and the second at the end."""
    networks = {}
    for note in notes:
        if note.key == "state":
            network = networks.setdefault(note.network, Network())
            network.enter(note)
            network.check_first(note)
        elif note.key in ("CRIABDR", "RECBDR") and note.code == 0:
            networks[note.network].recover(note)
        elif note.key == "crash":
            for network in networks.values():
                network.vectors.pop(note.node, None)
    assert networks
    for network in networks.values():
        network.check_second()


def expect(directory, text, *flags, **options):
    """Replays `text`, and checks each answer."""
    run = Replay(directory, text, *flags, **options)
    assert run.lines == run.expected, "\n".join([*run.lines, run.stderr])
    return run
