"""Tells the requests of a page that would change a site from those that read.

A POST counts as a read, since searches and GraphQL queries are sent so, unless it says otherwise.
"""

import re
from collections.abc import Iterator, Mapping
from urllib.parse import parse_qsl

import msgspec

_READS = "GET", "HEAD", "OPTIONS", "POST", "QUERY"
_OVERRIDES = "x-http-method-override", "x-http-method", "x-method-override"

_FORM_FIELD = re.compile(r'; name="(\w{1,20})"\r\n\r\n([^\r]*+(?:\r(?!\n--)[^\r]*+)*+)')
_GRAPHQL_TOKEN = re.compile(
    r'#[^\r\n]*+|"""(?:\\"""|(?!""").)*+(?:""")?|"(?:\\.|[^"\\])*+"?|[@$]?\w++|[{}()]', re.DOTALL
)


def is_write(method: str, url: str, headers: Mapping[str, str], body: bytes | None) -> bool:
    """Whether it has a method such as DELETE, openly or not, or is a GraphQL mutation."""
    methods = [method, *(headers[name] for name in _OVERRIDES if name in headers)]
    calls = list(_calls_in(url, (body or b"").decode(errors="replace")))
    methods += [str(call["_method"]) for call in calls if "_method" in call]
    return any(name.upper() not in _READS for name in methods) or any(map(_is_mutation, calls))


def _calls_in(url: str, body: str) -> Iterator[Mapping[str, object]]:
    """Yield the request's named values in each way that a server may read them."""
    yield dict(parse_qsl(url.partition("?")[2]))
    if calls := _json_objects(body):
        yield from calls
    elif body:
        form = dict(_FORM_FIELD.findall(body) or parse_qsl(body))
        yield from (form, {"query": body}, *_json_objects(form.get("operations", "")))


def _json_objects(text: str) -> list[Mapping[str, object]]:
    try:
        value = msgspec.json.decode(text)
    except (ValueError, RecursionError):
        return []
    return [one for one in (value if isinstance(value, list) else [value]) if isinstance(one, dict)]


def _is_mutation(call: Mapping[str, object]) -> bool:
    document, chosen = call.get("query"), call.get("operationName")
    if not isinstance(document, str):  # of a persisted operation, only the name is known
        return isinstance(chosen, str) and chosen.endswith("Mutation")
    return "mutation" in document and any(
        head[0] == "mutation" and (not chosen or chosen in head[1:])
        for head in _definitions_in(document)
    )


def _definitions_in(document: str) -> Iterator[list[str]]:
    """Yield the words before each definition's fields, such as `["query", "Products"]`."""
    depth = 0
    head: list[str] = []
    for match in _GRAPHQL_TOKEN.finditer(document):
        token = match[0]
        if token == "{" and depth == 0 and head:
            yield head
            head = []
        if token in "{(":
            depth += 1
        elif token in "})":
            depth -= 1
        elif depth == 0 and token[0] not in '#"':
            head.append(token)
