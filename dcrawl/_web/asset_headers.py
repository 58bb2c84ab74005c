"""The headers with which a browser asks for an asset, as far as servers go by them."""

from dcrawl._model.page import AssetRole
from dcrawl._web.documents import suffix_of
from dcrawl._web.urls import origin_of

# What is loaded from a URL with any other suffix, or none, is most often an image.
_ACCEPT_IMAGE = "image/webp,image/*,text/css;q=0.9,*/*;q=0.8"
_ACCEPT = {"css": "text/css,*/*;q=0.1"} | dict.fromkeys(
    ("js", "mjs", "json", "woff", "woff2", "ttf", "otf", "mp3", "mp4", "webm"), "*/*"
)
_ACCEPT_BY_ROLE = {"frame": "text/html,*/*;q=0.8", "module": "*/*", "manifest": "*/*"}


def asset_headers(url: str, page: str, role: AssetRole | None = None) -> dict[str, str]:
    """Return `Accept`, and `Referer` by the default policy, strict-origin-when-cross-origin."""
    accept = _ACCEPT_BY_ROLE[role] if role else _ACCEPT.get(suffix_of(url), _ACCEPT_IMAGE)
    headers = {"Accept": accept}
    if origin_of(url) == origin_of(page):
        headers["Referer"] = page
    elif url.startswith("https:") or not page.startswith("https:"):
        headers["Referer"] = f"{origin_of(page)}/"
    return headers
