"""TLS to Redis is redis-py's work. This puts OpenSSL's complaints into words to act on."""

import ssl
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import redis
from redis import exceptions

from dcrawl._model.errors import InvalidInput

_FILES = "ssl_ca_certs", "ssl_certfile", "ssl_keyfile"
_UNKNOWN_ISSUER = {2, 18, 19, 20, 21}  # OpenSSL's verify codes


def check_tls_settings(query: Mapping[str, str]) -> None:
    """A file that is wrong would otherwise pass for a Redis that is away."""
    for name in _FILES:
        try:
            if name in query:
                Path(query[name]).open("rb").close()
        except OSError as error:
            raise _wrong(f"{name}={query[name]}: {str(error.strerror).lower()}") from None
    authority, certificate, key = map(query.get, _FILES)
    if key and not certificate:
        raise _wrong("ssl_keyfile needs ssl_certfile")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        if authority:
            context.load_verify_locations(authority)
    except ssl.SSLError:
        raise _wrong(f"ssl_ca_certs={authority} holds no certificate in PEM form") from None
    try:
        if certificate:  # with no password at all, OpenSSL would ask for one on the terminal
            context.load_cert_chain(certificate, key, query.get("ssl_password", ""))
    except ssl.SSLError:
        raise _wrong(
            f"ssl_certfile={certificate} must be a PEM certificate, with its key in that file or"
            " in ssl_keyfile, and ssl_password if the key is encrypted"
        ) from None


def _wrong(problem: str) -> InvalidInput:
    return InvalidInput(f"in the Redis URL, {problem}")


class TlsConnection(redis.SSLConnection):
    def connect_check_health(self, *arguments: Any, **settings: Any) -> None:
        try:
            super().connect_check_health(*arguments, **settings)
            return
        except exceptions.ConnectionError as error:
            if not (plain_words := self._explain(error.__context__)):
                raise
        raise exceptions.ConnectionError(plain_words)  # out here, it is not chained to the original

    def _explain(self, cause: BaseException | None) -> str | None:
        if isinstance(cause, ssl.SSLCertVerificationError):
            if cause.verify_code in _UNKNOWN_ISSUER:
                return "its certificate is not trusted: name its CA with ?ssl_ca_certs=FILE"
            reason = cause.verify_message
            return f"its certificate is refused: {reason[:1].lower()}{reason[1:]}"
        # Redis hangs up on a client that it does not trust, and its alert may or may not arrive.
        if isinstance(cause, ssl.SSLError | ConnectionResetError | BrokenPipeError):
            if self.certfile:
                return "it hung up during TLS: it may not trust the client certificate"
            return "it hung up during TLS: it may want a client certificate (ssl_certfile=FILE)"
        return None
