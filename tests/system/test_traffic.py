"""What steady traffic costs in PDUs, with the benchmark's own program."""

import pytest
from actors import SECOND, A, B, Play, cast
from harness import BUILD, read_trace, select


@pytest.mark.parametrize("workload, nodes", [("ping-pong", 2), ("stream", 2), ("ring", 6)])
def test_a_message_costs_its_data_and_its_acack(tmp_path, workload, nodes):
    def stats(count):
        scenario = (
            f"[network]\nrate = 2Mbit/s\n[process p]\nnode = 1..{nodes}\ncount = {nodes}\n"
            f"command = '{BUILD}/tests/bench/traffic' {workload} {count} {nodes}\n"
        )
        return Play(tmp_path, scenario).stats

    few, many = stats(100), stats(200)
    more = many["messages"] - few["messages"]
    assert more >= 100 and many["timeouts"] == 0
    assert many["pdus_sent"] - few["pdus_sent"] <= 2.02 * more


def test_an_acack_with_nothing_after_it_is_acknowledged_before_t1(tmp_path):
    scenario = cast(a=A + "transmit,1,x sleep,20000", b=B + "sleep,5000 await,1 sleep,20000")
    run = Play(tmp_path, scenario, "--trace", "trace")
    events = read_trace(tmp_path / "trace")
    [acack] = select(events, layer="transport", event="receive", pdu="acack")
    ack = select(events, layer="transport", event="send", node=1, ack=acack["seq"] + 1)[0]
    assert ack["pdu"] == "ack" and 0 < ack["t"] - acack["t"] < SECOND
    assert run.stats["timeouts"] == 0
