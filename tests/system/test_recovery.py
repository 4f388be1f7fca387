"""recovery = fast on the whole stack.  Goodput is in virtual time, so no test here is timed."""

import pytest

from bench.bench_goodput import TARGETS, transfer
from harness import SOURCE, effort, porel


@pytest.mark.parametrize("loss", list(TARGETS)[effort(-1, 0, 0):])
def test_goodput(loss):
    assert transfer(loss, mebibytes=effort(4, 4, 64)).goodput >= TARGETS[loss]


def test_replay_survives_every_kind_of_pdu_fault():
    commands = SOURCE / "tests/system/replay/churn.txt"
    flags = ["--host", "fiber", "--set", "transport.recovery=fast"]
    for rule in ["drop p=0.3", "duplicate p=0.05", "delay p=0.05 by=300ms", "corrupt p=0.02"]:
        flags += ["--fault", rule]
    for seed in range(1, 1 + effort(2, 10, 200)):
        output = porel("replay", commands, "--seed", seed, *flags).stdout
        assert output == commands.with_suffix(".expected").read_text(), f"seed {seed}"
