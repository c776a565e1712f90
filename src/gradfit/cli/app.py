"""The `gradfit` command: which subcommands there are, and how each ends."""

import atexit
import gc
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

import gradfit
from gradfit.cli import commands, terminal
from gradfit.errors import FitWarning, InputError

BAD_INPUT, INTERRUPTED, PIPE_CLOSED = 2, 130, 141


class FormulaCommand(TyperCommand):
    """Takes `-x^2` for a formula, not for an option: a space before it is enough."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        options: list[Any] = [param for param in self.get_params(ctx) if param.param_type_name == "option"]
        takes_value = {name: not option.is_flag for option in options for name in option.opts}
        guarded: list[str] = []
        for arg in args:
            is_value = bool(guarded) and takes_value.get(guarded[-1])
            is_formula = arg[:1] == "-" and arg[1:2] not in "-" and arg not in takes_value
            guarded.append(" " + arg if is_formula and not is_value else arg)
        return super().parse_args(ctx, guarded)


def _run(command: commands.Command, **_: Any) -> None:
    try:
        with warnings.catch_warnings(action="ignore", category=FitWarning):  # the report holds the same words
            status = 0 if command.run() else 1
        sys.stdout.flush()
    except InputError as error:
        terminal.complain(f"error: {error}")
        status = BAD_INPUT
    except KeyboardInterrupt:
        status = INTERRUPTED
    except BrokenPipeError:
        _drop_output()
        status = PIPE_CLOSED
    except OSError as error:  # such as a full disk behind standard output
        terminal.complain(f"error: {error}")
        _drop_output()
        status = BAD_INPUT
    raise typer.Exit(status)


def _drop_output() -> None:
    """Python flushes once more at exit, which would fail again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"gradfit {gradfit.__version__}")
        raise typer.Exit


app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"], "max_content_width": 110},
)


@app.callback(result_callback=_run)
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Fit curves to data by gradient descent, with no start values and honest error bars.

    Exit status: 0 converged, or ran the epochs asked for; 1 did not converge; 2 bad input.
    """


for _command in commands.ALL:
    app.command(_command.__name__.lower(), cls=FormulaCommand)(_command)


def main(args: Sequence[str] | None = None) -> None:
    terminal.tolerate_any_encoding()
    if args is None:
        # Imports make a great many objects that never die, and collecting among them costs a tenth of a second.
        gc.set_threshold(500_000)
        atexit.register(gc.freeze)
    app(args, prog_name="gradfit")
