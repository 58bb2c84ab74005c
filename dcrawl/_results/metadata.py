"""The file beside a result that says which crawl it came from, and how that ended."""

from pathlib import Path
from typing import Any, Self

import msgspec
from msgspec.structs import replace

from dcrawl._model.errors import DcrawlError, InvalidInput
from dcrawl._model.gaps import give_verdict, half_read, sum_up_verdicts, unfetched
from dcrawl._model.options import Options
from dcrawl._model.status import SiteInfo, SiteStatus, Status, Verdict
from dcrawl._results.args_digest import ArgsDigest, flags_for
from dcrawl._results.files import replacing

FORMAT_VERSION = 1

_STORED_AS: dict[Verdict, Verdict] = {"partial": "cut", "moved": "complete"}  # it lacks these two


class _Versioned(msgspec.Struct):
    format: int


class ItemChoice(msgspec.Struct, frozen=True):
    """Says that a result is to have a row for each item, and not for each record."""

    type: str | None = None  # only the items of this type


class Metadata(msgspec.Struct, kw_only=True):
    format: int = FORMAT_VERSION  # of this file and of the records
    seeds: list[str]
    rows: list[bytes] = []  # of the input, as `pack_rows` made them
    options: dict[str, Any]
    secrets: list[str] = []  # the names of options that were given, but are not saved
    args: ArgsDigest | None = None
    has_changed_spider: bool = False  # `retry` has gone on with another version or other args
    has_added_seeds: bool = False  # and the records' `depth` and `parent` do not show it yet
    status: Status | None = None  # its `drained` counts the records here that lack their content
    # Of a file that was written in one go. They tell a later export whether it may replace that.
    digest: str | None = None
    records_with_content: int = 0
    sites: list[SiteStatus] = []
    # Format 1 lacks the verdict `partial`. Such sites are stored as `cut`, and listed here.
    partial_sites: list[str] = []
    # By hostname, also for hosts that were only checked.
    site_info: dict[str, SiteInfo] = msgspec.field(default_factory=dict, name="facts")
    is_scratch: bool = False  # its crawl was to be removed from Redis at the end
    has_site_cookies: bool = False  # a site had set cookies, which a resumed crawl must get again
    started_in: str | None = None  # the folder in which to look for --since and handlers
    # Each `--resume` and `retry FILE` is a new crawl. These are the ids of those that came before.
    earlier_ids: list[str] = []
    overwrites: str | None = None  # the digest of the file that --overwrite was given for
    items: ItemChoice | None = None  # those that the file holds, or that a working file will give

    @classmethod
    def of(cls, seeds: list[str], options: Options, status: Status | None = None) -> Self:
        secrets = options.secrets()
        saved = {name: value for name, value in options.storable().items() if name not in secrets}
        return cls(
            seeds=seeds, options=saved, secrets=secrets, args=ArgsDigest.of(options), status=status
        )

    @property
    def all_seeds(self) -> list[str]:
        """The seeds that were given, and the URLs on other sites that they have redirected to."""
        steps = (
            (s, step) for s, info in self.site_info.items() for step in info.seed_redirects.values()
        )
        return [*self.seeds, *(step.target for site, step in steps if step.site != site)]

    @property
    def spider(self) -> str | None:
        return self.options.get("spider")

    @property
    def spider_flags(self) -> str:
        """What to type to give its spider and args again."""
        return " ".join(["--spider FILE", *flags_for(self.args.names if self.args else ())])

    def lacking_content(self, records: int) -> Self:
        """Set how many records of this result lack content: it may have what Redis has dropped."""
        status = self.status and replace(self.status, drained=records)
        return replace(self, status=status)

    def is_of(self, crawl: Status | None) -> bool:
        return bool(self.status and crawl and self.status.id == crawl.id)

    def shares_a_crawl_with(self, other: "Metadata") -> bool:
        """Whether both began as one crawl, though either may have been resumed or retried since."""
        return not set(self.crawl_ids).isdisjoint(other.crawl_ids)

    @property
    def crawl_ids(self) -> list[str]:
        return [*self.earlier_ids, self.status.id] if self.status else self.earlier_ids

    @property
    def records_without_content(self) -> int:
        return self.status.drained if self.status else 0

    @property
    def holds_items(self) -> bool:
        return self.items is not None and self.digest is not None  # a working file has no digest

    @staticmethod
    def path_for(result: Path) -> Path:
        return result.with_name(f"{result.name}.dcrawl.json")

    @classmethod
    def read(cls, result: Path) -> Self | None:
        path = cls.path_for(result)
        return cls.from_json(path.read_bytes(), result, path) if path.exists() else None

    @classmethod
    def from_json(cls, data: bytes, result: object, path: object) -> Self:
        """Errors name the result, or the path of its metadata."""
        try:
            stored = data.decode("utf-8-sig")
            version = msgspec.json.decode(stored, type=_Versioned).format
            if version > FORMAT_VERSION:
                raise DcrawlError(
                    f"{result} is in format {version}, and this dcrawl reads format"
                    f" {FORMAT_VERSION}: upgrade dcrawl"
                )
            return msgspec.json.decode(stored, type=cls).with_true_verdicts()
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise InvalidInput(f"{path} is damaged: {error}") from None

    @classmethod
    def read_for_records(cls, result: Path) -> Self | None:
        """Read the metadata of a file whose records are wanted. Raise if it holds items."""
        metadata = cls.read(result)
        if metadata and metadata.holds_items:
            raise InvalidInput(f"{result} holds a crawl's items, not its records")
        return metadata

    def write(self, result: Path) -> None:
        path = self.path_for(result)
        text = self.to_json()
        if not (path.is_file() and path.read_bytes() == text):
            with replacing(path) as file:
                file.write(text)

    def to_json(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self._as_stored())) + b"\n"

    def _as_stored(self) -> Self:
        partial = [site.site for site in self.sites if site.verdict == "partial"]
        sites = [replace(s, verdict=_STORED_AS.get(s.verdict, s.verdict)) for s in self.sites]
        status = self.status
        if status and status.limited_by in ("failed_jobs", "redis_full", "proxies"):  # nor these
            status = replace(status, limited_by=None)
        return replace(self, status=status, sites=sites, partial_sites=partial)

    def with_true_verdicts(self) -> Self:
        """Turn the verdicts as they are stored into those that are meant."""
        partial, self.partial_sites = set(self.partial_sites), []
        for site in self.sites:
            if site.site in partial:
                site.verdict = "partial"
            elif site.moved_to and site.verdict == "complete":
                site.verdict = "moved"
        if self.status and self.status.has_ended and not self.status.verdicts:
            _judge_again(self.status, self.sites)
        return self


def _judge_again(status: Status, sites: list[SiteStatus]) -> None:
    """Correct the verdicts of the first release, which called a site with gaps `complete`."""
    # It counted these only for the whole crawl, so any of the sites may have them.
    shared = list(half_read(status.cut, status.script_shells, status.sitemaps))
    if len(sites) > 1:
        shared = [gap._replace(words=f"on this or another site, {gap.words}") for gap in shared]
    for site in sites:
        if site.verdict == "complete":
            give_verdict(site, [*unfetched(site, {}), *shared])
    sum_up_verdicts(status, sites)


def needs_saved_robots(options: Options) -> bool:
    """Whether a run must save its robots.txt, to apply it as its links are restored.

    Otherwise a forbidden link that lies past a limit would count as cut off by that limit.
    """
    return options.max_depth is not None or options.max_pages is not None
