"""`gradfit app`: the workbench in the browser."""

from gradfit.cli import commands
from gradfit.errors import InputError


def run_app(command: commands.App) -> bool:
    try:
        import nicegui  # noqa: F401
    except ImportError as error:
        raise InputError(
            "The workbench needs NiceGUI. Install it with: pip install 'gradfit[app]'"
        ) from error
    from gradfit.workbench.server import serve

    serve(command.file, command.port, not command.no_browser)
    return True
