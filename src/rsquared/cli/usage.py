"""What the command does with words that it cannot take, and with errors: a message, and exit status 2."""

import sys
from typing import Any

import click

from rsquared.cli.question import ARGUMENTS, takes_emphasis
from rsquared.errors import RSquaredError
from rsquared.render.text import printable
from rsquared.wording import naming_flags


class CommandGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)  # in their own order, not the alphabet's

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta[ARGUMENTS] = list(args)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        ctx.with_resource(naming_flags())
        try:
            return super().invoke(ctx)
        except RSquaredError as error:
            label = click.style("Error:", fg="red", bold=True) if takes_emphasis(sys.stderr) else "Error:"
            lines = (printable(line, sys.stderr.encoding) for line in str(error).split("\n"))
            click.echo(f"{label} " + "\n".join(lines), err=True)
            ctx.exit(2)
        except click.UsageError as error:
            raise _with_advice(error) from None
        except KeyboardInterrupt:
            click.echo("Stopped.", err=True)
            ctx.exit(130)


class TakesChanges(click.Command):
    """Lets "- hip" be a formula, which click would take for an option."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        def is_removal(word: str, before: str) -> bool:
            return word[:1] == "-" and word[1:2] not in ("", "-") and word != "-h" and before != "--missing"

        spaced = [
            f" {word}" if is_removal(word, before) else word for word, before in zip(args, ["", *args], strict=False)
        ]
        return super().parse_args(ctx, spaced)


def _with_advice(error: click.UsageError) -> click.UsageError:
    """Add the flag that was probably meant, and an example of the command."""
    from rsquared.api.keywords import probably_meant

    if error.ctx is None or error.ctx.parent is None:
        return error
    command, message = error.ctx.command, error.format_message()
    if isinstance(error, click.NoSuchOption):
        flags = [flag[2:].replace("-", "_") for option in command.params for flag in option.opts if flag[:2] == "--"]
        meant = probably_meant(error.option_name.lstrip("-").replace("-", "_"), flags)
        hint = "".join(f" Did you mean --{name.replace('_', '-')}?" for name in meant)
        message = f"There is no option {error.option_name}.{hint}"
    elif "extra argument" in message:
        message += ". Put a formula, or any name with spaces, in quotes."
    examples = [line.strip() for line in (command.help or "").splitlines() if line.strip().startswith("rsquared ")]
    return click.UsageError("\nExample: ".join([message, *examples[:1]]), error.ctx)
