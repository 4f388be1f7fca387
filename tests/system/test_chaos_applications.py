"""The bundled applications keep their promises under chaos."""

import shutil

import pytest
import test_clearinghouse_seeds as clearinghouse
import test_names_seeds as names
from harness import EXAMPLES, effort, porel
from snpuc import Replay, check_assertions
from transcripts import ADMIN, FOUNDED, run as replay

BATCH = 50


def batches(quick, normal):
    seeds = range(1, effort(quick, normal, 1000) + 1)
    parts = [seeds[i:i + BATCH] for i in range(0, len(seeds), BATCH)]
    return pytest.mark.parametrize("seeds", parts, ids=lambda part: str(part[0]))


# The file, the rule, and the seeds at normal and at full effort.
EXAMPLE_SWEEPS = [
    ("raft/raft.scenario", "chaos nodes=1..3 until=9s", 100, 100_000),
    ("handout.txt", "chaos nodes=2..8 until=15s", 30, 20_000),
    ("commit/commit.scenario", "chaos nodes=1..3", 30, 10_000),
    ("names.txt", "chaos", 4, 3_000),
    ("clearinghouse.txt", "chaos", 4, 3_000),
    ("directory.scenario", "chaos nodes=1..2", 8, 2_000),
    ("by-name.scenario", "chaos nodes=1..3 until=60s", 8, 1_000),
    ("lease.scenario", "chaos", 100, 30_000),
    # These three are not started again after a crash.
    ("ping-pong.scenario", "chaos nodes=1..2 without=crash until=2s", 100, 15_000),
    ("slow-consumer.scenario", "chaos nodes=1..2 without=crash", 100, 10_000),
    ("file-copy.scenario", "chaos nodes=1..2 without=crash", 50, 10_000),
]
COMMANDS = {
    "handout.txt": ["replay", "--check-output"],
    "names.txt": ["names"],
    "clearinghouse.txt": ["clearinghouse"],
}


@pytest.mark.parametrize("sweep", EXAMPLE_SWEEPS, ids=lambda sweep: sweep[0])
def test_soak(sweep):
    """Raft's sweep would also fail if it left a CS_SOMETIMES untrue."""
    file, rule, normal, full = sweep
    count = effort(max(2, normal // 5), normal, full)
    run = [*COMMANDS.get(file, ["run"]), EXAMPLES / file, "--host", "fiber", "--fault", rule]
    assert "all passed" in porel("sweep", "-j", 1, "--seeds", f"1..{count}", *run).stdout


@batches(1, 4)
def test_names_last_and_the_stations_agree_in_the_end(tmp_path, seeds):
    judged = 0
    for seed in seeds:
        print("seed", seed)
        commands, _ = names.scenario(seed, storm=True)
        run = Replay(tmp_path, commands, "--seed", seed, "--fault", "chaos nodes=1..7 until=200s")
        check_assertions(run.notes)
        judged += names.check_names(run, storm=True)
    assert judged > len(seeds)


@batches(1, 4)
def test_clearinghouse_replicas_end_equal_and_lose_nothing(tmp_path, seeds):
    (tmp_path / "s").write_text(clearinghouse.processes())
    rule = "chaos nodes=1..7 after=120s until=520s"
    for seed in seeds:
        print("seed", seed)
        shutil.rmtree(tmp_path / "disks", ignore_errors=True)
        flags = ["--host", "fiber", "--seed", seed, "--keep", "disks", "--fault", rule]
        ending = clearinghouse.Ending(porel("run", "s", *flags, cwd=tmp_path).stdout)
        clearinghouse.judge(tmp_path, ending)
        assert any(update.sure for update in ending.updates)


@batches(1, 10)
def test_a_new_clearinghouse_client_reads_what_it_wrote(tmp_path, seeds):
    """Unlike the clients above, it has not heard the time of the earlier updates."""
    script = FOUNDED + "ADDSERVER s@o@servidor 3 d@o\nADDNAME a@d@o\nADDVALUE a@d@o p 0\nWAIT 10s\n"
    for value in range(1, 31):
        script += f"CLIENT 2\n{ADMIN}CHANGEVALUE a@d@o p {value}\nGETVALUE a@d@o p\n"
    for seed in seeds:
        shutil.rmtree(tmp_path / "disks", ignore_errors=True)
        flags = ["--seed", seed, "--fault", "chaos nodes=2..3 after=15s until=100s"]
        lines = replay(tmp_path, script, *flags).stdout.splitlines()
        read = [line.split(" -> ")[1] for line in lines if line.startswith("GETVALUE")]
        assert read == [f"OK {value}" for value in range(1, 31)], seed
