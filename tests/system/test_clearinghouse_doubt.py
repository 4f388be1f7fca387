"""An update's answer is true although replicas fall silent or clocks jump."""

import json

import pytest
from overlay import faults
from transcripts import ADMIN, FOUNDED, SMALL, check

BASE = SMALL + "ADDNAME a@d@o\nADDVALUE a@d@o p 0\nSYNC\n"


def end_of(folder, transcript, *flags):
    """The time in seconds at which the transcript is over."""
    (folder / "before").mkdir()
    check(folder / "before", transcript, "--stats", "stats", *flags)
    return json.loads((folder / "before/stats").read_text())["simulated_s"]


def test_an_update_that_a_silent_replica_made_is_not_refused_by_the_next(tmp_path):
    transcript = """
        PARTITION 20min 5
        ADDNAME b@d@o
        WAIT 10min
        REMOVENAME b@d@o -> UNAVAILABLE
        REMOVENAME none@d@o -> NO_NAME
        WAIT 20min
        LISTOBJECTS d@o -> OK a@d@o
    """
    check(tmp_path, BASE + transcript, "--fault", "drop from=4 to=1 after=10min until=15min")


def test_a_replica_that_had_a_crash_before_an_update_leaves_no_doubt(tmp_path):
    check(tmp_path, BASE + "CRASH 4\nADDNAME a@d@o -> EXISTS")


def test_a_replica_that_refers_a_repeat_on_may_have_made_the_update(tmp_path):
    """Node 4 makes the update, restarts, and hears of its removal before the client's repeat."""
    before = BASE + "WAIT 100s\nVIA 5\nADDNAME x@d@o\nVIA ANY\nREMOVESERVER sd4@o@servidor d@o\n"
    from_peer, from_registry = (f"partition nodes={n} against=4 at=100s" for n in ("5", "2,3"))
    now = end_of(tmp_path, before, *faults(from_peer, from_registry))
    rules = faults(
        from_peer,
        f"{from_registry} for={now - 98:.3f}s",
        f"drop from=4 to=1 after={now:.3f}s until={now + 12:.3f}s",
        f"restart node=4 at={now + 3:.3f}s",
    )
    check(tmp_path, before + "ADDNAME x@d@o -> UNAVAILABLE", *rules)


def test_an_update_that_a_silent_replica_made_is_not_made_again_with_a_later_date(tmp_path):
    transcript = f"""
        WAIT 100s
        VIA 5
        GETVALUE a@d@o p -> OK 0
        CHANGEVALUE a@d@o p late
        CLIENT 4
        VIA ANY
        {ADMIN}
        ADDNAME b@d@o
        WAIT 100s
        CHANGEVALUE a@d@o p early -> UNAVAILABLE
        WAIT 20min
        GETVALUE a@d@o p -> OK late
    """
    rules = ["partition nodes=2,3,4 against=5 at=90s for=10min", "skew node=5 by=30min at=95s"]
    check(tmp_path, BASE + transcript, *faults(*rules, "drop from=4 to=1 after=200s until=300s"))


def test_an_update_counts_after_the_clock_has_jumped_back(tmp_path):
    transcript = f"""
        WAIT 100s
        CHANGEVALUE a@d@o p 1
        CHANGEVALUE a@d@o p 2
        WAIT 30s
        CLIENT 2
        {ADMIN}
        CHANGEVALUE a@d@o p 3
        GETVALUE a@d@o p -> OK 3
    """
    rules = [f"skew node={node} by=10min at=100s for=30s" for node in (4, 5)]
    check(tmp_path, BASE + transcript, *faults(*rules))


def test_a_server_whose_clock_is_far_ahead_takes_a_fresh_ticket(tmp_path):
    check(tmp_path, BASE + "WAIT 100s\nADDNAME b@d@o", "--fault", "skew node=4 by=2h at=50s")


def test_a_clients_clock_does_not_lengthen_its_ticket(tmp_path):
    transcript = """
        ADDSERVER se@o@servidor 6 e@o
        ADDUSER u@e@o secret
        GRANT e@o ADMIN u@e@o
        GRANT d@o READ u@e@o
        REVOKE d@o READ *
        WAIT 10min
        CLIENT 2
        LOGIN u@e@o secret
        REMOVENAME u@e@o
        WAIT 2h
        CHECKNAME a@d@o -> BAD_PASSWORD
    """
    check(tmp_path, BASE + transcript, "--fault", "skew node=1 by=240h at=5min")


@pytest.mark.parametrize("lists_itself", [False, True])
@pytest.mark.parametrize("domain", ["servidor@servidor", "o@servidor"])
def test_a_domain_keeps_a_server_when_all_are_removed(tmp_path, domain, lists_itself):
    first, node = ("central", 2) if domain == "servidor@servidor" else ("so", 4)
    servers = f"{first}@servidor@servidor third@servidor@servidor"
    transcript = f"""
        ADDSERVER second@servidor@servidor 3 servidor@servidor
        ADDSERVER so@servidor@servidor 4 o@servidor
        {"ADDSERVER second@servidor@servidor 3 o@servidor" * (first == "so")}
        ADDNAME kept@{domain}
        SYNC
        PARTITION 20min 3
        VIA 2
        REMOVESERVER second@servidor@servidor {domain}
        VIA 3
        REMOVESERVER {first}@servidor@servidor {domain}
        WAIT 2h
        CLIENT 2
        VIA ANY
        {ADMIN}
        CHECKNAME kept@{domain} -> OK kept@{domain}
        REMOVENAME {first}@servidor@servidor -> RESERVED
        {f"ADDSERVER {first}@servidor@servidor {node} {domain}" * lists_itself}
        ADDSERVER third@servidor@servidor 5 {domain}
        LISTMEMBERS {domain.split("@")[0]}@servidor@servidor servidores -> OK {servers}
        VIA 5
        CHECKNAME kept@{domain} -> OK kept@{domain}
    """
    check(tmp_path, FOUNDED + transcript)
