"""`screen` and `trace`, as the command line, the page and the API call them."""

import pytest

from coinsieve.errors import InputError
from coinsieve.processors.evidence import MANY_INPUTS
from coinsieve.query import screening
from coinsieve.query.addresses import address as look_up
from coinsieve.query.alerts import alerts
from coinsieve.query.screening import screen
from coinsieve.query.trace import trace
from tests.alerts.desk import BTC, fresh, hops, marked, send
from tests.engine.chains import address, coin, name_of, outside, pay


def risks(desk, *names):
    return [rating.risk for rating in screen(desk.store, map(address, names))]


def test_listing_grave_alerts_reads_no_milder_one_and_keeps_the_order_of_changes(desk, monkeypatch):
    sources = ["listed", *["mixer"] * 20, "thief", "listed", "mixer"]
    desk.mine(*(txs := [send(source) for source in sources]))
    assert [alert.txid for alert in alerts(desk.store, start=23)] == [name_of(tx) for tx in txs[22::-1]]
    read, get = [], desk.store.get
    monkeypatch.setattr(desk.store, "get", lambda key, kind: read.append(key) or get(key, kind))
    assert [alert.severity for alert in alerts(desk.store, "high")] == ["critical", "high", "critical"]
    assert len(read) == 3


def test_an_address_is_called_co_spent_only_if_it_was(desk):
    desk.mine(pay([outside("first"), outside("second")], ("lone", 2 * BTC)), send("thief"))
    found = [look_up(desk.store, address(name)).basis for name in ("first", "second", "lone", "thief")]
    assert found == ["co-spent", "co-spent", "self", "tagged"]


def test_each_address_is_rated_by_its_tags_its_payers_and_its_payees(desk):
    paid = send("thief", ("direct", BTC))
    desk.mine(
        paid, send(paid, ("indirect", BTC)), send("payer", ("listed", BTC)), send("clean", ("shop", BTC))
    )
    names = ("listed", "mixer", "direct", "indirect", "payer", "shop", "never seen")
    assert risks(desk, *names) == [
        "critical",
        "medium",
        "high",
        "medium",
        "critical",
        "none found",
        "unknown",
    ]


def test_a_rating_adds_up_payments_and_names_the_largest(desk):
    txs = [send(payer, ("ann", value * BTC)) for payer, value in [("thief", 1), ("thief", 2), ("clean", 9)]]
    desk.mine(*txs)
    (rating,) = screen(desk.store, [address("ann").upper()])
    assert rating.reasons[0].text == (
        f'Received 3 BTC (25% of its receipts) from {address("thief")}, which is tagged "Thief" '
        f"(theft; source: test); see {name_of(txs[1])}."
    )
    assert (rating.payments, rating.received, rating.untraced_share) == (3, 12 * BTC, 0.75)


def test_a_bad_address_costs_only_its_own_rating(desk):
    ratings = list(screen(desk.store, ["", "0xdeadbeef", address("thief")]))
    assert [(each.risk, bool(each.error)) for each in ratings] == [("invalid", True)] * 2 + [("high", False)]


def test_a_services_address_does_not_answer_for_the_withdrawals_that_it_funded(desk):
    desk.mine(send("exchange", ("thief", BTC)))
    assert risks(desk, "exchange") == ["none found"]


def test_payments_cannot_bury_a_risky_one_into_none_found(desk, monkeypatch):
    monkeypatch.setattr(screening, "MOST_PAYMENTS", 3)
    desk.mine(send("listed", ("ann", BTC)), *(send(fresh(), ("ann", 1000)) for _ in range(3)))
    assert risks(desk, "ann") == ["unknown"]


def ends(found):
    return {(node.name, node.stop, node.satoshis) for node in found.nodes if node.stop}


def test_a_trace_follows_shares_both_ways_and_says_where_it_stops(desk):
    start = send("thief")
    mixed = pay([coin(start, 0), outside("clean", 3 * BTC)], ("exchange", 3 * BTC), ("kept", BTC))
    desk.mine(start, mixed, send(mixed))
    assert ends(trace(desk.store, name_of(start))) == {
        (address("thief"), "outside the covered heights", BTC),
        (address("exchange"), "a known service", 3 * BTC // 4),
        (address("kept"), "unspent", BTC // 4),
    }


def test_hops_are_counted_along_the_shortest_way(desk):
    start = send("ann", (fresh(), BTC), (fresh(), BTC))
    detour = hops(start, 2)
    joined = pay([coin(detour[-1], 0), coin(start, 1)], ("end", 2 * BTC))
    desk.mine(start, *detour, joined)
    assert ends(trace(desk.store, name_of(start), "forward", hops=3)) == {
        (address("end"), "unspent", 2 * BTC)
    }


def test_change_that_returns_to_the_starting_address_is_not_counted_twice(desk):
    first = send("ann", ("ann", 3 * BTC), ("bob", BTC))
    desk.mine(first, send(first, ("carl", 3 * BTC)))
    assert (address("carl"), "unspent", 3 * BTC) in ends(trace(desk.store, address("ann"), "forward"))


def test_an_address_with_very_many_small_payments_shows_the_risky_one_first(desk):
    desk.mine(send("thief", ("shop", BTC // 1000)), *(send(fresh(), ("shop", BTC)) for _ in range(300)))
    found = trace(desk.store, address("shop"), "backward", limit=20)
    assert (len(found.edges), found.truncated) == (20, True)
    assert [edge.risks for edge in found.edges if edge.label] == [("theft",)]


@pytest.mark.parametrize("limits", [{"hops": 0}, {"limit": 10**6}, {"min_share": float("nan")}])
def test_a_trace_refuses_limits_out_of_range(desk, limits):
    with pytest.raises(InputError, match="A trace takes"):
        trace(desk.store, address("thief"), **limits)


@pytest.mark.parametrize("others", [3, MANY_INPUTS])
@pytest.mark.parametrize("second", ["thief", "accomplice"])
def test_an_amount_is_chiefly_one_addresses_only_if_another_adds_to_it(open_desk, others, second):
    desk = open_desk([marked(name, "OFAC", "sanctions", owner="") for name in ("thief", "accomplice")])
    inputs = [outside("thief"), outside(second), *(outside(f"other {n}", 1000) for n in range(others))]
    sweep = pay(inputs, ("fence", 2 * BTC))
    desk.mine(send("thief"), sweep, send("thief"))
    (exposure,) = desk.look(sweep).exposures
    assert exposure.satoshis == 2 * BTC
    assert exposure.several_addresses == (second != "thief")
