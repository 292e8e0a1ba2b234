"""An analyst's day on the command line."""

import csv
import io
import os
import subprocess
import sys

import pytest

from tests.alerts.desk import BTC, THIEF, Desk, fresh, send
from tests.cli.shell import refusal, report, run, text
from tests.engine.chains import address, name_of, writing

THEFT = send("thief", ("mule", BTC))
DEPOSIT = send(THEFT, ("ann", BTC))


@pytest.fixture
def data(tmp_path, monkeypatch):
    monkeypatch.setenv("COINSIEVE_CACHE_MB", "16")
    with writing(tmp_path / "store") as writer:
        desk = Desk(writer)
        desk.tag(THIEF)
        desk.mine(THEFT, DEPOSIT, *(send(fresh(), ("bob", BTC)) for _ in range(30)))
        writer.commit()
    return tmp_path / "store"


def saved(data, content):
    data.with_name("given.csv").write_text(content)
    return data.with_name("given.csv")


def test_screen_keeps_the_files_columns_and_lets_no_cell_become_a_formula(data):
    file = saved(data, f"Risk;Address\n=1+1;{address('mule')}\nb;{address('nobody')}\nc;@x")
    result = run(data, "screen", file)
    rows = [
        (row["risk"], row["categories"], row["Risk (given)"])
        for row in csv.DictReader(io.StringIO(result.stdout))
    ]
    assert rows == [("high", "theft", "'=1+1"), ("unknown", "", "b"), ("invalid", "", "c")]
    assert "1 high, 1 unknown, 1 invalid" in result.stderr
    assert report(data, "screen", file)[0]["coverage"]["last"] == 0


def test_an_alert_can_be_named_by_its_transaction_and_every_reason_states_its_kind(data):
    alert = report(data, "alerts", "show", name_of(THEFT))["alert"]
    assert (alert["id"], alert["reasons"][0]["kind"]) == (f"{name_of(THEFT)[:24]}-exposure", "exposure")


def test_an_option_before_the_command_is_told_its_place(data):
    assert "Put --json after the command's name" in run(data, "--json", "status").stderr


def test_results_are_utf_8_in_any_locale(data):
    file = saved(data, f"address,name\n{address('mule')},Zoë")
    command = [sys.executable, "-m", "coinsieve", "screen", file, "--data", data]
    done = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert done.stdout.decode().rstrip().endswith(",Zoë")


def test_trace_prints_both_ways(data):
    came, went = text(data, "trace", address("mule")).split("Went to:")
    assert '"Thief" (theft, tagged)' in came
    assert f"spent in {name_of(DEPOSIT)}" in went
    assert "does not appear in blocks 0 to 0" in refusal(data, "trace", address("nobody"))


def test_a_verdict_on_a_case_covers_its_open_alerts_and_is_on_record(data):
    (case,), (second, first) = report(data, "alerts", "cases"), report(data, "alerts")
    assert "no alert 'nonesuch'" in refusal(
        data, "alerts", "confirm", first["id"], "nonesuch", "--analyst", "ann"
    )
    assert "analyst's name" in refusal(data, "alerts", "confirm", first["id"], "--analyst", " ")
    text(data, "alerts", "confirm", first["id"], "--analyst", "ann", "--note", "filed")
    assert [alert["id"] for alert in report(data, "alerts", "--open", "--case", case["id"])] == [second["id"]]
    assert text(data, "alerts", "dismiss", case["id"], "--analyst", "bob") == "Dismissed 1 alert.\n"
    assert report(data, "alerts", "cases", "--open") == []
    assert "by ann" in text(data, "alerts", "show", first["id"])
    assert name_of(THEFT) in text(data, "alerts", "show", second["id"])


def test_registering_screens_the_whole_past_and_amounts_have_a_worth(data, monkeypatch):
    monkeypatch.setenv("COINSIEVE_ALERTS_RESCREEN_BUDGET", "2")
    monkeypatch.setattr("coinsieve.streams.price_lists.FIRST_YEAR", 1970)
    text(data, "prices", "import", saved(data, "date,price\n1970-01-01,7.5"))
    text(
        data, "customers", "import", saved(data, f"address,reference\n{address('bob')},B\n{address('ann')},A")
    )
    (alert,) = report(data, "alerts", "--customer", "A")
    assert (alert["rule"], alert["worth"]) == ("deposit", {"amount": 7.5, "currency": "USD"})
    assert report(data, "prices", "list")[0]["last"] == "1970-01-01"
    text(data, "customers", "remove", address("bob"))
    assert text(data, "customers", "list") == f"address,reference\n{address('ann')},A\n"
    assert "is not registered" in refusal(data, "customers", "remove", address("bob"))


def test_the_watchlist_takes_addresses_files_and_actors(data):
    text(
        data, "watch", "add", address("ann").upper(), "--file", saved(data, address("bob")), "--note", "court"
    )
    text(data, "watch", "add", "--kind", "actor", "thief")
    text(data, "watch", "remove", address("bob"))
    listed = [(entry["target"], entry["note"]) for entry in report(data, "watch", "list")]
    assert listed == [("Thief", ""), (address("ann"), "court")]
    assert "is watched" in refusal(data, "watch", "remove", address("bob"))


def test_own_addresses_can_be_registered_before_the_first_block(tmp_path):
    file = saved(tmp_path / "new", f"address,reference\n{address('ann')},A")
    assert "the network is mainnet" in refusal(tmp_path / "new", "customers", "import", file)
    assert report(tmp_path / "new", "customers", "import", file, "--network", "regtest") == {"registered": 1}
