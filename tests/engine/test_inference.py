"""Inferred links: what makes one, what must not, and the switches that turn them off."""

import numpy as np
import pytest

from coinsieve.errors import InputError
from coinsieve.query.clusters import cluster
from coinsieve.query.links import explain, why
from coinsieve.query.status import status
from coinsieve.settings import Settings, load_settings
from coinsieve.settings.graph import Clustering
from coinsieve.state.decisions.tags import AddTags
from coinsieve.state.layout import TOTALS
from tests.chain.oracle import Tx
from tests.engine.chains import address, chain, cluster_of, coin, outside, pay, script, tag, together, writing
from tests.engine.oracle import assert_sound

ROUND, ODD = 50_000_000, 49_998_763


@pytest.fixture
def writer(tmp_path):
    with writing(tmp_path) as opened:
        yield opened


def peel(name, hops):
    """A chain of payments from `name 0`, with likely change to `name 1` and on."""
    txs, spent = [], outside(f"{name} 0")
    for hop in range(1, hops + 1):
        txs.append(
            pay([spent], (f"old payee {name} {hop}", 10**5), (f"{name} {hop}", spent.prevout[0] - 100_137))
        )
        spent = coin(txs[-1], 1)
    return txs


@pytest.mark.parametrize("open_script", [b"\x51\x02\x4e\x73", b"\x51", b"\x52\x20" + bytes(32)])
def test_an_output_that_anyone_can_spend_is_never_change(writer, open_script):
    outputs = [(ROUND, script("old shop")), (30_000_000, script("old other")), (19_998_763, open_script)]
    writer.follow(chain([Tx([outside("sender")], outputs)]))
    assert status(writer.store).edges == 0


def test_the_postage_of_a_token_is_not_change(writer):
    writer.follow(chain([pay([outside("sender")], ("holder", 546), ("change", ODD))]))
    assert together(writer.store, "sender", "change")
    assert not together(writer.store, "sender", "holder")


def test_the_script_type_alone_makes_no_link(writer):
    writer.follow(chain([pay([outside("sender")], ("payee", ODD), ("old change", ODD + 2))]))
    assert status(writer.store).edges == 0


def test_habits_that_everyone_shares_say_nothing(writer):
    crowd = [pay([outside(f"stranger {number}")], ("sink", 1), locktime=5) for number in range(2000)]
    tx = pay([outside("sender")], ("change", ODD), ("payee", ODD - 2), locktime=7)
    spends = [pay([coin(tx, 0)], ("p", 1)), pay([coin(tx, 1)], ("q", 1), locktime=9)]
    writer.follow(chain(crowd, [tx], spends))
    assert not together(writer.store, "sender", "payee")


def test_two_chains_of_change_that_are_spent_together_are_one_cluster(writer):
    first, second = peel("a", 4), peel("b", 4)
    writer.follow(chain(first + second, [pay([coin(first[-1], 1), coin(second[-1], 1)], ("old sink", 1))]))
    assert cluster_of(writer.store, "a 0").size == 10
    assert_sound(writer.store)


def test_one_edge_does_not_unite_two_large_clusters(writer):
    first, second = peel("a", 70), peel("b", 70)
    writer.follow(chain(first + second, [pay([coin(first[-1], 1), coin(second[-1], 1)], ("old sink", 1))]))
    assert together(writer.store, "a 0", "a 69")
    assert not together(writer.store, "a 0", "b 0")


@pytest.mark.parametrize(
    ("pays_out", "locktimes", "is_linked"), [(True, [0], True), (False, [0], False), (True, [0, 5], False)]
)
def test_sweeps_link_only_to_an_address_that_pays_out_and_that_one_program_fills(
    writer, pays_out, locktimes, is_linked
):
    sweeps = [
        pay([outside(f"deposit {number}")], ("hot", ODD), locktime=locktimes[number % len(locktimes)])
        for number in range(10)
    ]
    payout = pay([coin(sweeps[0], 0)], ("elsewhere", 10**7), *[("hot", 10**6)] * pays_out)
    writer.follow(chain([*sweeps[:4], payout, *sweeps[4:]]))
    assert together(writer.store, "hot", "deposit 9") == is_linked
    links = why(writer.store, address("deposit 9"), address("hot")).links
    assert [(link.kind, link.heuristics) for link in links] == [("sweep", ["hot wallet"])] * is_linked


def test_a_membership_tells_a_tag_from_a_cospend_from_a_guess_and_a_chain_loses_confidence(writer):
    writer.engine.decide(AddTags([tag("tagged", "Market")]))
    writer.follow(chain([pay([outside("tagged"), outside("a 0")], ("old sink", 1)), *peel("a", 3)]))
    members = {each.address: each for each in cluster(writer.store, address("tagged")).members}
    found = [members[address(name)] for name in ("tagged", "a 0", "a 3")]
    assert len({member.basis for member in found}) == 3
    assert found[0].confidence == found[1].confidence == 1 > found[2].confidence >= 0.9
    near, far = (explain(writer.store, address(name)) for name in ("a 1", "a 3"))
    assert [link.kind for link in far.links] == ["change"] * 3 + ["co-spend"]
    assert far.links[-1].second == address("tagged")
    assert 1 > near.confidence > far.confidence


@pytest.mark.parametrize(
    ("switch", "apart"), [("multi_input", "other input"), ("change", "change"), ("power_of_ten", "change")]
)
def test_a_heuristic_that_is_switched_off_links_nothing_and_the_store_remembers(tmp_path, switch, apart):
    blocks = chain(
        [
            pay([outside("a")], ("shop", ROUND), ("change", ODD)),
            pay([outside("a"), outside("other input")], ("z", 1)),
        ]
    )
    with writing(tmp_path / "on") as writer:
        writer.follow(blocks)
        assert together(writer.store, "a", "change", "other input")
    rules = load_settings(environment={f"COINSIEVE_CLUSTERING_{switch.upper()}": "false"}).clustering
    with writing(tmp_path / "off", Settings(cache_mb=16, clustering=rules)) as writer:
        writer.follow(blocks)
        assert cluster_of(writer.store, "a").size == 2
        assert not together(writer.store, "a", apart)
        assert status(writer.store).clustering == Clustering(**{switch: False})
    with pytest.raises(InputError, match=f"clustering.{switch} = False"), writing(tmp_path / "off"):
        pass


def crowd():
    """Strangers of many programs, among whom the default fingerprint is rare."""
    return [pay([outside(f"stranger {n}")], ("sink", 1), locktime=5 * bool(n % 10)) for n in range(600)]


@pytest.mark.parametrize(
    ("senders", "payees", "locktime", "is_linked"),
    [("abc", 2, 0, True), ("aab", 2, 0, False), ("abc", 1, 0, False), ("abc", 2, 5, False)],
)
def test_three_senders_suffice_for_an_address_that_pays_out_with_their_rare_fingerprint(
    writer, senders, payees, locktime, is_linked
):
    sweeps = [pay([outside(name, ODD + 500 + n)], ("hot", ODD)) for n, name in enumerate(senders)]
    paid = [(f"payee {number}", 10**6) for number in range(payees)]
    writer.follow(chain(crowd(), sweeps, [pay([coin(sweeps[1], 0)], *paid, locktime=locktime)]))
    assert together(writer.store, "hot", senders[1]) == is_linked


@pytest.mark.parametrize(
    ("locktimes", "is_linked"), [([0] * 8, True), ([0] * 7 + [5], False), ([0] * 3, False)]
)
def test_many_whole_coins_that_one_program_sent_and_gathers_are_its_own(writer, locktimes, is_linked):
    sweeps = [
        pay([outside(f"old {n}")], (f"hot {n}", ODD), locktime=each) for n, each in enumerate(locktimes)
    ]
    writer.follow(chain(sweeps, [pay([coin(sweep, 0) for sweep in sweeps], ("cold", ODD))]))
    links = why(writer.store, address("old 0"), address("hot 0")).links
    assert [(link.kind, link.heuristics) for link in links] == [("sweep", ["hot wallet"])] * is_linked
    assert_sound(writer.store)


@pytest.mark.parametrize("change_is_spent", [True, False])
def test_the_change_of_a_batch_is_found_once_it_is_spent(tmp_path, change_is_spent):
    payments = [(f"old customer {number}", 10**4 * (1 + number)) for number in range(30)]
    batch = pay([outside("exchange")], *payments[:9], ("change", ODD), *payments[9:])
    spender = pay([coin(batch, 9 if change_is_spent else 3)], ("old sink", 1))
    untaught = Clustering(min_change_probability=0.75)  # the priors alone are not sure of 1 output in 31
    with writing(tmp_path, Settings(cache_mb=16, clustering=untaught)) as writer:
        writer.follow(chain([batch], [spender]))
        assert together(writer.store, "exchange", "change") == change_is_spent


@pytest.mark.parametrize(("lessons", "is_linked"), [(0, False), (3000, True)])
def test_the_model_learns_how_payees_spend_with_no_cospend_to_tell_it(writer, lessons, is_linked):
    """Round amounts show the payments, which are swept, while change goes on to pay again."""

    def story(name, amount):
        outputs = [(f"{name} payee", amount), (f"{name} change", ODD - 10**7)]
        tx = pay([outside(name)], *outputs)
        onward = pay([coin(tx, 1)], (f"{name} next", 10**7), (f"{name} rest", 10**7 + 1))
        return [tx, onward, pay([coin(tx, 0)], (f"{name} swept", 10**7))]

    taught = [tx for number in range(lessons) for tx in story(f"lesson {number}", ROUND)]
    writer.follow(chain(taught, story("sender", ODD)))
    assert status(writer.store).change_lessons > lessons
    assert together(writer.store, "sender", "sender change") == is_linked
    assert not together(writer.store, "sender", "sender payee")


def keeping(value, other, count):
    """Transactions that pay two amounts, in either order, and co-spends that show the first to be change."""
    for number in range(count):
        name, place = f"{value} {number}", number % 2
        outputs = [(f"{name} kept", value), (f"{name} paid", other)]
        yield (tx := pay([outside(name)], *(reversed(outputs) if place else outputs)))
        yield pay([coin(tx, place), outside(name)], ("sink", 1))
        yield pay([coin(tx, 1 - place)], ("sink", 1))


@pytest.mark.parametrize("chosen", [546, ROUND])
def test_no_lessons_make_change_of_a_chosen_amount_beside_an_odd_one(writer, chosen):
    burst = keeping(chosen, ODD, 2000)
    writer.follow(chain(burst, [pay([outside("sender")], ("payee", chosen), ("change", ODD))]))
    assert not together(writer.store, "sender", "payee")


@pytest.mark.parametrize(("age", "is_misled"), [(0, True), (10**8, False)])
def test_an_old_model_is_not_retaught_by_a_burst_of_one_program(writer, age, is_misled):
    totals = writer.store.records(TOTALS, 1, 1)
    totals["lessons"] = age
    writer.store.scatter(TOTALS, np.array([1]), totals)
    usual, burst = keeping(ODD, ODD - 63, 12_000), keeping(ODD - 63, ODD, 12_000)
    probe = pay([outside("sender")], ("change", ODD), ("payee", ODD - 63))
    writer.follow(chain(usual, burst, [probe]))
    assert together(writer.store, "sender", "payee") == is_misled


def test_why_names_no_heuristic_that_had_nothing_to_judge(writer):
    blocks = chain(
        [tx := pay([outside("sender")], ("old payee", ROUND), ("change", ODD))],
        [pay([coin(tx, 1)], ("sink", 1))],
    )
    named = []
    for block in blocks:
        writer.follow([block])
        named.append(why(writer.store, address("sender"), address("change")).links[0].heuristics)
    on_arrival = ["address type", "fresh address", "power of ten"]
    assert named == [on_arrival, [*on_arrival, "locktime", "fingerprint"]]
