"""What users write spiders with, and how a handler is run. It knows no Redis and no worker."""

from dcrawl._spider.follow import Follow
from dcrawl._spider.loading import load_spider
from dcrawl._spider.request import OutgoingRequest
from dcrawl._spider.response import Response
from dcrawl._spider.running import HandlerResult, run_handler
from dcrawl._spider.signals import LoginExpired, Retry
from dcrawl._spider.spider import ResponseHandler, Spider

__all__ = [
    "Follow",
    "HandlerResult",
    "LoginExpired",
    "OutgoingRequest",
    "Response",
    "ResponseHandler",
    "Retry",
    "Spider",
    "load_spider",
    "run_handler",
]
