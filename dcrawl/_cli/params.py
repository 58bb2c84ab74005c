"""The options that several commands share."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args

import click

from dcrawl._cli.console import show_as
from dcrawl._files import PART_NUMBER, is_url
from dcrawl._model.declaration import Declaration, flag_of
from dcrawl._model.errors import InvalidInput, hide_password
from dcrawl._model.options import Options
from dcrawl._model.validators import Check, checked, whole_number

Command = TypeVar("Command", bound=Callable[..., Any])

DEFAULT_REDIS = "redis://localhost:6379/0"

# The headings in `--help`, each by the option that it comes before.
_SECTIONS = {
    "max_depth": "Which URLs",
    "concurrency": "How to fetch them",
    "content": "What to keep",
    "pool": "Where to run",
}


def checking(check: Check) -> Callable[[click.Context, click.Parameter, Any], Any]:
    """Turn a validator into a callback for click."""
    return lambda _, option, value: (
        None if value is None else checked(str(option.name), value, check)
    )


def _redis(default: str | None, described: str) -> Callable[[Command], Command]:
    return click.option(
        "--redis",
        "redis_url",
        metavar="URL",
        envvar="DCRAWL_REDIS_URL",
        default=default,
        help=f"The Redis server.  [default: $DCRAWL_REDIS_URL, else {described}]",
    )


redis = _redis(DEFAULT_REDIS, DEFAULT_REDIS)
optional_redis = _redis(None, "none")


def local_result(context: click.Context, given: str) -> Path:
    """Return the path at which to work on a result. One at a URL is uploaded at the end."""
    if PART_NUMBER in given:
        raise InvalidInput(
            f"only `crawl` and `export` write numbered parts such as {hide_password(given)}"
        )
    if not is_url(given):
        from dcrawl._results.target import local_path

        return local_path(given)
    from dcrawl._results import staging

    show_as(str(staging.folder_for(given)), hide_password(given.rpartition("/")[0]))
    return context.with_resource(staging.staged(given))


def result_of_crawl(context: click.Context, given: str) -> Path:
    """Return the path to crawl into. Numbered parts are made from it as the command ends."""
    if PART_NUMBER not in given:
        return local_result(context, given)
    from dcrawl._cli.parts import exported_at_end, records_file_of

    path = local_result(context, records_file_of(given))
    settings = {name: context.params.get(name) for name in ("rows", "items", "overwrite")}
    context.with_resource(exported_at_end(path, given, **settings))
    return path


def check_is_parts(output: Path | str | None, flag: str, value: object) -> None:
    if value is not None and not isinstance(output, str):
        raise InvalidInput(f"{flag} needs numbered parts, as in -o 'DIR/part-{{n}}.parquet'")


def output_path(context: click.Context, _: object, given: str | None) -> Path | None:
    return None if given in (None, "-") else local_result(context, str(given))


def _output_path_or_parts(
    context: click.Context, _: object, given: str | None
) -> Path | str | None:
    return given if given and PART_NUMBER in given else output_path(context, _, given)


def _output(callback: Callable[..., object], more: str = "") -> Callable[[Command], Command]:
    return click.option(
        "-o",
        "--output",
        metavar="FILE",
        callback=callback,
        help="Write the records to this path or fsspec URL: .jsonl, .jsonl.gz, .csv, .xlsx,"
        " .sqlite, .parquet, .xml (a sitemap), .txt (URLs), .md or llms-full.txt (all pages),"
        f" llms.txt (their index), or DIR/ (a file per page).{more}"
        "  [default: standard output]",
    )


output = _output(output_path)
output_or_parts = _output(_output_path_or_parts, " DIR/part-{n}.parquet gives numbered parts.")
rows = click.option(
    "--rows", type=int, metavar="N", help="Most rows in one numbered part.  [default: 100000]"
)
seed_lists = click.option(
    "-i",
    "--input",
    "seed_lists",
    metavar="FILE",
    multiple=True,
    help="Read seeds from this list or spreadsheet export; - is standard input.",
)
url_column = click.option(
    "--url-column",
    metavar="NAME",
    help="The column of -i that holds the seeds: its heading, or its number from 1.",
)
items = click.option(
    "--items", is_flag=True, help="Write the spider's items, a row for each, instead of records."
)
overwrite = click.option("--overwrite", is_flag=True, help="Replace the -o FILE if it exists.")
strict = click.option(
    "--strict", is_flag=True, help="Exit with status 3 unless every site is complete."
)
prune = click.option(
    "--prune",
    is_flag=True,
    help="With -o DIR/, remove and replace files even where most of a site has gone at once.",
)
processes = click.option(
    "--processes",
    type=int,
    default=1,
    metavar="N",
    callback=checking(whole_number(1, 1024)),
    help="Worker processes to run.  [default: 1]",
)


def slots(default: int | None, described: str) -> Callable[[Command], Command]:
    return click.option(
        "--slots",
        type=int,
        default=default,
        metavar="N",
        callback=checking(whole_number(1, 10_000)),
        help=f"Open requests for each process, over all sites.  [default: {described}]",
    )


class InSections(click.Command):
    """A command whose help groups the crawl options by topic."""

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: list[tuple[str, list[tuple[str, str]]]] = [("Options", [])]
        for param in self.get_params(ctx):
            if title := _SECTIONS.get(str(param.name)):
                sections.append((title, []))
            if isinstance(param, click.Option) and (row := param.get_help_record(ctx)):
                sections[0 if "--help" in param.opts else -1][1].append(row)
        for title, rows in sections:
            with formatter.section(title):
                formatter.write_dl(rows, col_max=22)


rq_jobs = click.option(
    "--rq-jobs",
    type=int,
    metavar="N",
    callback=checking(whole_number(1, 10_000)),
    help="Run the crawl on up to N RQ workers of the queue 'dcrawl', or 'dcrawl-POOL'.",
)


def crawl_options(command: Command, shows_all: bool = True, only: Sequence[str] = ()) -> Command:
    """Add the crawl options. If `only` names some, the help leaves out all others."""
    for option in reversed(list(Options.declarations().values())):
        is_usual = shows_all or option.may_change_on_resume or option.name in ("spider", "args")
        is_hidden = option.name not in only if only else not is_usual
        command = crawl_option(option, is_hidden)(command)
    return command


def crawl_option(option: Declaration, is_hidden: bool = False) -> Callable[[Command], Command]:
    flags = filter(None, [option.short_flag, flag_of(option.name), option.name])
    return click.option(*flags, hidden=is_hidden, **_click_settings(option))


def fetch_options(command: Command) -> Command:
    """Add the crawl options, but show only those that may differ from an earlier run's."""
    return crawl_options(command, shows_all=False)


def only_given(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None and value != ()}


def with_spider_id(given: Mapping[str, Any], source: str | None) -> Mapping[str, Any]:
    """Load the spider that --spider names, and add its id to the crawl's options."""
    if source is None:
        return given
    from dcrawl._spider import load_spider

    return {**given, "spider": load_spider(source).id}


def _click_settings(option: Declaration) -> dict[str, Any]:
    """Describe an option to click. It gets no default, so `--resume` can tell what was given."""
    shown = f"{option.default:g}" if isinstance(option.default, float) else option.default
    help_text = option.help + (f"  [default: {shown}]" if option.default else "")
    settings = {"help": help_text, "metavar": option.metavar}
    if option.type is bool:
        return settings | {"is_flag": True, "default": None}
    if option.choices:
        return settings | {"type": click.Choice(option.choices)}
    value_type = (get_args(option.type) or [option.type])[0]
    is_repeatable = option.default == () or tuple[str, ...] in get_args(option.type)
    return settings | {"type": value_type, "multiple": is_repeatable}
