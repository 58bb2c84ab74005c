"""The option --config, which gives a command the values that its command line leaves out."""

from collections.abc import Collection, Sequence
from typing import Any

import click
from click.core import ParameterSource


def add_option(
    command: click.Command, described: Sequence[click.Command], only: Collection[str] = ()
) -> None:
    """The file may have the keys of the `described` commands. With `only`, it gives just those."""
    run = command.callback
    assert run

    def run_with_config(config: str | None, **values: Any) -> Any:
        if config is not None:
            from dcrawl._cli.config_file import ConfigFile

            values |= ConfigFile(config, described).values_for(click.get_current_context(), only)
        return run(**values)

    what = f"--{' and --'.join(only)}" if only else "options"
    help_text = f"Read {what} from this TOML file. The command line wins."
    first_option = sum(isinstance(param, click.Argument) for param in command.params)
    command.params.insert(first_option, click.Option(["--config"], metavar="FILE", help=help_text))
    command.callback = run_with_config


def has_given(name: str) -> bool:
    """Whether the running command has this parameter from its --config."""
    return click.get_current_context().get_parameter_source(name) is ParameterSource.DEFAULT_MAP
