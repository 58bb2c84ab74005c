"""The option --config, which gives a command the values that its command line leaves out."""

from collections.abc import Collection, Sequence
from typing import Any

import click
from click.core import ParameterSource


def add_option(
    command: click.Command, described: Sequence[click.Command], only: Collection[str] = ()
) -> None:
    """The file may have the keys of the `described` commands. With `only`, it gives just those.

    Each flag gets a --no-FLAG, which turns off what the file has turned on.
    """
    run = command.callback
    assert run
    flags = [] if only else [p for p in command.params if getattr(p, "is_bool_flag", False)]
    negations = {f"no_{flag.name}": flag for flag in flags}
    for name, flag in negations.items():
        negation = max(flag.opts, key=len).replace("--", "--no-", 1)
        command.params.append(click.Option([negation, name], is_flag=True, hidden=True))

    def run_with_config(config: str | None, **values: Any) -> Any:
        context = click.get_current_context()
        for name, flag in negations.items():
            if values.pop(name):
                values[str(flag.name)] = False
                context.set_parameter_source(str(flag.name), ParameterSource.COMMANDLINE)
        if config is not None:
            from dcrawl._cli.config_file import ConfigFile

            values |= ConfigFile(config, described).values_for(context, only)
        return run(**values)

    what = f"--{' and --'.join(only)}" if only else "options"
    help_text = f"Read {what} from this TOML file. The command line wins."
    help_text += " --no-FLAG turns a flag off." if flags else ""
    first_option = sum(isinstance(param, click.Argument) for param in command.params)
    command.params.insert(first_option, click.Option(["--config"], metavar="FILE", help=help_text))
    command.callback = run_with_config


def has_given(name: str) -> bool:
    """Whether the running command has this parameter from its --config."""
    return click.get_current_context().get_parameter_source(name) is ParameterSource.DEFAULT_MAP
