"""`dcrawl get`."""

from typing import Any

import click

from dcrawl._cli import params
from dcrawl._cli.console import Exit
from dcrawl._model.options import Options
from dcrawl._model.options.choosing import ChoosingOptions
from dcrawl._model.options.fetching import FetchingOptions

_FETCHING = set(FetchingOptions.__struct_fields__) - set(ChoosingOptions.__struct_fields__)
_OPTIONS = _FETCHING - {"concurrency", "patience", "since"} | {
    *("max_redirects", "ignore_robots"),
    *("content", "content_selector", "content_drop", "documents", "metadata", "extract"),
}


def _page_options(command: params.Command) -> params.Command:
    for name, option in reversed(list(Options.declarations().items())):
        if name in _OPTIONS:
            command = params.crawl_option(option)(command)
    return command


@click.command()
@click.argument("url")
@_page_options
def get(url: str, **options: Any) -> Exit:
    """Print one page or document as Markdown.

    --content chooses text or HTML instead. --metadata and --extract add front matter.
    """
    from dcrawl._cli.getting import print_page

    return print_page(url, params.only_given(options))
