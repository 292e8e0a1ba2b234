"""A culprit's tagged address may be a deposit address at an exchange that nobody has tagged."""

import pytest

from coinsieve.query.addresses import address as look_up
from coinsieve.query.screening import screen
from coinsieve.query.verify import verify
from tests.alerts.desk import BTC, THIEF, marked, send
from tests.engine.chains import address, coin, pay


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
    assert [each.risk for each in rated] == ["none found", "none found", "high"]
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
