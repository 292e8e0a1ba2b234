"""How the terminal, the web page and Slack all spell counts, shares and heights."""

from coinsieve.alerts import Coverage

UNKNOWN = "unknown"


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def percent(share: float | None) -> str:
    """Never rounds a little to nothing, or most to all."""
    if share is None:
        return UNKNOWN
    return "<1%" if 0 < share <= 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def heights(coverage: Coverage) -> str:
    if coverage.first is None:
        return "no blocks"
    gaps = f", less {coverage.missing_blocks:,} missing" if coverage.missing_blocks else ""
    return f"blocks {coverage.first} to {coverage.last}{gaps}"


def outgrown(party: str) -> str:
    return (
        f"Its wallet holds an address of {party}, but is so large that it may be a service's, with that party "
        "as a customer. If the wallet is the party's own, tag more of it."
    )
