"""The ARQ lab: its protocols, its judge and its skeleton."""

import re
import shutil

import pytest
from harness import EXAMPLES, POREL, effort, execute, porel, user_environment

LAB = EXAMPLES / "arq"
SOLUTIONS = ["stop-and-wait", "go-back-n", "selective-repeat"]
BAD_LINE = ["--faults", LAB / "bad-line.faults"]
# In kbit/s: 1,200 bytes in each frame time.  The round trip is K frame times.
FULL_RATE = 960
K = 10


def lab(protocol, messages):
    commands = [f"process arq.command=./{protocol}", f"process judge.command=./judge {messages}"]
    return ["run", LAB / "arq.scenario", *(f"--set={command}" for command in commands)]


FORMULAS = {
    "stop-and-wait": lambda p: (1 - p) / K,
    "go-back-n": lambda p: (1 - p) / (1 - p + K * p),
    "selective-repeat": lambda p: 1 - p,
}


@pytest.mark.parametrize(
    "protocol, loss",
    [(name, loss) for name in SOLUTIONS[:2] for loss in effort([0.1], *[[0, 0.02, 0.1, 0.3]] * 2)]
    + [("selective-repeat", 0.05)],
)
def test_throughput_agrees_with_the_textbook(protocol, loss):
    # With 10,000 messages, 5% is over two and a half standard deviations of go-back-N's figure.
    messages = 10_000 if protocol == "go-back-n" and loss else 3_000
    run = porel(*lab(protocol, messages), "--host=fiber", f"--fault=drop from=1 p={loss}")
    measured = float(re.search(r"([\d.]+) kbit/s", run.stdout)[1])
    assert measured == pytest.approx(FULL_RATE * FORMULAS[protocol](loss), rel=0.05)


@pytest.mark.parametrize("protocol", SOLUTIONS)
def test_a_solution_survives_a_bad_line(protocol):
    seeds = f"1..{effort(3, 20, 1000)}"
    porel("sweep", "--seeds", seeds, *lab(protocol, 100), *BAD_LINE, "--host=fiber")


@pytest.mark.parametrize("protocol", [*SOLUTIONS, "built-in"])
def test_both_hosts_give_the_same_run(protocol, tmp_path):
    for host in ("process", "fiber"):
        flags = ["--host", host, "--trace", tmp_path / host, "--fault=drop p=0.1"]
        assert "40 messages delivered" in porel(*lab(protocol, 40), *flags).stdout
    assert (tmp_path / "process").read_bytes() == (tmp_path / "fiber").read_bytes()


def make(folder, *targets):
    return execute("make", "-C", folder, *targets, env=user_environment())


@pytest.fixture(scope="module")
def skeleton(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    porel("new", "--template", "arq", folder)
    built = make(folder)
    assert built.returncode == 0 and "warning" not in built.stderr, built.stderr
    return folder


def test_the_skeleton_fails_until_it_is_finished(skeleton, tmp_path):
    assert "delivered_in_order" in make(skeleton, "run").stderr
    shutil.copytree(skeleton, tmp_path, dirs_exist_ok=True)
    shutil.copy(LAB / "go-back-n.c", tmp_path / "protocol.c")
    assert "500 messages delivered" in make(tmp_path, "run").stdout


def test_an_unknown_template_writes_nothing(tmp_path):
    assert "client-server or arq" in porel("new", "--template=x", tmp_path / "p", status=2).stderr
    assert not (tmp_path / "p").exists()


def submit(skeleton, folder, source):
    shutil.copytree(skeleton, folder, dirs_exist_ok=True)
    (folder / "protocol.c").write_text(source)
    return execute(POREL, "build", "protocol.c", "-O0", cwd=folder, env=user_environment())


EMPTY = '#include "arq.h"\nstatic void run_sender (void) {}\nstatic void run_receiver (void) {}\n'
RIGHT = (LAB / "stop-and-wait.c").read_text()
DELIVER = "deliver_message (&message);"
BLIND = """#include "arq.h"
static ArqMessage message;
static void run_sender (void) {
  for (uint32_t seq = 0; take_message (&message); seq++)
    for (int copy = 0; copy < 12; copy++) send_data (seq, &message); }
static void run_receiver (void) {
  for (uint32_t due = 0;;) if (receive_data (&message) == due) deliver_message (&message), due++; }
"""
WRONG = {
    "empty": (EMPTY, "delivered_all"),
    "no lab at all": ("int main (void) { return 0; }", "cs_connect"),
    "leaves early": (RIGHT.replace("due++;", "if (++due == 499) _Exit (0);"), "delivered_all"),
    "sends blindly": (BLIND, "delivered_all"),
    "takes any ack": (RIGHT.replace("acked == seq", "true"), "delivered_all"),
    "takes repeats": (RIGHT.replace("seq == due", "seq <= due"), "delivered_once"),
    "one too many": (RIGHT.replace("due++;", f"if (++due == 500) {DELIVER}"), "delivered_once"),
    "damages": (RIGHT.replace(DELIVER, f"message.bytes[1199]++; {DELIVER}"), "delivered_unchanged"),
}


@pytest.mark.parametrize("name", effort(["empty", "takes repeats"], WRONG, WRONG))
def test_the_judge_fails_a_wrong_protocol(skeleton, tmp_path, name):
    source, cause = WRONG[name]
    assert submit(skeleton, tmp_path, source).returncode == 0
    run = porel("run", tmp_path / "arq.scenario", *BAD_LINE, "--host=fiber", status=1)
    assert f"CS_ASSERT ({cause}" in run.stderr


def test_a_run_whose_judge_was_stopped_does_not_pass():
    flags = ["--fault=crash node=2 at=1s for=1s", "--host=fiber"]
    run = porel(*lab("stop-and-wait", 500), *flags, status=1)
    assert "a fault stopped the judge" in run.stderr


def test_a_protocol_may_look_for_an_ack_without_waiting(skeleton, tmp_path):
    polling = "#include \"arq.h\"\n#define receive_ack(seq, at) "
    polling += "(cs_sleep (at - cs_now ()), receive_ack (seq, CS_NO_WAIT))\n"
    assert submit(skeleton, tmp_path, polling + RIGHT).returncode == 0
    porel("run", tmp_path / "arq.scenario", "--fault=drop p=0.1", "--host=fiber")


def test_a_protocol_may_not_use_a_connection(skeleton, tmp_path):
    source = (LAB / "built-in.c").read_text().replace("#define ARQ_MAY_CONNECT", "")
    built = submit(skeleton, tmp_path, source)
    assert built.returncode == 1 and "poisoned" in built.stderr
