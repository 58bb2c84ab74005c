"""HTTP heads are stored byte for byte, except where that would leak a secret or mislead."""

import io

from warcio.statusandheaders import StatusAndHeadersParser

from dcrawl._transport import FetchResult, Request, Wire

_MASK = b"***"

# Any other field comes from the user's options, session or auth, and may hold a secret.
_OUR_FIELDS = {b"accept", b"accept-encoding", b"connection", b"host", b"proxy-connection"}

# These are shown whoever set them. A request's body cannot be read without the last two.
_OPEN_FIELDS = {b"user-agent", b"content-length", b"content-type"}


def request_head(request: Request, wire: Wire) -> bytes:
    """Return the request's head with its secrets masked."""
    request_line, *lines = wire.request.removesuffix(b"\r\n\r\n").split(b"\r\n")
    method, target, version = request_line.split(b" ")
    if b"?" in target and not request.url.encode().endswith(target):
        target = target.partition(b"?")[0] + b"?" + _MASK  # a session has added parameters
    shown = _OUR_FIELDS - {name.lower().encode() for name in request.headers} | _OPEN_FIELDS
    fields = (_masked(line, shown) for line in lines)
    return b"\r\n".join((b" ".join((method, target, version)), *fields, b"", b""))


def response_head(response: FetchResult, wire: Wire) -> bytes:
    """Return the response's head, with the fields of codings already removed renamed.

    A replay tool would otherwise try to decode the body again.
    """
    stale: tuple[bytes, ...] = ()
    if "chunked" in response.headers.get("transfer-encoding", "").lower():
        stale += (b"transfer-encoding:", b"content-length:")
    if wire.is_decoded and "content-encoding" in response.headers:
        stale += (b"content-encoding:", b"content-length:")
    *lines, end = io.BytesIO(wire.head)
    kept = (
        b"X-Archive-Orig-" + line if line.lower().startswith(stale) else line
        for line in lines
        if not _is_blank(line)
    )
    return b"".join((*kept, end))


def _masked(line: bytes, shown: set[bytes]) -> bytes:
    name, _, value = line.partition(b":")
    if name.lower() in shown:
        return line
    if name.lower() != b"cookie":
        return name + b": " + _MASK
    cookies = (cookie.strip().partition(b"=") for cookie in value.split(b";"))
    # Mask the name too if there is no value: it may be a bare token with Base64 padding.
    masked = (key + b"=" + _MASK if rest.strip(b"=") else _MASK for key, _, rest in cookies)
    return name + b": " + b"; ".join(masked)


def _is_blank(line: bytes) -> bool:
    """Whether warcio, and so replay tools, would take this line for the end of the head."""
    return not StatusAndHeadersParser.decode_header(line).strip()
