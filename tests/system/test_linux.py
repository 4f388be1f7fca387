"""What programs get from the interception of their system calls."""

import ctypes
import os
import re
import select as io_select
import socket
import struct
import subprocess
import sys

import pytest
from actors import A, B, Play, cast
from harness import POREL, PROGRAMS, SANITIZED, SOURCE
from harness import effort, execute, porel, read_trace, select
from linux_runs import LOSS, copy_porel, needs, process, script, shell

PROBE_SOCKETS = SOURCE / "tests/linux/probe_sockets.py"
PROBE_THREADS = PROGRAMS / "probe-threads"
ECHO = """
    server = socket.create_server(("", 7))
    while True:
        with server.accept()[0] as peer:
            while data := peer.recv(9000):
                peer.sendall(data)
"""
ATTEMPT = """
    def attempt(function, *arguments):
        try:
            print(function(*arguments))
        except OSError as error:
            print(error.strerror)
"""


def lines(directory, scenario, *flags, **options):
    return Play(directory, scenario, *flags, **options).stdout.splitlines()


@pytest.mark.parametrize(
    "words", [[sys.executable, PROBE_SOCKETS], [PROBE_THREADS]], ids=["sockets", "threads"]
)
def test_a_probe_prints_the_same_as_on_linux(tmp_path, words):
    native = execute(*words)
    assert native.returncode == 0 and native.stdout.count("\n") > 20, native.stderr
    command = " ".join(f"'{word}'" for word in words)
    run = Play(tmp_path, process("p", 1, command))
    assert run.stdout == native.stdout and "not simulated" not in run.stderr


# Time and chance.


def test_the_clock_starts_at_the_date_and_sleeps_are_virtual(tmp_path):
    scenario = shell("a", 1, "date -u +%FT%T; sleep 86400; env -i /bin/date -u +%FT%T")
    assert lines(tmp_path, scenario) == ["2000-01-01T00:00:00", "2000-01-02T00:00:00"]
    for date in ("2024-02-28 23:59:30", "2024-02-28 23:59:30 UTC", "2024-02-29T01:59:30+02:00"):
        said = lines(tmp_path, f"[simulation]\ndate = {date}\n" + scenario)
        assert said == ["2024-02-28T23:59:30", "2024-02-29T23:59:30"]


def test_clocks_and_sleeps_follow_the_skew(tmp_path):
    text = "time.sleep(100); print(time.time() - 946684800, time.monotonic())"
    run = Play(tmp_path, script(tmp_path, "a", 1, text), "--fault", "skew node=1 by=7s rate=2")
    assert run.stdout == "107.0 1100.0\n" and run.stats["simulated_s"] == 50


def test_nodes_that_seed_from_the_clock_draw_differently(tmp_path):
    said = lines(tmp_path, process("a", "1..3", "date +%N", count=3))
    assert sorted(said) == ["000000000", "000000001", "000000002"]


def test_a_loop_that_watches_the_clock_comes_to_its_end(tmp_path):
    text = "while time.monotonic() < 1002: pass"
    assert 2 <= Play(tmp_path, script(tmp_path, "a", 1, text)).stats["simulated_s"] < 2.01


def test_the_time_stamp_counter_is_virtual_or_else_named(tmp_path):
    source = """#include <stdio.h>\n#include <unistd.h>\n#include <x86intrin.h>
        int main (int argc, char **argv) {
          long count = 0;
          for (int i = 0; i < 2000; i++)
            if (usleep (1) == 0 && (argc == 1 || i > 100)) count = __rdtsc ();
          return printf ("%ld\\n", count) < 0; }"""
    assert execute("cc", "-xc", "-", "-o", tmp_path / "counter", input=source).returncode == 0
    for words, named in (("./counter", False), ("./counter late", True)):
        run = Play(tmp_path, process("a", 1, words))
        assert run.stdout == "2000000\n" and ("rdtsc" in run.stderr) == named


def test_chance_and_the_order_of_threads_come_from_the_seed(tmp_path):
    text = """
        print(os.urandom(8).hex(), open("/dev/urandom", "rb").read(8).hex(), hash("x"), id(os))
        def work(letter):
            for _ in range(4):
                os.write(1, letter)
                os.sched_yield()
        for letter in b"a", b"b", b"c":
            threading.Thread(target=work, args=[letter]).start()
    """
    # Python lists the script's folder, which moves its objects, and joins threads by address.
    (tmp_path / "stats.json").touch()
    scenario = script(tmp_path, "a", 1, text)
    first, again, other = (lines(tmp_path, scenario, "--seed", seed) for seed in (1, 1, 2))
    assert first == again and first[1] != other[1] and sorted(first[1]) == sorted(other[1])
    assert all(ours != theirs for ours, theirs in zip(first[0].split()[:3], other[0].split()))


def test_the_order_of_threads_does_not_depend_on_when_the_heap_grows(tmp_path):
    source = """#include <pthread.h>\n#include <stdlib.h>\n#include <unistd.h>
        static void *work (void *letter) {
          for (int i = 0; i < 50; i++)
            if (!malloc (atoi (getenv ("SIZE"))) || write (1, letter, 1) != 1) abort ();
          return NULL; }
        int main (void) {
          pthread_t other;
          pthread_create (&other, NULL, work, "a");
          work ("b");
          return pthread_join (other, NULL); }"""
    assert execute("cc", "-xc", "-", "-o", tmp_path / "grow", input=source).returncode == 0
    for seed in (1, 2, 3):
        scenarios = (process("a", 1, "./grow", env=f"SIZE={size}") for size in (1, 9_999, 999_999))
        (order,) = {Play(tmp_path, scenario, "--seed", seed).stdout for scenario in scenarios}
        assert sorted(order) == ["a"] * 50 + ["b"] * 50


def test_a_loop_that_only_maps_memory_lets_other_threads_run(tmp_path):
    source = """#include <pthread.h>\n#include <sys/mman.h>\n#include <unistd.h>
        static _Atomic int done;
        static void *finish (void *nothing) { usleep (5000); done = 1; return nothing; }
        int main (void) {
          pthread_t other;
          pthread_create (&other, NULL, finish, NULL);
          while (!done) munmap (mmap (NULL, 1, 0, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1); }"""
    assert execute("cc", "-xc", "-", "-o", tmp_path / "spin", input=source).returncode == 0
    assert 0.005 <= Play(tmp_path, process("a", 1, "./spin")).stats["simulated_s"] < 0.01


def test_a_sweep_finds_a_race_between_calls_that_never_wait(tmp_path):
    add = "add() { for i in 1 2 3; do read n <n; echo $((n + 1)) 1<>n; done; }"
    text = f"cd $POREL_DISK; {add}; echo 0 >n; add & add; wait; read n <n; test $n = 6"
    (tmp_path / "s").write_text(shell("a", 1, text))
    porel("sweep", "--seeds", "1..20", "--first", "-j1", "run", "s", cwd=tmp_path, status=1)


@pytest.mark.skipif(effort(True, False, False), reason="compiling C++ takes a while")
def test_the_random_device_of_cxx_follows_the_seed(tmp_path):
    source = """#include <cstdio>\n#include <random>
        int main () { return std::printf ("%u\\n", std::random_device () ()) < 0; }"""
    assert execute("c++", "-xc++", "-", "-o", tmp_path / "draw", input=source).returncode == 0
    scenario = process("a", 1, "./draw")
    first, again, other = (lines(tmp_path, scenario, "--seed", seed) for seed in (1, 1, 2))
    assert first == again != other


def test_files_on_the_disk_have_virtual_times_and_numbers(tmp_path):
    text = 'cd "$POREL_DISK"; sleep 5; echo >a; sleep 2; echo >b; stat -c "%Y %i" a b'
    assert lines(tmp_path, shell("a", 1, text)) == ["946684805 2", "946684807 3"]


def test_a_file_looks_the_same_by_every_path(tmp_path):
    (tmp_path / "outside").write_text("x")
    text = """
        disk = os.environ["POREL_DISK"]
        os.symlink(disk, "data")
        os.symlink(os.path.abspath("outside"), "data/out")
        time.sleep(5)
        for path in "data/new", disk + "/out", disk + "/../sibling":
            with open(path, "w") as file:
                status = os.stat(path)
                print(status == os.fstat(file.fileno()), status.st_ctime == time.time())
    """
    said = lines(tmp_path, script(tmp_path, "a", 1, text))
    assert said == ["True True", "True False", "True False"]


def test_a_directory_is_listed_alike_on_every_file_system(tmp_path):
    text = """
        os.chdir(os.environ["POREL_DISK"])
        # The last two have the same hash, and all need several calls.
        names = [f"{number:040}" for number in range(1200)] + ["costarring", "liquid"]
        for name in names:
            os.mknod(name)
        listed = os.listdir()
        print(sorted(listed) == sorted(names), listed[0][-4:], listed[-1][-4:], os.stat(".")[6])
        for entry in os.scandir():
            os.remove(entry)
        print(os.listdir(), os.statvfs(".").f_bavail >> 18)
    """
    said = lines(tmp_path, script(tmp_path, "a", 1, text))
    assert said == ["True 0581 1041 4096", "[] 512"]


def test_proc_locks_and_credentials_tell_of_the_simulation(tmp_path):
    text = """
        import fcntl, struct
        lock = open("lock", "w")
        fcntl.lockf(lock, fcntl.LOCK_EX)
        ours, theirs = socket.socketpair()
        ours.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
        if os.fork() == 0:
            query = struct.pack("hhqqi", fcntl.F_WRLCK, 0, 0, 0, 0)
            print(struct.unpack("hhqqi", fcntl.fcntl(lock, fcntl.F_GETLK, query))[4])
            who = struct.pack("3i", os.getpid(), os.getuid(), os.getgid())
            theirs.sendmsg([b"x"], [(socket.SOL_SOCKET, socket.SCM_CREDENTIALS, who)])
            signal.pause()
        print(struct.unpack("3i", ours.recvmsg(1, 99)[1][0][2])[0])
        print(*open("/proc/6000001/stat").read().split()[2:4])
        for name in "self/stat", "self/statm", "self/status", "self/smaps", "meminfo", "stat":
            print(open("/proc/" + name).read())
        os.listdir("/proc")
    """
    run = Play(tmp_path, script(tmp_path, "a", 1, text), "--check-determinism")
    said = run.stdout.splitlines()
    assert said[:3] == ["5000001", "6000001", "S 5000001"] and "Pid:\t5000001" in said
    assert len(said[3].split()) == 52 and said[3].split()[23] == "2048"
    assert "not simulated: the list of processes in /proc" in run.stderr


@pytest.mark.skipif(
    not hasattr(ctypes.CDLL("linux-vdso.so.1"), "__vdso_getrandom"), reason="it needs Linux 6.11"
)
def test_getrandom_in_the_vdso_follows_the_seed(tmp_path):
    text = """
        import ctypes
        drawn = ctypes.create_string_buffer(16)
        draw = ctypes.CDLL("linux-vdso.so.1")["__vdso_getrandom"]
        print(draw(drawn, 16, 0, None, None), drawn.raw.hex())
    """
    scenario = script(tmp_path, "a", 1, text)
    first, again, other = (lines(tmp_path, scenario, "--seed", seed) for seed in (1, 1, 2))
    assert first[0].startswith("16 ") and first == again != other


@pytest.mark.skipif(SANITIZED, reason="Python cannot load a sanitized library")
def test_a_program_that_calls_cs_has_one_clock(tmp_path):
    text = "import porel; a = porel.now(); time.sleep(3); print(porel.now() - a, time.time())"
    assert lines(tmp_path, script(tmp_path, "a", 1, text)) == ["3.0 946684803.0"]


def test_inotify_tells_of_what_another_process_writes(tmp_path):
    follower = shell("a", 1, "touch log; timeout 3 tail -s 100 -f log || date -u +%S")
    assert lines(tmp_path, follower + shell("b", 1, "echo new >>log", start="1s")) == ["new", "03"]


# Names and the network.


def test_nodes_and_processes_have_names(tmp_path):
    text = """
        print(socket.gethostname(), *map(socket.gethostbyname, ["node-258", "b", "localhost"]))
        print(socket.gethostbyaddr("127.1.0.3")[0], socket.if_nameindex(), os.environ["WHO"])
    """
    scenario = script(tmp_path, "a", 258, text, env="X=1 WHO='a b'") + process("b", 3, "true")
    assert lines(tmp_path, scenario) == [
        "node-258 127.1.1.2 127.1.0.3 127.0.0.1",
        "node-3 [(1, 'lo'), (2, 'eth0')] a b",
    ]


def test_a_stream_is_a_cs_connection_and_arrives_whole_under_loss(tmp_path):
    text = """
        data, sock = os.urandom(400_000), socket.create_connection(("echo", 7))
        threading.Thread(target=lambda: (sock.sendall(data), sock.shutdown(1))).start()
        time.sleep(3000)  # Every buffer on the way fills meanwhile.
        print(sock.makefile("rb").read() == data)
    """
    scenario = script(tmp_path, "echo", 1, ECHO, service="true") + script(tmp_path, "a", 2, text)
    run = Play(tmp_path, "[network]\npacket-size = 4096\n" + scenario, *LOSS)
    assert run.stdout == "True\n" and run.stats["bytes"] == 800_000 and run.stats["pdus_resent"] > 0


def test_what_a_program_wrote_before_it_exited_arrives(tmp_path):
    sink = """
        stream = socket.create_server(("", 9)).accept()[0].makefile("rb")
        print(len(stream.read(100_000)))
        signal.pause()
    """
    source = 'socket.create_connection(("sink", 9)).sendall(bytes(100_000))'
    scenario = script(tmp_path, "sink", 1, sink, service="true") + script(tmp_path, "a", 2, source)
    assert lines(tmp_path, scenario) == ["100000"]


def test_each_way_to_fail_to_connect_has_its_error(tmp_path):
    text = """
    attempt(socket.create_connection, ("b", 8))
    for host in "b", "127.1.0.9", "192.0.2.1", "down", "x.test":
        attempt(socket.create_connection, (host, 7))
    """
    local_only = ECHO.replace('""', '"127.0.0.1"')
    scenario = script(tmp_path, "a", 1, ATTEMPT + text, start="1s")
    scenario += script(tmp_path, "b", 2, local_only, service="true") + process("down", 3, "true")
    assert lines(tmp_path, scenario, "--fault", "crash node=3 at=500ms") == [
        "Connection refused",
        "Connection refused",
        "No route to host",
        "Network is unreachable",
        "Connection timed out",
        "Name or service not known",
    ]


@pytest.mark.parametrize(
    "fault, outcome",
    [
        ("kill process=echo at=5s", "b''"),
        ("crash node=1 at=5s for=1s", "Connection reset by peer"),
        ("crash node=1 at=5s", "Connection timed out"),
        ("pause process=echo at=5s for=100s", "b'2'"),
        ("kill process=echo on=TRANSMIT nth=2", "b''"),
    ],
)
def test_a_client_learns_what_became_of_its_server(tmp_path, fault, outcome):
    text = """
    sock = socket.create_connection(("echo", 7))
    sock.send(b"1")
    attempt(sock.recv, 9)
    time.sleep(10)
    sock.send(b"2")
    attempt(sock.recv, 9)
    """
    scenario = script(tmp_path, "echo", 1, ECHO, service="true")
    scenario += script(tmp_path, "a", 2, ATTEMPT + text)
    assert lines(tmp_path, scenario, "--fault", fault) == ["b'1'", outcome]


def test_a_datagram_is_one_pdu(tmp_path):
    receiver = """
        sock = socket.socket(type=socket.SOCK_DGRAM)
        sock.bind(("", 9))
        print(sock.recvfrom(9))
    """
    sender = 'for x in b"lost", b"kept": socket.socket(type=2).sendto(x, ("a", 9))'
    scenario = script(tmp_path, "a", 1, receiver) + script(tmp_path, "b", 2, sender)
    said = lines(tmp_path, scenario, "--fault", "drop pdu=unitdata nth=1", "--trace", "t")
    assert said == ["(b'kept', ('127.1.0.2', 32769))"]
    sends = select(read_trace(tmp_path / "t"), event="SEND", process="b", peer_process="udp:9")
    assert [event["label"] for event in sends] == ["lost", "kept"]


# Endings.


def test_a_service_lives_while_any_of_its_processes_does(tmp_path):
    scenario = shell("daemon", 1, "(sleep 2; echo daemon) &", service="true")
    scenario += shell("a", 1, "(sleep 1; echo stray) &") + process("b", 1, "sleep 3")
    assert lines(tmp_path, scenario) == ["daemon"]


@pytest.mark.parametrize(
    "text, cause",
    [
        ("(sleep 1; exit 3) &", "exited with status 3"),
        ("sh -c 'sleep 9 & sleep 1; kill -SEGV $$' &", "was killed by SIGSEGV"),
        ("(sh -c 'sleep 1; kill -ABRT $$' &); sleep 9", "was killed by SIGABRT"),
    ],
)
def test_the_failure_of_a_daemon_fails_the_run(tmp_path, text, cause):
    scenario = shell("daemon", 1, "ulimit -c 0; " + text, service="true")
    run = Play(tmp_path, scenario + process("b", 1, "sleep 3"), status=1)
    # Some versions of sleep round their argument up.
    assert re.search(rf"at 1(\.000001)?s: process daemon {cause}", run.stderr)


def test_threads_that_wait_for_each_other_are_reported(tmp_path):
    run = Play(tmp_path, process("p", 1, f"'{PROBE_THREADS}' deadlock"), status=1)
    assert run.stats["cause"] == "threads wait for each other in a cycle"
    assert "(thread 6000001, probe-threads) waits in futex for thread 5000001" in run.stderr


def test_processes_that_wait_on_sockets_are_reported(tmp_path):
    scenario = script(tmp_path, "echo", 1, ECHO, service="true")
    scenario += script(tmp_path, "a", 2, 'socket.create_connection(("echo", 7)).recv(1)')
    errors = Play(tmp_path, scenario, status=1).stderr
    assert "a on node 2 waits in recvfrom for echo on node 1 (port 7)\n" in errors
    assert "cycle {a, echo}" in errors


# Nothing escapes.


def test_real_listeners_hear_nothing(tmp_path):
    udp = socket.socket(type=socket.SOCK_DGRAM)
    with socket.create_server(("127.0.0.1", 0)) as tcp, udp:
        with socket.create_server(str(tmp_path / "unix"), family=socket.AF_UNIX) as unix:
            udp.bind(("127.0.0.1", 0))
            text = f"""
    attempt(socket.create_connection, {tcp.getsockname()})
    attempt(socket.socket(type=socket.SOCK_DGRAM).sendto, b"x", {udp.getsockname()})
    attempt(socket.socket(socket.AF_UNIX).connect, "unix")
    if sys.argv[1:] == []:
        os.execve(sys.executable, [sys.executable, "-Su", __file__, "again"], {{}})
    """
            run = Play(tmp_path, script(tmp_path, "a", 1, ATTEMPT + text))
            assert run.stdout.splitlines() == ["Connection refused", "1", "Connection refused"] * 2
            assert io_select.select([tcp, udp, unix], [], [], 0)[0] == []
    assert run.stderr.count("not simulated: the machine's own socket unix\n") == 1


def test_a_unix_socket_does_not_reach_another_node(tmp_path):
    server = 'sock = socket.create_server("unix", family=socket.AF_UNIX); time.sleep(3)'
    client = ATTEMPT + '    attempt(socket.socket(socket.AF_UNIX).connect, "unix")'
    scenario = script(tmp_path, "a", 1, server) + script(tmp_path, "near", 1, client, start="1s")
    run = Play(tmp_path, scenario + script(tmp_path, "far", 2, client, start="2s"))
    assert run.stdout.splitlines() == ["None", "Connection refused"]
    assert "not simulated: Unix sockets between nodes" in run.stderr


def test_no_signal_reaches_a_real_process(tmp_path):
    """In a namespace of its own, where the only real processes are the test's."""
    unshare = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc", "--kill-child"]
    if execute(*unshare, "true").returncode != 0:
        pytest.skip("process namespaces are not allowed")
    text = """
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    real = int(os.environ["BYSTANDER"])
    for pid in real, -real, os.getppid(), os.getppid() + 1, 0, -1:
        attempt(os.kill, pid, signal.SIGTERM)
    """
    neighbour = "trap 'echo told; exit 0' TERM; sleep 9 & wait"
    scenario = process("far", 2, "sleep 2") + shell("b", 1, neighbour)
    scenario += script(tmp_path, "a", 1, ATTEMPT + text, start="1s")
    (tmp_path / "s").write_text(scenario)
    commands = 'sleep 300 & BYSTANDER=$! "$0" run s; echo $?; kill -KILL $!; wait $!; echo $?'
    result = execute(*unshare, "sh", "-c", commands, POREL, cwd=tmp_path)
    said = result.stdout.splitlines()
    assert said[:4] == ["No such process"] * 4, result.stderr
    assert said[4:] == ["None", "None", "told", "0", "137"], result.stderr


@pytest.fixture(scope="module")
def static_program(tmp_path_factory):
    path = tmp_path_factory.mktemp("static") / "static"
    source = 'int puts (const char *); int main (void) { return puts ("ran") < 0; }'
    subprocess.run(["cc", "-static", "-xc", "-", "-o", path], input=source, text=True, check=True)
    return path


def test_a_static_program_is_refused_unless_it_is_native(tmp_path, static_program):
    (tmp_path / "wrapped").write_text(f"#!{static_program}\n")
    (tmp_path / "wrapped").chmod(0o755)
    for command in (static_program, "./wrapped"):
        (tmp_path / "s").write_text(process("first", 1, "echo ran") + process("a", 1, command))
        result = porel("run", tmp_path / "s", status=2)
        assert f"{static_program} is linked statically" in result.stderr and result.stdout == ""
    run = Play(tmp_path, shell("a", 1, str(static_program)), status=1)
    assert run.stdout == "" and f"not simulated: the static program {static_program}" in run.stderr
    run = Play(tmp_path, process("a", 1, static_program, native="true"))
    assert run.stdout == "ran\n" and "processes with native = true" in run.stderr


def test_what_is_not_simulated_fails_and_is_named_once(tmp_path):
    text = """
    for _ in range(2):
        attempt(socket.socket().setsockopt, socket.IPPROTO_TCP, socket.TCP_CONGESTION, b"reno")
        attempt(os.pidfd_open, os.getpid())
    """
    scenario = script(tmp_path, "a", "1..2", ATTEMPT + text, count=2)
    run = Play(tmp_path, scenario)
    assert run.stdout.splitlines() == ["Protocol not available", "Function not implemented"] * 4
    swept = porel("sweep", "--seeds", "1..2", "run", "play.scenario", cwd=tmp_path)
    for summary in (run.stderr, swept.stdout):
        named = [line.strip() for line in summary.splitlines() if "not simulated" in line]
        assert named == [
            "not simulated: socket option 13 of the level IPPROTO_TCP",
            "not simulated: pidfd_open",
        ]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")
def test_a_user_who_cannot_read_the_shim_starts_no_program(tmp_path):
    copy = copy_porel(tmp_path)
    (tmp_path / "libexec/porel/shim.so").chmod(0o600)
    text = "os.setuid(65534); os.execv('/bin/date', ['date'])"
    (tmp_path / "s").write_text(script(tmp_path, "a", 1, text))
    result = execute(copy, "run", tmp_path / "s")
    assert result.stdout == "" and "a user who cannot read porel's shim.so" in result.stderr


def failing(call, argument):
    """A preexec_fn after which that system call gives EINVAL for that first argument."""
    load, equals, give = 0x20, 0x15, 0x06
    rules = [(load, 0, 0, 0), (equals, 0, 3, call), (load, 0, 0, 16), (equals, 0, 1, argument)]
    rules += [(give, 0, 0, 0x50016), (give, 0, 0, 0x7FFF0000)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *rule) for rule in rules))

    def install():
        prctl = ctypes.CDLL(None).prctl
        program = struct.pack("HP", len(rules), ctypes.addressof(code))
        assert prctl(38, 1, 0, 0, 0) == 0 and prctl(22, 2, program, 0, 0) == 0

    return install


def test_a_machine_that_cannot_intercept_runs_only_cs_programs(tmp_path):
    old_kernel = failing(157, 59)  # prctl (PR_SET_SYSCALL_USER_DISPATCH)
    run = Play(tmp_path, cast(a=A + "transmit,1,x", b=B + "await,1"), preexec_fn=old_kernel)
    assert run.stats["messages"] == 1 and run.stderr.count("no syscall user dispatch") == 1
    (tmp_path / "s").write_text(process("a", 1, "date"))
    result = porel("run", tmp_path / "s", status=2, preexec_fn=old_kernel)
    assert "no syscall user dispatch" in result.stderr and result.stdout == ""


def test_a_machine_that_insists_on_random_addresses_is_named(tmp_path):
    run = Play(tmp_path, process("a", 1, "true"), preexec_fn=failing(135, 0x40000))  # personality
    assert "not simulated: addresses in memory" in run.stderr


# Tools and settings.


@needs("valgrind")
@pytest.mark.skipif(SANITIZED, reason="valgrind cannot run a sanitized program")
def test_valgrind_works_on_a_native_process(tmp_path):
    scenario = cast(b=B + "await,1").replace("node = 1", "node = 2")
    command = f"valgrind -q --tool=none '{PROGRAMS / 'actor'}' {A}transmit,1,x"
    assert Play(tmp_path, scenario + process("a", 1, command, native="true")).stats["messages"] == 1
    assert "native = true" in Play(tmp_path, scenario + process("a", 1, command), status=1).stderr


@needs("gdb")
def test_gdb_runs_a_program_that_forks(tmp_path):
    (tmp_path / "s").write_text(shell("a", 1, "sleep 9; date -u +%S | cat"))
    commands = "set debuginfod enabled off\nrun\n"
    assert "09\n" in porel("run", "s", "--debug", "a", cwd=tmp_path, input=commands).stdout


def test_porel_may_be_installed_under_a_name_with_spaces(tmp_path):
    (tmp_path / "s").write_text(shell("a", 1, "date -u +%Y"))
    assert execute(copy_porel(tmp_path / "my tools"), "run", tmp_path / "s").stdout == "2000\n"


def test_a_run_is_the_same_wherever_its_output_goes(tmp_path):
    text = """
        seen = [(os.isatty(fd), os.fstat(fd), open(fd, "w").seekable()) for fd in (os.dup(1), 1)]
        print(seen, file=open("seen", "a"))
    """
    (tmp_path / "s").write_text(script(tmp_path, "a", 1, text))
    with open(tmp_path / "file", "wb") as file:
        ends = os.openpty()
        for output in (subprocess.PIPE, subprocess.DEVNULL, file, ends[1]):
            subprocess.run([POREL, "run", "s"], cwd=tmp_path, stdout=output, check=True)
        for end in ends:
            os.close(end)
    seen = (tmp_path / "seen").read_text().splitlines()
    assert len(seen) == 4 and len(set(seen)) == 1


@pytest.mark.parametrize(
    "setting, message",
    [
        ("simulation.date=2023-02-29", "is not a date"),
        ("simulation.date=1969-12-31", "is not a date since 1970"),
        ("process a.env=GREETING=hello world", '"world" is not NAME=VALUE'),
        ("process a.env=POREL_DISK=/", "are porel's own"),
        ("process a.native=perhaps", "neither true nor false"),
    ],
)
def test_a_bad_setting_is_refused(tmp_path, setting, message):
    (tmp_path / "s").write_text(process("a", 1, "true"))
    assert message in porel("run", tmp_path / "s", "--set", setting, status=2).stderr
