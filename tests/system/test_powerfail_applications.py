"""The bundled applications keep their promises when the power fails, and need their syncs to."""

import shutil

import harness
import pytest
import test_clearinghouse_seeds as clearinghouse
import test_names_seeds as names
import test_pubsub_promises as pubsub
from harness import BUILD, EXAMPLES, PROGRAMS, SANITIZED, effort, porel
from overlay import RING_WITH_CHORD, brokers, faults
from snpuc import Replay, check_assertions

BATCH = 50
# A missing sync must show within this many seeds.
PATIENCE = 30


def power_failures(nodes, after, until, every, nth):
    """Power failures at any time and at a sync, also after a crash has left something unsynced."""
    window = f"at={after}s until={until}s"
    rules = [f"powerfail node={nodes[0]}..{nodes[-1]} every=0s..{every}s for=0s..3s {window}"]
    for node in nodes:
        at_sync = f"node={node} on=fsync nth={nth} for=0s..1s"
        rules += [f"powerfail {at_sync}", f"crash {at_sync}"]
    return [*faults(*rules), "--set", "simulation.fsync-time=10ms", "--host", "fiber"]


def run_brokers(directory, seed):
    (directory / "s").write_text(brokers(RING_WITH_CHORD) + "".join(pubsub.clients(3600)))
    flags = power_failures(range(1, 7), 0, 60, 4, "1..12")
    porel("run", "s", "--seed", seed, *flags, cwd=directory)


def run_names(directory, seed):
    commands, _ = names.scenario(seed, storm=True)
    flags = power_failures(range(1, 8), 0, 200, 30, "1..40")
    run = Replay(directory, commands, "--seed", seed, *flags)
    check_assertions(run.notes)
    names.check_names(run, storm=True)


def run_clearinghouse(directory, seed):
    (directory / "s").write_text(clearinghouse.processes())
    shutil.rmtree(directory / "disks", ignore_errors=True)
    flags = ["--seed", seed, "--keep", "disks"]
    flags += power_failures(range(1, 8), 120, 520, 30, "10..120")
    ending = clearinghouse.Ending(porel("run", "s", *flags, cwd=directory).stdout)
    clearinghouse.judge(directory, ending)
    assert any(update.sure for update in ending.updates)


SERVERS = {
    "pubsub-broker": run_brokers,
    "names-station": run_names,
    "clearinghouse-server": run_clearinghouse,
}
SEEDS = effort(1, 4, 1000)


@pytest.mark.parametrize("first", range(1, SEEDS + 1, BATCH))
@pytest.mark.parametrize("server", SERVERS)
def test_a_server_keeps_its_promises(tmp_path, server, first):
    for seed in range(first, min(first + BATCH, SEEDS + 1)):
        print("seed", seed)
        SERVERS[server](tmp_path, seed)


def install_unsynced(prefix, server):
    """Returns a porel whose bundled `server` lacks a sync."""
    bundled = prefix / "libexec/porel"
    bundled.mkdir(parents=True)
    for path in (BUILD / "libexec/porel").iterdir():
        if path.name != f"{server}.so":
            (bundled / path.name).symlink_to(path)
    shutil.copy(PROGRAMS / f"unsynced/{server}.so", bundled)
    (prefix / "bin").mkdir()
    return shutil.copy(harness.POREL, prefix / "bin")


@pytest.mark.parametrize("server", SERVERS)
def test_a_server_without_one_of_its_syncs_is_caught(tmp_path, server, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(harness, "POREL", install_unsynced(tmp_path / "prefix", server))
        with pytest.raises(AssertionError) as failure:
            for seed in range(1, PATIENCE + 1):
                SERVERS[server](tmp_path, seed)
    print("seed", seed, failure.value)
    assert "exit 2" not in str(failure.value)
    SERVERS[server](tmp_path, seed)


def sweep_commit(directory, seeds, *flags, status=0):
    run = ["run", directory / "commit.scenario", *power_failures(range(1, 4), 0, 8, 2, "1..8")]
    return porel("sweep", "-j1", "--seeds", f"1..{seeds}", *flags, *run, status=status).stdout


def test_the_commit_is_atomic():
    assert "all passed" in sweep_commit(EXAMPLES / "commit", effort(5, 30, 1000))


@pytest.mark.skipif(SANITIZED, reason="it compiles programs without the sanitizers")
@pytest.mark.parametrize("synced", ["fileno (journal)", "directory"])
def test_the_commit_without_one_of_its_syncs_is_caught(tmp_path, synced):
    copy = shutil.copytree(EXAMPLES / "commit", tmp_path / "commit")
    before, after = (copy / "commit.h").read_text().split(f"CS_ASSERT (fsync ({synced}) == 0);")
    (copy / "commit.h").write_text(before + after)
    porel("build", "participant.c", cwd=copy)
    assert "FAILED" in sweep_commit(copy, PATIENCE, "--first", status=1)
