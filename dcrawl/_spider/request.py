"""The request that a spider's `on_request` sees, and the rules for headers that a spider sets."""

from collections.abc import Mapping, MutableMapping

from requests.structures import CaseInsensitiveDict

from dcrawl._model import validators
from dcrawl._model.errors import InvalidInput

_SET_FROM_THE_BODY = {"content-length", "transfer-encoding"}


class OutgoingRequest:
    """A request that is about to be sent. Only `headers` and `proxy` can be changed."""

    __slots__ = "attempt", "body", "headers", "method", "proxy", "url"

    def __init__(
        self,
        url: str,
        *,
        method: str = "GET",
        body: bytes | None = None,
        attempt: int = 1,
        headers: Mapping[str, str] | None = None,
        proxy: str | None = None,
    ) -> None:
        self.url = url
        self.method = method
        self.body = body
        self.attempt = attempt  # counted from 1
        self.headers: MutableMapping[str, str] = CaseInsensitiveDict(headers)
        self.proxy = proxy

    def __setattr__(self, name: str, value: object) -> None:
        if name not in ("headers", "proxy") and hasattr(self, name):
            raise AttributeError(f"on_request can set a request's headers and proxy, not {name}")
        if name == "proxy" and value is not None:
            value = validators.checked("the request's proxy", value, validators.proxy)
        super().__setattr__(name, value)


def checked_headers(headers: object) -> dict[str, str]:
    """Return a spider's headers as a plain dict, or raise InvalidInput if one cannot be sent."""
    if not isinstance(headers, Mapping):
        raise InvalidInput(f"headers must be a dict, not {type(headers).__name__}")
    for name, value in headers.items():
        # The value is never quoted, since it may be a secret.
        if not isinstance(name, str) or ":" in name or not validators.is_header(f"{name}:"):
            raise InvalidInput(f"{name!r} is not the name of a header")
        if not isinstance(value, str):
            raise InvalidInput(f"the header {name} must be a string, not {type(value).__name__}")
        if not validators.is_header(f"{name}: {value}"):
            raise InvalidInput(f"the header {name} has a line break or another control character")
        if name.lower() in _SET_FROM_THE_BODY:
            raise InvalidInput(f"the header {name} cannot be set: it follows from the body")
    return dict(headers)
