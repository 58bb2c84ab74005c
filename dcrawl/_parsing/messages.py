"""What a worker asks of the parser, and what it gets back."""

import struct
from typing import Literal

from msgspec import Struct

from dcrawl._model.content import Content, ContentRequest
from dcrawl._web.document import Document
from dcrawl._web.documents import DocumentKind

FRAME_LENGTH = struct.Struct("!Q")  # goes before each message to or from the child process


class ParseJob(Struct, gc=False):
    """What to take from a body, which travels beside this."""

    url: str
    content_type: str | None
    nofollow_agent: str | None = None  # these three are as in `read_document`
    served_in: str | None = None
    hash_routes: bool = False
    looks_for_login: bool = False
    looks_for_error_page: bool = False
    content: ContentRequest | None = None
    flat: bool = False  # the whole tree has proved too costly
    content_only: bool = False  # the content has, so the body is only the start of the page
    document: DocumentKind | None = None  # what the body is, if it is no HTML
    asset: Literal["css", "module", "manifest"] | None = None  # likewise


class ParsedPage(Struct, gc=False):
    document: Document
    challenger: str | None = None  # the vendor whose challenge or block page this is
    is_maintenance_notice: bool = False
    is_error_page: bool = False
    is_login_form: bool = False
    login_notice: str | None = None  # how else it asks for a login, in words
    content: Content | None = None
    failure: tuple[str, str] | None = None  # of a document: the error's code and detail
