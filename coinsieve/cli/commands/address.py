from collections.abc import Iterator

import click

from coinsieve.alerts import format_btc
from coinsieve.cli.commands.cluster import cluster_text
from coinsieve.cli.options import as_json, paged, with_store
from coinsieve.cli.terminal import date, field, show, tag_text
from coinsieve.query.addresses import Address, address
from coinsieve.state.store import Store
from coinsieve.wording import heights, outgrown, percent


@click.command("address")
@click.argument("text", metavar="ADDRESS")
@paged(20)
@as_json
@with_store
def command(store: Store, text: str, offset: int, limit: int, as_json: bool) -> None:
    """Show an address's cluster, tags, balance and history."""
    show(address(store, text, offset, limit), as_json, _lines)


def _lines(found: Address) -> Iterator[str]:
    yield field("address", found.address)
    yield field("covers", heights(found.coverage))
    yield from (field("tag", tag_text(tag)) for tag in found.tags)
    if found.conflicting_tags:
        yield field("conflict", "its tags name different owners, so none of them labels its cluster")
    if found.risks:
        yield field("risks", ", ".join(found.risks))
    if found.cluster is None:
        yield field("status", "unknown: these blocks do not show it, which does not make it clean")
        return
    yield field("cluster", cluster_text(found.cluster))
    yield field(
        "basis",
        f"inferred, confidence {percent(found.confidence)}" if found.basis == "inferred" else found.basis,
    )
    yield field("wallet", f"{found.wallet}, of {found.wallet_size:,}")
    if found.wallet_outgrew:
        yield field("note", outgrown(found.wallet_outgrew))
    yield field("balance", format_btc(found.balance))
    yield field("payments", found.payments)
    for coin in found.history:
        came = f"{date(coin.received.time)} {coin.received.txid}" if coin.received else "outside these blocks"
        yield f"  {format_btc(coin.satoshis):>20}  received {came}"
        if coin.spent:
            yield f"  {'':>20}  spent    {date(coin.spent.time)} {coin.spent.txid}"
