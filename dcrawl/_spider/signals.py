"""What a handler raises to have its request made again."""

from dcrawl._model import validators


class Retry(Exception):
    """Try this request again, within the crawl's `retries`, and `after` this many seconds."""

    def __init__(self, after: float | None = None) -> None:
        if after is not None:
            after = validators.checked("Retry's after", after, validators.number(0))
        super().__init__(after)
        self.after = after


class LoginExpired(Exception):
    """Log in again, and then repeat this request."""
