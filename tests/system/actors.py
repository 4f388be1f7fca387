"""Scenarios made of tests/programs/actor."""

import json
import shlex

from harness import PROGRAMS, porel

ACTOR = PROGRAMS / "actor"
SECOND = 1_000_000

# The two ends of connection 1.
A = "begin connect,1,2,b,1 "
B = "begin connect,1,1,a,1 "


def cast(program=ACTOR, local=False, **steps):
    """A process for each name, on nodes 1, 2, ... or all on node 1."""
    return "".join(
        f"[process {name}]\nnode = {1 if local else node}\n"
        f"command = {shlex.quote(str(program))} {words}\n"
        for node, (name, words) in enumerate(steps.items(), 1)
    )


class Play:
    def __init__(self, directory, scenario, *flags, status=0, **options):
        (directory / "play.scenario").write_text(scenario, encoding="utf-8")
        command = ["run", "play.scenario", "--stats", "stats.json", *flags]
        result = porel(*command, cwd=directory, status=status, **options)
        self.stdout, self.stderr = result.stdout, result.stderr
        self.lines = [line.split(" ", 2) for line in result.stdout.splitlines()]
        self.stats = json.loads((directory / "stats.json").read_text())

    def said(self, name, skip=0):
        return [text for _, who, text in self.lines if who == name][skip:]

    def after_connect(self, name):
        assert self.said(name)[:2] == ["begin CS_OK", "connect CS_OK"]
        return self.said(name, skip=2)

    def times(self, name, verb):
        return [int(t) for t, who, text in self.lines if who == name and text.split()[0] == verb]
