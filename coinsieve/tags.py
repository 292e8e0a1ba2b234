"""Attribution tags, and the categories of risk that they carry."""

import hashlib

import msgspec

RISKS = ("sanctions", "terrorism", "child_abuse", "ransomware", "theft", "darknet_market", "scam", "mixer")
"""The categories that exposure follows. Stores hold them as bits, in this order."""

SANCTIONS = RISKS.index("sanctions")
SEVERITIES = ("low", "medium", "high", "critical")
"""In rising order."""


class Tag(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """What one source says of one address, and what we conclude from it."""

    address: str
    """In canonical spelling, and valid on the store's network."""
    label: str
    source: str = ""
    """Who says so: a URL, a pack or a file's name."""
    category: str = ""
    """As the source gives it."""
    confidence: float = 1.0
    """The source's, from 0 to 1."""
    date: str = ""
    """When the source last vouched for it, as an ISO date."""

    owner: str = ""
    """Who holds the address. Addresses with one owner are seeds of one cluster, and two owners never merge.
    Empty for a tag that marks its address alone."""
    risks: tuple[str, ...] = ()
    """Members of RISKS."""
    service: bool = False
    """The holder is a regular service, such as an exchange: exposure stops there unless it has risks."""

    actor: str = ""
    """The catalogue's actor that the label names, if any."""
    relation: str = ""
    """How the address relates to `actor`: "holds" or, as for a hack of it, "about"."""
    link_confidence: float = 0.0
    link_method: str = ""
    severity: str = ""
    """A member of SEVERITIES, from the risk table. Always set where there are `risks`."""

    # What else the source states. With these, a tag can be attributed again under another link or table.
    concepts: tuple[str, ...] = ()
    """Further categories, such as a pack's `abuse`."""
    marks_only: bool = False
    """The source does not say that the label goes for the address's whole cluster."""
    stated_owner: str = ""
    """The source's name for the holder, where it gives one beside the label."""
    stated_actor: str = ""
    """The actor's id, where the source gives one."""
    listed: str = ""
    """When the holder was put on a sanctions list, as an ISO date."""

    @property
    def id(self) -> str:
        """Stays the same when the tag is imported again or its link is corrected."""
        said = msgspec.msgpack.encode((self.address, self.label, self.source))
        return hashlib.blake2b(said, digest_size=10).hexdigest()
