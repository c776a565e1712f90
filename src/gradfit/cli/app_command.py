"""`gradfit app`: the workbench in the browser."""

import os
import signal

from gradfit.cli import commands
from gradfit.errors import InputError


def run_app(command: commands.App) -> bool:
    try:
        import nicegui  # noqa: F401
    except ImportError as error:
        raise InputError(
            "The workbench needs NiceGUI. Install it with: pip install 'gradfit[app]'"
        ) from error
    from gradfit.workbench.jobs import any_are_running
    from gradfit.workbench.server import serve

    try:
        serve(command.file, command.port, not command.no_browser)
    except (KeyboardInterrupt, SystemExit) as ending:
        if any_are_running():  # an orderly exit would take LLVM away from under a thread that is compiling
            os._exit(128 + (signal.SIGTERM if isinstance(ending, SystemExit) else signal.SIGINT))
        raise
    return True
