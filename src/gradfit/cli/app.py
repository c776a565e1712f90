"""The `gradfit` command: which subcommands there are, and how each ends."""

import atexit
import errno
import gc
import os
import pkgutil
import signal
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

import gradfit
from gradfit.cli import commands, terminal
from gradfit.errors import FitWarning, InputError

BAD_INPUT, INTERRUPTED, PIPE_CLOSED, TERMINATED = 2, 130, 141, 143

# Each returns whether all went well. They are named, not imported, so that help is quick.
RUNNERS = {
    commands.Fit: "fit_command:run_fit",
    commands.Predict: "predict_command:run_predict",
    commands.Compare: "compare_command:run_compare",
    commands.Show: "show_command:run_show",
    commands.Gradient: "calculus:run_gradient",
    commands.Minimize: "calculus:run_minimize",
    commands.Taylor: "calculus:run_taylor",
    commands.Models: "models:run_models",
    commands.Demo: "demo:run_demo",
    commands.App: "app_command:run_app",
}


class FormulaCommand(TyperCommand):
    """A subcommand that takes `-x^2` for a formula, not for an option: a space before it is enough."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        options: list[Any] = [param for param in self.get_params(ctx) if param.param_type_name == "option"]
        takes_value = {name: not option.is_flag for option in options for name in option.opts}
        guarded: list[str] = []
        for arg in args:
            is_value = bool(guarded) and takes_value.get(guarded[-1])
            is_formula = arg[:1] == "-" and arg[1:2] not in "-" and arg not in takes_value
            guarded.append(" " + arg if is_formula and not is_value else arg)
        return super().parse_args(ctx, guarded)


@contextmanager
def _failures_as_statuses() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        terminal.complain(f"error: {error}")
        sys.exit(BAD_INPUT)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)
    except OSError as error:  # of standard output, which Python would flush again at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError) or error.errno == errno.EINVAL:  # the latter on Windows
            sys.exit(PIPE_CLOSED)
        terminal.complain(f"error: {error}")
        sys.exit(BAD_INPUT)


@_failures_as_statuses()  # here too, or Typer would choose the status of Ctrl-C and of a closed pipe
def _run(command: commands.Command, **_: Any) -> None:
    run = pkgutil.resolve_name(f"gradfit.cli.{RUNNERS[type(command)]}")
    with warnings.catch_warnings(action="ignore", category=FitWarning):  # the report holds the same words
        went_well = run(command)
    sys.stdout.flush()
    sys.exit(0 if went_well else 1)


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
    """Fit curves to data, with no start values and honest error bars.

    Exit status: 0 converged, or ran the epochs asked for; 1 did not converge; 2 bad input.
    """


for _command in RUNNERS:
    app.command(_command.__name__.lower(), cls=FormulaCommand)(_command)


@_failures_as_statuses()
def main(args: Sequence[str] | None = None) -> None:
    if args is None:
        # Imports make a great many objects that never die, and collecting among them costs a tenth of a second.
        gc.set_threshold(500_000)
        atexit.register(gc.freeze)
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(TERMINATED))  # unwinding removes scratch files
    app(args, prog_name="gradfit", windows_expand_args=False)  # "a*x" is a formula, not a pattern
