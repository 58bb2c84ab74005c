"""What `dcrawl export` does without --follow: it writes all records, items, sites or seeds."""

from pathlib import Path

from dcrawl._cli.console import Exit, print_stderr
from dcrawl._cli.output import open_output, refuse_to_overwrite
from dcrawl._export import pack_archive, records_of, write_file
from dcrawl._model.errors import InvalidInput
from dcrawl._results.files import is_stream
from dcrawl._results.formats.records import Records
from dcrawl._results.jsonl import json_lines
from dcrawl._results.metadata import ItemChoice, Metadata
from dcrawl._results.sites import write_sites
from dcrawl._results.source import FileSource, Source
from dcrawl._results.target import Format, Target
from dcrawl._sources import CrawlSource
from dcrawl._words import counted

_NOUNS = {Format.SITEMAP: "URL", Format.URLS: "URL"}
_NOUNS |= dict.fromkeys((Format.FOLDER, Format.MARKDOWN, Format.LLMS_INDEX), "page")


def export_records(source: Source, target: Target | None, overwrite: bool) -> None:
    records = records_of(source)
    metadata = records.metadata
    if target is None or is_stream(target.path):
        count = _stream(records, target)
    else:
        count = write_file(records, target, overwrite)

    status = metadata.status if metadata and isinstance(source, CrawlSource) else None
    remark = f"; the crawl is still {status.state}" if status and not status.has_ended else ""
    print_count(count, target, _NOUNS.get(target.format, "record") if target else "record", remark)
    warn_of_drained(metadata, target)


def export_items(
    source: Source, target: Target | None, overwrite: bool, choice: ItemChoice
) -> None:
    from dcrawl._results.items import require_items

    records = records_of(source)
    require_items(records.metadata)
    if target is None or is_stream(target.path):
        with open_output(target, items=choice) as output:
            for batch in records.batches(True):
                output.write(batch)
            count = output.check_items(records.metadata)
    else:
        count = write_file(records, target, overwrite)

    status = records.metadata.status if records.metadata else None
    is_whole = status is None or status.is_complete
    print_count(count, target, "item", "" if is_whole else "; the crawl is not complete")


def export_archive(source: Source, path: Path, overwrite: bool, location: str | None) -> Exit:
    metadata = source.metadata()
    count = pack_archive(source, path, overwrite, location)
    status = metadata.status if metadata else None
    remark = "" if status is None or status.is_complete else "; the crawl is not complete"
    print_stderr(f"Wrote an archive of {counted(count, 'page')} to {path}{remark}.")
    return Exit.OK


def export_sites(source: Source, target: Target | None, overwrite: bool) -> None:
    sites = source.crawl.sites() if isinstance(source, CrawlSource) else _with_sites(source).sites
    if target is None or is_stream(target.path):
        with open_output(target) as output:
            output.file.write(json_lines(sites))
            output.file.flush()
        return
    _check_is_free(target, overwrite, "sites")
    write_sites(sites, target)
    print_count(len(sites), target, "site")


def export_seeds(source: Source, target: Target | None, overwrite: bool) -> None:
    from dcrawl._results.seeds import SeedTable

    if isinstance(source, CrawlSource):
        crawl = source.crawl
        rows = crawl.packed_rows()
        metadata = Metadata.of([] if rows else crawl.seeds(), crawl.options())
        if metadata.options.get("follow_seed_redirects"):
            metadata.site_info = crawl.site_info()
        metadata.rows, metadata.sites = rows, crawl.sites()
        if crawl.options().follow_seed_redirects:
            metadata.site_info = crawl.site_info()
    else:
        metadata = _with_sites(source)
    table = SeedTable(metadata)
    if target is None or is_stream(target.path):
        with open_output(target) as output:
            table.write_lines(output.file)
            output.file.flush()
        return
    _check_is_free(target, overwrite, "seeds")
    table.write(target)
    print_count(table.count, target, "row")


def _with_sites(source: Source) -> Metadata:
    """Return the file's metadata, or raise if that has no table of sites."""
    path = source.path if isinstance(source, FileSource) else None
    if (metadata := Metadata.read(path) if path else source.metadata()) and metadata.sites:
        return metadata
    where = f" in {Metadata.path_for(path)}" if path else ""
    raise InvalidInput(
        f"{path or source.name} has no table of sites: a crawl or an export that runs to its end"
        f" leaves one{where}"
    )


def _check_is_free(target: Target, overwrite: bool, table: str) -> None:
    if Metadata.path_for(target.path).exists():
        raise InvalidInput(f"{target} holds a crawl's records: give the {table} another file")
    if not overwrite:
        refuse_to_overwrite(target.path)


def print_count(count: int, target: Target | None, noun: str, remark: str = "") -> None:
    if target or remark:
        print_stderr(f"Wrote {counted(count, noun)}{f' to {target}' if target else ''}{remark}.")


def warn_of_drained(metadata: Metadata | None, target: Target | None) -> None:
    count = metadata.records_without_content if metadata else 0
    if count and (target is None or target.holds_content or target.format is Format.SITEMAP):
        print_stderr(
            f"dcrawl: content is missing from {counted(count, 'record')}:"
            " it was drained into the file of an earlier `export --follow` or `crawl`"
        )


def _stream(records: Records, target: Target | None) -> int:
    count = 0
    with open_output(target) as output:
        for batch in records.batches(True):
            output.write(batch)
            count += len(batch)
    return count


def remove_consumer(name: str, redis_url: str, consumer: str) -> Exit:
    from dcrawl._cli.control import find_crawl
    from dcrawl._coordinator import consumer as consumers

    consumers.remove_consumer(find_crawl(name, redis_url), consumer)
    print_stderr(f"Removed the consumer {consumer}.")
    return Exit.OK
