"""The token, and the cookie that stands for it in a browser.

The cookie is an expiry time signed with the token. So the server stores nothing, any replica
accepts it, and a new token ends every sign-in.

Several dashboards may share a host. A browser sends a cookie to every port, so its name depends on
the address and the token. It has no `Path`, so the browser keeps it to the folder of the address
that has set it. That is the dashboard's root under any prefix, which the server cannot know.
"""

import hashlib
import hmac
import time
from urllib.parse import parse_qs, urlencode

from fastapi import Request, Response
from fastapi.responses import RedirectResponse

from dcrawl._server.messages import read_body
from dcrawl._server.plain_pages import sign_in_page

LIFETIME = 7 * 24 * 3600
_MAX_FORM_BYTES = 16 * 1024


class SignIn:
    def __init__(self, token: str) -> None:
        self._token = token.encode(errors="surrogateescape")

    def admits(self, request: Request) -> bool:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return _same(given.strip().encode("latin-1"), self._token)
        cookie = request.cookies.get(self._cookie_name(request), "")
        expiry = cookie.partition(".")[0]
        return _same(cookie.encode(), self._cookie(expiry).encode()) and int(expiry) > time.time()

    async def attempt(self, request: Request) -> Response:
        form = (await read_body(request, _MAX_FORM_BYTES)).decode("latin-1")
        given = parse_qs(form).get("token", [""])[0]
        if not _same(given.strip().encode(), self._token):
            return sign_in_page("That is not the token.")
        # To the root for the cookie, and back. Relative addresses hold under a proxy's prefix.
        if page := request.scope["raw_path"][1:]:
            root, query = "../" * page.count(b"/"), request.scope["query_string"]
            back = urlencode({"back": page + (query and b"?" + query)})
            return RedirectResponse(f"./{root}?{back}", 307)
        response = RedirectResponse(f"./{request.query_params.get('back', '')}", 303)
        response.set_cookie(
            self._cookie_name(request),
            self._cookie(str(int(time.time()) + LIFETIME)),
            max_age=LIFETIME,
            path=None,
            httponly=True,
            # Behind a proxy, only the browser knows that it speaks TLS.
            secure=request.headers.get("origin", "").startswith("https:"),
        )
        return response

    def sign_out(self, request: Request, response: Response) -> None:
        response.set_cookie(self._cookie_name(request), max_age=0, path=None)

    def _cookie_name(self, request: Request) -> str:
        host = request.headers.get("x-forwarded-host") or request.headers.get("host", "")
        return f"dcrawl_session_{self._sign(f'dcrawl at {host.lower()}')[:8]}"

    def _cookie(self, expiry: str) -> str:
        return f"{expiry}.{self._sign(f'dcrawl session until {expiry}')}"

    def _sign(self, text: str) -> str:
        return hmac.digest(self._token, text.encode(), "sha256").hex()


def _same(given: bytes, secret: bytes) -> bool:
    """Compare hashes, so that the time taken does not reveal even the secret's length."""
    return hmac.compare_digest(hashlib.sha256(given).digest(), hashlib.sha256(secret).digest())
