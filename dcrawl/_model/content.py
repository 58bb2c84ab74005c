"""What `--content`, `--extract`, `--audit` and `--assets` ask of a page, and what they get."""

from msgspec import Struct

from dcrawl._model.page import Audit, Page


class ContentRequest(Struct, frozen=True, gc=False):
    formats: tuple[str, ...]
    extract: tuple[str, ...]
    audit: bool
    assets: bool
    user_agent: str
    x_robots_tag: str  # the response's header


class Content(Struct, gc=False):
    """The fields of a record that have these names."""

    assets: list[str] | None = None
    audit: Audit | None = None
    extracted: dict[str, list[str]] | None = None
    markdown: str | None = None
    text: str | None = None
    html: str | None = None
    cut: str | None = None

    def add_to(self, page: Page) -> None:
        page.assets, page.audit, page.extracted = self.assets, self.audit, self.extracted
        page.markdown, page.text, page.html = self.markdown, self.text, self.html
        page.cut = page.cut or self.cut
