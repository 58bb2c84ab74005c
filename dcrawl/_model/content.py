"""What `--content`, `--extract`, `--audit` and the like ask of a page, and what they get."""

from collections.abc import Iterable

from msgspec import Struct

from dcrawl._model.page import AssetRole, Audit, Page, PageMetadata


class ContentRequest(Struct, frozen=True, gc=False):
    formats: tuple[str, ...]
    extract: tuple[str, ...]
    audit: bool
    assets: bool
    user_agent: str
    x_robots_tag: str  # the response's header
    metadata: bool = False
    selectors: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    ignore_param: tuple[str, ...] = ()
    refresh: str = ""  # the response's header

    @property
    def needs_code(self) -> bool:
        """Whether scripts and style sheets count. A selector may count them as siblings."""
        return bool(self.assets or self.extract or self.metadata or self.selectors or self.drop)


class Content(Struct, gc=False):
    """The fields of a record that have these names."""

    assets: list[str] | None = None
    asset_roles: dict[str, AssetRole] | None = None
    audit: Audit | None = None
    extracted: dict[str, list[str]] | None = None
    markdown: str | None = None
    text: str | None = None
    html: str | None = None
    metadata: PageMetadata | None = None
    next_page: str | None = None
    refresh_to: str | None = None
    selector_missed: bool = False
    hashes: dict[str, str] | None = None  # only that of the main content
    cut: str | None = None

    def add_to(self, page: Page) -> None:
        page.assets, page.audit, page.extracted = self.assets, self.audit, self.extracted
        page.markdown, page.text, page.html = self.markdown, self.text, self.html
        page.metadata, page.next_page = self.metadata, self.next_page
        page.refresh_to = None if self.refresh_to == page.url else self.refresh_to
        page.selector_missed, page.asset_roles = self.selector_missed, self.asset_roles
        page.hashes, page.cut = self.hashes, page.cut or self.cut


def add_assets(
    holder: Page | Content, urls: Iterable[str], roles: dict[str, AssetRole] | None = None
) -> None:
    holder.assets = list(dict.fromkeys([*(holder.assets or ()), *urls]))
    holder.asset_roles = (roles or {}) | (holder.asset_roles or {}) or None
