"""The transport without HTTP: the user's parser says what a page links to."""

import logging

from dcrawl._model.parser import HtmlParser
from dcrawl._transport.exchange import Exchange
from dcrawl._transport.messages import Failure
from dcrawl._transport.threads import Line

_log = logging.getLogger("dcrawl")


def look_up(parser: HtmlParser, exchange: Exchange, _line: Line) -> Failure | None:
    url = exchange.request.url
    try:
        exchange.links = list(parser.get_urls(url))
    except BaseException as error:  # even SystemExit, which would only end this thread
        _log.warning("get_urls(%r) raised %s", url, " ".join(repr(error).split()))
        return "lookup"
    return None
