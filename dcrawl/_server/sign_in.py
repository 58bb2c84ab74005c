"""The token, and the cookie that stands for it in a browser.

The cookie is an expiry time signed with the token. So the server stores nothing, any replica
accepts it, and a new token ends every sign-in.
"""

import hashlib
import hmac
import time
from urllib.parse import parse_qs

from fastapi import Request, Response
from fastapi.responses import RedirectResponse

from dcrawl._server.messages import read_body
from dcrawl._server.plain_pages import sign_in_page

COOKIE = "dcrawl_session"
LIFETIME = 7 * 24 * 3600
_MAX_FORM_BYTES = 16 * 1024


class SignIn:
    def __init__(self, token: str) -> None:
        self._token = token.encode(errors="surrogateescape")

    def admits(self, request: Request) -> bool:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return _same(given.strip().encode("latin-1"), self._token)
        cookie = request.cookies.get(COOKIE, "")
        expiry = cookie.partition(".")[0]
        return _same(cookie.encode(), self._cookie(expiry).encode()) and int(expiry) > time.time()

    async def attempt(self, request: Request) -> Response:
        form = (await read_body(request, _MAX_FORM_BYTES)).decode("latin-1")
        given = parse_qs(form).get("token", [""])[0]
        if not _same(given.strip().encode(), self._token):
            return sign_in_page("That is not the token.")
        # Back to the page that showed the form. A relative address holds under a proxy's prefix.
        page = request.scope["raw_path"].rpartition(b"/")[2].decode("latin-1")
        query = request.scope["query_string"].decode("latin-1")
        response = RedirectResponse(f"./{page}?{query}" if query else f"./{page}", 303)
        response.set_cookie(
            COOKIE,
            self._cookie(str(int(time.time()) + LIFETIME)),
            max_age=LIFETIME,
            httponly=True,
            # Behind a proxy, only the browser knows that it speaks TLS.
            secure=request.headers.get("origin", "").startswith("https:"),
        )
        return response

    def _cookie(self, expiry: str) -> str:
        signature = hmac.digest(self._token, f"dcrawl session until {expiry}".encode(), "sha256")
        return f"{expiry}.{signature.hex()}"


def _same(given: bytes, secret: bytes) -> bool:
    """Compare hashes, so that the time taken does not reveal even the secret's length."""
    return hmac.compare_digest(hashlib.sha256(given).digest(), hashlib.sha256(secret).digest())
