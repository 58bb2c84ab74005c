"""A spider: users' functions by name, and the choice of the one that handles a response."""

import inspect
import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar, overload

from dcrawl._model import validators
from dcrawl._model.errors import InvalidInput
from dcrawl._spider.request import OutgoingRequest
from dcrawl._web.patterns import UrlPatterns
from dcrawl._web.urls import origin_of

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Statuses = int | Iterable[int]

_SUCCESS = range(200, 300)
_INLINE_FLAGS = {re.IGNORECASE: "i", re.MULTILINE: "m", re.DOTALL: "s", re.VERBOSE: "x"}


class ResponseHandler(NamedTuple):
    name: str
    function: Callable[..., Any]
    paths: UrlPatterns  # empty if only a Follow leads to it
    statuses: frozenset[int]


class Spider:
    """Your own code for a crawl. Its decorators return the function as it is.

    A crawl goes only to workers that have a spider of this `name` and `version`. Without
    `follow_links`, it fetches only its seeds and what handlers follow.
    """

    def __init__(self, name: str, *, version: str | int = "1", follow_links: bool = True) -> None:
        self.name = _checked_name("name", name)
        self.version = _checked_name("version", str(version) if type(version) is int else version)
        self.follow_links = follow_links
        self.handlers: list[ResponseHandler] = []
        self.login_hook: Callable[[Any, str], object] | None = None
        self.allow_hook: Callable[[str], object] | None = None
        self.request_hook: Callable[[OutgoingRequest], object] | None = None

    @property
    def id(self) -> str:
        """The name and version, as a crawl stores them."""
        return f"{self.name}@{self.version}"

    def __repr__(self) -> str:
        return f"<Spider {self.id}>"

    @overload
    def on_response(self, pattern: _Function) -> _Function: ...
    @overload
    def on_response(
        self, pattern: str | re.Pattern[str] | None = None, *, statuses: _Statuses = _SUCCESS
    ) -> Callable[[_Function], _Function]: ...
    def on_response(self, pattern: Any = None, *, statuses: _Statuses = _SUCCESS) -> Any:
        """Handle responses that have one of these statuses, and the pattern in their URL's path."""
        if callable(pattern):  # the decorator was used without parentheses
            return self.on_response(statuses=statuses)(pattern)
        return self._adder(UrlPatterns([_checked_pattern(pattern)]), statuses)

    @overload
    def on_follow(self, function: _Function, /) -> _Function: ...
    @overload
    def on_follow(
        self, /, *, statuses: _Statuses = _SUCCESS
    ) -> Callable[[_Function], _Function]: ...
    def on_follow(self, function: Any = None, /, *, statuses: _Statuses = _SUCCESS) -> Any:
        """Handle only the responses to a `Follow` that names this function in `to`."""
        add = self._adder(UrlPatterns([]), statuses)
        return add if function is None else add(function)

    def login(self, function: _Function) -> _Function:
        """Call `function(session, origin)` to log in to each site, once for the whole fleet."""
        self.login_hook = _checked_hook("login", function, self.login_hook, "session", "origin")
        return function

    def allow(self, function: _Function) -> _Function:
        """Fetch only the URLs for which `function(url)` is true."""
        self.allow_hook = _checked_hook("allow", function, self.allow_hook, "url")
        return function

    def on_request(self, function: _Function) -> _Function:
        """Call `function(request)` before each request. It may set `headers` and `proxy`."""
        self.request_hook = _checked_hook("on_request", function, self.request_hook, "request")
        return function

    def handler_for(self, url: str, status: int, name: str | None = None) -> ResponseHandler | None:
        """Return the handler that a Follow has named, or else the first that matches the URL.

        One that does not take the status is passed over. A name that is unknown is InvalidInput.
        """
        if name is not None:
            candidates = (h for h in self._handlers_of(name) if status in h.statuses)
        else:
            path = url[len(origin_of(url)) :].partition("?")[0]
            candidates = (h for h in self.handlers if status in h.statuses and path in h.paths)
        return next(candidates, None)

    def name_of(self, to: Callable[..., object] | str) -> str:
        """Return the name of the handler that a Follow's `to` means, or raise InvalidInput."""
        return self._handlers_of(to)[0].name

    def _handlers_of(self, to: Callable[..., object] | str) -> list[ResponseHandler]:
        if found := [
            handler for handler in self.handlers if to in (handler.name, handler.function)
        ]:
            return found
        raise InvalidInput(
            f"{getattr(to, '__name__', to)!r} is not a handler of the spider {self.id}: "
            "put @spider.on_follow or @spider.on_response above its other decorators"
        )

    def _adder(self, paths: UrlPatterns, statuses: _Statuses) -> Callable[[_Function], _Function]:
        wanted = _checked_statuses(statuses)

        def add(function: _Function) -> _Function:
            _check_parameters("a handler", function, "response")
            # A queued Follow holds its handler's name, by which any worker must find it again.
            name = getattr(function, "__name__", "")
            if not name.isidentifier():
                raise InvalidInput("a handler is stored by its name, so define it with def")
            if any(other.name == name and other.function != function for other in self.handlers):
                raise InvalidInput(f"the spider {self.id} already has a handler named {name!r}")
            self.handlers.append(ResponseHandler(name, function, paths, wanted))
            return function

        return add


def _checked_name(what: str, value: object) -> str:
    try:
        return validators.short_name(value)
    except ValueError as error:
        raise InvalidInput(f"a spider's {what} {error}") from None


def _checked_pattern(pattern: object) -> str:
    if isinstance(pattern, re.Pattern) and isinstance(pattern.pattern, str):
        flags = "".join(letter for flag, letter in _INLINE_FLAGS.items() if pattern.flags & flag)
        pattern = f"(?{flags}){pattern.pattern}" if flags else pattern.pattern
    if pattern is None:
        return ""
    if not isinstance(pattern, str):
        raise InvalidInput(f"a handler's pattern must be a regular expression, not {pattern!r}")
    validators.checked("the pattern", pattern, validators.patterns)
    if re.match(r"\^?https?\??://", pattern):
        raise InvalidInput(f"the pattern {pattern!r} cannot match: it is searched in a URL's path")
    return pattern


def _checked_statuses(statuses: _Statuses) -> frozenset[int]:
    given = list(statuses) if isinstance(statuses, Iterable) else [statuses]
    if not given or not all(isinstance(status, int) and 100 <= status < 1000 for status in given):
        raise InvalidInput(f"statuses must be HTTP statuses, such as [200, 404], not {statuses!r}")
    return frozenset(given)


def _checked_hook(hook: str, function: _Function, earlier: object, *parameters: str) -> _Function:
    if earlier is not None:
        raise InvalidInput(f"a spider can have only one {hook} function")
    _check_parameters(f"the {hook} function", function, *parameters)
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        raise InvalidInput(f"the {hook} function cannot be a generator")
    if inspect.iscoroutinefunction(function) and hook != "login":
        raise InvalidInput(f"the {hook} function cannot be async")
    return function


def _check_parameters(what: str, function: Callable[..., object], *parameters: str) -> None:
    try:
        inspect.signature(function, follow_wrapped=False).bind(*parameters)
    except TypeError:
        name = getattr(function, "__name__", function)
        raise InvalidInput(f"{what} must take ({', '.join(parameters)}), unlike {name!r}") from None
    except ValueError:
        pass  # some built-in functions have no signature
