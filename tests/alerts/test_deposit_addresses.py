"""A culprit's tagged address may be a deposit address at an exchange that nobody has tagged."""

import pytest
from msgspec.structs import replace

from coinsieve.query.addresses import address as look_up
from coinsieve.query.screening import screen
from coinsieve.query.verify import verify
from tests.alerts.desk import BTC, THIEF, marked, send
from tests.engine.chains import address, coin, pay, tag


def swept(desk, customers):
    """Deposits by the thief and by others, and the transaction that spends them together."""
    deposits = [send("victim", ("thief", BTC))]
    deposits += [send(f"customer {number}", (f"deposit {number}", BTC)) for number in range(customers)]
    sweep = pay([coin(each, 0) for each in deposits], ("deposit 0", len(deposits) * BTC))
    desk.mine(*deposits)
    desk.mine(sweep)
    return deposits, sweep


@pytest.mark.parametrize("tags_first", [True, False])
def test_a_tag_does_not_spread_to_the_exchange_that_sweeps_its_address(open_desk, tags_first):
    desk = open_desk([THIEF] * tags_first)
    deposits, sweep = swept(desk, 150)
    desk.mine(withdrawal := send(sweep), again := send("victim", ("thief", BTC)))
    desk.tag(THIEF)
    desk.finish()

    assert not any(desk.on(tx) for tx in [*deposits[1:], withdrawal])
    assert [desk.alert(tx).severity for tx in (deposits[0], again)] == ["high", "high"]
    assert desk.alert(sweep).satoshis == BTC
    exchange, thief = (look_up(desk.store, address(name)) for name in ("deposit 7", "thief"))
    assert (exchange.cluster.label, exchange.risks, thief.risks) == (None, (), ("theft",))
    rated = screen(desk.store, map(address, ("customer 7", "deposit 7", "thief")))
    assert [each.risk for each in rated] == ["none found", "unknown", "high"]
    desk.writer.commit()
    assert verify(desk.store).digest


def test_a_wallet_that_is_large_for_its_tags_gives_a_weaker_lead_and_says_why(desk):
    deposits, _ = swept(desk, 30)
    alert = desk.alert(deposits[1])
    assert (alert.severity, alert.reasons[0].exposure.perhaps_service) == ("medium", True)
    assert "may be a service's" in alert.reasons[0].text


def test_a_wallet_that_outgrows_its_tags_loses_their_label_until_a_reorg_undoes_that(desk):
    _, first = swept(desk, 30)
    more = [send(f"later customer {number}", (f"later {number}", BTC)) for number in range(100)]
    desk.mine(*more, pay([coin(each, 0) for each in [first, *more]], ("cold", 131 * BTC)))
    assert look_up(desk.store, address("deposit 7")).cluster.label is None
    assert next(screen(desk.store, [address("customer 7")])).risk == "none found"
    desk.reorg(1)
    assert look_up(desk.store, address("deposit 7")).cluster.label == "Thief"


@pytest.mark.parametrize(
    "tags",
    [
        [marked("thief", "Market", "darknet_market")],
        [marked("thief", "Listed exchange", "sanctions", service=True)],
        [marked(name, "Gang", "ransomware") for name in ["thief", *(f"other {n}" for n in range(20))]],
    ],
    ids=["a market", "a risky exchange", "a party with many tags"],
)
def test_some_owners_have_large_wallets_of_their_own(open_desk, tags):
    desk = open_desk(tags)
    deposits, _ = swept(desk, 150)
    alert = desk.alert(deposits[1])
    assert (alert.severity, alert.subject) == ("high", tags[0].label)


def test_the_exchange_can_still_be_tagged(desk):
    swept(desk, 150)
    desk.tag(marked("deposit 0", "Exchange", service=True))
    exchange, thief = (look_up(desk.store, address(name)) for name in ("deposit 7", "thief"))
    assert (exchange.cluster.label, exchange.risks, thief.risks) == ("Exchange", (), ("theft",))
    assert thief.basis == "co-spent"


GANG = [marked(f"other {number}", "Thief", "theft") for number in range(20)]
AS_MARKET = replace(marked("thief", "Thief", "darknet_market"), source="another")


@pytest.mark.parametrize("later", [GANG, [AS_MARKET]], ids=["more tags", "a market after all"])
def test_a_wallet_follows_its_owners_reach_as_that_grows_and_shrinks(open_desk, later):
    desk = open_desk([THIEF])
    deposits, _ = swept(desk, 150)
    assert look_up(desk.store, address("thief")).wallet_outgrew == "Thief"
    desk.tag(*later)
    desk.finish()
    assert look_up(desk.store, address("deposit 7")).cluster.label == "Thief"
    assert not look_up(desk.store, address("thief")).wallet_outgrew
    assert desk.alert(deposits[1]).status == "confirmed"

    desk.untag(*later)
    desk.finish()
    assert look_up(desk.store, address("deposit 7")).cluster.label is None
    assert desk.alert(deposits[1]).status == "retracted"
    desk.writer.commit()
    assert verify(desk.store).ok


def test_a_risk_that_an_owner_gets_later_does_not_spread_to_the_exchange(open_desk):
    desk = open_desk([marked("thief", "Thief")])
    deposits, _ = swept(desk, 150)
    desk.tag(THIEF)
    desk.finish()
    assert look_up(desk.store, address("deposit 7")).risks == ()
    assert [tx for tx in deposits if desk.on(tx)] == deposits[:1]


def test_a_sanctioned_address_that_labels_no_wallet_is_named_in_a_warning(desk, caplog):
    swept(desk, 150)
    desk.tag(marked("victim", "Small party", "sanctions"))
    assert not caplog.text
    desk.tag(marked("deposit 3", "Listed party", "sanctions"))
    assert f"1, such as {address('deposit 3')}" in caplog.text


@pytest.mark.parametrize("tags_first", [True, False])
def test_an_address_that_was_spent_with_a_sanctioned_one_is_not_screened_as_clean(open_desk, tags_first):
    listed = tag("deposit 99", "Listed", "sanctions")
    desk = open_desk([listed] * tags_first)
    deposits = [send(f"customer {number}", (f"deposit {number}", BTC)) for number in range(150)]
    desk.mine(*deposits)
    desk.mine(pay([coin(each, 0) for each in deposits], ("cold", 150 * BTC)))
    desk.tag(listed)
    desk.finish()
    (rating,) = screen(desk.store, [address("deposit 7")])
    assert rating.risk == "unknown"
    assert "holds an address of Listed" in rating.reasons[0].text
    assert look_up(desk.store, address("deposit 7")).wallet_outgrew == "Listed"

    desk.untag(listed)
    desk.finish()
    assert [each.risk for each in screen(desk.store, [address("deposit 7")])] == ["none found"]
