"""The pages that a person gets in place of the one asked for: the sign-in, and errors."""

import base64
import hashlib
import html
from collections.abc import Mapping
from pathlib import Path
from string import Template

from fastapi import Request, Response
from fastapi.responses import HTMLResponse

# Nothing else is served before the sign-in, so these pages carry their own style.
_PAGE = Path(__file__).with_name("plain_page.html").read_text(encoding="utf-8")
_STYLE = _PAGE.partition("<style>")[2].partition("</style>")[0]
_POLICY = (
    "default-src 'none'; img-src data:; form-action 'self'; base-uri 'none';"
    " frame-ancestors 'none';"
    f" style-src 'sha256-{base64.b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()}'"
)
_SIGN_IN = """<form method="post">
  <input value="dcrawl" autocomplete="username" hidden><!-- for password managers -->
  <label for="token">This server&rsquo;s DCRAWL_TOKEN</label>
  <input id="token" name="token" type="password" autocomplete="current-password" required autofocus>
  <p role="alert">{problem}</p>
  <button>Sign in</button>
</form>"""
_ERROR = '<p role="alert">{problem}</p>\n<a href="{dashboard}">Go to the dashboard</a>'
_HEADINGS = {403: "Not allowed", 404: "Not found", 429: "Too busy", 503: "Not available"}


def is_from_person(request: Request) -> bool:
    """Whether a browser is opening the address, rather than a program or a script calling it."""
    accepted = request.headers.get("accept", "")
    return accepted.startswith("text/html") and "application/json" not in accepted


def sign_in_page(problem: str = "") -> Response:
    form = _SIGN_IN.format(problem=html.escape(problem))
    return _page("Sign in to dcrawl", form, 401, {"WWW-Authenticate": "Bearer"})


def error_page(request: Request, problem: str, status: int, headers: Mapping[str, str]) -> Response:
    # A relative address holds under a proxy's prefix.
    dashboard = "./" + "../" * (request.scope["raw_path"].count(b"/") - 1)
    body = _ERROR.format(
        problem=html.escape(problem[:1].upper() + problem[1:]), dashboard=dashboard
    )
    return _page(_HEADINGS.get(status, "That did not work"), body, status, headers)


def _page(heading: str, body: str, status: int, headers: Mapping[str, str]) -> Response:
    page = Template(_PAGE).substitute(heading=heading, body=body)
    return HTMLResponse(page, status, {**headers, "Content-Security-Policy": _POLICY})
