"""Pages from templates, in which every value is text."""

import time
from importlib.metadata import version
from typing import Any
from urllib.parse import urlencode

import jinja2
import msgspec
from litestar import MediaType, Request, Response

from coinsieve.alerts import Coverage
from coinsieve.processors.evidence import describe
from coinsieve.tags import SEVERITIES
from coinsieve.web import pictures, wording
from coinsieve.wording import counted, heights, outgrown, percent

Visit = Request[Any, Any, Any]
Html = Response[Any]

_TURNS_TEXT = dict.fromkeys([*range(0x202A, 0x202F), *range(0x2066, 0x206A)])


def _upright(value: object) -> object:
    """A label must not turn the rest of its sentence around."""
    return value.translate(_TURNS_TEXT) if type(value) is str and not value.isascii() else value


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("coinsieve.web"),
    autoescape=True,
    finalize=_upright,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters |= {
    spelling.__name__: spelling
    for spelling in (
        *(wording.btc, wording.date, wording.number, wording.path),
        *(wording.short, wording.words, counted, heights, outgrown, percent, describe),
    )
}
_templates.filters["fields"] = msgspec.structs.asdict
_templates.globals |= {
    "pictures": pictures,
    "SEVERITIES": SEVERITIES,
    "now": time.time,
    "version": version("coinsieve"),
}


def render(
    visit: Visit, name: str, coverage: Coverage | None, /, status: int = 200, **values: object
) -> Html:
    """A page, which states the heights that it rests on. Only one that shows nothing of the store has none."""

    def here(**changes: object) -> str:
        """This page's address, with some of its query changed."""
        query = dict(visit.query_params) | changes
        return "?" + urlencode({key: value for key, value in query.items() if value is not None})

    page = _templates.get_template(f"{name}.html").render(
        coverage=coverage, section=visit.scope["path"], here=here, **values
    )
    return Response(page, status_code=status, media_type=MediaType.HTML)
