"""The transport without HTTP: the user's parser says what a page links to."""

import logging

from dcrawl._model.parser import HtmlParser
from dcrawl._transport.details import describe
from dcrawl._transport.messages import Failure
from dcrawl._transport.threads import Canceller
from dcrawl._transport.transfer import Transfer

_log = logging.getLogger("dcrawl")


def look_up(parser: HtmlParser, transfer: Transfer, _canceller: Canceller) -> Failure | None:
    url = transfer.request.url
    try:
        transfer.links = list(parser.get_urls(url))
    except BaseException as error:  # even SystemExit, which would only end this thread
        _log.warning("get_urls(%r) raised %s", url, " ".join(repr(error).split()))
        return Failure("lookup", describe(error))
    return None
